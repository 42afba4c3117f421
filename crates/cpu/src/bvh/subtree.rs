//! A way down a finished binary tree.

use super::binary::{Extent, Fork, Item, Tree};
use whitecap_shading::bvh::WIDTH;
use whitecap_shading::math::{Affine, Bounds};

#[derive(Clone, Copy)]
pub struct Subtree<'a> {
    pub items: &'a [Item],
    forks: &'a [Fork],
}

impl<'a> Subtree<'a> {
    pub fn whole(tree: &'a Tree) -> Self {
        Self { items: &tree.items, forks: &tree.forks }
    }

    pub fn extent(self) -> Extent {
        match self.forks.first() {
            Some(fork) => Extent { min: fork.bounds.min.into(), max: fork.bounds.max.into() },
            None => self.items.first().map_or(Extent::EMPTY, Item::extent),
        }
    }

    pub fn height(self) -> usize {
        self.forks.first().map_or(0, |fork| fork.choices.height.into())
    }

    fn children(self) -> Option<(Self, Self)> {
        let (fork, forks) = self.forks.split_first()?;
        let (items, forks) =
            (self.items.split_at(fork.left_items as usize), forks.split_at(fork.left_items as usize - 1));
        Some((Self { items: items.0, forks: forks.0 }, Self { items: items.1, forks: forks.1 }))
    }

    /// Cuts it into at most `slots` subtrees: the cheapest ones, but leaving whole those that are less than `least_size` long.
    pub fn cut(self, slots: usize, least_size: f32, parts: &mut Vec<Self>) {
        let fork = self.forks.first().filter(|_| slots == WIDTH || self.extent().size() >= least_size);
        match self.children().zip(fork.and_then(|fork| fork.choices.share(slots))) {
            Some(((left, right), (left_slots, right_slots))) => {
                left.cut(left_slots, least_size, parts);
                right.cut(right_slots, least_size, parts);
            }
            None => parts.push(self),
        }
    }

    /// Cuts it into the subtrees that lie `levels` further down.
    pub fn cut_evenly(self, levels: u32, parts: &mut Vec<Self>) {
        match self.children().filter(|_| levels > 0) {
            Some(halves) => <[Self; 2]>::from(halves).iter().for_each(|half| half.cut_evenly(levels - 1, parts)),
            None => parts.push(self),
        }
    }

    /// `bounds`, grown to hold the boxes that lie `levels` further down, once they are moved by `map`. Under a rotation
    /// that is much tighter than moving the box of the whole.
    pub fn moved_bounds(self, map: &Affine, levels: u32, bounds: Bounds) -> Bounds {
        let Extent { min, max } = self.extent();
        let grown = bounds.union(map.bounds(Bounds { min: min.into(), max: max.into() }));
        match self.children().filter(|_| levels > 0 && grown != bounds) {
            Some((left, right)) => right.moved_bounds(map, levels - 1, left.moved_bounds(map, levels - 1, bounds)),
            None => grown,
        }
    }
}
