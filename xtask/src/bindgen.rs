//! Makes the OptiX bindings from the headers of OptiX 8.0, with the `bindgen` program (`cargo install bindgen-cli`).

use crate::{Result, root, run};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The constants outside the function table's types: the members of these enumerations, and two macros.
const FLAGS: &str = "Optix(Build|Geometry|PrimitiveType|TraversableGraph)Flags|OptixInstance|OptixQueryFunctionTable_t";
const MACROS: &str = "OPTIX_ABI_VERSION|OPTIX_ACCEL_BUFFER_BYTE_ALIGNMENT";

pub fn generate(include: &Path) -> Result {
    let mut bindgen = Command::new("bindgen");
    bindgen.arg(include.join("optix_function_table.h"));
    bindgen.args(["--allowlist-type", "OptixFunctionTable", "--allowlist-type", FLAGS, "--allowlist-var", MACROS]);
    // The headers' comments are NVIDIA's.
    bindgen.args(["--no-doc-comments", "--no-layout-tests", "--no-prepend-enum-name", "--no-debug", ".*"]);
    bindgen
        .args(["--use-core", "--with-derive-default", "--rustfmt-configuration-file"])
        .arg(root().join("rustfmt.toml"));
    // Both of CUDA's types are handles, which saves needing its toolkit.
    bindgen.args(["--", "-DOPTIX_DONT_INCLUDE_CUDA", "-DCUcontext=void*", "-DCUstream=void*"]);
    let bindings = run(&mut bindgen)?;
    if !bindings.contains("OPTIX_ABI_VERSION: u32 = 87;") {
        return Err(format!("{} does not hold OptiX 8.0, whose ABI is 87", include.display()).into());
    }
    Ok(fs::write(root().join("crates/optix-sys/src/bindings.rs"), bindings)?)
}
