//! Internal to Whitecap, with no stable API: the BVH builder and the CPU back ends.
//!
//! Both back ends need `bvh::build` to have run, and work on the current rayon pool.

pub mod bvh;
mod canvas;
mod reference;
pub mod tracer;
mod wavefront;

pub use reference::Reference;
pub use wavefront::Wavefront;
