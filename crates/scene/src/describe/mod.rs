//! What the directives say, collected in file order.
//!
//! Shapes that stand in the text become geometry at once, which keeps large scenes small. Everything else waits for
//! `assemble`, because names may be used before they are defined.

mod names;
mod shapes;
mod state;

use crate::context::NamedMaterial;
use crate::diagnostics::{Location, Severity};
use crate::params::{Type, Values};
use crate::settings::Settings;
use crate::{Loader, Params, Result, texture, upgrade};
use glam::DMat4;
use names::{Aliases, Names};
pub(crate) use shapes::{Batch, InstanceUse, Placing, PlyShape, Shapes};
pub(crate) use state::{Alpha, Look, State, inverse};
use std::collections::HashMap;
use std::rc::Rc;
use whitecap_shading::NONE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Block {
    Attributes,
    Object,
    Import,
}

impl Block {
    fn directives(self) -> [&'static str; 2] {
        match self {
            Self::Attributes => ["AttributeBegin", "AttributeEnd"],
            Self::Object => ["ObjectBegin", "ObjectEnd"],
            Self::Import => ["Import", "end"],
        }
    }
}

pub(crate) enum MaterialUse {
    Inline(Params),
    Named(String, Location),
}

/// A directive, and `render_from_object` where it stands.
pub(crate) type Placed = (Params, DMat4);

#[derive(Default)]
pub(crate) struct Description {
    pub loader: Loader,
    pub in_world: bool,
    pub state: State,
    blocks: Vec<(Block, Location, State)>,
    coordinate_systems: HashMap<String, [DMat4; 2]>,

    pub settings: Settings,
    pub shapes: Shapes,
    pub textures: Vec<texture::Definition>,
    /// The first is the default.
    pub materials: Vec<MaterialUse>,
    /// The names in `Loader::named_materials`, in file order.
    pub material_names: Vec<String>,
    pub media: Names<Placed>,
    pub lights: Vec<Placed>,
    pub area_lights: Vec<Params>,

    /// By name and whether it is a float texture, where its latest definition is in `textures`.
    latest_textures: HashMap<(String, bool), usize>,
    texture_aliases: Aliases,
    material_aliases: Aliases,
    material_uses: HashMap<String, u32>,
}

impl Description {
    pub fn new(loader: Loader) -> Self {
        let diffuse = MaterialUse::Inline(Params::new("Material", "diffuse", Location::default()));
        Self { loader, materials: vec![diffuse], ..Self::default() }
    }

    pub fn warn(&mut self, location: Location, message: String) {
        self.loader.diagnostics.add(Severity::Warning, Some(location), message);
    }

    fn warn_of_redefinition(&mut self, what: &str, name: &str, location: Location) {
        self.warn(location, format!("the {what} \"{name}\" is defined again; this definition holds from here on"));
    }

