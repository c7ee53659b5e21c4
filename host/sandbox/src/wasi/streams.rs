//! The standard streams: two that lead to the log, and an input that has ended.

use std::mem;

use wasmtime::Result;
use wasmtime::component::{ComponentType, Lower, WasmList};

use super::output::Stream;
use super::{Defined, Handle, Import, Store};
use crate::imports::{charge, in_run};

const STDOUT: u32 = 1;
const STDERR: u32 = 2;

/// What a module is told that it may write at once.
const WINDOW: u64 = 64 << 10;

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "the type must be WASI's, though nothing here can fail")]
    LastOperationFailed(Handle),
    #[component(name = "closed")]
    Closed,
}

fn done<T>(value: T) -> Result<(Result<T, StreamError>,)> {
    Ok((Ok(value),))
}

fn closed<T>() -> Result<(Result<T, StreamError>,)> {
    Ok((Err(StreamError::Closed),))
}

pub(super) fn define(import: &mut Import) -> Defined {
    let method = import.name.strip_prefix("[method]").unwrap_or(import.name);
    // Nothing ever has to wait, so a blocking method is the same as its plain twin.
    Some(match (import.interface, method.replace("blocking-", "").trim_end_matches("-and-flush")) {
        ("cli/stdin", "get-stdin") => import.serve(|_, ()| Ok((Handle::new_own(0),))),
        ("cli/stdout", "get-stdout") => import.serve(|_, ()| Ok((Handle::new_own(STDOUT),))),
        ("cli/stderr", "get-stderr") => import.serve(|_, ()| Ok((Handle::new_own(STDERR),))),
        ("io/streams", method) => match method {
            "input-stream.read" => import.serve(|_, _: (Handle, u64)| closed::<Vec<u8>>()),
            "input-stream.skip" => import.serve(|_, _: (Handle, u64)| closed::<u64>()),
            "input-stream.subscribe" | "output-stream.subscribe" => {
                import.serve(|_, _: (Handle,)| Ok((Handle::new_own(0),)))
            }
            "output-stream.check-write" => import.serve(|_, _: (Handle,)| done(WINDOW)),
            "output-stream.write" => import.serve(write),
            "output-stream.write-zeroes" => import.serve(|_, _: (Handle, u64)| done(())),
            "output-stream.flush" => import.serve(|_, _: (Handle,)| done(())),
            "output-stream.splice" => import.serve(|_, _: (Handle, Handle, u64)| closed::<u64>()),
            _ => return None,
        },
        _ => return None,
    })
}

/// Outside a run there is no log, and the bytes are dropped.
fn write(store: Store, (stream, bytes): (Handle, WasmList<u8>)) -> Result<(Result<(), StreamError>,)> {
    charge(store, bytes.len() as u64)?;
    let stream = if stream.rep() == STDERR { Stream::Err } else { Stream::Out };
    let mut output = mem::take(&mut store.data_mut().wasi.output);
    let written = in_run(store, |call, store| output.write(call, stream, bytes.as_le_slice(store)));
    store.data_mut().wasi.output = output;
    written.and_then(|_| done(()))
}
