//! The model as pbrt-v4's text. Everything gets a name of its own, and is defined before it is used.

use crate::colour::ColourSpace;
use crate::model::*;
use glam::DMat4;
use std::collections::{HashMap, HashSet};
use std::fmt::{Display, Write};
use whitecap_shading::shape::{CurveKind, QuadricKind};

/// The model has nothing hidden, no instance with a material of its own, and nothing that only pbrt-v3 can say.
/// `locate` gives the name by which the text finds the file that the scene knew by a name.
pub(crate) fn print(model: &Model, locate: &dyn Fn(&str) -> String) -> String {
    let mut printer = Printer {
        model,
        locate,
        text: String::new(),
        colour_space: ColourSpace::default(),
        material_names: unique_names("material", model.materials.iter().map(|material| material.name.as_deref())),
        medium_names: unique_names("medium", model.media.iter().map(|medium| medium.name.as_deref())),
    };
    printer.settings();
    printer.line("\nWorldBegin\n");
    printer.media(false);
    printer.textures();
    printer.materials();
    printer.lights();
    printer.geometry();
    printer.text
}

/// The first to have a name keeps it.
fn unique_names<'a>(what: &str, names: impl Iterator<Item = Option<&'a str>> + Clone) -> Vec<String> {
    let given: HashSet<&str> = names.clone().flatten().collect();
    let mut seen = HashSet::new();
    let mut unique = Vec::new();
    for (index, name) in names.enumerate() {
        let mut chosen = format!("{} {index}", name.unwrap_or(what));
        while given.contains(&*chosen) {
            chosen += "'";
        }
        unique.push(name.filter(|&name| seen.insert(name)).map_or(chosen, String::from));
    }
    unique
}

/// Each index once, after those that it `needs`.
fn in_order_of_need(count: usize, needs: impl Fn(usize) -> Vec<usize>) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_reached = vec![false; count];
    let mut stack: Vec<(usize, bool)> = (0..count).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = stack.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut is_reached[index], true) {
            stack.push((index, true));
            stack.extend(needs(index).into_iter().map(|needed| (needed, false)));
        }
    }
    order
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

struct Printer<'a> {
    model: &'a Model,
    locate: &'a dyn Fn(&str) -> String,
    text: String,
    colour_space: ColourSpace,
    material_names: Vec<String>,
    medium_names: Vec<String>,
}

