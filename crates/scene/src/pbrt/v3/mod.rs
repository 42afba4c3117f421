//! pbrt-v3's directives, rewritten as those of pbrt-v4 that draw the same picture, or the nearest.
//!
//! A spelling that only v3 has is upgraded wherever it stands. But where one text means two things, such as the strength
//! of a blackbody or the reach of `TransformEnd`, the scene's version decides, and that is settled at `WorldBegin`.

mod colour;
mod light;
mod material;
mod settings;
mod shape;
mod texture;

pub(super) use settings::finish;

use super::directives::Directives;
use super::params::{Param, Params, Type};
use crate::diagnostics::{Location, Severity};
use crate::model::{MaterialId, Value, Version};
use std::collections::HashMap;
use std::fmt::Display;

#[derive(Default)]
pub(super) struct State {
    pub version: Version,
    /// Where the first of v3's spellings stands.
    pub first_spelling: Option<Location>,
    has_image_film: bool,
    is_direct_lighting: bool,
    has_physical_exposure: bool,
    /// Each material as it was written, for the shapes that override its parameters.
    pub written_materials: HashMap<MaterialId, Params>,
    /// What a material's opacity makes of its shapes' alpha.
    pub opacities: HashMap<MaterialId, Value>,
    /// By the name of a spectrum texture, a float texture of its brightness.
    greys: HashMap<String, Value>,
    spectrum_files: HashMap<String, Option<Vec<f32>>>,
    helpers: usize,
    /// Of the textures that are being copied.
    depth: usize,
}

/// One directive, while it is rewritten.
pub(super) struct Upgrade<'a, 'd> {
    scene: &'a mut Directives<'d>,
    params: &'a mut Params,
}

impl<'d> Directives<'d> {
    /// Whether v3's rules hold.
    pub fn is_v3(&self) -> bool {
        self.text.v3.version.is_v3
    }

    /// Brings any directive's parameters to v4's types. The result's methods do the rest.
    pub fn upgrade<'a>(&'a mut self, params: &'a mut Params) -> Upgrade<'a, 'd> {
        params.is_v3 = self.is_v3();
        let mut upgrade = Upgrade { scene: self, params };
        upgrade.spectra();
        upgrade.drop_undefined_textures();
        upgrade
    }

    /// At `WorldBegin`. A v3 file has to end with `WorldEnd`, which v4 refuses.
    pub fn settle_version(&mut self, ends_with_world_end: bool, location: Location) {
        let state = &mut self.text.v3;
        let (is_v3, evidence) = match self.text.settings.contains_key("Film") {
            true if state.has_image_film => (true, "its Film is \"image\""),
            true => (false, "its Film is one of pbrt-v4's"),
            false if ends_with_world_end => (true, "it ends with WorldEnd"),
            false if state.first_spelling.is_some() => (true, "its settings have pbrt-v3's names"),
            false => (false, "it has no sign of pbrt-v3"),
        };
        state.version = Version { is_v3, evidence };
        if is_v3 {
            state.first_spelling.get_or_insert(location);
            let default = || Params::new("Integrator", "path", Location::default());
            self.text.settings.entry("Integrator").or_insert_with(default);
            let mut media = std::mem::take(&mut self.text.media);
            media.definitions_mut().for_each(|(medium, _)| self.upgrade(&mut medium.params).medium());
            self.text.media = media;
        }
    }

    /// Whether to go on without something that is not defined, as v3 does. It warns if so.
    pub fn forgives_undefined(&mut self, is_defined: bool, what: &str, name: &str, location: Location) -> bool {
        let forgives = self.is_v3() && !is_defined;
        if forgives {
            self.warn(location, format!("the {what} \"{name}\" is not defined, and is ignored as in pbrt-v3"));
        }
        forgives
    }
}

impl Upgrade<'_, '_> {
    fn is_v3(&self) -> bool {
        self.params.is_v3
    }

    fn note(&mut self, location: Location) {
        self.scene.text.v3.first_spelling.get_or_insert(location);
    }

