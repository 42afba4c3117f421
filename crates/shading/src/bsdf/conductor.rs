//! Smooth and rough metal.

use super::fresnel::Metal;
use super::microfacet::Microfacets;
use super::{BsdfSample, BsdfValue};
use glam::{Vec2, Vec3};

#[inline(always)]
pub fn evaluate(facets: &Microfacets, metal: &Metal, incoming: Vec3) -> BsdfValue {
    if facets.alpha.is_smooth() || incoming.z <= 0.0 {
        return BsdfValue::default();
    }
    let bounce = facets.reflection_to(incoming);
    BsdfValue { value: metal.reflectance(bounce.cos_facet) * (bounce.weight * bounce.pdf), pdf: bounce.pdf }
}

#[inline(always)]
pub fn sample(facets: &Microfacets, metal: &Metal, u: Vec2) -> Option<BsdfSample> {
    let bounce = facets.reflect(facets.sample_normal(u))?;
    Some(BsdfSample::reflected(bounce.direction, metal.reflectance(bounce.cos_facet) * bounce.weight, bounce.pdf))
}
