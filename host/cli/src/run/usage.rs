//! How close each module has come to its limits.

use std::time::Duration;

use serde_json::{Value as Json, json};
use wardian::{Chatter, Headroom, ModuleReport, Unit};

use crate::amounts::{counted, duration, size};
use crate::table::{columns, shortened};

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

pub fn chatter_to_json(module: &ModuleReport) -> Json {
    let chatter = module.chatter.as_ref();
    chatter.map(|it| json!({ "function": it.function, "crossings": it.crossings, "rows": it.rows })).into()
}

/// Names the functions that cross to the host once for each entity, if any do.
pub fn advice(modules: &[ModuleReport]) -> Option<String> {
    let line = |Chatter { function, crossings, rows, .. }: &Chatter| {
        let walked = if *rows > 0 { format!(" over {}", counted(*rows, "row")) } else { String::new() };
        format!("  `{function}` crossed to the host {crossings} times in one run{walked}\n")
    };
    let lines: String = modules.iter().filter_map(|module| module.chatter.as_ref()).map(line).collect();
    let remedy = "  A crossing costs as much as a hundred rows of a query. Name the components in the query, read\n  \
                  other entities with `get_many`, and make changes through the `Commands` of `for_each_with`.";
    (!lines.is_empty()).then(|| lines + remedy)
}
