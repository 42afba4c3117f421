//! Maps from the unit square to the domains that every module samples.

use super::{FRAC_PI_2, FRAC_PI_4, TAU, safe_sqrt, sin_cos, spherical_direction};
use glam::{Vec2, Vec3, vec2};

/// The concentric map, which keeps strata compact (Shirley and Chiu 1997).
#[inline(always)]
pub fn uniform_disk(u: Vec2) -> Vec2 {
    let p = u * 2.0 - 1.0;
    let wide = p.x.abs() > p.y.abs();
    let (radius, across) = if wide { (p.x, p.y) } else { (p.y, p.x) };
    let angle = if radius == 0.0 { 0.0 } else { FRAC_PI_4 * across / radius };
    let (sin, cos) = sin_cos(if wide { angle } else { FRAC_PI_2 - angle });
    vec2(cos, sin) * radius
}

/// The density is z / π.
#[inline(always)]
pub fn cosine_hemisphere(u: Vec2) -> Vec3 {
    let disk = uniform_disk(u);
    disk.extend(safe_sqrt(1.0 - disk.length_squared()))
}

/// The density is 1 / 4π.
#[inline(always)]
pub fn uniform_sphere(u: Vec2) -> Vec3 {
    let z = 1.0 - 2.0 * u.x;
    spherical_direction(safe_sqrt(1.0 - z * z), z, TAU * u.y)
}
