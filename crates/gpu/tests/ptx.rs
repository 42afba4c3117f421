//! The committed PTX is fresh, whole, and asks nothing of a driver that the oldest supported one lacks.

#[path = "../../../xtask/src/stamp.rs"]
mod stamp;

use std::fs;
use std::path::PathBuf;
use whitecap_gpu::Ptx;

/// All of these are in OptiX 8.0.
const OPTIX_CALLS: &[&str] = &[
    "get_launch_index_x",
    "get_object_ray_direction",
    "get_object_ray_origin",
    "get_payload",
    "get_ray_tmax",
    "get_sbt_data_ptr_64",
    "get_triangle_barycentrics",
    "hitobject_get_attribute",
    "hitobject_get_instance_id",
    "hitobject_get_primitive_idx",
    "hitobject_get_ray_tmax",
    "hitobject_is_hit",
    "hitobject_traverse",
    "ignore_intersection",
    "read_instance_id",
    "read_primitive_idx",
    "report_intersection_2",
];

fn root() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "..", ".."].iter().collect()
}

#[test]
fn the_ptx_is_made_from_these_sources() {
    let stamp = stamp::first_line(&root()).unwrap();
    for ptx in Ptx::ALL {
        assert!(ptx.text.starts_with(&stamp), "{}.ptx is stale: run `cargo xtask ptx`", ptx.name);
    }
}

#[test]
fn the_kernels_and_the_workspace_use_the_same_dependencies() {
    let [workspace, kernels] =
        ["Cargo.lock", "kernels/Cargo.lock"].map(|file| fs::read_to_string(root().join(file)).unwrap());
    for checksum in kernels.lines().filter(|line| line.starts_with("checksum")) {
        assert!(workspace.contains(checksum), "kernels/Cargo.lock is stale: run `cargo xtask ptx`");
    }
}

#[test]
fn every_file_is_embedded_byte_for_byte() {
    let folder = root().join("crates/gpu/ptx");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), Ptx::ALL.len());
    for Ptx { name, text } in Ptx::ALL {
        assert!(fs::read(folder.join(format!("{name}.ptx"))).unwrap() == text.as_bytes(), "{name}");
        assert!(text.is_ascii() && !text.contains('\0'), "{name}");
    }
}

#[test]
fn the_target_and_the_version_are_the_oldest_supported() {
    for ptx in Ptx::ALL {
        assert_eq!((ptx.target(), ptx.version()), ("sm_50", "7.0"), "{}", ptx.name);
    }
}

#[test]
fn nothing_is_left_to_link() {
    for ptx in Ptx::ALL {
        assert_eq!(ptx.text.lines().find(|line| line.contains(".extern .func")), None, "{}", ptx.name);
    }
}

#[test]
fn only_the_optix_module_calls_optix_and_only_as_allowed() {
    for ptx in Ptx::ALL {
        let words = ptx.text.split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
        for call in words.filter_map(|word| word.strip_prefix("_optix_")) {
            let vector = call.strip_suffix(['x', 'y', 'z']).and_then(|stem| stem.strip_suffix('_'));
            let allowed = OPTIX_CALLS.contains(&call) || vector.is_some_and(|vector| OPTIX_CALLS.contains(&vector));
            assert!(allowed && ptx.name == Ptx::OPTIX.name, "{} calls _optix_{call}", ptx.name);
        }
    }
}

#[test]
fn optix_traces_rays_without_a_copy_of_the_wave_on_each_stack() {
    for program in ["__raygen__trace()", "__raygen__occlude()"] {
        let (_, rest) = Ptx::OPTIX.text.split_once(program).unwrap();
        let (body, _) = rest.split_once("\n}\n").unwrap();
        assert!(!body.contains(".local"), "{program}");
    }
}
