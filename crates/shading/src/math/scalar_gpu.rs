//! The GPU's bodies of the scalar functions, one instruction each. `scalar_cpu.rs` documents them.

macro_rules! instructions {
    ($($visibility:vis fn $name:ident($($argument:ident: $Type:ty),*) -> $Result:ty = $text:literal;)*) => {$(
        #[inline(always)]
        $visibility fn $name($($argument: $Type),*) -> $Result {
            let result;
            // SAFETY: arithmetic on registers.
            unsafe { core::arch::asm!($text, out(reg32) result, $(in(reg32) $argument,)* options(pure, nomem, nostack)) };
            result
        }
    )*};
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
    pub fn from_half(bits: u32) -> f32 = "{{ .reg .b16 %low, %high; mov.b32 {{%low, %high}}, {1}; cvt.f32.f16 {0}, %low; }}";
}

#[inline(always)]
pub fn sin_cos(x: f32) -> (f32, f32) {
    (sin(x), cos(x))
}
