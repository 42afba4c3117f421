//! Internal to Whitecap, with no stable API: the CUDA and OptiX back end.
//!
//! The driver is loaded at run time. Nothing here panics without one: every failure is a `GpuError` that says what
//! failed, what was found, what is needed and what to do.

mod device;
mod error;
pub mod machine;
mod memory;
mod module;
mod optix;
mod ptx;
mod renderer;
#[cfg(test)]
mod tests;

pub use device::{Device, DeviceOptions, Event};
pub use error::{ErrorKind, GpuError, Result};
pub use memory::{Buffer, DeviceScene, Readback};
pub use module::{Kernel, Module};
pub use optix::{Denoiser, Optix, OptixTracer, TracerChoice};
pub use ptx::Ptx;
pub use renderer::Renderer;
