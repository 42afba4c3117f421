//! What one lane of the tracer holds.

use whitecap_shading::NONE;
use whitecap_shading::bvh::{Goal, Leaves, Step, Traversal};

pub struct Lane {
    /// Of its ray in the queue, or `NONE`.
    pub index: u32,
    pub traversal: Traversal,
    /// It goes on with nodes until a second one has leaves for it, so that more lanes share each step.
    pub older_leaves: Leaves,
    pub newer_leaves: Leaves,
    /// Whether it has put off an alpha test.
    pub is_waiting: bool,
}

impl Lane {
    #[inline(always)]
    pub fn idle(goal: Goal) -> Self {
        Self {
            index: NONE,
            traversal: Traversal::done(goal),
            older_leaves: Leaves::EMPTY,
            newer_leaves: Leaves::EMPTY,
            is_waiting: false,
        }
    }

    #[inline(always)]
    pub fn has_leaves(&self) -> bool {
        self.older_leaves.is_pending()
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        (self.traversal.step == Step::Done) & !self.has_leaves()
    }

    #[inline(always)]
    pub fn can_visit_node(&self) -> bool {
        self.traversal.step == Step::Node && !self.newer_leaves.is_pending()
    }

    /// Leaves the older ones empty only if both are.
    #[inline(always)]
    pub fn move_leaves_up(&mut self) {
        if !self.has_leaves() {
            self.older_leaves = self.newer_leaves;
            self.newer_leaves.clear();
        }
    }

    #[inline(always)]
    pub fn stop(&mut self) {
        self.traversal.step = Step::Done;
        self.older_leaves.clear();
        self.newer_leaves.clear();
        self.is_waiting = false;
    }
}
