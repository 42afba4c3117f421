//! NVIDIA's assembler, on the very text that the driver would be given. It needs no GPU.

use super::kernels::{module_of, register_limit};
use crate::Ptx;
use crate::machine::Version;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::Path;
use std::process::Command;
use whitecap_scene::{Loaded, Source};
use whitecap_shading::Features;
use whitecap_shading::view::{FilmLayer, Guiding};
use whitecap_wavefront::plan::Plan;

/// Between them, these both keep and lose most of what the pruner decides on.
const SCENES: &[&str] = &[
    "scenes/box.pbrt",
    "scenes/whitecap.pbrt",
    "tests/conformance/camera/ambientocclusion.pbrt",
    "tests/conformance/camera/motion-object.pbrt",
    "tests/conformance/lights/portal.pbrt",
    "tests/conformance/media/hair.pbrt",
    "tests/conformance/media/nanovdb-fire.pbrt",
    "tests/conformance/media/subsurface.pbrt",
    "tests/conformance/ptex/colour.pbrt",
    "tests/conformance/textures/alpha-cutout.pbrt",
    "tests/conformance/transport/pool.pbrt",
    "tests/stored/bdpt.pbrt",
];
/// The oldest gets the stand-ins for newer instructions.
const CARDS: [Version; 3] = [Version(5, 0), Version(7, 5), Version(9, 0)];

#[derive(PartialEq, Eq, Hash)]
struct Job {
    module: &'static str,
    kernel: &'static str,
    features: Features,
    card: Version,
    register_limit: Option<u32>,
}

/// What a render of the scene, with a layer, has the driver compile.
fn jobs(scene: &str) -> Vec<Job> {
    let source = Source::File(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(scene));
    let loaded = whitecap_scene::load(&[source], &Default::default());
    let Loaded { flat, mut view, .. } = loaded.unwrap_or_else(|error| panic!("{error}"));
    view.integrator.layers.insert(FilmLayer::GuideAlbedo);
    // The other scenes with path tracing cover the kernels without a guide.
    let is_guided = scene.ends_with("box.pbrt");
    view.integrator.guiding = if is_guided { Guiding::On } else { Guiding::Off };
    let plan = Plan::new(&flat, &view).guided(is_guided);
    let mut jobs = Vec::new();
    for stage in plan.stages() {
        let ptx = module_of(stage);
        let features = plan.features_of(stage);
        let register_limit = register_limit(stage, features);
        jobs.extend(CARDS.map(|card| Job { module: ptx.name, kernel: stage.name(), features, card, register_limit }));
    }
    jobs
}

fn assemble(job: &Job) {
    let folder = tempfile::tempdir().unwrap();
    let ptx = Ptx::ALL.iter().find(|ptx| ptx.name == job.module).unwrap();
    std::fs::write(folder.path().join("module.ptx"), ptx.for_card(job.kernel, job.features, job.card)).unwrap();
    let Version(major, minor) = job.card;
    let mut ptxas = Command::new("ptxas");
    ptxas.current_dir(&folder).arg("module.ptx").arg(format!("--gpu-name=sm_{major}{minor}"));
    ptxas.args(job.register_limit.map(|limit| format!("--maxrregcount={limit}")));
    let output = ptxas.output().expect("ptxas is on the PATH");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "`{}` for {}, kept in {}:\n{log}", job.module, job.card, folder.keep().display());
}

#[test]
#[ignore = "needs ptxas"]
fn ptxas_assembles_what_the_pruner_leaves() {
    let jobs: HashSet<Job> = SCENES.par_iter().flat_map_iter(|scene| jobs(scene)).collect();
    jobs.par_iter().for_each(assemble);
    // Only OptiX's own compiler knows the functions that its module calls.
    for ptx in Ptx::ALL.iter().filter(|ptx| ptx.name != Ptx::OPTIX.name) {
        assert!(jobs.iter().any(|job| job.module == ptx.name), "no scene here uses `{}`", ptx.name);
    }
}
