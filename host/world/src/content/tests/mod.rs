//! A test is a list of files and what must come of them. A file's first folder is its module.

mod composition;
mod fuzz;
mod grants;
mod inheritance;
mod manifests;
mod order;
mod packages;
mod patches;
mod scenes;
mod syntax;
mod terasology;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use wardian_abi as abi;
use wardian_store::Schema;

use super::*;
use crate::Limits;

const HEALTH: (&str, &str) = (
    "health/module.toml",
    r#"
    module = { name = "health", version = "1.4.0" }
    [components.Health]
    public = "write"
    fields.current = { type = "f32", default = 100 }
    fields.max = { type = "f32", default = 100 }
    [components.Holder]
    public = "write"
    fields = { friend = "entity", friends = "list<entity>", item = "owned-entity", kind = "prefab" }
    "#,
);
const PETS: (&str, &str) = (
    "pets/module.toml",
    "module = { name = 'pets', version = '1.0.0' }\ndependencies.health = '1'\naccess = { write = ['*'], spawn = ['*'] }",
);
/// `pets` again, as one of Terasology's modules.
const UNTIDY_PETS: (&str, &str) = ("pets/module.txt", "{ id: Pets, dependencies: [{ id: Health }] }");
const ACCESS: &str = "access = { write = ['*'], spawn = ['*'] }";
const CAT: &str = "pets/prefabs/cat.prefab";

struct Loaded {
    modules: Modules,
    components: Vec<Arc<Schema>>,
    prefabs: Prefabs,
    problems: Vec<Problem>,
}

/// Loads `files`, and compares the problems with `expected` as [`Loaded::expect`] does.
#[track_caller]
fn check(files: &[(impl AsRef<str>, impl AsRef<[u8]>)], expected: &[&str]) -> Loaded {
    load(files, false).expect(expected)
}

/// [`check`] with `text` as the prefab `pets:cat`.
#[track_caller]
fn check_cat(text: &str, expected: &[&str]) -> Loaded {
    check(&[HEALTH, PETS, (CAT, text)], expected)
}

/// [`check`] with `policy` as the file `policy.toml`.
#[track_caller]
fn check_under(policy: &str, files: &[(impl AsRef<str>, impl AsRef<[u8]>)], expected: &[&str]) -> Loaded {
    load_under(&Policy::from_text("policy.toml", policy).unwrap(), files).expect(expected)
}

fn load_under(policy: &Policy, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Loaded {
    let mut problems = Vec::new();
    let packages = read(&Reader::new(policy, &Limits::default()), files, &mut problems);
    Loaded::under(policy, packages, Vec::new(), false, problems)
}

fn load(files: &[(impl AsRef<str>, impl AsRef<[u8]>)], ignore_missing: bool) -> Loaded {
    let mut problems = Vec::new();
    Loaded::new(packages_of(files, &mut problems), Vec::new(), ignore_missing, problems)
}

fn packages_of(files: &[(impl AsRef<str>, impl AsRef<[u8]>)], problems: &mut Vec<Problem>) -> Vec<Package> {
    read(&Reader::default(), files, problems)
}

fn read(
    reader: &Reader,
    files: &[(impl AsRef<str>, impl AsRef<[u8]>)],
    problems: &mut Vec<Problem>,
) -> Vec<Package> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (path, bytes) in files {
        let (folder, path) = path.as_ref().split_once('/').unwrap();
        folders.entry(folder).or_default().push((path.to_owned(), bytes.as_ref().to_vec()));
    }
    folders.into_iter().filter_map(|(folder, files)| reader.files(folder, files, problems)).collect()
}

impl Loaded {
    fn new(
        packages: Vec<Package>,
        declared: Vec<abi::Schema>,
        ignore_missing: bool,
        problems: Vec<Problem>,
    ) -> Self {
        Self::under(&Policy::default(), packages, declared, ignore_missing, problems)
    }

