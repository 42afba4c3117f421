//! Textures, and the slots through which materials and shapes read them.
//!
//! A slot is a constant, a single image lookup or a graph. Only the test for those is inlined where a slot is read.

pub mod graph;
pub mod lookup;
pub mod mapping;
pub mod noise;
pub mod ptex;

use crate::out_of_line::out_of_line;
use crate::spectrum::{SpectralCurve, Spectrum, Wavelengths};
use crate::{Features, NONE, Scene};
use glam::{Vec2, Vec3, Vec4};

/// Where a texture is looked up, and how much of it one sample covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureContext {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub dpdx: Vec3,
    pub dpdy: Vec3,
    pub duvdx: Vec2,
    pub duvdy: Vec2,
    /// It leads to a Ptex face.
    pub primitive: u32,
}

impl TextureContext {
    /// Both steps in (u, v), as one argument.
    #[inline(always)]
    pub(crate) fn uv_steps(&self) -> Vec4 {
        Vec4::from((self.duvdx, self.duvdy))
    }
}

/// An image lookup or the first step of a graph, as an index under three flags; or nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Texture(u32);

impl Texture {
    const NONE: Self = Self(NONE);
    const GRAPH: u32 = 1 << 31;
    const ELLIPTICAL: u32 = 1 << 30;
    const PTEX: u32 = 1 << 29;

    /// An entry of the scene's image lookups, read at the surface's (u, v).
    pub const fn lookup(index: u32) -> Self {
        Self(index)
    }

    pub const fn graph(first_step: u32) -> Self {
        Self(first_step | Self::GRAPH)
    }

    /// Notes whether any of its images uses the elliptical filter.
    pub const fn elliptical(self, elliptical: bool) -> Self {
        if elliptical { Self(self.0 | Self::ELLIPTICAL) } else { self }
    }

    /// Notes whether its graph reads a Ptex file.
    pub const fn with_ptex(self, ptex: bool) -> Self {
        if ptex { Self(self.0 | Self::PTEX) } else { self }
    }

    fn features(self) -> Features {
        let kind = if self.0 < Self::GRAPH { Features::IMAGE_TEXTURES } else { Features::TEXTURE_GRAPHS };
        let filter = Features::EWA_FILTER.when(self.0 & Self::ELLIPTICAL != 0);
        let ptex = Features::PTEX.when(self.0 & Self::PTEX != 0);
        (kind | filter | ptex | Features::DERIVATIVES).when(self != Self::NONE)
    }

    #[inline(always)]
    fn index(self) -> u32 {
        self.0 & (Self::PTEX - 1)
    }

    #[inline(always)]
    fn is_lookup(self, scene: Scene) -> bool {
        scene.has(Features::IMAGE_TEXTURES) && self.0 < Self::GRAPH
    }

    #[inline(always)]
    fn is_graph(self, scene: Scene) -> bool {
        scene.has(Features::TEXTURE_GRAPHS) && (Self::GRAPH..NONE).contains(&self.0)
    }

    #[inline(always)]
    fn evaluate_graph(self, scene: Scene, context: &TextureContext, wavelengths: Wavelengths) -> Spectrum {
        let TextureContext { position, normal, uv, dpdx, dpdy, primitive, .. } = *context;
        let first = self.index();
        let steps = context.uv_steps();
        out_of_line!(graph::evaluate(scene, first, position, normal, uv, dpdx, dpdy, steps, primitive, wavelengths))
    }
}

/// A number or a float texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub struct FloatSlot {
    value: f32,
    texture: Texture,
}

impl FloatSlot {
    pub const fn constant(value: f32) -> Self {
        Self { value, texture: Texture::NONE }
    }

    pub const fn textured(texture: Texture) -> Self {
        Self { value: 0.0, texture }
    }

    #[inline(always)]
    pub fn as_constant(&self) -> Option<f32> {
        (self.texture == Texture::NONE).then_some(self.value)
    }

    /// Its entry in the scene's image lookups, if it is a single lookup.
    pub fn as_lookup(&self) -> Option<u32> {
        (self.texture.0 < Texture::GRAPH).then(|| self.texture.index())
    }

    /// What `evaluate` needs.
    pub fn features(&self) -> Features {
        self.texture.features()
    }

    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, context: &TextureContext) -> f32 {
        let Self { value, texture } = *self;
        if texture.is_lookup(scene) {
            out_of_line!(lookup::number(scene, texture.index(), context.uv, context.uv_steps()))
        } else if texture.is_graph(scene) {
            texture.evaluate_graph(scene, context, Wavelengths(Vec4::ZERO)).x
        } else {
            value
        }
    }
}

/// A spectrum or a spectrum texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct SpectrumSlot {
    /// A `SpectralCurve`'s coefficients and scale, which an image lookup replaces.
    sigmoid: Vec4,
    dense: u32,
    texture: Texture,
}

impl SpectrumSlot {
    pub const fn constant(SpectralCurve { coefficients: Vec3 { x, y, z }, scale, dense }: SpectralCurve) -> Self {
        Self { sigmoid: Vec4::new(x, y, z, scale), dense, texture: Texture::NONE }
    }

    /// An image lookup is multiplied by the dense spectrum `illuminant`, unless that is `NONE`.
    pub const fn textured(texture: Texture, illuminant: u32) -> Self {
        Self { sigmoid: Vec4::ZERO, dense: illuminant, texture }
    }

    #[inline(always)]
    pub fn as_constant(&self) -> Option<SpectralCurve> {
        (self.texture == Texture::NONE).then_some(curve(self.sigmoid, self.dense))
    }

    /// What `evaluate` needs.
    pub fn features(&self) -> Features {
        self.texture.features()
    }

    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, context: &TextureContext, wavelengths: Wavelengths) -> Spectrum {
        let Self { mut sigmoid, dense, texture } = *self;
        if texture.is_lookup(scene) {
            sigmoid = out_of_line!(lookup::sigmoid(scene, texture.index(), context.uv, context.uv_steps()));
        } else if texture.is_graph(scene) {
            return texture.evaluate_graph(scene, context, wavelengths);
        }
        curve(sigmoid, dense).evaluate(scene, wavelengths)
    }
}

#[inline(always)]
fn curve(sigmoid: Vec4, dense: u32) -> SpectralCurve {
    SpectralCurve { coefficients: sigmoid.truncate(), scale: sigmoid.w, dense }
}

const _: () = assert!(size_of::<SpectrumSlot>() == 32 && size_of::<FloatSlot>() == 8);
