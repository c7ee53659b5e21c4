//! The sample game in a far larger case, in the sandbox and linked in. The module that crashes is left out.

use wardian::{Builder, Host, Module};

use crate::{Contender, Gauge, Result, Row, Side, module};

const CREATURES: usize = 100_000;
/// The plants and animals that the game's prefabs put on a square metre.
const DENSITY: f64 = 0.5;

pub fn terrarium() -> Row {
    let native = || {
        let modules = [
            motion::module(),
            health::module(),
            wildlife::module(),
            armor::module(),
            sanctuary::module(),
            inventory::module(),
            contact_damage::module(),
        ];
        Game::new(CREATURES, modules.into_iter().fold(Host::builder(), Builder::native))
    };
    let sides = [ours(CREATURES), Contender::new("native", native).tuned(1.5)];
    Row::pair("terrarium", ("creature", CREATURES), Gauge::Time { steps: 1 }, sides)
}

pub fn ours(creatures: usize) -> Contender {
    Contender::new("wardian", move || {
        let mut code = Host::builder();
        for name in ["motion", "health", "wildlife", "armor", "sanctuary", "inventory", "contact-damage"] {
            code = code.load(module::built(&format!("modules/{name}.wasm"))?);
        }
        Game::new(creatures, code)
    })
}

struct Game(Host);

impl Game {
    fn new(creatures: usize, code: Builder) -> Result<Self> {
        let side = (creatures as f64 / DENSITY).sqrt().ceil();
        let manifest = "module = { name = 'game', version = '1.0.0' }\n\
                        dependencies = { terrarium = '1', motion = '1' }";
        let walls = format!("{{ entities: {{ root: {{ Walls: {{ width: {side}, height: {side} }} }} }} }}");
        let game = Module::new(manifest, |game| _ = game.file("deltas/terrarium/prefabs/case.prefab", walls));
        let host = code.load(module::built("modules/terrarium.wasm")?).native(game).build()?;
        match host.world().entity_count() {
            count if count < creatures => Err(format!("the case holds only {count} entities").into()),
            _ => Ok(Self(host)),
        }
    }
}

impl Side for Game {
    fn step(&mut self) -> Result {
        module::tick(&mut self.0)
    }

    fn state(&mut self) -> Result<Vec<f64>> {
        Ok(module::hash(&self.0))
    }
}
