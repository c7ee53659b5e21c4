//! The `host` interface. Each function hands its arguments to the run that is in progress.
//!
//! They are written by hand because generated ones would copy every list out of the module.

use wardian_world::{Call, Trap};
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, WasmList};
use wasmtime::{AsContext, Engine, Result, StoreContext};

use crate::bindings::wit;
use crate::instance::State;
use crate::raw::{BatchBytes, with_lent};

pub(crate) const HOST: &str = "wardian:module/host@0.1.0";
pub(crate) const TYPES: &str = "wardian:module/types@0.1.0";

type Bytes = WasmList<u8>;

pub(crate) fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker.instance(TYPES)?;
    let host = &mut linker.instance(HOST)?;

    define(host, "get", |call, _, (target, schema)| Ok((call.get(target, schema)?,)))?;
    define(host, "exists", |call, _, (target,)| Ok((call.exists(target)?,)))?;
    define(host, "apply", |call, store, (commands,): (Bytes,)| {
        answer(call.apply(commands.as_le_slice(store))?)
    })?;
    define(host, "reserve-ids", |call, _, (count,)| answer(call.reserve_ids(count)?))?;
    define(host, "send-now", |call, store, (target, schema, event): (_, _, Bytes)| {
        answer(call.send_now(target, schema, event.as_le_slice(store))?.map(wit::Reply::from))
    })?;
    define(host, "next-batch", |call, _, (query, position)| {
        Ok((BatchBytes(call.next_batch(query, position)?),))
    })?;
    define(host, "write-batch", |call, store, (query, term, data): (_, _, Bytes)| {
        answer(call.write_batch(query, term, data.as_le_slice(store))?)
    })?;
    define(host, "find-prefab", |call, _, (name,): (String,)| Ok((call.find_prefab(&name)?,)))?;
    define(host, "prefabs-with", |call, _, (schema,)| Ok((call.prefabs_with(schema)?,)))?;
    define(host, "random", |call, _, ()| Ok((call.random()?,)))?;
    define(host, "log", |call, _, (level, message): (_, String)| call.log(level, &message))?;

    host.func_wrap("panicking", |mut store, (message,): (String,)| {
        store.set_fuel(store.get_fuel()?.saturating_sub(1000 + message.len() as u64))?;
        store.data_mut().panic = Some(message);
        Ok(())
    })?;
    Ok(linker)
}

fn answer<T>(result: Result<T, wardian_abi::Error>) -> Result<(Result<T, wit::Error>,), Trap> {
    Ok((result.map_err(Into::into),))
}

fn define<Params, Results>(
    host: &mut LinkerInstance<State>,
    name: &'static str,
    serve: impl Fn(&mut Call, StoreContext<State>, Params) -> Result<Results, Trap> + Send + Sync + 'static,
) -> Result<()>
where
    Params: ComponentNamedList + Lift + 'static,
    Results: ComponentNamedList + Lower + 'static,
{
    host.func_wrap(name, move |mut store, params| {
        let outside = || Trap::new(format!("it called `{name}` outside any system or handler"));
        let served = with_lent(|call| {
            call.fuel = store.get_fuel()?;
            let results = serve(call, store.as_context(), params);
            store.set_fuel(call.fuel)?;
            Ok(results?)
        });
        served.ok_or_else(outside)?
    })
}
