//! `bench --both-tracers`: which of the GPU's tracers suits this card.

use super::results::Measurement;

/// Below this gain, the choice does not matter.
const LEAST_GAIN: f64 = 1.03;

/// From the same scenes with each tracer, by the geometric mean of their rates.
pub fn advice(optix: &[Measurement], cuda: &[Measurement]) -> String {
    let log_rate = |scenes: &[Measurement]| {
        scenes.iter().map(|scene| scene.samples_per_second.median.ln()).sum::<f64>() / scenes.len() as f64
    };
    let (name, faster, slower) =
        if log_rate(optix) > log_rate(cuda) { ("optix", optix, cuda) } else { ("cuda", cuda, optix) };
    let gain = (log_rate(faster) - log_rate(slower)).exp();
    if gain < LEAST_GAIN {
        return "Choose either tracer: over these scenes they are as fast as each other".into();
    }
    let mut advice = format!("Choose --tracer {name}: over these scenes it is {gain:.2} times as fast");
    for (chosen, other) in faster.iter().zip(slower) {
        if other.samples_per_second.median > LEAST_GAIN * chosen.samples_per_second.median {
            advice += &format!("; it is slower on {}", chosen.name);
        }
    }
    advice
}

#[test]
fn the_advice_names_the_faster_tracer_and_its_exceptions() {
    let scenes = |rates: [f64; 2]| {
        [("room", rates[0]), ("wood", rates[1])].map(|(name, median)| Measurement {
            name: name.into(),
            samples_per_second: super::results::Rate { median, spread: 0.0 },
            ..Measurement::default()
        })
    };
    let cuda = scenes([2.0, 2.0]);
    assert_eq!(advice(&scenes([1.0, 1.0]), &cuda), "Choose --tracer cuda: over these scenes it is 2.00 times as fast");
    assert!(
        advice(&scenes([1.0, 9.0]), &cuda)
            .ends_with("optix: over these scenes it is 1.50 times as fast; it is slower on room")
    );
    assert!(advice(&scenes([1.0, 4.1]), &cuda).starts_with("Choose either"));
}
