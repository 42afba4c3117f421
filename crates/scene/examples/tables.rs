//! Fits the RGB-to-spectrum tables in `data/`. `cargo xtask tables` runs it.

use whitecap_scene::colour::ColourSpace;

fn main() -> std::io::Result<()> {
    for (name, space) in ColourSpace::NAMES {
        let path = format!("{}/data/{name}.rgb", env!("CARGO_MANIFEST_DIR"));
        std::fs::write(&path, space.fit_table())?;
        println!("wrote {path}");
    }
    Ok(())
}
