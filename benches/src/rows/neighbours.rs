//! Each entity refers to another, chosen at random. A system reads the position of each one's target.

use std::rc::Rc;

use bevy_ecs::prelude::*;
use mlua::{Function, Lua, Vector};
use wardian_sdk::internal::abi::split_mix;

use crate::bodies::{Position, in_bevy, scattered};
use crate::total::{InBevy, InWardian, Total};
use crate::{Contender, Gauge, Result, Row, Side, module, sandboxed_luau};

const BODIES: usize = 10_000;

pub fn ours(count: usize) -> Contender {
    Contender::new("wardian", move || in_wardian(count))
}

pub fn neighbours() -> Row {
    let ours = ours(BODIES);
    let peers = vec![
        Contender::new("luau", InLuau::new).targets(1.5, 0.5),
        Contender::new("bevy_ecs", || Ok(in_bevy())),
    ];
    Row { name: "neighbours", item: "entity", items: BODIES, gauge: Gauge::Time { steps: 5 }, ours, peers }
}

fn positions(count: usize) -> impl Iterator<Item = Position> {
    scattered(count).map(|(position, _)| position)
}

/// Each body, with the one that it refers to.
fn links<Id: Copy>(bodies: &[Id]) -> impl Iterator<Item = (Id, Id)> {
    bodies.iter().zip(0..).map(|(body, number)| (*body, bodies[split_mix(number, 6) as usize % bodies.len()]))
}

#[derive(wardian_sdk::Component)]
struct Link {
    to: wardian::Entity,
}

fn in_wardian(count: usize) -> Result<InWardian> {
    let host = module::load("follower", |_| ())?;
    let world = host.world();
    let bodies: Vec<_> =
        world.transact(|tx| positions(count).map(|position| tx.spawn(position)).collect())?;
    world.set_many(links(&bodies).map(|(body, to)| (body, Link { to })))?;
    Ok(InWardian(host))
}

/// The links cross in one call, as a query's rows would, which leaves one call for each entity.
const SCRIPT: &str = "--!native
    local targets: () -> { number }, position: (number) -> vector? = ...
    return function(): number
        local height = 0
        for _, target in targets() do
            local found = position(target)
            if found then
                height += found.y
            end
        end
        return height
    end";

/// A script over a world that the game keeps in hecs.
struct InLuau {
    _vm: Lua,
    follow: Function,
    total: f64,
}

impl InLuau {
    fn new() -> Result<Self> {
        let mut world = hecs::World::new();
        let bodies: Vec<_> = world.spawn_batch(positions(BODIES).map(|position| (position,))).collect();
        links(&bodies).try_for_each(|(body, to)| world.insert_one(body, HecsLink(to)))?;

        let (vm, world) = (sandboxed_luau::vm()?, Rc::new(world));
        let linked = world.clone();
        // An id fits in a double while its generation is small.
        let targets = vm.create_function(move |vm, ()| {
            vm.create_sequence_from(linked.query::<&HecsLink>().iter().map(|to| to.0.to_bits().get() as f64))
        })?;
        let position = vm.create_function(move |_, id: f64| {
            let found = hecs::Entity::from_bits(id as u64).and_then(|id| world.get::<&Position>(id).ok());
            Ok(found.map(|position| position.value).map(|[x, y, z]| Vector::new(x, y, z)))
        })?;
        let follow = vm.load(SCRIPT).call((targets, position))?;
        Ok(Self { _vm: vm, follow, total: 0.0 })
    }
}

struct HecsLink(hecs::Entity);

impl Side for InLuau {
    fn step(&mut self) -> Result {
        self.total += self.follow.call::<f64>(())?;
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(vec![self.total])
    }
}

#[derive(Component)]
struct BevyLink(Entity);

fn in_bevy() -> InBevy {
    let mut side = in_bevy::Bodies::new(0, follow);
    side.world.init_resource::<Total>();
    let bodies: Vec<_> = side.world.spawn_batch(positions(BODIES)).collect();
    side.world.insert_batch(links(&bodies).map(|(body, to)| (body, BevyLink(to))));
    InBevy(side)
}

fn follow(mut total: ResMut<Total>, links: Query<&BevyLink>, positions: Query<&Position>) {
    let found = links.iter().filter_map(|link| positions.get(link.0).ok());
    total.height += found.map(|position| f64::from(position.value[1])).sum::<f64>();
}
