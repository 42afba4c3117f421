//! What a camera path finds for the film's layers.
//!
//! The path passes through media and plays no roulette. It ends at the first surface, unless the denoiser's guides follow it
//! through mirrors and glass. Values go to `record` with their layer's slot, at most once; the rest are zero.

use super::film::albedo_to_rgb;
use super::{Path, Scatterer, SurfaceScatterer};
use crate::math::{face_forward, length};
use crate::ray::Hit;
use crate::shape::Surface;
use crate::spectrum::Spectrum;
use crate::texture::TextureContext;
use crate::view::FilmLayer;
use crate::{Features, Scene};
use glam::{Vec3, vec3};

/// How many mirrors and glass surfaces a guide sees through.
const GUIDE_DEPTH: u32 = 8;
/// Of a path that a medium keeps from the sky. It is not zero, since the other layers look through media.
const BLOCKED_THROUGHPUT: f32 = 1e-30;

impl Path {
    /// Records what `hit` gives to the layers. True if the path goes on.
    #[inline(always)]
    pub fn gather_layers(&mut self, scene: Scene, hit: &Hit, record: impl FnMut(u32, Vec3)) -> bool {
        if self.throughput == Spectrum::ZERO {
            return false;
        }
        if self.sky_is_hidden(scene) && self.is_in_medium(scene) {
            self.dim_sky(scene, hit.t);
        }
        if hit.is_miss() {
            self.gather_sky_layers(scene, record);
            return false;
        }
        let mut surface = Surface::new(scene, &self.ray, hit);
        let context = TextureContext::new(scene, &surface, self.ray.time);
        let material = self.material(scene, &surface, &context);
        if material.is_interface(scene) {
            return self.cross_interface(&surface);
        }
        // An albedo keeps all its wavelengths, so dispersion acts on a copy of the path.
        let scatterer = SurfaceScatterer::new(scene, &mut { *self }, &mut surface, material, &context);
        self.gather_surface_layers(scene, &scatterer, record)
    }

    /// Takes the same flight as the picture's path, so that the two agree on whether this sample sees the sky.
    #[inline(always)]
    fn dim_sky(&mut self, scene: Scene, t_max: f32) {
        if self.throughput.max_element() > BLOCKED_THROUGHPUT {
            let flight = self.sample_medium(scene, t_max);
            if flight.scattered_at.is_some() || self.throughput == Spectrum::ZERO {
                self.throughput = Spectrum::splat(BLOCKED_THROUGHPUT);
            }
        }
    }

    /// The rest of `gather_layers`, for a path that has left the scene.
    #[inline(always)]
    pub fn gather_sky_layers(&self, scene: Scene, mut record: impl FnMut(u32, Vec3)) {
        if self.status.depth() == 0 {
            self.record_sky_visibility(scene, 0.25 * self.throughput.element_sum(), &mut record);
        } else {
            // A sky that is seen in glass or metal takes its tint.
            self.record_guide_albedo(scene, &mut record);
        }
    }

    /// The rest of `gather_layers`, for a surface whose BSDF is known.
    #[inline(always)]
    pub fn gather_surface_layers(
        &mut self,
        scene: Scene,
        scatterer: &SurfaceScatterer,
        mut record: impl FnMut(u32, Vec3),
    ) -> bool {
        let layers = scene.integrator().layers;
        if self.status.depth() == 0 {
            self.record_sky_visibility(scene, 0.0, &mut record);
            self.record_first_surface(scene, scatterer.surface, &mut record);
            // A lens's weight belongs to radiance alone.
            self.throughput = Spectrum::ONE;
        }
        if !layers.contains(FilmLayer::GuideAlbedo) && !layers.contains(FilmLayer::GuideNormal) {
            return false;
        }

        let normal = face_forward(scatterer.surface.shading_normal, -self.ray.direction);
        let sees_through = scatterer.is_specular(scene) && self.status.depth() < GUIDE_DEPTH;
        let scattered = self.sample_albedo(scene, scatterer);
        if sees_through && !self.status.is_below_surface(scene) {
            return scattered;
        }
        self.record_guide_albedo(scene, &mut record);
        if let Some(slot) = layers.slot(FilmLayer::GuideNormal) {
            record(slot, normal);
        }
        false
    }

    /// Scatters the path, which multiplies its throughput by an estimate of the albedo. False if it is absorbed.
    #[inline(always)]
    fn sample_albedo(&mut self, scene: Scene, scatterer: &SurfaceScatterer) -> bool {
        self.importance = 1.0;
        let scattered = self.sample_direction(scene, scatterer);
        // Refraction changes radiance, but not the share of light that gets through.
        self.throughput = if scattered { self.throughput * self.importance } else { Spectrum::ZERO };
        scattered
    }

    #[inline(always)]
    fn record_sky_visibility(&self, scene: Scene, throughput: f32, record: &mut impl FnMut(u32, Vec3)) {
        if let Some(slot) = scene.integrator().layers.slot(FilmLayer::SkyVisibility) {
            // Until a path scatters, `importance` is the reciprocal of its lens's weight.
            record(slot, vec3(throughput, 1.0 / self.importance, 0.0));
        }
    }

    #[inline(always)]
    fn record_guide_albedo(&self, scene: Scene, record: &mut impl FnMut(u32, Vec3)) {
        if let Some(slot) = scene.integrator().layers.slot(FilmLayer::GuideAlbedo) {
            record(slot, albedo_to_rgb(scene, self.wavelength, self.throughput.min(Spectrum::ONE)));
        }
    }

    #[inline(always)]
    fn record_first_surface(&self, scene: Scene, surface: &Surface, record: &mut impl FnMut(u32, Vec3)) {
        let layers = scene.integrator().layers;
        let outgoing = -self.ray.direction;
        if scene.has(Features::ALBEDO_LAYER)
            && let Some(slot) = layers.slot(FilmLayer::Albedo)
        {
            record(slot, self.albedo(scene, surface));
        }
        if let Some(slot) = layers.slot(FilmLayer::Normal) {
            record(slot, face_forward(surface.normal, outgoing));
        }
        if let Some(slot) = layers.slot(FilmLayer::ShadingNormal) {
            record(slot, face_forward(surface.shading_normal, outgoing));
        }
        if let Some(slot) = layers.slot(FilmLayer::Position) {
            record(slot, surface.position);
        }
        if let Some(slot) = layers.slot(FilmLayer::AlphaAndDepth) {
            record(slot, vec3(1.0, length(surface.position - self.last_position), 0.0));
        }
        if let Some(slot) = layers.slot(FilmLayer::Uv) {
            record(slot, surface.uv.extend(0.0));
        }
        if let Some(slot) = layers.slot(FilmLayer::DepthSlopes) {
            let camera = scene.camera();
            let (across, down) = camera.footprint(scene, surface.position, surface.normal, self.ray.time);
            let forward = camera.forward(scene, self.ray.time);
            record(slot, vec3(across.dot(forward), down.dot(forward), 0.0).abs());
        }
    }
}
