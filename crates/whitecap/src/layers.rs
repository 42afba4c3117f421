//! An image's further layers: what the film must gather for them, and how their channels are made from its sums.

use crate::develop::{Frame, precision};
use glam::{DMat4, DVec3, Mat3, Vec3};
use rayon::prelude::*;
use whitecap_film::{Image, Precision, Sums, channels, display};
use whitecap_scene::film::Kind;
use whitecap_shading::transport::LayerSums;
use whitecap_shading::view::{FilmLayer, LayerSet, View};

/// What an image can hold beside its colours, with the names of its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Layer {
    /// A: the share of the pixel that surfaces cover
    Alpha,
    /// Albedo.R, G and B, of the first surface
    Albedo,
    /// Ns.X, Y and Z: its shading normal, in world space
    Normal,
    /// Z: its distance from the camera
    Depth,
    /// Variance.R, G and B, of one sample
    Variance,
    /// GuideAlbedo and GuideNormal, which see through mirrors and glass, for `whitecap denoise`
    Guides,
    /// All of these
    All,
    /// Samples: how many each pixel took. A render to a noise level always has it
    Samples,
    /// ObjectId: the instance or shape at the pixel's centre, with the names in the header
    Object,
    /// MaterialId: its material, likewise
    Material,
}

impl Layer {
    fn is_among(self, layers: &[Self]) -> bool {
        layers.contains(&self) || layers.contains(&Self::All)
    }
}

/// How many of a pixel's `taken` samples the layers need. They converge far sooner than radiance, but the edges of a
/// transparent image are clean only if its alpha has the very samples of its colours. Otherwise `enough` is a cap.
pub(crate) fn samples_needed(layers: LayerSet, taken: u32, enough: u32) -> u32 {
    match layers.count() {
        0 => 0,
        _ if layers.contains(FilmLayer::SkyVisibility) => taken,
        _ => taken.min((taken / 8).clamp(32, enough)),
    }
}

/// What a film of this kind must gather for `layers` and the view.
pub(crate) fn film_layers(layers: &[Layer], view: &View, kind: Kind) -> LayerSet {
    use FilmLayer::*;
    let needs: [(bool, &[FilmLayer]); 6] = [
        (view.integrator.hides_sky, &[SkyVisibility]),
        (Layer::Guides.is_among(layers), &[GuideAlbedo, GuideNormal]),
        (Layer::Albedo.is_among(layers), &[Albedo]),
        (Layer::Normal.is_among(layers), &[ShadingNormal]),
        (Layer::Alpha.is_among(layers) || Layer::Depth.is_among(layers), &[AlphaAndDepth]),
        (kind == Kind::GBuffer, &[Albedo, Normal, ShadingNormal, Position, AlphaAndDepth, Uv, DepthSlopes]),
    ];
    let mut set = LayerSet::default();
    for &layer in needs.iter().filter(|(needed, _)| *needed).flat_map(|(_, film_layers)| *film_layers) {
        set.insert(layer);
    }
    set
}

/// Adds the channels of `layers`, and those of a `gbuffer` film, from the sums of the colours and of the layers.
pub(crate) fn add_layers(image: &mut Image, layers: &[Layer], frame: &Frame, sums: &Sums, layer_sums: &[f64]) {
    let film = Gathered::new(frame, layer_sums);
    let precision = precision(frame);
    let is_gbuffer = frame.output.kind == Kind::GBuffer;
    if is_gbuffer || Layer::Variance.is_among(layers) {
        // Squares of radiance pass the range of a half float.
        image.set_triple(channels::VARIANCE, Precision::Float, &sums.variances());
    }
    if layers.contains(&Layer::Samples) {
        image.set_channel(channels::SAMPLES, Precision::Float, sums.counts());
    }
    if Layer::Guides.is_among(layers) {
        let albedos = film.means(FilmLayer::GuideAlbedo, |albedo| albedo.clamp(Vec3::ZERO, Vec3::ONE));
        image.set_triple(channels::GUIDE_ALBEDO, precision, &albedos);
        let normals = film.means(FilmLayer::GuideNormal, |normal| normal.clamp_length_max(1.0));
        image.set_triple(channels::GUIDE_NORMAL, precision, &normals);
    }
    if is_gbuffer || Layer::Albedo.is_among(layers) {
        let albedos = film.means(FilmLayer::Albedo, |albedo| albedo.clamp(Vec3::ZERO, Vec3::ONE));
        image.set_triple(channels::ALBEDO, precision, &albedos);
    }
    if is_gbuffer || Layer::Normal.is_among(layers) {
        image.set_triple(channels::SHADING_NORMAL, precision, &film.unit_normals(FilmLayer::ShadingNormal));
    }
    if frame.view.integrator.hides_sky {
        add_opacities(image, frame, layer_sums);
    } else if Layer::Alpha.is_among(layers) {
        image.set_channel("A", precision, film.means(FilmLayer::AlphaAndDepth, |mean| mean.x.clamp(0.0, 1.0)));
    }
    if Layer::Depth.is_among(layers) {
        image.set_channel("Z", Precision::Float, film.means_of_hits(FilmLayer::AlphaAndDepth, |mean| mean.y));
    }
    if is_gbuffer {
        add_gbuffer_geometry(image, &film, precision);
        image.set_relative_variance();
    }
}

