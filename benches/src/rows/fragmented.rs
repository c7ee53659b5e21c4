//! The `move` system over entities of many shapes and sectors, after heavy churn. The peers have no
//! sectors, so their entities are split by shape alone.

use wardian::{Sector, Transaction};
use wardian_sdk::internal::abi::split_mix;

use super::moving::Move;
use crate::bodies::{
    Colour, Extent, Force, Glow, Motion, Position, Scale, Spin, Velocity, in_bevy, in_hecs, in_wardian,
    scattered,
};
use crate::{Contender, Gauge, Result, Row, Side};

const BODIES: usize = 100_000;
const SECTORS: u64 = 16;
/// In each round of churn a quarter of the bodies, chosen at random, make way for new ones.
const ROUNDS: usize = 20;

pub fn ours(bodies: usize) -> Contender {
    Contender::new("wardian", move || churn(bodies, in_wardian::Bodies::new(0, Move::MODULE)?))
}

pub fn move_fragmented() -> Row {
    let peers = vec![
        Contender::new("bevy_ecs", || churn(BODIES, in_bevy::Bodies::new(0, in_bevy::system::<Move>)))
            .targets(7.5, 2.5),
        Contender::new("hecs", || churn(BODIES, in_hecs::Bodies::new(0, in_hecs::system::<Move>))),
    ];
    let gauge = Gauge::Time { steps: 10 };
    Row { name: "move-fragmented", item: "entity", items: BODIES, gauge, ours: ours(BODIES), peers }
}

#[derive(Clone, Copy)]
struct Newcomer {
    body: (Position, Velocity),
    /// Each of the low six bits says whether it has one more component.
    shape: u64,
    sector: Sector,
}

trait Population: Side {
    type Id;

    fn replace(&mut self, gone: &[Self::Id], newcomers: &[Newcomer]) -> Result<Vec<Self::Id>>;
}

/// Takes a step after each round, as a game would.
fn churn<P: Population>(bodies: usize, mut side: P) -> Result<Churned<P>> {
    let replaced = bodies / 4;
    let mut draws = (0..).map(|draw| split_mix(u64::MAX, draw));
    let newcomer =
        |(body, draw): (_, u64)| Newcomer { body, shape: draw, sector: Sector((draw >> 6) % SECTORS) };
    let newcomers: Vec<_> = scattered(bodies + ROUNDS * replaced).zip(&mut draws).map(newcomer).collect();
    let (first, later) = newcomers.split_at(bodies);

    let mut living = side.replace(&[], first)?;
    for newcomers in later.chunks(replaced) {
        let choose = |draw: u64| living.swap_remove(draw as usize % living.len());
        let gone: Vec<_> = draws.by_ref().take(replaced).map(choose).collect();
        living.extend(side.replace(&gone, newcomers)?);
        side.step()?;
    }
    Ok(Churned(side))
}

struct Churned<P>(P);

impl<P: Side> Side for Churned<P> {
    fn step(&mut self) -> Result {
        self.0.step()
    }

    /// Each engine has its own order of rows by now, so the bodies are sorted.
    fn state(&mut self) -> Result<Vec<f64>> {
        let mut state = self.0.state()?;
        state.as_chunks_mut::<6>().0.sort_by_key(|body| body.map(f64::to_bits));
        Ok(state)
    }
}

/// Calls `$make!` with the components that a shape chooses from, and the bit of each.
macro_rules! with_extras {
    ($make:ident) => {
        $make!(Spin 0 Scale 1 Colour 2 Force 3 Extent 4 Glow 5)
    };
}

impl Population for in_wardian::Bodies {
    type Id = wardian::Entity;

    fn replace(&mut self, gone: &[Self::Id], newcomers: &[Newcomer]) -> Result<Vec<Self::Id>> {
        Ok(self.0.world().transact(|tx| {
            gone.iter().try_for_each(|body| tx.despawn(*body))?;
            newcomers.iter().map(|newcomer| spawn_whole(tx, newcomer)).collect()
        })?)
    }
}

/// Wardian groups entities by what they are spawned with. Adding the extras afterwards would spare it
/// the 64 shapes.
fn spawn_whole(tx: &mut Transaction, new: &Newcomer) -> wardian::Result<wardian::Entity> {
    macro_rules! branch {
        ($parts:expr;) => { tx.spawn_in(new.sector, $parts) };
        ($parts:expr; $extra:ident $bit:tt $($rest:tt)*) => {
            match new.shape >> $bit & 1 {
                0 => branch!($parts; $($rest)*),
                _ => branch!(($parts, $extra::default()); $($rest)*),
            }
        };
    }
    macro_rules! spawn {
        ($($extras:tt)*) => { branch!(new.body; $($extras)*) };
    }
    with_extras!(spawn)
}

impl Population for in_bevy::Bodies {
    type Id = bevy_ecs::entity::Entity;

    fn replace(&mut self, gone: &[Self::Id], newcomers: &[Newcomer]) -> Result<Vec<Self::Id>> {
        gone.iter().try_for_each(|body| self.world.try_despawn(*body))?;
        let spawn = |new: &Newcomer| {
            let mut entity = self.world.spawn(new.body);
            macro_rules! insert {
                ($($extra:ident $bit:tt)*) => {{$(
                    if new.shape >> $bit & 1 == 1 {
                        entity.insert($extra::default());
                    }
                )*}};
            }
            with_extras!(insert);
            entity.id()
        };
        Ok(newcomers.iter().map(spawn).collect())
    }
}

impl Population for in_hecs::Bodies {
    type Id = hecs::Entity;

    fn replace(&mut self, gone: &[Self::Id], newcomers: &[Newcomer]) -> Result<Vec<Self::Id>> {
        gone.iter().try_for_each(|body| self.world.despawn(*body))?;
        let mut builder = hecs::EntityBuilder::new();
        let spawn = |new: &Newcomer| {
            macro_rules! add {
                ($($extra:ident $bit:tt)*) => {{$(
                    if new.shape >> $bit & 1 == 1 {
                        builder.add($extra::default());
                    }
                )*}};
            }
            with_extras!(add);
            self.world.spawn(builder.add_bundle(new.body).build())
        };
        Ok(newcomers.iter().map(spawn).collect())
    }
}
