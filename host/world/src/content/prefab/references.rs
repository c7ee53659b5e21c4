//! What the names in a component's entity and prefab fields stand for.

use std::collections::HashMap;

use wardian_store::Value;

use super::names::Miss;
use super::resolver::{Fate, Resolver};
use super::{Link, Links, Mention, PrefabEntity};
use crate::content::literal::References;
use crate::content::problem::quoted;
use crate::content::text::Span;
use crate::content::{Problem, Severity};

/// Gathers the links of one component while one layer's fields are read.
pub(super) struct Linker<'a, 'p> {
    pub resolver: &'a Resolver<'a, 'p>,
    pub prefab: usize,
    pub layer: usize,
    pub entities: &'a [PrefabEntity],
    /// The entities by name in lower case.
    pub siblings: &'a HashMap<String, usize>,
    /// Whether the parent's entities are unknown, so that a name may be right though it is not here.
    pub orphan: bool,
    /// `Value::Entity(k)` stands for the one at `k - 1`.
    pub found: Vec<(Link, Mention)>,
}

impl Linker<'_, '_> {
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
        let (resolver, layer) = (self.resolver, &self.resolver.layers[self.layer]);
        let (module, bare) = name.split_once(':').map_or((None, name), |(module, bare)| (Some(module), bare));
        let is_this = module.is_some_and(|module| module.eq_ignore_ascii_case("this"));
        if let Some(sibling) = self.siblings.get(&bare.to_lowercase()).filter(|_| is_this || module.is_none())
        {
            return Some(Link::Sibling(*sibling));
        }
        let found = if is_this { Err(Miss::Unknown) } else { resolver.find(name, layer, span) };
        let excused = !is_this && resolver.may_be_absent(name, layer);
        match found {
            Ok(prefab) => return Some(Link::Instance(resolver.recipes[prefab].id)),
            Err(Miss::Unknown) if is_this || (module.is_none() && !(excused && resolver.ignore_missing)) => {
                if !self.orphan {
                    let message =
                        format!("`{}` has no entity {}", resolver.names.full(self.prefab), quoted(bare));
                    let hint = resolver.reporter.choices(bare, self.entities.iter().map(|e| e.name.as_str()));
                    resolver.reporter.add(layer.source.error(span, message).with_hint(hint));
                }
            }
            Err(miss) => resolver.lacks(self.prefab, name, &miss, excused, layer, span),
        }
        None
    }
}

impl References for Linker<'_, '_> {
    fn entity(&mut self, name: &str, span: Span, owned: bool) -> Option<u64> {
        let layer = &self.resolver.layers[self.layer];
        if layer.flat {
            if !layer.source.tolerant {
                let message =
                    format!("in the flat form a string is no entity, so {} is ignored", quoted(name));
                let help = "to refer to entities, put the components inside `\"entity\": { … }`";
                self.resolver.reporter.add(layer.source.warning(span, message).with_help(help));
            }
            return Some(0);
        }
        self.found.push((self.link(name, span)?, Mention { layer: self.layer, span, owned }));
        Some(self.found.len() as u64)
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        let (resolver, layer) = (self.resolver, &self.resolver.layers[self.layer]);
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
            Err(miss) => {
                resolver.lacks(self.prefab, name, &miss, resolver.may_be_absent(name, layer), layer, span)
            }
        }
        Some(0)
    }
}
