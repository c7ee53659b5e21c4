//! Which entities to visit, and which of their components.

use std::sync::Arc;

use wardian_abi::TermOp;

use crate::entity::ComponentId;
use crate::mask::Mask;
use crate::{Binding, Store};

/// One condition of a query.
#[derive(Clone, Debug)]
pub struct Term {
    pub(crate) op: TermOp,
    pub(crate) binding: Binding,
}

impl Term {
    /// A condition on a component.
    pub fn new(op: TermOp, binding: Binding) -> Self {
        Self { op, binding }
    }

    /// The entity's id.
    pub fn entity(store: &Store) -> Self {
        Self { op: TermOp::Entity, binding: store.shared.ids.clone() }
    }
}

/// A list of terms. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) terms: Arc<[Term]>,
}

impl Query {
    /// The entities that meet every term.
    pub fn new(terms: impl IntoIterator<Item = Term>) -> Self {
        Self { terms: terms.into_iter().collect() }
    }

    /// Whether rows cost far more than a copy, because a term has to be decoded.
    pub fn decodes(&self) -> bool {
        self.data_terms().any(|term| term.binding.view.decodes())
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        let same = |(a, b): (&Term, &Term)| a.op == b.op && a.binding.id == b.binding.id;
        self.terms.len() == other.terms.len() && self.terms.iter().zip(other.terms.iter()).all(same)
    }

    pub(crate) fn data_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.op.has_data())
    }

    /// Everything that the result depends on.
    pub(crate) fn components(&self) -> impl Iterator<Item = ComponentId> {
        self.terms.iter().map(|term| term.binding.id).chain([ComponentId::IDS])
    }

    /// Ids count as read, since another entity in the same slot is another result.
    pub(crate) fn reads_values_of(&self, component: ComponentId) -> bool {
        component == ComponentId::IDS || self.data_terms().any(|term| term.binding.id == component)
    }

    /// The rows of a page that match, given where each component is present.
    pub(crate) fn matching(&self, present: impl Fn(ComponentId) -> Mask) -> Mask {
        let mut rows = Mask::FULL;
        for term in self.terms.iter().filter(|term| !term.op.is_optional() && term.op != TermOp::Entity) {
            rows = match term.op {
                TermOp::Without => rows - present(term.binding.id),
                _ => rows & present(term.binding.id),
            };
            if rows.is_empty() {
                return rows;
            }
        }
        rows & present(ComponentId::IDS)
    }
}
