//! Everything that `whitecap diff` and `whitecap compare` measure of a pair of images.

use crate::error::Result;
use glam::{Vec3, vec3};
use serde::Serialize;
use whitecap_film::compare::verdict::{Verdict, judge};
use whitecap_film::compare::{Measure, count_not_finite, flip, matching_part, mean_value};
use whitecap_film::{Image, Precision, channels};

/// How FLIP is to see the images.
#[derive(Clone, Copy)]
pub enum Viewing {
    AsDisplayed,
    OverExposures,
}

/// With pixels that are not finite, the measures may be NaN and there is no verdict.
#[derive(Serialize)]
pub struct Figures {
    pub mae: f64,
    pub mse: f64,
    pub mrse: f64,
    pub flip: Option<f64>,
    pub mean: f64,
    pub reference_mean: f64,
    pub pixels_not_finite: usize,
    pub verdict: Option<Verdict>,
}

pub struct Comparison {
    pub image: Image,
    pub reference: Image,
    pub figures: Figures,
    pub flip_errors: Vec<f32>,
}

impl Comparison {
    pub fn new(mut image: Image, reference: Image, viewing: Option<Viewing>) -> Result<Self> {
        let mut reference = matching_part(reference, &image)?;
        if image.header.chromaticities != reference.header.chromaticities {
            for image in [&mut image, &mut reference] {
                image.set_triple(channels::COLOUR, Precision::Float, &image.srgb_colours());
                image.header.chromaticities = None;
            }
        }
        let (colours, expected) = (image.colours(), reference.colours());
        let pixels_not_finite = count_not_finite(&colours) + count_not_finite(&expected);
        let flip_errors = viewing.filter(|_| pixels_not_finite == 0).map(|viewing| {
            let errors = match viewing {
                Viewing::AsDisplayed => flip::low_dynamic_range,
                Viewing::OverExposures => flip::high_dynamic_range,
            };
            errors(image.window.size, &image.srgb_colours(), &reference.srgb_colours())
        });
        let figures = Figures {
            mae: Measure::Absolute.mean(&colours, &expected),
            mse: Measure::Squared.mean(&colours, &expected),
            mrse: Measure::RelativeSquared.mean(&colours, &expected),
            flip: flip_errors
                .as_ref()
                .map(|errors| errors.iter().copied().map(f64::from).sum::<f64>() / errors.len() as f64),
            mean: mean_value(&colours),
            reference_mean: mean_value(&expected),
            pixels_not_finite,
            verdict: (pixels_not_finite == 0).then(|| judge(&image, &reference)),
        };
        Ok(Self { image, reference, figures, flip_errors: flip_errors.unwrap_or_default() })
    }

    /// FLIP's errors from black through purple and orange to pale yellow. Without them, all is the last.
    pub fn heat_map(&self) -> Vec<Vec3> {
        const RAMP: [Vec3; 5] = [
            Vec3::ZERO,
            vec3(0.08, 0.006, 0.2),
            vec3(0.47, 0.04, 0.19),
            vec3(0.97, 0.25, 0.12),
            vec3(0.97, 0.98, 0.52),
        ];
        let colour = |index| {
            let position = 4.0 * self.flip_errors.get(index).unwrap_or(&1.0);
            let step = (position as usize).min(3);
            RAMP[step].lerp(RAMP[step + 1], position - step as f32)
        };
        (0..self.image.window.pixel_count()).map(colour).collect()
    }
}

impl Figures {
    pub fn same(&self) -> bool {
        self.verdict.as_ref().is_some_and(Verdict::same)
    }

    pub fn conclusion(&self) -> String {
        self.verdict.as_ref().map_or(format!("{} pixels are not finite", self.pixels_not_finite), Verdict::to_string)
    }

    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let mut rows = Vec::from(
            [("MAE", self.mae), ("MSE", self.mse), ("MRSE", self.mrse)]
                .map(|(name, value)| (name, format!("{value:.4e}"))),
        );
        rows.extend(self.flip.map(|flip| ("FLIP", format!("{flip:.5}"))));
        rows.push(("mean", format!("{:.5} against {:.5}", self.mean, self.reference_mean)));
        rows
    }
}
