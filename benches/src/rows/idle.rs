//! The sample game, with and without things that have nothing to do: many more modules, or an inspector.

use wardian::Host;

use crate::{Contender, Gauge, Result, Row, Side, module};

const IDLERS: usize = 200;

pub fn idle_modules() -> Row {
    let (ours, alone) =
        (Contender::new("wardian", || Game::with(IDLERS)), Contender::new("self", || Game::with(0)));
    Row {
        name: "idle-modules",
        item: "tick",
        items: 1,
        gauge: Gauge::Fine,
        ours,
        peers: vec![alone.tuned(1.1)],
    }
}

pub fn inspector_idle() -> Row {
    let inspected = || {
        let mut game = Game::with(0)?;
        game.0.inspect("127.0.0.1:0")?;
        Ok(game)
    };
    let sides = [Contender::new("wardian", inspected), Contender::new("self", || Game::with(0)).target(1.02)];
    Row::pair("inspector-idle", ("tick", 1), Gauge::Fine, sides)
}

struct Game(Host);

impl Game {
    fn with(idlers: usize) -> Result<Self> {
        let (mut builder, code) =
            (Host::builder().load(module::built("modules")?), module::built("bench-modules/idler.wasm")?);
        let code = std::fs::read(code)?;
        for name in (0..idlers).map(|number| format!("idler{number}")) {
            let file = module::packed(&name, vec![module::manifest(&name, "")], Some(&code))?;
            builder = builder.load_bytes(name, file);
        }
        Ok(Self(builder.build()?))
    }
}

impl Side for Game {
    /// The game's faulty module faults on both sides alike, in too few ticks to move a median.
    fn step(&mut self) -> Result {
        self.0.tick(module::DT);
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(module::hash(&self.0))
    }
}
