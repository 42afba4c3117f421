//! Materials: from textures at a surface to a BSDF.

mod parts;
mod relief;
pub mod subsurface;

use crate::bsdf::coated::{Coat, CoatedDiffuse};
use crate::bsdf::diffuse::{Emerging, Translucent};
use crate::bsdf::fresnel::Metal;
use crate::bsdf::hair::Hair;
use crate::bsdf::layered::Layered;
use crate::bsdf::measured::Measured;
use crate::bsdf::microfacet::{Alpha, Microfacets};
use crate::bsdf::{Bsdf, MODELS, Model};
use crate::math::{Frame, ONE_MINUS_EPSILON, clamp};
use crate::shape::Surface;
use crate::spectrum::{SpectralCurve, Spectrum, Wavelengths};
use crate::texture::{FloatSlot, SpectrumSlot, TextureContext};
use crate::{Features, Scene};
use glam::Vec3;
pub use parts::{HairSlots, Layers, Pigment, Roughness};
pub use relief::Relief;
pub use subsurface::{Subsurface, SubsurfaceEntry, SubsurfaceExit};

/// The slots that many models share are read in one place, whatever the model. Build one from `Material::new`, and
/// finish with `Material::completed`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Material {
    /// All that shading it needs: its model, its slots' features, `BUMP`, `DISPERSION`, `DERIVATIVES`, and for a mix
    /// those of both inputs.
    pub features: Features,
    /// The index of a dielectric, a coat or a subsurface boundary.
    pub eta: f32,
    /// Whether its BSDF depends on the surface's tangent.
    pub oriented: bool,
    /// A reflectance. With a second colour, a conductor's eta. See also `Pigment` and `Subsurface`.
    pub colour: SpectrumSlot,
    /// A transmittance or a conductor's k.
    pub second_colour: Option<SpectrumSlot>,
    /// Of the outermost boundary.
    pub roughness: Roughness,
    /// Replaces `eta`.
    pub dispersion: Option<SpectralCurve>,
    pub relief: Relief,
    /// Where a subsurface path leaves it, or its subsurface input if it is a mix.
    pub emerging: Emerging,
    pub details: Details,
}

/// What only one model needs.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Details {
    None,
    /// The factor on both colours of a diffuse transmitter.
    Scale(f32),
    Coat(Coat),
    Layers(Layers),
    Hair(HairSlots),
    /// An index into the scene's measured data.
    Measured(u32),
    Subsurface(Subsurface),
    /// `amount` is the chance of the second input. Both come before the mix in the scene's materials.
    Mix {
        amount: FloatSlot,
        inputs: [u32; 2],
    },
}

/// The models that read each shared field.
const WITH_TWO_COLOURS: Features =
    Features::union([Features::CONDUCTOR, Features::DIFFUSE_TRANSMISSION, Features::LAYERED, Features::HAIR]);
const WITH_COLOUR: Features = Features::union([WITH_TWO_COLOURS, Features::DIFFUSE, Features::COATED_DIFFUSE]);
const WITH_BOUNDARY: Features = Features::union([Features::DIELECTRIC, Features::COATED_DIFFUSE, Features::LAYERED]);

/// Follows mixes down to one material. `u` is uniform in [0, 1).
#[inline(always)]
pub fn resolve<'a>(scene: Scene<'a>, material: u32, context: &TextureContext, mut u: f32) -> &'a Material {
    let mut material = scene.materials().entry(material);
    while scene.has(Features::MIX)
        && let Details::Mix { amount, inputs: [first, second] } = material.details
    {
        let amount = clamp(amount.evaluate(scene, context), 0.0, 1.0);
        let (input, rest) = if u < amount { (second, u / amount) } else { (first, (u - amount) / (1.0 - amount)) };
        (material, u) = (scene.materials().entry(input), rest.min(ONE_MINUS_EPSILON));
    }
    material
}

