//! Changes to a loaded scene. Each is made to a copy of the model, which the scene takes only if it flattens.

use crate::assets::Mesh;
use crate::diagnostics::{Diagnostic, Diagnostics, LoadError, Result};
use crate::files;
use crate::listing::{Item, ItemKind};
use crate::loaded::Loaded;
use crate::model::{Form, MaterialId, Model, Part, Parts, Shape, SurfaceAttributes, Transform, Value, inverse};
use crate::options::LookAt;
use crate::pbrt::{self, Change, Scope, read};
use std::sync::Arc;

/// A change to one item of a scene.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Edit {
    /// By pbrt's names, for anything but a shape or an instance. The others keep their values, unless a string `type`
    /// names another type, which starts from its defaults.
    Parameters(Vec<(String, Value)>),
    /// From the item's own space to the world's, by columns. It ends any motion.
    Transform([f64; 16]),
    /// For the camera.
    LookAt(LookAt),
    /// By index, for a shape or for all the shapes of one instance.
    Material(usize),
    /// For a shape or an instance. One that is hidden is as if the file lacked it.
    Visible(bool),
}

impl Edit {
    /// From a parameter list in pbrt's syntax, such as `"rgb reflectance" [0.8 0.1 0.1]`.
    pub fn parse(parameters: &str) -> Result<Self, LoadError> {
        Ok(Self::Parameters(pbrt::parse_parameters(parameters)?))
    }

    /// The same on every machine.
    fn hash(&self, item: Item, files: &files::Files) -> u64 {
        let Self::Parameters(changes) = self else { return files::hash(format!("{item:?} {self:?}").as_bytes()) };
        let mut hash = files::hash(format!("{item:?}").as_bytes());
        for (name, value) in changes {
            let value = match value {
                // A grid has too many numbers to print.
                Value::Floats(numbers) | Value::Rgbs(numbers) => files::hash(bytemuck::cast_slice(numbers)),
                Value::String(name) | Value::NamedSpectrum(name) => files.hash_with_name(name),
                _ => files::hash(format!("{value:?}").as_bytes()),
            };
            hash = files::combine(files::combine(hash, files::hash(name.as_bytes())), value);
        }
        hash
    }
}

impl Loaded {
    /// Returns the warnings that a file with this change would add. An edit that is refused changes nothing.
    ///
    /// Render space stays where it is, unless the camera moves so far that precision would suffer. See `recentre`.
    pub fn edit(&mut self, item: Item, edit: &Edit) -> Result<Vec<Diagnostic>, LoadError> {
        self.require(item)?;
        // Clones of the scene share the scope.
        let scope = self.scope.clone();
        let mut scope = files::lock(&scope);
        let outcome = self.try_edit(item, edit, &scope);
        scope.settle();
        if outcome.is_ok() {
            self.fingerprint = files::combine(self.fingerprint, edit.hash(item, &scope.files));
        }
        outcome
    }

    /// Adds a triangle mesh in world space, as a file would after its last shape. `normals` and `uvs` may be empty.
    pub fn add_mesh(
        &mut self,
        positions: &[[f32; 3]],
        triangles: &[[u32; 3]],
        normals: &[[f32; 3]],
        uvs: &[[f32; 2]],
        material: usize,
    ) -> Result<Item, LoadError> {
        self.require(Item { kind: ItemKind::Material, index: material })?;
        let numbers = [positions.as_flattened(), normals.as_flattened(), uvs.as_flattened()];
        let mesh = Mesh {
            positions: positions.iter().copied().map(Into::into).collect(),
            normals: normals.iter().copied().map(Into::into).collect(),
            uvs: uvs.iter().copied().map(Into::into).collect(),
            triangles: triangles.into(),
            ..Mesh::default()
        };
        check_mesh(&mesh, numbers.iter().all(|numbers| numbers.iter().all(|number| number.is_finite())))?;
        let mut model = self.model.clone();
        Arc::make_mut(&mut model.shapes).push(Shape {
            form: Form::Mesh(Arc::new(mesh)),
            transform: Arc::default(),
            reversed: false,
            visible: true,
            object: None,
            attributes: SurfaceAttributes { material: MaterialId(material as u32), ..Default::default() },
            location: Default::default(),
            extent_location: Default::default(),
        });
        self.change(model, self.overrides().clone(), self.home, Diagnostics::default())?;
        let parts = numbers.map(bytemuck::cast_slice).into_iter().chain([bytemuck::cast_slice(triangles)]);
        self.fingerprint =
            parts.map(files::hash).fold(files::combine(self.fingerprint, material as u64), files::combine);
        Ok(Item { kind: ItemKind::Shape, index: self.model.shapes.len() - 1 })
    }