impl Printer<'_> {
    fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// An empty list is left out. Numbers are as short as they can be and still read back the same.
    fn list<T: Display>(&mut self, declaration: &str, values: impl IntoIterator<Item = T>) {
        const VALUES_PER_LINE: usize = 12;
        let mut count = 0;
        for value in values {
            _ = match count {
                0 => write!(self.text, "    \"{declaration}\" [ {value}"),
                _ if count % VALUES_PER_LINE == 0 => write!(self.text, "\n        {value}"),
                _ => write!(self.text, " {value}"),
            };
            count += 1;
        }
        if count > 0 {
            self.line(" ]");
        }
    }

    fn parameter(&mut self, name: &str, value: &Value) {
        let declared = |type_name: &str| format!("{type_name} {name}");
        let triple = if matches!(name, "dir" | "v1" | "v2") { "vector3" } else { "point3" };
        let is_file = matches!(name, "filename" | "normalmap" | "lensfile" | "aperture");
        match value {
            Value::Bool(value) => self.list(&declared("bool"), [value]),
            Value::Integer(value) => self.list(&declared("integer"), [value]),
            Value::Float(value) => self.list(&declared("float"), [value]),
            Value::Floats(values) => self.list(&declared("float"), values.iter()),
            Value::Point(point) => self.list(&declared(triple), point),
            Value::Points(points) => self.list(&declared(triple), points.as_flattened()),
            Value::Rgb(rgb) => self.list(&declared("rgb"), rgb),
            Value::Rgbs(values) => self.list(&declared("rgb"), values.iter()),
            Value::Blackbody(kelvin) => self.list(&declared("blackbody"), [kelvin]),
            Value::Spectrum(samples) => self.list(&declared("spectrum"), samples.as_flattened()),
            Value::NamedSpectrum(file) => self.list(&declared("spectrum"), [quoted(&(self.locate)(file))]),
            Value::String(file) if is_file => self.list(&declared("string"), [quoted(&(self.locate)(file))]),
            Value::String(string) => self.list(&declared("string"), [quoted(string)]),
            Value::Strings(strings) => self.list(&declared("string"), strings.iter().map(|string| quoted(string))),
            Value::Texture(texture) => self.list(&declared("texture"), [quoted(texture)]),
            Value::Default => {}
        }
    }

    fn set_colour_space(&mut self, space: ColourSpace) {
        if std::mem::replace(&mut self.colour_space, space) != space {
            let name = ColourSpace::NAMES.iter().find(|entry| entry.1 == space).map_or("", |entry| entry.0);
            self.line(format_args!("ColorSpace \"{name}\""));
        }
    }

    /// A directive that starts with `words`, and the parameters that it was given.
    fn part<T>(&mut self, words: impl Display, part: &Declared<T>) {
        self.set_colour_space(part.declaration.colour_space);
        self.line(format_args!("{words} {}", quoted(&part.declaration.kind)));
        for (name, value) in part.declaration.given_parameters() {
            self.parameter(name, value);
        }
    }

    /// Prints `body` in a block of its own, under a transform.
    fn placed(&mut self, transform: &Transform, body: impl FnOnce(&mut Self)) {
        let colour_space = self.colour_space;
        self.line("AttributeBegin");
        self.transform(transform.keys());
        body(self);
        self.line("AttributeEnd");
        self.colour_space = colour_space;
    }

    /// Prints directives that turn the identity into this transform.
    fn transform(&mut self, [start, end]: [DMat4; 2]) {
        let matrix = |key: DMat4| format!("Transform [ {} ]", key.to_cols_array().map(|x| x.to_string()).join(" "));
        if start != end {
            self.line(format_args!("ActiveTransform StartTime\n{}", matrix(start)));
            self.line(format_args!("ActiveTransform EndTime\n{}\nActiveTransform All", matrix(end)));
        } else if start != DMat4::IDENTITY {
            self.line(matrix(start));
        }
    }

    fn medium_interface(&mut self, inside: Option<MediumId>, outside: Option<MediumId>) {
        if inside.or(outside).is_some() {
            let [inside, outside] =
                [inside, outside].map(|id| quoted(id.map_or("", |id| &self.medium_names[id.index()])));
            self.line(format_args!("MediumInterface {inside} {outside}"));
        }
    }

    fn settings(&mut self) {
        let model = self.model;
        let sampler = &model.sampler.value;
        for (option, is_set) in [
            ("disablepixeljitter", !sampler.pixel_jitter),
            ("disablewavelengthjitter", !sampler.wavelength_jitter),
            ("disabletexturefiltering", !model.integrator.value.texture_filtering),
        ] {
            if is_set {
                self.line(format_args!("Option \"{option}\" true"));
            }
        }
        if model.displacement_edge_scale != 1.0 {
            self.line(format_args!("Option \"displacementedgescale\" {}", model.displacement_edge_scale));
        }
        if model.times != [0.0, 1.0] {
            self.line(format_args!("TransformTimes {} {}", model.times[0], model.times[1]));
        }
        self.part("Film", &model.film);
        self.list("integer pixelbounds", model.film.value.pixel_bounds.into_iter().flatten());
        self.part("PixelFilter", &model.filter);
        // A stratified sampler has no single count, and every stratified kind is the same to us.
        let kind = &model.sampler.declaration.kind;
        self.line(format_args!("Sampler \"{}\"", if kind == "stratified" { "zsobol" } else { kind }));
        self.list("integer pixelsamples", [sampler.samples_per_pixel.min(i32::MAX as u32)]);
        self.list("integer seed", (sampler.seed != 0).then_some(sampler.seed.cast_signed()));
        self.part("Integrator", &model.integrator);

        self.media(true);
        self.medium_interface(None, model.camera_medium);
        self.transform(model.camera.transform.keys().map(|key| key.inverse()));
        self.part("Camera", &model.camera);
        if model.camera_medium.is_some() {
            self.line("MediumInterface \"\" \"\"");
        }
    }

    fn media(&mut self, before_camera: bool) {
        let model = self.model;
        for (index, medium) in model.media.iter().enumerate().filter(|(_, it)| it.value.follows_camera == before_camera)
        {
            let words = format!("MakeNamedMedium {} \"string type\"", quoted(&self.medium_names[index]));
            self.transform(medium.transform.keys());
            self.part(words, medium);
            self.line("Identity");
        }
    }

    fn textures(&mut self) {
        let model = self.model;
        let texture_in = |input: &Input| if let Input::Texture(id) = input { Some(id.index()) } else { None };
        let inputs =
            |index: usize| model.textures[index].value.kind.inputs().into_iter().filter_map(texture_in).collect();
        for texture in in_order_of_need(model.textures.len(), inputs).into_iter().map(|index| &model.textures[index]) {
            let name = quoted(texture.name.as_deref().unwrap_or(""));
            let words = format!("Texture {name} \"{}\"", if texture.value.is_float { "float" } else { "spectrum" });
            if texture.transform == Transform::default() {
                self.part(words, texture);
            } else {
                self.placed(&texture.transform, |printer| printer.part(words, texture));
            }
        }
    }

    fn materials(&mut self) {
        let model = self.model;
        let inputs = |index: usize| match model.materials[index].value.kind {
            MaterialKind::Mix { inputs, .. } => inputs.map(MaterialId::index).into(),
            _ => Vec::new(),
        };
        for index in in_order_of_need(model.materials.len(), inputs) {
            let words = format!("MakeNamedMaterial {} \"string type\"", quoted(&self.material_names[index]));
            self.part(words, &model.materials[index]);
        }
    }

    fn lights(&mut self) {
        let model = self.model;
        for (light, &medium) in model.lights.iter().filter(|light| !light.value.is_area()).zip(&*model.light_media) {
            self.placed(&light.transform, |printer| {
                printer.medium_interface(None, medium);
                printer.part("LightSource", light);
            });
        }
    }

    fn geometry(&mut self) {
        let model = self.model;
        let mut by_object: HashMap<Option<ObjectId>, Vec<&Shape>> = HashMap::new();
        model.shapes.iter().for_each(|shape| by_object.entry(shape.object).or_default().push(shape));
        self.shapes(&by_object.remove(&None).unwrap_or_default());
        let names = unique_names("object", model.objects.iter().map(|name| Some(name.as_str())));
        for (name, id) in names.iter().zip(0..) {
            self.line(format_args!("ObjectBegin {}", quoted(name)));
            self.shapes(&by_object.remove(&Some(ObjectId(id))).unwrap_or_default());
            self.line("ObjectEnd");
        }
        for instance in model.instances.iter() {
            let directive = format!("ObjectInstance {}", quoted(&names[instance.object.index()]));
            self.placed(&instance.transform, |printer| printer.line(directive));
        }
    }

    /// Neighbours that are placed and made alike share a block.
    fn shapes(&mut self, shapes: &[&Shape]) {
        let model = self.model;
        let are_alike = |a: &&Shape, b: &&Shape| {
            a.transform == b.transform && a.attributes == b.attributes && a.reversed == b.reversed
        };
        for run in shapes.chunk_by(are_alike) {
            let SurfaceAttributes { material, area_light, inside, outside, alpha } = run[0].attributes;
            self.placed(&run[0].transform, |printer| {
                printer.line(format!("NamedMaterial {}", quoted(&printer.material_names[material.index()])));
                printer.medium_interface(inside, outside);
                area_light.into_iter().for_each(|light| printer.part("AreaLightSource", &model.lights[light.index()]));
                if run[0].reversed {
                    printer.line("ReverseOrientation");
                }
                run.iter().for_each(|shape| printer.shape(&shape.form, alpha));
            });
        }
    }

    fn texture_parameter(&mut self, name: &str, id: TextureId) {
        self.parameter(name, &Value::Texture(self.model.textures[id.index()].name.clone().unwrap_or_default()));
    }

    fn shape(&mut self, form: &Form, alpha: Alpha) {
        self.line(format_args!("Shape \"{}\"", form.name()));
        match form {
            Form::Quadric(quadric) => self.quadric(quadric),
            Form::Curve(curve) => self.curve(curve),
            Form::Mesh(mesh) => self.mesh(mesh),
            Form::Subdivision { control, levels } => {
                self.list("integer levels", [levels]);
                self.mesh(control);
            }
            Form::MeshFile(file) => {
                self.parameter("filename", &Value::String(file.name.clone()));
                if let Some(displacement) = &file.displacement {
                    self.texture_parameter("displacement", displacement.height);
                    self.list("float edgelength", [displacement.edge_length]);
                }
            }
        }
        match alpha {
            Alpha::Constant(alpha) => self.list("float alpha", (alpha != 1.0).then_some(alpha)),
            Alpha::Texture(id) => self.texture_parameter("alpha", id),
        }
    }

    fn quadric(&mut self, quadric: &Quadric) {
        self.list("float radius", [quadric.radius]);
        self.list("float phimax", (quadric.sweep_degrees != 360.0).then_some(quadric.sweep_degrees));
        if quadric.kind == QuadricKind::Disk {
            self.list("float height", [quadric.heights[0]]);
            self.list("float innerradius", [quadric.inner_radius]);
        } else if quadric.kind == QuadricKind::Cylinder || quadric.heights != [-quadric.radius, quadric.radius] {
            self.list("float zmin", [quadric.heights[0]]);
            self.list("float zmax", [quadric.heights[1]]);
        }
    }

    fn curve(&mut self, curve: &Curve) {
        let kind = match curve.kind {
            CurveKind::Flat => "flat",
            CurveKind::Cylinder => "cylinder",
            CurveKind::Ribbon => "ribbon",
        };
        self.list("string type", [quoted(kind)]);
        self.list("string basis", (!curve.is_bezier).then_some("\"bspline\""));
        self.list("integer degree", (curve.degree != 3).then_some(curve.degree));
        self.list("point3 P", curve.points.iter().flat_map(|point| point.to_array()));
        self.list("normal N", curve.normals.iter().flat_map(|normal| normal.to_array()));
        self.list("float width0", [curve.widths.x]);
        self.list("float width1", [curve.widths.y]);
    }

    fn mesh(&mut self, mesh: &crate::assets::Mesh) {
        self.list("point3 P", mesh.positions.iter().flat_map(|point| point.to_array()));
        self.list("normal N", mesh.normals.iter().flat_map(|normal| normal.to_array()));
        self.list("vector3 S", mesh.tangents.iter().flat_map(|tangent| tangent.to_array()));
        self.list("point2 uv", mesh.uvs.iter().flat_map(|uv| uv.to_array()));
        self.list("integer indices", mesh.triangles.as_flattened().iter().chain(mesh.patches.as_flattened()));
        self.list(
            "integer faceIndices",
            mesh.triangle_faces.iter().chain(&mesh.patch_faces).map(|face| face.cast_signed()),
        );
    }
}
