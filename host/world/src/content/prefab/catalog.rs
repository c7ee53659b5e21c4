//! Which files make up each prefab: its own or an override, then the deltas.

use std::collections::{BTreeMap, HashMap};

use wardian_store::MAX_DEPTH;

use super::names::{Miss, Names, Viewpoint};
use super::prefab_id;
use crate::content::package::Role;
use crate::content::problem::quoted;
use crate::content::reporter::Reporter;
use crate::content::suggestion::did_you_mean;
use crate::content::text::{Source, Span};
use crate::content::{Modules, Package, Problem, Severity};

/// A file of a loaded module.
#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub module: usize,
    package: &'a Package,
    path: &'a str,
    bytes: &'a [u8],
    nesting: usize,
}

impl File<'_> {
    pub fn name(&self) -> String {
        self.package.file_name(self.path)
    }

    pub fn role(&self) -> Role<'_> {
        Role::of(self.path)
    }

    pub fn decode(&self, reporter: &Reporter) -> Option<Source> {
        let manifest = &self.package.manifest;
        let source = Source::decode(&self.name(), self.bytes, Some(&manifest.name), manifest.terasology);
        let mut source = source.map_err(|problem| reporter.add(*problem)).ok()?;
        source.nesting = self.nesting;
        Some(source)
    }

    fn problem(&self, severity: Severity, message: &str) -> Problem {
        Problem::new(severity, &self.name(), message).in_module(&self.package.manifest.name)
    }

    fn untidy(&self, message: &str) -> Problem {
        self.problem(
            if self.package.manifest.terasology { Severity::Warning } else { Severity::Error },
            message,
        )
    }
}

struct Redirect<'a> {
    module: usize,
    name: &'a str,
    target: Box<str>,
    source: Source,
    span: Span,
}

impl<'a> Redirect<'a> {
    fn read(name: &'a str, file: File, reporter: &Reporter) -> Option<Self> {
        let source = file.decode(reporter)?;
        let (target, span) = source.parse_name().map_err(|problem| reporter.add(*problem)).ok()?;
        Some(Self { module: file.module, name, target, source, span })
    }

    fn find(&self, names: &Names) -> Result<usize, Miss> {
        names.find(self.target.trim(), Viewpoint::Module(self.module))
    }
}

pub(super) struct Recipe<'a> {
    pub id: u64,
    /// The module whose name it bears.
    pub owner: usize,
    pub base: File<'a>,
    /// In load order.
    pub deltas: Vec<File<'a>>,
    /// The files that an override has taken the place of, with the prefab's own first.
    pub displaced: Vec<File<'a>>,
}

pub(super) struct Catalog<'a> {
    pub names: Names,
    /// One for each of `names`.
    pub recipes: Vec<Recipe<'a>>,
    pub scene_names: Names,
    /// One for each of `scene_names`.
    pub scenes: Vec<File<'a>>,
}

impl<'a> Catalog<'a> {
    pub fn new(modules: &'a Modules, ignore_missing: bool, reporter: &Reporter) -> Self {
        let files: Vec<_> =
            (0..modules.packages().len()).flat_map(|module| files(module, modules, reporter)).collect();
        let mut catalog = Self {
            names: Names::new("prefab", modules.graph.clone()),
            recipes: Vec::new(),
            scene_names: Names::new("scene", modules.graph.clone()),
            scenes: Vec::new(),
        };

        let mut own = BTreeMap::new();
        let mut redirects = Vec::new();
        for &(role, file) in &files {
            match role {
                Role::Prefab { name } => {
                    own.insert(format!("{}:{name}", file.package.manifest.name).to_lowercase(), (name, file));
                }
                Role::Redirect { name } => redirects.extend(Redirect::read(name, file, reporter)),
                Role::Scene { name } => {
                    catalog.scene_names.add(file.module, &file.package.manifest.name, name);
                    catalog.scenes.push(file);
                }
                _ => {}
            }
        }
        let mut ids = HashMap::new();
        for (full, (name, file)) in &own {
            let id = prefab_id(full);
            if let Some(other) = ids.insert(id, full) {
                let message = format!("the names `{full}` and `{other}` hash to the same prefab id");
                reporter.add(file.problem(Severity::Error, &message).with_help("rename one of them"));
                continue;
            }
            catalog.names.add(file.module, &file.package.manifest.name, name);
            catalog.recipes.push(Recipe {
                id,
                owner: file.module,
                base: *file,
                deltas: Vec::new(),
                displaced: Vec::new(),
            });
        }
        catalog.add_redirects(redirects, ignore_missing, reporter);

        for (role, file) in files {
            if let Role::Delta { module, name } | Role::Override { module, name } = role
                && let Some(target) = catalog.target(file, module, name, modules, reporter)
            {
                match role {
                    Role::Delta { .. } => catalog.recipes[target].deltas.push(file),
                    _ => catalog.add_override(target, file, modules, reporter),
                }
            }
        }
        // An override's author has seen the deltas of its dependencies, and chose to start afresh.
        for Recipe { base, deltas, displaced, .. } in &mut catalog.recipes {
            displaced.extend(deltas.extract_if(.., |delta| modules.depends_on(base.module, delta.module)));
        }
        catalog
    }

