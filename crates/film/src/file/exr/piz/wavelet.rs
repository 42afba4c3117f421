//! The Haar wavelet transform of one channel's words, in place. Each level turns pairs into a mean and a difference.

use super::Extent;

/// With up to this many distinct words, the difference of two ranks fits a word.
const MOST_SIGNED_RANKS: usize = 1 << 14;

pub fn apply(words: &mut [u16], extent: Extent, ranks: usize) {
    for sweep in sweeps(extent) {
        match ranks <= MOST_SIGNED_RANKS {
            true => sweep.run(words, extent, combine_signed),
            false => sweep.run(words, extent, combine_modular),
        }
    }
}

pub fn undo(words: &mut [u16], extent: Extent, ranks: usize) {
    for sweep in sweeps(extent).rev() {
        match ranks <= MOST_SIGNED_RANKS {
            true => sweep.run(words, extent, separate_signed),
            false => sweep.run(words, extent, separate_modular),
        }
    }
}

/// Over the pairs of samples that are this many apart.
#[derive(Clone, Copy)]
enum Sweep {
    Across(usize),
    Down(usize),
}

/// From the finest level to the coarsest.
fn sweeps(extent: Extent) -> impl DoubleEndedIterator<Item = Sweep> {
    let levels = extent.width.min(extent.height).checked_ilog2().unwrap_or(0);
    (0..levels).flat_map(|level| [Sweep::Across(1 << level), Sweep::Down(1 << level)])
}

impl Sweep {
    fn run(self, words: &mut [u16], extent: Extent, replace: impl Fn(u16, u16) -> [u16; 2]) {
        match extent.words_per_sample {
            1 => self.run_on_samples::<1>(words.as_chunks_mut().0, extent.width, replace),
            _ => self.run_on_samples::<2>(words.as_chunks_mut().0, extent.width, replace),
        }
    }

    fn run_on_samples<const WORDS: usize>(
        self,
        samples: &mut [[u16; WORDS]],
        width: usize,
        replace: impl Fn(u16, u16) -> [u16; 2],
    ) {
        let replace = |first: &mut [u16; WORDS], second: &mut [u16; WORDS]| {
            first.iter_mut().zip(second).for_each(|(first, second)| [*first, *second] = replace(*first, *second));
        };
        match self {
            // The finest level is most of the work, and without a stride it compiles to vector instructions.
            Self::Across(1) => {
                for row in samples.chunks_exact_mut(width) {
                    row.as_chunks_mut().0.iter_mut().for_each(|[left, right]| replace(left, right));
                }
            }
            Self::Down(1) => {
                for (upper, lower) in samples.chunks_exact_mut(2 * width).map(|rows| rows.split_at_mut(width)) {
                    upper.iter_mut().zip(lower).for_each(|(upper, lower)| replace(upper, lower));
                }
            }
            Self::Across(step) => {
                let rows = samples.chunks_exact_mut(step * width);
                for pair in rows.flat_map(|rows| rows[..width].chunks_exact_mut(2 * step)) {
                    let (left, right) = pair.split_at_mut(step);
                    replace(&mut left[0], &mut right[0]);
                }
            }
            Self::Down(step) => {
                for rows in samples.chunks_exact_mut(2 * step * width) {
                    let (upper, lower) = rows.split_at_mut(step * width);
                    let pairs = upper[..width].chunks_exact_mut(step).zip(lower.chunks_exact_mut(step));
                    pairs.for_each(|(upper, lower)| replace(&mut upper[0], &mut lower[0]));
                }
            }
        }
    }
}

fn combine_signed(first: u16, second: u16) -> [u16; 2] {
    let difference = first.wrapping_sub(second);
    [first.wrapping_sub(half_rounded_up(difference)), difference]
}

fn separate_signed(mean: u16, difference: u16) -> [u16; 2] {
    let first = mean.wrapping_add(half_rounded_up(difference));
    [first, first.wrapping_sub(difference)]
}

fn half_rounded_up(difference: u16) -> u16 {
    (difference & 1).wrapping_add_signed(difference.cast_signed() >> 1)
}

fn combine_modular(first: u16, second: u16) -> [u16; 2] {
    let difference = (first ^ 0x8000).wrapping_sub(second);
    [second.wrapping_add(difference >> 1), difference]
}

fn separate_modular(mean: u16, difference: u16) -> [u16; 2] {
    let second = mean.wrapping_sub(difference >> 1);
    [second.wrapping_add(difference) ^ 0x8000, second]
}
