//! From one directive's parameters to one typed part of the model, with pbrt's defaults. Loads and edits both come here.

mod camera;
mod light;
mod material;
mod medium;
mod settings;
mod shape;
mod texture;

pub(crate) use camera::camera;
pub(super) use camera::lens_surfaces;
pub(crate) use light::light;
pub(crate) use material::material;
pub(crate) use medium::medium;
pub(super) use settings::{film, filter, integrator, sampler};
pub(super) use shape::{extent_parameter, shape};
pub(super) use texture::mip_map_source;
pub(crate) use texture::texture;

use super::Scope;
use super::params::Params;
use crate::colour::dense;
use crate::diagnostics::Result;
use crate::model::{Input, Spectrum, Value};
use glam::Vec3;

fn positive(params: &Params, name: &'static str, default: f32) -> Result<f32> {
    let value = params.float(name, default);
    params.require(value > 0.0, name, format_args!("must be positive, not {value}"))?;
    Ok(value)
}

/// The spectrum parameter `name`, if it is given.
fn spectrum(params: &Params, scope: &Scope, name: &'static str) -> Result<Option<Spectrum>> {
    let at_parameter = |cause| params.error(name, cause);
    Ok(Some(match params.spectrum(name) {
        Some(Value::Rgb(rgb)) => {
            let rgb = Vec3::from(rgb);
            params.require(rgb.min_element() >= 0.0, name, "a colour cannot have a negative component")?;
            params.require(rgb.max_element() < 1e30, name, "a colour's components must be below 1e30")?;
            Spectrum::Rgb(params.colour_space, rgb)
        }
        Some(Value::Blackbody(kelvin)) => {
            params.require(kelvin > 0.0, name, "a temperature in kelvin must be positive")?;
            Spectrum::Blackbody(kelvin)
        }
        Some(Value::Spectrum(samples)) => {
            dense::from_pairs(samples.as_flattened()).map_err(at_parameter)?;
            Spectrum::Samples(samples.into())
        }
        Some(Value::NamedSpectrum(given)) => scope.spectrum(&given).map_err(at_parameter)?,
        _ => return Ok(None),
    }))
}

/// The same, for one that is listed as the grey `default` if it is not given.
fn spectrum_or_grey(params: &Params, scope: &Scope, name: &'static str, default: f32) -> Result<Option<Spectrum>> {
    params.note(name, Value::Rgb([default; 3]));
    spectrum(params, scope, name)
}

/// A number or a float texture.
fn float_input(params: &Params, scope: &Scope, name: &'static str, default: f32) -> Result<Input> {
    let number = params.float(name, default);
    Ok(scope.texture(params, name, true)?.map_or(Input::Number(number), Input::Texture))
}

/// A spectrum or a spectrum texture.
fn spectrum_input(params: &Params, scope: &Scope, name: &'static str, default: f32) -> Result<Input> {
    let constant = spectrum_or_grey(params, scope, name, default)?.map_or(Input::Number(default), Input::Spectrum);
    Ok(scope.texture(params, name, false)?.map_or(constant, Input::Texture))
}
