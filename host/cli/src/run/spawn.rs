//! `--spawn PREFAB[=COUNT]`.

use std::str::FromStr;

use wardian::{Problem, Sector, World};

use crate::console::Failure;

#[derive(Clone)]
pub struct Spawn {
    prefab: String,
    count: u32,
}

impl FromStr for Spawn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.rsplit_once('=').unwrap_or((text, "1")) {
            ("", _) => Err("expected the name of a prefab".into()),
            (prefab, count) => match count.parse() {
                Ok(count) => Ok(Self { prefab: prefab.into(), count }),
                Err(_) => Err(format!("expected a count from 0 to {} after `=`", u32::MAX)),
            },
        }
    }
}

impl Spawn {
    pub fn carry_out(&self, world: &World, sector: Sector) -> Result<(), Failure> {
        let prefab = world.prefab(&self.prefab);
        let spawned = prefab
            .and_then(|prefab| world.transact(|tx| tx.spawn_prefabs(sector, prefab, self.count).map(drop)));
        Ok(spawned.map_err(|why| Problem::error(format!("--spawn {}", self.prefab), why.to_string()))?)
    }
}
