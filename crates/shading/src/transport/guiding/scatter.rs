//! A scattering event that follows the guide.

use super::cell::Worth;
use super::glint::favour_sun;
use super::{Cell, Guide};
use crate::Scene;
use crate::bsdf::{BsdfSample, BsdfValue};
use crate::light::Receiver;
use crate::math::{clamp, sqr};
use crate::sampler::{Rng, unit_float};
use crate::transport::path::{Purpose, pack_normal};
use crate::transport::{MediumScatterer, Path, Scatterer, Shadow, SurfaceScatterer};
use glam::{Vec3, Vec3Swizzles, Vec4Swizzles, vec3};

/// A scatterer with a wide lobe, some of whose samples the guide may take over.
pub trait Guidable: Scatterer {
    /// The lobe is sampled for the highest values of `u.z`, up to this share of them. Zero if there is no such lobe.
    fn wide_share(&self, scene: Scene) -> f32;
    /// The lobe's own density, where that of the whole is `pdf`.
    fn wide_pdf(&self, scene: Scene, direction: Vec3, pdf: f32) -> f32;
    /// What `sample` would find in this direction.
    fn towards(&self, scene: Scene, direction: Vec3) -> BsdfValue;

    /// The sample that `sample` would return for this direction, if it could choose it.
    #[inline(always)]
    fn as_sample(&self, scene: Scene, direction: Vec3) -> Option<BsdfSample> {
        let BsdfValue { value, pdf } = self.towards(scene, direction);
        (pdf > 1e-12).then(|| BsdfSample { direction, weight: value * (1.0 / pdf), pdf, transmitted: false, eta: 1.0 })
    }
}

impl Guidable for SurfaceScatterer<'_> {
    #[inline(always)]
    fn wide_share(&self, scene: Scene) -> f32 {
        self.bsdf.wide_share(scene)
    }

    #[inline(always)]
    fn wide_pdf(&self, scene: Scene, direction: Vec3, pdf: f32) -> f32 {
        self.bsdf.wide_pdf(scene, direction, pdf)
    }

    #[inline(always)]
    fn towards(&self, scene: Scene, direction: Vec3) -> BsdfValue {
        self.bsdf.evaluate_wide(scene, direction)
    }
}

impl Guidable for MediumScatterer {
    /// The more peaked the phase function, the less a histogram can add.
    #[inline(always)]
    fn wide_share(&self, _: Scene) -> f32 {
        1.0 - self.phase.g.abs()
    }

    #[inline(always)]
    fn wide_pdf(&self, _: Scene, _: Vec3, pdf: f32) -> f32 {
        pdf
    }

    #[inline(always)]
    fn towards(&self, scene: Scene, direction: Vec3) -> BsdfValue {
        self.evaluate(scene, direction, 0.0, 0)
    }
}

/// What a lesson needs to know of a vertex. Each weight turns the square of a contribution into a moment per
/// throughput, and takes out the noise that roulette added to it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Record {
    /// In the next grid.
    pub cell: u32,
    pub bin: u32,
    pub path_weight: f32,
    /// Positive in any record.
    pub light_weight: f32,
}

/// Roulette never gives less, since a cell may have missed a rare, bright path.
const LEAST_CHANCE: f32 = 0.15;

/// What roulette gives a term that is worth this much of its cost.
#[inline(always)]
fn chance(worth: f32) -> f32 {
    clamp(worth, LEAST_CHANCE, 1.0)
}

impl Path {
    /// Like `scatter`. In a lesson, a vertex with a wide lobe is also shown to `record`.
    #[inline(always)]
    pub fn scatter_guided(
        &mut self,
        scene: Scene,
        guide: &Guide,
        scatterer: &impl Guidable,
        connect: impl FnOnce(&Shadow),
        record: impl FnOnce(Record),
    ) -> bool {
        let receiver = scatterer.receiver(scene);
        let wide_share = scatterer.wide_share(scene);
        let cell = (wide_share > 0.0 && guide.grid.cells > 0).then(|| guide.cell(scene, &receiver));
        let worth = self.own_worth(cell.map_or(Worth::default(), |cell| cell.worth()));
        let key = self.key(Purpose::Guide);

        let arriving = self.throughput.max_element();
        let light_u = self.random.draw(scene, self.dimensions(Purpose::Light));
        let light_chance = if worth.light > 0.0 { chance(worth.light * arriving) } else { 1.0 };
        if unit_float(key) < light_chance {
            let has_bounced = self.status.had_non_specular_bounce();
            let (choice, weight) = if has_bounced { favour_sun(scene, scatterer, light_u.z) } else { (light_u.z, 1.0) };
            self.sample_light(
                scene,
                scatterer,
                &receiver,
                light_u.xyz().with_z(choice),
                weight / light_chance,
                connect,
            );
        }
        self.last_normal = pack_normal(receiver.normal);

        let mut vertex = Record { cell: 0, bin: 0, path_weight: 0.0, light_weight: light_chance / sqr(arriving) };
        let mut survives = false;
        if let Some(direction) = self.guided_direction(scene, cell, scatterer, wide_share) {
            self.follow(scene, scatterer, &direction.sample);
            self.importance = worth.importance;
            let strength = self.throughput.max_element();
            let survival = self.reweigh(&direction, worth.path);
            survives = light_u.w < survival && strength != 0.0;
            vertex = Record { bin: direction.bin, path_weight: survival / sqr(strength), ..vertex };
        }
        if guide.next_grid.cells > 0 && wide_share > 0.0 {
            record(Record { cell: guide.cell_to_teach(scene, &receiver, key), ..vertex });
        }
        survives
    }

