//! Area lights: one for each primitive.

use super::picture::RgbImage;
use super::tree::Emitter;
use super::{emitted, scale};
use crate::{Loader, Params, Result, colour};
use glam::{Vec2, vec2};
use rayon::prelude::*;
use std::f32::consts::PI;
use std::ops::Range;
use whitecap_shading::light::picture::Picture;
use whitecap_shading::light::{Kind, Light};
use whitecap_shading::math::Bounds;
use whitecap_shading::shape::{Geometry, triangle};
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::view::View;
use whitecap_shading::{Features, Scene};

/// An emitter's image, in the scene.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    picture: Picture,
    illuminant: u32,
    mean_luminance: f32,
    /// Of the texels' scales.
    mean_scale: f32,
}

/// Makes one light for each of `primitives`, which are all those of `geometry`, and sets its `first_light`. One
/// directive's `params` may come with many geometries.
pub(crate) fn create(loader: &mut Loader, params: &Params, geometry: u32, primitives: Range<u32>) -> Result<()> {
    if params.kind != "diffuse" {
        return Err(params.unknown_kind(&["diffuse"]));
    }
    let mut model = Light::new(Kind::Triangle, emitted(loader, params, "L", 1.0)?);
    let pattern = pattern(loader, params)?;
    if let Some(Pattern { picture, illuminant, .. }) = pattern {
        (model.picture, model.flags) = (picture, Light::HAS_PICTURE);
        model.curve = SpectralCurve::from_dense(illuminant).scaled(scale(params, 1.0)?);
    }
    let sides = if params.bool("twosided", false) { 2.0 } else { 1.0 };
    model.flags |= if sides > 1.0 { Light::TWO_SIDED } else { 0 };
    let surface = loader.flat.geometries[geometry as usize];
    if surface.is(Geometry::HAS_ALPHA) {
        model.flags |= if surface.alpha.as_constant() == Some(0.0) { Light::INVISIBLE } else { Light::HAS_ALPHA };
    }
    let exitance = PI * sides * pattern.map_or(1.0, |pattern| pattern.mean_luminance);
    let (power, brightness) = (params.float("power", -1.0), colour::luminance(&loader.flat, model.curve));
    if brightness * exitance <= 0.0 {
        return Ok(());
    }

    let data = loader.flat.data(&View::default());
    let scene = Scene::new(&data).specialised(Features::ALL);
    let on_primitive = |primitive| {
        let light = describe(scene, &surface, Light { primitive, ..model });
        let factor = if power > 0.0 && light.area > 0.0 { power / (exitance * light.area) } else { 1.0 };
        Light { curve: light.curve.scaled(factor), ..light }
    };
    let mut lights: Vec<Light> = primitives.into_par_iter().with_min_len(1024).map(on_primitive).collect();
    let first_light = loader.flat.lights.len() as u32;
    let mut next = 0;
    while next < lights.len() {
        let merged = merge(scene, &mut lights[next..]);
        let light = &lights[next];
        let texture = pattern.map_or(1.0, |pattern| local_brightness(scene, &surface, light, &pattern));
        let flux = PI * sides * light.area * texture * brightness * (light.curve.scale / model.curve.scale);
        params.require(flux < 1e30, "", "the light is too large or too bright to render")?;
        if flux > 0.0 {
            loader.lights.emitters.push(emitter(scene, &surface, light, first_light + next as u32, flux));
        }
        next += if merged { 2 } else { 1 };
    }
    loader.flat.features = lights.iter().fold(loader.flat.features, |all, light| all | light.features());
    loader.flat.geometries[geometry as usize].first_light = first_light;
    loader.flat.lights.extend(lights);
    Ok(())
}

fn pattern(loader: &mut Loader, params: &Params) -> Result<Option<Pattern>> {
    if params.string("filename", "").is_empty() {
        return Ok(None);
    }
    super::refuse_radiance(params)?;
    let path = loader.path(params, "filename")?;
    if !loader.lights.area_pictures.contains_key(&path) {
        let image = RgbImage::read(loader, params)?;
        let picture = image.store(&mut loader.flat, 1.0);
        let texels = &loader.flat.vectors[picture.start as usize..];
        let mean_scale = (texels.iter().map(|texel| f64::from(texel.w)).sum::<f64>() / texels.len() as f64) as f32;
        let illuminant = colour::unit_illuminant(loader, image.space);
        let pattern = Pattern { picture, illuminant, mean_luminance: image.mean_luminance(|_| 1.0), mean_scale };
        loader.lights.area_pictures.insert(path.clone(), pattern);
    }
    Ok(Some(loader.lights.area_pictures[&path]))
}

