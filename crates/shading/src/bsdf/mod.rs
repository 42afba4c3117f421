//! Scattering at a surface, for paths from the camera. Values include the cosine to the shading normal.
#![allow(unused_variables)]

use crate::Scene;
use crate::spectrum::Spectrum;
use glam::Vec3;

/// A material at one point, seen from one outgoing direction.
#[derive(Clone, Copy)]
pub struct Bsdf {}

#[derive(Clone, Copy, Debug, Default)]
pub struct BsdfValue {
    /// f × |cos θ|.
    pub value: Spectrum,
    /// The density that MIS assumes for `sample`.
    pub pdf: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct BsdfSample {
    pub direction: Vec3,
    /// f × |cos θ| over the true density.
    pub weight: Spectrum,
    /// As `BsdfValue::pdf`. Zero marks a specular sample, which no light sample could have made.
    pub pdf: f32,
    pub transmitted: bool,
    /// The index of refraction beyond the surface over the one before it; one unless refracted.
    pub eta: f32,
}

impl Bsdf {
    /// `key` is a hash for models that need more random numbers.
    pub fn evaluate(&self, scene: Scene, incoming: Vec3, key: u32) -> BsdfValue {
        todo!()
    }
    /// `u.z` picks the lobe.
    pub fn sample(&self, scene: Scene, u: Vec3, key: u32) -> Option<BsdfSample> {
        todo!()
    }
    /// Whether `evaluate` is zero everywhere.
    pub fn is_specular(&self, scene: Scene) -> bool {
        todo!()
    }
    /// Whether light from behind the shading normal, as seen from the outgoing direction, can contribute.
    pub fn transmits(&self, scene: Scene) -> bool {
        todo!()
    }
    /// Whether it holds for the first wavelength only.
    pub fn is_dispersive(&self, scene: Scene) -> bool {
        todo!()
    }
}
