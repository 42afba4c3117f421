//! Names in a scene. One may be used before it is defined, and a second definition holds from there on.

use crate::diagnostics::{Error, Location};
use crate::spelling::unknown;
use std::collections::HashMap;

/// Numbers the things of one kind in the order in which they are first mentioned.
pub(crate) struct Names<T> {
    numbers: HashMap<String, u32>,
    pub entries: Vec<Entry<T>>,
}

pub(crate) struct Entry<T> {
    pub name: String,
    pub first_mention: Location,
    pub definition: Option<T>,
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), entries: Vec::new() }
    }
}

impl<T> Names<T> {
    pub fn mention(&mut self, name: &str, location: Location) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| self.add(name, location))
    }

    fn add(&mut self, name: &str, location: Location) -> u32 {
        let number = self.entries.len() as u32;
        self.entries.push(Entry { name: name.into(), first_mention: location, definition: None });
        self.numbers.insert(name.into(), number);
        number
    }

    /// Whether the name had a definition already.
    pub fn define(&mut self, name: &str, location: Location, definition: T) -> bool {
        let mut number = self.mention(name, location);
        let again = self.entries[number as usize].definition.is_some();
        if again {
            number = self.add(name, location);
        }
        self.entries[number as usize].definition = Some(definition);
        again
    }

    /// An error for each name that was never defined.
    pub fn undefined(&self, what: &str) -> impl Iterator<Item = Error> {
        let defined = || self.entries.iter().filter(|entry| entry.definition.is_some()).map(|entry| &*entry.name);
        let missing = self.entries.iter().filter(|entry| entry.definition.is_none()).take(crate::limits::MESSAGES);
        missing.map(move |entry| Error::at(entry.first_mention, unknown(what, &entry.name, defined())))
    }
}

/// For textures and materials, which find one another by name: gives each further definition a name of its own.
#[derive(Default)]
pub(crate) struct Aliases {
    /// How often each name has been defined again.
    versions: HashMap<String, u32>,
}

impl Aliases {
    pub fn redefine(&mut self, name: &str) {
        *self.versions.entry(name.into()).or_default() += 1;
    }

    pub fn current(&self, name: &str) -> String {
        self.versions.get(name).map_or_else(|| name.into(), |again| format!("{name} (definition {})", again + 1))
    }

    pub fn apply(&self, names: &mut [String]) {
        if !self.versions.is_empty() {
            names.iter_mut().for_each(|name| *name = self.current(name));
        }
    }
}
