//! Between the parser's parameters and the values that listings give and edits take.

use super::params::{Param, Type, Values};
use crate::diagnostics::{Location, Result};
use crate::model::Value;

impl Value {
    /// As the parser would have made it; nothing for `Default`.
    pub(super) fn to_param(&self, name: &str, location: Location) -> Option<Param> {
        let floats = |numbers: &[f32]| Values::floats(numbers);
        let text = |text: &String| Values::Strings(vec![text.clone()]);
        let (declared, values) = match self {
            Self::Bool(value) => (Type::Bool, Values::Integers(vec![i32::from(*value)])),
            Self::Integer(value) => (Type::Integer, Values::Integers(vec![*value])),
            Self::Float(value) => (Type::Float, floats(&[*value])),
            Self::Floats(values) => (Type::Float, Values::Floats(values.clone())),
            Self::Point(point) => (Type::Point3, floats(point)),
            Self::Points(points) => (Type::Point3, floats(points.as_flattened())),
            Self::Rgb(rgb) => (Type::Rgb, floats(rgb)),
            Self::Rgbs(values) => (Type::Rgb, Values::Floats(values.clone())),
            Self::Blackbody(kelvin) => (Type::Blackbody, floats(&[*kelvin])),
            Self::Spectrum(samples) => (Type::Spectrum, floats(samples.as_flattened())),
            Self::NamedSpectrum(name) => (Type::Spectrum, text(name)),
            Self::String(string) => (Type::String, text(string)),
            Self::Strings(strings) => (Type::String, Values::Strings(strings.clone())),
            Self::Texture(name) => (Type::Texture, text(name)),
            Self::Default => return None,
        };
        Some(Param::new(name, declared, values, location))
    }

    pub(super) fn from_param(param: &Param) -> Option<Self> {
        Some(match (param.declared, param.floats(), param.integers(), param.strings()) {
            (Type::Bool, _, &[value], _) => Self::Bool(value != 0),
            (Type::Integer, _, &[value], _) => Self::Integer(value),
            (Type::Float, &[value], ..) => Self::Float(value),
            (Type::Float, ..) => Self::Floats(param.shared_floats()),
            (Type::Point3 | Type::Vector3 | Type::Normal, &[x, y, z], ..) => Self::Point([x, y, z]),
            (Type::Point3 | Type::Vector3 | Type::Normal, values, ..) => Self::Points(values.as_chunks().0.into()),
            (Type::Rgb, &[red, green, blue], ..) => Self::Rgb([red, green, blue]),
            (Type::Rgb, ..) => Self::Rgbs(param.shared_floats()),
            (Type::Blackbody, &[kelvin], ..) => Self::Blackbody(kelvin),
            (Type::Spectrum, .., [name]) => Self::NamedSpectrum(name.clone()),
            (Type::Spectrum, values, _, []) => Self::Spectrum(values.as_chunks().0.into()),
            (Type::String, .., [string]) => Self::String(string.clone()),
            (Type::String, .., strings) => Self::Strings(strings.into()),
            (Type::Texture, .., [name]) => Self::Texture(name.clone()),
            _ => return None,
        })
    }
}

/// A parameter list in pbrt's syntax, in the order of the text.
pub(crate) fn parse_parameters(text: &str) -> Result<Vec<(String, Value)>> {
    let mut parameters = Vec::new();
    for param in super::parse::parameters(text)?.into_iter().rev() {
        let unfit = || format!("parameter \"{}\": nothing that can be edited takes such a list", param.name);
        parameters.push((param.name.clone(), Value::from_param(&param).ok_or_else(unfit)?));
    }
    Ok(parameters)
}
