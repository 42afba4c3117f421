//! From a node to the cheapest slot that gives its value: a constant, one image lookup or a program.

use super::node::{Kind, Node};
use crate::colour::Role;
use crate::{Loader, Result};
use glam::{Vec2, vec2};
use whitecap_shading::NONE;
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::texture::graph::{Operation, Step};
use whitecap_shading::texture::lookup::Filter;
use whitecap_shading::texture::mapping::Projection;
use whitecap_shading::texture::{FloatSlot, SpectrumSlot, Texture};

pub(super) fn float_slot(loader: &mut Loader, node: &Node) -> Result<FloatSlot> {
    Ok(match node.kind {
        Kind::Number(value) => FloatSlot::constant(value),
        _ => FloatSlot::textured(texture(loader, node, Role::Unbounded)?.0),
    })
}

pub(super) fn spectrum_slot(loader: &mut Loader, node: &Node, role: Role) -> Result<SpectrumSlot> {
    Ok(match node.kind {
        Kind::Number(value) => SpectrumSlot::constant(SpectralCurve::flat(value)),
        Kind::Colour(colour, scale) => SpectrumSlot::constant(colour.curve(loader, role).scaled(scale)),
        _ => texture(loader, node, role).map(|(texture, illuminant)| SpectrumSlot::textured(texture, illuminant))?,
    })
}

/// With the illuminant that a single lookup is to be multiplied by.
fn texture(loader: &mut Loader, node: &Node, role: Role) -> Result<(Texture, u32)> {
    let (texture, illuminant) = match node.kind {
        Kind::Image(image) if node.mapping.projection == Projection::Uv => {
            let [s, t, _] = node.mapping.transform.rows;
            let (lookup, illuminant) = image.add_lookup(loader, role, vec2(s.x, t.y), vec2(s.w, t.w))?;
            (Texture::lookup(lookup), illuminant)
        }
        _ => {
            let first = loader.flat.texture_steps.len() as u32;
            emit(loader, node, role, 0, true)?;
            (Texture::graph(first), NONE)
        }
    };
    Ok((texture.elliptical(is_elliptical(node)), illuminant))
}

fn is_elliptical(node: &Node) -> bool {
    matches!(node.kind, Kind::Image(image) if image.filter == Filter::Elliptical)
        || node.inputs.iter().any(|input| is_elliptical(input))
}

/// Appends the steps that leave the node's value in the register `result`, and touch none below it.
fn emit(loader: &mut Loader, node: &Node, role: Role, result: u8, last: bool) -> Result<()> {
    let mut operands = [0; 3];
    for (register, input) in (result..).zip(node.order()) {
        emit(loader, &node.inputs[input], role, register, false)?;
        operands[input] = register;
    }
    let operation = match node.kind {
        Kind::Number(value) => Operation::Constant(SpectralCurve::flat(value)),
        Kind::Colour(colour, scale) => Operation::Constant(colour.curve(loader, role).scaled(scale)),
        Kind::Image(image) => match image.add_lookup(loader, role, Vec2::ONE, Vec2::ZERO)? {
            (lookup, _) if image.is_float => Operation::NumberImage { lookup },
            (lookup, illuminant) => Operation::SpectrumImage { lookup, illuminant },
        },
        Kind::Operation(operation) => operation,
    };
    loader.flat.texture_steps.push(Step { operation, mapping: node.mapping, operands, result, last });
    Ok(())
}
