//! The page's button for reloading a module from the file that it came from.

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use wardian_world::content::printable;
use wardian_world::inspection::Refusal;

use crate::lineup::Lineup;
use crate::{Host, Prepared, Reload};

/// The latest that was asked for.
#[derive(Default)]
pub(super) struct Reloads {
    module: String,
    /// What the operator has agreed to, by its words, so that it covers nothing that they have not read.
    approved: Vec<String>,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Asked(Box<Reload>),
    Preparing(Box<Prepared>),
    Applying,
    Ended(&'static str, Vec<String>),
}

impl Reloads {
    pub fn request(&mut self, lineup: &Lineup, name: &str, body: &[u8]) -> Result<(), Refusal> {
        let (name, invalid) = (name.to_ascii_lowercase(), |why: &str| Refusal::Invalid(why.into()));
        let source = lineup.sources.get(&name);
        let source =
            source.ok_or_else(|| Refusal::Absent(format!("no module `{}` is loaded", printable(&name))))?;
        let path = source.path().ok_or_else(|| invalid("the game has not loaded this module from a file"))?;
        let approved = if body.is_empty() { Ok(Vec::new()) } else { serde_json::from_slice(body) };
        let approved =
            approved.map_err(|_| invalid("expected no body, or a list of the lines that are approved"))?;
        if !matches!(self.state, State::Idle | State::Ended(..)) {
            return Err(invalid("another reload is under way"));
        }
        let state = State::Asked(Reload::new().unload(&name).load_new(path).into());
        *self = Self { module: name, approved, state };
        Ok(())
    }

    pub fn to_json(&self, module: &str) -> Json {
        match &self.state {
            _ if self.module != module => Json::Null,
            State::Ended(state, lines) => json!({ "state": state, "lines": lines }),
            _ => json!({ "state": "working", "lines": [] }),
        }
    }
}

/// The lock is free during the switch, which may be long.
pub(super) fn advance(shared: &Mutex<Reloads>, host: &mut Host) {
    let mut reloads = shared.lock();
    match std::mem::replace(&mut reloads.state, State::Applying) {
        State::Asked(reload) => reloads.state = State::Preparing(host.prepare(*reload).into()),
        State::Preparing(mut prepared) if prepared.is_ready() => {
            prepared.approved.extend(reloads.approved.iter().cloned());
            drop(reloads);
            let state = match (host.apply(&mut prepared), prepared.awaits_approval()) {
                (Ok(plan), _) => State::Ended("done", plan.changes),
                (_, Some(plan)) => {
                    State::Ended("awaits approval", [&plan.new_access[..], &plan.losses].concat())
                }
                (Err(error), _) => {
                    State::Ended("failed", error.problems().iter().map(ToString::to_string).collect())
                }
            };
            shared.lock().state = state;
        }
        other => reloads.state = other,
    }
}
