//! The `MakeNamedMedium` directive.

use crate::{Loader, Params, Result};
use glam::DMat4;
use whitecap_shading::Features;
use whitecap_shading::medium::Medium;

/// The medium, and the features that the scene needs if it is used.
pub(crate) fn create(loader: &mut Loader, params: &Params, render_from_medium: DMat4) -> Result<(Medium, Features)> {
    todo!()
}