    fn try_edit(&mut self, item: Item, edit: &Edit, scope: &Scope) -> Result<Vec<Diagnostic>, LoadError> {
        let mut model = self.model.clone();
        let mut diagnostics = Diagnostics::default();
        match edit {
            Edit::Parameters(values) => {
                let change = Change { values, is_v3: model.version.is_v3, diagnostics: &mut diagnostics };
                set_parameters(&mut model, item, change, scope)?;
            }
            Edit::Transform(columns) => set_transform(&mut model, item, transform(*columns)?)?,
            Edit::LookAt(look_at) if item.kind == ItemKind::Camera => {
                let transform = look_at.transform(&model.camera.transform)?;
                set_transform(&mut model, item, transform)?;
            }
            Edit::LookAt(_) => return Err(lacks(item, "line of sight; give it a transform").into()),
            &Edit::Material(index) => {
                self.require(Item { kind: ItemKind::Material, index })?;
                set_material(&mut model, item, MaterialId(index as u32))?;
            }
            Edit::Visible(visible) => set_visible(&mut model, item, *visible)?,
        }
        let eye = model.camera.transform.middle();
        let has_moved = eye != self.model.camera.transform.middle();
        let home = if has_moved && self.flattener.is_too_far(eye, self.home) { eye } else { self.home };
        self.change(model, self.overrides().clone(), home, diagnostics)
    }
}

fn check_mesh(mesh: &Mesh, is_finite: bool) -> Result<()> {
    let count = mesh.positions.len();
    if let Some(index) = mesh.triangles.as_flattened().iter().find(|&&index| index as usize >= count) {
        Err(format!("index {index} is out of range: the mesh has {count} points").into())
    } else if ![mesh.normals.len(), mesh.uvs.len()].iter().all(|length| [0, count].contains(length)) {
        Err(format!("the mesh needs a normal and a uv for each of its {count} points, or none").into())
    } else if !is_finite {
        Err("the mesh has a number that is infinite or NaN".into())
    } else {
        Ok(())
    }
}

fn lacks(item: Item, what: &str) -> crate::diagnostics::Error {
    format!("{} {} has no {what}", item.kind.name(), item.index).into()
}

fn part<T: Clone>(parts: &mut Parts<T>, index: usize) -> &mut Part<T> {
    &mut Arc::make_mut(parts)[index]
}

fn set_parameters(model: &mut Model, item: Item, change: Change, scope: &Scope) -> Result<()> {
    let index = item.index;
    match item.kind {
        ItemKind::Camera => change.apply(&mut model.camera, |params| read::camera(params, scope)),
        ItemKind::Material => change.apply(part(&mut model.materials, index), |params| read::material(params, scope)),
        ItemKind::Texture => {
            let is_float = model.textures[index].value.is_float;
            change.apply(part(&mut model.textures, index), |params| read::texture(params, scope, is_float))
        }
        ItemKind::Light => change.apply(part(&mut model.lights, index), |params| read::light(params, scope)),
        ItemKind::Medium => {
            let follows_camera = model.media[index].value.follows_camera;
            change.apply(part(&mut model.media, index), |params| read::medium(params, scope, follows_camera))
        }
        ItemKind::Shape | ItemKind::Instance => {
            Err(lacks(item, "parameter that can be edited, only a transform, a material and visibility"))
        }
    }
}

fn transform(columns: [f64; 16]) -> Result<Transform> {
    let matrix = pbrt::affine(columns)?;
    inverse(matrix)
        .ok_or("the transform cannot be inverted in 32-bit numbers; to hide something, make it invisible")?;
    Ok(Transform::still(matrix))
}

fn set_transform(model: &mut Model, item: Item, transform: Transform) -> Result<()> {
    let index = item.index;
    match item.kind {
        ItemKind::Camera => Arc::make_mut(&mut model.camera).transform = transform,
        ItemKind::Texture => Arc::make_mut(part(&mut model.textures, index)).transform = transform,
        ItemKind::Light if model.lights[index].value.is_area() => {
            return Err(lacks(item, "transform; move its shapes"));
        }
        ItemKind::Light => Arc::make_mut(part(&mut model.lights, index)).transform = transform,
        ItemKind::Medium => Arc::make_mut(part(&mut model.media, index)).transform = transform,
        ItemKind::Shape => Arc::make_mut(&mut model.shapes)[index].transform = Arc::new(transform),
        ItemKind::Instance => Arc::make_mut(&mut model.instances)[index].transform = transform,
        ItemKind::Material => return Err(lacks(item, "transform")),
    }
    Ok(())
}

fn set_visible(model: &mut Model, item: Item, visible: bool) -> Result<()> {
    match item.kind {
        ItemKind::Shape if model.shapes[item.index].visible != visible => {
            Arc::make_mut(&mut model.shapes)[item.index].visible = visible
        }
        ItemKind::Instance => Arc::make_mut(&mut model.instances)[item.index].visible = visible,
        ItemKind::Shape => {}
        _ => return Err(lacks(item, "visibility; only shapes and instances do")),
    }
    Ok(())
}

fn set_material(model: &mut Model, item: Item, material: MaterialId) -> Result<()> {
    match item.kind {
        ItemKind::Shape => Arc::make_mut(&mut model.shapes)[item.index].attributes.material = material,
        ItemKind::Instance => Arc::make_mut(&mut model.instances)[item.index].material = Some(material),
        _ => return Err(lacks(item, "material; only shapes and instances do")),
    }
    Ok(())
}
