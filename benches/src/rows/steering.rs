//! A pull toward four attractors. The square roots and divisions show the quality of the code.

use crate::bodies::{Motion, Position, Velocity, bevy, hecs, in_wardian, luau, luau_objects, wardian};
use crate::{Contender, Gauge, Row};

pub fn steer_100k() -> Row {
    let items = 100_000;
    let peers = vec![
        bevy::<Steer>(items).targets(2.0, 1.15),
        hecs::<Steer>(items),
        luau::<Steer>(items).targets(0.07, 0.035),
        luau_objects::<Steer>(items),
    ];
    let gauge = Gauge::Time { steps: 3 };
    Row { name: "steer-100k", item: "entity", items, gauge, ours: wardian::<Steer>(items), peers }
}

pub fn steer_1m_2t() -> Row {
    let items = 1_000_000;
    let ours = Contender::new("wardian", move || in_wardian::Bodies::on(2, items, Steer::MODULE));
    let peers = vec![bevy::<Steer>(items).tuned(0.75)];
    Row { name: "steer-1m-2t", item: "entity", items, gauge: Gauge::Time { steps: 2 }, ours, peers }
}

pub struct Steer;

impl Motion for Steer {
    const MODULE: &str = "steerer";
    const LUAU: &str = "
        local function pull(offset: vector, strength: number): vector
            local squared = vector.dot(offset, offset) + 1
            return offset * (strength / (squared * math.sqrt(squared)))
        end

        local function tick(dt: number)
            local positions, velocities, strength = positions, velocities, 5000 * dt
            for index = 1, #positions do
                local position: vector, velocity: vector = positions[index], velocities[index]
                velocities[index] = velocity
                    + pull(vector.create(50, 10, 5) - position, strength)
                    + pull(vector.create(-50, 20, -15) - position, strength)
                    + pull(vector.create(25, -30, 50) - position, strength)
                    + pull(vector.create(-35, 40, -50) - position, strength)
            end
        end";
    const LUAU_OBJECTS: &str = "
        local attractors: { Point } = {
            { x = 50, y = 10, z = 5 }, { x = -50, y = 20, z = -15 },
            { x = 25, y = -30, z = 50 }, { x = -35, y = 40, z = -50 },
        }

        local function tick(dt: number)
            for _, body in bodies do
                local p, v = body.position, body.velocity
                local px, py, pz, vx, vy, vz = p.x, p.y, p.z, v.x, v.y, v.z
                for _, attractor in attractors do
                    local x, y, z = attractor.x - px, attractor.y - py, attractor.z - pz
                    local squared = x * x + y * y + z * z + 1
                    local pull = 5000 * dt / (squared * math.sqrt(squared))
                    vx, vy, vz = vx + x * pull, vy + y * pull, vz + z * pull
                end
                v.x, v.y, v.z = vx, vy, vz
            end
        end";

    type Written = Velocity;
    type Read = Position;

    #[inline]
    fn apply(velocity: &mut [f32; 3], position: &[f32; 3], dt: f32) {
        bench_steerer::steer(velocity, position, dt);
    }
}
