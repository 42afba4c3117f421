//! A path, and everything that can happen to it.

use super::{FilmSample, Scatterer, Shadow};
use crate::bsdf::BsdfSample;
use crate::light::{self, Emission, Receiver};
use crate::material::{self, Material, SubsurfaceEntry};
use crate::math::{length, power_heuristic, rsqrt, sqr, to_u32};
use crate::medium::Flight;
use crate::ray::{Hit, Ray, Tracer};
use crate::sampler::{PathRandom, Rng, unit_float};
use crate::shape::Surface;
use crate::spectrum::{Spectrum, Wavelengths};
use crate::texture::TextureContext;
use crate::view::Integrator;
use crate::{Features, NONE, Scene};
use glam::{UVec2, Vec2, Vec3, Vec4Swizzles, uvec3};

/// A path's counters and flags, in one word.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Status(u32);

impl Status {
    const DEPTH: u32 = Integrator::DEEPEST;
    /// Interfaces crossed since the last scattering event.
    const CROSSINGS: u32 = 0xff << 12;
    /// Some bounce was not specular.
    const NON_SPECULAR: u32 = 1 << 20;
    /// Only the first wavelength is left.
    const DISPERSED: u32 = 1 << 21;
    /// The path has gone below a surface and not yet left it again.
    const BELOW_SURFACE: u32 = 1 << 22;

    /// Scattering events so far.
    #[inline(always)]
    pub fn depth(self) -> u32 {
        self.0 & Self::DEPTH
    }

    /// The path has neither scattered nor crossed an interface.
    #[inline(always)]
    pub fn is_camera_ray(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn is_below_surface(self, scene: Scene) -> bool {
        scene.has(Features::SUBSURFACE) && self.0 & Self::BELOW_SURFACE != 0
    }

    #[inline(always)]
    pub fn is_dispersed(self) -> bool {
        self.0 & Self::DISPERSED != 0
    }

    #[inline(always)]
    pub fn had_non_specular_bounce(self) -> bool {
        self.0 & Self::NON_SPECULAR != 0
    }
}

/// What a path draws random numbers for at each vertex.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Two numbers for the point on a light, one for the light and one for roulette.
    Light = 2,
    /// Two for the direction, one for the lobe and one for a mix.
    Direction,
    Flight,
    Subsurface,
    Ray,
    ShadowRay,
    Evaluation,
    ShadowRoulette,
    /// Which light vertex is kept, or is connected to.
    Connection,
    /// Whether a guided path samples a light, and which cell it teaches.
    Guide,
}

#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// The next segment.
    pub ray: Ray,
    pub throughput: Spectrum,
    pub status: Status,
    pub random: PathRandom,
    /// The argument of `Wavelengths::sample`, and its result.
    pub wavelength: f32,
    pub wavelengths: Wavelengths,
    pub medium: u32,
    /// Roulette multiplies the throughput by this. It leaves out a lens's weight and the change of radiance on
    /// refraction. In a guided path it is one over its pixel's brightness, or zero if that is unknown.
    pub importance: f32,
    /// For MIS, the last scattering event: its density (zero if specular), its position, and its packed normal.
    pub last_pdf: f32,
    pub last_position: Vec3,
    pub last_normal: u32,
}

impl Path {
    /// Russian roulette spares a path with more throughput. pbrt's threshold, one, adds more noise than it saves time.
    const ROULETTE_THROUGHPUT: f32 = 0.5;
    /// Roulette spares a light sample whose BSDF density, times its MIS weight, is higher. In 1/sr; a fifth of a
    /// diffuse surface's greatest density.
    const SHADOW_ROULETTE_PDF: f32 = 1.0 / 16.0;

