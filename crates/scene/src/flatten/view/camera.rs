//! Cameras.

use super::lens;
use crate::diagnostics::Result;
use crate::flatten::tables::{Key, MOTIONS, Tables};
use crate::model::{CameraKind, Model, Screen};
use glam::{DMat4, DVec3, Vec2, vec2};
use std::f32::consts::{PI, TAU};
use whitecap_shading::NONE;
use whitecap_shading::camera::{Camera, Projection};
use whitecap_shading::motion::Motion;
use whitecap_shading::view::Film;

pub(super) fn create(model: &Model, render_from_world: DMat4, film: &Film, tables: &mut Tables) -> Result<Camera> {
    let given = &model.camera.value;
    let declaration = &model.camera.declaration;
    let resolution = film.resolution.as_vec2();
    let mut camera = match &given.kind {
        CameraKind::Perspective { screen, field_of_view: degrees } => {
            declaration.require(*degrees > 0.0 && *degrees < 180.0, "fov", "must be between 0 and 180 degrees")?;
            projective(Projection::Perspective, screen, (0.5 * degrees.to_radians()).tan(), resolution)
        }
        CameraKind::Orthographic(screen) => projective(Projection::Orthographic, screen, 1.0, resolution),
        CameraKind::Spherical { equal_area } => spherical(*equal_area, resolution),
        CameraKind::Realistic(lens) => {
            lens::camera(lens, declaration, resolution, model.film.value.output.diagonal, tables)?
        }
    };
    camera.medium = model.camera_medium.map_or(NONE, |medium| medium.0);
    camera.shutter_open = given.shutter_open;
    camera.shutter_close = given.shutter_close;

    let keys = model.camera.transform.keys().map(|key| render_from_world * key);
    camera.placement = keys[0].into();
    if keys[0] != keys[1] {
        let motion = Motion::new(keys, model.times);
        let key = Key::new("camera motion").and(&keys.map(|key| key.to_cols_array()));
        camera.placement = motion.placement_at(camera.shutter_open);
        camera.motion = tables.once(key, |tables| tables.store(MOTIONS, [motion]).start);
    }
    Ok(camera)
}

/// A camera whose film is the screen window times `screen_scale`, at unit depth.
fn projective(projection: Projection, screen: &Screen, screen_scale: f32, resolution: Vec2) -> Camera {
    let aspect = screen.aspect_ratio.unwrap_or(resolution.x / resolution.y);
    let half = vec2(aspect, 1.0) / aspect.min(1.0);
    let [left, right, bottom, top] = screen.window.unwrap_or([-half.x, half.x, -half.y, half.y]);
    let film_step = vec2(right - left, bottom - top) / resolution * screen_scale;
    Camera {
        projection,
        film_corner: vec2(left, top) * screen_scale,
        film_step,
        pixel_size: film_step.abs(),
        screen_scale,
        lens_radius: screen.lens_radius,
        focal_distance: screen.focal_distance,
        ..Camera::default()
    }
}

fn spherical(equal_area: bool, resolution: Vec2) -> Camera {
    let (projection, film, angles) = match equal_area {
        true => (Projection::EqualArea, Vec2::ONE, Vec2::splat((4.0 * PI).sqrt())),
        false => (Projection::Equirectangular, vec2(TAU, PI), vec2(TAU, PI)),
    };
    Camera { projection, film_step: film / resolution, pixel_size: angles / resolution, ..Camera::default() }
}

/// pbrt's matrix for an image's header, which leaves out the screen window.
pub(super) fn ndc_from_camera(camera: &Camera) -> Option<DMat4> {
    let screen_from_camera = match camera.projection {
        Projection::Perspective => DMat4::perspective_lh(2.0 * f64::from(camera.screen_scale).atan(), 1.0, 0.01, 1e3),
        Projection::Orthographic => DMat4::IDENTITY,
        _ => return None,
    };
    Some(DMat4::from_scale(DVec3::splat(0.5)) * DMat4::from_translation(DVec3::ONE) * screen_from_camera)
}