    pub fn set_times(&mut self, times: [f64; 2]) -> Result<()> {
        self.settings.times = times.map(|time| time as f32);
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

    pub fn begin_world(&mut self) {
        (self.in_world, self.state.transforms, self.state.active) = (true, [DMat4::IDENTITY; 2], [true; 2]);
        self.name_coordinate_system("world");
    }

    /// pbrt-v3 closed what was still open here.
    pub fn end_world(&mut self, location: Location) {
        upgrade::note(&mut self.loader, location);
        self.close_blocks(Severity::Warning);
    }

    pub fn begin(&mut self, block: Block, location: Location) {
        self.blocks.push((block, location, self.state.clone()));
    }

    pub fn end(&mut self, block: Block, location: Location) -> Result<()> {
        let [begin, end] = block.directives();
        match self.blocks.pop_if(|open| open.0 == block) {
            Some((.., state)) => self.state = state,
            None => match self.blocks.last() {
                None | Some((Block::Import, ..)) => self.warn(location, format!("{end} without {begin} is ignored")),
                Some((open, ..)) => return Err(format!("{end} comes before the {}", open.directives()[1]).into()),
            },
        }
        Ok(())
    }

    pub fn end_import(&mut self, location: Location) -> Result<()> {
        self.close_blocks(Severity::Error);
        self.end(Block::Import, location)
    }

    /// Reports and ends the blocks that the current file or import left open.
    pub fn close_blocks(&mut self, severity: Severity) {
        while let Some((block, location, state)) = self.blocks.pop_if(|open| open.0 != Block::Import) {
            let [begin, end] = block.directives();
            self.loader.diagnostics.add(severity, Some(location), format!("this {begin} has no {end}"));
            self.state = state;
        }
    }

    pub fn use_named_material(&mut self, name: &str, location: Location) {
        self.state.look.material =
            *self.material_uses.entry(self.material_aliases.current(name)).or_insert_with_key(|name| {
                self.materials.push(MaterialUse::Named(name.clone(), location));
                self.materials.len() as u32 - 1
            });
    }

    pub fn set_media(&mut self, names: [&str; 2], location: Location) {
        let number = |name: &str| if name.is_empty() { NONE } else { self.media.mention(name, location) };
        [self.state.look.inside, self.state.look.outside] = names.map(number);
    }

    /// Brings a directive into the form in which it is created.
    fn prepare(&mut self, params: &mut Params) {
        self.state.pass_on(params);
        upgrade::directive(&mut self.loader, params);
        for param in &mut params.list {
            match &mut param.values {
                Values::Strings(names) if param.declared == Type::Texture => self.texture_aliases.apply(names),
                Values::Strings(names) if param.name == "materials" => self.material_aliases.apply(names),
                _ => {}
            }
        }
    }

    /// `render_from_object` for the things that cannot move and need an inverse.
    fn still_transform(&mut self, params: &Params) -> DMat4 {
        if self.state.is_moving() {
            self.loader.warn(params, "", "it cannot move, and stays where its motion starts");
        }
        let transform = self.settings.render_from_world * self.state.transforms[0];
        if inverse(transform).is_some() {
            return transform;
        }
        self.loader.warn(params, "", "its transform cannot be inverted, so only the translation is kept");
        DMat4::from_translation(transform.w_axis.truncate())
    }

    pub fn add_texture(&mut self, name: &str, is_float: bool, mut params: Params) {
        self.prepare(&mut params);
        upgrade::texture(&mut self.loader, &mut params, is_float);
        if self.latest_textures.contains_key(&(name.into(), is_float)) {
            self.warn_of_redefinition("texture", name, params.location);
            self.texture_aliases.redefine(name);
            // A use does not say which type it means, so a namesake of the other type takes the new alias too.
            if let Some(&namesake) = self.latest_textures.get(&(name.into(), !is_float)) {
                let name = self.texture_aliases.current(name);
                self.textures.push(texture::Definition { name, ..self.textures[namesake].clone() });
            }
        }
        self.latest_textures.insert((name.into(), is_float), self.textures.len());
        let (name, render_from_texture) = (self.texture_aliases.current(name), self.still_transform(&params));
        self.textures.push(texture::Definition { name, is_float, params, render_from_texture });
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
            "Shape" => self.add_shape(params),
            "Attribute" => self.state.add_attributes(params)?,
            "Material" => {
                self.state.look.material = self.materials.len() as u32;
                self.materials.push(MaterialUse::Inline(params));
            }
            "MakeNamedMaterial" => self.add_named_material(&name, params),
            "MakeNamedMedium" => {
                let (location, transform) = (params.location, self.still_transform(&params));
                if self.media.define(&name, location, (params, transform)) {
                    self.warn_of_redefinition("medium", &name, location);
                }
            }
            "LightSource" => {
                let transform = self.still_transform(&params);
                self.lights.push((params, transform));
            }
            "AreaLightSource" if params.kind.is_empty() => self.state.look.area_light = NONE,
            "AreaLightSource" => {
                self.state.look.area_light = self.area_lights.len() as u32;
                self.area_lights.push(params);
            }
            "Camera" => {
                let world_from_camera = self.settings.set_camera(params, &self.state)?;
                self.coordinate_systems.insert("camera".into(), world_from_camera);
            }
            "Film" => self.settings.film = params,
            "PixelFilter" => self.settings.filter = params,
            "Sampler" => self.settings.sampler = params,
            "Integrator" => self.settings.integrator = params,
            // An `Accelerator` does not change the picture.
            _ => {}
        }
        Ok(())
    }

    fn add_named_material(&mut self, name: &str, params: Params) {
        if self.loader.named_materials.contains_key(name) {
            self.warn_of_redefinition("material", name, params.location);
            self.material_aliases.redefine(name);
        }
        let name = self.material_aliases.current(name);
        self.loader.named_materials.insert(name.clone(), NamedMaterial::Defined(Rc::new(params)));
        self.material_names.push(name);
    }
}
