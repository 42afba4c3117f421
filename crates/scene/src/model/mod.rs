//! The scene model: what a scene holds, typed and in world space. It has neither pbrt's syntax nor a table's index.
//!
//! A clone shares everything with the original, and a change replaces the `Arc` of just what it touches. That is how
//! the flattener tells what is new. All parts that name a file share its contents.

mod camera;
mod declaration;
mod light;
mod material;
mod medium;
pub(crate) mod presets;
mod settings;
mod shape;
mod texture;
mod transform;

pub(crate) use camera::*;
pub(crate) use declaration::Declaration;
pub use declaration::Value;
pub(crate) use light::*;
pub(crate) use material::*;
pub(crate) use medium::*;
pub use settings::IntegratorKind;
pub(crate) use settings::*;
pub(crate) use shape::*;
pub(crate) use texture::*;
pub(crate) use transform::*;

use std::sync::Arc;
use whitecap_shading::sampler::Sampler;

#[derive(Clone)]
pub(crate) struct Model {
    pub camera: Part<Camera>,
    pub camera_medium: Option<MediumId>,
    pub film: Part<Film>,
    pub filter: Part<Filter>,
    pub sampler: Part<Sampler>,
    pub integrator: Part<Integrator>,
    pub version: Version,
    /// Whether the text asks for every surface to be made diffuse.
    pub force_diffuse: bool,
    /// When every motion starts and ends.
    pub times: [f32; 2],
    /// Multiplies the edge length of each displaced mesh.
    pub displacement_edge_scale: f32,

    pub textures: Parts<Texture>,
    /// The first is the default.
    pub materials: Parts<Material>,
    pub lights: Parts<Light>,
    /// The medium around each of those that are not area lights. Only light paths start in it.
    pub light_media: Arc<[Option<MediumId>]>,
    pub media: Parts<Medium>,
    /// The names of the groups of shapes that instances place.
    pub objects: Arc<Vec<String>>,
    pub shapes: Arc<Vec<Shape>>,
    pub instances: Arc<Vec<Instance>>,
}

impl Model {
    /// Frees all that a change of view does not need.
    pub fn discard_world(&mut self) {
        self.textures = Arc::default();
        self.materials = Arc::default();
        self.lights = Arc::default();
        self.media = Arc::default();
        self.objects = Arc::default();
        self.shapes = Arc::default();
        self.instances = Arc::default();
    }
}

/// The version of pbrt that the text was taken for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Version {
    pub is_v3: bool,
    /// Why, as a clause such as "it ends with WorldEnd".
    pub evidence: &'static str,
}

pub(crate) type Part<T> = Arc<Declared<T>>;
pub(crate) type Parts<T> = Arc<Vec<Part<T>>>;

macro_rules! ids {
    ($($Id:ident)*) => {$(
        /// A position in the model's list of that kind.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $Id(pub u32);

        impl $Id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(TextureId MaterialId LightId MediumId ObjectId);

/// A part of the scene, with its name, its place in the world and its place in the text.
#[derive(Clone)]
pub(crate) struct Declared<T> {
    pub name: Option<String>,
    /// It can be inverted, and only the camera's moves. Parts that have no place keep the identity.
    pub transform: Transform,
    pub declaration: Declaration,
    pub value: T,
}
