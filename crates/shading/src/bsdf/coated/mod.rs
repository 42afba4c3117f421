//! A diffuse base under a clear coat, in closed form.
//!
//! A Lambertian base forgets where light came from, so the random walk of `layered` factors exactly: the coat's own
//! reflection, plus T(outgoing) T(incoming) ρ / (π η²) × Σ (ρ R)ⁿ. T is the energy that crosses the coat once and R
//! the energy that it sends back to the base. Both are tabulated from the walk's own boundary, so they include its
//! absorption and its loss to shadowing, and the sum stops where the walk does.

#[cfg(not(target_arch = "nvptx64"))]
pub mod table;

use super::layered::pbrt_pdf;
use super::microfacet::{FacetSample, Microfacets};
use super::{BsdfSample, BsdfValue, diffuse, fresnel};
use crate::Scene;
use crate::math::{FRAC_1_PI, lerp, sqr, sqrt, to_u32, warp::cosine_hemisphere};
use crate::spectrum::{Spectrum, mean};
use glam::{Vec3, Vec3Swizzles};

/// A table has a row for each interval of √alpha in [0, 1]. A row has three runs with a cell for each interval of
/// √cos θ, and then the coat's averages. A cell holds its four corners, so that a lookup is one load.
const ROWS: u32 = 16;
const COLUMNS: u32 = 24;
const ROW_LEN: u32 = 3 * COLUMNS + 1;
/// Where the runs start: the coat's reflectance, T, and what the walk's `evaluate` adds to T.
const REFLECTED: u32 = 0;
const TRANSMITTED: u32 = COLUMNS;
const EXCESS: u32 = 2 * COLUMNS;
/// R at both edges of the row, and then the mean of T at both.
const AVERAGES: u32 = 3 * COLUMNS;
/// cos θ / π inside the coat, where refraction keeps directions steep.
const TYPICAL_BASE_PDF: f32 = 0.29;

/// An isotropic coat of one index above one and one thickness.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Coat {
    /// The start of `table::tabulate`'s result in the scene's vectors.
    pub table: u32,
    /// How often light may scatter at the base.
    pub bounces: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CoatedDiffuse {
    /// The base's term, without T(incoming) / π.
    base: Spectrum,
    coat_chance: f32,
    /// The mean albedo of the base's term, without T(outgoing).
    base_albedo: f32,
    row: u32,
    row_fraction: f32,
}

/// The interval that √x falls in, of `count` on [0, 1], and how far along it.
#[inline(always)]
fn locate(x: f32, count: u32) -> (u32, f32) {
    let position = sqrt(x).min(1.0) * count as f32;
    let index = to_u32(position).min(count - 1);
    (index, position - index as f32)
}

impl CoatedDiffuse {
    #[inline(always)]
    pub fn new(scene: Scene, coat: Coat, facets: &Microfacets, eta: f32, reflectance: Spectrum) -> Self {
        let (row, row_fraction) = locate(facets.alpha.0.x, ROWS);
        let lookup = Self { row: coat.table + row * ROW_LEN, row_fraction, ..Self::default() };
        let averages = scene.vectors().at(lookup.row + AVERAGES);
        let round_trip = reflectance * lerp(averages.x, averages.y, row_fraction);
        let mut series = Spectrum::ZERO;
        for _ in 0..coat.bounces {
            series = 1.0 + round_trip * series;
        }
        let base = reflectance * series * (lookup.at(scene, TRANSMITTED, facets.outgoing.z) / sqr(eta));
        let coat_albedo = lookup.at(scene, REFLECTED, facets.outgoing.z).max(1e-6);
        let coat_chance = coat_albedo / (coat_albedo + mean(base) * averages.z);
        Self { base, coat_chance, base_albedo: mean(reflectance * series) * averages.z / sqr(eta), ..lookup }
    }

    #[inline(always)]
    fn at(&self, scene: Scene, run: u32, cos: f32) -> f32 {
        let (column, fraction) = locate(cos, COLUMNS);
        let cell = scene.vectors().at(self.row + run + column);
        lerp(lerp(cell.x, cell.y, fraction), lerp(cell.z, cell.w, fraction), self.row_fraction)
    }

