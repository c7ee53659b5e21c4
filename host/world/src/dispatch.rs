//! Passing an event along its handlers.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use wardian_abi::{Flow, Handled, Outcome, PREFAB_BIT, Reply, put_chunk};
use wardian_store::{self as store, Binding, Entity};

use crate::content::Grant;
use crate::inspection::Step;
use crate::module::Handler;
use crate::outbox::Effect;
use crate::queue::{Backlog, Lane, Letter, Sender, Traffic};
use crate::run::{Ran, Setting};
use crate::{Attempt, Call, ComponentType, Context, Delivery, Error, EventType, Heard, Origin, Returned};
use crate::{Runtime, Trap, cost};

impl Runtime {
    /// Runs the handlers of an event of the game's.
    pub fn send_now(
        &self,
        attempt: &mut Attempt,
        target: u64,
        event: &EventType,
        row: &[u8],
    ) -> Result<Reply, Error> {
        self.send_within_chain(attempt, &mut Origin::default(), (target, event, row), None)
    }

    /// Adds to the origin's trail the modules that have shaped the answer.
    pub(crate) fn send_within_chain(
        &self,
        attempt: &mut Attempt,
        origin: &mut Origin,
        (target, event, row): (u64, &EventType, &[u8]),
        context: Context,
    ) -> Result<Reply, Error> {
        let row = event.view.write(None, row)?.into_owned();
        let mut letter =
            Letter { target, event: event.loaded()?, row: row.into(), origin: *origin, only_for: None };
        let passed = self.dispatch(attempt, &mut letter, context);
        *origin = letter.origin;
        let (outcome, failed) = passed?;
        let event = if event.view.is_whole() {
            letter.row.into_vec()
        } else {
            event.view.read(&letter.row)?.into_owned()
        };
        Ok(Reply { outcome: outcome as u32, event, failed })
    }

    /// Offers an event to each of its handlers, which may change it. Also names those that failed.
    pub(crate) fn dispatch(
        &self,
        attempt: &mut Attempt,
        letter: &mut Letter,
        context: Context,
    ) -> Result<(Outcome, Vec<String>), Error> {
        let Letter { target, event, .. } = *letter;
        if !self.exists(&mut attempt.store, target) {
            return Err(match target & PREFAB_BIT {
                0 => store::Error::NoEntity(Entity(target)).into(),
                _ => Error::no_prefab(target),
            });
        }
        let (before, mut failed) = (attempt.savepoint(), Vec::new());
        attempt.chain.depth += 1;
        let path = if attempt.sightings.is_some() { self.begin_path(attempt, letter) } else { None };
        let outcome = self.pass_along(attempt, (letter, path), &mut failed, context);
        path.into_iter().for_each(|path| self.end_path(attempt, path, outcome));
        attempt.chain.depth -= 1;

        // Every sender in an exhausted chain gets the error, so none can swallow it and go on
        // as if the handlers that never ran had agreed.
        let chain = &mut attempt.chain;
        let exhausted = if chain.depth == 0 { chain.exhausted.take() } else { chain.exhausted.clone() };
        if exhausted.is_some() || outcome == Outcome::Cancelled {
            attempt.roll_back(before);
        } else if self.is_subscribed(event) && letter.only_for.is_none() {
            let (lane, heard) = self.heard(letter, outcome);
            self.hold(attempt, lane, heard).inspect_err(|_| attempt.roll_back(before))?;
        }
        exhausted.map_or(Ok((outcome, failed)), |why| Err(*why))
    }

    pub(crate) fn is_subscribed(&self, event: usize) -> bool {
        self.subscribed[event].load(Ordering::Relaxed)
    }

    /// What the game's subscriptions get of an event.
    pub(crate) fn heard(&self, letter: &Letter, outcome: Outcome) -> (Lane, Effect) {
        let Letter { target, event, origin, .. } = *letter;
        let (row, schema) = (letter.row.to_vec(), self.types.events[event].clone());
        (Lane(origin.sender, Traffic::Heard), Effect::Heard(Heard { target, outcome, row, event, schema }))
    }

