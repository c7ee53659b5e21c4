//! `wardian prefab`: a prefab as it would be spawned.

use serde_json::{Map, Value as Json};
use unicode_width::UnicodeWidthStr;
use wardian::Problem;
use wardian_world::content::printable;

use crate::console::{Console, Failure};
use crate::diagnostic::harmless_json;
use crate::load::Modules;

/// The files of `--why` line up after the values, unless one is longer than this.
const MAX_ALIGNED: usize = 48;

#[derive(clap::Args)]
pub struct Arguments {
    /// `module:name`, or a bare name that only one prefab has
    name: String,
    #[command(flatten)]
    modules: Modules,
    /// Add the file that set each value
    #[arg(long)]
    why: bool,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let check = arguments.modules.builder(console)?.check();
    console.report_all(check.problems());
    if check.problems().iter().any(Problem::is_error) {
        return Err(Failure::Reported);
    }
    let unknown = |why: wardian::Error| Problem::error(&arguments.name, why.to_string());
    let mut prefab = check.prefab(&arguments.name).map_err(unknown)?;
    if arguments.why {
        prefab["why"] = check.prefab_sources(&arguments.name).map_err(unknown)?;
    }
    match console.json {
        true => console.print_json(prefab),
        false => console.print(&to_text(&prefab)),
    }
    Ok(())
}

fn to_text(prefab: &Json) -> String {
    let saved = if prefab["persisted"] == false { " (not saved)" } else { "" };
    let mut lines =
        vec![(format!("{}{saved}", printable(prefab["name"].as_str().unwrap_or_default())), None)];
    for (entity, components) in members(&prefab["entities"]) {
        let mark = if prefab["root"] == **entity { " (the root)" } else { "" };
        lines.push((format!("\n{}{mark}", printable(entity)), None));
        for (component, fields) in members(components) {
            lines.push((format!("  {}", printable(component)), None));
            for (field, value) in members(fields) {
                let file = prefab.get("why").map(|why| why[entity][component][field].as_str());
                let text = format!("    {} = {}", printable(field), harmless_json(&value.to_string()));
                lines.push((text, file.map(|file| printable(file.unwrap_or("(default)")))));
            }
        }
    }
    let widths = lines.iter().filter(|(_, file)| file.is_some()).map(|(text, _)| text.width());
    let column = widths.filter(|width| *width <= MAX_ALIGNED).max().unwrap_or(0);
    let line = |(text, file): (String, Option<String>)| match file {
        Some(file) => format!("{text}{}  {file}", " ".repeat(column.saturating_sub(text.width()))),
        None => text,
    };
    lines.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn members(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flat_map(Map::iter)
}
