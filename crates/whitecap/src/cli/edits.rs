//! The flags that edit a loaded scene, and the names and values that `check --list` shows for them.

use super::values;
use crate::error::Result;
use crate::{Description, Edit, Error, Item, ItemKind, Renderer, Scene, Value};
use glam::uvec2;
use std::sync::Arc;
use whitecap_scene::Loaded;
use whitecap_shading::camera::Projection;

/// The kinds of items that have parameters, by the names that `--set` knows them by.
pub const KINDS: [(&str, ItemKind); 5] = [
    ("camera", ItemKind::Camera),
    ("material", ItemKind::Material),
    ("texture", ItemKind::Texture),
    ("light", ItemKind::Light),
    ("medium", ItemKind::Medium),
];

#[derive(clap::Args)]
#[group(id = "edits")]
#[command(next_help_heading = "Edits")]
pub struct Arguments {
    /// Change a material, texture, light or medium, as `check --list` names them. Give it again for more
    #[arg(long, value_name = "NAME.PARAMETER=VALUE")]
    set: Vec<String>,
    /// The camera's lens, which blurs what is out of focus
    #[arg(long, value_name = "RADIUS", value_parser = values::not_negative)]
    lens_radius: Option<f64>,
    /// Focus at this distance, or on what this pixel sees
    #[arg(long, value_name = "DISTANCE|X,Y", value_parser = focus)]
    focus: Option<Focus>,
}

#[derive(Clone, Copy)]
enum Focus {
    Distance(f32),
    Pixel([u16; 2]),
}

fn focus(text: &str) -> Result<Focus, &'static str> {
    let pixel = |_| values::numbers(text).map(Focus::Pixel);
    values::positive(text).map(Focus::Distance).or_else(pixel).map_err(|_| "expected a distance, or a pixel's x,y")
}

impl Arguments {
    pub fn any(&self) -> bool {
        !self.set.is_empty() || self.lens_radius.is_some() || self.focus.is_some()
    }

    pub fn apply(&self, renderer: &mut Renderer) -> Result<()> {
        for assignment in &self.set {
            assign(renderer.scene_mut(), assignment).map_err(|why| refusal(&format!("--set {assignment}"), &why))?;
        }
        let is_realistic = renderer.scene().loaded.view.camera.projection == Projection::Realistic;
        if let Some(focus) = self.focus {
            let distance = match focus {
                Focus::Distance(distance) => distance,
                Focus::Pixel(pixel) => distance_at(renderer, pixel.map(u32::from))?,
            };
            let name = if is_realistic { "focusdistance" } else { "focaldistance" };
            set_camera(renderer, "--focus", name, distance)?;
        }
        match self.lens_radius.map(|radius| radius as f32) {
            // From a radius in metres to a diameter in millimetres.
            Some(radius) if is_realistic => set_camera(renderer, "--lens-radius", "aperturediameter", 2000.0 * radius)?,
            Some(radius) => set_camera(renderer, "--lens-radius", "lensradius", radius)?,
            None => {}
        }
        if self.focus.is_some() && !is_realistic && renderer.scene().loaded.view.camera.lens_radius == 0.0 {
            log::warn!("--focus changes nothing without a lens; add --lens-radius");
        }
        Ok(())
    }
}

/// The loader's error, as one about a flag.
fn refusal(flag: &str, why: &Error) -> Error {
    Error::usage(format!(
        "{flag}: {}",
        why.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
    ))
}

fn set_camera(renderer: &mut Renderer, flag: &str, name: &str, value: f32) -> Result<()> {
    renderer.scene_mut().set(Item::CAMERA, name, Value::Float(value)).map(warn).map_err(|why| refusal(flag, &why))
}

fn warn(warnings: Vec<String>) {
    warnings.iter().for_each(|warning| log::warn!("{}", warning.trim_start_matches("warning: ")));
}

/// How far along the camera's axis the surface is that a pixel sees.
fn distance_at(renderer: &mut Renderer, [x, y]: [u32; 2]) -> Result<f32> {
    let Loaded { flat, view, .. } = &renderer.scene.loaded;
    if !uvec2(x, y).cmplt(view.film.resolution).all() {
        return Err(Error::usage(format!("--focus {x},{y} is outside the frame")));
    }
    let first = renderer.probe.look(flat, view).first_surface(uvec2(x, y));
    let (_, surface) = first.ok_or_else(|| Error::usage(format!("--focus {x},{y} sees no surface")))?;
    let distance = view.camera.placement.object_from_render.point(surface.position).z;
    // Machines round differently, and the parts of one render must agree.
    let distance = format!("{distance:.3e}").parse().expect("a number");
    log::info!("Focused at {distance}");
    Ok(distance)
}

