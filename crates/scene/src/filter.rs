//! The `PixelFilter` directive.

use crate::{Loader, Params, Result};
use glam::vec2;
use std::f64::consts::PI;
use whitecap_shading::filter::Filter;
use whitecap_shading::{NONE, Span};

/// A filter's value at a distance from the centre, given its radius.
type Profile = Box<dyn Fn(f64, f64) -> f64>;

pub(crate) fn create(loader: &mut Loader, params: &Params) -> Result<Filter> {
    let number = |name: &str, default: f32| f64::from(params.float(name, default));
    let (default_radius, profile): (f32, Option<Profile>) = match &*params.kind {
        "box" => (0.5, None),
        "triangle" => (2.0, Some(Box::new(|x, radius| radius - x))),
        "gaussian" => {
            let sigma = number("sigma", 0.5);
            params.require(sigma > 0.0, "sigma", "must be positive")?;
            let bell = move |x: f64| (-0.5 * (x / sigma).powi(2)).exp();
            (1.5, Some(Box::new(move |x, radius| bell(x) - bell(radius))))
        }
        "mitchell" => {
            let (b, c) = (number("B", 1.0 / 3.0), number("C", 1.0 / 3.0));
            (2.0, Some(Box::new(move |x, radius| mitchell(2.0 * x / radius, b, c))))
        }
        "sinc" => {
            let tau = number("tau", 3.0);
            params.require(tau > 0.0, "tau", "must be positive")?;
            let sinc = |x: f64| (PI * x).sin() / (PI * x);
            (4.0, Some(Box::new(move |x, _| sinc(x) * sinc(x / tau))))
        }
        _ => return Err(params.unknown_kind(&["box", "gaussian", "mitchell", "sinc", "triangle"])),
    };
    let radius = vec2(params.float("xradius", default_radius), params.float("yradius", default_radius));
    let mut table = Vec::new();
    for (name, radius) in [("xradius", f64::from(radius.x)), ("yradius", radius.y.into())] {
        params.require(radius >= 0.0, name, "cannot be negative")?;
        if let Some(profile) = &profile {
            table.extend(quantiles(|fraction| profile((2.0 * fraction - 1.0).abs() * radius, radius)));
        }
    }
    Ok(Filter { radius, quantiles: profile.map_or(NONE, |_| Span::append(&mut loader.flat.floats, table).start) })
}

/// Six times Mitchell and Netravali's cubic (1988), on [0, 2].
fn mitchell(x: f64, b: f64, c: f64) -> f64 {
    let coefficients = match x < 1.0 {
        true => [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b],
        false => [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c],
    };
    coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// One axis of `Filter::quantiles`, for a function on (0, 1). One too narrow to be seen counts as a point.
fn quantiles(profile: impl Fn(f64) -> f64) -> Vec<f32> {
    const CELLS: usize = 8192;
    let mut running = vec![0.0];
    for cell in 0..CELLS {
        running.push(running[cell] + profile((cell as f64 + 0.5) / CELLS as f64).abs());
    }
    let place = |step: u32| {
        let wanted = running[CELLS] * (f64::from(step) + 0.5) / f64::from(Filter::STEPS);
        let cell = running[1..].partition_point(|&sum| sum < wanted);
        let within = (wanted - running[cell]) / (running[cell + 1] - running[cell]);
        let fraction = if within.is_finite() { (cell as f64 + within) / CELLS as f64 } else { 0.5 };
        (if profile((cell as f64 + 0.5) / CELLS as f64) < 0.0 { -fraction } else { fraction }) as f32
    };
    let mut places: Vec<f32> = (0..Filter::STEPS).map(place).collect();
    places.sort_by_key(|place| place.is_sign_negative());
    places
}

#[cfg(test)]
mod tests {
    use super::*;
    use whitecap_shading::Scene;
    use whitecap_shading::view::View;

    /// The weighted mean of x², which is known for each filter.
    fn second_moment(kind: &str) -> f32 {
        let mut loader = Loader::default();
        let filter = create(&mut loader, &Params::new("PixelFilter", kind, Default::default())).unwrap();
        let data = loader.flat.data(&View::default());
        let samples = (0..8192).map(|i| filter.sample(Scene::new(&data), vec2((i as f32 + 0.5) / 8192.0, 0.5)));
        let sums: glam::Vec2 = samples.map(|(offset, weight)| vec2(offset.x * offset.x, 1.0) * weight).sum();
        sums.x / sums.y
    }

    #[test]
    fn samples_have_the_spread_of_their_filter() {
        for (kind, expected) in
            [("box", 1.0 / 12.0), ("triangle", 2.0 / 3.0), ("gaussian", 0.2295), ("mitchell", 1.0 / 9.0)]
        {
            let found = second_moment(kind);
            assert!((found - expected).abs() < 0.004, "{kind}: {found}");
        }
    }
}
