//! Materials: from textures at a surface to a BSDF.

mod model;
mod parts;
mod relief;
pub mod subsurface;

use crate::bsdf::coated::CoatedDiffuse;
use crate::bsdf::diffuse::{DiffuseTransmission, NormalizedFresnel};
use crate::bsdf::fresnel::Metal;
use crate::bsdf::hair::Hair;
use crate::bsdf::layered::Layered;
use crate::bsdf::measured::Measured;
use crate::bsdf::microfacet::{Alpha, Microfacets};
use crate::bsdf::{Bsdf, BsdfKind, kinds_where};
use crate::math::{Frame, ONE_MINUS_EPSILON, clamp};
use crate::shape::Surface;
use crate::spectrum::{SpectralCurve, Spectrum, Wavelengths};
use crate::texture::{SpectrumSlot, TextureContext};
use crate::{Features, Scene};
use glam::Vec3;
pub use model::Model;
pub use parts::{HairSlots, Layers, Pigment, Roughness};
pub use relief::Relief;
pub use subsurface::{Subsurface, SubsurfaceEntry, SubsurfaceExit};

/// The slots that many models share are read in one place, whatever the model. Build one from `Material::new`, and
/// finish with `Material::completed`.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Material {
    /// Derived from `model`, whose data lies further away. An interface or a mix builds no BSDF, and ignores it.
    pub bsdf_kind: BsdfKind,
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
    pub subsurface_exit: NormalizedFresnel,
    pub model: Model,
    /// All that shading it needs. A mix starts with those of both inputs, and `completed` adds the rest.
    pub features: Features,
}

/// Follows mixes down to one material. `u` is uniform in [0, 1).
#[inline(always)]
pub fn resolve<'a>(scene: Scene<'a>, material: u32, context: &TextureContext, mut u: f32) -> &'a Material {
    let mut material = scene.materials().entry(material);
    while scene.has(Features::MIX)
        && let Model::Mix { amount, inputs: [first, second] } = material.model
    {
        let amount = clamp(amount.evaluate(scene, context), 0.0, 1.0);
        let (input, rest) = if u < amount { (second, u / amount) } else { (first, (u - amount) / (1.0 - amount)) };
        material = scene.materials().entry(input);
        u = rest.min(ONE_MINUS_EPSILON);
    }
    material
}

#[inline(always)]
fn saturate(spectrum: Spectrum) -> Spectrum {
    spectrum.max(Spectrum::ZERO).min(Spectrum::ONE)
}

#[cfg(not(target_arch = "nvptx64"))]
impl Material {
    /// Black and smooth.
    pub fn new(model: Model) -> Self {
        Self {
            bsdf_kind: BsdfKind::Diffuse,
            eta: 1.0,
            oriented: false,
            colour: SpectrumSlot::constant(SpectralCurve::flat(0.0)),
            second_colour: None,
            roughness: Roughness::isotropic(0.0),
            dispersion: None,
            relief: Relief::None,
            subsurface_exit: NormalizedFresnel::default(),
            model,
            features: Features::EMPTY,
        }
    }

    pub fn is_smooth_glass_or_metal(&self) -> bool {
        let mut widths = [self.roughness.u].into_iter().chain(self.roughness.v);
        let smooth_below = if self.roughness.remap { Alpha::SMOOTH_BELOW.powi(2) } else { Alpha::SMOOTH_BELOW };
        matches!(self.model, Model::Conductor | Model::Dielectric | Model::ThinDielectric)
            && widths.all(|slot| slot.as_constant().is_some_and(|width| width < smooth_below))
    }

    /// Derives the fields that follow from the others.
    pub fn completed(mut self) -> Self {
        self.bsdf_kind = self.model.bsdf_kind().unwrap_or(self.bsdf_kind);
        self.oriented |= self.roughness.v.is_some() || self.model.is_oriented();
        self.features |= self.model.features()
            | self.colour.features()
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
        scene.has(Features::INTERFACE) && matches!(self.model, Model::Interface)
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
        if scene.has(Features::BSDFS & !BsdfKind::Diffuse.flag()) && surface.has_derivatives(scene) && self.oriented {
            let Frame { x, y, z } = Frame::from_z_and_tangent(surface.shading_normal, surface.derivatives.shading_dpdu);
            return Frame { x: x * side, y: y * side, z: z * side };
        }
        Frame::from_z(surface.shading_normal * side)
    }

