//! The choice of back end and of card.

use crate::error::{Error, Result};
use std::fmt;
use whitecap_gpu::{DeviceOptions, TracerChoice};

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

impl Backend {
    pub(crate) fn tracer(self) -> TracerChoice {
        match self {
            Self::GpuOptix => TracerChoice::Optix,
            Self::GpuCuda => TracerChoice::Cuda,
            _ => TracerChoice::Auto,
        }
    }
}

/// Which card to use, and how. By default it is the first, with all its memory.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GpuOptions(DeviceOptions);

impl GpuOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The card, as `whitecap doctor` numbers them.
    pub fn card(self, index: usize) -> Self {
        Self(DeviceOptions { index, ..self.0 })
    }

    /// The most bytes to allocate on the card. The image does not depend on it.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self(DeviceOptions { memory_limit: Some(bytes), ..self.0 })
    }

    /// Whether to wait for every launch, so that a failure names its stage. This is slow.
    pub fn synchronous(self, synchronous: bool) -> Self {
        Self(DeviceOptions { synchronous, ..self.0 })
    }

    pub(crate) fn open(&self) -> Result<whitecap_gpu::Device> {
        whitecap_gpu::Device::open(&self.0).map_err(Error::gpu)
    }
}

/// A back end that is known to be there, and has no scene yet. Any number of renderers can share one.
#[derive(Clone)]
pub struct Device {
    /// `Auto` only while there is a GPU to fall back from.
    pub(crate) backend: Backend,
    pub(crate) gpu: Option<whitecap_gpu::Device>,
    /// A render on the CPU may still be denoised on the GPU.
    pub(crate) options: GpuOptions,
}

type OpenGpu = fn(&DeviceOptions) -> whitecap_gpu::Result<whitecap_gpu::Device>;

impl Device {
    /// Starting the GPU's driver takes a while, so it pays to call this on another thread while a scene loads.
    pub fn open(backend: Backend, options: &GpuOptions) -> Result<Self, Error> {
        Self::open_with(whitecap_gpu::Device::open, backend, options)
    }

    /// Returns sooner, and a card that then fails to open is met by the first renderer.
    #[cfg(feature = "cli")]
    pub(crate) fn start_opening(backend: Backend, options: &GpuOptions) -> Result<Self> {
        Self::open_with(whitecap_gpu::Device::start_opening, backend, options)
    }

    fn open_with(open_gpu: OpenGpu, backend: Backend, options: &GpuOptions) -> Result<Self> {
        let device = Self { backend, gpu: None, options: options.clone() };
        if matches!(backend, Backend::Cpu | Backend::Wavefront) {
            return Ok(device);
        }
        match open_gpu(&options.0) {
            Ok(gpu) => Ok(Self { gpu: Some(gpu), ..device }),
            Err(why) => device.fallback(Error::gpu(why)),
        }
    }

    /// The same device, except that a GPU which fails later is an error even under [`Backend::Auto`].
    #[must_use]
    pub fn without_fallback(self) -> Self {
        let backend = if self.backend == Backend::Auto { Backend::Gpu } else { self.backend };
        Self { backend, ..self }
    }

    /// The card's name, or none on the CPU.
    pub fn card(&self) -> Option<&str> {
        Some(&self.gpu.as_ref()?.card().name)
    }

    /// For people: the NVIDIA driver's version, or none on the CPU.
    pub fn driver(&self) -> Option<String> {
        Some(self.gpu.as_ref()?.machine().driver.as_ref()?.to_string())
    }

    /// The CPU, if it may take over from a GPU that failed as `why` says.
    pub(crate) fn fallback(&self, why: Error) -> Result<Self> {
        if self.backend != Backend::Auto {
            return Err(why);
        }
        // Having no GPU is common, and takes one line. One that fails at work is worth its whole error, with the remedy.
        let why = why.to_string();
        let shown = if self.gpu.is_some() { &why } else { why.lines().next().unwrap_or_default() };
        log::warn!("using the CPU: {shown}");
        Ok(Self { backend: Backend::Wavefront, gpu: None, options: self.options.clone() })
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Device").field("backend", &self.backend).field("card", &self.card()).finish_non_exhaustive()
    }
}
