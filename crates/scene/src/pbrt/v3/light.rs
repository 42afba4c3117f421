//! Lights.

use super::{Upgrade, Value, colour};
use crate::colour::dense;
use crate::model::inverse;
use crate::pbrt::params::{Type, Values};
use glam::{DMat4, Vec3, dvec3};

impl Upgrade<'_, '_> {
    /// Returns what to multiply the light's transform by.
    pub fn light(&mut self) -> DMat4 {
        self.rename_kind(&["area"], "diffuse");
        self.rename_kind(&["exinfinite"], "infinite");
        self.remove(&["samples", "nsamples"]);
        let name = if matches!(&*self.params.kind, "distant" | "infinite" | "diffuse") { "L" } else { "I" };
        let mut scale = Vec3::splat(self.take_blackbody_scale(name));
        if let Some(given) = self.peek("scale").filter(|value| !matches!(value, Value::Float(_))) {
            self.take("scale");
            scale *= colour::rgb(&given).unwrap_or(Vec3::ONE);
        }
        let map = self.take_value("mapname").filter(|map| *map != Value::String(String::new()));
        if map.is_some() && matches!(&*self.params.kind, "infinite" | "projection") {
            scale *= self.take_value(name).as_ref().and_then(colour::rgb).unwrap_or(Vec3::ONE);
            if !colour::is_grey(scale) {
                self.substitute("", format!("pbrt-v4 cannot tint an image, so its scale is {}", colour::mean(scale)));
            }
            self.multiply_scale(colour::mean(scale));
        } else {
            self.scale_spectrum(name, scale);
        }
        map.into_iter().for_each(|map| self.set("filename", map));
        if self.is_v3() { self.placement() } else { DMat4::IDENTITY }
    }

    /// A blackbody had a scale after its temperature.
    fn take_blackbody_scale(&mut self, name: &str) -> f32 {
        let Some(param) = self.params.list.iter_mut().find(|param| param.name == name) else { return 1.0 };
        let (Type::Blackbody, &[kelvin, scale]) = (param.declared, param.floats()) else { return 1.0 };
        param.values = Values::floats([kelvin]);
        let location = param.location;
        self.note(location);
        scale
    }

    /// v4 scales a spectrum to a luminance of one, where v3 takes its values as they are.
    fn scale_spectrum(&mut self, name: &str, scale: Vec3) {
        if !colour::is_grey(scale) {
            let given = self.peek(name).as_ref().and_then(colour::rgb).unwrap_or(Vec3::ONE);
            return self.set(name, Value::Rgb((given * scale).into()));
        }
        let spectrum = self.peek(name).as_ref().and_then(colour::spectrum).filter(|_| self.is_v3());
        self.multiply_scale(scale.x * spectrum.map_or(1.0, |spectrum| dense::luminance(&spectrum).max(0.0)));
    }

    fn multiply_scale(&mut self, factor: f32) {
        if factor != 1.0 {
            self.set("scale", Value::Float(factor * self.params.float("scale", 1.0)));
        }
    }

    fn placement(&mut self) -> DMat4 {
        match (&*self.params.kind, self.peek("from")) {
            // v3 moves a point light by `from` after its transform, not before.
            ("point", Some(Value::Point(from))) => {
                let light_from_world = inverse(self.scene.state.transforms[0]).unwrap_or_default();
                let from = light_from_world.transform_vector3(Vec3::from(from).as_dvec3());
                self.set("from", Value::Point(from.as_vec3().into()));
                DMat4::IDENTITY
            }
            // Its slide is the other way up.
            ("projection", _) => {
                self.set_default("fov", Value::Float(45.0));
                DMat4::from_scale(dvec3(1.0, -1.0, 1.0))
            }
            _ => DMat4::IDENTITY,
        }
    }
}
