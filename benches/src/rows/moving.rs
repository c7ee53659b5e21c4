//! position += velocity × dt. With so little arithmetic, this shows what the boundary costs.

use crate::Row;
use crate::bodies::{Motion, Position, Velocity, bevy, hecs, luau, luau_objects, wardian};

pub fn move_100k() -> Row {
    let items = 100_000;
    let peers = vec![
        bevy::<Move>(items).target(3.0),
        hecs::<Move>(items),
        luau::<Move>(items).target(0.33),
        luau_objects::<Move>(items),
    ];
    Row { name: "move-100k", item: "entity", items, steps: 10, ours: wardian::<Move>(items), peers }
}

pub fn move_1m() -> Row {
    let items = 1_000_000;
    let peers = vec![bevy::<Move>(items).target(4.0), hecs::<Move>(items)];
    Row { name: "move-1m", item: "entity", items, steps: 2, ours: wardian::<Move>(items), peers }
}

struct Move;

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
