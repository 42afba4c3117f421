//! Images, from a render, a file or arrays.

use crate::settings::Keywords;
use crate::{UsageError, run};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::collections::BTreeMap;
use std::path::PathBuf;
use whitecap::{Backend, LoadOptions, Renderer, Scene};
use whitecap_film::compare::{Comparison, Viewing};
use whitecap_film::{Precision, Window, channels, file, ids};

#[pyclass(frozen, module = "whitecap._native")]
pub struct Image(pub whitecap::Image);

#[pymethods]
impl Image {
    #[new]
    fn new(width: u32, height: u32, planes: Vec<(String, Bound<PyByteArray>)>) -> PyResult<Self> {
        let size = [width, height].into();
        let mut film = whitecap_film::Image { resolution: size, window: Window::whole(size), ..Default::default() };
        for (name, bytes) in planes {
            film.set_channel(&name, Precision::Float, bytemuck::pod_collect_to_vec(&bytes.to_vec()));
        }
        if film.window.pixel_count() == 0 || channels::COLOUR.iter().any(|name| film.channel(name).is_none()) {
            return Err(UsageError::new_err("an image needs at least one pixel"));
        }
        Ok(Self(whitecap::Image::from_film(film)))
    }

    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, || Ok(Self(whitecap::Image::from_film(file::read(&path)?))))
    }

    fn shape(&self) -> (u32, u32) {
        (self.0.height(), self.0.width())
    }

    fn samples_and_seconds(&self) -> (Option<u32>, Option<f32>) {
        let header = &self.0.as_film().header;
        (header.samples_per_pixel, header.render_seconds)
    }

    fn channel_names(&self) -> Vec<&str> {
        self.0.channel_names().collect()
    }

    /// These channels' values, pixel by pixel.
    fn interleaved<'py>(&self, py: Python<'py>, names: Vec<String>) -> PyResult<Bound<'py, PyByteArray>> {
        let channels: Vec<&[f32]> = names.iter().filter_map(|name| self.0.channel(name)).collect();
        PyByteArray::new_with(py, channels.iter().copied().map(size_of_val).sum(), |bytes| {
            for (offset, values) in channels.iter().enumerate() {
                let pixels = bytes.as_chunks_mut().0.chunks_exact_mut(channels.len());
                pixels.zip(*values).for_each(|(pixel, value)| pixel[offset] = value.to_ne_bytes());
            }
            Ok(())
        })
    }

    fn id_names(&self, channel: &str) -> BTreeMap<usize, String> {
        ids::names(&self.0.as_film().header, channel)
    }

    fn auto_exposure(&self, py: Python) -> PyResult<f32> {
        run(py, || Ok(self.0.auto_exposure()))
    }

    fn save(&self, py: Python, path: PathBuf, keywords: Keywords) -> PyResult<()> {
        let options = keywords.save_options()?;
        run(py, || self.0.save_with(path, &options))
    }

    fn denoised(&self, py: Python, keywords: Keywords) -> PyResult<Self> {
        let settings = keywords.settings()?;
        run(py, || {
            let nothing = Scene::from_text("WorldBegin", "", &LoadOptions::new())?;
            Renderer::new(nothing, Backend::Cpu)?.denoise(&self.0, &settings).map(Self)
        })
    }

    /// The verdict in words, and the figures of `whitecap diff --json`.
    fn diff(&self, py: Python, reference: &Self) -> PyResult<(String, String)> {
        run(py, || {
            let [image, reference] = [self, reference].map(|image| image.0.as_film().clone());
            let figures = Comparison::new(image, reference, Some(Viewing::OverExposures))?.figures;
            Ok((figures.conclusion(), serde_json::json!(figures).to_string()))
        })
    }
}
