//! Reads the channels of one part of a file, block by block.
//!
//! The `exr` crate's own reader refuses a file with a deep part or a subsampled channel, though it can decompress them.

use super::piz;
use crate::Cause;
use exr::block::chunk::{Chunk, CompressedBlock, TileCoordinates};
use exr::meta::MetaData;
use exr::meta::attribute::ChannelDescription;
use exr::meta::header::Header;
use exr::prelude::{Compression, IntegerBounds, Sample, SampleType, Vec2, f16};
use rayon::prelude::*;
use std::sync::Mutex;

const ODD_SAMPLING: &str = "its channels are subsampled in a way that Whitecap does not read";
const DAMAGED: &str = "it is damaged or cut off";

/// A file whose headers have been read.
pub(super) struct File<'a> {
    pub meta: MetaData,
    bytes: &'a [u8],
    /// Where each block of each part starts.
    offsets: &'a [[u8; 8]],
}

/// One channel, as it is stored.
pub(super) struct Plane {
    pub channel: ChannelDescription,
    /// In samples, of which a subsampled channel has fewer than there are pixels.
    pub size: Vec2<usize>,
    bytes: Vec<u8>,
}

/// The rows of a plane, which threads fill a block at a time.
type SharedRows<'a> = Vec<Mutex<&'a mut [u8]>>;

impl Plane {
    pub fn of_floats(size: Vec2<usize>, values: &[f32]) -> Self {
        Self {
            channel: ChannelDescription::named("", SampleType::F32),
            size,
            bytes: bytemuck::cast_slice(values).into(),
        }
    }

    pub fn is_half(&self) -> bool {
        self.channel.sample_type == SampleType::F16
    }

    #[inline]
    pub fn sample(&self, index: usize) -> Sample {
        match self.channel.sample_type {
            SampleType::F16 => f16::from_ne_bytes(self.bytes.as_chunks().0[index]).into(),
            SampleType::F32 => f32::from_ne_bytes(self.bytes.as_chunks().0[index]).into(),
            SampleType::U32 => u32::from_ne_bytes(self.bytes.as_chunks().0[index]).into(),
        }
    }

    pub fn floats(&self) -> Vec<f32> {
        (0..self.size.area()).into_par_iter().map(|index| self.sample(index).to_f32()).collect()
    }

    fn shared_rows(&mut self) -> SharedRows<'_> {
        self.bytes.chunks_mut(self.size.x() * self.channel.sample_type.bytes_per_sample()).map(Mutex::new).collect()
    }

    /// One sample for each pixel, by linear interpolation. A stored sample lies on the first pixel that it stands for.
    fn at_every_pixel(self) -> Self {
        let sampling = self.channel.sampling;
        if sampling == Vec2(1, 1) {
            return self;
        }
        let size = self.size * sampling;
        let stored = |x: usize, y: usize| {
            self.sample(y.min(self.size.y() - 1) * self.size.x() + x.min(self.size.x() - 1)).to_f32()
        };
        let blend = |from: f32, to: f32, at: usize, step: usize| from + (to - from) * (at % step) as f32 / step as f32;
        let value = |index: usize| {
            let (x, y) = (index % size.x(), index / size.x());
            let (column, row) = (x / sampling.x(), y / sampling.y());
            let [upper, lower] =
                [row, row + 1].map(|row| blend(stored(column, row), stored(column + 1, row), x, sampling.x()));
            blend(upper, lower, y, sampling.y())
        };
        let mut plane = Self::of_floats(size, &(0..size.area()).into_par_iter().map(value).collect::<Vec<_>>());
        plane.channel.name = self.channel.name;
        plane
    }
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Cause> {
        let mut rest = bytes;
        let meta =
            MetaData::read_from_buffered(&mut rest, false).map_err(|cause| match lacking_compression(bytes) {
                Some(refusal) => refusal,
                None => Cause::from(cause),
            })?;
        Ok(Self { meta, bytes, offsets: rest.as_chunks().0 })
    }

    /// The largest level of those channels of a flat part that are `wanted`, with a sample for each pixel.
    pub fn planes(&self, part: usize, wanted: impl Fn(&ChannelDescription) -> bool) -> Result<Vec<Plane>, Cause> {
        let header = &self.meta.headers[part];
        validate(header)?;
        let first = self.meta.headers[..part].iter().map(|header| header.chunk_count).sum::<usize>();
        let offsets = self.offsets.get(first..first + header.chunk_count).ok_or(DAMAGED)?;
        let tiles = header.blocks_increasing_y_order().map(|tile| tile.location).zip(offsets);
        let tiles: Vec<_> = tiles.filter(|(tile, _)| tile.is_largest_resolution_level()).collect();

        let blank = |channel: &ChannelDescription| {
            let size = channel.subsampled_resolution(header.layer_size);
            Plane {
                channel: channel.clone(),
                size,
                bytes: vec![0; size.area() * channel.sample_type.bytes_per_sample()],
            }
        };
        let mut planes: Vec<_> =
            header.channels.list.iter().map(|channel| wanted(channel).then(|| blank(channel))).collect();
        let shared: Vec<_> = planes.iter_mut().map(|plane| plane.as_mut().map(Plane::shared_rows)).collect();
        let read = |&(tile, offset): &(_, &[u8; 8])| self.read_block(part, tile, u64::from_le_bytes(*offset), &shared);
        tiles.par_iter().with_max_len(1).try_for_each(read)?;
        Ok(planes.into_iter().flatten().map(Plane::at_every_pixel).collect())
    }

    fn read_block(
        &self,
        part: usize,
        tile: TileCoordinates,
        offset: u64,
        planes: &[Option<SharedRows>],
    ) -> Result<(), Cause> {
        let header = &self.meta.headers[part];
        let mut stored = self.bytes.get(offset as usize..).ok_or(DAMAGED)?;
        let chunk = Chunk::read(&mut stored, &self.meta).map_err(|_| DAMAGED)?;
        if chunk.layer_index != part || header.get_block_data_indices(&chunk.compressed_block).ok() != Some(tile) {
            return Err(DAMAGED.into());
        }
        let compressed = match chunk.compressed_block {
            CompressedBlock::ScanLine(block) => block.compressed_pixels_le,
            CompressedBlock::Tile(block) => block.compressed_pixels_le,
            _ => return Err(DAMAGED.into()),
        };

        let bounds = header.get_absolute_block_pixel_coordinates(tile)?;
        let mut rows: Vec<Row> = rows(bounds, header).collect();
        let length: usize = rows.iter().map(|row| row.length).sum();
        // A block that would have grown is stored as it is.
        if header.compression == Compression::PIZ && compressed.len() != length {
            let extents: Vec<_> = header.channels.list.iter().map(|channel| extent(channel, bounds)).collect();
            let words = piz::decompress(&compressed, &extents).ok_or(DAMAGED)?;
            rows.sort_by_key(|row| row.channel);
            return copy_rows(bytemuck::cast_slice(&words), &rows, planes);
        }

        // The `exr` crate takes a block's length from the bytes per pixel, which subsampling lowers.
        if !length.is_multiple_of(bounds.size.area()) {
            return Err(ODD_SAMPLING.into());
        }
        let mut header = header.clone();
        header.channels.bytes_per_pixel = length / bounds.size.area();
        copy_rows(
            &header.compression.decompress_image_section_from_le(&header, compressed, bounds, false)?,
            &rows,
            planes,
        )
    }
}

