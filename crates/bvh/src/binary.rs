//! A binary tree down to single items, by the binned surface area heuristic (Wald 2007).

use crate::collapse::{Choices, Costs};
use crate::parallel::{RUN, blank, partition};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use whitecap_shading::NONE;
use whitecap_shading::bvh::DEEPEST;
use whitecap_shading::math::Bounds;

const BINS: usize = 32;
/// Items below which a node is binned, and a subtree built, by one thread.
const PARALLEL_BINNING: usize = 4 * RUN;
const PARALLEL_SUBTREE: usize = 1 << 10;
/// An eight-wide node can always absorb three levels.
pub const TALLEST: u32 = 3 * DEEPEST as u32;

/// A box in SIMD registers.
#[derive(Clone, Copy)]
pub struct Extent {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Extent {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Along the longest axis.
    pub fn size(self) -> f32 {
        (self.max - self.min).max_element()
    }

    pub fn half_area(self) -> f32 {
        let size = self.max - self.min;
        size.dot(glam::Vec3Swizzles::yzx(size))
    }

    /// Twice the centre.
    pub fn key(self) -> Vec3A {
        self.min + self.max
    }
}

impl From<Extent> for Bounds {
    fn from(extent: Extent) -> Self {
        Self { min: extent.min.into(), max: extent.max.into() }
    }
}

/// What a tree is built over: a leaf, with the tags of its `LeafHeader`, or a subtree that is already built.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Item {
    min: Vec3,
    first_tag: u32,
    max: Vec3,
    second_tag: u32,
}

impl Item {
    pub fn new(Bounds { min, max }: Bounds, tag: u32) -> Self {
        Self { min, first_tag: tag, max, second_tag: NONE }
    }

    pub fn of_subtree(Bounds { min, max }: Bounds, root_block: usize) -> Self {
        Self { min, first_tag: NONE, max, second_tag: root_block as u32 }
    }

    /// The block that is its root, if it is a subtree.
    pub fn subtree_root(&self) -> Option<usize> {
        (self.first_tag == NONE).then_some(self.second_tag as usize)
    }

