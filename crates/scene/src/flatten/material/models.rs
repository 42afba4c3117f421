//! From each kind of material to the model that shades it.

use super::beam_diffusion;
use crate::assets::measured::Measurement;
use crate::diagnostics::Result;
use crate::flatten::spectrum::{self, Role};
use crate::flatten::tables::{FLOATS, Key, MEASURED, Tables, VECTORS};
use crate::flatten::texture::Slots;
use crate::model::{self, Declared, Input, Interior, MaterialId, MaterialKind, Metal, RefractiveIndex, Spectrum};
use glam::{Vec3, vec3};
use std::collections::HashSet;
use std::sync::Arc;
use whitecap_shading::Features;
use whitecap_shading::bsdf::coated::{self, Coat};
use whitecap_shading::bsdf::diffuse::NormalizedFresnel;
use whitecap_shading::material::{HairSlots, Layers, Material, Model, Pigment, Relief, Roughness, Subsurface};
use whitecap_shading::texture::SpectrumSlot;

/// A mix's inputs are in the tables already.
pub(super) fn create(declared: &Declared<model::Material>, slots: &mut Slots, coats: &mut Coats) -> Result<Material> {
    let mut material = match &declared.value.kind {
        MaterialKind::Interface => Material::new(Model::Interface),
        MaterialKind::Diffuse { reflectance } => {
            Material { colour: slots.spectrum(reflectance, Role::Albedo)?, ..Material::new(Model::Diffuse) }
        }
        MaterialKind::DiffuseTransmission { reflectance, transmittance, scale } => Material {
            colour: slots.spectrum(reflectance, Role::Albedo)?,
            second_colour: Some(slots.spectrum(transmittance, Role::Albedo)?),
            ..Material::new(Model::DiffuseTransmission { scale: *scale })
        },
        MaterialKind::Conductor { metal, roughness: given } => {
            let surface = Material { roughness: roughness(given, slots)?, ..Material::new(Model::Conductor) };
            with_metal(surface, metal, slots)?
        }
        MaterialKind::Dielectric { eta, roughness: given } => {
            Material { roughness: roughness(given, slots)?, ..with_index(Model::Dielectric, eta, slots) }
        }
        MaterialKind::ThinDielectric { eta } => with_index(Model::ThinDielectric, eta, slots),
        MaterialKind::CoatedDiffuse { coat, reflectance } => {
            let walked = Material { colour: slots.spectrum(reflectance, Role::Albedo)?, ..layered(coat, None, slots)? };
            let closed_form = coats.closed_form(&walked, slots.tables);
            Material { model: closed_form.map_or(walked.model, Model::CoatedDiffuse), ..walked }
        }
        MaterialKind::CoatedConductor { coat, metal, roughness: given } => {
            let coated = layered(coat, Some(roughness(given, slots)?), slots)?;
            with_metal(coated, metal, slots)?
        }
        MaterialKind::Hair(given) => hair(given, &declared.declaration, slots)?,
        MaterialKind::Measured(file) => measured(file, slots.tables),
        MaterialKind::Subsurface(given) => subsurface(given, slots)?,
        MaterialKind::Mix { inputs, amount } => mix(*inputs, amount, &declared.declaration, slots)?,
    };
    material.relief = match &declared.value.relief {
        Some(model::Relief::Normals(image)) => Relief::Normals(slots.tables.image(image)?),
        Some(model::Relief::Bump(height)) => {
            let height = slots.float(height)?;
            if height.as_constant().is_some() { Relief::None } else { Relief::Bump(height) }
        }
        None => Relief::None,
    };
    Ok(material.completed())
}

fn roughness(given: &model::Roughness, slots: &mut Slots) -> Result<Roughness> {
    let u = slots.float(&given.u)?;
    let v = slots.float(&given.v)?;
    Ok(Roughness { u, v: (v != u).then_some(v), remap: given.remap })
}

fn with_index(model: Model, index: &RefractiveIndex, slots: &mut Slots) -> Material {
    match index {
        RefractiveIndex::Constant(eta) => Material { eta: *eta, ..Material::new(model) },
        RefractiveIndex::Dispersive(spectrum) => Material {
            eta: 1.5,
            dispersion: Some(slots.tables.curve(spectrum, Role::Unbounded)),
            ..Material::new(model)
        },
    }
}

