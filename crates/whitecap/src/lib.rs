//! A fast spectral path tracer for pbrt-v4 scenes, on NVIDIA GPUs and CPUs.
//!
//! Load a [`Scene`] once, give it to a [`Renderer`], and render it any number of times with other [`Settings`].
//!
//! ```no_run
//! use whitecap::{Backend, Renderer, Scene, Settings};
//!
//! let mut renderer = Renderer::new(Scene::load("scene.pbrt")?, Backend::Auto)?;
//! let image = renderer.render(&Settings::new().samples_per_pixel(64))?;
//! let [red, green, blue] = image.pixels()[0];
//! image.save("scene.exr")?;
//! # Ok::<(), whitecap::Error>(())
//! ```
//!
//! A [`Render`] takes an image one pass at a time, for previews and checkpoints. A [`Device`] chooses the card.
//! [`Scene::edit`] changes a loaded scene, and the next render redoes only what that touched.
//! Work on the CPU runs on the current `rayon` thread pool, and messages go to the `log` crate.
//!
//! The default feature `cli` builds the `whitecap` program, which renders through this same API.
#![warn(missing_docs)]

#[cfg(feature = "cli")]
mod cli;
mod denoise;
mod develop;
mod device;
mod edit;
mod engine;
mod error;
mod ids;
mod image;
mod job;
mod layers;
mod memory;
mod passes;
mod probe;
mod render;
mod renderer;
mod save;
mod scene;
mod settings;

pub use denoise::Denoiser;
pub use device::{Backend, Device, GpuOptions};
pub use error::{Error, ErrorKind};
pub use image::{Image, SaveOptions, ToneMap};
pub use layers::Layer;
pub use passes::Statistics;
pub use render::{Progress, Render};
pub use renderer::Renderer;
pub use scene::{LoadOptions, Scene};
pub use settings::Settings;
pub use whitecap_film::adaptive::NoiseProgress;
#[doc(inline)]
pub use whitecap_scene::{Description, Edit, IntegratorKind, Item, ItemKind, LookAt, Value};

/// The `whitecap` program's `main`. It is not part of the library's API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::{run_arguments, run_command_line};
