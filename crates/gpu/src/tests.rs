//! The driver layer on a real card.

use crate::{Device, DeviceOptions, GpuError, Module, Ptx, Readback};
use std::sync::{Mutex, MutexGuard, PoisonError};
use whitecap_scene::{Loaded, Source};
use whitecap_shading::Features;

/// Synchronous, so that OptiX validates every call.
pub fn device() -> Device {
    device_with(&DeviceOptions { synchronous: true, ..DeviceOptions::default() })
}

/// One test fills the card, so each has it to itself until its thread ends.
pub fn device_with(options: &DeviceOptions) -> Device {
    static CARD: Mutex<()> = Mutex::new(());
    thread_local!(static TURN: MutexGuard<'static, ()> = CARD.lock().unwrap_or_else(PoisonError::into_inner));
    TURN.with(|_| ());
    Device::open(options).unwrap_or_else(|error| panic!("{error}"))
}

pub fn load(text: &str) -> Loaded {
    let source = Source::Text { name: "test".into(), text: text.into(), folder: ".".into() };
    whitecap_scene::load(&[source], &Default::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// Stores the feature mask plus the first number of the parameters.
const STORE: Ptx = Ptx {
    name: "store",
    text: "\
.version 7.0
.target sm_50
.address_size 64
.visible .const .align 16 .b8 params[64];
.visible .entry store(
.param .u64 destination
)
{
.reg .b64 %address, %mask, %first;
ld.param.u64 %address, [destination];
mov.b64 %mask, {0xFEA70000, 0xFEA70001};
ld.const.u64 %first, [params];
add.u64 %mask, %mask, %first;
st.u64 [%address], %mask;
ret;
}
",
};

#[test]
fn only_the_kernel_that_is_asked_for_is_compiled() {
    let text = |kernel| STORE.for_card(kernel, Features::EMPTY, crate::machine::Version(5, 0));
    assert!(text("store").contains("st.u64") && !text("other").contains("st.u64"));
}

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_sees_its_features_parameters_and_argument() {
    let device = device();
    let module = Module::load(&device, STORE, "store", Features(40), Some(32)).unwrap();
    let kernel = module.kernel("store").unwrap();
    let buffer = device.upload("test", &[7u64, 7, 7]).unwrap();
    Module::set_params(&device, [&module], &2u64).unwrap();
    let start = device.record_event().unwrap();
    // SAFETY: it stores one number, inside the buffer.
    unsafe { kernel.launch(crate::device::Stream::Main, 1, 1, &(buffer.address() + 8)) }.unwrap();
    buffer.zero(16..24).unwrap();
    let end = device.record_event().unwrap();
    let mut readback = Readback::<u64>::new(&device).unwrap();
    readback.start(&buffer, 8).unwrap();
    assert_eq!(readback.wait().unwrap(), 42);
    assert_eq!(buffer.read::<u64>(0, 3).unwrap(), [7, 42, 0]);
    assert!(!end.since(&start).unwrap().is_zero());
    assert!(kernel.registers().unwrap() <= 32 && kernel.blocks_per_multiprocessor(128).unwrap() >= 8);
    assert_eq!(kernel.local_bytes().unwrap(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn memory_is_counted_and_limited() {
    let limited = device_with(&DeviceOptions { memory_limit: Some(1000), ..DeviceOptions::default() });
    let film = limited.alloc("film", 600).unwrap();
    assert_eq!((limited.free_memory().unwrap(), limited.memory_by_kind()), (400, vec![("film", 600)]));
    assert!(limited.alloc("textures", 500).err().unwrap().summary.contains("out of memory"));
    drop(film);
    assert!(limited.alloc("textures", 500).is_ok());
    assert!(device().alloc("textures", 1 << 44).err().unwrap().summary.contains("textures"));
}

/// `ptx` altered in the four ways that GPU programs are known to fail, each with a phrase of the right remedy.
pub fn altered(ptx: Ptx) -> [(String, &'static str); 4] {
    let declared = ptx.text.replace(".address_size 64\n", ".address_size 64\n.extern .func missing();\n");
    // The test needs a target that the driver knows and the card lacks.
    let target = if device().card().compute_capability.0 >= 10 { "sm_90a" } else { "sm_100" };
    let high_target = ptx.text.replace(".version 7.0", ".version 8.6").replace("sm_50", target);
    [
        (ptx.text.replace(".version 7.0", ".version 99.0"), "newer than the driver"),
        (high_target, "for a newer card"),
        (declared.replace("\nret;", "\ncall.uni missing, ();\nret;"), "does not exist"),
        (ptx.text[..ptx.text.rfind("ret;").unwrap()].to_owned(), "damaged"),
    ]
}

#[track_caller]
pub fn assert_explained(error: Option<GpuError>, remedy: &str) {
    let message = error.expect(remedy).to_string();
    assert!(message.contains(remedy) && message.contains("log:"), "{message}");
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_explains_altered_ptx() {
    let device = device();
    for (text, remedy) in altered(STORE) {
        assert_explained(
            Module::load(&device, Ptx { text: &text, ..STORE }, "store", Features::EMPTY, None).err(),
            remedy,
        );
    }
}
