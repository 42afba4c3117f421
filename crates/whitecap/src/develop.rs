//! From a render's sums to an image with pbrt's channels and header.

use crate::layers::{Layer, film_layers};
use crate::passes::Statistics;
use crate::settings::Settings;
use whitecap_film::{Header, Image, Precision, Sums, Window, channels};
use whitecap_scene::film::Output;
use whitecap_scene::{Loaded, Spaces};
use whitecap_shading::view::{Film, View};

/// Messages with this `log` target say that the picture may be wrong, and are shown even under `--quiet`.
pub(crate) const PICTURE: &str = "whitecap::picture";

/// How one render sees its scene, with the settings applied.
pub(crate) struct Frame {
    pub view: View,
    pub spaces: Spaces,
    pub output: Output,
    /// What is rendered differently than the scene asks, a line each.
    pub substitutions: String,
    /// See `Header::NOISE_FOOTPRINT`. Path tracing has none.
    pub noise_footprint: Option<f32>,
}

impl Frame {
    /// `seen` has the settings' overrides already.
    pub fn new(seen: &Loaded, settings: &Settings, layers: &[Layer]) -> Self {
        let mut view = seen.view;
        view.integrator.hides_sky = settings.transparent;
        view.integrator.layers = film_layers(layers, &view, seen.output.kind);
        let substitutions = seen.substitutions().collect::<Vec<_>>().join("\n");
        Self {
            noise_footprint: (view.light_paths() > 0).then_some(seen.flat.light_paths.noise_footprint),
            view,
            spaces: seen.spaces,
            output: seen.output.clone(),
            substitutions,
        }
    }
}

pub(crate) fn window(film: &Film) -> Window {
    Window { origin: film.origin, size: film.size }
}

pub(crate) fn precision(frame: &Frame) -> Precision {
    if frame.output.save_fp16 { Precision::Half } else { Precision::Float }
}

/// The most channels that the image of this view can have.
pub(crate) fn channel_count(view: &View, layers: &[Layer], is_part: bool) -> usize {
    let buckets = view.film.buckets as usize;
    let gathered = 3 * view.integrator.layers.count() as usize;
    let variances = if layers.is_empty() && gathered == 0 { 0 } else { 3 };
    let weights = if is_part { 1 + buckets + gathered / 3 } else { 0 };
    let ids = layers.iter().filter(|layer| matches!(layer, Layer::Object | Layer::Material)).count();
    3 + buckets + gathered + variances + weights + ids
}

/// The colours, and a spectral film's buckets.
pub(crate) fn develop(frame: &Frame, backend: &str, statistics: &Statistics, sums: &Sums) -> Image {
    let film = &frame.view.film;
    let header = header(frame, backend, statistics);
    let mut image = Image { resolution: film.resolution, window: window(film), channels: Vec::new(), header };
    for (name, means) in channels::COLOUR.into_iter().zip(sums.mean_channels()) {
        image.set_channel(name, precision(frame), means);
    }
    if statistics.noise.is_some() {
        image.set_channel(channels::SAMPLES, Precision::Float, sums.counts());
    }
    for bucket in 0..sums.buckets {
        image.set_channel(&bucket_name(film, bucket), precision(frame), sums.bucket_means(bucket));
    }
    image
}

/// Makes the image fit to be merged with other sample ranges: full precision, and the weight of every mean.
pub(crate) fn add_weights(image: &mut Image, film: &Film, sums: &Sums) {
    image.channels.iter_mut().for_each(|channel| channel.precision = Precision::Float);
    image.set_channel(channels::WEIGHT, Precision::Float, sums.weights());
    for bucket in 0..sums.buckets {
        image.set_channel(
            &channels::weight_of(&bucket_name(film, bucket)),
            Precision::Float,
            sums.bucket_weights(bucket),
        );
    }
}

/// By its centre, in the layout of Fichet et al., "An OpenEXR Layout for Spectral Images" (2021).
fn bucket_name(film: &Film, bucket: usize) -> String {
    let [first, last] = film.bucket_range;
    let centre = first + (last - first) * (bucket as f32 + 0.5) / film.buckets as f32;
    format!("S0.{}nm", format!("{centre:.3}").replace('.', ","))
}

fn header(frame: &Frame, backend: &str, statistics: &Statistics) -> Header {
    let mut header = Header {
        render_seconds: Some(statistics.render_time.as_secs_f32()),
        samples_per_pixel: Some(statistics.mean_samples_per_pixel().round() as u32),
        camera_from_world: Some(frame.spaces.camera_from_world.as_mat4()),
        ndc_from_world: frame.spaces.ndc_from_world.map(|matrix| matrix.as_mat4()),
        chromaticities: Some(frame.output.chromaticities),
        ..Header::default()
    };
    header.set_text("whitecap.version", env!("CARGO_PKG_VERSION"));
    header.set_text("whitecap.backend", backend);
    header.set_text(Header::SEED, frame.view.sampler.seed);
    if let Some(noise) = statistics.noise {
        header.set_text(Header::NOISE, noise);
    }
    if let Some(pixels) = frame.noise_footprint {
        header.set_text(Header::NOISE_FOOTPRINT, pixels.ceil());
    }
    if !frame.substitutions.is_empty() {
        header.set_text("whitecap.substitutions", &frame.substitutions);
    }
    if frame.view.film.buckets > 0 {
        header.set_text("spectralLayoutVersion", "1.0");
        header.set_text("emissiveUnits", "W.m^-2.sr^-1");
    }
    header
}
