//! The CPU's bodies of the scalar functions. `scalar_gpu.rs` has the same list.

#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    x.sqrt()
}

#[inline(always)]
pub fn rsqrt(x: f32) -> f32 {
    1.0 / x.sqrt()
}

/// The GPU's is accurate to about 1e-6, absolutely, within a few turns of zero.
#[inline(always)]
pub fn sin_cos(x: f32) -> (f32, f32) {
    x.sin_cos()
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    x.exp2()
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    x.log2()
}

#[inline(always)]
pub fn floor(x: f32) -> f32 {
    x.floor()
}

/// Rounds towards zero and saturates, like `as`, which takes six instructions on the GPU.
#[inline(always)]
pub fn to_u32(x: f32) -> u32 {
    x as u32
}

/// Rounds towards zero and saturates.
#[inline(always)]
pub fn to_i32(x: f32) -> i32 {
    x as i32
}

/// A product that is rounded on its own and never fused into an addition.
#[inline(always)]
pub fn rounded_mul(a: f32, b: f32) -> f32 {
    a * b
}

/// `a * b + c`, rounded the same way at every call on one device.
#[inline(always)]
pub fn steady_mul_add(a: f32, b: f32, c: f32) -> f32 {
    a * b + c
}

/// A correctly rounded quotient; the GPU's `/` may be two units in the last place off.
#[inline(always)]
pub fn rounded_div(a: f32, b: f32) -> f32 {
    a / b
}

/// Widens the finite IEEE half in the low 16 bits.
#[inline(always)]
pub fn from_half(bits: u32) -> f32 {
    const EXPONENT_SHIFT: f32 = f32::from_bits((127 + 112) << 23);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * EXPONENT_SHIFT
}
