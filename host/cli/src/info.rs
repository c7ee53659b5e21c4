//! `wardian info`: what a module's manifest and files say. Its code is not even compiled.

use std::path::PathBuf;

use serde_json::{Value as Json, json};
use wardian_world::content::{Access, Grant, Manifest, Package, Problem, Role, discover, printable};

use crate::amounts::size;
use crate::console::{Console, Failure};
use crate::table::columns;

#[derive(clap::Args)]
pub struct Arguments {
    /// A module's .wasm file or folder
    file: PathBuf,
}

/// A module's files by what they are for, under the names that a user knows them by.
#[derive(Default)]
struct Contents {
    prefabs: Vec<String>,
    redirects: Vec<String>,
    deltas: Vec<String>,
    overrides: Vec<String>,
    scenes: Vec<String>,
    assets: Vec<String>,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let packages = console.reporting(|problems| {
        let packages = discover(std::slice::from_ref(&arguments.file), problems);
        (!problems.iter().any(Problem::is_error)).then_some(packages)
    })?;
    let [package] = &packages[..] else {
        let message = format!("expected one module, found a folder of {}", packages.len());
        return Err(Problem::error(arguments.file.to_string_lossy(), message).with_help("name one").into());
    };
    let file = std::fs::metadata(&package.origin).ok().filter(|found| found.is_file());
    let bytes = file.map_or_else(|| package.pack(package.code.as_deref()).len(), |file| file.len() as usize);
    match console.json {
        true => console.print_json(to_json(package, bytes)),
        false => console.print(&to_text(package, bytes)),
    }
    Ok(())
}

impl Contents {
    fn of(package: &Package) -> Self {
        let (mut contents, own) = (Self::default(), &package.manifest.name);
        for path in package.files.keys() {
            match Role::of(path) {
                Role::Prefab { name } => contents.prefabs.push(format!("{own}:{name}")),
                Role::Redirect { name } => contents.redirects.push(format!("{own}:{name}")),
                Role::Delta { module, name } => contents.deltas.push(format!("{module}:{name}")),
                Role::Override { module, name } => contents.overrides.push(format!("{module}:{name}")),
                Role::Scene { name } => contents.scenes.push(format!("{own}:{name}")),
                Role::Asset | Role::Stray => contents.assets.push(path.clone()),
                Role::Manifest | Role::Types => {}
            }
        }
        contents
    }