fn assign(scene: &mut Scene, assignment: &str) -> Result<()> {
    let (target, text) = assignment.split_once('=').ok_or_else(|| Error::usage("expected NAME.PARAMETER=VALUE"))?;
    // Names may have dots, and so may parameters.
    let mut splits = target.rmatch_indices('.').map(|(dot, _)| (find(scene, &target[..dot]), &target[dot + 1..]));
    let (item, parameter) = splits
        .find_map(|(item, parameter)| Some((item?, parameter)))
        .ok_or_else(|| Error::usage("no one item has that name; `whitecap check --list` shows the names"))?;

    let current = scene.describe(item)?.parameters.into_iter().find(|(name, _)| name == parameter);
    let mut readings = readings(scene, text);
    let type_of = std::mem::discriminant::<Value>;
    readings.sort_by_key(|value| current.as_ref().is_none_or(|(_, current)| type_of(current) != type_of(value)));
    let mut first_refusal = None;
    for value in readings {
        match scene.edit(item, &Edit::Parameters(vec![(parameter.into(), value)])) {
            Ok(warnings) => {
                warn(warnings);
                return Ok(());
            }
            Err(refusal) => _ = first_refusal.get_or_insert(refusal),
        }
    }
    Err(first_refusal.expect("any text is a string"))
}

/// By `light:0`, by `material:gold`, or by a name that only one item has.
fn find(scene: &Scene, name: &str) -> Option<Item> {
    let (prefix, rest) = name.split_once(':').unwrap_or((name, "0"));
    let qualified = KINDS.iter().find(|(kind, _)| *kind == prefix).and_then(|&(_, kind)| match rest.parse() {
        Ok(index) => Some(Item { kind, index }),
        Err(_) => scene.find(kind, rest).ok(),
    });
    match KINDS.iter().filter_map(|&(_, kind)| scene.find(kind, name).ok()).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => qualified.filter(|_| name.contains(':') || name == "camera"),
    }
}

/// What `text` may mean, the likeliest first. The loader says which of them a parameter takes.
fn readings(scene: &Scene, text: &str) -> Vec<Value> {
    let numbers: Option<Vec<f32>> = values::words(text).map(|word| word.parse().ok()).collect();
    let mut readings = match numbers.unwrap_or_default()[..] {
        [] => Vec::new(),
        [number] => vec![Value::Float(number), Value::Rgb([number; 3])],
        [x, y, z] => vec![Value::Rgb([x, y, z]), Value::Point([x, y, z])],
        ref list => vec![Value::Floats(Arc::new(list.into()))],
    };
    readings.extend(text.parse().ok().map(Value::Integer));
    readings.extend(text.parse().ok().map(Value::Bool));
    readings.extend(text.strip_suffix('K').and_then(|kelvin| kelvin.parse().ok()).map(Value::Blackbody));
    readings.extend((text == "default").then_some(Value::Default));
    if readings.is_empty() {
        readings.extend(scene.find(ItemKind::Texture, text).ok().map(|_| Value::Texture(text.into())));
        readings.extend([Value::String(text.into()), Value::NamedSpectrum(text.into())]);
    }
    readings
}

/// An item's label, name, type and place in the text.
pub fn heading(label: &str, description: &Description) -> String {
    let name = description.name.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
    let place = description.source.as_ref().map_or("by default".into(), |(file, line)| format!("{file}:{line}"));
    format!("{label}{name}: {}, {place}", description.type_name)
}

/// As `--set` takes it, where that is short.
pub fn show(value: &Value) -> String {
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Integer(value) => value.to_string(),
        Value::Float(value) => value.to_string(),
        Value::Rgb([x, y, z]) | Value::Point([x, y, z]) => format!("{x},{y},{z}"),
        Value::Blackbody(kelvin) => format!("{kelvin}K"),
        Value::String(text) | Value::NamedSpectrum(text) | Value::Texture(text) => text.clone(),
        _ => "(a list)".into(),
    }
}
