//! The CUDA kernel of each stage, which the driver compiles for the stage's features.

use crate::{Device, Kernel, Module, Ptx, Result};
use std::collections::HashMap;
use whitecap_shading::Features;
use whitecap_shading::scene::SceneData;
use whitecap_wavefront::plan::{Plan, Stage};

pub const THREADS_PER_BLOCK: u32 = 128;

#[derive(Clone)]
pub struct StageKernel {
    pub kernel: Kernel,
    /// As many as the card runs at once.
    pub blocks: u32,
}

impl StageKernel {
    fn compile(device: &Device, stage: Stage, features: Features) -> Result<Self> {
        let module = Module::load(device, module_of(stage), stage.name(), features, register_limit(stage, features))?;
        let kernel = module.kernel(stage.name())?;
        let blocks = kernel.blocks_per_multiprocessor(THREADS_PER_BLOCK)? * device.card().multiprocessors;
        let registers = kernel.registers()?;
        let local_bytes = kernel.local_bytes()?;
        log::debug!("{stage:?}: {registers} registers, {local_bytes} bytes of stack, features {:#x}", features.0);
        Ok(Self { kernel, blocks })
    }
}

#[derive(Default)]
pub struct Kernels {
    /// By the kernel's name. They are kept from image to image.
    compiled: HashMap<(&'static str, Features), StageKernel>,
    prepared: HashMap<Stage, StageKernel>,
}

impl Kernels {
    /// Compiles, side by side, whatever `plan` needs and is not there yet.
    pub fn compile(&mut self, device: &Device, plan: &Plan, uses_optix: bool) -> Result<()> {
        let variants = stages(plan, uses_optix).map(|stage| ((stage.name(), plan.features_of(stage)), stage));
        let missing: HashMap<_, _> = variants.filter(|(variant, _)| !self.compiled.contains_key(variant)).collect();
        let compile = |(variant @ (_, features), stage)| Ok((variant, StageKernel::compile(device, stage, features)?));
        // These threads wait for the driver, which rayon's must not while they build the BVH.
        let compiled: Result<Vec<_>> = std::thread::scope(|scope| {
            let threads: Vec<_> = missing.into_iter().map(|job| scope.spawn(move || compile(job))).collect();
            threads.into_iter().map(|thread| thread.join().expect("compiling does not panic")).collect()
        });
        self.compiled.extend(compiled?);
        Ok(())
    }

    /// Makes ready each stage's kernel, and gives it the scene.
    pub fn prepare(&mut self, device: &Device, plan: &Plan, uses_optix: bool, scene: &SceneData) -> Result<()> {
        self.compile(device, plan, uses_optix)?;
        let with_kernel = |stage: Stage| (stage, self.compiled[&(stage.name(), plan.features_of(stage))].clone());
        self.prepared = stages(plan, uses_optix).map(with_kernel).collect();
        Module::set_params(device, self.prepared.values().map(|prepared| &prepared.kernel.module), scene)
    }

    pub fn of(&self, stage: Stage) -> &StageKernel {
        &self.prepared[&stage]
    }
}

/// Those that need a kernel.
fn stages(plan: &Plan, uses_optix: bool) -> impl Iterator<Item = Stage> {
    plan.stages().into_iter().filter(move |stage| !(uses_optix && stage.traces_rays()))
}

/// More warps hide more latency, which is worth a tight fit and a few spills.
pub fn register_limit(stage: Stage, features: Features) -> Option<u32> {
    const REGISTER_HUNGRY_FEATURES: Features =
        Features::union([Features::ALPHA, Features::SHAPES, Features::MOVING_INSTANCES]);
    match stage {
        Stage::Trace | Stage::Occlude if !features.intersects(REGISTER_HUNGRY_FEATURES) => Some(64),
        Stage::Trace | Stage::Occlude if !features.intersects(Features::ALPHA | Features::CURVES) => Some(80),
        Stage::Trace | Stage::Occlude if !features.intersects(Features::CURVES) => Some(96),
        Stage::Shade { .. } => Some(96),
        _ => None,
    }
}

pub fn module_of(stage: Stage) -> Ptx<'static> {
    match stage {
        Stage::Advance | Stage::Generate | Stage::Sort | Stage::CloseShadows | Stage::Resolve => Ptx::FILM,
        Stage::MeasureNoise | Stage::Learn | Stage::BuildGuide => Ptx::FILM,
        Stage::Trace | Stage::Occlude => Ptx::TRACE,
        Stage::IntersectSubsurface | Stage::SampleMedium | Stage::Attenuate => Ptx::MEDIUM,
        Stage::Shade { .. } => Ptx::SHADE,
        Stage::GatherLayers | Stage::ResolveLayers | Stage::ShadeAmbientOcclusion => Ptx::FIRST_HIT,
        Stage::ShadeLightPath { .. } => Ptx::SHADE_LIGHT_PATH,
        Stage::ShadeCameraPath { .. } => Ptx::SHADE_CAMERA_PATH,
        Stage::Emit
        | Stage::Splat
        | Stage::CountPhotons
        | Stage::LinkPhotons
        | Stage::Connect
        | Stage::ResolveWithSplats => Ptx::BIDIRECTIONAL,
    }
}
