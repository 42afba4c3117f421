//! The BVH's nodes and leaves, which are both blocks of one cache line: a row for each axis, then a header.
//!
//! A ray works with its longest axis as z. With a row for each axis, it permutes them by choosing addresses.

use crate::memory::load;
use glam::{Vec3, Vec4, vec3};

/// The slots of a node. Each is empty or holds one block.
pub const WIDTH: usize = 8;

/// A node's row: the lower and the upper plane of each slot, in cells from the centre of the node's grid.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Planes(pub [[i8; 2]; WIDTH]);

impl Planes {
    /// The farthest from the centre.
    pub const LAST: i8 = 127;
    /// The builder rounds planes outwards by this many cells, which covers a box test's rounding close to a node.
    pub const MARGIN: f64 = 1e-3;
}

/// Bit `k` of a slot's number says on which side of the node it lies along axis `k`, so a ray's signs alone give a
/// front-to-back order.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct NodeHeader {
    /// In cells from the origin. The low bits of these three floats double as the node's other fields.
    centre: [u32; 3],
    /// The blocks in the slots are consecutive.
    pub first_block: u32,
}

/// What a node holds, with a bit for each slot.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Slots {
    pub nodes: u8,
    pub instances: u8,
    /// Of triangles or shapes.
    pub leaves: u8,
}

impl NodeHeader {
    /// Cells are cubes of size 2^`exponent`. `centre` is rounded to about 14 bits, so read it back.
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn new(centre: Vec3, exponent: i32, slots: Slots) -> Self {
        let Slots { nodes, instances, leaves } = slots;
        let fields = [(nodes | instances).into(), (leaves | instances).into(), (127 - exponent) as u32];
        // Zero would become a denormal number, which is slow.
        let bits = centre.to_array().map(|x| if x.abs() < 0.5 { 0.5 } else { x }.to_bits() & !0x1ff);
        Self { centre: core::array::from_fn(|axis| bits[axis] | fields[axis]), first_block: 0 }
    }

    #[inline(always)]
    pub fn centre(&self) -> Vec3 {
        vec3(f32::from_bits(self.centre[0]), f32::from_bits(self.centre[1]), f32::from_bits(self.centre[2]))
    }

    #[inline(always)]
    pub fn cells_per_unit(&self) -> f32 {
        f32::from_bits(self.centre[2] << 23)
    }

    /// The low byte has a bit for each slot that holds a node or an instance.
    #[inline(always)]
    pub(super) fn inner_slots(&self) -> u32 {
        self.centre[0]
    }

    /// The low byte has a bit for each slot that holds a leaf or an instance.
    #[inline(always)]
    pub(super) fn outer_slots(&self) -> u32 {
        self.centre[1]
    }
}

/// A leaf is a shape, or one or two triangles, whose rows hold the corners of a `sheared::Pair`. An instance's block has
/// this header too.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct LeafHeader {
    /// A kind, plus the index of a primitive or an instance. Only a pair has a second.
    pub tags: [u32; 2],
    /// For each triangle, which of its own vertices comes first in the pair.
    pub turns: [u32; 2],
}

impl LeafHeader {
    pub const OPAQUE_TRIANGLE: u32 = 0;
    pub const ALPHA_TRIANGLE: u32 = 1 << 30;
    pub const SHAPE: u32 = 2 << 30;
    pub const INSTANCE: u32 = 3 << 30;
    pub const KIND: u32 = 3 << 30;
}

pub type Node = Rows<Planes, NodeHeader>;
pub type Leaf = Rows<Vec4, LeafHeader>;

/// The parent knows which it is.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub union Block {
    pub node: Node,
    pub leaf: Leaf,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Rows<Row, Header> {
    pub axes: [Row; 3],
    pub header: Header,
}

impl Block {
    #[inline(always)]
    pub fn node(&self) -> &Node {
        // SAFETY: both fields are 64 bytes of plain numbers.
        unsafe { &self.node }
    }

    #[inline(always)]
    pub fn leaf(&self) -> &Leaf {
        // SAFETY: as for `node`.
        unsafe { &self.leaf }
    }
}

const _: () = assert!(size_of::<Node>() == 64 && size_of::<Leaf>() == 64);

/// These read blocks of the scene's table.
impl<Row: Copy, Header: Copy> Rows<Row, Header> {
    #[inline(always)]
    pub(super) fn header(&self) -> Header {
        // SAFETY: a table is constant.
        unsafe { load(&self.header) }
    }

    #[inline(always)]
    pub(super) fn permuted(&self, [x, y, z]: [u32; 3]) -> [Row; 3] {
        [self.axis(x), self.axis(y), self.axis(z)]
    }

    #[inline(always)]
    fn axis(&self, axis: u32) -> Row {
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: an axis is below three, and a table is constant. Blocks are aligned, so the sum has no carry.
        return unsafe {
            let row: *const Row;
            core::arch::asm!("{{ .reg .b32 %lo, %hi; mov.b64 {{%lo, %hi}}, {2}; mad.lo.u32 %lo, {1}, 16, %lo; mov.b64 {0}, {{%lo, %hi}}; }}", out(reg64) row, in(reg32) axis,
                in(reg64) self.axes.as_ptr().expose_provenance(), options(pure, nomem, nostack));
            load(&*row)
        };
        #[cfg(not(target_arch = "nvptx64"))]
        // SAFETY: `ShearedRay` makes only axes below three.
        unsafe {
            *self.axes.get_unchecked(axis as usize)
        }
    }
}
