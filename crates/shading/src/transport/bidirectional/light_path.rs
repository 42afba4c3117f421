//! A subpath from a light, and its connections to the camera.

use super::{LightVertex, MergeRadius, Rivals, RivalsAhead, Splat, Vertex, mis};
use crate::bsdf::Transport;
use crate::light::{self, emitter};
use crate::math::{clamp, rsqrt};
use crate::ray::{Hit, Ray};
use crate::sampler::{PathRandom, unit_float};
use crate::shape::{Geometry, Surface};
use crate::spectrum::{Spectrum, Wavelengths};
use crate::texture::TextureContext;
use crate::transport::path::{Purpose, pack_normal, unpack_normal};
use crate::transport::{FilmSample, Path, Scatterer, Shadow, Status, SurfaceScatterer};
use crate::{Features, Scene};
use glam::{Vec4Swizzles, uvec2};

/// The path's throughput is power: that of all lights, if this were the only path.
#[derive(Clone, Copy, Debug)]
pub struct LightPath {
    pub path: Path,
    pub ahead: RivalsAhead,
    /// As in `LightSample`.
    pub light: u32,
}

impl LightPath {
    /// The light path with this number among those of a sample index. One that finds no light gets no throughput.
    #[inline(always)]
    pub fn emit(scene: Scene, number: u32, index: u32) -> Self {
        let width = scene.film().resolution.x;
        let film = FilmSample::new(scene, PathRandom::new(scene, uvec2(number % width, number / width), index));
        let wavelengths = Wavelengths::sample(film.wavelength);
        let random = PathRandom::of_light_path(scene, number, index);
        let emitted = emitter::emit(scene, wavelengths, random.draw(scene, 0).xyz(), random.draw(scene, 1).xyz());
        let emitted = emitted.unwrap_or(emitter::EmittedRay::DARK);
        let has_boundaries = scene.light_paths().has_medium_boundaries;
        let mut path = Path {
            ray: Ray {
                origin: emitted.origin,
                direction: emitted.direction,
                t_max: Ray::ENDLESS,
                time: film.time,
                key: 0,
            },
            throughput: emitted.power,
            status: Status::default(),
            random,
            wavelength: film.wavelength,
            wavelengths,
            medium: if has_boundaries { emitted.medium } else { scene.camera().medium },
            importance: 1.0 / emitted.power.max_element().max(1e-30),
            last_pdf: 0.0,
            last_position: emitted.origin,
            last_normal: pack_normal(emitted.normal),
        };
        path.ray.key = path.alpha_key(scene, Purpose::Ray);
        Self { path, ahead: RivalsAhead::emitted(emitted.density), light: emitted.light }
    }

    /// The rivals at the vertex that the path has reached, unless it ends there.
    #[inline(always)]
    pub fn arrive<V: Vertex>(&self, scene: Scene, vertex: &V, radius: MergeRadius) -> Option<Rivals> {
        let path = &self.path;
        if !vertex.has_adjoint(scene) || !path.may_scatter(scene) || path.is_contradicted_by(scene, vertex) {
            return None;
        }
        let cos = vertex.cosine(path.ray.direction);
        if path.status.depth() > 0 {
            let merging = if V::IS_SURFACE { radius.rival(scene, vertex.position()) } else { 0.0 };
            let distance_squared = vertex.position().distance_squared(path.last_position);
            return Some(self.ahead.arrive(path.last_pdf, distance_squared, cos, merging));
        }
        let start =
            Surface { position: path.last_position, normal: unpack_normal(path.last_normal), ..Surface::default() };
        let sampled = light::density(scene, self.light, &vertex.receiver(scene), &start, -path.ray.direction)?;
        Some(self.ahead.arrive_from_light(sampled, light::can_be_met(scene, self.light), cos))
    }

    /// A uniform number with which to decide whether the current vertex is kept.
    #[inline(always)]
    pub fn keeping_choice(&self) -> f32 {
        unit_float(self.path.key(Purpose::Connection))
    }

