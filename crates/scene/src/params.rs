//! A directive's parameters.
//!
//! Getters never fail: a parameter of the wrong type or length reads as absent. They note what was asked for and what
//! was used, and `Params::problems` later reports the rest. Every number is finite.

use crate::colour::ColourSpace;
use crate::diagnostics::{Error, Location, Result, Severity};
use crate::spelling::{suggestion, unknown};
use glam::{Vec2, Vec3};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bool,
    Integer,
    Float,
    Point2,
    Vector2,
    Point3,
    Vector3,
    Normal,
    Rgb,
    Blackbody,
    Spectrum,
    String,
    Texture,
}

impl Type {
    /// Each type's usual spelling comes first.
    pub const NAMES: [(&str, Self); 17] = [
        ("float", Self::Float),
        ("integer", Self::Integer),
        ("string", Self::String),
        ("point3", Self::Point3),
        ("point2", Self::Point2),
        ("vector2", Self::Vector2),
        ("vector3", Self::Vector3),
        ("normal", Self::Normal),
        ("bool", Self::Bool),
        ("rgb", Self::Rgb),
        ("blackbody", Self::Blackbody),
        ("spectrum", Self::Spectrum),
        ("texture", Self::Texture),
        ("point", Self::Point3),
        ("vector", Self::Vector3),
        ("normal3", Self::Normal),
        ("color", Self::Rgb),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    /// The numbers in one value.
    pub fn width(self) -> usize {
        match self {
            Self::Point2 | Self::Vector2 | Self::Spectrum => 2,
            Self::Point3 | Self::Vector3 | Self::Normal | Self::Rgb => 3,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    Floats(Vec<f32>),
    /// Booleans too, as zero and one.
    Integers(Vec<i32>),
    Strings(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Use {
    Unused,
    Used,
    WrongType(Type),
    NotSingle,
}

#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub name: String,
    pub declared: Type,
    pub values: Values,
    pub location: Location,
    usage: Cell<Use>,
}

impl Param {
    pub fn new(name: impl Into<String>, declared: Type, values: Values, location: Location) -> Self {
        Self { name: name.into(), declared, values, location, usage: Cell::new(Use::Unused) }
    }

    /// It is not reported if it stays unused.
    pub fn accept(&self) {
        self.usage.set(Use::Used);
    }

    pub fn floats(&self) -> &[f32] {
        if let Values::Floats(floats) = &self.values { floats } else { &[] }
    }

    pub fn integers(&self) -> &[i32] {
        if let Values::Integers(integers) = &self.values { integers } else { &[] }
    }

    pub fn strings(&self) -> &[String] {
        if let Values::Strings(strings) = &self.values { strings } else { &[] }
    }

    /// In values, not numbers.
    fn len(&self) -> usize {
        self.floats().len() / self.declared.width() + self.integers().len() + self.strings().len()
    }
}

/// The ways to write a spectrum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SpectrumValue<'a> {
    Rgb(Vec3),
    /// In kelvin.
    Blackbody(f32),
    /// Wavelength, value, wavelength, value and so on: at least one pair.
    Listed(&'a [f32]),
    /// A built-in spectrum or a file.
    Named(&'a str),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Params {
    /// Such as `Shape`.
    pub directive: &'static str,
    /// Such as `sphere`. For a named material or medium, its `type`.
    pub kind: String,
    /// Of the directive.
    pub location: Location,
    /// The one in force at the directive.
    pub colour_space: ColourSpace,
    /// Of two with one name, the first counts.
    pub list: Vec<Param>,
    /// The names that were asked for in vain, each followed by a space.
    missed: RefCell<String>,
    failed: Cell<bool>,
}

impl Params {
    pub fn new(directive: &'static str, kind: &str, location: Location) -> Self {
        Self { directive, kind: kind.into(), location, ..Self::default() }
    }

    /// The first parameter of this name, whatever its type. It does not count as used.
    pub fn peek(&self, name: &str) -> Option<&Param> {
        self.list.iter().find(|param| param.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.peek(name).is_some()
    }

    /// Accepts parameters that make no difference to the picture.
    pub fn ignore(&self, names: &[&str]) {
        self.list.iter().filter(|param| names.contains(&&*param.name)).for_each(Param::accept);
    }

    /// Accepts every parameter, for a directive that has been reported as a whole.
    pub fn ignore_all(&self) {
        self.failed.set(true);
    }

    fn find(&self, name: &str, types: &[Type]) -> Option<&Param> {
        let mut found = None;
        for param in self.list.iter().filter(|param| param.name == name) {
            if types.contains(&param.declared) {
                param.usage.set(Use::Used);
                found = found.or(Some(param));
            } else if param.usage.get() == Use::Unused {
                param.usage.set(Use::WrongType(types[0]));
            }
        }
        if found.is_none() {
            self.missed.borrow_mut().extend([name, " "]);
        }
        found
    }

    fn single(&self, name: &str, types: &[Type]) -> Option<&Param> {
        let param = self.find(name, types)?;
        if param.len() != 1 {
            param.usage.set(Use::NotSingle);
            return None;
        }
        Some(param)
    }

    /// An `integer` is taken too.
    pub fn optional_float(&self, name: &str) -> Option<f32> {
        let param = self.single(name, &[Type::Float, Type::Integer])?;
        Some(param.floats().first().copied().unwrap_or_else(|| param.integers()[0] as f32))
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.optional_float(name).unwrap_or(default)
    }

    pub fn integer(&self, name: &str, default: i32) -> i32 {
        self.single(name, &[Type::Integer]).map_or(default, |param| param.integers()[0])
    }

    pub fn bool(&self, name: &str, default: bool) -> bool {
        self.single(name, &[Type::Bool]).map_or(default, |param| param.integers()[0] != 0)
    }

    pub fn optional_string(&self, name: &str) -> Option<&str> {
        self.single(name, &[Type::String]).map(|param| &*param.strings()[0])
    }

    pub fn string<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.optional_string(name).unwrap_or(default)
    }

    /// The meaning of a string that must be one of `choices`.
    pub fn choice<T: Copy>(&self, name: &str, default: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string(name, default);
        let found = choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1);
        found.ok_or_else(|| self.error(name, unknown("value", given, choices.iter().map(|choice| choice.0))))
    }

    /// A `point3`, `vector3` or `normal`.
    pub fn vec3(&self, name: &str, default: Vec3) -> Vec3 {
        self.single(name, TRIPLES).map_or(default, |param| Vec3::from_slice(param.floats()))
    }

    /// The name of the texture, if the parameter is one.
    pub fn texture(&self, name: &str) -> Option<&str> {
        self.single(name, &[Type::Texture]).map(|param| &*param.strings()[0])
    }

    pub fn spectrum(&self, name: &str) -> Option<SpectrumValue<'_>> {
        const SPECTRA: &[Type] = &[Type::Rgb, Type::Blackbody, Type::Spectrum];
        let param = self.find(name, SPECTRA)?;
        if param.declared == Type::Spectrum && !param.floats().is_empty() {
            return Some(SpectrumValue::Listed(param.floats()));
        }
        Some(match self.single(name, SPECTRA)?.declared {
            Type::Rgb => SpectrumValue::Rgb(Vec3::from_slice(param.floats())),
            Type::Blackbody => SpectrumValue::Blackbody(param.floats()[0]),
            _ => SpectrumValue::Named(&param.strings()[0]),
        })
    }

    /// This and the other lists are empty if the parameter is absent.
    pub fn floats(&self, name: &str) -> &[f32] {
        self.find(name, &[Type::Float]).map_or(&[], Param::floats)
    }

    pub fn integers(&self, name: &str) -> &[i32] {
        self.find(name, &[Type::Integer]).map_or(&[], Param::integers)
    }

    pub fn strings(&self, name: &str) -> &[String] {
        self.find(name, &[Type::String]).map_or(&[], Param::strings)
    }

    /// Of `point2` or `vector2`.
    pub fn vec2s(&self, name: &str) -> Vec<Vec2> {
        let floats = self.find(name, &[Type::Point2, Type::Vector2]).map_or(&[][..], Param::floats);
        floats.chunks_exact(2).map(Vec2::from_slice).collect()
    }

    /// Of `point3`, `vector3` or `normal`.
    pub fn vec3s(&self, name: &str) -> Vec<Vec3> {
        self.triples(name, TRIPLES)
    }

    pub fn rgbs(&self, name: &str) -> Vec<Vec3> {
        self.triples(name, &[Type::Rgb])
    }

    fn triples(&self, name: &str, types: &[Type]) -> Vec<Vec3> {
        self.find(name, types).map_or(&[][..], Param::floats).chunks_exact(3).map(Vec3::from_slice).collect()
    }

    /// Where the parameter is, or else the directive.
    pub fn location_of(&self, name: &str) -> Location {
        self.peek(name).map_or(self.location, |param| param.location)
    }

    /// `Shape "sphere", parameter "radius": <message>`, or without the parameter if `name` is empty.
    pub fn describe(&self, name: &str, message: impl Display) -> String {
        let Self { directive, kind, .. } = self;
        match name {
            "" => format!("{directive} \"{kind}\": {message}"),
            _ => format!("{directive} \"{kind}\", parameter \"{name}\": {message}"),
        }
    }

    /// An error at the parameter, or at the directive if `name` is empty or absent. See `describe` for the wording.
    pub fn error(&self, name: &str, message: impl Display) -> Error {
        self.failed.set(true);
        Error::at(self.location_of(name), self.describe(name, message))
    }

    /// Puts an error at the directive, unless it has a place already.
    pub fn placed(&self, error: Error) -> Error {
        if error.location.is_some() { error } else { self.error("", error.message) }
    }

    pub fn require(&self, condition: bool, name: &str, message: impl Display) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(name, message)) }
    }

