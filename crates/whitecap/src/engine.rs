//! A back end with its scene: the one place where each is made, and where the CPU takes over from a GPU.

use crate::device::{Backend, Device};
use crate::error::{Error, Result};
use whitecap_cpu::{Cpu, Method};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::{self, BackendError};

/// Room for OptiX's denoiser, which takes smaller windows if memory is short.
const DENOISER_BYTES: u64 = 2 << 30;

pub(crate) struct Engine {
    pub backend: Box<dyn backend::Backend>,
    pub device: Device,
    /// What was chosen in the end, so never `Auto` or `Gpu`.
    pub kind: Backend,
    /// For people: the back end, its tracer and its hardware.
    pub name: String,
    /// The scene, for the CPU to take over, until an image has been begun: only then is a GPU known to work.
    spare: Option<FlatScene>,
}

impl Engine {
    /// A GPU compiles for the `first_view` while it builds.
    pub fn new(device: &Device, flat: &FlatScene, first_view: Option<&View>) -> Result<Self> {
        let backend: Box<dyn backend::Backend> = match &device.gpu {
            Some(gpu) => match whitecap_gpu::Renderer::new(gpu.clone(), flat, device.backend.tracer(), first_view) {
                Ok(renderer) => Box::new(renderer),
                Err(why) => return Self::new(&device.fallback(Error::gpu(why))?, flat, None),
            },
            None if device.backend == Backend::Cpu => Box::new(Cpu::new(flat, Method::Reference)),
            None => Box::new(Cpu::new(flat, Method::Wavefront)),
        };
        let kind = kind_of(&*backend, device);
        Ok(Self { backend, device: device.clone(), kind, name: describe(kind, device), spare: Some(flat.clone()) })
    }

    /// Follows the scene's changes. Tables that it shares with the last one cost nothing.
    pub fn update(&mut self, flat: &FlatScene) -> Result<()> {
        self.spare = self.spare.take().map(|_| flat.clone());
        self.backend.update(flat).map(drop).map_err(|cause| self.failure(cause))
    }

    /// Starts an image, from nothing or from earlier `sums`.
    pub fn begin(&mut self, view: &View, sums: Option<&[f64]>) -> Result<()> {
        let spare = self.spare.take();
        let Err(cause) = self.backend.begin(view, sums) else {
            // The CUDA tracer may have taken over from OptiX.
            self.kind = kind_of(&*self.backend, &self.device);
            self.name = describe(self.kind, &self.device);
            return Ok(());
        };
        let why = self.failure(cause);
        let Some(flat) = spare else { return Err(why) };
        *self = Self::new(&self.device.fallback(why)?, &flat, None)?;
        self.begin(view, sums)
    }

    /// Gives up the last image's wavefront if the card is short of memory. Otherwise the next image uses it again.
    pub fn make_room_for_denoiser(&mut self) {
        if !self.has_room_for_denoiser() {
            self.backend.release();
        }
    }

    pub fn has_room_for_denoiser(&self) -> bool {
        self.device.gpu.as_ref().is_none_or(|gpu| gpu.free_memory().unwrap_or(0) >= DENOISER_BYTES)
    }

    /// Names whatever decides how sums and products are rounded. The CPU's two back ends round alike.
    pub fn arithmetic(&self) -> String {
        let version = env!("CARGO_PKG_VERSION");
        match self.device.driver().filter(|_| self.on_gpu()) {
            Some(driver) => format!("{version}, {}, driver {driver}", self.name),
            None => format!("{version}, {} {}", std::env::consts::ARCH, std::env::consts::OS),
        }
    }

    pub fn on_gpu(&self) -> bool {
        self.device.gpu.is_some()
    }

    pub fn failure(&self, cause: BackendError) -> Error {
        if self.on_gpu() { Error::gpu(cause) } else { Error::other(cause) }
    }
}

fn kind_of(backend: &dyn backend::Backend, device: &Device) -> Backend {
    match backend.tracer_name() {
        Some("optix") => Backend::GpuOptix,
        Some(_) => Backend::GpuCuda,
        None if device.backend == Backend::Cpu => Backend::Cpu,
        None => Backend::Wavefront,
    }
}

fn describe(kind: Backend, device: &Device) -> String {
    let threads = || format!("{} threads", rayon::current_num_threads());
    let hardware = device.card().map_or_else(threads, String::from);
    let backend = match kind {
        Backend::Cpu => "CPU reference",
        Backend::Wavefront => "CPU wavefront",
        Backend::GpuOptix => "GPU, optix tracer",
        _ => "GPU, cuda tracer",
    };
    format!("{backend} ({hardware})")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LoadOptions, Renderer, Scene, Settings};
    use std::borrow::Cow;
    use whitecap_shading::scene::Rebuilt;
    use whitecap_wavefront::backend::{Pass, PassReport};

    struct Broken;

    impl backend::Backend for Broken {
        fn update(&mut self, _: &FlatScene) -> Result<Rebuilt, BackendError> {
            Ok(Rebuilt::Nothing)
        }

        fn release(&mut self) {}

        fn begin(&mut self, _: &View, _: Option<&[f64]>) -> Result<(), BackendError> {
            Err("the PTX is refused".into())
        }

        fn choose_pixels(&mut self, _: &[u32]) -> Result<(), BackendError> {
            unreachable!()
        }

        fn pass(&mut self, _: &Pass) -> Result<PassReport, BackendError> {
            unreachable!()
        }

        fn train(&mut self, _: &whitecap_wavefront::curriculum::Step) -> Result<PassReport, BackendError> {
            unreachable!()
        }

        fn sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
            unreachable!()
        }

        fn layer_sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
            unreachable!()
        }

        fn time_stages(&mut self, _: bool) {}
    }

    fn broken_renderer(asked_for: Backend) -> Renderer {
        let scene = Scene::from_text(r#"WorldBegin LightSource "infinite""#, ".", &LoadOptions::new()).unwrap();
        let mut renderer = Renderer::new(scene, Backend::Cpu).unwrap();
        renderer.engine.backend = Box::new(Broken);
        renderer.engine.device.backend = asked_for;
        renderer
    }

    #[test]
    fn the_cpu_takes_over_only_under_auto() {
        let settings = Settings::new().resolution(1, 1).samples_per_pixel(256);
        assert_eq!(broken_renderer(Backend::Gpu).render(&settings).unwrap_err().to_string(), "the PTX is refused");

        let mut renderer = broken_renderer(Backend::Auto);
        let sky = glam::Vec3::from(renderer.render(&settings).unwrap().pixels()[0]);
        assert!(sky.abs_diff_eq(glam::Vec3::ONE, 0.05), "{sky}");
        assert_eq!(renderer.backend(), Backend::Wavefront);
    }
}
