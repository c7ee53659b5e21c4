//! Which entities to visit, and which of their components.

use std::ops::Range;
use std::sync::Arc;

use wardian_abi::{RowState, TermOp};

use crate::entity::{ComponentId, PageId};
use crate::mask::Mask;
use crate::sight::Sight;
use crate::{Binding, Error, Sector, Store, Watcher};

/// One condition of a query.
#[derive(Clone, Debug)]
pub struct Term {
    pub(crate) op: TermOp,
    pub(crate) binding: Binding,
    /// Whether the component counts as absent where it is disabled.
    skips_disabled: bool,
    /// For a tracking term, where its watcher's marks are.
    marks: Option<ComponentId>,
}

/// A page's rows, by what has become of a component since the watcher last advanced.
struct Changes {
    /// Those that have it and are not skipped.
    visible: Mask,
    added: Mask,
    /// The added ones included.
    changed: Mask,
    removed: Mask,
}

impl Term {
    /// A condition on a component.
    pub fn new(op: TermOp, binding: Binding) -> Self {
        Self { op, binding, skips_disabled: false, marks: None }
    }

    /// The entity's id.
    pub fn entity(store: &Store) -> Self {
        Self::new(TermOp::Entity, store.shared.ids.clone())
    }

    fn disabled(&self, sight: Sight, page: PageId) -> Mask {
        sight.present((page, self.binding.id.disabled()))
    }

    /// The rows that have the component, as far as this term is concerned.
    pub(crate) fn visible(&self, sight: Sight, page: PageId) -> Mask {
        let present = sight.present((page, self.binding.id));
        if self.skips_disabled && sight.may_have((page, self.binding.id.disabled())) && !present.is_empty() {
            present - self.disabled(sight, page)
        } else {
            present
        }
    }

    fn changes(&self, sight: Sight, page: PageId) -> Changes {
        let key = (page, self.binding.id);
        let marks = self.marks.map(|marks| sight.marks((page, marks))).unwrap_or_default();
        let known = sight.state.present_at(key, sight.at) ^ marks.flipped;
        let visible = self.visible(sight, page);
        let added = visible - known;
        Changes {
            visible,
            added,
            changed: added | visible & marks.touched,
            removed: known - sight.present(key),
        }
    }

    /// Appends the byte that the term gives for each of `rows`.
    pub(crate) fn write_states(&self, sight: Sight, page: PageId, rows: Mask, out: &mut Vec<u8>) {
        if self.op == TermOp::Enabled {
            let disabled = self.disabled(sight, page);
            return out.extend(rows.rows().map(|row| u8::from(!disabled.has(row))));
        }
        let Changes { added, changed, removed, .. } = self.changes(sight, page);
        let states = [(added, RowState::Added), (changed, RowState::Changed), (removed, RowState::Removed)];
        let state_of =
            |row| states.iter().find(|(rows, _)| rows.has(row)).map_or(RowState::Existed, |(_, s)| *s);
        out.extend(rows.rows().map(|row| state_of(row) as u8));
    }

    /// A table without which a page has no match, unless the transaction has written there.
    fn needs(&self) -> Option<ComponentId> {
        match self.op {
            TermOp::Read | TermOp::Write | TermOp::With => Some(self.binding.id),
            TermOp::Disabled => Some(self.binding.id.disabled()),
            TermOp::Added | TermOp::Changed | TermOp::Removed => self.marks,
            _ => None,
        }
    }
}

/// A list of terms. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) terms: Arc<[Term]>,
    /// In rising order.
    pub(crate) sectors: Option<Arc<[Sector]>>,
    /// The pages that a walk covers. What it has read counts as the whole query.
    pub(crate) pages: Range<usize>,
    /// Keeps the terms' marks from being dropped.
    _watcher: Option<Watcher>,
}

impl Query {
    /// The entities that meet every term. A disabled component counts as absent, unless a term
    /// asks about its enabled bit.
    pub fn new(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        let asked: Vec<_> = terms.iter().filter(|t| t.op.shows_disabled()).map(|t| t.binding.id).collect();
        for term in &mut terms {
            term.skips_disabled = term.op != TermOp::Entity && !asked.contains(&term.binding.id);
        }
        Self { terms: terms.into(), sectors: None, pages: 0..PageId::FIRST_UNBORN.index(), _watcher: None }
    }

    /// The components that its watcher has to watch.
    pub fn tracked(&self) -> impl Iterator<Item = &Binding> {
        self.terms.iter().filter(|term| term.op.tracks()).map(|term| &term.binding)
    }

