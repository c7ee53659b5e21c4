//! Keeps the generated files in a module's `src` in step with its dependencies' types.

use std::fs;
use std::path::Path;

use wardian_sandbox::{Sandbox, Settings};
use wardian_store::Schema;
use wardian_world::content::{Manifest, Package, Problem};
use wardian_world::{Code, Limits};

use super::bindings::{self, Bindings};
use super::{Search, Sources};
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::Language;

pub fn write_bindings(
    manifest: &Manifest,
    language: Language,
    sources: &Sources,
    search: &Search,
    console: &mut Console,
) -> Result<(), Failure> {
    let (source, mut bindings) = (sources.dir.join("src"), Bindings::new(language));
    for dependency in &manifest.dependencies {
        let name = &dependency.name;
        if let Some(package) = search.find(dependency) {
            let too_large = |why| Problem::error(&package.origin, format!("`{name}` {why}"));
            bindings.add(name, &own_schemas(package, sources)?).map_err(too_large)?;
            continue;
        }
        let effect = match bindings.keep(name, |file| files::text(&source.join(file))) {
            true => "its types stay as they are",
            false => "its types are left out",
        };
        let place = if language == Language::Rust { "src/deps.rs" } else { "src/deps" };
        let message = format!("found no `{name}` {}, so {effect} in `{place}`", dependency.version);
        let help = search.near_miss(name).unwrap_or_else(|| "say where it is with `--deps`".into());
        console.report(&Problem::warning(&manifest.file, message).with_help(help).in_module(&manifest.name));
    }

    let wanted = Vec::from_iter(bindings.into_files().map(|(file, text)| (source.join(file), text)));
    let is_generated = |file: &Path| files::text(file).is_none_or(|text| bindings::is_generated(&text));
    if let Some((file, _)) = wanted.iter().find(|(file, _)| !is_generated(file)) {
        let problem = error(file, "this is where the dependencies' types go, but the file is someone's own");
        return Err(problem.with_help("rename it").into());
    }
    for file in files::below(&source.join("deps")) {
        let is_outdated = wanted.iter().all(|(other, _)| *other != file)
            && ["h", "py", "ts"].iter().any(|ending| files::has_extension(&file, ending));
        if is_outdated
            && files::text(&file).is_some_and(|text| !text.trim().is_empty())
            && is_generated(&file)
        {
            fs::remove_file(&file).map_err(|why| error(&file, format!("it cannot be removed: {why}")))?;
        }
    }
    wanted.iter().try_for_each(|(file, text)| files::update(file, text))
}

/// The types that a module declares, without those of others that it uses.
fn own_schemas(package: &Package, sources: &Sources) -> Result<Vec<Schema>, Failure> {
    let name = &package.manifest.name;
    let fail = |why: String| Problem::error(&package.origin, why).in_module(name);
    let mut declared =
        package.bare_code().map_or(Ok(Vec::new()), |code| describe(code, sources)).map_err(fail)?;
    declared.extend(package.manifest.components.iter().cloned());
    declared.retain(|schema| !schema.name.contains(':'));
    let checked = declared.into_iter().map(|schema| Schema::new(name, schema));
    Ok(checked.collect::<Result<_, _>>().map_err(|why| fail(why.to_string()))?)
}

pub fn describe(wasm: &[u8], sources: &Sources) -> Result<Vec<wardian_abi::Schema>, String> {
    let cache = crate::cache::compiled_code().filter(|_| !sources.skips_cache);
    let settings = Settings { cache, ..Settings::default() };
    let declaration = Sandbox::new(settings)?.compile(wasm, &Limits::default())?.describe();
    Ok(declaration.map_err(|trap| format!("its code failed to describe itself: {trap}"))?.schemas)
}
