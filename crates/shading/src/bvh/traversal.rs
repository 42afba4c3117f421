//! One ray's way through the BVH, in steps, so that a GPU warp can decide which kind of step its lanes take next.

use super::stack::Group;
use super::{BoxTest, LeafHeader, Slabs, Stack};
use crate::ray::{Hit, Ray};
use crate::shape::sheared::{Pair, ShearedRay};
use crate::shape::{intersect_shape, passes_alpha};
use crate::{Features, IS_GPU, NONE, Scene};
use core::hint::select_unpredictable;
use glam::Vec3;

/// What a traversal needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Step {
    Node,
    Leaf,
    /// The ray must be put in the block's space first, by `aim`.
    AimAtNode,
    AimAtLeaf,
    Done,
}

impl Step {
    #[inline(always)]
    pub fn is_aim(self) -> bool {
        matches!(self, Self::AimAtNode | Self::AimAtLeaf)
    }
}

/// A ray in the space of one tree, prepared for its tests.
#[derive(Clone, Copy)]
struct Aim<Boxes> {
    ray: Ray,
    sheared: ShearedRay,
    boxes: Boxes,
    /// A byte for each axis, with the slots on the side that the ray comes from.
    near_sides: u32,
}

impl<Boxes: BoxTest> Aim<Boxes> {
    #[inline(always)]
    fn new(ray: &Ray) -> Self {
        let sheared = ShearedRay::new(ray.origin, ray.direction);
        let flip = |along: f32, byte: u32| if along < 0.0 { 0xff << (8 * byte) } else { 0 };
        let Vec3 { x, y, z } = ray.direction;
        let near_sides = 0x0f_33_55 ^ flip(x, 0) ^ flip(y, 1) ^ flip(z, 2);
        Self { ray: *ray, sheared, boxes: Boxes::new(ray, &sheared), near_sides }
    }
}

/// Every call on one traversal must get the same stack.
pub struct Traversal<Boxes = Slabs> {
    pub step: Step,
    /// The one that the step is about.
    block: u32,
    /// Its siblings.
    group: Group,
    aim: Aim<Boxes>,
    height: u32,
    /// The instance that the ray is in, and the stack's height when it entered.
    instance: u32,
    instance_height: u32,
    /// Until there is one, a miss at the ray's end.
    pub hit: Hit,
}

impl<Boxes: BoxTest> Traversal<Boxes> {
    #[inline(always)]
    pub fn new(ray: &Ray) -> Self {
        Self {
            step: Step::Node,
            block: 0,
            group: Group::EMPTY,
            aim: Aim::new(ray),
            height: 0,
            instance: NONE,
            instance_height: 0,
            hit: Hit { t: ray.t_max, ..Hit::MISS },
        }
    }

    /// Through one instance alone.
    #[inline(always)]
    pub(super) fn of_instance(scene: Scene, ray: &Ray, index: u32) -> Self {
        let instance = scene.instances().entry(index);
        let local = instance.placement_at(scene, ray.time).to_object(ray);
        Self { block: instance.prototype, instance: index, ..Self::new(&local) }
    }

    /// One with nothing left to do.
    #[inline(always)]
    pub fn done() -> Self {
        let ray = Ray { origin: Vec3::ZERO, direction: Vec3::Z, t_max: 0.0, time: 0.0, key: 0 };
        Self { step: Step::Done, ..Self::new(&ray) }
    }

    /// Starts on another ray, which `aim` then gets: a warp can run that for new and old rays at once.
    #[inline(always)]
    pub fn restart(&mut self) {
        *self =
            Self { step: Step::AimAtNode, aim: self.aim, hit: Hit { t: f32::INFINITY, ..Hit::MISS }, ..Self::done() };
    }

    /// Where the next step's block is.
    #[inline(always)]
    pub fn address(&self, scene: Scene) -> u64 {
        scene.bvh().address_of(self.block)
    }

    /// Takes all remaining steps. `ray` is the one given to `new`.
    #[inline(always)]
    pub fn finish(mut self, scene: Scene, ray: &Ray, any_hit: bool) -> Hit {
        let stack = &mut Stack::default();
        loop {
            while self.step == Step::Node {
                self.visit_node(scene, stack);
            }
            while self.step == Step::Leaf {
                self.visit_leaf(scene, stack, any_hit, true);
            }
            if scene.has(Features::INSTANCES) && self.step.is_aim() {
                self.aim(scene, stack, ray);
            }
            if self.step == Step::Done {
                return self.hit;
            }
        }
    }

    #[inline(always)]
    pub fn visit_node(&mut self, scene: Scene, stack: &mut Stack) {
        let node = scene.bvh().entry(self.block).node();
        let header = node.header();
        let hits = self.aim.boxes.hits(node, &self.aim.sheared, self.hit.t) & header.slots();
        self.put_group_aside(stack);
        self.group = Group { first_block: header.first_block, slots: hits << 24 | header.slots() };
        self.advance(scene, stack);
    }

