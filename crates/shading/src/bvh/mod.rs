//! The compressed eight-wide BVH that the CPU and the CUDA tracer traverse.
#[derive(Clone, Copy)]
pub struct Node {}
#[derive(Clone, Copy)]
pub struct Leaf {}
