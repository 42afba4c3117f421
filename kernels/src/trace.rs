//! Our own tracer: persistent warps that take new rays as old ones finish (Aila and Laine 2009).

use crate::launch::{first_thread_and_count, kernels};
use whitecap_shading::bvh::{Goal, Leaves, Stack, Step, Traversal};
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::{Features, NONE, Scene};
use whitecap_wavefront::state::{Count, Wave};
use whitecap_wavefront::{stages, warp};

/// The most rays that a warp reserves with one atomic addition.
const MOST_RESERVED_RAYS: u32 = 64;
/// With fewer lanes at a node or a leaf, a warp stops to take new rays and to enter and leave instances.
const FEWEST_BUSY: u32 = 23;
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

/// A lane's leaves. It goes on with nodes until a second one has leaves for it, so that more lanes share each step.
struct PostponedLeaves {
    older: Leaves,
    newer: Leaves,
}

impl PostponedLeaves {
    /// Leaves `older` empty only if both are.
    #[inline(always)]
    fn move_up(&mut self) {
        if !self.older.is_pending() {
            self.older = self.newer;
            self.newer.clear();
        }
    }
}

#[inline(always)]
fn trace_queue<const SHADOWS: bool>(scene: Scene, wave: &Wave) {
    let (count, cursor) =
        if SHADOWS { (Count::Shadows, Count::ShadowCursor) } else { (Count::Live, Count::PathCursor) };
    let count = wave.counter(count).get();
    // A short queue takes as long as its slowest ray, which is quicker in a warp with few others.
    let warps = first_thread_and_count().1 / warp::LANES;
    let reserved_rays = (count / warps + 1).min(MOST_RESERVED_RAYS);
    let mut stack = Stack::default();
    let mut traversal = <Traversal>::done(if SHADOWS { Goal::AnyHit } else { Goal::ClosestHit });
    let mut leaves = PostponedLeaves { older: Leaves::EMPTY, newer: Leaves::EMPTY };
    let mut index = NONE;
    // The rays that this warp has reserved.
    let mut next = 0;
    let mut end = 0;
    let has_alpha = scene.has(Features::ALPHA);
    // Whether this lane has put off an alpha test.
    let mut is_waiting = false;
    loop {
        let is_idle = traversal.step == Step::Done && !leaves.older.is_pending();
        if is_idle && index != NONE {
            retire::<SHADOWS>(scene, wave, index, &traversal.hit);
            index = NONE;
        }
        let idle = warp::ballot(is_idle);
        if next >= end && end < count {
            let first = if warp::lane() == 0 { wave.counter(cursor).fetch_add(reserved_rays) } else { 0 };
            next = warp::shuffle(warp::ALL, first, 0);
            end = (next + reserved_rays).min(count);
        }
        if next >= end && idle == warp::ALL {
            return;
        }
        if is_idle && next + warp::rank(idle) < end {
            index = next + warp::rank(idle);
            traversal.restart();
        }
        next += idle.count_ones();
        if traversal.step.needs_transform() && !leaves.older.is_pending() {
            // SAFETY: the thread has one traversal and one stack.
            unsafe { traversal.transform_ray(scene, &mut stack, &ray::<SHADOWS>(scene, wave, index)) };
        }

        let fewest_busy = if next >= count { 1 } else { FEWEST_BUSY };
        loop {
            if traversal.step == Step::Node && !leaves.newer.is_pending() {
                // SAFETY: as above.
                leaves.newer = unsafe { traversal.visit_node(scene, &mut stack) };
                leaves.move_up();
            }
            let at_nodes = lanes(traversal.step == Step::Node && !leaves.newer.is_pending());
            let at_leaves = lanes(leaves.older.is_pending());
            let waiting = if has_alpha { lanes(is_waiting) } else { 0 };
            let tests_alpha = !has_alpha || waiting * ALPHA_PRIORITY >= at_nodes + at_leaves;
            let visits_leaves = has_alpha && tests_alpha || 8 * (at_leaves - waiting) >= LEAF_EIGHTHS * at_nodes;
            if visits_leaves && leaves.older.is_pending() && (tests_alpha || !is_waiting) {
                is_waiting = !visit_leaf(scene, &mut traversal, &mut leaves.older, tests_alpha);
                if SHADOWS && !traversal.hit.is_miss() {
                    leaves.newer.clear();
                }
                leaves.move_up();
            }
            if lanes(traversal.step == Step::Node || leaves.older.is_pending()) < fewest_busy {
                break;
            }
        }
    }
}

/// How many of the warp's lanes meet `condition`.
#[inline(always)]
fn lanes(condition: bool) -> u32 {
    warp::ballot(condition).count_ones()
}
