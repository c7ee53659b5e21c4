//! Mirrors the positions of a Wardian world into a bevy_ecs world, lets a bevy system change some, and
//! writes those back.

use std::collections::HashMap;
use std::error::Error;

use bevy_ecs::prelude as bevy;
use wardian::{Cursor, Entity, Host, Module, World};
use wardian_sdk::{Changed, Component, Cx, Query, Removed, Stage};

#[derive(Component, Clone, Copy)]
struct Height {
    metres: f32,
}

/// Stands for the modules.
fn fall(cx: &mut Cx, bodies: Query<&mut Height>) {
    bodies.for_each(cx, |height| height.metres -= 1.0);
}

#[derive(bevy::Component)]
struct Body {
    twin: Entity,
    metres: f32,
}

/// Stands for the game's physics.
fn stop_at_the_floor(mut bodies: bevy::Query<&mut Body>) {
    bodies.iter_mut().filter(|body| body.metres < 0.0).for_each(|mut body| body.metres = 0.0);
}

struct Mirror {
    cursor: Cursor,
    twins: HashMap<Entity, bevy::Entity>,
}

impl Mirror {
    fn pull(&mut self, scene: &mut bevy::World) -> wardian::Result<()> {
        let changes = self.cursor.advance();
        for gone in changes.query::<Entity>().filter::<Removed<Height>>().to_vec()? {
            self.twins.remove(&gone).into_iter().for_each(|twin| _ = scene.despawn(twin));
        }
        changes.query::<(Entity, &Height)>().filter::<Changed<Height>>().for_each(|(entity, height)| {
            let twin = *self.twins.entry(entity).or_insert_with(|| scene.spawn_empty().id());
            scene.entity_mut(twin).insert(Body { twin: entity, metres: height.metres });
        })?;
        // These are not bevy's changes, and must not be sent back.
        scene.clear_trackers();
        Ok(())
    }
}

/// Returns how many have changed.
fn push(scene: &mut bevy::World, world: &World) -> wardian::Result<usize> {
    let mut changed = scene.query_filtered::<&Body, bevy::Changed<Body>>();
    let values = Vec::from_iter(changed.iter(scene).map(|body| (body.twin, Height { metres: body.metres })));
    world.set_many(values.iter().copied()).map(|()| values.len())
}

fn main() -> Result<(), Box<dyn Error>> {
    let gravity = Module::new("module = { name = 'gravity', version = '1.0.0' }", |m| {
        m.system(Stage::Update, fall);
    });
    let mut game = Host::builder().native(gravity).build()?;
    let (world, mut scene, mut physics) =
        (game.world().clone(), bevy::World::new(), bevy::Schedule::default());
    physics.add_systems(stop_at_the_floor);
    let mut mirror = Mirror { cursor: world.cursor::<Height>()?, twins: HashMap::new() };

    let (low, high) = (world.spawn(Height { metres: 1.5 })?, world.spawn(Height { metres: 9.0 })?);
    for tick in 1..=3 {
        game.tick(1.0);
        mirror.pull(&mut scene)?;
        physics.run(&mut scene);
        let pushed = push(&mut scene, &world)?;
        let (height, mirrored) =
            (world.get::<Height>(low)?.ok_or("it is gone")?, scene.query::<&Body>().iter(&scene).len());
        println!(
            "tick {tick}: bevy has {mirrored} and sent back {pushed}; the low one is at {}",
            height.metres
        );
        if tick == 2 {
            world.despawn(high)?;
        }
    }
    Ok(())
}

// Output:
// tick 1: bevy has 2 and sent back 0; the low one is at 0.5
// tick 2: bevy has 2 and sent back 1; the low one is at 0
// tick 3: bevy has 1 and sent back 1; the low one is at 0
