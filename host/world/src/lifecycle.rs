//! Telling listeners what commits have done to their components.

use std::sync::Arc;

use wardian_abi::{Change, Level};
use wardian_store::Diff;

use crate::delivery::Fate;
use crate::module::Function;
use crate::post::Post;
use crate::queue::Parcel;
use crate::run::{Ran, Setting};
use crate::trail::Trail;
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
    /// Cuts a commit's changes into batches. Also gives the fuel that this is worth.
    pub fn unpack(&self, parcel: &Parcel) -> (Vec<Parcel>, u64) {
        let &Parcel::Diff { listener, ref diff, with_sector, trail } = parcel else {
            return (vec![parcel.clone()], 0);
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
        (
            batches
                .into_iter()
                .map(|(count, bytes)| Parcel::Changes { listener, count, bytes, trail })
                .collect(),
            fuel,
        )
    }
}

impl Runtime {
    /// Queues a commit's changes at each listener's cost. The committer cannot be refused, so one that
    /// has no room misses them.
    pub(crate) fn announce(&self, post: &mut Post, diff: Diff, (trail, with_sector): (Trail, bool)) {
        let (diff, all) = (Arc::new(diff), &self.listeners);
        let component = |listener: &Listener| listener.component.binding().index();
        let first = all.partition_point(|listener| component(listener) < diff.component());
        let listeners =
            (first..).zip(&all[first..]).take_while(|(_, one)| component(one) == diff.component());
        for (listener, Listener { function, kinds, .. }) in listeners {
            let Function { module, name, .. } = function;
            if kinds & diff.kinds() == 0 || module.is_quarantined() {
                continue;
            }
            let parcel = Parcel::Diff { listener, diff: diff.clone(), with_sector, trail };
            match self.make_room(post, Some(module.id()), parcel.weight()) {
                Ok(()) => post.queue.push(Some(module.id()), parcel),
                Err(why) => self.journal.lock().log(module, Level::Error, || {
                    format!("`{name}` has fallen behind, and misses some changes: {why}")
                }),
            }
        }
    }

    /// Also gives the fuel that the host's part was worth.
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
            let setting = Setting { function, origin: Some(Origin { sender: None, trail }), context };
            self.run(attempt, setting, |call: &mut Call| {
                call.earn(count as u64);
                function.code.run_listener(call, function.index, changes)
            })
        };
        match self.until_committed(run) {
            Ok((Ran::Postponed, toll)) => (Fate::Postponed, toll),
            Ok((_, toll)) => (Fate::Delivered, toll),
            Err(why) => {
                self.report_lost_commit(function, &why);
                (Fate::Delivered, 0)
            }
        }
    }
}
