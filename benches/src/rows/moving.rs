//! position += velocity × dt. With so little arithmetic, this shows what the boundary costs.

use crate::bodies::{Motion, Position, Velocity, bevy, hecs, luau, luau_objects, wardian};
use crate::{Gauge, Row};

pub fn move_100k() -> Row {
    let items = 100_000;
    let peers = vec![
        bevy::<Move>(items).targets(3.0, 1.3),
        hecs::<Move>(items),
        luau::<Move>(items).targets(0.33, 0.14),
        luau_objects::<Move>(items),
    ];
    let gauge = Gauge::Time { steps: 10 };
    Row { name: "move-100k", item: "entity", items, gauge, ours: wardian::<Move>(items), peers }
}

pub fn move_1m() -> Row {
    let items = 1_000_000;
    let peers = vec![bevy::<Move>(items).targets(4.0, 2.0), hecs::<Move>(items)];
    let gauge = Gauge::Time { steps: 2 };
    Row { name: "move-1m", item: "entity", items, gauge, ours: wardian::<Move>(items), peers }
}

pub fn memory_1m() -> Row {
    memory(1_000_000)
}

fn memory(items: usize) -> Row {
    let peers = vec![bevy::<Move>(items).targets(4.8, 1.6), hecs::<Move>(items)];
    let gauge = Gauge::Memory { baseline: || memory(1) };
    Row { name: "memory-1m", item: "entity", items, gauge, ours: wardian::<Move>(items), peers }
}

pub struct Move;

impl Motion for Move {
    const MODULE: &str = "mover";
    const LUAU: &str = "
        local function tick(dt: number)
            local positions, velocities = positions, velocities
            for index = 1, #positions do
                local position: vector, velocity: vector = positions[index], velocities[index]
                positions[index] = position + velocity * dt
            end
        end";
    const LUAU_OBJECTS: &str = "
        local function tick(dt: number)
            for _, body in bodies do
                local p, v = body.position, body.velocity
                p.x += v.x * dt
                p.y += v.y * dt
                p.z += v.z * dt
            end
        end";

    type Written = Position;
    type Read = Velocity;

    #[inline]
    fn apply(position: &mut [f32; 3], velocity: &[f32; 3], dt: f32) {
        bench_mover::advance(position, velocity, dt);
    }
}
