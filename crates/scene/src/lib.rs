//! Internal to Whitecap, with no stable API: the pbrt scene loader.
//!
//! It turns pbrt's text and the files that it names into one flat scene, and knows no back end.

mod assemble;
pub mod camera;
pub mod colour;
mod context;
mod describe;
mod diagnostics;
mod files;
pub mod film;
mod filter;
pub mod fuzzing;
mod light;
pub mod limits;
mod material;
mod medium;
mod mesh;
mod params;
mod parse;
mod picture;
mod ply;
mod sensor;
mod settings;
mod shape;
mod spelling;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod texture;
mod upgrade;

pub(crate) use context::Loader;
pub(crate) use diagnostics::Result;
pub use diagnostics::{Diagnostic, Place, Severity};
pub(crate) use params::Params;

use glam::DMat4;
use std::path::PathBuf;
use std::sync::Arc;
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;

/// Some of a scene's text. Paths resolve against the first source's folder.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    /// Its folder is the current one.
    Stdin,
    /// `name` stands for it in messages.
    Text {
        name: String,
        text: String,
        folder: PathBuf,
    },
}

/// Called from any thread with the number of files loaded, and the number known to be needed.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// What is set here overrides the scene.
#[derive(Clone, Default)]
pub struct LoadOptions {
    pub resolution: Option<[u32; 2]>,
    /// x0, x1, y0 and y1, as fractions of the frame.
    pub crop_window: Option<[f32; 4]>,
    /// x0, x1, y0 and y1.
    pub pixel_bounds: Option<[i32; 4]>,
    pub samples_per_pixel: Option<u32>,
    pub seed: Option<u32>,
    pub max_depth: Option<u32>,
    /// A quarter of the resolution each way, and one sample.
    pub quick: bool,
    /// Warnings are errors.
    pub strict: bool,
    /// Coats are always random walks.
    pub exact_layers: bool,
    /// Multiplies the `edgelength` of displaced meshes.
    pub displacement_edge_scale: Option<f32>,
    pub disable_pixel_jitter: bool,
    pub disable_wavelength_jitter: bool,
    pub disable_texture_filtering: bool,
    pub progress: Option<Progress>,
}

pub struct Loaded {
    pub flat: FlatScene,
    pub view: View,
    pub output: film::Output,
    pub spaces: Spaces,
    /// Notes, warnings and substitutions.
    pub warnings: Vec<Diagnostic>,
    pub counts: Counts,
    /// Of the contents of every file that was read. The options are not part of it.
    pub hash: u64,
}

impl Loaded {
    /// What is rendered differently than the scene asks.
    pub fn substitutions(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().filter(|warning| warning.severity == Severity::Substitution).map(|found| &*found.message)
    }
}

/// Where the camera is when its motion starts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spaces {
    /// A translation.
    pub world_from_render: DMat4,
    /// pbrt's `worldToCamera`.
    pub camera_from_world: DMat4,
    /// pbrt's `worldToNDC`, for the cameras that are projections.
    pub ndc_from_world: Option<DMat4>,
}

/// An instance's primitives count once, however often it is placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub triangles: usize,
    pub other_shapes: usize,
    pub vertices: usize,
    pub instances: usize,
    pub materials: usize,
    pub textures: usize,
    pub lights: usize,
    pub media: usize,
}

/// Everything that was found in a scene that cannot be rendered: at least one error, and the warnings.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))]
pub struct LoadError {
    pub diagnostics: Vec<Diagnostic>,
}

/// Loads the scene that `sources` make up, in order.
pub fn load(sources: &[Source], options: &LoadOptions) -> Result<Loaded, LoadError> {
    let folder = match sources.first() {
        Some(Source::File(path)) => path.parent().map(PathBuf::from).unwrap_or_default(),
        Some(Source::Text { folder, .. }) => folder.clone(),
        _ => PathBuf::new(),
    };
    let files = Arc::new(files::Files::new(folder, options.progress.clone()));
    let mut scene = describe::Description::new(Loader { options: options.clone(), files, ..Loader::default() });
    let mut parser = parse::Parser::new(&mut scene);
    let unread = sources.iter().filter(|source| !parser.parse_source(source)).count();
    drop(parser);
    if unread == 0 {
        scene.close_blocks(Severity::Error);
        if scene.in_world {
            return assemble::assemble(scene);
        }
        scene.loader.report("the scene ends before WorldBegin".into());
    }
    Err(LoadError { diagnostics: scene.loader.diagnostics.finish() })
}
