//! The embedded PTX, which `cargo xtask ptx` makes from kernels/.

mod prune;

use crate::machine::Version;
use whitecap_shading::Features;

/// The text of one module. Its length is explicit: nothing relies on a terminator in the executable.
#[derive(Clone, Copy)]
pub struct Ptx<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

macro_rules! modules {
    ($($constant:ident = $name:literal,)*) => {
        impl Ptx<'static> {
            $(pub const $constant: Self = Self { name: $name, text: include_str!(concat!("../../ptx/", $name, ".ptx")) };)*
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

modules! {
    BIDIRECTIONAL = "bidirectional",
    FILM = "film",
    FIRST_HIT = "first_hit",
    MEDIUM = "medium",
    OPTIX = "optix",
    SHADE = "shade",
    SHADE_CAMERA_PATH = "shade_camera_path",
    SHADE_LIGHT_PATH = "shade_light_path",
    TRACE = "trace",
}

impl<'a> Ptx<'a> {
    /// The oldest architecture that it runs on, such as "sm_50".
    pub fn target(self) -> &'a str {
        self.directive(".target ")
    }

    /// The version of the instruction set, such as "7.0".
    pub fn version(self) -> &'a str {
        self.directive(".version ")
    }

    fn directive(self, name: &str) -> &'a str {
        self.text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("unknown")
    }

    /// Without the code that `features` rule out.
    pub(crate) fn specialised(self, features: Features) -> String {
        prune::prune(&self.with_mask(features), |_| true)
    }

    /// The text with `features` in place of the numbers that `Scene::has` reads. The stamp is left out, so that the
    /// driver's disk cache outlives changes to the sources that do not reach this module.
    fn with_mask(self, features: Features) -> String {
        let code = self.text.find(".version").map_or(self.text, |start| &self.text[start..]);
        let mut code = code.to_owned();
        for word in 0..4 {
            let bits = (features.0 >> (32 * word)) as u32;
            code = code.replace(&format!("0xFEA7000{word}"), &format!("{bits:#010X}"));
        }
        code
    }

    /// What the CUDA driver is given for one kernel, on a card with this compute capability.
    pub(crate) fn for_card(self, kernel: &str, features: Features, capability: Version) -> String {
        let code = prune::prune(&self.with_mask(features), |entry| entry == kernel);
        if capability >= Version(6, 1) { with_sm_61_instructions(&code) } else { code }
    }
}

/// Lines that stand in for an instruction of sm_61 end in a comment with that instruction. This puts it in their place.
fn with_sm_61_instructions(code: &str) -> String {
    let newer = |line| Some(str::split_once(line, "/* sm_61: ")?.1.trim_end_matches(" */"));
    let lines =
        code.lines().map(|line| if line == ".target sm_50" { ".target sm_61" } else { newer(line).unwrap_or(line) });
    lines.flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn newer_instructions_replace_their_stand_ins() {
    let code = ".target sm_50\n{ mad %r1; } /* sm_61: dp2a %r1; */\nret;\n";
    assert_eq!(with_sm_61_instructions(code), ".target sm_61\ndp2a %r1;\nret;\n");
}

#[test]
fn the_mask_replaces_every_placeholder() {
    let text = "// stamp\n.version 7.0\n0xFEA70000 0xFEA70001 0xFEA70000 0xFEA70002 0xFEA70003\n";
    let expected = ".version 7.0\n0x000000AB 0x00000003 0x000000AB 0x00000005 0x00000000\n";
    assert_eq!(Ptx { name: "test", text }.specialised(Features(0x5_0000_0003_0000_00ab)), expected);
}
