//! What a traversal has yet to visit.

use super::{DEEPEST, NodeHeader};
use core::hint::select_unpredictable;
use core::mem::MaybeUninit;

/// The nodes and instances in one node's slots that are still to be visited.
#[derive(Clone, Copy)]
pub(super) struct Group {
    first_block: u32,
    /// A bit for each slot in three bytes: the top one marks those that are pending, the lowest those that are filled,
    /// and the next `NodeHeader::outer_slots`.
    slots: u32,
}

impl Group {
    pub const EMPTY: Self = Self { first_block: 0, slots: 0 };

    /// Sorts the slots that a ray `hits` by what they hold.
    #[inline(always)]
    pub fn of_node(header: &NodeHeader, hits: u32) -> (Self, Leaves) {
        let NodeHeader { first_block, .. } = *header;
        let inner = header.inner_slots();
        let outer = header.outer_slots();
        let filled = (inner | outer) & 0xff;
        let group = Self { first_block, slots: (hits & inner) << 24 | (outer & 0xff) << 8 | filled };
        (group, Leaves { first_block, slots: (hits & outer & !inner) << 24 | filled })
    }

    #[inline(always)]
    pub fn is_pending(self) -> bool {
        self.slots >= 1 << 24
    }

    /// Removes the next slot, which is on as many of `first_sides` as can be. Returns its block, and whether that is an
    /// instance.
    #[inline(always)]
    pub fn take(&mut self, first_sides: u32) -> (u32, bool) {
        let prefer = |slots: u32, side: u32| select_unpredictable(slots & side != 0, slots & side, slots);
        let slot = prefer(prefer(prefer(self.slots >> 24, first_sides), first_sides >> 8), first_sides >> 16);
        self.slots -= slot << 24;
        (self.first_block + (self.slots & slot.wrapping_sub(1)).count_ones(), self.slots & slot << 8 != 0)
    }
}

/// The leaves in one node's slots that are still to be visited. All will be, so their order does not matter.
#[derive(Clone, Copy)]
pub struct Leaves {
    first_block: u32,
    /// The top byte marks the slots that are pending, and the lowest those that are filled.
    slots: u32,
}

impl Leaves {
    pub const EMPTY: Self = Self { first_block: 0, slots: 0 };

    #[inline(always)]
    pub fn is_pending(self) -> bool {
        self.slots >= 1 << 24
    }

    #[inline(always)]
    pub fn next_block(self) -> u32 {
        let pending = self.slots >> 24;
        self.first_block + (self.slots & !pending & pending.wrapping_sub(1)).count_ones()
    }

    #[inline(always)]
    pub(super) fn remove_next(&mut self) {
        self.slots &= self.slots - (1 << 24);
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.slots = 0;
    }
}

/// Apart from `Traversal`, which can then stay in registers. It has room for the top level and one tree below it.
#[repr(align(8))]
pub struct Stack([MaybeUninit<Group>; 2 * DEEPEST]);

impl Default for Stack {
    #[inline(always)]
    fn default() -> Self {
        Self([MaybeUninit::uninit(); 2 * DEEPEST])
    }
}

impl Stack {
    #[inline(always)]
    pub(super) fn slot(&mut self, height: u32) -> &mut MaybeUninit<Group> {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: no tree is deeper than `DEEPEST`.
        return unsafe { self.0.get_unchecked_mut(height as usize) };
        #[cfg(not(target_arch = "nvptx64"))]
        &mut self.0[height as usize]
    }
}
