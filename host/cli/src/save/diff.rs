//! `wardian save diff`. It compares by ids and names, so the two may have other modules and versions.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value as Json, json};
use wardian_store::Row;
use wardian_world::image::Image;

use super::Opened;
use crate::amounts::counted;
use crate::console::{Console, Failure};
use crate::diagnostic::harmless_json;
use crate::progress::Progress;

/// A path, and what each save has there.
type Change = (Vec<String>, [Option<Json>; 2]);

fn compare(path: &mut Vec<String>, sides: [Option<&Json>; 2], changes: &mut Vec<Change>) {
    match sides {
        [a, b] if a == b => {}
        [Some(Json::Object(a)), Some(Json::Object(b))] => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                path.push(key.clone());
                compare(path, [a.get(key), b.get(key)], changes);
                path.pop();
            }
        }
        _ => changes.push((path.clone(), sides.map(Option::<&Json>::cloned))),
    }
}

/// All of a save but its entities.
fn outline(parts: &[Image]) -> Json {
    let (image, state) = (&parts[0], &parts[0].state);
    let loaded = state.modules.iter().filter(|member| member.is_loaded);
    let timers = parts
        .iter()
        .flat_map(Image::timers_to_json)
        .map(|it| (it["id"].as_str().unwrap_or_default().into(), it));
    json!({
        "tick": state.tick, "seed": state.seed,
        "modules": Map::from_iter(loaded.map(|it| (it.name.clone(), it.release.version.as_str().into()))),
        "quarantined": Vec::from_iter(state.modules.iter().filter(|it| it.is_quarantined).map(|it| &it.name)),
        "resources": image.resources_to_json(), "timers": Map::from_iter(timers),
        "events": Map::from_iter(parts.iter().flat_map(Image::events_to_json).zip(1..).map(|(it, at): (_, u64)| (at.to_string(), it))),
    })
}

fn rows(parts: &[Image]) -> BTreeMap<u64, (usize, Row<'_>)> {
    parts
        .iter()
        .enumerate()
        .flat_map(|(at, part)| part.entities().map(move |row| (row.entity().0, (at, row))))
        .collect()
}

fn entity(parts: &[Image], (at, row): (usize, Row)) -> Json {
    let mut whole = parts[at].entity_to_json(row);
    let mut flat = whole["components"].take();
    flat["sector"] = row.sector().0.to_string().into();
    flat.as_object_mut().into_iter().for_each(|flat| {
        flat.extend(whole.get("disabled").map(|names| ("disabled".into(), names.clone())));
        flat.extend((at > 0).then(|| ("unloaded".into(), true.into())));
    });
    flat
}

pub fn run(saves: [&Opened; 2], must_be_equal: bool, console: &mut Console) -> Result<(), Failure> {
    let [a, b] = saves.map(|save| save.parts().collect::<Result<Vec<_>, _>>());
    let (parts, mut changes) = ([a?, b?], Vec::new());
    let outlines = parts.each_ref().map(|parts| outline(parts));
    compare(&mut Vec::new(), outlines.each_ref().map(Some), &mut changes);
    let (rows, progress) = (parts.each_ref().map(|parts| rows(parts)), Progress::new("comparing".into()));
    let ids: BTreeSet<_> = rows.iter().flat_map(BTreeMap::keys).collect();
    for (done, id) in ids.iter().enumerate() {
        progress.show(done, ids.len());
        let sides = [0, 1].map(|side| Some(entity(&parts[side], *rows[side].get(id)?)));
        compare(
            &mut vec!["world".into(), id.to_string()],
            sides.each_ref().map(Option::as_ref),
            &mut changes,
        );
    }
    drop(progress);

    let hashes = saves.map(Opened::hash);
    let is_equal = changes.is_empty() && hashes[0] == hashes[1];
    if console.json {
        let change = |(path, [a, b]): Change| {
            let kind = if a.is_none() {
                "added"
            } else if b.is_none() {
                "removed"
            } else {
                "changed"
            };
            json!({ "kind": kind, "path": path, "a": a, "b": b })
        };
        console.print_json(json!({ "equal": is_equal, "hashes": hashes, "changes": changes.into_iter().map(change).collect::<Json>() }));
    } else {
        for (path, sides) in &changes {
            console.print(&harmless_json(&match (path.join(" ").replace(char::is_control, " "), sides) {
                (path, [Some(a), Some(b)]) => format!("~ {path}: {a} -> {b}"),
                (path, [Some(a), None]) => format!("- {path}: {a}"),
                (path, [None, b]) => format!("+ {path}: {}", b.as_ref().unwrap_or_default()),
            }));
        }
        console.print(&match changes.len() {
            0 if is_equal => "the saves hold the same world".into(),
            0 => "the values are the same; the order of rows, the streams of random numbers or the systems' states differ".into(),
            count => counted(count as u64, "difference"),
        });
    }
    if is_equal || !must_be_equal { Ok(()) } else { Err(Failure::Reported) }
}