#[inline(always)]
fn saturate(spectrum: Spectrum) -> Spectrum {
    spectrum.max(Spectrum::ZERO).min(Spectrum::ONE)
}

#[cfg(not(target_arch = "nvptx64"))]
impl Material {
    /// Black and smooth. `model` is `INTERFACE`, `MIX` or one of `bsdf::MODELS`; `SUBSURFACE` goes with `DIELECTRIC`.
    pub fn new(model: Features) -> Self {
        Self {
            features: model,
            eta: 1.0,
            oriented: false,
            colour: SpectrumSlot::constant(SpectralCurve::flat(0.0)),
            second_colour: None,
            roughness: Roughness::isotropic(0.0),
            dispersion: None,
            relief: Relief::None,
            emerging: Emerging::default(),
            details: Details::None,
        }
    }

    pub fn diffuse(reflectance: SpectralCurve) -> Self {
        Self { colour: SpectrumSlot::constant(reflectance), ..Self::new(Features::DIFFUSE) }
    }

    /// Adds the features that its own fields need.
    pub fn completed(mut self) -> Self {
        self.oriented |= self.roughness.v.is_some();
        match &self.details {
            Details::Layers(layers) => {
                self.oriented |= layers.metal.is_some_and(|roughness| roughness.v.is_some());
                self.features |= layers.features();
            }
            Details::Hair(slots) => {
                self.oriented = true;
                self.features |= slots.features();
            }
            Details::Mix { amount, .. } => self.features |= amount.features(),
            _ => {}
        }
        self.features |= self.colour.features()
            | self.second_colour.map_or(Features::EMPTY, |slot| slot.features())
            | self.roughness.features()
            | self.relief.features()
            | Features::DISPERSION.when(self.dispersion.is_some())
            | Features::DERIVATIVES.when(self.oriented);
        self
    }
}

impl Material {
    /// Whether it only separates media, and has no BSDF.
    #[inline(always)]
    pub fn is_interface(&self, scene: Scene) -> bool {
        scene.has(Features::INTERFACE) && self.features.intersects(Features::INTERFACE)
    }

    /// Applies its bump or normal map, if any, to the shading normal and tangents.
    #[inline(always)]
    pub fn perturb(&self, scene: Scene, surface: &mut Surface, context: &TextureContext) {
        if scene.has(Features::BUMP) {
            self.relief.apply(scene, surface, context);
        }
    }

    /// The frame of the BSDF, which is the surface's times `side`.
    #[inline(always)]
    fn frame(&self, scene: Scene, surface: &Surface, side: f32) -> Frame {
        if scene.has(MODELS & !Features::DIFFUSE) && surface.has_derivatives(scene) && self.oriented {
            let Frame { x, y, z } = Frame::from_z_and_tangent(surface.shading_normal, surface.derivatives.shading_dpdu);
            return Frame { x: x * side, y: y * side, z: z * side };
        }
        Frame::from_z(surface.shading_normal * side)
    }

