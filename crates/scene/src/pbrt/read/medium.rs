//! The `MakeNamedMedium` directive.

use super::{Params, Scope, spectrum_or_grey};
use crate::diagnostics::Result;
use crate::model::{Coefficients, Kelvins, Lattice, Medium, MediumKind, Numbers, Spectrum, presets};
use crate::pbrt::params::Type;
use crate::spelling::unknown;
use glam::{UVec3, Vec3};

pub(crate) fn medium(params: &Params, scope: &Scope, follows_camera: bool) -> Result<Medium> {
    let g = params.float("g", 0.0);
    params.require(g.abs() <= 1.0, "g", "must be between -1 and 1")?;
    let kind = match &*params.kind {
        "homogeneous" => homogeneous(params, scope)?,
        "uniformgrid" => uniform_grid(params, scope)?,
        "rgbgrid" => rgb_grid(params)?,
        "cloud" => MediumKind::Cloud {
            coefficients: coefficients(params, scope)?,
            corners: corners(params)?,
            density: params.float("density", 1.0),
            wispiness: params.float("wispiness", 1.0),
            frequency: params.float("frequency", 5.0),
        },
        "nanovdb" => MediumKind::Sparse {
            coefficients: coefficients(params, scope)?,
            grids: scope.sparse_grids(params)?,
            emission_scale: factor(params, "Lescale")?,
            kelvins: kelvins(params),
        },
        _ => return Err(params.unknown_kind(&["homogeneous", "uniformgrid", "rgbgrid", "cloud", "nanovdb"])),
    };
    let scale = if params.kind == "cloud" { 1.0 } else { factor(params, "scale")? };
    Ok(Medium { kind, g, scale, follows_camera })
}

fn homogeneous(params: &Params, scope: &Scope) -> Result<MediumKind> {
    let name = params.string("preset", "");
    let preset = presets::find(name);
    if preset.is_none() && !name.is_empty() {
        params.warn("preset", unknown("preset", name, presets::names()));
        params.ignore(&["preset"]);
    }
    Ok(MediumKind::Homogeneous {
        coefficients: match preset.map(|preset| preset.map(Spectrum::srgb)) {
            Some([absorption, scattering]) => Coefficients { absorption, scattering },
            None => coefficients(params, scope)?,
        },
        emission: spectrum_or_grey(params, scope, "Le", 0.0)?,
        emission_scale: factor(params, "Lescale")?,
    })
}

fn uniform_grid(params: &Params, scope: &Scope) -> Result<MediumKind> {
    let coefficients = coefficients(params, scope)?;
    let lattice = lattice(params)?;
    let grid = |name| voxel_values(params, &lattice, name, Type::Float);
    let density = grid("density")?.ok_or_else(|| params.error("density", "a value for each voxel is needed"))?;
    let temperature = grid("temperature")?;
    let emission_scale = grid("Lescale")?;
    let emission = match temperature {
        Some(_) if params.has("Le") => return Err(params.error("Le", "cannot be given together with \"temperature\"")),
        Some(_) => None,
        None => spectrum_or_grey(params, scope, "Le", 0.0)?,
    };
    let kelvins = kelvins(params);
    Ok(MediumKind::Grid { coefficients, lattice, density, emission, emission_scale, temperature, kelvins })
}

fn rgb_grid(params: &Params) -> Result<MediumKind> {
    let lattice = lattice(params)?;
    let grid = |name| voxel_values(params, &lattice, name, Type::Rgb);
    let absorption = grid("sigma_a")?;
    let scattering = grid("sigma_s")?;
    let emission = grid("Le")?;
    params.require(absorption.is_some() || scattering.is_some(), "sigma_a", "it or \"sigma_s\" is needed")?;
    params.require(emission.is_none() || absorption.is_some(), "Le", "needs \"sigma_a\" too")?;
    Ok(MediumKind::RgbGrid { lattice, absorption, scattering, emission, emission_scale: factor(params, "Lescale")? })
}

fn coefficients(params: &Params, scope: &Scope) -> Result<Coefficients> {
    let [absorption, scattering] = ["sigma_a", "sigma_s"].map(|name| spectrum_or_grey(params, scope, name, 1.0));
    let one = Spectrum::srgb(Vec3::ONE);
    Ok(Coefficients { absorption: absorption?.unwrap_or(one.clone()), scattering: scattering?.unwrap_or(one) })
}

fn factor(params: &Params, name: &'static str) -> Result<f32> {
    let factor = params.float(name, 1.0);
    params.require((0.0..1e15).contains(&factor), name, "must be from 0 to 1e15")?;
    Ok(factor)
}

fn corners(params: &Params) -> Result<[Vec3; 2]> {
    let first = params.vec3("p0", Vec3::ZERO);
    let second = params.vec3("p1", Vec3::ONE);
    params.require(first.cmpne(second).all(), "p1", "must differ from \"p0\" along every axis")?;
    Ok([first, second])
}

fn lattice(params: &Params) -> Result<Lattice> {
    let mut counts = UVec3::ONE;
    for (axis, name) in ["nx", "ny", "nz"].into_iter().enumerate() {
        counts[axis] = params.integer(name, 1).max(0) as u32;
        params.require((1..=1 << 16).contains(&counts[axis]), name, "must be from 1 to 65536")?;
    }
    Ok(Lattice { corners: corners(params)?, counts })
}

/// The parameter `name`, if it is given. It must fill the lattice.
fn voxel_values(params: &Params, lattice: &Lattice, name: &'static str, declared: Type) -> Result<Option<Numbers>> {
    let numbers = params.numbers(name, declared);
    let count = numbers.len() / declared.width();
    let voxels = lattice.counts.as_u64vec3().element_product();
    let message = format_args!("has {count} values, but nx × ny × nz is {voxels}");
    params.require(count == 0 || count as u64 == voxels, name, message)?;
    Ok((count > 0).then_some(numbers))
}

fn kelvins(params: &Params) -> Kelvins {
    let offset = params.float("temperatureoffset", params.optional_float("temperaturecutoff").unwrap_or(0.0));
    Kelvins { offset, scale: params.float("temperaturescale", 1.0) }
}
