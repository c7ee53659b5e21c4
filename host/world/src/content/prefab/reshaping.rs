//! What a delta or an override changes without naming it, by displacing a file or a parent.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::budget::NODE_COST;
use super::components::Meaning;
use super::draft::ROOT;
use super::layer::Layer;
use super::names::Viewpoint;
use super::resolver::{Fate, Resolver};

/// How patches have changed the files that a prefab is made of.
#[derive(Default)]
pub(super) struct Reshaping {
    /// The last patch that did.
    pub layer: usize,
    /// The files of its new ancestors, each with the patch that brought it.
    pub brought: HashMap<usize, usize>,
    /// The components that its author, or an ancestor's, put in it.
    pub authored: HashSet<usize>,
}

/// Fails each prefab that a patch reshapes beyond its grants, before any heir can suffer from that.
pub(super) fn check(resolver: &Resolver) -> HashMap<usize, Reshaping> {
    let mut all = HashMap::new();
    for (prefab, stack) in resolver.stacks.iter().enumerate() {
        for (position, index) in stack.iter().enumerate() {
            let layer = &resolver.layers[*index];
            let reshapes =
                position == 0 || layer.parent.is_some() || layer.root.is_some() || layer.persisted.is_some();
            if layer.patcher().is_some() && reshapes && resolver.fate(prefab) == Fate::Sound {
                let patch = Patch { resolver, prefab, position, layer };
                if patch.check(all.entry(prefab).or_default()).is_none() {
                    resolver.doom(prefab, Fate::Failed);
                }
            }
        }
    }
    all
}

/// One patch, at this position among its prefab's layers. A method that gives `None` has reported why.
struct Patch<'a, 'p> {
    resolver: &'a Resolver<'a, 'p>,
    prefab: usize,
    position: usize,
    layer: &'a Layer,
}

