//! Going back to an earlier state of the world.

use std::io::Write;
use std::sync::{Arc, Weak};

use wardian_world::image::Image;
use wardian_world::tape::Entry;

use crate::error::{failure, misfit};
use crate::sources::Setup;
use crate::{Error, ErrorKind, Host, Result};

/// A whole world at one moment, transient values included. It shares with the world all that has not changed since.
#[derive(Clone)]
pub struct Checkpoint {
    image: Image,
    /// Tells its world from any other.
    setup: Weak<Setup>,
}

impl Checkpoint {
    /// The number of the last tick before it.
    pub fn tick(&self) -> u64 {
        self.image.state.tick
    }

    /// Writes what [`Host::save_to`] would have written then. Any thread may call it.
    pub fn save_to(&self, writer: impl Write) -> Result<()> {
        crate::save::write(self.image.clone(), writer)
    }
}

impl Host {
    /// Keeps the world as it is now. It copies no entity's values.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { image: self.lineup.runtime.image(), setup: Arc::downgrade(&self.lineup.setup) }
    }

    /// Puts this host's world back to a checkpoint, with its time, ids, timers and queued events. The loaded
    /// modules stay, and its values are upgraded for them. Cursors see the difference as changes, and an open
    /// transaction loses a conflict.
    pub fn restore(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        if checkpoint.setup.as_ptr() != Arc::as_ptr(&self.lineup.setup) {
            return Err(Error::of_kind(
                ErrorKind::Mismatch,
                "the checkpoint is another host's; pass it on as a save",
            ));
        }
        self.refuse_if_shared("restore a checkpoint")?;
        self.rewind(&checkpoint.image, self.lineup.setup.accepts_losses)?;
        self.lineup.runtime.begin_newcomers();
        Ok(())
    }

    pub(crate) fn rewind(&mut self, image: &Image, accepts_losses: bool) -> Result<()> {
        let (runtime, mut bytes) = (&self.lineup.runtime, Vec::new());
        if self.recording.is_some() {
            wardian_save::write(image, false, &mut bytes).map_err(|why| failure("the checkpoint", &why))?;
        }
        let _tick = runtime.store.tick();
        runtime
            .tape
            .deriving(|| runtime.restore(image, accepts_losses))
            .map_err(|why| misfit("the checkpoint", &why))?;
        runtime.tape.add(|| Entry::Restore(bytes));
        Ok(())
    }
}
