//! A replica's end of its link.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_abi::Level;
use wardian_store::{Room, Schema};
use wardian_world::{Heard, Origin, Runtime, Tap};

use super::catalog::{Catalog, ORIGINS};
use super::mirroring::Mirror;
use super::{DOWN, Delta, Frame, REPLY_BYTES, REPLY_EVENTS, Reply, UP, pack, steps, unpack};
use crate::{Error, Kind};

/// What a replica has taken from its authority, and has yet to tell it.
pub struct Replica {
    /// The authority's, at the last frame.
    pub tick: u64,
    link: [u8; 4],
    /// Those that it has left, whose late messages must not bring it back.
    former_links: VecDeque<[u8; 4]>,
    next: u64,
    joined_at: u64,
    is_behind: bool,
    /// The authority's components and its events.
    theirs: [Vec<Arc<Schema>>; 2],
    /// Those as they fit the runtime with this number.
    catalog: Option<(u64, Catalog)>,
    mirror: Mirror,
    /// Those of its world that it has noticed.
    restores: u64,
    tap: (u64, Tap),
    /// The events that the authority has not yet taken, from the number `first` on.
    outbox: VecDeque<Heard>,
    first: u64,
}

fn tap(runtime: &Runtime) -> (u64, Tap) {
    let catalog = Catalog::of(runtime);
    (
        runtime.number,
        runtime.tap(catalog.events_going(true).map(|(_, event)| event)).expect("their owners are loaded"),
    )
}

