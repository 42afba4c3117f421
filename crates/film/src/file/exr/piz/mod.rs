//! PIZ, in which most skies come and our images are written. The `exr` crate takes several times as long, each way.
//!
//! A block holds 16-bit words. They were replaced by their ranks among the words that occur, each channel was put
//! through a Haar wavelet transform, and the result was Huffman coded. Damaged data gives `None`, or wrong words.

mod decode;
mod encode;
mod wavelet;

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
    let mut words = decode::decode(bytes, channels.iter().map(|channel| channel.words()).sum())?;
    for_each_channel(&mut words, channels, |words, extent| wavelet::undo(words, extent, words_by_rank.len()));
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

/// The reverse of `decompress`.
pub fn compress(mut words: Vec<u16>, channels: &[Extent]) -> Vec<u8> {
    const WORDS: usize = 1 << 16;
    let mut occurs = vec![false; WORDS];
    words.iter().for_each(|&word| occurs[usize::from(word)] = true);
    let mut bitmap = [0u8; WORDS / 8];
    let mut ranks = vec![0; WORDS];
    let mut last_rank = 0;
    for word in (1..WORDS).filter(|&word| occurs[word]) {
        bitmap[word / 8] |= 1 << (word % 8);
        last_rank += 1;
        ranks[word] = last_rank;
    }
    words.iter_mut().for_each(|word| *word = ranks[usize::from(*word)]);
    for_each_channel(&mut words, channels, |words, extent| wavelet::apply(words, extent, usize::from(last_rank) + 1));

    let first = bitmap.iter().position(|&byte| byte != 0).unwrap_or(0);
    let last = bitmap.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    let ends = [first, last].map(|index| (index as u16).to_le_bytes());
    let coded = encode::encode(&words);
    [ends.as_flattened(), &bitmap[first..=last], &(coded.len() as u32).to_le_bytes(), &coded].concat()
}

fn for_each_channel(mut words: &mut [u16], channels: &[Extent], transform: impl Fn(&mut [u16], Extent)) {
    for &extent in channels {
        transform(words.split_off_mut(..extent.words()).expect("the words are those of the channels"), extent);
    }
}
