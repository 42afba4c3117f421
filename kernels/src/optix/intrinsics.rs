//! OptiX's device functions, which are calls to names that its compiler knows.
//!
//! Each is sound only in the kinds of program where OptiX offers it, which its compiler checks. LLVM declares every
//! register as plain bits, which OptiX refuses for a float, so floats pass through typed registers of their own.

use core::arch::asm;
use glam::{Vec3, vec3};
use whitecap_shading::ray::Ray;

/// A query of the current ray or hit, with no argument or one constant.
macro_rules! query {
    ($Type:ident, $($name:literal)+ $(, $index:expr)?) => {{
        let value: $Type;
        // SAFETY: it writes only its output register.
        unsafe {
            asm!(
                concat!("{{ .reg .", stringify!($Type), " %value; call (%value), _optix_", $($name,)+ ", (", query!(@slot $($index)?), ");"),
                "mov.b32 {0}, %value; }}",
                out(reg32) value, $(in(reg32) $index,)? options(nomem, nostack),
            )
        };
        value
    }};
    (Vec3: $name:literal) => { vec3(query!(f32, $name "_x"), query!(f32, $name "_y"), query!(f32, $name "_z")) };
    (@slot) => { "" };
    (@slot $index:expr) => { "{1}" };
}

macro_rules! queries {
    ($($(#[$doc:meta])* fn $function:ident$(<$INDEX:ident>)? -> $Type:ident = $name:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $function$(<const $INDEX: u32>)?() -> $Type {
            query!($Type, $name $(, $INDEX)?)
        }
    )*};
}

queries! {
    /// This thread's index in the launch.
    fn launch_index -> u32 = "get_launch_index_x";

    // In intersection and any-hit programs.
    fn payload<INDEX> -> u32 = "get_payload";
    /// The nearest hit so far, or in an any-hit program the candidate.
    fn ray_t_max -> f32 = "get_ray_tmax";
    fn instance_id -> u32 = "read_instance_id";
    fn primitive_index -> u32 = "read_primitive_idx";

    // After `traverse`. A triangle's first two attributes are its barycentrics.
    fn is_hit -> u32 = "hitobject_is_hit";
    fn hit_t -> f32 = "hitobject_get_ray_tmax";
    fn hit_instance_id -> u32 = "hitobject_get_instance_id";
    fn hit_primitive_index -> u32 = "hitobject_get_primitive_idx";
    fn hit_attribute<INDEX> -> u32 = "hitobject_get_attribute";
}

/// The origin and direction in the space of the current prototype.
#[inline(always)]
pub fn object_ray() -> (Vec3, Vec3) {
    (query!(Vec3: "get_object_ray_origin"), query!(Vec3: "get_object_ray_direction"))
}

#[inline(always)]
pub fn triangle_barycentrics() -> (f32, f32) {
    let (u, v);
    // SAFETY: it writes only its output registers.
    unsafe {
        asm!(
            "{{ .reg .f32 %u, %v; call (%u, %v), _optix_get_triangle_barycentrics, (); mov.b32 {}, %u; mov.b32 {}, %v; }}",
            out(reg32) u, out(reg32) v, options(nomem, nostack),
        )
    };
    (u, v)
}

/// The address of the data in this program's record of the shader binding table.
#[inline(always)]
pub fn record_data<T>() -> *const T {
    let address;
    // SAFETY: it writes only its output register.
    unsafe { asm!("call ({}), _optix_get_sbt_data_ptr_64, ();", out(reg64) address, options(pure, nomem, nostack)) };
    address
}

/// Ends an any-hit program, and the candidate with it.
#[inline(always)]
pub fn ignore_intersection() {
    // SAFETY: no destructor is left to run.
    unsafe { asm!("call _optix_ignore_intersection, ();", options(nostack)) };
}

#[inline(always)]
pub fn report_intersection(t: f32, u: f32, v: f32) {
    // SAFETY: it changes only OptiX's own state.
    unsafe {
        asm!(
            "{{ .reg .f32 %t; mov.b32 %t, {1}; call ({0}), _optix_report_intersection_2, (%t, {kind}, {2}, {3}); }}",
            out(reg32) _, in(reg32) t, in(reg32) u, in(reg32) v, kind = in(reg32) 0u32, options(nostack),
        )
    };
}

/// The call always takes and returns 32 payload registers. We use the first, and ignore what comes back.
macro_rules! traverse_call {
    ($($unused:literal)*) => {
        concat!(
            "call (%out0", $(", %out", $unused,)* "), _optix_hitobject_traverse, ({zero}, {root}, ",
            // Origin, direction, least t, greatest t and time.
            "%ox, %oy, %oz, %dx, %dy, %dz, %nought, %far, %time, ",
            // After the flags: the offset and stride among hit groups, the miss program and the payload's length.
            "{mask}, {flags}, {zero}, {zero}, {zero}, {one}, {key}", $(", {zero}", traverse_call!(@drop $unused),)* ");"
        )
    };
    (@drop $unused:literal) => { "" };
}

/// Finds a hit without running a closest-hit or miss program. The payload is the ray's key.
///
/// # Safety
/// `root` must be a live acceleration structure that suits the pipeline, or zero.
#[inline(always)]
pub unsafe fn traverse(root: u64, ray: &Ray, flags: u32) {
    let Ray { origin: o, direction: d, .. } = *ray;
    // SAFETY: the caller's promise. The hit programs write no memory.
    unsafe {
        asm!(
            "{{ .reg .b32 %out<32>; .reg .f32 %ox, %oy, %oz, %dx, %dy, %dz, %nought, %far, %time;",
            "mov.b32 %ox, {}; mov.b32 %oy, {}; mov.b32 %oz, {}; mov.b32 %dx, {}; mov.b32 %dy, {}; mov.b32 %dz, {};",
            "mov.f32 %nought, 0f00000000; mov.b32 %far, {}; mov.b32 %time, {time};",
            traverse_call!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31),
            "}}",
            in(reg32) o.x, in(reg32) o.y, in(reg32) o.z, in(reg32) d.x, in(reg32) d.y, in(reg32) d.z, in(reg32) ray.t_max,
            root = in(reg64) root, flags = in(reg32) flags, time = in(reg32) ray.time, key = in(reg32) ray.key,
            zero = in(reg32) 0u32, one = in(reg32) 1u32, mask = in(reg32) 255u32, options(nomem, nostack),
        )
    };
}
