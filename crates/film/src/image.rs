//! An image in memory: named channels of linear values over a window of a frame.

use crate::{Error, Result};
use exr::prelude::f16;
use glam::{Mat3, Mat4, UVec2, Vec2, Vec3, uvec2, vec2};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fmt;

/// The names of channels that more than one stage knows. Those that pbrt has are spelt as it spells them.
pub mod channels {
    pub type Triple = [&'static str; 3];

    pub const COLOUR: Triple = ["R", "G", "B"];
    /// Of one sample, not of the pixel's mean.
    pub const VARIANCE: Triple = ["Variance.R", "Variance.G", "Variance.B"];
    pub const RELATIVE_VARIANCE: Triple = ["RelativeVariance.R", "RelativeVariance.G", "RelativeVariance.B"];
    pub const ALBEDO: Triple = ["Albedo.R", "Albedo.G", "Albedo.B"];
    pub const SHADING_NORMAL: Triple = ["Ns.X", "Ns.Y", "Ns.Z"];
    pub const NORMAL: Triple = ["N.X", "N.Y", "N.Z"];
    pub const GUIDE_ALBEDO: Triple = ["GuideAlbedo.R", "GuideAlbedo.G", "GuideAlbedo.B"];
    pub const GUIDE_NORMAL: Triple = ["GuideNormal.X", "GuideNormal.Y", "GuideNormal.Z"];
    /// How many samples each pixel has.
    pub const SAMPLES: &str = "Samples";
    /// In a part of a render: the sum of each pixel's filter weights.
    pub const WEIGHT: &str = "Weight.W";

    /// In a part of a render: the weights of a channel that has its own.
    pub fn weight_of(channel: &str) -> String {
        format!("Weight.{channel}")
    }
}

/// A rectangle of pixels, counted from the frame's top left corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub origin: UVec2,
    pub size: UVec2,
}

impl Window {
    pub fn whole(size: UVec2) -> Self {
        Self { origin: UVec2::ZERO, size }
    }

    /// From pbrt's order, x0 x1 y0 y1, with the ends excluded.
    pub fn from_bounds([x0, x1, y0, y1]: [u32; 4]) -> Self {
        Self { origin: uvec2(x0, y0), size: uvec2(x1.saturating_sub(x0), y1.saturating_sub(y0)) }
    }

    pub fn end(self) -> UVec2 {
        self.origin + self.size
    }

    pub fn pixel_count(self) -> usize {
        self.size.x as usize * self.size.y as usize
    }

    pub fn contains(self, other: Self) -> bool {
        self.origin.cmple(other.origin).all() && other.end().cmple(self.end()).all()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.origin.max(other.origin).cmplt(self.end().min(other.end())).all()
    }

    pub fn union(self, other: Self) -> Self {
        let origin = self.origin.min(other.origin);
        Self { origin, size: self.end().max(other.end()) - origin }
    }

    /// Tiles of at least `side` pixels each way, as far as the window allows.
    pub(crate) fn tiles(self, side: u32) -> Vec<Self> {
        self.groups_of_cells(side, 1)
    }

    /// Likewise, but each overlaps its neighbours by half, so that whatever one cuts another holds.
    pub(crate) fn overlapping_tiles(self, side: u32) -> Vec<Self> {
        self.groups_of_cells(side / 2, 2)
    }

    /// Cuts the window into cells, and gives every square of `span` cells each way.
    fn groups_of_cells(self, cell_side: u32, span: u32) -> Vec<Self> {
        let cells = (self.size / cell_side).max(UVec2::splat(span));
        let corner = |cell: UVec2| (cell.as_u64vec2() * self.size.as_u64vec2() / cells.as_u64vec2()).as_uvec2();
        let group = |first| Self { origin: self.origin + corner(first), size: corner(first + span) - corner(first) };
        (0..=cells.y - span).flat_map(|y| (0..=cells.x - span).map(move |x| uvec2(x, y))).map(group).collect()
    }

    /// Where the pixels of `part`, which must be inside, are in this window's row-by-row order.
    pub fn indices_of(self, part: Self) -> impl Iterator<Item = usize> {
        let offset = part.origin - self.origin;
        (offset.y..offset.y + part.size.y).flat_map(move |y| {
            let start = y as usize * self.size.x as usize + offset.x as usize;
            start..start + part.size.x as usize
        })
    }
}

