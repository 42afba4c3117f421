//! Image files, in the depth that they were stored with.

mod encoding;
mod formats;
mod pyramid;
#[cfg(test)]
mod tests;

pub(crate) use encoding::Encoding;
pub(crate) use formats::decode;

use crate::colour::ColourSpace;
use crate::files::Files;
use crate::limits;
use glam::{UVec2, Vec3};
use half::f16;
use half::slice::HalfFloatSliceExt;
use std::path::Path;
use std::sync::Mutex;
use whitecap_shading::image::Sample;

/// What a reader of the file should be warned of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Doubts {
    /// It names a colour space that is none of ours.
    pub has_unknown_space: bool,
    pub has_infinite_texels: bool,
}

/// A MIP map or a normal map. Shading reads its samples as they are, so a load hands them to the flat scene rather than
/// hold them twice.
pub(crate) struct TextureImage {
    pub space: ColourSpace,
    pub doubts: Doubts,
    pub has_alpha: bool,
    pub is_grey: bool,
    /// Empty once it is handed over.
    pub picture: Mutex<Option<Picture>>,
}

impl From<Picture> for TextureImage {
    fn from(picture: Picture) -> Self {
        let Picture { space, doubts, has_alpha, .. } = picture;
        Self { space, doubts, has_alpha, is_grey: picture.is_grey(), picture: Mutex::new(Some(picture)) }
    }
}

/// Rows run from the top, and every sample is finite.
#[derive(Clone)]
pub(crate) struct Picture {
    pub size: UVec2,
    pub space: ColourSpace,
    pub doubts: Doubts,
    /// As `Image::channels`. A colour image whose texels are all grey has one.
    pub channels: usize,
    /// Whether the fourth channel holds anything but ones.
    pub has_alpha: bool,
    samples: Samples,
}

#[derive(Clone)]
enum Samples {
    /// With the linear value of each byte.
    Bytes(Vec<u8>, Encoding, Box<[f32; 256]>),
    Halves(Vec<f16>),
    Floats(Vec<f32>),
}

impl Samples {
    fn bytes(bytes: Vec<u8>, encoding: Encoding) -> Self {
        Self::Bytes(bytes, encoding, Box::new(std::array::from_fn(|byte| encoding.to_linear(byte as f32 / 255.0))))
    }

    #[inline]
    fn linear(&self, index: usize) -> f32 {
        match self {
            Self::Bytes(bytes, _, decoding) => decoding[usize::from(bytes[index])],
            Self::Halves(halves) => halves[index].to_f32(),
            Self::Floats(floats) => floats[index],
        }
    }
}

impl Picture {
    /// `encoding` is that of a PNG; other formats have their own.
    pub fn read(files: &Files, path: &Path, encoding: Encoding) -> Result<Self, String> {
        decode(&files.read(path)?, path, encoding).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
    }

    pub fn is_grey(&self) -> bool {
        self.channels == 1
    }

    /// Linear.
    #[inline]
    pub fn rgb(&self, x: u32, y: u32) -> Vec3 {
        let first = (y as usize * self.size.x as usize + x as usize) * self.channels;
        if let (Samples::Halves(halves), 4) = (&self.samples, self.channels) {
            // The processor converts four at once.
            let mut floats = [0.0; 4];
            halves[first..first + 4].convert_to_f32_slice(&mut floats);
            return Vec3::from_slice(&floats);
        }
        let channel = |offset: usize| self.samples.linear(first + offset);
        if self.is_grey() { Vec3::splat(channel(0)) } else { Vec3::new(channel(0), channel(1), channel(2)) }
    }

    /// The type of its samples, their bytes, and if they are bytes the linear value of each.
    pub fn raw(&self) -> (Sample, &[u8], Option<&[f32; 256]>) {
        match &self.samples {
            Samples::Bytes(bytes, _, decoding) => (Sample::Byte, bytes, Some(decoding)),
            Samples::Halves(halves) => (Sample::Half, bytemuck::cast_slice(halves.reinterpret_cast()), None),
            Samples::Floats(floats) => (Sample::Float, bytemuck::cast_slice(floats), None),
        }
    }
}

fn within_limits(width: usize, height: usize) -> Result<UVec2, String> {
    let side = limits::IMAGE_SIDE as usize;
    let texels = limits::IMAGE_TEXELS;
    if width == 0 || height == 0 {
        Err("it has no pixels".into())
    } else if width > side || height > side || (width * height) as u64 > texels {
        Err(format!("{width}x{height} is past the limit of {side} each way and {texels} in all; scale it down"))
    } else {
        Ok(UVec2::new(width as u32, height as u32))
    }
}
