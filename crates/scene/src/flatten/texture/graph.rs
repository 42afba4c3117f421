//! Turns each type of texture into nodes. A texture may read one that comes after it.

use super::node::{self, Kind, Node};
use crate::diagnostics::{Diagnostics, Result};
use crate::flatten::Update;
use crate::limits;
use crate::model::{self, Amount, Declared, Input, Texture, TextureKind};
use glam::{DMat4, Mat4, Vec2, Vec4, vec4};
use std::sync::Arc;
use whitecap_shading::math::Affine;
use whitecap_shading::texture::graph::Operation;
use whitecap_shading::texture::mapping::{Mapping, Projection};

/// A node for each texture. Those that the update leaves as they were keep their `old` ones.
pub(super) fn build(
    update: Update,
    old: &[Result<Arc<Node>>],
    diagnostics: &mut Diagnostics,
) -> Vec<Result<Arc<Node>>> {
    let count = update.model.textures.len();
    let mut builder = Builder { update, old, built: vec![None; count], is_new: vec![false; count], open: Vec::new() };
    (0..count).map(|index| builder.node(index).inspect_err(|error| diagnostics.report(error.clone()))).collect()
}

struct Builder<'a> {
    update: Update<'a>,
    old: &'a [Result<Arc<Node>>],
    built: Vec<Option<Result<Arc<Node>>>>,
    /// Whether a texture, or one that it reads, has changed.
    is_new: Vec<bool>,
    /// The textures that are being built, outermost first.
    open: Vec<usize>,
}

impl Builder<'_> {
    fn node(&mut self, index: usize) -> Result<Arc<Node>> {
        if let Some(built) = &self.built[index] {
            return built.clone();
        }
        let texture = &self.update.model.textures[index];
        self.is_new[index] = self.update.changes(|model| &model.textures, index);
        self.open.push(index);
        let created = self.create(texture).map_err(|error| texture.declaration.placed(error));
        self.open.pop();
        let node = if self.is_new[index] || created.is_err() { created } else { self.old[index].clone() };
        self.built[index] = Some(node.clone());
        node
    }

    /// The node for an input of the innermost open texture.
    fn input(&mut self, input: &Input) -> Result<Arc<Node>> {
        let index = match input {
            Input::Number(value) => return Ok(Node::constant(Kind::Number(*value))),
            Input::Spectrum(spectrum) => return Ok(Node::constant(Kind::Spectrum(spectrum.clone(), 1.0))),
            Input::Texture(id) => id.index(),
        };
        let textures = &self.update.model.textures;
        let reader = self.open[self.open.len() - 1];
        let declaration = &textures[reader].declaration;
        let refuse = |message| Err(declaration.error(declaration.naming(&textures[index].name), message));
        if self.open.contains(&index) {
            let names: Vec<_> = self.open.iter().chain([&index]).filter_map(|&i| textures[i].name.as_deref()).collect();
            return refuse(format!("the texture reads itself, in a cycle: {}", names.join(" -> ")));
        }
        if self.built[index].is_none() && self.open.len() >= limits::TEXTURE_DEPTH {
            return refuse(node::too_deep());
        }
        let node = self.node(index)?;
        self.is_new[reader] |= self.is_new[index];
        Ok(node)
    }

    fn create(&mut self, texture: &Declared<Texture>) -> Result<Arc<Node>> {
        let is_float = texture.value.is_float;
        let render_from_texture = self.update.render_from_world * texture.transform.start;
        let flat = |mapping: &model::Mapping| flat_mapping(mapping, render_from_texture);
        let solid = |scale| solid_mapping(render_from_texture, scale);
        match &texture.value.kind {
            TextureKind::Constant(value) => self.input(value),
            TextureKind::Scale { texture: scaled, factor, tint } => {
                let scaled = self.input(scaled)?;
                let factor = self.input(tint.as_deref().unwrap_or(factor))?;
                let swap = is_float && matches!(scaled.kind, Kind::Number(_));
                if swap { Node::product(factor, scaled) } else { Node::product(scaled, factor) }
            }
            TextureKind::Blend { inputs: [first, second], amount } => {
                let amount = match amount {
                    Amount::Input(amount) => self.input(amount)?,
                    Amount::Facing(direction) => {
                        let turned = render_from_texture.transform_vector3(direction.as_dvec3()).try_normalize();
                        let turned = turned.ok_or_else(|| texture.declaration.error("dir", "the direction is zero"))?;
                        Node::pattern(Operation::Facing(turned.as_vec3()), Mapping::default())
                    }
                    Amount::Checks(Some(mapping)) => Node::pattern(Operation::Checkerboard, flat(mapping)),
                    Amount::Checks(None) => Node::pattern(Operation::Checkerboard, solid(1.0)),
                    Amount::Dots(mapping) => Node::pattern(Operation::Dots, flat(mapping)),
                };
                Node::mix(self.input(first)?, self.input(second)?, amount)
            }
            TextureKind::Bilerp { corners, mapping } => {
                let s = Node::pattern(Operation::S, flat(mapping));
                let bottom = Node::mix(self.input(&corners[0])?, self.input(&corners[1])?, s.clone())?;
                let top = Node::mix(self.input(&corners[2])?, self.input(&corners[3])?, s)?;
                Node::mix(bottom, top, Node::pattern(Operation::T, flat(mapping)))
            }
            TextureKind::Image { image, mapping } => {
                Ok(Node::leaf(Kind::Image { map: image.clone(), is_float }, flat(mapping)))
            }
            TextureKind::Ptex(map) => Ok(Node::leaf(Kind::Ptex { map: map.clone(), is_float }, Mapping::default())),
            TextureKind::Fbm(octaves) => Ok(Node::pattern(Operation::Fbm(*octaves), solid(1.0))),
            TextureKind::Wrinkled(octaves) => Ok(Node::pattern(Operation::Wrinkled(*octaves), solid(1.0))),
            TextureKind::Windy => Ok(Node::pattern(Operation::Windy, solid(1.0))),
            &TextureKind::Marble { octaves, variation, scale } => {
                Ok(Node::leaf(Kind::Marble { octaves, variation }, solid(scale)))
            }
        }
    }
}

fn solid_mapping(render_from_texture: DMat4, scale: f32) -> Mapping {
    Mapping { transform: (render_from_texture.inverse().as_mat4() * scale).into(), projection: Projection::Linear }
}

fn flat_mapping(mapping: &model::Mapping, render_from_texture: DMat4) -> Mapping {
    let texture_from_render: Mat4 = render_from_texture.inverse().as_mat4();
    let shifted =
        |[s, t]: [Vec4; 2], offset: Vec2| Affine { rows: [s + Vec4::W * offset.x, t + Vec4::W * offset.y, Vec4::ZERO] };
    let (projection, transform) = match *mapping {
        model::Mapping::Uv { scale, offset } => {
            (Projection::Uv, shifted([vec4(scale.x, 0.0, 0.0, 0.0), vec4(0.0, scale.y, 0.0, 0.0)], offset))
        }
        model::Mapping::Planar { axes, offset } => {
            let rows = axes.map(|axis| texture_from_render.transpose() * axis.extend(0.0));
            (Projection::Linear, shifted(rows, offset))
        }
        model::Mapping::Spherical => (Projection::Spherical, texture_from_render.into()),
        model::Mapping::Cylindrical => (Projection::Cylindrical, texture_from_render.into()),
    };
    Mapping { transform, projection }
}
