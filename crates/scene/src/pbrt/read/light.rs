//! The `LightSource` and `AreaLightSource` directives.

use super::{Params, Scope, spectrum_or_grey};
use crate::assets::picture::Picture;
use crate::diagnostics::Result;
use crate::model::{Light, LightKind, Value};
use glam::Vec3;
use std::sync::Arc;

pub(crate) fn light(params: &Params, scope: &Scope) -> Result<Light> {
    let kind = match (params.directive, &*params.kind) {
        ("AreaLightSource", "diffuse") => {
            LightKind::Area { image: radiance_image(params, scope)?, two_sided: params.bool("twosided", false) }
        }
        ("AreaLightSource", _) => return Err(params.unknown_kind(&["diffuse"])),
        (_, "point") => point(params),
        (_, "spot") => spot(params)?,
        (_, "goniometric") => goniometric(params, scope)?,
        (_, "projection") => projection(params, scope)?,
        (_, "distant") => {
            let (from, to) = line_of_sight(params)?;
            LightKind::Distant { from, to }
        }
        (_, "infinite") => LightKind::Sky { image: radiance_image(params, scope)?, portal: portal(params)? },
        _ => return Err(params.unknown_kind(&["point", "spot", "goniometric", "projection", "distant", "infinite"])),
    };
    let spectrum = match &kind {
        LightKind::Point { .. } | LightKind::Spot { .. } | LightKind::Goniometric { .. } => {
            spectrum_or_grey(params, scope, "I", 1.0)?
        }
        LightKind::Distant { .. } | LightKind::Sky { image: None, .. } | LightKind::Area { image: None, .. } => {
            spectrum_or_grey(params, scope, "L", 1.0)?
        }
        // An image gives the colour.
        LightKind::Projection { .. } | LightKind::Sky { .. } | LightKind::Area { .. } => None,
    };
    let scale = params.float("scale", 1.0);
    params.require(scale >= 0.0, "scale", "must not be negative")?;
    let mut light = Light { kind, spectrum, scale, power: None, is_latitude_longitude: false, is_exr: false };
    let power = params.optional_float(if light.is_at_infinity() { "illuminance" } else { "power" });
    light.power = power.filter(|&power| power > 0.0);
    if let Some(size) = light.panorama().map(|image| image.size) {
        light.is_latitude_longitude = params.is_v3 || size.x != size.y;
        light.is_exr = params.string("filename", "").to_lowercase().ends_with(".exr");
    }
    Ok(light)
}

fn point(params: &Params) -> LightKind {
    LightKind::Point { position: params.vec3("from", Vec3::ZERO) }
}

fn spot(params: &Params) -> Result<LightKind> {
    let cone_angle = params.float("coneangle", 30.0);
    let penumbra = params.float("conedeltaangle", 5.0);
    params.require(cone_angle >= 0.0, "coneangle", "must not be negative")?;
    params.require(penumbra >= 0.0, "conedeltaangle", "must not be negative")?;
    let (from, to) = line_of_sight(params)?;
    Ok(LightKind::Spot { from, to, cone_angle, penumbra })
}

fn goniometric(params: &Params, scope: &Scope) -> Result<LightKind> {
    if params.string("filename", "").is_empty() {
        params.warn("filename", "is missing, so this is a point light");
        return Ok(point(params));
    }
    let image = scope.picture(params, "filename")?;
    let message = "the image must be square, in the equal-area mapping";
    params.require(image.size.x == image.size.y || params.is_v3, "filename", message)?;
    Ok(LightKind::Goniometric { image })
}

fn projection(params: &Params, scope: &Scope) -> Result<LightKind> {
    let field_of_view = params.float("fov", 90.0);
    params.require(field_of_view > 1e-3 && field_of_view < 180.0, "fov", "must be between 0 and 180 degrees")?;
    Ok(LightKind::Projection { image: scope.picture(params, "filename")?, field_of_view })
}

fn line_of_sight(params: &Params) -> Result<(Vec3, Vec3)> {
    let from = params.vec3("from", Vec3::ZERO);
    let to = params.vec3("to", Vec3::Z);
    params.require(from != to, "to", "is the same point as \"from\", so the light has no direction")?;
    Ok((from, to))
}

fn radiance_image(params: &Params, scope: &Scope) -> Result<Option<Arc<Picture>>> {
    if params.string("filename", "").is_empty() {
        return Ok(None);
    }
    let message = "cannot be given together with \"filename\"; use \"scale\" to dim the image";
    params.require(!params.has("L"), "L", message)?;
    scope.picture(params, "filename").map(Some)
}

fn portal(params: &Params) -> Result<Option<[Vec3; 4]>> {
    let corners = params.vec3s("portal");
    if corners.is_empty() {
        return Ok(None);
    }
    params.require(corners.len() == 4, "portal", format_args!("takes four corners, not {}", corners.len()))?;
    params.note("portal", Value::Points(corners.iter().map(Vec3::to_array).collect()));
    Ok(corners.try_into().ok())
}
