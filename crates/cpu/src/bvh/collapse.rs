//! The cheapest way to share a wide node's slots among a binary subtree, by dynamic programming
//! (Ylitie, Karras and Laine 2017).

use whitecap_shading::bvh::WIDTH;

/// What a subtree passes up to its parent.
pub struct Costs {
    /// Entry `i`: the area of its nodes when it gets `i + 1` slots. Each leaf has a slot to itself whatever the choice.
    by_slots: [f32; WIDTH - 1],
    height: u8,
}

#[derive(Clone, Copy, Default)]
pub struct Choices {
    /// Entry `i`: how many of `i + 2` slots go to the left child, or zero if it is best to use fewer.
    left_slots: [u8; WIDTH - 1],
    pub height: u8,
}

impl Costs {
    pub const LEAF: Self = Self { by_slots: [0.0; WIDTH - 1], height: 0 };

    pub fn of_fork(area: f32, left: &Self, right: &Self) -> (Self, Choices) {
        let share = |slots: usize| {
            let cost = |to_left: usize| left.by_slots[to_left - 1] + right.by_slots[slots - to_left - 1];
            (2..slots).fold((cost(1), 1), |best, k| if cost(k) < best.0 { (cost(k), k as u8) } else { best })
        };
        let (height, (children, left_of_all)) = (left.height.max(right.height) + 1, share(WIDTH));
        // A node without area still takes memory and a step.
        let mut by_slots = [area.max(f32::MIN_POSITIVE) + children; WIDTH - 1];
        let mut left_slots = [left_of_all; WIDTH - 1];
        for slots in 2..WIDTH {
            let (shared, fewer) = (share(slots), (by_slots[slots - 2], 0));
            (by_slots[slots - 1], left_slots[slots - 2]) = if shared.0 < fewer.0 { shared } else { fewer };
        }
        (Self { by_slots, height }, Choices { left_slots, height })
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
