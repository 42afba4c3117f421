#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = whitecap_scene::fuzzing::nanovdb(bytes));
