//! OpenEXR, with the header attributes that pbrt writes.

mod blocks;
mod colour;
mod piz;
#[cfg(test)]
mod tests;

use super::{SizeCheck, within_most_pixels};
use crate::image::to_half;
use crate::{Cause, Channel, Header, Image, Precision, Window, channels};
use blocks::{File, Plane};
use colour::Colour;
use exr::block::BlockIndex;
use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::writer::ChunksWriter;
use exr::meta::BlockDescription;
use exr::meta::attribute::{ChannelDescription, Chromaticities};
use exr::meta::header::Header as Part;
use exr::prelude::{
    AttributeValue, Compression, IntegerBounds, LayerAttributes, LineOrder, Sample, SampleType, Text, Vec2, f16,
};
use glam::{Mat4, UVec2, uvec2, vec2};
use rayon::prelude::*;
use std::io::Cursor;
use std::ops::Range;

const RENDER_SECONDS: &str = "renderTimeSeconds";
const SAMPLES_PER_PIXEL: &str = "samplesPerPixel";

/// OpenEXR's strings are UTF-8, which the `exr` crate's own conversions refuse.
fn text(string: &str) -> Text {
    Text::from_slice_unchecked(string.as_bytes())
}

fn string(text: &Text) -> String {
    String::from_utf8_lossy(text.as_slice()).into()
}

pub(super) fn encode(image: &Image) -> Result<Vec<u8>, Cause> {
    let mut channels: Vec<&Channel> = image.channels.iter().collect();
    channels.sort_by_key(|channel| &channel.name);
    let mut bytes = Cursor::new(Vec::new());
    exr::block::write(&mut bytes, vec![part(image, &channels)].into(), true, |meta, writer| {
        let blocks: Vec<_> = exr::block::enumerate_ordered_header_block_indices(&meta.headers).collect();
        let chunk = |&(_, index): &(usize, BlockIndex)| {
            let y_coordinate = (image.window.origin.y as usize + index.pixel_position.y()) as i32;
            let block = CompressedScanLineBlock { y_coordinate, compressed_pixels_le: block(&channels, index) };
            Chunk { layer_index: 0, compressed_block: CompressedBlock::ScanLine(block) }
        };
        let chunks: Vec<_> = blocks.par_iter().with_max_len(1).map(chunk).collect();
        blocks.iter().zip(chunks).try_for_each(|(&(number, _), chunk)| writer.write_chunk(number, chunk))
    })?;
    Ok(bytes.into_inner())
}

fn part(image: &Image, channels: &[&Channel]) -> Part {
    let extent = |size: UVec2| (size.x as usize, size.y as usize);
    let describe = |channel: &&Channel| {
        let sample_type = if channel.precision == Precision::Half { SampleType::F16 } else { SampleType::F32 };
        ChannelDescription::named(text(&channel.name), sample_type)
    };
    let mut part = Part::new(text(""), extent(image.window.size), channels.iter().map(describe).collect())
        .with_encoding(Compression::PIZ, BlockDescription::ScanLines, LineOrder::Increasing)
        .with_attributes(attributes(&image.header, image.window));
    part.shared_attributes.display_window = IntegerBounds::from_dimensions(extent(image.resolution));
    part.shared_attributes.chromaticities = image.header.chromaticities.map(|points| {
        let [red, green, blue, white] = points.map(|point| Vec2(point.x, point.y));
        Chromaticities { red, green, blue, white }
    });
    part
}

/// Some whole rows, compressed unless that would make them longer.
fn block(channels: &[&Channel], index: BlockIndex) -> Vec<u8> {
    let Vec2(width, height) = index.pixel_size;
    let rows = index.pixel_position.y()..index.pixel_position.y() + height;
    let extent = |channel: &&Channel| piz::Extent {
        width,
        height,
        words_per_sample: if channel.precision == Precision::Half { 1 } else { 2 },
    };
    let extents: Vec<_> = channels.iter().map(extent).collect();
    let mut words = Vec::with_capacity(extents.iter().map(|extent| extent.words()).sum());
    channels.iter().for_each(|channel| append_words(&mut words, channel, rows.start * width..rows.end * width));
    let plain_length = size_of_val(words.as_slice());
    let compressed = piz::compress(words, &extents);
    if compressed.len() < plain_length {
        return compressed;
    }
    let mut words = Vec::new();
    for y in rows {
        channels.iter().for_each(|channel| append_words(&mut words, channel, y * width..(y + 1) * width));
    }
    words.into_iter().flat_map(u16::to_le_bytes).collect()
}

fn append_words(words: &mut Vec<u16>, channel: &Channel, pixels: Range<usize>) {
    let values = channel.values[pixels].iter();
    match channel.precision {
        Precision::Half => words.extend(values.map(|&value| to_half(value).to_bits())),
        Precision::Float => {
            words.extend(values.flat_map(|value| [0, 16].map(|shift| (value.to_bits() >> shift) as u16)))
        }
    }
}

fn attributes(header: &Header, window: Window) -> LayerAttributes {
    // pbrt stores its matrices row by row, for column vectors.
    let rows = |matrix: Mat4| matrix.transpose().to_cols_array();
    let mut attributes = LayerAttributes {
        layer_position: Vec2(window.origin.x as i32, window.origin.y as i32),
        world_to_camera: header.camera_from_world.map(rows),
        world_to_normalized_device: header.ndc_from_world.map(rows),
        ..LayerAttributes::default()
    };
    let other = &mut attributes.other;
    other.extend(header.render_seconds.map(|seconds| (text(RENDER_SECONDS), AttributeValue::F32(seconds))));
    other.extend(header.samples_per_pixel.map(|count| (text(SAMPLES_PER_PIXEL), AttributeValue::I32(count as i32))));
    other.extend(header.text.iter().map(|(name, value)| (text(name), AttributeValue::Text(text(value)))));
    attributes
}

