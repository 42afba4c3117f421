use super::*;
use exr::image::Image as ExrImage;
use exr::prelude::ImageAttributes;
use exr::prelude::{AnyChannel, AnyChannels, Encoding, FlatSamples, Layer, WritableImage};
use glam::{Vec3, vec3};

type Channels<'a> = &'a [(&'a str, f32)];

/// A file of 20x18 pixels, whose parts have names and constant channels.
fn file_with(encoding: Encoding, parts: &[(&str, Channels)]) -> Vec<u8> {
    let part = |&(name, channels): &(&str, Channels)| {
        let channels = channels.iter().map(|&(name, value)| AnyChannel::new(name, FlatSamples::F32(vec![value; 360])));
        let attributes = if name.is_empty() { LayerAttributes::default() } else { LayerAttributes::named(name) };
        Layer::new((20, 18), attributes, encoding, AnyChannels::sort(channels.collect()))
    };
    let image = ExrImage::from_layers(ImageAttributes::with_size((20, 18)), Vec::from_iter(parts.iter().map(part)));
    let mut bytes = Cursor::new(Vec::new());
    image.write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

fn file(parts: &[(&str, Channels)]) -> Vec<u8> {
    file_with(Encoding::SMALL_LOSSLESS, parts)
}

/// The last pixel, on which an image and a texture must agree.
fn last_colour(bytes: &[u8]) -> Vec3 {
    let colour = decode(bytes).unwrap().colours()[359];
    let Samples::Floats(floats) = texels(bytes, &within_most_pixels).unwrap().samples else { panic!("halves") };
    let texel = floats.rchunks(floats.len() / 360).next().unwrap();
    assert_eq!(Vec3::from([0, 1, 2].map(|channel| texel[channel % texel.len()])), colour);
    colour
}

fn refusal(bytes: &[u8]) -> String {
    decode(bytes).unwrap_err().to_string()
}

const ORANGE: Channels = &[("R", 1.0), ("G", 0.5), ("B", 0.25)];
const GREY: Channels = &[("R", 0.1), ("G", 0.1), ("B", 0.1)];

#[test]
fn the_picture_is_found_among_parts_and_layers() {
    let blender: Channels = &[
        ("ViewLayer.AO.R", 0.1),
        ("ViewLayer.AO.G", 0.1),
        ("ViewLayer.AO.B", 0.1),
        ("ViewLayer.Combined.R", 1.0),
        ("ViewLayer.Combined.G", 0.5),
        ("ViewLayer.Combined.B", 0.25),
        ("ViewLayer.Combined.A", 0.75),
        ("ViewLayer.Depth.Z", 9.0),
    ];
    for parts in [
        &[("depth", &[("Z", 9.0)][..]), ("picture", ORANGE)][..],
        &[("albedo", GREY), ("rgba", ORANGE)],
        &[("", blender)],
        &[("", &[("left.R", 1.0), ("left.G", 0.5), ("left.B", 0.25), ("Z", 9.0)])],
    ] {
        for encoding in [Encoding::SMALL_LOSSLESS, Encoding::FAST_LOSSLESS] {
            assert_eq!(last_colour(&file_with(encoding, parts)), vec3(1.0, 0.5, 0.25), "{parts:?}");
        }
    }
    assert_eq!(decode(&file(&[("", blender)])).unwrap().channel("A").unwrap().values[0], 0.75);
    assert_eq!(last_colour(&file(&[("depth", &[("Z", 9.0)]), ("mask", &[("M", 0.5)])])), Vec3::splat(0.5));
    assert_eq!(last_colour(&file(&[("", &[("Y", 0.5), ("A", 1.0)])])), Vec3::splat(0.5));
}

#[test]
fn layers_of_equal_standing_are_named() {
    let layers: Channels = &[("a.R", 0.0), ("a.G", 0.0), ("a.B", 0.0), ("b.R", 0.0), ("b.G", 0.0), ("b.B", 0.0)];
    assert!(refusal(&file(&[("", layers)])).contains("the layers a, b,"));
}

#[test]
fn luminance_and_chroma_give_colour() {
    let luminance = vec3(0.2126, 0.7152, 0.0722).dot(vec3(1.0, 0.5, 0.25));
    let channels = [("Y", luminance), ("RY", 1.0 / luminance - 1.0), ("BY", 0.25 / luminance - 1.0)];
    assert!(last_colour(&file(&[("", &channels)])).abs_diff_eq(vec3(1.0, 0.5, 0.25), 1e-3));
}

/// The OpenEXR library wrote these, with one sample of chroma for four pixels.
#[test]
fn subsampled_chroma_is_interpolated() {
    for bytes in
        [&include_bytes!("../../../samples/chroma-piz.exr")[..], include_bytes!("../../../samples/chroma-zips.exr")]
    {
        let colours = decode(bytes).unwrap().colours();
        for (x, y) in [(0, 0), (3, 4), (6, 17), (5, 33)] {
            let expected = vec3(0.5 + x as f32 / 16.0, 0.25 + y as f32 / 64.0, 0.125);
            assert!(colours[y * 8 + x].abs_diff_eq(expected, 0.003), "{x}, {y}: {}", colours[y * 8 + x]);
        }
    }
}

#[test]
fn compressions_that_are_lacking_are_named() {
    let mut bytes = file(&[("", ORANGE)]);
    let method = bytes.windows(24).position(|window| window == b"compression\0compression\0").unwrap() + 28;
    for (number, name) in [(10, "HTJ2K"), (11, "HTJ2K"), (12, "LJ2K"), (13, "ZSTD"), (99, "method 99")] {
        bytes[method] = number;
        assert!(refusal(&bytes).contains(name), "{}", refusal(&bytes));
    }
    assert!(refusal(include_bytes!("../../../samples/chroma-b44.exr")).contains("B44 with subsampled chroma"));
}

#[test]
fn damage_causes_no_panic() {
    let whole = include_bytes!("../../../samples/chroma-zips.exr");
    for position in 0..whole.len() {
        assert!(decode(&whole[..position]).is_err(), "cut at {position}");
        for bit in [1, 2, 128] {
            let mut damaged = whole.to_vec();
            damaged[position] ^= bit;
            if let Ok(image) = decode(&damaged) {
                assert_eq!(image.colours().len(), image.window.pixel_count());
            }
        }
    }
}

/// A PIZ file with a half and a float channel, and their values. Few distinct values take the 14-bit wavelet.
fn piz_file(width: usize, height: usize, noise: f32) -> (Vec<u8>, [Vec<f32>; 2]) {
    let random = |index: usize| (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17).wrapping_pow(3);
    let value = |index: usize| (index / 50 % 7) as f32 + noise * (random(index) >> 40) as f32;
    let floats: Vec<f32> = (0..width * height).map(value).collect();
    let halves: Vec<f16> = floats.iter().copied().map(f16::from_f32).collect();
    let values = [halves.iter().map(|half| half.to_f32()).collect(), floats.clone()];
    let channels = vec![AnyChannel::new("Y", FlatSamples::F16(halves)), AnyChannel::new("Z", FlatSamples::F32(floats))];
    let encoding = Encoding { compression: Compression::PIZ, ..Encoding::SMALL_LOSSLESS };
    let layer = Layer::new((width, height), LayerAttributes::default(), encoding, AnyChannels::sort(channels.into()));
    let mut bytes = Cursor::new(Vec::new());
    ExrImage::from_layer(layer).write().to_buffered(&mut bytes).unwrap();
    (bytes.into_inner(), values)
}

#[test]
fn piz_gives_back_what_another_encoder_was_given() {
    for (width, height, noise) in [(1, 900, 0.0), (333, 33, 0.0), (277, 59, 1e-13), (4001, 47, 2e-10)] {
        let (bytes, [halves, floats]) = piz_file(width, height, noise);
        assert!(width == 1 || bytes.len() < 5 * width * height, "{width}x{height} is not compressed");
        let image = decode(&bytes).unwrap();
        assert!(image.channel("R").unwrap().values == halves, "{width}x{height}");
        assert!(image.channel("Z").unwrap().values == floats, "{width}x{height}");
    }
}

#[test]
fn another_decoder_gives_back_what_piz_was_given() {
    use exr::prelude::{ReadChannels, ReadLayers};
    for (width, height, noise) in
        [(1, 1, 0.0), (1, 900, 0.0), (333, 33, 0.0), (9, 40, 1.0), (277, 59, 1e-13), (4001, 47, 2e-10)]
    {
        let (theirs, _) = piz_file(width, height, noise);
        let mut image = decode(&theirs).unwrap();
        image.channels.retain(|channel| channel.name == "R" || channel.name == "Z");
        image.set_channel("black", Precision::Half, vec![0.0; width * height]);
        image.round_as_stored();
        let ours = encode(&image).unwrap();
        assert!(width < 10 || ours.len() < theirs.len() * 5 / 4, "{width}x{height} takes {} bytes", ours.len());

        let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
        let read = reader.all_attributes().pedantic().from_buffered(Cursor::new(ours)).unwrap();
        for (given, read) in image.channels.iter().zip(read.layer_data.channel_data.list) {
            assert!(read.sample_data.values_as_f32().eq(given.values.iter().copied()), "{width}x{height}");
        }
    }
}

#[test]
fn damage_to_a_piz_block_causes_no_panic() {
    let (bytes, _) = piz_file(150, 32, 0.0);
    let is_refused = |&index: &usize| {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0xa5;
        decode(&damaged).is_err()
    };
    let near_either_end = (300..400).chain(bytes.len() - 300..bytes.len());
    assert!(near_either_end.filter(is_refused).count() > 20);
}
