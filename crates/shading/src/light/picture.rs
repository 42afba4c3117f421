//! The images of lights, converted to spectra at load time, and the map that wraps a square one around the sphere.

use crate::Scene;
use crate::math::{FRAC_PI_2, FRAC_PI_4, atan2, clamp, safe_sqrt, sin_cos, sqrt, to_u32};
use crate::spectrum::{Spectrum, Wavelengths};
use glam::{Vec2, Vec3, Vec4, vec2, vec3};

/// Rows of texels in the scene's vectors, from the top.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Picture {
    pub start: u32,
    pub width: u32,
    pub height: u32,
}

/// A sigmoid's coefficients and its scale.
#[derive(Clone, Copy, Debug)]
pub struct Texel(pub Vec4);

impl Texel {
    #[inline(always)]
    pub fn evaluate(self, wavelengths: Wavelengths) -> Spectrum {
        wavelengths.sigmoid(self.0.truncate()) * self.0.w
    }
}

impl Picture {
    /// Coordinates past the last texel are clamped.
    #[inline(always)]
    pub fn texel(self, scene: Scene, x: u32, y: u32) -> Texel {
        Texel(scene.vectors().at(self.start + y.min(self.height - 1) * self.width + x.min(self.width - 1)))
    }

    #[inline(always)]
    pub fn nearest(self, scene: Scene, uv: Vec2) -> Texel {
        self.texel(scene, to_u32(uv.x * self.width as f32), to_u32(uv.y * self.height as f32))
    }

    #[inline(always)]
    pub fn bilinear(self, scene: Scene, uv: Vec2, wavelengths: Wavelengths) -> Spectrum {
        let split = |t: f32, count: u32| {
            let at = clamp(t * count as f32 - 0.5, 0.0, count as f32);
            (to_u32(at), at - to_u32(at) as f32)
        };
        let ((x, right), (y, down)) = (split(uv.x, self.width), split(uv.y, self.height));
        let at = |x: u32, y: u32| self.texel(scene, x, y).evaluate(wavelengths);
        at(x, y).lerp(at(x + 1, y), right).lerp(at(x, y + 1).lerp(at(x + 1, y + 1), right), down)
    }
}

/// The equal-area octahedral map (Clarberg 2008), with +z at the centre of the unit square.
#[inline(always)]
pub fn sphere_from_square(uv: Vec2) -> Vec3 {
    let p = uv * 2.0 - 1.0;
    let above_equator = 1.0 - p.x.abs() - p.y.abs();
    let radius = 1.0 - above_equator.abs();
    let (sin, cos) = sin_cos(FRAC_PI_4 * (1.0 + (p.y.abs() - p.x.abs()) / radius.max(1e-7)));
    let sin_theta = radius * safe_sqrt(2.0 - radius * radius);
    vec3(
        (cos * sin_theta).copysign(p.x),
        (sin * sin_theta).copysign(p.y),
        (1.0 - radius * radius).copysign(above_equator),
    )
}

#[inline(always)]
pub fn square_from_sphere(direction: Vec3) -> Vec2 {
    let size = direction.abs();
    // The root of 1 - |z|, which would cancel at the poles.
    let radius = sqrt(size.truncate().length_squared() / (1.0 + size.z));
    let y = radius * atan2(size.y, size.x) * (1.0 / FRAC_PI_2);
    let p = if direction.z < 0.0 { vec2(1.0 - y, 1.0 - radius + y) } else { vec2(radius - y, y) };
    vec2(p.x.copysign(direction.x), p.y.copysign(direction.y)) * 0.5 + 0.5
}
