//! Image files, in the depth that they were stored with.

mod encoding;
mod formats;
mod pyramid;
#[cfg(test)]
mod tests;

pub(crate) use encoding::Encoding;
pub(crate) use formats::decode;

use crate::colour::{self, ColourSpace};
use crate::files::Files;
use crate::{Loader, Params, Result, limits};
use glam::{UVec2, Vec3};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use whitecap_shading::image::{Image, Sample};

#[derive(Default)]
pub(crate) struct State {
    loaded: HashMap<(PathBuf, Encoding), Rc<Picture>>,
    uploaded: HashMap<(PathBuf, Encoding), Image>,
}

/// Rows run from the top, and every sample is finite.
#[derive(Clone)]
pub(crate) struct Picture {
    pub size: UVec2,
    pub space: ColourSpace,
    /// Whether the file names a colour space that is none of ours.
    unknown_space: bool,
    /// As `Image::channels`. A colour image whose texels are all grey has one.
    channels: usize,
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

    fn is_grey(&self) -> bool {
        self.channels == 1
    }

    /// Linear.
    #[inline]
    pub fn rgb(&self, x: u32, y: u32) -> Vec3 {
        let first = (y as usize * self.size.x as usize + x as usize) * self.channels;
        let channel = |offset: usize| self.samples.linear(first + offset);
        if self.is_grey() { Vec3::splat(channel(0)) } else { Vec3::new(channel(0), channel(1), channel(2)) }
    }

    /// Warns at the parameter `name` of what is doubtful in the file.
    pub fn report(&self, loader: &mut Loader, params: &Params, name: &str) {
        if self.unknown_space {
            loader.warn(params, name, "the image's chromaticities are of no known colour space, so sRGB is assumed");
        }
    }

    /// Copies it into the scene.
    pub fn upload(&self, loader: &mut Loader) -> Result<Image> {
        let (sample, bytes, decoding): (_, &[u8], _) = match &self.samples {
            Samples::Bytes(bytes, _, decoding) => (Sample::Byte, bytes, colour::shared_floats(loader, &**decoding)),
            Samples::Halves(halves) => (Sample::Half, bytemuck::cast_slice(halves.reinterpret_cast()), 0),
            Samples::Floats(floats) => (Sample::Float, bytemuck::cast_slice(floats), 0),
        };
        let texels = &mut loader.flat.texels;
        let (start, end) = (texels.len(), texels.len() + bytes.len().div_ceil(4));
        u32::try_from(end).map_err(|_| "the scene's images are past the limit of 16 GiB")?;
        texels.resize(end, 0);
        bytemuck::cast_slice_mut(&mut texels[start..])[..bytes.len()].copy_from_slice(bytes);
        Ok(Image {
            start: start as u32,
            decoding,
            width: self.size.x as u16,
            height: self.size.y as u16,
            sample,
            channels: self.channels as u8,
            channel: if self.is_grey() { 0 } else { Image::RGB },
        })
    }
}

fn within_limits(width: usize, height: usize) -> Result<UVec2, String> {
    let (side, texels) = (limits::IMAGE_SIDE as usize, limits::IMAGE_TEXELS);
    if width == 0 || height == 0 {
        Err("it has no pixels".into())
    } else if width > side || height > side || (width * height) as u64 > texels {
        Err(format!("{width}x{height} is past the limit of {side} each way and {texels} in all; scale it down"))
    } else {
        Ok(UVec2::new(width as u32, height as u32))
    }
}

/// Reads in parallel the images that `load` will be asked for. Errors wait for that call.
pub(crate) fn preload<'a>(loader: &mut Loader, all: impl Iterator<Item = &'a Params>, name: &str, encoding: Encoding) {
    let files = &*loader.files;
    let paths: HashSet<_> =
        all.filter_map(|params| files.resolve(params.peek(name)?.strings().first()?).ok()).collect();
    let read = |path: PathBuf| Some((Picture::read(files, &path, encoding).ok()?, path));
    for (picture, path) in paths.into_par_iter().filter_map(read).collect::<Vec<_>>() {
        loader.pictures.loaded.insert((path, encoding), Rc::new(picture));
    }
}

/// The image that the string parameter `name` names. Each is read once.
pub(crate) fn load(loader: &mut Loader, params: &Params, name: &str, encoding: Encoding) -> Result<Rc<Picture>> {
    let key = (loader.path(params, name)?, encoding);
    let picture = match loader.pictures.loaded.get(&key) {
        Some(picture) => picture.clone(),
        None => Rc::new(Picture::read(&loader.files, &key.0, encoding).map_err(|cause| params.error(name, cause))?),
    };
    picture.report(loader, params, name);
    loader.pictures.loaded.insert(key, picture.clone());
    Ok(picture)
}

/// That image in the scene, at its own size and without coarser levels.
pub(crate) fn upload(loader: &mut Loader, params: &Params, name: &str, encoding: Encoding) -> Result<Image> {
    let key = (loader.path(params, name)?, encoding);
    if let Some(&image) = loader.pictures.uploaded.get(&key) {
        return Ok(image);
    }
    let image = load(loader, params, name, encoding)?.upload(loader)?;
    loader.pictures.uploaded.insert(key, image);
    Ok(image)
}