    /// A ray that the lens blocks gets no throughput.
    #[inline(always)]
    pub fn from_camera(scene: Scene, pixel: UVec2, random: PathRandom, film: &FilmSample) -> Self {
        let lens = Self::lens_sample(scene, random, 1);
        let (origin, direction, weight) = match scene.camera().ray(scene, film.raster(pixel), lens, film.time) {
            Some(ray) => (ray.origin, ray.direction, ray.weight),
            None => (Vec3::ZERO, Vec3::Z, 0.0),
        };
        let mut path = Self {
            ray: Ray { origin, direction, t_max: Ray::ENDLESS, time: film.time, key: 0 },
            throughput: Spectrum::splat(weight),
            status: Status::default(),
            random,
            wavelength: film.wavelength,
            wavelengths: Wavelengths::sample(film.wavelength),
            medium: scene.camera().medium,
            importance: 1.0 / weight.max(1e-20),
            last_pdf: 0.0,
            last_position: origin,
            last_normal: 0,
        };
        path.ray.key = path.alpha_key(scene, Purpose::Ray);
        path
    }

    #[inline(always)]
    pub(super) fn lens_sample(scene: Scene, random: PathRandom, dimensions: u32) -> Vec2 {
        let has_lens = scene.has(Features::THIN_LENS | Features::REALISTIC_LENS) && scene.sampler().pixel_jitter;
        if has_lens { random.draw(scene, dimensions).xy() } else { Vec2::splat(0.5) }
    }

    #[inline(always)]
    pub fn is_in_medium(&self, scene: Scene) -> bool {
        scene.has(Features::MEDIA) && self.medium != NONE && scene.integrator().volumes
    }

    /// Samples a free flight through the path's medium, at most to `t_max`.
    #[inline(always)]
    pub fn sample_medium(&mut self, scene: Scene, t_max: f32) -> Flight {
        let set = self.dimensions(Purpose::Flight) | (self.status.0 & Status::CROSSINGS) << 8;
        let u = self.random.draw(scene, set).x;
        let mut rng = Rng::new(self.random.key(set));
        let segment = Ray { t_max, ..self.ray };
        let flight = scene.media()[self.medium].sample_free_flight(
            scene,
            &segment,
            self.wavelengths,
            self.throughput,
            u,
            &mut rng,
        );
        self.throughput = flight.throughput;
        flight
    }

    #[inline(always)]
    pub fn sky_is_hidden(&self, scene: Scene) -> bool {
        scene.has(Features::HIDDEN_SKY) && self.status.depth() == 0
    }

    /// What the skies add, once the ray has left the scene.
    #[inline(always)]
    pub fn sky_light(&self, scene: Scene) -> Spectrum {
        let mut radiance = Spectrum::ZERO;
        if self.sky_is_hidden(scene) {
            return radiance;
        }
        light::skies(
            scene,
            self.ray.origin,
            self.ray.direction,
            self.last_receiver(),
            self.wavelengths,
            |_, emission| {
                radiance += self.mis_weighted(emission);
            },
        );
        radiance
    }

    /// What the surface that the ray hit adds, if it is a light.
    #[inline(always)]
    pub fn emitted_light(&self, scene: Scene, surface: &Surface) -> Option<Spectrum> {
        let light = surface.light(scene);
        if light == NONE || self.status.is_below_surface(scene) {
            return None;
        }
        let emission =
            light::emission(scene, light, surface, self.ray.direction, self.last_receiver(), self.wavelengths);
        Some(self.mis_weighted(emission))
    }

