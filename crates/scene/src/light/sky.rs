//! Lights at infinity.

use super::picture::RgbImage;
use super::{add_infinite, aim, distribution, emitted, factor_for, portal, scale};
use crate::{Loader, Params, Result, colour};
use glam::{DMat3, DMat4, UVec2, Vec3, Vec3Swizzles};
use std::f32::consts::{PI, TAU};
use whitecap_shading::Span;
use whitecap_shading::light::picture::Picture;
use whitecap_shading::light::{InfiniteKind, InfiniteLight};
use whitecap_shading::math::Frame;
use whitecap_shading::math::warp::sphere_from_square;
use whitecap_shading::spectrum::SpectralCurve;

pub(super) fn distant(loader: &mut Loader, params: &Params, render_from_light: DMat3) -> Result<()> {
    let curve = emitted(loader, params, "L", factor_for(params, "illuminance", 1.0))?;
    let frame = Frame::from_z((render_from_light * -aim(params)?).normalize().as_vec3());
    let irradiance = colour::luminance(&loader.flat, curve);
    if irradiance > 0.0 {
        add_infinite(loader, InfiniteLight::new(InfiniteKind::Distant, frame, curve), irradiance);
    }
    Ok(())
}

/// A portal ignores the current transform.
pub(super) fn infinite(
    loader: &mut Loader,
    params: &Params,
    render_from_light: DMat3,
    render_from_world: DMat4,
) -> Result<()> {
    let frame = orthonormal(render_from_light);
    let place = |corner: &Vec3| render_from_world.transform_point3(corner.as_dvec3()).as_vec3();
    let corners: Vec<Vec3> = params.vec3s("portal").iter().map(place).collect();
    if params.string("filename", "").is_empty() {
        let curve = emitted(loader, params, "L", factor_for(params, "illuminance", PI))?;
        if corners.is_empty() {
            add_infinite(loader, InfiniteLight::new(InfiniteKind::Uniform, frame, curve), 0.0);
            return Ok(());
        }
        // pbrt takes a portal's sky for an image, whose illuminance comes out doubled.
        let factor = if params.float("illuminance", -1.0) > 0.0 { 2.0 } else { 1.0 };
        let curve = colour::from_dense(loader, &colour::sampled(&loader.flat, curve));
        return portal::create(loader, params, &corners, curve, |_, flat| {
            let texel = Vec3::ZERO.extend(SpectralCurve::flat(factor).scale);
            Picture { start: Span::append(&mut flat.vectors, [texel]).start, width: 1, height: 1 }
        });
    }
    super::refuse_radiance(params)?;
    let mut image = RgbImage::read(loader, params)?;
    if image.size.x != image.size.y {
        image = image.to_equal_area();
    }
    let mut factor = 1.0;
    if params.float("illuminance", -1.0) > 0.0 {
        // pbrt finds half of the true illuminance, and weighs an EXR's channels in their stored order, blue first.
        let upward = TAU * image.mean(|uv| sphere_from_square(uv).z.max(0.0));
        let is_exr = params.string("filename", "").to_lowercase().ends_with(".exr");
        factor = factor_for(params, "illuminance", image.space.luminance(if is_exr { upward.zyx() } else { upward }));
    }
    let scale = scale(params, factor)?;
    let white = SpectralCurve::from_dense(colour::unit_illuminant(loader, image.space));
    if !corners.is_empty() {
        return portal::create(loader, params, &corners, white, |portal, flat| {
            let towards = |at: UVec2| portal.from_local(portal::texel_direction(at, image.size.x));
            RgbImage::from_fn(image.size, image.space, |at| image.towards(frame.to_local(towards(at))))
                .store(flat, scale)
        });
    }
    let mut light = InfiniteLight::new(InfiniteKind::Image, frame, white);
    light.picture = image.store(&mut loader.flat, scale);
    // A texel's scale is twice its greatest component.
    let irradiance =
        0.5 * PI * colour::luminance(&loader.flat, white) * distribution::build(&mut loader.flat, &mut light);
    add_infinite(loader, light, irradiance);
    Ok(())
}

/// The axes of a map without its scale and shear. A mirror is kept.
fn orthonormal(map: DMat3) -> Frame {
    let z = map.z_axis.normalize();
    let x = map.x_axis.reject_from_normalized(z).normalize();
    let [x, y, z]: [Vec3; 3] = [x, z.cross(x) * map.determinant().signum(), z].map(|axis| axis.as_vec3());
    Frame { x, y, z }
}
