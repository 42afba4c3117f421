//! Materials on a surface, for the tests of their BSDFs.

use glam::{Vec2, Vec3, uvec2, vec2};
use whitecap_shading::bsdf::Bsdf;
use whitecap_shading::bsdf::coated::{Coat, table::tabulate};
use whitecap_shading::bsdf::measured::{Grid, MeasuredData};
use whitecap_shading::material::{HairSlots, Layers, Material, Model, Pigment, Roughness};
use whitecap_shading::math::{PI, safe_sqrt, spherical_direction};
use whitecap_shading::sampler::{Rng, mix};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{Geometry, Surface};
use whitecap_shading::spectrum::{SpectralCurve, Wavelengths};
use whitecap_shading::texture::{FloatSlot, SpectrumSlot, TextureContext};
use whitecap_shading::view::View;
use whitecap_shading::{Features, Scene, Span};

/// Cosines of the outgoing direction: steep, grazing and from behind.
pub const COSINES: [f32; 3] = [0.9, 0.15, -0.6];

/// A material in a scene that has only its features, on a surface whose frame is the world's.
pub struct Case {
    pub name: String,
    pub material: Material,
    pub flat: FlatScene,
    pub uv: Vec2,
    pub regularize: bool,
}

/// The BSDF of a case for one outgoing direction.
pub struct Seen<'a> {
    pub name: String,
    pub scene: Scene<'a>,
    pub bsdf: Bsdf,
}

pub fn grey(value: f32) -> SpectrumSlot {
    SpectrumSlot::constant(SpectralCurve::flat(value))
}

pub fn direction(cos: f32, azimuth: f32) -> Vec3 {
    spherical_direction(safe_sqrt(1.0 - cos * cos), cos, azimuth)
}

pub fn key(rng: &mut Rng) -> u32 {
    mix(rng.uniform().to_bits())
}

pub fn rough(model: Model, [u, v]: [f32; 2], eta: f32, colour: f32) -> Material {
    let roughness = Roughness { v: (u != v).then_some(FloatSlot::constant(v)), ..Roughness::isotropic(u) };
    Material { roughness, eta, colour: grey(colour), ..Material::new(model) }
}

pub fn layers(thickness: f32, albedo: f32, metal_alpha: Option<f32>, max_depth: u32) -> Model {
    let thickness = FloatSlot::constant(thickness);
    let g = FloatSlot::constant(0.4);
    let metal = metal_alpha.map(Roughness::isotropic);
    Model::Layered(Layers { albedo: grey(albedo), thickness, g, metal, max_depth, walks: 1 })
}

impl Case {
    pub fn new(name: impl Into<String>, material: Material) -> Self {
        let material = material.completed();
        let flat = FlatScene { features: material.features | Features::REGULARIZE, ..FlatScene::default() };
        Self { name: name.into(), material, flat, uv: vec2(0.5, 0.7), regularize: false }
    }

    pub fn coated(alpha: f32, eta: f32, thickness: f32, colour: f32) -> Self {
        let material = rough(Model::CoatedDiffuse(Coat { table: 0, bounces: 5 }), [alpha; 2], eta, colour);
        let mut case = Self::new(format!("coat {alpha} {eta} {thickness} over {colour}"), material);
        *case.flat.vectors = tabulate(eta, thickness);
        case
    }

    pub fn hair(absorption: f32, along: f32, around: f32) -> Self {
        let [eta, longitudinal_roughness, azimuthal_roughness, tilt] =
            [1.55, along, around, 2.0].map(FloatSlot::constant);
        let slots = HairSlots { pigment: Pigment::Absorption, eta, longitudinal_roughness, azimuthal_roughness, tilt };
        let material = Material { colour: grey(absorption), ..Material::new(Model::Hair(slots)) };
        Self::new(format!("hair {absorption} {along} {around}"), material)
    }

    pub fn from<T>(&self, cos: f32, look: impl FnOnce(&Seen) -> T) -> T {
        self.seen_from(direction(cos, 1.0), look)
    }

    pub fn seen_from<T>(&self, outgoing: Vec3, look: impl FnOnce(&Seen) -> T) -> T {
        let data = self.flat.data(&View::default());
        let mut surface = Surface { normal: Vec3::Z, shading_normal: Vec3::Z, uv: self.uv, ..Surface::default() };
        surface.derivatives.shading_dpdu = Vec3::X;
        surface.geometry.flags = Geometry::NEEDS_DERIVATIVES;
        let scene = Scene::new(&data);
        let context = TextureContext::unfiltered(&surface);
        let bsdf = if matches!(self.material.model, Model::Subsurface(_)) {
            self.material.subsurface_exit_bsdf(&surface)
        } else {
            self.material.bsdf(scene, &surface, &context, Wavelengths::sample(0.3), outgoing, self.regularize)
        };
        look(&Seen { name: format!("{} from {}", self.name, outgoing.z), scene, bsdf })
    }

    /// Of random tables, which are far from reciprocal.
    pub fn measured() -> Self {
        let mut floats = Vec::new();
        let mut rng = Rng::new(7);
        let size = uvec2(5, 4);
        // The square is so stretched at its edge that a finite density must vanish there.
        let value = |node: u32, u: f32| (0.1 + u) * (node % size.x).saturating_sub(1) as f32;
        let mut random = || (0..6 * size.element_product()).map(|node| value(node, rng.uniform())).collect::<Vec<_>>();
        let [azimuths, elevations, wavelengths] =
            [&[-PI, 0.0, PI][..], &[0.0, 1.5], &[550.0]].map(|axis| Span::append(&mut floats, axis.iter().copied()));
        let [visible_normals, luminance] =
            [random(), random()].map(|values| Grid::distribution(&mut floats, &values, size));
        let spectra = Grid { start: Span::append(&mut floats, random()).start, size, stride: size.element_product() };
        let normals = Grid { stride: 0, ..spectra };
        let projected_area = normals;
        let material = Material { oriented: true, ..Material::new(Model::Measured(0)) };
        let mut case = Case::new("measured", material);
        *case.flat.floats = floats;
        *case.flat.measured = vec![MeasuredData {
            azimuths,
            elevations,
            wavelengths,
            normals,
            projected_area,
            visible_normals,
            luminance,
            spectra,
        }];
        case
    }
}
