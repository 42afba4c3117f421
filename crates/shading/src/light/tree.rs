//! The choice of a local light: a walk down a tree, into each child in proportion to an estimate of the light that it
//! sends to the receiver (Conty Estevez and Kulla 2018).
//!
//! A node holds four children, one in each lane, and fills one cache line. In place of a cone of normals, a child has
//! an intensity that is linear in the direction and is positive wherever any of its lights shines, so the estimate
//! needs no trigonometry. A slot is four times a node's index, plus a lane.

use super::Receiver;
use crate::math::{ONE_MINUS_EPSILON, rsqrt};
use crate::sampler::Rng;
use crate::spectrum::map;
use crate::{NONE, Scene, prefetch};
use core::hint::select_unpredictable;
use glam::{Vec3, Vec4};

/// Marks a child that is a light, not a node.
pub const LEAF: u32 = 1 << 31;
/// The squared distance to a child is that to its centre, plus this much of its squared radius.
pub const SOFTENING: f32 = 0.25;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(128))]
pub struct Node {
    centre: [Vec4; 3],
    /// Pairs of 16-bit floats: half the size along an axis, and the lobe's component.
    half_size_and_lobe: [[u32; 4]; 3],
    ambient_and_margin: [u32; 4],
    /// Nodes, which come after their parent, or lights.
    pub children: [u32; 4],
}

/// A child, as the builder describes it. At `offset` from the centre, and a softened `distance`, its intensity times
/// that distance is `lobe · offset + ambient × distance + margin`.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    pub centre: Vec3,
    pub half_size: Vec3,
    pub lobe: Vec3,
    pub ambient: f32,
    pub margin: f32,
}

impl Node {
    /// Rounds so that the box and the lit region only grow.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn set(&mut self, lane: usize, cluster: &Cluster) {
        let up = |x: f32| (x.to_bits() + if x > 0.0 { 0xffff } else { 0 }) >> 16;
        let nearest = |x: f32| (x.to_bits() + 0x8000) >> 16;
        let mut lobe_error = 0.0;
        for axis in 0..3 {
            let lobe = nearest(cluster.lobe[axis]);
            lobe_error += (f32::from_bits(lobe << 16) - cluster.lobe[axis]).abs();
            self.centre[axis][lane] = cluster.centre[axis];
            self.half_size_and_lobe[axis][lane] = up(cluster.half_size[axis]) << 16 | lobe;
        }
        self.ambient_and_margin[lane] = up(cluster.ambient + lobe_error) << 16 | up(cluster.margin);
    }

    /// They arrive while the choice among them is made.
    #[inline(always)]
    fn prefetch_children(&self, scene: Scene) {
        for &child in &self.children {
            let light = scene.lights().address_of(child & !LEAF);
            let address = select_unpredictable(child & LEAF == 0, scene.light_nodes().address_of(child), light);
            prefetch(address);
            prefetch(address + 64);
        }
    }

    /// Zero for an unused lane.
    #[inline(always)]
    fn importance(&self, &Receiver { position, normal }: &Receiver) -> Vec4 {
        let (half_x, lobe_x) = unpack_halves(self.half_size_and_lobe[0]);
        let (half_y, lobe_y) = unpack_halves(self.half_size_and_lobe[1]);
        let (half_z, lobe_z) = unpack_halves(self.half_size_and_lobe[2]);
        let (ambient, margin) = unpack_halves(self.ambient_and_margin);
        let x = position.x - self.centre[0];
        let y = position.y - self.centre[1];
        let z = position.z - self.centre[2];

        let radius_squared = half_x * half_x + half_y * half_y + half_z * half_z;
        let distance_squared = SOFTENING * radius_squared + 1e-14 + x * x + y * y + z * z;
        let inverse = map(distance_squared, rsqrt);
        let intensity = (margin + lobe_x * x + lobe_y * y + lobe_z * z) * inverse + ambient;
        // How far the box reaches above the receiver's horizon.
        let down = -normal;
        let size = normal.abs();
        let height = down.x * x + down.y * y + down.z * z + size.x * half_x + size.y * half_y + size.z * half_z;
        let cosine = height * inverse + if normal == Vec3::ZERO { 1.0 } else { 0.0 };
        intensity.max(Vec4::ZERO) * cosine.max(Vec4::ZERO) * (inverse * inverse)
    }
}

/// The upper and the lower float of each pair.
#[inline(always)]
fn unpack_halves([a, b, c, d]: [u32; 4]) -> (Vec4, Vec4) {
    let upper = |pair: u32| f32::from_bits(pair & 0xffff_0000);
    let lower = |pair: u32| f32::from_bits(pair << 16);
    (Vec4::new(upper(a), upper(b), upper(c), upper(d)), Vec4::new(lower(a), lower(b), lower(c), lower(d)))
}

/// A light and its probability. Each level rescales `u`, and draws it anew from `key` when its bits run out.
#[inline(always)]
pub(super) fn choose(scene: Scene, receiver: &Receiver, mut u: f32, key: u32) -> Option<(u32, f32)> {
    /// Once the choices made with one number are this unlikely, few of its bits are left.
    const REDRAW_PROBABILITY: f32 = 1.0 / 2048.0;
    let mut child = 0;
    let mut probability = 1.0;
    let mut redraw_below = REDRAW_PROBABILITY;
    let mut rng = Rng::new(key);
    while child & LEAF == 0 {
        let node = scene.light_nodes().at(child);
        node.prefetch_children(scene);
        let weights = node.importance(receiver);
        let first_two = weights.x + weights.y;
        let last_two = weights.z + weights.w;
        let total = first_two + last_two;
        let target = u.min(ONE_MINUS_EPSILON) * total;
        // Selections, not branches: no processor can predict these.
        let [a, b, c, d] = node.children;
        let in_last_two = target >= first_two;
        let pick = select_unpredictable::<u32>;
        let pick_float = |second: bool, yes: f32, no: f32| f32::from_bits(pick(second, yes.to_bits(), no.to_bits()));
        let low = pick_float(in_last_two, weights.z, weights.x);
        let high = pick_float(in_last_two, weights.w, weights.y);
        let target = target - pick_float(in_last_two, first_two, 0.0);
        let is_high = target >= low;
        let weight = pick_float(is_high, high, low);
        let target = target - pick_float(is_high, low, 0.0);
        child = pick(is_high, pick(in_last_two, d, b), pick(in_last_two, c, a));
        if weight <= 0.0 {
            return None;
        }
        u = target / weight;
        probability *= weight / total;
        if probability < redraw_below {
            u = rng.uniform();
            redraw_below = probability * REDRAW_PROBABILITY;
        }
    }
    (probability > 0.0).then_some((child & !LEAF, probability))
}

/// The probability with which `choose` ends in `slot`.
#[inline(always)]
pub(super) fn probability(scene: Scene, receiver: &Receiver, mut slot: u32) -> f32 {
    let mut probability = if slot == NONE { 0.0 } else { 1.0 };
    while slot != NONE {
        let weights = scene.light_nodes().at(slot / 4).importance(receiver);
        let (low, high) = if slot & 2 == 0 { (weights.x, weights.y) } else { (weights.z, weights.w) };
        let weight = if slot & 1 == 0 { low } else { high };
        probability *= if weight > 0.0 { weight / weights.element_sum() } else { 0.0 };
        slot = scene.light_parents().at(slot / 4);
    }
    probability
}
