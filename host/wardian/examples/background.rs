//! Another thread writes the same component as a system while ticks run, and no write is lost.

use wardian::Host;
use wardian_sdk::prelude::*;

#[derive(Component)]
struct Score {
    points: u32,
}

fn reward(cx: &mut Cx, players: Query<&mut Score>) {
    players.for_each(cx, |score| score.points += 1);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let rules = Module::new("module = { name = 'rules', version = '1.0.0' }", |m| {
        _ = m.system(Stage::Update, reward)
    });
    let mut game = Host::builder().native(rules).build()?;
    let player = game.world().spawn(Score { points: 0 })?;

    let world = game.world().clone();
    let network = std::thread::spawn(move || {
        // The closure runs again if it loses a conflict.
        (0..500).try_for_each(|_| {
            world.transact(|tx| tx.get_mut::<Score>(player).map(|mut score| score.points += 1000))
        })
    });
    (0..100).for_each(|_| _ = game.tick(1.0 / 60.0));
    network.join().map_err(|_| "the thread has panicked")??;

    println!("{} points", game.world().get::<Score>(player)?.ok_or("the player is gone")?.points);
    Ok(())
}

// Output:
// 500100 points
