//! The ways that events of one type have taken through their handlers.

use std::collections::VecDeque;
use std::time::Instant;

use serde_json::{Value as Json, json};
use wardian_abi::{Flow, Outcome, PREFAB_BIT, WORLD};

use super::{Refusal, abridged};
use crate::content::{Grant, row_to_json};
use crate::module::Handler;
use crate::queue::Letter;
use crate::run::Ran;
use crate::{Attempt, Runtime};

const KEPT: usize = 20;

pub(super) struct Followed {
    pub event: usize,
    /// Newest first.
    paths: VecDeque<Json>,
    count: u64,
}

impl Followed {
    pub fn add(&mut self, paths: Vec<Path>) {
        for Path { mut head, steps, .. } in paths {
            self.count += 1;
            (head["number"], head["steps"]) = (self.count.into(), steps.into());
            self.paths.truncate(KEPT - 1);
            self.paths.push_front(head);
        }
    }
}

pub(super) struct Path {
    head: Json,
    steps: Vec<Json>,
    /// The event as the last step has left it, and when.
    row: Vec<u8>,
    time: Instant,
}

/// What became of one handler's turn.
pub(crate) enum Step<'a> {
    Filtered,
    Ran(&'a Ran<Flow>),
}

impl Runtime {
    /// Gives the number of the path, if the event is followed.
    #[cold]
    pub(crate) fn begin_path(&self, attempt: &mut Attempt, letter: &Letter) -> Option<usize> {
        let sightings = attempt.sightings.as_deref_mut().filter(|it| it.followed == Some(letter.event))?;
        (sightings.paths.len() < KEPT && !attempt.is_trial).then_some(())?;
        let module = letter.origin.sender.and_then(|id| self.module(id)).map(|module| module.name());
        let target = match letter.target {
            WORLD => "world".into(),
            id if id & PREFAB_BIT != 0 => {
                self.prefabs.get(id).map(|prefab| prefab.name.clone()).unwrap_or_default()
            }
            id => id.to_string(),
        };
        let sender = module.filter(|_| !sightings.actor.contains(':')).unwrap_or(&sightings.actor);
        let head = json!({ "tick": self.clock().tick, "sender": sender, "target": target, "fields": self.fields_of(letter) });
        sightings.paths.push(Path {
            head,
            steps: Vec::new(),
            row: letter.row.to_vec(),
            time: Instant::now(),
        });
        Some(sightings.paths.len() - 1)
    }

    fn fields_of(&self, letter: &Letter) -> Json {
        abridged(&row_to_json(&self.types.events[letter.event], &letter.row, &self.prefabs))
    }

    #[cold]
    pub(crate) fn note_step(
        &self,
        attempt: &mut Attempt,
        path: usize,
        letter: &Letter,
        handler: &Handler,
        step: Step,
    ) {
        let Some(path) = attempt.sightings.as_mut().map(|it| &mut it.paths[path]) else { return };
        let result = match step {
            Step::Filtered => "filtered out",
            Step::Ran(Ran::Done(Flow::Continue)) => "continued",
            Step::Ran(Ran::Done(Flow::Complete)) => "completed",
            Step::Ran(Ran::Done(Flow::Cancel)) => "cancelled",
            Step::Ran(Ran::Failed) => "failed",
            Step::Ran(Ran::Postponed | Ran::Crowded) => "postponed",
        };
        let (micros, fields) = (
            path.time.elapsed().as_secs_f64() * 1e6,
            (path.row[..] != letter.row[..]).then(|| self.fields_of(letter)),
        );
        path.steps.push(
            json!({ "handler": handler.function.name, "result": result, "micros": micros, "fields": fields }),
        );
        (path.row, path.time) = (letter.row.to_vec(), Instant::now());
    }

    #[cold]
    pub(crate) fn end_path(&self, attempt: &mut Attempt, path: usize, outcome: Outcome) {
        if let Some(sightings) = &mut attempt.sightings {
            sightings.paths[path].head["outcome"] = format!("{outcome:?}").to_lowercase().into();
        }
    }

    /// Starts keeping the paths of an event, in place of any other's, or stops.
    pub fn follow(&self, name: &str, is_on: bool) -> Result<(), Refusal> {
        let event = self.event_named(name)?.loaded()?;
        self.probe.adjust(|findings| {
            match (is_on, findings.followed.as_ref().is_some_and(|it| it.event == event)) {
                (true, false) => {
                    findings.followed = Some(Followed { event, paths: VecDeque::new(), count: 0 })
                }
                (false, true) => findings.followed = None,
                _ => {}
            }
        });
        Ok(())
    }

    /// The name of the event whose paths are kept.
    pub fn followed(&self) -> Option<String> {
        Some(self.types.events.get(self.probe.findings.lock().followed.as_ref()?.event)?.name.clone())
    }

    /// An event's handlers in their order, and its latest paths.
    pub fn describe_event(&self, name: &str) -> Result<Json, Refusal> {
        let event = self.event_named(name)?.loaded()?;
        let names =
            |all: &[crate::ComponentType]| Json::from_iter(all.iter().map(|it| &*it.binding().schema().name));
        let handlers = self.handlers[event].iter().map(|it| {
            let may = if it.intercepts { Grant::Intercept } else { Grant::Listen };
            json!({
                "name": it.function.name, "priority": it.priority, "required": it.required, "may": may.key(),
                "with": names(&it.with), "without": names(&it.without),
            })
        });
        let findings = self.probe.findings.lock();
        let paths = findings.followed.as_ref().filter(|it| it.event == event).map(|it| &it.paths);
        Ok(
            json!({ "name": self.types.events[event].name, "handlers": Json::from_iter(handlers), "paths": paths }),
        )
    }
}
