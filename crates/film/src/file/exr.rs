//! OpenEXR, with the header attributes that pbrt writes.

use super::MOST_PIXELS;
use crate::{Cause, Channel, Header, Image, Precision, Window, channels};
use exr::meta::MetaData;
use exr::meta::attribute::Chromaticities;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Blocks, Compression, Encoding, FlatSamples, IntegerBounds, Layer,
    LayerAttributes, LineOrder, ReadChannels, ReadLayers, Text, Vec2, WritableImage, f16,
};
use glam::{Mat4, uvec2, vec2};
use rayon::prelude::*;
use std::io::Cursor;

const RENDER_SECONDS: &str = "renderTimeSeconds";
const SAMPLES_PER_PIXEL: &str = "samplesPerPixel";

/// OpenEXR's strings are UTF-8, which the `exr` crate's own conversions refuse.
fn text(string: &str) -> Text {
    Text::from_slice_unchecked(string.as_bytes())
}

fn string(text: &Text) -> String {
    String::from_utf8_lossy(text.as_slice()).into()
}

pub fn encode(image: &Image) -> Result<Vec<u8>, Cause> {
    let Image { resolution, window, header, .. } = image;
    let to_half = |value: &f32| f16::from_f32(value.clamp(f16::MIN.to_f32(), f16::MAX.to_f32()));
    let channels = image.channels.iter().map(|Channel { name, precision, values }| {
        let samples = match precision {
            Precision::Half => FlatSamples::F16(values.par_iter().map(to_half).collect()),
            Precision::Float => FlatSamples::F32(values.clone()),
        };
        AnyChannel::new(text(name), samples)
    });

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

    let encoding =
        Encoding { compression: Compression::PIZ, blocks: Blocks::ScanLines, line_order: LineOrder::Increasing };
    let size = (window.size.x as usize, window.size.y as usize);
    let mut file =
        exr::image::Image::from_layer(Layer::new(size, attributes, encoding, AnyChannels::sort(channels.collect())));
    file.attributes.display_window = IntegerBounds::from_dimensions((resolution.x as usize, resolution.y as usize));
    file.attributes.chromaticities = header.chromaticities.map(|points| {
        let [red, green, blue, white] = points.map(|point| Vec2(point.x, point.y));
        Chromaticities { red, green, blue, white }
    });
    let mut bytes = Cursor::new(Vec::new());
    file.write().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
}

pub fn decode(bytes: &[u8]) -> Result<Image, Cause> {
    if MetaData::read_from_buffered(bytes, false)?.headers.iter().any(|header| header.layer_size.area() > MOST_PIXELS) {
        return Err(format!("it claims more than {MOST_PIXELS} pixels").into());
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let file = reader.all_attributes().pedantic().from_buffered(Cursor::new(bytes))?;
    let Layer { attributes, size, channel_data, .. } = file.layer_data;

    let matrix = |rows: [f32; 16]| Mat4::from_cols_array(&rows).transpose();
    let mut header = Header {
        camera_from_world: attributes.world_to_camera.map(matrix),
        ndc_from_world: attributes.world_to_normalized_device.map(matrix),
        chromaticities: file
            .attributes
            .chromaticities
            .map(|c| [c.red, c.green, c.blue, c.white].map(|p| vec2(p.0, p.1))),
        ..Header::default()
    };
    for (name, value) in attributes.other.iter().chain(&file.attributes.other) {
        match (string(name).as_str(), value) {
            (RENDER_SECONDS, AttributeValue::F32(seconds)) => header.render_seconds = Some(*seconds),
            (SAMPLES_PER_PIXEL, AttributeValue::I32(count @ 1..)) => header.samples_per_pixel = Some(*count as u32),
            (name, AttributeValue::Text(value)) => header.set_text(name, string(value)),
            _ => {}
        }
    }

    // A window that overscans the frame's top or left edge is moved inside.
    let (frame, position) = (file.attributes.display_window.size, attributes.layer_position);
    let origin = uvec2(position.0.max(0) as u32, position.1.max(0) as u32);
    let window = Window { origin, size: uvec2(size.0 as u32, size.1 as u32) };
    let resolution = uvec2(frame.0 as u32, frame.1 as u32).max(window.end());
    let mut image = Image { resolution, window, channels: Vec::new(), header };
    for AnyChannel { name, sample_data, .. } in channel_data.list {
        let precision = if matches!(sample_data, FlatSamples::F16(_)) { Precision::Half } else { Precision::Float };
        if sample_data.len() == window.pixel_count() {
            image.set_channel(&string(&name), precision, sample_data.values_as_f32().collect());
        }
    }
    if let [grey] = &image.channels[..] {
        let grey = grey.clone();
        channels::COLOUR.iter().for_each(|name| image.set_channel(name, grey.precision, grey.values.clone()));
    }
    if channels::COLOUR.iter().any(|name| image.channel(name).is_none()) {
        return Err("it has no channels named R, G and B".into());
    }
    Ok(image)
}
