#![no_main]

use std::path::Path;

/// The files that a scene may name.
const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/seeds");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    whitecap_scene::fuzzing::scene(bytes, Path::new(FOLDER));
});
