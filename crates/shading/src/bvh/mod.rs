//! The compressed eight-wide BVH that the CPU and the CUDA tracer traverse, after Ylitie, Karras and Laine (2017).
//!
//! Node `i` is the root of prototype `i`. The world's tree holds its own primitives and the instances side by side,
//! so a scene without instances has one level.

mod slabs;
mod traversal;

use crate::Scene;
use crate::ray::{Hit, Ray, Tracer};
use core::marker::PhantomData;
use glam::Vec3;
pub use slabs::{BoxTest, Portable, Slabs};
pub use traversal::{Stack, Traversal};

pub const WIDTH: usize = 8;
pub const LEAVES_PER_SLOT: usize = 2;
/// The most nodes from a root to a leaf. The builder keeps to it, so the stack cannot overflow.
pub const DEEPEST: usize = 22;

/// Eight slots, each empty or holding a child node or up to two leaves. 80 bytes.
///
/// Bit `k` of a slot's number says on which side of the node it lies along axis `k`, so a ray's signs alone give a
/// front-to-back order.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Node {
    /// The corner of the grid on which the slots' boxes lie.
    pub origin: Vec3,
    /// Bit `s`: slot `s` holds a node. Bits `16 + 2s` and `17 + 2s`: it holds a first and a second leaf.
    pub contents: u32,
    /// Children, and leaves, are consecutive and in slot order.
    pub first_child: u32,
    pub first_leaf: u32,
    /// The grid's cell size: the upper halves of the floats for x and y, then z.
    pub cell_xy: u32,
    pub cell_z: f32,
    /// For each axis, the lower and the upper plane of each slot, in cells.
    pub planes: [[[u8; WIDTH]; 2]; 3],
}

/// A leaf is three rows. A triangle's hold its x, y and z coordinates, so that the watertight test permutes axes by
/// choosing addresses. All three carry the tag.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct LeafRow {
    pub coordinates: Vec3,
    /// A kind, plus the index of a primitive or an instance.
    pub tag: u32,
}

impl LeafRow {
    pub const OPAQUE_TRIANGLE: u32 = 0;
    pub const ALPHA_TRIANGLE: u32 = 1 << 30;
    pub const SHAPE: u32 = 2 << 30;
    pub const INSTANCE: u32 = 3 << 30;
    pub const KIND: u32 = 3 << 30;
}

/// Traces one ray at a time to its end.
#[derive(Clone, Copy)]
pub struct BvhTracer<'a, Boxes = Portable> {
    scene: Scene<'a>,
    boxes: PhantomData<Boxes>,
}

impl<'a, Boxes: BoxTest> BvhTracer<'a, Boxes> {
    #[inline(always)]
    pub fn new(scene: Scene<'a>) -> Self {
        Self { scene, boxes: PhantomData }
    }
}

impl<Boxes: BoxTest> Tracer for BvhTracer<'_, Boxes> {
    #[inline(always)]
    fn closest_hit(&self, ray: &Ray) -> Hit {
        Traversal::new(ray).finish::<Boxes>(self.scene, ray, false)
    }

    #[inline(always)]
    fn occluded(&self, ray: &Ray) -> bool {
        !Traversal::new(ray).finish::<Boxes>(self.scene, ray, true).is_miss()
    }
}

/// Traces one instance alone, for a tracer that has found its bounds by other means.
#[inline(always)]
pub fn intersect_instance(scene: Scene, ray: &Ray, instance: u32, any_hit: bool) -> Option<Hit> {
    let mut traversal = Traversal::new(ray);
    traversal.start_instance(scene, instance);
    Some(traversal.finish::<Portable>(scene, ray, any_hit)).filter(|hit| !hit.is_miss())
}