    /// Each round resolves the redirects that lead to a name known before it.
    fn add_redirects(&mut self, mut waiting: Vec<Redirect>, ignore_missing: bool, reporter: &Reporter) {
        for _ in 0..MAX_DEPTH {
            let mut found = Vec::new();
            waiting.retain(|redirect| {
                redirect
                    .find(&self.names)
                    .map(|prefab| found.push((redirect.module, redirect.name, prefab)))
                    .is_err()
            });
            if found.is_empty() {
                break;
            }
            found.into_iter().for_each(|(module, name, prefab)| self.names.alias(module, name, prefab));
        }
        for redirect in &waiting {
            let (source, span, target) = (&redirect.source, redirect.span, redirect.target.trim());
            let problem = match redirect.find(&self.names) {
                Ok(_) => source.error(span, format!("redirects chain deeper than the limit of {MAX_DEPTH}")),
                Err(miss) => {
                    let (message, hint) =
                        self.names.explain(target, &miss, reporter.may_compare(self.names.len()));
                    let message = format!("this redirect leads nowhere: {message}");
                    let problem = match miss {
                        Miss::Ambiguous(_) => source.error(span, message),
                        Miss::Unknown if ignore_missing => source.warning(span, message),
                        Miss::Unknown => source.untidy(span, message),
                    };
                    problem
                        .with_help("it must end at a prefab, and not in a cycle of redirects")
                        .with_hint(hint)
                }
            };
            reporter.add(problem);
        }
    }

    /// The prefab that a delta or an override is aimed at, if it may change it.
    fn target(
        &self,
        file: File,
        module: &str,
        name: &str,
        modules: &Modules,
        reporter: &Reporter,
    ) -> Option<usize> {
        let author = &file.package.manifest.name;
        let Some(owner) = modules.index_of(module) else {
            // A module that is merely absent is fine, but not one that looks like a dependency mistyped.
            let listed =
                || file.package.manifest.dependencies.iter().map(|dependency| dependency.name.as_str());
            let meant = crate::content::suggest(module, listed())
                .filter(|meant| !meant.eq_ignore_ascii_case(module))?;
            self.names.in_module(modules.index_of(meant)?, name)?;
            let problem = file.problem(
                Severity::Warning,
                &format!("this file changes nothing: no module `{module}` is loaded"),
            );
            return reporter.fail(problem.with_help(did_you_mean(meant)));
        };
        if !modules.depends_on(file.module, owner) {
            let module = &modules.packages()[owner].manifest.name;
            let message = format!("this file is ignored, since `{module}` is no dependency of `{author}`");
            let help = match owner == file.module {
                true => "change the prefab's own file instead".into(),
                false => format!("add `{module}` to the dependencies in `{}`", file.package.manifest.file),
            };
            return reporter.fail(file.problem(Severity::Warning, &message).with_help(help));
        }
        self.names.in_module(owner, name).or_else(|| {
            let search = reporter.may_compare(self.names.len());
            let (message, hint) = self.names.explain(&format!("{module}:{name}"), &Miss::Unknown, search);
            reporter.fail(file.untidy(&format!("this file changes nothing: {message}")).with_hint(hint))
        })
    }

    fn add_override(&mut self, target: usize, file: File<'a>, modules: &Modules, reporter: &Reporter) {
        let Recipe { base, displaced, .. } = &mut self.recipes[target];
        if modules.depends_on(file.module, base.module) {
            displaced.push(std::mem::replace(base, file));
        } else {
            let message = format!(
                "this override of `{}` is ignored, since `{}` came first",
                self.names.full(target),
                base.name()
            );
            let help = format!("to replace that one, depend on `{}`", base.package.manifest.name);
            reporter.add(file.problem(Severity::Warning, &message).with_help(help));
        }
    }
}

/// A module's prefabs, redirects, deltas, overrides and scenes, one file for each name.
fn files<'a>(module: usize, modules: &'a Modules, reporter: &Reporter) -> Vec<(Role<'a>, File<'a>)> {
    let (package, nesting) = (&modules.packages()[module], modules.limits(module).nesting);
    let mut by_name = BTreeMap::new();
    for (path, bytes) in package.files.iter() {
        let (role, file) = (Role::of(path), File { module, package, path, bytes, nesting });
        let (kind, target, name) = match role {
            Role::Prefab { name } | Role::Redirect { name } => ("", &*package.manifest.name, name),
            Role::Scene { name } => ("the scene ", &*package.manifest.name, name),
            Role::Override { module, name } => ("an override of ", module, name),
            Role::Delta { module, name } => ("a delta to ", module, name),
            Role::Stray if !package.manifest.terasology => {
                let help = "a prefab ends in `.prefab` or `.json`, and lies in `prefabs/`, \
                            `deltas/MODULE/prefabs/` or `overrides/MODULE/prefabs/`; \
                            a scene ends in `.scene`, and lies in `scenes/`";
                reporter.add(file.problem(Severity::Warning, "this file is not read").with_help(help));
                continue;
            }
            Role::Stray | Role::Manifest | Role::Types | Role::Asset => continue,
        };
        let full = format!("{target}:{name}");
        let (_, first) = *by_name.entry((kind, full.to_lowercase())).or_insert((role, file));
        if first.path != file.path {
            let message =
                format!("two files define {kind}{}: `{}` and `{}`", quoted(&full), first.name(), file.name());
            let problem = match first.bytes == file.bytes {
                true => file.untidy(&message),
                false => file.problem(Severity::Error, &message),
            };
            reporter.add(
                problem.with_help("folders and letter case are no part of a name, so rename or remove one"),
            );
        }
    }
    by_name.into_values().collect()
}
