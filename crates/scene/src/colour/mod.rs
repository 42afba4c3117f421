//! Colour spaces and spectrum parameters.

use crate::{Loader, Params, Result};
use whitecap_shading::spectrum::SpectralCurve;

#[derive(Default)]
pub(crate) struct State {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColourSpace {
    #[default]
    Srgb,
    DciP3,
    Rec2020,
    Aces2065,
}

impl ColourSpace {
    /// By the names that the `ColorSpace` directive takes.
    pub const NAMES: [(&str, Self); 4] =
        [("srgb", Self::Srgb), ("dci-p3", Self::DciP3), ("rec2020", Self::Rec2020), ("aces2065-1", Self::Aces2065)];
}

/// What an RGB value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Albedo,
    Unbounded,
    Illuminant,
}

/// The spectrum parameter `name`, if it is given.
pub(crate) fn spectrum(loader: &mut Loader, params: &Params, name: &str, role: Role) -> Result<Option<SpectralCurve>> {
    todo!()
}

/// The start, in the scene's floats, of the space's illuminant as a dense spectrum of luminance one.
pub(crate) fn unit_illuminant(loader: &mut Loader, space: ColourSpace) -> u32 {
    todo!()
}
