//! OptiX's denoiser, with albedo and normal guides. It works through overlapping windows, which are smaller if memory is
//! short, so an image of any size fits on the card.

use super::{Optix, Owned};
use crate::error::Failure;
use crate::{Buffer, Device, Result};
use glam::Vec3;
use rayon::prelude::*;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use whitecap_optix_sys::{self as sys, OptixResult, function};

const KIND: &str = "denoiser";
/// The most pixels each way that the network sees at once. Full HD takes one window.
const WINDOW: usize = 1920;

pub struct Denoiser {
    denoiser: Owned<sys::OptixDenoiser_t>,
    window: usize,
}

impl Denoiser {
    /// Denoises a small image too, so that a denoiser which cannot work fails now and not after the render.
    pub fn new(device: &Device) -> Result<Self> {
        let optix = Optix::open(device)?;
        let mut handle = null_mut();
        let options = sys::OptixDenoiserOptions {
            guideAlbedo: 1,
            guideNormal: 1,
            denoiseAlpha: sys::OPTIX_DENOISER_ALPHA_MODE_COPY,
        };
        // SAFETY: the context is live, and the options are complete.
        call(&optix, |_| unsafe {
            function!(optixDenoiserCreate)(optix.handle(), sys::OPTIX_DENOISER_MODEL_KIND_AOV, &options, &mut handle)
        })?;
        // SAFETY: the context has just made it.
        let denoiser = unsafe { optix.own(handle, function!(optixDenoiserDestroy)) };
        let mut denoiser = Self { denoiser, window: WINDOW };
        let grey = [Vec3::splat(0.5); 16 * 16];
        denoiser.denoise([16, 16], &grey, &grey, &[Vec3::Z; 16 * 16])?;
        Ok(denoiser)
    }

    /// All images have `size` pixels, row by row. Normals are in world space.
    pub fn denoise(
        &mut self,
        size: [usize; 2],
        colour: &[Vec3],
        albedo: &[Vec3],
        normal: &[Vec3],
    ) -> Result<Vec<Vec3>> {
        let [width, height] = size;
        assert!(
            [colour, albedo, normal].iter().all(|image| image.len() == width * height),
            "the images differ in size"
        );
        let overlap = requirements(&self.denoiser, [self.window as u32; 2])?.overlapWindowSizeInPixels as usize;
        let set_up = |longest: usize| Network::new(&self.denoiser, size.map(|side| side.min(longest)));
        let network = largest_window(self.window, overlap, set_up)?;
        let window = network.window.map(|side| side as usize);

        if window == size {
            network.expose(colour)?;
            return network.run([colour, albedo, normal]);
        }

        // Every window gets the exposure of the whole image, or they would not match at their seams.
        let spread = |at: usize, axis: usize| at * size[axis] / window[axis];
        network.expose(&pixels(window, |x, y| colour[spread(y, 1) * width + spread(x, 0)]))?;

        let mut denoised = pixels(size, |_, _| Vec3::ZERO);
        for (top, rows) in tiles(height, window[1], overlap) {
            for (left, columns) in tiles(width, window[0], overlap) {
                let cut = |image: &[Vec3]| pixels(window, |x, y| image[(top + y) * width + left + x]);
                let output = network.run([&cut(colour), &cut(albedo), &cut(normal)])?;
                for y in rows.clone() {
                    let row = &output[(y - top) * window[0] + columns.start - left..][..columns.len()];
                    denoised[y * width..][columns.clone()].copy_from_slice(row);
                }
            }
        }
        Ok(denoised)
    }
}

/// An image from each pixel's x and y.
fn pixels([width, height]: [usize; 2], pixel: impl Fn(usize, usize) -> Vec3 + Sync) -> Vec<Vec3> {
    (0..width * height).into_par_iter().map(|index| pixel(index % width, index / width)).collect()
}

/// Tries ever smaller windows for as long as memory is short.
fn largest_window<T>(mut window: usize, overlap: usize, set_up: impl Fn(usize) -> Result<T>) -> Result<T> {
    // Nearly all of a smaller one would be overlap, which is thrown away.
    let smallest = 2 * overlap + 64;
    loop {
        match set_up(window) {
            Err(error) if error.is_out_of_memory && window > smallest => {
                window = (window * 3 / 4 / 32 * 32).max(smallest);
            }
            result => return result,
        }
    }
}

