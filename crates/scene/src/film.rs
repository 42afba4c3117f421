//! The `Film` directive.

use crate::colour::dense::{self, OBSERVER};
use crate::{LoadOptions, Loader, Params, Result, limits, sensor};
use glam::{DVec3, IVec2, UVec2, Vec2, ivec2, vec2};
use whitecap_shading::Span;
use whitecap_shading::spectrum::{LONGEST_WAVELENGTH, SHORTEST_WAVELENGTH};
use whitecap_shading::view::Film;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Rgb,
    GBuffer,
    Spectral,
}

/// What the scene says about the image file.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub filename: String,
    pub kind: Kind,
    pub save_fp16: bool,
    /// Of red, green, blue and white.
    pub chromaticities: [Vec2; 4],
    /// Otherwise in camera space.
    pub gbuffer_in_world_space: bool,
    /// Of the sensor, in metres.
    pub diagonal: f32,
}

/// Applies the options' resolution, crop window, pixel bounds and `quick`. The shutter is open for `exposure_time`.
pub(crate) fn create(loader: &mut Loader, params: &Params, exposure_time: f32) -> Result<(Film, Output)> {
    let kind = match &*params.kind {
        "rgb" => Kind::Rgb,
        "gbuffer" => Kind::GBuffer,
        "spectral" => Kind::Spectral,
        _ => return Err(params.unknown_kind(&["rgb", "gbuffer", "spectral"])),
    };
    let space = params.colour_space;
    let output = Output {
        filename: params.optional_string("filename").filter(|name| !name.is_empty()).unwrap_or("pbrt.exr").into(),
        kind,
        save_fp16: params.bool("savefp16", true),
        chromaticities: space.chromaticities(),
        gbuffer_in_world_space: kind == Kind::GBuffer
            && params.choice("coordinatesystem", "camera", &[("camera", false), ("world", true)])?,
        diagonal: positive(params, "diagonal", 35.0)? / 1000.0,
    };
    let resolution = resolution(&loader.options, params)?;
    let (origin, size) = window(loader, params, resolution)?;
    let (buckets, bucket_range) = if kind == Kind::Spectral { buckets(params)? } else { Default::default() };

    let (response, xyz_from_sensor) = sensor::create(params)?;
    let rgb_from_xyz = space.xyz_from_rgb().inverse();
    let rgb_from_lit = rgb_from_xyz * (1.0 / dense::integrate(&OBSERVER, space.illuminant()).y);
    let albedo_response =
        OBSERVER.iter().zip(space.illuminant()).map(|(xyz, &power)| rgb_from_lit * xyz * f64::from(power));
    let mut store = |entries: Vec<DVec3>| {
        Span::append(&mut loader.flat.vectors, entries.iter().map(|entry| entry.as_vec3().extend(0.0))).start
    };
    let film = Film {
        resolution,
        origin,
        size,
        response: store(response),
        albedo_response: store(albedo_response.collect()),
        exposure: exposure_time * positive(params, "iso", 100.0)? / 100.0,
        max_component: positive(params, "maxcomponentvalue", f32::INFINITY)?,
        output_from_sensor: [0, 1, 2].map(|row| (rgb_from_xyz * xyz_from_sensor).row(row).as_vec3()),
        buckets,
        bucket_range,
    };
    Ok((film, output))
}

fn positive(params: &Params, name: &str, default: f32) -> Result<f32> {
    let value = params.float(name, default);
    params.require(value > 0.0, name, format_args!("must be positive, not {value}")).map(|()| value)
}

fn resolution(options: &LoadOptions, params: &Params) -> Result<UVec2> {
    let side = |axis: usize, name: &str, default: i32| {
        let written = params.integer(name, default);
        let side = options.resolution.map_or(i64::from(written), |resolution| resolution[axis].into());
        let message = format_args!("{side} pixels is not between 1 and the limit of {}", limits::RESOLUTION);
        params.require((1..=limits::RESOLUTION.into()).contains(&side), name, message)?;
        Result::<u32>::Ok(if options.quick { (side as u32 / 4).max(1) } else { side as u32 })
    };
    Ok(UVec2::new(side(0, "xresolution", 1280)?, side(1, "yresolution", 720)?))
}

