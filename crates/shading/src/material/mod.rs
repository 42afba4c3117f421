//! Materials: from textures at a surface to a BSDF.
#![allow(unused_variables)]

use crate::bsdf::Bsdf;
use crate::ray::{Hit, Ray, Tracer};
use crate::shape::Surface;
use crate::spectrum::{Spectrum, Wavelengths};
use crate::texture::TextureContext;
use crate::{Features, Scene};
use glam::Vec3;

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Material {
    /// All that shading it needs: its model, its slots' features, `BUMP`, `DISPERSION`, `DERIVATIVES`, and for a mix
    /// those of both inputs.
    pub features: Features,
}

/// Follows mixes down to one material. `u` is uniform in [0, 1).
pub fn resolve<'a>(scene: Scene<'a>, material: u32, context: &TextureContext, u: f32) -> &'a Material {
    todo!()
}

impl Material {
    /// Whether it only separates media, and has no BSDF.
    pub fn is_interface(&self, scene: Scene) -> bool {
        todo!()
    }
    /// Applies its bump or normal map, if any, to the shading normal and tangents.
    pub fn perturb(&self, scene: Scene, surface: &mut Surface, context: &TextureContext) {
        todo!()
    }
    /// With `regularize`, sharp lobes are widened.
    pub fn bsdf(
        &self,
        scene: Scene,
        surface: &Surface,
        context: &TextureContext,
        wavelengths: Wavelengths,
        outgoing: Vec3,
        regularize: bool,
    ) -> Bsdf {
        todo!()
    }
    /// What a path that its BSDF transmitted needs to find its way out, if it scatters below the surface.
    pub fn subsurface_entry(
        &self,
        scene: Scene,
        surface: &Surface,
        context: &TextureContext,
        wavelengths: Wavelengths,
    ) -> Option<SubsurfaceEntry> {
        None
    }
    /// The BSDF where a subsurface path leaves this material.
    pub fn subsurface_exit_bsdf(&self, scene: Scene, surface: &Surface) -> Bsdf {
        todo!()
    }
}

/// Part of the path state, so at most 64 bytes and no padding.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct SubsurfaceEntry {}

pub struct SubsurfaceExit {
    /// `Surface::new` of these two is the exit point.
    pub ray: Ray,
    pub hit: Hit,
    /// The profile over the density of the point.
    pub weight: Spectrum,
}

impl SubsurfaceEntry {
    pub fn find_exit(
        &self,
        scene: Scene,
        tracer: &impl Tracer,
        time: f32,
        u: Vec3,
        key: u32,
    ) -> Option<SubsurfaceExit> {
        todo!()
    }
}