fn with_metal(material: Material, metal: &Metal, slots: &mut Slots) -> Result<Material> {
    Ok(match metal {
        Metal::Reflectance(reflectance) => Material { colour: slots.spectrum(reflectance, Role::Albedo)?, ..material },
        Metal::Complex { eta, k } => Material {
            colour: slots.spectrum(eta, Role::Unbounded)?,
            second_colour: Some(slots.spectrum(k, Role::Unbounded)?),
            ..material
        },
    })
}

/// A coat that is walked. `metal` is the roughness of a conductor below it.
fn layered(coat: &model::Coat, metal: Option<Roughness>, slots: &mut Slots) -> Result<Material> {
    let layers = Layers {
        albedo: slots.spectrum(&coat.albedo, Role::Albedo)?,
        thickness: slots.float(&coat.thickness)?,
        g: slots.float(&coat.g)?,
        metal,
        max_depth: coat.max_depth,
        walks: coat.walks,
    };
    Ok(Material {
        roughness: roughness(&coat.roughness, slots)?,
        ..with_index(Model::Layered(layers), &coat.eta, slots)
    })
}

/// The tables that stand in for walks through a coat.
#[derive(Clone, Default)]
pub(super) struct Coats {
    always_walk: bool,
    /// The bits of each table's index of refraction and thickness.
    tabulated: HashSet<[u32; 2]>,
}

impl Coats {
    /// Each table takes some milliseconds to make. Further coats are walked.
    const MOST_TABLES: usize = 256;

    pub fn new(always_walk: bool) -> Self {
        Self { always_walk, ..Self::default() }
    }

    fn key(bits: [u32; 2]) -> Key {
        Key::new("coat").and(&bits)
    }

    pub fn forget_unused(&mut self, tables: &Tables) {
        self.tabulated.retain(|&bits| tables.holds(&Self::key(bits)));
    }

    /// The table that stands in for the walk, if one can.
    fn closed_form(&mut self, walked: &Material, tables: &mut Tables) -> Option<Coat> {
        let Material { eta, roughness, model: Model::Layered(layers), .. } = *walked else { return None };
        let thickness = layers.thickness.as_constant()?.max(0.0);
        let clear = spectrum::maximum(&tables.flat, layers.albedo.as_constant()?) <= 0.0;
        let in_table = roughness.v.is_none() && roughness.u.as_constant().is_none_or(|width| width <= 1.0);
        let denser_than_air = walked.dispersion.is_none() && eta > 1.01;
        // At an odd depth, the walk's values include a bounce that its samples lack.
        let even = layers.max_depth.is_multiple_of(2);
        let bits = [eta, thickness].map(f32::to_bits);
        let room = self.tabulated.len() < Self::MOST_TABLES || self.tabulated.contains(&bits);
        if self.always_walk || !(clear && in_table && denser_than_air && even && room) {
            return None;
        }
        self.tabulated.insert(bits);
        let table =
            tables.once(Self::key(bits), |tables| tables.store(VECTORS, coated::table::tabulate(eta, thickness)).start);
        Some(Coat { table, bounces: layers.max_depth / 2 })
    }
}

fn hair(given: &model::Hair, declaration: &model::Declaration, slots: &mut Slots) -> Result<Material> {
    let (pigment, colour, second_colour) = match &given.pigment {
        model::Pigment::Absorption(input) => (Pigment::Absorption, slots.spectrum(input, Role::Unbounded)?, None),
        model::Pigment::Reflectance(input) => (Pigment::Reflectance, slots.spectrum(input, Role::Albedo)?, None),
        model::Pigment::Melanin { eumelanin, pheomelanin } => melanin(eumelanin, pheomelanin, slots)?,
    };
    let hair = HairSlots {
        pigment,
        eta: slots.float(&given.eta)?,
        longitudinal_roughness: slots.float(&given.longitudinal_roughness)?,
        azimuthal_roughness: slots.float(&given.azimuthal_roughness)?,
        tilt: slots.float(&given.tilt)?,
    };
    if let Some(eta) = hair.eta.as_constant() {
        RefractiveIndex::check(eta).map_err(|cause| declaration.error("eta", cause))?;
    }
    Ok(Material { colour, second_colour, ..Material::new(Model::Hair(hair)) })
}

