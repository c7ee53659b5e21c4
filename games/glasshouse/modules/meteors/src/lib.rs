//! Asks the game what is near a click, and hurts that.

mod deps;

use deps::glasshouse::{Click, Nearby, Ripple};
use deps::health::Damage;
use wardian_sdk::prelude::*;

/// In metres.
const RADIUS: f32 = 7.0;

fn strike(cx: &mut Cx, click: On<Click>) -> Result<()> {
    let Click { x, y, species } = click.clone();
    if !species.is_none() {
        return Ok(());
    }
    let victims =
        cx.send_now(Target::WORLD, Nearby { x, y, radius: RADIUS, found: Vec::new() })?.found.clone();
    victims.iter().for_each(|victim| cx.send(*victim, Damage { amount: 100.0, ..Default::default() }));
    cx.send(Target::WORLD, Ripple { x, y, radius: RADIUS, colour: 0xffb347 });
    cx.log(Level::Info, format_args!("a meteor strikes {} things", victims.len()));
    Ok(())
}

wardian_sdk::module!(|m| {
    m.handler(strike);
});
