//! Joins the parts of one render: sample ranges, crop windows, or both.
//!
//! A part is an ordinary EXR file with a `Label` in its header. One that lacks some of its pixels' samples also has
//! weight channels, because a filter with negative lobes makes a pixel's weight differ from its number of samples.

use crate::checkpoint::Job;
use crate::sums::reciprocal;
use crate::{Channel, Error, Header, Image, Result, Window, channels, ids};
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

#[derive(Clone, Copy, Default)]
struct WeightedSum {
    sum: f64,
    weight: f64,
}

impl WeightedSum {
    fn mean(self) -> f64 {
        self.sum * reciprocal(self.weight)
    }

    /// For a sum of squared samples, whose weight is their number.
    fn variance_about(self, mean: f64) -> f64 {
        ((self.sum - self.weight * mean.powi(2)) * reciprocal(self.weight - 1.0)).max(0.0)
    }
}

/// Running sums over the whole frame, so that only one part is in memory at a time.
#[derive(Default)]
pub struct Merger {
    parts: Vec<Part>,
    /// The first part's header and channels, without their values.
    layout: Image,
    /// For each of the layout's channels and each pixel.
    sums: Vec<Vec<WeightedSum>>,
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

fn layers_of(image: &Image) -> impl Iterator<Item = &Channel> {
    image.channels.iter().filter(|channel| !is_weight(&channel.name))
}

/// A mean of unit vectors is shorter than they are.
fn restore_unit_normals(image: &mut Image) {
    for names in [channels::NORMAL, channels::SHADING_NORMAL] {
        if let (Some(mut normals), Some(first)) = (image.triple(names), image.channel(names[0])) {
            normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
            image.set_triple(names, first.precision, &normals);
        }
    }
}

impl Merger {
    pub fn add(&mut self, name: &str, image: &Image) -> Result<()> {
        let part = Part { name: name.into(), window: image.window, label: Label::of(name, image)? };
        if self.parts.is_empty() {
            self.take_layout(name, image)?;
        }
        self.check_fit(&part, self.has_layout_of(image))?;
        self.accumulate(image, part.label.samples.len() as f64);
        for channel in ids::CHANNELS.into_iter().filter(|channel| image.channel(channel).is_some()) {
            ids::add_names(&mut self.layout.header, channel, ids::names(&image.header, channel));
        }
        self.render_seconds += image.header.render_seconds.unwrap_or(0.0);
        self.parts.push(part);
        Ok(())
    }

    fn frame(&self) -> Window {
        Window::whole(self.layout.resolution)
    }

    fn take_layout(&mut self, name: &str, image: &Image) -> Result<()> {
        let pixel_count = Window::whole(image.resolution).pixel_count();
        if pixel_count > crate::file::MOST_PIXELS {
            return Err(Error::Unsuitable(format!("{name} is a part of a frame that is too large to merge")));
        }
        let emptied = |layer: &Channel| Channel { values: Vec::new(), name: layer.name.clone(), ..*layer };
        self.layout = Image { channels: layers_of(image).map(emptied).collect(), ..image.blank_copy() };
        self.sums = layers_of(image).map(|_| vec![WeightedSum::default(); pixel_count]).collect();
        Ok(())
    }

    fn has_layout_of(&self, image: &Image) -> bool {
        let names = layers_of(image).map(|layer| &layer.name);
        image.resolution == self.layout.resolution && names.eq(self.layout.channels.iter().map(|layer| &layer.name))
    }

    fn check_fit(&self, part: &Part, same_layout: bool) -> Result<()> {
        for earlier in &self.parts {
            let samples = &part.label.samples;
            let earlier_samples = &earlier.label.samples;
            let shared = samples.start.max(earlier_samples.start)..samples.end.min(earlier_samples.end);
            let why = if let Some(difference) = part.label.job.difference(&earlier.label.job) {
                format!("are not parts of one render: {difference}")
            } else if !same_layout || part.label.samples_per_pixel != earlier.label.samples_per_pixel {
                "are not parts of one render: they were made with different layers or --spp".into()
            } else if !shared.is_empty() && part.window.overlaps(earlier.window) {
                format!("overlap: both have samples {}:{} of some pixels", shared.start, shared.end)
            } else {
                continue;
            };
            return Err(Error::Unsuitable(format!("{} and {} {why}", part.name, earlier.name)));
        }
        Ok(())
    }

