//! Transforms that change while the shutter is open.
#![allow(unused_variables)]

use crate::math::Bounds;
use crate::shape::Placement;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Motion {}

impl Motion {
    /// From `render_from_object` at the two `times`.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn new(keys: [glam::DMat4; 2], times: [f32; 2]) -> Self {
        todo!()
    }
    pub fn placement_at(&self, time: f32) -> Placement {
        todo!()
    }
    pub fn swept_bounds(&self, object: Bounds) -> Bounds {
        todo!()
    }
}