/// Along one axis: where each window starts, and the pixels kept from it, which are `overlap` from its inner edges.
fn tiles(length: usize, window: usize, overlap: usize) -> Vec<(usize, Range<usize>)> {
    assert!(window == length || window > 2 * overlap, "the denoiser's overlap fills its window");
    let mut tiles = Vec::new();
    let mut done = 0;
    while done < length {
        let start = done.saturating_sub(overlap).min(length - window);
        let end = if start + window == length { length } else { start + window - overlap };
        tiles.push((start, done..end));
        done = end;
    }
    tiles
}

fn call(optix: &Optix, call: impl FnOnce(*mut c_void) -> OptixResult) -> Result<()> {
    optix.call_explaining(call, |code, log| Failure::Denoiser { code, log }.explain(optix.device().machine()))
}

fn requirements(denoiser: &Owned<sys::OptixDenoiser_t>, [width, height]: [u32; 2]) -> Result<sys::OptixDenoiserSizes> {
    let mut sizes = sys::OptixDenoiserSizes::default();
    // SAFETY: the denoiser is live.
    call(&denoiser.optix, |_| unsafe {
        function!(optixDenoiserComputeMemoryResources)(denoiser.handle, width, height, &mut sizes)
    })?;
    Ok(sizes)
}

/// The denoiser, set up for windows of one size.
struct Network<'a> {
    denoiser: &'a Owned<sys::OptixDenoiser_t>,
    window: [u32; 2],
    state: Buffer,
    scratch: Buffer,
    /// The average colour, then the intensity.
    exposure: Buffer,
    /// Colour, albedo, normal and output.
    images: [Buffer; 4],
}

impl<'a> Network<'a> {
    fn new(denoiser: &'a Owned<sys::OptixDenoiser_t>, window: [usize; 2]) -> Result<Self> {
        let Owned { optix, handle, .. } = denoiser;
        let [width, height] = window.map(|side| side as u32);
        let sizes = requirements(denoiser, [width, height])?;
        let scratch_bytes = sizes
            .withoutOverlapScratchSizeInBytes
            .max(sizes.computeAverageColorSizeInBytes)
            .max(sizes.computeIntensitySizeInBytes);
        let alloc = |bytes| optix.device().alloc(KIND, bytes);
        let image = || alloc(window[0] * window[1] * size_of::<Vec3>());
        let state = alloc(sizes.stateSizeInBytes)?;
        let scratch = alloc(scratch_bytes)?;
        let exposure = alloc(size_of::<[f32; 4]>())?;
        let images = [image()?, image()?, image()?, image()?];
        // SAFETY: the buffers have the sizes that OptiX asked for, and last as long as this set-up is used.
        call(optix, |stream| unsafe {
            function!(optixDenoiserSetup)(
                *handle,
                stream,
                width,
                height,
                state.address(),
                state.len(),
                scratch.address(),
                scratch.len(),
            )
        })?;
        Ok(Self { denoiser, window: [width, height], state, scratch, exposure, images })
    }

    fn layers(&self) -> [sys::OptixImage2D; 4] {
        let [width, height] = self.window;
        let stride = size_of::<Vec3>() as u32;
        self.images.each_ref().map(|image| sys::OptixImage2D {
            data: image.address(),
            width,
            height,
            rowStrideInBytes: width * stride,
            pixelStrideInBytes: stride,
            format: sys::OPTIX_PIXEL_FORMAT_FLOAT3,
        })
    }

    fn params(&self) -> sys::OptixDenoiserParams {
        let hdr = self.exposure.address();
        sys::OptixDenoiserParams {
            hdrAverageColor: hdr,
            hdrIntensity: hdr + size_of::<Vec3>() as u64,
            ..Default::default()
        }
    }

    /// Takes the exposure of all later runs from a window's worth of pixels.
    fn expose(&self, colour: &[Vec3]) -> Result<()> {
        self.images[0].write(0, colour)?;
        let Owned { optix, handle, .. } = self.denoiser;
        let [image, ..] = self.layers();
        let params = self.params();
        for (measure, result) in [
            (function!(optixDenoiserComputeAverageColor), params.hdrAverageColor),
            (function!(optixDenoiserComputeIntensity), params.hdrIntensity),
        ] {
            // SAFETY: the buffers have the sizes that `new` was told.
            call(optix, |stream| unsafe {
                measure(*handle, stream, &image, result, self.scratch.address(), self.scratch.len())
            })?;
        }
        Ok(())
    }