    /// A cell's worth to this path's pixel, which is taken to be as bright as those that see its first rough surface.
    #[inline(always)]
    fn own_worth(&self, typical: Worth) -> Worth {
        let importance = if self.status.had_non_specular_bounce() { self.importance } else { typical.importance };
        let is_known = importance > 0.0 && typical.importance > 0.0;
        let ratio = if is_known { importance / typical.importance } else { 1.0 };
        Worth { path: typical.path * ratio, light: typical.light * ratio, importance }
    }

    /// After `follow`: corrects for the direction's true density and for roulette, whose chance it returns. Roulette
    /// judges a path by what the surface took from it, and not by the luck of its direction.
    #[inline(always)]
    fn reweigh(&mut self, Direction { sample, pdf, .. }: &Direction, worth: f32) -> f32 {
        let survival = if self.status.depth() <= 1 {
            1.0
        } else if worth > 0.0 && sample.pdf > 0.0 {
            chance(worth * self.throughput.max_element())
        } else {
            // Without a cell, the path is taken to have been just worth its cost before this bounce.
            (sample.weight.max_element() * sqr(sample.eta)).min(1.0)
        };
        let favour = if sample.pdf > 0.0 { pdf / sample.pdf } else { 1.0 };
        self.throughput *= 1.0 / (favour * survival);
        survival
    }

    /// One sample of the mixture of the scatterer and the cell's histogram.
    #[inline(always)]
    fn guided_direction(
        &self,
        scene: Scene,
        cell: Option<Cell>,
        scatterer: &impl Guidable,
        wide_share: f32,
    ) -> Option<Direction> {
        let share = cell.map_or(0.0, |cell| wide_share * cell.guided_share());
        let u = self.random.draw(scene, self.dimensions(Purpose::Direction)).xyz();
        let sample = match cell {
            Some(cell) if u.z >= 1.0 - share => scatterer.as_sample(scene, cell.sample(u.xy()))?,
            _ => scatterer.sample(scene, u, self.key(Purpose::Direction))?,
        };
        let bin = Cell::bin_of(sample.direction);
        let mut pdf = sample.pdf;
        if let Some(cell) = cell.filter(|_| share > 0.0 && sample.pdf > 0.0) {
            pdf += share * (cell.pdf(bin) - scatterer.wide_pdf(scene, sample.direction, sample.pdf));
        }
        Some(Direction { sample, bin, pdf })
    }
}

/// The sample is the scatterer's own, as if there were no guide. MIS with light samples goes on using its density.
struct Direction {
    sample: BsdfSample,
    bin: u32,
    /// The true density.
    pdf: f32,
}

impl<'a> Guide<'a> {
    /// A random shift along the surface spreads what is learnt over a cell's neighbours (Müller 2019).
    #[inline(always)]
    fn cell_to_teach(&self, scene: Scene, receiver: &Receiver, key: u32) -> u32 {
        const SHIFT_IN_CELLS: f32 = 0.7;
        let mut rng = Rng::new(key);
        let shift = (vec3(rng.uniform(), rng.uniform(), rng.uniform()) - 0.5) * SHIFT_IN_CELLS;
        let along_surface = shift - receiver.normal * receiver.normal.dot(shift);
        self.next_grid.cell(scene, receiver.position, receiver.normal, along_surface)
    }

    #[inline(always)]
    fn cell(&self, scene: Scene, receiver: &Receiver) -> Cell<'a> {
        Cell {
            table: self.cells,
            start: self.grid.cell(scene, receiver.position, receiver.normal, Vec3::ZERO) * Cell::FLOATS,
        }
    }
}
