//! A spectrum as path state holds it. A GPU's shading waits for memory, so there it takes half the bytes.

use glam::IVec4;
use whitecap_shading::spectrum::Spectrum;

/// The host lays out a GPU's columns too, so its own kind must be the larger.
#[cfg(not(target_arch = "nvptx64"))]
pub(super) type StoredSpectrum = Spectrum;
#[cfg(target_arch = "nvptx64")]
pub(super) type StoredSpectrum = PackedSpectrum;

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

impl From<Spectrum> for PackedSpectrum {
    #[inline(always)]
    fn from(spectrum: Spectrum) -> Self {
        /// Adding this rounds a small number to an integer, in the low bits of the sum.
        const ROUNDER: f32 = (3 << 22) as f32;
        let bits = |values: Spectrum| IVec4::from_array(values.to_array().map(|value| value.to_bits().cast_signed()));
        let exponent = (bits(spectrum.abs()).max_element() >> 23).max(LEADING_BIT + 1);
        let steps = spectrum * power_of_two(EXPONENT_OF_ONE + LEADING_BIT - exponent);
        let mantissas = bits(steps.min(Spectrum::splat(LARGEST_MANTISSA)) + ROUNDER) & 0x3fff;
        Self([
            mantissas.x << 18 | mantissas.y << 4 | exponent >> 4,
            mantissas.z << 18 | mantissas.w << 4 | exponent & 0xf,
        ])
    }
}

impl From<PackedSpectrum> for Spectrum {
    #[inline(always)]
    fn from(PackedSpectrum([first, second]): PackedSpectrum) -> Self {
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

    fn rounded(spectrum: Spectrum) -> Spectrum {
        PackedSpectrum::from(spectrum).into()
    }

    #[test]
    fn errors_are_small_and_cancel_at_any_scale() {
        let mut rng = Rng::new(1);
        let mut total_error = 0.0;
        for exponent in (-100..120).cycle().take(20_000) {
            let spectrum = Spectrum::from_array([(); 4].map(|()| rng.uniform() - 0.2)) * power_of_two(exponent);
            let error = (rounded(spectrum) - spectrum) / spectrum.abs().max_element();
            assert!(error.abs().max_element() <= 1.0 / 4096.0, "{spectrum}");
            total_error += error.element_sum();
        }
        assert!(total_error.abs() < 0.05, "{total_error}");
    }

    #[test]
    fn round_values_are_exact_and_those_that_are_not_finite_stay_so() {
        for exact in [Spectrum::ZERO, Spectrum::ONE, Spectrum::new(4.0, 0.0, -0.5, 7.0)] {
            assert_eq!(rounded(exact), exact);
        }
        for broken in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            assert!(!rounded(Spectrum::ONE.with_z(broken)).is_finite());
        }
    }
}
