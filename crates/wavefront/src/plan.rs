//! Which stages and queues a scene needs, and the features that each is compiled for.

use crate::curriculum::Curriculum;
use crate::state::MOST_QUEUES;
use core::mem::{Discriminant, discriminant};
use whitecap_shading::Features;
use whitecap_shading::material::{Material, Model};
use whitecap_shading::scene::FlatScene;
use whitecap_shading::transport::Shadow;
use whitecap_shading::view::{Quantity, View};

/// See the functions in `stages`, `layers`, `bidirectional` and `training`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Advance,
    Generate,
    Trace,
    IntersectSubsurface,
    SampleMedium,
    Sort,
    Shade { queue: u32 },
    ShadeAmbientOcclusion,
    Occlude,
    Attenuate,
    CloseShadows,
    Resolve,
    GatherLayers,
    ResolveLayers,
    Emit,
    ShadeLightPath { queue: u32 },
    Splat,
    CountPhotons,
    LinkPhotons,
    ShadeCameraPath { queue: u32 },
    Connect,
    ResolveWithSplats,
    MeasureNoise,
    Learn,
    BuildGuide,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Advance => "advance",
            Self::Generate => "generate",
            Self::Trace => "trace",
            Self::IntersectSubsurface => "intersect_subsurface",
            Self::SampleMedium => "sample_medium",
            Self::Sort => "sort",
            Self::Shade { .. } => "shade",
            Self::ShadeAmbientOcclusion => "shade_ambient_occlusion",
            Self::Occlude => "occlude",
            Self::Attenuate => "attenuate",
            Self::CloseShadows => "close_shadows",
            Self::Resolve => "resolve",
            Self::GatherLayers => "gather_layers",
            Self::ResolveLayers => "resolve_layers",
            Self::Emit => "emit",
            Self::ShadeLightPath { .. } => "shade_light_path",
            Self::Splat => "splat",
            Self::CountPhotons => "count_photons",
            Self::LinkPhotons => "link_photons",
            Self::ShadeCameraPath { .. } => "shade_camera_path",
            Self::Connect => "connect",
            Self::ResolveWithSplats => "resolve_with_splats",
            Self::MeasureNoise => "measure_noise",
            Self::Learn => "learn",
            Self::BuildGuide => "build_guide",
        }
    }

    /// The queue that it shades.
    pub fn queue(self) -> Option<u32> {
        match self {
            Self::Shade { queue } | Self::ShadeLightPath { queue } | Self::ShadeCameraPath { queue } => Some(queue),
            _ => None,
        }
    }

    pub fn traces_rays(self) -> bool {
        matches!(self, Self::Trace | Self::IntersectSubsurface | Self::Occlude | Self::Attenuate)
    }

    pub fn is_for_shadows(self) -> bool {
        matches!(self, Self::Occlude | Self::Attenuate | Self::Splat | Self::CloseShadows)
    }

    /// Whether it may run beside the last round's stages for shadows: it touches neither their rays nor their samples.
    pub fn is_apart_from_shadows(self) -> bool {
        matches!(self, Self::Advance | Self::Generate | Self::Trace | Self::Sort)
    }
}

/// The bits that a shading kernel loses unless one of its materials has them.
const OF_MATERIALS: Features =
    Features::union([Features::BSDFS, Features::SUBSURFACE, Features::BUMP, Features::DISPERSION]);
const OF_TEXTURES: Features =
    Features::union([Features::TEXTURES, Features::EWA_FILTER, Features::PTEX, Features::DERIVATIVES]);

/// With fewer primitives, tracing is too little of `attenuate`'s work to be worth a stage of its own.
const FEWEST_BLOCKERS: usize = 1000;