/// A file's picture as a texture: its data window, and no other layer.
pub struct Texels {
    pub size: UVec2,
    /// Interleaved grey, RGB or RGBA, in rows from the top. Half floats with colours always have alpha.
    pub samples: Samples,
    pub chromaticities: Option<[glam::Vec2; 4]>,
}

pub enum Samples {
    Halves(Vec<f16>),
    Floats(Vec<f32>),
}

pub fn texels(bytes: &[u8], check_size: SizeCheck) -> Result<Texels, Cause> {
    let file = File::open(bytes)?;
    let colour = Colour::find(&file.meta.headers)?;
    let part = &file.meta.headers[colour.part];
    let size = checked_size(part, bytes, check_size)?;
    let chromaticities = chromaticities(part);
    let mut planes = file.planes(colour.part, |channel| colour.names.contains(&string(&channel.name)))?;
    let planes = colour.take(&mut planes, chromaticities);
    let samples = match (planes.iter().all(Plane::is_half), planes.len()) {
        (true, 1) => Samples::Halves(interleaved::<_, 1>(&planes, Sample::to_f16)),
        (true, _) => Samples::Halves(interleaved::<_, 4>(&planes, Sample::to_f16)),
        (false, 1) => Samples::Floats(interleaved::<_, 1>(&planes, Sample::to_f32)),
        (false, 3) => Samples::Floats(interleaved::<_, 3>(&planes, Sample::to_f32)),
        (false, _) => Samples::Floats(interleaved::<_, 4>(&planes, Sample::to_f32)),
    };
    Ok(Texels { size, samples, chromaticities })
}

/// A channel that has no plane is one.
fn interleaved<T: Send, const CHANNELS: usize>(planes: &[Plane], convert: impl Fn(Sample) -> T + Sync) -> Vec<T> {
    let sample = |channel: usize, index| planes.get(channel).map_or(f16::ONE.into(), |plane| plane.sample(index));
    let texel = |index| std::array::from_fn::<T, CHANNELS, _>(|channel| convert(sample(channel, index)));
    (0..planes[0].size.area()).into_par_iter().map(texel).collect::<Vec<_>>().into_flattened()
}

/// The part that holds the picture, whose channels become R, G, B and A whatever their names were.
pub(super) fn decode(bytes: &[u8]) -> Result<Image, Cause> {
    let file = File::open(bytes)?;
    let colour = Colour::find(&file.meta.headers)?;
    let part = &file.meta.headers[colour.part];
    let size = checked_size(part, bytes, &within_most_pixels)?;
    let mut layers = file.planes(colour.part, |_| true)?;
    let picture = colour.take(&mut layers, chromaticities(part));

    // A window that overscans the frame's top or left edge is moved inside.
    let position = part.own_attributes.layer_position;
    let window = Window { origin: uvec2(position.0.max(0) as u32, position.1.max(0) as u32), size };
    let frame = part.shared_attributes.display_window.size;
    let resolution = uvec2(frame.0 as u32, frame.1 as u32).max(window.end());
    let mut image = Image { resolution, window, channels: Vec::new(), header: header(part) };

    let mut add = |name: &str, plane: &Plane| {
        image.set_channel(name, if plane.is_half() { Precision::Half } else { Precision::Float }, plane.floats());
    };
    for plane in layers {
        add(&string(&plane.channel.name), &plane);
    }
    // Grey serves for all three colours.
    for (name, plane) in channels::COLOUR.into_iter().zip(picture.iter().cycle()) {
        add(name, plane);
    }
    if let Some(alpha) = picture.get(3) {
        add("A", alpha);
    }
    image.channels.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(image)
}

/// A damaged header must not exhaust memory.
fn checked_size(part: &Part, file: &[u8], check_size: SizeCheck) -> Result<UVec2, Cause> {
    /// A blank image in DWAB, the densest of all, stays below this.
    const MOST_SAMPLES_PER_BYTE: usize = 100_000;
    let Vec2(width, height) = part.layer_size;
    check_size(width, height)?;
    if (width * height).saturating_mul(part.channels.list.len()) / MOST_SAMPLES_PER_BYTE > file.len() {
        return Err(format!("its {} bytes cannot hold {width}x{height} pixels", file.len()).into());
    }
    Ok(uvec2(width as u32, height as u32))
}

fn chromaticities(part: &Part) -> Option<[glam::Vec2; 4]> {
    let Chromaticities { red, green, blue, white } = part.shared_attributes.chromaticities?;
    Some([red, green, blue, white].map(|point| vec2(point.0, point.1)))
}

fn header(part: &Part) -> Header {
    let matrix = |rows: [f32; 16]| Mat4::from_cols_array(&rows).transpose();
    let mut header = Header {
        camera_from_world: part.own_attributes.world_to_camera.map(matrix),
        ndc_from_world: part.own_attributes.world_to_normalized_device.map(matrix),
        chromaticities: chromaticities(part),
        ..Header::default()
    };
    for (name, value) in part.own_attributes.other.iter().chain(&part.shared_attributes.other) {
        match (string(name).as_str(), value) {
            (RENDER_SECONDS, AttributeValue::F32(seconds)) => header.render_seconds = Some(*seconds),
            (SAMPLES_PER_PIXEL, AttributeValue::I32(count @ 1..)) => header.samples_per_pixel = Some(*count as u32),
            (name, AttributeValue::Text(value)) => header.set_text(name, string(value)),
            _ => {}
        }
    }
    header
}
