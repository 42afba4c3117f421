//! Decodes image files, with pbrt's rules for channels and encodings.
//!
//! Only an RGBA PNG, QOI or EXR keeps its alpha, which is encoded like its colours.

use super::{Doubts, Encoding, Picture, Samples, within_limits};
use crate::colour::ColourSpace;
use glam::UVec2;
use half::f16;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use rayon::prelude::*;
use std::io::Cursor;
use std::path::Path;
use whitecap_film::file::{exr, radiance};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A file is known by its first bytes, except for TGA, which has no signature. `encoding` is that of a PNG.
pub(crate) fn decode(bytes: &[u8], path: &Path, encoding: Encoding) -> Result<Picture> {
    let mut picture = match bytes {
        [0x76, 0x2f, 0x31, 0x01, ..] => exr(bytes)?,
        [b'P', b'F' | b'f', b'\n' | b'\r' | b' ', ..] => pfm(bytes)?,
        [b'#', b'?', ..] => radiance(bytes)?,
        _ => match image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled) {
            Some(format) => common(bytes, format, encoding)?,
            None if ImageFormat::from_path(path).ok() == Some(ImageFormat::Tga) => {
                common(bytes, ImageFormat::Tga, encoding)?
            }
            None => return Err("it is not a PNG, EXR, TGA, PFM, HDR, JPEG, QOI or BMP image".into()),
        },
    };
    const MOST: f32 = f16::MAX.to_f32_const();
    // An exposure that is too bright for halves is stored as infinite.
    let (not_finite, has_clamped) = match &mut picture.samples {
        Samples::Bytes(..) => (None, false),
        Samples::Halves(halves) => clamp_infinities(halves, f16::is_finite, |half| half.clamp(f16::MIN, f16::MAX)),
        Samples::Floats(floats) => clamp_infinities(floats, f32::is_finite, |float| float.clamp(-MOST, MOST)),
    };
    picture.doubts.has_infinite_texels = has_clamped;
    match not_finite.map(|index| (index / picture.channels) as u32) {
        Some(texel) => Err(format!("pixel ({}, {}) is NaN", texel % picture.size.x, texel / picture.size.x).into()),
        None => Ok(picture),
    }
}

/// Returns the index of the first NaN, and whether any sample was clamped.
fn clamp_infinities<T: Copy + Send + Sync>(
    samples: &mut [T],
    is_finite: impl Fn(T) -> bool + Sync,
    clamp: impl Fn(T) -> T,
) -> (Option<usize>, bool) {
    if !any_run(samples, 1, |sample| !is_finite(sample[0])) {
        return (None, false);
    }
    samples.iter_mut().filter(|sample| !is_finite(**sample)).for_each(|sample| *sample = clamp(*sample));
    (samples.iter().position(|&sample| !is_finite(sample)), true)
}

/// Whether any run of `len` samples `matches`. Threads take many at a time, or the search would be mostly overhead.
fn any_run<T: Sync>(samples: &[T], len: usize, matches: impl Fn(&[T]) -> bool + Sync) -> bool {
    samples.par_chunks(len << 14).any(|runs| runs.chunks_exact(len).any(&matches))
}

/// The size that a header claims, if the limits and the length of the file allow it.
fn claimed_size(width: usize, height: usize, file: &[u8]) -> std::result::Result<UVec2, String> {
    /// A blank one-bit PNG, the densest of all, stays below this.
    const MOST_TEXELS_PER_BYTE: usize = 10_000;
    let size = within_limits(width, height)?;
    if width * height / MOST_TEXELS_PER_BYTE > file.len() {
        return Err(format!("its {} bytes cannot hold {width}x{height} pixels", file.len()));
    }
    Ok(size)
}

/// Puts interleaved grey, grey and alpha, RGB or RGBA into the layout that shading reads. `opaque` is the sample for one.
fn picture<T: Copy + PartialEq + Send + Sync>(
    size: UVec2,
    mut samples: Vec<T>,
    opaque: T,
    keep_alpha: bool,
    wrap: impl FnOnce(Vec<T>) -> Samples,
) -> Picture {
    let given = samples.len() / size.element_product() as usize;
    let has_alpha = keep_alpha && given == 4 && any_run(&samples, given, |texel| texel[3] != opaque);
    let grey =
        given < 3 || !has_alpha && !any_run(&samples, given, |texel| texel[0] != texel[1] || texel[1] != texel[2]);
    let channels = match (grey, size_of::<T>()) {
        (true, _) => 1,
        (false, 4) => given,
        (false, _) => 4,
    };
    let texels = samples.par_chunks_exact(given);
    if channels > given {
        samples = texels.map(|texel| [texel[0], texel[1], texel[2], opaque]).collect::<Vec<_>>().into_flattened();
    } else if channels < given {
        samples = texels.map(|texel| texel[0]).collect();
    }
    Picture { size, space: ColourSpace::Srgb, doubts: Doubts::default(), channels, has_alpha, samples: wrap(samples) }
}

/// The formats of the `image` crate.
fn common(bytes: &[u8], format: ImageFormat, png_encoding: Encoding) -> Result<Picture> {
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let size = claimed_size(decoder.dimensions().0 as usize, decoder.dimensions().1 as usize, bytes)?;
    // The decoder hides these fields of the headers: a PNG's colour type, and a QOI's transfer function.
    let (encoding, keep_alpha) = match format {
        ImageFormat::Png => (png_encoding, bytes[25] == 6),
        ImageFormat::Qoi => (if bytes[13] == 0 { Encoding::Srgb } else { Encoding::Linear }, true),
        _ => (Encoding::Srgb, false),
    };
    let image = DynamicImage::from_decoder(decoder)?;
    Ok(if let Some(words) = image.as_flat_samples_u16() {
        let linear: Vec<f16> =
            (0..=u16::MAX).map(|word| f16::from_f32(encoding.to_linear(f32::from(word) / 65535.0))).collect();
        let halves = words.samples.iter().map(|&word| linear[usize::from(word)]).collect();
        picture(size, halves, f16::ONE, keep_alpha, Samples::Halves)
    } else {
        picture(size, image.into_bytes(), u8::MAX, keep_alpha, |bytes| Samples::bytes(bytes, encoding))
    })
}

fn exr(bytes: &[u8]) -> Result<Picture> {
    let texels = exr::texels(bytes, &|width, height| claimed_size(width, height, bytes).map(drop))?;
    let picture = match texels.samples {
        exr::Samples::Halves(halves) => picture(texels.size, halves, f16::ONE, true, Samples::Halves),
        exr::Samples::Floats(floats) => picture(texels.size, floats, 1.0, true, Samples::Floats),
    };
    let space = texels.chromaticities.map_or(Some(ColourSpace::Srgb), ColourSpace::from_chromaticities);
    Ok(Picture {
        space: space.unwrap_or_default(),
        doubts: Doubts { has_unknown_space: space.is_none(), ..picture.doubts },
        ..picture
    })
}

fn radiance(bytes: &[u8]) -> Result<Picture> {
    let (size, floats) = radiance::floats(bytes, &|width, height| claimed_size(width, height, bytes).map(drop))?;
    Ok(picture(size, floats, 1.0, false, Samples::Floats))
}

fn pfm(bytes: &[u8]) -> Result<Picture> {
    let (size, floats) = whitecap_film::file::pfm::floats(bytes)?;
    Ok(picture(within_limits(size.x as usize, size.y as usize)?, floats, 1.0, false, Samples::Floats))
}
