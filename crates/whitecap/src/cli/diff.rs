//! `whitecap diff`, and the comparison that `whitecap compare` makes of every pair.

use super::terminal::{print_json, print_row};
use super::{Exit, options};
use crate::error::{Failure, Result};
use glam::{Vec3, vec3};
use serde::Serialize;
use std::path::PathBuf;
use whitecap_film::compare::verdict::{Verdict, judge};
use whitecap_film::compare::{Measure, count_not_finite, flip, matching_part, mean_value};
use whitecap_film::file::{self, Format};
use whitecap_film::{Image, Precision, Window, channels};

#[derive(clap::Args)]
pub struct Arguments {
    /// An .exr, .png or .pfm file
    image: PathBuf,
    /// The image that it should look like
    reference: PathBuf,
    /// The measure for --threshold and --outfile
    #[arg(long, default_value = "mse", ignore_case = true)]
    metric: Metric,
    /// Fail if the measure is above this
    #[arg(long, value_name = "ERROR", value_parser = |text: &str| options::quantity(text, &[]).ok_or("expected a number, zero or more"))]
    threshold: Option<f64>,
    /// Fail if the images differ by more than their noise
    #[arg(long)]
    verdict: bool,
    /// Write each pixel's error as an image
    #[arg(long, short, value_name = "FILE")]
    outfile: Option<PathBuf>,
    /// Compare only these pixels of the frame; the ends are excluded
    #[arg(long, value_name = "X0,X1,Y0,Y1", value_parser = options::pixel_bounds)]
    crop: Option<[u32; 4]>,
    /// Leave out FLIP, which is slow on large images
    #[arg(long)]
    no_flip: bool,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Metric {
    /// Mean absolute error
    Mae,
    /// Mean squared error
    Mse,
    /// Mean relative squared error
    Mrse,
    /// Perceived difference, from 0 to 1
    Flip,
}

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

pub fn run(arguments: &Arguments) -> Result<Exit> {
    if arguments.no_flip && arguments.metric == Metric::Flip {
        return Err(Failure::Usage("--metric flip cannot go with --no-flip".into()));
    }
    let format = arguments.outfile.as_deref().map(file::check_writable).transpose()?;
    let (mut image, mut reference) = (file::read(&arguments.image)?, file::read(&arguments.reference)?);
    if let Some(crop) = arguments.crop.map(Window::from_bounds) {
        (image, reference) = (image.cropped(crop)?, reference.cropped(crop)?);
    }
    let displayed = [&arguments.image, &arguments.reference].iter().any(|path| Format::of(path) == Some(Format::Png));
    let viewing = if displayed { Viewing::AsDisplayed } else { Viewing::OverExposures };
    let comparison = Comparison::new(image, reference, (!arguments.no_flip).then_some(viewing))?;
    let Comparison { image, reference, figures, flip_errors } = &comparison;

    let (error, measure) = match arguments.metric {
        Metric::Mae => (figures.mae, Some(Measure::Absolute)),
        Metric::Mse => (figures.mse, Some(Measure::Squared)),
        Metric::Mrse => (figures.mrse, Some(Measure::RelativeSquared)),
        Metric::Flip => (figures.flip.unwrap_or(f64::NAN), None),
    };
    if let Some(path) = &arguments.outfile {
        let errors = match measure {
            Some(measure) => measure.per_pixel(&image.colours(), &reference.colours()),
            None if format == Some(Format::Png) || flip_errors.is_empty() => comparison.heat_map(),
            None => flip_errors.iter().copied().map(Vec3::splat).collect(),
        };
        let errors = Image::from_colours(image.window.size, &errors);
        file::write(path, &Image { resolution: image.resolution, window: image.window, ..errors })?;
    }

    let exceeded = arguments.threshold.filter(|&threshold| error > threshold);
    let passed = figures.pixels_not_finite == 0 && exceeded.is_none() && (figures.same() || !arguments.verdict);
    if arguments.json {
        let mut json = serde_json::json!(figures);
        (json["same_within_noise"], json["passed"]) = (figures.same().into(), passed.into());
        print_json(&json);
    } else {
        figures.rows().iter().for_each(|(name, value)| print_row(name, value));
        print_row("verdict", figures.conclusion());
    }
    if let Some(threshold) = exceeded {
        log::error!("the error, {error:.4e}, is above the threshold of {threshold:e}");
    }
    Ok(if passed { Exit::Success } else { Exit::Different })
}