    fn warn(&mut self, name: &str, message: impl Display) {
        self.scene.diagnostics.add(Severity::Warning, self.params.problem(name, message));
    }

    fn substitute(&mut self, name: &str, message: impl Display) {
        self.scene.diagnostics.add(Severity::Substitution, self.params.problem(name, message));
    }

    fn rename_kind(&mut self, old: &[&str], new: &str) -> bool {
        let matches = old.contains(&&*self.params.kind);
        if matches {
            self.note(self.params.location);
            self.params.kind = new.into();
        }
        matches
    }

    fn take(&mut self, name: &str) -> Option<Param> {
        let param = self.params.list.remove(self.params.list.iter().position(|param| param.name == name)?);
        self.params.list.retain(|duplicate| duplicate.name != name);
        self.note(param.location);
        Some(param)
    }

    fn peek(&self, name: &str) -> Option<Value> {
        self.params.peek(name).and_then(Value::from_param).map(|value| match value {
            Value::Integer(number) => Value::Float(number as f32),
            other => other,
        })
    }

    fn take_value(&mut self, name: &str) -> Option<Value> {
        let value = self.peek(name);
        self.take(name);
        value
    }

    fn take_float(&mut self, name: &str) -> Option<f32> {
        if let Value::Float(number) = self.take_value(name)? { Some(number) } else { None }
    }

    fn remove(&mut self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.take(name));
    }

    fn rename(&mut self, old: &str, new: &str) {
        if let Some(mut param) = self.take(old) {
            param.name = new.into();
            self.params.list.push(param);
        }
    }

    fn set(&mut self, name: &str, value: Value) {
        let location = self.params.location_of(name);
        self.params.list.retain(|old| old.name != name);
        self.params.list.extend(finite(value).to_param(name, location));
    }

    /// Where v3's default is not v4's.
    fn set_default(&mut self, name: &str, value: Value) {
        if !self.params.has(name) {
            self.set(name, value);
        }
    }

    /// The name and the parameters of a texture or a material that this directive needs besides itself.
    fn helper(&mut self, directive: &'static str, kind: &str, values: Vec<(&str, Value)>) -> (String, Params) {
        let location = self.params.location;
        let mut params = Params::new(directive, kind, location);
        params.is_v3 = self.is_v3();
        params.list.extend(values.into_iter().filter_map(|(name, value)| finite(value).to_param(name, location)));
        params.list.iter().for_each(Param::accept);
        (self.helper_name(), params)
    }

    fn helper_name(&mut self) -> String {
        self.scene.text.v3.helpers += 1;
        format!("upgrade {}", self.scene.text.v3.helpers)
    }

    fn drop_undefined_textures(&mut self) {
        const NUMBERS: [&str; 6] = ["alpha", "bumpmap", "roughness", "uroughness", "vroughness", "sigma"];
        if !self.is_v3() {
            return;
        }
        let scene = &mut *self.scene;
        self.params.list.retain(|param| {
            let (Type::Texture, [name]) = (param.declared, param.strings()) else { return true };
            let is_defined = scene.texture_named(name, true).is_some()
                || !NUMBERS.contains(&&*param.name) && scene.texture_named(name, false).is_some();
            !scene.forgives_undefined(is_defined, "texture", name, param.location)
        });
    }
}

/// The readers count on finite numbers, which a product of two need not be.
fn finite(value: Value) -> Value {
    let bounded = |number: f32| if number.is_nan() { 0.0 } else { number.clamp(f32::MIN, f32::MAX) };
    match value {
        Value::Float(number) => Value::Float(bounded(number)),
        Value::Rgb(rgb) => Value::Rgb(rgb.map(bounded)),
        Value::Point(point) => Value::Point(point.map(bounded)),
        Value::Points(points) => Value::Points(points.into_iter().map(|point| point.map(bounded)).collect()),
        other => other,
    }
}

fn text(text: &str) -> Value {
    Value::String(text.into())
}

fn grey(value: f32) -> Value {
    Value::Rgb([value; 3])
}
