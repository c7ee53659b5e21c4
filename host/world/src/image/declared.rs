//! A schema in the form in which files and streams hold it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wardian_abi as abi;
use wardian_store::{Room, Schema};

use crate::content::is_owner_name;
use crate::migration::version;

/// A name, a type, a default, attributes and a doc.
type Field = (String, String, Vec<u8>, Vec<(String, String)>, String);

/// A type as the contract declares one.
#[derive(Serialize, Deserialize)]
pub struct Declared {
    name: String,
    kind: u32,
    fields: Vec<Field>,
    definitions: Vec<(String, u32, Vec<Field>, String)>,
    attributes: Vec<(String, String)>,
    doc: String,
}

impl Declared {
    /// Without `with_docs` it is much smaller.
    pub fn new(schema: abi::Schema, with_docs: bool) -> Self {
        let doc = |doc: String| if with_docs { doc } else { String::new() };
        let members = |all: Vec<abi::Field>| {
            all.into_iter().map(|it| (it.name, it.type_, it.default, it.attributes, doc(it.doc))).collect()
        };
        let abi::Schema { name, kind, fields, definitions, attributes, doc: text } = schema;
        let definitions =
            definitions.into_iter().map(|it| (it.name, it.kind, members(it.members), doc(it.doc))).collect();
        Self { name, kind, fields: members(fields), definitions, attributes, doc: doc(text) }
    }

    /// Checks it, and takes what building it costs from `room`.
    pub fn into_schema(self, room: &mut Room) -> Result<Arc<Schema>, String> {
        if !self.name.split_once(':').is_some_and(|(module, _)| is_owner_name(module)) {
            return Err("a type has no module".into());
        }
        let schema = Schema::new("", self.into()).map_err(|why| why.to_string())?;
        version(&schema)?;
        // Building a default takes many times its size.
        room.take(64 * schema.default_row().len()).map_err(|why| why.to_string())?;
        Ok(Arc::new(schema))
    }
}

impl From<Declared> for abi::Schema {
    fn from(Declared { name, kind, fields, definitions, attributes, doc }: Declared) -> Self {
        let field = |(name, type_, default, attributes, doc): Field| abi::Field {
            name,
            type_,
            default,
            attributes,
            doc,
        };
        let members = |all: Vec<Field>| all.into_iter().map(field).collect();
        let definition = |(name, kind, all, doc)| abi::Definition { name, kind, members: members(all), doc };
        let definitions = definitions.into_iter().map(definition).collect();
        Self { name, kind, fields: members(fields), definitions, attributes, doc }
    }
}