    fn lists(self) -> [(&'static str, Vec<String>); 6] {
        [
            ("prefabs", self.prefabs),
            ("redirects", self.redirects),
            ("deltas", self.deltas),
            ("overrides", self.overrides),
            ("scenes", self.scenes),
            ("assets", self.assets),
        ]
    }
}

fn to_json(package: &Package, bytes: usize) -> Json {
    let manifest = &package.manifest;
    let dependencies = manifest.dependencies.iter().map(|dependency| {
        let version = dependency.version.to_string();
        json!({ "name": dependency.name, "version": version, "optional": dependency.optional })
    });
    let access = manifest.access.iter().map(|Access { grant, patterns, .. }| {
        (grant.key(), if grant.is_flag() { json!(true) } else { json!(patterns) })
    });
    let components = manifest.components.iter().map(|schema| {
        let fields: Json = schema.fields.iter().map(|field| (&field.name, field.type_.as_str())).collect();
        (format!("{}:{}", manifest.name, schema.name), fields)
    });
    let asks = asks(manifest)
        .into_iter()
        .map(|(to, needs_operator)| json!({ "to": to, "needs_operator": needs_operator }));
    let mut object = json!({
        "name": manifest.name,
        "version": manifest.version.to_string(),
        "description": manifest.description,
        "file": package.origin,
        "size": bytes,
        "code": package.code.is_some(),
        "sha256": package.sha256.to_string(),
        "dependencies": dependencies.collect::<Json>(),
        "access": access.collect::<Json>(),
        "asks": asks.collect::<Json>(),
        "allow": allow_line(manifest),
        "components": components.collect::<Json>(),
    });
    for (key, names) in Contents::of(package).lists() {
        object[key] = names.into();
    }
    object
}

fn to_text(package: &Package, bytes: usize) -> String {
    let manifest = &package.manifest;
    let kind = match package.code {
        Some(_) => "with code",
        None if package.is_stand_in() => "in place of a game's own module",
        None => "with no code",
    };
    let dependencies = manifest.dependencies.iter().map(|dependency| {
        let optional = if dependency.optional { ", if it is there" } else { "" };
        format!("{} {}{optional}", dependency.name, dependency.version)
    });
    let marked = |(words, needs_operator)| match needs_operator {
        true => format!("{words} (needs the operator's permission)"),
        false => words,
    };
    let mut access: Vec<_> = asks(manifest).into_iter().map(marked).collect();
    if access.is_empty() {
        access.push("use only its own types and prefabs".into());
    }
    let components = manifest.components.iter().map(|schema| {
        let fields: Vec<_> = schema.fields.iter().map(|f| format!("{}: {}", f.name, f.type_)).collect();
        let fields =
            if fields.is_empty() { "(a tag)".into() } else { format!("{{ {} }}", fields.join(", ")) };
        let kind = if schema.kind == wardian_abi::SchemaKind::Event as u32 { " (an event)" } else { "" };
        format!("{}:{} {fields}{kind}", manifest.name, schema.name)
    });
    let lists = [
        ("file", vec![format!("{}, {}, {kind}", package.origin, size(bytes))]),
        ("sha256", vec![package.sha256.to_string()]),
        ("depends on", dependencies.collect()),
        ("asks to", access),
        ("to permit", allow_line(manifest).into_iter().collect()),
        ("components", components.collect()),
    ];

    let mut rows = Vec::new();
    for (title, items) in lists.into_iter().chain(Contents::of(package).lists()) {
        let mut title = match title {
            "deltas" => "patches",
            "overrides" => "replaces",
            other => other,
        };
        rows.extend(items.iter().map(|item| vec![std::mem::take(&mut title).to_owned(), printable(item)]));
    }
    let heading = format!("{} {}\n{}", manifest.name, manifest.version, manifest.description);
    format!("{}\n\n{}", heading.trim_end(), columns(&rows, 0..0))
}

/// Each request in plain words, with whether only the operator can grant it.
fn asks(manifest: &Manifest) -> Vec<(String, bool)> {
    let implied = manifest.terasology.then(|| ("write and spawn whatever its prefabs use".into(), false));
    manifest
        .access
        .iter()
        .map(|access| (in_words(access), access.grant.needs_operator()))
        .chain(implied)
        .collect()
}

/// The line of a policy that grants those requests.
fn allow_line(manifest: &Manifest) -> Option<String> {
    let lines: Vec<_> =
        manifest.access.iter().filter(|access| access.grant.needs_operator()).map(Access::line).collect();
    (!lines.is_empty()).then(|| format!("allow = {{ {} }}", lines.join(", ")))
}

fn in_words(access: &Access) -> String {
    let (verb, noun) = match access.grant {
        Grant::Read => ("read", "component"),
        Grant::Write => ("add, change and remove", "component"),
        Grant::Listen => ("see", "event"),
        Grant::Send => ("send", "event"),
        Grant::Intercept => ("change or stop", "event"),
        Grant::Spawn => ("spawn", "prefab"),
        Grant::Patch => ("change anything in", "prefab"),
        Grant::Replace => ("replace", "system"),
        Grant::Despawn => return "despawn any entity".into(),
        Grant::Sectors => return "manage sectors".into(),
        Grant::Shutdown => return "end the game".into(),
        _ => return access.to_string(),
    };
    let object = |pattern: &String| match (pattern.strip_prefix('@'), pattern.strip_suffix(":*")) {
        _ if pattern == "*" => format!("any {noun}"),
        (Some(attribute), _) => format!("any {noun} marked {attribute}"),
        (_, Some(module)) => format!("any {noun} of {module}"),
        _ if access.grant.needs_operator() => format!("the {noun} {pattern}"),
        _ => pattern.clone(),
    };
    format!("{verb} {}", access.patterns.iter().map(object).collect::<Vec<_>>().join(", "))
}
