//! All that compiling a module gives, in a form that can cross a pipe or lie in a file.

use std::io::{self, Read, Write};
use std::num::NonZeroUsize;
use std::thread;

use rayon::ThreadPoolBuilder;

use super::{Job, survey};
use crate::engine;
use crate::lines::Lines;

/// Raise this whenever an artifact's bytes or their meaning change.
pub(super) const FORMAT: u32 = 1;

/// The most bytes of machine code, and again of notes.
pub(super) const MAX_PART: usize = 512 << 20;

const COMPILER_STACK: usize = 8 << 20;

pub(crate) struct Artifact {
    code: Vec<u8>,
    /// The line tables, and the bytes that the host holds for each instance.
    notes: (Lines, usize),
}

impl Artifact {
    /// Nothing can interrupt this, and the job's time bounds only its reading of debug info.
    pub(super) fn make(job: &Job) -> Result<Self, String> {
        let invalid = |why: String| format!("its code is no valid wasm component: {why}; rebuild it");
        let engine =
            engine::get(job.canonical_nans).map_err(|why| format!("the compiler cannot start: {why:#}"))?;
        let bookkeeping = survey::check(&job.wasm).map_err(|finding| match finding {
            survey::Finding::Malformed(why) => invalid(why.to_string()),
            survey::Finding::Absurd(message) => message,
        })?;
        // Half of the cores stay the game's. A pool that is shared would stay taken by a compile
        // that has been abandoned.
        let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get) / 2;
        let pool = ThreadPoolBuilder::new().num_threads(threads.max(1)).stack_size(COMPILER_STACK).build();
        let pool = pool.map_err(|why| format!("the compiler cannot start: {why}"))?;
        let code = pool
            .install(|| engine.precompile_component(&job.wasm))
            .map_err(|why| invalid(format!("{why:#}")))?;
        if code.len() > MAX_PART {
            let found = code.len();
            return Err(format!(
                "it compiles to {found} bytes, and the limit is {MAX_PART}; make its code smaller"
            ));
        }
        Ok(Self { code, notes: (Lines::read(&job.wasm, job.time / 8), bookkeeping) })
    }

    pub fn code(&self) -> &[u8] {
        &self.code
    }

    pub(super) fn into_notes(self) -> (Lines, usize) {
        self.notes
    }

    pub(super) fn write(&self, to: &mut impl Write) -> io::Result<()> {
        write_part(to, &self.code)?;
        write_part(to, &postcard::to_allocvec(&self.notes).map_err(|_| io::ErrorKind::InvalidData)?)
    }

    /// The code will be run as it is, so `from` must hold exactly what [`Self::write`] wrote.
    pub(super) fn read(from: &mut impl Read) -> io::Result<Self> {
        let (code, notes) = (read_part(from)?, read_part(from)?);
        Ok(Self { code, notes: postcard::from_bytes(&notes).map_err(|_| io::ErrorKind::InvalidData)? })
    }
}

pub(super) fn write_part(to: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(bytes)
}

pub(super) fn read_part(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let len = u64::from_le_bytes(read_array(from)?);
    if len > MAX_PART as u64 {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut bytes = vec![0; len as usize];
    from.read_exact(&mut bytes).map(|()| bytes)
}

pub(super) fn read_array<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}
