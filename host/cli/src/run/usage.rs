//! How close each module has come to its limits.

use std::time::Duration;

use serde_json::{Value as Json, json};
use wardian::{Headroom, ModuleReport, Unit};

use crate::table::{columns, duration, shortened, size};

fn amount(unit: Unit, number: u64) -> String {
    match unit {
        Unit::Bytes => size(number as usize),
        Unit::Micros => duration(Duration::from_micros(number)),
        _ => number.to_string(),
    }
}

fn percent(headroom: &Headroom) -> String {
    format!("{:.0}%", 100.0 * headroom.fraction())
}

/// The limit that a module is closest to.
pub fn tightest(module: &ModuleReport) -> String {
    let used = module.headroom.iter().filter(|one| one.used > 0 && one.name != "faults");
    let most = used.max_by(|a, b| a.fraction().total_cmp(&b.fraction()));
    most.map(|one| format!("{} of {}", percent(one), one.name)).unwrap_or_default()
}

pub fn to_json(module: &ModuleReport) -> Json {
    let number =
        |unit, number: u64| if unit == Unit::Micros { json!(number as f64 / 1e6) } else { json!(number) };
    let entry = |it: &Headroom| {
        (it.name.to_owned(), json!({ "used": number(it.unit, it.used), "limit": number(it.unit, it.limit) }))
    };
    Json::Object(module.headroom.iter().map(entry).collect())
}

/// Every limit of each module that has run.
pub fn to_text(modules: &[ModuleReport]) -> String {
    let mut rows = vec![["module", "limit", "used", "of", ""].map(String::from).into()];
    for module in modules.iter().filter(|module| module.usage.runs > 0) {
        for (index, one) in module.headroom.iter().enumerate() {
            let name = if index == 0 { shortened(&module.name) } else { String::new() };
            rows.push(vec![
                name,
                one.name.into(),
                amount(one.unit, one.used),
                amount(one.unit, one.limit),
                percent(one),
            ]);
        }
    }
    columns(&rows, 2..5)
}
