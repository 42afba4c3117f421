//! Shapes, object definitions and instances, in file order.

use super::names::Names;
use super::state::{Alpha, Look, inverse};
use super::{Block, Description};
use crate::diagnostics::Location;
use crate::mesh::{self, PlacedMesh};
use crate::{Params, Result, shape};
use glam::{DMat4, Vec4};
use std::ops::Range;
use whitecap_shading::NONE;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{Geometry, Primitive};

pub(crate) struct Shapes {
    /// The `Primitive::indices` of all batches.
    pub indices: Vec<[u32; 3]>,
    pub batches: Vec<Batch>,
    pub ply_shapes: Vec<PlyShape>,
    /// The first is the world.
    pub prototypes: Vec<PrototypeParts>,
    /// Each is defined by its prototype.
    pub objects: Names<u32>,
    pub instances: Vec<InstanceUse>,
    /// Each is defined by the first shape that uses it.
    pub alpha_textures: Names<Params>,
}

/// Consecutive primitives that will share a `Geometry`.
pub(crate) struct Batch {
    pub prototype: u32,
    pub look: Look,
    pub flags: u32,
    pub tangent_offset: u32,
    pub of_triangles: bool,
    pub indices: Range<usize>,
}

/// Where a shape goes, and how it looks.
#[derive(Clone, Copy)]
pub(crate) struct Placing {
    pub prototype: u32,
    pub prototype_from_object: DMat4,
    pub reversed: bool,
    pub look: Look,
}

/// Files are read later, all at once.
pub(crate) struct PlyShape {
    pub params: Params,
    pub placing: Placing,
}

/// The moving shapes in a prototype: each one's own prototype, and its transforms.
#[derive(Default)]
pub(crate) struct PrototypeParts {
    pub moving: Vec<(u32, [DMat4; 2])>,
}

pub(crate) struct InstanceUse {
    pub object: u32,
    pub location: Location,
    /// `render_from_prototype`, and the same at the end of its motion if it moves.
    pub start: DMat4,
    pub end: Option<Box<DMat4>>,
}

impl Default for Shapes {
    fn default() -> Self {
        Self {
            indices: Vec::new(),
            batches: Vec::new(),
            ply_shapes: Vec::new(),
            prototypes: vec![PrototypeParts::default()],
            objects: Names::default(),
            instances: Vec::new(),
            alpha_textures: Names::default(),
        }
    }
}

impl Shapes {
    fn add_prototype(&mut self) -> u32 {
        self.prototypes.push(PrototypeParts::default());
        self.prototypes.len() as u32 - 1
    }

    /// Consecutive shapes that move together share a prototype.
    fn moving_prototype(&mut self, parent: u32, keys: [DMat4; 2]) -> u32 {
        if let Some(last) = self.prototypes[parent as usize].moving.last().filter(|last| last.1 == keys) {
            return last.0;
        }
        let prototype = self.add_prototype();
        self.prototypes[parent as usize].moving.push((prototype, keys));
        prototype
    }

    fn add_batch(&mut self, placing: &Placing, flags: u32, tangent_offset: u32, new: impl Iterator<Item = [u32; 3]>) {
        let start = self.indices.len();
        self.indices.extend(new);
        let Some(first) = self.indices.get(start) else { return };
        let (Placing { prototype, look, .. }, of_triangles) = (*placing, first[1] != NONE);
        let batch = Batch { prototype, look, flags, tangent_offset, of_triangles, indices: start..self.indices.len() };
        let traits = |b: &Batch| (b.prototype, b.look, b.flags, b.tangent_offset, b.of_triangles);
        match self.batches.last_mut() {
            Some(last) if traits(last) == traits(&batch) => last.indices.end = batch.indices.end,
            _ => self.batches.push(batch),
        }
    }

    /// Takes the scene's shapes from `first` on.
    fn add_shapes(&mut self, flat: &FlatScene, placing: &Placing, flags: u32, first: usize) {
        let shapes = (first as u32..flat.shapes.len() as u32).map(|shape| Primitive::of_shape(shape, 0).indices);
        self.add_batch(placing, flags, 0, shapes);
    }

    pub fn add_mesh(&mut self, flat: &mut FlatScene, placing: &Placing, mesh: PlacedMesh) {
        let first_vertex = flat.vertices.len() as u32;
        flat.vertices.extend(mesh.vertices);
        let has_tangents = mesh.flags & Geometry::HAS_TANGENTS != 0;
        let tangent_offset = if has_tangents { (flat.vectors.len() as u32).wrapping_sub(first_vertex) } else { 0 };
        flat.vectors.extend(mesh.tangents.iter().map(|&tangent| Vec4::from((tangent, 0.0))));
        let triangles = mesh.triangles.iter().map(|&[a, b, c]| [a + first_vertex, b + first_vertex, c + first_vertex]);
        self.add_batch(placing, mesh.flags, tangent_offset, triangles);

        let first_patch = flat.shapes.len();
        let patch = |corners: &[u32; 4]| shape::patch(&flat.vertices, corners.map(|corner| corner + first_vertex));
        flat.shapes.extend(mesh.patches.iter().filter_map(patch));
        self.add_shapes(flat, placing, mesh.flags, first_patch);
    }
}

