//! Internal to Whitecap, with no stable API: the CPU back ends.
//!
//! Both work on the current rayon pool.

mod backend;
mod canvas;
mod guide;
mod launch;
mod layers;
mod light_cache;
mod reference;
mod simd;
#[cfg(test)]
mod tests;
mod tracer;
mod wavefront;

pub use backend::{Cpu, Method};
pub use light_cache::light_cache_bytes;
pub use tracer::CpuTracer;
