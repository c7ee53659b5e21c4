//! The routes of the JSON API.

use std::collections::HashMap;
use std::str::FromStr;

use serde_json::{Value as Json, json};
use wardian_store::{Entity, Sector};
use wardian_world::content::printable;
use wardian_world::inspection::{Refusal, Search};
use wardian_world::{Attempt, Runtime};

use super::Desk;
use super::http::{Request, Response};
use crate::{ModuleReport, ModuleState, World};

const MAX_LISTED: usize = 1000;

type Answer = Result<Json, Refusal>;

struct Query<'a>(&'a HashMap<String, String>);

impl Query<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>, Refusal> {
        let wrong = |text| {
            Refusal::Invalid(format!("expected a whole number for `{key}`, found `{}`", printable(text)))
        };
        self.text(key).map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    fn search(&self) -> Result<Search, Refusal> {
        let [name, component, prefab] =
            ["name", "component", "prefab"].map(|key| self.text(key).map(String::from));
        Ok(Search { name, component, prefab, sector: self.number("sector")?.map(Sector) })
    }
}

pub(super) fn answer(
    desk: &Desk,
    request: &Request,
    route: &[&str],
    query: &HashMap<String, String>,
) -> Option<Response> {
    let keys: &[_] = match route {
        ["entities"] => &["name", "component", "prefab", "sector", "offset", "limit"],
        ["map", _] => &["name", "component", "prefab", "sector", "x", "y"],
        ["step"] => &["ticks"],
        _ => &[],
    };
    if let Some(key) = query.keys().filter(|key| *key != "token" && !keys.contains(&key.as_str())).min() {
        let known = if keys.is_empty() { "none".into() } else { keys.join(", ") };
        return Some(Response::error(
            400,
            format!("there is no parameter `{}`; this takes {known}", printable(key)),
        ));
    }
    let answer = match &*request.method {
        "GET" => get(desk, route, &Query(query)),
        "POST" => post(desk, route, &Query(query), &request.body),
        _ => return None,
    };
    Some(match answer.transpose()? {
        Ok(body) => Response::json(200, &body),
        Err(Refusal::Absent(why)) => Response::error(404, why),
        Err(Refusal::Invalid(why)) => Response::error(400, why),
    })
}

fn get(desk: &Desk, route: &[&str], query: &Query) -> Result<Option<Json>, Refusal> {
    let lineup = desk.world.lineup();
    let runtime = &lineup.runtime;
    Ok(Some(match *route {
        ["status"] => status(desk, runtime),
        ["types"] => runtime.describe_types(),
        ["entities"] => {
            let (offset, limit) =
                (query.number("offset")?.unwrap_or(0), query.number("limit")?.unwrap_or(50));
            runtime.search(&query.search()?, offset, MAX_LISTED.min(limit))?
        }
        ["entities", id] => runtime.describe(id)?,
        ["map", component] => runtime.map(
            &query.search()?,
            component,
            ["x", "y"].map(|axis| query.text(axis).unwrap_or(axis)),
        )?,
        ["modules"] => runtime.modules().iter().map(summary).collect(),
        ["modules", name] => module(desk, runtime, name)?,
        ["schedule"] => schedule(runtime),
        ["conflicts"] => {
            let all = desk.world.conflicts().into_iter();
            all.map(|(component, count)| json!({ "component": component, "count": count })).collect()
        }
        ["events", name] => runtime.describe_event(name)?,
        ["prefabs"] => runtime.prefabs.iter().map(|prefab| &*prefab.name).collect(),
        ["prefabs", name] => {
            let (prefab, types) =
                (runtime.prefabs.find(name, None).map_err(Refusal::Absent)?, runtime.component_schemas());
            let mut object = runtime.prefabs.to_json(prefab, &types);
            object["why"] = prefab.sources(&types);
            object
        }
        _ => return Ok(None),
    }))
}

