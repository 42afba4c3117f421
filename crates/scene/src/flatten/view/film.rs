//! The film: which pixels are rendered, and how they respond to light.

use super::sensor;
use crate::colour::ColourSpace;
use crate::colour::dense::{self, OBSERVER};
use crate::diagnostics::{Diagnostics, Result};
use crate::flatten::tables::{Key, Tables, VECTORS};
use crate::limits;
use crate::model::{self, Declared, Exposure, Model};
use glam::{DVec3, IVec2, UVec2, ivec2, vec2};
use whitecap_shading::view::Film;

pub(super) fn create(model: &Model, tables: &mut Tables, diagnostics: &mut Diagnostics) -> Result<Film> {
    let given = &model.film.value;
    let resolution = resolution(&model.film)?;
    let (origin, size) = window(&model.film, resolution, diagnostics)?;
    let space = model.film.declaration.colour_space;
    let key = Key::new("sensor").and(given.sensor.as_bytes()).and(given.white_balance.as_slice()).and(&[space as u8]);
    let colour = tables.once(key, |tables| colour_response(given, space, tables));
    let exposure_time = if given.exposure == Exposure::Physical { model.camera.value.exposure_time() } else { 1.0 };
    Ok(Film {
        resolution,
        origin,
        size,
        exposure: exposure_time * given.iso / 100.0,
        max_component: given.max_component,
        buckets: given.buckets,
        bucket_range: given.bucket_range,
        ..colour
    })
}

/// A film that has only its two responses and its matrix.
fn colour_response(given: &model::Film, space: ColourSpace, tables: &mut Tables) -> Film {
    let (response, xyz_from_sensor) = sensor::create(&given.sensor, given.white_balance, space);
    let rgb_from_xyz = space.xyz_from_rgb().inverse();
    let rgb_from_lit = rgb_from_xyz * (1.0 / dense::integrate(&OBSERVER, space.illuminant()).y);
    let albedo_response =
        OBSERVER.iter().zip(space.illuminant()).map(|(xyz, &power)| rgb_from_lit * xyz * f64::from(power));
    let entry = |rgb: DVec3| rgb.as_vec3().extend(0.0);
    Film {
        response: tables.store(VECTORS, response.into_iter().map(entry)).start,
        albedo_response: tables.store(VECTORS, albedo_response.map(entry)).start,
        output_from_sensor: [0, 1, 2].map(|row| (rgb_from_xyz * xyz_from_sensor).row(row).as_vec3()),
        ..Film::default()
    }
}

fn resolution(film: &Declared<model::Film>) -> Result<UVec2> {
    for (side, name) in film.value.resolution.into_iter().zip(["xresolution", "yresolution"]) {
        let message = format_args!("{side} pixels is not between 1 and the limit of {}", limits::RESOLUTION);
        film.declaration.require((1..=limits::RESOLUTION.into()).contains(&side), name, message)?;
    }
    Ok(film.value.resolution.map(|side| side as u32).into())
}

/// The first pixel that is rendered, and how many are.
fn window(film: &Declared<model::Film>, resolution: UVec2, diagnostics: &mut Diagnostics) -> Result<(UVec2, UVec2)> {
    let declaration = &film.declaration;
    let (name, corners) = match (film.value.crop_window, film.value.pixel_bounds) {
        (Some([x0, x1, y0, y1]), bounds) => {
            if bounds.is_some() {
                declaration.warn(diagnostics, "pixelbounds", "unused, because there is a crop window too");
            }
            ("cropwindow", [vec2(x0, y0), vec2(x1, y1)].map(|corner| (corner * resolution.as_vec2()).ceil().as_ivec2()))
        }
        (None, Some([x0, x1, y0, y1])) => ("pixelbounds", [ivec2(x0, y0), ivec2(x1, y1)]),
        (None, None) => ("xresolution", [IVec2::ZERO, resolution.as_ivec2()]),
    };
    let clipped = corners.map(|corner| corner.clamp(IVec2::ZERO, resolution.as_ivec2()));
    let origin = clipped[0].min(clipped[1]).as_uvec2();
    let size = (clipped[1] - clipped[0]).abs().as_uvec2();
    let frame = format!("the {}x{} frame", resolution.x, resolution.y);
    declaration.require(size.min_element() > 0, name, format_args!("holds no pixel of {frame}"))?;
    let message = format_args!("{}x{} pixels are past the limit of {}", size.x, size.y, limits::FILM_PIXELS);
    declaration.require(size.as_u64vec2().element_product() <= limits::FILM_PIXELS, name, message)?;
    if clipped != corners {
        declaration.warn(diagnostics, name, format_args!("is clipped to {frame}"));
    }
    Ok((origin, size))
}
