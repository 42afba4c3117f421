//! The `Camera` directive.

use super::{Params, Scope, positive};
use crate::diagnostics::Result;
use crate::limits;
use crate::model::{Aperture, ApertureShape, Camera, CameraKind, Lens, Screen};

const APERTURES: [(&str, ApertureShape); 4] = [
    ("gaussian", ApertureShape::Gaussian),
    ("square", ApertureShape::Square),
    ("pentagon", ApertureShape::Pentagon),
    ("star", ApertureShape::Star),
];

pub(crate) fn camera(params: &Params, scope: &Scope) -> Result<Camera> {
    let kind = match &*params.kind {
        "perspective" => CameraKind::Perspective { field_of_view: params.float("fov", 90.0), screen: screen(params)? },
        "orthographic" => CameraKind::Orthographic(screen(params)?),
        "spherical" => {
            params.ignore(&["lensradius", "focaldistance", "frameaspectratio", "screenwindow"]);
            let mappings = [("equalarea", true), ("equirectangular", false)];
            CameraKind::Spherical { equal_area: params.choice("mapping", "equalarea", &mappings)? }
        }
        "realistic" => CameraKind::Realistic(lens(params, scope)?),
        _ => return Err(params.unknown_kind(&["orthographic", "perspective", "realistic", "spherical"])),
    };
    let mut shutter_open = params.float("shutteropen", 0.0);
    let mut shutter_close = params.float("shutterclose", 1.0);
    if shutter_close < shutter_open {
        params.warn("shutterclose", "is before \"shutteropen\", so the two are swapped");
        std::mem::swap(&mut shutter_open, &mut shutter_close);
    }
    Ok(Camera { kind, shutter_open, shutter_close })
}

fn screen(params: &Params) -> Result<Screen> {
    let aspect_ratio = params.optional_float("frameaspectratio");
    params.require(aspect_ratio.is_none_or(|ratio| ratio > 0.0), "frameaspectratio", "must be positive")?;
    let window = match params.floats("screenwindow")[..] {
        [] => None,
        [left, right, bottom, top] if left != right && bottom != top => Some([left, right, bottom, top]),
        _ => return Err(params.error("screenwindow", "needs four numbers, x0 x1 y0 y1, that enclose an area")),
    };
    let lens_radius = params.float("lensradius", 0.0);
    let focal_distance = params.float("focaldistance", 1e6);
    params.require(lens_radius <= 0.0 || focal_distance > 0.0, "focaldistance", "must be positive")?;
    Ok(Screen { aspect_ratio, window, lens_radius, focal_distance })
}

fn lens(params: &Params, scope: &Scope) -> Result<Lens> {
    let surfaces = scope.lens(params)?;
    let aperture_diameter = positive(params, "aperturediameter", 1.0)?;
    for &[radius, .., diameter] in surfaces.iter() {
        if radius == 0.0 && aperture_diameter > diameter {
            params.warn("aperturediameter", format!("the lens opens only to {diameter} mm"));
        }
    }
    let name = params.string("aperture", "");
    let aperture = match APERTURES.iter().find(|shape| shape.0 == name) {
        Some(&(_, shape)) => Aperture::Drawn(shape),
        None if name.is_empty() => Aperture::Round,
        None => Aperture::Image(scope.picture(params, "aperture")?),
    };
    Ok(Lens { surfaces, focus_distance: params.float("focusdistance", 10.0), aperture_diameter, aperture })
}

/// From the numbers in a lens file.
pub(crate) fn lens_surfaces(numbers: &[f32]) -> Result<Vec<[f32; 4]>, String> {
    let (rows, rest) = numbers.as_chunks::<4>();
    if !rest.is_empty() || !(1..=limits::LENS_SURFACES).contains(&rows.len()) {
        return Err(format!("needs 1 to {} rows of radius, thickness, index and diameter", limits::LENS_SURFACES));
    }
    if !rows.iter().all(|&[_, _, index, diameter]| diameter > 0.0 && index >= 0.0) {
        return Err("has a diameter or an index that is not positive".into());
    }
    Ok(rows.into())
}
