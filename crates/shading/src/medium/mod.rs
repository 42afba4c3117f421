//! Participating media.
#![allow(unused_variables)]

use crate::Scene;
use crate::ray::Ray;
use crate::sampler::Rng;
use crate::spectrum::{Spectrum, Wavelengths};
use glam::{Vec2, Vec3};

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Medium {}

/// What happened to a path on one segment.
pub struct Flight {
    /// After the segment; zero if the path was absorbed.
    pub throughput: Spectrum,
    /// Emission along the segment, times the throughput there.
    pub emitted: Spectrum,
    /// The t at which it scattered, if it did not reach `t_max`.
    pub scattered_at: Option<f32>,
}

impl Medium {
    /// `u` is a stratified number for the first distance.
    pub fn fly(
        &self,
        scene: Scene,
        ray: &Ray,
        wavelengths: Wavelengths,
        throughput: Spectrum,
        u: f32,
        rng: &mut Rng,
    ) -> Flight {
        todo!()
    }
    /// An unbiased estimate of the transmittance from the ray's origin to its `t_max`.
    pub fn transmittance(&self, scene: Scene, ray: &Ray, wavelengths: Wavelengths, rng: &mut Rng) -> Spectrum {
        todo!()
    }
    pub fn phase(&self) -> HenyeyGreenstein {
        todo!()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct HenyeyGreenstein {
    pub g: f32,
}

impl HenyeyGreenstein {
    /// The value and density for a path that travelled along `forward` and goes on along `next`.
    #[inline(always)]
    pub fn evaluate(self, forward: Vec3, next: Vec3) -> f32 {
        let base = 1.0 + self.g * (self.g - 2.0 * forward.dot(next));
        let inverse_root = crate::math::rsqrt(base.max(1e-12));
        (1.0 - self.g * self.g) * (0.25 * crate::math::FRAC_1_PI) * inverse_root * inverse_root * inverse_root
    }

    #[inline(always)]
    pub fn sample(self, forward: Vec3, u: Vec2) -> Vec3 {
        use crate::math::{Frame, TAU, safe_sqrt, spherical_direction, sqr};
        // The inverse distribution, arranged so that it stays exact as g goes to zero.
        let (g, x) = (self.g, 2.0 * u.x - 1.0);
        let cos = (x + g) / (1.0 + g * x) + 0.5 * g * (1.0 - g * g) * (1.0 - x * x) / sqr(1.0 + g * x);
        Frame::from_z(forward).from_local(spherical_direction(safe_sqrt(1.0 - cos * cos), cos, TAU * u.y))
    }
}
