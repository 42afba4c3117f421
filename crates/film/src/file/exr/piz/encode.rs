//! Writes PIZ's canonical Huffman code, which `decode` describes.

use super::decode::{LONG_GAP, LONGEST_CODE, SHORTEST_LONG_GAP, first_codes};

/// Fewer equal words than this are written one by one.
const SHORTEST_RUN: usize = 32;
/// The number of repeats takes one byte.
const LONGEST_RUN: usize = 256;

pub fn encode(words: &[u16]) -> Vec<u8> {
    let repeat = words.iter().copied().max().map_or(0, usize::from) + 1;
    let mut counts = vec![0; repeat + 1];
    words.iter().for_each(|&word| counts[usize::from(word)] += 1);
    counts[repeat] = 1;
    let lengths = code_lengths(&counts);
    let codes = canonical_codes(&lengths);

    let mut body = Bits::default();
    let write_symbol = |body: &mut Bits, symbol: usize| body.write(codes[symbol], lengths[symbol]);
    let mut rest = words;
    while let [first, ..] = rest {
        let run = rest.iter().take(LONGEST_RUN).take_while(|&word| word == first).count();
        let (stretch, after) = rest.split_at(run.max(SHORTEST_RUN).min(rest.len()));
        if run >= SHORTEST_RUN {
            write_symbol(&mut body, usize::from(*first));
            write_symbol(&mut body, repeat);
            body.write(run as u64 - 1, 8);
        } else {
            stretch.iter().for_each(|&word| write_symbol(&mut body, word.into()));
        }
        rest = after;
    }

    let table = table_of(&lengths);
    let header = [0, repeat, table.len(), body.len(), 0].map(|field| (field as u32).to_le_bytes());
    [header.as_flattened(), &table, &body.into_bytes()].concat()
}

/// Huffman's, with zero for a symbol that does not occur. Two symbols must occur.
fn code_lengths(counts: &[u32]) -> Vec<u8> {
    let mut symbols: Vec<usize> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
    symbols.sort_by_key(|&symbol| counts[symbol]);
    // The tree's leaves and then its forks, each in ascending order of weight (van Leeuwen 1976).
    let leaves = symbols.len();
    let mut weights: Vec<u32> = symbols.iter().map(|&symbol| counts[symbol]).collect();
    let mut parents = vec![0; 2 * leaves - 1];
    let mut next_leaf = 0;
    let mut next_fork = leaves;
    for fork in leaves..parents.len() {
        let children = [(); 2].map(|()| {
            let takes_leaf = next_leaf < leaves && (next_fork == fork || weights[next_leaf] <= weights[next_fork]);
            let next = if takes_leaf { &mut next_leaf } else { &mut next_fork };
            std::mem::replace(next, *next + 1)
        });
        weights.push(weights[children[0]] + weights[children[1]]);
        children.into_iter().for_each(|child| parents[child] = fork);
    }

    let mut depths = vec![0; parents.len()];
    for node in (0..parents.len() - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    let mut lengths = vec![0; counts.len()];
    symbols.into_iter().zip(depths).for_each(|(symbol, depth)| lengths[symbol] = depth);
    lengths
}

fn canonical_codes(lengths: &[u8]) -> Vec<u64> {
    let mut counts = [0; LONGEST_CODE + 1];
    lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
    let mut next_codes = first_codes(|length| counts[length]);
    let take_code = |&length: &u8| {
        let next = &mut next_codes[usize::from(length)];
        std::mem::replace(next, *next + 1)
    };
    lengths.iter().map(take_code).collect()
}

fn table_of(lengths: &[u8]) -> Vec<u8> {
    let mut table = Bits::default();
    let gaps_and_lengths = lengths.chunk_by(|&a, &b| a == 0 && b == 0);
    for stretch in gaps_and_lengths.flat_map(|gap| gap.chunks(SHORTEST_LONG_GAP as usize + 255)) {
        if let Some(beyond_shortest) = stretch.len().checked_sub(SHORTEST_LONG_GAP as usize) {
            table.write(LONG_GAP.into(), 6);
            table.write(beyond_shortest as u64, 8);
        } else {
            stretch.iter().for_each(|&length| table.write(length.into(), 6));
        }
    }
    table.into_bytes()
}

/// The high bit of each byte comes first.
#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    /// The latest are at the low end, and `pending` of them are not yet in `bytes`.
    recent: u64,
    pending: u8,
}

impl Bits {
    #[inline]
    fn write(&mut self, value: u64, count: u8) {
        self.recent = self.recent << count | value;
        self.pending += count;
        // Writing eight bytes always, and keeping those that are whole, leaves no branch to mispredict.
        let kept = self.bytes.len() + usize::from(self.pending / 8);
        self.bytes.extend_from_slice(&(self.recent << (64 - self.pending)).to_be_bytes());
        self.bytes.truncate(kept);
        self.pending %= 8;
    }

    fn len(&self) -> usize {
        8 * self.bytes.len() + usize::from(self.pending)
    }

    fn into_bytes(mut self) -> Vec<u8> {
        self.write(0, 7);
        self.bytes
    }
}
