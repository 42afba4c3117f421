//! One ray's way through the BVH, in steps, so that a GPU warp can decide which kind of step its lanes take next.

use super::stack::Group;
use super::{BoxTest, LeafHeader, Leaves, Slabs, Stack};
use crate::ray::{Hit, Ray};
use crate::shape::sheared::{Pair, ShearedRay};
use crate::shape::{Opacity, intersect_shape, passes_alpha};
use crate::{Features, IS_GPU, NONE, Scene};
use core::hint::select_unpredictable;
use glam::Vec3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    ClosestHit,
    AnyHit,
}

/// What a traversal needs next, apart from the visits to the leaves that it has handed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Step {
    Node,
    Done,
    /// For the rest, `transform_ray` must first put the ray in another space.
    NodeInWorld,
    NodeOfBranch,
    Instance,
}

impl Step {
    #[inline(always)]
    pub fn needs_transform(self) -> bool {
        matches!(self, Self::NodeInWorld | Self::NodeOfBranch | Self::Instance)
    }
}

/// A node and all that is below it, which one traversal of a ray leaves to another.
#[derive(Clone, Copy)]
pub struct Branch {
    pub node: u32,
    pub instance: u32,
    /// The nearest so far.
    pub hit: Hit,
}

/// A ray in the space of one tree, prepared for its tests.
#[derive(Clone, Copy)]
struct PreparedRay<Boxes> {
    ray: Ray,
    sheared: ShearedRay,
    boxes: Boxes,
    /// A byte for each axis, with the slots on the side that is visited first.
    first_sides: u32,
}

impl<Boxes: BoxTest> PreparedRay<Boxes> {
    #[inline(always)]
    fn new(ray: &Ray, goal: Goal) -> Self {
        let sheared = ShearedRay::new(ray.origin, ray.direction);
        let flip = |along: f32, byte: u32| if along < 0.0 { 0xff << (8 * byte) } else { 0 };
        let Vec3 { x, y, z } = ray.direction;
        let near_sides = 0x0f_33_55 ^ flip(x, 0) ^ flip(y, 1) ^ flip(z, 2);
        // The boxes around a ray's origin are always met and seldom block it, so a shadow ray starts from its far end.
        let first_sides = if goal == Goal::AnyHit { !near_sides } else { near_sides };
        Self { ray: *ray, sheared, boxes: Boxes::new(ray, &sheared), first_sides }
    }
}

pub struct Traversal<Boxes = Slabs> {
    goal: Goal,
    pub step: Step,
    /// The node or instance that the next step visits.
    block: u32,
    /// The block's siblings that are still to be visited.
    group: Group,
    prepared: PreparedRay<Boxes>,
    /// Of the stack.
    height: u32,
    /// The instance that the ray is in, and the stack's height when it entered.
    instance: u32,
    instance_height: u32,
    /// The nearest so far. Until there is one, a miss at the ray's end.
    pub hit: Hit,
}

impl<Boxes: BoxTest> Traversal<Boxes> {
    #[inline(always)]
    pub fn new(ray: &Ray, goal: Goal) -> Self {
        Self {
            goal,
            step: Step::Node,
            block: 0,
            group: Group::EMPTY,
            prepared: PreparedRay::new(ray, goal),
            height: 0,
            instance: NONE,
            instance_height: 0,
            hit: Hit { t: ray.t_max, ..Hit::MISS },
        }
    }

    /// One with nothing left to do.
    #[inline(always)]
    pub fn done(goal: Goal) -> Self {
        let ray = Ray { origin: Vec3::ZERO, direction: Vec3::Z, t_max: 0.0, time: 0.0, key: 0 };
        Self { step: Step::Done, ..Self::new(&ray, goal) }
    }

    /// Starts on another ray, which `transform_ray` then gets: a warp can run that for new and old rays at once.
    #[inline(always)]
    pub fn restart(&mut self) {
        *self = Self {
            step: Step::NodeInWorld,
            prepared: self.prepared,
            hit: Hit { t: f32::INFINITY, ..Hit::MISS },
            ..Self::done(self.goal)
        };
    }

    /// Likewise, but only for a branch.
    #[inline(always)]
    pub fn restart_at(&mut self, branch: &Branch) {
        self.restart();
        self.step = Step::NodeOfBranch;
        self.block = branch.node;
        self.instance = branch.instance;
        self.hit = branch.hit;
    }

    /// Whether it has more to visit than `next_branch`, which `advance` then leaves out.
    #[inline(always)]
    pub fn can_spare_branch(&self) -> bool {
        (self.step == Step::Node) & (self.group.is_pending() | (self.height > 0))
    }

    #[inline(always)]
    pub fn next_branch(&self) -> Branch {
        Branch { node: self.block, instance: self.instance, hit: self.hit }
    }

    /// Where the next step's block is.
    #[inline(always)]
    pub fn address(&self, scene: Scene) -> u64 {
        scene.bvh().address_of(self.block)
    }

    /// Takes all remaining steps. `ray` is the one given to `new`.
    #[inline(always)]
    pub fn finish(mut self, scene: Scene, ray: &Ray) -> Hit {
        let stack = &mut Stack::default();
        loop {
            let mut leaves = Leaves::EMPTY;
            while self.step == Step::Node && !leaves.is_pending() {
                // SAFETY: all the steps get this one stack.
                leaves = unsafe { self.visit_node(scene, stack) };
            }
            while leaves.is_pending() {
                self.visit_leaf(scene, &mut leaves, true);
            }
            if scene.has(Features::INSTANCES) && self.step.needs_transform() {
                // SAFETY: as above.
                unsafe { self.transform_ray(scene, stack, ray) };
            }
            if self.step == Step::Done {
                return self.hit;
            }
        }
    }

