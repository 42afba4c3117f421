//! Internal to Whitecap, with no stable API: images, their files, comparison and CPU denoisers.
//!
//! This crate knows no scene and no back end: it starts from a render's sums, or from a file.

pub mod adaptive;
pub mod checkpoint;
pub mod compare;
pub mod denoise;
pub mod display;
pub mod file;
pub mod ids;
mod image;
pub mod merge;
mod sums;

pub use image::{Channel, Header, Image, Precision, Window, channels};
pub use sums::Sums;

use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: String },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: String },
    /// The images are sound, but not fit for what was asked of them.
    #[error("{0}")]
    Unsuitable(String),
    #[error("{0}")]
    Denoiser(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong inside a file, before its name is attached.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    pub fn reading(path: &Path, cause: impl ToString) -> Self {
        Self::Read { path: path.into(), cause: cause.to_string() }
    }

    pub fn writing(path: &Path, cause: impl ToString) -> Self {
        Self::Write { path: path.into(), cause: cause.to_string() }
    }
}
