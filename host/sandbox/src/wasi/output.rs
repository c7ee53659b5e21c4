//! Turns what a module prints into lines of its log.

use wardian_abi::Level;
use wardian_world::{Call, Trap};

/// A line is broken here, so that a module cannot make the host hold what it prints.
const MAX_LINE: usize = 4000;

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Out,
    Err,
}

/// The unfinished line of each stream.
#[derive(Default)]
pub(crate) struct Output([Vec<u8>; 2]);

impl Output {
    pub(super) fn write(&mut self, call: &mut Call, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        for &byte in bytes {
            // Three bytes of slack let a character end.
            let most = if byte & 0xc0 == 0x80 { MAX_LINE + 3 } else { MAX_LINE };
            if byte == b'\n' || self.0[stream as usize].len() >= most {
                self.end_line(call, stream)?;
            }
            if byte != b'\n' {
                self.0[stream as usize].push(byte);
            }
        }
        Ok(())
    }

    /// At the end of a run, since the next may be another instance's.
    pub fn flush(&mut self, call: &mut Call) -> Result<(), Trap> {
        for stream in [Stream::Out, Stream::Err] {
            if !self.0[stream as usize].is_empty() {
                self.end_line(call, stream)?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self, call: &mut Call, stream: Stream) -> Result<(), Trap> {
        let level = match stream {
            Stream::Out => Level::Info,
            Stream::Err => Level::Warning,
        };
        let line = &mut self.0[stream as usize];
        let logged =
            call.log(level as u32, &String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)));
        line.clear();
        logged
    }
}
