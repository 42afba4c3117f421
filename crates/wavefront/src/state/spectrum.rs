//! A spectrum as path state holds it. A GPU's shading waits for memory, so there it takes half the bytes.

use glam::IVec4;
use whitecap_shading::math::floor;
use whitecap_shading::spectrum::Spectrum;

/// The host lays out a GPU's columns too, so its own kind must be the larger.
#[cfg(not(target_arch = "nvptx64"))]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct StoredSpectrum(Spectrum);
#[cfg(target_arch = "nvptx64")]
pub(super) type StoredSpectrum = PackedSpectrum;

#[cfg(not(target_arch = "nvptx64"))]
impl StoredSpectrum {
    #[inline(always)]
    pub fn new(spectrum: Spectrum, _wavelength: f32) -> Self {
        Self(spectrum)
    }

    #[inline(always)]
    pub fn get(self) -> Spectrum {
        self.0
    }
}

/// Four signed 14-bit mantissas that share an exponent. The error is at most 2⁻¹² of the largest value.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct PackedSpectrum([i32; 2]);

/// The largest value is at least 2 to this power, in steps of its mantissa.
const LEADING_BIT: i32 = 12;
const LARGEST_MANTISSA: f32 = 8191.0;
/// Biased, as in a float.
const EXPONENT_OF_ONE: i32 = 127;
const EXPONENT_OF_NAN: i32 = 255;

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent + EXPONENT_OF_ONE).cast_unsigned() << 23)
}

impl PackedSpectrum {
    /// The low bits of the path's `wavelength` decide the rounding. Otherwise a flat spectrum would round the same way in
    /// every sample, and the picture would differ from the CPU's.
    #[inline(always)]
    pub fn new(spectrum: Spectrum, wavelength: f32) -> Self {
        /// Adding this rounds a small number to an integer, in the low bits of the sum.
        const ROUNDER: f32 = (3 << 22) as f32;
        let bits = |values: Spectrum| IVec4::from_array(values.to_array().map(|value| value.to_bits().cast_signed()));
        let exponent = (bits(spectrum.abs()).max_element() >> 23).max(LEADING_BIT + 1);
        let dither = wavelength * 4096.0 - floor(wavelength * 4096.0) - 0.5;
        let steps = spectrum * power_of_two(EXPONENT_OF_ONE + LEADING_BIT - exponent) + dither;
        let mantissas = bits(steps.min(Spectrum::splat(LARGEST_MANTISSA)) + ROUNDER) & 0x3fff;
        Self([
            mantissas.x << 18 | mantissas.y << 4 | exponent >> 4,
            mantissas.z << 18 | mantissas.w << 4 | exponent & 0xf,
        ])
    }

    #[inline(always)]
    pub fn get(self) -> Spectrum {
        let Self([first, second]) = self;
        let exponent = (first & 0xf) << 4 | second & 0xf;
        let mantissas = IVec4::new(first, first << 14, second, second << 14) >> 18_i32;
        let step = power_of_two(exponent - EXPONENT_OF_ONE - LEADING_BIT);
        mantissas.as_vec4() * if exponent == EXPONENT_OF_NAN { f32::NAN } else { step }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use whitecap_shading::sampler::Rng;

    fn rounded(spectrum: Spectrum, rng: &mut Rng) -> Spectrum {
        PackedSpectrum::new(spectrum, rng.uniform()).get()
    }

    #[test]
    fn one_spectrum_is_right_on_average() {
        let mut rng = Rng::new(2);
        let spectrum = Spectrum::new(0.7, 0.3001, 1e-5, 0.0);
        let total_error: Spectrum = (0..10_000).map(|_| rounded(spectrum, &mut rng) - spectrum).sum();
        assert!(total_error.abs().max_element() < 2e-6 * 10_000.0, "{total_error}");
    }

    #[test]
    fn errors_are_small_and_cancel_at_any_scale() {
        let mut rng = Rng::new(1);
        let mut total_error = 0.0;
        for exponent in (-100..120).cycle().take(20_000) {
            let spectrum = Spectrum::from_array([(); 4].map(|()| rng.uniform() - 0.2)) * power_of_two(exponent);
            let error = (rounded(spectrum, &mut rng) - spectrum) / spectrum.abs().max_element();
            assert!(error.abs().max_element() <= 1.0 / 4096.0, "{spectrum}");
            total_error += error.element_sum();
        }
        assert!(total_error.abs() < 0.05, "{total_error}");
    }

    #[test]
    fn round_values_are_exact_and_those_that_are_not_finite_stay_so() {
        let rng = &mut Rng::new(3);
        for exact in [Spectrum::ZERO, Spectrum::ONE, Spectrum::new(4.0, 0.0, -0.5, 7.0)] {
            assert_eq!(rounded(exact, rng), exact);
        }
        for broken in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            assert!(!rounded(Spectrum::ONE.with_z(broken), rng).is_finite());
        }
    }
}