const KINDS: [&str; 8] =
    ["trianglemesh", "plymesh", "bilinearmesh", "loopsubdiv", "sphere", "disk", "cylinder", "curve"];

impl Description {
    pub(super) fn add_shape(&mut self, params: Params) {
        match self.placing(&params) {
            Some(placing) if params.kind == "plymesh" => self.shapes.ply_shapes.push(PlyShape { params, placing }),
            Some(placing) => {
                let created = self.create_shape(&params, &placing);
                self.loader.conclude(&params, created);
            }
            None => {}
        }
    }

    fn placing(&mut self, params: &Params) -> Option<Placing> {
        let (mut prototype, mut look) = (self.state.prototype, self.state.look);
        look.alpha = self.alpha(params);
        if look.area_light != NONE && prototype != 0 {
            self.loader.warn(params, "", "shapes in an object definition do not emit light, as in pbrt");
            look.area_light = NONE;
        }
        let mut prototype_from_object = self.settings.render_from_world * self.state.transforms[0];
        if self.state.is_moving() && look.area_light != NONE {
            self.loader.substitute(params, "", "an emitter cannot move, and stays where its motion starts");
        } else if self.state.is_moving() {
            let keys = self.state.transforms.map(|transform| self.settings.render_from_world * transform);
            if keys.iter().any(|&key| inverse(key).is_none()) {
                self.loader.warn(params, "", FLATTENED);
                return None;
            }
            (prototype, prototype_from_object) = (self.shapes.moving_prototype(prototype, keys), DMat4::IDENTITY);
        }
        Some(Placing { prototype, prototype_from_object, reversed: self.state.reversed, look })
    }

    fn alpha(&mut self, params: &Params) -> Alpha {
        let Some(name) = params.texture("alpha") else { return Alpha::Constant(params.float("alpha", 1.0)) };
        let number = self.shapes.alpha_textures.mention(name, params.location);
        self.shapes.alpha_textures.entries[number as usize].definition.get_or_insert_with(|| {
            let mut alone = Params::new(params.directive, &params.kind, params.location);
            alone.list.extend(params.list.iter().filter(|param| param.name == "alpha").cloned());
            alone
        });
        Alpha::Texture(number)
    }

    fn create_shape(&mut self, params: &Params, placing: &Placing) -> Result<()> {
        let Placing { prototype_from_object, reversed, .. } = *placing;
        let (loader, emits) = (&mut self.loader, placing.look.area_light != NONE);
        let mut mesh = match &*params.kind {
            "trianglemesh" | "bilinearmesh" => mesh::from_params(loader, params)?,
            "loopsubdiv" => shape::subdivide(params, mesh::control_mesh(loader, params)?)?,
            "sphere" | "disk" | "cylinder" | "curve" => {
                if inverse(prototype_from_object).is_none() {
                    loader.warn(params, "", FLATTENED);
                    params.ignore_all();
                    return Ok(());
                }
                let first = loader.flat.shapes.len();
                let flags = shape::create(loader, params, prototype_from_object, reversed, emits)?;
                self.shapes.add_shapes(&loader.flat, placing, flags, first);
                return Ok(());
            }
            "cone" | "paraboloid" | "hyperboloid" | "heightfield" | "nurbs" => {
                loader.substitute(params, "", "this pbrt-v3 shape has no equivalent in pbrt-v4, and is left out");
                params.ignore_all();
                return Ok(());
            }
            _ => return Err(params.unknown_kind(&KINDS)),
        };
        if !emits {
            // The material is not known yet.
            shape::split_flat_patches(&mut mesh, true);
        }
        let placed = mesh.place(prototype_from_object, reversed).map_err(|cause| params.error("P", cause))?;
        self.shapes.add_mesh(&mut loader.flat, placing, placed);
        Ok(())
    }

    pub fn begin_object(&mut self, name: &str, location: Location) -> Result<()> {
        self.begin(Block::Object, location);
        if self.state.prototype != 0 {
            return Err(format!("ObjectBegin \"{name}\": object definitions cannot be nested").into());
        }
        self.state.prototype = self.shapes.add_prototype();
        if self.shapes.objects.define(name, location, self.state.prototype) {
            self.warn_of_redefinition("object", name, location);
        }
        Ok(())
    }

    pub fn add_instance(&mut self, name: &str, location: Location) -> Result<()> {
        if self.state.prototype != 0 {
            return Err(format!("ObjectInstance \"{name}\": an object definition cannot contain instances").into());
        }
        // As in pbrt, prototypes are in render space too. That decides the path along which an instance turns.
        let Self { settings, state, .. } = &self;
        let world_from_render = DMat4::from_translation(-settings.render_from_world.w_axis.truncate());
        let key = |key: usize| settings.render_from_world * state.transforms[key] * world_from_render;
        let (start, end) = (key(0), state.is_moving().then(|| Box::new(key(1))));
        let object = self.shapes.objects.mention(name, location);
        self.shapes.instances.push(InstanceUse { object, location, start, end });
        Ok(())
    }
}

const FLATTENED: &str = "its transform cannot be inverted, so it is left out";
