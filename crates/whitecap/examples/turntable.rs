//! Loads a scene once, and renders it from a camera that circles the y axis.
//!
//!     cargo run --release --example turntable -- scene.pbrt [radius] [height] [frames]

use std::f64::consts::TAU;
use std::ops::ControlFlow;
use std::process::ExitCode;
use whitecap::{Backend, Renderer, Scene, Settings};

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: turntable scene.pbrt [radius] [height] [frames]")?;
    let mut number = |default: f64| arguments.next().map_or(Ok(default), |text| text.parse());
    let radius = number(7.0)?;
    let height = number(2.5)?;
    let frames = number(24.0)?;

    let mut renderer = Renderer::new(Scene::load(path)?, Backend::Auto)?;
    for frame in 0..frames as u32 {
        let (sin, cos) = (TAU * f64::from(frame) / frames).sin_cos();
        let eye = [radius * sin, height, -radius * cos];
        let settings = Settings::new().resolution(480, 360).look_at(eye, [0.0, height / 3.0, 0.0], [0.0, 1.0, 0.0]);
        let image = renderer.render_with_progress(&settings.samples_per_pixel(16).denoise(true), |progress| {
            eprint!("\rframe {frame}: {} of {} samples ", progress.samples_done, progress.samples_per_pixel);
            ControlFlow::Continue(())
        })?;
        image.save(format!("turntable-{frame:03}.png"))?;
    }
    eprintln!();
    Ok(())
}
