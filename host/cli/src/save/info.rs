//! `wardian save info`.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use wardian_save::{Form, SAVE};
use wardian_world::content::Digest;
use wardian_world::image::Member;

use super::Opened;
use crate::amounts::{counted, entities};
use crate::console::{Console, Failure};
use crate::table::columns;

const MAX_SECTORS: usize = 32;

pub fn run(save: &Opened, console: &mut Console) -> Result<(), Failure> {
    let (image, state) = (&save.image, &save.image.state);
    let modules = || state.modules.iter().filter(|member| !member.release.version.is_empty());
    let types = image
        .store
        .types
        .iter()
        .zip(image.store.counts())
        .filter(|(schema, _)| schema.module() != wardian_abi::BUILT_IN_MODULE);
    let types: BTreeMap<_, _> = types
        .map(|(schema, count)| (&schema.name, (schema.attribute("version").unwrap_or("1"), count)))
        .collect();
    let mut sectors = BTreeMap::<_, [u64; 2]>::new();
    for page in image.store.pages.iter().filter(|page| !page.is_world()) {
        sectors.entry(page.sector.0).or_default()[0] += page.entity_count() as u64;
    }
    for unloaded in &image.unloaded {
        let count = &mut sectors.entry(unloaded.sector).or_default()[1];
        *count = count.saturating_add(unloaded.entities);
    }
    let ([events, timers], form) =
        (state.waiting(), if save.form == Form::Database { "sqlite" } else { "stream" });

    if console.json {
        let module = |it: &Member| json!({ "name": it.name, "version": it.release.version, "sha256": Digest(it.release.sha256).to_string(), "loaded": it.is_loaded });
        console.print_json(json!({
            "format": SAVE.version, "form": form, "ticks": state.tick, "seconds": state.seconds(), "seed": state.seed,
            "entities": image.store.entity_count(), "hash": save.hash(), "events": events, "timers": timers,
            "modules": modules().map(module).collect::<Json>(),
            "types": types.iter().map(|(name, (version, count))| json!({ "name": name, "version": version, "values": count })).collect::<Json>(),
            "sectors": sectors.iter().map(|(id, [loaded, unloaded])| json!({ "sector": id.to_string(), "loaded": loaded, "unloaded": unloaded })).collect::<Json>(),
        }));
        return Ok(());
    }
    let table = |heading: &[&str], rows: Vec<Vec<String>>, numeric| {
        columns(&[vec![heading.iter().map(|it| it.to_string()).collect()], rows].concat(), numeric)
    };
    let module = |it: &Member| {
        let standing =
            if it.is_loaded { "" } else { "was not loaded; `wardian save remove` deletes its data" };
        vec![
            it.name.clone(),
            it.release.version.clone(),
            Digest(it.release.sha256).to_string()[..12].into(),
            standing.into(),
        ]
    };
    let types = types
        .iter()
        .map(|(name, (version, count))| vec![name.to_string(), version.to_string(), count.to_string()]);
    let mut rows: Vec<_> =
        sectors.iter().take(MAX_SECTORS).map(|(id, [a, b])| [id, a, b].map(u64::to_string).into()).collect();
    rows.extend(
        (sectors.len() > MAX_SECTORS).then(|| vec![format!("({} more)", sectors.len() - MAX_SECTORS)]),
    );
    console.print(&format!(
        "Save of format {} ({form})\n  tick {}, {:.1} s of game time, seed {}\n  {}, {}, {}\n  hash {}\n\nModules\n{}\n\nTypes\n{}\n\nSectors\n{}",
        SAVE.version, state.tick, state.seconds(), state.seed,
        entities(image.store.entity_count()), counted(events as u64, "queued event"), counted(timers as u64, "timer"), save.hash(),
        table(&["module", "version", "sha256"], modules().map(module).collect(), 0..0),
        table(&["type", "version", "values"], types.collect(), 1..3),
        table(&["sector", "loaded", "unloaded"], rows, 0..3),
    ));
    Ok(())
}
