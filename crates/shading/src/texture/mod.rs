//! Textures, and the slots through which materials and shapes read them.
//!
//! A slot is a constant, a single image lookup or a graph. Only the test for those is inlined where a slot is read.

pub mod graph;
pub mod lookup;
pub mod mapping;
pub mod noise;

use crate::math::rsqrt;
use crate::out_of_line::out_of_line;
use crate::shape::{Derivatives, Surface};
use crate::spectrum::{SpectralCurve, Spectrum, Wavelengths};
use crate::{Features, NONE, Scene};
use glam::{Vec2, Vec3, Vec4, vec2};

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
}

impl TextureContext {
    #[inline(always)]
    pub fn unfiltered(surface: &Surface) -> Self {
        Self { position: surface.position, normal: surface.normal, uv: surface.uv, ..Self::default() }
    }

    /// With the camera's footprint, where the surface has derivatives.
    #[inline(always)]
    pub fn new(scene: Scene, surface: &Surface, time: f32) -> Self {
        let context = Self::unfiltered(surface);
        if !(scene.has(Features::TEXTURES) && surface.has_derivatives(scene) && scene.integrator().texture_filtering) {
            return context;
        }
        let (dpdx, dpdy) = scene.camera().footprint(scene, surface.position, surface.normal, time);
        // Many samples in a pixel filter the texture themselves.
        let share = rsqrt(scene.sampler().samples_per_pixel as f32).max(0.125);
        context.with_footprint(&surface.derivatives, dpdx * share, dpdy * share)
    }

    #[inline(always)]
    fn with_footprint(self, &Derivatives { dpdu, dpdv, .. }: &Derivatives, dpdx: Vec3, dpdy: Vec3) -> Self {
        // The gradients of u and v are the dual basis of the tangents.
        let normal = dpdu.cross(dpdv);
        let normal = normal * (1.0 / normal.length_squared());
        let (u_gradient, v_gradient) = (dpdv.cross(normal), normal.cross(dpdu));
        let in_uv = |step: Vec3| vec2(step.dot(u_gradient), step.dot(v_gradient));
        let (duvdx, duvdy) = (in_uv(dpdx), in_uv(dpdy));
        // Degenerate tangents and edge-on views give infinities or NaNs, which fail this test.
        let usable = duvdx.length_squared() + duvdy.length_squared() < 1e16;
        if usable { Self { dpdx, dpdy, duvdx, duvdy, ..self } } else { self }
    }

    /// Both steps in (u, v), as one argument.
    #[inline(always)]
    fn uv_steps(&self) -> Vec4 {
        Vec4::from((self.duvdx, self.duvdy))
    }
}

/// An image lookup or the first step of a graph, as an index under two flags; or nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Texture(u32);

impl Texture {
    const NONE: Self = Self(NONE);
    const GRAPH: u32 = 1 << 31;
    const ELLIPTICAL: u32 = 1 << 30;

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

    fn features(self) -> Features {
        let kind = if self.0 < Self::GRAPH { Features::IMAGE_TEXTURES } else { Features::TEXTURE_GRAPHS };
        let filter = Features::EWA_FILTER.when(self.0 & Self::ELLIPTICAL != 0);
        (kind | filter | Features::DERIVATIVES).when(self != Self::NONE)
    }

    #[inline(always)]
    fn index(self) -> u32 {
        self.0 & (Self::ELLIPTICAL - 1)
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
        let TextureContext { position, normal, uv, dpdx, dpdy, .. } = *context;
        let (first, steps) = (self.index(), context.uv_steps());
        out_of_line!(graph::evaluate(scene, first, position, normal, uv, dpdx, dpdy, steps, wavelengths))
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

#[cfg(test)]
mod tests {
    use super::*;
    use glam::vec3;

    #[test]
    fn a_footprint_is_expressed_in_skewed_tangents() {
        let (dpdu, dpdv) = (vec3(2.0, 0.0, 1.0), vec3(1.0, 3.0, 0.0));
        let derivatives = Derivatives { dpdu, dpdv, ..Derivatives::default() };
        let context = TextureContext::default().with_footprint(&derivatives, 0.5 * dpdu - dpdv, 0.25 * dpdv);
        assert!(context.uv_steps().abs_diff_eq(Vec4::new(0.5, -1.0, 0.0, 0.25), 1e-6));
    }

    #[test]
    fn degenerate_tangents_have_no_footprint() {
        let context = TextureContext::default().with_footprint(&Derivatives::default(), Vec3::X, Vec3::Y);
        assert_eq!(context.uv_steps(), Vec4::ZERO);
    }
}
