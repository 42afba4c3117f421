//! What both back ends keep, and how they take a pass.

use crate::canvas::Canvas;
use crate::guide::HostGuide;
use crate::light_cache::CacheMemory;
use crate::reference;
use crate::wavefront::Team;
use std::borrow::Cow;
use whitecap_bvh::Bvh;
use whitecap_shading::Scene;
use whitecap_shading::scene::{FlatScene, Rebuilt};
use whitecap_shading::view::View;
use whitecap_wavefront::backend::{Backend, BackendError, Pass, PassReport};
use whitecap_wavefront::curriculum::Step;
use whitecap_wavefront::plan::Plan;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// One path at a time, with no stages.
    Reference,
    /// The GPU's stages.
    Wavefront,
}

pub struct Cpu {
    method: Method,
    bvh: Bvh,
    canvas: Canvas,
    cache: CacheMemory,
    guide: HostGuide,
    /// The reference needs it only for the guide's lessons.
    plan: Plan,
    timed: bool,
}

impl Cpu {
    pub fn new(scene: &FlatScene, method: Method) -> Self {
        Self {
            method,
            bvh: Bvh::new(scene),
            canvas: Canvas::default(),
            cache: CacheMemory::default(),
            guide: HostGuide::default(),
            plan: Plan::default(),
            timed: false,
        }
    }
}

impl Backend for Cpu {
    fn update(&mut self, scene: &FlatScene) -> Result<Rebuilt, BackendError> {
        Ok(self.bvh.update(scene))
    }

    fn release(&mut self) {
        self.canvas = Canvas::default();
        self.cache = CacheMemory::default();
        self.guide = HostGuide::default();
    }

    fn begin(&mut self, view: &View, sums: Option<&[f64]>) -> Result<(), BackendError> {
        self.plan = Plan::new(self.bvh.scene(), view);
        self.guide = HostGuide::default();
        self.canvas.begin(view, sums)?;
        self.cache.resize(Scene::new(&self.bvh.data(view)))
    }

    fn choose_pixels(&mut self, pixels: &[u32]) -> Result<(), BackendError> {
        pixels.clone_into(&mut self.canvas.chosen);
        Ok(())
    }

    fn pass(&mut self, pass: &Pass) -> Result<PassReport, BackendError> {
        let data = self.bvh.data(&self.canvas.view);
        let scene = Scene::new(&data);
        let guide = self.guide.get();
        let team = Team { scene, plan: &self.plan.guided(guide.is_some()), guide, timed: self.timed };
        let (bidirectional, pass) = pass.split_bidirectional(scene);
        let render = |indices, cache: &_| match self.method {
            Method::Reference => reference::bidirectional::render(scene, &mut self.canvas, indices, cache),
            Method::Wavefront => team.render_bidirectional(&mut self.canvas, indices, cache),
        };
        // SAFETY: `begin` sized the cache, and `render` takes its steps in turn.
        let mut report = unsafe { self.cache.for_each_run(scene, bidirectional, render) };
        report.add(&match self.method {
            Method::Reference => reference::render(scene, guide, &mut self.canvas, &pass),
            Method::Wavefront => team.render(&mut self.canvas, &pass, None),
        });
        for (_, time) in &mut report.stage_times {
            *time /= rayon::current_num_threads() as u32;
        }
        Ok(report)
    }

    fn train(&mut self, step: &Step) -> Result<PassReport, BackendError> {
        let data = self.bvh.data(&self.canvas.view);
        Ok(self.guide.train(Scene::new(&data), &self.plan, self.timed, step))
    }

    fn sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
        Ok(Cow::Borrowed(&self.canvas.sums))
    }

    fn layer_sums(&self) -> Result<Cow<'_, [f64]>, BackendError> {
        Ok(Cow::Borrowed(&self.canvas.layer_sums))
    }

    fn time_stages(&mut self, on: bool) {
        self.timed = on && self.method == Method::Wavefront;
    }
}
