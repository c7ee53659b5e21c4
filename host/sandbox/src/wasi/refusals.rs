//! A machine with nothing on it: no environment, terminal, folders or network.
//!
//! No file or socket can be opened, so their methods can never be called and need no stand-ins.

use wardian_world::Trap;
use wasmtime::Result;
use wasmtime::component::Val;

use super::{CALL, Defined, Handle, Import};
use crate::imports::charge;

pub(super) fn define(import: &mut Import) -> Defined {
    Some(match (import.interface, import.name) {
        ("cli/environment", "get-environment") => import.serve(|_, ()| Ok((Vec::<(String, String)>::new(),))),
        ("cli/environment", "get-arguments") => import.serve(|_, ()| Ok((Vec::<String>::new(),))),
        ("cli/environment", "initial-cwd") => import.serve(|_, ()| Ok((None::<String>,))),
        ("cli/exit", "exit") => import.serve(|_, (status,): (Result<(), ()>,)| exit(status.is_err().into())),
        ("cli/exit", "exit-with-code") => import.serve(|_, (status,)| exit(status)),
        ("cli/terminal-stdin", "get-terminal-stdin")
        | ("cli/terminal-stdout", "get-terminal-stdout")
        | ("cli/terminal-stderr", "get-terminal-stderr") => import.serve(|_, ()| Ok((None::<Handle>,))),
        ("filesystem/preopens", "get-directories") => {
            import.serve(|_, ()| Ok((Vec::<(Handle, String)>::new(),)))
        }
        ("sockets/instance-network", "instance-network") => import.serve(|_, ()| Ok((Handle::new_own(0),))),
        ("sockets/tcp-create-socket", "create-tcp-socket")
        | ("sockets/udp-create-socket", "create-udp-socket")
        | ("sockets/ip-name-lookup", "resolve-addresses") => deny_access(import),
        _ => return None,
    })
}

fn exit(status: u8) -> Result<()> {
    let message = format!("it called `exit` with status {status}; a module must return from its functions");
    Err(Trap::new(message).into())
}

/// Untyped, so that the error's many other cases need not be spelled out. wasmtime checks the answer
/// against the type that the module gave, and traps if they differ.
fn deny_access(import: &mut Import) -> Result<()> {
    import.instance.func_new(import.name, |mut store, _, params, results| {
        for param in params {
            let len = match param {
                Val::Enum(_) => 0,
                Val::String(name) => name.len(),
                Val::Resource(network) => network.resource_drop(&mut store).map(|()| 0)?,
                // It may have been a list, which costs far more to lift than this call is charged.
                _ => return Err(Trap::new("it gave a socket function arguments that are not WASI's").into()),
            };
            charge(&mut store, CALL + len as u64)?;
        }
        results.fill(Val::Result(Err(Some(Box::new(Val::Enum("access-denied".into()))))));
        charge(&mut store, CALL)
    })
}
