//! The `Film`, `PixelFilter`, `Sampler` and `Integrator` directives.

use super::{Params, positive};
use crate::colour::dense;
use crate::diagnostics::Result;
use crate::film::{Kind, Output};
use crate::limits;
use crate::model::{Exposure, Film, Filter, FilterProfile, Integrator, IntegratorKind};
use crate::pbrt::directives::Options;
use crate::spelling::unknown;
use glam::vec2;
use whitecap_shading::ray::Ray;
use whitecap_shading::sampler::{Sampler, Sequence};
use whitecap_shading::spectrum::{LONGEST_WAVELENGTH, SHORTEST_WAVELENGTH};

pub(crate) fn film(params: &Params) -> Result<Film> {
    let output = output(params)?;
    let resolution = [params.integer("xresolution", 1280), params.integer("yresolution", 720)].map(i64::from);
    let crop_window = corners(params, "cropwindow", &params.floats("cropwindow"))?;
    let pixel_bounds = corners(params, "pixelbounds", params.integers("pixelbounds"))?;
    let (buckets, bucket_range) = if output.kind == Kind::Spectral { buckets(params)? } else { Default::default() };

    let sensor = params.string("sensor", "cie1931");
    let kelvin = params.float("whitebalance", 0.0);
    params.require(kelvin == 0.0 || kelvin >= 500.0, "whitebalance", "must be zero, or at least 500 kelvin")?;
    if dense::sensor(sensor).is_none() {
        let sensors = dense::built_in_names().filter_map(|name| name.strip_suffix("_r"));
        return Err(params.error("sensor", unknown("sensor", sensor, sensors)));
    }
    Ok(Film {
        output,
        resolution,
        crop_window,
        pixel_bounds,
        buckets,
        bucket_range,
        sensor: sensor.into(),
        white_balance: (kelvin != 0.0).then_some(kelvin),
        iso: positive(params, "iso", 100.0)?,
        exposure: Exposure::Physical,
        max_component: positive(params, "maxcomponentvalue", f32::INFINITY)?,
    })
}

fn output(params: &Params) -> Result<Output> {
    let kind = match &*params.kind {
        "rgb" => Kind::Rgb,
        "gbuffer" => Kind::GBuffer,
        "spectral" => Kind::Spectral,
        _ => return Err(params.unknown_kind(&["rgb", "gbuffer", "spectral"])),
    };
    let filename = params.string("filename", "");
    Ok(Output {
        filename: if filename.is_empty() { "pbrt.exr" } else { filename }.into(),
        kind,
        save_fp16: params.bool("savefp16", true),
        chromaticities: params.colour_space.chromaticities(),
        gbuffer_in_world_space: kind == Kind::GBuffer
            && params.choice("coordinatesystem", "camera", &[("camera", false), ("world", true)])?,
        diagonal: positive(params, "diagonal", 35.0)? / 1000.0,
    })
}

fn corners<T: Copy>(params: &Params, name: &str, values: &[T]) -> Result<Option<[T; 4]>> {
    params.require(matches!(values.len(), 0 | 4), name, "takes four values: x0 x1 y0 y1")?;
    Ok(values.try_into().ok())
}

fn buckets(params: &Params) -> Result<(u32, [f32; 2])> {
    let count = params.integer("nbuckets", 16);
    let low = params.float("lambdamin", SHORTEST_WAVELENGTH);
    let high = params.float("lambdamax", LONGEST_WAVELENGTH);
    let message = format_args!("must be between 1 and the limit of {}", limits::SPECTRAL_BUCKETS);
    params.require((1..=limits::SPECTRAL_BUCKETS).contains(&count), "nbuckets", message)?;
    let message =
        format_args!("{low} to {high} nm is not a range within {SHORTEST_WAVELENGTH} to {LONGEST_WAVELENGTH}");
    params.require(SHORTEST_WAVELENGTH <= low && low < high, "lambdamin", message)?;
    params.require(high <= LONGEST_WAVELENGTH, "lambdamax", message)?;
    Ok((count as u32, [low, high]))
}

