//! Joins the parts of one render: sample ranges, crop windows, or both.
//!
//! A part is an ordinary EXR file with a `Label` in its header. One that lacks some of its pixels' samples also has
//! weight channels, because a filter with negative lobes makes a pixel's weight differ from its number of samples.

use crate::checkpoint::Job;
use crate::sums::reciprocal;
use crate::{Error, Header, Image, Result, Window, channels};
use glam::uvec2;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;

const ATTRIBUTE: &str = "whitecap.part";
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    format: u32,
    job: Job,
    samples: Range<u32>,
    /// Of the whole render.
    samples_per_pixel: u32,
}

impl Label {
    pub fn new(job: Job, samples: Range<u32>, samples_per_pixel: u32) -> Self {
        Self { format: FORMAT, job, samples, samples_per_pixel }
    }

    pub fn attach(&self, header: &mut Header) {
        header.set_text(ATTRIBUTE, serde_json::to_string(self).expect("a label is plain data"));
    }

    pub fn detach(header: &mut Header) {
        header.text.remove(ATTRIBUTE);
    }

    fn of(name: &str, image: &Image) -> Result<Self> {
        let refuse = |why| Error::Unsuitable(format!("{name} {why}"));
        let text = image.header.text.get(ATTRIBUTE).ok_or_else(|| {
            refuse("is not a part of a render: write parts as .exr, with --sample-range, --cropwindow or --pixelbounds")
        })?;
        let label = serde_json::from_str(text).ok().filter(|label: &Self| label.format == FORMAT);
        label.ok_or_else(|| refuse("is a part in a format that this version of Whitecap does not read"))
    }
}

struct Part {
    name: String,
    window: Window,
    label: Label,
}

/// Running sums over the whole frame, so that only one part is in memory at a time.
#[derive(Default)]
pub struct Merger {
    parts: Vec<Part>,
    /// The first part's header and channels, without their values.
    layout: Image,
    /// For each of the layout's channels and each pixel, a weighted sum and its weight.
    sums: Vec<Vec<[f64; 2]>>,
    render_seconds: f32,
}

pub struct Merged {
    pub image: Image,
    /// One sentence for each rectangle of the frame that lacks samples.
    pub gaps: Vec<String>,
}

fn is_weight(name: &str) -> bool {
    name.starts_with(&channels::weight_of(""))
}

/// The colour channel whose variance this channel is.
fn colour_of_variance(name: &str) -> Option<&'static str> {
    Some(channels::COLOUR[channels::VARIANCE.iter().position(|variance| *variance == name)?])
}

impl Merger {
    pub fn add(&mut self, name: &str, image: &Image) -> Result<()> {
        let part = Part { name: name.into(), window: image.window, label: Label::of(name, image)? };
        let layers = || image.channels.iter().filter(|channel| !is_weight(&channel.name));
        let frame = Window::whole(image.resolution);
        if self.parts.is_empty() {
            if frame.pixel_count() > crate::file::MOST_PIXELS {
                return Err(Error::Unsuitable(format!("{name} is a part of a frame that is too large to merge")));
            }
            let channels =
                layers().map(|channel| crate::Channel { values: Vec::new(), name: channel.name.clone(), ..*channel });
            self.layout = Image { channels: channels.collect(), ..image.blank_copy() };
            self.sums = layers().map(|_| vec![[0.0; 2]; frame.pixel_count()]).collect();
        }
        let same_layers = layers().map(|layer| &layer.name).eq(self.layout.channels.iter().map(|layer| &layer.name));
        self.check_fit(&part, same_layers && image.resolution == self.layout.resolution)?;

        let count = part.label.samples.len() as f64;
        for (layer, sums) in layers().zip(&mut self.sums) {
            let weights = image.channel(&channels::weight_of(&layer.name)).or(image.channel(channels::WEIGHT));
            let means = colour_of_variance(&layer.name).and_then(|colour| image.channel(colour));
            for (source, target) in frame.indices_of(image.window).enumerate() {
                let value = f64::from(layer.values[source]);
                let weight = weights.map_or(count, |weights| weights.values[source].into());
                let [sum, total] = &mut sums[target];
                // Variances do not add, but sums of squares do.
                let (addend, weight) = match means {
                    Some(means) => ((count - 1.0) * value + count * f64::from(means.values[source]).powi(2), count),
                    None => (weight * value, weight),
                };
                (*sum, *total) = (*sum + addend, *total + weight);
            }
        }
        self.render_seconds += image.header.render_seconds.unwrap_or(0.0);
        self.parts.push(part);
        Ok(())
    }

