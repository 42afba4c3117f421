//! Where each of a wavefront's counters lies.

/// Shading queues. Further kinds of material share the last.
pub const MOST_QUEUES: u32 = 16;

/// The index of a counter's word.
#[derive(Clone, Copy)]
pub enum Count {
    /// Paths in this round, and how many of them are new.
    Live,
    Fresh,
    /// Samples of the batch that have been started.
    Started,
    /// Rays of earlier rounds of the batch, in two words each.
    ClosestHitRays,
    ShadowRays = 5,
    /// Samples that were not finite, and the pixel's number and the sample index of one of them.
    Dropped = 7,
    DroppedPixel,
    DroppedIndex,
    /// Sums over a lesson's pixels, in two words each: relative variance, and that of indirect light.
    Noise = 10,
    IndirectNoise = 12,
    /// Those below change during a launch, and each has a cache line to itself.
    Survivors = Self::SPACING as isize,
    Shadows = 2 * Self::SPACING as isize,
    /// How far the tracer has come in the paths and in the shadow rays.
    PathCursor = 3 * Self::SPACING as isize,
    ShadowCursor = 4 * Self::SPACING as isize,
    Connections = 5 * Self::SPACING as isize,
    /// Shadow rays that `occlude` has left to `attenuate`.
    Unblocked = 6 * Self::SPACING as isize,
    FirstQueue = 7 * Self::SPACING as isize,
}

impl Count {
    /// Words between the counters that threads contend for.
    pub(super) const SPACING: u32 = 64;
    /// The words that the host reads.
    pub const REPORTED: usize = Self::IndirectNoise as usize + 2;
    pub const WORDS: usize = Self::FirstQueue as usize + (MOST_QUEUES * Self::SPACING) as usize;
}
