//! From spectra to the curves that shading evaluates.

use super::tables::{FLOATS, Key, Tables, VECTORS};
use crate::colour::{ColourSpace, Dense, dense};
use crate::model::Spectrum;
use glam::{Vec3, Vec4};
use whitecap_shading::NONE;
use whitecap_shading::rgb::{NODES, RgbTable};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::spectrum::{DENSE_LEN, SHORTEST_WAVELENGTH, SpectralCurve, Wavelengths};

/// What an RGB value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Albedo,
    Unbounded,
    Illuminant,
}

impl Tables {
    pub fn curve(&mut self, spectrum: &Spectrum, role: Role) -> SpectralCurve {
        match spectrum {
            Spectrum::Rgb(space, rgb) => self.rgb_curve(*space, *rgb, role),
            Spectrum::Blackbody(kelvin) => self.dense_curve(&dense::blackbody(*kelvin)),
            Spectrum::Samples(samples) => self.dense_curve(&dense::piecewise_linear(samples)),
            Spectrum::Named(_, dense) => {
                self.once(Key::new("named spectrum").of(dense), |tables| tables.dense_curve(dense))
            }
        }
    }

    /// Components out of the role's range are clamped.
    pub fn rgb_curve(&mut self, space: ColourSpace, rgb: Vec3, role: Role) -> SpectralCurve {
        let rgb = rgb.max(Vec3::ZERO);
        let scale = if role == Role::Albedo { 1.0 } else { (2.0 * rgb.max_element()).max(f32::MIN_POSITIVE) };
        let curve = space.exact_albedo((rgb / scale).min(Vec3::ONE)).scaled(scale);
        if role == Role::Illuminant { SpectralCurve { dense: self.illuminant(space).dense, ..curve } } else { curve }
    }

    pub fn dense_curve(&mut self, dense: &Dense) -> SpectralCurve {
        SpectralCurve::from_dense(self.shared_floats(dense))
    }

    /// The start of `values` in the scene's floats, which hold each such run once.
    pub fn shared_floats(&mut self, values: &[f32]) -> u32 {
        self.once(Key::new("floats").and(values), |tables| tables.store(FLOATS, values.iter().copied()).start)
    }

    /// The space's white light, whose `luminance` is one.
    pub fn illuminant(&mut self, space: ColourSpace) -> SpectralCurve {
        self.once(Key::new("illuminant").and(&[space as u8]), |tables| tables.dense_curve(space.illuminant()))
    }

    /// The space's white light, scaled so that the film sees a luminance of one.
    pub fn unit_illuminant(&mut self, space: ColourSpace) -> SpectralCurve {
        self.once(Key::new("unit illuminant").and(&[space as u8]), |tables| {
            let seen = dense::integrate(&dense::OBSERVER, space.illuminant()).y as f32;
            tables.dense_curve(&space.illuminant().map(|value| value / seen))
        })
    }

    /// Puts the space's table in the scene, for colours that only shading knows.
    pub fn rgb_table(&mut self, space: ColourSpace) -> RgbTable {
        let entries = (0..3 * NODES.pow(3)).map(|index| space.table_entry(index).extend(0.0));
        RgbTable(self.once(Key::new("RGB table").and(&[space as u8]), |tables| tables.store(VECTORS, entries).start))
    }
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
        let mut tables = Tables::default();
        let rgb = Vec3::new(17.0, 12.0, 4.0);
        let curve = tables.rgb_curve(ColourSpace::Srgb, rgb, Role::Illuminant);
        assert!((luminance(&tables.flat, curve) / ColourSpace::Srgb.luminance(rgb) - 1.0).abs() < 1e-3);
        assert!((photometric(&tables.flat, curve) - 106.857).abs() < 1e-3);
    }

    #[test]
    fn greys_are_exact_in_each_role() {
        let grey = |value, role| flat_value(Tables::default().rgb_curve(ColourSpace::Srgb, Vec3::splat(value), role));
        assert_eq!([0.0, 0.3, 1.0].map(|value| grey(value, Role::Albedo)), [0.0, 0.3, 1.0].map(Some));
        assert_eq!([0.0, 7.5].map(|value| grey(value, Role::Unbounded)), [0.0, 7.5].map(Some));
    }

    #[test]
    fn equal_spectra_are_stored_once() {
        let mut tables = Tables::default();
        let daylight = tables.dense_curve(&dense::built_in("stdillum-D65").unwrap());
        assert_eq!(daylight, tables.illuminant(ColourSpace::Rec2020));
        assert_eq!(tables.flat.floats.len(), DENSE_LEN);
    }
}
