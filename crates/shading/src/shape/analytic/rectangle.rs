//! Uniform sampling of the solid angle that a rectangle fills (Ureña, Fajardo and King 2013).

use crate::math::{atan2, clamp, length, lerp, rsqrt, sin_cos, sqr, sqrt};
use glam::{Vec2, Vec3, vec2};

/// A rectangle along the x and y axes at z = 1, seen from the origin.
pub struct SphericalRectangle {
    min: Vec2,
    size: Vec2,
    /// The signed solid angle between x = 0 and the rectangle's left edge.
    before: f32,
    pub solid_angle: f32,
}

impl SphericalRectangle {
    /// `corner` is relative to the viewer. There is none for a rectangle that looks so small that its solid angle
    /// would be lost in rounding; sampling its area is then as good.
    #[inline(always)]
    pub fn new(corner: Vec3, u_edge: Vec3, v_edge: Vec3) -> Option<Self> {
        let size = vec2(length(u_edge), length(v_edge));
        let (x_axis, y_axis) = (u_edge * (1.0 / size.x), v_edge * (1.0 / size.y));
        let scale = 1.0 / corner.dot(x_axis.cross(y_axis)).abs();
        let (min, size) = (vec2(corner.dot(x_axis), corner.dot(y_axis)) * scale, size * scale);
        let max = min + size;
        let from_centre = |x: f32, y: f32| atan2(x * y, sqrt(1.0 + x * x + y * y));
        let strip = |x: f32| from_centre(x, max.y) - from_centre(x, min.y);
        let before = strip(min.x);
        let solid_angle = strip(max.x) - before;
        (solid_angle > 0.01 && size.max_element() < 1e4).then_some(Self { min, size, before, solid_angle })
    }

    /// Fractions of the two edges.
    #[inline(always)]
    pub fn sample(&self, u: Vec2) -> Vec2 {
        let (bottom, top) = (self.min.y, self.min.y + self.size.y);
        let sine = |y: f32, base_squared: f32| y * rsqrt(base_squared + y * y);
        // With s the sine of x's angle, a strip's solid angle is asin(s × high) - asin(s × low). Solve for x.
        let (low, high) = (sine(bottom, 1.0), sine(top, 1.0));
        let (sin, cos) = sin_cos(0.5 * (self.before + u.x * self.solid_angle));
        let (sum, difference) = (sin * (high + low), cos * (high - low));
        let whole = 2.0 * sin * cos;
        let x = whole * rsqrt((sqr(sum) + sqr(difference) - sqr(whole)).max(1e-12));
        let x = clamp(x, self.min.x, self.min.x + self.size.x);
        // Along the strip's edge, solid angle is linear in the sine of the elevation.
        let base_squared = 1.0 + x * x;
        let elevation = lerp(sine(bottom, base_squared), sine(top, base_squared), u.y);
        let y = elevation * sqrt(base_squared / (1.0 - sqr(elevation)).max(1e-12));
        ((vec2(x, y) - self.min) / self.size).map(|fraction| clamp(fraction, 0.0, 1.0))
    }
}
