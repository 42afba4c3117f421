//! From shapes to batches of primitives. Meshes are refined and placed on all cores, a limited amount at a time.

use super::mesh::{self, PlacedMesh};
use super::oversized::{self, Pieces};
use super::patch::Reads;
use super::sources::{ShapeSources, ShapeStart};
use super::{Alphas, Dependencies, curve, displacement, origins, patch, quadric, subdivision};
use crate::assets::Mesh;
use crate::diagnostics::{Diagnostics, Result};
use crate::flatten::Update;
use crate::flatten::texture::Slots;
use crate::model::{Form, Input, MaterialId, Model, ObjectId, Shape, SurfaceAttributes};
use glam::{DMat4, DVec3, Vec4};
use rayon::prelude::*;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::shape::{self, Curve, Geometry, Placement, Primitive, Quadric, Vertex};
use whitecap_shading::texture::FloatSlot;
use whitecap_shading::{Features, Span};

/// Consecutive primitives that share a `Geometry`.
#[derive(Clone)]
pub(super) struct Batch {
    pub group: u32,
    pub surface: SurfaceAttributes,
    pub flags: u32,
    pub tangent_offset: u32,
    pub of_triangles: bool,
    /// That its shapes need.
    pub features: Features,
    pub range: Range<u32>,
    /// In the model's shapes, if all its primitives come from one.
    pub only_shape: Option<u32>,
}

/// The batches, and all that their primitives refer to.
#[derive(Default)]
pub(super) struct Batches {
    /// Their ranges count in `indices`.
    pub list: Vec<Batch>,
    /// Each primitive's `Primitive::indices`.
    pub indices: Vec<[u32; 3]>,
    /// And its face in a Ptex file. It ends with the last mesh that names any.
    pub faces: Vec<u32>,
    pub vertices: Vec<Vertex>,
    pub shapes: Vec<shape::Shape>,
    pub quadrics: Vec<Quadric>,
    pub curves: Vec<Curve>,
    pub placements: Vec<Placement>,
    pub vectors: Vec<Vec4>,
    pub sources: ShapeSources,
}

/// The sets of shapes that may become prototypes: the world, each object, each object in a material that an instance
/// gives it, and each run of shapes that move alike.
#[derive(Default)]
pub(super) struct Groups {
    repainted: BTreeMap<(ObjectId, MaterialId), u32>,
    /// For each group but the moving ones, the groups that move within it, and their transforms.
    pub moving_parts: Vec<Vec<(u32, [DMat4; 2])>>,
    /// For each group but the moving ones, where its space starts in the world.
    pub origins: Vec<DVec3>,
    /// For every group, whether it has primitives.
    pub is_filled: Vec<bool>,
}

impl Groups {
    pub const WORLD: u32 = 0;

    fn new(model: &Model, object_origins: &[DVec3], world_origin: DVec3) -> Self {
        let mut origins = [&[world_origin], object_origins].concat();
        let mut repainted = BTreeMap::new();
        for pair in model.instances.iter().filter_map(|instance| Some((instance.object, instance.material?))) {
            repainted.entry(pair).or_insert_with(|| {
                origins.push(object_origins[pair.0.index()]);
                origins.len() as u32 - 1
            });
        }
        let count = origins.len();
        Self { repainted, origins, moving_parts: vec![Vec::new(); count], is_filled: vec![false; count] }
    }

    /// Nothing if no instance gave the object that material when the groups were made.
    pub fn of(&self, object: ObjectId, material: Option<MaterialId>) -> Option<u32> {
        material.map_or(Some(object.0 + 1), |material| self.repainted.get(&(object, material)).copied())
    }

    /// The materials that instances give the object, each with its group.
    fn repaintings(&self, object: Option<ObjectId>) -> Vec<(MaterialId, u32)> {
        let Some(object) = object else { return Vec::new() };
        let own = self.repainted.range((object, MaterialId(0))..=(object, MaterialId(u32::MAX)));
        own.map(|(&(_, material), &group)| (material, group)).collect()
    }

