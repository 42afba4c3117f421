//! Lights that sit at a point.

use super::picture::RgbImage;
use super::tree::Emitter;
use super::{LocalList, Source, emitted, power_factor, scale};
use crate::assets;
use crate::diagnostics::Result;
use crate::flatten::spectrum;
use crate::flatten::tables::{Key, Tables};
use crate::model::LightKind;
use glam::{DMat4, DQuat, DVec3, DVec4, Vec2, Vec3, vec2};
use std::f32::consts::{PI, TAU};
use std::sync::Arc;
use whitecap_shading::light::{Kind, Light};
use whitecap_shading::math::Bounds;

const SPHERE: f32 = 4.0 * PI;

/// A light that is not yet in its place.
struct Unplaced {
    light: Light,
    /// From the space in which `light` is evaluated to the one that its transform starts from, in the order of a product.
    maps: Vec<DMat4>,
    /// The flux is the curve times this.
    solid_angle: f32,
    /// A corner of a rectangle at z = 1 that all light goes through.
    beam: Option<Vec2>,
}

pub(super) fn add(
    source: &Source,
    render_from_light: DMat4,
    medium: u32,
    list: &mut LocalList,
    tables: &mut Tables,
) -> Result<()> {
    let Unplaced { light, maps, solid_angle, beam } = match &source.value.kind {
        LightKind::Point { position } => point(source, *position, tables)?,
        &LightKind::Spot { from, to, cone_angle, penumbra } => spot(source, [from, to], cone_angle, penumbra, tables)?,
        LightKind::Goniometric { image } => goniometric(source, image, tables)?,
        LightKind::Projection { image, field_of_view } => projection(source, image, *field_of_view, tables)?,
        LightKind::Distant { .. } | LightKind::Sky { .. } | LightKind::Area { .. } => return Ok(()),
    };
    let flux = solid_angle * spectrum::luminance(&tables.flat, light.curve);
    if flux <= 0.0 {
        return Ok(());
    }
    let render_from_light = maps.into_iter().fold(render_from_light, |product, map| product * map);
    let position = render_from_light.w_axis.truncate().as_vec3();
    let light_from_render = render_from_light.inverse();
    let [x, y, z] = [0, 1, 2].map(|row| light_from_render.row(row).truncate().as_vec3());
    let emitter = Emitter::new(list.lights.len() as u32, Bounds::around([position]), flux);
    list.emitters.push(beam.map_or(emitter, |corner| narrowed(emitter, corner, render_from_light)));
    list.lights.push(Light { position, x, y, z, medium, ..light });
    Ok(())
}

fn narrowed(emitter: Emitter, corner: Vec2, render_from_light: DMat4) -> Emitter {
    let towards = |at: Vec2| render_from_light.transform_vector3(at.extend(1.0).as_dvec3()).normalize().as_vec3();
    let axis = towards(Vec2::ZERO);
    let corners = [corner, -corner, corner * vec2(1.0, -1.0), corner * vec2(-1.0, 1.0)];
    let cos = corners.map(|at| towards(at).dot(axis)).into_iter().fold(1.0, f32::min);
    if cos > 0.0 { emitter.with_beam(axis, cos) } else { emitter }
}

fn point(source: &Source, position: Vec3, tables: &mut Tables) -> Result<Unplaced> {
    let light = Light::new(Kind::Point, emitted(source, power_factor(source, SPHERE), tables)?);
    Ok(Unplaced { light, maps: vec![DMat4::from_translation(position.as_dvec3())], solid_angle: SPHERE, beam: None })
}

fn spot(source: &Source, [from, to]: [Vec3; 2], angle: f32, penumbra: f32, tables: &mut Tables) -> Result<Unplaced> {
    let [dark, full] = [angle, angle - penumbra].map(|degrees| degrees.min(180.0).to_radians().cos());
    let solid_angle = TAU * (1.0 - 0.5 * (dark + full));
    let curve = emitted(source, power_factor(source, solid_angle), tables)?;
    let axis = (to.as_dvec3() - from.as_dvec3()).normalize();
    Ok(Unplaced {
        light: Light { falloff: [dark, full.max(dark + f32::EPSILON)], ..Light::new(Kind::Spot, curve) },
        maps: vec![
            DMat4::from_translation(from.as_dvec3()),
            DMat4::from_quat(DQuat::from_rotation_arc(DVec3::Z, axis)),
        ],
        solid_angle,
        beam: (dark > 0.0).then(|| Vec2::splat((1.0 - dark * dark).sqrt() / dark)),
    })
}

fn goniometric(source: &Source, file: &Arc<assets::picture::Picture>, tables: &mut Tables) -> Result<Unplaced> {
    let (picture, mean_luminance) = tables.once(Key::new("goniometric diagram").of(file), |tables| {
        let mut image = RgbImage::panorama(file, source.value.is_latitude_longitude);
        image.texels.iter_mut().for_each(|rgb| *rgb = Vec3::splat(rgb.element_sum() / 3.0));
        (image.store(tables, 1.0), image.mean_luminance(|_| 1.0))
    });
    let solid_angle = SPHERE * mean_luminance;
    let curve = emitted(source, power_factor(source, solid_angle), tables)?;
    let swap_y_and_z = DMat4::from_cols(DVec4::X, DVec4::Z, DVec4::Y, DVec4::W);
    let light = Light { picture, ..Light::new(Kind::Goniometric, curve) };
    Ok(Unplaced { light, maps: vec![swap_y_and_z], solid_angle, beam: None })
}

fn projection(
    source: &Source,
    file: &Arc<assets::picture::Picture>,
    degrees: f32,
    tables: &mut Tables,
) -> Result<Unplaced> {
    let image = std::cell::LazyCell::new(|| RgbImage::new(file));
    let picture = tables.once(Key::new("slide").of(file), |tables| image.store(tables, 1.0));
    // The slide's size at unit distance.
    let size = file.size.as_vec2() * (2.0 * (0.5 * degrees.to_radians()).tan() / file.size.min_element() as f32);
    let foreshortening = |uv: Vec2| ((uv - 0.5) * size).extend(1.0).length().powi(-3);
    let key = Key::new("slide's luminance").of(file).and(&[degrees]);
    let solid_angle = size.element_product() * tables.once(key, |_| image.mean_luminance(foreshortening));
    let curve = tables.unit_illuminant(file.space).scaled(scale(source, power_factor(source, solid_angle))?);
    Ok(Unplaced {
        light: Light { picture, ..Light::new(Kind::Projection, curve) },
        maps: vec![DMat4::from_scale(vec2(size.x, -size.y).extend(1.0).as_dvec3())],
        solid_angle,
        beam: Some(Vec2::splat(0.5)),
    })
}
