//! The GPU's bodies of the scalar functions, one instruction each. `scalar_cpu.rs` documents them.

macro_rules! instructions {
    ($($visibility:vis fn $name:ident($($argument:ident: $Type:ty),*) -> $Result:ty = $text:expr;)*) => {$(
        #[inline(always)]
        $visibility fn $name($($argument: $Type),*) -> $Result {
            let result;
            // SAFETY: arithmetic on registers.
            unsafe { core::arch::asm!($text, out(reg32) result, $(in(reg32) $argument,)* options(pure, nomem, nostack)) };
            result
        }
    )*};
}

/// The oldest cards lack `dp2a`. For the others, the host puts the comment's text in the line's place.
macro_rules! dp2a {
    ($half:literal, $first_bit:literal, $second_bit:literal) => {
        concat!(
            "{{ .reg .s32 %a, %b, %c; bfe.s32 %a, {1}, 0, 16; bfe.s32 %b, {2}, ",
            $first_bit,
            ", 8; ",
            "mad.lo.s32 %c, %a, %b, {3}; shr.s32 %a, {1}, 16; bfe.s32 %b, {2}, ",
            $second_bit,
            ", 8; ",
            "mad.lo.s32 {0}, %a, %b, %c; }} /* sm_61: dp2a.",
            $half,
            ".s32.s32 {0}, {1}, {2}, {3}; */"
        )
    };
}

instructions! {
    pub fn sqrt(x: f32) -> f32 = "sqrt.approx.ftz.f32 {}, {};";
    pub fn rsqrt(x: f32) -> f32 = "rsqrt.approx.ftz.f32 {}, {};";
    fn sin(x: f32) -> f32 = "sin.approx.ftz.f32 {}, {};";
    fn cos(x: f32) -> f32 = "cos.approx.ftz.f32 {}, {};";
    pub fn exp2(x: f32) -> f32 = "ex2.approx.ftz.f32 {}, {};";
    pub fn log2(x: f32) -> f32 = "lg2.approx.ftz.f32 {}, {};";
    pub fn floor(x: f32) -> f32 = "cvt.rmi.f32.f32 {}, {};";
    pub fn to_u32(x: f32) -> u32 = "cvt.rzi.u32.f32 {}, {};";
    pub fn to_i32(x: f32) -> i32 = "cvt.rzi.s32.f32 {}, {};";
    pub fn rounded_mul(a: f32, b: f32) -> f32 = "mul.rn.f32 {}, {}, {};";
    pub fn steady_mul_add(a: f32, b: f32, c: f32) -> f32 = "fma.rn.f32 {}, {}, {}, {};";
    pub fn rounded_div(a: f32, b: f32) -> f32 = "div.rn.f32 {}, {}, {};";
    pub fn dot_low_bytes(shorts: u32, bytes: u32, sum: i32) -> i32 = dp2a!("lo", 0, 8);
    pub fn dot_high_bytes(shorts: u32, bytes: u32, sum: i32) -> i32 = dp2a!("hi", 16, 24);
    pub fn greatest_or_zero(a: i32, b: i32, c: i32) -> i32 =
        "{{ .reg .s32 %a, %b; max.s32 %a, {1}, {2}; max.s32 %b, %a, {3}; max.s32 {0}, %b, 0; }}";
    pub fn shift_in_sign(bits: u32, x: i32) -> u32 = "shf.l.wrap.b32 {0}, {2}, {1}, 1;";
    pub fn from_half(bits: u32) -> f32 = "{{ .reg .b16 %low, %high; mov.b32 {{%low, %high}}, {1}; cvt.f32.f16 {0}, %low; }}";
}

#[inline(always)]
pub fn sin_cos(x: f32) -> (f32, f32) {
    (sin(x), cos(x))
}
