//! The choice of back end, and the one place where each is made.

use crate::error::{Failure, Result};
use std::sync::Arc;
use whitecap_gpu::{Device, DeviceOptions, TracerChoice};
use whitecap_shading::scene::FlatScene;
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
            Backend::Auto => gpu(TracerChoice::Auto).or_else(|why| {
                log::warn!("using the CPU: {}", why.to_string().lines().next().unwrap_or_default());
                Ok(Self::Wavefront)
            }),
        }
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
}

impl Engine {
    pub fn new(target: Target, mut flat: FlatScene) -> Result<Self> {
        let threads = rayon::current_num_threads();
        let on_cpu =
            |backend, name| Self { backend, name: format!("{name} ({threads} threads)"), device: None, tracer: None };
        Ok(match target {
            Target::Cpu => {
                whitecap_cpu::bvh::build(&mut flat);
                on_cpu(Box::new(whitecap_cpu::Reference::new(Arc::new(flat))), "CPU reference")
            }
            Target::Wavefront => {
                whitecap_cpu::bvh::build(&mut flat);
                on_cpu(Box::new(whitecap_cpu::Wavefront::new(Arc::new(flat))), "CPU wavefront")
            }
            Target::Gpu(device, tracer) => {
                let renderer = whitecap_gpu::Renderer::new(device.clone(), flat, tracer).map_err(Failure::gpu)?;
                let name = format!("GPU, {} tracer ({})", renderer.tracer_name(), device.card().name);
                Self { tracer: Some(renderer.tracer_name()), backend: Box::new(renderer), name, device: Some(device) }
            }
        })
    }

    pub fn failure(&self, cause: BackendError) -> Failure {
        if self.device.is_some() { Failure::gpu(cause) } else { Failure::Other(cause.to_string()) }
    }
}