    fn check_fit(&self, part: &Part, same_layout: bool) -> Result<()> {
        for earlier in &self.parts {
            let (a, b) = (&earlier.label.samples, &part.label.samples);
            let shared = a.start.max(b.start)..a.end.min(b.end);
            let (a, b) = (earlier.window, part.window);
            let why = if let Some(difference) = part.label.job.difference(&earlier.label.job) {
                format!("are not parts of one render: {difference}")
            } else if !same_layout || part.label.samples_per_pixel != earlier.label.samples_per_pixel {
                "are not parts of one render: they were made with different layers or --spp".into()
            } else if !shared.is_empty() && a.origin.max(b.origin).cmplt(a.end().min(b.end())).all() {
                format!("overlap: both have samples {}:{} of some pixels", shared.start, shared.end)
            } else {
                continue;
            };
            return Err(Error::Unsuitable(format!("{} and {} {why}", part.name, earlier.name)));
        }
        Ok(())
    }

    /// The image covers the smallest window around the parts.
    pub fn finish(self) -> Result<Merged> {
        let window = self.parts.iter().map(|part| part.window).reduce(Window::union);
        let window = window.ok_or_else(|| Error::Unsuitable("there are no parts to merge".into()))?;
        let frame = Window::whole(self.layout.resolution);
        let mut image = Image { window, ..self.layout.blank_copy() };
        let layers = || self.layout.channels.iter().zip(&self.sums);
        for (layer, sums) in layers() {
            let means =
                colour_of_variance(&layer.name).and_then(|colour| layers().find(|(layer, _)| layer.name == colour));
            let mean = |[sum, weight]: [f64; 2]| sum * reciprocal(weight);
            let values = frame.indices_of(window).map(|index| match (means, sums[index]) {
                (None, sums) => mean(sums) as f32,
                (Some((_, means)), [squares, count]) => {
                    ((squares - count * mean(means[index]).powi(2)) * reciprocal(count - 1.0)).max(0.0) as f32
                }
            });
            image.set_channel(&layer.name, layer.precision, values.collect());
        }
        if image.channel(channels::RELATIVE_VARIANCE[0]).is_some() {
            image.set_relative_variance();
        }

        let (mut gaps, mut fewest) = (Vec::new(), u32::MAX);
        let expected = self.parts[0].label.samples_per_pixel;
        for cell in self.cells(frame) {
            let missing = self.missing_samples(cell, expected);
            if window.contains(cell) {
                fewest = fewest.min(expected - missing.iter().map(|range| range.end - range.start).sum::<u32>());
            }
            if !missing.is_empty() {
                let ranges: Vec<_> = missing.iter().map(|range| format!("{}:{}", range.start, range.end)).collect();
                gaps.push(format!("pixels {cell} lack samples {}", ranges.join(", ")));
            }
        }
        Label::detach(&mut image.header);
        (image.header.samples_per_pixel, image.header.render_seconds) = (Some(fewest), Some(self.render_seconds));
        Ok(Merged { image, gaps })
    }