    /// Both terms towards `incoming`, which is above the surface, and the density of the coat's lobe alone.
    #[inline(always)]
    fn sum(&self, scene: Scene, facets: &Microfacets, eta: f32, incoming: Vec3) -> (BsdfValue, f32) {
        let cosine_pdf = incoming.z * FRAC_1_PI;
        let value = self.base * (self.at(scene, TRANSMITTED, incoming.z) * cosine_pdf);
        let pdf = (1.0 - self.coat_chance) * cosine_pdf;
        if facets.alpha.is_smooth() {
            return (BsdfValue { value, pdf }, 0.0);
        }
        let FacetSample { cos_facet, weight, pdf: coat_pdf, .. } = facets.reflection_to(incoming);
        let value = value + fresnel::dielectric(cos_facet, eta) * weight * coat_pdf;
        (BsdfValue { value, pdf: pdf + self.coat_chance * coat_pdf }, coat_pdf)
    }

    /// What `sample` samples, which is its own adjoint.
    #[inline(always)]
    pub fn evaluate_reciprocal(&self, scene: Scene, facets: &Microfacets, eta: f32, incoming: Vec3) -> BsdfValue {
        if incoming.z > 0.0 { self.sum(scene, facets, eta, incoming).0 } else { BsdfValue::default() }
    }

    #[inline(always)]
    pub fn base_chance(&self) -> f32 {
        1.0 - self.coat_chance
    }

    /// Forward and in reverse. `incoming` is above the surface.
    #[inline(always)]
    pub fn densities(&self, scene: Scene, facets: &Microfacets, incoming: Vec3) -> [f32; 2] {
        let coat_albedo = self.at(scene, REFLECTED, incoming.z).max(1e-6);
        let reverse_chance = coat_albedo / (coat_albedo + self.base_albedo * self.at(scene, TRANSMITTED, incoming.z));
        let base = diffuse::densities(facets.outgoing, incoming);
        let coat = facets.reflection_densities(incoming);
        [lerp(base[0], coat[0], self.coat_chance), lerp(base[1], coat[1], reverse_chance)]
    }

    /// pbrt's light samples see an excess under a rough coat (see `walk_weight`), in proportion to their MIS weight.
    /// Ours have a larger weight, and less noise, so the excess is scaled by the ratio of the two.
    #[inline(always)]
    pub fn evaluate(&self, scene: Scene, facets: &Microfacets, eta: f32, incoming: Vec3, light_pdf: f32) -> BsdfValue {
        if incoming.z <= 0.0 {
            return BsdfValue::default();
        }
        let (BsdfValue { mut value, pdf }, coat_pdf) = self.sum(scene, facets, eta, incoming);
        if !facets.alpha.is_smooth() {
            let light = if light_pdf == 0.0 { 1e24 } else { sqr(light_pdf.min(1e12)) };
            let seen = (light + sqr(pdf)) / (light + sqr(pbrt_pdf(scene, coat_pdf + TYPICAL_BASE_PDF)));
            value += self.base * (self.at(scene, EXCESS, incoming.z) * seen * incoming.z * FRAC_1_PI);
        }
        BsdfValue { value, pdf }
    }

    #[inline(always)]
    pub fn sample(&self, scene: Scene, facets: &Microfacets, eta: f32, u: Vec3) -> Option<BsdfSample> {
        let on_coat = u.z < self.coat_chance;
        let direction =
            if on_coat { facets.reflect(facets.sample_normal(u.xy()))?.direction } else { cosine_hemisphere(u.xy()) };
        if on_coat && facets.alpha.is_smooth() {
            let weight = fresnel::dielectric(direction.z, eta) / self.coat_chance;
            return Some(BsdfSample::reflected(direction, Spectrum::splat(weight), 0.0));
        }
        if direction.z <= 0.0 {
            return None;
        }
        let (BsdfValue { value, pdf }, _) = self.sum(scene, facets, eta, direction);
        Some(BsdfSample::reflected(direction, value * (1.0 / pdf), pdf))
    }
}