impl<'a> Patch<'a, '_> {
    fn check(&self, reshaping: &mut Reshaping) -> Option<()> {
        let Self { resolver, prefab, position, .. } = *self;
        let (stack, stack_of) = (&resolver.stacks[prefab], |ancestor: usize| &resolver.stacks[ancestor][..]);
        let before = if position == 0 { &resolver.displaced[prefab] } else { &stack[..position] };
        let (before, after) = (self.line(before, stack_of)?, self.line(&stack[..=position], stack_of)?);
        let only_in = |line: &[usize], other: &[usize]| {
            let other: HashSet<_> = other.iter().chain([&stack[position]]).collect();
            Vec::from_iter(line.iter().copied().filter(|layer| !other.contains(layer)))
        };
        let (lost, brought) = (only_in(&before, &after), only_in(&after, &before));

        self.check_components(lost.iter().chain(&brought))?;
        self.check_settings(&before, &after)?;
        reshaping.layer = stack[position];
        reshaping.brought.extend(brought.into_iter().map(|layer| (layer, stack[position])));
        reshaping.authored = self.authored()?;
        Some(())
    }

    /// `own` and the layers of all its ancestors, with the one that applies last first.
    fn line(&self, mut own: &'a [usize], layers_of: impl Fn(usize) -> &'a [usize]) -> Option<Vec<usize>> {
        let Resolver { layers, names, .. } = self.resolver;
        let (mut line, mut seen) = (Vec::new(), HashSet::from([self.prefab]));
        loop {
            self.charge(own.len())?;
            line.extend(own.iter().rev());
            let parent = self.resolver.parent_in(own).and_then(|(layer, name)| {
                names.find(&name.text, Viewpoint::Module(layers[layer].module)).ok()
            });
            match parent.filter(|parent| seen.insert(*parent)) {
                Some(parent) => own = layers_of(parent),
                None => return Some(line),
            }
        }
    }

    /// The patch must be able to write all that the files which it takes away or brings speak of.
    fn check_components<'l>(&self, changed: impl Iterator<Item = &'l usize>) -> Option<()> {
        let Self { resolver, prefab, layer, .. } = *self;
        let mut touched = BTreeMap::new();
        // A stranger's delta does not count, or any module could make this one fail by adding a tag.
        let counts = |other: &&Layer| {
            !other.is_delta
                || resolver.modules.packages()[other.module].is_trusted
                || resolver.modules.depends_on(layer.module, other.module)
        };
        for other in changed.map(|index| &resolver.layers[*index]).filter(counts) {
            touched.extend(self.named(other)?.into_iter().map(|(component, _)| (component, other)));
        }
        let (span, mut verdict) = (layer.parent.as_ref().map(|name| name.span).unwrap_or_default(), Some(()));
        for (component, other) in touched {
            if let Err(denial) = resolver.may_write(layer, prefab, component) {
                let deed = format!(
                    "this changes what `{}` takes from `{}`",
                    resolver.name(prefab),
                    other.source.file
                );
                resolver.refuse(layer, span, Some(deed), &denial);
                verdict = None;
            }
        }
        verdict
    }

    /// No grant on a component covers which entity is the root, or whether instances are saved.
    fn check_settings(&self, before: &[usize], after: &[usize]) -> Option<()> {
        let Self { resolver, prefab, layer, .. } = *self;
        let settings = |line: &[usize]| {
            let layers = || line.iter().map(|index| &resolver.layers[*index]);
            let root = layers().find_map(|layer| layer.root.as_ref()).map_or(ROOT, |name| &name.text);
            (root.to_lowercase(), layers().find_map(|layer| layer.persisted).is_none_or(|(flag, _)| flag))
        };
        let ((old_root, was_saved), (new_root, is_saved)) = (settings(before), settings(after));
        let (key, span) = match () {
            () if old_root != new_root => ("root", layer.root.as_ref().map(|name| name.span)),
            () if was_saved != is_saved => ("persisted", layer.persisted.map(|(_, span)| span)),
            () => return Some(()),
        };
        let span = span.or(layer.parent.as_ref().map(|name| name.span)).unwrap_or_default();
        let refuse = |denial| resolver.refuse(layer, span, Some(format!("this changes `{key}`")), &denial);
        resolver.may_patch(layer, prefab).map_err(refuse).ok()
    }

    fn authored(&self) -> Option<HashSet<usize>> {
        let Resolver { stacks, displaced, layers, .. } = self.resolver;
        let original = |prefab: usize| {
            let first = displaced[prefab].first().or(stacks[prefab].first());
            first.filter(|index| layers[**index].patcher().is_none()).map_or(&[][..], std::slice::from_ref)
        };
        let mut is_set = HashMap::new();
        for index in self.line(original(self.prefab), original)?.into_iter().rev() {
            is_set.extend(self.named(&layers[index])?);
        }
        Some(is_set.into_iter().filter_map(|(component, is_set)| is_set.then_some(component)).collect())
    }

    /// The declared components that a file speaks of, each with whether it is set and not dropped.
    fn named(&self, layer: &Layer) -> Option<Vec<(usize, bool)>> {
        let entries = layer.entities.iter().flat_map(|entity| &entity.components).filter_map(|entry| {
            let is_set = entry.value.as_object().is_some();
            (is_set || (entry.value.is_null() && !layer.flat)).then_some((&*entry.key, is_set))
        });
        self.charge(layer.source.text.len().div_ceil(8))?;
        let names = layer.removed.iter().map(|name| (name.text.as_str(), false)).chain(entries);
        let declared = names.filter_map(|(name, is_set)| match self.resolver.components.find(name, layer) {
            Meaning::Declared(component) => Some((component, is_set)),
            Meaning::Ambiguous(_) | Meaning::Undeclared(_) => None,
        });
        Some(declared.collect())
    }

    /// Many small patches can each ask for a walk of the same long line.
    fn charge(&self, steps: usize) -> Option<()> {
        self.resolver.budget.charge(self.layer.module, &self.layer.source.file, steps * NODE_COST)
    }
}