    /// At the first wavelength.
    #[inline(always)]
    fn index_of_refraction(&self, scene: Scene, wavelengths: Wavelengths) -> f32 {
        if scene.has(Features::DISPERSION)
            && let Some(curve) = &self.dispersion
        {
            // A listed spectrum is zero beyond its ends, where pbrt lets light pass.
            let index = curve.evaluate(scene, wavelengths).x;
            return if index > 1e-3 { index } else { 1.0 };
        }
        self.eta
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
        let is = |kind| self.bsdf_kind.is(scene, kind);
        let is_among = |kinds| self.bsdf_kind.is_among(scene, kinds);
        let regularize = scene.has(Features::REGULARIZE) && regularize;

        // Read the slots that models share.
        let mut colour = Spectrum::ZERO;
        if is_among(kinds_where!(|kind| kind.colours() >= 1)) {
            colour = self.colour.evaluate(scene, context, wavelengths);
        }
        let mut second_colour = None;
        if is_among(kinds_where!(|kind| kind.colours() == 2))
            && let Some(slot) = &self.second_colour
        {
            second_colour = Some(slot.evaluate(scene, context, wavelengths));
        }
        let dispersive = scene.has(Features::DISPERSION) && self.dispersion.is_some();
        let eta = self.index_of_refraction(scene, wavelengths);
        let mut alpha = Alpha::default();
        if is(BsdfKind::Conductor) || is_among(kinds_where!(|kind| kind.has_boundary())) && eta != 1.0 {
            alpha = self.roughness.alpha(scene, context, regularize);
        }

        // Turn the frame to the side of the outgoing direction. Light passes through hair, so it has no side.
        let behind = !is(BsdfKind::Hair) && surface.shading_normal.dot(outgoing) < 0.0;
        let frame = self.frame(scene, surface, if behind { -1.0 } else { 1.0 });
        let local = frame.to_local(outgoing);
        let mut facets = Microfacets::new(alpha, local.with_z(local.z.max(1e-6)));
        if is_among(BsdfKind::Conductor.flag() | BsdfKind::CoatedDiffuse.flag()) {
            facets = facets.only_reflecting();
        }
        let eta = if behind && is(BsdfKind::Dielectric) { 1.0 / eta } else { eta };

        // Fill in the model's own part.
        let mut bsdf = Bsdf { dispersive, eta, ..Bsdf::blank(self.bsdf_kind, frame, facets) };
        let metal = || match second_colour {
            Some(k) => Metal::new(colour, k),
            None => Metal::from_reflectance(colour),
        };
        let reflectance = saturate(colour);
        let second_colour = second_colour.unwrap_or_default();
        // The two commonest models need not wait for the load of `model`.
        if is(BsdfKind::Diffuse) {
            bsdf.diffuse.reflectance = reflectance;
            return bsdf;
        }
        if is(BsdfKind::Conductor) {
            bsdf.metal = metal();
            return bsdf;
        }
        let has = |kind: BsdfKind| scene.has(kind.flag());
        match &self.model {
            Model::CoatedDiffuse(coat) => {
                if has(BsdfKind::CoatedDiffuse) {
                    bsdf.coated = CoatedDiffuse::new(scene, *coat, &facets, eta, reflectance);
                }
            }
            Model::DiffuseTransmission { scale } => {
                if has(BsdfKind::DiffuseTransmission) {
                    bsdf.diffuse = DiffuseTransmission {
                        reflectance: saturate(colour * scale),
                        transmittance: saturate(second_colour * scale),
                    };
                }
            }
            Model::Layered(layers) => {
                if has(BsdfKind::Layered) {
                    let interior = layers.evaluate(scene, context, wavelengths, regularize);
                    bsdf.layered = Layered { coat: alpha, eta, metal: metal().under(eta), reflectance, ..interior };
                }
            }
            Model::Hair(slots) => {
                if has(BsdfKind::Hair) {
                    bsdf.hair = Hair::new(&slots.evaluate(scene, context, colour, second_colour), local);
                }
            }
            Model::Measured(data) => {
                if has(BsdfKind::Measured) {
                    bsdf.measured = Measured { data: *data, wavelengths: wavelengths.0 };
                }
            }
            // These are complete by now.
            Model::Diffuse | Model::Conductor | Model::Dielectric | Model::ThinDielectric | Model::Subsurface(_) => {}
            // A path crosses the one and resolves the other before it asks for a BSDF.
            Model::Interface | Model::Mix { .. } => {}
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
        match (&self.model, &self.second_colour) {
            (Model::Subsurface(subsurface), Some(second)) if scene.has(Features::SUBSURFACE) => {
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
        Bsdf {
            subsurface_exit: self.subsurface_exit,
            ..Bsdf::blank(BsdfKind::SubsurfaceExit, frame, Microfacets::default())
        }
    }
}
