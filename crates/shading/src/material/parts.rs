//! Groups of slots that are evaluated together.

use super::saturate;
use crate::bsdf::hair::{Fibre, absorption_for};
use crate::bsdf::layered::Layered;
use crate::bsdf::microfacet::Alpha;
use crate::math::{clamp, safe_sqrt};
use crate::spectrum::{Spectrum, Wavelengths};
use crate::texture::{FloatSlot, SpectrumSlot, TextureContext};
use crate::{Features, Scene};
use glam::{Vec2, vec2};

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Roughness {
    pub u: FloatSlot,
    /// Unless it is the same.
    pub v: Option<FloatSlot>,
    /// Whether the slots hold alpha squared, not alpha.
    pub remap: bool,
}

impl Roughness {
    pub const fn isotropic(alpha: f32) -> Self {
        Self { u: FloatSlot::constant(alpha), v: None, remap: false }
    }

    pub fn features(&self) -> Features {
        self.u.features() | self.v.map_or(Features::EMPTY, |slot| slot.features())
    }

    #[inline(always)]
    pub(super) fn alpha(&self, scene: Scene, context: &TextureContext, regularize: bool) -> Alpha {
        let mut widths = Vec2::splat(self.u.evaluate(scene, context));
        if scene.has(Features::DERIVATIVES)
            && let Some(v) = &self.v
        {
            widths.y = v.evaluate(scene, context);
        }
        let alpha = Alpha::new(if self.remap { vec2(safe_sqrt(widths.x), safe_sqrt(widths.y)) } else { widths });
        if regularize { alpha.regularized() } else { alpha }
    }
}

/// What lies under a coat's boundary.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Layers {
    pub albedo: SpectrumSlot,
    pub thickness: FloatSlot,
    pub g: FloatSlot,
    /// The base's roughness, if it is a conductor.
    pub metal: Option<Roughness>,
    pub max_depth: u32,
    /// At least one.
    pub walks: u32,
}

impl Layers {
    pub fn features(&self) -> Features {
        let metal = self.metal.map_or(Features::EMPTY, |roughness| roughness.features());
        self.albedo.features() | self.thickness.features() | self.g.features() | metal
    }

    /// Leaves out the boundary and the base's colour.
    #[inline(always)]
    pub(super) fn evaluate(
        &self,
        scene: Scene,
        context: &TextureContext,
        wavelengths: Wavelengths,
        regularize: bool,
    ) -> Layered {
        Layered {
            thickness: self.thickness.evaluate(scene, context).max(0.0),
            albedo: saturate(self.albedo.evaluate(scene, context, wavelengths)),
            g: clamp(self.g.evaluate(scene, context), -0.99, 0.99),
            metallic: self.metal.is_some(),
            metal_alpha: match &self.metal {
                Some(roughness) => roughness.alpha(scene, context, regularize),
                None => Alpha::default(),
            },
            max_depth: self.max_depth,
            walks: self.walks,
            ..Layered::default()
        }
    }
}

/// What a hair material's colour means.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Pigment {
    Absorption,
    Reflectance,
    /// The concentrations of two pigments, whose absorptions are the material's two colours.
    Concentrations([FloatSlot; 2]),
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HairSlots {
    pub pigment: Pigment,
    pub eta: FloatSlot,
    pub longitudinal_roughness: FloatSlot,
    pub azimuthal_roughness: FloatSlot,
    /// In degrees.
    pub tilt: FloatSlot,
}

impl HairSlots {
    pub fn features(&self) -> Features {
        let pigments = if let Pigment::Concentrations(slots) = &self.pigment { &slots[..] } else { &[] };
        let slots = [self.eta, self.longitudinal_roughness, self.azimuthal_roughness, self.tilt];
        slots.iter().chain(pigments).fold(Features::EMPTY, |features, slot| features | slot.features())
    }

    #[inline(always)]
    pub(super) fn evaluate(&self, scene: Scene, context: &TextureContext, first: Spectrum, second: Spectrum) -> Fibre {
        let azimuthal_roughness = clamp(self.azimuthal_roughness.evaluate(scene, context), 0.01, 1.0);
        let absorption = match &self.pigment {
            Pigment::Absorption => first.max(Spectrum::ZERO),
            Pigment::Reflectance => absorption_for(first, azimuthal_roughness),
            Pigment::Concentrations([dark, red]) => {
                first * dark.evaluate(scene, context).max(0.0) + second * red.evaluate(scene, context).max(0.0)
            }
        };
        Fibre {
            absorption,
            eta: self.eta.evaluate(scene, context).max(1e-3),
            longitudinal_roughness: clamp(self.longitudinal_roughness.evaluate(scene, context), 0.01, 1.0),
            azimuthal_roughness,
            tilt: self.tilt.evaluate(scene, context).to_radians(),
            offset: clamp(2.0 * context.uv.y - 1.0, -1.0, 1.0),
        }
    }
}
