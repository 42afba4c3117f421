//! Image textures. Their files are read in parallel, each once, and enter the scene only if a slot reads them.

use super::Definition;
use crate::colour::{self, ColourSpace, Role};
use crate::picture::{Encoding, Picture};
use crate::{Loader, Params, Result};
use glam::{Vec2, vec2};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use whitecap_shading::NONE;
use whitecap_shading::image::{Image, Wrap};
use whitecap_shading::texture::lookup::{Filter, ImageLookup, Meaning};

#[derive(Default)]
pub(super) struct Images {
    /// An index into `maps`, or why there is none.
    found: HashMap<(PathBuf, Encoding, Wrap), Result<usize, String>>,
    maps: Vec<MipMap>,
}

#[derive(Clone)]
enum MipMap {
    Waiting(Rc<Picture>),
    Uploaded { image: Image, space: ColourSpace, has_alpha: bool },
}

#[derive(Clone, Copy)]
pub(super) struct Imagemap {
    map: usize,
    pub is_float: bool,
    pub filter: Filter,
    wrap: Wrap,
    max_anisotropy: f32,
    pub scale: f32,
    invert: bool,
}

/// The parameters that decide a MIP map's contents.
fn source(loader: &Loader, params: &Params) -> Result<(PathBuf, Encoding, Wrap)> {
    let wraps = [
        ("repeat", Wrap::Repeat),
        ("clamp", Wrap::Clamp),
        ("black", Wrap::Black),
        ("octahedralsphere", Wrap::Octahedral),
    ];
    let encoding = Encoding::parse(params.string("encoding", "sRGB"))
        .ok_or_else(|| params.error("encoding", "must be \"linear\", \"sRGB\" or \"gamma <exponent>\""))?;
    Ok((loader.path(params, "filename")?, encoding, params.choice("wrap", "repeat", &wraps)?))
}

impl Images {
    /// Errors wait for `create`.
    pub fn read(loader: &Loader, definitions: &[Definition]) -> Self {
        let mut wanted: HashMap<(PathBuf, Encoding), Vec<Wrap>> = HashMap::new();
        let imagemaps = definitions.iter().filter(|definition| definition.params.kind == "imagemap");
        for (path, encoding, wrap) in imagemaps.filter_map(|definition| source(loader, &definition.params).ok()) {
            let wraps = wanted.entry((path, encoding)).or_default();
            if !wraps.contains(&wrap) {
                wraps.push(wrap);
            }
        }
        let files = &loader.files;
        let pyramids = |(path, encoding): &(PathBuf, Encoding), wraps: &[Wrap]| -> Result<Vec<Picture>, String> {
            let picture = Picture::read(files, path, *encoding)?;
            let distinct = if picture.needs_enlarging() { wraps } else { &wraps[..1] };
            distinct.iter().map(|&wrap| picture.pyramid(wrap)).collect()
        };
        let built = files.in_parallel(Vec::from_iter(wanted), |(file, wraps)| (pyramids(&file, &wraps), file, wraps));

        let mut images = Self::default();
        for (pyramids, (path, encoding), wraps) in built {
            let first = images.maps.len();
            let stored = pyramids.map(|all| images.maps.extend(all.into_iter().map(Rc::new).map(MipMap::Waiting)));
            for (offset, wrap) in wraps.into_iter().enumerate() {
                let index = stored.clone().map(|()| (first + offset).min(images.maps.len() - 1));
                images.found.insert((path.clone(), encoding, wrap), index);
            }
        }
        images
    }
}

pub(super) fn create(loader: &mut Loader, &Definition { ref params, is_float, .. }: &Definition) -> Result<Imagemap> {
    /// It bounds the texels of an elliptical lookup.
    const MOST_ANISOTROPY: f32 = 64.0;
    use Filter::{Bilinear, Elliptical, Point, Trilinear};
    let filters =
        [("point", Point), ("bilinear", Bilinear), ("trilinear", Trilinear), ("ewa", Elliptical), ("EWA", Elliptical)];
    let source = source(loader, params)?;
    let found = loader.textures.images.found.get(&source).cloned();
    let map = found.ok_or("the file appeared while loading")?.map_err(|cause| params.error("filename", cause))?;
    if let MipMap::Waiting(picture) = loader.textures.images.maps[map].clone() {
        picture.report(loader, params, "filename");
    }
    Ok(Imagemap {
        map,
        is_float,
        filter: params.choice("filter", "bilinear", &filters)?,
        wrap: source.2,
        max_anisotropy: params.float("maxanisotropy", 8.0).clamp(1.0, MOST_ANISOTROPY),
        scale: params.float("scale", 1.0),
        invert: params.bool("invert", false),
    })
}

fn uploaded(loader: &mut Loader, map: usize) -> Result<(Image, ColourSpace, bool)> {
    match loader.textures.images.maps[map].clone() {
        MipMap::Uploaded { image, space, has_alpha } => Ok((image, space, has_alpha)),
        MipMap::Waiting(picture) => {
            let (image, space, has_alpha) = (picture.upload(loader)?, picture.space, picture.has_alpha);
            loader.textures.images.maps[map] = MipMap::Uploaded { image, space, has_alpha };
            Ok((image, space, has_alpha))
        }
    }
}

impl Imagemap {
    pub fn scaled(self, factor: f32) -> Self {
        Self { scale: self.scale * factor, ..self }
    }

    /// Adds a lookup at (s, t) × `scale` + `offset`. Returns its index, and the illuminant that multiplies it or `NONE`.
    pub fn add_lookup(self, loader: &mut Loader, role: Role, scale: Vec2, offset: Vec2) -> Result<(u32, u32)> {
        let (mut image, space, has_alpha) = uploaded(loader, self.map)?;
        let meaning = match role {
            _ if self.is_float => Meaning::Number,
            Role::Albedo => Meaning::Albedo,
            Role::Unbounded | Role::Illuminant => Meaning::Unbounded,
        };
        if self.is_float && self.filter == Filter::Point {
            image.channel = 0;
        } else if self.is_float && has_alpha {
            image.channel = 3;
        }
        let needs_table = !self.is_float && image.channel == Image::RGB;
        let lookup = ImageLookup {
            image,
            // t runs up the image, and its rows run down.
            uv_scale: vec2(scale.x, -scale.y),
            uv_offset: vec2(offset.x, 1.0 - offset.y),
            scale: self.scale,
            max_anisotropy: self.max_anisotropy,
            rgb_table: if needs_table { colour::rgb_table(loader, space).0 } else { NONE },
            filter: self.filter,
            wrap: self.wrap,
            meaning,
            invert: self.invert,
        };
        loader.flat.image_lookups.push(lookup);
        let is_light = !self.is_float && role == Role::Illuminant;
        let illuminant = if is_light { colour::illuminant(loader, space).dense } else { NONE };
        Ok((loader.flat.image_lookups.len() as u32 - 1, illuminant))
    }
}
