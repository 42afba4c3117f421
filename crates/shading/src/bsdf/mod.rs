//! Scattering at a surface, for paths from the camera. Values include the cosine to the shading normal.
//!
//! The models work in a frame whose z is the shading normal on the side of the outgoing direction.

pub mod coated;
mod conductor;
mod dielectric;
pub mod diffuse;
pub mod fresnel;
pub(crate) mod hair;
pub(crate) mod layered;
pub mod measured;
pub(crate) mod microfacet;

use crate::math::Frame;
use crate::out_of_line::out_of_line;
use crate::spectrum::Spectrum;
use crate::{Features, Scene};
use dielectric::Dielectric;
use glam::{Vec3, Vec3Swizzles};

/// The features that each select one kind of BSDF. `SUBSURFACE` selects the one at a subsurface path's exit.
pub const MODELS: Features = Features::union([
    Features::DIFFUSE,
    Features::CONDUCTOR,
    Features::DIELECTRIC,
    Features::THIN_DIELECTRIC,
    Features::DIFFUSE_TRANSMISSION,
    Features::COATED_DIFFUSE,
    Features::LAYERED,
    Features::HAIR,
    Features::MEASURED,
    Features::SUBSURFACE,
]);

/// One of `MODELS`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Model(pub Features);

impl Model {
    /// Whether it is one of `models`. That is a constant in a kernel that has only those, or none of them.
    #[inline(always)]
    pub fn is(self, scene: Scene, models: Features) -> bool {
        scene.has(models) && (!scene.has(MODELS & !models) || self.0.intersects(models))
    }
}

