//! pbrt's scene format: from its text to the model, and back. It knows no table.
//!
//! `parse` reads the grammar and `directives` follows the graphics state. `read` turns one directive's parameters into
//! one typed part of the model, with every check that needs nothing else, and is the only place that knows their
//! names and defaults. `v3` rewrites the directives of the version before, and `print` writes the model as text.

mod change;
mod directives;
mod names;
pub(crate) mod params;
pub(crate) mod parse;
mod print;
pub(crate) mod read;
mod resolve;
mod scope;
mod state;
mod v3;
mod value;

pub(crate) use change::Change;
pub(crate) use parse::transforms::{affine, look_at};
pub(crate) use print::print;
pub(crate) use scope::Scope;
pub(crate) use value::parse_parameters;

use crate::diagnostics::{Diagnostics, Severity};
use crate::files;
use crate::model::Model;
use crate::options::Source;
use directives::Directives;

/// A scene as its text has it.
pub(crate) struct Reading {
    /// Where a directive has an error, a default stands in for it, so that the flattener can find the other errors.
    pub model: Model,
    pub scope: Scope,
    /// Of the sources' texts, in order.
    pub sources_hash: u64,
}

/// Reads the scene that `sources` make up, and the files that it names. Nothing comes of a scene without a world.
pub(crate) fn read(sources: &[Source], scope: Scope, diagnostics: &mut Diagnostics) -> Option<Reading> {
    let mut directives = Directives::new(&scope.files, diagnostics);
    let mut parser = parse::Parser::new(&mut directives);
    let hashes: Vec<Option<u64>> = sources.iter().map(|source| parser.parse_source(source)).collect();
    drop(parser);
    let sources_hash = hashes.into_iter().try_fold(0, |all, hash| Some(files::combine(all, hash?)))?;
    directives.close_blocks(Severity::Error);
    if !directives.in_world {
        diagnostics.report("the scene ends before WorldBegin".into());
        return None;
    }
    let mut text = directives.text;
    let v3 = std::mem::take(&mut text.v3);
    let (mut model, scope) = resolve::resolve(text, scope, diagnostics);
    v3::finish(&v3, &mut model, diagnostics);
    Some(Reading { model, scope, sources_hash })
}
