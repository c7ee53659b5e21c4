//! The game copies out the positions that a tick has changed, each with its entity, as a renderer would.

use std::hint::black_box;

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use wardian::Cursor;

use super::moving::Move;
use crate::bodies::{Motion, Position, in_bevy, in_wardian};
use crate::{Contender, Gauge, Result, Row, Side};

const BODIES: usize = 100_000;

pub fn ours(count: usize) -> Contender {
    Contender::new("wardian", move || InWardian::new(count))
}

pub fn mirror_100k() -> Row {
    let ours = ours(BODIES);
    let peers = vec![Contender::new("bevy_ecs", || Ok(InBevy::new())).targets(6.0, 2.0)];
    Row { name: "mirror-100k", item: "entity", items: BODIES, gauge: Gauge::Time { steps: 10 }, ours, peers }
}

/// The engines number their entities differently, so only the positions can be compared.
fn numbers<Id>(mirror: &[(Id, Position)]) -> Vec<f64> {
    black_box(mirror).iter().flat_map(|(_, position)| position.value).map(f64::from).collect()
}

struct InWardian {
    bodies: in_wardian::Bodies,
    cursor: Cursor,
    mirror: Vec<(wardian::Entity, Position)>,
}

impl InWardian {
    fn new(count: usize) -> Result<Self> {
        let bodies = in_wardian::Bodies::new(count, Move::MODULE)?;
        Ok(Self { cursor: bodies.0.world().cursor::<Position>()?, bodies, mirror: Vec::new() })
    }
}

impl Side for InWardian {
    fn prepare(&mut self) -> Result {
        self.bodies.step()
    }

    fn step(&mut self) -> Result {
        self.mirror.clear();
        let now = self.cursor.advance();
        let moved = now.query::<(wardian::Entity, &Position)>().filter::<wardian_sdk::Changed<Position>>();
        Ok(moved.for_each(|(entity, position)| self.mirror.push((entity, *position)))?)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(&self.mirror))
    }
}

type Moved = Query<'static, 'static, (Entity, &'static Position), Changed<Position>>;

struct InBevy {
    bodies: in_bevy::Bodies,
    cursor: SystemState<Moved>,
    mirror: Vec<(Entity, Position)>,
}

impl InBevy {
    fn new() -> Self {
        let mut bodies = in_bevy::Bodies::new(BODIES, in_bevy::system::<Move>);
        Self { cursor: SystemState::new(&mut bodies.world), bodies, mirror: Vec::new() }
    }
}

impl Side for InBevy {
    fn prepare(&mut self) -> Result {
        self.bodies.step()
    }

    fn step(&mut self) -> Result {
        self.mirror.clear();
        let moved = self.cursor.get(&self.bodies.world)?;
        moved.iter().for_each(|(entity, position)| self.mirror.push((entity, *position)));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(&self.mirror))
    }
}
