//! The scene's geometry, and the description of a point on it.

mod analytic;
mod footprint;
mod opacity;
pub mod sheared;
mod surface;
pub mod triangle;

use crate::math::{Affine, Bounds};
use crate::ray::{Hit, Ray};
use crate::sampler::{combine, unit_float};
use crate::texture::{FloatSlot, TextureContext};
use crate::{Features, NONE, Scene, Span};
pub use analytic::{Curve, CurveKind, CurvePiece, Patch, Quadric, QuadricKind, Shape, ShapeHit, Sphere};
use glam::Vec3;
pub use opacity::{AlphaRange, Opacity, OpacityMap};
pub use surface::{Derivatives, Surface};

/// In render space, or in its prototype's space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Vertex {
    pub position: Vec3,
    pub u: f32,
    pub normal: Vec3,
    pub v: f32,
}

/// A triangle or one other shape.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Primitive {
    /// A triangle's vertices, or an index into the scene's shapes followed by two `NONE`s.
    pub indices: [u32; 3],
    pub geometry: u32,
}

impl Primitive {
    pub fn of_shape(shape: u32, geometry: u32) -> Self {
        Self { indices: [shape, NONE, NONE], geometry }
    }

    #[inline(always)]
    pub fn shape<'a>(&self, scene: Scene<'a>) -> Option<&'a Shape> {
        (scene.has(Features::SHAPES) && self.indices[1] == NONE).then(|| scene.shapes().entry(self.indices[0]))
    }

    /// In the space of its prototype.
    pub fn bounds(&self, scene: Scene) -> Bounds {
        match self.shape(scene) {
            Some(shape) => shape.bounds(scene),
            None => Bounds::around(self.indices.map(|index| scene.vertices().at(index).position)),
        }
    }
}

/// What a run of consecutive primitives, usually one `Shape` directive, has in common.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Geometry {
    pub material: u32,
    pub flags: u32,
    /// The light of `first_primitive`, which the others' lights follow, or `NONE`.
    pub first_light: u32,
    pub first_primitive: u32,
    /// The media behind and in front of the normal; `NONE` is vacuum. If they are equal, a ray keeps its medium.
    pub inside: u32,
    pub outside: u32,
    pub alpha: FloatSlot,
    /// With `HAS_TANGENTS`: added, wrapping, to a vertex's index, it gives the tangent's in the scene's vectors.
    pub tangent_offset: u32,
}

impl Default for Geometry {
    fn default() -> Self {
        Self {
            material: 0,
            flags: 0,
            first_light: NONE,
            first_primitive: 0,
            inside: NONE,
            outside: NONE,
            alpha: FloatSlot::constant(1.0),
            tangent_offset: 0,
        }
    }
}

impl Geometry {
    /// The normal that winding or parameterisation gives is reversed.
    pub const FLIPPED: u32 = 1;
    pub const HAS_NORMALS: u32 = 2;
    pub const HAS_UVS: u32 = 4;
    pub const HAS_TANGENTS: u32 = 8;
    /// Its material or emission reads `Surface::derivatives`.
    pub const NEEDS_DERIVATIVES: u32 = 16;
    pub const HAS_ALPHA: u32 = 32;

    #[inline(always)]
    pub fn is(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

/// The primitives of one object definition, in three consecutive runs, which OptiX builds differently.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Prototype {
    pub opaque_triangles: Span,
    pub alpha_triangles: Span,
    pub shapes: Span,
    pub bounds: Bounds,
}

impl Prototype {
    pub fn primitives(&self) -> core::ops::Range<u32> {
        self.opaque_triangles.start..self.shapes.range().end
    }
}

/// An affine map and its inverse.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Placement {
    pub render_from_object: Affine,
    pub object_from_render: Affine,
}

/// A placed prototype. A moving shape is an instance of a prototype of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Instance {
    pub placement: Placement,
    pub prototype: u32,
    /// An index into the scene's motions, which replaces the placement, or `NONE`.
    pub motion: u32,
}

impl Instance {
    #[inline(always)]
    pub fn placement_at(&self, scene: Scene, time: f32) -> Placement {
        if scene.has(Features::MOVING_INSTANCES) && self.motion != NONE {
            return scene.motions()[self.motion].placement_at(time);
        }
        self.placement
    }

    /// See `Motion::slack`.
    #[inline(always)]
    fn slack(&self, scene: Scene, point: Vec3) -> f32 {
        let moves = scene.has(Features::MOVING_INSTANCES) && self.motion != NONE;
        if moves { scene.motions()[self.motion].slack(point) } else { 0.0 }
    }

    /// In render space, over all time.
    pub fn bounds(&self, scene: Scene) -> Bounds {
        let bounds = scene.prototypes()[self.prototype].bounds;
        match self.motion {
            NONE => self.placement.render_from_object.bounds(bounds),
            motion => scene.motions()[motion].swept_bounds(bounds),
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl From<glam::DMat4> for Placement {
    fn from(map: glam::DMat4) -> Self {
        Self { render_from_object: map.as_mat4().into(), object_from_render: map.inverse().as_mat4().into() }
    }
}

impl Placement {
    /// The direction keeps its scale, so that t means the same in both spaces.
    #[inline(always)]
    pub fn to_object(&self, ray: &Ray) -> Ray {
        let inverse = &self.object_from_render;
        Ray { origin: inverse.point(ray.origin), direction: inverse.vector(ray.direction), ..*ray }
    }
}

/// Whether a candidate hit survives its geometry's alpha. `ray` is in the space of the primitive's prototype.
#[inline(always)]
pub fn passes_alpha(scene: Scene, ray: &Ray, hit: &Hit) -> bool {
    let surface = Surface::in_prototype(scene, ray, hit);
    let alpha = surface.geometry.alpha.evaluate(scene, &TextureContext::unfiltered(&surface));
    alpha_threshold(ray, hit) < alpha
}

/// The alpha that a surface must exceed to stop the ray. As in pbrt, a ray draws one number for each instance, so
/// overlapping layers are no more opaque than the densest.
#[inline(always)]
fn alpha_threshold(ray: &Ray, hit: &Hit) -> f32 {
    unit_float(combine(ray.key, hit.instance))
}

/// The nearest hit on a primitive that is not a triangle, alpha included. `ray` is in its prototype's space.
#[inline(always)]
pub fn intersect_shape(scene: Scene, ray: &Ray, instance: u32, primitive: u32) -> Option<Hit> {
    /// No shape meets a line more often, except a tightly wound curve.
    const MAX_CROSSINGS: u32 = 4;
    let Primitive { indices: [shape, ..], geometry } = scene.primitives().at(primitive);
    let mut t_min = 0.0;
    for crossing in 0..MAX_CROSSINGS {
        let ShapeHit { t, u, v } = scene.shapes()[shape].intersect(scene, ray, t_min)?;
        let hit = Hit { t, instance, primitive, u, v };
        let has_alpha = scene.has(Features::ALPHA) && scene.geometries()[geometry].is(Geometry::HAS_ALPHA);
        if !has_alpha || passes_alpha(scene, &Ray { key: ray.key.wrapping_add(crossing), ..*ray }, &hit) {
            return Some(hit);
        }
        t_min = t;
    }
    None
}
