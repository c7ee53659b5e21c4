//! `module.types`: the types of a game's native module, in the file that stands in for it.

use std::collections::BTreeMap;

use wardian_abi as abi;
use wardian_store::Schema;

use super::{Package, Role, wasm};
use crate::content::manifest::MAX_DEFAULT_BYTES;
use crate::image::Declared;

pub(super) const FILE: &str = "module.types";
const FORMAT: u8 = 1;

pub(super) fn read(module: &str, bytes: &[u8]) -> Result<Vec<abi::Schema>, String> {
    let damaged = || "it is damaged; get the file from the game again".to_string();
    let declared: Vec<Declared> = match bytes.split_first().ok_or_else(damaged)? {
        (&FORMAT, rest) => postcard::from_bytes(rest).map_err(|_| damaged())?,
        (other, _) => {
            return Err(format!(
                "expected format {FORMAT}, found format {other}; it {}",
                wardian_abi::NEEDS_NEWER
            ));
        }
    };
    let mut defaults = 0;
    let checked = |declared: Declared| {
        let schema = abi::Schema::from(declared);
        defaults += Schema::new(module, schema.clone()).map_err(|why| why.to_string())?.default_row().len();
        if schema.name.contains(':') || defaults > MAX_DEFAULT_BYTES { Err(damaged()) } else { Ok(schema) }
    };
    declared.into_iter().map(checked).collect()
}

impl Package {
    /// Whether it only stands in for a module that is linked into a game.
    pub fn is_stand_in(&self) -> bool {
        self.files.contains_key(FILE) && !self.is_trusted
    }

    /// The file of such a one: the module's manifest and prefabs, and those of `schemas` that are its own.
    pub fn stand_in(&self, schemas: &[abi::Schema]) -> Vec<u8> {
        let own = schemas.iter().filter(|schema| !schema.name.contains(':'));
        let declared = Vec::from_iter(own.map(|schema| Declared::new(schema.clone(), true)));
        let mut files = BTreeMap::clone(&self.files);
        files.retain(|path, _| !matches!(Role::of(path), Role::Asset | Role::Stray));
        files.insert(FILE.into(), postcard::to_extend(&declared, vec![FORMAT]).expect("a vector has room"));
        wasm::pack(None, &files)
    }
}
