//! What a run prints about itself.

use std::cmp::Reverse;

use serde_json::{Value as Json, json};
use wardian::{Host, ModuleReport, ModuleState, SystemReport};

use super::record::{Record, population};
use super::{Options, usage};
use crate::amounts::{counted, duration, entities};
use crate::diagnostic::harmless_json;
use crate::table::{columns, shortened};

pub fn progress(host: &Host, record: &Record) -> String {
    let mut population = Vec::from_iter(population(host));
    population.sort_by_key(|(_, count)| Reverse(*count));
    let largest = population.iter().take(4).map(|(prefab, count)| format!(", {count} {}", shortened(prefab)));
    format!(
        "tick {}: {}{}",
        record.start + record.ticks,
        entities(host.world().entity_count()),
        largest.collect::<String>()
    )
}

pub fn to_json(host: &Host, record: &Record, arguments: &Options) -> Json {
    let module = |module: ModuleReport| {
        let usage = module.usage;
        json!({
            "name": module.name, "version": module.version, "state": state(&module), "faults": usage.faults,
            "errors": usage.errors, "postponed": usage.postponed, "runs": usage.runs, "fuel": usage.fuel,
            "crossings": usage.crossings, "bytes": usage.bytes, "chatter": usage::chatter_to_json(&module),
            "seconds": usage.time.as_secs_f64(), "impure": module.impure, "limits": usage::to_json(&module),
        })
    };
    let system = |SystemReport { name, path, is_on, runs, time, .. }| json!({ "name": name, "path": path, "on": is_on, "runs": runs, "seconds": time.as_secs_f64() });
    let mut object = json!({
        "ticks": record.ticks,
        "entities": host.world().entity_count(),
        "hash": hash(host),
        "seed": host.seed(),
        "tick": record.start + record.ticks,
        "seconds": record.time.as_secs_f64(),
        "events": record.events,
        "modules": host.modules().into_iter().map(module).collect::<Json>(),
        "systems": host.systems().into_iter().map(system).collect::<Json>(),
        "shutdown": record.shutdown,
        "faults": record.faults.to_json(),
        "census": record.census.to_json(),
    });
    if arguments.dump {
        object["world"] = host.world().dump().into();
        object["resources"] = host.world().dump_resources();
    }
    object
}

pub fn to_text(host: &Host, record: &Record, arguments: &Options) -> String {
    let mut parts = Vec::new();
    if arguments.dump {
        let line = |entity: Json| format!("\n  {}", harmless_json(&entity.to_string()));
        parts.push(format!("World{}", host.world().dump().into_iter().map(line).collect::<String>()));
        let resources = Some(host.world().dump_resources()).filter(|all| *all != json!({}));
        parts.extend(resources.map(|all| format!("Resources{}", line(all))));
    }
    parts.push(format!("Population\n{}", record.census.to_text()));
    parts.push(format!("Cost\n{}", costs(host, record)));
    if arguments.usage {
        let modules = host.modules();
        parts.push(format!("Limits\n{}", usage::to_text(&modules)));
        parts.extend(usage::advice(&modules).map(|text| format!("Advice\n{text}")));
    }
    parts.extend(arguments.check_purity.then(|| format!("Purity\n{}", purity(host))));
    parts.extend(record.faults.to_text().map(|faults| format!("Faults\n{faults}")));
    parts.push(format!(
        "{} of {} on average and {} at most; {} delivered\n{}, seed {}, hash {}",
        counted(record.ticks, "tick"),
        duration(record.per_tick(record.time)),
        duration(record.slowest),
        counted(record.events, "queued event"),
        entities(host.world().entity_count()),
        host.seed(),
        hash(host),
    ));
    parts.join("\n\n")
}

fn costs(host: &Host, record: &Record) -> String {
    let heading =
        ["module", "version", "time/tick", "fuel/tick", "runs", "errors", "faults", "closest limit"];
    let mut rows = vec![heading.map(String::from).into()];
    for module @ ModuleReport { name, version, usage, .. } in &host.modules() {
        let counts = [usage.fuel / record.ticks.max(1), usage.runs, usage.errors, usage.faults];
        let row = [shortened(name), shortened(version), duration(record.per_tick(usage.time))];
        let mut remarks = vec![usage::tightest(module)];
        remarks
            .extend((usage.postponed > 0).then(|| format!("{} postponed", counted(usage.postponed, "run"))));
        remarks.extend((module.state != ModuleState::Running).then(|| state(module).into()));
        remarks.retain(|remark| !remark.is_empty());
        rows.push(
            row.into_iter()
                .chain(counts.map(|count| count.to_string()))
                .chain([remarks.join("; ")])
                .collect(),
        );
    }
    columns(&rows, 2..heading.len() - 1)
}

fn state(module: &ModuleReport) -> &'static str {
    if module.state == ModuleState::Quarantined { "quarantined" } else { "running" }
}

fn purity(host: &Host) -> String {
    let line = |ModuleReport { name, impure, .. }| {
        Some(format!("  `{name}` keeps state in its memory, as `{}` shows", impure?))
    };
    let lines: Vec<_> = host.modules().into_iter().filter_map(line).collect();
    if lines.is_empty() { "  every run did the same on a fresh instance".into() } else { lines.join("\n") }
}

fn hash(host: &Host) -> String {
    format!("{:032x}", host.world().hash())
}