    /// The same query, with its tracking terms relative to `watcher`.
    pub fn watched_by(&self, watcher: &Watcher) -> Result<Self, Error> {
        let mut terms = self.terms.to_vec();
        for term in terms.iter_mut().filter(|term| term.op.tracks()) {
            term.marks = watcher.table_for(&term.binding);
        }
        let query = Self { terms: terms.into(), _watcher: Some(watcher.clone()), ..self.clone() };
        query.check_watched().map(|()| query)
    }

    /// The same query, over these sectors only. Despawned entities are in none, and are always reported.
    #[must_use]
    pub fn in_sectors(&self, sectors: impl IntoIterator<Item = Sector>) -> Self {
        let mut sectors: Vec<_> = sectors.into_iter().collect();
        sectors.sort_unstable();
        Self { sectors: Some(sectors.into()), ..self.clone() }
    }

    pub(crate) fn on_pages(&self, pages: Range<usize>) -> Self {
        Self { pages, ..self.clone() }
    }

    /// Whether rows cost far more than a copy, because a term has to be decoded.
    pub fn decodes(&self) -> bool {
        self.terms.iter().any(|term| term.op.has_values() && term.binding.view.decodes())
    }

    /// Whether it writes a component that can own entities.
    pub fn writes_owners(&self) -> bool {
        self.terms.iter().any(|term| term.op.writes() && term.binding.layout().owned_keying().is_some())
    }

    pub(crate) fn check_watched(&self) -> Result<(), Error> {
        let Some(term) = self.terms.iter().find(|term| term.op.tracks() && term.marks.is_none()) else {
            return Ok(());
        };
        Err(Error::invalid(format!("the query has no watcher that tracks `{}`", term.binding.schema().name)))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        let essence = |term: &Term| (term.op, term.binding.id, term.marks);
        self.terms.iter().map(essence).eq(other.terms.iter().map(essence)) && self.sectors == other.sectors
    }

    pub(crate) fn size(&self) -> usize {
        size_of_val(&*self.terms) + self.sectors.as_deref().map_or(0, size_of_val)
    }

    pub(crate) fn data_terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.op.has_data())
    }

    pub(crate) fn watches(&self) -> impl Iterator<Item = ComponentId> + Clone {
        self.terms.iter().filter_map(|term| term.marks)
    }

    /// Everything that the result depends on.
    pub(crate) fn components(&self) -> impl Iterator<Item = ComponentId> {
        let of_term = |term: &Term| {
            let reads_bit = term.skips_disabled || matches!(term.op, TermOp::Disabled | TermOp::Enabled);
            let id = term.binding.id;
            [(!term.op.shows_disabled()).then_some(id), reads_bit.then(|| id.disabled()), term.marks]
        };
        let sectors = self.sectors.iter().flat_map(|_| [ComponentId::SECTOR, ComponentId::MOVED]);
        self.terms.iter().flat_map(of_term).flatten().chain([ComponentId::IDS]).chain(sectors)
    }

    /// Ids count as read, since another entity in the same slot is another result.
    pub(crate) fn reads_values_of(&self, component: ComponentId) -> bool {
        component == ComponentId::IDS
            || self.terms.iter().any(|t| t.op.has_values() && t.binding.id == component)
    }

    /// Whether an entity that has been despawned, and so has no component, can match.
    pub(crate) fn reports_despawns(&self) -> bool {
        use TermOp::{Added, Changed, Disabled, Read, With, Write};
        self.watches().next().is_some()
            && !self
                .terms
                .iter()
                .any(|term| matches!(term.op, Read | Write | With | Added | Changed | Disabled))
    }

    /// The tables in each of which a committed page must have a row, to match.
    pub(crate) fn needs(&self) -> impl Iterator<Item = ComponentId> {
        self.terms.iter().filter_map(Term::needs).chain([ComponentId::IDS])
    }

    /// The rows of a page that match.
    pub(crate) fn matching(&self, sight: Sight, page: PageId) -> Mask {
        let mut rows = self.sectors.as_ref().map_or(Mask::FULL, |sectors| sight.rows_in(page, sectors));
        for term in &*self.terms {
            if rows.is_empty() {
                return rows;
            }
            rows = match term.op {
                TermOp::Read | TermOp::Write | TermOp::With => rows & term.visible(sight, page),
                TermOp::Without => rows - term.visible(sight, page),
                TermOp::Disabled => rows & term.disabled(sight, page),
                TermOp::Added => rows & term.changes(sight, page).added,
                TermOp::Changed => rows & term.changes(sight, page).changed,
                TermOp::Removed => rows & term.changes(sight, page).removed,
                TermOp::State => {
                    let changes = term.changes(sight, page);
                    rows & (changes.visible | changes.removed)
                }
                TermOp::MaybeRead
                | TermOp::MaybeWrite
                | TermOp::Entity
                | TermOp::Enabled
                | TermOp::EvenDisabled => rows,
            };
        }
        rows & sight.present((page, ComponentId::IDS))
    }
}
