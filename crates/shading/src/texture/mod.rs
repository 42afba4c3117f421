//! Textures, and the slots through which materials and shapes read them.
#![allow(unused_variables)]

use crate::shape::Surface;
use crate::spectrum::{SpectralCurve, Spectrum, Wavelengths};
use crate::{Features, NONE, Scene};
use glam::{Vec2, Vec3};

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Texture {}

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
        Self::unfiltered(surface)
    }
}

/// A number or a float texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub struct FloatSlot {
    value: f32,
    texture: u32,
}

impl FloatSlot {
    pub const fn constant(value: f32) -> Self {
        Self { value, texture: NONE }
    }

    #[inline(always)]
    pub fn as_constant(&self) -> Option<f32> {
        (self.texture == NONE).then_some(self.value)
    }

    /// What `evaluate` needs.
    pub fn features(&self) -> Features {
        Features::EMPTY
    }

    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, context: &TextureContext) -> f32 {
        self.value
    }
}

/// A spectrum or a spectrum texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct SpectrumSlot {
    curve: SpectralCurve,
}

impl SpectrumSlot {
    pub const fn constant(curve: SpectralCurve) -> Self {
        Self { curve }
    }

    pub fn as_constant(&self) -> Option<SpectralCurve> {
        Some(self.curve)
    }

    /// What `evaluate` needs.
    pub fn features(&self) -> Features {
        Features::EMPTY
    }

    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, context: &TextureContext, wavelengths: Wavelengths) -> Spectrum {
        self.curve.evaluate(scene, wavelengths)
    }
}
