//! The shape of a `realistic` camera's stop.

use crate::diagnostics::Result;
use crate::flatten::tables::{FLOATS, Key, Tables};
use crate::model::{Aperture, ApertureShape, Declaration};
use glam::{UVec2, Vec2, vec2};
use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI, TAU};

/// `key`, with what tells one aperture from another.
pub(super) fn identify(aperture: &Aperture, key: Key) -> Key {
    match aperture {
        Aperture::Round => key,
        Aperture::Drawn(shape) => key.and(&[*shape as u8]),
        Aperture::Image(image) => key.of(image),
    }
}

/// `Lens::aperture` and `Lens::aperture_size`. Every shape lets through as much light as the round stop.
pub(super) fn create(aperture: &Aperture, declaration: &Declaration, tables: &mut Tables) -> Result<(u32, UVec2)> {
    let (size, texels) = match aperture {
        Aperture::Round => return Ok((0, UVec2::ZERO)),
        Aperture::Drawn(shape) => draw(|point| transmittance(*shape, point)),
        Aperture::Image(picture) => {
            let UVec2 { x: width, y: height } = picture.size;
            let places = (0..height).rev().flat_map(|y| (0..width).map(move |x| (x, y)));
            (picture.size, places.map(|(x, y)| picture.rgb(x, y).element_sum().max(0.0)).collect())
        }
    };
    let mean = (texels.iter().copied().map(f64::from).sum::<f64>() / texels.len() as f64) as f32;
    declaration.require(mean.is_normal(), "aperture", "the image lets no light through")?;
    Ok((tables.store(FLOATS, texels.iter().map(|texel| texel / mean * FRAC_PI_4)).start, size))
}

fn transmittance(shape: ApertureShape, point: Vec2) -> f32 {
    match shape {
        ApertureShape::Gaussian => ((-point.length_squared()).exp() - (-1f32).exp()).max(0.0),
        ApertureShape::Square => f32::from(point.abs().max_element() < 0.5),
        ApertureShape::Pentagon => f32::from(sides_crossed(point, -FRAC_PI_2, 0.8 * (PI / 5.0).cos()) == 0),
        // A pentagram's points each lie beyond one side of its inner pentagon.
        ApertureShape::Star => f32::from(sides_crossed(point, 0.0, (TAU / 5.0).cos()) <= 1),
    }
}

/// Over [-1, 1]².
fn draw(shape: impl Fn(Vec2) -> f32) -> (UVec2, Vec<f32>) {
    const SIDE: u32 = 256;
    let centre = |texel: u32| (2 * texel + 1) as f32 / SIDE as f32 - 1.0;
    (UVec2::splat(SIDE), (0..SIDE * SIDE).map(|i| shape(vec2(centre(i % SIDE), centre(i / SIDE)))).collect())
}

/// How many sides of a regular pentagon, with a corner at the angle `corner`, have `point` beyond them.
fn sides_crossed(point: Vec2, corner: f32, apothem: f32) -> usize {
    (0..5).filter(|&side| point.dot(Vec2::from_angle(corner + TAU * (side as f32 + 0.5) / 5.0)) > apothem).count()
}
