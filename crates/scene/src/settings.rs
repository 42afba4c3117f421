//! The directives before `WorldBegin`, and the view that they make.

use crate::describe::{State, inverse};
use crate::diagnostics::Location;
use crate::{Loader, Params, Result, Spaces, camera, colour, film, filter};
use glam::DMat4;
use whitecap_shading::NONE;
use whitecap_shading::ray::Ray;
use whitecap_shading::sampler::{Sampler, Sequence};
use whitecap_shading::view::{Integrator, Quantity, View};

pub(crate) struct Settings {
    camera: Params,
    world_from_camera: [DMat4; 2],
    pub camera_medium: u32,
    /// A translation that takes the middle of the camera's path to the origin.
    pub render_from_world: DMat4,
    /// When motion starts and ends.
    pub times: [f32; 2],
    pub film: Params,
    pub filter: Params,
    pub sampler: Params,
    pub integrator: Params,
    /// From `Option`.
    pub seed: i32,
}

impl Default for Settings {
    fn default() -> Self {
        let default = |directive, kind| Params::new(directive, kind, Location::default());
        Self {
            camera: default("Camera", "perspective"),
            world_from_camera: [DMat4::IDENTITY; 2],
            camera_medium: NONE,
            render_from_world: DMat4::IDENTITY,
            times: [0.0, 1.0],
            film: default("Film", "rgb"),
            filter: default("PixelFilter", "gaussian"),
            sampler: default("Sampler", "zsobol"),
            integrator: default("Integrator", "volpath"),
            seed: 0,
        }
    }
}

impl Settings {
    /// Returns `world_from_camera`.
    pub fn set_camera(&mut self, params: Params, state: &State) -> Result<[DMat4; 2]> {
        let [Some(start), Some(end)] = state.transforms.map(inverse) else {
            return Err(params.error("", "its transform cannot be inverted"));
        };
        self.render_from_world = DMat4::from_translation(-0.5 * (start.w_axis + end.w_axis).truncate());
        (self.camera, self.world_from_camera, self.camera_medium) = (params, [start, end], state.look.outside);
        Ok(self.world_from_camera)
    }

    /// What cannot be created is reported, and keeps its default. The integrator's parameters stay open for the lights.
    pub fn view(&self, loader: &mut Loader) -> (View, film::Output, Spaces) {
        let exposure_time = (self.camera.float("shutterclose", 1.0) - self.camera.float("shutteropen", 0.0)).abs();
        let film = film::create(loader, &self.film, exposure_time);
        let film = loader.conclude(&self.film, film);
        let camera = film.as_ref().and_then(|(film, output)| {
            let render_from_camera = self.world_from_camera.map(|key| self.render_from_world * key);
            let camera = camera::create(loader, &self.camera, render_from_camera, self.times, film, output);
            loader.conclude(&self.camera, camera)
        });
        let ((film, output), (mut camera, ndc_from_camera)) = (film.unwrap_or_default(), camera.unwrap_or_default());
        camera.medium = self.camera_medium;
        let filter = filter::create(loader, &self.filter);
        let filter = loader.conclude(&self.filter, filter).unwrap_or_default();
        let sampler = self.create_sampler(loader);
        let sampler = loader.conclude(&self.sampler, sampler).unwrap_or_default();
        let integrator = self.create_integrator(loader).map_err(|error| loader.report(error)).unwrap_or_default();

        let camera_from_world = self.world_from_camera[0].inverse();
        let spaces = Spaces {
            world_from_render: self.render_from_world.inverse(),
            camera_from_world,
            ndc_from_world: ndc_from_camera.map(|ndc_from_camera| ndc_from_camera * camera_from_world),
        };
        (View { camera, filter, film, sampler, integrator }, output, spaces)
    }

    fn create_sampler(&self, loader: &Loader) -> Result<Sampler> {
        const KINDS: [&str; 7] = ["zsobol", "sobol", "paddedsobol", "halton", "pmj02bn", "stratified", "independent"];
        let (params, options) = (&self.sampler, &loader.options);
        let count = |name: &str, default: i32| {
            let count = params.integer(name, default);
            params.require(count > 0, name, "must be at least 1").map(|()| count as u32)
        };
        params.ignore(&["randomization", "jitter"]);
        let samples = match &*params.kind {
            "stratified" => count("xsamples", 4)?.saturating_mul(count("ysamples", 4)?),
            "independent" => count("pixelsamples", 4)?,
            kind if KINDS.contains(&kind) => count("pixelsamples", 16)?,
            _ => return Err(params.unknown_kind(&KINDS)),
        };
        let seed = params.integer("seed", self.seed).cast_unsigned();
        Ok(Sampler {
            sequence: if params.kind == "independent" { Sequence::Independent } else { Sequence::Sobol },
            seed: options.seed.unwrap_or(seed),
            samples_per_pixel: options.samples_per_pixel.unwrap_or(if options.quick { 1 } else { samples }),
            pixel_jitter: !options.disable_pixel_jitter,
            wavelength_jitter: !options.disable_wavelength_jitter,
        })
    }

    fn create_integrator(&self, loader: &mut Loader) -> Result<Integrator> {
        let params = &self.integrator;
        let depth = u32::try_from(params.integer("maxdepth", 5));
        let depth = depth.map_err(|_| params.error("maxdepth", "must not be negative"))?;
        let depth = loader.options.max_depth.unwrap_or(depth);
        if depth > Integrator::DEEPEST {
            loader.warn(params, "maxdepth", format!("paths end at the limit of {} bounces", Integrator::DEEPEST));
        }
        let mut integrator = Integrator {
            max_depth: depth.min(Integrator::DEEPEST),
            regularize: params.bool("regularize", false),
            volumes: !matches!(&*params.kind, "path" | "simplepath" | "randomwalk" | "lightpath" | "sppm"),
            texture_filtering: !loader.options.disable_texture_filtering,
            ..Integrator::default()
        };
        match &*params.kind {
            "path" | "volpath" => {}
            "ambientocclusion" => {
                params.ignore(&["cossample"]);
                let distance = params.float("maxdistance", Ray::ENDLESS);
                params.require(distance > 0.0, "maxdistance", "must be positive")?;
                integrator.quantity = Quantity::AmbientOcclusion;
                integrator.occlusion_distance = distance.min(Ray::ENDLESS);
                integrator.occlusion_illuminant = colour::unit_illuminant(loader, self.film.colour_space);
                integrator.volumes = false;
            }
            _ => {
                let ours = if integrator.volumes { "volpath" } else { "path" };
                loader.substitute(params, "", format!("not supported; \"{ours}\" renders the scene instead"));
                params.ignore_all();
            }
        }
        Ok(integrator)
    }
}
