//! From a render's running sums to pixel values.

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::borrow::Cow;

/// For each pixel: Σ w·rgb (3), Σ w, Σ rgb² (3) and the number of samples; then, for each bucket of a spectral film,
/// its weighted sum and its weight.
#[derive(Clone, Debug, PartialEq)]
pub struct Sums<'a> {
    pub values: Cow<'a, [f64]>,
    pub buckets: usize,
}

const WEIGHT: usize = 3;
const SQUARES: usize = 4;
const COUNT: usize = 7;
const BUCKETS: usize = 8;

impl Sums<'_> {
    pub fn values_per_pixel(buckets: usize) -> usize {
        BUCKETS + 2 * buckets
    }

    fn map<T: Send>(&self, value: impl Fn(&[f64]) -> T + Send + Sync) -> Vec<T> {
        self.values.par_chunks_exact(Self::values_per_pixel(self.buckets)).map(value).collect()
    }

    pub fn means(&self) -> Vec<Vec3> {
        self.map(|pixel| mean(pixel).as_vec3())
    }

    /// The same, channel by channel.
    pub fn mean_channels(&self) -> [Vec<f32>; 3] {
        /// Fewer take less time than waking a thread.
        const PIXELS_PER_THREAD: usize = 1 << 16;
        let pixels = self.values.par_chunks_exact(Self::values_per_pixel(self.buckets));
        let means = pixels.with_min_len(PIXELS_PER_THREAD).map(mean);
        let (reds, (greens, blues)) = means.map(|mean| (mean.x as f32, (mean.y as f32, mean.z as f32))).unzip();
        [reds, greens, blues]
    }

    /// The variance of one sample, which is zero until a pixel has two. Over their number, it is that of the mean.
    ///
    /// It is unbiased unless the filter has negative lobes. Then the mean overshoots the samples at an edge, which turns
    /// the sign of the deviations but leaves their scale, and the weights that cancel amplify the noise.
    pub fn variances(&self) -> Vec<Vec3> {
        self.map(|pixel| {
            let count = pixel[COUNT];
            let amplification = (count * reciprocal(pixel[WEIGHT])).powi(2);
            let deviations = DVec3::from_slice(&pixel[SQUARES..]) - count * mean(pixel) * mean(pixel);
            (deviations.abs() * amplification * reciprocal((count - 1.0).max(0.0))).as_vec3().min(Vec3::MAX)
        })
    }

    pub fn weights(&self) -> Vec<f32> {
        self.map(|pixel| pixel[WEIGHT] as f32)
    }

    pub fn counts(&self) -> Vec<f32> {
        self.map(|pixel| pixel[COUNT] as f32)
    }

    pub fn bucket_means(&self, bucket: usize) -> Vec<f32> {
        self.map(|pixel| (pixel[BUCKETS + 2 * bucket] * reciprocal(pixel[BUCKETS + 2 * bucket + 1])) as f32)
    }

    pub fn bucket_weights(&self, bucket: usize) -> Vec<f32> {
        self.map(|pixel| pixel[BUCKETS + 2 * bucket + 1] as f32)
    }
}

fn mean(pixel: &[f64]) -> DVec3 {
    DVec3::from_slice(pixel) * reciprocal(pixel[WEIGHT])
}

/// A pixel with no weight is black.
pub(crate) fn reciprocal(weight: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { 1.0 / weight }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_give_means_and_variances() {
        let one_and_three = [4.0, 4.0, 0.0, 2.0, 10.0, 8.0, 0.0, 2.0, 6.0, 4.0];
        let sums = Sums { values: [one_and_three, [0.0; 10]].concat().into(), buckets: 1 };
        assert_eq!(sums.means(), [Vec3::new(2.0, 2.0, 0.0), Vec3::ZERO]);
        assert_eq!(sums.variances(), [Vec3::new(2.0, 0.0, 0.0), Vec3::ZERO]);
        assert_eq!(sums.bucket_means(0), [1.5, 0.0]);
    }

    #[test]
    fn a_pixel_that_overshoots_an_edge_has_a_variance() {
        // Red: three samples of one, and a black one in a negative lobe. Green is one throughout.
        let sums = Sums { values: vec![3.0, 2.0, 0.0, 2.0, 3.0, 4.0, 0.0, 4.0].into(), buckets: 0 };
        assert_eq!(sums.variances(), [Vec3::new(8.0, 0.0, 0.0)]);
    }
}
