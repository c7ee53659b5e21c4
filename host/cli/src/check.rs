//! `wardian check`: every problem of some modules, in one pass.

use serde_json::json;

use crate::console::{Console, Failure};
use crate::load::Modules;
use crate::table::counted;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    modules: Modules,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let check = arguments.modules.builder(console)?.check();
    console.report_all(check.problems());
    let errors = check.problems().iter().filter(|problem| problem.is_error()).count() as u64;
    let warnings = check.problems().len() as u64 - errors;

    let modules: Vec<_> = check.modules().into_iter().map(|module| module.name).collect();
    let (prefabs, scenes) = (check.prefabs().count() as u64, check.scenes().count() as u64);
    if console.json {
        console.print_json(json!({ "modules": modules, "prefabs": prefabs, "scenes": scenes }));
    } else {
        let verdict = match errors + warnings {
            0 => "no problems".into(),
            _ => format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
        };
        let mut loaded = vec![counted(modules.len() as u64, "module"), counted(prefabs, "prefab")];
        loaded.extend((scenes > 0).then(|| counted(scenes, "scene")));
        console.print(&format!("{}: {verdict}", loaded.join(", ")));
    }
    if errors > 0 || arguments.strict && warnings > 0 { Err(Failure::Reported) } else { Ok(()) }
}
