//! A part as the scene gave it: for messages, for listings, and to edit it or write it out.

use crate::colour::ColourSpace;
use crate::diagnostics::{Diagnostics, Error, Location, Result, Severity, about};
use std::fmt::Display;
use std::sync::Arc;

/// A parameter's value, with pbrt's types.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// An `integer`. It serves as a `float` too.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// Several of them, such as a grid's densities.
    Floats(Arc<Vec<f32>>),
    /// A `point3` or a `vector3`.
    Point([f32; 3]),
    /// Several of them, such as a portal's corners.
    Points(Vec<[f32; 3]>),
    /// In the colour space that was in force where the item is defined.
    Rgb([f32; 3]),
    /// Three numbers for each voxel of an `rgbgrid`.
    Rgbs(Arc<Vec<f32>>),
    /// In kelvin.
    Blackbody(f32),
    /// Wavelength in nanometres, and value.
    Spectrum(Vec<[f32; 2]>),
    /// A built-in spectrum or a file.
    NamedSpectrum(String),
    /// A `string`.
    String(String),
    /// Several of them, such as the inputs of a `mix`.
    Strings(Vec<String>),
    /// By its name.
    Texture(String),
    /// In an edit: as if the parameter were not given.
    Default,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Declaration {
    /// Such as `Material`.
    pub directive: &'static str,
    /// Such as `diffuse`.
    pub kind: String,
    pub location: Location,
    /// Every parameter that the part was made from, defaults included.
    pub parameters: Vec<(&'static str, Value)>,
    /// Those that were not left to their defaults, and where they stand.
    pub given: Vec<(String, Location)>,
    /// What its RGB values are in, and whose white it takes for a light's default.
    pub colour_space: ColourSpace,
}

impl Declaration {
    pub fn has(&self, parameter: &str) -> bool {
        self.given.iter().any(|(name, _)| name == parameter)
    }

    pub fn given_parameters(&self) -> impl Iterator<Item = &(&'static str, Value)> {
        self.parameters.iter().filter(|(name, _)| self.has(name))
    }

    /// The parameter that names this texture.
    pub fn naming(&self, texture: &Option<String>) -> &str {
        let wanted = texture.clone().map(Value::Texture);
        self.parameters.iter().find(|(_, value)| Some(value) == wanted.as_ref()).map_or("", |&(name, _)| name)
    }

    /// As if the scene had said so. The part's typed value is the caller's to change.
    pub fn set(&mut self, parameter: &'static str, value: Value) {
        self.parameters.retain(|&(name, _)| name != parameter);
        self.parameters.push((parameter, value));
        self.given.push((parameter.into(), self.location));
    }

    /// An error at the parameter, or at the whole if `parameter` is empty.
    pub fn error(&self, parameter: &str, message: impl Display) -> Error {
        let given = self.given.iter().find(|(name, _)| name == parameter);
        let location = given.map_or(self.location, |&(_, location)| location);
        Error::at(location, about(self.directive, &self.kind, parameter, message))
    }

    pub fn require(&self, condition: bool, parameter: &str, message: impl Display) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(parameter, message)) }
    }

    /// Puts an error at the whole, unless it has a place already.
    pub fn placed(&self, error: Error) -> Error {
        if error.location.is_some() { error } else { self.error("", error.message) }
    }

    pub fn warn(&self, diagnostics: &mut Diagnostics, parameter: &str, message: impl Display) {
        diagnostics.add(Severity::Warning, self.error(parameter, message));
    }
}