#[derive(Clone, Default)]
pub struct Plan {
    pub features: Features,
    /// The stages of one round, after `Advance`.
    pub round: Vec<Stage>,
    /// The same for light paths, if there are any.
    pub light_round: Vec<Stage>,
    /// How many there are for each sample index.
    pub light_paths: u32,
    /// The features of each queue's shading kernel.
    pub queues: Vec<Features>,
    pub geometry_queues: Vec<u32>,
    /// How many layers the film has.
    pub layers: u32,
    /// See `Curriculum::most_cells`.
    pub guide_cells: u32,
    /// Whether `occlude` settles the shadow rays that it can, and leaves only the rest to the slower `attenuate`.
    pub finds_blockers_first: bool,
    layer_features: Features,
}

impl Plan {
    /// The stages of one round of the paths that gather layers.
    pub const LAYER_ROUND: [Stage; 3] = [Stage::Generate, Stage::Trace, Stage::GatherLayers];

    pub fn new(scene: &FlatScene, view: &View) -> Self {
        let layer_features = scene.features | view.features();
        let features = layer_features & !Features::ALBEDO_LAYER;
        let (queues, geometry_queues) = material_queues(scene, features);
        let layers = view.integrator.layers.count();
        let guide_cells = Curriculum::most_cells(view);
        let mut plan =
            Self { features, queues, geometry_queues, layers, layer_features, guide_cells, ..Self::default() };
        plan.finds_blockers_first = plan.has(Shadow::ATTENUATING)
            && view.integrator.quantity == Quantity::Radiance
            && scene.primitives.len() + scene.instances.len() >= FEWEST_BLOCKERS;
        plan.round = plan.camera_round(view);
        if plan.has(Features::BIDIRECTIONAL) {
            plan.light_round = plan.light_round(view);
            plan.light_paths = scene.light_paths.count;
        }
        plan
    }

    /// The same plan, with shading that follows a guide or not.
    pub fn guided(&self, is_guided: bool) -> Self {
        let queues = self.queues.iter().map(|&kernel| kernel & !Features::GUIDED | Features::GUIDED.when(is_guided));
        Self { queues: queues.collect(), ..self.clone() }
    }

    pub fn has(&self, any: Features) -> bool {
        self.features.intersects(any)
    }

    fn camera_round(&self, view: &View) -> Vec<Stage> {
        let mut round = vec![Stage::Generate, Stage::Trace];
        if view.integrator.quantity != Quantity::Radiance {
            round.extend([Stage::ShadeAmbientOcclusion, Stage::Occlude, Stage::CloseShadows]);
            return round;
        }
        if view.integrator.volumes && self.has(Features::SUBSURFACE) {
            round.push(Stage::IntersectSubsurface);
        }
        if self.has(Features::BIDIRECTIONAL) {
            round.extend(self.shading(view, SCATTERING | Features::SKY_HITS, |queue| Stage::ShadeCameraPath { queue }));
            round.push(Stage::Connect);
        } else {
            round.extend(self.shading(view, SCATTERING | Features::SKY_HITS, |queue| Stage::Shade { queue }));
        }
        round.extend(self.shadow_stages());
        round.push(Stage::CloseShadows);
        round
    }

    fn light_round(&self, view: &View) -> Vec<Stage> {
        let shading = self.shading(view, SCATTERING, |queue| Stage::ShadeLightPath { queue });
        [&[Stage::Emit, Stage::Trace], &shading[..], self.shadow_stages(), &[Stage::Splat, Stage::CloseShadows]]
            .concat()
    }

    /// From the hits to the shading of each queue that holds any of these `events`.
    fn shading(&self, view: &View, events: Features, shade: impl Fn(u32) -> Stage) -> Vec<Stage> {
        let mut stages = Vec::new();
        if view.integrator.volumes && self.has(Features::MEDIA) {
            stages.push(Stage::SampleMedium);
        }
        if self.queues.len() > 1 {
            stages.push(Stage::Sort);
        }
        let wanted = (0..).zip(&self.queues).filter(|(_, kernel)| kernel.intersects(events));
        stages.extend(wanted.map(|(queue, _)| shade(queue)));
        stages
    }