    /// The group that a shape of `parent` joins, and its transform into that group's space.
    fn place(&mut self, shape: &Shape, parent: u32) -> (u32, DMat4) {
        let parent_from_world = DMat4::from_translation(-self.origins[parent as usize]);
        if !shape.transform.is_moving() {
            return (parent, parent_from_world * shape.transform.start);
        }
        let keys = shape.transform.keys().map(|key| parent_from_world * key);
        let parts = &mut self.moving_parts[parent as usize];
        if parts.last().is_none_or(|last| last.1 != keys) {
            parts.push((self.is_filled.len() as u32, keys));
            self.is_filled.push(false);
        }
        (parts[parts.len() - 1].0, DMat4::IDENTITY)
    }
}

/// A shape, and all that is needed to place it on any thread.
struct Job {
    shape: Shape,
    /// In the model.
    source: u32,
    /// The same, unless an instance has changed its material or it is in two parts.
    index: Option<u32>,
    group: u32,
    group_from_object: DMat4,
    reads: Reads,
    height: Option<FloatSlot>,
}

/// Meshes from files come last. Each shape is dropped once it is in a batch.
pub(super) fn collect(
    update: Update,
    shapes: Vec<Shape>,
    alphas: &Alphas,
    mut slots: Slots,
    diagnostics: &mut Diagnostics,
) -> (Batches, Groups, Dependencies) {
    let render_origin = -update.render_from_world.w_axis.truncate();
    let object_origins = origins::choose(update.model, &shapes, alphas, render_origin);
    let mut groups = Groups::new(update.model, &object_origins, render_origin);
    let mut queue = Queue::new(&shapes, update);
    let mut from_files = Vec::new();
    let mut add = |shape: Shape, source: u32, index: Option<u32>, parent: u32, groups: &mut Groups| {
        let (group, group_from_object) = groups.place(&shape, parent);
        let job = Job { shape, source, index, group, group_from_object, reads: Reads::Tangents, height: None };
        match job.shape.form {
            Form::MeshFile(_) => from_files.push(job),
            _ => queue.push(job, &slots.tables.flat, diagnostics),
        }
    };
    for (shape, index) in shapes.into_iter().zip(0..).filter(|(shape, _)| shape.visible) {
        for (material, group) in groups.repaintings(shape.object) {
            let attributes = SurfaceAttributes { material, ..shape.attributes };
            add(Shape { attributes, ..shape.clone() }, index, None, group, &mut groups);
        }
        let parent = shape.object.and_then(|object| groups.of(object, None)).unwrap_or(Groups::WORLD);
        add(shape, index, Some(index), parent, &mut groups);
    }

    let mut patches = Vec::new();
    for mut job in from_files {
        let surface = job.shape.attributes;
        if let Some(displacement) = job.shape.form.displacement() {
            job.height = diagnostics.check(slots.float(&Input::Texture(displacement.height)));
        } else if job.shape.form.has_patches() && surface.area_light.is_none() {
            job.reads = alphas.reads(&surface, &slots.tables.flat);
            patches.push((surface, job.reads));
        }
        queue.push(job, &slots.tables.flat, diagnostics);
    }
    queue.flush(&slots.tables.flat, diagnostics);
    (queue.batches, groups, Dependencies { displacements: slots.uses, patches, leases: Vec::new() })
}

/// The shapes that wait to be placed together.
struct Queue {
    batches: Batches,
    jobs: Vec<Job>,
    vertices: usize,
    edge_scale: f32,
    render_from_world: DMat4,
    /// See `placements_of_objects`.
    placements: Vec<Vec<DMat4>>,
}

impl Queue {
    /// These bound the memory that placed meshes take before they join the batches.
    const MOST_VERTICES: usize = 1 << 17;
    const MOST_JOBS: usize = 1 << 10;

