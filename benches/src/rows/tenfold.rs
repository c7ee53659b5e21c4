//! One world of ten times the size, against ten worlds of the size. Both take the same memory, so a ratio
//! above 1 is cost that grows faster than the job, and no effect of the caches.

use wardian::{Host, Sector};

use super::moving::Move;
use super::steering::Steer;
use super::{add_remove, event, fragmented, mirror, neighbours, saving, terrarium};
use crate::bodies::wardian;
use crate::{Contender, Gauge, Result, Row, Side, module};

/// The bodies that each of many modules moves.
const BODIES: u32 = 100;

pub fn all() -> [Row; 11] {
    let slow = |row| Row { gauge: Gauge::Slow, ..row };
    [
        slow(row("tenfold-entities", ("creature", 10_000), terrarium::ours)),
        row("tenfold-modules", ("module", 20), |count| Contender::new("wardian", move || Movers::new(count))),
        row("tenfold-events", ("event", 10_000), event::ours),
        slow(row("tenfold-prefabs", ("prefab", 1000), |count| {
            Contender::new("wardian", move || Catalog::new(count))
        })),
        row("tenfold-moving", ("entity", 100_000), wardian::<Move>),
        row("tenfold-steering", ("entity", 100_000), wardian::<Steer>),
        // Compaction has a budget for each tick, so the larger world needs more ticks to settle.
        Row {
            gauge: Gauge::Time { steps: 10 },
            ..row("tenfold-churned", ("entity", 10_000), fragmented::ours)
        },
        row("tenfold-references", ("entity", 10_000), neighbours::ours),
        row("tenfold-marks", ("entity", 10_000), add_remove::ours),
        row("tenfold-mirroring", ("entity", 100_000), mirror::ours),
        slow(row("tenfold-saving", ("entity", 100_000), saving::full_save)),
    ]
}

fn row(name: &'static str, (item, items): (&'static str, usize), of_size: fn(usize) -> Contender) -> Row {
    let one = Contender::new("wardian", move || Worlds::new(1, &of_size(10 * items)));
    let ten = Contender::new("self", move || Worlds::new(10, &of_size(items)));
    Row::pair(name, (item, 10 * items), Gauge::Time { steps: 1 }, [one, ten])
}

/// Each with the state that it began in.
struct Worlds(Vec<(Box<dyn Side>, Vec<f64>)>);

impl Worlds {
    fn new(count: usize, each: &Contender) -> Result<Self> {
        let world = |_| each.set_up().and_then(|mut side| side.state().map(|state| (side, state)));
        (0..count).map(world).collect::<Result<_>>().map(Self)
    }
}

impl Side for Worlds {
    fn prepare(&mut self) -> Result {
        self.0.iter_mut().try_for_each(|(side, _)| side.prepare())
    }

    fn step(&mut self) -> Result {
        self.0.iter_mut().try_for_each(|(side, _)| side.step())
    }

    /// Worlds of two sizes cannot be compared, so this is only the part of them that have changed.
    fn state(&mut self) -> Result<Vec<f64>> {
        let changed = self.0.iter_mut().map(|(side, first)| Ok(f64::from(side.state()? != *first)));
        Ok(vec![changed.sum::<Result<f64>>()? / self.0.len() as f64])
    }
}

/// Modules that each move bodies of their own.
struct Movers(Host);

impl Movers {
    fn new(count: usize) -> Result<Self> {
        let (code, mut builder) =
            (std::fs::read(module::built("bench-modules/mover.wasm")?)?, Host::builder());
        let names: Vec<_> = (0..count).map(|number| format!("mover{number}")).collect();
        for name in &names {
            let body =
                ("prefabs/body.prefab".into(), "{ Position: {}, Velocity: { value: [1, 2, 3] } }".into());
            builder = builder
                .load_bytes(name, module::packed(name, vec![module::manifest(name, ""), body], Some(&code))?);
        }
        let host = builder.build()?;
        for name in names {
            let body = host.world().prefab(&format!("{name}:body"))?;
            host.world().transact(|tx| tx.spawn_prefabs(Sector(0), body, BODIES).map(drop))?;
        }
        Ok(Self(host))
    }
}

impl Side for Movers {
    fn step(&mut self) -> Result {
        module::tick(&mut self.0)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(module::hash(&self.0))
    }
}

/// Loads a module whose prefabs inherit in chains of ten, and spawns one of each.
struct Catalog {
    file: Vec<u8>,
    count: usize,
    spawned: usize,
}

impl Catalog {
    fn new(count: usize) -> Result<Self> {
        let prefab = |number: usize| {
            let parent = if number.is_multiple_of(10) {
                String::new()
            } else {
                format!("inherit: \"item{}\",", number - 1)
            };
            let text = format!("{{ {parent} entity: {{ Load: {{ mass: {number} }} }} }}");
            (format!("prefabs/item{number}.prefab"), text.into())
        };
        let manifest = module::manifest("catalog", "components.Load.fields = { mass = 'f32', size = 'f32' }");
        let files = (0..count).map(prefab).chain([manifest]).collect();
        Ok(Self { file: module::packed("catalog", files, None)?, count, spawned: 0 })
    }
}

impl Side for Catalog {
    fn step(&mut self) -> Result {
        let host = Host::builder().load_bytes("catalog", self.file.clone()).build()?;
        (0..self.count)
            .try_for_each(|number| host.world().spawn_prefab(&format!("catalog:item{number}")).map(drop))?;
        self.spawned += host.world().entity_count();
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(vec![self.spawned as f64])
    }
}
