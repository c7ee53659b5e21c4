//! The steps of resolving prefabs, and what they share.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use wardian_store::Schema;

use super::budget::Budget;
use super::catalog::{Catalog, Recipe};
use super::components::Components;
use super::draft::Draft;
use super::layer::{Layer, Name};
use super::names::{Miss, Names, Viewpoint};
use super::reshaping::{self, Reshaping};
use super::scene::{self, Scenes};
use super::{Mention, Prefab, inclusion, lineage, prefab_id, spawning};
use crate::Limits;
use crate::content::reporter::Reporter;
use crate::content::text::Span;
use crate::content::{Modules, Problem, Severity};

/// What becomes of a prefab or scene.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Sound,
    /// It needs a missing prefab, which the user chose to ignore. Those that need it are warned.
    LeftOut,
    /// An error has been reported. Those that need it fail without another.
    Failed,
}

pub(super) struct Resolver<'a, 'p> {
    pub modules: &'a Modules,
    pub reporter: &'a Reporter<'p>,
    pub ignore_missing: bool,
    pub budget: Budget<'a, 'p>,
    pub components: Components<'a>,
    pub names: Names,
    pub recipes: Vec<Recipe<'a>>,
    pub layers: Vec<Layer>,
    /// For each prefab, those of its layers that could be parsed, in the order in which they apply.
    pub stacks: Vec<Vec<usize>>,
    /// For each prefab, the layers that its override has taken the place of.
    pub displaced: Vec<Vec<usize>>,
    /// By prefab.
    pub reshaped: HashMap<usize, Reshaping>,
    pub scene_names: Names,
    /// One for each subject: the prefabs, and after them the scenes.
    fates: Vec<Cell<Fate>>,
    /// For each module, whether it or one of its dependencies lacks a dependency.
    incomplete: Vec<bool>,
    /// The warnings that a module gets only once.
    said: RefCell<HashSet<(usize, String)>>,
}

impl<'a, 'p> Resolver<'a, 'p> {
    pub fn run(
        modules: &'a Modules,
        schemas: &'a [Arc<Schema>],
        ignore_missing: bool,
        reporter: &'a Reporter<'p>,
    ) -> (Names, Vec<Option<Prefab>>, Scenes) {
        let Catalog { names, recipes, scene_names, scenes } = Catalog::new(modules, ignore_missing, reporter);
        let mut resolver = Self {
            modules,
            reporter,
            ignore_missing,
            budget: Budget::new(modules, reporter),
            components: Components::new(modules, schemas),
            fates: vec![Cell::new(Fate::Sound); recipes.len() + scenes.len()],
            names,
            scene_names,
            recipes,
            layers: Vec::new(),
            stacks: Vec::new(),
            displaced: Vec::new(),
            reshaped: HashMap::new(),
            incomplete: incomplete(modules),
            said: RefCell::default(),
        };
        resolver.read_layers();
        resolver.check_defaults();
        resolver.reshaped = reshaping::check(&resolver);

        let mut slots = vec![None; resolver.recipes.len()];
        let parents = lineage::order(&resolver);
        for &(prefab, parent) in &parents {
            slots[prefab] =
                Draft::build(&resolver, prefab, parent.map(|parent| (parent, slots[parent].as_ref())));
        }
        inclusion::check(&resolver, &mut slots);
        spawning::check(&resolver, &parents, &mut slots);
        let scenes = scene::resolve(&mut resolver, &scenes, &slots);
        (resolver.names, slots, Scenes::new(resolver.scene_names, scenes))
    }

    fn read_layers(&mut self) {
        for (recipe, fate) in self.recipes.iter().zip(&self.fates) {
            let first = self.layers.len();
            let read = |file: &_| Layer::read(*file, &self.budget, self.reporter);
            match read(&recipe.base) {
                Some(layer) => self.layers.push(layer),
                None => fate.set(Fate::Failed),
            }
            self.layers.extend(recipe.deltas.iter().filter_map(read));
            self.stacks.push((first..self.layers.len()).collect());

            // These are read only to see what the override undoes, so their mistakes are of no account.
            let first = self.layers.len();
            let skim = |file: &_| Layer::read(*file, &self.budget, &Reporter::new(&mut Vec::new()));
            self.layers.extend(recipe.displaced.iter().filter_map(skim));
            self.displaced.push((first..self.layers.len()).collect());
        }
    }

    /// The parent that these layers name, and the layer that does. A delta may give a prefab another
    /// parent, so the last to name one decides.
    pub fn parent_in(&self, layers: &[usize]) -> Option<(usize, &Name)> {
        layers.iter().rev().find_map(|layer| Some((*layer, self.layers[*layer].parent.as_ref()?)))
    }

    /// Each prefab's index, by its id.
    pub fn indices(&self) -> HashMap<u64, usize> {
        self.recipes.iter().enumerate().map(|(index, recipe)| (recipe.id, index)).collect()
    }

    /// The limits that bind a prefab, which are those of the module whose file defines it.
    pub fn limits(&self, prefab: usize) -> &Limits {
        self.modules.limits(self.recipes[prefab].base.module)
    }

    /// A manifest turns a prefab's name into an id before it can know whether there is such a prefab.
    fn check_defaults(&self) {
        for manifest in self.modules.packages().iter().map(|package| &package.manifest) {
            for (name, absent) in &manifest.default_prefabs {
                let hint = match self.names.find(name, Viewpoint::All) {
                    Ok(prefab) if self.recipes[prefab].id == prefab_id(name) => continue,
                    Ok(prefab) => {
                        Some(format!("a default follows no redirect, so write `{}`", self.names.full(prefab)))
                    }
                    Err(miss) => {
                        self.names.explain(name, &miss, self.reporter.may_compare(self.names.len())).1
                    }
                };
                let severity = if self.ignore_missing { Severity::Warning } else { Severity::Error };
                self.reporter
                    .add(Problem { severity, ..absent.clone() }.with_hint(hint).in_module(&manifest.name));
            }
        }
    }

