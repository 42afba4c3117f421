//! What a loaded scene holds, by kind, index and name.

use crate::diagnostics::{Error, LoadError, Location, Result};
use crate::loaded::Loaded;
use crate::model::{Declaration, Declared, Form, Instance, Shape, Value};
use crate::spelling::unknown;
use std::collections::BTreeSet;
use whitecap_shading::ray::Hit;

/// The kinds of things in a scene that can be listed and edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ItemKind {
    /// There is one.
    Camera,
    /// The first is the default, which shapes have before any `Material` directive.
    Material,
    /// Float and spectrum textures alike.
    Texture,
    /// Area lights too, if a shape has them.
    Light,
    /// From `MakeNamedMedium`.
    Medium,
    /// Those in objects too.
    Shape,
    /// From `ObjectInstance`.
    Instance,
}

impl ItemKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Material => "material",
            Self::Texture => "texture",
            Self::Light => "light",
            Self::Medium => "medium",
            Self::Shape => "shape",
            Self::Instance => "instance",
        }
    }
}

/// One thing in a scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// Each kind is counted from zero, in the order in which the text first mentions them. No edit changes an index.
    pub index: usize,
}

impl Item {
    /// The scene's camera.
    pub const CAMERA: Self = Self { kind: ItemKind::Camera, index: 0 };
}

/// An item as it is now, without the overrides.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// An instance has its object's, and a mesh from a file the file's.
    pub name: Option<String>,
    /// Such as `conductor` or `sphere`.
    pub type_name: String,
    /// The file and the line of its directive.
    pub source: Option<(String, usize)>,
    /// By pbrt's names, defaults included. Shapes and instances have none that can be edited.
    pub parameters: Vec<(String, Value)>,
    /// From its own space to the world's, by columns, where its motion starts.
    pub transform: Option<[f64; 16]>,
    /// The index of a shape's, or of the one that an edit gave an instance.
    pub material: Option<usize>,
    /// The index of the light that a shape emits.
    pub area_light: Option<usize>,
    /// False for a shape or an instance that an edit hid.
    pub visible: bool,
}

impl Loaded {
    pub fn count(&self, kind: ItemKind) -> usize {
        let model = &self.model;
        match kind {
            ItemKind::Camera => 1,
            ItemKind::Material => model.materials.len(),
            ItemKind::Texture => model.textures.len(),
            ItemKind::Light => model.lights.len(),
            ItemKind::Medium => model.media.len(),
            ItemKind::Shape => model.shapes.len(),
            ItemKind::Instance => model.instances.len(),
        }
    }

    /// The one item of this kind that has this name.
    pub fn find(&self, kind: ItemKind, name: &str) -> Result<Item, LoadError> {
        self.require_model()?;
        let items = || (0..self.count(kind)).map(|index| Item { kind, index });
        let what = kind.name();
        let found: Vec<Item> = items().filter(|&item| self.name(item) == Some(name)).collect();
        let count = found.len();
        let problem = match found[..] {
            [only] => return Ok(only),
            [] => unknown(what, name, BTreeSet::from_iter(items().filter_map(|item| self.name(item)))),
            [Item { index, .. }, ..] => {
                format!("{count} items are the {what} \"{name}\"; choose one by its index, such as {index}")
            }
        };
        Err(Error::from(problem).into())
    }

    /// The shape that a ray has hit in the flat scene, and the instance that placed it.
    pub fn items_hit(&self, hit: &Hit) -> (Item, Option<Item>) {
        let (shape, instance) = self.flattener.sources_of(hit);
        (Item { kind: ItemKind::Shape, index: shape }, instance.map(|index| Item { kind: ItemKind::Instance, index }))
    }

    fn name(&self, Item { kind, index }: Item) -> Option<&str> {
        let model = &self.model;
        match kind {
            ItemKind::Material => model.materials[index].name.as_deref(),
            ItemKind::Texture => model.textures[index].name.as_deref(),
            ItemKind::Medium => model.media[index].name.as_deref(),
            ItemKind::Shape if let Form::MeshFile(file) = &model.shapes[index].form => Some(&file.name),
            ItemKind::Instance => Some(&model.objects[model.instances[index].object.index()]),
            ItemKind::Camera | ItemKind::Light | ItemKind::Shape => None,
        }
    }

    pub(crate) fn require(&self, Item { kind, index }: Item) -> Result<()> {
        self.require_model()?;
        match self.count(kind) {
            count if index < count => Ok(()),
            count => Err(format!("there is no {} {index}: the scene has {count}, counted from 0", kind.name()).into()),
        }
    }

    pub fn describe(&self, item: Item) -> Result<Description, LoadError> {
        self.require(item)?;
        let model = &self.model;
        let description = match item.kind {
            ItemKind::Camera => self.describe_part(&model.camera),
            ItemKind::Material => Description { transform: None, ..self.describe_part(&model.materials[item.index]) },
            ItemKind::Texture => self.describe_part(&model.textures[item.index]),
            ItemKind::Light if model.lights[item.index].value.is_area() => {
                Description { transform: None, ..self.describe_part(&model.lights[item.index]) }
            }
            ItemKind::Light => self.describe_part(&model.lights[item.index]),
            ItemKind::Medium => self.describe_part(&model.media[item.index]),
            ItemKind::Shape => self.describe_shape(&model.shapes[item.index]),
            ItemKind::Instance => self.describe_instance(&model.instances[item.index]),
        };
        Ok(Description { name: self.name(item).map(String::from), ..description })
    }

    fn describe_part<T>(&self, part: &Declared<T>) -> Description {
        let Declaration { kind, location, parameters, .. } = &part.declaration;
        Description {
            type_name: kind.clone(),
            source: self.source(*location),
            parameters: parameters.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
            transform: Some(part.transform.start.to_cols_array()),
            visible: true,
            ..Description::default()
        }
    }

    fn describe_shape(&self, shape: &Shape) -> Description {
        Description {
            type_name: shape.form.name().into(),
            source: self.source(shape.location),
            transform: Some(shape.transform.start.to_cols_array()),
            material: Some(shape.attributes.material.index()),
            area_light: shape.attributes.area_light.map(|light| light.index()),
            visible: shape.visible,
            ..Description::default()
        }
    }

    fn describe_instance(&self, instance: &Instance) -> Description {
        Description {
            type_name: "instance".into(),
            source: self.source(instance.location),
            transform: Some(instance.transform.start.to_cols_array()),
            material: instance.material.map(|material| material.index()),
            visible: instance.visible,
            ..Description::default()
        }
    }

    fn source(&self, location: Location) -> Option<(String, usize)> {
        (location.line > 0).then(|| (self.file_names[location.file as usize].clone(), location.line as usize))
    }
}
