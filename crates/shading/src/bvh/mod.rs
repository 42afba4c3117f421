//! The compressed eight-wide BVH that the CPU and the CUDA tracer traverse, after Ylitie, Karras and Laine (2017).
//!
//! It is one table of blocks, of which block `i` is the root of prototype `i`. The world's tree holds its own
//! primitives and the instances side by side, so a scene without instances has one level. `whitecap_bvh` builds it.

mod block;
mod float_slabs;
mod integer_slabs;
mod stack;
mod traversal;

use crate::Scene;
use crate::ray::{Hit, Ray, Tracer};
use crate::shape::sheared::ShearedRay;
pub use block::{Block, Leaf, LeafHeader, Node, NodeHeader, Planes, Slots, WIDTH};
pub use float_slabs::FloatSlabs;
pub use integer_slabs::IntegerSlabs;
pub use stack::{Leaves, Stack};
pub use traversal::{Branch, Goal, Step, Traversal};

/// The most nodes from a root to a leaf. The builder keeps to it, so the stack cannot overflow.
pub const DEEPEST: usize = 22;

/// A ray, prepared to be tested against a node's eight boxes. Rounding can add a box, but never lose one.
pub trait BoxTest: Copy {
    /// Covers the rounding here and in the triangle test, in proportion to the distance from the ray's origin.
    const MARGIN: f32 = 6.0 * f32::EPSILON;

    fn new(ray: &Ray, sheared: &ShearedRay) -> Self;

    /// A bit for each slot that the ray meets. Those of empty slots, and higher bits, may be set too.
    fn hits(&self, node: &Node, sheared: &ShearedRay, t_max: f32) -> u32;
}

/// The faster test on this device.
#[cfg(target_arch = "nvptx64")]
pub type Slabs = IntegerSlabs;
#[cfg(not(target_arch = "nvptx64"))]
pub type Slabs = FloatSlabs;

/// Traces one ray at a time to its end.
#[derive(Clone, Copy)]
pub struct BvhTracer<'a>(pub Scene<'a>);

impl Tracer for BvhTracer<'_> {
    #[inline(always)]
    fn closest_hit(&self, ray: &Ray) -> Hit {
        <Traversal>::new(ray, Goal::ClosestHit).finish(self.0, ray)
    }

    #[inline(always)]
    fn occluded(&self, ray: &Ray) -> bool {
        !<Traversal>::new(ray, Goal::AnyHit).finish(self.0, ray).is_miss()
    }
}
