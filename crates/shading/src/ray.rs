//! Rays, hits and the tracer that turns one into the other.

use crate::{Features, NONE, Scene};
use glam::Vec3;

/// The points `origin + t * direction` for 0 < t < `t_max`. The direction has unit length in render space only.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
    pub t_max: f32,
    pub time: f32,
    /// A hash of pixel, sample and depth, from which alpha tests draw their random number.
    pub key: u32,
}

impl Ray {
    /// The `t_max` of a ray without an end. OptiX needs it finite.
    pub const ENDLESS: f32 = 1e30;

    #[inline(always)]
    pub fn at(&self, t: f32) -> Vec3 {
        self.origin + self.direction * t
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Hit {
    pub t: f32,
    /// `NONE` outside any instance.
    pub instance: u32,
    pub primitive: u32,
    /// On a triangle, the weights of its second and third vertex. Other shapes choose their own meaning.
    pub u: f32,
    pub v: f32,
}

impl Hit {
    pub const MISS: Self = Self { t: Ray::ENDLESS, instance: NONE, primitive: NONE, u: 0.0, v: 0.0 };

    #[inline(always)]
    pub fn is_miss(&self) -> bool {
        self.primitive == NONE
    }

    /// Whether it is the nearer. Of two that are as near, the one that is first in the scene wins, so that the order of
    /// the tests does not matter. A miss wins over both, since a ray stops short of its end.
    #[inline(always)]
    pub fn precedes(&self, scene: Scene, other: &Self) -> bool {
        let instance = |hit: &Self| if scene.has(Features::INSTANCES) { hit.instance } else { 0 };
        let rank = |hit: &Self| i64::from(hit.primitive.cast_signed()) << 32 | i64::from(instance(hit));
        (self.t < other.t) | (self.t == other.t) & (rank(self) < rank(other))
    }
}

/// The only two questions that shading asks of an acceleration structure. Both honour alpha.
pub trait Tracer {
    /// `Hit::MISS` if there is none.
    fn closest_hit(&self, ray: &Ray) -> Hit;
    fn occluded(&self, ray: &Ray) -> bool;
}
