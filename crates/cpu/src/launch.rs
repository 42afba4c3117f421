//! One stage of the wavefront, as a loop on one core.

use crate::layers::LayerShortcut;
use crate::simd::{self, Kernel};
use crate::tracer::{CpuTracer, trace_many};
use std::ops::Range;
use whitecap_shading::bsdf::BsdfKind;
use whitecap_shading::bvh::{BoxTest, Goal};
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::{Features, Scene, prefetch};
use whitecap_wavefront::layers::{gather_layers, resolve_layers};
use whitecap_wavefront::plan::Stage;
use whitecap_wavefront::stages::{self, generate, resolve};
use whitecap_wavefront::state::{Count, Hits, Wave};
use whitecap_wavefront::{bidirectional, training};

/// Kept from launch to launch, to spare the allocations.
#[derive(Default)]
pub struct Scratch {
    rays: Vec<Ray>,
    hits: Vec<Hit>,
}

impl Scratch {
    /// Each ray's index and hit.
    fn trace(
        &mut self,
        scene: Scene,
        rays: impl Iterator<Item = Ray>,
        goal: Goal,
    ) -> impl Iterator<Item = (u32, &Hit)> {
        self.rays.clear();
        self.rays.extend(rays);
        self.hits.resize(self.rays.len(), Hit::MISS);
        trace_many(scene, &self.rays, &mut self.hits, goal);
        (0..).zip(&self.hits)
    }
}

