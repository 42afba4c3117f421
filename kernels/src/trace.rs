//! Our own tracer: persistent warps that take new rays as old ones finish (Aila and Laine 2009).

use crate::launch::kernels;
use whitecap_shading::bvh::{Portable, Stack, Traversal};
use whitecap_shading::ray::{Hit, Ray};
use whitecap_shading::{Features, NONE, Scene};
use whitecap_wavefront::state::{Count, Wave};
use whitecap_wavefront::{stages, warp};

/// The rays that a warp reserves with one atomic addition.
const RESERVED_RAYS: u32 = 64;
/// A warp stops to refill when fewer of its lanes have a ray.
const FEWEST_BUSY: u32 = 22;
/// A leaf is cheaper than a node, so lanes at leaves go first unless those at nodes are this many times as many.
const LEAF_PRIORITY: u32 = 2;
/// Alpha tests are dear, so they wait until one in this many busy lanes has one.
const ALPHA_PRIORITY: u32 = 4;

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
    if !SHADOWS {
        wave.hits.write(scene, index, hit);
    } else if hit.is_miss() {
        stages::illuminate(scene, wave, index);
    }
}

/// Optimised before it joins the loop, for the reason that `launch::for_each` gives.
#[inline]
fn try_leaf<const SHADOWS: bool>(
    scene: Scene,
    traversal: &mut Traversal,
    stack: &mut Stack,
    tests_alpha: bool,
) -> bool {
    traversal.try_leaf(scene, stack, SHADOWS, tests_alpha)
}

#[inline(always)]
fn trace_queue<const SHADOWS: bool>(scene: Scene, wave: &Wave) {
    let (count, cursor) =
        if SHADOWS { (Count::Shadows, Count::ShadowCursor) } else { (Count::Live, Count::PathCursor) };
    let count = wave.counter(count).get();
    let (mut stack, mut traversal, mut index) = (Stack::default(), Traversal::finished(), NONE);
    // The rays that this warp has reserved.
    let (mut next, mut end) = (0, 0);
    let (has_alpha, mut is_waiting) = (scene.has(Features::ALPHA), false);
    loop {
        let is_idle = !(traversal.has_node() | traversal.has_leaf());
        if is_idle && index != NONE {
            retire::<SHADOWS>(scene, wave, index, &traversal.hit());
            index = NONE;
        }
        let idle = warp::ballot(is_idle);
        if next >= end && end < count {
            let first = if warp::lane() == 0 { wave.counter(cursor).fetch_add(RESERVED_RAYS) } else { 0 };
            next = warp::shuffle(warp::ALL, first, 0);
            end = (next + RESERVED_RAYS).min(count);
        }
        if next >= end && idle == warp::ALL {
            return;
        }
        if is_idle && next + warp::rank(idle) < end {
            index = next + warp::rank(idle);
            traversal = Traversal::new(&ray::<SHADOWS>(scene, wave, index));
        }
        next += idle.count_ones();

        let fewest_busy = if next >= count { 1 } else { FEWEST_BUSY };
        loop {
            let (at_node, at_leaf) = (traversal.has_node() & !traversal.has_leaf(), traversal.has_leaf());
            let (at_nodes, at_leaves) = (warp::ballot(at_node).count_ones(), warp::ballot(at_leaf).count_ones());
            if at_nodes + at_leaves < fewest_busy {
                break;
            }
            let waiting = if has_alpha { warp::ballot(is_waiting).count_ones() } else { 0 };
            let tests_alpha = !has_alpha || waiting * ALPHA_PRIORITY >= at_nodes + at_leaves;
            if has_alpha && tests_alpha || (at_leaves - waiting) * LEAF_PRIORITY >= at_nodes {
                if at_leaf && (tests_alpha || !is_waiting) {
                    is_waiting = !try_leaf::<SHADOWS>(scene, &mut traversal, &mut stack, tests_alpha);
                }
            } else if at_node {
                traversal.visit_node::<Portable>(scene, &mut stack);
            }
            traversal.resume(scene, &mut stack, || ray::<SHADOWS>(scene, wave, index));
        }
    }
}