    /// Returns the node's leaves that the ray meets. Other nodes may come before them, but no `transform_ray`.
    ///
    /// # Safety
    /// From its start until it is done, a traversal must take every step with the same stack, which no other may use.
    #[inline(always)]
    pub unsafe fn visit_node(&mut self, scene: Scene, stack: &mut Stack) -> Leaves {
        let node = scene.bvh().entry(self.block).node();
        let header = node.header();
        let hits = self.prepared.boxes.hits(node, &self.prepared.sheared, self.hit.t);
        self.push_group(stack);
        let (group, leaves) = Group::of_node(&header, hits);
        self.group = group;
        // SAFETY: the caller's promise.
        unsafe { self.advance(scene, stack) };
        leaves
    }

    /// Visits the next of `leaves`. One that needs an alpha test stays there unless `tests_alpha`. Returns whether the
    /// step was taken.
    #[inline(always)]
    pub fn visit_leaf(&mut self, scene: Scene, leaves: &mut Leaves, tests_alpha: bool) -> bool {
        let leaf = scene.bvh().entry(leaves.next_block()).leaf();
        let header = leaf.header();
        let corners = leaf.permuted(self.prepared.sheared.axes);
        let (kind, index) = split_tag(header.tags[0]);
        if scene.has(Features::SHAPES) && kind == LeafHeader::SHAPE {
            self.hit = intersect_shape(scene, &self.ray(), self.instance, index).unwrap_or(self.hit);
        } else {
            let has_alpha = scene.has(Features::ALPHA) && kind == LeafHeader::ALPHA_TRIANGLE;
            let mut pair = Pair::new(&self.prepared.sheared, corners);
            while let Some(is_second) = pair.next_crossed() {
                let own = |both: &[u32; 2]| select_unpredictable(is_second, both[1], both[0]);
                let (t, u, v) = pair.crossing(is_second, own(&header.turns));
                let hit = Hit { t, instance: self.instance, primitive: split_tag(own(&header.tags)).1, u, v };
                let is_nearer = if self.goal == Goal::AnyHit { t < self.hit.t } else { hit.precedes(scene, &self.hit) };
                if (t > 0.0) & is_nearer {
                    let opacity = if has_alpha { Opacity::at(scene, &self.ray(), &hit) } else { Opacity::Opaque };
                    let needs_test = opacity == Opacity::Unknown;
                    if needs_test && !tests_alpha {
                        return false;
                    }
                    if opacity == Opacity::Opaque || needs_test && passes_alpha(scene, &self.ray(), &hit) {
                        self.hit = hit;
                    }
                }
            }
        }
        leaves.remove_next();
        if self.goal == Goal::AnyHit && !self.hit.is_miss() {
            leaves.clear();
            self.step = Step::Done;
        }
        true
    }

    /// Puts `ray`, which is in render space, in the space of the next block. An instance leads on to its root.
    ///
    /// # Safety
    /// As for `visit_node`.
    #[inline(always)]
    pub unsafe fn transform_ray(&mut self, scene: Scene, stack: &mut Stack, ray: &Ray) {
        if self.step == Step::NodeInWorld {
            self.instance = NONE;
            self.instance_height = 0;
        }
        if scene.has(Features::INSTANCES) && self.step == Step::Instance {
            self.instance = split_tag(scene.bvh().entry(self.block).leaf().header().tags[0]).1;
            self.push_group(stack);
            self.block = scene.instances().entry(self.instance).prototype;
            self.group = Group::EMPTY;
            self.instance_height = self.height;
        }
        let mut ray = *ray;
        if scene.has(Features::INSTANCES) && self.instance != NONE {
            ray = scene.instances().entry(self.instance).placement_at(scene, ray.time).to_object(&ray);
        }
        self.step = Step::Node;
        self.prepared = PreparedRay::new(&ray, self.goal);
        self.hit.t = self.hit.t.min(ray.t_max);
    }

    /// The ray in the current tree's space, cut off at the nearest hit so far.
    #[inline(always)]
    fn ray(&self) -> Ray {
        Ray { t_max: self.hit.t, ..self.prepared.ray }
    }

    #[inline(always)]
    fn push_group(&mut self, stack: &mut Stack) {
        // A store costs a CPU less than a branch, and a GPU more.
        if !IS_GPU || self.group.is_pending() {
            stack.slot(self.height).write(self.group);
        }
        self.height += u32::from(self.group.is_pending());
    }

    /// Goes on to the next node or instance that is pending.
    ///
    /// # Safety
    /// As for `visit_node`.
    #[inline(always)]
    pub unsafe fn advance(&mut self, scene: Scene, stack: &mut Stack) {
        let is_exhausted = !self.group.is_pending();
        let is_done = is_exhausted & (self.height == 0);
        // On a GPU every case ends in the same instructions, so that a warp runs them once.
        if !IS_GPU && is_done {
            self.step = Step::Done;
            return;
        }
        let exits_instance = scene.has(Features::INSTANCES) & is_exhausted & (self.height == self.instance_height);
        if is_exhausted & !is_done {
            self.height -= 1;
            // SAFETY: every slot below the former height has been written.
            self.group = unsafe { stack.slot(self.height).assume_init() };
        }
        let (block, is_instance) = self.group.take(self.prepared.first_sides);
        self.block = block;
        let node_step = if exits_instance { Step::NodeInWorld } else { Step::Node };
        let step = if scene.has(Features::INSTANCES) & is_instance { Step::Instance } else { node_step };
        self.step = select_unpredictable(is_done, Step::Done, step);
    }
}

#[inline(always)]
fn split_tag(tag: u32) -> (u32, u32) {
    (tag & LeafHeader::KIND, tag & !LeafHeader::KIND)
}
