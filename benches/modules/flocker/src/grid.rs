//! The flock's grid and its steering. The native peers call them too.

use std::array::from_fn;

/// How far a boid sees, and so the size of a cell.
const SIGHT: f32 = 12.5;
/// The cells along each axis of a cube around the origin.
const ACROSS: usize = 16;
const COHESION: f32 = 0.5;
const ALIGNMENT: f32 = 0.8;
const SEPARATION: f32 = 20.0;

#[derive(Clone, Copy, Default)]
pub struct Boid {
    pub position: [f32; 3],
    pub velocity: [f32; 3],
}

/// The boids, sorted by cell.
pub struct Grid {
    /// Where each cell's boids start, and then where the last one's end.
    starts: Vec<u32>,
    boids: Vec<Boid>,
}

impl Grid {
    pub fn of(boids: &[Boid]) -> Self {
        let mut starts = vec![0; ACROSS.pow(3) + 1];
        for boid in boids {
            starts[number(cell(&boid.position))] += 1;
        }
        for number in 1..starts.len() {
            starts[number] += starts[number - 1];
        }
        // Each cell is filled from its end, which leaves the mark at its start.
        let mut sorted = vec![Boid::default(); boids.len()];
        for boid in boids {
            let start = &mut starts[number(cell(&boid.position))];
            *start -= 1;
            sorted[*start as usize] = *boid;
        }
        Self { starts, boids: sorted }
    }

    /// Turns a boid toward those in sight, along with them, and away from the nearest.
    #[inline]
    pub fn steer(&self, velocity: &mut [f32; 3], position: &[f32; 3], dt: f32) {
        let [xs, ys, zs] = cell(position).map(|middle| middle.saturating_sub(1)..ACROSS.min(middle + 2));
        let (mut force, mut seen) = ([0.0; 3], 0.0);
        for z in zs {
            for y in ys.clone() {
                let [start, end] = [xs.start, xs.end].map(|x| self.starts[number([x, y, z])] as usize);
                for other in &self.boids[start..end] {
                    let offset: [f32; 3] = from_fn(|axis| other.position[axis] - position[axis]);
                    let squared = offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2];
                    if squared < SIGHT * SIGHT {
                        let pull = COHESION - SEPARATION / (squared + 1.0);
                        let along = |axis: usize| ALIGNMENT * (other.velocity[axis] - velocity[axis]);
                        force = from_fn(|axis| force[axis] + pull * offset[axis] + along(axis));
                        seen += 1.0;
                    }
                }
            }
        }
        // A boid sees itself, so there is at least one.
        *velocity = from_fn(|axis| velocity[axis] + force[axis] * dt / seen);
    }
}

/// A place outside the cube counts as at its edge.
#[inline]
fn cell(position: &[f32; 3]) -> [usize; 3] {
    position.map(|coordinate| ((coordinate / SIGHT + ACROSS as f32 / 2.0) as usize).min(ACROSS - 1))
}

#[inline]
fn number([x, y, z]: [usize; 3]) -> usize {
    (z * ACROSS + y) * ACROSS + x
}
