//! A way down a finished binary tree.

use crate::binary::{Extent, Fork, Item, Tree};
use crate::collapse::Costs;
use whitecap_shading::bvh::WIDTH;

#[derive(Clone, Copy, Default)]
pub struct Subtree<'a> {
    pub items: &'a [Item],
    pub forks: &'a [Fork],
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

    pub fn children(self) -> Option<[Self; 2]> {
        let (fork, forks) = self.forks.split_first()?;
        let (left_items, right_items) = self.items.split_at(fork.left_items as usize);
        let (left_forks, right_forks) = forks.split_at(fork.left_items as usize - 1);
        Some([Self { items: left_items, forks: left_forks }, Self { items: right_items, forks: right_forks }])
    }

    pub fn costs(self) -> Costs {
        let Some([left, right]) = self.children() else { return Costs::LEAF };
        Costs::of_fork(self.extent().half_area(), &left.costs(), &right.costs()).0
    }

    /// Cuts it into the cheapest set of at most `slots` subtrees, but leaves whole those shorter than `least_size`.
    pub fn cut(self, slots: usize, least_size: f32, parts: &mut Vec<Self>) {
        let fork = self.forks.first().filter(|_| slots == WIDTH || self.extent().size() >= least_size);
        match self.children().zip(fork.and_then(|fork| fork.choices.share(slots))) {
            Some(([left, right], (left_slots, right_slots))) => {
                left.cut(left_slots, least_size, parts);
                right.cut(right_slots, least_size, parts);
            }
            None => parts.push(self),
        }
    }

    /// Cuts it into the subtrees that lie `levels` further down.
    pub fn cut_evenly(self, levels: u32, parts: &mut Vec<Self>) {
        match self.children().filter(|_| levels > 0) {
            Some(halves) => halves.iter().for_each(|half| half.cut_evenly(levels - 1, parts)),
            None => parts.push(self),
        }
    }
}
