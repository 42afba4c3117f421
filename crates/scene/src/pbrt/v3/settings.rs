//! The directives before `WorldBegin`, and media.

use super::{State, Upgrade, Value, text};
use crate::diagnostics::{Diagnostics, Error, Severity};
use crate::model::{Exposure, Input, MaterialKind, Model, Roughness, Shape, Version, presets};
use std::sync::Arc;

impl Upgrade<'_, '_> {
    pub fn setting(&mut self) {
        match self.params.directive {
            "Film" => self.film(),
            "PixelFilter" => self.filter(),
            "Camera" => self.camera(),
            "Sampler" => self.sampler(),
            _ => self.integrator(),
        }
    }

    fn film(&mut self) {
        self.scene.text.v3.has_image_film = self.rename_kind(&["image"], "rgb");
        if self.scene.text.v3.has_image_film {
            self.rename("maxsampleluminance", "maxcomponentvalue");
            if let Some(scale) = self.take_float("scale") {
                self.set("iso", Value::Float(100.0 * scale));
            }
        }
    }

    fn filter(&mut self) {
        self.rename("xwidth", "xradius");
        self.rename("ywidth", "yradius");
        if let Some(Value::Float(falloff)) = self.peek("alpha")
            && self.params.kind == "gaussian"
            && falloff > 0.0
        {
            self.take("alpha");
            self.set("sigma", Value::Float((2.0 * falloff).sqrt().recip()));
        }
    }

    fn camera(&mut self) {
        self.scene.text.v3.has_physical_exposure = self.take_value("simpleweighting") == Some(Value::Bool(false));
        if let Some(half) = self.take_float("halffov").filter(|&half| half > 0.0) {
            self.set("fov", Value::Float(2.0 * half));
        }
        if self.rename_kind(&["environment"], "spherical") {
            self.set("mapping", text("equirectangular"));
        }
    }

    fn sampler(&mut self) {
        self.remove(&["dimensions", "samplepixelcenter"]);
        self.rename_kind(&["lowdiscrepancy", "02sequence", "maxmindist"], "paddedsobol");
        self.rename_kind(&["random"], "independent");
    }

    fn integrator(&mut self) {
        self.remove(&["rrthreshold", "lightsamplestrategy", "nsamples"]);
        self.scene.text.v3.is_direct_lighting = self.rename_kind(&["directlighting", "whitted"], "path");
        if self.scene.text.v3.is_direct_lighting {
            self.remove(&["strategy"]);
        }
    }

    /// v3's coefficients default to those of a preset, for grids too.
    pub fn medium(&mut self) {
        self.rename_kind(&["heterogeneous"], "uniformgrid");
        if self.is_v3() && matches!(&*self.params.kind, "homogeneous" | "uniformgrid") {
            self.default_coefficients("preset");
        }
    }

    /// From the preset that the parameter `name` gives, or else whole milk's. An unknown preset is left to the reader.
    pub(super) fn default_coefficients(&mut self, name: &str) {
        let given = self.params.peek(name).and_then(|param| param.strings().first()).filter(|name| !name.is_empty());
        let Some([absorption, scattering]) = presets::find(given.map_or("Wholemilk", String::as_str)) else { return };
        self.take(name);
        self.set_default("sigma_a", Value::Rgb(absorption.into()));
        self.set_default("sigma_s", Value::Rgb(scattering.into()));
    }
}

/// The rules that need the whole scene, and the note that says which version it is taken for.
pub(in crate::pbrt) fn finish(state: &State, model: &mut Model, diagnostics: &mut Diagnostics) {
    model.version = state.version;
    let Version { is_v3, evidence } = state.version;
    if let Some(location) = state.first_spelling {
        let note = match is_v3 {
            true => format!("this is a pbrt-v3 scene, because {evidence}; it is upgraded as it loads"),
            false => format!("this is pbrt-v3's spelling, and is upgraded; pbrt-v4's rules hold, because {evidence}"),
        };
        diagnostics.add(Severity::Note, Error::at(location, note));
    }
    if is_v3 && !(state.has_physical_exposure && model.camera.declaration.kind == "realistic") {
        Arc::make_mut(&mut model.film).value.exposure = Exposure::Unit;
    }
    if state.is_direct_lighting {
        limit_to_direct_light(model, diagnostics);
    }
}

/// `directlighting` follows mirrors and glass for one bounce less than its depth, and then adds direct light.
fn limit_to_direct_light(model: &mut Model, diagnostics: &mut Diagnostics) {
    let is_specular = |shape: &Shape| match &model.materials[shape.attributes.material.index()].value.kind {
        MaterialKind::Conductor { roughness, .. } | MaterialKind::Dielectric { roughness, .. } => {
            matches!(roughness, Roughness { u: Input::Number(0.0), v: Input::Number(0.0), .. })
        }
        _ => false,
    };
    let has_specular = model.shapes.iter().any(is_specular);
    let has_diffuse = !model.shapes.iter().all(is_specular);
    let integrator = Arc::make_mut(&mut model.integrator);
    let depth = integrator.value.max_depth;
    integrator.value.max_depth = match (has_specular, has_diffuse) {
        (false, _) => 1,
        (true, false) => depth.saturating_sub(1),
        (true, true) => depth.max(1),
    };
    integrator.declaration.set("maxdepth", Value::Integer(integrator.value.max_depth as i32));
    if has_specular && has_diffuse && depth > 1 {
        let message = "it stands in for direct lighting through mirrors and glass, and adds the indirect light";
        diagnostics.add(Severity::Substitution, integrator.declaration.error("", message));
    }
}
