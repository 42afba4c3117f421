//! Colour spaces and spectrum parameters.

pub(crate) mod dense;
mod fit;
mod space;

pub(crate) use dense::Dense;
pub use space::ColourSpace;

use crate::params::SpectrumValue;
use crate::spelling::unknown;
use crate::{Loader, Params, Result, files};
use glam::{Vec3, Vec4};
use std::collections::HashMap;
use whitecap_shading::rgb::{NODES, RgbTable};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::spectrum::{DENSE_LEN, SHORTEST_WAVELENGTH, SpectralCurve, Wavelengths};
use whitecap_shading::{NONE, Span};

/// What is in the scene already.
#[derive(Default)]
pub(crate) struct State {
    /// The starts of runs of floats, by their bits.
    runs: HashMap<Vec<u32>, u32>,
    named: HashMap<String, SpectralCurve>,
    illuminants: HashMap<ColourSpace, SpectralCurve>,
    tables: HashMap<ColourSpace, u32>,
}

/// What an RGB value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Albedo,
    Unbounded,
    Illuminant,
}

/// A spectrum whose role is not known yet.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Colour {
    Rgb(ColourSpace, Vec3),
    Curve(SpectralCurve),
}

impl Colour {
    /// The spectrum parameter `name`, if it is given.
    pub fn read(loader: &mut Loader, params: &Params, name: &str) -> Result<Option<Self>> {
        let curve = match params.spectrum(name) {
            None => return Ok(None),
            Some(SpectrumValue::Rgb(rgb)) => {
                params.require(rgb.min_element() >= 0.0, name, "a colour cannot have a negative component")?;
                params.require(rgb.max_element() < 1e30, name, "a colour's components must be below 1e30")?;
                return Ok(Some(Self::Rgb(params.colour_space, rgb)));
            }
            Some(SpectrumValue::Blackbody(kelvin)) => {
                params.require(kelvin > 0.0, name, "a temperature in kelvin must be positive")?;
                Ok(from_dense(loader, &dense::blackbody(kelvin)))
            }
            Some(SpectrumValue::Listed(numbers)) => listed(numbers).map(|dense| from_dense(loader, &dense)),
            Some(SpectrumValue::Named(spectrum)) => named(loader, spectrum),
        };
        curve.map(|curve| Some(Self::Curve(curve))).map_err(|error| params.error(name, error.message))
    }

    pub fn curve(self, loader: &mut Loader, role: Role) -> SpectralCurve {
        match self {
            Self::Rgb(space, rgb) => from_rgb(loader, space, rgb, role),
            Self::Curve(curve) => curve,
        }
    }
}

/// The spectrum parameter `name`, if it is given.
pub(crate) fn spectrum(loader: &mut Loader, params: &Params, name: &str, role: Role) -> Result<Option<SpectralCurve>> {
    let colour = Colour::read(loader, params, name)?;
    if role == Role::Albedo && matches!(colour, Some(Colour::Rgb(_, rgb)) if rgb.max_element() > 1.0) {
        loader.warn(params, name, "a reflectance cannot exceed one, so it is clamped");
    }
    Ok(colour.map(|colour| colour.curve(loader, role)))
}

/// A built-in spectrum, or else the one in the file of this name.
pub(crate) fn named(loader: &mut Loader, name: &str) -> Result<SpectralCurve> {
    if let Some(&curve) = loader.colours.named.get(name) {
        return Ok(curve);
    }
    let dense = match dense::built_in(name) {
        Some(dense) => dense,
        None => {
            let unknown =
                |cause| format!("{cause}, and as a name: {}", unknown("spectrum", name, dense::built_in_names()));
            let path = loader.files.resolve(name).map_err(unknown)?;
            let in_file = |error: crate::diagnostics::Error| format!("in {}: {}", path.display(), error.message);
            parse_file(&loader.files.read(&path)?).map_err(in_file)?
        }
    };
    let curve = from_dense(loader, &dense);
    loader.colours.named.insert(name.into(), curve);
    Ok(curve)
}

/// An `.spd` file: what `listed` takes, with `#` comments.
pub(crate) fn parse_file(bytes: &[u8]) -> Result<Dense> {
    listed(&files::numbers(bytes)?)
}

fn listed(numbers: &[f32]) -> Result<Dense> {
    let (samples @ [_, ..], []) = numbers.as_chunks() else {
        return Err(format!("a spectrum is pairs of wavelength and value, not {} numbers", numbers.len()).into());
    };
    if let Some(pair) = samples.windows(2).find(|pair: &&[[f32; 2]]| pair[0][0] >= pair[1][0]) {
        return Err(format!("wavelengths must increase, but {} follows {}", pair[1][0], pair[0][0]).into());
    }
    let dense = dense::piecewise_linear(samples);
    if dense.iter().all(|value| value.abs() < 1e30) { Ok(dense) } else { Err("values must be below 1e30".into()) }
}

/// Components out of the role's range are clamped.
pub(crate) fn from_rgb(loader: &mut Loader, space: ColourSpace, rgb: Vec3, role: Role) -> SpectralCurve {
    let rgb = rgb.max(Vec3::ZERO);
    let scale = if role == Role::Albedo { 1.0 } else { (2.0 * rgb.max_element()).max(f32::MIN_POSITIVE) };
    let curve = space.exact_albedo((rgb / scale).min(Vec3::ONE)).scaled(scale);
    if role == Role::Illuminant { SpectralCurve { dense: illuminant(loader, space).dense, ..curve } } else { curve }
}

pub(crate) fn from_dense(loader: &mut Loader, dense: &Dense) -> SpectralCurve {
    SpectralCurve::from_dense(shared_floats(loader, dense))
}

