//! One ray's way through the BVH, in steps, so that a GPU warp can decide which kind of step its lanes take next.

use super::{BoxTest, DEEPEST, LeafRow, Slabs};
use crate::math::finite_reciprocal;
use crate::ray::{Hit, Ray};
use crate::shape::triangle::ShearedRay;
use crate::shape::{intersect_shape, passes_alpha};
use crate::{Features, NONE, Scene};
use core::mem::MaybeUninit;
use glam::{Vec3, Vec3A};

/// The children or leaves of one node that are still to be visited.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Group {
    first: u32,
    /// The upper half marks what is pending, and the lower half what the node holds.
    bits: u32,
}

impl Group {
    const EMPTY: Self = Self { first: 0, bits: 0 };

    /// A lone node. With nothing marked as held, every slot maps to `first`.
    #[inline(always)]
    fn root(node: u32) -> Self {
        Self { first: node, bits: 1 << 16 }
    }

    #[inline(always)]
    fn is_pending(self) -> bool {
        self.bits > 0xffff
    }

    /// Removes the highest pending bit, and returns the index of the entry at that position XOR `permutation`.
    #[inline(always)]
    fn take(&mut self, permutation: u32) -> u32 {
        let highest = 31 - self.bits.leading_zeros();
        self.bits ^= 1 << highest;
        self.first + (self.bits & !(u32::MAX << ((highest & 15) ^ permutation))).count_ones()
    }
}

/// Apart from `Traversal`, which can then stay in registers. Two trees, and two groups for the step between them.
pub struct Stack([MaybeUninit<Group>; 2 * DEEPEST + 2]);

impl Default for Stack {
    #[inline(always)]
    fn default() -> Self {
        Self([MaybeUninit::uninit(); 2 * DEEPEST + 2])
    }
}

impl Stack {
    #[inline(always)]
    fn slot(&mut self, height: u32) -> &mut MaybeUninit<Group> {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: no tree is deeper than `DEEPEST`.
        return unsafe { self.0.get_unchecked_mut(height as usize) };
        #[cfg(not(target_arch = "nvptx64"))]
        &mut self.0[height as usize]
    }
}

/// Every call on one traversal must get the same stack.
pub struct Traversal {
    /// In the space of the tree that is being traversed. `t_max` shrinks to the nearest hit.
    ray: Ray,
    inverse_direction: Vec3A,
    signs: u32,
    sheared: ShearedRay,
    nodes: Group,
    leaves: Group,
    height: u32,
    /// The instance that the ray is in, and the stack's height when it entered.
    instance: u32,
    instance_height: u32,
    nearest: Hit,
}

