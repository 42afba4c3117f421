//! Whitecap as its users meet it: the program, run in scratch folders, and the library.
//!
//! Tests that need a GPU are ignored unless asked for, and then fail without one. On another machine, `WHITECAP_PROGRAM`
//! names the program and `WHITECAP_TESTS` the `tests` folder.

/// Makes a test for each back end from functions that take the back end's flags.
macro_rules! on_every_backend {
    ($($test:ident),* $(,)?) => {
        on_every_backend!(wavefront: [], $($test),*);
    };
    (wavefront: $attribute:tt, $($test:ident),* $(,)?) => {
        on_every_backend!(@one cpu, "--cpu", [], $($test)*);
        on_every_backend!(@one wavefront, "--wavefront", $attribute, $($test)*);
        on_every_backend!(@one gpu_optix, "--gpu --tracer optix", [ignore = "needs a GPU"], $($test)*);
        on_every_backend!(@one gpu_cuda, "--gpu --tracer cuda", [ignore = "needs a GPU"], $($test)*);
    };
    (@one $backend:ident, $flags:literal, $attribute:tt, $($test:ident)*) => {
        mod $backend {
            $(on_every_backend!(@test $test, $flags, $attribute);)*
        }
    };
    (@test $test:ident, $flags:literal, [$($attribute:meta)?]) => {
        #[test]
        $(#[$attribute])?
        fn $test() {
            super::$test($flags);
        }
    };
}

mod agreement;
mod analytic;
mod bench;
mod bidirectional;
mod command_line;
mod display;
mod doctor;
mod edits;
mod first_api;
mod guiding;
mod layers;
mod library;
mod look_development;
mod lost_work;
mod noise;
mod regression;
mod rewriting;
mod sandbox;
#[cfg(unix)]
mod slurm;
mod stored;
mod suites;
mod transparent;
mod workflows;
