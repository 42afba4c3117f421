//! What the directives say, collected in file order.
//!
//! Shapes and instances that stand in the text join the model at once, which keeps large scenes small. Everything else
//! waits for `resolve`, because names may be used before they are defined.

use super::names::{Aliases, Names};
use super::params::{Params, Type, Values};
use super::state::State;
use super::{read, v3};
use crate::diagnostics::{Diagnostics, Error, Location, Result, Severity};
use crate::files::Files;
use crate::model::{Alpha, Form, Instance, LightId, MaterialId, MediumId, ObjectId, Shape};
use crate::model::{TextureId, Transform, inverse};
use glam::DMat4;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Block {
    Attributes,
    /// pbrt-v3's, which restores only the transform.
    Transform,
    Object,
    Import,
}

impl Block {
    fn directives(self) -> [&'static str; 2] {
        match self {
            Self::Attributes => ["AttributeBegin", "AttributeEnd"],
            Self::Transform => ["TransformBegin", "TransformEnd"],
            Self::Object => ["ObjectBegin", "ObjectEnd"],
            Self::Import => ["Import", "end"],
        }
    }
}

/// A directive whose parameters are still to be read.
#[derive(Clone)]
pub(super) struct Pending {
    pub name: Option<String>,
    pub params: Params,
    pub transform: Transform,
}

impl From<Params> for Pending {
    fn from(params: Params) -> Self {
        Self { name: None, params, transform: Transform::default() }
    }
}

/// From `Option` directives.
#[derive(Default)]
pub(super) struct Options {
    pub force_diffuse: bool,
    pub disable_pixel_jitter: bool,
    pub disable_wavelength_jitter: bool,
    pub disable_texture_filtering: bool,
    pub displacement_edge_scale: Option<f32>,
    pub ptex_mebibytes: Option<u32>,
    pub seed: i32,
}

/// All that the text has said so far.
#[derive(Default)]
pub(super) struct SceneText {
    pub v3: v3::State,
    pub options: Options,
    pub times: Option<[f32; 2]>,
    pub camera: Option<Pending>,
    pub camera_medium: Option<MediumId>,
    /// The last film, filter, sampler and integrator, by directive.
    pub settings: HashMap<&'static str, Params>,
    /// Each with whether it is a float texture.
    pub textures: Vec<(Pending, bool)>,
    /// As in `Scope`.
    pub texture_ids: [HashMap<String, TextureId>; 2],
    pub materials: Names<Pending>,
    /// Each with whether it comes before the camera.
    pub media: Names<(Pending, bool)>,
    /// Area lights too.
    pub lights: Vec<Pending>,
    pub light_media: Vec<Option<MediumId>>,
    pub objects: Names<()>,
    /// Until `resolve`, a shape's alpha texture counts in `alpha_textures`, and its light in all of `lights`.
    pub shapes: Vec<Shape>,
    /// Each is defined by the first shape that uses it.
    pub alpha_textures: Names<Params>,
    /// The shapes whose meshes are in files, which are read later, all at once.
    pub mesh_files: Vec<(usize, Params)>,
    pub instances: Vec<Instance>,
}

struct OpenBlock {
    kind: Block,
    location: Location,
    state: State,
    /// Of the textures' and the materials' aliases.
    marks: [usize; 2],
}

pub(super) struct Directives<'a> {
    pub files: &'a Files,
    pub diagnostics: &'a mut Diagnostics,
    pub text: SceneText,
    pub in_world: bool,
    pub state: State,
    blocks: Vec<OpenBlock>,
    coordinate_systems: HashMap<String, [DMat4; 2]>,
    texture_aliases: Aliases,
    material_aliases: Aliases,
}

impl<'a> Directives<'a> {
    pub fn new(files: &'a Files, diagnostics: &'a mut Diagnostics) -> Self {
        let mut text = SceneText::default();
        text.materials.add_unnamed(Params::new("Material", "diffuse", Location::default()).into());
        Self {
            files,
            diagnostics,
            text,
            in_world: false,
            state: State::default(),
            blocks: Vec::new(),
            coordinate_systems: HashMap::new(),
            texture_aliases: Aliases::default(),
            material_aliases: Aliases::default(),
        }
    }

    pub fn warn(&mut self, location: Location, message: String) {
        self.diagnostics.add(Severity::Warning, Error::at(location, message));
    }

    /// A message about a directive as a whole.
    fn remark(&mut self, severity: Severity, params: &Params, message: &str) {
        self.diagnostics.add(severity, params.problem("", message));
    }

    fn warn_of_redefinition(&mut self, what: &str, name: &str, location: Location) {
        self.warn(location, format!("the {what} \"{name}\" is defined again; this definition holds from here on"));
    }