    /// The surface's material, with mixes decided.
    #[inline(always)]
    pub fn material<'a>(&self, scene: Scene<'a>, surface: &Surface, context: &TextureContext) -> &'a Material {
        material::resolve(scene, surface.geometry.material, context, self.mix_choice(scene))
    }

    #[inline(always)]
    pub(super) fn mix_choice(&self, scene: Scene) -> f32 {
        if scene.has(Features::MIX) { self.random.draw(scene, self.dimensions(Purpose::Direction)).w } else { 0.0 }
    }

    /// Passes through an interface, which uses up no depth. False at the 255th since the path last scattered.
    #[inline(always)]
    pub fn cross_interface(&mut self, surface: &Surface) -> bool {
        self.ray.origin = surface.ray_origin(self.ray.direction);
        self.medium = surface.medium_towards(self.ray.direction, self.medium);
        self.status.0 += 1 << Status::CROSSINGS.trailing_zeros();
        self.status.0 & Status::CROSSINGS != Status::CROSSINGS
    }

    /// Whether it may scatter again. The way out from below a surface belongs to the bounce that led in.
    #[inline(always)]
    pub fn may_scatter(&self, scene: Scene) -> bool {
        self.status.depth() < scene.integrator().max_depth || self.status.is_below_surface(scene)
    }

    /// Drops all wavelengths but the first.
    #[inline(always)]
    pub fn disperse(&mut self) {
        if !self.status.is_dispersed() {
            self.throughput = Spectrum::new(4.0 * self.throughput.x, 0.0, 0.0, 0.0);
            self.status.0 |= Status::DISPERSED;
        }
    }

    /// One scattering event: hands a light sample to `connect`, then samples the next direction. False if the path ends.
    #[inline(always)]
    pub fn scatter(&mut self, scene: Scene, scatterer: &impl Scatterer, connect: impl FnOnce(&Shadow)) -> bool {
        let receiver = scatterer.receiver(scene);
        let light_u = self.random.draw(scene, self.dimensions(Purpose::Light));
        self.sample_light(scene, scatterer, &receiver, light_u.xyz(), 1.0, connect);
        self.last_normal = pack_normal(receiver.normal);
        self.sample_direction(scene, scatterer) && self.survives_roulette(light_u.w)
    }

    /// Next-event estimation, which counts `weight` times.
    #[inline(always)]
    pub(super) fn sample_light(
        &self,
        scene: Scene,
        scatterer: &impl Scatterer,
        receiver: &Receiver,
        u: Vec3,
        weight: f32,
        connect: impl FnOnce(&Shadow),
    ) {
        let key = self.key(Purpose::Evaluation);
        if !scatterer.is_specular(scene)
            && let Some(light) = light::sample(scene, receiver, self.wavelengths, u, key)
        {
            let scattered = scatterer.evaluate(scene, light.direction, light.pdf, key.rotate_left(11));
            let mis_weight = power_heuristic(light.pdf, scattered.pdf);
            let roulette = if light.pdf > 0.0 { self.shadow_roulette(scattered.pdf * mis_weight) } else { 1.0 };
            let radiance = self.throughput * scattered.value * light.weight * (mis_weight * roulette * weight);
            if radiance != Spectrum::ZERO {
                connect(&self.shadow_ray(scene, scatterer, light.direction, light.target, radiance));
            }
        }
    }

    /// Samples the next direction. False if there is none.
    #[inline(always)]
    pub(super) fn sample_direction(&mut self, scene: Scene, scatterer: &impl Scatterer) -> bool {
        let u = self.random.draw(scene, self.dimensions(Purpose::Direction)).xyz();
        let Some(sample) = scatterer.sample(scene, u, self.key(Purpose::Direction)) else { return false };
        self.follow(scene, scatterer, &sample);
        true
    }

    /// Turns the path into the sample's direction.
    #[inline(always)]
    pub(super) fn follow(&mut self, scene: Scene, scatterer: &impl Scatterer, sample: &BsdfSample) {
        self.throughput *= sample.weight;
        self.importance *= sqr(sample.eta);
        self.medium = scatterer.medium_towards(sample.direction, self.medium);
        self.ray.origin = scatterer.ray_origin(sample.direction);
        self.ray.direction = sample.direction;
        self.last_pdf = sample.pdf;
        self.last_position = scatterer.apparent_origin(scene, self.ray.origin);

        let mut status = self.status.0 & !(Status::CROSSINGS | Status::BELOW_SURFACE);
        status += u32::from(!self.status.is_below_surface(scene));
        status |= if sample.pdf > 0.0 { Status::NON_SPECULAR } else { 0 };
        status |= if sample.transmitted && scatterer.leads_below(scene) { Status::BELOW_SURFACE } else { 0 };
        self.status.0 = status;
        self.ray.key = self.alpha_key(scene, Purpose::Ray);
    }

    /// Moves a path that is below a surface to where it comes out, and returns the hit there.
    #[inline(always)]
    pub fn exit_subsurface(&mut self, scene: Scene, tracer: &impl Tracer, entry: &SubsurfaceEntry) -> Option<Hit> {
        let u = self.random.draw(scene, self.dimensions(Purpose::Subsurface)).xyz();
        let exit = entry.find_exit(scene, tracer, self.ray.time, u, self.key(Purpose::Subsurface))?;
        self.ray.origin = exit.ray.origin;
        self.ray.direction = exit.ray.direction;
        self.throughput *= exit.weight;
        Some(exit.hit)
    }

    #[inline(always)]
    pub(super) fn survives_roulette(&mut self, u: f32) -> bool {
        let strength = self.throughput.max_element();
        let relative = strength * self.importance * (1.0 / Self::ROULETTE_THROUGHPUT);
        let survival = if self.status.depth() > 1 { relative.min(1.0) } else { 1.0 };
        self.throughput *= 1.0 / survival;
        // A path whose throughput is NaN survives, so that the film counts it as a dropped sample.
        u < survival && strength * self.importance != 0.0
    }

    /// Russian roulette on a light sample: its weight, or zero. Where the BSDF's density is low, a sample adds little
    /// and still costs a whole ray. Surfaces seen directly or in a mirror keep every sample, as their noise would show.
    #[inline(always)]
    pub(super) fn shadow_roulette(&self, weighted_pdf: f32) -> f32 {
        let survival = weighted_pdf * (1.0 / Self::SHADOW_ROULETTE_PDF);
        if !(self.status.had_non_specular_bounce() && survival > 0.0 && survival < 1.0) {
            return 1.0;
        }
        if unit_float(self.key(Purpose::ShadowRoulette)) < survival { 1.0 / survival } else { 0.0 }
    }

    #[inline(always)]
    pub(super) fn shadow_ray(
        &self,
        scene: Scene,
        scatterer: &impl Scatterer,
        direction: Vec3,
        target: Option<Vec3>,
        radiance: Spectrum,
    ) -> Shadow {
        let origin = scatterer.ray_origin(direction);
        let key = self.alpha_key(scene, Purpose::ShadowRay);
        let mut ray = Ray { origin, direction, key, ..self.ray };
        if let Some(target) = target {
            let span = target - origin;
            let inverse_length = rsqrt(span.length_squared().max(1e-36));
            ray.direction = span * inverse_length;
            ray.t_max = span.length_squared() * inverse_length * Shadow::TESTED_FRACTION;
        } else if scene.has(Features::MEDIA) {
            // As in pbrt, a light at infinity is only this far away, and so can shine into a fog without bounds.
            ray.t_max = length(scene.bounds().size());
        }
        Shadow { ray, radiance, medium: scatterer.medium_towards(direction, self.medium), wavelength: self.wavelength }
    }

    #[inline(always)]
    fn mis_weighted(&self, emission: Emission) -> Spectrum {
        self.throughput * emission.radiance * power_heuristic(self.last_pdf, emission.pdf)
    }

    #[inline(always)]
    pub(super) fn last_receiver(&self) -> Option<Receiver> {
        (self.last_pdf > 0.0)
            .then(|| Receiver { position: self.last_position, normal: unpack_normal(self.last_normal) })
    }

    /// The set of dimensions for `purpose` at this vertex. The camera has the first two.
    #[inline(always)]
    pub(super) fn dimensions(&self, purpose: Purpose) -> u32 {
        (self.status.0 & (Status::DEPTH | Status::BELOW_SURFACE)) << 4 | purpose as u32
    }

    #[inline(always)]
    pub(super) fn key(&self, purpose: Purpose) -> u32 {
        self.random.key(self.dimensions(purpose))
    }

    #[inline(always)]
    pub(super) fn alpha_key(&self, scene: Scene, purpose: Purpose) -> u32 {
        if scene.has(Features::ALPHA | Features::MEDIA) { self.key(purpose) } else { 0 }
    }
}

/// Ten bits a component: the normal only steers the choice of light, and zero stays zero.
#[inline(always)]
pub(super) fn pack_normal(normal: Vec3) -> u32 {
    let steps = normal * 511.0 + 512.5;
    to_u32(steps.x) | to_u32(steps.y) << 10 | to_u32(steps.z) << 20
}

#[inline(always)]
pub(super) fn unpack_normal(bits: u32) -> Vec3 {
    ((uvec3(bits, bits >> 10, bits >> 20) & 1023).as_vec3() - 512.0) * (1.0 / 511.0)
}
