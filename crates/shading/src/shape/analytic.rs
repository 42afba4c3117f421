//! The primitives that are not triangles. All of it is in the space of the primitive's prototype.
#![allow(unused_variables)]

use super::{Geometry, Surface};
use crate::math::Bounds;
use crate::ray::{Hit, Ray};
use crate::{Features, Scene};
use glam::{Vec2, Vec3};

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Shape {}

#[derive(Clone, Copy, Debug)]
pub struct ShapeHit {
    pub t: f32,
    pub u: f32,
    pub v: f32,
}

impl Shape {
    pub fn features(&self) -> Features {
        todo!()
    }
    pub fn bounds(&self, scene: Scene) -> Bounds {
        todo!()
    }
    /// The nearest hit with `t_min` < t < `ray.t_max`. The direction may have any length.
    pub fn intersect(&self, scene: Scene, ray: &Ray, t_min: f32) -> Option<ShapeHit> {
        todo!()
    }
    pub fn surface(&self, scene: Scene, geometry: &Geometry, ray: &Ray, hit: &Hit) -> Surface {
        todo!()
    }
    /// As pbrt reckons it for a light's `power`.
    pub fn area(&self, scene: Scene) -> f32 {
        todo!()
    }
    /// An axis, and the cosine of the widest angle between it and any outward normal.
    pub fn normal_cone(&self, scene: Scene, geometry: &Geometry) -> (Vec3, f32) {
        todo!()
    }
    /// A point for lighting `receiver` (position, clearance, normal and uv are set), and its density.
    pub fn sample_towards(&self, scene: Scene, geometry: &Geometry, receiver: Vec3, u: Vec2) -> Option<(Surface, f32)> {
        todo!()
    }
    /// The density with which `sample_towards` returns `surface`.
    pub fn pdf_towards(&self, scene: Scene, receiver: Vec3, surface: &Surface) -> f32 {
        todo!()
    }
}