    pub fn set_times(&mut self, times: [f64; 2]) -> Result<()> {
        self.text.times = Some(times.map(|time| time as f32));
        if times[0] > times[1] { Err("TransformTimes: the end comes before the start".into()) } else { Ok(()) }
    }

    pub fn name_coordinate_system(&mut self, name: &str) {
        self.coordinate_systems.insert(name.into(), self.state.transforms);
    }

    pub fn use_coordinate_system(&mut self, name: &str, location: Location) {
        match self.coordinate_systems.get(name) {
            Some(&transforms) => self.state.transforms = transforms,
            None => self.warn(location, format!("unknown coordinate system \"{name}\"; the transform stays as it is")),
        }
    }

    pub fn begin_world(&mut self, ends_with_world_end: bool, location: Location) {
        self.settle_version(ends_with_world_end, location);
        self.in_world = true;
        self.state.transforms = [DMat4::IDENTITY; 2];
        self.state.active = [true; 2];
        self.name_coordinate_system("world");
    }

    /// pbrt-v3 closed what was still open here.
    pub fn end_world(&mut self, location: Location) {
        self.text.v3.first_spelling.get_or_insert(location);
        self.close_blocks(Severity::Warning);
    }

    pub fn begin(&mut self, block: Block, location: Location) {
        let marks = [self.texture_aliases.mark(), self.material_aliases.mark()];
        self.blocks.push(OpenBlock { kind: block, location, state: self.state.clone(), marks });
    }

    pub fn end(&mut self, block: Block, location: Location) -> Result<()> {
        let [begin, end] = block.directives();
        // pbrt-v3 closes the innermost block, whatever began it.
        let may_cross = self.is_v3() && block != Block::Import;
        match self.blocks.pop_if(|open| open.kind == block || may_cross && open.kind != Block::Import) {
            Some(open) if may_cross => self.restore_as_v3(block, open),
            Some(open) => self.state = open.state,
            None => match self.blocks.last().map(|open| open.kind) {
                None | Some(Block::Import) => self.warn(location, format!("{end} without {begin} is ignored")),
                Some(open) => return Err(format!("{end} comes before the {}", open.directives()[1]).into()),
            },
        }
        Ok(())
    }

    /// An object goes on until `ObjectEnd`, and a second definition of a name ends with its block.
    fn restore_as_v3(&mut self, closer: Block, open: OpenBlock) {
        if closer == Block::Transform {
            self.state.transforms = open.state.transforms;
            self.state.active = open.state.active;
            return;
        }
        let object = self.state.object.filter(|_| closer != Block::Object);
        self.state = open.state;
        self.state.object = object;
        self.texture_aliases.rewind(open.marks[0]);
        self.material_aliases.rewind(open.marks[1]);
    }

    pub fn end_import(&mut self, location: Location) -> Result<()> {
        self.close_blocks(Severity::Error);
        self.end(Block::Import, location)
    }

    /// Reports and ends the blocks that the current file or import left open.
    pub fn close_blocks(&mut self, severity: Severity) {
        while let Some(OpenBlock { kind, location, state, .. }) = self.blocks.pop_if(|open| open.kind != Block::Import)
        {
            let [begin, end] = kind.directives();
            self.diagnostics.add(severity, Error::at(location, format!("this {begin} has no {end}")));
            self.state = state;
        }
    }

    pub fn begin_object(&mut self, name: &str, location: Location) -> Result<()> {
        self.begin(Block::Object, location);
        if self.state.object.is_some() {
            return Err(format!("ObjectBegin \"{name}\": object definitions cannot be nested").into());
        }
        if self.text.objects.is_defined(name) {
            self.warn_of_redefinition("object", name, location);
        }
        self.state.object = Some(ObjectId(self.text.objects.define(name, location, ())));
        Ok(())
    }

    pub fn add_instance(&mut self, name: &str, location: Location) -> Result<()> {
        if self.state.object.is_some() {
            return Err(format!("ObjectInstance \"{name}\": an object definition cannot contain instances").into());
        }
        if self.forgives_undefined(self.text.objects.is_defined(name), "object", name, location) {
            return Ok(());
        }
        let object = ObjectId(self.text.objects.mention(name, location));
        let transform = Transform::from_keys(self.state.transforms);
        self.text.instances.push(Instance { object, transform, material: None, visible: true, location });
        Ok(())
    }

    pub fn use_named_material(&mut self, name: &str, location: Location) {
        let alias = self.material_aliases.current(name);
        if !self.forgives_undefined(self.text.materials.is_defined(&alias), "material", name, location) {
            self.state.surface.material = MaterialId(self.text.materials.mention(&alias, location));
        }
    }

