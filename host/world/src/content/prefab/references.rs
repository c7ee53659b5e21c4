//! What the names in a component's entity and prefab fields stand for.

use indexmap::IndexMap;
use wardian_store::Value;

use super::layer::Layer;
use super::names::Miss;
use super::resolver::{Fate, Resolver};
use super::scene::Cast;
use super::{Link, Links, Mention};
use crate::content::literal::References;
use crate::content::problem::quoted;
use crate::content::text::Span;
use crate::content::{Problem, Severity};

/// The names of a prefab's entities, in order and by their lower case.
#[derive(Default)]
pub(super) struct Siblings(IndexMap<String, String>);

impl Siblings {
    pub fn push(&mut self, name: &str) {
        self.0.insert(name.to_lowercase(), name.into());
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.0.get_index_of(&name.to_lowercase())
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.values().map(String::as_str)
    }
}

/// Where a component is written, which decides what the names in it mean.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 'p> {
    pub resolver: &'a Resolver<'a, 'p>,
    /// The prefab or scene that is being resolved.
    pub subject: usize,
    pub layer: usize,
    pub siblings: &'a Siblings,
    /// The named instances, if this is in a scene.
    pub scene: Option<&'a Cast>,
    /// Whether the parent's entities are unknown, so that a name may be right though it is not here.
    pub orphan: bool,
}

impl<'a> Scope<'a, '_> {
    pub fn layer(&self) -> &'a Layer {
        &self.resolver.layers[self.layer]
    }

    pub fn charge(&self, bytes: usize) -> Option<()> {
        self.resolver.budget.charge(self.layer().module, &self.layer().source.file, bytes)
    }
}

/// Gathers the links of one component while one layer's fields are read.
pub(super) struct Gatherer<'a, 'p> {
    pub scope: Scope<'a, 'p>,
    /// `Value::Entity(k)` stands for the one at `k - 1`.
    pub found: Vec<(Link, Mention)>,
}

impl Gatherer<'_, '_> {
    /// Numbers the links that `values` still hold, now that fields have been replaced.
    pub fn finish(self, mut values: Vec<Value>) -> Links {
        let (mut targets, mut mentions) = (Vec::new(), Vec::new());
        for value in &mut values {
            value.for_each_scalar(&mut |scalar| {
                if let Value::Entity(number @ 1..) = scalar {
                    let (link, mention) = self.found[*number as usize - 1];
                    targets.push(link);
                    mentions.push(mention);
                    *number = targets.len() as u64;
                }
            });
        }
        Links { values, targets, mentions }
    }

    fn link(&self, name: &str, span: Span) -> Option<Link> {
        let (Scope { resolver, subject, siblings, scene, orphan, .. }, layer) =
            (self.scope, self.scope.layer());
        let (module, bare) = name.split_once(':').map_or((None, name), |(module, bare)| (Some(module), bare));
        let is_this = module.is_some_and(|module| module.eq_ignore_ascii_case("this"));
        // These come before siblings, so that an entity added to a prefab cannot change what a scene means.
        if let Some(roots) = scene.and_then(|cast| cast.find(name)) {
            if roots.len() == 1 {
                return Some(Link::Entity(roots.start.into()));
            }
            let message = format!("expected one entity, but {} is {} instances", quoted(name), roots.len());
            let help = "list the one that you mean by itself, with a name of its own";
            return resolver.reporter.fail(layer.source.error(span, message).with_help(help));
        }
        if let Some(sibling) = siblings.find(bare).filter(|_| is_this || module.is_none()) {
            return Some(Link::Sibling(sibling));
        }
        let found = if is_this { Err(Miss::Unknown) } else { resolver.find(name, layer, span) };
        let excused = !is_this && resolver.may_be_absent(name, layer);
        match found {
            Ok(prefab) => return Some(Link::Instance(resolver.recipes[prefab].id)),
            Err(Miss::Unknown) if is_this || (module.is_none() && !(excused && resolver.ignore_missing)) => {
                if !orphan {
                    resolver.reporter.add(self.no_entity(bare, is_this, span));
                }
            }
            Err(miss) => resolver.lacks(subject, name, &miss, excused, layer, span),
        }
        None
    }

    fn no_entity(&self, name: &str, is_this: bool, span: Span) -> Problem {
        let Scope { resolver, subject, siblings, scene, .. } = self.scope;
        let among_siblings = || resolver.reporter.choices(name, siblings.names());
        let (owner, shown) = (resolver.name(subject), quoted(name));
        let (message, hint) = match scene {
            None => (format!("`{owner}` has no entity {shown}"), among_siblings()),
            Some(cast) if is_this => {
                let hint = cast.find(name).map(|_| "name another instance without `this:`".into());
                (format!("this instance has no entity {shown}"), hint.or_else(among_siblings))
            }
            Some(cast) => {
                let hint = resolver.reporter.choices(name, cast.names());
                let hint = hint.unwrap_or_else(|| "give the one that you mean a `name`".into());
                (format!("`{owner}` has no instance called {shown}"), Some(hint))
            }
        };
        self.scope.layer().source.error(span, message).with_hint(hint)
    }
}

impl References for Gatherer<'_, '_> {
    fn entity(&mut self, name: &str, span: Span, owned: bool) -> Option<u64> {
        let layer = self.scope.layer();
        if layer.flat {
            if !layer.source.tolerant {
                let message =
                    format!("in the flat form a string is no entity, so {} is ignored", quoted(name));
                let help = "to refer to entities, put the components inside `\"entity\": { … }`";
                self.scope.resolver.reporter.add(layer.source.warning(span, message).with_help(help));
            }
            return Some(0);
        }
        self.found.push((self.link(name, span)?, Mention { layer: self.scope.layer, span, owned }));
        Some(self.found.len() as u64)
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        let (resolver, layer) = (self.scope.resolver, self.scope.layer());
        match resolver.find(name, layer, span) {
            Ok(prefab) if resolver.fate(prefab) == Fate::LeftOut => {
                let message =
                    format!("this field stays empty, since `{}` is left out", resolver.names.full(prefab));
                resolver.reporter.add(layer.source.warning(span, message));
            }
            Ok(prefab) => return Some(resolver.recipes[prefab].id),
            Err(miss @ Miss::Unknown) if layer.source.tolerant => {
                let problem = resolver.missed(name, &miss, layer, span);
                let message = format!("this field stays empty, since {}", problem.message);
                resolver.reporter.add(Problem { severity: Severity::Warning, message, ..problem });
            }
            Err(miss) => resolver.lacks(
                self.scope.subject,
                name,
                &miss,
                resolver.may_be_absent(name, layer),
                layer,
                span,
            ),
        }
        Some(0)
    }
}
