//! `wardian check`: every problem of some modules, in one pass.

use std::path::PathBuf;

use serde_json::json;
use wardian::{Plan, Reload};

use crate::amounts::counted;
use crate::console::{Console, Failure};
use crate::load::Modules;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    modules: Modules,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Say what loading this module into a world of MODS would change, and what it would lose; may repeat
    #[arg(long, value_name = "MODULE")]
    upgrade: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let check = arguments.modules.builder(console)?.check();
    let (mut problems, mut plan) = (check.problems().to_vec(), None);
    if !arguments.upgrade.is_empty() && !problems.iter().any(|problem| problem.is_error()) {
        match check.dry_run(arguments.upgrade.iter().fold(Reload::new(), Reload::load)) {
            Ok(made) => problems.extend_from_slice(&plan.insert(made).warnings),
            Err(error) => problems.extend_from_slice(error.problems()),
        }
    }
    console.report_all(&problems);
    let errors = problems.iter().filter(|problem| problem.is_error()).count() as u64;
    let warnings = problems.len() as u64 - errors;

    let modules: Vec<_> = check.modules().into_iter().map(|module| module.name).collect();
    let (prefabs, scenes) = (check.prefabs().count() as u64, check.scenes().count() as u64);
    if console.json {
        let mut object = json!({ "modules": modules, "prefabs": prefabs, "scenes": scenes });
        if let Some(Plan { changes, new_access, .. }) = plan {
            object["upgrade"] = json!({ "changes": changes, "new_access": new_access });
        }
        console.print_json(object);
    } else {
        if let Some(Plan { changes, new_access, .. }) = plan {
            let lines: String = changes.iter().chain(&new_access).map(|what| format!("\n  {what}")).collect();
            console.print(&format!("Upgrade{lines}\n"));
        }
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
