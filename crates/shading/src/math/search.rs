//! Bisection, for inverting tabulated functions.

/// Bisects `first..=last` for the last index that passes `test`, which `first` is taken to pass.
#[inline(always)]
pub fn last_where(mut first: u32, mut last: u32, test: impl Fn(u32) -> bool) -> u32 {
    while first < last {
        let middle = (first + last).div_ceil(2);
        (first, last) = core::hint::select_unpredictable(test(middle), (middle, last), (first, middle - 1));
    }
    first
}

/// Of the intervals between `count` rising nodes, the last whose start is at most `target`, or else the first.
#[inline(always)]
pub fn find_interval(count: u32, target: f32, node: impl Fn(u32) -> f32) -> u32 {
    last_where(0, count.saturating_sub(2), |index| node(index) <= target)
}
