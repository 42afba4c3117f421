//! What every part of the loader works with.

use crate::diagnostics::{Diagnostics, Error, Result, Severity};
use crate::files::Files;
use crate::params::Params;
use crate::spelling::unknown;
use crate::{LoadOptions, colour, light, limits, material, texture};
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use whitecap_shading::scene::FlatScene;

#[derive(Default)]
pub(crate) struct Loader {
    pub flat: FlatScene,
    /// The caller's, with the scene's `Option` directives applied.
    pub options: LoadOptions,
    pub files: Arc<Files>,
    pub diagnostics: Diagnostics,
    pub unused_parameters: HashSet<String>,
    /// Whether pbrt-v3's spellings have been met.
    pub is_upgraded: bool,
    pub named_materials: HashMap<String, NamedMaterial>,
    /// The named materials that are being created, outermost first.
    pub open_materials: Vec<String>,

    pub colours: colour::State,
    pub pictures: crate::picture::State,
    pub textures: texture::State,
    pub materials: material::State,
    pub lights: light::State,
}

/// A name may be used before its definition, so materials are created when first needed.
#[derive(Clone)]
pub(crate) enum NamedMaterial {
    Defined(Rc<Params>),
    Created(Result<u32>),
}

impl NamedMaterial {
    pub fn definition(&self) -> Option<Rc<Params>> {
        if let Self::Defined(params) = self { Some(params.clone()) } else { None }
    }
}

impl Loader {
    /// Records an error and carries on. Most code returns its errors instead.
    pub fn report(&mut self, error: Error) {
        self.diagnostics.add(Severity::Error, error.location, error.message);
    }

    /// A warning at the parameter `name`, or at the directive if that is empty.
    pub fn warn(&mut self, params: &Params, name: &str, message: impl Display) {
        self.diagnostics.add(Severity::Warning, Some(params.location_of(name)), params.describe(name, message));
    }

    /// Like `warn`, where something else is rendered than was asked for. Images record it.
    pub fn substitute(&mut self, params: &Params, name: &str, message: impl Display) {
        self.diagnostics.add(Severity::Substitution, Some(params.location_of(name)), params.describe(name, message));
    }

    /// Closes a directive: reports its error, or else the parameters that it left unused.
    pub fn conclude<T>(&mut self, params: &Params, result: Result<T>) -> Option<T> {
        let value = match result {
            Ok(value) => Some(value),
            Err(error) => {
                params.ignore_all();
                self.report(params.placed(error));
                None
            }
        };
        params.skip_repeats(&mut self.unused_parameters);
        for (severity, location, message) in params.problems() {
            self.diagnostics.add(severity, Some(location), message);
        }
        value
    }

    /// The existing file that the string parameter `name` must name. Read it with `self.files.read`.
    pub fn path(&self, params: &Params, name: &str) -> Result<PathBuf> {
        match params.string(name, "") {
            "" => Err(params.error(name, "a file name is needed")),
            given => self.files.resolve(given).map_err(|cause| params.error(name, cause)),
        }
    }

    /// The contents of that file.
    pub fn read(&self, params: &Params, name: &str) -> Result<Vec<u8>> {
        self.files.read(&self.path(params, name)?).map_err(|cause| params.error(name, cause))
    }

    /// Creates a material, and returns its index in the scene's materials.
    pub fn add_material(&mut self, params: &Params) -> Result<u32> {
        let created = material::create(self, params)?;
        self.flat.materials.push(created);
        Ok(self.flat.materials.len() as u32 - 1)
    }

    /// The index of a named material. Cycles and deep nesting are errors.
    pub fn named_material(&mut self, name: &str) -> Result<u32> {
        let params = match self.named_materials.get(name).cloned() {
            Some(NamedMaterial::Defined(params)) => params,
            Some(NamedMaterial::Created(created)) => return created,
            None => return Err(unknown("material", name, self.named_materials.keys().map(String::as_str)).into()),
        };
        if self.open_materials.iter().any(|open| open == name) {
            let cycle = format!("{} -> {name}", self.open_materials.join(" -> "));
            return Err(params.error("materials", format!("the material contains itself, in a cycle: {cycle}")));
        }
        if self.open_materials.len() >= limits::MATERIAL_DEPTH {
            let message = format!("mixes are nested past the limit of {}", limits::MATERIAL_DEPTH);
            return Err(params.error("materials", message));
        }
        self.open_materials.push(name.into());
        let created = self.add_material(&params).map_err(|error| params.placed(error));
        self.open_materials.pop();
        self.conclude(&params, created.clone());
        self.named_materials.insert(name.into(), NamedMaterial::Created(created.clone()));
        created
    }
}
