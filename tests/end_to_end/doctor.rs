//! `whitecap doctor`, and the PTX as it lies in the program.

use crate::sandbox::{Output, Sandbox, data};

#[test]
fn without_a_card_the_doctor_still_reports_and_says_why() {
    let sandbox = Sandbox::new();
    let doctor = |flags| Output::of(sandbox.command(flags).env("CUDA_VISIBLE_DEVICES", "-1")).exits(4);
    doctor("doctor").says("NVIDIA driver").says("remedy: ");
    let report = doctor("doctor --json").json();
    assert!(report["ptx_target"] == "sm_50" && report["ptx_version"] == "7.0", "{report}");
    assert!(report["cards"] == serde_json::json!([]) && report["problem"].is_string(), "{report}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_passes_every_check() {
    let report = Sandbox::new().run("doctor --json").exits(0).json();
    let checks = report["cards"][0]["checks"].as_array().unwrap();
    assert!(checks.len() == 5 && checks.iter().all(|check| check["status"] == "works"), "{report:#}");
}

/// This matters most with `--release`, where other programs have lost the end of their PTX.
#[test]
fn the_program_holds_every_ptx_file_whole() {
    let program = std::fs::read(Sandbox::new().command("").get_program()).unwrap();
    let program = String::from_utf8_lossy(&program);
    for file in std::fs::read_dir(data("../crates/gpu/ptx")).unwrap() {
        let path = file.unwrap().path();
        assert!(program.contains(&std::fs::read_to_string(&path).unwrap()), "{}", path.display());
    }
}