    fn pass_along(
        &self,
        attempt: &mut Attempt,
        (letter, path): (&mut Letter, Option<usize>),
        failed: &mut Vec<String>,
        context: Context,
    ) -> Outcome {
        let mut outcome = Outcome::Unhandled;
        for handler in &self.handlers[letter.event] {
            let function = &handler.function;
            // Completing an event must be no way past a permission check.
            if outcome == Outcome::Completed && !handler.required
                || letter.only_for.is_some_and(|key| key != function.key)
            {
                continue;
            }
            attempt.chain.toll += cost::VISIT;
            if !self.is_for(attempt, letter, handler) {
                path.into_iter()
                    .for_each(|path| self.note_step(attempt, path, letter, handler, Step::Filtered));
                continue;
            } else if attempt.chain.exhausted.is_some() {
                break;
            }
            attempt.chain.toll += cost::DELIVERY;
            let ran = self.offer(attempt, handler, letter, context);
            path.into_iter().for_each(|path| self.note_step(attempt, path, letter, handler, Step::Ran(&ran)));
            if handler.intercepts
                && (attempt.chain.exhausted.is_some() || !matches!(ran, Ran::Done(Flow::Continue)))
            {
                letter.origin.trail = letter.origin.trail.through(&function.module);
            }
            match ran {
                Ran::Done(Flow::Continue) if outcome == Outcome::Completed => {}
                Ran::Done(Flow::Continue) => outcome = Outcome::Handled,
                Ran::Done(Flow::Complete) => outcome = Outcome::Completed,
                Ran::Done(Flow::Cancel) => return Outcome::Cancelled,
                Ran::Postponed | Ran::Crowded => {}
                Ran::Failed => {
                    failed.push(function.name.clone());
                    if handler.required {
                        return Outcome::Cancelled;
                    }
                }
            }
        }
        outcome
    }

    /// What a stranger's filter reads takes none of the sender's room.
    fn is_for(&self, attempt: &mut Attempt, letter: &Letter, handler: &Handler) -> bool {
        let Attempt { store, chain, .. } = attempt;
        if handler.function.module.is_trusted || handler.with.is_empty() && handler.without.is_empty() {
            return self.matches(store, letter.target, handler);
        }
        let held = store.buffered();
        if held > self.room_of_chain(self.limits_of(letter.origin.sender)) {
            chain.exhausted.get_or_insert(crowded_out(&handler.function.name).into());
            return true;
        }
        let limit = store.set_limit(usize::MAX);
        let matches = self.matches(store, letter.target, handler);
        let read = store.buffered().saturating_sub(held);
        store.set_limit(limit.saturating_add(read));
        matches
    }

    /// Whether the target passes the handler's filter. It copies no value, since nobody pays for that yet.
    fn matches(&self, store: &mut store::Transaction, target: u64, handler: &Handler) -> bool {
        let mut counts = |component: &Binding| {
            self.has(store, target, component)
                && (handler.even_disabled.contains(&component.index())
                    || self.is_enabled(store, target, component) != Ok(false))
        };
        handler.with.iter().map(ComponentType::binding).all(&mut counts)
            && !handler.without.iter().map(ComponentType::binding).any(counts)
    }