pub(crate) fn filter(params: &Params) -> Result<Filter> {
    let (profile, default_radius) = match &*params.kind {
        "box" => (FilterProfile::Box, 0.5),
        "triangle" => (FilterProfile::Triangle, 2.0),
        "gaussian" => (FilterProfile::Gaussian { sigma: positive(params, "sigma", 0.5)? }, 1.5),
        "mitchell" => {
            (FilterProfile::Mitchell { b: params.float("B", 1.0 / 3.0), c: params.float("C", 1.0 / 3.0) }, 2.0)
        }
        "sinc" => (FilterProfile::Sinc { tau: positive(params, "tau", 3.0)? }, 4.0),
        _ => return Err(params.unknown_kind(&["box", "gaussian", "mitchell", "sinc", "triangle"])),
    };
    let radius = vec2(params.float("xradius", default_radius), params.float("yradius", default_radius));
    params.require(radius.x >= 0.0, "xradius", "cannot be negative")?;
    params.require(radius.y >= 0.0, "yradius", "cannot be negative")?;
    Ok(Filter { profile, radius })
}

pub(in crate::pbrt) fn sampler(params: &Params, options: &Options) -> Result<Sampler> {
    const KINDS: [&str; 7] = ["zsobol", "sobol", "paddedsobol", "halton", "pmj02bn", "stratified", "independent"];
    let count = |name, default: i32| {
        let count = params.integer(name, default);
        params.require(count > 0, name, "must be at least 1").map(|()| count as u32)
    };
    params.ignore(&["randomization", "jitter"]);
    let samples_per_pixel = match &*params.kind {
        "stratified" => count("xsamples", 4)?.saturating_mul(count("ysamples", 4)?),
        "independent" => count("pixelsamples", 4)?,
        kind if KINDS.contains(&kind) => count("pixelsamples", 16)?,
        _ => return Err(params.unknown_kind(&KINDS)),
    };
    Ok(Sampler {
        sequence: if params.kind == "independent" { Sequence::Independent } else { Sequence::Sobol },
        samples_per_pixel,
        seed: params.integer("seed", options.seed).cast_unsigned(),
        pixel_jitter: !options.disable_pixel_jitter,
        wavelength_jitter: !options.disable_wavelength_jitter,
    })
}

pub(in crate::pbrt) fn integrator(params: &Params, options: &Options) -> Result<Integrator> {
    let (kind, is_substitute) = match &*params.kind {
        "path" => (IntegratorKind::Path, false),
        "volpath" => (IntegratorKind::VolPath, false),
        "bdpt" | "mlt" | "lightpath" => (IntegratorKind::Bdpt, false),
        "sppm" => (IntegratorKind::Sppm, false),
        "ambientocclusion" => (IntegratorKind::AmbientOcclusion, false),
        "simplepath" | "randomwalk" => (IntegratorKind::Path, true),
        _ => (IntegratorKind::VolPath, true),
    };
    let max_depth = u32::try_from(params.integer("maxdepth", 5));
    let mut integrator = Integrator {
        kind,
        is_substitute,
        volumes: kind.renders_volumes() && params.kind != "lightpath",
        max_depth: max_depth.map_err(|_| params.error("maxdepth", "must not be negative"))?,
        regularize: params.bool("regularize", false),
        texture_filtering: !options.disable_texture_filtering,
        guide: None,
        occlusion_distance: Ray::ENDLESS,
        photon_radius: None,
        photons_per_iteration: None,
    };
    if kind == IntegratorKind::AmbientOcclusion {
        params.ignore(&["cossample"]);
        integrator.occlusion_distance = positive(params, "maxdistance", Ray::ENDLESS)?.min(Ray::ENDLESS);
    }
    if kind == IntegratorKind::Sppm {
        integrator.photon_radius = params.optional_float("radius").filter(|&radius| radius > 0.0);
        let photons = params.integer("photonsperiteration", -1);
        let message = format_args!("at most {}; take more samples instead", limits::PHOTONS);
        params.require(photons <= limits::PHOTONS, "photonsperiteration", message)?;
        integrator.photons_per_iteration = (photons > 0).then_some(photons as u32);
    }
    for name in ["visualizestrategies", "visualizeweights"] {
        if params.kind == "bdpt" && params.bool(name, false) {
            params.warn(name, "ignored: only the picture is written");
            params.ignore(&[name]);
        }
    }
    // They differ in their noise only, so the tree stands in for all.
    params.choice("lightsampler", "bvh", &["bvh", "power", "uniform", "exhaustive"].map(|name| (name, ())))?;
    if is_substitute || matches!(kind, IntegratorKind::Bdpt | IntegratorKind::Sppm) {
        params.ignore_all();
    }
    Ok(integrator)
}
