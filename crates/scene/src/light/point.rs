//! Lights that sit at a point.

use super::picture::RgbImage;
use super::tree::Emitter;
use super::{aim, emitted, factor_for, scale};
use crate::{Loader, Params, Result, colour};
use glam::{DMat4, DQuat, DVec3, DVec4, Vec2, Vec3, vec2};
use std::f32::consts::{PI, TAU};
use whitecap_shading::light::{Kind, Light};
use whitecap_shading::math::Bounds;
use whitecap_shading::spectrum::SpectralCurve;

const SPHERE: f32 = 4.0 * PI;

pub(super) fn point(loader: &mut Loader, params: &Params, render_from_light: DMat4) -> Result<()> {
    let curve = emitted(loader, params, "I", factor_for(params, "power", SPHERE))?;
    add(loader, Light::new(Kind::Point, curve), render_from_light * to_from(params), SPHERE, None);
    Ok(())
}

pub(super) fn spot(loader: &mut Loader, params: &Params, render_from_light: DMat4) -> Result<()> {
    let (angle, penumbra) = (params.float("coneangle", 30.0), params.float("conedeltaangle", 5.0));
    params.require(angle >= 0.0, "coneangle", "must not be negative")?;
    params.require(penumbra >= 0.0, "conedeltaangle", "must not be negative")?;
    let [dark, full] = [angle, angle - penumbra].map(|degrees| degrees.min(180.0).to_radians().cos());
    let solid_angle = TAU * (1.0 - 0.5 * (dark + full));
    let curve = emitted(loader, params, "I", factor_for(params, "power", solid_angle))?;
    let light = Light { falloff: [dark, full.max(dark + f32::EPSILON)], ..Light::new(Kind::Spot, curve) };
    let turn = DMat4::from_quat(DQuat::from_rotation_arc(DVec3::Z, aim(params)?));
    let beam = (dark > 0.0).then(|| Vec2::splat((1.0 - dark * dark).sqrt() / dark));
    add(loader, light, render_from_light * to_from(params) * turn, solid_angle, beam);
    Ok(())
}

pub(super) fn goniometric(loader: &mut Loader, params: &Params, render_from_light: DMat4) -> Result<()> {
    if params.string("filename", "").is_empty() {
        loader.warn(params, "filename", "is missing, so this is a point light");
        return point(loader, params, render_from_light);
    }
    let mut image = RgbImage::read(loader, params)?;
    params.require(image.size.x == image.size.y, "filename", "the image must be square, in the equal-area mapping")?;
    image.texels.iter_mut().for_each(|rgb| *rgb = Vec3::splat(rgb.element_sum() / 3.0));
    let solid_angle = SPHERE * image.mean_luminance(|_| 1.0);
    let curve = emitted(loader, params, "I", factor_for(params, "power", solid_angle))?;
    let light = Light { picture: image.store(&mut loader.flat, 1.0), ..Light::new(Kind::Goniometric, curve) };
    let swap_y_and_z = DMat4::from_cols(DVec4::X, DVec4::Z, DVec4::Y, DVec4::W);
    add(loader, light, render_from_light * swap_y_and_z, solid_angle, None);
    Ok(())
}

pub(super) fn projection(loader: &mut Loader, params: &Params, render_from_light: DMat4) -> Result<()> {
    let fov = params.float("fov", 90.0);
    params.require(fov > 1e-3 && fov < 180.0, "fov", "must be between 0 and 180 degrees")?;
    let image = RgbImage::read(loader, params)?;
    // The slide's size at unit distance.
    let size = image.size.as_vec2() * (2.0 * (0.5 * fov.to_radians()).tan() / image.size.min_element() as f32);
    let foreshortening = |uv: Vec2| ((uv - 0.5) * size).extend(1.0).length().powi(-3);
    let solid_angle = size.element_product() * image.mean_luminance(foreshortening);
    let white = SpectralCurve::from_dense(colour::unit_illuminant(loader, image.space));
    let curve = white.scaled(scale(params, factor_for(params, "power", solid_angle))?);
    let light = Light { picture: image.store(&mut loader.flat, 1.0), ..Light::new(Kind::Projection, curve) };
    let slide = DMat4::from_scale(vec2(size.x, -size.y).extend(1.0).as_dvec3());
    add(loader, light, render_from_light * slide, solid_angle, Some(Vec2::splat(0.5)));
    Ok(())
}

fn to_from(params: &Params) -> DMat4 {
    DMat4::from_translation(params.vec3("from", Vec3::ZERO).as_dvec3())
}

/// The flux is the curve times `solid_angle`. A `beam` is a corner of a rectangle at z = 1 that all light goes through.
fn add(loader: &mut Loader, light: Light, render_from_light: DMat4, solid_angle: f32, beam: Option<Vec2>) {
    let flux = solid_angle * colour::luminance(&loader.flat, light.curve);
    if flux <= 0.0 {
        return;
    }
    let position = render_from_light.w_axis.truncate().as_vec3();
    let [x, y, z] = [0, 1, 2].map(|row| render_from_light.inverse().row(row).truncate().as_vec3());
    let mut emitter = Emitter::new(loader.flat.lights.len() as u32, Bounds::around([position]), flux);
    if let Some(corner) = beam {
        let towards = |at: Vec2| render_from_light.transform_vector3(at.extend(1.0).as_dvec3()).normalize().as_vec3();
        let corners = [corner, -corner, corner * vec2(1.0, -1.0), corner * vec2(-1.0, 1.0)];
        let cos = corners.map(|at| towards(at).dot(towards(Vec2::ZERO))).into_iter().fold(1.0, f32::min);
        emitter = if cos > 0.0 { emitter.with_beam(towards(Vec2::ZERO), cos) } else { emitter };
    }
    loader.lights.emitters.push(emitter);
    loader.flat.features |= light.features();
    loader.flat.lights.push(Light { position, x, y, z, ..light });
}
