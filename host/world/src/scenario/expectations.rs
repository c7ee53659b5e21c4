//! The steps that say what must be so.

use wardian_abi::NO_ENTITY;
use wardian_store::Schema;

use super::Play;
use super::actions::BY_TARGET;
use super::difference::differences;
use crate::content::row_to_json;
use crate::content::text::{Entry, Node, Span, Table};

/// By how much a float may differ, unless the step says.
const WITHIN: f64 = 0.001;

impl Play<'_, '_> {
    /// Where `row` differs from the fields that `expected` gives.
    fn differing(
        &self,
        subject: &str,
        schema: &Schema,
        row: &[u8],
        expected: &Node,
        step: &Table,
    ) -> Option<Vec<(Span, String)>> {
        let (written, within) = (self.over(row, schema, expected)?, self.amount(step.get("within"), WITHIN)?);
        let [wanted, found] =
            [&written.row[..], row].map(|row| row_to_json(schema, row, &self.venue.runtime().prefabs));
        let each = written.fields.iter().flat_map(|(index, entry)| {
            let name = &schema.fields[*index].name;
            let all = differences(&wanted[name], &found[name], within, &self.entities).into_iter();
            all.map(move |(path, what)| {
                (entry.value.span, format!("`{}.{name}{path}` of {subject}: {what}", schema.name))
            })
        });
        Some(each.collect())
    }

    pub(super) fn compare(
        &self,
        subject: &str,
        schema: &Schema,
        row: &[u8],
        expected: &Node,
        step: &Table,
    ) -> Option<()> {
        self.report(self.differing(subject, schema, row, expected, step)?);
        Some(())
    }

    fn report(&self, differences: Vec<(Span, String)>) {
        differences.into_iter().for_each(|(span, what)| self.reporter.add(self.source.error(span, what)));
    }

    /// Where a target differs from the components that `expected` gives.
    fn mismatches(
        &self,
        subject: &str,
        target: u64,
        expected: &Node,
        step: &Table,
    ) -> Option<Vec<(Span, String)>> {
        let (runtime, mut found) = (self.venue.runtime(), Vec::new());
        let store = &mut runtime.store.begin();
        match (runtime.exists(store, target), expected.is_null()) {
            (false, true) => return Some(found),
            (true, true) => {
                return Some(vec![(expected.span, format!("expected {subject} to be gone, and it exists"))]);
            }
            (false, false) => {
                return Some(vec![(expected.span, format!("expected {subject} to exist, and it is gone"))]);
            }
            (true, false) => {}
        }
        for Entry { key, span, value } in self.entries(expected, "components with their fields, or null")? {
            let (component, mut row) = (self.component(key, *span, target)?, Vec::new());
            let schema = component.binding().schema();
            match (runtime.get(store, target, &component, &mut row) == Ok(true), value.is_null()) {
                (false, true) => {}
                (true, false) => found.extend(self.differing(subject, schema, &row, value, step)?),
                (true, true) => found
                    .push((*span, format!("expected {subject} to lack `{}`, and it has it", schema.name))),
                (false, false) => found
                    .push((*span, format!("expected {subject} to have `{}`, and it lacks it", schema.name))),
            }
        }
        Some(found)
    }

    pub(super) fn expect(&self, targets: &Node, step: &Table) -> Option<()> {
        for Entry { key, span, value } in self.entries(targets, BY_TARGET)? {
            self.report(self.mismatches(&format!("`{key}`"), self.target(key, *span)?, value, step)?);
        }
        Some(())
    }

    pub(super) fn find(&mut self, expected: &Node, step: &Table) -> Option<()> {
        let (mut all, mut found) = (Vec::new(), Vec::new());
        // Its names must be right even if there is no entity to try them on.
        for Entry { key, span, value } in self.entries(expected, "components with their fields")? {
            let component = self.component(key, *span, NO_ENTITY)?;
            let schema = component.binding().schema();
            if !value.is_null() {
                self.over(schema.default_row(), schema, value)?;
            }
        }
        self.venue.runtime().store.snapshot().for_each_entity(|entity, _| all.push(entity.0));
        for entity in all {
            found.extend(self.mismatches("", entity, expected, step)?.is_empty().then_some(entity));
        }
        let count: usize = self.number(step.get("count"), 1, "a whole number")?;
        if found.len() != count {
            let message = format!("expected {count} of the entities to match, found {}", found.len());
            return self.fail(step.get("count").unwrap_or(expected), message);
        }
        match found.first() {
            Some(first) => self.name(step.get("as"), *first),
            None => step
                .get("as")
                .map_or(Some(()), |name| self.fail(name, "there is no entity to take this name")),
        }
    }

    /// Each text must be in a line that comes after the last one that was expected.
    pub(super) fn log(&mut self, texts: &Node) -> Option<()> {
        for node in texts.items() {
            let text = self.text(node, "some of a line's text")?;
            let start = self.logs.iter().rposition(|(_, is_met)| *is_met).map_or(0, |last| last + 1);
            match self.logs[start..].iter_mut().find(|(line, _)| line.message.contains(text)) {
                Some((_, is_met)) => *is_met = true,
                None => {
                    return self.fail(node, "expected a further line of the log with this text, found none");
                }
            }
        }
        Some(())
    }

    /// The texts must all be in one fault: in its function's name, its message or its backtrace.
    pub(super) fn fault(&mut self, texts: &Node) -> Option<()> {
        let wanted = texts.items().iter().map(|node| self.text(node, "some of a fault's text"));
        let wanted = wanted.collect::<Option<Vec<_>>>()?;
        let mut shown = self.faults.iter().map(|fault| format!("{fault}\n{}", fault.backtrace.join("\n")));
        match shown.position(|fault| wanted.iter().all(|text| fault.contains(text))) {
            Some(place) => Some(_ = self.faults.remove(place)),
            None => self.fail(texts, "expected a fault with this text, found none"),
        }
    }
}
