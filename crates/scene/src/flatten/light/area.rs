//! Area lights: one for each primitive.

use super::picture::RgbImage;
use super::tree::Emitter;
use super::{LocalList, Source, emitted, scale};
use crate::assets;
use crate::diagnostics::Result;
use crate::flatten::geometry::EmittingGeometry;
use crate::flatten::spectrum;
use crate::flatten::tables::{Key, Tables};
use crate::model::LightKind;
use glam::{Vec2, vec2};
use rayon::prelude::*;
use std::f32::consts::PI;
use std::sync::Arc;
use whitecap_shading::light::picture::Picture;
use whitecap_shading::light::{Kind, Light};
use whitecap_shading::math::Bounds;
use whitecap_shading::shape::{Geometry, triangle};
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::view::View;
use whitecap_shading::{Features, Scene};

/// An emitter's image, in the scene.
#[derive(Clone, Copy)]
struct Pattern {
    picture: Picture,
    illuminant: SpectralCurve,
    mean_luminance: f32,
    /// Of the texels' scales.
    mean_scale: f32,
}

/// Makes one light for each of the geometry's primitives, unless they are dark. One source may have many geometries.
pub(super) fn add(
    source: &Source,
    geometry: &EmittingGeometry,
    list: &mut LocalList,
    tables: &mut Tables,
) -> Result<()> {
    let LightKind::Area { image, two_sided } = &source.value.kind else { return Ok(()) };
    let surface = tables.flat.geometries[geometry.geometry];
    let pattern = image.as_ref().map(|image| pattern(image, tables));
    let shared = shared_by_all(source, &surface, pattern, *two_sided, tables)?;
    let sides = if *two_sided { 2.0 } else { 1.0 };
    let exitance = PI * sides * pattern.map_or(1.0, |pattern| pattern.mean_luminance);
    let brightness = spectrum::luminance(&tables.flat, shared.curve);
    if brightness * exitance <= 0.0 {
        return Ok(());
    }

    let data = tables.flat.data(&View::default());
    let scene = Scene::new(&data).specialised(Features::ALL);
    let on_primitive = |primitive| {
        let light = describe(scene, &surface, Light { primitive, ..shared });
        let shape = scene.primitives()[primitive].shape(scene);
        let area = shape.map_or(light.area, |shape| shape.nominal_area(scene));
        let factor = source.value.power.filter(|_| area > 0.0).map_or(1.0, |power| power / (exitance * area));
        Light { curve: light.curve.scaled(factor), ..light }
    };
    let mut next = list.lights.len();
    list.lights.par_extend(geometry.primitives.clone().into_par_iter().with_min_len(1024).map(on_primitive));
    while next < list.lights.len() {
        let merged = merge(scene, &mut list.lights[next..]);
        let light = &list.lights[next];
        let texture = pattern.map_or(1.0, |pattern| local_brightness(scene, &surface, light, &pattern));
        let flux = PI * sides * light.area * texture * brightness * (light.curve.scale / shared.curve.scale);
        source.declaration.require(flux < 1e30, "", "the light is too large or too bright to render")?;
        if flux > 0.0 {
            list.emitters.push(emitter(scene, &surface, light, next as u32, flux));
        }
        next += if merged { 2 } else { 1 };
    }
    Ok(())
}

/// What the lights of one geometry have in common.
fn shared_by_all(
    source: &Source,
    surface: &Geometry,
    pattern: Option<Pattern>,
    two_sided: bool,
    tables: &mut Tables,
) -> Result<Light> {
    let mut light = Light::new(Kind::Triangle, emitted(source, 1.0, tables)?);
    if let Some(Pattern { picture, illuminant, .. }) = pattern {
        light = Light { picture, flags: Light::HAS_PICTURE, curve: illuminant.scaled(scale(source, 1.0)?), ..light };
    }
    if two_sided {
        light.flags |= Light::TWO_SIDED;
    }
    if surface.is(Geometry::HAS_ALPHA) {
        light.flags |= if surface.alpha.as_constant() == Some(0.0) { Light::INVISIBLE } else { Light::HAS_ALPHA };
    }
    Ok(light)
}

fn pattern(file: &Arc<assets::picture::Picture>, tables: &mut Tables) -> Pattern {
    tables.once(Key::new("emitter's image").of(file), |tables| {
        let image = RgbImage::new(file);
        let picture = image.store(tables, 1.0);
        let texels = &tables.flat.vectors[picture.start as usize..][..image.texels.len()];
        let mean_scale = (texels.iter().map(|texel| f64::from(texel.w)).sum::<f64>() / texels.len() as f64) as f32;
        let illuminant = tables.unit_illuminant(image.space);
        Pattern { picture, illuminant, mean_luminance: image.mean_luminance(|_| 1.0), mean_scale }
    })
}

/// Fills in the geometry of the light's primitive.
fn describe(scene: Scene, geometry: &Geometry, light: Light) -> Light {
    let primitive = scene.primitives().at(light.primitive);
    if let Some(shape) = primitive.shape(scene) {
        return Light { kind: Kind::Shape, area: shape.area(scene), ..light };
    }
    let vertices = triangle::vertices(scene, primitive.indices);
    let [position, b, c] = vertices.map(|vertex| vertex.position);
    let x = b - position;
    let y = c - position;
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
    let ours = corners(first);
    let theirs = corners(second);
    let unshared = |of: &[_; 3], other: &[_; 3]| {
        let mut alone = (0..3).filter(|&i| !other.contains(&of[i]));
        alone.next().filter(|_| alone.next().is_none())
    };
    let (Some(near), Some(far)) = (unshared(&ours, &theirs), unshared(&theirs, &ours)) else { return false };
    let position = ours[near];
    let x = ours[(near + 1) % 3] - position;
    let y = ours[(near + 2) % 3] - position;
    let mismatch = theirs[far] - position - x - y;
    if mismatch.length() > 2e-4 * x.length().min(y.length()) {
        return false;
    }
    let clearance = first.clearance.max(second.clearance) + mismatch.dot(first.z).abs();
    let whole = Light { kind: Kind::Parallelogram, position, x, y, area: 2.0 * first.area, clearance, ..*first };
    *second = Light { primitive: second.primitive, ..whole };
    *first = whole;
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
