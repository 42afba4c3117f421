//! What can go wrong, inside the crate and as the library shows it.

use whitecap_scene::LoadError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Scene(#[from] LoadError),
    #[error("{0}")]
    Gpu(String),
    #[error(transparent)]
    Film(#[from] whitecap_film::Error),
    #[error("{0}")]
    Other(String),
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn gpu(cause: impl ToString) -> Self {
        Self::Gpu(cause.to_string())
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Usage(_) | Self::Film(whitecap_film::Error::Unsuitable(_)) => ErrorKind::Usage,
            Self::Scene(_) => ErrorKind::Scene,
            Self::Gpu(_) => ErrorKind::Gpu,
            Self::Film(whitecap_film::Error::Read { .. } | whitecap_film::Error::Write { .. }) => ErrorKind::File,
            Self::Film(whitecap_film::Error::Denoiser(_)) | Self::Other(_) => ErrorKind::Other,
        }
    }
}

/// A failure, whose message says what went wrong and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) Failure);

impl Error {
    /// The sort of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is out of range, or the request cannot be met as it stands.
    Usage,
    /// The scene, or a file that it names, is missing or wrong.
    Scene,
    /// There is no usable GPU, or it failed.
    Gpu,
    /// An image cannot be read or written.
    File,
    /// Anything else. A later version may give some of these a sort of their own.
    Other,
}