    /// The current vertex, as it is kept for camera paths.
    #[inline(always)]
    pub fn in_medium(&self, vertex: &impl Vertex, rivals: &Rivals) -> LightVertex {
        LightVertex { instance: self.path.medium, ..LightVertex::new(&self.path, vertex.position(), rivals) }
    }

    /// The same on a surface, unless it is specular. A camera path decides a mix for itself, and may find it is not.
    #[inline(always)]
    pub fn on_surface(
        &self,
        scene: Scene,
        vertex: &SurfaceScatterer,
        hit: &Hit,
        rivals: &Rivals,
    ) -> Option<LightVertex> {
        let path = &self.path;
        let surface = vertex.surface;
        let is_mix = || scene.materials().entry(surface.geometry.material).features.intersects(Features::MIX);
        if vertex.is_specular(scene) && !(scene.has(Features::MIX) && is_mix()) {
            return None;
        }
        let mut photon_weight = 0.0;
        if scene.has(Features::MERGING) && path.status.depth() > 0 {
            photon_weight = vertex.shading_cosine(path.ray.direction) / vertex.cosine(path.ray.direction);
            // Both paths of a merge have passed the alpha test, and only one should have.
            if scene.has(Features::ALPHA) && surface.geometry.is(Geometry::HAS_ALPHA) {
                let alpha = surface.geometry.alpha.evaluate(scene, &TextureContext::unfiltered(surface));
                photon_weight /= clamp(alpha, 1e-3, 1.0);
            }
        }
        Some(LightVertex {
            primitive: hit.primitive,
            instance: hit.instance,
            place: [hit.u, hit.v],
            mix_choice: path.mix_choice(scene),
            photon_weight,
            ..LightVertex::new(path, surface.position, rivals)
        })
    }

    /// Light tracing: the ray to the camera, and where on the film its radiance belongs.
    #[inline(always)]
    pub fn connect_to_camera<V: Vertex>(&self, scene: Scene, vertex: &V, rivals: &Rivals) -> Option<(Shadow, Splat)> {
        let path = &self.path;
        if vertex.is_specular(scene) || V::IS_SURFACE && path.status.depth() == 0 {
            return None;
        }
        let position = vertex.position();
        let lens = Path::lens_sample(scene, path.random, path.dimensions(Purpose::Light));
        let seen = scene.camera().project(scene, position, lens, path.ray.time)?;
        let splat = Splat { raster: seen.raster, wavelength: path.wavelength };
        let splatting = Splat::rival(scene, seen.origin, position, path.ray.time);
        if splatting == 0.0 || !splat.reaches_window(scene) {
            return None;
        }

        let direction = (seen.origin - position) * rsqrt(seen.origin.distance_squared(position));
        let [_, reverse_pdf] = vertex.densities(scene, direction);
        let weight = rivals.weight_of_splat(splatting, reverse_pdf, vertex.cosine(direction));
        let weight = mis::worth_a_ray(weight, unit_float(path.key(Purpose::ShadowRoulette)));
        let value = vertex.value(scene, Transport::Importance, direction, path.key(Purpose::Evaluation));
        let pixel_area = scene.camera().pixel_area(scene, seen.origin, position, path.ray.time);
        let radiance = path.throughput * value * (weight / (pixel_area * scene.light_paths().count as f32));
        (radiance != Spectrum::ZERO)
            .then(|| (path.shadow_ray(scene, vertex, direction, Some(seen.origin), radiance), splat))
    }

    /// Samples the next direction. False if the path ends, as it does below a surface: no probe leads back out.
    #[inline(always)]
    pub fn scatter(&mut self, scene: Scene, vertex: &impl Vertex, rivals: &Rivals) -> bool {
        let Some(ahead) = self.path.scatter_as(scene, Transport::Importance, vertex, rivals, false) else {
            return false;
        };
        self.ahead = ahead;
        !self.path.status.is_below_surface(scene) && self.path.may_scatter(scene)
    }
}
