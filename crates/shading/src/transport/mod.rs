//! The steps of light transport, from which the reference integrator and the wavefront build their own control flow.

mod film;
mod path;
mod scatterer;
mod shadow;
mod survey;

pub use film::{FilmSample, PixelSums};
pub use path::{Path, Status};
pub use scatterer::{MediumScatterer, Scatterer, SurfaceScatterer};
pub use shadow::Shadow;
pub use survey::Finding;
