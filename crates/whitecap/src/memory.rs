//! The host's memory that an image takes. It is set aside before the first sample, so that no render is lost at its end.

use crate::error::{Error, Result};
use std::sync::LazyLock;
use std::thread::available_parallelism;
use whitecap_film::Sums;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::layer_sum_count;

/// For each pixel: a layer on its way from the sums into three channels.
const DEVELOPING_BYTES: usize = 12;
/// For each pixel: a denoiser's inputs, outputs and two working copies.
const DENOISING_BYTES: usize = 160;
/// A channel is held as it is, as the encoder's copy, and compressed in a buffer that grows by doubling.
const COPIES_WHILE_SAVING: usize = 4;
/// The EXR encoder has tables and blocks on every thread.
static ENCODER_BYTES: LazyLock<usize> = LazyLock::new(|| (6 << 20) * available_parallelism().map_or(1, usize::from));
/// Below this, setting memory aside would take longer than some renders do, and a failure would lose little.
const FEWEST_PIXELS_TO_RESERVE: u32 = 1 << 18;

pub(crate) struct Needs {
    /// The sums of the colours and of the layers. A GPU holds them until the image is made.
    pub film: usize,
    /// What making, denoising and saving the image take beyond that, at their peak.
    pub image: usize,
}

impl Needs {
    pub fn of(view: &View, channels: usize, denoised: bool) -> Self {
        let pixels = view.film.pixel_count() as usize;
        let sums = pixels * Sums::values_per_pixel(view.film.buckets as usize) + layer_sum_count(view);
        let film = sums * size_of::<f64>();
        let image = pixels * channels * size_of::<f32>();
        // The film is gone by the time that the image is denoised or saved.
        let developing = film + image + pixels * DEVELOPING_BYTES;
        let denoising = if denoised { image + pixels * DENOISING_BYTES } else { 0 };
        let saving = image * COPIES_WHILE_SAVING;
        Self { film, image: developing.max(denoising).max(saving) - film }
    }
}

/// Holds memory until the image needs it.
#[derive(Default)]
pub(crate) struct Reserve {
    bytes: usize,
    held: Vec<u8>,
}

impl Reserve {
    /// On the CPU, the back end has its film already.
    pub fn new(view: &View, needs: &Needs, on_gpu: bool) -> Result<Self> {
        if view.film.pixel_count() < FEWEST_PIXELS_TO_RESERVE {
            return Ok(Self::default());
        }
        let bytes = needs.image + *ENCODER_BYTES + if on_gpu { needs.film } else { 0 };
        let mut held = Vec::new();
        if held.try_reserve_exact(bytes).is_err() {
            return Err(Error::other(format!(
                "not enough memory for the {} MiB of the film and the image; lower the resolution or render a crop window",
                (needs.film + needs.image) >> 20
            )));
        }
        // A container's limit counts only the pages that are written. Beside a GPU, writing them would take too long.
        if !on_gpu {
            held.resize(needs.image, 1);
        }
        Ok(Self { bytes, held: std::hint::black_box(held) })
    }

    /// Frees the memory while `work` runs.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.held = Vec::new();
        let result = work();
        // If the caller has taken it meanwhile, the render may as well go on.
        let _ = self.held.try_reserve_exact(self.bytes);
        result
    }
}
