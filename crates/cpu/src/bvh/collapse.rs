//! The cheapest way to share a wide node's slots among a binary subtree, by dynamic programming
//! (Ylitie, Karras and Laine 2017).

use whitecap_shading::bvh::{LEAVES_PER_SLOT, WIDTH};

/// Relative to testing a node's eight boxes.
const TRIANGLE_COST: f32 = 0.4;
const OTHER_LEAF_COST: f32 = 3.0;

/// What a subtree passes up to its parent.
pub struct Costs {
    /// Entry `i`: the expected cost when the subtree gets `i + 1` slots.
    by_slots: [f32; WIDTH - 1],
    /// Of testing all its items.
    leaves: f32,
    items: u32,
    height: u8,
}

#[derive(Clone, Copy, Default)]
pub struct Choices {
    /// Entry `i`: how many of `i + 2` slots go to the left child, or zero if it is best to use fewer.
    left_slots: [u8; WIDTH - 1],
    /// With one slot: whether it holds the items themselves rather than a node.
    pub is_leaf: bool,
    pub height: u8,
}

impl Costs {
    pub fn of_leaf(area: f32, is_plain_triangle: bool) -> Self {
        let leaves = if is_plain_triangle { TRIANGLE_COST } else { OTHER_LEAF_COST };
        Self { by_slots: [area * leaves; WIDTH - 1], leaves, items: 1, height: 0 }
    }

    pub fn of_fork(area: f32, left: &Self, right: &Self) -> (Self, Choices) {
        let share = |slots: usize| {
            let cost = |to_left: usize| left.by_slots[to_left - 1] + right.by_slots[slots - to_left - 1];
            (2..slots).fold((cost(1), 1), |best, k| if cost(k) < best.0 { (cost(k), k as u8) } else { best })
        };
        let (leaves, items, height) =
            (left.leaves + right.leaves, left.items + right.items, left.height.max(right.height) + 1);
        let (children, left_of_all) = share(WIDTH);
        let is_leaf = items as usize <= LEAVES_PER_SLOT && area * leaves <= area + children;
        let mut by_slots = [if is_leaf { area * leaves } else { area + children }; WIDTH - 1];
        let mut left_slots = [left_of_all; WIDTH - 1];
        for slots in 2..WIDTH {
            let (shared, fewer) = (share(slots), (by_slots[slots - 2], 0));
            (by_slots[slots - 1], left_slots[slots - 2]) = if shared.0 < fewer.0 { shared } else { fewer };
        }
        (Self { by_slots, leaves, items, height }, Choices { left_slots, is_leaf, height })
    }
}

impl Choices {
    /// The slots for the left and the right child, out of at most `slots`, unless the subtree is to stay in one.
    pub fn share(&self, slots: usize) -> Option<(usize, usize)> {
        (2..=slots).rev().find_map(|slots| match usize::from(self.left_slots[slots - 2]) {
            0 => None,
            left => Some((left, slots - left)),
        })
    }
}
