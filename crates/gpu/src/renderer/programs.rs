//! The code behind each stage: a CUDA kernel that the driver compiles for the stage's features, or an OptiX program.

use super::kernels::Kernels;
use crate::optix::{Optix, OptixTracer, RayPrograms};
use crate::{DeviceScene, Result};
use whitecap_shading::Features;
use whitecap_shading::scene::Rebuilt;
use whitecap_shading::transport::Shadow;
use whitecap_wavefront::plan::{Plan, Stage};

#[derive(Default)]
pub struct Programs {
    /// With the stages of its programs, in order.
    optix: Option<(OptixTracer, Vec<Stage>)>,
    pub kernels: Kernels,
}

impl Programs {
    pub fn with_optix(optix: &Optix, scene: &DeviceScene) -> Result<Self> {
        let (programs, stages) = ray_programs(scene.flat().features);
        Ok(Self { optix: Some((OptixTracer::new(optix, scene, programs)?, stages)), ..Self::default() })
    }

    /// Follows an edit that has been applied to `scene`. Kernels wait for the next image.
    pub fn updated(mut self, scene: &DeviceScene, rebuilt: Rebuilt) -> Result<Self> {
        if let Some((tracer, _)) = self.optix {
            let (programs, stages) = ray_programs(scene.flat().features);
            self.optix = Some((tracer.updated(scene, rebuilt, programs)?, stages));
        }
        Ok(self)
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
}

/// What OptiX runs for a scene with these features, and the stage of each program.
fn ray_programs(features: Features) -> (RayPrograms, Vec<Stage>) {
    let mut stages = vec![Stage::Trace, Stage::Occlude];
    stages.extend(features.intersects(Shadow::ATTENUATING).then_some(Stage::Attenuate));
    stages.extend(features.intersects(Features::SUBSURFACE).then_some(Stage::IntersectSubsurface));
    let names = stages.iter().map(|stage| format!("__raygen__{}", stage.name())).collect();
    (RayPrograms { names, features: Plan::tracing_features(features) }, stages)
}
