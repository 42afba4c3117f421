//! The graph of textures, with constants folded as it is built.

use super::imagemap::Imagemap;
use crate::colour::Colour;
use crate::{Result, limits};
use std::cmp::Reverse;
use std::rc::Rc;
use whitecap_shading::texture::graph::{MOST_STEPS, Operation};
use whitecap_shading::texture::mapping::Mapping;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Number(f32),
    /// With a factor.
    Colour(Colour, f32),
    Image(Imagemap),
    Operation(Operation),
}

pub(super) struct Node {
    pub kind: Kind,
    pub mapping: Mapping,
    pub inputs: Vec<Rc<Node>>,
    depth: usize,
    /// What its program takes.
    steps: u32,
    registers: usize,
}

pub(super) fn too_deep() -> String {
    format!("textures are nested past the limit of {}", limits::TEXTURE_DEPTH)
}

impl Node {
    pub fn leaf(kind: Kind, mapping: Mapping) -> Rc<Self> {
        Rc::new(Self { kind, mapping, inputs: Vec::new(), depth: 0, steps: 1, registers: 1 })
    }

    pub fn constant(kind: Kind) -> Rc<Self> {
        Self::leaf(kind, Mapping::default())
    }

    pub fn pattern(operation: Operation, mapping: Mapping) -> Rc<Self> {
        Self::leaf(Kind::Operation(operation), mapping)
    }

    /// As in pbrt, a constant factor joins an image's own scale, which applies before inversion and clamping.
    pub fn product(texture: Rc<Self>, factor: Rc<Self>) -> Result<Rc<Self>> {
        let kind = match (texture.kind, factor.kind) {
            (_, Kind::Number(1.0)) => return Ok(texture),
            (Kind::Number(value), Kind::Number(factor)) => Kind::Number(value * factor),
            (Kind::Colour(colour, scale), Kind::Number(factor)) => Kind::Colour(colour, scale * factor),
            (Kind::Image(image), Kind::Number(factor)) => Kind::Image(image.scaled(factor)),
            _ => return Self::combine(Operation::Product, vec![texture, factor]),
        };
        match kind {
            Kind::Number(scale) | Kind::Colour(_, scale) | Kind::Image(Imagemap { scale, .. })
                if scale.is_infinite() =>
            {
                Err("the product overflows".into())
            }
            _ => Ok(Self::leaf(kind, texture.mapping)),
        }
    }

    pub fn mix(from: Rc<Self>, to: Rc<Self>, amount: Rc<Self>) -> Result<Rc<Self>> {
        match (from.kind, to.kind, amount.kind) {
            (_, _, Kind::Number(0.0)) => Ok(from),
            (_, _, Kind::Number(1.0)) => Ok(to),
            (Kind::Number(from), Kind::Number(to), Kind::Number(amount)) => {
                Ok(Self::constant(Kind::Number(from * (1.0 - amount) + to * amount)))
            }
            _ => Self::combine(Operation::Mix, vec![from, to, amount]),
        }
    }

    fn combine(operation: Operation, inputs: Vec<Rc<Self>>) -> Result<Rc<Self>> {
        let depth = 1 + inputs.iter().map(|input| input.depth).max().unwrap_or(0);
        let steps = 1 + inputs.iter().map(|input| input.steps).sum::<u32>();
        if depth > limits::TEXTURE_DEPTH {
            return Err(too_deep().into());
        }
        if steps > MOST_STEPS {
            return Err(format!("counting each use, it reads more textures than the limit of {MOST_STEPS}").into());
        }
        let node =
            Self { kind: Kind::Operation(operation), mapping: Mapping::default(), inputs, depth, steps, registers: 0 };
        let demands = node.order().into_iter().enumerate().map(|(held, input)| held + node.inputs[input].registers);
        Ok(Rc::new(Self { registers: demands.max().unwrap_or(1), ..node }))
    }

    /// The indices of its inputs, in the order of evaluation that takes the fewest registers (Sethi and Ullman 1970).
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.inputs.len()).collect();
        order.sort_by_key(|&input| Reverse(self.inputs[input].registers));
        order
    }
}
