//! Telling listeners what commits have done to their components.

use std::sync::Arc;

use wardian_abi::{Change, Level};
use wardian_store::{Diff, Schema, Upgrade};

use crate::delivery::Fate;
use crate::migration::version;
use crate::module::Function;
use crate::post::Post;
use crate::queue::{Lane, News, Parcel, Traffic};
use crate::run::{Ran, Setting};
use crate::tape::Actor;
use crate::trail::Trail;
use crate::types::are_equal;
use crate::{Attempt, Call, ComponentType, Context, Origin, Runtime, cost};

const BATCH_CHANGES: usize = 4096;
const BATCH_BYTES: usize = 512 << 10;

pub(crate) struct Listener {
    pub function: Function,
    pub component: ComponentType,
    /// The bits of the kinds of change that it wants.
    pub kinds: u32,
}

impl Listener {
    /// Cuts a commit's changes into parcels. Also gives the fuel that this is worth.
    pub fn unpack(&self, parcel: &Parcel) -> (Vec<Parcel>, u64) {
        let &Parcel::Diff { listener, ref news, trail } = parcel else {
            return (vec![parcel.clone()], 0);
        };
        let (batches, fuel) = self.cut(news);
        (
            batches
                .into_iter()
                .map(|(count, bytes)| Parcel::Changes { listener, count, bytes, trail })
                .collect(),
            fuel,
        )
    }

    pub fn cut(&self, news: &News) -> (Vec<(usize, Vec<u8>)>, u64) {
        let (diff, with_sector) = match news {
            News::Fresh { diff, with_sector } => (diff, *with_sector),
            News::Restored { batches, fuel, .. } => return (batches.clone(), *fuel),
        };
        let (binding, mut batches) = (self.component.binding(), Vec::<(usize, Vec<u8>)>::new());
        diff.for_each(self.kinds, |entity, kind, rows| {
            let batch = match batches.last_mut() {
                Some(last) if last.0 < BATCH_CHANGES && last.1.len() < BATCH_BYTES => last,
                _ => batches.push_mut(Default::default()),
            };
            // A value that is too large to convert is left out, and its change is still told.
            let seen = rows.map(|row| binding.view().read(row?).ok());
            let rows = seen.each_ref().map(Option::as_deref);
            Change { entity: entity.0, kind, rows, with_sector }.put(&mut batch.1);
            batch.0 += 1;
        });
        let changes: usize = batches.iter().map(|(count, _)| count).sum();
        let fuel = cost::bytes(diff.size()) + changes as u64 * (cost::VISIT + 2 * cost::conversion(binding));
        (batches, fuel)
    }
}

/// Makes a batch that was for one picture of a component, and one version of it, fit a listener. Values that need
/// a migration, or would grow much, are left out. Their changes are still told.
pub(crate) fn reshape(
    (count, bytes): (usize, &mut Vec<u8>),
    (from, its_version): (&Arc<Schema>, u64),
    heir: &Listener,
) {
    let (binding, told) = (heir.component.binding(), std::mem::take(bytes));
    let to = binding.view().seen();
    let is_plain = version(binding.schema()) == Ok(its_version)
        && to.default_row().len() <= from.default_row().len() + 256;
    let upgrade = Upgrade::new(from, to).ok().filter(|_| is_plain);
    let (mut rest, room) = (&told[..], 2 * told.len() + 512 * count);
    while let Some(change) = Change::take(&mut rest) {
        let rows = change.rows.map(|row| upgrade.as_ref().filter(|_| bytes.len() < room)?.row(row?).ok());
        if heir.kinds & change.kind.bit() != 0 {
            Change { rows: rows.each_ref().map(Option::as_deref), ..change }.put(bytes);
        }
    }
}

impl Runtime {
    /// Those of the component with this index, each with its place among all listeners.
    #[inline]
    fn listeners_of(&self, component: usize) -> impl Iterator<Item = (usize, &Listener)> {
        let index = |listener: &Listener| listener.component.binding().index();
        let first = self.listeners.partition_point(|listener| index(listener) < component);
        (first..).zip(&self.listeners[first..]).take_while(move |(_, listener)| index(listener) == component)
    }

    /// Queues a commit's changes at each listener's cost. The committer cannot be refused, so one that
    /// has no room misses them.
    pub(crate) fn announce(&self, post: &mut Post, diff: Diff, (trail, with_sector): (Trail, bool)) {
        let diff = Arc::new(diff);
        for (listener, Listener { function, kinds, .. }) in self.listeners_of(diff.component()) {
            let Function { module, name, .. } = function;
            if kinds & diff.kinds() == 0 || module.is_quarantined() {
                continue;
            }
            let parcel =
                Parcel::Diff { listener, news: News::Fresh { diff: diff.clone(), with_sector }, trail };
            let lane = Lane(Some(module.id()), Traffic::Changes);
            match self.check_lane(post, lane, parcel.weight()) {
                Ok(()) => post.queue.push(lane, parcel),
                Err(why) => self.journal.lock().log(module, Level::Error, || {
                    format!("`{name}` has fallen behind, and misses some changes: {why}")
                }),
            }
        }
    }

    /// The changes that a listener of `old` had yet to hear, for the one that has its name now.
    pub(crate) fn pass_on_changes(&self, old: &Self, listener: usize, mut parcel: Parcel) -> Vec<Parcel> {
        let former = &old.listeners[listener];
        let was = former.component.binding();
        let mut heirs = self.listeners_of(was.index());
        let Some((place, heir)) = heirs.find(|(_, one)| one.function.key == former.function.key) else {
            return Vec::new();
        };
        let is = heir.component.binding();
        if let Parcel::Diff { listener, .. } | Parcel::Changes { listener, .. } = &mut parcel {
            *listener = place;
        }
        if was.is_same(is) && are_equal(was.view().seen(), is.view().seen()) && former.kinds == heir.kinds {
            return vec![parcel];
        }
        let (picture, (mut batches, _)) =
            ((was.view().seen(), version(was.schema()).unwrap_or(1)), former.unpack(&parcel));
        for batch in &mut batches {
            if let Parcel::Changes { bytes, count, .. } = batch {
                reshape((*count, bytes), picture, heir);
            }
        }
        batches
    }

    /// Runs a listener on one batch. Also gives the fuel that the host's part was worth.
    pub(crate) fn tell_listener(
        &self,
        listener: usize,
        (count, changes): (usize, &[u8]),
        trail: Trail,
        context: Context,
    ) -> (Fate, u64) {
        let function = &self.listeners[listener].function;
        let run = |attempt: &mut Attempt| {
            attempt.trail = trail;
            attempt.store.pay_as(function.module.account());
            let setting =
                Setting { function, origin: Some(Origin { sender: None, trail }), context, is_burst: false };
            self.run(attempt, setting, |call: &mut Call| {
                call.earn(count as u64);
                function.code.run_listener(call, function.index, changes)
            })
        };
        self.step(Actor::Function(function), || match self.until_committed(run) {
            Ok((Ran::Postponed, toll)) => (Fate::Postponed, toll),
            Ok((_, toll)) => (Fate::Delivered, toll),
            Err(why) => {
                self.report_lost_commit(function, &why);
                (Fate::Delivered, 0)
            }
        })
    }
}