    /// The full name of a prefab or scene.
    pub fn name(&self, subject: usize) -> &str {
        match subject.checked_sub(self.names.len()) {
            Some(scene) => self.scene_names.full(scene),
            None => self.names.full(subject),
        }
    }

    pub fn fate(&self, prefab: usize) -> Fate {
        self.fates[prefab].get()
    }

    /// The first cause to drop a prefab stands.
    pub fn doom(&self, prefab: usize, fate: Fate) {
        if self.fate(prefab) == Fate::Sound {
            self.fates[prefab].set(fate);
        }
    }

    /// Drops `prefab` if `needed`, which it names at `span`, has been dropped.
    pub fn follow(&self, prefab: usize, needed: usize, layer: &Layer, span: Span) {
        if self.fate(needed) == Fate::LeftOut && self.fate(prefab) == Fate::Sound {
            let (name, needed) = (self.name(prefab), self.name(needed));
            let message = format!("`{name}` is left out, since it needs `{needed}`, which is left out");
            self.reporter.add(layer.source.warning(span, message));
        }
        self.doom(prefab, self.fate(needed));
    }

    /// The prefab that `name` means in `layer`.
    pub fn find(&self, name: &str, layer: &Layer, span: Span) -> Result<usize, Miss> {
        let found = self.names.find(name, Viewpoint::Module(layer.module))?;
        if let Some(owner) = name.split_once(':').and_then(|(module, _)| self.modules.index_of(module))
            && owner != layer.module
            && !layer.source.tolerant
            && !self.modules.depends_on(layer.module, owner)
        {
            let [author, other] =
                [layer.module, owner].map(|index| &self.modules.packages()[index].manifest.name);
            if self.is_news(layer.module, format!("module {other}")) {
                let message =
                    format!("`{author}` uses `{}`, but does not depend on `{other}`", self.names.full(found));
                self.reporter
                    .add(layer.source.warning(span, message).with_help(self.add_dependency(layer, other)));
            }
        }
        Ok(found)
    }

    /// The error for a name that [`Resolver::find`] missed.
    pub fn missed(&self, name: &str, miss: &Miss, layer: &Layer, span: Span) -> Problem {
        let (message, hint) = self.names.explain(name, miss, self.reporter.may_compare(self.names.len()));
        layer.source.error(span, message).with_hint(hint)
    }

    /// Drops a prefab that cannot do without one that was missed. If that is `excused`, and the user
    /// asked to ignore what is missing, this is only a warning.
    pub fn lacks(&self, prefab: usize, name: &str, miss: &Miss, excused: bool, layer: &Layer, span: Span) {
        let module = name.split_once(':').map(|(module, _)| module.to_ascii_lowercase());
        if module.as_ref().is_some_and(|module| self.modules.left_out().binary_search(module).is_ok()) {
            return self.doom(prefab, Fate::Failed);
        }
        let problem = self.missed(name, miss, layer, span);
        if self.ignore_missing && excused && matches!(miss, Miss::Unknown) {
            let message = format!("`{}` is left out, since {}", self.name(prefab), problem.message);
            self.reporter.add(problem.reworded(Severity::Warning, message).with_hint(problem.help));
            return self.doom(prefab, Fate::LeftOut);
        }
        let is_absent = module.is_some_and(|module| self.modules.index_of(&module).is_none());
        let help = "load that module too, or pass `--ignore-missing` to leave out what needs it";
        let hint = (is_absent && problem.help.is_none()).then_some(help);
        self.reporter.add(problem.with_hint(hint));
        self.doom(prefab, Fate::Failed);
    }

    /// An error about how `prefab` uses an entity field. If the field is inherited, its file may be
    /// sound by itself, and the module at fault is the heir's.
    pub fn misused(&self, prefab: usize, mention: Mention, message: String) -> Problem {
        let layer = &self.layers[mention.layer];
        let author = &self.modules.packages()[layer.module.max(self.recipes[prefab].base.module)];
        layer.source.error(mention.span, message).in_module(&author.manifest.name)
    }

    /// Whether a name that was missed could be in a module that is not loaded.
    pub fn may_be_absent(&self, name: &str, layer: &Layer) -> bool {
        match name.split_once(':') {
            Some((module, _)) => self.modules.index_of(module).is_none(),
            None => self.incomplete[layer.module],
        }
    }

    /// Whether a module has not yet been warned about `topic`.
    pub fn is_news(&self, module: usize, topic: String) -> bool {
        self.said.borrow_mut().insert((module, topic))
    }

    pub fn add_dependency(&self, layer: &Layer, other: &str) -> String {
        let manifest = &self.modules.packages()[layer.module].manifest;
        match self.modules.index_of(other).filter(|_| !manifest.terasology) {
            Some(index) => {
                let version = &self.modules.packages()[index].manifest.version;
                format!("add `{other} = \"^{version}\"` to `[dependencies]` in `{}`", manifest.file)
            }
            None => format!("add `{other}` to the dependencies in `{}`", manifest.file),
        }
    }
}

fn incomplete(modules: &Modules) -> Vec<bool> {
    let mut incomplete = Vec::new();
    for package in modules.packages() {
        let mut dependencies = package.manifest.dependencies.iter();
        incomplete.push(
            dependencies.any(|other| modules.index_of(&other.name).is_none_or(|index| incomplete[index])),
        );
    }
    incomplete
}