impl Traversal {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        let inverse_direction = Vec3A::from(finite_reciprocal(ray.direction));
        Self {
            ray: *ray,
            inverse_direction,
            signs: inverse_direction.is_negative_bitmask(),
            sheared: ShearedRay::new(ray.origin, ray.direction),
            nodes: Group::root(0),
            leaves: Group::EMPTY,
            height: 0,
            instance: NONE,
            instance_height: 0,
            nearest: Hit::MISS,
        }
    }

    /// One with nothing left to do.
    #[inline(always)]
    pub fn finished() -> Self {
        let ray = Ray { origin: Vec3::ZERO, direction: Vec3::Z, t_max: 0.0, time: 0.0, key: 0 };
        Self { nodes: Group::EMPTY, ..Self::new(&ray) }
    }

    /// Gives up whatever is left.
    #[inline(always)]
    fn stop(&mut self) {
        (self.nodes.bits, self.leaves.bits, self.height, self.instance_height) = (0, 0, 0, 0);
    }

    #[inline(always)]
    pub fn has_leaf(&self) -> bool {
        self.leaves.is_pending()
    }

    #[inline(always)]
    pub fn has_node(&self) -> bool {
        self.nodes.is_pending()
    }

    #[inline(always)]
    pub fn hit(&self) -> Hit {
        Hit { t: self.ray.t_max, ..self.nearest }
    }

    /// The first and last byte of what the next step reads, if there is one.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    pub fn next_reads(&self, scene: Scene) -> [u64; 2] {
        let (nodes, leaves) = (
            (scene.bvh_nodes().address(), size_of::<super::Node>()),
            (scene.bvh_leaves().address(), 3 * size_of::<LeafRow>()),
        );
        let (group, order, (table, size)) =
            if self.has_leaf() { (self.leaves, 0, leaves) } else { (self.nodes, self.signs ^ 7, nodes) };
        let first = table + u64::from(Group { bits: group.bits.max(1), ..group }.take(order)) * size as u64;
        [first, first + size as u64 - 1]
    }

    /// Takes all remaining steps. `ray` is the one given to `new`.
    #[inline(always)]
    pub fn finish<Boxes: BoxTest>(mut self, scene: Scene, ray: &Ray, any_hit: bool) -> Hit {
        let mut stack = Stack::default();
        loop {
            if self.has_node() {
                self.visit_node::<Boxes>(scene, &mut stack);
            }
            loop {
                while self.has_leaf() {
                    self.visit_leaf(scene, &mut stack, any_hit);
                }
                self.resume(scene, &mut stack, || *ray);
                if !self.has_leaf() {
                    break;
                }
            }
            if !self.has_node() {
                return self.hit();
            }
        }
    }

    /// Needs `has_node` and not `has_leaf`.
    #[inline(always)]
    pub fn visit_node<Boxes: BoxTest>(&mut self, scene: Scene, stack: &mut Stack) {
        // With slots renumbered by XOR with this, the highest is the nearest.
        let order = self.signs ^ 7;
        let index = self.nodes.take(order);
        if self.has_node() {
            self.push(stack, self.nodes);
        }
        #[cfg(target_arch = "nvptx64")]
        let node = &scene.bvh_nodes().at(index);
        #[cfg(not(target_arch = "nvptx64"))]
        let node = scene.bvh_nodes().entry(index);
        let slabs = Slabs::new(node, self.ray.origin.into(), self.inverse_direction, self.signs, self.ray.t_max);
        let hits = Boxes::hits(node, &slabs) & node.contents;
        let mut children = hits & 0xff;
        for (distance, lower_bits) in [(order & 1, 0x55), (order & 2, 0x33), (order & 4, 0x0f)] {
            children = (children >> distance & lower_bits) | (children << distance & !lower_bits);
        }
        self.nodes = Group { first: node.first_child, bits: (children & 0xff) << 16 | node.contents & 0xff };
        self.leaves = Group { first: node.first_leaf, bits: hits & !0xffff | node.contents >> 16 };
    }

    /// Needs `has_leaf`.
    #[inline(always)]
    pub fn visit_leaf(&mut self, scene: Scene, stack: &mut Stack, any_hit: bool) {
        self.try_leaf(scene, stack, any_hit, true);
    }

    /// The same, but a triangle that needs an alpha test is left pending unless `tests_alpha`.
    /// Returns whether the step was taken.
    #[inline(always)]
    pub fn try_leaf(&mut self, scene: Scene, stack: &mut Stack, any_hit: bool, tests_alpha: bool) -> bool {
        let before = self.leaves;
        let (first_row, rows) = (3 * self.leaves.take(0), scene.bvh_leaves());
        let [x, y, z] = self.sheared.axes;
        let (x, y, z) = (rows.at(first_row + x), rows.at(first_row + y), rows.at(first_row + z));
        let (kind, index) = (z.tag & LeafRow::KIND, z.tag & !LeafRow::KIND);
        let hit = if scene.has(Features::INSTANCES) && kind == LeafRow::INSTANCE {
            self.push(stack, self.nodes);
            self.push(stack, self.leaves);
            self.start_instance(scene, index);
            None
        } else if scene.has(Features::SHAPES) && kind == LeafRow::SHAPE {
            intersect_shape(scene, &{ self.ray }, self.instance, index)
        } else {
            let has_alpha = scene.has(Features::ALPHA) && kind == LeafRow::ALPHA_TRIANGLE;
            match self.sheared.intersect(x.coordinates, y.coordinates, z.coordinates, self.ray.t_max) {
                Some(_) if has_alpha && !tests_alpha => {
                    self.leaves = before;
                    return false;
                }
                Some((t, u, v)) => {
                    let hit = Hit { t, instance: self.instance, primitive: index, u, v };
                    (!has_alpha || passes_alpha(scene, &{ self.ray }, &hit)).then_some(hit)
                }
                None => None,
            }
        };
        if let Some(hit) = hit {
            (self.nearest, self.ray.t_max) = (hit, hit.t);
            if any_hit {
                self.stop();
            }
        }
        true
    }

    /// If nothing is pending, takes up what was put aside. If nothing is pending after that, the traversal is over.
    /// `original` gives the ray in render space again, which then need not occupy registers.
    #[inline(always)]
    pub fn resume(&mut self, scene: Scene, stack: &mut Stack, original: impl FnOnce() -> Ray) {
        if self.has_node() | self.has_leaf() | (self.height == 0) {
            return;
        }
        if scene.has(Features::INSTANCES) && self.height == self.instance_height {
            self.leaves = self.pop(stack);
            self.nodes = self.pop(stack);
            (self.instance, self.instance_height) = (NONE, 0);
            if self.has_node() | self.has_leaf() | (self.height > 0) {
                self.aim(&original());
            }
            if self.has_node() | self.has_leaf() | (self.height == 0) {
                return;
            }
        }
        self.nodes = self.pop(stack);
    }

    /// Goes on at the root of an instance's prototype.
    #[inline(always)]
    pub(super) fn start_instance(&mut self, scene: Scene, index: u32) {
        let instance = scene.instances().entry(index);
        self.aim(&instance.placement_at(scene, self.ray.time).to_object(&self.ray));
        (self.nodes, self.leaves) = (Group::root(instance.prototype), Group::EMPTY);
        (self.instance, self.instance_height) = (index, self.height);
    }

    #[inline(always)]
    fn aim(&mut self, ray: &Ray) {
        let Self { inverse_direction, signs, sheared, .. } = Self::new(ray);
        (self.ray.origin, self.ray.direction) = (ray.origin, ray.direction);
        (self.inverse_direction, self.signs, self.sheared) = (inverse_direction, signs, sheared);
    }

    #[inline(always)]
    fn push(&mut self, stack: &mut Stack, group: Group) {
        stack.slot(self.height).write(group);
        self.height += 1;
    }

    #[inline(always)]
    fn pop(&mut self, stack: &mut Stack) -> Group {
        self.height -= 1;
        // SAFETY: `push` has written every slot below the height.
        unsafe { stack.slot(self.height).assume_init() }
    }
}
