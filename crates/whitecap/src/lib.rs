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
//! Work on the CPU runs on the current `rayon` thread pool, and messages go to the `log` crate.
#![warn(missing_docs)]

mod cli;
mod denoise;
mod develop;
mod engine;
mod error;
mod layers;
mod library;
mod passes;

pub use engine::Backend;
pub use error::{Error, ErrorKind};
pub use library::{Image, LoadOptions, Progress, Renderer, Scene, Settings};

/// The `whitecap` program's `main`. It is not part of the library's API.
#[doc(hidden)]
pub use cli::run_command_line;