impl Replica {
    /// One that has joined no authority.
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            tick: 0,
            link: [0; 4],
            former_links: VecDeque::new(),
            next: 0,
            joined_at: 0,
            is_behind: false,
            theirs: Default::default(),
            catalog: None,
            mirror: Mirror::default(),
            restores: 0,
            tap: tap(runtime),
            outbox: VecDeque::new(),
            first: 0,
        }
    }

    /// A restore undoes frames, so only a full one can follow it.
    fn notice_restores(&mut self, runtime: &Runtime) {
        let restores = runtime.restores.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.restores, restores) != restores {
            (self.mirror, self.next, self.is_behind) = (Mirror::of(runtime), 0, self.link != [0; 4]);
        }
    }

    /// Applies the frames in a message that it has not had, each in one transaction.
    pub fn apply(&mut self, runtime: &Runtime, bytes: &[u8]) -> Result<(), Error> {
        let Delta { link, taken, first, frames } = unpack(DOWN, bytes)?;
        if link == [0; 4] || first > 1 << 62 {
            return Err(Error::damaged("its numbers are out of range"));
        } else if self.former_links.contains(&link) {
            return Ok(());
        }
        self.notice_restores(runtime);
        for (number, bytes) in (first..).zip(frames) {
            if link == self.link && number < self.next {
                continue;
            }
            // Whatever goes wrong from here on, the frame is still needed.
            self.is_behind = true;
            let frame: Frame = postcard::from_bytes(bytes)?;
            if frame.types.is_none() && (link != self.link || number > self.next) {
                let why = "an earlier delta has not come; send the authority a reply, and it will come again";
                return Err(Error::new(Kind::MissedDelta, why));
            }
            self.take(runtime, frame, number)?;
            let former = std::mem::replace(&mut self.link, link);
            if former != link && former != [0; 4] {
                self.former_links.truncate(15);
                self.former_links.push_front(former);
                // Nobody can say which of them the last observer took.
                (self.outbox, self.first) = Default::default();
            }
            (self.next, self.is_behind) = (number + 1, false);
        }
        if link == self.link {
            let count = taken.saturating_sub(self.first).min(self.outbox.len() as u64);
            self.outbox.drain(..count as usize);
            // The observer may have taken more, from a replica before this one.
            self.first = self.first.max(taken);
        }
        Ok(())
    }

    fn take(
        &mut self,
        runtime: &Runtime,
        Frame { tick, types, steps, events }: Frame,
        number: u64,
    ) -> Result<(), Error> {
        let (mut room, mut joined) = (Room(runtime.totals.store_bytes), None);
        if let Some(declared) = types {
            let [components, events] = declared.map(|all| {
                all.into_iter().map(|it| it.into_schema(&mut room)).collect::<Result<Vec<_>, _>>()
            });
            let theirs = [components.map_err(Error::damaged)?, events.map_err(Error::damaged)?];
            joined = Some((Catalog::matching(runtime, &theirs)?, theirs));
        } else if self.catalog.as_ref().is_none_or(|(number, _)| *number != runtime.number) {
            self.catalog = Some((runtime.number, Catalog::matching(runtime, &self.theirs)?));
        }
        let known = self.catalog.as_ref().map(|(_, catalog)| (catalog, &self.theirs));
        let (catalog, [components, _]) =
            joined.as_ref().map(|(catalog, theirs)| (catalog, theirs)).or(known).expect("one is set");
        let origins = runtime.origin_types().map(|it| it.schema().clone());
        let steps = steps::read(steps, &[&origins[..], components].concat())?;
        self.mirror.apply(runtime, catalog, &steps, joined.is_some(), |attempt| {
            for (place, target, row) in &events {
                let event = catalog
                    .events
                    .get(*place)
                    .ok_or_else(|| Error::damaged("an event's type is not listed"))?;
                let sent =
                    event.as_ref().filter(|_| catalog.events_going(false).any(|(other, _)| other == *place));
                sent.map_or(Ok(()), |event| runtime.send(attempt, Origin::default(), *target, event, row))
                    .map_err(Error::damaged)?;
            }
            Ok(())
        })?;
        if let Some((catalog, theirs)) = joined {
            warn_of_strangers(runtime, &catalog, &theirs);
            (self.catalog, self.theirs, self.joined_at) = (Some((runtime.number, catalog)), theirs, number);
        }
        self.tick = tick;
        Ok(())
    }

    /// What it has had, and its events for the authority.
    pub fn reply(&mut self, runtime: &Runtime) -> Vec<u8> {
        self.notice_restores(runtime);
        let catalog = self.catalog.as_ref().map(|(_, catalog)| catalog);
        // Until then they wait in the tap, which has the limits of a queue.
        if self.outbox.len() < REPLY_EVENTS && catalog.is_some() {
            self.outbox.extend(self.tap.1.drain());
        }
        if self.tap.0 != runtime.number {
            self.tap = tap(runtime);
        }
        let (mut letters, mut size) = (Vec::new(), 0);
        while let Some((heard, catalog)) =
            self.outbox.get(letters.len()).zip(catalog).filter(|_| letters.len() < REPLY_EVENTS)
        {
            match catalog.letter(heard) {
                None => drop(self.outbox.remove(letters.len())),
                Some(_) if size > REPLY_BYTES / 4 => break,
                Some(letter) => size += letters.push_mut(letter).2.len(),
            }
        }
        let events = letters.iter().map(|(place, target, row)| (*place, *target, &row[..])).collect();
        let Self { link, next, is_behind, first, joined_at, .. } = *self;
        pack(UP, &Reply { link, next, is_behind, first, joined_at, events })
    }
}

fn warn_of_strangers(runtime: &Runtime, catalog: &Catalog, [components, events]: &[Vec<Arc<Schema>>; 2]) {
    let is_known = catalog.components[ORIGINS..]
        .iter()
        .map(Option::is_some)
        .chain(catalog.events.iter().map(Option::is_some));
    let strangers = components.iter().chain(events).zip(is_known).filter(|(_, is_known)| !is_known);
    let names = Vec::from_iter(strangers.map(|(schema, _)| format!("`{}`", schema.name))).join(", ");
    if !names.is_empty() {
        runtime.log_as_host(
            Level::Warning,
            format!("no module here declares these of the authority's types, so they are ignored: {names}"),
        );
    }
}
