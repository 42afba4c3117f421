//! Pixel filters, importance sampled. Every filter is a product of two even functions, one for each axis.

use crate::math::{lerp, to_u32};
use crate::{NONE, Scene};
use glam::{Vec2, vec2};

#[derive(Clone, Copy, Debug)]
#[repr(C, align(4))]
pub struct Filter {
    /// In pixels. Zero sends every ray through its pixel's centre.
    pub radius: Vec2,
    /// `NONE` for a box. Otherwise where the scene's floats hold `STEPS` + 1 quantiles for x, then as many for y: the
    /// fractions of the radius that cut the filter's magnitude into equal parts. Each has the sign of the part after it.
    pub quantiles: u32,
}

impl Default for Filter {
    fn default() -> Self {
        Self { radius: Vec2::splat(0.5), quantiles: NONE }
    }
}

impl Filter {
    pub const STEPS: u32 = 1024;

    /// An offset from the pixel's centre, and the sample's weight, which is 1 or -1.
    #[inline(always)]
    pub fn sample(&self, scene: Scene, u: Vec2) -> (Vec2, f32) {
        let centred = u * 2.0 - 1.0;
        if self.quantiles == NONE {
            return (centred * self.radius, 1.0);
        }
        // Monotonic, so strata stay whole.
        let warp = |table: u32, centred: f32| {
            let place = centred.abs() * Self::STEPS as f32;
            let step = to_u32(place).min(Self::STEPS - 1);
            let (near, far) = (scene.floats().at(table + step), scene.floats().at(table + step + 1));
            (lerp(near.abs(), far.abs(), place - step as f32).copysign(centred), 1f32.copysign(near))
        };
        let (x, x_sign) = warp(self.quantiles, centred.x);
        let (y, y_sign) = warp(self.quantiles + Self::STEPS + 1, centred.y);
        (vec2(x, y) * self.radius, x_sign * y_sign)
    }
}
