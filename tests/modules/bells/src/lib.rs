//! Uses timers, listeners, behaviours and the schedule as a module does. It logs what it sees.

use wardian_sdk::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Bell {
    pub pitch: u32,
    pub rings: u32,
    pub rope: Owned,
    pub timer: Timer,
}

/// Has `tune` add this to the bell's pitch in each tick, and despawn the bell if it is 13.
#[derive(Component, Clone, Copy)]
pub struct Tuner {
    pub step: u32,
}

#[derive(Component, Clone, Copy)]
pub struct Candle {
    pub updates: u32,
}

/// What `sow`, which runs per row, works on.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Seed {
    pub roll: u64,
    /// How many rows the same call had seen before. It shows where the parts are.
    pub place: u32,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Sprout {
    pub parent: Entity,
}

/// Makes `sow` trap on this row, or try to send now.
#[derive(Component, Clone, Copy)]
pub struct Rotten {
    pub sends_now: bool,
}

#[derive(Event, Clone, Debug, PartialEq)]
pub struct Ring {
    pub loudness: u32,
}

#[derive(Event, Clone)]
pub struct Order {
    pub steps: Vec<Step>,
}

#[derive(Field, Clone)]
pub enum Step {
    Fail,
    After(f32),
    Every(f32),
    Cancel,
    SpawnWithPitch(u32),
    SpawnWithRings(u32),
    SpawnMany(u32),
    SwitchOn(String),
    Shutdown,
}

fn obey(cx: &mut Cx, order: On<Order>) -> Result<()> {
    let (target, bell) = (order.target(), cx.prefab("bell")?);
    for step in &order.steps {
        match *step {
            Step::Fail => return cx.despawn(Entity::NONE),
            Step::After(seconds) => {
                cx.get_mut::<Bell>(target)?.timer = cx.send_after(seconds, target, Ring::default())
            }
            Step::Every(seconds) => {
                cx.get_mut::<Bell>(target)?.timer = cx.send_every(seconds, target, Ring::default())
            }
            Step::Cancel => {
                let timer = cx.get::<Bell>(target).unwrap_or_default().timer;
                cx.cancel(timer);
            }
            Step::SpawnWithPitch(pitch) => {
                let root = cx.spawn_prefab(bell)?;
                cx.set_field(root, field!(Bell.pitch), pitch)?;
            }
            Step::SpawnWithRings(rings) => {
                _ = cx.spawn_prefab_with(bell, Bell { rings, ..Bell::default() })?
            }
            Step::SpawnMany(count) => {
                assert_eq!(cx.spawn_prefabs(Sector(0), bell, count)?, cx.instances_of(bell))
            }
            Step::SwitchOn(ref name) => cx.switch(name, true)?,
            Step::Shutdown => cx.shutdown(),
        }
    }
    Ok(())
}

fn ring(cx: &mut Cx, mut ring: On<Ring, With<Bell>>) -> Result<Flow> {
    cx.get_mut::<Bell>(ring.target())?.rings += 1;
    ring.loudness += 1;
    Ok(if ring.loudness > 100 { Flow::Cancel } else { Flow::Continue })
}

fn listen(cx: &mut Cx, changes: &[Change<Bell>]) {
    let describe = |change: &Change<Bell>| {
        let [before, after] =
            [change.before, change.after].map(|bell| bell.map_or("-".into(), |b| b.pitch.to_string()));
        format!(
            "{:?} {before} {after}{}",
            change.kind,
            if change.with_sector { " with its sector" } else { "" }
        )
    };
    match changes.len() {
        0..10 => cx.log(Level::Info, changes.iter().map(describe).collect::<Vec<_>>().join(", ")),
        many => cx.log(Level::Info, format!("{many} {:?}", changes[0].kind)),
    }
}

fn tune(cx: &mut Cx, bells: Query<(Entity, &mut Bell, &Tuner)>) {
    bells.for_each_with(cx, |(entity, bell, tuner), commands| {
        bell.pitch += tuner.step;
        if tuner.step == 13 {
            commands.despawn(entity);
        }
    });
}

fn sow(cx: &mut Cx, seeds: Query<(Entity, &mut Seed, Option<&Rotten>)>) -> Result<()> {
    let (rng, mut place, mut sends_now) = (cx.rng(), 0, false);
    seeds.for_each_with(cx, |(entity, seed, rotten), commands| {
        *seed = Seed { roll: rng.for_entity(entity).bits(), place };
        place += 1;
        if let Some(rotten) = rotten {
            sends_now = rotten.sends_now;
            assert!(sends_now, "seed {entity} is rotten");
        }
        if seed.roll % 100 == 0 {
            let sprout = commands.spawn(Sprout { parent: entity });
            commands.send(sprout, Ring::default());
        }
    });
    if sends_now {
        cx.send_now(Target::WORLD, Ring::default())?;
    }
    Ok(())
}

impl Behaviour for Candle {
    fn start(&mut self, cx: &mut Cx, _: Entity) -> Result<()> {
        cx.log(Level::Info, format!("lit after {}", self.updates));
        self.updates = 100;
        Ok(())
    }

    fn update(&mut self, commands: &mut Commands, entity: Entity, _: f32) {
        self.updates += 1;
        if self.updates == 103 {
            commands.despawn(entity);
        }
    }

    fn stop(self, cx: &mut Cx, _: Entity) -> Result<()> {
        cx.log(Level::Info, format!("out after {}", self.updates));
        Ok(())
    }
}

wardian_sdk::module!(|m| {
    m.handler(obey);
    m.handler(ring);
    m.listener(listen);
    m.system(Stage::Update, tune).if_any();
    m.system(Stage::Update, sow).per_row();
    m.behaviour::<Candle>(Stage::Early);
    m.system(Stage::Late, |cx: &mut Cx| cx.log(Level::Info, "awake")).name("sleeper").off();
    let census = |cx: &mut Cx, gone: Query<Entity, Removed<Sprout>>| {
        let gone = gone.count(cx);
        cx.log(Level::Info, format!("{gone} gone in {} s", cx.dt()));
    };
    m.system(Stage::Late, census).name("census").every(100).if_any();
});
