//! Pixel filters, importance sampled.
#![allow(unused_variables)]

use crate::Scene;
use glam::Vec2;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub struct Filter {}

impl Filter {
    /// An offset from the pixel's centre, and the sample's weight, which is 1 or -1.
    pub fn sample(&self, scene: Scene, u: Vec2) -> (Vec2, f32) {
        todo!()
    }
}
