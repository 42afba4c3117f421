//! Ptex files in the scene's tables. One enters only if a slot reads it.

use super::image::meaning;
use crate::assets::picture::Encoding;
use crate::assets::ptex::{Contents, Ptex};
use crate::colour::ColourSpace;
use crate::diagnostics::Result;
use crate::files::lock;
use crate::flatten::spectrum::Role;
use crate::flatten::tables::{Key, PTEX_FACES, PTEX_TEXTURES, Tables};
use crate::model::PtexMap;
use std::sync::Arc;
use whitecap_shading::image::Image;
use whitecap_shading::texture::ptex::PtexTexture;
use whitecap_shading::{NONE, Span};

impl Tables {
    /// Returns its index among the scene's Ptex textures. Without a role, it gives a number.
    pub(super) fn add_ptex(&mut self, map: &PtexMap, role: Option<Role>) -> Result<u32> {
        let file = &map.file;
        let (format, faces) = self.ptex_file(file)?;
        let is_colour = role.is_some() && format.channel == Image::RGB;
        let is_light = is_colour && role == Some(Role::Illuminant);
        let texture = PtexTexture {
            format,
            faces,
            decoding: if map.encoding == Encoding::Linear { NONE } else { self.decoding(map.encoding) },
            scale: map.scale,
            rgb_table: if is_colour { self.rgb_table(ColourSpace::Srgb).0 } else { NONE },
            illuminant: if is_light { self.illuminant(ColourSpace::Srgb).dense } else { NONE },
            meaning: meaning(role),
            corners: file.corners,
            borders: file.borders,
        };
        Ok(self.store(PTEX_TEXTURES, [texture]).start)
    }

    /// As with an image, a load takes the contents over and an edit copies them.
    fn ptex_file(&mut self, file: &Arc<Ptex>) -> Result<(Image, Span)> {
        let stored = self.try_once(Key::new("ptex").of(file), |tables| -> Result<_> {
            let contents = lock(&file.contents);
            let Contents { faces, texels } = contents.as_ref().expect("a file that was handed over is kept");
            let start = tables.store_texels(bytemuck::cast_slice(texels))?;
            let format = Image { start, decoding: tables.decoding(Encoding::Linear), ..file.format };
            Ok((format, tables.store(PTEX_FACES, faces.iter().copied())))
        })?;
        if !self.is_loaded && lock(&file.contents).take().is_some() {
            self.keep_last();
        }
        Ok(stored)
    }

    /// Where the linear values of the 256 bytes start in the scene's floats.
    fn decoding(&mut self, encoding: Encoding) -> u32 {
        self.shared_floats(&std::array::from_fn::<_, 256, _>(|byte| encoding.to_linear(byte as f32 / 255.0)))
    }
}