    /// `declared` stands in for the types of modules' code.
    fn under(
        policy: &Policy,
        packages: Vec<Package>,
        declared: Vec<abi::Schema>,
        ignore_missing: bool,
        mut problems: Vec<Problem>,
    ) -> Self {
        let modules = load_order(packages, policy, &Limits::default(), ignore_missing, &mut problems);
        let built_in = [schema("Name", &[("value", "string")]), schema("PersistenceInfo", &[])];
        let in_manifests = modules.packages().iter().map(|package| &package.manifest).flat_map(|manifest| {
            manifest.components.iter().map(|schema| (manifest.name.as_str(), schema.clone()))
        });
        let all = built_in.into_iter().chain(declared).map(|schema| ("wardian", schema)).chain(in_manifests);
        let (events, components): (Vec<_>, Vec<_>) = all
            .map(|(module, schema)| Arc::new(Schema::new(module, schema).unwrap()))
            .partition(|schema| schema.kind == abi::SchemaKind::Event);
        let prefabs = Prefabs::resolve(&modules, &components, &events, ignore_missing, &mut problems);
        Self { modules, components, prefabs, problems }
    }

    #[track_caller]
    fn expect(self, expected: &[&str]) -> Self {
        expect(&self.problems, expected);
        self
    }

    fn order(&self) -> Vec<&str> {
        self.modules.packages().iter().map(|package| package.manifest.name.as_str()).collect()
    }

    fn names(&self) -> Vec<&str> {
        self.prefabs.iter().map(|prefab| prefab.name.as_str()).collect()
    }

    #[track_caller]
    fn prefab(&self, name: &str) -> &Prefab {
        self.prefabs.find(name, None).unwrap()
    }

    #[track_caller]
    fn json(&self, name: &str) -> Json {
        self.prefabs.to_json(self.prefab(name), &self.components)
    }

    /// The components of a prefab's root.
    #[track_caller]
    fn root(&self, name: &str) -> Json {
        let json = self.json(name);
        json["entities"][json["root"].as_str().unwrap()].clone()
    }
}

/// Each problem, as it displays, must hold the matching text, in which `…` skips any stretch.
#[track_caller]
fn expect(problems: &[Problem], expected: &[&str]) {
    let shown: Vec<_> = problems.iter().map(Problem::to_string).collect();
    let holds = |(shown, pattern): (&String, &&str)| {
        pattern.split('…').try_fold(shown.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
    };
    let matches = shown.len() == expected.len() && shown.iter().zip(expected).all(holds);
    assert!(matches, "expected {expected:#?}\nfound {shown:#?}");
}

fn members(members: &[(&str, &str)]) -> Vec<abi::Field> {
    let member = |(name, type_): &(&str, &str)| abi::Field {
        name: name.to_string(),
        type_: type_.to_string(),
        default: Vec::new(),
        attributes: Vec::new(),
        doc: String::new(),
    };
    members.iter().map(member).collect()
}

fn schema(name: &str, fields: &[(&str, &str)]) -> abi::Schema {
    abi::Schema {
        name: name.into(),
        kind: abi::SchemaKind::Component as u32,
        fields: members(fields),
        definitions: Vec::new(),
        attributes: vec![("public".into(), "write".into())],
        doc: String::new(),
    }
}

/// The manifest of a module that depends on any version of each of `dependencies`.
fn module(name: &str, dependencies: &[&str]) -> (String, String) {
    let lines: String = dependencies.iter().map(|other| format!("{other} = '*'\n")).collect();
    (
        format!("{name}/module.toml"),
        format!("module = {{ name = '{name}', version = '1.0.0' }}\n{ACCESS}\n[dependencies]\n{lines}"),
    )
}

fn file(path: &str, text: &str) -> (String, String) {
    (path.into(), text.into())
}

/// `health` and `pets`, with `count` prefabs `pets:p0`, `pets:p1` and so on.
fn series(count: usize, text: impl Fn(usize) -> String) -> Vec<(String, String)> {
    let prefabs = (0..count).map(|n| (format!("pets/prefabs/p{n}.prefab"), text(n)));
    prefabs.chain([HEALTH, PETS].map(|(path, text)| file(path, text))).collect()
}
