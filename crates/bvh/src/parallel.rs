//! Work on long lists, which would keep all threads waiting if one did it alone.

use rayon::prelude::*;

/// The entries that one thread takes at a time. It is fixed, so no result depends on the threads.
pub const RUN: usize = 1 << 13;

/// The first write to each page is slow.
pub fn blank<T: Default + Send>(len: usize) -> Vec<T> {
    (0..len).into_par_iter().with_min_len(RUN).map(|_| T::default()).collect()
}

pub fn concat<T: Copy + Default + Send + Sync>(parts: Vec<Vec<T>>) -> Vec<T> {
    let mut whole = blank(parts.iter().map(Vec::len).sum());
    let mut rest = whole.as_mut_slice();
    let places: Vec<_> = parts.iter().filter_map(|part| rest.split_off_mut(..part.len())).collect();
    places.into_par_iter().zip(&parts).for_each(|(place, part)| place.copy_from_slice(part));
    whole
}

/// Moves the entries that go left to the front, and returns their number.
pub fn partition<T: Send>(entries: &mut [T], goes_left: &(impl Fn(&T) -> bool + Sync)) -> usize {
    if entries.len() > 8 * RUN {
        let (first, second) = entries.split_at_mut(entries.len() / 2);
        let (left_in_first, left_in_second) =
            rayon::join(|| partition(first, goes_left), || partition(second, goes_left));
        let misplaced = left_in_second.min(first.len() - left_in_first);
        let right_too_early = first[left_in_first..][..misplaced].par_chunks_mut(RUN);
        let left_too_late = second[left_in_second - misplaced..left_in_second].par_chunks_mut(RUN);
        right_too_early.zip(left_too_late).for_each(|(right, left)| right.swap_with_slice(left));
        return left_in_first + left_in_second;
    }
    // Swapping always, and advancing conditionally, leaves no branch to mispredict.
    let mut left = 0;
    for index in 0..entries.len() {
        let step = usize::from(goes_left(&entries[index]));
        entries.swap(left, index);
        left += step;
    }
    left
}

#[test]
fn a_long_list_is_partitioned_whatever_its_shares() {
    const LEN: u32 = 300_007;
    for limit in [0, 1000, LEN / 2, LEN - 1000, LEN] {
        let mut numbers = concat((0..LEN).map(|index| vec![index * 7919 % LEN]).collect());
        assert_eq!(partition(&mut numbers, &|&number| number < limit), limit as usize);
        assert!(numbers[..limit as usize].iter().all(|&number| number < limit));
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..LEN));
    }
}
