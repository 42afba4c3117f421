//! Scenes against the images that pbrt-v4 converges to.
//!
//! A suite's `cases.tsv` gives each scene's flags and three limits, which are pbrt's own errors at that sample count
//! with a margin. So a case fails on a different picture, and on about twice pbrt's noise.

use crate::sandbox::{Output, Sandbox, data};
use glam::{DVec3, UVec2, Vec3};
use whitecap_film::Image;

on_every_backend!(
    wavefront: [ignore = "a slow repeat, which .ci/run makes"],
    core, materials, textures, shapes, lights, camera, media, ptex, transport, inputs
);

macro_rules! conformance_groups {
    ($($group:ident)*) => {
        $(fn $group(backend: &str) {
            check("conformance", concat!(stringify!($group), "/"), backend);
        })*
    };
}
conformance_groups!(core materials textures shapes lights camera media ptex);

/// These take long, so the CPU's wavefront is only compared with the reference, in `bidirectional`.
fn transport(backend: &str) {
    check("conformance", if backend == "--wavefront" { "transport/uplighter" } else { "transport/" }, backend);
}

fn inputs(backend: &str) {
    check("inputs", "", backend);
    let scene = data("inputs/missing-texture/scene.pbrt");
    Output::of(Sandbox::new().command(backend).arg(scene)).exits(3).says("maps/plaster.jpg");
}

fn check(suite: &str, prefix: &str, backend: &str) {
    let folder = data(suite);
    let sandbox = Sandbox::new();
    let table = std::fs::read_to_string(folder.join("cases.tsv")).unwrap();
    let cases: Vec<_> = table.lines().skip(1).filter(|line| line.starts_with(prefix)).collect();
    assert!(!cases.is_empty());
    let failure = |case: &str| {
        let [name, scene, reference, flags, limits @ ..] = &case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let output =
            Output::of(sandbox.command(&format!("{backend} {flags} --quiet -o out.exr")).arg(folder.join(scene)));
        if output.code != Some(0) || output.stderr.contains("not finite") {
            return Some(format!("{name}: {}", output.stderr));
        }
        let errors = errors(&sandbox.image("out.exr"), &whitecap_film::file::read(&folder.join(reference)).unwrap());
        let shares: [_; 3] = std::array::from_fn(|index| errors[index] / limits[index].parse::<f64>().unwrap());
        let passed = shares.iter().all(|&share| share <= 1.0);
        (!passed).then(|| format!("{name}: the mean, tile and pixel errors take {shares:.2?} of their limits"))
    };
    let failures: Vec<_> = cases.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn average(colour: DVec3) -> f64 {
    colour.element_sum() / 3.0
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    let position = share * (values.len() - 1) as f64;
    let below = values[position as usize];
    let above = values[position.ceil() as usize];
    below + (above - below) * position.fract()
}

/// Weights that cap the reference, and its neighbours, at the lit pixels' 95th percentile, so that a lamp in view does
/// not outweigh the picture.
fn dimming(size: UVec2, reference: &[Vec3]) -> Vec<f64> {
    let (width, height) = (size.x as usize, size.y as usize);
    let brightness: Vec<_> = reference.iter().map(|colour| average(colour.abs().as_dvec3())).collect();
    let cap = quantile(brightness.iter().copied().filter(|&value| value > 0.0).collect(), 0.95);
    let around = |centre: usize, length: usize| centre.saturating_sub(1)..(centre + 2).min(length);
    let weight = |index: usize| {
        let rows = around(index / width, height).flat_map(|y| &brightness[y * width..][around(index % width, width)]);
        cap / rows.copied().fold(cap, f64::max)
    };
    (0..reference.len()).map(weight).collect()
}

/// The means of `counts` tiles each way. The first tiles take the pixels that are left over.
fn tile_means(size: UVec2, counts: UVec2, colours: &[DVec3]) -> Vec<DVec3> {
    let corner = |tile: UVec2| tile * (size / counts) + tile.min(size % counts);
    let mean = |tile: UVec2| {
        let start = corner(tile);
        let end = corner(tile + 1);
        let pixels = (start.y..end.y).flat_map(|y| (start.x..end.x).map(move |x| colours[(y * size.x + x) as usize]));
        pixels.sum::<DVec3>() / f64::from((end - start).element_product())
    };
    (0..counts.element_product()).map(|index| mean(UVec2::new(index % counts.x, index / counts.x))).collect()
}

/// The largest relative error of a channel's mean over the image, and over a 16x16 tile; and the relative squared error
/// of a pixel. The worst 0.2% of pixels are left out.
fn errors(image: &Image, reference: &Image) -> [f64; 3] {
    let size = reference.window.size;
    assert_eq!(image.window.size, size);
    assert!(image.colours().iter().all(|colour| colour.is_finite()));
    let weights = dimming(size, &reference.colours());
    let [mut image, reference] = [image, reference]
        .map(|image| Vec::from_iter(image.colours().iter().zip(&weights).map(|(c, w)| c.as_dvec3() * w)));
    let level = average(reference.iter().map(|colour| colour.abs()).sum()) / reference.len() as f64;

    let squared = |(a, b): (&DVec3, &DVec3)| average((a - b) * (a - b)) / (average(b * b) + (0.1 * level).powi(2));
    let mut squares: Vec<_> = image.iter().zip(&reference).map(squared).collect();
    let firefly = quantile(squares.clone(), 0.998);
    (0..image.len()).filter(|&index| squares[index] > firefly).for_each(|index| image[index] = reference[index]);
    squares.retain(|&square| square <= firefly);

    let worst = |counts: UVec2| {
        let tiles = tile_means(size, counts, &image).into_iter().zip(tile_means(size, counts, &reference));
        tiles.map(|(a, b)| (a - b).abs().max_element() / (average(b.abs()) + 0.05 * level)).fold(0.0, f64::max)
    };
    [worst(UVec2::ONE), worst((size / 16).max(UVec2::ONE)), squares.iter().sum::<f64>() / squares.len() as f64]
}

#[test]
fn the_measures_notice_a_change_in_brightness() {
    let reference = whitecap_film::file::read(&data("conformance/reference/core-cornell.exr")).unwrap();
    let brighter = Vec::from_iter(reference.colours().iter().map(|colour| colour * 1.1));
    let errors = errors(&Image::from_colours(reference.window.size, &brighter), &reference);
    assert!(DVec3::from(errors).abs_diff_eq(DVec3::new(0.134073, 0.243538, 0.009744), 1e-4), "{errors:?}");
}
