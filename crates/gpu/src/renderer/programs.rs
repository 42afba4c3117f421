//! The code behind each stage: a CUDA kernel that the driver compiles for the stage's features, or an OptiX program.

use crate::optix::{Optix, OptixTracer, RayPrograms};
use crate::{Device, DeviceScene, Kernel, Module, Ptx, Result};
use rayon::prelude::*;
use std::collections::HashMap;
use whitecap_shading::Features;
use whitecap_shading::scene::{Rebuilt, SceneData};
use whitecap_shading::transport::Shadow;
use whitecap_wavefront::plan::{Plan, Stage};

pub const THREADS_PER_BLOCK: u32 = 128;

pub struct StageKernel {
    pub kernel: Kernel,
    /// As many as the card runs at once.
    pub blocks: u32,
}

#[derive(Default)]
pub struct Programs {
    /// With the stages of its programs, in order.
    optix: Option<(OptixTracer, Vec<Stage>)>,
    /// Kept from image to image.
    modules: HashMap<(&'static str, Features), Module>,
    kernels: Vec<(Stage, StageKernel)>,
}

impl Programs {
    pub fn with_optix(optix: &Optix, scene: &DeviceScene) -> Result<Self> {
        let (programs, stages) = ray_programs(scene.flat().features);
        Ok(Self { optix: Some((OptixTracer::new(optix, scene, programs)?, stages)), ..Self::default() })
    }

    /// Follows an edit that has been applied to `scene`. Kernels wait for `prepare`.
    pub fn updated(mut self, scene: &DeviceScene, rebuilt: Rebuilt) -> Result<Self> {
        if let Some((tracer, _)) = self.optix {
            let (programs, stages) = ray_programs(scene.flat().features);
            self.optix = Some((tracer.updated(scene, rebuilt, programs)?, stages));
        }
        Ok(self)
    }

    /// Compiles, side by side, whatever `plan` needs and is not there yet, and gives each module the scene.
    pub fn prepare(&mut self, device: &Device, plan: &Plan, scene: &SceneData) -> Result<()> {
        let mut stages = plan.stages();
        stages.retain(|stage| self.optix.is_none() || !stage.traces_rays());
        let key = |stage: Stage| (stage.name(), plan.features_of(stage));
        let missing: HashMap<_, _> = stages
            .iter()
            .map(|&stage| (key(stage), stage))
            .filter(|(key, _)| !self.modules.contains_key(key))
            .collect();
        let load = |(key, stage): ((&'static str, Features), Stage)| {
            Ok((key, Module::load(device, module_of(stage), key.0, key.1, register_limit(stage, key.1))?))
        };
        self.modules.extend(missing.into_par_iter().map(load).collect::<Result<Vec<_>>>()?);

        self.kernels.clear();
        for stage in stages {
            let module = &self.modules[&key(stage)];
            module.set_params(scene)?;
            let kernel = module.kernel(stage.name())?;
            let blocks = kernel.blocks_per_multiprocessor(THREADS_PER_BLOCK)? * device.card().multiprocessors;
            let registers = kernel.registers()?;
            let local_bytes = kernel.local_bytes()?;
            log::debug!(
                "{stage:?}: {registers} registers, {local_bytes} bytes of stack, features {:#x}",
                key(stage).1.0
            );
            self.kernels.push((stage, StageKernel { kernel, blocks }));
        }
        Ok(())
    }

    pub fn optix(&self) -> Option<&OptixTracer> {
        self.optix.as_ref().map(|(tracer, _)| tracer)
    }

    #[cfg(test)]
    pub fn inject(&mut self, fault: crate::optix::Fault) {
        self.optix.as_mut().expect("OptiX traces").0.inject(fault);
    }

    /// OptiX's tracer and its program for the stage, if OptiX runs it.
    pub fn optix_program(&self, stage: Stage) -> Option<(&OptixTracer, usize)> {
        let (tracer, stages) = self.optix.as_ref()?;
        Some((tracer, stages.iter().position(|known| *known == stage)?))
    }

    pub fn kernel(&self, stage: Stage) -> &StageKernel {
        &self.kernels.iter().find(|(known, _)| *known == stage).expect("the stage is in the prepared plan").1
    }
}

/// What OptiX runs for a scene with these features, and the stage of each program.
fn ray_programs(features: Features) -> (RayPrograms, Vec<Stage>) {
    let mut stages = vec![Stage::Trace, Stage::Occlude];
    stages.extend(features.intersects(Shadow::ATTENUATING).then_some(Stage::Attenuate));
    stages.extend(features.intersects(Features::SUBSURFACE).then_some(Stage::IntersectSubsurface));
    let names = stages.iter().map(|stage| format!("__raygen__{}", stage.name())).collect();
    (RayPrograms { names, features: Plan::tracing_features(features) }, stages)
}

/// More warps hide more latency, which in the tracer is worth a tight fit.
pub fn register_limit(stage: Stage, features: Features) -> Option<u32> {
    const REGISTER_HUNGRY_FEATURES: Features =
        Features::union([Features::ALPHA, Features::SHAPES, Features::MOVING_INSTANCES]);
    match stage {
        Stage::Trace | Stage::Occlude if !features.intersects(REGISTER_HUNGRY_FEATURES) => Some(64),
        Stage::Trace | Stage::Occlude if !features.intersects(Features::ALPHA | Features::CURVES) => Some(80),
        Stage::Trace | Stage::Occlude if !features.intersects(Features::CURVES) => Some(96),
        _ => None,
    }
}

pub fn module_of(stage: Stage) -> Ptx<'static> {
    match stage {
        Stage::Advance | Stage::Generate | Stage::Sort | Stage::Resolve => Ptx::FILM,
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
