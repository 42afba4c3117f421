//! A ray against a node's eight boxes. The test is conservative: rounding can add a box, but never lose one.

use super::{Node, WIDTH};
use glam::{Vec3A, vec3a};

/// Along each axis, the ray meets plane `p` at t = `p * step + offset`.
pub struct Slabs {
    pub step: Vec3A,
    /// The offset, rounded down for the planes where the ray enters and up for those where it leaves.
    pub entry: Vec3A,
    pub exit: Vec3A,
    /// Bit `k`: the ray runs against axis `k`, and so enters through the upper plane.
    pub signs: u32,
    pub t_max: f32,
}

impl Slabs {
    #[inline(always)]
    pub fn new(node: &Node, origin: Vec3A, inverse_direction: Vec3A, signs: u32, t_max: f32) -> Self {
        let cell = vec3a(f32::from_bits(node.cell_xy & !0xffff), f32::from_bits(node.cell_xy << 16), node.cell_z);
        let offset = (Vec3A::from(node.origin) - origin) * inverse_direction;
        // The builder leaves the same relative margin on the planes.
        let margin = offset.abs() * Self::MARGIN;
        Self { step: cell * inverse_direction, entry: offset - margin, exit: offset + margin, signs, t_max }
    }

    pub const MARGIN: f32 = 6.0 * f32::EPSILON;
}

pub trait BoxTest {
    /// For each slot that the ray meets, its three bits in the layout of `Node::contents`.
    fn hits(node: &Node, slabs: &Slabs) -> u32;
}

/// The test that every device of this architecture can run.
#[derive(Clone, Copy)]
pub struct Portable;

impl Portable {
    pub const fn slot_bits(slot: usize) -> u32 {
        1 << slot | 3 << (16 + 2 * slot)
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl BoxTest for Portable {
    #[inline(always)]
    fn hits(node: &Node, slabs: &Slabs) -> u32 {
        let (mut near, mut far) = ([0.0; WIDTH], [slabs.t_max; WIDTH]);
        for (axis, planes) in node.planes.iter().enumerate() {
            let side = (slabs.signs >> axis & 1) as usize;
            for slot in 0..WIDTH {
                let entry = f32::from(planes[side][slot]) * slabs.step[axis] + slabs.entry[axis];
                let exit = f32::from(planes[1 - side][slot]) * slabs.step[axis] + slabs.exit[axis];
                // Written as selections, which become vector instructions.
                near[slot] = if entry > near[slot] { entry } else { near[slot] };
                far[slot] = if exit < far[slot] { exit } else { far[slot] };
            }
        }
        (0..WIDTH).fold(0, |hits, slot| hits | if near[slot] <= far[slot] { Self::slot_bits(slot) } else { 0 })
    }
}

#[cfg(target_arch = "nvptx64")]
impl BoxTest for Portable {
    /// Converting bytes to floats is the bottleneck, as that unit runs at an eighth of the rate. So only x uses it.
    /// For y and z, a byte moved to bits 16 to 23 of a zero word is already a float: the byte times 2^-133.
    /// Distances are scaled by 2^-70 to keep the step finite.
    #[inline(always)]
    fn hits(node: &Node, slabs: &Slabs) -> u32 {
        const SHRINK: f32 = f32::from_bits((127 - 70) << 23);
        const GROW: f32 = f32::from_bits((127 + 63) << 23);
        let step = slabs.step * vec3a(SHRINK, GROW, GROW);
        let (entry, exit, t_max) = (slabs.entry * SHRINK, slabs.exit * SHRINK, slabs.t_max * SHRINK);
        // SAFETY: the same 48 bytes, and every pattern is valid.
        let words: [[[u32; 2]; 2]; 3] = unsafe { core::mem::transmute(node.planes) };
        let half = |axis: usize, half: usize| {
            let (lower, upper) = (words[axis][0][half], words[axis][1][half]);
            if slabs.signs >> axis & 1 == 0 { (lower, upper) } else { (upper, lower) }
        };
        let mut hits = 0;
        macro_rules! test_slots {
            ($($slot:literal)*) => {$({
                const BYTE: u32 = $slot % WIDTH as u32 % 4;
                let converted = |word: u32| (word >> (8 * BYTE) & 0xff) as f32;
                let tiny = |word: u32| {
                    let value: f32;
                    // SAFETY: arithmetic on registers.
                    unsafe {
                        core::arch::asm!("prmt.b32 {}, {}, 0, {};", out(reg32) value, in(reg32) word,
                            const 0x4044 | BYTE << 8, options(pure, nomem, nostack));
                    }
                    value
                };
                let (x, y, z) = (half(0, $slot / 4), half(1, $slot / 4), half(2, $slot / 4));
                let near = vec3a(converted(x.0), tiny(y.0), tiny(z.0)) * step + entry;
                let far = vec3a(converted(x.1), tiny(y.1), tiny(z.1)) * step + exit;
                // Floats order as integers do where it matters, and newer cards compare three integers at once.
                let order = |t: f32| t.to_bits() as i32;
                let near = order(near.x).max(order(near.y)).max(order(near.z)).max(0);
                let far = order(far.x).min(order(far.y)).min(order(far.z)).min(order(t_max));
                if near <= far {
                    hits |= Self::slot_bits($slot);
                }
            })*};
        }
        test_slots!(0 1 2 3 4 5 6 7);
        hits
    }
}
