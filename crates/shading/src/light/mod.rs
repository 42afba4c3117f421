//! Lights, and the choice among them.
#![allow(unused_variables)]

use crate::Scene;
use crate::shape::Surface;
use crate::spectrum::{Spectrum, Wavelengths};
use glam::Vec3;

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Light {}

/// What all lights share.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub struct Lighting {}

/// A point that is being lit. Path state keeps it, so that MIS sees at a light what sampling saw.
#[derive(Clone, Copy, Debug)]
pub struct Receiver {
    pub position: Vec3,
    /// Only light from this side matters. Zero in a medium and on a surface that transmits.
    pub normal: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub struct LightSample {
    pub direction: Vec3,
    /// Where the shadow ray ends, clear of the emitter; `None` for a light at infinity.
    pub target: Option<Vec3>,
    /// Incident radiance over the density of light and direction.
    pub weight: Spectrum,
    /// That density, or zero if no BSDF sample can find the light.
    pub pdf: f32,
}

/// Radiance that a path found by itself, and the density with which `sample` finds the same.
#[derive(Clone, Copy, Debug)]
pub struct Emission {
    pub radiance: Spectrum,
    pub pdf: f32,
}

/// `u.z` picks the light. `key` is a hash for alpha tests.
pub fn sample(scene: Scene, receiver: &Receiver, wavelengths: Wavelengths, u: Vec3, key: u32) -> Option<LightSample> {
    todo!()
}

/// What the area light `light` sends back along `direction`, in which a ray reached `surface`. The density is worked
/// out only if there is a receiver, and is otherwise zero.
pub fn emission(
    scene: Scene,
    light: u32,
    surface: &Surface,
    direction: Vec3,
    receiver: Option<Receiver>,
    wavelengths: Wavelengths,
) -> Emission {
    todo!()
}

/// Calls `found` for each sky that a ray from `origin` sees as it leaves the scene.
pub fn skies(
    scene: Scene,
    origin: Vec3,
    direction: Vec3,
    receiver: Option<Receiver>,
    wavelengths: Wavelengths,
    found: impl FnMut(Emission),
) {
    todo!()
}
