//! Reads the parameters of each type of texture.

use super::node::{Kind, Node};
use super::{Definition, imagemap, referenced};
use crate::colour::{self, Colour, ColourSpace};
use crate::{Loader, Params, Result};
use glam::{Mat4, Vec3, Vec4, vec4};
use std::rc::Rc;
use whitecap_shading::math::Affine;
use whitecap_shading::texture::graph::Operation;
use whitecap_shading::texture::mapping::{Mapping, Projection};
use whitecap_shading::texture::noise::Octaves;

const EITHER: [&str; 8] = ["bilerp", "checkerboard", "constant", "directionmix", "dots", "imagemap", "mix", "scale"];

pub(super) fn create(loader: &mut Loader, definition: &Definition) -> Result<Rc<Node>> {
    let &Definition { ref params, is_float, .. } = definition;
    let mut input = |name, default| read_input(loader, params, name, is_float, default);
    match (&*params.kind, is_float) {
        ("constant", _) => input("value", 1.0),
        ("scale", _) => {
            let (texture, factor) = (input("tex", 1.0)?, read_input(loader, params, "scale", true, 1.0)?);
            let swap = is_float && matches!(texture.kind, Kind::Number(_));
            if swap { Node::product(factor, texture) } else { Node::product(texture, factor) }
        }
        ("mix", _) => {
            Node::mix(input("tex1", 0.0)?, input("tex2", 1.0)?, read_input(loader, params, "amount", true, 0.5)?)
        }
        ("directionmix", _) => {
            let direction = definition.render_from_texture.transform_vector3(params.vec3("dir", Vec3::Y).as_dvec3());
            let direction = direction.try_normalize().ok_or_else(|| params.error("dir", "the direction is zero"))?;
            let facing = Node::pattern(Operation::Facing(direction.as_vec3()), Mapping::default());
            Node::mix(input("tex2", 1.0)?, input("tex1", 0.0)?, facing)
        }
        ("bilerp", _) => {
            let mapping = flat_mapping(definition)?;
            let (s, t) = (Node::pattern(Operation::S, mapping), Node::pattern(Operation::T, mapping));
            let bottom = Node::mix(input("v00", 0.0)?, input("v10", 0.0)?, s.clone())?;
            Node::mix(bottom, Node::mix(input("v01", 1.0)?, input("v11", 1.0)?, s)?, t)
        }
        ("checkerboard", _) => {
            let mapping = match params.integer("dimension", 2) {
                2 => flat_mapping(definition)?,
                3 => solid_mapping(definition, 1.0),
                _ => return Err(params.error("dimension", "must be 2 or 3")),
            };
            Node::mix(input("tex1", 1.0)?, input("tex2", 0.0)?, Node::pattern(Operation::Checkerboard, mapping))
        }
        // pbrt fills the dots with `outside`.
        ("dots", _) => {
            let dots = Node::pattern(Operation::Dots, flat_mapping(definition)?);
            Node::mix(input("inside", 1.0)?, input("outside", 0.0)?, dots)
        }
        ("imagemap", _) => {
            Ok(Node::leaf(Kind::Image(imagemap::create(loader, definition)?), flat_mapping(definition)?))
        }
        ("fbm", true) => Ok(Node::pattern(Operation::Fbm(octaves(params)?), solid_mapping(definition, 1.0))),
        ("wrinkled", true) => Ok(Node::pattern(Operation::Wrinkled(octaves(params)?), solid_mapping(definition, 1.0))),
        ("windy", true) => Ok(Node::pattern(Operation::Windy, solid_mapping(definition, 1.0))),
        ("marble", false) => {
            let (variation, srgb) = (params.float("variation", 0.2), colour::rgb_table(loader, ColourSpace::Srgb));
            let marble = Operation::Marble { octaves: octaves(params)?, variation, srgb };
            Ok(Node::pattern(marble, solid_mapping(definition, params.float("scale", 1.0))))
        }
        ("ptex", _) => Err("Ptex is not supported; bake the texture to an image and use \"imagemap\"".into()),
        ("fbm" | "wrinkled" | "windy", false) => {
            Err("this is a float texture; use it as the amount of a \"mix\"".into())
        }
        ("marble", true) => Err("this is a spectrum texture".into()),
        (_, true) => Err(params.unknown_kind(&[&EITHER[..], &["fbm", "windy", "wrinkled"]].concat())),
        (_, false) => Err(params.unknown_kind(&[&EITHER[..], &["marble"]].concat())),
    }
}

fn read_input(loader: &mut Loader, params: &Params, name: &str, is_float: bool, default: f32) -> Result<Rc<Node>> {
    let constant = if is_float {
        params.optional_float(name).map(Kind::Number)
    } else {
        Colour::read(loader, params, name)?.map(|colour| Kind::Colour(colour, 1.0))
    };
    match params.texture(name) {
        Some(texture) => referenced(loader, params, name, is_float, texture),
        None => Ok(Node::constant(constant.unwrap_or(Kind::Number(default)))),
    }
}

fn octaves(params: &Params) -> Result<Octaves> {
    /// A float cannot tell finer octaves' cells apart.
    const FINEST: i32 = 32;
    let (count, roughness) = (params.integer("octaves", 8).clamp(0, FINEST), params.float("roughness", 0.5));
    params.require(roughness.abs().powi(count) < 1e30, "roughness", "the octaves' amplitudes overflow")?;
    Ok(Octaves { count: count as u32, roughness })
}

fn texture_from_render(definition: &Definition) -> Mat4 {
    definition.render_from_texture.inverse().as_mat4()
}

fn solid_mapping(definition: &Definition, scale: f32) -> Mapping {
    Mapping { transform: (texture_from_render(definition) * scale).into(), projection: Projection::Linear }
}

fn flat_mapping(definition: &Definition) -> Result<Mapping> {
    use Projection::{Cylindrical, Linear, Spherical, Uv};
    let params = &definition.params;
    let projections = [("uv", Uv), ("planar", Linear), ("spherical", Spherical), ("cylindrical", Cylindrical)];
    let projection = params.choice("mapping", "uv", &projections)?;
    let shifted = |s: Vec4, t: Vec4| Affine {
        rows: [s + Vec4::W * params.float("udelta", 0.0), t + Vec4::W * params.float("vdelta", 0.0), Vec4::ZERO],
    };
    let transform = match projection {
        Uv => {
            shifted(vec4(params.float("uscale", 1.0), 0.0, 0.0, 0.0), vec4(0.0, params.float("vscale", 1.0), 0.0, 0.0))
        }
        Linear => {
            let rows = texture_from_render(definition).transpose();
            shifted(rows * params.vec3("v1", Vec3::X).extend(0.0), rows * params.vec3("v2", Vec3::Y).extend(0.0))
        }
        Spherical | Cylindrical => texture_from_render(definition).into(),
    };
    Ok(Mapping { transform, projection })
}