    pub fn set_media(&mut self, inside: &str, outside: &str, location: Location) {
        let mut medium = |name: &str| (!name.is_empty()).then(|| MediumId(self.text.media.mention(name, location)));
        self.state.surface.inside = medium(inside);
        self.state.surface.outside = medium(outside);
    }

    /// Gives a directive what the state passes on, and the current definitions of the names in it.
    fn prepare(&mut self, params: &mut Params) {
        self.state.pass_on(params);
        for param in &mut params.list {
            let is_material = matches!(&*param.name, "materials" | "namedmaterial1" | "namedmaterial2");
            match &mut param.values {
                Values::Strings(names) if param.declared == Type::Texture => self.texture_aliases.apply(names),
                Values::Strings(names) if is_material => self.material_aliases.apply(names),
                _ => {}
            }
        }
    }

    /// With the current transform, for the things that cannot move and need an inverse.
    fn held_still(&mut self, name: Option<String>, params: Params) -> Pending {
        if self.state.is_moving() {
            self.remark(Severity::Warning, &params, "it cannot move, and stays where its motion starts");
        }
        let mut matrix = self.state.transforms[0];
        if inverse(matrix).is_none() {
            let message = "its transform cannot be inverted, so only the translation is kept";
            self.remark(Severity::Warning, &params, message);
            matrix = DMat4::from_translation(matrix.w_axis.truncate());
        }
        Pending { name, params, transform: Transform::still(matrix) }
    }

    pub fn add_texture(&mut self, name: &str, is_float: bool, mut params: Params) {
        self.prepare(&mut params);
        let start = self.state.transforms[0];
        let upgraded = self.upgrade(&mut params).texture(is_float, start);
        let alias = self.texture_aliases.current(name);
        if self.texture_named(&alias, is_float).is_some() {
            self.warn_of_redefinition("texture", name, params.location);
            self.texture_aliases.redefine(name);
            // A use does not say which type it means, so a namesake of the other type takes the new alias too.
            if let Some(namesake) = self.texture_named(&alias, !is_float).cloned() {
                self.push_texture(Pending { name: Some(self.texture_aliases.current(name)), ..namesake }, !is_float);
            }
        }
        let mut texture = self.held_still(Some(self.texture_aliases.current(name)), params);
        if upgraded != start {
            texture.transform = Transform::still(upgraded);
        }
        self.push_texture(texture, is_float);
    }

    pub fn texture_named(&self, alias: &str, is_float: bool) -> Option<&Pending> {
        self.text.texture_ids[usize::from(is_float)].get(alias).map(|id| &self.text.textures[id.index()].0)
    }

    pub fn push_texture(&mut self, texture: Pending, is_float: bool) {
        let id = TextureId(self.text.textures.len() as u32);
        self.text.texture_ids[usize::from(is_float)].insert(texture.name.clone().unwrap_or_default(), id);
        self.text.textures.push((texture, is_float));
    }

    /// Takes any other directive that has a parameter list.
    pub fn add(&mut self, mut params: Params) -> Result<()> {
        let mut name = String::new();
        if matches!(params.directive, "MakeNamedMaterial" | "MakeNamedMedium") {
            let kind = params.optional_string("type").ok_or_else(|| params.error("", "\"string type\" is missing"))?;
            let kind = kind.to_owned();
            name = std::mem::replace(&mut params.kind, kind);
        }
        self.prepare(&mut params);
        match params.directive {
            "Shape" => self.add_shape(params)?,
            "Attribute" => self.state.add_attributes(params)?,
            "Material" => self.state.surface.material = self.add_material(None, params),
            "MakeNamedMaterial" => self.add_named_material(&name, params),
            "MakeNamedMedium" => self.add_medium(&name, params),
            "LightSource" => {
                let turn = self.upgrade(&mut params).light();
                let mut light = self.held_still(None, params);
                light.transform.start *= turn;
                self.text.lights.push(light);
                self.text.light_media.push(self.state.surface.outside);
            }
            "AreaLightSource" if params.kind.is_empty() => self.state.surface.area_light = None,
            "AreaLightSource" => {
                self.upgrade(&mut params).light();
                self.state.surface.area_light = Some(LightId(self.text.lights.len() as u32));
                self.text.lights.push(params.into());
            }
            "Camera" => self.set_camera(params)?,
            "Film" | "PixelFilter" | "Sampler" | "Integrator" => {
                self.upgrade(&mut params).setting();
                self.text.settings.insert(params.directive, params);
            }
            // An `Accelerator` does not change the picture.
            _ => {}
        }
        Ok(())
    }

    fn set_camera(&mut self, mut params: Params) -> Result<()> {
        self.upgrade(&mut params).setting();
        let [Some(start), Some(end)] = self.state.transforms.map(inverse) else {
            return Err(params.error("", "its transform cannot be inverted"));
        };
        self.coordinate_systems.insert("camera".into(), [start, end]);
        self.text.camera = Some(Pending { name: None, params, transform: Transform::from_keys([start, end]) });
        self.text.camera_medium = self.state.surface.outside;
        Ok(())
    }

