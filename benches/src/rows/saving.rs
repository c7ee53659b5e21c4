//! Writing the bodies to a file, and reading them from it.

use std::path::PathBuf;

use tempfile::TempDir;
use wardian::{Entity, Host, Save, Saving};

use super::moving::Move;
use crate::bodies::{Motion, Position, declare_extras, in_hecs, in_hecs_file, in_wardian};
use crate::{Contender, Gauge, Result, Row, Side, module};

const MILLION: usize = 1_000_000;

/// Under `target`, since the system's temporary folder may be in memory.
struct Slot(TempDir);

impl Slot {
    fn new() -> Result<Self> {
        Ok(Self(TempDir::new_in(module::built("")?)?))
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("world.save")
    }
}

/// What a step does with the file, after all or some of the bodies have moved.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Save,
    Load,
    /// One page in a hundred has changed.
    SaveAgain,
    /// The same, but the file is gone.
    SaveAnew,
}

struct Ours {
    bodies: in_wardian::Bodies,
    slot: Slot,
    work: Work,
    loaded: Option<Host>,
    /// One on each hundredth page.
    few: Vec<Entity>,
}

impl Ours {
    fn new(count: usize, work: Work) -> Result<Self> {
        let (mut bodies, slot) = (in_wardian::Bodies::new(count, Move::MODULE)?, Slot::new()?);
        bodies.0.save(slot.file()).wait()?;
        let all = bodies.0.world().snapshot().query::<Entity>().to_vec()?;
        Ok(Self { bodies, slot, work, loaded: None, few: all.into_iter().step_by(100 * 1024).collect() })
    }

    fn load(&self) -> Result<Host> {
        let module = module::built(&format!("bench-modules/{}.wasm", Move::MODULE))?;
        Ok(module::game(declare_extras).load(module).resume(Save::open(self.slot.file())?).build()?)
    }
}

impl Side for Ours {
    fn prepare(&mut self) -> Result {
        self.loaded = None;
        let world = self.bodies.0.world().clone();
        let nudge = |body: &Entity| {
            world.transact(|tx| tx.get_mut::<Position>(*body).map(|mut at| at.value[0] += 1.0))
        };
        match self.work {
            Work::Save | Work::Load => self.bodies.step()?,
            Work::SaveAgain | Work::SaveAnew => self.few.iter().try_for_each(nudge)?,
        }
        match self.work {
            Work::Load => _ = self.bodies.0.save(self.slot.file()).wait()?,
            Work::SaveAnew => std::fs::remove_file(self.slot.file())?,
            _ => {}
        }
        Ok(())
    }

    fn step(&mut self) -> Result {
        match self.work {
            Work::Load => self.loaded = Some(self.load()?),
            _ => _ = self.bodies.0.save(self.slot.file()).wait()?,
        }
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        in_wardian::Bodies(self.load()?).state()
    }
}

struct Hecs {
    bodies: in_hecs::Bodies,
    slot: Slot,
    work: Work,
    loaded: Option<hecs::World>,
}

impl Hecs {
    fn new(work: Work) -> Result<Self> {
        Ok(Self {
            bodies: in_hecs::Bodies::new(MILLION, in_hecs::system::<Move>),
            slot: Slot::new()?,
            work,
            loaded: None,
        })
    }
}

impl Side for Hecs {
    fn prepare(&mut self) -> Result {
        self.loaded = None;
        self.bodies.step()?;
        if self.work == Work::Load {
            in_hecs_file::save(&self.bodies.world, &self.slot.file())
        } else {
            Ok(())
        }
    }

    fn step(&mut self) -> Result {
        match self.work {
            Work::Load => in_hecs_file::load(&self.slot.file()).map(|world| self.loaded = Some(world)),
            _ => in_hecs_file::save(&self.bodies.world, &self.slot.file()),
        }
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.bodies.world = in_hecs_file::load(&self.slot.file())?;
        self.bodies.state()
    }
}

fn ours(name: &'static str, work: Work) -> Contender {
    Contender::new(name, move || Ours::new(MILLION, work))
}

pub fn full_save(count: usize) -> Contender {
    Contender::new("wardian", move || Ours::new(count, Work::Save))
}

pub fn save_1m() -> Row {
    let peer = Contender::new("hecs", || Hecs::new(Work::Save)).tuned(2.0);
    Row::pair("save-1m", ("entity", MILLION), Gauge::Slow, [ours("wardian", Work::Save), peer])
}

pub fn save_again() -> Row {
    let sides = [ours("wardian", Work::SaveAgain), ours("self", Work::SaveAnew).tuned(0.15)];
    Row::pair("save-again", ("entity", MILLION), Gauge::Slow, sides)
}

pub fn load_1m() -> Row {
    let sides = [ours("wardian", Work::Load), Contender::new("hecs", || Hecs::new(Work::Load))];
    Row::pair("load-1m", ("entity", MILLION), Gauge::Slow, sides)
}

/// It starts a save in any tick that finds none running, if it has a place for one.
struct Autosaver(in_wardian::Bodies, Option<Slot>, Option<Saving>);

impl Side for Autosaver {
    fn step(&mut self) -> Result {
        let Self(bodies, slot, saving) = self;
        if let Some(slot) = slot.as_ref().filter(|_| saving.as_ref().is_none_or(Saving::is_done)) {
            saving.replace(bodies.0.save(slot.file())).map(|done| done.wait()).transpose()?;
        }
        bodies.step()
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        self.2.take().map(|saving| saving.wait()).transpose()?;
        self.0.state()
    }
}

pub fn save_p99() -> Row {
    let side = |name, saves: bool| {
        Contender::new(name, move || {
            Ok(Autosaver(
                in_wardian::Bodies::new(100_000, Move::MODULE)?,
                saves.then(Slot::new).transpose()?,
                None,
            ))
        })
    };
    Row::pair(
        "save-p99",
        ("tick", 1),
        Gauge::Tail { steps: 1000 },
        [side("wardian", true), side("self", false)],
    )
}
