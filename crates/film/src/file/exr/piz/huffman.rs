//! PIZ's canonical Huffman code. Its symbols are words, but for the last, which repeats the word before it.

/// As many bits as one read gives. No block is large enough to need longer codes.
const LONGEST_CODE: usize = 57;
/// This many of the next bits nearly always tell a code's length.
const PREFIX_BITS: usize = 12;
const SYMBOLS: u32 = (1 << 16) + 1;

/// The `count` words that `bytes` hold.
pub fn decode(bytes: &[u8], count: usize) -> Option<Vec<u16>> {
    let (header, body) = bytes.split_at_checked(20)?;
    let [first, repeat, _, coded_bits] = [0, 1, 2, 3].map(|field| u32::from_le_bytes(header.as_chunks().0[field]));
    let mut bits = Bits { bytes: body, position: 0 };
    let code = Code::new(read_symbols_by_length(&mut bits, first, repeat)?);

    bits.position = bits.position.next_multiple_of(8);
    let end = bits.position + coded_bits as usize;
    let mut words = Vec::with_capacity(count);
    while words.len() < count {
        let symbol = code.read(&mut bits)?;
        if symbol == repeat {
            let word = *words.last()?;
            words.resize(words.len() + bits.read(8) as usize, word);
        } else {
            words.push(symbol as u16);
        }
        if bits.position > end {
            return None;
        }
    }
    (words.len() == count && bits.position == end && end <= 8 * body.len()).then_some(words)
}

/// Each symbol's length takes six bits. The highest values stand for runs of symbols that have no code.
fn read_symbols_by_length(bits: &mut Bits, first: u32, last: u32) -> Option<Vec<Vec<u32>>> {
    let mut by_length = vec![Vec::new(); LONGEST_CODE + 1];
    let mut symbol = first;
    while symbol <= last && symbol < SYMBOLS {
        symbol += match bits.read(6) {
            0 => 1,
            run @ 59..63 => run - 57,
            63 => bits.read(8) + 6,
            length => {
                by_length.get_mut(length as usize)?.push(symbol);
                1
            }
        };
    }
    (symbol.checked_sub(1) == Some(last)).then_some(by_length)
}

/// The codes of one length count up, in the order of their symbols, from where the longer ones leave off.
struct Code {
    by_length: Vec<Vec<u32>>,
    /// The first code of each length.
    firsts: [u64; LONGEST_CODE + 1],
    /// For each prefix, the least length of a code that starts with it.
    least_lengths: Vec<u8>,
}

impl Code {
    fn new(by_length: Vec<Vec<u32>>) -> Self {
        let mut firsts = [0; LONGEST_CODE + 1];
        for length in (0..LONGEST_CODE).rev() {
            firsts[length] = (firsts[length + 1] + by_length[length + 1].len() as u64) / 2;
        }
        let mut code = Self { by_length, firsts, least_lengths: Vec::new() };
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

    #[inline]
    fn read(&self, bits: &mut Bits) -> Option<u32> {
        let next = bits.peek();
        let length = self.length_of(next, self.least_lengths[(next >> (64 - PREFIX_BITS)) as usize].into());
        bits.position += length;
        self.by_length[length].get(((next >> (64 - length)) - self.firsts[length]) as usize).copied()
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
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let padded = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded)) << (self.position % 8)
    }

    #[inline]
    fn read(&mut self, count: usize) -> u32 {
        let value = self.peek() >> (64 - count);
        self.position += count;
        value as u32
    }
}
