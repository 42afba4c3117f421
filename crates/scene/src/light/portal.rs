//! Skies behind a portal.

use super::add_infinite;
use crate::{Loader, Params, Result, colour};
use glam::{UVec2, Vec3, uvec2};
use rayon::prelude::*;
use whitecap_shading::Span;
use whitecap_shading::light::picture::Picture;
use whitecap_shading::light::portal::{CELLS, direction_from_square, stretch};
use whitecap_shading::light::{InfiniteKind, InfiniteLight};
use whitecap_shading::math::Frame;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::spectrum::SpectralCurve;

/// The direction, in a portal's frame, of a texel's centre in a picture of this `side`.
pub(super) fn texel_direction(texel: UVec2, side: u32) -> Vec3 {
    direction_from_square((texel.as_vec2() + 0.5) / side as f32)
}

/// `picture` stores the sky as the portal's frame sees it.
pub(super) fn create(
    loader: &mut Loader,
    params: &Params,
    corners: &[Vec3],
    curve: SpectralCurve,
    picture: impl FnOnce(Frame, &mut FlatScene) -> Picture,
) -> Result<()> {
    let Ok([a, b, c, d]) = <[Vec3; 4]>::try_from(corners) else {
        return Err(params.error("portal", format!("takes four corners, not {}", corners.len())));
    };
    let (x, y) = ((d - a).normalize(), (b - a).normalize());
    let rectangular = x.dot(y).abs() < 0.05 && c.distance(b + d - a) < 0.05 * c.distance(a);
    params.require(rectangular, "portal", "the corners must go around a rectangle")?;
    let z = x.cross(y).normalize();
    let frame = Frame { x, y: z.cross(x), z };

    let mut light = InfiniteLight::new(InfiniteKind::Portal, frame, curve);
    light.corners = [a, c].map(|corner| frame.to_local(corner));
    light.picture = picture(frame, &mut loader.flat);
    let weights = cell_weights(&loader.flat, light.picture);
    let total: f64 = weights.iter().sum();
    if total > 0.0 {
        light.summed_areas = Span::append(&mut loader.flat.light_indices, summed_areas(&weights, total)).start;
        // A texel's scale is twice its greatest component, and half of what comes in counts on a surface.
        let irradiance = 0.25 * (total / weights.len() as f64) as f32 * colour::luminance(&loader.flat, curve);
        add_infinite(loader, light, irradiance);
    }
    Ok(())
}

/// The light that comes through each cell.
fn cell_weights(flat: &FlatScene, picture: Picture) -> Vec<f64> {
    let side = picture.width;
    let covered = |cell: u32| cell * side / CELLS..((cell + 1) * side).div_ceil(CELLS);
    let weight = |cell: UVec2| {
        let texels = covered(cell.y).flat_map(|y| covered(cell.x).map(move |x| picture.start + y * side + x));
        let sum: f64 = texels.map(|texel| f64::from(flat.vectors[texel as usize].w)).sum();
        sum / (covered(cell.x).len() * covered(cell.y).len()) as f64 * f64::from(stretch(texel_direction(cell, CELLS)))
    };
    (0..CELLS * CELLS).into_par_iter().map(|i| weight(uvec2(i % CELLS, i / CELLS))).collect()
}

fn summed_areas(weights: &[f64], total: f64) -> Vec<u32> {
    let (side, unit) = (CELLS as usize + 1, total / f64::from(1u32 << 31));
    let mut table = vec![0; side * side];
    for (y, row) in weights.chunks(CELLS as usize).enumerate() {
        let mut along_row = 0;
        for (x, weight) in row.iter().enumerate() {
            along_row += (weight / unit) as u32 + 1;
            table[(y + 1) * side + x + 1] = table[y * side + x + 1] + along_row;
        }
    }
    table
}
