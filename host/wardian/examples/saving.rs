//! A world that is saved and loaded goes on exactly as one that never stopped. Build the modules first, with
//! `cargo xtask build`.

use wardian::{Host, Save};

const MODULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/modules");

fn play(game: &mut Host) {
    (0..30).for_each(|_| _ = game.tick(1.0 / 60.0));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    wardian::isolate_compiler();
    let file = std::env::temp_dir().join(format!("terrarium-{}.save", std::process::id()));
    let mut game = Host::builder().load(MODULES).build()?;
    play(&mut game);
    let saving = game.save(&file);
    play(&mut game);
    println!("saved tick {}, while the game went on to tick {}", saving.wait()?.tick, game.ticks());

    let mut again = Host::builder().load(MODULES).resume(Save::open(&file)?).build()?;
    play(&mut again);
    println!("the two worlds are alike: {}", again.world().hash() == game.world().hash());
    Ok(std::fs::remove_file(file)?)
}

// Output:
// saved tick 30, while the game went on to tick 60
// the two worlds are alike: true
