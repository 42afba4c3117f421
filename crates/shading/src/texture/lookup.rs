//! Filtered lookups in MIP maps.

use crate::image::{Image, Wrap};
use crate::math::{clamp, exp, floor, log2, sqrt, to_i32, to_u32};
use crate::rgb::RgbTable;
use crate::spectrum::SpectralCurve;
use crate::{Features, NONE, Scene};
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles, ivec2, vec2};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Filter {
    Point,
    Bilinear,
    Trilinear,
    /// The elliptically weighted average (Greene and Heckbert 1986).
    Elliptical,
}

/// What a lookup's RGB stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Meaning {
    Number,
    Albedo,
    Unbounded,
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct ImageLookup {
    pub image: Image,
    /// The image's (s, t) is the caller's (u, v) times the first plus the second.
    pub uv_scale: Vec2,
    pub uv_offset: Vec2,
    /// Applies before `invert`.
    pub scale: f32,
    /// At least one.
    pub max_anisotropy: f32,
    /// An `RgbTable`, or `NONE` if the image is grey.
    pub rgb_table: u32,
    pub filter: Filter,
    pub wrap: Wrap,
    pub meaning: Meaning,
    pub invert: bool,
}

/// `steps` holds the changes in `uv` over one sample in x and in y.
#[inline(never)]
pub fn number(scene: Scene, lookup: u32, uv: Vec2, steps: Vec4) -> f32 {
    let lookup = scene.image_lookups().at(lookup);
    let value = lookup.unclamped_number(lookup.filtered(scene, uv, steps));
    if lookup.invert { value.max(0.0) } else { value }
}

/// The coefficients and scale of a `SpectralCurve`.
#[inline(never)]
pub fn sigmoid(scene: Scene, lookup: u32, uv: Vec2, steps: Vec4) -> Vec4 {
    let lookup = scene.image_lookups().at(lookup);
    let rgb = lookup.filtered(scene, uv, steps) * lookup.scale;
    let rgb = if lookup.invert { 1.0 - rgb } else { rgb };
    lookup.meaning.sigmoid(scene, lookup.rgb_table, rgb)
}

impl Meaning {
    /// The coefficients and scale of the colour's `SpectralCurve`. Without an `RgbTable` it is grey.
    #[inline(always)]
    pub(super) fn sigmoid(self, scene: Scene, rgb_table: u32, rgb: Vec3) -> Vec4 {
        let curve = match (self, rgb_table) {
            (Self::Albedo, NONE) => SpectralCurve::flat(clamp(rgb.x, 0.0, 1.0)),
            (_, NONE) => SpectralCurve::flat(rgb.x.max(0.0)),
            (Self::Albedo, table) => RgbTable(table).albedo(scene, rgb),
            (_, table) => RgbTable(table).unbounded(scene, rgb),
        };
        curve.coefficients.extend(curve.scale)
    }
}

impl ImageLookup {
    /// It is affine, so a blend of texels lies between their own numbers.
    #[inline(always)]
    pub fn unclamped_number(&self, rgb: Vec3) -> f32 {
        let value = rgb.element_sum() * (1.0 / 3.0) * self.scale;
        if self.invert { 1.0 - value } else { value }
    }