    fn new(shapes: &[Shape], Update { model, render_from_world, .. }: Update) -> Self {
        let meshes = || shapes.iter().filter_map(|shape| shape.form.mesh());
        let mut batches = Batches::default();
        batches.vertices.reserve_exact(meshes().map(|mesh| mesh.positions.len()).sum());
        batches.indices.reserve_exact(meshes().map(|mesh| mesh.triangles.len() + mesh.patches.len()).sum());
        let edge_scale = model.displacement_edge_scale;
        let placements = oversized::placements_of_objects(model, render_from_world);
        Self { batches, jobs: Vec::new(), vertices: 0, edge_scale, render_from_world, placements }
    }

    fn push(&mut self, job: Job, flat: &FlatScene, diagnostics: &mut Diagnostics) {
        self.vertices += match &job.shape.form {
            Form::Subdivision { control, levels } => control.triangles.len() << (2 * (*levels).max(0)),
            _ if job.height.is_some() => Self::MOST_VERTICES,
            form => form.mesh().map_or(0, |mesh| mesh.positions.len()),
        };
        self.jobs.push(job);
        if self.vertices >= Self::MOST_VERTICES || self.jobs.len() >= Self::MOST_JOBS {
            self.flush(flat, diagnostics);
        }
    }

    fn flush(&mut self, flat: &FlatScene, diagnostics: &mut Diagnostics) {
        let in_world = [self.render_from_world];
        let place = |job: &Job| {
            let placements = job.shape.object.map_or(&in_world[..], |object| &self.placements[object.index()]);
            job.place_mesh(flat, self.edge_scale, placements)
        };
        let is_worth_threads = self.vertices > 1 << 13;
        let meshes: Vec<_> = match is_worth_threads {
            true => self.jobs.par_iter().map(place).collect(),
            false => self.jobs.iter().map(place).collect(),
        };
        for (mut job, mesh) in self.jobs.drain(..).zip(meshes) {
            let Batches { vertices, shapes, sources, .. } = &mut self.batches;
            sources.0.push(ShapeStart {
                source: job.source,
                vertex: vertices.len() as u32,
                shape: shapes.len() as u32,
            });
            diagnostics.check(match mesh {
                Some(parts) => parts.map(|parts| {
                    job.index = job.index.filter(|_| parts.len() == 1);
                    parts.into_iter().for_each(|mesh| self.batches.add_mesh(&job, mesh));
                }),
                None => self.batches.add_analytic(&job),
            });
        }
        self.vertices = 0;
    }
}

impl Job {
    /// Nothing if the shape is not a mesh. `placements` are the maps from its world space to render space.
    fn place_mesh(&self, flat: &FlatScene, edge_scale: f32, placements: &[DMat4]) -> Option<Result<Vec<PlacedMesh>>> {
        let Shape { form, attributes, .. } = &self.shape;
        let mut mesh = Cow::Borrowed(form.mesh()?);
        if let Form::Subdivision { control, levels } = form {
            mesh = Cow::Owned(subdivision::subdivide(control, *levels));
        } else if let Some((displacement, height)) = form.displacement().zip(self.height) {
            match displacement::displace(
                mesh.into_owned(),
                displacement,
                height,
                self.group_from_object,
                edge_scale,
                flat,
            ) {
                Ok(displaced) => mesh = Cow::Owned(displaced),
                Err(error) => return Some(Err(error)),
            }
        } else if form.has_patches() && attributes.area_light.is_none() {
            patch::split_patches(mesh.to_mut(), self.reads);
        }
        Some(self.place_parts(&mesh, placements).map_err(|cause| self.shape.extent_error(cause)))
    }

    /// The mesh, or what is left of it and the pieces of its oversized faces.
    fn place_parts(&self, mesh: &Mesh, placements: &[DMat4]) -> std::result::Result<Vec<PlacedMesh>, String> {
        let Shape { transform, attributes, reversed, .. } = &self.shape;
        let render_from_object = Vec::from_iter(placements.iter().map(|&placement| placement * transform.start));
        // An emitter's `power` and a Ptex index each belong to a whole face.
        let may_cut = attributes.area_light.is_none() && mesh.triangle_faces.is_empty() && mesh.patch_faces.is_empty();
        let cut = if may_cut { Pieces::cut(mesh, &render_from_object) } else { None };
        let Some((rest, pieces)) = cut else { return Ok(vec![mesh::place(mesh, self.group_from_object, *reversed)?]) };
        let mut parts = vec![
            mesh::place(&rest, self.group_from_object, *reversed)?,
            pieces.place(mesh, self.group_from_object, *reversed)?,
        ];
        parts.retain(|part| !(part.triangles.is_empty() && part.patches.is_empty()));
        Ok(parts)
    }
}