/// The meaning of the colour, the colour, and the second colour.
fn melanin(dark: &Input, red: &Input, slots: &mut Slots) -> Result<(Pigment, SpectrumSlot, Option<SpectrumSlot>)> {
    /// The sRGB absorption of a unit concentration of each pigment (d'Eon et al. 2011).
    const EUMELANIN: Vec3 = vec3(0.419, 0.697, 1.37);
    const PHEOMELANIN: Vec3 = vec3(0.187, 0.4, 1.05);
    let dark = slots.float(dark)?;
    let red = slots.float(red)?;
    let mut absorption = |rgb| SpectrumSlot::constant(slots.tables.curve(&Spectrum::srgb(rgb), Role::Unbounded));
    Ok(match dark.as_constant().zip(red.as_constant()) {
        Some((dark, red)) => {
            (Pigment::Absorption, absorption(dark.max(0.0) * EUMELANIN + red.max(0.0) * PHEOMELANIN), None)
        }
        None => (Pigment::Concentrations([dark, red]), absorption(EUMELANIN), Some(absorption(PHEOMELANIN))),
    })
}

fn measured(measurement: &Arc<Measurement>, tables: &mut Tables) -> Material {
    let index = tables.once(Key::new("measurement").of(measurement), |tables| {
        let start = tables.store(FLOATS, measurement.floats.iter().copied()).start;
        let mut data = measurement.layout;
        for axis in [&mut data.azimuths, &mut data.elevations, &mut data.wavelengths] {
            axis.start += start;
        }
        let grids = [&mut data.normals, &mut data.projected_area, &mut data.visible_normals, &mut data.luminance];
        for grid in grids.into_iter().chain([&mut data.spectra]) {
            grid.start += start;
        }
        tables.store(MEASURED, [data]).start
    });
    Material { oriented: !measurement.layout.is_isotropic(), ..Material::new(Model::Measured(index)) }
}

fn subsurface(given: &model::Subsurface, slots: &mut Slots) -> Result<Material> {
    let [colour, second_colour] = match &given.interior {
        Interior::Coefficients { absorption, scattering } => {
            [slots.spectrum(absorption, Role::Unbounded)?, slots.spectrum(scattering, Role::Unbounded)?]
        }
        Interior::Reflectance { reflectance, mean_free_path } => {
            [slots.spectrum(reflectance, Role::Albedo)?, slots.spectrum(mean_free_path, Role::Unbounded)?]
        }
    };
    let model::Subsurface { eta, g, scale, .. } = *given;
    let key = Key::new("subsurface profile").and(&[eta, g]);
    let table = slots.tables.once(key, |tables| tables.store(VECTORS, beam_diffusion::tabulate(eta, g)).start);
    let by_reflectance = matches!(given.interior, Interior::Reflectance { .. });
    Ok(Material {
        eta,
        colour,
        second_colour: Some(second_colour),
        roughness: roughness(&given.roughness, slots)?,
        subsurface_exit: NormalizedFresnel::new(eta),
        ..Material::new(Model::Subsurface(Subsurface { table, scale, by_reflectance }))
    })
}

fn mix(
    inputs: [MaterialId; 2],
    amount: &Input,
    declaration: &model::Declaration,
    slots: &mut Slots,
) -> Result<Material> {
    let [first, second] = inputs.map(|input| slots.tables.flat.materials[input.index()]);
    let features = first.features | second.features;
    declaration.require(!features.intersects(Features::INTERFACE), "materials", "an \"interface\" cannot be mixed")?;
    Ok(Material {
        subsurface_exit: if first.features.intersects(Features::SUBSURFACE) {
            first.subsurface_exit
        } else {
            second.subsurface_exit
        },
        features,
        ..Material::new(Model::Mix { amount: slots.float(amount)?, inputs: inputs.map(|input| input.0) })
    })
}