    /// With `regularize`, sharp lobes are widened.
    #[inline(always)]
    pub fn bsdf(
        &self,
        scene: Scene,
        surface: &Surface,
        context: &TextureContext,
        wavelengths: Wavelengths,
        outgoing: Vec3,
        regularize: bool,
    ) -> Bsdf {
        let model = Model(self.features & !Features::SUBSURFACE);
        let is = |models| model.is(scene, models);
        let regularize = scene.has(Features::REGULARIZE) && regularize;

        let (mut colour, mut second_colour) = (Spectrum::ZERO, None);
        if is(WITH_COLOUR) {
            colour = self.colour.evaluate(scene, context, wavelengths);
        }
        if is(WITH_TWO_COLOURS)
            && let Some(slot) = &self.second_colour
        {
            second_colour = Some(slot.evaluate(scene, context, wavelengths));
        }
        let mut eta = self.eta;
        let dispersive = scene.has(Features::DISPERSION) && self.dispersion.is_some();
        if dispersive && let Some(curve) = &self.dispersion {
            // A listed spectrum is zero beyond its ends, where pbrt lets light pass.
            let index = curve.evaluate(scene, wavelengths).x;
            eta = if index > 1e-3 { index } else { 1.0 };
        }
        let mut alpha = Alpha::default();
        if is(Features::CONDUCTOR) || is(WITH_BOUNDARY) && eta != 1.0 {
            alpha = self.roughness.alpha(scene, context, regularize);
        }

        // Light passes through hair, so it has no side.
        let behind = !is(Features::HAIR) && surface.shading_normal.dot(outgoing) < 0.0;
        let frame = self.frame(scene, surface, if behind { -1.0 } else { 1.0 });
        let local = frame.to_local(outgoing);
        let mut facets = Microfacets::new(alpha, local.with_z(local.z.max(1e-6)));
        if is(Features::CONDUCTOR | Features::COATED_DIFFUSE) {
            facets = facets.only_reflecting();
        }
        let eta = if behind && is(Features::DIELECTRIC) { 1.0 / eta } else { eta };

        let mut bsdf = Bsdf { dispersive, eta, ..Bsdf::blank(model, frame, facets) };
        let metal = || match second_colour {
            Some(k) => Metal::new(colour, k),
            None => Metal::from_reflectance(colour),
        };
        let (reflectance, second_colour) = (saturate(colour), second_colour.unwrap_or_default());
        match &self.details {
            _ if is(Features::DIFFUSE) => bsdf.diffuse.reflectance = reflectance,
            _ if is(Features::CONDUCTOR) => bsdf.metal = metal(),
            Details::Coat(coat) if scene.has(Features::COATED_DIFFUSE) => {
                bsdf.coated = CoatedDiffuse::new(scene, *coat, &facets, eta, reflectance);
            }
            Details::Scale(scale) if scene.has(Features::DIFFUSE_TRANSMISSION) => {
                let (reflectance, transmittance) = (saturate(colour * scale), saturate(second_colour * scale));
                bsdf.diffuse = Translucent { reflectance, transmittance };
            }
            Details::Layers(layers) if scene.has(Features::LAYERED) => {
                let interior = layers.evaluate(scene, context, wavelengths, regularize);
                bsdf.layered = Layered { coat: alpha, eta, metal: metal().under(eta), reflectance, ..interior };
            }
            Details::Hair(slots) if scene.has(Features::HAIR) => {
                bsdf.hair = Hair::new(&slots.evaluate(scene, context, colour, second_colour), local);
            }
            Details::Measured(data) if scene.has(Features::MEASURED) => {
                bsdf.measured = Measured { data: *data, wavelengths: wavelengths.0 };
            }
            _ => {}
        }
        bsdf
    }

    /// What a path that its BSDF transmitted needs to find its way out, if it scatters below the surface.
    #[inline(always)]
    pub fn subsurface_entry(
        &self,
        scene: Scene,
        surface: &Surface,
        context: &TextureContext,
        wavelengths: Wavelengths,
    ) -> Option<SubsurfaceEntry> {
        match (&self.details, &self.second_colour) {
            (Details::Subsurface(subsurface), Some(second)) if scene.has(Features::SUBSURFACE) => {
                let first = self.colour.evaluate(scene, context, wavelengths);
                Some(subsurface.entry(scene, surface, first, second.evaluate(scene, context, wavelengths)))
            }
            _ => None,
        }
    }

    /// The BSDF where a subsurface path leaves a geometry of this material, which may be a mix.
    #[inline(always)]
    pub fn subsurface_exit_bsdf(&self, surface: &Surface) -> Bsdf {
        let frame = Frame::from_z(surface.shading_normal);
        Bsdf { emerging: self.emerging, ..Bsdf::blank(Model(Features::SUBSURFACE), frame, Microfacets::default()) }
    }
}
