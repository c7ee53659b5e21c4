//! Passing an event along its handlers.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use wardian_abi::{Flow, Handled, Outcome, PREFAB_BIT, Reply, put_chunk};
use wardian_store::{self as store, Binding, Entity};

use crate::cost;
use crate::module::Handler;
use crate::outbox::Effect;
use crate::queue::{Letter, Sender};
use crate::{Attempt, ComponentType, Context, Delivery, Error, EventType, Heard, Runtime, Trap};

/// Stands for the subscriptions among the senders, so that they take no room from the game's own events.
const SUBSCRIBERS: Sender = Some(usize::MAX);

impl Runtime {
    /// Runs the handlers of an event of the game's. Each such event has a budget of its own.
    pub fn send_now(
        &self,
        attempt: &mut Attempt,
        target: u64,
        event: &EventType,
        row: &[u8],
    ) -> Result<Reply, Error> {
        attempt.chain.fuel = 0;
        self.send_within_chain(attempt, target, event, row, None)
    }

    pub(crate) fn send_within_chain(
        &self,
        attempt: &mut Attempt,
        target: u64,
        event: &EventType,
        row: &[u8],
        context: Context,
    ) -> Result<Reply, Error> {
        let row = event.view.write(None, row)?.into_owned();
        let mut reply = self.dispatch(attempt, Letter { target, event: event.loaded()?, row }, context)?;
        if !event.view.is_whole() {
            reply.event = event.view.read(&reply.event)?.into_owned();
        }
        Ok(reply)
    }

    /// Offers an event, as its owner's row, to each of its handlers.
    pub(crate) fn dispatch(
        &self,
        attempt: &mut Attempt,
        Letter { target, event, row }: Letter,
        context: Context,
    ) -> Result<Reply, Error> {
        if !self.exists(&mut attempt.store, target) {
            return Err(match target & PREFAB_BIT {
                0 => store::Error::NoEntity(Entity(target)).into(),
                _ => Error::no_prefab(target),
            });
        }
        let before = attempt.savepoint();
        let mut reply = Reply { outcome: Outcome::Unhandled as u32, event: row, failed: Vec::new() };
        attempt.chain.depth += 1;
        let outcome = self.pass_along(attempt, target, &self.handlers[event], &mut reply, context);
        attempt.chain.depth -= 1;

        // Every sender in an exhausted chain gets the error, so none can swallow it and go on
        // as if the handlers that never ran had agreed.
        let chain = &mut attempt.chain;
        let exhausted = if chain.depth == 0 { chain.exhausted.take() } else { chain.exhausted.clone() };
        if exhausted.is_some() || outcome == Outcome::Cancelled {
            attempt.roll_back(before);
        } else if self.subscribed[event].load(Ordering::Relaxed) {
            let heard = Effect::Heard(Heard { target, outcome, row: reply.event.clone(), event });
            self.hold(attempt, SUBSCRIBERS, heard).inspect_err(|_| attempt.roll_back(before))?;
        }
        exhausted.map_or(Ok(Reply { outcome: outcome as u32, ..reply }), |why| Err(*why))
    }

    fn pass_along(
        &self,
        attempt: &mut Attempt,
        target: u64,
        handlers: &[Handler],
        reply: &mut Reply,
        context: Context,
    ) -> Outcome {
        let mut outcome = Outcome::Unhandled;
        for handler in handlers {
            // Completing an event must be no way past a permission check.
            if outcome == Outcome::Completed && !handler.required {
                continue;
            }
            attempt.chain.fuel += cost::VISIT;
            let components = self.filter(attempt, target, handler);
            if matches!(components, Ok(None)) {
                continue;
            }
            if self.is_exhausted(attempt) {
                break;
            }
            match self.handle(
                attempt,
                target,
                handler,
                components.map(Option::unwrap_or_default),
                reply,
                context,
            ) {
                Some(Flow::Continue) if outcome == Outcome::Completed => {}
                Some(Flow::Continue) => outcome = Outcome::Handled,
                Some(Flow::Complete) => outcome = Outcome::Completed,
                Some(Flow::Cancel) => return Outcome::Cancelled,
                None => {
                    reply.failed.push(handler.function.name.clone());
                    if handler.required {
                        return Outcome::Cancelled;
                    }
                }
            }
        }
        outcome
    }

    /// The components that go with the event, if the target passes the handler's filter.
    fn filter(
        &self,
        attempt: &mut Attempt,
        target: u64,
        handler: &Handler,
    ) -> Result<Option<Vec<u8>>, Error> {
        let counts =
            |store: &mut _, component: &Binding| match handler.even_disabled.contains(&component.index()) {
                true => Ok(true),
                false => self.is_enabled(store, target, component),
            };
        for component in handler.without.iter().map(ComponentType::binding) {
            if self.has(&mut attempt.store, target, component) && counts(&mut attempt.store, component)? {
                return Ok(None);
            }
        }
        let (mut components, mut row) = (Vec::new(), Vec::new());
        for component in &handler.with {
            let store = &mut attempt.store;
            if !self.get(store, target, component, &mut row)? || !counts(store, component.binding())? {
                return Ok(None);
            }
            attempt.chain.fuel += cost::bytes(row.len());
            put_chunk(&mut components, |out| out.extend_from_slice(&row));
        }
        Ok(Some(components))
    }

    fn is_exhausted(&self, attempt: &mut Attempt) -> bool {
        let (chain, depth, fuel) = (&mut attempt.chain, self.limits.depth, self.limits.fuel_per_tick);
        if chain.depth > depth {
            let message = format!("events that are sent now nest deeper than the limit of {depth}");
            chain.exhausted.get_or_insert(Error::limit(message).into());
        } else if chain.fuel > fuel {
            let message = format!("the handlers of events sent now have burnt the limit of {fuel} fuel");
            chain.exhausted.get_or_insert(Error::limit(message).into());
        }
        chain.exhausted.is_some()
    }

    fn handle(
        &self,
        attempt: &mut Attempt,
        target: u64,
        handler: &Handler,
        components: Result<Vec<u8>, Error>,
        reply: &mut Reply,
        context: Context,
    ) -> Option<Flow> {
        let (function, view) = (&handler.function, &handler.event.view);
        let _span = tracing::trace_span!("handler", name = function.name).entered();
        attempt.chain.fuel += cost::DELIVERY;
        if self.is_struck_out(attempt, function) {
            return None;
        }
        let (flow, changed) = self.run(attempt, function, context, |call| {
            // What the host cannot show the handler is not the handler's fault.
            let (components, event) = match components.and_then(|rows| Ok((rows, view.read(&reply.event)?))) {
                Ok(shown) => shown,
                Err(why) => return Ok(Err(why.to_string())),
            };
            let delivery = Delivery { target, event: &event, components: &components };
            let Handled { flow, event } = match function.code.run_handler(call, function.index, delivery)? {
                Ok(handled) => handled,
                Err(message) => return Ok(Err(message)),
            };
            let flow =
                Flow::from_code(flow).ok_or_else(|| Trap::breach(format_args!("{flow} is no flow")))?;
            let Some(changed) = event else { return Ok(Ok((flow, None))) };
            call.charge(cost::bytes(changed.len()))?;
            match view.write(Some(&reply.event), &changed).map(Cow::into_owned) {
                Ok(event) => Ok(Ok((flow, Some(event)))),
                Err(why) => Error::from(why).for_module().map(|refusal| Err(refusal.message)),
            }
        })?;
        changed.into_iter().for_each(|event| reply.event = event);
        Some(flow)
    }
}
