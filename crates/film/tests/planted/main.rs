//! What the verdict catches: plants small changes in the conformance scenes, and counts catches and false alarms.
//!
//! docs/regression-tests.md has the table that this prints, and the command.

mod changes;

use changes::{CHANGES, Change, independent_sampler};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use whitecap_film::compare::noise;
use whitecap_film::compare::verdict::{Verdict, judge};
use whitecap_film::{Header, Image, file};

const SIDE: u32 = 64;
const OTHER_SEEDS: u32 = 10;

fn path_from(variable: &str, default: &str) -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    std::path::absolute(std::env::var_os(variable).map_or(workspace.join(default), PathBuf::from)).unwrap()
}

/// One text with absolute paths, so that a change can reach what the scene includes.
fn inlined(path: &Path, assets: &Path) -> String {
    let rewrite = |line: &str| match line.trim().trim_end_matches('"').split_once(" \"../assets/") {
        Some(("Include", name)) => inlined(&assets.join(name), assets),
        Some(("Import", name)) => format!("AttributeBegin\n{}AttributeEnd\n", inlined(&assets.join(name), assets)),
        _ if line.starts_with('#') => String::new(),
        _ => line.replace("../assets", &assets.to_string_lossy().replace('\\', "/")) + "\n",
    };
    std::fs::read_to_string(path).unwrap().lines().map(rewrite).collect()
}

struct Scene {
    name: String,
    text: String,
    /// For its images. With `WHITECAP_PLANTED` set they are kept, and those that are there are not rendered again.
    folder: PathBuf,
}

impl Scene {
    fn render(&self, label: &str, text: &str, flags: &str) -> Image {
        let image = self.folder.join(format!("{label}.exr"));
        if !image.exists() {
            let scene = image.with_extension("pbrt");
            std::fs::create_dir_all(&self.folder).unwrap();
            std::fs::write(&scene, text).unwrap();
            let flags = format!("--quiet --nthreads 1 --resolution {SIDE}x{SIDE} --aov variance --spp 16 {flags} -o");
            let mut command = Command::new(path_from("WHITECAP_PROGRAM", "target/release/whitecap"));
            assert!(command.args(flags.split(' ')).args([&image, &scene]).status().unwrap().success(), "{scene:?}");
        }
        file::read(&image).unwrap()
    }

    fn trials(&self) -> Trials {
        let reference = self.render("scene", &self.text, "--cpu");
        let mut trials = Trials::default();
        let mut judge_unchanged = |row, image: &Image| {
            let verdict = judge(image, &reference);
            if !verdict.same() {
                println!("alarm: {}, {row}: {verdict}", self.name);
            }
            trials.unchanged.push(Unchanged { row, verdict, noise_ratio: noise::ratio(image, &reference) });
        };
        let seeds = (1..=OTHER_SEEDS)
            .into_par_iter()
            .map(|seed| self.render(&format!("seed-{seed}"), &self.text, &format!("--cpu --seed {seed}")));
        let seeds: Vec<_> = seeds.collect();
        seeds.iter().for_each(|image| judge_unchanged("Another seed", image));
        judge_unchanged("--wavefront", &self.render("wavefront", &self.text, "--wavefront"));
        judge_unchanged("4 samples", &self.render("few", &self.text, "--cpu --spp 4"));
        if let Some(text) = independent_sampler(&self.text) {
            judge_unchanged("The independent sampler", &self.render("independent", &text, "--cpu"));
        }

        // As if it came from another back end, whose rounding is unknown.
        let mut foreign = reference.clone();
        foreign.header.text.remove(Header::ARITHMETIC);
        let plant = |(kind, (name, change)): (usize, &(&str, Change))| {
            let image = self.render(&format!("change-{kind}"), &change(&self.text)?, "--cpu");
            if image.colours() == reference.colours() {
                return None;
            }
            let verdicts = [&reference, &foreign, &seeds[0]].map(|reference| judge(&image, reference));
            if verdicts[0].same() {
                println!("missed: {}, {name}: {}, with a score of {:.2}", self.name, verdicts[0], verdicts[0].score);
            }
            Some(Planted { kind, caught: verdicts.map(|verdict| !verdict.same()) })
        };
        trials.planted = CHANGES.par_iter().enumerate().filter_map(plant).collect();
        trials
    }
}

