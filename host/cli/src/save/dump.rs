//! `wardian save dump`. It prints as it goes, since a world can be larger as JSON than memory is.

use serde_json::{Value as Json, json};
use wardian_world::image::Image;

use super::Opened;
use crate::console::{Console, Failure};
use crate::diagnostic::harmless_json;
use crate::progress::Progress;

/// The lines that are written at once.
const LINES: usize = 1024;

pub fn run(save: &Opened, console: &mut Console) -> Result<(), Failure> {
    // Damage must show before half a result has been printed.
    save.unloaded().try_for_each(|part| part.map(drop))?;
    let (image, progress) = (&save.image, Progress::new(format!("printing {}", save.name)));
    let (count, resources) = (image.store.entity_count(), Json::from(image.resources_to_json()));
    if console.json {
        let (tick, hash, resources) = (image.state.tick, save.hash(), harmless_json(&resources.to_string()));
        console.print(&format!(
            r#"{{"ticks": {tick}, "entities": {count}, "hash": "{hash}", "resources": {resources},"#
        ));
    } else if resources != json!({}) {
        list(console, "Resources", [resources].into_iter());
    }
    let loaded = image.entities().enumerate().inspect(|(done, _)| progress.show(*done, count));
    list(console, "World", loaded.map(|(_, row)| image.entity_to_json(row)));
    let each = |parts: &mut dyn Iterator<Item = Result<Image, Failure>>,
                console: &mut Console,
                title,
                of: fn(&Image) -> Vec<Json>| {
        list(console, title, parts.flatten().flat_map(|part| of(&part)));
    };
    each(&mut save.unloaded(), console, "Unloaded", |part| {
        part.entities().map(|row| part.entity_to_json(row)).collect()
    });
    each(&mut save.parts(), console, "Events", |part| part.events_to_json().collect());
    each(&mut save.parts(), console, "Timers", |part| part.timers_to_json().collect());
    if console.json {
        console.print(r#""problems": []}"#);
    }
    Ok(())
}

fn list(console: &mut Console, title: &str, items: impl Iterator<Item = Json>) {
    let (mut items, is_json) = (items.peekable(), console.json);
    if is_json {
        console.print(&format!(r#""{}": ["#, title.to_lowercase()));
    } else if items.peek().is_some() {
        console.print(title);
    }
    while items.peek().is_some() && console.is_heard() {
        let lines: Vec<_> = items
            .by_ref()
            .take(LINES)
            .map(|item| format!("  {}", harmless_json(&item.to_string())))
            .collect();
        let comma = if is_json && items.peek().is_some() { "," } else { "" };
        console.print(&(lines.join(if is_json { ",\n" } else { "\n" }) + comma));
    }
    is_json.then(|| console.print("],"));
}