    /// The frame, cut along every part's edges.
    fn cells(&self, frame: Window) -> Vec<Window> {
        let corners = || self.parts.iter().map(|part| part.window).chain([frame]).flat_map(|w| [w.origin, w.end()]);
        let [xs, ys] = [0, 1].map(|axis| Vec::from_iter(BTreeSet::from_iter(corners().map(|corner| corner[axis]))));
        let cell = |x: &[u32], y: &[u32]| Window { origin: uvec2(x[0], y[0]), size: uvec2(x[1] - x[0], y[1] - y[0]) };
        ys.windows(2).flat_map(|y| xs.windows(2).map(move |x| cell(x, y))).collect()
    }

    fn missing_samples(&self, cell: Window, expected: u32) -> Vec<Range<u32>> {
        let covering = self.parts.iter().filter(|part| part.window.contains(cell));
        let mut present: Vec<_> = covering.map(|part| part.label.samples.clone()).collect();
        present.extend([0..0, expected..expected]);
        present.sort_by_key(|range| (range.start, range.end));
        present.windows(2).map(|pair| pair[0].end..pair[1].start.min(expected)).filter(|gap| !gap.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Precision;
    use glam::Vec3;

    /// Columns of a 4x1 frame of four samples a pixel.
    fn part(columns: Range<u32>, samples: Range<u32>, mean: f32, seed: u32) -> Image {
        let size = uvec2(columns.end - columns.start, 1);
        let mut image = Image::from_colours(size, &vec![Vec3::splat(mean); columns.len()]);
        (image.resolution, image.window.origin) = (uvec2(4, 1), uvec2(columns.start, 0));
        image.set_triple(channels::VARIANCE, Precision::Float, &vec![Vec3::ZERO; columns.len()]);
        Label::new(Job([("seed".into(), seed.to_string())].into()), samples, 4).attach(&mut image.header);
        image
    }

    fn merge(parts: &[Image]) -> Result<Merged> {
        let mut merger = Merger::default();
        parts.iter().enumerate().try_for_each(|(index, part)| merger.add(&format!("part{index}"), part))?;
        merger.finish()
    }

    #[test]
    fn ranges_and_windows_join() {
        let merged = merge(&[part(0..4, 0..3, 1.0, 0), part(0..1, 3..4, 5.0, 0), part(1..4, 3..4, 1.0, 0)]).unwrap();
        assert_eq!(merged.image.channel("G").unwrap().values, [2.0, 1.0, 1.0, 1.0]);
        assert_eq!(merged.image.channel("Variance.G").unwrap().values, [4.0, 0.0, 0.0, 0.0]);
        assert_eq!((merged.image.header.samples_per_pixel, merged.gaps.len()), (Some(4), 0));
    }

    #[test]
    fn gaps_are_reported() {
        let merged = merge(&[part(0..3, 0..1, 1.0, 0), part(0..3, 2..3, 1.0, 0)]).unwrap();
        assert_eq!(merged.gaps, ["pixels 0,3,0,1 lack samples 1:2, 3:4", "pixels 3,4,0,1 lack samples 0:4"]);
        assert_eq!(merged.image.header.samples_per_pixel, Some(2));
    }

    #[test]
    fn overlaps_and_strangers_are_refused() {
        let refusal = |second| merge(&[part(0..3, 0..2, 1.0, 0), second]).err().unwrap().to_string();
        assert_eq!(refusal(part(2..4, 1..4, 1.0, 0)), "part1 and part0 overlap: both have samples 1:2 of some pixels");
        assert!(refusal(part(0..3, 2..4, 1.0, 7)).ends_with("the seed is 7, not 0"));
        assert!(refusal(Image::from_colours(uvec2(1, 1), &[Vec3::ONE])).contains("not a part"));
    }

    #[test]
    fn a_stored_part_opens() {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/format-1-part.exr");
        let merged = merge(&[crate::file::read(&path).unwrap()]).unwrap();
        assert_eq!(merged.gaps, ["pixels 0,2,0,2 lack samples 4:8"]);
    }
}