    /// Adds a part that has `count` samples in each pixel.
    fn accumulate(&mut self, image: &Image, count: f64) {
        let frame = self.frame();
        for (layer, sums) in layers_of(image).zip(&mut self.sums) {
            let weights = image.channel(&channels::weight_of(&layer.name)).or(image.channel(channels::WEIGHT));
            // Every part has the same ids, even where its filter's weights cancel.
            let weights = weights.filter(|_| !ids::CHANNELS.contains(&layer.name.as_str()));
            let means = colour_of_variance(&layer.name).and_then(|colour| image.channel(colour));
            for (source, target) in frame.indices_of(image.window).enumerate() {
                let value = f64::from(layer.values[source]);
                let total = &mut sums[target];
                if let Some(means) = means {
                    // Variances do not add, but sums of squares do.
                    total.sum += (count - 1.0) * value + count * f64::from(means.values[source]).powi(2);
                    total.weight += count;
                } else {
                    let weight = weights.map_or(count, |weights| weights.values[source].into());
                    total.sum += weight * value;
                    total.weight += weight;
                }
            }
        }
    }

    /// The image covers the smallest window around the parts.
    pub fn finish(self) -> Result<Merged> {
        let window = self.parts.iter().map(|part| part.window).reduce(Window::union);
        let window = window.ok_or_else(|| Error::Unsuitable("there are no parts to merge".into()))?;
        let mut image = Image { window, ..self.layout.blank_copy() };
        for (layer, sums) in self.layout.channels.iter().zip(&self.sums) {
            let colour_sums = colour_of_variance(&layer.name).and_then(|colour| self.sums_of(colour));
            let value = |index: usize| match colour_sums {
                Some(colour_sums) => sums[index].variance_about(colour_sums[index].mean()) as f32,
                None => sums[index].mean() as f32,
            };
            image.set_channel(&layer.name, layer.precision, self.frame().indices_of(window).map(value).collect());
        }
        if image.channel(channels::RELATIVE_VARIANCE[0]).is_some() {
            image.set_relative_variance();
        }
        if self.parts.iter().any(|part| part.label.samples != (0..self.samples_per_pixel())) {
            restore_unit_normals(&mut image);
        }
        Label::detach(&mut image.header);
        image.header.text.remove(Header::NOISE);
        image.header.samples_per_pixel = self.fewest_samples(window);
        image.header.render_seconds = Some(self.render_seconds);
        Ok(Merged { image, gaps: self.gaps() })
    }

    fn sums_of(&self, name: &str) -> Option<&[WeightedSum]> {
        Some(&self.sums[self.layout.channels.iter().position(|layer| layer.name == name)?])
    }

    fn samples_per_pixel(&self) -> u32 {
        self.parts[0].label.samples_per_pixel
    }

    fn fewest_samples(&self, window: Window) -> Option<u32> {
        let missing = |cell| self.missing_samples(cell).iter().map(|range| range.end - range.start).sum::<u32>();
        let cells = self.cells().into_iter().filter(|&cell| window.contains(cell));
        cells.map(|cell| self.samples_per_pixel() - missing(cell)).min()
    }

    fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for cell in self.cells() {
            let missing = self.missing_samples(cell);
            if !missing.is_empty() {
                let ranges: Vec<_> = missing.iter().map(|range| format!("{}:{}", range.start, range.end)).collect();
                gaps.push(format!("pixels {cell} lack samples {}", ranges.join(", ")));
            }
        }
        gaps
    }

    /// The frame, cut along every part's edges.
    fn cells(&self) -> Vec<Window> {
        let windows = self.parts.iter().map(|part| part.window).chain([self.frame()]);
        let corners: Vec<_> = windows.flat_map(|window| [window.origin, window.end()]).collect();
        let columns = Vec::from_iter(BTreeSet::from_iter(corners.iter().map(|corner| corner.x)));
        let rows = Vec::from_iter(BTreeSet::from_iter(corners.iter().map(|corner| corner.y)));
        let mut cells = Vec::new();
        for y in rows.windows(2) {
            cells.extend(columns.windows(2).map(|x| Window::from_bounds([x[0], x[1], y[0], y[1]])));
        }
        cells
    }

    fn missing_samples(&self, cell: Window) -> Vec<Range<u32>> {
        let expected = self.samples_per_pixel();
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
    use glam::{Vec3, uvec2};

    /// Columns of a 4x1 frame of four samples a pixel.
    fn part(columns: Range<u32>, samples: Range<u32>, mean: f32, seed: u32) -> Image {
        let size = uvec2(columns.end - columns.start, 1);
        let mut image = Image::from_colours(size, &vec![Vec3::splat(mean); columns.len()]);
        image.resolution = uvec2(4, 1);
        image.window.origin = uvec2(columns.start, 0);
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
