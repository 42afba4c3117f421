//! One stage of the wavefront, as a loop on one core.

use crate::simd::{self, Kernel, prefetch};
use crate::tracer::{CpuTracer, ManyRays};
use std::ops::Range;
use whitecap_shading::bvh::BoxTest;
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::{Features, Scene};
use whitecap_wavefront::plan::Stage;
use whitecap_wavefront::stages;
use whitecap_wavefront::state::{Count, Hits, Wave};

/// Kept from launch to launch, to spare the allocations.
#[derive(Default)]
pub struct Scratch {
    rays: Vec<Ray>,
    hits: Vec<Hit>,
}

impl Scratch {
    fn trace(
        &mut self,
        scene: Scene,
        rays: impl Iterator<Item = Ray>,
        any_hit: bool,
    ) -> impl Iterator<Item = (u32, &Hit)> {
        self.rays.clear();
        self.rays.extend(rays);
        self.hits.resize(self.rays.len(), Hit::MISS);
        let (rays, hits) = (&self.rays[..], &mut self.hits[..]);
        match scene.has(!Features::INSTANCES) {
            false => simd::run(scene, ManyRays::<{ Features::INSTANCES.0 }> { rays, hits, any_hit }),
            true => simd::run(scene, ManyRays::<{ Features::ALL.0 }> { rays, hits, any_hit }),
        }
        (0..).zip(&self.hits)
    }
}

pub fn launch(scene: Scene, stage: Stage, wave: &Wave, scratch: &mut Scratch) {
    let (tracer, all) = (&CpuTracer::new(scene), |count: Count| 0..wave.counter(count).get());
    match stage {
        Stage::Advance => stages::advance(wave),
        Stage::Generate => simd::run(scene, Generate(wave)),
        Stage::Trace => {
            for (index, hit) in scratch.trace(scene, all(Count::Live).map(|index| wave.paths.ray(scene, index)), false)
            {
                wave.hits.write(scene, index, hit);
                if !hit.is_miss() {
                    prefetch(address_of(scene.primitives().entry(hit.primitive)));
                }
            }
        }
        Stage::Resurface => each(all(Count::Live), |index| stages::resurface(scene, wave, tracer, index)),
        Stage::Fly => each(all(Count::Live), |index| stages::fly(scene, wave, index)),
        Stage::Sort => each(all(Count::Live), |index| {
            if let Some(queue) = stages::queue_of(scene, wave, index) {
                wave.queues.write(queue * wave.capacity + wave.queue_counter(queue).claim(), index);
            }
        }),
        Stage::Shade { .. } if !scene.has(!MATTE) => simd::run(scene, Shade::<{ MATTE.0 }>(wave)),
        Stage::Shade { .. } => simd::run(scene, Shade::<{ USUAL.0 }>(wave)),
        Stage::Survey => each(all(Count::Live), |index| stages::survey(scene, wave, index)),
        Stage::Occlude => {
            let rays = all(Count::Shadows).map(|index| wave.shadows.read(scene, index).0.ray);
            let through = scratch.trace(scene, rays, true).filter(|(_, hit)| hit.is_miss());
            through.for_each(|(index, _)| stages::illuminate(scene, wave, index));
        }
        Stage::Attenuate => each(all(Count::Shadows), |index| stages::attenuate(scene, wave, tracer, index)),
        Stage::Resolve => simd::run(scene, Resolve(wave)),
    }
}

/// Keeps each stage a function of its own, for the optimiser and for profiles.
#[inline(never)]
fn each(items: Range<u32>, stage: impl Fn(u32)) {
    items.for_each(stage);
}

fn address_of<T>(entry: &T) -> u64 {
    std::ptr::from_ref(entry).addr() as u64
}

/// The two sets of features that shading has a fast version for.
const MATTE: Features = Features::union([
    Features::DIFFUSE,
    Features::INSTANCES,
    Features::VERTEX_NORMALS,
    Features::AREA_LIGHTS,
    Features::LIGHT_TREE,
    Features::POINT_LIGHTS,
    Features::DISTANT_LIGHTS,
    Features::UNIFORM_SKY,
    Features::IMAGE_SKY,
    Features::THIN_LENS,
    Features::ESCAPED_PATHS,
    Features::SURFACE_PATHS,
]);
const USUAL: Features = Features::union([
    MATTE,
    Features::CONDUCTOR,
    Features::DIELECTRIC,
    Features::COATED_DIFFUSE,
    Features::DERIVATIVES,
    Features::IMAGE_TEXTURES,
    Features::ALPHA,
    Features::SPHERES,
    Features::SHAPE_LIGHTS,
    Features::INDEPENDENT_SAMPLER,
]);

struct Generate<'a>(&'a Wave<'a>);

impl Kernel for Generate<'_> {
    type Output = ();
    const COMMON: Features = Features::ALL;

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) {
        for nth in 0..self.0.counter(Count::Fresh).get() {
            stages::generate(scene, self.0, nth);
        }
    }
}

struct Shade<'a, const COMMON: u64>(&'a Wave<'a>);

impl<const COMMON: u64> Kernel for Shade<'_, COMMON> {
    type Output = ();
    const COMMON: Features = Features(COMMON);

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) {
        const LOOK_AHEAD: u32 = 3;
        let (wave, count) = (self.0, stages::queue_len(self.0));
        for nth in 0..count {
            let coming = wave.hits.read(scene, stages::queued(wave, (nth + LOOK_AHEAD).min(count - 1))).primitive;
            if coming < Hits::IN_MEDIUM {
                for vertex in scene.primitives()[coming].indices {
                    prefetch(
                        scene.vertices().address()
                            + u64::from(vertex) * size_of::<whitecap_shading::shape::Vertex>() as u64,
                    );
                }
            }
            stages::shade(scene, wave, nth);
        }
    }
}

struct Resolve<'a>(&'a Wave<'a>);

impl Kernel for Resolve<'_> {
    type Output = ();
    const COMMON: Features = Features::ALL;

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) {
        for nth in 0..self.0.batch.pixels {
            stages::resolve(scene, self.0, nth);
        }
    }
}