/// The first pixel that is rendered, and how many are.
fn window(loader: &mut Loader, params: &Params, resolution: UVec2) -> Result<(UVec2, UVec2)> {
    fn four<T: Copy>(params: &Params, name: &str, values: &[T]) -> Result<Option<[T; 4]>> {
        params.require(matches!(values.len(), 0 | 4), name, "takes four values: x0 x1 y0 y1")?;
        Ok(values.try_into().ok())
    }
    let crop = four(params, "cropwindow", params.floats("cropwindow"))?;
    let bounds = four(params, "pixelbounds", params.integers("pixelbounds"))?;
    let (crop, bounds) = match (loader.options.crop_window, loader.options.pixel_bounds) {
        (None, None) => (crop, bounds),
        overrides => overrides,
    };
    let (name, corners) = match (crop, bounds) {
        (Some([x0, x1, y0, y1]), _) => {
            if bounds.is_some() {
                loader.warn(params, "pixelbounds", "unused, because there is a crop window too");
            }
            ("cropwindow", [vec2(x0, y0), vec2(x1, y1)].map(|corner| (corner * resolution.as_vec2()).ceil().as_ivec2()))
        }
        (None, Some([x0, x1, y0, y1])) => ("pixelbounds", [ivec2(x0, y0), ivec2(x1, y1)]),
        (None, None) => ("xresolution", [IVec2::ZERO, resolution.as_ivec2()]),
    };
    let clipped = corners.map(|corner| corner.clamp(IVec2::ZERO, resolution.as_ivec2()));
    let (origin, size) = (clipped[0].min(clipped[1]).as_uvec2(), (clipped[1] - clipped[0]).abs().as_uvec2());
    let frame = format!("the {}x{} frame", resolution.x, resolution.y);
    params.require(size.min_element() > 0, name, format_args!("holds no pixel of {frame}"))?;
    let message = format_args!("{}x{} pixels are past the limit of {}", size.x, size.y, limits::FILM_PIXELS);
    params.require(size.as_u64vec2().element_product() <= limits::FILM_PIXELS, name, message)?;
    if clipped != corners {
        loader.warn(params, name, format_args!("is clipped to {frame}"));
    }
    Ok((origin, size))
}

fn buckets(params: &Params) -> Result<(u32, [f32; 2])> {
    let count = params.integer("nbuckets", 16);
    let (low, high) = (params.float("lambdamin", SHORTEST_WAVELENGTH), params.float("lambdamax", LONGEST_WAVELENGTH));
    let message = format_args!("must be between 1 and the limit of {}", limits::SPECTRAL_BUCKETS);
    params.require((1..=limits::SPECTRAL_BUCKETS).contains(&count), "nbuckets", message)?;
    let message =
        format_args!("{low} to {high} nm is not a range within {SHORTEST_WAVELENGTH} to {LONGEST_WAVELENGTH}");
    params.require(SHORTEST_WAVELENGTH <= low && low < high, "lambdamin", message)?;
    params.require(high <= LONGEST_WAVELENGTH, "lambdamax", message)?;
    Ok((count as u32, [low, high]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::params;
    use glam::Vec3;

    fn film(options: LoadOptions, text: &str) -> Result<Film> {
        create(&mut Loader { options, ..Loader::default() }, &params(&format!("Film {text}")), 0.5).map(|made| made.0)
    }

    #[test]
    fn both_edges_of_a_crop_window_round_up_and_options_win() {
        let text = r#""rgb" "integer xresolution" 10 "integer yresolution" 8 "float cropwindow" [0.11 0.51 0 0.9]"#;
        let window = |options| film(options, text).map(|film| (film.origin.to_array(), film.size.to_array())).unwrap();
        assert_eq!(window(LoadOptions::default()), ([2, 0], [4, 8]));
        assert_eq!(
            window(LoadOptions { pixel_bounds: Some([1, 4, 2, 99]), ..LoadOptions::default() }),
            ([1, 2], [3, 6])
        );
    }

    #[test]
    fn exposure_is_shutter_time_times_iso() {
        assert_eq!(film(LoadOptions::default(), r#""rgb" "float iso" 400"#).unwrap().exposure, 2.0);
    }

    #[test]
    fn the_light_that_a_sensor_is_balanced_for_comes_out_white() {
        for (name, tolerance) in [("cie1931", 1e-4), ("nikon_d850", 0.03), ("canon_eos_5d_mkiv", 0.03)] {
            let text = format!(r#""rgb" "string sensor" "{name}" "float whitebalance" 4500"#);
            let (film, light) = (film(LoadOptions::default(), &text).unwrap(), dense::daylight(4500.0));
            let seen = dense::integrate(&dense::sensor(name).unwrap(), &light) / dense::integrate(&OBSERVER, &light).y;
            let rgb = Vec3::from(film.output_from_sensor.map(|row| row.dot(seen.as_vec3())));
            assert!(rgb.abs_diff_eq(Vec3::ONE, tolerance), "{name}: {rgb}");
        }
    }

    #[test]
    fn impossible_films_are_refused_by_parameter() {
        for (text, reason) in [
            (r#""rgb" "integer xresolution" -4"#, "xresolution"),
            (r#""rgb" "integer xresolution" 60000 "integer yresolution" 60000"#, "limit"),
            (r#""rgb" "float cropwindow" [0.5 0.5 0 1]"#, "no pixel"),
            (r#""rgb" "integer pixelbounds" [0 1]"#, "four values"),
            (r#""rgb" "string sensor" "nikon_d85""#, "nikon_d850"),
            (r#""spectral" "float lambdamax" 900"#, "lambdamax"),
        ] {
            assert!(film(LoadOptions::default(), text).unwrap_err().message.contains(reason), "{text}");
        }
    }
}
