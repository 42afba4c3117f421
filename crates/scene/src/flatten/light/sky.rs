//! Lights at infinity.

use super::picture::{self, RgbImage};
use super::portal::{self, Portal};
use super::{Source, distribution, emitted, power_factor, scale};
use crate::assets;
use crate::diagnostics::Result;
use crate::flatten::spectrum;
use crate::flatten::tables::{Key, Tables, VECTORS};
use crate::model::LightKind;
use glam::{DMat3, DMat4, UVec2, Vec3, Vec3Swizzles};
use std::cell::LazyCell;
use std::f32::consts::{PI, TAU};
use std::sync::Arc;
use whitecap_shading::light::picture::Picture;
use whitecap_shading::light::{InfiniteKind, InfiniteLight};
use whitecap_shading::math::Frame;
use whitecap_shading::math::warp::sphere_from_square;
use whitecap_shading::spectrum::SpectralCurve;

/// A light and the irradiance that is left for sampling to find, unless it is left out for being dark.
pub(super) type Created = Option<(InfiniteLight, f32)>;

pub(super) fn create(source: &Source, render_from_world: DMat4, tables: &mut Tables) -> Result<Created> {
    let render_from_light = DMat3::from_mat4(render_from_world * source.transform.start);
    match &source.value.kind {
        LightKind::Distant { from, to } => {
            let curve = emitted(source, power_factor(source, 1.0), tables)?;
            let towards_light = render_from_light * -(to.as_dvec3() - from.as_dvec3()).normalize();
            let light =
                InfiniteLight::new(InfiniteKind::Distant, Frame::from_z(towards_light.normalize().as_vec3()), curve);
            let irradiance = spectrum::luminance(&tables.flat, curve);
            Ok((irradiance > 0.0).then_some((light, irradiance)))
        }
        LightKind::Sky { image, portal } => {
            let frame = orthonormal(render_from_light);
            let portal =
                portal.map(|corners| Portal::new(corners, render_from_world, &source.declaration)).transpose()?;
            match image {
                Some(file) => image_sky(source, file, frame, portal, tables),
                None => uniform_sky(source, frame, portal, tables),
            }
        }
        _ => Ok(None),
    }
}

fn uniform_sky(source: &Source, frame: Frame, portal: Option<Portal>, tables: &mut Tables) -> Result<Created> {
    let curve = emitted(source, power_factor(source, PI), tables)?;
    let Some(portal) = portal else { return Ok(Some((InfiniteLight::new(InfiniteKind::Uniform, frame, curve), 0.0))) };
    // pbrt takes a portal's sky for an image, whose illuminance comes out doubled.
    let factor = if source.value.power.is_some() { 2.0 } else { 1.0 };
    let curve = tables.dense_curve(&spectrum::sampled(&tables.flat, curve));
    let store = |tables: &mut Tables| {
        let texel = Vec3::ZERO.extend(SpectralCurve::flat(factor).scale);
        Picture { start: tables.store(VECTORS, [texel]).start, width: 1, height: 1 }
    };
    Ok(portal.light(curve, Key::new("uniform portal").and(&[factor]), store, tables))
}

fn image_sky(
    source: &Source,
    file: &Arc<assets::picture::Picture>,
    frame: Frame,
    portal: Option<Portal>,
    tables: &mut Tables,
) -> Result<Created> {
    let image = LazyCell::new(|| RgbImage::panorama(file, source.value.is_latitude_longitude));
    let key = |what| Key::new(what).of(file);
    let mut factor = 1.0;
    if source.value.power.is_some() {
        // pbrt finds half of the true illuminance, and weighs an EXR's channels in their stored order, blue first.
        let upward = tables.once(key("upward light"), |_| TAU * image.mean(|uv| sphere_from_square(uv).z.max(0.0)));
        factor = power_factor(source, file.space.luminance(if source.value.is_exr { upward.zyx() } else { upward }));
    }
    let scale = scale(source, factor)?;
    let white = tables.unit_illuminant(file.space);
    if let Some(portal) = portal {
        let axes = [frame, portal.frame].map(|Frame { x, y, z }| [x, y, z].map(|axis| axis.to_array()));
        let store = |tables: &mut Tables| {
            let image = &*image;
            let towards = |at: UVec2| portal.frame.from_local(portal::texel_direction(at, image.size.x));
            let texel = |at| image.towards(frame.to_local(towards(at)));
            picture::store(image.size, image.space, texel, scale, tables)
        };
        return Ok(portal.light(white, key("portal").and(&[scale]).and(&axes), store, tables));
    }

    let (picture, sampling) = tables.once(key("sky").and(&[scale]), |tables| {
        let picture = match source.value.is_latitude_longitude {
            true => image.store(tables, scale),
            false => picture::store(file.size, file.space, |at| picture::texel_of(file, at), scale, tables),
        };
        (picture, distribution::build(picture, tables))
    });
    let distribution::Sampling { threshold, density, distribution, mean_excess } = sampling;
    let light = InfiniteLight::new(InfiniteKind::Image, frame, white);
    // A texel's scale is twice its greatest component.
    let irradiance = 0.5 * PI * spectrum::luminance(&tables.flat, white) * mean_excess;
    Ok(Some((InfiniteLight { picture, threshold, density, distribution, ..light }, irradiance)))
}

/// The axes of a map without its scale and shear. A mirror is kept.
fn orthonormal(map: DMat3) -> Frame {
    let z = map.z_axis.normalize();
    let x = map.x_axis.reject_from_normalized(z).normalize();
    let [x, y, z]: [Vec3; 3] = [x, z.cross(x) * map.determinant().signum(), z].map(|axis| axis.as_vec3());
    Frame { x, y, z }
}
