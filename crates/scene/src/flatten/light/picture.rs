//! The images of lights, before they become spectra.

use crate::assets;
use crate::colour::ColourSpace;
use crate::flatten::tables::{Tables, VECTORS};
use glam::{DVec3, IVec2, UVec2, Vec2, Vec3, ivec2, uvec2, vec2};
use rayon::prelude::*;
use std::f32::consts::{PI, TAU};
use whitecap_shading::light::picture::Picture;
use whitecap_shading::math::warp::{sphere_from_square, square_from_sphere};
use whitecap_shading::math::{acos, azimuth};

/// Linear, finite and not negative, in rows from the top.
pub(crate) struct RgbImage {
    pub size: UVec2,
    pub space: ColourSpace,
    pub texels: Vec<Vec3>,
}

/// As an `RgbImage` holds it.
#[inline]
pub(super) fn texel_of(source: &assets::picture::Picture, at: UVec2) -> Vec3 {
    source.rgb(at.x, at.y).clamp(Vec3::ZERO, Vec3::splat(1e20))
}

/// Puts the spectrum of each `texel`, times `scale`, in the scene's vectors.
pub(super) fn store(
    size: UVec2,
    space: ColourSpace,
    texel: impl Fn(UVec2) -> Vec3 + Sync,
    scale: f32,
    tables: &mut Tables,
) -> Picture {
    let spectra = (0..size.x * size.y).into_par_iter().map(|index| {
        let curve = space.unbounded(texel(uvec2(index % size.x, index / size.x)));
        curve.coefficients.extend(curve.scale * scale)
    });
    Picture { start: tables.store_in_parallel(VECTORS, spectra).start, width: size.x, height: size.y }
}

impl RgbImage {
    pub fn new(source: &assets::picture::Picture) -> Self {
        Self::from_fn(source.size, source.space, |at| texel_of(source, at))
    }

    pub fn from_fn(size: UVec2, space: ColourSpace, texel: impl Fn(UVec2) -> Vec3 + Sync) -> Self {
        let texels = (0..size.x * size.y).into_par_iter().map(|i| texel(uvec2(i % size.x, i / size.x))).collect();
        Self { size, space, texels }
    }

    /// The mean of luminance times a `weight` of the place in the unit square.
    pub fn mean_luminance(&self, weight: impl Fn(Vec2) -> f32 + Sync) -> f32 {
        self.space.luminance(self.mean(weight))
    }

    pub fn mean(&self, weight: impl Fn(Vec2) -> f32 + Sync) -> Vec3 {
        let size = self.size.as_vec2();
        let row_sum = |(y, row): (usize, &[Vec3])| -> DVec3 {
            let term = |(x, rgb): (usize, &Vec3)| rgb * weight((vec2(x as f32, y as f32) + 0.5) / size);
            row.iter().enumerate().map(term).map(|term| term.as_dvec3()).sum()
        };
        let rows: Vec<DVec3> = self.texels.par_chunks(self.size.x as usize).enumerate().map(row_sum).collect();
        (rows.iter().sum::<DVec3>() / self.texels.len() as f64).as_vec3()
    }

    pub(super) fn store(&self, tables: &mut Tables, scale: f32) -> Picture {
        store(self.size, self.space, |at| self.texels[(at.y * self.size.x + at.x) as usize], scale, tables)
    }

    /// `wrap` brings a texel that is one step outside back in.
    fn bilinear(&self, uv: Vec2, wrap: impl Fn(IVec2) -> IVec2) -> Vec3 {
        let place = uv * self.size.as_vec2() - 0.5;
        let first = place.floor().as_ivec2();
        let fraction = place - place.floor();
        let at = |x, y| {
            let texel = wrap(first + ivec2(x, y)).clamp(IVec2::ZERO, self.size.as_ivec2() - 1).as_uvec2();
            self.texels[(texel.y * self.size.x + texel.x) as usize]
        };
        at(0, 0).lerp(at(1, 0), fraction.x).lerp(at(0, 1).lerp(at(1, 1), fraction.x), fraction.y)
    }

    /// Interpolates an equal-area image, each of whose edges folds onto itself.
    pub fn towards(&self, direction: Vec3) -> Vec3 {
        let last = self.size.x as i32 - 1;
        let fold = |along: i32, across: i32| if (0..=last).contains(&across) { along } else { last - along };
        self.bilinear(square_from_sphere(direction), |texel| ivec2(fold(texel.x, texel.y), fold(texel.y, texel.x)))
    }

    /// A light's image that covers all directions, in the equal-area mapping.
    pub fn panorama(source: &assets::picture::Picture, is_latitude_longitude: bool) -> Self {
        let image = Self::new(source);
        if is_latitude_longitude { image.to_equal_area() } else { image }
    }

    /// Resamples a latitude-longitude image, with +z along its top edge.
    fn to_equal_area(&self) -> Self {
        // At 1 / √π of the width, a texel is as large as one on the equator. Small images can afford more.
        let side = (self.size.x * 3 / 5).max((2 * self.size.x).min(1024)).min(8192);
        let look_up = |square: Vec2| {
            let direction = sphere_from_square(square / side as f32);
            let uv = vec2(azimuth(direction.x, direction.y) / TAU, acos(direction.z) / PI);
            self.bilinear(uv, |texel| ivec2(texel.x.rem_euclid(self.size.x as i32), texel.y))
        };
        let offsets = [vec2(0.125, 0.375), vec2(0.625, 0.125), vec2(0.875, 0.625), vec2(0.375, 0.875)];
        let texel = |at: UVec2| offsets.iter().map(|offset| look_up(at.as_vec2() + offset)).sum::<Vec3>() / 4.0;
        Self::from_fn(UVec2::splat(side), self.space, texel)
    }
}
