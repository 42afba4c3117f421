//! The `Texture` directive, and parameters that may be textures.

use crate::colour::Role;
use crate::{Loader, Params, Result};
use glam::DMat4;
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::texture::{FloatSlot, SpectrumSlot};

#[derive(Default)]
pub(crate) struct State {}

/// Float and spectrum textures have separate names, and no name is defined twice.
pub(crate) struct Definition {
    pub name: String,
    pub is_float: bool,
    pub params: Params,
    pub render_from_texture: DMat4,
}

/// Takes all of the scene's textures, in file order, before any slot is asked for. Each is closed with
/// `Loader::conclude`.
pub(crate) fn define(loader: &mut Loader, definitions: Vec<Definition>) {
    todo!()
}

pub(crate) fn float_slot(loader: &mut Loader, params: &Params, name: &str, default: f32) -> Result<FloatSlot> {
    todo!()
}

pub(crate) fn spectrum_slot(
    loader: &mut Loader,
    params: &Params,
    name: &str,
    role: Role,
    default: SpectralCurve,
) -> Result<SpectrumSlot> {
    todo!()
}