    fn run(&self, inputs: [&[Vec3]; 3]) -> Result<Vec<Vec3>> {
        self.images.iter().zip(inputs).try_for_each(|(image, pixels)| image.write(0, pixels))?;
        let Owned { optix, handle, .. } = self.denoiser;
        let [input, albedo, normal, output] = self.layers();
        let guides = sys::OptixDenoiserGuideLayer { albedo, normal, ..Default::default() };
        let layer =
            sys::OptixDenoiserLayer { input, output, type_: sys::OPTIX_DENOISER_AOV_TYPE_BEAUTY, ..Default::default() };
        let Self { state, scratch, .. } = self;
        // SAFETY: the buffers are those of the set-up, and the images have its size.
        call(optix, |stream| unsafe {
            function!(optixDenoiserInvoke)(
                *handle,
                stream,
                &self.params(),
                state.address(),
                state.len(),
                &guides,
                &layer,
                1,
                0,
                0,
                scratch.address(),
                scratch.len(),
            )
        })?;
        optix.device().synchronize("denoising")?;
        self.images[3].read(0, inputs[0].len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{device, device_with};
    use crate::{DeviceOptions, GpuError};
    use whitecap_shading::sampler::{combine, unit_float};

    #[test]
    fn tiles_cover_each_pixel_once_and_keep_away_from_inner_edges() {
        for length in [1, 17, 1919, 1920, 1921, 3584, 3585, 8192, 65535] {
            let window = length.min(WINDOW);
            let mut done = 0;
            for (start, kept) in tiles(length, window, 128) {
                assert!(kept.start == done && start + window <= length);
                assert!(start == 0 || kept.start >= start + 128);
                assert!(start + window == length || kept.end + 128 <= start + window);
                done = kept.end;
            }
            assert_eq!(done, length);
        }
    }

    #[test]
    fn the_window_shrinks_to_the_memory_and_no_further_than_is_useful() {
        let refusal = GpuError { summary: "full".into(), details: String::new(), is_out_of_memory: true };
        let with_room_for = |room| {
            largest_window(1280, 128, |window| if window <= room { Ok(window) } else { Err(refusal.clone()) }).ok()
        };
        assert_eq!([2000, 1000, 600, 320, 319].map(with_room_for), [Some(1280), Some(960), Some(512), Some(320), None]);
    }

    /// Denoises a ramp with ±50% of noise, and returns the relative error of each pixel's green.
    fn errors(denoiser: &mut Denoiser, size: [usize; 2]) -> Vec<f32> {
        let count = size[0] * size[1];
        let truth = |i: usize| 1.0 + ((i % size[0]) + (i / size[0])) as f32 / 500.0;
        let noisy: Vec<_> =
            (0..count).map(|i| Vec3::splat(truth(i) * (0.5 + unit_float(combine(7, i as u32))))).collect();
        let denoised = denoiser.denoise(size, &noisy, &vec![Vec3::splat(0.5); count], &vec![Vec3::Z; count]).unwrap();
        denoised.iter().enumerate().map(|(i, pixel)| pixel[1] / truth(i) - 1.0).collect()
    }

    fn root_mean_square(values: impl ExactSizeIterator<Item = f32>) -> f64 {
        let count = values.len() as f64;
        (values.map(|value| f64::from(value).powi(2)).sum::<f64>() / count).sqrt()
    }

    /// The noise alone is 0.29.
    #[track_caller]
    fn assert_error_is_below(limit: f64, size: [usize; 2]) {
        let error = root_mean_square(errors(&mut Denoiser::new(&device()).unwrap(), size).into_iter());
        assert!(error < limit, "{error}");
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_tiny_image_loses_half_its_noise() {
        assert_error_is_below(0.145, [17, 5]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_huge_image_loses_nine_tenths_of_its_noise() {
        assert_error_is_below(0.029, [8192, 8192]);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn full_hd_is_denoised_within_a_memory_limit() {
        for mebibytes in [512, 128] {
            let device = device_with(&DeviceOptions { memory_limit: Some(mebibytes << 20), ..Default::default() });
            let error = root_mean_square(errors(&mut Denoiser::new(&device).unwrap(), [1920, 1080]).into_iter());
            assert!(error < 0.029, "{error} within {mebibytes} MiB");
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn windows_leave_no_seams() {
        let mut denoiser = Denoiser::new(&device()).unwrap();
        let size = [1200, 900];
        let whole = errors(&mut denoiser, size);
        denoiser.window = 512;
        let tiled = errors(&mut denoiser, size);
        // A seam would be a step between two columns that the undivided image lacks.
        let step = |image: &[f32], x: usize| root_mean_square(image.chunks(size[0]).map(|row| row[x] - row[x - 1]));
        let worst = |image: &[f32]| (16..size[0] - 16).map(|x| step(image, x)).fold(0.0, f64::max);
        assert!(worst(&tiled) < 1.5 * worst(&whole) + 1e-3, "{} against {}", worst(&tiled), worst(&whole));
    }
}
