//! The `host` interface. Each function hands its arguments to the run that is in progress.
//!
//! They are written by hand because generated ones would copy every list out of the module.

use wardian_abi::{MAX_IDS, MAX_SECTORS};
use wardian_world::{Call, Trap};
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, WasmList, WasmStr};
use wasmtime::{AsContext, Engine, Result, StoreContext, StoreContextMut};

use crate::backstop::check_when_due;
use crate::bindings::wit;
use crate::instance::State;
use crate::raw::{BatchBytes, with_lent};

pub(crate) const HOST: &str = "wardian:module/host@0.1.0";
pub(crate) const TYPES: &str = "wardian:module/types@0.1.0";

/// More than a fault shows, so that the world can tell that it was cut.
const MAX_PANIC: usize = 8 << 10;

type Bytes = WasmList<u8>;
type Ids = WasmList<u64>;
type Bound = Option<wit::Bound>;

pub(crate) fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker.instance(TYPES)?;
    let host = &mut linker.instance(HOST)?;

    define(host, "get", |call, _, (target, schema)| answer(call.get(target, schema)?))?;
    define(host, "get-many", |call, store, (entities, schema): (Ids, _)| {
        answer(call.get_many(&ids(&entities, store, MAX_IDS as usize), schema)?)
    })?;
    define(host, "is-enabled", |call, _, (target, schema)| answer(call.is_enabled(target, schema)?))?;
    define(host, "owner-of", |call, _, (entity,)| Ok((call.owner_of(entity)?,)))?;
    define(host, "sector-of", |call, _, (entity,)| Ok((call.sector_of(entity)?,)))?;
    define(host, "find", |call, _, (schema, field, low, high): (_, _, Bound, Bound)| {
        answer(call.find(schema, field, low.map(Into::into).as_ref(), high.map(Into::into).as_ref())?)
    })?;
    define(host, "read-range", |call, _, (target, schema, field, start, end)| {
        answer(call.read_range(target, schema, field, start, end)?)
    })?;
    define(
        host,
        "write-range",
        |call, store, (target, schema, field, start, end, items): (_, _, _, _, _, Bytes)| {
            answer(call.write_range(target, schema, field, start, end, items.as_le_slice(store))?)
        },
    )?;
    define(host, "type-token", |call, _, (schema,)| answer(call.type_token(schema)?))?;
    define(host, "value-token", |call, _, (target, schema)| answer(call.value_token(target, schema)?))?;
    define(host, "exists", |call, _, (target,)| Ok((call.exists(target)?,)))?;
    define(host, "apply", |call, store, (commands,): (Bytes,)| {
        answer(call.apply(commands.as_le_slice(store))?)
    })?;
    define(host, "reserve-ids", |call, _, (count,)| answer(call.reserve_ids(count)?))?;
    define(host, "clone-entity", |call, _, (entity,)| answer(call.clone_entity(entity)?))?;
    define(host, "send-now", |call, store, (target, schema, event): (_, _, Bytes)| {
        answer(call.send_now(target, schema, event.as_le_slice(store))?.map(wit::Reply::from))
    })?;
    define(host, "next-batch", |call, store, (query, position, sectors): (_, _, Option<Ids>)| {
        let sectors = sectors.map(|sectors| ids(&sectors, store, MAX_SECTORS));
        Ok((BatchBytes(call.next_batch(query, position, sectors.as_deref())?),))
    })?;
    define(host, "write-batch", |call, store, (query, term, data): (_, _, Bytes)| {
        answer(call.write_batch(query, term, data.as_le_slice(store))?)
    })?;
    define(host, "find-prefab", |call, _, (name,): (String,)| Ok((call.find_prefab(&name)?,)))?;
    define(host, "prefabs-with", |call, _, (schema,)| answer(call.prefabs_with(schema)?))?;
    define(host, "types", |call, _, ()| Ok((call.types()?,)))?;
    define(host, "find-type", |call, _, (name,): (String,)| Ok((call.find_type(&name)?,)))?;
    define(host, "components-of", |call, _, (target,)| Ok((call.components_of(target)?,)))?;
    define(host, "schema-of", |call, _, (schema,)| Ok((wit::Schema::from(call.schema_of(schema)?),)))?;
    define(host, "get-value", |call, _, (target, schema)| answer(call.get_value(target, schema)?))?;
    define(host, "sender", |call, _, ()| Ok((call.sender()?,)))?;
    define(host, "random", |call, _, ()| Ok((call.random()?,)))?;
    define(host, "log", |call, _, (level, message): (_, String)| call.log(level, &message))?;

    host.func_wrap("panicking", |mut store, (message,): (WasmStr,)| {
        let message = message.to_str(&store)?;
        let (len, kept) = (message.len(), message[..message.floor_char_boundary(MAX_PANIC)].to_owned());
        store.data_mut().panic = Some(kept);
        charge(&mut store, 1000 + len as u64)
    })?;
    Ok(linker)
}

/// Copies one more than `limit` at most, which is enough for the call to be refused.
fn ids(list: &Ids, store: StoreContext<State>, limit: usize) -> Vec<u64> {
    list.as_le_slice(store).iter().take(limit + 1).map(|id| u64::from_le(*id)).collect()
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
        check_when_due(store.data_mut())?;
        let served =
            in_run(&mut store, |call, store| call.count_call().and_then(|()| serve(call, store, params)));
        served?.ok_or_else(|| outside().into())
    })
}

/// Runs `body` on the run that is in progress, if there is one, and keeps its fuel current.
pub(crate) fn in_run<T>(
    store: &mut StoreContextMut<State>,
    body: impl FnOnce(&mut Call, StoreContext<State>) -> Result<T, Trap>,
) -> Result<Option<T>> {
    let served = with_lent(|call| {
        call.fuel = store.get_fuel()?;
        let result = body(call, store.as_context());
        store.set_fuel(call.fuel)?;
        Ok(result?)
    });
    served.transpose()
}

/// Meters a call that the sandbox answers itself, within a run or outside one.
pub(crate) fn charge(store: &mut StoreContextMut<State>, fuel: u64) -> Result<()> {
    check_when_due(store.data_mut())?;
    in_run(store, |call, _| call.count_call())?;
    let left = store.get_fuel()?.saturating_sub(fuel);
    store.set_fuel(left)?;
    if left == 0 { Err(wasmtime::Trap::OutOfFuel.into()) } else { Ok(()) }
}
