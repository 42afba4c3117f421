//! A directive's parameters.
//!
//! Getters never fail: a parameter of the wrong type or length reads as absent. They note each answer that they give,
//! which is how the model learns a part's parameters and their defaults. `Params::problems` later reports the
//! parameters that nothing used. Every number is finite.

use crate::colour::ColourSpace;
use crate::diagnostics::{Diagnostics, Error, Location, Result, Severity, about};
use crate::model::{Declaration, Value};
use crate::spelling::{suggestion, unknown};
use glam::{Vec2, Vec3};
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::Arc;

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
    /// pbrt-v3's, which is upgraded to `Rgb`.
    Xyz,
    Blackbody,
    Spectrum,
    String,
    Texture,
}

impl Type {
    /// Each type's usual spelling comes first.
    pub const NAMES: [(&str, Self); 18] = [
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
        ("xyz", Self::Xyz),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    /// The numbers in one value.
    pub fn width(self) -> usize {
        match self {
            Self::Point2 | Self::Vector2 | Self::Spectrum => 2,
            Self::Point3 | Self::Vector3 | Self::Normal | Self::Rgb | Self::Xyz => 3,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    /// The model shares a grid's.
    Floats(Arc<Vec<f32>>),
    /// Booleans too, as zero and one.
    Integers(Vec<i32>),
    Strings(Vec<String>),
}

impl Values {
    pub fn floats(numbers: impl Into<Vec<f32>>) -> Self {
        Self::Floats(Arc::new(numbers.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Use {
    Unused,
    Used,
    /// It makes no difference, and is not reported.
    Accepted,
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
        self.usage.set(Use::Accepted);
    }

    /// The parser's checks, for a value that did not come from it.
    pub fn check(&self) -> Result<(), String> {
        if let Some(number) = self.floats().iter().find(|number| !number.is_finite()) {
            return Err(format!("expected a finite number, found `{number}`"));
        }
        self.check_width()
    }

    pub fn check_width(&self) -> Result<(), String> {
        let count = self.floats().len();
        let width = self.declared.width();
        if count.is_multiple_of(width) {
            return Ok(());
        }
        Err(format!("{} values take {width} numbers each, but there are {count}", self.declared.name()))
    }

    pub fn floats(&self) -> &[f32] {
        if let Values::Floats(floats) = &self.values { floats } else { &[] }
    }

    pub fn shared_floats(&self) -> Arc<Vec<f32>> {
        if let Values::Floats(floats) = &self.values { floats.clone() } else { Arc::default() }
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
    /// Whether it comes from a pbrt-v3 scene, whose images are mapped differently.
    pub is_v3: bool,
    /// Of two with one name, the first counts.
    pub list: Vec<Param>,
    /// Each name that was asked for, with the value that it got, or with nothing for a look-up in vain.
    answers: RefCell<Vec<(&'static str, Option<Value>)>>,
    failed: Cell<bool>,
    /// What `conclude` is to report.
    warnings: RefCell<Vec<Error>>,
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
        self.answers.borrow_mut().retain(|(name, value)| value.is_none() || !names.contains(name));
    }

    /// Accepts every parameter, for a directive that has been reported as a whole.
    pub fn ignore_all(&self) {
        self.failed.set(true);
    }

    /// Puts the parameter in the declaration with this value, unless a later answer replaces it.
    pub fn note(&self, name: &'static str, value: Value) {
        self.answers.borrow_mut().push((name, Some(value)));
    }

    /// The same, with the value that `other` has.
    pub fn note_as(&self, name: &'static str, other: &str) {
        let value =
            self.answers.borrow().iter().rev().find_map(|answer| answer.1.clone().filter(|_| answer.0 == other));
        self.answers.borrow_mut().push((name, value));
    }

    fn find(&self, name: &'static str, types: &[Type]) -> Option<&Param> {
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
            self.answers.borrow_mut().push((name, None));
        }
        found
    }

    fn single(&self, name: &'static str, types: &[Type]) -> Option<&Param> {
        let param = self.find(name, types)?;
        if param.len() != 1 {
            param.usage.set(Use::NotSingle);
            return None;
        }
        Some(param)
    }

    /// An `integer` is taken too.
    pub fn optional_float(&self, name: &'static str) -> Option<f32> {
        let param = self.single(name, &[Type::Float, Type::Integer])?;
        let value = param.floats().first().copied().unwrap_or_else(|| param.integers()[0] as f32);
        self.note(name, Value::Float(value));
        Some(value)
    }

    pub fn float(&self, name: &'static str, default: f32) -> f32 {
        self.optional_float(name).unwrap_or_else(|| {
            self.note(name, Value::Float(default));
            default
        })
    }

    pub fn integer(&self, name: &'static str, default: i32) -> i32 {
        let value = self.single(name, &[Type::Integer]).map_or(default, |param| param.integers()[0]);
        self.note(name, Value::Integer(value));
        value
    }

    pub fn bool(&self, name: &'static str, default: bool) -> bool {
        let value = self.single(name, &[Type::Bool]).map_or(default, |param| param.integers()[0] != 0);
        self.note(name, Value::Bool(value));
        value
    }

    /// Unlike `string`, it leaves the parameter out of the declaration.
    pub fn optional_string(&self, name: &'static str) -> Option<&str> {
        self.single(name, &[Type::String]).map(|param| &*param.strings()[0])
    }

    /// An empty one is left out of the declaration.
    pub fn string<'a>(&'a self, name: &'static str, default: &'a str) -> &'a str {
        let value = self.optional_string(name).unwrap_or(default);
        if !value.is_empty() {
            self.note(name, Value::String(value.into()));
        }
        value
    }

    /// The meaning of a string that must be one of `choices`.
    pub fn choice<T: Copy>(&self, name: &'static str, default: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string(name, default);
        let found = choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1);
        found.ok_or_else(|| self.error(name, unknown("value", given, choices.iter().map(|choice| choice.0))))
    }

    /// A `point3`, `vector3` or `normal`.
    pub fn vec3(&self, name: &'static str, default: Vec3) -> Vec3 {
        let value = self.single(name, TRIPLES).map_or(default, |param| Vec3::from_slice(param.floats()));
        self.note(name, Value::Point(value.into()));
        value
    }

    /// The name of the texture, if the parameter is one.
    pub fn texture(&self, name: &'static str) -> Option<&str> {
        let texture = &self.single(name, &[Type::Texture])?.strings()[0];
        self.note(name, Value::Texture(texture.clone()));
        Some(texture)
    }

    /// An `Rgb`, a `Blackbody`, a `NamedSpectrum`, or a `Spectrum` of at least one sample.
    pub fn spectrum(&self, name: &'static str) -> Option<Value> {
        const SPECTRA: &[Type] = &[Type::Rgb, Type::Blackbody, Type::Spectrum];
        let param = self.find(name, SPECTRA)?;
        let is_listed = param.declared == Type::Spectrum && !param.floats().is_empty();
        let value = Value::from_param(if is_listed { param } else { self.single(name, SPECTRA)? })?;
        self.note(name, value.clone());
        Some(value)
    }

    /// Of a `float` or an `rgb` parameter. This and the other lists are empty if the parameter is absent.
    pub fn numbers(&self, name: &'static str, declared: Type) -> Arc<Vec<f32>> {
        let numbers = self.find(name, &[declared]).map(Param::shared_floats).unwrap_or_default();
        if !numbers.is_empty() {
            let list = if declared == Type::Rgb { Value::Rgbs } else { Value::Floats };
            self.note(name, list(numbers.clone()));
        }
        numbers
    }

    pub fn floats(&self, name: &'static str) -> Arc<Vec<f32>> {
        self.numbers(name, Type::Float)
    }

    /// This and the lists below are mostly a mesh's, and too long to copy, so the declaration lacks them.
    pub fn integers(&self, name: &'static str) -> &[i32] {
        self.find(name, &[Type::Integer]).map_or(&[], Param::integers)
    }

    pub fn strings(&self, name: &'static str) -> &[String] {
        self.find(name, &[Type::String]).map_or(&[], Param::strings)
    }

    /// Of `point2` or `vector2`.
    pub fn vec2s(&self, name: &'static str) -> Vec<Vec2> {
        let floats = self.find(name, &[Type::Point2, Type::Vector2]).map_or(&[][..], Param::floats);
        floats.chunks_exact(2).map(Vec2::from_slice).collect()
    }

    /// Of `point3`, `vector3` or `normal`.
    pub fn vec3s(&self, name: &'static str) -> Vec<Vec3> {
        self.find(name, TRIPLES).map_or(&[][..], Param::floats).chunks_exact(3).map(Vec3::from_slice).collect()
    }

    /// Where the parameter is, or else the directive.
    pub fn location_of(&self, name: &str) -> Location {
        self.peek(name).map_or(self.location, |param| param.location)
    }

    /// A message at the parameter, or at the directive if `name` is empty or absent.
    pub fn problem(&self, name: &str, message: impl Display) -> Error {
        Error::at(self.location_of(name), about(self.directive, &self.kind, name, message))
    }

    /// Like `problem`, and marks the directive as failed, so that its unused parameters are not reported too.
    pub fn error(&self, name: &str, message: impl Display) -> Error {
        self.failed.set(true);
        self.problem(name, message)
    }

    pub fn warn(&self, name: &str, message: impl Display) {
        self.warnings.borrow_mut().push(self.problem(name, message));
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

    /// Closes a directive: reports its warnings, and its error or else the parameters that it left unused.
    pub fn conclude<T>(&self, result: Result<T>, diagnostics: &mut Diagnostics) -> Option<T> {
        for warning in self.warnings.take() {
            diagnostics.add(Severity::Warning, warning);
        }
        if result.is_err() {
            self.ignore_all();
        }
        let value = diagnostics.check(result.map_err(|error| self.placed(error)));
        // Finding a suggestion is too slow to repeat for a million directives.
        for param in self.list.iter().filter(|param| param.usage.get() == Use::Unused && !self.failed.get()) {
            if !diagnostics.is_new(about(self.directive, &self.kind, &param.name, "")) {
                param.accept();
            }
        }
        for (severity, problem) in self.problems() {
            diagnostics.add(severity, problem);
        }
        value
    }

    /// What is wrong with the parameters that no getter could use.
    pub fn problems(&self) -> impl Iterator<Item = (Severity, Error)> {
        self.list.iter().filter_map(|param| {
            let (severity, problem) = match param.usage.get() {
                Use::Used | Use::Accepted => return None,
                Use::NotSingle => (Severity::Error, format!("takes one value, not {}", param.len())),
                _ if self.failed.get() => return None,
                Use::WrongType(wanted) => {
                    let [given, wanted] = [param.declared, wanted].map(Type::name);
                    (Severity::Warning, format!("unused, because its type is {given}; did you mean {wanted}?"))
                }
                Use::Unused => (Severity::Warning, self.unused(&param.name)),
            };
            Some((severity, Error::at(param.location, about(self.directive, &self.kind, &param.name, problem))))
        })
    }

    /// The names that a getter looked for in vain.
    pub fn missed(&self) -> Vec<&'static str> {
        self.answers.borrow().iter().filter(|(_, value)| value.is_none()).map(|&(name, _)| name).collect()
    }

    /// What to say of a parameter that nothing looked for.
    pub fn unused(&self, name: &str) -> String {
        format!("unused{}", suggestion(name, self.missed().into_iter()))
    }

    /// What the model keeps of the directive's text, once it is read. An empty string counts as no parameter.
    pub fn declaration(&self) -> Declaration {
        let mut parameters: Vec<(&str, Value)> = Vec::new();
        for (name, value) in self.answers.borrow().iter().filter_map(|(name, value)| Some((*name, value.clone()?))) {
            match parameters.iter_mut().find(|earlier| earlier.0 == name) {
                Some(earlier) => earlier.1 = value,
                None => parameters.push((name, value)),
            }
        }
        let used = self.list.iter().filter(|param| param.usage.get() == Use::Used && param.strings() != [""]);
        Declaration {
            directive: self.directive,
            kind: self.kind.clone(),
            location: self.location,
            parameters,
            given: used.map(|param| (param.name.clone(), param.location)).collect(),
            colour_space: self.colour_space,
        }
    }
}

const TRIPLES: &[Type] = &[Type::Point3, Type::Vector3, Type::Normal];
