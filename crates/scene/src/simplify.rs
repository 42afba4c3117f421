//! pbrt's two aids to debugging that change the scene itself.

use crate::colour::dense;
use crate::files::lock;
use crate::model::*;
use std::sync::Arc;
use whitecap_shading::spectrum::SHORTEST_WAVELENGTH;

/// Makes every surface diffuse, in about the colour that it has when it is seen head on.
pub(crate) fn force_diffuse(model: &mut Model) {
    for material in Arc::make_mut(&mut model.materials) {
        let reflectance = match &material.value.kind {
            MaterialKind::Interface | MaterialKind::Mix { .. } | MaterialKind::Diffuse { .. } => continue,
            MaterialKind::DiffuseTransmission { reflectance, .. } | MaterialKind::CoatedDiffuse { reflectance, .. } => {
                reflectance.clone()
            }
            MaterialKind::Conductor { metal, .. } | MaterialKind::CoatedConductor { metal, .. } => colour_of(metal),
            MaterialKind::Dielectric { .. } | MaterialKind::ThinDielectric { .. } => Input::Number(1.0),
            MaterialKind::Hair(hair) if let Pigment::Reflectance(colour) = &hair.pigment => colour.clone(),
            MaterialKind::Subsurface(subsurface)
                if let Interior::Reflectance { reflectance, .. } = &subsurface.interior =>
            {
                reflectance.clone()
            }
            MaterialKind::Hair(_) | MaterialKind::Subsurface(_) | MaterialKind::Measured(_) => Input::Number(0.5),
        };
        let Declared { declaration, value, .. } = Arc::make_mut(material);
        declaration.kind = "diffuse".into();
        declaration.parameters.retain(|&(name, _)| name == "displacement" || name == "normalmap");
        declaration.set("reflectance", as_parameter(&reflectance, &model.textures));
        value.kind = MaterialKind::Diffuse { reflectance };
    }
}

fn as_parameter(colour: &Input, textures: &Parts<Texture>) -> Value {
    match colour {
        Input::Number(grey) => Value::Rgb([*grey; 3]),
        Input::Spectrum(Spectrum::Rgb(_, rgb)) => Value::Rgb(rgb.to_array()),
        Input::Spectrum(Spectrum::Blackbody(kelvin)) => Value::Blackbody(*kelvin),
        Input::Spectrum(Spectrum::Samples(samples)) => Value::Spectrum(samples.to_vec()),
        Input::Spectrum(Spectrum::Named(name, _)) => Value::NamedSpectrum(name.clone()),
        Input::Texture(id) => Value::Texture(textures[id.index()].name.clone().unwrap_or_default()),
    }
}

fn colour_of(metal: &Metal) -> Input {
    let at_normal_incidence =
        |eta: f32, k: f32| ((eta - 1.0).powi(2) + k * k) / ((eta + 1.0).powi(2) + k * k).max(1e-30);
    let sampled = |spectrum: &Spectrum| match spectrum {
        Spectrum::Named(_, dense) => Some(**dense),
        Spectrum::Samples(samples) => Some(dense::piecewise_linear(samples)),
        Spectrum::Rgb(..) | Spectrum::Blackbody(_) => None,
    };
    match metal {
        Metal::Reflectance(reflectance) => reflectance.clone(),
        Metal::Complex { eta: Input::Spectrum(Spectrum::Rgb(space, eta)), k: Input::Spectrum(Spectrum::Rgb(_, k)) } => {
            Input::Spectrum(Spectrum::Rgb(*space, [0, 1, 2].map(|i| at_normal_incidence(eta[i], k[i]).min(1.0)).into()))
        }
        Metal::Complex { eta: Input::Spectrum(eta), k: Input::Spectrum(k) }
            if let Some((eta, k)) = sampled(eta).zip(sampled(k)) =>
        {
            let sample = |i: usize| [SHORTEST_WAVELENGTH + i as f32, at_normal_incidence(eta[i], k[i]).min(1.0)];
            Input::Spectrum(Spectrum::Samples((0..eta.len()).step_by(5).map(sample).collect()))
        }
        Metal::Complex { .. } => Input::Number(0.5),
    }
}

/// Leaves each image texture its mean colour. It must come before the model is first flattened.
pub(crate) fn disable_image_textures(model: &mut Model) {
    for texture in Arc::make_mut(&mut model.textures) {
        if let TextureKind::Image { image, .. } = &mut Arc::make_mut(texture).value.kind {
            let mean = lock(&image.file.picture).as_ref().map(|pyramid| pyramid.coarsest_level());
            image.file = mean.map_or(image.file.clone(), |mean| Arc::new(mean.into()));
        }
    }
}
