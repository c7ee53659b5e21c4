//! A broken module, on purpose. It has the right to write what it does, but never gets to the end
//! of the run, so the host keeps nothing of it. Never link it natively: only the sandbox can stop
//! its loop.

mod deps;

use deps::health::{Damage, Health};
use deps::motion::Position;
use wardian_sdk::prelude::*;

/// Each system faults once in so many ticks. Three faults in 600 would be grounds for quarantine.
const PERIOD: u64 = 700;

type Creatures<'a> = Query<(Entity, &'a mut Position, &'a mut Health)>;

fn crash(cx: &mut Cx, creatures: Creatures) {
    if cx.tick() % PERIOD == 100 {
        let ruined = ruin(cx, creatures);
        panic!("ruined {ruined} creatures, and tripped on the way out");
    }
}

fn hang(cx: &mut Cx, creatures: Creatures) {
    if cx.tick() % PERIOD == 250 {
        ruin(cx, creatures);
        loop {
            std::hint::spin_loop();
        }
    }
}

fn ruin(cx: &mut Cx, creatures: Creatures) -> usize {
    let mut rng = cx.rng();
    creatures.for_each_with(cx, |(creature, at, health), commands| {
        *at = Position { x: f32::NAN, y: rng.range(-1e30..1e30) };
        health.max = -1.0;
        commands.send(creature, Damage { amount: f32::INFINITY, ..Damage::default() });
    });
    // This walk hands the queued blows to the host, so there is that much more to undo.
    creatures.count(cx)
}

wardian_sdk::module!(|m| {
    m.system(Stage::Update, crash);
    m.system(Stage::Update, hang);
});
