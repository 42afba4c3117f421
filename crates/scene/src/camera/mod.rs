//! The `Camera` directive, and changes to a loaded camera that leave the scene as it is.

mod aperture;
mod lens;
#[cfg(test)]
mod tests;

use crate::film::Output;
use crate::{Loader, Params, Result};
use glam::{DMat4, DVec3, UVec2, Vec2, dvec3, vec2};
use std::f32::consts::{PI, TAU};
use whitecap_shading::NONE;
use whitecap_shading::camera::{Camera, Projection};
use whitecap_shading::motion::Motion;
use whitecap_shading::view::Film;

/// The camera, and `ndc_from_camera` if it is a projection. It moves if the two transforms, which hold at `times` and
/// can be inverted, differ. The caller sets its medium.
pub(crate) fn create(
    loader: &mut Loader,
    params: &Params,
    render_from_camera: [DMat4; 2],
    times: [f32; 2],
    film: &Film,
    output: &Output,
) -> Result<(Camera, Option<DMat4>)> {
    let resolution = film.resolution.as_vec2();
    let mut camera = match &*params.kind {
        "perspective" => {
            let pinhole = projective(params, Projection::Perspective, resolution)?;
            let zoomed = zoomed(&pinhole, params.float("fov", 90.0));
            zoomed.ok_or_else(|| params.error("fov", "must be between 0 and 180 degrees"))?
        }
        "orthographic" => projective(params, Projection::Orthographic, resolution)?,
        "spherical" => spherical(params, resolution)?,
        "realistic" => lens::camera(loader, params, resolution, output.diagonal)?,
        _ => return Err(params.unknown_kind(&["orthographic", "perspective", "realistic", "spherical"])),
    };
    let (open, close) = (params.float("shutteropen", 0.0), params.float("shutterclose", 1.0));
    if close < open {
        loader.warn(params, "shutterclose", "is before \"shutteropen\", so the two are swapped");
    }
    (camera.shutter_open, camera.shutter_close) = (open.min(close), open.max(close));
    camera.placement = render_from_camera[0].into();
    if render_from_camera[0] != render_from_camera[1] {
        let motion = Motion::new(render_from_camera, times);
        camera.placement = motion.placement_at(camera.shutter_open);
        camera.motion = loader.flat.motions.len() as u32;
        loader.flat.motions.push(motion);
    }
    Ok((camera, ndc_from_camera(&camera)))
}

/// With its film on pbrt's screen, whose shorter side runs from -1 to 1 unless the scene says otherwise.
fn projective(params: &Params, projection: Projection, resolution: Vec2) -> Result<Camera> {
    let aspect = params.float("frameaspectratio", resolution.x / resolution.y);
    params.require(aspect > 0.0, "frameaspectratio", "must be positive")?;
    let half = vec2(aspect, 1.0) / aspect.min(1.0);
    let [left, right, bottom, top] = match *params.floats("screenwindow") {
        [] => [-half.x, half.x, -half.y, half.y],
        [left, right, bottom, top] if left != right && bottom != top => [left, right, bottom, top],
        _ => return Err(params.error("screenwindow", "needs four numbers, x0 x1 y0 y1, that enclose an area")),
    };
    let (lens_radius, focal_distance) = (params.float("lensradius", 0.0), params.float("focaldistance", 1e6));
    params.require(lens_radius <= 0.0 || focal_distance > 0.0, "focaldistance", "must be positive")?;
    let film_step = vec2(right - left, bottom - top) / resolution;
    let (film_corner, pixel_size) = (vec2(left, top), film_step.abs());
    Ok(Camera { projection, film_corner, film_step, pixel_size, lens_radius, focal_distance, ..Camera::default() })
}

fn spherical(params: &Params, resolution: Vec2) -> Result<Camera> {
    params.ignore(&["lensradius", "focaldistance", "frameaspectratio", "screenwindow"]);
    let mappings = [("equalarea", Projection::EqualArea), ("equirectangular", Projection::Equirectangular)];
    let projection = params.choice("mapping", "equalarea", &mappings)?;
    let (film, angles) = match projection {
        Projection::EqualArea => (Vec2::ONE, Vec2::splat((4.0 * PI).sqrt())),
        _ => (vec2(TAU, PI), vec2(TAU, PI)),
    };
    Ok(Camera { projection, film_step: film / resolution, pixel_size: angles / resolution, ..Camera::default() })
}

/// pbrt's matrix for an image's header, which leaves out the screen window.
pub fn ndc_from_camera(camera: &Camera) -> Option<DMat4> {
    let screen_from_camera = match camera.projection {
        Projection::Perspective => DMat4::perspective_lh(2.0 * f64::from(camera.screen_scale).atan(), 1.0, 0.01, 1e3),
        Projection::Orthographic => DMat4::IDENTITY,
        _ => return None,
    };
    Some(DMat4::from_scale(DVec3::splat(0.5)) * DMat4::from_translation(DVec3::ONE) * screen_from_camera)
}

/// The camera at rest, as `LookAt` would place it in render space. One that mirrors its picture still does. There is
/// none if the line of sight has no length or runs along `up`.
pub fn aimed(camera: &Camera, eye: DVec3, target: DVec3, up: DVec3) -> Option<Camera> {
    up.cross((target - eye).try_normalize()?).try_normalize()?;
    let handedness = glam::Mat4::from(camera.placement.render_from_object).determinant().signum();
    let mirror = DMat4::from_scale(dvec3(handedness.into(), 1.0, 1.0));
    let render_from_camera = DMat4::look_at_lh(eye, target, up).inverse() * mirror;
    Some(Camera { placement: render_from_camera.into(), motion: NONE, ..*camera })
}

/// A perspective camera with another `fov`, which must be between 0 and 180 degrees.
pub fn zoomed(camera: &Camera, degrees: f32) -> Option<Camera> {
    let screen_scale = (0.5 * degrees.to_radians()).tan();
    (camera.projection == Projection::Perspective && degrees > 0.0 && degrees < 180.0).then(|| {
        let factor = screen_scale / camera.screen_scale;
        Camera { film_corner: camera.film_corner * factor, screen_scale, ..with_pixels(camera, Vec2::splat(factor)) }
    })
}

/// The camera for a film of another resolution. A projection keeps its shorter side and the shape of its pixels, a
/// lens its film's diagonal, and a spherical camera the whole sphere.
pub fn resized(camera: &Camera, old: UVec2, new: UVec2) -> Camera {
    let (old, new) = (old.as_vec2(), new.as_vec2());
    let factor = match camera.projection {
        Projection::Perspective | Projection::Orthographic => Vec2::splat(old.min_element() / new.min_element()),
        Projection::Realistic => Vec2::splat(old.length() / new.length()),
        Projection::Equirectangular | Projection::EqualArea => old / new,
    };
    let film_corner = camera.film_corner + 0.5 * camera.film_step * (old - new * factor);
    Camera { film_corner, ..with_pixels(camera, factor) }
}

fn with_pixels(camera: &Camera, factor: Vec2) -> Camera {
    Camera { film_step: camera.film_step * factor, pixel_size: camera.pixel_size * factor, ..*camera }
}