    fn add_named_material(&mut self, name: &str, params: Params) {
        let location = params.location;
        if self.text.materials.is_defined(name) {
            self.warn_of_redefinition("material", name, location);
            self.material_aliases.redefine(name);
        }
        self.add_material(Some(self.material_aliases.current(name)), params);
    }

    fn add_material(&mut self, name: Option<String>, mut params: Params) -> MaterialId {
        let written = self.is_v3().then(|| params.clone());
        let opacity = self.upgrade(&mut params).material();
        let location = params.location;
        let material = Pending { name: name.clone(), ..params.into() };
        let id = MaterialId(match name {
            Some(name) => self.text.materials.define(&name, location, material),
            None => self.text.materials.add_unnamed(material),
        });
        self.text.v3.written_materials.extend(written.map(|written| (id, written)));
        self.text.v3.opacities.extend(opacity.map(|opacity| (id, opacity)));
        id
    }

    /// The current material, or in pbrt-v3 a copy of it with those of the shape's parameters that a material has.
    fn material_for(&mut self, shape: &mut Params) -> MaterialId {
        let overrides = self.upgrade(shape).take_overrides();
        let current = self.state.surface.material;
        if overrides.is_empty() {
            return current;
        }
        let written = self.text.v3.written_materials.get(&current).cloned();
        let mut material = written.unwrap_or_else(|| Params::new("Material", "matte", shape.location));
        material.list.splice(..0, overrides);
        self.add_material(None, material)
    }

    fn add_medium(&mut self, name: &str, mut params: Params) {
        let location = params.location;
        self.upgrade(&mut params).medium();
        let medium = self.held_still(Some(name.into()), params);
        if self.text.media.is_defined(name) {
            self.warn_of_redefinition("medium", name, location);
        }
        let precedes_camera = self.text.camera.is_none() && !self.in_world;
        self.text.media.define(name, location, (medium, precedes_camera));
    }

    fn add_shape(&mut self, mut params: Params) -> Result<()> {
        let mut attributes = self.state.surface;
        attributes.material = self.material_for(&mut params);
        let opacity = self.text.v3.opacities.get(&attributes.material).cloned();
        self.upgrade(&mut params).shape(opacity)?;
        attributes.alpha = self.alpha(&params);
        if attributes.area_light.is_some() && self.state.object.is_some() {
            self.remark(Severity::Warning, &params, "shapes in an object definition do not emit light, as in pbrt");
            attributes.area_light = None;
        }
        let mut keys = self.state.transforms;
        if self.state.is_moving() && attributes.area_light.is_some() {
            self.remark(Severity::Substitution, &params, "an emitter cannot move, and stays where its motion starts");
            keys[1] = keys[0];
        }
        let needs_inverse = keys[0] != keys[1] || matches!(&*params.kind, "sphere" | "disk" | "cylinder" | "curve");
        let transform = self.shared(Transform::from_keys(keys));
        if needs_inverse && !transform.is_invertible() {
            self.remark(Severity::Warning, &params, "its transform cannot be inverted, so it is left out");
            return Ok(());
        }
        let location = params.location;
        let extent_location = params.location_of(read::extent_parameter(&params.kind));
        let form = if params.kind == "plymesh" {
            self.text.mesh_files.push((self.text.shapes.len(), params));
            Form::Mesh(Arc::default())
        } else {
            let Some(Some(form)) = params.conclude(read::shape(&params), self.diagnostics) else { return Ok(()) };
            form
        };
        let State { reversed, object, .. } = self.state;
        let shape = Shape { form, transform, reversed, visible: true, object, attributes, location, extent_location };
        self.text.shapes.push(shape);
        Ok(())
    }

    /// Consecutive shapes often have one transform, which is larger than many a shape.
    fn shared(&self, transform: Transform) -> Arc<Transform> {
        let last = self.text.shapes.last().map(|shape| &shape.transform);
        last.filter(|last| ***last == transform).cloned().unwrap_or_else(|| Arc::new(transform))
    }

    fn alpha(&mut self, params: &Params) -> Alpha {
        let Some(name) = params.texture("alpha") else { return Alpha::Constant(params.float("alpha", 1.0)) };
        if !self.text.alpha_textures.is_defined(name) {
            let mut alone = Params::new(params.directive, &params.kind, params.location);
            alone.list.extend(params.list.iter().filter(|param| param.name == "alpha").cloned());
            self.text.alpha_textures.define(name, params.location, alone);
        }
        Alpha::Texture(TextureId(self.text.alpha_textures.mention(name, params.location)))
    }
}
