//! `sphere`, `cylinder` and `disk`.

use crate::{Loader, Params, Result};
use glam::{DMat4, DVec3, Vec2, vec2};
use std::f32::consts::TAU;
use whitecap_shading::shape::{Quadric, QuadricKind, Shape, Sphere};

pub(super) fn create(loader: &mut Loader, params: &Params, mut transform: DMat4) -> Result<()> {
    let radius = params.float("radius", 1.0);
    params.require(radius >= 0.0, "radius", "cannot be negative")?;
    let heights = |default: f32| {
        let (low, high) = (params.float("zmin", -default), params.float("zmax", default));
        vec2(low.min(high), low.max(high)) / radius
    };
    let (kind, latitudes) = match &*params.kind {
        "sphere" => (QuadricKind::Sphere, heights(radius).clamp(Vec2::NEG_ONE, Vec2::ONE)),
        "cylinder" => (QuadricKind::Cylinder, heights(1.0)),
        _ => {
            transform *= DMat4::from_translation(DVec3::Z * f64::from(params.float("height", 0.0)));
            (QuadricKind::Disk, vec2((params.float("innerradius", 0.0) / radius).powi(2), 1.0))
        }
    };
    let sweep = TAU * (params.float("phimax", 360.0) / 360.0).min(1.0);
    if radius == 0.0 || sweep <= 0.0 || latitudes.x >= latitudes.y {
        loader.warn(params, "", "it has no area, and is left out");
        return Ok(());
    }
    let quadric = Quadric::new(kind, transform, radius, latitudes, sweep);
    params.require(
        quadric.is_finite(),
        "radius",
        "with its transform, the shape is too large or too small to trace",
    )?;
    let index = loader.flat.quadrics.len() as u32;
    loader.flat.quadrics.push(quadric);
    let whole_sphere = kind == QuadricKind::Sphere && sweep == TAU && latitudes == vec2(-1.0, 1.0);
    loader.flat.shapes.push(match super::uniform_scale(transform) {
        Some(scale) if whole_sphere => Shape::Sphere(Sphere {
            quadric: index,
            centre: transform.w_axis.truncate().as_vec3(),
            radius: radius * scale,
        }),
        _ => Shape::Quadric(kind, index),
    });
    Ok(())
}
