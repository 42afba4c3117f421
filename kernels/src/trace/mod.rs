//! Our own tracer: persistent warps that take new rays as old ones finish (Aila and Laine 2009).

mod lane;
mod stealing;

use crate::launch::{first_thread_and_count, kernels};
use lane::Lane;
use stealing::Teams;
use whitecap_shading::bvh::{Goal, Leaves, Stack, Step, Traversal};
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::{Features, NONE, Scene};
use whitecap_wavefront::state::{Count, Wave};
use whitecap_wavefront::{stages, warp};

/// The most rays that a warp reserves with one atomic addition.
const MOST_RESERVED_RAYS: u32 = 64;
/// With fewer lanes at a node or a leaf, a warp stops to take new rays and to enter and leave instances.
const FEWEST_BUSY: u32 = 23;
/// The same once the queue is empty, when it stops for idle lanes to steal.
const FEWEST_BUSY_AT_END: u32 = 16;
/// Lanes with leaves wait until they are this many eighths of those that can visit a node.
const LEAF_EIGHTHS: u32 = 5;
/// Alpha tests are costly, so they wait until one in this many busy lanes has one.
const ALPHA_PRIORITY: u32 = 3;

kernels! {
    fn trace(scene, wave) {
        trace_queue::<false>(scene, wave);
    }

    fn occlude(scene, wave) {
        trace_queue::<true>(scene, wave);
    }
}

#[inline(always)]
fn ray<const SHADOWS: bool>(scene: Scene, wave: &Wave, index: u32) -> Ray {
    if SHADOWS { wave.shadows.read(scene, index).0.ray } else { wave.paths.ray(scene, index) }
}

#[inline(always)]
fn retire<const SHADOWS: bool>(scene: Scene, wave: &Wave, index: u32, hit: &Hit) {
    if SHADOWS {
        stages::settle_shadow(scene, wave, index, hit);
    } else {
        wave.hits.write(scene, index, hit);
    }
}

/// Optimised before it joins the loop, for the reason that `launch::for_each` gives.
#[inline]
fn visit_leaf(scene: Scene, traversal: &mut Traversal, leaves: &mut Leaves, tests_alpha: bool) -> bool {
    traversal.visit_leaf(scene, leaves, tests_alpha)
}

#[inline(always)]
fn trace_queue<const SHADOWS: bool>(scene: Scene, wave: &Wave) {
    let (count, cursor) =
        if SHADOWS { (Count::Shadows, Count::ShadowCursor) } else { (Count::Live, Count::PathCursor) };
    let count = wave.counter(count).get();
    // A short queue takes as long as its slowest ray, which is quicker in a warp with few others.
    let warps = first_thread_and_count().1 / warp::LANES;
    let reserved_rays = (count / warps + 1).min(MOST_RESERVED_RAYS);
    // Alpha tests leave no registers for it, and of two shapes that are as near, the one that is tested first is hit.
    let steals = !scene.has(Features::ALPHA) && (SHADOWS || !scene.has(Features::SHAPES));
    let mut stack = Stack::default();
    let mut lane = Lane::idle(if SHADOWS { Goal::AnyHit } else { Goal::ClosestHit });
    let mut teams = Teams::NONE;
    // The rays that this warp has reserved.
    let mut next = 0;
    let mut end = 0;
    loop {
        if steals {
            teams.disband::<SHADOWS>(scene, &mut lane);
        }
        let is_idle = lane.is_idle();
        if is_idle && lane.index != NONE {
            retire::<SHADOWS>(scene, wave, lane.index, &lane.traversal.hit);
            lane.index = NONE;
        }
        let idle = warp::ballot(is_idle);
        if next >= end && end < count {
            let first = if warp::lane() == 0 { wave.counter(cursor).fetch_add(reserved_rays) } else { 0 };
            next = warp::shuffle(warp::ALL, first, 0);
            end = (next + reserved_rays).min(count);
        }
        if next < end {
            if is_idle && next + warp::rank(idle) < end {
                lane.index = next + warp::rank(idle);
                lane.traversal.restart();
            }
            next += idle.count_ones();
        } else if idle == warp::ALL {
            return;
        } else if steals {
            // SAFETY: the thread has one traversal and one stack.
            unsafe { teams.steal(scene, &mut lane, &mut stack) };
        }
        if lane.traversal.step.needs_transform() && !lane.has_leaves() {
            // SAFETY: as above.
            unsafe { lane.traversal.transform_ray(scene, &mut stack, &ray::<SHADOWS>(scene, wave, lane.index)) };
        }

        let fewest_busy_at_end = if steals { FEWEST_BUSY_AT_END } else { 1 };
        let fewest_busy = if next >= count { fewest_busy_at_end } else { FEWEST_BUSY };
        loop {
            // SAFETY: as above.
            unsafe { step::<SHADOWS>(scene, &mut lane, &mut stack) };
            if lanes(lane.traversal.step == Step::Node || lane.has_leaves()) < fewest_busy {
                break;
            }
        }
    }
}

/// Visits a node, and then a leaf if enough lanes have one.
///
/// # Safety
/// `stack` must be that of the lane's traversal.
#[inline(always)]
unsafe fn step<const SHADOWS: bool>(scene: Scene, lane: &mut Lane, stack: &mut Stack) {
    if lane.can_visit_node() {
        // SAFETY: the caller's promise.
        lane.newer_leaves = unsafe { lane.traversal.visit_node(scene, stack) };
        lane.move_leaves_up();
    }
    let has_alpha = scene.has(Features::ALPHA);
    let at_nodes = lanes(lane.can_visit_node());
    let at_leaves = lanes(lane.has_leaves());
    let waiting = if has_alpha { lanes(lane.is_waiting) } else { 0 };
    let tests_alpha = !has_alpha || waiting * ALPHA_PRIORITY >= at_nodes + at_leaves;
    let visits_leaves = has_alpha && tests_alpha || 8 * (at_leaves - waiting) >= LEAF_EIGHTHS * at_nodes;
    if visits_leaves && lane.has_leaves() && (tests_alpha || !lane.is_waiting) {
        lane.is_waiting = !visit_leaf(scene, &mut lane.traversal, &mut lane.older_leaves, tests_alpha);
        if SHADOWS && !lane.traversal.hit.is_miss() {
            lane.newer_leaves.clear();
        }
        lane.move_leaves_up();
    }
}

/// How many of the warp's lanes meet `condition`.
#[inline(always)]
fn lanes(condition: bool) -> u32 {
    warp::ballot(condition).count_ones()
}
