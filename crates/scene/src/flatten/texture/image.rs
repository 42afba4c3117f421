//! Images in the scene's texels. One enters only if a slot reads it.

use crate::assets::picture::{Picture, TextureImage};
use crate::diagnostics::Result;
use crate::files::lock;
use crate::flatten::spectrum::Role;
use crate::flatten::tables::{IMAGE_LOOKUPS, Key, TEXELS, Tables};
use crate::model::ImageMap;
use glam::{Vec2, vec2};
use std::sync::Arc;
use whitecap_shading::NONE;
use whitecap_shading::image::Image;
use whitecap_shading::texture::lookup::{Filter, ImageLookup, Meaning};

/// A lookup in the scene, and the illuminant that multiplies it or `NONE`.
pub(super) struct Lookup {
    pub index: u32,
    pub illuminant: u32,
}

impl Tables {
    /// A load takes the samples over, and so keeps them for good. An edit, which may yet be refused, copies them.
    pub fn image(&mut self, source: &Arc<TextureImage>) -> Result<Image> {
        let image = self.try_once(Key::new("image").of(source), |tables| {
            tables.store_samples(lock(&source.picture).as_ref().expect("an image that was handed over is kept"))
        })?;
        if !self.is_loaded && !self.copies_images && lock(&source.picture).take().is_some() {
            self.keep_last();
        }
        Ok(image)
    }

    /// Returns where they start.
    pub(super) fn store_texels(&mut self, bytes: &[u8]) -> Result<u32> {
        let words = bytes.len().div_ceil(4);
        u32::try_from(self.flat.texels.len() + words).map_err(|_| "the scene's images are past the limit of 16 GiB")?;
        let start = self.store(TEXELS, std::iter::repeat_n(0, words)).start;
        bytemuck::cast_slice_mut(&mut self.flat.texels[start as usize..])[..bytes.len()].copy_from_slice(bytes);
        Ok(start)
    }

    fn store_samples(&mut self, picture: &Picture) -> Result<Image> {
        let (sample, bytes, decoding) = picture.raw();
        Ok(Image {
            start: self.store_texels(bytes)?,
            decoding: decoding.map_or(0, |values| self.shared_floats(values)),
            width: picture.size.x as u16,
            height: picture.size.y as u16,
            sample,
            channels: picture.channels as u8,
            channel: if picture.is_grey() { 0 } else { Image::RGB },
        })
    }
}

/// Without a role, a lookup gives a number.
pub(super) fn meaning(role: Option<Role>) -> Meaning {
    match role {
        None => Meaning::Number,
        Some(Role::Albedo) => Meaning::Albedo,
        Some(Role::Unbounded | Role::Illuminant) => Meaning::Unbounded,
    }
}

/// Adds a lookup at (s, t) × `scale` + `offset`. Without a role, it gives a number.
pub(super) fn add_lookup(
    tables: &mut Tables,
    map: &ImageMap,
    role: Option<Role>,
    scale: Vec2,
    offset: Vec2,
) -> Result<Lookup> {
    let source = &map.file;
    let mut image = tables.image(source)?;
    if role.is_none() && map.filter == Filter::Point {
        image.channel = 0;
    } else if role.is_none() && source.has_alpha {
        image.channel = 3;
    }
    let needs_table = role.is_some() && image.channel == Image::RGB;
    let lookup = ImageLookup {
        image,
        // t runs up the image, and its rows run down.
        uv_scale: vec2(scale.x, -scale.y),
        uv_offset: vec2(offset.x, 1.0 - offset.y),
        scale: map.scale,
        max_anisotropy: map.max_anisotropy,
        rgb_table: if needs_table { tables.rgb_table(source.space).0 } else { NONE },
        filter: map.filter,
        wrap: map.wrap,
        meaning: meaning(role),
        invert: map.invert,
    };
    let illuminant = if role == Some(Role::Illuminant) { tables.illuminant(source.space).dense } else { NONE };
    Ok(Lookup { index: tables.store(IMAGE_LOOKUPS, [lookup]).start, illuminant })
}
