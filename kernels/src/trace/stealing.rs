//! A launch lasts as long as its slowest ray, which can visit hundreds of nodes. So once the queue is empty, idle lanes
//! take over branches of the rays that are left. The lanes that have one ray are a team, and its last one has the hit.

use super::lane::Lane;
use whitecap_shading::bvh::{Branch, Stack};
use whitecap_shading::ray::Hit;
use whitecap_shading::{Features, NONE, Scene};
use whitecap_wavefront::warp;

/// The same in every lane of a warp.
pub struct Teams {
    /// The lanes that may have been in a team.
    members: u32,
    /// The bit in which a lane differs from its next partner.
    partner_bit: u32,
}

impl Teams {
    pub const NONE: Self = Self { members: 0, partner_bit: 1 };

    /// Each idle lane takes a branch from its partner, if that has one to spare.
    ///
    /// # Safety
    /// `stack` must be that of the lane's traversal.
    #[inline(always)]
    pub unsafe fn steal(&mut self, scene: Scene, lane: &mut Lane, stack: &mut Stack) {
        let partner = warp::lane() ^ self.partner_bit;
        self.partner_bit = if self.partner_bit == warp::LANES / 2 { 1 } else { 2 * self.partner_bit };
        let partner_is = |condition| warp::ballot(condition) >> partner & 1 == 1;
        let gives = partner_is(lane.index == NONE) & lane.traversal.can_spare_branch();
        let takes = partner_is(gives);
        self.members |= warp::ballot(gives | takes);

        let Branch { node, instance, hit } = lane.traversal.next_branch();
        let index = shuffle(lane.index, partner);
        let branch = Branch {
            node: shuffle(node, partner),
            instance: instance_of(scene, instance, partner),
            hit: hit_of(scene, hit, partner),
        };
        if gives {
            // SAFETY: the caller's promise.
            unsafe { lane.traversal.advance(scene, stack) };
        }
        if takes {
            lane.index = index;
            lane.traversal.restart_at(&branch);
        }
    }

    /// Members that have finished pass on their hits and give up their ray, but for the last of each team.
    #[inline(always)]
    pub fn disband<const ANY_HIT: bool>(&self, scene: Scene, lane: &mut Lane) {
        if self.members == 0 {
            return;
        }
        let mut finished = self.members & warp::ballot(lane.is_idle() & (lane.index != NONE));
        while finished != 0 {
            let source = finished.trailing_zeros();
            let is_in_team = lane.index == shuffle(lane.index, source);
            let hit = hit_of(scene, lane.traversal.hit, source);
            let accepts = is_in_team & !lane.traversal.hit.precedes(scene, &hit);
            let is_spent = accepts & (lane.is_idle() | ANY_HIT & !hit.is_miss());
            let team = warp::ballot(is_in_team);
            let spent = warp::ballot(is_spent);
            if accepts {
                lane.traversal.hit = hit;
            }
            if ANY_HIT & is_spent {
                lane.stop();
            }
            let leaving = if spent == team { spent & !(1 << source) } else { spent };
            if leaving >> warp::lane() & 1 == 1 {
                lane.index = NONE;
            }
            finished &= !spent;
        }
    }
}

#[inline(always)]
fn shuffle(value: u32, source: u32) -> u32 {
    warp::shuffle(warp::ALL, value, source)
}

#[inline(always)]
fn instance_of(scene: Scene, own: u32, source: u32) -> u32 {
    if scene.has(Features::INSTANCES) { shuffle(own, source) } else { NONE }
}

#[inline(always)]
fn hit_of(scene: Scene, own: Hit, source: u32) -> Hit {
    let float = |value: f32| f32::from_bits(shuffle(value.to_bits(), source));
    Hit {
        t: float(own.t),
        instance: instance_of(scene, own.instance, source),
        primitive: shuffle(own.primitive, source),
        u: float(own.u),
        v: float(own.v),
    }
}
