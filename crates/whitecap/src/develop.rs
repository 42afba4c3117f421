//! From a render's sums to an image with pbrt's channels and header.

use crate::passes::Tally;
use whitecap_film::{Header, Image, Precision, Sums, Window, channels};
use whitecap_scene::Loaded;
use whitecap_shading::view::Film;

/// Messages with this `log` target say that the picture may be wrong, and are shown even under `--quiet`.
pub(crate) const PICTURE: &str = "whitecap::picture";

pub(crate) fn window(film: &Film) -> Window {
    Window { origin: film.origin, size: film.size }
}

pub(crate) fn precision(scene: &Loaded) -> Precision {
    if scene.output.save_fp16 { Precision::Half } else { Precision::Float }
}

/// The colours, and a spectral film's buckets.
pub(crate) fn develop(scene: &Loaded, backend: &str, tally: &Tally, sums: &Sums) -> Image {
    let film = &scene.view.film;
    let header = header(scene, backend, tally);
    let mut image = Image { resolution: film.resolution, window: window(film), channels: Vec::new(), header };
    image.set_triple(channels::COLOUR, precision(scene), &sums.means());
    for bucket in 0..sums.buckets {
        image.set_channel(&bucket_name(film, bucket), precision(scene), sums.bucket_means(bucket));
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

fn header(scene: &Loaded, backend: &str, tally: &Tally) -> Header {
    let mut header = Header {
        render_seconds: Some(tally.seconds as f32),
        samples_per_pixel: Some(tally.samples_per_pixel()),
        camera_from_world: Some(scene.spaces.camera_from_world.as_mat4()),
        ndc_from_world: scene.spaces.ndc_from_world.map(|matrix| matrix.as_mat4()),
        chromaticities: Some(scene.output.chromaticities),
        ..Header::default()
    };
    header.set_text("whitecap.version", env!("CARGO_PKG_VERSION"));
    header.set_text("whitecap.backend", backend);
    header.set_text("whitecap.seed", scene.view.sampler.seed);
    let substitutions: Vec<_> = scene.substitutions().collect();
    if !substitutions.is_empty() {
        header.set_text("whitecap.substitutions", substitutions.join("\n"));
    }
    if scene.view.film.buckets > 0 {
        header.set_text("spectralLayoutVersion", "1.0");
        header.set_text("emissiveUnits", "W.m^-2.sr^-1");
    }
    header
}
