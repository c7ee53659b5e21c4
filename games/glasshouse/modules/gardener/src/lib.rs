//! Turns the player's clicks into life.

mod deps;

use deps::glasshouse::{Click, Ripple};
use deps::motion::Position;
use wardian_sdk::prelude::*;

const LITTER: usize = 5;
/// In metres.
const SPREAD: f32 = 1.5;

fn release(cx: &mut Cx, click: On<Click>) -> Result<()> {
    let (Click { x, y, species }, mut rng) = (click.clone(), cx.rng());
    if species.is_none() {
        return Ok(());
    }
    for _ in 0..LITTER {
        let [x, y] = [x, y].map(|at| (at + rng.range(-SPREAD..SPREAD)).max(0.0));
        cx.spawn_prefab_with(species, Position { x, y })?;
    }
    cx.send(Target::WORLD, Ripple { x, y, radius: 2.0 * SPREAD, colour: 0xa8e6b0 });
    cx.log(Level::Info, format_args!("releases {LITTER} at {x:.0}, {y:.0}"));
    Ok(())
}

wardian_sdk::module!(|m| {
    m.handler(release);
});
