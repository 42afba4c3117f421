//! The `Material` and `MakeNamedMaterial` directives.

use crate::{Loader, Params, Result};
use whitecap_shading::material::Material;

#[derive(Default)]
pub(crate) struct State {}

/// All textures are defined by now. A mix finds its inputs with `Loader::named_material`.
pub(crate) fn create(loader: &mut Loader, params: &Params) -> Result<Material> {
    todo!()
}
