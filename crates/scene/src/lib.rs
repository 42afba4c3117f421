//! Internal to Whitecap, with no stable API: the scene loader. It knows no back end.
//!
//! `pbrt` reads text into the `model`, and `flatten` turns that into the flat scene's tables. A `Loaded` scene keeps
//! both, so that it can be listed and edited, and flattens again only what an edit touches.

mod assets;
pub mod colour;
mod diagnostics;
mod edit;
mod files;
pub mod film;
mod flatten;
pub mod fuzzing;
pub mod limits;
mod listing;
mod loaded;
mod model;
mod options;
mod pbrt;
mod save;
mod simplify;
mod spelling;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod text;

pub use diagnostics::{Diagnostic, LoadError, Place, Severity};
pub use edit::Edit;
pub use files::Progress;
pub use flatten::{Counts, Spaces};
pub use listing::{Description, Item, ItemKind};
pub use loaded::{Loaded, load};
pub use model::{IntegratorKind, Value};
pub use options::{LoadOptions, LookAt, Overrides, Source};
pub use save::Saved;
