//! Errors and warnings. They are collected rather than printed, so that one run can report them all.

use crate::{LoadError, limits};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer};
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;

/// A byte in one of the scene's text files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub file: u32,
    pub offset: usize,
}

/// What stops one directive. Without a location, it is reported at the directive.
#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub message: String,
    pub location: Option<Location>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn at(location: Location, message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), location: Some(location) }
    }

    /// The same error, at `location` unless it has a place already.
    pub fn or_at(self, location: Location) -> Self {
        Self { location: self.location.or(Some(location)), ..self }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { message, location: None }
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    /// A warning that something else is rendered than the scene asks for. Show it even when asked to be quiet.
    Substitution,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: String,
    /// Both count from one; columns count characters.
    pub line: usize,
    pub column: usize,
    /// The line, or the part around the column if it is long.
    pub source_line: String,
    /// The bytes of `source_line` to underline.
    pub highlight: std::ops::Range<usize>,
}

impl Diagnostic {
    /// As a compiler would print it, with or without ANSI colours.
    pub fn render(&self, coloured: bool) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning | Severity::Substitution => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(place) = &self.place {
            let snippet = annotate_snippets::Snippet::source(&place.source_line)
                .line_start(place.line)
                .annotation(AnnotationKind::Primary.span(place.highlight.clone()));
            // A snippet that names its file counts the column itself, which is wrong once a line is cut.
            group = if place.source_line[..place.highlight.start].chars().count() + 1 == place.column {
                group.element(snippet.path(&place.file))
            } else {
                group.element(Origin::path(&place.file).line(place.line).char_column(place.column)).element(snippet)
            };
        }
        if coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.render(false))
    }
}

/// The problems found so far, and the texts that their locations point into.
#[derive(Default)]
pub(crate) struct Diagnostics {
    files: Vec<(String, Rc<String>)>,
    found: Vec<(Option<Location>, Severity, String)>,
    /// Where each message has been reported.
    seen: HashMap<String, Vec<Option<Location>>>,
    errors: usize,
}

impl Diagnostics {
    /// Returns the file's number in locations.
    pub fn add_file(&mut self, name: String, text: Rc<String>) -> u32 {
        self.files.push((name, text));
        self.files.len() as u32 - 1
    }

    /// Exporters repeat a mistake for every object, so a warning is kept once, and an error for its first few places.
    pub fn add(&mut self, severity: Severity, location: Option<Location>, message: String) {
        let is_error = severity == Severity::Error;
        let kept = if is_error { self.errors } else { self.found.len() - self.errors };
        if kept >= limits::MESSAGES {
            return;
        }
        let places = self.seen.entry(message.clone()).or_default();
        if places.len() < if is_error { 10 } else { 1 } && !places.contains(&location) {
            places.push(location);
            self.errors += usize::from(is_error);
            self.found.push((location, severity, message));
        }
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// The warnings, if there is no error. With `strict`, they are errors too.
    pub fn verdict(self, strict: bool) -> Result<Vec<Diagnostic>, LoadError> {
        let mut diagnostics = self.finish();
        for warning in diagnostics.iter_mut().filter(|found| strict && found.severity != Severity::Note) {
            warning.severity = Severity::Error;
        }
        let has_failed = diagnostics.iter().any(|found| found.severity == Severity::Error);
        if has_failed { Err(LoadError { diagnostics }) } else { Ok(diagnostics) }
    }

    /// In the order of the files and their lines.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|&(location, ..)| location);
        // Lines are counted on from the previous message, so each file is scanned once.
        let (mut counted, mut line, mut line_start) = (Location::default(), 1, 0);
        let mut place = |location: Location| {
            let (name, text) = self.files.get(location.file as usize)?;
            if location.file != counted.file {
                (counted.offset, line, line_start) = (0, 1, 0);
            }
            for (offset, _) in text[counted.offset..location.offset].match_indices('\n') {
                (line, line_start) = (line + 1, counted.offset + offset + 1);
            }
            counted = location;
            Some(Place::new(name, line, &text[line_start..location.offset], &text[location.offset..]))
        };
        let resolve = |(location, severity, message): (Option<Location>, _, _)| Diagnostic {
            severity,
            message,
            place: location.and_then(&mut place),
        };
        self.found.into_iter().map(resolve).collect()
    }
}

impl Place {
    fn new(file: &str, line: usize, before: &str, after: &str) -> Self {
        /// A whole mesh can be on one line.
        const CONTEXT: usize = 100;
        let column = before.chars().count() + 1;
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..];
        let after = after[..after.floor_char_boundary(CONTEXT)].lines().next().unwrap_or("");
        let token = match after.strip_prefix('"') {
            Some(rest) => rest.find('"').map(|end| end + 2),
            None => after.find(char::is_whitespace),
        };
        let highlight = before.len()..before.len() + token.unwrap_or(after.len());
        Self { file: file.into(), line, column, source_line: format!("{before}{after}"), highlight }
    }
}
