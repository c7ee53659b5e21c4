//! Loads a module while the game runs, and unloads it again. Build the modules first, with `cargo xtask build`.

use wardian::{Host, Reload};

const MODULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/modules");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    wardian::isolate_compiler();
    let mut game = Host::builder().load(format!("{MODULES}/motion.wasm")).build()?;

    // Another thread compiles it, so no tick has to wait.
    let mut prepared = game.prepare(Reload::new().load(format!("{MODULES}/health.wasm")));
    while !prepared.is_ready() {
        game.tick(1.0 / 60.0);
    }
    println!("{}", game.apply(&mut prepared)?.changes[0]);
    println!("{}", game.unload("health")?.changes[0]);
    Ok(())
}

// Output:
// loads `health` 1.0.0
// unloads `health` 1.0.0