    pub fn paired_with(self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), second_tag: other.first_tag, ..self }
    }

    pub fn with_extent(self, Extent { min, max }: Extent) -> Self {
        Self { min: min.into(), max: max.into(), ..self }
    }

    pub fn tags(&self) -> [u32; 2] {
        [self.first_tag, self.second_tag]
    }

    pub fn is_finite(&self) -> bool {
        self.min.is_finite() && self.max.is_finite()
    }

    pub fn extent(&self) -> Extent {
        Extent { min: self.min.into(), max: self.max.into() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Fork {
    pub bounds: Bounds,
    pub left_items: u32,
    pub choices: Choices,
}

/// A subtree over `n` items has `n - 1` forks: its own, its left child's and then its right child's.
#[derive(Default)]
pub struct Tree {
    pub items: Vec<Item>,
    pub forks: Vec<Fork>,
}

impl Tree {
    pub fn build(mut items: Vec<Item>) -> Self {
        let mut forks = blank(items.len().saturating_sub(1));
        if !items.is_empty() {
            let keys = key_extent(&items);
            build(&mut items, &mut forks, keys, 0);
        }
        Self { items, forks }
    }
}

fn key_extent(items: &[Item]) -> Extent {
    if items.len() >= PARALLEL_BINNING {
        return items.par_chunks(RUN).map(key_extent).reduce(|| Extent::EMPTY, Extent::union);
    }
    let keys = items.iter().map(|item| item.extent().key());
    keys.fold(Extent::EMPTY, |all, key| all.union(Extent { min: key, max: key }))
}

/// `keys` bounds the items' keys.
fn build(items: &mut [Item], forks: &mut [Fork], keys: Extent, depth: u32) -> (Extent, Costs) {
    let [fork, forks @ ..] = forks else { return (items[0].extent(), Costs::LEAF) };
    let must_balance = depth + items.len().next_power_of_two().ilog2() >= TALLEST;
    let split = match items.len() {
        2 => None,
        _ if must_balance => None,
        3..=8 => split_by_area::<4>(items, keys),
        9..=64 => split_by_area::<8>(items, keys),
        _ => split_by_area::<BINS>(items, keys),
    };
    let (left_items, left_keys, right_keys) = split.unwrap_or((items.len() / 2, keys, keys));
    let parallel = items.len() >= PARALLEL_SUBTREE;
    let (left, right) = items.split_at_mut(left_items);
    let (left_forks, right_forks) = forks.split_at_mut(left_items - 1);
    let mut build_left = || build(left, left_forks, left_keys, depth + 1);
    let mut build_right = || build(right, right_forks, right_keys, depth + 1);
    let ((left_extent, left_costs), (right_extent, right_costs)) =
        if parallel { rayon::join(build_left, build_right) } else { (build_left(), build_right()) };
    let extent = left_extent.union(right_extent);
    let (costs, choices) = Costs::of_fork(extent.half_area(), &left_costs, &right_costs);
    *fork = Fork { bounds: extent.into(), left_items: left_items as u32, choices };
    (extent, costs)
}

#[derive(Clone, Copy)]
struct Bin {
    extent: Extent,
    items: u32,
}

impl Bin {
    const EMPTY: Self = Self { extent: Extent::EMPTY, items: 0 };

    fn merge(self, other: Self) -> Self {
        Self { extent: self.extent.union(other.extent), items: self.items + other.items }
    }

    fn cost(self) -> f32 {
        self.extent.half_area() * self.items as f32
    }
}

/// Partitions at the cheapest plane between `N` bins on any axis, unless all keys are equal. Returns the number of
/// items on the left, and each side's keys.
fn split_by_area<const N: usize>(items: &mut [Item], keys: Extent) -> Option<(usize, Extent, Extent)> {
    let scale = N as f32 * 0.999 / (keys.max - keys.min).max(Vec3A::splat(1e-30));
    let place = |item: &Item| (item.extent().key() - keys.min) * scale;
    let fill = |items: &[Item]| {
        let mut bins = [[Bin::EMPTY; N]; 3];
        for item in items {
            for (bins, place) in bins.iter_mut().zip(place(item).to_array()) {
                let bin = &mut bins[place as u8 as usize % N];
                *bin = bin.merge(Bin { extent: item.extent(), items: 1 });
            }
        }
        bins
    };
    let bins = if items.len() < PARALLEL_BINNING {
        fill(items)
    } else {
        let merge = |a: [[Bin; N]; 3], b: [[Bin; N]; 3]| {
            std::array::from_fn(|axis| std::array::from_fn(|bin| a[axis][bin].merge(b[axis][bin])))
        };
        items.par_chunks(RUN).map(fill).reduce_with(merge)?
    };

    let (axis, first_right_bin) = cheapest_plane(&bins, items.len())?;
    let left_items = partition(items, &|item| place(item)[axis] < first_right_bin as f32);
    let (left, right) = items.split_at(left_items);
    (!left.is_empty() && !right.is_empty()).then(|| (left_items, key_extent(left), key_extent(right)))
}

/// The axis, and the first bin to the right of the plane. Each side gets at least one of the `count` items.
fn cheapest_plane<const N: usize>(bins: &[[Bin; N]; 3], count: usize) -> Option<(usize, usize)> {
    let mut least_cost = f32::INFINITY;
    let mut plane = None;
    for (axis, bins) in bins.iter().enumerate() {
        let mut right = Bin::EMPTY;
        let mut right_costs = [0.0; N];
        for first in (1..N).rev() {
            right = right.merge(bins[first]);
            right_costs[first] = right.cost();
        }
        let mut left = Bin::EMPTY;
        for first in 1..N {
            left = left.merge(bins[first - 1]);
            let cost = left.cost() + right_costs[first];
            if cost < least_cost && left.items > 0 && (left.items as usize) < count {
                least_cost = cost;
                plane = Some((axis, first));
            }
        }
    }
    plane
}
