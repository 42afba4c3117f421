//! v3's ways to write a colour. It rendered in RGB, so its colours can be multiplied.

use super::{Upgrade, Value};
use crate::colour::ColourSpace;
use crate::colour::dense::{self, Dense, OBSERVER};
use crate::files;
use crate::pbrt::params::{Type, Values};
use glam::{DVec3, Vec3};
use whitecap_shading::spectrum::{LONGEST_WAVELENGTH, SHORTEST_WAVELENGTH};

impl Upgrade<'_, '_> {
    pub(super) fn spectra(&mut self) {
        let is_light = self.params.directive.ends_with("LightSource");
        for index in 0..self.params.list.len() {
            let param = &self.params.list[index];
            let location = param.location;
            let (declared, numbers) = match (param.declared, param.floats(), param.strings()) {
                (Type::Xyz, numbers, _) => {
                    let colours = numbers.chunks_exact(3).map(|xyz| rgb_from_xyz(Vec3::from_slice(xyz).as_dvec3()));
                    (Type::Rgb, colours.flat_map(|rgb| rgb.to_array()).collect())
                }
                (Type::Blackbody, &[kelvin, scale], _) if !is_light && kelvin > 0.0 => {
                    let samples = dense::blackbody(kelvin).into_iter().zip(SHORTEST_WAVELENGTH as u16..).step_by(5);
                    (Type::Spectrum, samples.flat_map(|(value, at)| [f32::from(at), value * scale]).collect())
                }
                (Type::Spectrum, _, [name]) if self.is_v3() => {
                    let Some(numbers) = self.spectrum_file(&name.clone()) else { continue };
                    (Type::Spectrum, sorted_and_extended(&numbers))
                }
                (Type::Spectrum, numbers @ [_, ..], _) if self.is_v3() => {
                    (Type::Spectrum, sorted_and_extended(numbers))
                }
                _ => continue,
            };
            self.note(location);
            self.params.list[index].declared = declared;
            self.params.list[index].values = Values::floats(numbers);
        }
    }

    /// Nothing for a built-in spectrum, and for a file that the reader will have to explain.
    fn spectrum_file(&mut self, name: &str) -> Option<Vec<f32>> {
        let files = self.scene.files;
        let read = || {
            let path = files.resolve(name).ok().filter(|_| dense::built_in(name).is_none())?;
            files::numbers(&files.read(&path).ok()?)
                .ok()
                .filter(|numbers| !numbers.is_empty() && numbers.len() % 2 == 0)
        };
        self.scene.text.v3.spectrum_files.entry(name.into()).or_insert_with(read).clone()
    }
}

/// v3 sorts the samples, and keeps the first and the last value beyond the ends, where v4 has zero.
fn sorted_and_extended(numbers: &[f32]) -> Vec<f32> {
    let mut samples = numbers.as_chunks::<2>().0.to_vec();
    samples.sort_by(|a, b| a[0].total_cmp(&b[0]));
    samples.dedup_by_key(|sample| sample[0]);
    let [first, last] = [samples[0], samples[samples.len() - 1]];
    if first[0] > SHORTEST_WAVELENGTH {
        samples.insert(0, [SHORTEST_WAVELENGTH, first[1]]);
    }
    if last[0] < LONGEST_WAVELENGTH {
        samples.push([LONGEST_WAVELENGTH, last[1]]);
    }
    samples.into_flattened()
}

fn rgb_from_xyz(xyz: DVec3) -> Vec3 {
    (ColourSpace::Srgb.xyz_from_rgb().inverse() * xyz).as_vec3().clamp(Vec3::ZERO, Vec3::MAX)
}

/// Of a value that is a spectrum, not a colour or a texture.
pub(super) fn spectrum(value: &Value) -> Option<Dense> {
    match value {
        Value::Blackbody(kelvin) if *kelvin > 0.0 => Some(dense::blackbody(*kelvin)),
        Value::Spectrum(samples) => dense::from_pairs(samples.as_flattened()).ok(),
        _ => None,
    }
}

/// What v3 makes of any value but a texture.
pub(super) fn rgb(value: &Value) -> Option<Vec3> {
    match value {
        Value::Float(number) => Some(Vec3::splat(*number)),
        Value::Rgb(rgb) => Some(Vec3::from(*rgb)),
        _ => {
            let white = dense::integrate(&OBSERVER, &[1.0; _]).y;
            Some(rgb_from_xyz(dense::integrate(&OBSERVER, &spectrum(value)?) / white))
        }
    }
}

/// Exact for a grey.
pub(super) fn mean(rgb: Vec3) -> f32 {
    if is_grey(rgb) { rgb.x } else { (rgb / 3.0).element_sum() }
}

pub(super) fn is_grey(rgb: Vec3) -> bool {
    rgb == Vec3::splat(rgb.x)
}
