//! What bidirectional transport needs of a place where a path scatters, beyond what the path tracer does.

use super::{Rivals, RivalsAhead};
use crate::bsdf::{BsdfSample, Transport};
use crate::spectrum::Spectrum;
use crate::transport::path::Purpose;
use crate::transport::{MediumScatterer, Path, Scatterer, SurfaceScatterer};
use crate::{Features, Scene};
use glam::{Vec3, Vec4Swizzles};

/// Keeps quotients by a cosine finite.
const LEAST_COSINE: f32 = 1e-6;

pub trait Vertex: Scatterer {
    const IS_SURFACE: bool;

    fn position(&self) -> Vec3;
    /// Turns a density per area across `direction` into one per area of the surface. One in a medium.
    fn cosine(&self, direction: Vec3) -> f32;
    /// The cosine that `value` includes.
    fn shading_cosine(&self, direction: Vec3) -> f32;
    /// Whether light paths can scatter here. If not, they end, and camera paths take all the weight.
    fn has_adjoint(&self, scene: Scene) -> bool;
    /// Of scattering into `direction`, and from there back along the path.
    fn densities(&self, scene: Scene, direction: Vec3) -> [f32; 2];
    fn value(&self, scene: Scene, transport: Transport, direction: Vec3, key: u32) -> Spectrum;
    fn sample_as(&self, scene: Scene, transport: Transport, u: Vec3, key: u32) -> Option<BsdfSample>;
    /// See `Bsdf::light_sample_excess`.
    fn light_sample_excess(&self, scene: Scene, direction: Vec3, light_pdf: f32, key: u32) -> Spectrum;
}

impl SurfaceScatterer<'_> {
    /// Shading normals make scattering asymmetric. With this factor, light paths draw the camera paths' picture
    /// (Veach 1997, section 5.3).
    #[inline(always)]
    fn asymmetry(&self, transport: Transport, direction: Vec3) -> f32 {
        let stretch = |direction| self.shading_cosine(direction) / self.cosine(direction);
        if transport == Transport::Importance { stretch(self.outgoing) / stretch(direction) } else { 1.0 }
    }
}

impl Vertex for SurfaceScatterer<'_> {
    const IS_SURFACE: bool = true;

    #[inline(always)]
    fn position(&self) -> Vec3 {
        self.surface.position
    }

    #[inline(always)]
    fn cosine(&self, direction: Vec3) -> f32 {
        self.surface.normal.dot(direction).abs().max(LEAST_COSINE)
    }

    #[inline(always)]
    fn shading_cosine(&self, direction: Vec3) -> f32 {
        self.surface.shading_normal.dot(direction).abs().max(LEAST_COSINE)
    }

    /// A curve turns to face each ray, so light paths would meet another surface than camera paths do.
    #[inline(always)]
    fn has_adjoint(&self, scene: Scene) -> bool {
        self.bsdf.has_adjoint(scene) && !(scene.has(Features::CURVES) && self.surface.on_curve)
    }

    #[inline(always)]
    fn densities(&self, scene: Scene, direction: Vec3) -> [f32; 2] {
        self.bsdf.densities(scene, direction)
    }

    #[inline(always)]
    fn value(&self, scene: Scene, transport: Transport, direction: Vec3, key: u32) -> Spectrum {
        self.bsdf.evaluate_as(scene, transport, direction, key).value * self.asymmetry(transport, direction)
    }

    #[inline(always)]
    fn sample_as(&self, scene: Scene, transport: Transport, u: Vec3, key: u32) -> Option<BsdfSample> {
        let sample = self.bsdf.sample_as(scene, transport, u, key)?;
        Some(BsdfSample { weight: sample.weight * self.asymmetry(transport, sample.direction), ..sample })
    }

    #[inline(always)]
    fn light_sample_excess(&self, scene: Scene, direction: Vec3, light_pdf: f32, key: u32) -> Spectrum {
        self.bsdf.light_sample_excess(scene, direction, light_pdf, key)
    }
}

/// A phase function is its own adjoint, and its own density.
impl Vertex for MediumScatterer {
    const IS_SURFACE: bool = false;

    #[inline(always)]
    fn position(&self) -> Vec3 {
        self.position
    }

    #[inline(always)]
    fn cosine(&self, _: Vec3) -> f32 {
        1.0
    }

    #[inline(always)]
    fn shading_cosine(&self, _: Vec3) -> f32 {
        1.0
    }

    #[inline(always)]
    fn has_adjoint(&self, _: Scene) -> bool {
        true
    }

    #[inline(always)]
    fn densities(&self, scene: Scene, direction: Vec3) -> [f32; 2] {
        [self.evaluate(scene, direction, 0.0, 0).pdf; 2]
    }

    #[inline(always)]
    fn value(&self, scene: Scene, _: Transport, direction: Vec3, key: u32) -> Spectrum {
        self.evaluate(scene, direction, 0.0, key).value
    }

    #[inline(always)]
    fn sample_as(&self, scene: Scene, _: Transport, u: Vec3, key: u32) -> Option<BsdfSample> {
        self.sample(scene, u, key)
    }

    #[inline(always)]
    fn light_sample_excess(&self, _: Scene, _: Vec3, _: f32, _: u32) -> Spectrum {
        Spectrum::ZERO
    }
}

impl Path {
    /// Whether the vertex puts another medium on the side that the path came from, as a wall that faces away from a
    /// fog does. Light and camera paths would disagree beyond it, and the picture is that of camera paths.
    #[inline(always)]
    pub(super) fn is_contradicted_by(&self, scene: Scene, vertex: &impl Vertex) -> bool {
        let has_media = scene.has(Features::MEDIA) && scene.integrator().volumes;
        has_media && vertex.medium_towards(-self.ray.direction, self.medium) != self.medium
    }

    /// Samples the next direction of a subpath, and plays roulette. `None` if it ends. Light tracing cannot help a camera
    /// path that `is_behind_glass` or in a mirror, so it counts as having its full strength from here on.
    #[inline(always)]
    pub(super) fn scatter_as(
        &mut self,
        scene: Scene,
        transport: Transport,
        vertex: &impl Vertex,
        rivals: &Rivals,
        is_behind_glass: bool,
    ) -> Option<RivalsAhead> {
        let u = self.random.draw(scene, self.dimensions(Purpose::Direction)).xyz();
        let roulette_u = self.random.draw(scene, self.dimensions(Purpose::Light)).w;
        let sample = vertex.sample_as(scene, transport, u, self.key(Purpose::Direction))?;
        let ahead = if sample.pdf > 0.0 {
            rivals.scattered(vertex.densities(scene, sample.direction), vertex.cosine(sample.direction))
        } else {
            rivals.scattered_specularly(vertex.cosine(self.ray.direction), sample.eta)
        };
        // Refraction changes radiance, which roulette must ignore. It does not change a light path's power.
        let eta = if transport == Transport::Radiance { sample.eta } else { 1.0 };
        self.follow(scene, vertex, &BsdfSample { eta, ..sample });
        if is_behind_glass {
            self.importance = 1.0 / self.throughput.max_element().max(1e-20);
        }
        self.survives_roulette(roulette_u).then_some(ahead)
    }
}
