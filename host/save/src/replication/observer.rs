//! The authority's end of one link.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use wardian_abi::{PREFAB_BIT, WORLD};
use wardian_store::{Difference, Entity, Image, Schema, Sector, Value};
use wardian_world::image::{Declared, encode};
use wardian_world::{Heard, Origin, Runtime, Tap, declaration_of};

use super::catalog::{Catalog, ORIGINS, origin_field};
use super::steps::StepWriter;
use super::{DOWN, Delta, Frame, Letter, REPLY_BYTES, REPLY_EVENTS, Reply, UP, pack, unpack};
use crate::Error;

/// The most frames that are kept to be sent again, and the most bytes of them.
const KEPT_FRAMES: usize = 256;
const KEPT_BYTES: usize = 4 << 20;

/// What one replica has been sent.
pub struct Observer {
    /// Those that it sees, or all.
    pub sectors: Option<FxHashSet<Sector>>,
    origin: u64,
    link: [u8; 4],
    loaded: Loaded,
    /// None while a full frame is due.
    sent: Option<Image>,
    /// The frames before the number `next`.
    kept: VecDeque<Vec<u8>>,
    next: u64,
    resend_from: Option<u64>,
    /// The number of the first frame with these types.
    types_since: u64,
    taken: u64,
}

/// What holds for one set of modules.
struct Loaded {
    runtime: u64,
    catalog: Catalog,
    tap: Tap,
    /// What the tap before this one had not yet passed on.
    heard: Vec<Heard>,
}

impl Loaded {
    fn new(runtime: &Runtime) -> Self {
        let catalog = Catalog::of(runtime);
        let tap = runtime
            .tap(catalog.events_going(false).map(|(_, event)| event))
            .expect("their owners are loaded");
        Self { runtime: runtime.number, catalog, tap, heard: Vec::new() }
    }

    fn drain(&mut self) -> Vec<Heard> {
        let mut heard = std::mem::take(&mut self.heard);
        heard.extend(self.tap.drain());
        heard
    }
}

/// Those of some targets that are the world, a prefab, or an entity in one of the images.
fn visible<'a>(
    targets: impl Iterator<Item = u64>,
    images: impl IntoIterator<Item = &'a Image>,
) -> FxHashSet<u64> {
    let (mut seen, entities): (FxHashSet<_>, FxHashSet<_>) =
        targets.partition(|it| *it == WORLD || *it >= PREFAB_BIT);
    let rows = images.into_iter().filter(|_| !entities.is_empty()).flat_map(Image::rows);
    seen.extend(rows.map(|row| row.entity().0).filter(|id| entities.contains(id)));
    seen
}

impl Observer {
    /// `origin` is what its replica's events are stamped with.
    pub fn new(runtime: &Runtime, origin: u64) -> Self {
        Self {
            sectors: None,
            origin,
            link: (RandomState::new().hash_one(origin) as u32 | 1).to_le_bytes(),
            loaded: Loaded::new(runtime),
            sent: None,
            kept: VecDeque::new(),
            next: 0,
            resend_from: None,
            types_since: 0,
            taken: 0,
        }
    }

    fn follow(&mut self, runtime: &Runtime) {
        if self.loaded.runtime != runtime.number {
            let loaded = Loaded { heard: self.loaded.drain(), ..Loaded::new(runtime) };
            (self.loaded, self.sent, self.types_since) = (loaded, None, self.next);
        }
    }

    /// What it may see of the world now. The runtime must be the one that the store serves.
    pub fn look(&mut self, runtime: &Runtime) -> Image {
        self.follow(runtime);
        let types: Vec<_> = self
            .loaded
            .catalog
            .components
            .iter()
            .flatten()
            .map(|it| runtime.component_at(it.index()).clone())
            .collect();
        let (mut image, ()) = runtime.store.image(&types, &[], || ());
        image.pages.retain(|page| {
            page.is_world() || self.sectors.as_ref().is_none_or(|all| all.contains(&page.sector))
        });
        image.retain_having(ORIGINS);
        image
    }

