//! Fits the RGB-to-spectrum tables. The fitter is the loader's, which also refines constant colours with it, so it runs
//! as an example of that crate and the other tasks need not build it.

use crate::{Result, root, run};
use std::process::Command;

pub fn generate() -> Result {
    let arguments = ["run", "--quiet", "--package", "whitecap-scene", "--example", "tables"];
    print!("{}", run(Command::new(env!("CARGO")).args(arguments).current_dir(root()))?);
    Ok(())
}
