//! Reads PIZ's canonical Huffman code. Its symbols are words, but for the last, which repeats the word before it.

/// As many bits as one read gives. No block is large enough to need longer codes.
pub const LONGEST_CODE: usize = 57;
/// This many of the next bits nearly always tell a code's length.
const PREFIX_BITS: usize = 12;
const SYMBOLS: u32 = (1 << 16) + 1;
/// In place of a length: a byte follows, with how many more symbols than `SHORTEST_LONG_GAP` have no code.
pub const LONG_GAP: u32 = 63;
pub const SHORTEST_LONG_GAP: u32 = 6;

/// The `count` words that `bytes` hold.
#[inline(never)]
pub fn decode(bytes: &[u8], count: usize) -> Option<Vec<u16>> {
    let (header, body) = bytes.split_at_checked(20)?;
    let [first, repeat, _, coded_bits] = [0, 1, 2, 3].map(|field| u32::from_le_bytes(header.as_chunks().0[field]));
    let mut bits = Bits { bytes: body, position: 0 };
    let code = Code::new(&read_symbols_by_length(&mut bits, first, repeat)?, repeat);

    let mut bits = Bits { position: bits.position.next_multiple_of(8), ..bits };
    let end = bits.position + coded_bits as usize;
    let mut words = vec![0; count];
    let mut filled = 0;
    while filled < count && bits.position < end {
        let place = code.read(&mut bits);
        if place == code.place_of_repeat {
            let word = *words[..filled].last()?;
            let repeats = bits.read(8) as usize;
            words.get_mut(filled..filled + repeats)?.fill(word);
            filled += repeats;
        } else {
            words[filled] = *code.words.get(place)?;
            filled += 1;
        }
    }
    (filled == count && bits.position == end && end <= 8 * body.len()).then_some(words)
}

/// Each symbol's length takes six bits. The highest values stand for runs of symbols that have no code.
fn read_symbols_by_length(bits: &mut Bits, first: u32, last: u32) -> Option<Vec<Vec<u32>>> {
    let mut by_length = vec![Vec::new(); LONGEST_CODE + 1];
    let mut symbol = first;
    while symbol <= last && symbol < SYMBOLS {
        symbol += match bits.read(6) {
            0 => 1,
            gap @ 59..LONG_GAP => gap - 57,
            LONG_GAP => bits.read(8) + SHORTEST_LONG_GAP,
            length => {
                by_length.get_mut(length as usize)?.push(symbol);
                1
            }
        };
    }
    (symbol.checked_sub(1) == Some(last)).then_some(by_length)
}

/// The codes of one length count up, in the order of their symbols, from where the longer ones leave off.
pub fn first_codes(count_of_length: impl Fn(usize) -> usize) -> [u64; LONGEST_CODE + 1] {
    let mut firsts = [0; LONGEST_CODE + 1];
    for length in (0..LONGEST_CODE).rev() {
        firsts[length] = (firsts[length + 1] + count_of_length(length + 1) as u64) / 2;
    }
    firsts
}

struct Code {
    /// The symbols, by the length of their codes and then by their codes.
    words: Vec<u16>,
    place_of_repeat: usize,
    /// The first code of each length, and its place in `words`.
    firsts: [u64; LONGEST_CODE + 1],
    first_places: [usize; LONGEST_CODE + 1],
    /// For each prefix, the least length of a code that starts with it.
    least_lengths: Vec<u8>,
}

impl Code {
    fn new(by_length: &[Vec<u32>], repeat: u32) -> Self {
        let symbols = by_length.concat();
        let mut code = Self {
            words: symbols.iter().map(|&symbol| symbol as u16).collect(),
            place_of_repeat: symbols.iter().position(|&symbol| symbol == repeat).unwrap_or(usize::MAX),
            firsts: first_codes(|length| by_length[length].len()),
            first_places: std::array::from_fn(|length| by_length[..length].iter().map(Vec::len).sum()),
            least_lengths: Vec::new(),
        };
        let greatest_bits = |prefix: u64| prefix << (64 - PREFIX_BITS) | u64::MAX >> PREFIX_BITS;
        let least_length = |prefix| code.length_of(greatest_bits(prefix), 1) as u8;
        code.least_lengths = (0..1 << PREFIX_BITS).map(least_length).collect();
        code
    }

    /// Of the code that `bits` start with. The first of the longest codes is zero, which ends the search.
    #[inline]
    fn length_of(&self, bits: u64, mut length: usize) -> usize {
        while bits >> (64 - length) < self.firsts[length] {
            length += 1;
        }
        length
    }

    /// The next symbol's place in `words`.
    #[inline]
    fn read(&self, bits: &mut Bits) -> usize {
        let next = bits.peek();
        let length = self.length_of(next, self.least_lengths[(next >> (64 - PREFIX_BITS)) as usize].into());
        bits.position += length;
        self.first_places[length] + ((next >> (64 - length)) - self.firsts[length]) as usize
    }
}

/// The high bit of each byte comes first, and zeros follow the last.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    /// The next `LONGEST_CODE` bits or more, at the high end.
    #[inline]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let bytes = self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk).copied();
        u64::from_be_bytes(bytes.unwrap_or_else(|| padded(self.bytes, start))) << (self.position % 8)
    }

    #[inline]
    fn read(&mut self, count: usize) -> u32 {
        let value = self.peek() >> (64 - count);
        self.position += count;
        value as u32
    }
}

#[cold]
fn padded(bytes: &[u8], start: usize) -> [u8; 8] {
    std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
}
