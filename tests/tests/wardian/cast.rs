//! Casts `tests/modules/stage` in several roles. A role is `("module:function", "steps")`.

use std::collections::BTreeMap;

use test_stage::{Hit, Score};
use wardian::{Builder, Entity, Grant, Host, Policy, Reply, Rules, Target};
use wardian_world::content::Package;

use crate::{manifest, test_module};

/// What `stage` asks for.
const FLAGS: &str = "[access]\ndespawn = true\nsectors = true\nshutdown = true\n";
/// What the others ask for beside that.
const ACCESS: &str = "write = ['stage:*']\nintercept = ['stage:Hit']\nreplace = ['*']\nspawn = ['*']";

/// Allows what the cast asks of the operator. `spawn` needs no such line, and one would lift owners' guards.
pub fn policy() -> Policy {
    let grants = [Grant::Despawn, Grant::Sectors, Grant::Shutdown, Grant::Replace];
    let rules = grants.into_iter().fold(Rules::default(), |rules, grant| rules.allow(grant, "*"));
    Policy::default().defaults(rules).unwrap()
}

/// The wasm modules that the roles name; all of them play those of `stage`.
/// A role with a `/` is a file and its text instead.
pub fn cast(roles: &[(&str, &str)]) -> Builder {
    let mut modules = BTreeMap::from([("stage", Vec::new())]);
    for (role, text) in roles {
        let (module, name) = role.split_once(':').unwrap();
        modules.entry(module).or_default().push(match name.contains('/') {
            true => (name.to_string(), text.as_bytes().to_vec()),
            false => {
                (format!("prefabs/{name}.prefab"), format!("{{ Script: {{ steps: [{text}] }} }}").into())
            }
        });
    }
    let code = std::fs::read(test_module("stage")).unwrap();
    modules.into_iter().fold(Host::builder().policy(policy()), |builder, (name, mut files)| {
        let manifest = if name == "stage" {
            manifest(name, &[]) + FLAGS
        } else {
            manifest(name, &["stage"]) + FLAGS + ACCESS
        };
        files.push(("module.toml".into(), manifest.into()));
        let package = Package::from_files(name, files, &mut Vec::new()).unwrap();
        builder.load_bytes(format!("{name}.wasm"), package.pack(Some(&code)))
    })
}

/// A host, and one entity with a score of 0 for the roles to act on.
pub struct Play {
    pub host: Host,
    pub hero: Entity,
}

impl Play {
    pub fn with(roles: &[(&str, &str)]) -> Self {
        Self::of(cast(roles))
    }

    pub fn of(builder: Builder) -> Self {
        let host = builder.build().unwrap();
        Self { hero: host.world().spawn(Score { value: 0 }).unwrap(), host }
    }

    pub fn score(&self) -> i32 {
        self.host.world().get::<Score>(self.hero).unwrap().unwrap().value
    }

    pub fn hit(&self, target: impl Into<Target> + Copy) -> Reply<Hit> {
        self.host.world().send_now(target, hit(10.0)).unwrap()
    }

    pub fn tick(&mut self) -> wardian::TickReport {
        self.host.tick(crate::DT)
    }

    /// Each module that has faulted, and how often.
    pub fn faults(&self) -> Vec<(String, u64)> {
        let modules = self.host.modules().into_iter();
        modules.map(|module| (module.name, module.usage.faults)).filter(|(_, faults)| *faults > 0).collect()
    }
}

pub fn hit(amount: f32) -> Hit {
    Hit { amount, ..Hit::default() }
}

pub fn limits(change: impl FnOnce(&mut wardian::Limits)) -> wardian::Limits {
    let mut limits = wardian::Limits::default();
    change(&mut limits);
    limits
}

pub fn totals(change: impl FnOnce(&mut wardian::Totals)) -> wardian::Totals {
    let mut totals = wardian::Totals::default();
    change(&mut totals);
    totals
}
