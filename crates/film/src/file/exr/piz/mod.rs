//! Decompresses PIZ, in which most skies come. The `exr` crate's decoder takes several times as long.
//!
//! A block holds 16-bit words. They were replaced by their ranks among the words that occur, each channel was put
//! through a Haar wavelet transform, and the result was Huffman coded. Damaged data gives `None`, or wrong words.

mod huffman;

/// The samples of one channel in a block.
#[derive(Clone, Copy)]
pub struct Extent {
    pub width: usize,
    pub height: usize,
    /// One for a half float, and otherwise two.
    pub words_per_sample: usize,
}

impl Extent {
    pub fn words(self) -> usize {
        self.width * self.height * self.words_per_sample
    }
}

/// The block's words: channel by channel, in each row by row, and a sample's low word first.
pub fn decompress(mut bytes: &[u8], channels: &[Extent]) -> Option<Vec<u16>> {
    let words_by_rank = read_occurring_words(&mut bytes)?;
    let _length = bytes.split_off(..4)?;
    let mut words = huffman::decode(bytes, channels.iter().map(|channel| channel.words()).sum())?;
    let mut rest = &mut words[..];
    for &extent in channels {
        let channel = rest.split_off_mut(..extent.words())?;
        for word in 0..extent.words_per_sample.min(channel.len()) {
            match words_by_rank.len() <= 1 << 14 {
                true => undo_wavelet(&mut channel[word..], extent, separate_signed),
                false => undo_wavelet(&mut channel[word..], extent, separate_modular),
            }
        }
    }
    for word in &mut words {
        *word = words_by_rank.get(usize::from(*word)).copied().unwrap_or(0);
    }
    Some(words)
}

/// From a bitmap that lacks its empty bytes at both ends. Zero always counts.
fn read_occurring_words(bytes: &mut &[u8]) -> Option<Vec<u16>> {
    let mut read_index = || Some(usize::from(u16::from_le_bytes(bytes.split_off(..2)?.try_into().ok()?)));
    let first = read_index()?;
    let end = read_index()? + 1;
    let bitmap = bytes.split_off(..end.saturating_sub(first))?;
    let occurs = |&word: &usize| bitmap[word / 8 - first] >> (word % 8) & 1 == 1;
    let words = ((8 * first).max(1)..8 * end).filter(occurs);
    std::iter::once(0).chain(words).map(|word| word.try_into().ok()).collect()
}

/// From the coarsest level to the finest. `separate` makes two values of their mean and their difference.
fn undo_wavelet(words: &mut [u16], extent: Extent, separate: impl Fn(u16, u16) -> [u16; 2]) {
    let Extent { width, height, words_per_sample } = extent;
    let index = |x: usize, y: usize| (y * width + x) * words_per_sample;
    let mut undo = |mean: usize, difference: usize| {
        [words[mean], words[difference]] = separate(words[mean], words[difference]);
    };
    for level in (0..width.min(height).ilog2()).rev() {
        let step = 1 << level;
        let (columns, rows) = (width / step, height / step);
        for y in (0..rows / 2).map(|pair| 2 * pair * step) {
            (0..columns).for_each(|column| undo(index(column * step, y), index(column * step, y + step)));
        }
        for y in (0..rows).map(|row| row * step) {
            (0..columns / 2).for_each(|pair| undo(index(2 * pair * step, y), index((2 * pair + 1) * step, y)));
        }
    }
}

/// For values of 14 bits, whose differences fit a word.
fn separate_signed(mean: u16, difference: u16) -> [u16; 2] {
    let first = mean.wrapping_add(difference & 1).wrapping_add_signed(difference.cast_signed() >> 1);
    [first, first.wrapping_sub(difference)]
}

fn separate_modular(mean: u16, difference: u16) -> [u16; 2] {
    let second = mean.wrapping_sub(difference >> 1);
    [second.wrapping_add(difference) ^ 0x8000, second]
}