    /// The error for a directive whose `kind` is none of `known`.
    pub fn unknown_kind(&self, known: &[&str]) -> Error {
        self.error("", unknown("type", &self.kind, known.iter().copied()))
    }

    /// Accepts the unused parameters that are in `reported`, and adds the others. Finding a suggestion is too slow to
    /// repeat for a million directives.
    pub fn skip_repeats(&self, reported: &mut HashSet<String>) {
        for param in self.list.iter().filter(|param| param.usage.get() == Use::Unused && !self.failed.get()) {
            if !reported.insert(self.describe(&param.name, "")) {
                param.accept();
            }
        }
    }

    /// What is wrong with the parameters that no getter could use.
    pub fn problems(&self) -> impl Iterator<Item = (Severity, Location, String)> {
        self.list.iter().filter_map(|param| {
            let (severity, problem) = match param.usage.get() {
                Use::Used => return None,
                Use::NotSingle => (Severity::Error, format!("takes one value, not {}", param.len())),
                _ if self.failed.get() => return None,
                Use::WrongType(wanted) => {
                    let (given, wanted) = (param.declared.name(), wanted.name());
                    (Severity::Warning, format!("unused, because its type is {given}; did you mean {wanted}?"))
                }
                Use::Unused => {
                    (Severity::Warning, format!("unused{}", suggestion(&param.name, self.missed.borrow().split(' '))))
                }
            };
            Some((severity, param.location, self.describe(&param.name, problem)))
        })
    }
}

const TRIPLES: &[Type] = &[Type::Point3, Type::Vector3, Type::Normal];
