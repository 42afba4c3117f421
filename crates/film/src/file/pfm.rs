//! Portable float maps: three lines of text, then rows of floats from the bottom up.

use crate::{Cause, Image};
use glam::{UVec2, Vec3, uvec2};

pub fn encode(size: UVec2, colours: &[Vec3]) -> Vec<u8> {
    // A negative scale means little-endian.
    let mut bytes = format!("PF\n{} {}\n-1\n", size.x, size.y).into_bytes();
    bytes.reserve(size_of_val(colours));
    for colour in colours.rchunks(size.x as usize).flatten() {
        bytes.extend_from_slice(colour.to_array().map(f32::to_le_bytes).as_flattened());
    }
    bytes
}

pub fn decode(bytes: &[u8]) -> Result<Image, Cause> {
    let mut rest = bytes;
    let mut word = || -> Result<&str, Cause> {
        let text = rest.trim_ascii_start();
        let end = text.iter().position(u8::is_ascii_whitespace).ok_or("its header is cut off")?;
        rest = &text[end + 1..];
        Ok(std::str::from_utf8(&text[..end])?)
    };
    let channel_count = match word()? {
        "PF" => 3,
        "Pf" => 1,
        _ => return Err("it does not start with PF or Pf".into()),
    };
    let (size, scale) = (uvec2(word()?.parse()?, word()?.parse()?), word()?.parse::<f32>()?);
    let length = u128::from(size.x) * u128::from(size.y) * 4 * channel_count as u128;
    if length == 0 || length > rest.len() as u128 {
        return Err(format!("it does not hold the {}x{} pixels that its header claims", size.x, size.y).into());
    }
    // Counting from the end also copes with a header whose lines end in CRLF.
    let (words, _) = rest[rest.len() - length as usize..].as_chunks();
    let float = |word| scale.abs() * if scale < 0.0 { f32::from_le_bytes(word) } else { f32::from_be_bytes(word) };
    let pixels = words.rchunks(size.x as usize * channel_count).flat_map(|row| row.chunks(channel_count));
    let colours: Vec<_> = pixels.map(|pixel| Vec3::from([0, 1, 2].map(|c| float(pixel[c % channel_count])))).collect();
    Ok(Image::from_colours(size, &colours))
}
