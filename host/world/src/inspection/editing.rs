//! Edits and events that are given as text, in the syntax of prefabs. They need no grant, as the game needs none.

use serde_json::{Value as Json, json};
use wardian_abi::{Outcome, PREFAB_BIT, WORLD};
use wardian_store::Schema;

use super::Refusal;
use crate::content::literal::{References, lay_over};
use crate::content::reporter::Reporter;
use crate::content::text::{Entry, Kind, Node, Source, Span};
use crate::content::{Problem, quoted, row_to_json, suggest};
use crate::{Attempt, Bound, ComponentType, EventType, Runtime};

const INSPECTOR: &str = "the inspector";

fn refusal(problem: &Problem) -> Refusal {
    Refusal::Invalid(problem.full_message())
}

fn parse(text: &[u8]) -> Result<(Source, Node), Refusal> {
    let source = Source::decode("the request", text, None, false).map_err(|it| refusal(&it))?;
    let node = source.parse_json().map_err(|it| refusal(&it))?;
    Ok((source, node))
}

fn entries<'n>(node: &'n Node, expected: &str) -> Result<&'n [Entry], Refusal> {
    if let Kind::Object(entries) = &node.kind {
        Ok(entries)
    } else {
        Err(Refusal::Invalid(node.mismatch(expected)))
    }
}

impl Runtime {
    /// `world`, an entity's id or a prefab's name.
    pub(super) fn target_named(&self, name: &str) -> Result<u64, Refusal> {
        match name.parse() {
            _ if name.eq_ignore_ascii_case("world") => Ok(WORLD),
            Ok(id @ 1..PREFAB_BIT) => Ok(id),
            Ok(id) => Err(Refusal::no_entity(id)),
            _ => self.prefabs.find(name, None).map(|prefab| prefab.id).map_err(Refusal::Absent),
        }
    }

    fn type_named(&self, name: &str) -> Result<&Bound, Refusal> {
        self.find_type(name).and_then(|handle| self.by_handle(handle)).ok_or_else(|| {
            let known = Vec::from_iter(self.types.schemas());
            let bare = known.iter().find(|it| it.short_name().eq_ignore_ascii_case(name)).map(|it| &*it.name);
            let close = bare.or_else(|| suggest(name, known.iter().map(|it| &*it.name)));
            let hint = close.map(|close| format!("; did you mean `{close}`?")).unwrap_or_default();
            Refusal::Absent(format!("there is no type {}{hint}", quoted(name)))
        })
    }

    pub(super) fn event_named(&self, name: &str) -> Result<&EventType, Refusal> {
        match self.type_named(name)? {
            Bound::Event(event) => Ok(event),
            other => Err(Refusal::Invalid(format!("`{}` is no event", other.owner().name))),
        }
    }

    pub(super) fn component_named(&self, name: &str) -> Result<&ComponentType, Refusal> {
        match self.type_named(name)? {
            Bound::Component(component) => Ok(component),
            other => {
                Err(Refusal::Invalid(format!("`{}` is an event, which no target has", other.owner().name)))
            }
        }
    }

    fn row_from(
        &self,
        source: &Source,
        (schema, row): (&Schema, &[u8]),
        fields: &Node,
    ) -> Result<Vec<u8>, Refusal> {
        let (mut problems, entries) =
            (Vec::new(), entries(fields, &format!("the fields of `{}`", schema.name))?);
        let reporter = &Reporter::new(&mut problems);
        let names = &mut Names { runtime: self, source, reporter };
        let laid =
            lay_over((schema, row), (fields.span, entries), source, reporter, names).map(|(row, _)| row);
        laid.ok_or_else(|| {
            Refusal::Invalid(Vec::from_iter(problems.iter().map(Problem::full_message)).join("; "))
        })
    }

    /// Lays `{ "module:Component": { "field": value } }` over a target, which gains the components that it
    /// lacks. Null removes one.
    pub fn edit_by_text(&self, attempt: &mut Attempt, target: &str, text: &[u8]) -> Result<Json, Refusal> {
        let (target, (source, node)) = (self.target_named(target)?, parse(text)?);
        attempt.hand_to(INSPECTOR.into());
        let store = &mut attempt.store;
        if !self.exists(store, target) {
            return Err(Refusal::no_entity(target));
        }
        for Entry { key, value, .. } in entries(&node, "components with their fields")? {
            let (component, mut row) = (self.component_named(key)?, Vec::new());
            if value.is_null() {
                store.remove(self.writable(target)?, component.writable()?)?;
                continue;
            }
            let (schema, is_there) =
                (component.binding().schema(), self.get(store, target, component, &mut row)?);
            let row =
                self.row_from(&source, (schema, if is_there { &row } else { schema.default_row() }), value)?;
            self.set(store, target, component, &row)?;
        }
        Ok(json!({}))
    }

    /// Sends `{ "module:Event": { "field": value } }` now, and gives the answer.
    pub fn send_by_text(&self, attempt: &mut Attempt, target: &str, text: &[u8]) -> Result<Json, Refusal> {
        let (target, (source, node)) = (self.target_named(target)?, parse(text)?);
        let [Entry { key, value, .. }] = entries(&node, "one event with its fields")? else {
            return Err(Refusal::Invalid("expected just one event with its fields".into()));
        };
        let event = self.event_named(key)?;
        let schema = event.view.owner();
        let row = self.row_from(&source, (schema, schema.default_row()), value)?;
        if !self.exists(&mut attempt.store, target) {
            return Err(Refusal::no_entity(target));
        }
        attempt.hand_to(INSPECTOR.into());
        let reply = self.send_now(attempt, target, event, &row)?;
        let outcome = Outcome::from_code(reply.outcome).map(|outcome| format!("{outcome:?}").to_lowercase());
        Ok(
            json!({ "outcome": outcome, "fields": row_to_json(schema, &reply.event, &self.prefabs), "failed": reply.failed }),
        )
    }
}

struct Names<'a, 'p> {
    runtime: &'a Runtime,
    source: &'a Source,
    reporter: &'a Reporter<'p>,
}

impl References for Names<'_, '_> {
    fn entity(&mut self, name: &str, span: Span, _owned: bool) -> Option<u64> {
        name.parse().ok().filter(|id| *id < PREFAB_BIT).or_else(|| {
            self.reporter.fail(
                self.source.error(span, format!("expected an entity's id or null, found {}", quoted(name))),
            )
        })
    }

    fn prefab(&mut self, name: &str, span: Span) -> Option<u64> {
        let found = self.runtime.prefabs.find(name, None);
        found.map(|prefab| prefab.id).map_err(|why| self.reporter.add(self.source.error(span, why))).ok()
    }
}
