//! Internal to Whitecap, with no stable API: shading, written once for the CPU and the GPU.
//!
//! This crate knows no files, CUDA or OptiX. Positions and directions are in render space (world space with the
//! camera at the origin), directions have unit length and point away from a surface, and densities are per solid
//! angle, unless a name says otherwise.
#![cfg_attr(target_arch = "nvptx64", no_std, feature(asm_experimental_arch))]

pub mod bsdf;
pub mod bvh;
pub mod camera;
pub mod features;
pub mod filter;
pub mod image;
pub mod light;
pub mod material;
pub mod math;
pub mod medium;
pub mod memory;
pub mod motion;
mod out_of_line;
pub mod ray;
pub mod rgb;
pub mod sampler;
pub mod scene;
pub mod shape;
#[cfg(not(target_arch = "nvptx64"))]
mod shared;
pub mod spectrum;
pub mod texture;
pub mod transport;
pub mod view;

pub use features::Features;
pub use memory::{NONE, Span, Table, prefetch};
pub use scene::Scene;
#[cfg(not(target_arch = "nvptx64"))]
pub use shared::Shared;

/// Chooses between two forms of the same arithmetic, one for SIMD registers and one for a thread of a warp.
const IS_GPU: bool = cfg!(target_arch = "nvptx64");