    /// The message that takes its replica to an image from [`Observer::look`].
    pub fn delta(&mut self, image: Image, tick: u64) -> Vec<u8> {
        let (heard, catalog) = (self.loaded.drain(), &self.loaded.catalog);
        let seen = visible(heard.iter().map(|it| it.target), self.sent.iter().chain([&image]));
        let events: Vec<_> =
            heard.iter().filter(|it| seen.contains(&it.target)).filter_map(|it| catalog.letter(it)).collect();
        let events = events.iter().map(|(place, target, row)| (*place, *target, &row[..])).collect();
        let declare = |schema: &Arc<Schema>| Declared::new(declaration_of(schema), false);
        let types = self.sent.is_none().then(|| {
            let components =
                catalog.components[ORIGINS..].iter().flatten().map(|it| declare(it.view().seen()));
            [
                components.collect(),
                catalog.events.iter().flatten().map(|it| declare(it.view().seen())).collect(),
            ]
        });
        if types.is_some() {
            self.kept.clear();
        }
        let steps = steps(catalog, &self.sent.take().unwrap_or_default(), &image);
        self.kept.push_back(encode(&Frame { tick, types, steps: &steps, events }));
        (self.sent, self.next) = (Some(image), self.next + 1);

        let wanted =
            self.resend_from.take().map_or(1, |from| (self.next - from) as usize).min(self.kept.len());
        let frames = self.kept.range(self.kept.len() - wanted..).map(Vec::as_slice).collect();
        let message = pack(
            DOWN,
            &Delta { link: self.link, taken: self.taken, first: self.next - wanted as u64, frames },
        );
        let mut bytes: usize = self.kept.iter().map(Vec::len).sum();
        // The latest is kept whatever its size, or a large full frame that was lost would be made anew.
        while self.kept.len() > KEPT_FRAMES || bytes > KEPT_BYTES && self.kept.len() > 1 {
            bytes -= self.kept.pop_front().map_or(0, |frame| frame.len());
        }
        message
    }

    /// Takes a reply from its replica, and queues the events in it that are new.
    pub fn receive(&mut self, runtime: &Runtime, bytes: &[u8]) -> Result<(), Error> {
        if bytes.len() > REPLY_BYTES {
            return Err(Error::damaged(format_args!(
                "expected a reply of up to {REPLY_BYTES} bytes, found {}",
                bytes.len()
            )));
        }
        self.follow(runtime);
        let mut reply: Reply = unpack(UP, bytes)?;
        if reply.link != self.link {
            reply = Reply { next: 0, events: Vec::new(), first: 0, ..reply };
        } else if reply.next > self.next || reply.first > self.taken || reply.events.len() > REPLY_EVENTS {
            return Err(Error::damaged("it answers what was never sent"));
        }
        let count = reply.events.len() as u64;
        // After a reload the replica sends them again, under the new types.
        if reply.joined_at >= self.types_since && reply.first + count > self.taken {
            self.queue(runtime, &reply.events[(self.taken - reply.first) as usize..])?;
            self.taken = reply.first + count;
        }
        let oldest = self.next - self.kept.len() as u64;
        self.kept.drain(..reply.next.saturating_sub(oldest) as usize);
        match reply.is_behind {
            true if reply.next < oldest && !self.keeps_a_full_frame() => self.sent = None,
            true => self.resend_from = Some(reply.next),
            false => {}
        }
        Ok(())
    }

    fn keeps_a_full_frame(&self) -> bool {
        self.kept
            .front()
            .is_some_and(|frame| postcard::from_bytes(frame).is_ok_and(|(_, is_full): (u64, bool)| is_full))
    }

    fn queue(&self, runtime: &Runtime, letters: &[Letter]) -> Result<(), Error> {
        let seen = visible(letters.iter().map(|(_, target, _)| *target), &self.sent);
        let mut attempt = runtime.begin();
        for (place, target, row) in letters {
            let event = self.loaded.catalog.events.get(*place).and_then(Option::as_ref);
            let open = event.and_then(|event| Some((event, origin_field(event.view().owner())?)));
            let (event, field) =
                open.ok_or_else(|| Error::damaged("it holds an event that no replica may send"))?;
            let schema = event.view().seen();
            let mut values =
                schema.validate_row(row).and_then(|()| schema.decode_row(row)).map_err(Error::damaged)?;
            values[field] = Value::Uint(self.origin.into());
            if seen.contains(target) {
                let row = schema.encode_row(&values).map_err(Error::damaged)?;
                runtime.send(&mut attempt, Origin::default(), *target, event, &row).map_err(refused)?;
            }
        }
        runtime.commit(attempt).map_err(refused)
    }
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::storage(format_args!("its events cannot be queued now, and will come again: {why}"))
}

fn steps(catalog: &Catalog, old: &Image, new: &Image) -> Vec<u8> {
    let (mut out, views) =
        (StepWriter::default(), Vec::from_iter(catalog.components.iter().flatten().map(|it| it.view())));
    new.differences(old, |entity: Entity, difference| match difference {
        Difference::Came(sector) => out.came(entity, sector),
        Difference::Went => out.went(entity),
        Difference::Moved(sector) => out.moved(entity, sector),
        Difference::Enabled(place, is_enabled) => out.enabled(entity, place, is_enabled),
        Difference::Value(place, rows) => {
            let rows = rows.map(|row| views[place].read(row?).ok());
            out.value(entity, (place, views[place].seen()), rows.each_ref().map(Option::as_deref));
        }
    });
    out.bytes
}