    /// A triangle that needs an alpha test is left for later unless `tests_alpha`. Returns whether the step was taken.
    #[inline(always)]
    pub fn visit_leaf(&mut self, scene: Scene, stack: &mut Stack, any_hit: bool, tests_alpha: bool) -> bool {
        let leaf = scene.bvh().entry(self.block).leaf();
        let (header, corners) = (leaf.header(), leaf.permuted(self.aim.sheared.axes));
        let (kind, index) = split_tag(header.tags[0]);
        if scene.has(Features::INSTANCES) && kind == LeafHeader::INSTANCE {
            self.step = Step::AimAtLeaf;
            return true;
        }
        if scene.has(Features::SHAPES) && kind == LeafHeader::SHAPE {
            self.hit = intersect_shape(scene, &self.ray(), self.instance, index).unwrap_or(self.hit);
        } else {
            let has_alpha = scene.has(Features::ALPHA) && kind == LeafHeader::ALPHA_TRIANGLE;
            let mut pair = Pair::new(&self.aim.sheared, corners);
            while let Some(is_second) = pair.next_crossed() {
                let own = |both: &[u32; 2]| select_unpredictable(is_second, both[1], both[0]);
                let (t, u, v) = pair.crossing(is_second, own(&header.turns));
                let hit = Hit { t, instance: self.instance, primitive: split_tag(own(&header.tags)).1, u, v };
                if (t > 0.0) & (t < self.hit.t) {
                    if has_alpha && !tests_alpha {
                        return false;
                    }
                    if !has_alpha || passes_alpha(scene, &self.ray(), &hit) {
                        self.hit = hit;
                    }
                }
            }
        }
        self.advance(scene, stack);
        if any_hit && !self.hit.is_miss() {
            self.step = Step::Done;
        }
        true
    }

    /// Puts `ray`, which is in render space, in the space of the next block. An instance's leaf leads on to its root.
    #[inline(always)]
    pub fn aim(&mut self, scene: Scene, stack: &mut Stack, ray: &Ray) {
        let (mut ray, is_leaf) = (*ray, scene.has(Features::INSTANCES) && self.step == Step::AimAtLeaf);
        (self.step, self.instance, self.instance_height) = (Step::Node, NONE, 0);
        if is_leaf {
            let (kind, index) = split_tag(scene.bvh().entry(self.block).leaf().header().tags[0]);
            if kind == LeafHeader::INSTANCE {
                let instance = scene.instances().entry(index);
                ray = instance.placement_at(scene, ray.time).to_object(&ray);
                self.put_group_aside(stack);
                (self.block, self.group) = (instance.prototype, Group::EMPTY);
                (self.instance, self.instance_height) = (index, self.height);
            } else {
                self.step = Step::Leaf;
            }
        }
        (self.aim, self.hit.t) = (Aim::new(&ray), self.hit.t.min(ray.t_max));
    }

    /// As far as the nearest hit.
    #[inline(always)]
    fn ray(&self) -> Ray {
        Ray { t_max: self.hit.t, ..self.aim.ray }
    }

    #[inline(always)]
    fn put_group_aside(&mut self, stack: &mut Stack) {
        // A store costs a CPU less than a branch, and a GPU more.
        if !IS_GPU || self.group.is_pending() {
            stack.slot(self.height).write(self.group);
        }
        self.height += u32::from(self.group.is_pending());
    }

    /// Goes on to the nearest block that is pending.
    #[inline(always)]
    fn advance(&mut self, scene: Scene, stack: &mut Stack) {
        let is_spent = !self.group.is_pending();
        let is_done = is_spent & (self.height == 0);
        // On a GPU every case ends in the same instructions, so that a warp runs them once.
        if !IS_GPU && is_done {
            self.step = Step::Done;
            return;
        }
        let exits_instance = scene.has(Features::INSTANCES) & is_spent & (self.height == self.instance_height);
        if is_spent & !is_done {
            self.height -= 1;
            // SAFETY: every slot below the former height has been written.
            self.group = unsafe { stack.slot(self.height).assume_init() };
        }
        let (block, is_leaf) = self.group.take(self.aim.near_sides);
        self.block = block;
        let step = match (exits_instance, is_leaf) {
            (false, false) => Step::Node,
            (false, true) => Step::Leaf,
            (true, false) => Step::AimAtNode,
            (true, true) => Step::AimAtLeaf,
        };
        self.step = select_unpredictable(is_done, Step::Done, step);
    }
}

#[inline(always)]
fn split_tag(tag: u32) -> (u32, u32) {
    (tag & LeafHeader::KIND, tag & !LeafHeader::KIND)
}
