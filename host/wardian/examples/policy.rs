//! The operator switches one of a module's systems off, and gives it less fuel. Build the modules first, with
//! `cargo xtask build`.

use wardian::{Host, Policy, Rules};

const MODULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/modules");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    wardian::isolate_compiler();
    // `Policy::from_file` reads the same from TOML.
    let rules = Rules::default().disable("gremlin:crash").limits(|limits| limits.fuel = 1_000_000);
    let mut game =
        Host::builder().policy(Policy::default().module("gremlin", rules)?).load(MODULES).build()?;
    for _ in 0..300 {
        game.tick(1.0 / 60.0).faults.iter().for_each(|fault| {
            println!("{}:{} is undone in tick {}", fault.module, fault.function, fault.tick)
        });
    }
    Ok(())
}

// Output:
// gremlin:hang is undone in tick 250