/// A material at one point, seen from one outgoing direction.
///
/// The models' parts lie side by side, not in an enum, so that each is a set of registers that only its model keeps.
#[derive(Clone, Copy)]
pub struct Bsdf {
    pub(crate) model: Model,
    pub(crate) dispersive: bool,
    pub(crate) frame: Frame,
    /// Every model finds its outgoing direction here.
    pub(crate) facets: microfacet::Microfacets,
    pub(crate) eta: f32,
    pub(crate) diffuse: diffuse::Translucent,
    pub(crate) metal: fresnel::Metal,
    pub(crate) coated: coated::CoatedDiffuse,
    pub(crate) layered: layered::Layered,
    pub(crate) hair: hair::Hair,
    pub(crate) measured: measured::Measured,
    pub(crate) emerging: diffuse::Emerging,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BsdfValue {
    /// f × |cos θ|.
    pub value: Spectrum,
    /// The density that MIS assumes for `sample`.
    pub pdf: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct BsdfSample {
    pub direction: Vec3,
    /// f × |cos θ| over the true density.
    pub weight: Spectrum,
    /// As `BsdfValue::pdf`. Zero marks a specular sample, which no light sample could have made.
    pub pdf: f32,
    pub transmitted: bool,
    /// The index of refraction beyond the surface over the one before it; one unless refracted.
    pub eta: f32,
}

impl BsdfSample {
    #[inline(always)]
    fn reflected(direction: Vec3, weight: Spectrum, pdf: f32) -> Self {
        Self { direction, weight, pdf, transmitted: false, eta: 1.0 }
    }
}

impl Bsdf {
    /// The caller fills in the part that `model` reads.
    #[inline(always)]
    pub(crate) fn blank(model: Model, frame: Frame, facets: microfacet::Microfacets) -> Self {
        Self {
            model,
            dispersive: false,
            frame,
            facets,
            eta: 1.0,
            diffuse: Default::default(),
            metal: Default::default(),
            coated: Default::default(),
            layered: Default::default(),
            hair: Default::default(),
            measured: Default::default(),
            emerging: Default::default(),
        }
    }

    /// Towards a light sample of density `light_pdf`. `key` is a hash for models that need more random numbers.
    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, incoming: Vec3, light_pdf: f32, key: u32) -> BsdfValue {
        let (Self { facets, eta, .. }, incoming) = (*self, self.frame.to_local(incoming));
        match self.model {
            m if m.is(scene, Features::DIFFUSE) => diffuse::evaluate(self.diffuse.reflectance, incoming),
            m if m.is(scene, Features::COATED_DIFFUSE) => {
                self.coated.evaluate(scene, &facets, eta, incoming, light_pdf)
            }
            m if m.is(scene, Features::CONDUCTOR) => conductor::evaluate(&facets, &self.metal, incoming),
            m if m.is(scene, Features::DIELECTRIC) => Dielectric { facets, eta }.evaluate(incoming),
            m if m.is(scene, Features::DIFFUSE_TRANSMISSION) => self.diffuse.evaluate(incoming),
            m if m.is(scene, Features::LAYERED) => {
                out_of_line!(layered::Layered::evaluate(self.layered, scene, facets.outgoing, incoming, key))
            }
            m if m.is(scene, Features::HAIR) => out_of_line!(hair::Hair::evaluate(self.hair, incoming)),
            m if m.is(scene, Features::MEASURED) => {
                out_of_line!(measured::Measured::evaluate(self.measured, scene, facets.outgoing, incoming))
            }
            m if m.is(scene, Features::SUBSURFACE) => self.emerging.evaluate(incoming),
            _ => BsdfValue::default(),
        }
    }

    /// `u.z` picks the lobe.
    #[inline(always)]
    pub fn sample(&self, scene: Scene, u: Vec3, key: u32) -> Option<BsdfSample> {
        let Self { facets, eta, .. } = *self;
        let sample = match self.model {
            m if m.is(scene, Features::DIFFUSE) => diffuse::sample(self.diffuse.reflectance, u.xy())?,
            m if m.is(scene, Features::COATED_DIFFUSE) => self.coated.sample(scene, &facets, eta, u)?,
            m if m.is(scene, Features::CONDUCTOR) => conductor::sample(&facets, &self.metal, u.xy())?,
            m if m.is(scene, Features::DIELECTRIC) => Dielectric { facets, eta }.sample(u)?,
            m if m.is(scene, Features::THIN_DIELECTRIC) => dielectric::sample_thin(eta, facets.outgoing, u.z),
            m if m.is(scene, Features::DIFFUSE_TRANSMISSION) => self.diffuse.sample(u)?,
            m if m.is(scene, Features::LAYERED) => {
                out_of_line!(layered::Layered::sample(self.layered, scene, facets.outgoing, u, key))?
            }
            m if m.is(scene, Features::HAIR) => out_of_line!(hair::Hair::sample(self.hair, u))?,
            m if m.is(scene, Features::MEASURED) => {
                out_of_line!(measured::Measured::sample(self.measured, scene, facets.outgoing, u.xy()))?
            }
            m if m.is(scene, Features::SUBSURFACE) => self.emerging.sample(u.xy())?,
            _ => return None,
        };
        Some(BsdfSample { direction: self.frame.from_local(sample.direction), ..sample })
    }

    /// Whether `evaluate` is zero everywhere.
    #[inline(always)]
    pub fn is_specular(&self, scene: Scene) -> bool {
        match self.model {
            m if m.is(scene, Features::CONDUCTOR | Features::DIELECTRIC) => self.facets.alpha.is_smooth(),
            m if m.is(scene, Features::LAYERED) => self.layered.is_specular(),
            m => m.is(scene, Features::THIN_DIELECTRIC),
        }
    }

    /// Whether light from behind the shading normal, as seen from the outgoing direction, can contribute.
    #[inline(always)]
    pub fn transmits(&self, scene: Scene) -> bool {
        let clear = Features::DIELECTRIC | Features::THIN_DIELECTRIC;
        self.model.is(scene, clear | Features::DIFFUSE_TRANSMISSION | Features::HAIR)
    }

    /// Whether it holds for the first wavelength only.
    #[inline(always)]
    pub fn is_dispersive(&self, scene: Scene) -> bool {
        scene.has(Features::DISPERSION) && self.dispersive
    }
}
