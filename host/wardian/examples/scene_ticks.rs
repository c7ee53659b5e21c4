//! Times the ticks in which scenes of 100,000 instances load under a budget, and are discarded.

use std::error::Error;
use std::time::Duration;

use wardian::{Host, Module, Progress, Sector};

const INSTANCES: usize = 100_000;
const BUDGET: Duration = Duration::from_millis(2);
const DT: f32 = 1.0 / 60.0;
const MANIFEST: &str = "
    module = { name = 'woods', version = '1.0.0' }
    components.Position.fields = { x = 'f32', y = 'f32' }
    components.Holder.fields = { friend = 'entity', item = 'owned-entity' }";
const TREE: &str = "{ entity: { Position: {}, Holder: {} } }";
const CAT: &str =
    "{ entities: { root: { Position: {}, Holder: { item: collar } }, collar: { Position: {} } } }";

fn main() -> Result<(), Box<dyn Error>> {
    let linked = |n| {
        let friend = (n + 1) % INSTANCES;
        format!(
            "{{ prefab: tree, name: t{n}, entity: {{ Position: {{ x: {n} }}, Holder: {{ friend: t{friend} }} }} }},"
        )
    };
    time("alike", &format!("{{ prefab: tree, count: {INSTANCES} }}"))?;
    time("linked", &String::from_iter((0..INSTANCES).map(linked)))?;
    time("owning", &format!("{{ prefab: cat, count: {INSTANCES} }}"))
}

fn time(title: &str, instances: &str) -> Result<(), Box<dyn Error>> {
    let woods = Module::new(MANIFEST, |m| {
        m.file("prefabs/tree.prefab", TREE).file("prefabs/cat.prefab", CAT);
        m.file("scenes/all.scene", format!("{{ instances: [{instances}] }}"));
    });
    let mut game = Host::builder().native(woods).build()?;
    let (load, mut ticks) = (game.load_scene("all", Sector(1), Some(BUDGET))?, Vec::new());
    while let Progress::Waiting { .. } = load.progress() {
        ticks.push(game.tick(DT).time);
    }
    if let Progress::Failed(why) = load.progress() {
        return Err(why.into());
    }
    let commit = ticks.pop().unwrap_or_default();
    ticks.sort();
    let [median, longest] =
        [ticks.get(ticks.len() / 2), ticks.last()].map(|tick| tick.copied().unwrap_or_default());
    game.discard_sector(Sector(1));
    let (count, unload) = (ticks.len(), game.tick(DT).time);
    println!(
        "{title}: {count} ticks of {median:.1?}, at most {longest:.1?}; commit {commit:.1?}; unload {unload:.1?}"
    );
    Ok(())
}
