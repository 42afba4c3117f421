//! From a node to the cheapest slot that gives its value: a constant, one image lookup or a program.

use super::image::{Lookup, add_lookup};
use super::node::{Kind, Node};
use crate::colour::ColourSpace;
use crate::diagnostics::Result;
use crate::flatten::spectrum::Role;
use crate::flatten::tables::{TEXTURE_STEPS, Tables};
use glam::{Vec2, vec2};
use whitecap_shading::NONE;
use whitecap_shading::spectrum::SpectralCurve;
use whitecap_shading::texture::graph::{Operation, Step};
use whitecap_shading::texture::lookup::Filter;
use whitecap_shading::texture::mapping::Projection;
use whitecap_shading::texture::{FloatSlot, SpectrumSlot, Texture};

pub(super) fn float_slot(tables: &mut Tables, node: &Node) -> Result<FloatSlot> {
    Ok(match node.kind {
        Kind::Number(value) => FloatSlot::constant(value),
        _ => FloatSlot::textured(texture(tables, node, Role::Unbounded)?.0),
    })
}

pub(super) fn spectrum_slot(tables: &mut Tables, node: &Node, role: Role) -> Result<SpectrumSlot> {
    Ok(match &node.kind {
        Kind::Number(value) => SpectrumSlot::constant(SpectralCurve::flat(*value)),
        Kind::Spectrum(spectrum, scale) => SpectrumSlot::constant(tables.curve(spectrum, role).scaled(*scale)),
        _ => texture(tables, node, role).map(|(texture, illuminant)| SpectrumSlot::textured(texture, illuminant))?,
    })
}

/// Also returns the illuminant that multiplies a single lookup, or `NONE`.
fn texture(tables: &mut Tables, node: &Node, role: Role) -> Result<(Texture, u32)> {
    let (texture, illuminant) = match &node.kind {
        Kind::Image { map, is_float } if node.mapping.projection == Projection::Uv => {
            let [s, t, _] = node.mapping.transform.rows;
            let lookup = add_lookup(tables, map, (!is_float).then_some(role), vec2(s.x, t.y), vec2(s.w, t.w))?;
            (Texture::lookup(lookup.index), lookup.illuminant)
        }
        _ => {
            let mut steps = Vec::new();
            emit(tables, node, role, 0, &mut steps)?;
            steps.last_mut().expect("a node has a step").last = true;
            (Texture::graph(tables.store(TEXTURE_STEPS, steps).start), NONE)
        }
    };
    let is_elliptical =
        node.contains(|kind| matches!(kind, Kind::Image { map, .. } if map.filter == Filter::Elliptical));
    let has_ptex = node.contains(|kind| matches!(kind, Kind::Ptex { .. }));
    Ok((texture.elliptical(is_elliptical).with_ptex(has_ptex), illuminant))
}

/// Appends the steps that leave the node's value in the register `result`, and touch none below it.
fn emit(tables: &mut Tables, node: &Node, role: Role, result: u8, steps: &mut Vec<Step>) -> Result<()> {
    let mut operands = [0; 3];
    for (register, input) in (result..).zip(node.order()) {
        emit(tables, &node.inputs[input], role, register, steps)?;
        operands[input] = register;
    }
    let operation = match &node.kind {
        Kind::Number(value) => Operation::Constant(SpectralCurve::flat(*value)),
        Kind::Spectrum(spectrum, scale) => Operation::Constant(tables.curve(spectrum, role).scaled(*scale)),
        Kind::Image { map, is_float: true } => {
            Operation::NumberImage { lookup: add_lookup(tables, map, None, Vec2::ONE, Vec2::ZERO)?.index }
        }
        Kind::Image { map, is_float: false } => {
            let Lookup { index, illuminant } = add_lookup(tables, map, Some(role), Vec2::ONE, Vec2::ZERO)?;
            Operation::SpectrumImage { lookup: index, illuminant }
        }
        Kind::Ptex { map, is_float } => Operation::Ptex(tables.add_ptex(map, (!is_float).then_some(role))?),
        &Kind::Marble { octaves, variation } => {
            Operation::Marble { octaves, variation, srgb: tables.rgb_table(ColourSpace::Srgb) }
        }
        Kind::Operation(operation) => *operation,
    };
    steps.push(Step { operation, mapping: node.mapping, operands, result, last: false });
    Ok(())
}