    /// Runs a handler if the chain's depth and its budget allow. One that may only listen has no say in
    /// the event, not even by being slow, deep or large, so then it gets a copy later. For any other the chain fails.
    fn offer(
        &self,
        attempt: &mut Attempt,
        handler: &Handler,
        letter: &mut Letter,
        context: Context,
    ) -> Ran<Flow> {
        let function = &handler.function;
        let _span = tracing::trace_span!("handler", name = function.name).entered();
        let can_wait = !handler.intercepts && letter.only_for.is_none();
        let setting = Setting { function, origin: Some(letter.origin), context, is_burst: false };
        let too_deep = self.check_depth(letter.origin.sender, attempt.chain.depth).err();
        let ran = match too_deep {
            Some(_) => Ran::Postponed,
            None => self.run(attempt, setting, |call| {
                let returned = call.handle(handler, letter);
                let is_heavy = |call: &mut Call| call.attempt.store.buffered() > self.limits.transaction;
                call.stands_back =
                    can_wait && (call.attempt.chain.exhausted.take().is_some() || is_heavy(call));
                returned
            }),
        };
        match ran {
            Ran::Done((flow, changed)) => {
                if let Some(row) = changed {
                    (letter.row, letter.origin.trail) =
                        (row.into(), letter.origin.trail.through(&function.module));
                }
                Ran::Done(flow)
            }
            Ran::Failed => Ran::Failed,
            Ran::Postponed | Ran::Crowded if can_wait => {
                let lane = Lane(Some(function.module.id()), Traffic::Late);
                if self
                    .check_room(attempt, lane, Backlog { events: 1, timers: 0, bytes: letter.row.len() })
                    .is_err()
                {
                    return Ran::Failed;
                }
                attempt
                    .outbox
                    .push(lane, Effect::Send(Letter { only_for: Some(function.key), ..letter.clone() }));
                Ran::Postponed
            }
            Ran::Crowded => {
                attempt.chain.exhausted.get_or_insert(crowded_out(&function.name).into());
                Ran::Postponed
            }
            Ran::Postponed => {
                let (name, limits) = (&function.name, &function.module.limits);
                let why = too_deep.unwrap_or_else(|| match attempt.tab.empties(setting.purse(), limits) {
                    true => Error::limit(format!(
                        "in this one transaction, `{name}` has used up a whole tick's budget (`fuel_per_tick` or `time`)"
                    )),
                    false => Error::Postponed(name.clone()),
                });
                attempt.chain.exhausted.get_or_insert(why.into());
                Ran::Postponed
            }
        }
    }

    fn check_depth(&self, sender: Sender, depth: usize) -> Result<(), Error> {
        if let Some(module) = sender.and_then(|id| self.module(id)).filter(|_| depth > 1) {
            let peaks = &mut module.standing.record.lock().peaks;
            peaks.depth = peaks.depth.max(depth);
        }
        match self.limits_of(sender).depth {
            limit if depth > limit => Err(Error::limit(format!(
                "events that are sent now nest deeper than the limit of {limit} (`depth`)"
            ))),
            _ => Ok(()),
        }
    }
}

fn crowded_out(handler: &str) -> Error {
    Error::limit(format!("others have left `{handler}` no room in the transaction (`transaction`)"))
}

impl Call<'_> {
    /// Gives the flow, and the owner's row if the handler has changed the event.
    fn handle(&mut self, handler: &Handler, letter: &Letter) -> Returned<(Flow, Option<Vec<u8>>)> {
        let (function, view) = (&handler.function, &handler.event.view);
        let (mut components, mut row) = (Vec::new(), Vec::new());
        // What the host cannot show the handler is not the handler's fault.
        for component in &handler.with {
            if let Err(why) = self.runtime.get(&mut self.attempt.store, letter.target, component, &mut row) {
                return Ok(Err(why.to_string()));
            }
            self.carry(row.len(), 0)?;
            put_chunk(&mut components, |out| out.extend_from_slice(&row));
        }
        let event = match view.read(&letter.row) {
            Ok(event) => event,
            Err(why) => return Ok(Err(why.to_string())),
        };
        self.carry(letter.row.len(), cost::DELIVERY)?;

        let delivery = Delivery { target: letter.target, event: &event, components: &components };
        let Handled { flow, event: changed } =
            match function.code.run_handler(self, function.index, delivery)? {
                Ok(handled) => handled,
                Err(message) => return Ok(Err(message)),
            };
        let changed = changed.filter(|changed| *changed != *event);
        self.witness((flow, &changed));
        let flow = Flow::from_code(flow).ok_or_else(|| Trap::breach(format_args!("{flow} is no flow")))?;
        if !handler.intercepts && (flow != Flow::Continue || changed.is_some()) {
            let denial = function.module.rights.on_type(Grant::Intercept, view.owner()).err();
            return Ok(Err(denial.map(|denial| denial.to_string()).unwrap_or_default()));
        }
        let Some(changed) = changed else { return Ok(Ok((flow, None))) };
        self.charge(cost::bytes(changed.len()))?;
        match view.write(Some(&letter.row), &changed).map(Cow::into_owned) {
            Ok(event) => Ok(Ok((flow, Some(event)))),
            Err(why) => Error::from(why).for_module().map(|refusal| Err(refusal.message)),
        }
    }
}