/// A kernel that calls `$stage(scene, wave, nth, ..)` for each `nth` below `$count`.
macro_rules! for_each {
    ($count:expr, $stage:ident($wave:ident $(, $more:expr)?)) => {
        ForEach($count, #[inline(always)] |scene: Scene, nth| $stage(scene, $wave, nth $(, $more)?))
    };
}

pub fn launch(scene: Scene, stage: Stage, wave: &Wave, scratch: &mut Scratch, shortcut: &LayerShortcut) {
    let tracer = &CpuTracer::new(scene);
    let paths = 0..wave.counter(Count::Live).get();
    let fresh = wave.counter(Count::Fresh).get();
    let shadows = 0..wave.counter(Count::Shadows).get();
    let connections = 0..wave.counter(Count::Connections).get();
    let samples = 0..wave.batch.samples();
    let queued = || 0..stages::queue_len(wave);
    let attenuated = || 0..wave.counter(stages::attenuated_rays(wave)).get();
    match stage {
        Stage::Advance => stages::advance(wave),
        Stage::Generate => simd::run(scene, for_each!(fresh, generate(wave, |nth| shortcut.sample_of(nth)))),
        Stage::Trace => trace(scene, wave, paths, scratch),
        Stage::IntersectSubsurface => paths.for_each(|index| stages::intersect_subsurface(scene, wave, tracer, index)),
        Stage::SampleMedium => paths.for_each(|index| stages::sample_medium(scene, wave, index)),
        Stage::Sort => sort(scene, wave, paths),
        Stage::Shade { .. } => run_shading(scene, for_each!(stages::queue_len(wave), shade(wave, shortcut))),
        Stage::ShadeAmbientOcclusion => paths.for_each(|index| stages::shade_ambient_occlusion(scene, wave, index)),
        Stage::Occlude => occlude(scene, wave, shadows, scratch),
        Stage::Attenuate => attenuated().for_each(|nth| stages::attenuate(scene, wave, tracer, nth)),
        Stage::CloseShadows => stages::close_shadows(wave),
        Stage::Resolve => simd::run(scene, for_each!(wave.batch.pixels, resolve(wave))),
        Stage::GatherLayers => paths.for_each(|index| gather_layers(scene, wave, index)),
        Stage::ResolveLayers => simd::run(scene, for_each!(wave.batch.pixels, resolve_layers(wave))),
        Stage::MeasureNoise => (0..wave.batch.pixels).for_each(|nth| training::measure_noise(scene, wave, nth)),
        Stage::Learn => samples.for_each(|sample| training::learn(scene, wave, sample)),
        Stage::BuildGuide => (0..wave.guide.next_grid.cells).for_each(|cell| wave.training.build_cell(cell)),
        Stage::Emit => (0..fresh).for_each(|nth| bidirectional::emit(scene, wave, nth)),
        Stage::ShadeLightPath { .. } => queued().for_each(|nth| bidirectional::shade_light_path(scene, wave, nth)),
        Stage::Splat => shadows.for_each(|index| bidirectional::splat(scene, wave, index)),
        Stage::CountPhotons => samples.for_each(|sample| bidirectional::count_photons(scene, wave, sample)),
        Stage::LinkPhotons => samples.for_each(|sample| bidirectional::link_photons(scene, wave, sample)),
        Stage::ShadeCameraPath { .. } => queued().for_each(|nth| bidirectional::shade_camera_path(scene, wave, nth)),
        Stage::Connect => connections.for_each(|index| bidirectional::connect(scene, wave, index)),
        Stage::ResolveWithSplats => {
            (0..wave.batch.pixels).for_each(|nth| bidirectional::resolve_with_splats(scene, wave, nth))
        }
    }
}

fn trace(scene: Scene, wave: &Wave, paths: Range<u32>, scratch: &mut Scratch) {
    let rays = paths.map(|index| wave.paths.ray(scene, index));
    for (index, hit) in scratch.trace(scene, rays, Goal::ClosestHit) {
        wave.hits.write(scene, index, hit);
        if !hit.is_miss() {
            prefetch(scene.primitives().address_of(hit.primitive));
        }
    }
}

fn sort(scene: Scene, wave: &Wave, paths: Range<u32>) {
    for index in paths {
        if let Some(queue) = stages::queue_of(scene, wave, index) {
            wave.queues.write(queue * wave.capacity + wave.queue_counter(queue).claim(), index);
        }
    }
}

fn occlude(scene: Scene, wave: &Wave, shadows: Range<u32>, scratch: &mut Scratch) {
    let rays = shadows.map(|index| wave.shadows.read(scene, index).0.ray);
    for (index, hit) in scratch.trace(scene, rays, Goal::AnyHit) {
        stages::settle_shadow(scene, wave, index, hit);
    }
}

/// The two sets of features that shading has a specialised version for.
const MATTE: Features = Features::union([
    BsdfKind::Diffuse.flag(),
    Features::INSTANCES,
    Features::VERTEX_NORMALS,
    Features::AREA_LIGHTS,
    Features::LIGHT_TREE,
    Features::POINT_LIGHTS,
    Features::DISTANT_LIGHTS,
    Features::UNIFORM_SKY,
    Features::IMAGE_SKY,
    Features::THIN_LENS,
    Features::HIDDEN_SKY,
    Features::SKY_HITS,
    Features::SURFACE_HITS,
]);
const USUAL: Features = Features::union([
    MATTE,
    BsdfKind::Conductor.flag(),
    BsdfKind::Dielectric.flag(),
    BsdfKind::CoatedDiffuse.flag(),
    Features::DERIVATIVES,
    Features::IMAGE_TEXTURES,
    Features::ALPHA,
    Features::SPHERES,
    Features::SHAPE_LIGHTS,
    Features::INDEPENDENT_SAMPLER,
]);

/// Runs the smallest version of a shading kernel that has the queue's features.
fn run_shading(scene: Scene, kernel: impl Kernel<Output = ()>) {
    if !scene.has(!MATTE) {
        simd::run_specialised::<{ MATTE.0 }, _>(scene, kernel);
    } else if !scene.has(!USUAL) {
        simd::run_specialised::<{ USUAL.0 }, _>(scene, kernel);
    } else {
        simd::run(scene, kernel);
    }
}

/// A stage for each of a number of items.
struct ForEach<F>(u32, F);

impl<F: Fn(Scene, u32)> Kernel for ForEach<F> {
    type Output = ();

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) {
        for nth in 0..self.0 {
            self.1(scene, nth);
        }
    }
}

/// Also prefetches the vertices that a later path will need.
#[inline(always)]
fn shade(scene: Scene, wave: &Wave, nth: u32, shortcut: &LayerShortcut) {
    const LOOK_AHEAD: u32 = 3;
    let later = stages::queued(wave, (nth + LOOK_AHEAD).min(stages::queue_len(wave) - 1));
    let coming = wave.hits.read(scene, later).primitive;
    if coming < Hits::IN_MEDIUM {
        for vertex in scene.primitives()[coming].indices {
            prefetch(scene.vertices().address_of(vertex));
        }
    }
    stages::shade(
        scene,
        wave,
        nth,
        #[inline(always)]
        |sample, path, scatterer| shortcut.observe(wave, sample, path, scatterer),
    );
}