    fn shadow_stages(&self) -> &[Stage] {
        match self.has(Shadow::ATTENUATING) {
            false => &[Stage::Occlude],
            true if self.finds_blockers_first => &[Stage::Occlude, Stage::Attenuate],
            true => &[Stage::Attenuate],
        }
    }

    /// The stage that adds a batch to the picture.
    pub fn resolve(&self) -> Stage {
        if self.has(Features::BIDIRECTIONAL) { Stage::ResolveWithSplats } else { Stage::Resolve }
    }

    /// Every stage that a render launches.
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages = [&[Stage::Advance, self.resolve()], &self.round[..]].concat();
        stages.extend(self.light_round.iter().filter(|stage| !self.round.contains(stage)));
        if self.has(Features::MERGING) {
            stages.extend([Stage::CountPhotons, Stage::LinkPhotons]);
        }
        if self.guide_cells > 0 {
            stages.extend([Stage::MeasureNoise, Stage::Learn, Stage::BuildGuide]);
        }
        if self.layers > 0 {
            stages.extend([Stage::GatherLayers, Stage::ResolveLayers]);
        }
        stages
    }

    /// Kernels that differ only in bits they never read would miss the driver's cache, so some are left out.
    pub fn features_of(&self, stage: Stage) -> Features {
        match stage {
            Stage::Trace | Stage::Occlude => Self::tracing_features(self.features),
            Stage::GatherLayers | Stage::ResolveLayers => self.layer_features,
            _ => stage.queue().map_or(self.features, |queue| self.queues[queue as usize]),
        }
    }

    /// What the stages that trace rays read of `features`.
    pub fn tracing_features(features: Features) -> Features {
        let reads_surfaces = features.intersects(Features::ALPHA | Features::SUBSURFACE | Shadow::ATTENUATING);
        if reads_surfaces {
            features
        } else {
            features & (Features::INSTANCES | Features::MOVING_INSTANCES | Features::SHAPES)
        }
    }
}

const SCATTERING: Features = Features::union([Features::SURFACE_HITS, Features::MEDIUM_SCATTERING]);

/// What the materials of one queue have in common.
#[derive(PartialEq)]
struct QueueKey {
    model: Discriminant<Model>,
    textured: bool,
}

impl QueueKey {
    fn of(material: &Material) -> Self {
        Self { model: discriminant(&material.model), textured: material.features.intersects(Features::TEXTURES) }
    }
}

/// One queue for each kind of material, so that a warp runs one model in a kernel with no more registers than that
/// needs. Where all materials are of one kind, sorting would cost more than it saves.
fn material_queues(scene: &FlatScene, features: Features) -> (Vec<Features>, Vec<u32>) {
    // Lights and alpha may read textures whatever the material.
    let textured_lights = features.intersects(Features::TEXTURED_EMITTERS | Features::ALPHA)
        && features.intersects(Features::AREA_LIGHTS);
    let common = features & !(OF_MATERIALS | OF_TEXTURES.when(!textured_lights));
    let escaped = Features::SKY_HITS.when(features.intersects(Features::SKIES));
    let mut queues = vec![common | escaped];
    queues.extend(features.intersects(Features::MEDIA).then_some(common | Features::MEDIUM_SCATTERING));
    let first_surface_queue = queues.len();

    let mut keys = Vec::new();
    let mut queue_of = |material: &Material| {
        let key = QueueKey::of(material);
        let textured = key.textured;
        let position = keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        });
        let queue = (first_surface_queue + position).min(MOST_QUEUES as usize - 1);
        queues.resize(queues.len().max(queue + 1), common | Features::SURFACE_HITS);
        // A texture's filter is a feature of the scene, not of the slot.
        queues[queue] |= material.features | (features & OF_TEXTURES).when(textured);
        queue as u32
    };
    let geometry_queues =
        scene.geometries.iter().map(|geometry| queue_of(&scene.materials[geometry.material as usize])).collect();
    if queues.len() <= 2 && first_surface_queue == 1 {
        return (vec![features | escaped | Features::SURFACE_HITS], Vec::new());
    }
    (queues, geometry_queues)
}