/// As `--pixelbounds` takes it.
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{},{},{}", self.origin.x, self.end().x, self.origin.y, self.end().y)
    }
}

/// How a channel is stored in an EXR file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Half,
    Float,
}

/// The nearest half float that is finite.
#[inline]
pub(crate) fn to_half(value: f32) -> f16 {
    const MOST: f32 = f16::MAX.to_f32_const();
    f16::from_f32(value.clamp(-MOST, MOST))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub name: String,
    pub precision: Precision,
    /// Row by row, from the top.
    pub values: Vec<f32>,
}

/// What an EXR file says about its pixels. Other formats keep none of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Header {
    pub render_seconds: Option<f32>,
    pub samples_per_pixel: Option<u32>,
    pub camera_from_world: Option<Mat4>,
    pub ndc_from_world: Option<Mat4>,
    /// Red, green, blue and white. None means sRGB's.
    pub chromaticities: Option<[Vec2; 4]>,
    pub text: BTreeMap<String, String>,
}

impl Header {
    pub const SRGB: [Vec2; 4] = [vec2(0.64, 0.33), vec2(0.3, 0.6), vec2(0.15, 0.06), vec2(0.3127, 0.329)];

    pub const SEED: &str = "whitecap.seed";
    /// Renders that agree in this text round alike: it names the version, the kind of machine and any GPU.
    pub const ARITHMETIC: &str = "whitecap.arithmetic";
    /// The number of pixels over which noise is shared. Without it, each pixel's noise is its own.
    pub const NOISE_FOOTPRINT: &str = "whitecap.noise-footprint";
    /// In a render to a noise level: what was reached.
    pub const NOISE: &str = "whitecap.noise";
    pub const DENOISER: &str = "whitecap.denoiser";

    /// Whether both have this text, and it is the same.
    pub fn agrees_on(&self, name: &str, other: &Self) -> bool {
        self.text.get(name).is_some_and(|text| other.text.get(name) == Some(text))
    }

    pub fn set_text(&mut self, name: &str, value: impl ToString) {
        self.text.insert(name.into(), value.to_string());
    }

    /// Like pbrt, this does not adapt the white point.
    fn srgb_from_stored(&self) -> Option<Mat3> {
        let is_srgb = |stored: &[Vec2; 4]| stored.iter().zip(Self::SRGB).all(|(a, b)| a.abs_diff_eq(b, 1e-3));
        let stored = self.chromaticities.filter(|stored| !is_srgb(stored))?;
        Some(xyz_from_rgb(Self::SRGB).inverse() * xyz_from_rgb(stored))
    }
}

pub(crate) fn xyz_from_rgb(chromaticities: [Vec2; 4]) -> Mat3 {
    let [red, green, blue, white] = chromaticities.map(|xy| xy.extend(1.0 - xy.x - xy.y));
    let primaries = Mat3::from_cols(red, green, blue);
    primaries * Mat3::from_diagonal(primaries.inverse() * (white / white.y))
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    /// Of the full frame.
    pub resolution: UVec2,
    /// The pixels that the channels hold.
    pub window: Window,
    pub channels: Vec<Channel>,
    pub header: Header,
}

impl Image {
    /// A whole frame with the channels R, G and B.
    pub fn from_colours(size: UVec2, colours: &[Vec3]) -> Self {
        let mut image = Self { resolution: size, window: Window::whole(size), ..Self::default() };
        image.set_triple(channels::COLOUR, Precision::Float, colours);
        image
    }

