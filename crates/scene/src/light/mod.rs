//! The `LightSource` and `AreaLightSource` directives. They set their own bits in the scene's features.

mod area;
mod distribution;
mod picture;
mod point;
mod portal;
mod sky;
mod tree;

use crate::colour::{self, Role};
use crate::{Loader, Params, Result};
pub(crate) use area::create as create_area;
use glam::{DMat3, DMat4, DVec3, Vec3};
use std::collections::HashMap;
use std::path::PathBuf;
use whitecap_shading::Features;
use whitecap_shading::light::{InfiniteLight, Lighting};
use whitecap_shading::spectrum::SpectralCurve;

#[derive(Default)]
pub(crate) struct State {
    /// The local lights that shine.
    emitters: Vec<tree::Emitter>,
    /// For each light at infinity, the irradiance that is left for sampling to find.
    irradiances: Vec<f32>,
    area_pictures: HashMap<PathBuf, area::Pattern>,
}

/// All geometry is in place, and the scene's bounds are known.
pub(crate) fn create(
    loader: &mut Loader,
    params: &Params,
    render_from_light: DMat4,
    render_from_world: DMat4,
) -> Result<()> {
    match params.kind.as_str() {
        "point" => point::point(loader, params, render_from_light),
        "spot" => point::spot(loader, params, render_from_light),
        "goniometric" => point::goniometric(loader, params, render_from_light),
        "projection" => point::projection(loader, params, render_from_light),
        "distant" => sky::distant(loader, params, DMat3::from_mat4(render_from_light)),
        "infinite" => sky::infinite(loader, params, DMat3::from_mat4(render_from_light), render_from_world),
        _ => Err(params.unknown_kind(&["point", "spot", "goniometric", "projection", "distant", "infinite"])),
    }
}

/// The last step of a load without errors. `integrator` holds `lightsampler`.
pub(crate) fn finish(loader: &mut Loader, integrator: &Params) -> Result<()> {
    // They differ in their noise only, so the tree stands in for all.
    integrator.choice("lightsampler", "bvh", &["bvh", "power", "uniform", "exhaustive"].map(|name| (name, ())))?;
    let (State { mut emitters, irradiances, .. }, flat) = (std::mem::take(&mut loader.lights), &mut loader.flat);
    if emitters.len() > 1 {
        flat.features |= Features::LIGHT_TREE;
        tree::build(flat, &mut emitters);
        area::share_slots(&mut flat.lights);
    }

    // Walls may hide even the brightest light, so brightness alone never decides.
    let (total, count) = (irradiances.iter().sum::<f32>(), irradiances.iter().filter(|&&e| e > 0.0).count());
    let local_share = match (emitters.len(), count) {
        (0, _) => 0.0,
        (_, 0) => 1.0,
        _ => 0.5,
    };
    let idle_picks = (irradiances.len() - count) as f32 / (count + emitters.len().min(1)).max(1) as f32;
    flat.lighting =
        Lighting { local_share, idle_picks, only_light: emitters.first().map_or(0, |emitter| emitter.light) };
    let mut chosen_below = local_share;
    for (light, irradiance) in flat.infinite_lights.iter_mut().zip(irradiances).filter(|pair| pair.1 > 0.0) {
        light.probability = (1.0 - local_share) * 0.5 * (irradiance / total + 1.0 / count as f32);
        chosen_below += light.probability;
        light.chosen_below = chosen_below;
    }
    Ok(())
}

fn add_infinite(loader: &mut Loader, light: InfiniteLight, irradiance: f32) {
    loader.flat.features |= light.features();
    loader.flat.infinite_lights.push(light);
    loader.lights.irradiances.push(irradiance);
}

/// The spectrum `name`, or else the colour space's white, normalised by luminance and multiplied by `factor` and by
/// the parameter `scale`.
fn emitted(loader: &mut Loader, params: &Params, name: &str, factor: f32) -> Result<SpectralCurve> {
    let curve = match colour::spectrum(loader, params, name, Role::Illuminant)? {
        Some(curve) => curve,
        None => colour::illuminant(loader, params.colour_space),
    };
    let seen = colour::photometric(&loader.flat, curve);
    let factor = if seen > 0.0 { factor / seen } else { 0.0 };
    Ok(SpectralCurve { scale: scale(params, factor * curve.scale)?, ..curve })
}

/// For a light whose radiance comes from an image.
fn refuse_radiance(params: &Params) -> Result<()> {
    params.require(!params.has("L"), "L", "cannot be given together with \"filename\"; use \"scale\" to dim the image")
}

/// The parameter `scale` times `factor`.
fn scale(params: &Params, factor: f32) -> Result<f32> {
    let scale = params.float("scale", 1.0);
    params.require(scale >= 0.0, "scale", "must not be negative")?;
    params.require(scale * factor < 1e30, "scale", "the light is too bright to render; lower it")?;
    Ok(scale * factor)
}

/// The factor that gives a light the `power` or `illuminance` that is asked for, if any, where it has `unscaled`.
fn factor_for(params: &Params, name: &str, unscaled: f32) -> f32 {
    let wanted = params.float(name, -1.0);
    if wanted > 0.0 && unscaled > 0.0 { wanted / unscaled } else { 1.0 }
}

/// The unit vector from the parameter `from` to the parameter `to`.
fn aim(params: &Params) -> Result<DVec3> {
    let aim = params.vec3("to", Vec3::Z).as_dvec3() - params.vec3("from", Vec3::ZERO).as_dvec3();
    aim.try_normalize()
        .ok_or_else(|| params.error("to", "is the same point as \"from\", so the light has no direction"))
}
