//! The image in progress on the CPU.

use whitecap_shading::transport::PixelSums;
use whitecap_shading::view::View;
use whitecap_wavefront::backend::{BackendError, check_sums};

#[derive(Default)]
pub struct Canvas {
    pub view: View,
    pub sums: Vec<f64>,
}

impl Canvas {
    pub fn new(view: &View, earlier: Option<&[f64]>) -> Result<Self, BackendError> {
        let len = check_sums(view, earlier)?;
        let mut sums = Vec::new();
        sums.try_reserve_exact(len).map_err(|_| {
            format!("not enough memory for the film's {} MiB; lower the resolution or render a crop window", len >> 17)
        })?;
        sums.extend_from_slice(earlier.unwrap_or_default());
        sums.resize(len, 0.0);
        Ok(Self { view: *view, sums })
    }

    /// Sums for each pixel.
    pub fn stride(&self) -> usize {
        PixelSums::stride(&self.view.film) as usize
    }

    /// Pixels for each task: about `samples` in all, but few enough to keep every thread busy to the end.
    pub fn pixels_per_task(&self, samples_per_pixel: usize, samples: usize) -> usize {
        let fair_share = self.view.film.pixel_count() as usize / (16 * rayon::current_num_threads());
        (samples / samples_per_pixel.max(1)).min(fair_share).max(1)
    }
}
