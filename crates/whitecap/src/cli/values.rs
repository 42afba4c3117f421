//! The parsers of flags' values. An error says what was expected.

use crate::{IntegratorKind, LookAt};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use glam::DVec3;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

fn separated<T: FromStr, const N: usize>(text: &str, separator: char) -> Option<[T; N]> {
    text.split(separator).map(|word| word.trim().parse().ok()).collect::<Option<Vec<T>>>()?.try_into().ok()
}

pub fn numbers<T: FromStr, const N: usize>(text: &str) -> Result<[T; N], String> {
    separated(text, ',').ok_or(format!("expected {N} numbers in range, separated by commas"))
}

pub fn resolution(text: &str) -> Result<[u32; 2], &'static str> {
    let size = separated::<u16, 2>(&text.to_lowercase(), 'x').filter(|size| !size.contains(&0));
    size.map(|size| size.map(u32::from)).ok_or("expected a size such as 1920x1080, from 1 to 65535 each way")
}

pub fn crop_window(text: &str) -> Result<[f32; 4], String> {
    let window @ [x0, x1, y0, y1] = numbers(text)?;
    let valid = window.iter().all(|end| (0.0..=1.0).contains(end)) && x0 < x1 && y0 < y1;
    valid.then_some(window).ok_or("expected fractions from 0 to 1, with x0 < x1 and y0 < y1".into())
}

pub fn pixel_bounds(text: &str) -> Result<[u32; 4], String> {
    let bounds @ [x0, x1, y0, y1] = numbers::<u16, 4>(text)?;
    (x0 < x1 && y0 < y1).then_some(bounds.map(u32::from)).ok_or("expected x0 < x1 and y0 < y1".into())
}

pub fn sample_range(text: &str) -> Result<Range<u32>, &'static str> {
    let range = separated(text, ':').map(|[start, end]| start..end).filter(|range| !range.is_empty());
    range.ok_or("expected the first sample and the one after the last, such as 0:64")
}

pub fn integrator() -> impl TypedValueParser<Value = IntegratorKind> {
    const KINDS: [IntegratorKind; 4] =
        [IntegratorKind::Path, IntegratorKind::VolPath, IntegratorKind::Bdpt, IntegratorKind::Sppm];
    PossibleValuesParser::new(KINDS.map(IntegratorKind::name))
        .map(|name| KINDS.into_iter().find(|kind| kind.name() == name).expect("clap has checked the name"))
}

/// The nine numbers of pbrt's `LookAt`, separated by commas or spaces.
pub fn look_at(text: &str) -> Result<LookAt, &'static str> {
    let numbers: Option<Vec<f64>> = words(text).map(|word| word.parse().ok().filter(|x: &f64| x.is_finite())).collect();
    let view = match numbers.unwrap_or_default().as_chunks() {
        (&[eye, target, up], []) => LookAt { eye, target, up },
        (&[eye, target], []) => LookAt { eye, target, up: [0.0, 1.0, 0.0] },
        _ => {
            return Err(
                "expected three numbers each for the eye and the target, and for the up direction unless that is y",
            );
        }
    };
    if view.eye == view.target {
        return Err("the eye and the target are the same point");
    }
    let sideways = (DVec3::from(view.target) - DVec3::from(view.eye)).cross(view.up.into());
    (sideways != DVec3::ZERO)
        .then_some(view)
        .ok_or("the up direction is zero, or the camera looks along it; give another, such as 0,0,1")
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ', '\t']).filter(|word| !word.is_empty())
}

pub fn field_of_view(text: &str) -> Result<f32, &'static str> {
    positive(text).ok().filter(|&degrees| degrees < 180.0).ok_or("expected degrees between 0 and 180")
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    quantity(text, &[]).ok_or("expected a number, zero or more")
}

pub fn positive(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number: &f32| number.is_finite() && *number > 0.0).ok_or("expected a positive number")
}

/// A number that is not negative, times the size of the unit that it ends in, if any.
pub fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let with_unit = units.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.unwrap_or((text, 1.0));
    number.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).map(|number| number * size)
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = quantity(text, &[("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)]);
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected seconds, or a time such as 90s, 5m or 1.5h")
}

pub fn byte_count(text: &str) -> Result<u64, &'static str> {
    let units = [("k", 10), ("m", 20), ("g", 30)].map(|(unit, bits)| (unit, f64::from(1u32 << bits)));
    let bytes = quantity(text.to_lowercase().trim_end_matches(['i', 'b']), &units);
    bytes.map(|bytes| bytes as u64).ok_or("expected a size such as 512M or 6G")
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Guide {
    /// In long renders, where it pays
    Auto,
    /// From the first sample
    On,
    /// Never
    Off,
}

impl Guide {
    /// As `Overrides::guide` has it.
    pub fn forced(self) -> Option<bool> {
        match self {
            Self::Auto => None,
            Self::On => Some(true),
            Self::Off => Some(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_take_their_usual_spellings() {
        assert_eq!(["512M", "0.5GiB", "512mb", "536870912"].map(byte_count), [Ok(512 << 20); 4]);
        assert_eq!(["90", "90s", "1.5m", "90000ms"].map(duration), [Ok(Duration::from_secs(90)); 4]);
        assert_eq!(resolution("640X480"), Ok([640, 480]));
    }

    #[test]
    fn values_out_of_range_are_refused() {
        assert!(["-1", "nan", "1e300h", ""].map(duration).iter().all(Result::is_err));
        assert!(["0x4", "70000x4", "4", "4x4x4"].map(resolution).iter().all(Result::is_err));
        assert!(["0,2,0,1", "0.5,0.5,0,1", "nan,1,0,1", "0,1,0"].map(crop_window).iter().all(Result::is_err));
        assert!(["0,5,0,0,0,0", "1,1,1,1,1,1", "0,0,0,1,0,0,0,0,0"].map(look_at).iter().all(Result::is_err));
        assert!(["4:4", "5:2", "-1:2", "3"].map(sample_range).iter().all(Result::is_err));
    }
}
