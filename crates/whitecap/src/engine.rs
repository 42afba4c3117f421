//! The choice of back end, and the one place where each is made.

use crate::error::{Failure, Result};
use std::sync::Arc;
use whitecap_gpu::{Device, DeviceOptions, TracerChoice};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::{self, BackendError};

/// Where and how to render. All draw the same picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is one that works, and otherwise the CPU.
    #[default]
    Auto,
    /// The reference integrator, on the CPU.
    Cpu,
    /// The GPU's stages, on the CPU.
    Wavefront,
    /// The GPU, with the tracer that suits the card. It never falls back to the CPU.
    Gpu,
    /// The GPU, tracing rays with OptiX.
    GpuOptix,
    /// The GPU, tracing rays with Whitecap's own CUDA code.
    GpuCuda,
}

/// A back end that is known to be there, and has no scene yet.
#[derive(Clone)]
pub(crate) enum Target {
    Cpu,
    Wavefront,
    Gpu(Device, TracerChoice),
}

impl Target {
    /// Starting the driver takes a while, so do this while the scene loads.
    pub fn open(backend: Backend, options: &DeviceOptions) -> Result<Self> {
        let gpu = |tracer| Device::open(options).map(|device| Self::Gpu(device, tracer)).map_err(Failure::gpu);
        match backend {
            Backend::Cpu => Ok(Self::Cpu),
            Backend::Wavefront => Ok(Self::Wavefront),
            Backend::Gpu => gpu(TracerChoice::Auto),
            Backend::GpuOptix => gpu(TracerChoice::Optix),
            Backend::GpuCuda => gpu(TracerChoice::Cuda),
            Backend::Auto => Ok(gpu(TracerChoice::Auto).unwrap_or_else(Self::instead_of_gpu)),
        }
    }

    fn instead_of_gpu(why: Failure) -> Self {
        log::warn!("using the CPU: {}", why.to_string().lines().next().unwrap_or_default());
        Self::Wavefront
    }
}

/// A back end with its scene.
pub(crate) struct Engine {
    pub backend: Box<dyn backend::Backend>,
    /// For people: the back end, its tracer and its hardware.
    pub name: String,
    pub device: Option<Device>,
    /// On a GPU, "optix" or "cuda".
    pub tracer: Option<&'static str>,
    /// The scene, for the CPU to take over, until the GPU has begun an image: only then is it known to work.
    spare: Option<Arc<FlatScene>>,
}

impl Engine {
    pub fn new(target: Target, flat: FlatScene) -> Result<Self> {
        Self::sharing(target, &mut Arc::new(flat))
    }

    /// Like `new`, but under `Backend::Auto` the CPU takes over from a GPU that fails here or in the first `begin`.
    pub fn with_fallback(backend: Backend, target: Target, flat: FlatScene) -> Result<Self> {
        let (may_fall_back, mut flat) =
            (matches!((backend, &target), (Backend::Auto, Target::Gpu(..))), Arc::new(flat));
        let (started, spare) = (Self::sharing(target, &mut flat), may_fall_back.then_some(flat));
        match started {
            Ok(engine) => Ok(Self { spare, ..engine }),
            Err(why) => Self::take_over(spare, why),
        }
    }

    fn sharing(target: Target, flat: &mut Arc<FlatScene>) -> Result<Self> {
        let on_cpu = |backend, name| {
            let name = format!("{name} ({} threads)", rayon::current_num_threads());
            Self { backend, name, device: None, tracer: None, spare: None }
        };
        if !matches!(target, Target::Gpu(..)) {
            whitecap_cpu::bvh::build(Arc::make_mut(flat));
        }
        Ok(match target {
            Target::Cpu => on_cpu(Box::new(whitecap_cpu::Reference::new(flat.clone())), "CPU reference"),
            Target::Wavefront => on_cpu(Box::new(whitecap_cpu::Wavefront::new(flat.clone())), "CPU wavefront"),
            Target::Gpu(device, tracer) => {
                let renderer = whitecap_gpu::Renderer::new(device.clone(), flat, tracer).map_err(Failure::gpu)?;
                let tracer = renderer.tracer_name();
                let name = format!("GPU, {tracer} tracer ({})", device.card().name);
                Self { backend: Box::new(renderer), name, device: Some(device), tracer: Some(tracer), spare: None }
            }
        })
    }

    fn take_over(spare: Option<Arc<FlatScene>>, why: Failure) -> Result<Self> {
        let Some(mut flat) = spare else { return Err(why) };
        Self::sharing(Target::instead_of_gpu(why), &mut flat)
    }

    /// Starts an image, from nothing or from earlier `sums`.
    pub fn begin(&mut self, view: &View, sums: Option<&[f64]>) -> Result<()> {
        let spare = self.spare.take();
        let Err(cause) = self.backend.begin(view, sums) else { return Ok(()) };
        *self = Self::take_over(spare, self.failure(cause))?;
        self.begin(view, sums)
    }

    pub fn failure(&self, cause: BackendError) -> Failure {
        if self.device.is_some() { Failure::gpu(cause) } else { Failure::Other(cause.to_string()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::Passes;
    use std::ops::Range;
    use whitecap_scene::{LoadOptions, Source};
    use whitecap_wavefront::backend::PassReport;

    struct Broken;

    impl backend::Backend for Broken {
        fn begin(&mut self, _: &View, _: Option<&[f64]>) -> Result<(), BackendError> {
            Err("the PTX is refused".into())
        }

        fn pass(&mut self, _: Range<u32>) -> Result<PassReport, BackendError> {
            unreachable!()
        }

        fn sums(&mut self) -> Result<Vec<f64>, BackendError> {
            unreachable!()
        }

        fn time_stages(&mut self, _: bool) {}
    }

    #[test]
    fn the_cpu_takes_over_only_where_it_has_a_spare_scene() {
        let text = r#"WorldBegin LightSource "infinite""#.into();
        let options = LoadOptions { resolution: Some([1, 1]), ..LoadOptions::default() };
        let source = Source::Text { name: "sky".into(), text, folder: ".".into() };
        let scene = whitecap_scene::load(&[source], &options).unwrap();
        let broken =
            |spare| Engine { backend: Box::new(Broken), name: "GPU".into(), device: None, tracer: None, spare };
        assert_eq!(broken(None).begin(&scene.view, None).unwrap_err().to_string(), "the PTX is refused");

        let mut engine = broken(Some(scene.flat.into()));
        let sky = Passes::begin(&mut engine, &scene.view, 0..256).unwrap().finish().unwrap().means()[0];
        assert!(sky.abs_diff_eq(glam::Vec3::ONE, 0.05) && engine.name.starts_with("CPU wavefront"), "{sky}");
    }
}
