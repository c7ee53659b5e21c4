//! The game of the embedding guide.

use wardian::Host;
use wardian_sdk::prelude::*;

/// What the player has earned.
#[derive(Component)]
#[wardian(public = "write")]
struct Score {
    points: u32,
}

/// Its target has picked up a coin.
#[derive(Event)]
struct Pickup {
    value: u32,
}

/// The game's own types and systems are a module like any other.
fn engine() -> Module {
    Module::new("module = { name = 'arcade', version = '1.0.0' }", |m| {
        m.declare::<Score>().declare::<Pickup>();
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // First of all, so that a stranger's file is compiled in a process that can be stopped.
    wardian::isolate_compiler();
    std::fs::create_dir_all("mods")?;
    std::fs::write("mods/arcade.wasm", wardian::publish(engine())?)?;

    let mut game = Host::builder().native(engine()).load("mods").build()?;
    let player = game.world().spawn(Score { points: 0 })?;
    for value in [1, 2, 3] {
        game.world().send(player, Pickup { value })?;
        let report = game.tick(1.0 / 60.0);
        report.faults.iter().for_each(|fault| eprintln!("{fault}"));
    }
    game.world().snapshot().query::<&Score>().for_each(|score| println!("{} points", score.points))?;
    Ok(())
}