/// The start of `values` in the scene's floats, which hold each such run once.
pub(crate) fn shared_floats(loader: &mut Loader, values: &[f32]) -> u32 {
    let bits = values.iter().map(|value| value.to_bits()).collect();
    *loader.colours.runs.entry(bits).or_insert_with(|| Span::append(&mut loader.flat.floats, values.to_vec()).start)
}

/// The space's white light, whose `luminance` is one.
pub(crate) fn illuminant(loader: &mut Loader, space: ColourSpace) -> SpectralCurve {
    let known = loader.colours.illuminants.get(&space).copied();
    let curve = known.unwrap_or_else(|| from_dense(loader, space.illuminant()));
    *loader.colours.illuminants.entry(space).or_insert(curve)
}

/// The start, in the scene's floats, of the space's illuminant, scaled so that the film sees a luminance of one.
pub(crate) fn unit_illuminant(loader: &mut Loader, space: ColourSpace) -> u32 {
    let seen = dense::integrate(&dense::OBSERVER, space.illuminant()).y as f32;
    shared_floats(loader, &space.illuminant().map(|value| value / seen))
}

/// Puts the space's table in the scene, for colours that only shading knows.
pub(crate) fn rgb_table(loader: &mut Loader, space: ColourSpace) -> RgbTable {
    let entries = (0..3 * NODES.pow(3)).map(|index| space.table_entry(index).extend(0.0));
    let table =
        loader.colours.tables.entry(space).or_insert_with(|| Span::append(&mut loader.flat.vectors, entries).start);
    RgbTable(*table)
}

/// The curve at each nanometre.
pub(crate) fn sampled(flat: &FlatScene, curve: SpectralCurve) -> Dense {
    let mut values = dense_part(flat, curve);
    for (index, chunk) in values.chunks_mut(4).enumerate() {
        let wavelengths = Wavelengths(Vec4::new(0.0, 1.0, 2.0, 3.0) + (SHORTEST_WAVELENGTH + 4.0 * index as f32));
        let smooth = wavelengths.sigmoid(curve.coefficients) * curve.scale;
        chunk.iter_mut().zip(smooth.to_array()).for_each(|(value, smooth)| *value *= smooth);
    }
    values
}

fn dense_part(flat: &FlatScene, curve: SpectralCurve) -> Dense {
    let mut values = [1.0; DENSE_LEN];
    if curve.dense != NONE {
        values.copy_from_slice(&flat.floats[curve.dense as usize..][..DENSE_LEN]);
    }
    values
}

/// What a light's scale is divided by: the luminance that the film sees in its spectrum, leaving out an RGB factor.
pub(crate) fn photometric(flat: &FlatScene, curve: SpectralCurve) -> f32 {
    dense::integrate(&dense::OBSERVER, &dense_part(flat, curve)).y as f32
}

/// One for a curve that is one everywhere, and for white light.
pub(crate) fn luminance(flat: &FlatScene, curve: SpectralCurve) -> f32 {
    dense::luminance(&sampled(flat, curve))
}

/// With a margin for a sigmoid's peak between two nanometres.
pub(crate) fn maximum(flat: &FlatScene, curve: SpectralCurve) -> f32 {
    flat_value(curve).unwrap_or_else(|| sampled(flat, curve).into_iter().fold(0.0, f32::max) * 1.001)
}

/// The curve's value, if it is made to be the same at every wavelength.
fn flat_value(curve: SpectralCurve) -> Option<f32> {
    (curve.dense == NONE && curve.coefficients == Vec3::ZERO).then_some(curve.scale / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_light_keeps_the_luminance_of_its_rgb() {
        let (mut loader, rgb) = (Loader::default(), Vec3::new(17.0, 12.0, 4.0));
        let curve = from_rgb(&mut loader, ColourSpace::Srgb, rgb, Role::Illuminant);
        assert!((luminance(&loader.flat, curve) / ColourSpace::Srgb.luminance(rgb) - 1.0).abs() < 1e-3);
        assert!((photometric(&loader.flat, curve) - 106.857).abs() < 1e-3);
    }

    #[test]
    fn greys_are_exact_in_each_role() {
        let grey =
            |value, role| flat_value(from_rgb(&mut Loader::default(), ColourSpace::Srgb, Vec3::splat(value), role));
        assert_eq!([0.0, 0.3, 1.0].map(|value| grey(value, Role::Albedo)), [0.0, 0.3, 1.0].map(Some));
        assert_eq!([0.0, 7.5].map(|value| grey(value, Role::Unbounded)), [0.0, 7.5].map(Some));
    }

    #[test]
    fn equal_spectra_are_stored_once() {
        let mut loader = Loader::default();
        assert_eq!(named(&mut loader, "stdillum-D65").unwrap(), illuminant(&mut loader, ColourSpace::Rec2020));
        assert_eq!(loader.flat.floats.len(), DENSE_LEN);
    }

    #[test]
    fn spectrum_files_are_read_or_refused_with_a_reason() {
        assert_eq!(parse_file(b"\xef\xbb\xbf# lamp\r\n400 1 # blue\r500\t3").unwrap()[90], 2.0);
        for (text, reason) in
            [("", "0 numbers"), ("400 1 500", "3 numbers"), ("500 1 400 1", "400 follows 500"), ("1\nnan", "line 2")]
        {
            assert!(parse_file(text.as_bytes()).unwrap_err().message.contains(reason));
        }
        assert!(named(&mut Loader::default(), "metal-Au-et").unwrap_err().message.contains("\"metal-Au-eta\"?"));
    }
}