#[derive(Default)]
struct Trials {
    planted: Vec<Planted>,
    unchanged: Vec<Unchanged>,
}

/// A change that altered at least one stored value.
struct Planted {
    kind: usize,
    /// Against the same seed, the same seed with other rounding, and another seed.
    caught: [bool; 3],
}

struct Unchanged {
    row: &'static str,
    verdict: Verdict,
    noise_ratio: f64,
}

fn print_catches(name: &str, planted: &[&Planted]) {
    let [same, rounded, other] = [0, 1, 2].map(|column| planted.iter().filter(|trial| trial.caught[column]).count());
    println!("| {name} | {} | {same} | {rounded} | {other} |", planted.len());
}

fn print_alarms(name: &str, unchanged: &[&Unchanged]) {
    let alarms = unchanged.iter().filter(|trial| !trial.verdict.same()).count();
    let paired = unchanged.iter().filter(|trial| trial.verdict.paired).count();
    let worst = unchanged.iter().map(|trial| trial.verdict.score).fold(0.0, f64::max);
    let mut ratios = Vec::from_iter(unchanged.iter().map(|trial| trial.noise_ratio));
    ratios.sort_by(f64::total_cmp);
    let [least, median, most] = [0, ratios.len() / 2, ratios.len() - 1].map(|index| ratios[index]);
    println!(
        "| {name} | {} | {paired} | {alarms} | {worst:.2} | {median:.2} ({least:.2} to {most:.2}) |",
        ratios.len()
    );
}

#[test]
#[ignore = "renders 3,000 images with a release build"]
fn planted_changes_are_caught_and_nothing_else_is() {
    let conformance = path_from("WHITECAP_TESTS", "tests").join("conformance");
    let temporary = tempfile::tempdir().unwrap();
    let images = std::env::var_os("WHITECAP_PLANTED").map_or(temporary.path().into(), PathBuf::from);
    let cases = std::fs::read_to_string(conformance.join("cases.tsv")).unwrap();
    let names = Vec::from_iter(cases.lines().skip(1).filter_map(|row| row.split('\t').next()));
    let trials_of = |&name: &&str| {
        let text = inlined(&conformance.join(format!("{name}.pbrt")), &conformance.join("assets"));
        Scene { name: name.into(), text, folder: images.join(name) }.trials()
    };
    let trials: Vec<_> = names.par_iter().with_max_len(1).map(trials_of).collect();
    let planted = Vec::from_iter(trials.iter().flat_map(|trials| &trials.planted));

    println!("\n| Change | Planted | Same seed | Same seed, other rounding | Another seed |");
    for (kind, (name, _)) in CHANGES.iter().enumerate() {
        print_catches(name, &Vec::from_iter(planted.iter().copied().filter(|trial| trial.kind == kind)));
    }
    print_catches("All", &planted);
    println!("\n| No change but | Renders | Paired | Alarms | Highest score | Noise ratio |");
    let mut unchanged = BTreeMap::<_, Vec<_>>::new();
    for trial in trials.iter().flat_map(|trials| &trials.unchanged) {
        unchanged.entry(trial.row).or_default().push(trial);
    }
    unchanged.iter().for_each(|(name, trials)| print_alarms(name, trials));

    assert!(100 * planted.iter().filter(|trial| trial.caught[0]).count() >= 95 * planted.len());
    // Under a filter with negative lobes, four samples really give a darker picture.
    unchanged.remove("4 samples");
    assert!(unchanged.values().flatten().all(|trial| trial.verdict.same()));
}
