//! Internal to Whitecap, with no stable API: the CUDA and OptiX back end.
//!
//! The driver is loaded at run time. Nothing here panics without one: every failure is a `GpuError` that says what
//! failed, what was found, what is needed and what to do.

mod background;
mod device;
mod error;
pub mod machine;
mod memory;
mod module;
mod optix;
mod ptx;
mod renderer;
mod scene;
#[cfg(test)]
mod tests;

pub use background::Background;
use device::Event;
pub use device::{Activity, Device, DeviceOptions};
pub use error::{GpuError, Result};
use memory::{Buffer, Mirror, Readback};
use module::{Kernel, Module};
pub use optix::{Denoiser, Optix, TracerChoice};
pub use ptx::Ptx;
pub use renderer::Renderer;
use scene::DeviceScene;
