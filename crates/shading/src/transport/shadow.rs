//! A connection to a light, and how much of it arrives.

use crate::ray::{Hit, Ray, Tracer};
use crate::sampler::Rng;
use crate::shape::Surface;
use crate::spectrum::{Spectrum, Wavelengths};
use crate::{Features, NONE, Scene};

#[derive(Clone, Copy, Debug)]
pub struct Shadow {
    pub ray: Ray,
    /// What the sample gains if nothing is in the way.
    pub radiance: Spectrum,
    pub medium: u32,
    /// The argument of `Wavelengths::sample`.
    pub wavelength: f32,
}

impl Shadow {
    /// The share of the way to a light that is tested, as in pbrt.
    pub const TESTED_FRACTION: f32 = 1.0 - 1e-4;
    /// With any of these, what arrives is not simply all or nothing.
    pub const ATTENUATING: Features = Features::union([Features::MEDIA, Features::INTERFACE]);
    const MOST_CROSSINGS: u32 = 255;

    /// `radiance`, less what surfaces block and media absorb or scatter. A ray known to meet no surface is not traced.
    #[inline(always)]
    pub fn attenuated(&self, scene: Scene, tracer: &impl Tracer, meets_nothing: bool) -> Spectrum {
        let Self { mut ray, mut medium, mut radiance, wavelength } = *self;
        let wavelengths = Wavelengths::sample(wavelength);
        let mut rng = Rng::new(ray.key);
        for _ in 0..Self::MOST_CROSSINGS {
            let hit = if meets_nothing { Hit::MISS } else { tracer.closest_hit(&ray) };
            let mut segment = ray;
            let segment_medium = medium;
            if !hit.is_miss() {
                let surface = Surface::new(scene, &ray, &hit);
                if !scene.materials()[surface.geometry.material].is_interface(scene) {
                    break;
                }
                segment.t_max = hit.t;
                medium = surface.medium_towards(ray.direction, medium);
                ray.origin = surface.ray_origin(ray.direction);
                ray.t_max -= hit.t + surface.clearance;
            }
            if scene.has(Features::MEDIA) && segment_medium != NONE && scene.integrator().volumes {
                radiance *= scene.media()[segment_medium].transmittance(scene, &segment, wavelengths, &mut rng);
            }
            if hit.is_miss() || ray.t_max <= 0.0 || radiance == Spectrum::ZERO {
                return radiance;
            }
        }
        Spectrum::ZERO
    }
}