    /// The same frame, window and header, with no channels.
    pub fn blank_copy(&self) -> Self {
        Self { channels: Vec::new(), header: self.header.clone(), ..*self }
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.name == name)
    }

    /// Adds the channel, or replaces the one of that name.
    pub fn set_channel(&mut self, name: &str, precision: Precision, values: Vec<f32>) {
        assert_eq!(values.len(), self.window.pixel_count());
        self.channels.retain(|channel| channel.name != name);
        self.channels.push(Channel { name: name.into(), precision, values });
    }

    pub fn triple(&self, names: channels::Triple) -> Option<Vec<Vec3>> {
        self.map_triple(names, |value| value)
    }

    pub(crate) fn map_triple(&self, names: channels::Triple, map: impl Fn(Vec3) -> Vec3 + Sync) -> Option<Vec<Vec3>> {
        let [x, y, z] = names.map(|name| self.channel(name).map(|channel| &channel.values));
        Some((x?, y?, z?).into_par_iter().map(|(&x, &y, &z)| map(Vec3::new(x, y, z))).collect())
    }

    pub fn set_triple(&mut self, names: channels::Triple, precision: Precision, values: &[Vec3]) {
        for (axis, name) in names.into_iter().enumerate() {
            self.set_channel(name, precision, values.par_iter().map(|value| value[axis]).collect());
        }
    }

    /// How many samples each pixel has, if the image says.
    pub(crate) fn sample_counts(&self) -> Option<Vec<f32>> {
        match self.channel(channels::SAMPLES) {
            Some(counts) => Some(counts.values.iter().map(|count| count.max(1.0)).collect()),
            None => Some(vec![self.header.samples_per_pixel? as f32; self.window.pixel_count()]),
        }
    }

    /// R, G and B, which every rendered or read image has.
    pub fn colours(&self) -> Vec<Vec3> {
        self.triple(channels::COLOUR).expect("an image has R, G and B")
    }

    /// The colours with sRGB's primaries, still linear.
    pub fn srgb_colours(&self) -> Vec<Vec3> {
        let mut colours = self.colours();
        if let Some(matrix) = self.header.srgb_from_stored() {
            colours.par_iter_mut().for_each(|colour| *colour = matrix * *colour);
        }
        colours
    }

    /// Derives pbrt's relative variance from the variance and the colours.
    pub fn set_relative_variance(&mut self) {
        let Some(variances) = self.triple(channels::VARIANCE) else { return };
        let relative = |(variance, mean): (Vec3, Vec3)| Vec3::select(mean.cmpeq(Vec3::ZERO), mean, variance / mean);
        let values: Vec<_> = variances.into_par_iter().zip(self.colours()).map(relative).collect();
        self.set_triple(channels::RELATIVE_VARIANCE, Precision::Float, &values);
    }

    /// Leaves the values that an EXR file would hold.
    pub fn round_as_stored(&mut self) {
        for channel in self.channels.iter_mut().filter(|channel| channel.precision == Precision::Half) {
            channel.values.par_iter_mut().for_each(|value| *value = to_half(*value).to_f32());
        }
    }

    pub fn cropped(&self, window: Window) -> Result<Self> {
        if !self.window.contains(window) || window.pixel_count() == 0 {
            return Err(Error::Unsuitable(format!("the pixels {window} are not inside the image's, {}", self.window)));
        }
        let mut part = Self { window, ..self.blank_copy() };
        for Channel { name, precision, values } in &self.channels {
            part.set_channel(name, *precision, self.window.indices_of(window).map(|index| values[index]).collect());
        }
        Ok(part)
    }
}

/// The indices of the pixels within `radius` of (x, y) each way, itself included.
pub(crate) fn surroundings(size: UVec2, x: usize, y: usize, radius: usize) -> impl Iterator<Item = usize> {
    let around =
        move |centre: usize, length: u32| centre.saturating_sub(radius)..(centre + radius + 1).min(length as usize);
    around(y, size.y).flat_map(move |row| around(x, size.x).map(move |column| row * size.x as usize + column))
}

/// The value that `share` of the positive ones are below, if any is positive.
pub(crate) fn lit_quantile(values: impl Iterator<Item = f32>, share: f32) -> Option<f32> {
    let mut lit: Vec<_> = values.filter(|&value| value > 0.0).collect();
    let index = (lit.len().checked_sub(1)? as f64 * f64::from(share)) as usize;
    Some(*lit.select_nth_unstable_by(index, f32::total_cmp).1)
}

/// Computes every pixel of a row-by-row image from its x and y, in parallel.
pub(crate) fn map_pixels<T: Send>(size: UVec2, pixel: impl Fn(usize, usize) -> T + Sync) -> Vec<T> {
    let width = size.x as usize;
    (0..width * size.y as usize).into_par_iter().map(|index| pixel(index % width, index / width)).collect()
}