fn post(desk: &Desk, route: &[&str], query: &Query, body: &[u8]) -> Result<Option<Json>, Refusal> {
    let lineup = desk.world.lineup();
    let runtime = &lineup.runtime;
    match *route {
        ["pause"] => *desk.steps.lock() = Some(0),
        ["resume"] => *desk.steps.lock() = None,
        ["step"] if !body.is_empty() => {
            return Err(Refusal::Invalid("expected no body; use `step?ticks=N`".into()));
        }
        ["step"] => {
            let (more, mut steps) = (query.number("ticks")?.unwrap_or(1), desk.steps.lock());
            *steps = Some(steps.unwrap_or(0).saturating_add(more));
        }
        ["entities", id] => {
            return transact(&desk.world, |runtime, attempt| runtime.edit_by_text(attempt, id, body))
                .map(Some);
        }
        ["send", to] => {
            return transact(&desk.world, |runtime, attempt| runtime.send_by_text(attempt, to, body))
                .map(Some);
        }
        ["entities", id, verb @ ("watch" | "unwatch")] => {
            let wrong = |_| Refusal::Invalid(format!("expected an entity's id, found `{}`", printable(id)));
            runtime.watch(Entity(id.parse().map_err(wrong)?), verb == "watch")?
        }
        ["events", name, verb @ ("follow" | "unfollow")] => runtime.follow(name, verb == "follow")?,
        ["modules", name, "reload"] => desk.reloads.lock().request(&lineup, name, body)?,
        _ => return Ok(None),
    }
    Ok(Some(json!({})))
}

/// Each try binds its names anew, since it may have lost to a reload.
fn transact(world: &World, work: impl Fn(&Runtime, &mut Attempt) -> Answer) -> Answer {
    let store = world.lineup().runtime.store.clone();
    let mut retry = store.retry();
    loop {
        let (lineup, mut attempt) = world.with_lineup(|lineup| lineup.runtime.begin());
        let answer = work(&lineup.runtime, &mut attempt);
        if answer.is_err() {
            lineup.runtime.abandon(attempt);
            return answer;
        }
        match lineup.runtime.commit(attempt) {
            Err(wardian_store::Error::Conflict(_)) => retry.again()?,
            committed => return committed.map_err(Refusal::from).and(answer),
        }
    }
}

fn status(desk: &Desk, runtime: &Runtime) -> Json {
    let (steps, micros) = (*desk.steps.lock(), desk.diary.lock().tick_micros());
    json!({
        "tick": runtime.clock().tick,
        "paused": steps.is_some(),
        "entities": desk.world.entity_count(),
        "faults": runtime.modules().iter().map(|module| module.usage.faults).sum::<u64>(),
        "tick_micros": micros,
        "load": runtime.number,
        "watched": Json::from_iter(runtime.watched().iter().map(Entity::to_string)),
        "followed": runtime.followed(),
    })
}

fn summary(ModuleReport { name, version, origin, state, usage, .. }: &ModuleReport) -> Json {
    json!({
        "name": name, "version": version, "origin": origin,
        "state": if *state == ModuleState::Quarantined { "quarantined" } else { "running" },
        "runs": usage.runs, "micros": usage.time.as_micros() as u64, "fuel": usage.fuel,
        "faults": usage.faults, "errors": usage.errors, "postponed": usage.postponed,
    })
}

fn module(desk: &Desk, runtime: &Runtime, name: &str) -> Answer {
    let report = runtime.modules().into_iter().find(|module| module.name.eq_ignore_ascii_case(name));
    let found = report.zip(runtime.describe_module(name));
    let (report, described) =
        found.ok_or_else(|| Refusal::Absent(format!("no module `{}` is loaded", printable(name))))?;
    let budgets = report.headroom.iter().map(|it| {
        json!({ "name": it.name, "unit": format!("{:?}", it.unit).to_lowercase(), "used": it.used, "limit": it.limit })
    });
    let reload = desk.reloads.lock().to_json(&report.name);
    let own = json!({ "budgets": Json::from_iter(budgets), "reload": reload });
    let parts = [summary(&report), described, own, desk.diary.lock().of_module(runtime, &report.name)];
    Ok(parts
        .into_iter()
        .filter_map(|part| if let Json::Object(map) = part { Some(map) } else { None })
        .flatten()
        .collect())
}

fn schedule(runtime: &Runtime) -> Json {
    let systems = runtime.systems().into_iter().map(|it| {
        json!({
            "name": it.name, "path": it.path, "on": it.is_on, "replaces": it.replaces, "runs": it.runs,
            "early_runs": it.early_runs, "last_micros": it.last_time.as_secs_f64() * 1e6, "micros": it.time.as_secs_f64() * 1e6,
        })
    });
    systems.collect()
}
