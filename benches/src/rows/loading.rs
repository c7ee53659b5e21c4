//! Starting the sample game, and changing its modules while it runs.

use tempfile::TempDir;
use wardian::{Builder, Host, Prepared, Reload, Sector};
use wardian_world::content::Package;

use crate::{Contender, Gauge, Result, Row, Side, module};

const ENTITIES: u32 = 100_000;

pub fn warm_start() -> Row {
    let warm = Contender::new("wardian", || Ok(Start { cache: Some(TempDir::new()?), hashes: Vec::new() }));
    let cold = Contender::new("self", || Ok(Start { cache: None, hashes: Vec::new() })).tuned(0.1);
    Row::pair("warm-start", ("start", 1), Gauge::Slow, [warm, cold])
}

struct Start {
    cache: Option<TempDir>,
    hashes: Vec<f64>,
}

impl Side for Start {
    /// No world outlives its step, so none lends the next its compiled code.
    fn step(&mut self) -> Result {
        let builder = self.cache.iter().map(TempDir::path).fold(Host::builder(), Builder::cache);
        self.hashes.push(f64::from(builder.load(module::built("modules")?).build()?.world().hash() as u32));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(self.hashes.clone())
    }
}

/// What a game does about reloads in its frame.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Never,
    /// It always has one compiling, and switches in whichever frame finds that ready.
    Constantly,
    /// It switches in every frame, to one that was prepared outside the time.
    Promptly,
}

struct Game {
    host: Host,
    habit: Habit,
    /// Makes the file of each reload.
    edit: fn(u64) -> Result<Vec<u8>>,
    edits: u64,
    next: Option<Prepared>,
    state: fn(&Host) -> Vec<f64>,
}

fn sample_game(habit: Habit) -> Result<Game> {
    let mut host = Host::builder().load(module::built("modules")?).build()?;
    // Its endless loop would be the slowest tick.
    host.unload("gremlin")?;
    Ok(Game { host, habit, edit: edited_wildlife, edits: 0, next: None, state: module::hash })
}

/// With other bytes each time, so that it has to be compiled.
fn edited_wildlife(edit: u64) -> Result<Vec<u8>> {
    let code = std::fs::read(module::built("modules/wildlife.wasm")?)?;
    let package = Package::from_wasm("wildlife", &code, &mut Vec::new()).ok_or("the module is refused")?;
    let files = (*package.files).clone().into_iter().chain([("assets/edit".into(), edit.to_string().into())]);
    module::packed("wildlife", files.collect(), Some(&code))
}

pub fn reload_p99() -> Row {
    let sides = [
        Contender::new("wardian", || sample_game(Habit::Constantly)),
        Contender::new("self", || sample_game(Habit::Never)),
    ];
    Row::pair("reload-p99", ("tick", 1), Gauge::Tail { steps: 2000 }, sides)
}

pub fn reload_switch() -> Row {
    let sides = [
        Contender::new("wardian", || sample_game(Habit::Promptly)),
        Contender::new("self", || sample_game(Habit::Never)),
    ];
    Row::pair("reload-switch", ("tick", 1), Gauge::Slow, sides)
}

/// Each version drops one field and adds another.
fn freight(edit: u64) -> Result<Vec<u8>> {
    let load =
        format!("components.Load.fields = {{ extra{edit} = 'u32', mass = 'f32', size = 'array<f32, 3>' }}");
    let prefab = ("prefabs/box.prefab".into(), "{ Load: { mass: 2 } }".into());
    module::packed("freight", vec![module::manifest("freight", &load), prefab], None)
}

pub fn upgrade_100k() -> Row {
    let upgraded = || {
        let host = Host::builder().load_bytes("freight", freight(0)?).build()?;
        let prefab = host.world().prefab("box")?;
        host.world().transact(|tx| tx.spawn_prefabs(Sector(0), prefab, ENTITIES).map(drop))?;
        Ok(Game { host, habit: Habit::Promptly, edit: freight, edits: 0, next: None, state: masses })
    };
    let sides = [Contender::new("wardian", upgraded), Contender::new("hecs", Rebuilt::new)];
    Row::pair("upgrade-100k", ("entity", ENTITIES as usize), Gauge::Slow, sides)
}

/// The sum of the masses, and the number of the version.
fn masses(host: &Host) -> Vec<f64> {
    let loads: Vec<_> = host
        .world()
        .dump()
        .into_iter()
        .map(|mut entity| entity["components"]["freight:Load"].take())
        .collect();
    let version = loads[0]
        .as_object()
        .and_then(|fields| fields.keys().find_map(|name| name.strip_prefix("extra")?.parse().ok()));
    vec![loads.iter().filter_map(|load| load["mass"].as_f64()).sum(), version.unwrap_or(f64::NAN)]
}

impl Game {
    fn start_next(&mut self) -> Result {
        self.edits += 1;
        self.next =
            Some(self.host.prepare(Reload::new().load_bytes("edited.wasm", (self.edit)(self.edits)?)));
        Ok(())
    }

    fn switch(&mut self) -> Result {
        self.next.take().map(|mut next| self.host.apply(&mut next)).transpose()?;
        Ok(())
    }
}

impl Side for Game {
    fn prepare(&mut self) -> Result {
        if self.habit != Habit::Never && self.next.is_none() {
            self.start_next()?;
        }
        if let Some(next) = self.next.as_mut().filter(|_| self.habit == Habit::Promptly) {
            let plan = self.host.dry_run(next)?;
            next.approve(&plan);
        }
        Ok(())
    }

    fn step(&mut self) -> Result {
        if self.next.as_ref().is_some_and(Prepared::is_ready) {
            self.switch()?;
        }
        module::tick(&mut self.host)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.switch()?;
        Ok((self.state)(&self.host))
    }
}

/// A native game swaps one component type for another, with no schemas and no way back.
struct Rebuilt(hecs::World, u32);

struct Load<const IS_ODD: bool> {
    mass: f32,
    _rest: (u32, [f32; 3]),
}

impl Rebuilt {
    fn new() -> Result<Self> {
        let mut world = hecs::World::new();
        world
            .spawn_batch((0..ENTITIES).map(|_| (Load::<false> { mass: 2.0, _rest: Default::default() },)))
            .count();
        Ok(Self(world, 0))
    }

    fn swap<const FROM: bool, const TO: bool>(&mut self) -> Result {
        let all = self.0.query_mut::<(hecs::Entity, &Load<FROM>)>().into_iter();
        let all: Vec<_> = all
            .map(|(entity, old)| (entity, Load::<TO> { mass: old.mass, _rest: (0, old._rest.1) }))
            .collect();
        Ok(all
            .into_iter()
            .try_for_each(|(entity, new)| self.0.exchange_one::<Load<FROM>, _>(entity, new).map(drop))?)
    }
}

impl Side for Rebuilt {
    fn step(&mut self) -> Result {
        self.1 += 1;
        if self.1 % 2 == 1 { self.swap::<false, true>() } else { self.swap::<true, false>() }
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        let loads = self.0.query_mut::<(Option<&Load<false>>, Option<&Load<true>>)>().into_iter();
        let mass = loads
            .filter_map(|(even, odd)| even.map(|it| it.mass).or(odd.map(|it| it.mass)))
            .map(f64::from)
            .sum();
        Ok(vec![mass, self.1.into()])
    }
}