/// The alpha of an image whose sky is hidden. Where a lens lets nothing through, it is black and opaque.
pub(crate) fn add_opacities(image: &mut Image, frame: &Frame, layer_sums: &[f64]) {
    let opacity = |mean: Vec3| if mean.y > 0.0 { (1.0 - mean.x / mean.y).clamp(0.0, 1.0) } else { 1.0 };
    image.set_channel("A", precision(frame), Gathered::new(frame, layer_sums).means(FilmLayer::SkyVisibility, opacity));
    image.header.set_text(display::TRANSPARENT, "true");
}

fn add_gbuffer_geometry(image: &mut Image, film: &Gathered, precision: Precision) {
    let to_output = |position: Vec3| film.output_from_render.transform_point3(position.as_dvec3()).as_vec3();
    image.set_triple(["P.X", "P.Y", "P.Z"], precision, &film.means_of_hits(FilmLayer::Position, to_output));
    image.set_triple(channels::NORMAL, precision, &film.unit_normals(FilmLayer::Normal));
    for (layer, [first, second]) in [(FilmLayer::Uv, ["u", "v"]), (FilmLayer::DepthSlopes, ["dzdx", "dzdy"])] {
        image.set_channel(first, precision, film.means_of_hits(layer, |mean| mean.x));
        image.set_channel(second, precision, film.means_of_hits(layer, |mean| mean.y));
    }
}

/// In a part of a render, gives weights of their own to the channels that are not plain means of all samples. A part
/// whose samples missed a pixel's surface then leaves that pixel's depth and normal alone.
pub(crate) fn add_layer_weights(image: &mut Image, frame: &Frame, sums: &Sums, layer_sums: &[f64]) {
    let film = Gathered::new(frame, layer_sums);
    let weighted: [(&[&str], FilmLayer); 3] = [
        (&["Z", "P.X", "P.Y", "P.Z", "u", "v", "dzdx", "dzdy"], FilmLayer::AlphaAndDepth),
        (&channels::NORMAL, FilmLayer::Normal),
        (&channels::SHADING_NORMAL, FilmLayer::ShadingNormal),
    ];
    let normal_matrix = film.normal_matrix();
    for (names, layer) in weighted {
        let divisor =
            |mean: Vec3| if layer == FilmLayer::AlphaAndDepth { mean.x } else { (normal_matrix * mean).length() };
        for name in names {
            if image.channel(name).is_some() {
                let weights = film.means(layer, divisor).into_iter().zip(sums.weights()).map(|(a, b)| a * b);
                image.set_channel(&channels::weight_of(name), Precision::Float, weights.collect());
            }
        }
    }
}

/// A back end's layer sums.
struct Gathered<'a> {
    layers: LayerSet,
    sums: &'a [[f64; LayerSums::LEN as usize]],
    /// To the space of the image's positions and normals.
    output_from_render: DMat4,
}

impl<'a> Gathered<'a> {
    fn new(frame: &Frame, sums: &'a [f64]) -> Self {
        let in_camera_space = frame.output.kind == Kind::GBuffer && !frame.output.gbuffer_in_world_space;
        let output_from_world = if in_camera_space { frame.spaces.camera_from_world } else { DMat4::IDENTITY };
        let output_from_render = output_from_world * frame.spaces.world_from_render;
        Self { layers: frame.view.integrator.layers, sums: sums.as_chunks().0, output_from_render }
    }

    fn pixels(&self) -> impl ParallelIterator<Item = usize> {
        (0..self.sums.len() / self.layers.count() as usize).into_par_iter()
    }

    fn mean(&self, layer: FilmLayer, pixel: usize) -> Vec3 {
        let slot = self.layers.slot(layer).expect("`film_layers` has asked for the layer");
        let [x, y, z, weight] = self.sums[pixel * self.layers.count() as usize + slot as usize];
        if weight == 0.0 { Vec3::ZERO } else { (DVec3::new(x, y, z) * weight.recip()).as_vec3() }
    }

    /// `finish` of each pixel's mean.
    fn means<T: Send>(&self, layer: FilmLayer, finish: impl Fn(Vec3) -> T + Sync) -> Vec<T> {
        self.pixels().map(|pixel| finish(self.mean(layer, pixel))).collect()
    }

    /// Likewise over the samples that met a surface, and zero where none did.
    fn means_of_hits<T: Send + Default>(&self, layer: FilmLayer, finish: impl Fn(Vec3) -> T + Sync) -> Vec<T> {
        let value = |pixel| {
            let alpha = self.mean(FilmLayer::AlphaAndDepth, pixel).x;
            if alpha > 0.0 { finish(self.mean(layer, pixel) / alpha) } else { T::default() }
        };
        self.pixels().map(value).collect()
    }

    fn normal_matrix(&self) -> Mat3 {
        Mat3::from_mat4(self.output_from_render.as_mat4()).inverse().transpose()
    }

    fn unit_normals(&self, layer: FilmLayer) -> Vec<Vec3> {
        let normal_matrix = self.normal_matrix();
        self.means(layer, |mean| (normal_matrix * mean).normalize_or_zero())
    }
}
