//! The `Texture` directive.

use super::{Params, Scope, float_input, spectrum_input};
use crate::assets::picture::Encoding;
use crate::diagnostics::Result;
use crate::model::{Amount, ImageMap, Mapping, PtexMap, Texture, TextureKind};
use crate::pbrt::scope::MipMapSource;
use glam::{Vec3, vec2};
use whitecap_shading::image::Wrap;
use whitecap_shading::texture::lookup::Filter;
use whitecap_shading::texture::noise::Octaves;

/// The types that float and spectrum textures both have.
const EITHER: [&str; 9] =
    ["bilerp", "checkerboard", "constant", "directionmix", "dots", "imagemap", "mix", "ptex", "scale"];

const WRAPS: [(&str, Wrap); 4] =
    [("repeat", Wrap::Repeat), ("clamp", Wrap::Clamp), ("black", Wrap::Black), ("octahedralsphere", Wrap::Octahedral)];

const FILTERS: [(&str, Filter); 5] = [
    ("point", Filter::Point),
    ("bilinear", Filter::Bilinear),
    ("trilinear", Filter::Trilinear),
    ("ewa", Filter::Elliptical),
    ("EWA", Filter::Elliptical),
];

pub(crate) fn texture(params: &Params, scope: &Scope, is_float: bool) -> Result<Texture> {
    let number = |name, default| float_input(params, scope, name, default);
    let input =
        |name, default| if is_float { number(name, default) } else { spectrum_input(params, scope, name, default) };
    let blend = |from, to, amount| TextureKind::Blend { inputs: [from, to], amount };
    let kind = match (&*params.kind, is_float) {
        ("constant", _) => TextureKind::Constant(input("value", 1.0)?),
        ("scale", _) => {
            let has_tint = !is_float && params.is_v3 && params.has("tint");
            let tint = has_tint.then(|| input("tint", 1.0).map(Box::new)).transpose()?;
            TextureKind::Scale { texture: input("tex", 1.0)?, factor: number("scale", 1.0)?, tint }
        }
        ("mix", _) => blend(input("tex1", 0.0)?, input("tex2", 1.0)?, Amount::Input(number("amount", 0.5)?)),
        ("directionmix", _) => {
            blend(input("tex2", 1.0)?, input("tex1", 0.0)?, Amount::Facing(params.vec3("dir", Vec3::Y)))
        }
        ("checkerboard", _) => blend(input("tex1", 1.0)?, input("tex2", 0.0)?, checks(params)?),
        // pbrt fills the dots with `outside`.
        ("dots", _) => blend(input("inside", 1.0)?, input("outside", 0.0)?, Amount::Dots(mapping(params)?)),
        ("bilerp", _) => {
            let corners = [input("v00", 0.0)?, input("v10", 0.0)?, input("v01", 1.0)?, input("v11", 1.0)?];
            TextureKind::Bilerp { corners: Box::new(corners), mapping: mapping(params)? }
        }
        ("imagemap", _) => TextureKind::Image { image: image_map(params, scope)?, mapping: mapping(params)? },
        ("ptex", _) => TextureKind::Ptex(PtexMap {
            file: scope.ptex(params)?,
            encoding: encoding(params, "gamma 2.2")?,
            scale: params.float("scale", 1.0),
        }),
        ("fbm", true) => TextureKind::Fbm(octaves(params)?),
        ("wrinkled", true) => TextureKind::Wrinkled(octaves(params)?),
        ("windy", true) => TextureKind::Windy,
        ("marble", false) => TextureKind::Marble {
            octaves: octaves(params)?,
            variation: params.float("variation", 0.2),
            scale: params.float("scale", 1.0),
        },
        ("fbm" | "wrinkled" | "windy", false) => {
            return Err("this is a float texture; use it as the amount of a \"mix\"".into());
        }
        ("marble", true) => return Err("this is a spectrum texture".into()),
        (_, true) => return Err(params.unknown_kind(&[&EITHER[..], &["fbm", "windy", "wrinkled"]].concat())),
        (_, false) => return Err(params.unknown_kind(&[&EITHER[..], &["marble"]].concat())),
    };
    Ok(Texture { is_float, kind })
}

fn checks(params: &Params) -> Result<Amount> {
    match params.integer("dimension", 2) {
        2 => Ok(Amount::Checks(Some(mapping(params)?))),
        3 => Ok(Amount::Checks(None)),
        _ => Err(params.error("dimension", "must be 2 or 3")),
    }
}

fn octaves(params: &Params) -> Result<Octaves> {
    /// A float cannot tell finer octaves' cells apart.
    const MOST_OCTAVES: i32 = 32;
    let count = params.integer("octaves", 8).clamp(0, MOST_OCTAVES);
    let roughness = params.float("roughness", 0.5);
    params.require(roughness.abs().powi(count) < 1e30, "roughness", "the octaves' amplitudes overflow")?;
    Ok(Octaves { count: count as u32, roughness })
}

fn mapping(params: &Params) -> Result<Mapping> {
    let names = ["uv", "planar", "spherical", "cylindrical"].map(|name| (name, name));
    let pair = |u, v, default| vec2(params.float(u, default), params.float(v, default));
    Ok(match params.choice("mapping", "uv", &names)? {
        "uv" => Mapping::Uv { scale: pair("uscale", "vscale", 1.0), offset: pair("udelta", "vdelta", 0.0) },
        "planar" => Mapping::Planar {
            axes: [params.vec3("v1", Vec3::X), params.vec3("v2", Vec3::Y)],
            offset: pair("udelta", "vdelta", 0.0),
        },
        "spherical" => Mapping::Spherical,
        _ => Mapping::Cylindrical,
    })
}

fn encoding(params: &Params, default: &'static str) -> Result<Encoding> {
    Encoding::parse(params.string("encoding", default))
        .ok_or_else(|| params.error("encoding", "must be \"linear\", \"sRGB\" or \"gamma <exponent>\""))
}

pub(crate) fn mip_map_source(params: &Params, scope: &Scope) -> Result<MipMapSource> {
    Ok((scope.path(params, "filename")?, encoding(params, "sRGB")?, params.choice("wrap", "repeat", &WRAPS)?))
}

fn image_map(params: &Params, scope: &Scope) -> Result<ImageMap> {
    /// It bounds the texels of an elliptical lookup.
    const MOST_ANISOTROPY: f32 = 64.0;
    let (path, encoding, wrap) = mip_map_source(params, scope)?;
    Ok(ImageMap {
        file: scope.mip_map(params, (path, encoding, wrap))?,
        wrap,
        filter: params.choice("filter", "bilinear", &FILTERS)?,
        max_anisotropy: params.float("maxanisotropy", 8.0).clamp(1.0, MOST_ANISOTROPY),
        scale: params.float("scale", 1.0),
        invert: params.bool("invert", false),
    })
}