fn extent(channel: &ChannelDescription, bounds: IntegerBounds) -> piz::Extent {
    let Vec2(width, height) = channel.subsampled_resolution(bounds.size);
    piz::Extent { width, height, words_per_sample: channel.sample_type.bytes_per_sample() / 2 }
}

/// One channel's samples in one row of a block.
struct Row {
    channel: usize,
    /// In the channel's plane.
    y: usize,
    /// In bytes, within that row of the plane.
    start: usize,
    length: usize,
}

/// Row by row, and in each row channel by channel.
fn rows(bounds: IntegerBounds, header: &Header) -> impl Iterator<Item = Row> {
    let (left, top) = (bounds.position.x() as usize, bounds.position.y() as usize);
    (top..top + bounds.size.y()).flat_map(move |y| {
        let channels = header.channels.list.iter().enumerate();
        channels.filter(move |(_, channel)| y.is_multiple_of(channel.sampling.y())).map(move |(index, channel)| {
            let bytes = |pixels: usize| pixels / channel.sampling.x() * channel.sample_type.bytes_per_sample();
            Row { channel: index, y: y / channel.sampling.y(), start: bytes(left), length: bytes(bounds.size.x()) }
        })
    })
}

/// `bytes` holds the `rows` one after another.
fn copy_rows(mut bytes: &[u8], rows: &[Row], planes: &[Option<SharedRows>]) -> Result<(), Cause> {
    for &Row { channel, y, start, length } in rows {
        let samples = bytes.split_off(..length).ok_or(DAMAGED)?;
        if let Some(plane) = &planes[channel] {
            plane[y].lock().expect("copying does not panic")[start..][..length].copy_from_slice(samples);
        }
    }
    Ok(())
}

fn validate(header: &Header) -> Result<(), Cause> {
    let size = header.layer_size;
    if size.area() == 0 {
        return Err("it has no pixels".into());
    }
    let mut unsampled = header.clone();
    for channel in unsampled.channels.list.iter_mut().filter(|channel| channel.sampling != Vec2(1, 1)) {
        let Vec2(across, down) = std::mem::replace(&mut channel.sampling, Vec2(1, 1));
        let fits = across <= 2 && down <= 2 && size.x().is_multiple_of(across) && size.y().is_multiple_of(down);
        if !fits || header.blocks.has_tiles() {
            return Err(ODD_SAMPLING.into());
        }
        if matches!(header.compression, Compression::B44 | Compression::B44A) {
            return Err(refusal("B44 with subsampled chroma"));
        }
    }
    if matches!(header.compression, Compression::HTJ2K256 | Compression::HTJ2K32) {
        return Err(refusal("HTJ2K"));
    }
    Ok(unsampled.validate(false, &mut false, false)?)
}

/// The `exr` crate cannot read a header that names a method newer than it knows.
fn lacking_compression(bytes: &[u8]) -> Option<Cause> {
    const ATTRIBUTE: &[u8] = b"compression\0compression\0\x01\0\0\0";
    let mut methods = bytes.windows(ATTRIBUTE.len() + 1).filter_map(|window| window.strip_prefix(ATTRIBUTE));
    methods.find_map(|method| match method[0] {
        0..12 => None,
        12 => Some(refusal("LJ2K")),
        13 => Some(refusal("ZSTD")),
        number => Some(refusal(&format!("method {number}"))),
    })
}

fn refusal(compression: &str) -> Cause {
    format!("Whitecap does not read its compression, {compression}; save it again with ZIP or PIZ").into()
}
