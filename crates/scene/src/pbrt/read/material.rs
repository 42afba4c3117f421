//! The `Material` and `MakeNamedMaterial` directives.

use super::{Params, Scope, float_input, spectrum, spectrum_input};
use crate::diagnostics::Result;
use crate::limits;
use crate::model::{Coat, Hair, Input, Interior, Material, MaterialKind, Metal, Pigment, RefractiveIndex};
use crate::model::{Relief, Roughness, Spectrum, Subsurface, Value, presets};
use crate::spelling::unknown;

const KINDS: [&str; 12] = [
    "coatedconductor",
    "coateddiffuse",
    "conductor",
    "dielectric",
    "diffuse",
    "diffusetransmission",
    "hair",
    "interface",
    "measured",
    "mix",
    "subsurface",
    "thindielectric",
];

/// The names of a roughness for both directions, along u and along v.
type RoughnessNames = [&'static str; 3];
const ROUGHNESS: RoughnessNames = ["roughness", "uroughness", "vroughness"];
const METAL_ROUGHNESS: RoughnessNames = ["conductor.roughness", "conductor.uroughness", "conductor.vroughness"];
const COAT_ROUGHNESS: RoughnessNames = ["interface.roughness", "interface.uroughness", "interface.vroughness"];

pub(crate) fn material(params: &Params, scope: &Scope) -> Result<Material> {
    let kind = match &*params.kind {
        "interface" => MaterialKind::Interface,
        "diffuse" => MaterialKind::Diffuse { reflectance: albedo(params, scope, "reflectance", 0.5)? },
        "diffusetransmission" => MaterialKind::DiffuseTransmission {
            reflectance: albedo(params, scope, "reflectance", 0.25)?,
            transmittance: albedo(params, scope, "transmittance", 0.25)?,
            scale: params.float("scale", 1.0),
        },
        "conductor" => MaterialKind::Conductor {
            metal: metal(params, scope, "eta", "k")?,
            roughness: roughness(params, scope, ROUGHNESS)?,
        },
        "dielectric" => MaterialKind::Dielectric {
            eta: index(params, scope, "eta")?,
            roughness: roughness(params, scope, ROUGHNESS)?,
        },
        "thindielectric" => MaterialKind::ThinDielectric { eta: index(params, scope, "eta")? },
        "coateddiffuse" => MaterialKind::CoatedDiffuse {
            reflectance: albedo(params, scope, "reflectance", 0.5)?,
            coat: coat(params, scope, "eta", ROUGHNESS)?,
        },
        "coatedconductor" => MaterialKind::CoatedConductor {
            metal: metal(params, scope, "conductor.eta", "conductor.k")?,
            roughness: roughness(params, scope, METAL_ROUGHNESS)?,
            coat: coat(params, scope, "interface.eta", COAT_ROUGHNESS)?,
        },
        "hair" => MaterialKind::Hair(hair(params, scope)?),
        "measured" => MaterialKind::Measured(scope.measurement(params)?),
        "subsurface" => MaterialKind::Subsurface(subsurface(params, scope)?),
        "mix" => mix(params, scope)?,
        _ => return Err(params.unknown_kind(&KINDS)),
    };
    let has_relief = !matches!(&*params.kind, "hair" | "interface" | "mix");
    Ok(Material { kind, relief: has_relief.then(|| relief(params, scope)).transpose()? })
}

fn relief(params: &Params, scope: &Scope) -> Result<Relief> {
    let height = float_input(params, scope, "displacement", 0.0)?;
    if params.string("normalmap", "").is_empty() {
        return Ok(Relief::Bump(height));
    }
    warn_overridden(params, "normalmap", &["displacement"]);
    let image = scope.normal_map(params)?;
    let message = "the image needs R, G and B channels; for a map of heights, use \"displacement\"";
    params.require(!image.is_grey, "normalmap", message)?;
    Ok(Relief::Normals(image))
}

fn warn_overridden(params: &Params, winner: &str, losers: &[&str]) {
    params.ignore(losers);
    for loser in losers.iter().filter(|loser| params.has(loser)) {
        params.warn(loser, format!("unused, because \"{winner}\" is given"));
    }
}

/// Whether the parameter is there, as a spectrum or a texture.
fn has_spectrum(params: &Params, name: &'static str) -> bool {
    params.spectrum(name).is_some() || params.texture(name).is_some()
}

fn albedo(params: &Params, scope: &Scope, name: &'static str, default: f32) -> Result<Input> {
    let input = spectrum_input(params, scope, name, default)?;
    if matches!(input, Input::Spectrum(Spectrum::Rgb(_, rgb)) if rgb.max_element() > 1.0) {
        params.warn(name, "a reflectance cannot exceed one, so it is clamped");
    }
    Ok(input)
}

fn roughness(params: &Params, scope: &Scope, [both, u, v]: RoughnessNames) -> Result<Roughness> {
    let default = float_input(params, scope, both, 0.0)?;
    let along = |name| {
        params.note_as(name, both);
        let constant = params.optional_float(name).map_or_else(|| default.clone(), Input::Number);
        scope.texture(params, name, true).map(|texture| texture.map_or(constant, Input::Texture))
    };
    Ok(Roughness { u: along(u)?, v: along(v)?, remap: params.bool("remaproughness", true) })
}

fn check_index(params: &Params, name: &str, eta: f32) -> Result<()> {
    RefractiveIndex::check(eta).map_err(|cause| params.error(name, cause))
}

fn index(params: &Params, scope: &Scope, name: &'static str) -> Result<RefractiveIndex> {
    let given = params.float(name, 1.5);
    // pbrt reads zero as one.
    let eta = if given == 0.0 { 1.0 } else { given };
    check_index(params, name, eta)?;
    Ok(spectrum(params, scope, name)?.map_or(RefractiveIndex::Constant(eta), RefractiveIndex::Dispersive))
}

/// `eta` and `k` are the names of its parameters.
fn metal(params: &Params, scope: &Scope, eta: &'static str, k: &'static str) -> Result<Metal> {
    if has_spectrum(params, "reflectance") {
        let alone = !has_spectrum(params, eta) && !has_spectrum(params, k);
        params.require(alone, "reflectance", format_args!("give either this, or \"{eta}\" and \"{k}\""))?;
        return Ok(Metal::Reflectance(albedo(params, scope, "reflectance", 0.0)?));
    }
    let given_or = |name, default: &str| {
        if has_spectrum(params, name) {
            return spectrum_input(params, scope, name, 0.0);
        }
        params.note(name, Value::NamedSpectrum(default.into()));
        Ok(Input::Spectrum(scope.spectrum(default)?))
    };
    Ok(Metal::Complex { eta: given_or(eta, "metal-Cu-eta")?, k: given_or(k, "metal-Cu-k")? })
}

fn coat(params: &Params, scope: &Scope, eta: &'static str, roughness_names: RoughnessNames) -> Result<Box<Coat>> {
    let count = |name, default: i32, least: i32| {
        let count = params.integer(name, default);
        let most = limits::LAYER_STEPS;
        params.require((least..=most).contains(&count), name, format_args!("must be from {least} to {most}"))?;
        Result::<u32>::Ok(count as u32)
    };
    Ok(Box::new(Coat {
        eta: index(params, scope, eta)?,
        roughness: roughness(params, scope, roughness_names)?,
        thickness: float_input(params, scope, "thickness", 0.01)?,
        albedo: albedo(params, scope, "albedo", 0.0)?,
        g: float_input(params, scope, "g", 0.0)?,
        max_depth: count("maxdepth", 10, 0)?,
        walks: count("nsamples", 1, 1)?,
    }))
}

fn hair(params: &Params, scope: &Scope) -> Result<Box<Hair>> {
    Ok(Box::new(Hair {
        pigment: pigment(params, scope)?,
        eta: float_input(params, scope, "eta", 1.55)?,
        longitudinal_roughness: float_input(params, scope, "beta_m", 0.3)?,
        azimuthal_roughness: float_input(params, scope, "beta_n", 0.3)?,
        tilt: float_input(params, scope, "alpha", 2.0)?,
    }))
}

fn pigment(params: &Params, scope: &Scope) -> Result<Pigment> {
    /// In order of precedence.
    const COLOURS: [&str; 5] = ["sigma_a", "reflectance", "color", "eumelanin", "pheomelanin"];
    /// The eumelanin of hair that names no colour.
    const BROWN: f32 = 1.3;
    let Some(rank) = COLOURS[..3].iter().position(|name| has_spectrum(params, name)) else {
        return Ok(Pigment::Melanin {
            eumelanin: float_input(params, scope, "eumelanin", if params.has("pheomelanin") { 0.0 } else { BROWN })?,
            pheomelanin: float_input(params, scope, "pheomelanin", 0.0)?,
        });
    };
    warn_overridden(params, COLOURS[rank], &COLOURS[rank + 1..]);
    Ok(match COLOURS[rank] {
        "sigma_a" => Pigment::Absorption(spectrum_input(params, scope, "sigma_a", 0.0)?),
        name => Pigment::Reflectance(albedo(params, scope, name, 0.0)?),
    })
}

fn subsurface(params: &Params, scope: &Scope) -> Result<Box<Subsurface>> {
    let (interior, g) = match params.string("name", "") {
        "" => {
            let g = params.float("g", 0.0);
            params.require(g.abs() < 1.0, "g", "must lie between -1 and 1")?;
            (interior(params, scope)?, g)
        }
        name => {
            // The presets' coefficients are reduced ones, which leave no asymmetry to choose.
            warn_overridden(params, "name", &["sigma_a", "sigma_s", "reflectance", "mfp", "g"]);
            (preset_interior(params, name)?, 0.0)
        }
    };
    let eta = params.float("eta", 1.33);
    check_index(params, "eta", eta)?;
    let scale = params.float("scale", 1.0);
    params.require(scale >= 0.0, "scale", "must not be negative")?;
    Ok(Box::new(Subsurface { interior, g, eta, scale, roughness: roughness(params, scope, ROUGHNESS)? }))
}

fn interior(params: &Params, scope: &Scope) -> Result<Interior> {
    match [has_spectrum(params, "sigma_a"), has_spectrum(params, "sigma_s")] {
        [true, true] => Ok(Interior::Coefficients {
            absorption: spectrum_input(params, scope, "sigma_a", 0.0)?,
            scattering: spectrum_input(params, scope, "sigma_s", 0.0)?,
        }),
        [true, false] => Err(params.error("sigma_a", "\"sigma_s\" is needed too")),
        [false, true] => Err(params.error("sigma_s", "\"sigma_a\" is needed too")),
        _ if has_spectrum(params, "reflectance") => Ok(Interior::Reflectance {
            reflectance: albedo(params, scope, "reflectance", 0.0)?,
            mean_free_path: spectrum_input(params, scope, "mfp", 1.0)?,
        }),
        _ => preset_interior(params, "Wholemilk"),
    }
}

fn preset_interior(params: &Params, name: &str) -> Result<Interior> {
    let preset = presets::find(name).ok_or_else(|| params.error("name", unknown("preset", name, presets::names())))?;
    params.note("name", Value::String(name.into()));
    let [absorption, scattering] = preset.map(Spectrum::srgb).map(Input::Spectrum);
    Ok(Interior::Coefficients { absorption, scattering })
}

fn mix(params: &Params, scope: &Scope) -> Result<MaterialKind> {
    let [first, second] = params.strings("materials") else {
        return Err(params.error("materials", "the names of two materials are needed"));
    };
    params.note("materials", Value::Strings(vec![first.clone(), second.clone()]));
    let inputs = [scope.material(first)?, scope.material(second)?];
    Ok(MaterialKind::Mix { inputs, amount: float_input(params, scope, "amount", 0.5)? })
}
