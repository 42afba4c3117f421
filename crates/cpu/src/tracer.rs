//! The CPU's two ways through the BVH: one ray at a time, and many rays in turns.

use crate::simd::{self, Kernel};
use std::hint::select_unpredictable;
use whitecap_shading::bvh::{BoxTest, Goal, Leaves, Stack, Step, Traversal};
use whitecap_shading::ray::{Hit, Ray, Tracer};
use whitecap_shading::{Features, Scene, prefetch};

#[derive(Clone, Copy)]
pub struct CpuTracer<'a> {
    scene: Scene<'a>,
}

impl<'a> CpuTracer<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        Self { scene }
    }
}

impl Tracer for CpuTracer<'_> {
    fn closest_hit(&self, ray: &Ray) -> Hit {
        simd::run(self.scene, OneRay { ray, goal: Goal::ClosestHit })
    }

    fn occluded(&self, ray: &Ray) -> bool {
        !simd::run(self.scene, OneRay { ray, goal: Goal::AnyHit }).is_miss()
    }
}

pub(crate) struct OneRay<'a> {
    pub ray: &'a Ray,
    pub goal: Goal,
}

impl Kernel for OneRay<'_> {
    type Output = Hit;

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) -> Hit {
        Traversal::<Boxes>::new(self.ray, self.goal).finish(scene, self.ray)
    }
}

/// Finds a hit for each of `rays`.
pub(crate) fn trace_many(scene: Scene, rays: &[Ray], hits: &mut [Hit], goal: Goal) {
    let kernel = ManyRays { rays, hits, goal, takes_turns: scene.bvh().len() >= CACHED_BLOCKS };
    if scene.has(!Features::INSTANCES) {
        simd::run(scene, kernel);
    } else {
        simd::run_specialised::<{ Features::INSTANCES.0 }, _>(scene, kernel);
    }
}

/// Rays that take their steps in turns. While one waits for memory the others work, and steps of one kind follow one
/// another, which the branch predictor likes.
pub(crate) struct ManyRays<'a> {
    pub rays: &'a [Ray],
    pub hits: &'a mut [Hit],
    pub goal: Goal,
    pub takes_turns: bool,
}

const LANES: usize = 32;
/// 32 MiB. A smaller tree stays in the last cache, where taking turns costs more than it saves.
const CACHED_BLOCKS: u32 = 1 << 19;

impl Kernel for ManyRays<'_> {
    type Output = ();

    #[inline(always)]
    fn run<Boxes: BoxTest>(self, scene: Scene) {
        let Self { rays, hits, goal, takes_turns } = self;
        if !takes_turns {
            for (ray, hit) in rays.iter().zip(hits) {
                *hit = OneRay { ray, goal }.run::<Boxes>(scene);
            }
            return;
        }
        let idle = |_| Lane::<Boxes> {
            traversal: Traversal::done(goal),
            leaves: Leaves::EMPTY,
            stack: Stack::default(),
            index: usize::MAX,
        };
        let mut lanes: [_; LANES] = std::array::from_fn(idle);
        // One bit for each lane.
        let mut at_nodes = 0u32;
        let mut at_leaves = 0u32;
        let mut next = 0;
        loop {
            for number in set_bits(!(at_nodes | at_leaves)) {
                let lane = &mut lanes[number];
                if let Some(hit) = hits.get_mut(std::mem::replace(&mut lane.index, usize::MAX)) {
                    *hit = lane.traversal.hit;
                }
                if let Some(ray) = rays.get(next) {
                    lane.traversal = Traversal::new(ray, goal);
                    lane.index = next;
                    at_nodes |= 1 << number;
                    next += 1;
                }
            }
            if at_nodes | at_leaves == 0 {
                return;
            }
            for number in set_bits(std::mem::take(&mut at_nodes)) {
                let lane = &mut lanes[number];
                // SAFETY: each lane's traversal has its own stack.
                lane.leaves = unsafe { lane.traversal.visit_node(scene, &mut lane.stack) };
                let (is_at_node, is_at_leaf) = lane.prepare_step(scene, rays);
                at_nodes |= u32::from(is_at_node) << number;
                at_leaves |= u32::from(is_at_leaf) << number;
            }
            for number in set_bits(std::mem::take(&mut at_leaves)) {
                let lane = &mut lanes[number];
                lane.traversal.visit_leaf(scene, &mut lane.leaves, true);
                let (is_at_node, is_at_leaf) = lane.prepare_step(scene, rays);
                at_nodes |= u32::from(is_at_node) << number;
                at_leaves |= u32::from(is_at_leaf) << number;
            }
        }
    }
}

struct Lane<Boxes> {
    traversal: Traversal<Boxes>,
    leaves: Leaves,
    stack: Stack,
    /// Of its ray.
    index: usize,
}

impl<Boxes: BoxTest> Lane<Boxes> {
    /// Prefetches the next block, and says whether that is a node, and whether it is a leaf.
    #[inline(always)]
    fn prepare_step(&mut self, scene: Scene, rays: &[Ray]) -> (bool, bool) {
        let is_at_leaf = self.leaves.is_pending();
        if scene.has(Features::INSTANCES) && self.traversal.step.needs_transform() && !is_at_leaf {
            // SAFETY: the traversal has its own stack.
            unsafe { self.traversal.transform_ray(scene, &mut self.stack, &rays[self.index]) };
        }
        let leaf = scene.bvh().address_of(self.leaves.next_block());
        prefetch(select_unpredictable(is_at_leaf, leaf, self.traversal.address(scene)));
        ((self.traversal.step == Step::Node) & !is_at_leaf, is_at_leaf)
    }
}

/// The positions of the bits that are set, from the lowest.
#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize % LANES);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