/// Fills in the geometry of the light's primitive.
fn describe(scene: Scene, geometry: &Geometry, light: Light) -> Light {
    let primitive = scene.primitives().at(light.primitive);
    if let Some(shape) = primitive.shape(scene) {
        return Light { kind: Kind::Shape, area: shape.area(scene), ..light };
    }
    let vertices = triangle::vertices(scene, primitive.indices);
    let [position, b, c] = vertices.map(|vertex| vertex.position);
    let (x, y) = (b - position, c - position);
    let area = 0.5 * x.as_dvec3().cross(y.as_dvec3()).length() as f32;
    let middle = triangle::surface(scene, geometry, primitive.indices, 1.0 / 3.0, 1.0 / 3.0);
    if area < 1e-30 || !middle.normal.is_finite() {
        return light;
    }
    let twisted = geometry.is(Geometry::HAS_NORMALS) && vertices.iter().any(|v| v.normal.dot(middle.normal) < 0.0);
    let flags = light.flags | if twisted { Light::TWISTED } else { 0 };
    Light { position, x, y, z: middle.normal, area, clearance: middle.clearance, flags, ..light }
}

/// If the first two lights are plain triangles that make a parallelogram, turns both into it. That halves the tree,
/// and lets one stratified pair of numbers cover the whole.
fn merge(scene: Scene, lights: &mut [Light]) -> bool {
    let [first, second, ..] = lights else { return false };
    let plain = |light: &Light| light.kind == Kind::Triangle && light.area > 0.0 && !light.is(Light::VARYING);
    if !(plain(first) && plain(second) && first.z.dot(second.z) > 0.0) {
        return false;
    }
    let corners =
        |light: &Light| triangle::vertices(scene, scene.primitives().at(light.primitive).indices).map(|v| v.position);
    let (ours, theirs) = (corners(first), corners(second));
    let unshared = |of: &[_; 3], other: &[_; 3]| {
        let mut alone = (0..3).filter(|&i| !other.contains(&of[i]));
        alone.next().filter(|_| alone.next().is_none())
    };
    let (Some(near), Some(far)) = (unshared(&ours, &theirs), unshared(&theirs, &ours)) else { return false };
    let position = ours[near];
    let (x, y) = (ours[(near + 1) % 3] - position, ours[(near + 2) % 3] - position);
    let mismatch = theirs[far] - position - x - y;
    if mismatch.length() > 2e-4 * x.length().min(y.length()) {
        return false;
    }
    let clearance = first.clearance.max(second.clearance) + mismatch.dot(first.z).abs();
    let whole = Light { kind: Kind::Parallelogram, position, x, y, area: 2.0 * first.area, clearance, ..*first };
    (*first, *second) = (whole, Light { primitive: second.primitive, ..whole });
    true
}

/// Gives the second half of each parallelogram the first half's place in the tree.
pub(super) fn share_slots(lights: &mut [Light]) {
    let mut halves = lights.iter_mut().filter(|light| light.kind == Kind::Parallelogram);
    while let (Some(first), Some(second)) = (halves.next(), halves.next()) {
        second.slot = first.slot;
    }
}

/// An estimate of the picture's mean over one light. Part of it is the whole picture's mean, for what the probes miss.
fn local_brightness(scene: Scene, geometry: &Geometry, light: &Light, pattern: &Pattern) -> f32 {
    const PROBES: [Vec2; 4] = [vec2(0.33, 0.33), vec2(0.17, 0.17), vec2(0.67, 0.17), vec2(0.17, 0.67)];
    let mut probed = pattern.mean_scale;
    if light.kind == Kind::Triangle && light.area > 0.0 {
        let indices = scene.primitives().at(light.primitive).indices;
        let uvs = PROBES.map(|probe| triangle::surface(scene, geometry, indices, probe.x, probe.y).uv);
        probed = uvs.iter().map(|uv| light.picture.nearest(scene, vec2(uv.x, 1.0 - uv.y)).0.w).sum::<f32>() / 4.0;
    }
    pattern.mean_luminance * (0.3 + 0.7 * probed / pattern.mean_scale)
}

fn emitter(scene: Scene, geometry: &Geometry, light: &Light, index: u32, flux: f32) -> Emitter {
    let primitive = scene.primitives().at(light.primitive);
    let mut bounds = primitive.bounds(scene);
    if light.kind == Kind::Parallelogram {
        bounds = bounds.union(Bounds::around([light.position + light.x + light.y]));
    }
    let emitter = Emitter::new(index, bounds, flux);
    match primitive.shape(scene) {
        _ if light.is(Light::TWO_SIDED | Light::TWISTED) => emitter,
        Some(shape) => {
            let (axis, cos) = shape.normal_cone(scene, geometry);
            emitter.with_normals(axis, cos)
        }
        None => Emitter { depth: light.z.dot(bounds.centre() - light.position), ..emitter.with_normals(light.z, 1.0) },
    }
}
