//! The bodies of hecs in a file: its columns through postcard, which is its fastest way.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use hecs::serialize::column::{
    DeserializeContext, SerializeContext, deserialize, deserialize_column, serialize, try_serialize,
    try_serialize_id,
};
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType, World};
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;

use super::{Position, Velocity};
use crate::Result;

/// Every entity has both components.
struct Columns;

impl SerializeContext for Columns {
    fn component_count(&self, archetype: &Archetype) -> usize {
        archetype.component_types().len()
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        try_serialize_id::<Position, _, _>(archetype, &0_u8, &mut out)?;
        try_serialize_id::<Velocity, _, _>(archetype, &1_u8, &mut out)?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        try_serialize::<Position, _>(archetype, &mut out)?;
        try_serialize::<Velocity, _>(archetype, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Columns {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(
        &mut self,
        mut ids: A,
    ) -> std::result::Result<ColumnBatchType, A::Error> {
        while ids.next_element::<u8>()?.is_some() {}
        let mut types = ColumnBatchType::new();
        types.add::<Position>().add::<Velocity>();
        Ok(types)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        count: u32,
        mut columns: A,
        batch: &mut ColumnBatchBuilder,
    ) -> std::result::Result<(), A::Error> {
        deserialize_column::<Position, _>(count, &mut columns, batch)?;
        deserialize_column::<Velocity, _>(count, &mut columns, batch)
    }
}

/// A crash leaves the old file whole, as it does with Wardian.
pub fn save(world: &World, path: &Path) -> Result {
    use postcard::ser_flavors::{AllocVec, Flavor};
    let mut serializer = postcard::Serializer { output: AllocVec::new() };
    serialize(world, &mut Columns, &mut serializer)?;
    let partial = path.with_extension("partial");
    let mut file = File::create(&partial)?;
    file.write_all(&serializer.output.finalize()?)?;
    file.sync_all()?;
    fs::rename(partial, path)?;
    Ok(path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())?)
}

pub fn load(path: &Path) -> Result<World> {
    Ok(deserialize(&mut Columns, &mut postcard::Deserializer::from_bytes(&fs::read(path)?))?)
}