impl Batches {
    fn add_mesh(&mut self, job: &Job, mesh: PlacedMesh) {
        let first_vertex = Span::append(&mut self.vertices, mesh.vertices).start;
        let first_tangent =
            Span::append(&mut self.vectors, mesh.tangents.iter().map(|tangent| tangent.extend(0.0))).start;
        let has_tangents = mesh.flags & Geometry::HAS_TANGENTS != 0;
        let tangent_offset = if has_tangents { first_tangent.wrapping_sub(first_vertex) } else { 0 };
        let triangles = mesh.triangles.iter().map(|&[a, b, c]| [a + first_vertex, b + first_vertex, c + first_vertex]);
        self.add_faces(mesh.triangle_faces);
        let range = Span::append(&mut self.indices, triangles).range();
        self.add(Batch { tangent_offset, of_triangles: true, ..job.batch(mesh.flags, range) });

        let first_patch = self.shapes.len();
        let patch = |corners: &[u32; 4]| patch::patch(&self.vertices, corners.map(|corner| corner + first_vertex));
        self.shapes.extend(mesh.patches.iter().filter_map(patch));
        let faces = mesh.patch_faces.iter().zip(&mesh.patches);
        self.add_faces(faces.filter_map(|(&face, corners)| patch(corners).map(|_| face)).collect());
        self.add_shapes(job, mesh.flags, first_patch);
    }

    /// For the primitives that come next.
    fn add_faces(&mut self, faces: Vec<u32>) {
        if !faces.is_empty() {
            self.faces.resize(self.indices.len(), 0);
            self.faces.extend(faces);
        }
    }

    fn add_analytic(&mut self, job: &Job) -> Result<()> {
        let first = self.shapes.len();
        let added = match &job.shape.form {
            Form::Quadric(given) => quadric::add(self, given, job.group_from_object),
            Form::Curve(given) => curve::add(self, given, job.group_from_object),
            _ => Ok(()),
        };
        added.map_err(|cause| job.shape.extent_error(cause))?;
        // In pbrt a mirroring turns these shapes inside out for a ray that hits them, but not for the light they cast.
        let inside_out = job.group_from_object.determinant() < 0.0 && job.shape.attributes.area_light.is_none();
        self.add_shapes(job, if job.shape.reversed != inside_out { Geometry::FLIPPED } else { 0 }, first);
        Ok(())
    }

    /// Makes primitives of the shapes from `first` on.
    fn add_shapes(&mut self, job: &Job, flags: u32, first: usize) {
        let features = self.shapes[first..].iter().fold(Features::EMPTY, |all, shape| all | shape.features());
        let primitives = (first..self.shapes.len()).map(|shape| Primitive::of_shape(shape as u32, 0).indices);
        let range = Span::append(&mut self.indices, primitives).range();
        self.add(Batch { features, ..job.batch(flags, range) });
    }

    /// Joins it to the last batch if the two are alike.
    fn add(&mut self, batch: Batch) {
        let traits =
            |batch: &Batch| (batch.group, batch.surface, batch.flags, batch.tangent_offset, batch.of_triangles);
        match self.list.last_mut() {
            _ if batch.range.is_empty() => {}
            Some(last) if traits(last) == traits(&batch) => {
                last.range.end = batch.range.end;
                last.features |= batch.features;
                last.only_shape = None;
            }
            _ => self.list.push(batch),
        }
    }
}

impl Job {
    fn batch(&self, flags: u32, range: Range<u32>) -> Batch {
        Batch {
            group: self.group,
            surface: self.shape.attributes,
            flags,
            tangent_offset: 0,
            of_triangles: false,
            features: Features::EMPTY,
            range,
            only_shape: self.index,
        }
    }
}
