//! The local geometry at a hit, and the origins of rays that leave it.

use super::{Geometry, Placement, triangle};
use crate::math::{face_forward, normalize};
use crate::ray::{Hit, Ray};
use crate::{Features, NONE, Scene};
use glam::{Vec2, Vec3};

/// How position and normal change with the surface's (u, v).
#[derive(Clone, Copy, Debug, Default)]
pub struct Derivatives {
    pub dpdu: Vec3,
    pub dpdv: Vec3,
    /// These two are perpendicular to the shading normal.
    pub shading_dpdu: Vec3,
    pub shading_dpdv: Vec3,
    pub dndu: Vec3,
    pub dndv: Vec3,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Surface {
    pub position: Vec3,
    /// The offset against self-intersection. A ray that starts this far along either side of the normal does not hit
    /// the surface again, on any tracer.
    pub clearance: f32,
    /// Points to the outside, which is also where an emitter shines.
    pub normal: Vec3,
    /// On the side of `normal`.
    pub shading_normal: Vec3,
    pub uv: Vec2,
    /// Zero unless `has_derivatives`.
    pub derivatives: Derivatives,
    pub geometry: Geometry,
    pub primitive: u32,
    /// A curve's clearance is its width, which is large enough to matter for lighting.
    pub on_curve: bool,
}

impl Surface {
    #[inline(always)]
    pub fn new(scene: Scene, ray: &Ray, hit: &Hit) -> Self {
        let instanced = scene.has(Features::INSTANCES) && hit.instance != NONE;
        let mut placement = Placement::default();
        let mut local_ray = *ray;
        if instanced {
            placement = scene.instances()[hit.instance].placement_at(scene, ray.time);
            local_ray = placement.to_object(ray);
        }
        let mut surface = Self::in_prototype(scene, &local_ray, hit);
        if instanced {
            let slack = scene.instances()[hit.instance].slack(scene, surface.position);
            surface.place(scene, &placement);
            surface.clearance += slack;
        }
        surface
    }

    /// With `ray` and the result in the space of the primitive's prototype.
    #[inline(always)]
    pub fn in_prototype(scene: Scene, ray: &Ray, hit: &Hit) -> Self {
        let primitive = scene.primitives().at(hit.primitive);
        let geometry = scene.geometries().at(primitive.geometry);
        let surface = match primitive.shape(scene) {
            Some(shape) => shape.surface(scene, &geometry, ray, hit),
            None => triangle::surface(scene, &geometry, primitive.indices, hit.u, hit.v),
        };
        Self { geometry, primitive: hit.primitive, ..surface }
    }

    #[inline(always)]
    pub fn has_derivatives(&self, scene: Scene) -> bool {
        scene.has(Features::DERIVATIVES) && self.geometry.is(Geometry::NEEDS_DERIVATIVES)
    }

    /// Moves the surface from object space to render space.
    #[inline(always)]
    pub fn place(&mut self, scene: Scene, Placement { render_from_object, object_from_render }: &Placement) {
        let normal = object_from_render.transposed_vector(self.normal);
        let stretch = crate::math::rsqrt(normal.length_squared());
        // Rounding on the way out, and again when a tracer takes the next ray back in (van Antwerpen 2023).
        let outward = render_from_object.abs().point(self.position.abs());
        self.position = render_from_object.point(self.position);
        let inward = object_from_render.abs().point(self.position.abs()).dot(self.normal.abs());
        self.normal = normal * stretch;
        self.clearance = (self.clearance + 3.0 * f32::EPSILON * inward) * stretch
            + 3.0 * f32::EPSILON * outward.dot(self.normal.abs());
        self.shading_normal =
            face_forward(normalize(object_from_render.transposed_vector(self.shading_normal)), self.normal);
        if self.has_derivatives(scene) {
            let d = &self.derivatives;
            self.derivatives = Derivatives {
                dpdu: render_from_object.vector(d.dpdu),
                dpdv: render_from_object.vector(d.dpdv),
                shading_dpdu: render_from_object.vector(d.shading_dpdu),
                shading_dpdv: render_from_object.vector(d.shading_dpdv),
                dndu: object_from_render.transposed_vector(d.dndu),
                dndv: object_from_render.transposed_vector(d.dndv),
            };
        }
    }

    /// Where a ray that leaves in `direction` starts, or one that arrives from there ends.
    #[inline(always)]
    pub fn ray_origin(&self, direction: Vec3) -> Vec3 {
        self.position + self.normal * self.clearance.copysign(self.normal.dot(direction))
    }

    /// The area light here, or `NONE`.
    #[inline(always)]
    pub fn light(&self, scene: Scene) -> u32 {
        let Geometry { first_light, first_primitive, .. } = self.geometry;
        let emits = scene.has(Features::AREA_LIGHTS) && first_light != NONE;
        if emits { first_light + (self.primitive - first_primitive) } else { NONE }
    }

    /// The medium of a ray that leaves in `direction` after arriving through `current`.
    #[inline(always)]
    pub fn medium_towards(&self, direction: Vec3, current: u32) -> u32 {
        let Geometry { inside, outside, .. } = self.geometry;
        match (inside == outside, self.normal.dot(direction) > 0.0) {
            (true, _) => current,
            (false, true) => outside,
            (false, false) => inside,
        }
    }
}
