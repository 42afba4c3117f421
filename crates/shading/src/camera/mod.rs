//! Cameras: from a point on the film to a ray.
#![allow(unused_variables)]

use crate::{Features, Scene};
use glam::{Vec2, Vec3};

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Camera {
    pub shutter_open: f32,
    pub shutter_close: f32,
    /// The medium around the camera, or `NONE`.
    pub medium: u32,
}

pub struct CameraRay {
    pub origin: Vec3,
    pub direction: Vec3,
    pub weight: f32,
}

impl Camera {
    pub fn features(&self) -> Features {
        todo!()
    }
    /// `raster` is in pixels of the full frame, from its top left corner.
    pub fn ray(&self, scene: Scene, raster: Vec2, lens: Vec2, time: f32) -> Option<CameraRay> {
        todo!()
    }
    /// The steps on the tangent plane at `position` that one pixel in x and in y spans, estimated from the camera.
    pub fn footprint(&self, scene: Scene, position: Vec3, normal: Vec3, time: f32) -> (Vec3, Vec3) {
        todo!()
    }
    /// Camera space's z axis.
    pub fn forward(&self, scene: Scene, time: f32) -> Vec3 {
        todo!()
    }
}
