//! Bringing a replica up to date after 10,000 of 100,000 entities have moved along the ground.

use wardian::{Entity, Host, Observer, Replica};

use crate::{Contender, Gauge, Result, Row, Side, module};

const ENTITIES: usize = 100_000;
const STRIDE: usize = 10;

#[derive(Clone, Copy, PartialEq, wardian_sdk::Component, serde::Serialize, serde::Deserialize)]
#[wardian(replicate)]
struct Place {
    value: [f32; 3],
}

fn walked(steps: u32) -> Place {
    Place { value: [0.37 * steps as f32, 0.0, 0.21 * steps as f32] }
}

fn numbers(places: impl IntoIterator<Item = Place>) -> Vec<f64> {
    places.into_iter().flat_map(|place| place.value).map(f64::from).collect()
}

struct Ours {
    hosts: [Host; 2],
    ends: (Observer, Replica),
    walkers: Vec<Entity>,
    steps: u32,
    size: usize,
}

impl Ours {
    fn new() -> Result<Self> {
        let build = |is_replica| module::game(|m| _ = m.declare::<Place>()).replica(is_replica).build();
        let hosts = [build(false)?, build(true)?];
        let all: Vec<_> =
            hosts[0].world().transact(|tx| (0..ENTITIES).map(|_| tx.spawn(walked(0))).collect())?;
        let ends = (hosts[0].world().observer(1), hosts[1].world().replica()?);
        let mut side =
            Self { hosts, ends, walkers: all.into_iter().step_by(STRIDE).collect(), steps: 0, size: 0 };
        side.step().map(|()| side)
    }
}

impl Side for Ours {
    fn prepare(&mut self) -> Result {
        self.steps += 1;
        Ok(self.hosts[0].world().set_many(self.walkers.iter().map(|walker| (*walker, walked(self.steps))))?)
    }

    fn step(&mut self) -> Result {
        let (observer, replica) = &mut self.ends;
        let delta = observer.delta();
        self.size = delta.len();
        replica.apply(&delta)?;
        Ok(observer.receive(&replica.reply())?)
    }

    fn size(&self) -> usize {
        self.size
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(self.hosts[1].world().snapshot().query::<&Place>().to_vec()?))
    }
}

/// Each entity also has the value that was last sent. The message has the id and the value of those that differ.
struct Hecs {
    worlds: [hecs::World; 2],
    steps: u32,
    size: usize,
}

struct Sent(Place);

impl Hecs {
    fn new() -> Result<Self> {
        let worlds = [(); 2].map(|()| (0..ENTITIES).map(|_| (walked(0), Sent(walked(0)))).collect());
        Ok(Self { worlds, steps: 0, size: 0 })
    }
}

impl Side for Hecs {
    fn prepare(&mut self) -> Result {
        self.steps += 1;
        self.worlds[0]
            .query_mut::<&mut Place>()
            .into_iter()
            .step_by(STRIDE)
            .for_each(|place| *place = walked(self.steps));
        Ok(())
    }

    fn step(&mut self) -> Result {
        let [authority, replica] = &mut self.worlds;
        let all = authority.query_mut::<(hecs::Entity, &Place, &mut Sent)>().into_iter();
        let changed = all.filter(|(_, place, sent)| **place != sent.0).map(|(entity, place, sent)| {
            sent.0 = *place;
            (entity.to_bits(), *place)
        });
        let message = postcard::to_allocvec(&Vec::from_iter(changed))?;
        self.size = message.len();
        for (id, place) in postcard::from_bytes::<Vec<(u64, Place)>>(&message)? {
            *replica.query_one_mut::<&mut Place>(hecs::Entity::from_bits(id).ok_or("no id")?)? = place;
        }
        Ok(())
    }

    fn size(&self) -> usize {
        self.size
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(numbers(self.worlds[1].query_mut::<&Place>().into_iter().copied()))
    }
}

fn row(name: &'static str, gauge: Gauge) -> Row {
    let sides = [Contender::new("wardian", Ours::new), Contender::new("hecs", Hecs::new)];
    Row::pair(name, ("change", ENTITIES / STRIDE), gauge, sides)
}

pub fn delta_bytes() -> Row {
    row("delta-bytes", Gauge::Size)
}

pub fn delta_time() -> Row {
    row("delta-time", Gauge::Time { steps: 1 })
}