    #[inline(always)]
    fn filtered(self, scene: Scene, uv: Vec2, steps: Vec4) -> Vec3 {
        let Self { image, wrap, filter, .. } = self;
        let st = uv * self.uv_scale + self.uv_offset;
        let mut steps = steps * Vec4::from((self.uv_scale, self.uv_scale));
        if scene.has(Features::EWA_FILTER) && filter == Filter::Elliptical {
            if steps.xy().length_squared().min(steps.zw().length_squared()) > 1e-30 {
                // As in pbrt, filters that read single texels take a number from the red channel.
                let image = if self.meaning == Meaning::Number { Image { channel: 0, ..image } } else { image };
                return elliptical(scene, image, wrap, st, steps, self.max_anisotropy);
            }
            steps = Vec4::ZERO;
        }
        let coarsest = image.coarsest_level() as f32;
        let exact = clamp(coarsest + 1.0 + log2(steps.abs().max_element().max(1e-9)), 0.0, coarsest);
        let finer = to_u32(exact);
        // pbrt never blends the finest level.
        let blend = if filter == Filter::Trilinear && finer > 0 { exact - finer as f32 } else { 0.0 };
        let mut sum = Vec3::ZERO;
        let mut level = finer;
        let mut weight = 1.0 - blend;
        loop {
            sum += weight * image.weighted_sum(scene, image.level(level, wrap).taps(st, filter != Filter::Point));
            if blend == 0.0 || level > finer {
                return sum;
            }
            level += 1;
            weight = blend;
        }
    }
}

/// Blends the two levels at which the ellipse's short axis is about one texel long.
#[inline(never)]
fn elliptical(scene: Scene, image: Image, wrap: Wrap, st: Vec2, steps: Vec4, max_anisotropy: f32) -> Vec3 {
    let x_is_longer = steps.xy().length_squared() >= steps.zw().length_squared();
    let (long, short) = if x_is_longer { (steps.xy(), steps.zw()) } else { (steps.zw(), steps.xy()) };
    let short_length = sqrt(short.length_squared());
    let width = short_length.max(sqrt(long.length_squared()) / max_anisotropy);
    let short = short * (width / short_length);
    let coarsest = image.coarsest_level();
    let exact = clamp(coarsest as f32 + log2(width), 0.0, coarsest as f32);
    let finer = to_u32(exact);
    let mut sum = Vec3::ZERO;
    for level in finer..finer + 2 {
        let weight = 1.0 - (exact - level as f32).abs();
        if level >= coarsest {
            sum += weight * image.weighted_sum(scene, [image.level(coarsest, wrap).tap(ivec2(0, 0), 1.0)]);
        } else if weight > 0.0 {
            sum += weight * gaussian_average(scene, image, level, wrap, st, long, short);
        }
    }
    sum
}

/// Over the ellipse that `long` and `short` span around `st`, widened by one texel.
#[inline(always)]
fn gaussian_average(scene: Scene, image: Image, level: u32, wrap: Wrap, st: Vec2, long: Vec2, short: Vec2) -> Vec3 {
    /// The Gaussian at the ellipse's edge, exp(-2).
    const EDGE: f32 = 0.135_335_28;
    let level = image.level(level, wrap);
    let centre = level.position(st) - 0.5;
    let long = long * level.size.as_vec2();
    let short = short * level.size.as_vec2();
    let variance = long * long + short * short + 1.0;
    let covariance = long.x * long.y + short.x * short.y;
    let inverse_determinant = 1.0 / (variance.x * variance.y - covariance * covariance);
    let reach = vec2(sqrt(variance.x), sqrt(variance.y));
    let first = centre - reach;
    let last = centre + reach;
    let mut sum = Vec3::ZERO;
    let mut total = 0.0;
    for y in to_i32(floor(first.y)) + 1..to_i32(floor(last.y)) + 1 {
        for x in to_i32(floor(first.x)) + 1..to_i32(floor(last.x)) + 1 {
            let Vec2 { x: s, y: t } = ivec2(x, y).as_vec2() - centre;
            let radius_squared =
                (variance.y * s * s - 2.0 * covariance * s * t + variance.x * t * t) * inverse_determinant;
            if radius_squared < 1.0 {
                let weight = exp(-2.0 * radius_squared) - EDGE;
                // An ellipse may span several periods of a coarse level.
                let texel = if wrap == Wrap::Repeat { ivec2(x, y) & (level.size - 1) } else { ivec2(x, y) };
                sum += image.weighted_sum(scene, [level.tap(texel, weight)]);
                total += weight;
            }
        }
    }
    sum * (1.0 / total)
}
