//! PNG: 8-bit sRGB, clipped at one.

use crate::{Cause, Image};
use glam::{UVec2, Vec3};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder, ImageFormat};
use rayon::prelude::*;

fn srgb_from_linear(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

pub fn linear_from_srgb(encoded: f32) -> f32 {
    if encoded <= 0.040_45 { encoded / 12.92 } else { ((f64::from(encoded) + 0.055) / 1.055).powf(2.4) as f32 }
}

/// `colours` are linear, with sRGB's primaries.
pub fn encode(size: UVec2, colours: &[Vec3]) -> Vec<u8> {
    let to_byte = |linear| (255.0 * srgb_from_linear(linear) + 0.5) as u8;
    let pixels: Vec<[u8; 3]> = colours.par_iter().map(|colour| colour.to_array().map(to_byte)).collect();
    let mut bytes = Vec::new();
    PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Adaptive)
        .write_image(pixels.as_flattened(), size.x, size.y, ExtendedColorType::Rgb8)
        .expect("an image has at least one pixel, and memory takes any write");
    bytes
}

pub(super) fn decode(bytes: &[u8]) -> Result<Image, Cause> {
    let decoded = image::load_from_memory_with_format(bytes, ImageFormat::Png)?.into_rgb32f();
    let colours: Vec<_> = decoded.par_chunks(3).map(|pixel| Vec3::from_slice(pixel).map(linear_from_srgb)).collect();
    Ok(Image::from_colours(decoded.dimensions().into(), &colours))
}
