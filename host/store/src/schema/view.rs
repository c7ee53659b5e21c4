//! One module's picture of a type that another may own, bound to the owner's by name.

use std::borrow::Cow;
use std::sync::Arc;

use super::convert::Conversion;
use super::{Invalid, Place, Schema, SchemaError};

/// Translates rows between the schema that a module was compiled against and its owner's.
#[derive(Debug)]
pub struct View {
    owner: Arc<Schema>,
    seen: Arc<Schema>,
    /// `None` when both have the same rows.
    conversion: Option<Conversion>,
    /// If every seen field is fixed and has the owner's type: the owner's offset of each seen leaf.
    columns: Option<Vec<usize>>,
}

impl View {
    /// The owner's own view.
    pub fn whole(schema: Arc<Schema>) -> Self {
        let layout = &schema.layout;
        let columns = (layout.chunks == 0).then(|| layout.leaves.iter().map(|leaf| leaf.offset).collect());
        Self { owner: schema.clone(), seen: schema, conversion: None, columns }
    }

    /// Binds each field of `seen` to the owner's field of the same name.
    pub fn bind(owner: Arc<Schema>, seen: Arc<Schema>) -> Result<Self, SchemaError> {
        let fail = |problem| SchemaError { schema: owner.name.clone(), problem };
        if owner.kind != seen.kind {
            let (is, used) = (owner.kind.word(), seen.kind.word());
            return Err(fail(format!("its owner declares the kind `{is}`, but it is used as `{used}`")));
        }
        let conversion = Conversion::new(&owner, &seen).map_err(fail)?;
        let columns = seen.layout.leaves.iter().map(|leaf| {
            let owners = owner.layout.places[conversion.unchanged_field(leaf.field)?];
            match (seen.layout.places[leaf.field], owners) {
                (Place::Fixed { offset: from, .. }, Place::Fixed { offset: to, .. }) => {
                    Some(leaf.offset - from + to)
                }
                _ => None,
            }
        });
        let columns = columns.collect::<Option<Vec<_>>>().filter(|_| seen.layout.chunks == 0);
        let conversion = (!conversion.is_identity(&owner)).then_some(conversion);
        Ok(Self { owner, seen, conversion, columns })
    }

    /// The schema of the rows in the store.
    pub fn owner(&self) -> &Arc<Schema> {
        &self.owner
    }

    /// The schema of the rows that the module reads and writes.
    pub fn seen(&self) -> &Arc<Schema> {
        &self.seen
    }

    /// Whether rows pass unchanged, so that [`View::write`] has no use for the old one.
    pub fn is_whole(&self) -> bool {
        self.conversion.is_none()
    }

    /// Whether rows have to be decoded to be translated, which costs far more than a copy.
    pub fn decodes(&self) -> bool {
        self.conversion.is_some() && self.columns.is_none()
    }

    pub(crate) fn columns(&self) -> Option<&[usize]> {
        self.columns.as_deref()
    }

    pub(crate) fn owner_field(&self, seen: usize) -> usize {
        self.conversion.as_ref().map_or(seen, |conversion| conversion.owner_field(seen))
    }

    /// The owner's field for a seen one, if there is one and their bytes mean the same.
    pub(crate) fn unchanged_field(&self, seen: usize) -> Option<usize> {
        self.seen.fields.get(seen)?;
        self.conversion.as_ref().map_or(Some(seen), |conversion| conversion.unchanged_field(seen))
    }

    /// What the module sees of a valid row of the owner's.
    #[inline]
    pub fn read<'a>(&self, row: &'a [u8]) -> Result<Cow<'a, [u8]>, Invalid> {
        let Some(conversion) = &self.conversion else { return Ok(row.into()) };
        self.narrow(conversion, row).map(Cow::from)
    }

    fn narrow(&self, conversion: &Conversion, row: &[u8]) -> Result<Vec<u8>, Invalid> {
        if let Some(columns) = &self.columns {
            let leaves = self.seen.layout.leaves.iter().zip(columns);
            return Ok(leaves.flat_map(|(leaf, from)| &row[*from..][..leaf.width]).copied().collect());
        }
        let values = conversion.narrow(&self.owner, &self.seen, &self.owner.decode_row(row)?)?;
        self.seen.encode_row(&values)
    }

    /// Checks a row that the module wrote, and turns it into the owner's. What the module
    /// cannot see is taken from `old`, or else from the defaults.
    #[inline]
    pub fn write<'a>(&self, old: Option<&[u8]>, row: &'a [u8]) -> Result<Cow<'a, [u8]>, Invalid> {
        self.seen.validate_row(row)?;
        let Some(conversion) = &self.conversion else { return Ok(row.into()) };
        self.merge(conversion, old, row).map(Cow::from)
    }

    fn merge(&self, conversion: &Conversion, old: Option<&[u8]>, row: &[u8]) -> Result<Vec<u8>, Invalid> {
        let old = old.unwrap_or(self.owner.default_row());
        if let Some(columns) = &self.columns {
            let mut merged = old.to_vec();
            for (leaf, to) in self.seen.layout.leaves.iter().zip(columns) {
                merged[*to..][..leaf.width].copy_from_slice(&row[leaf.offset..][..leaf.width]);
            }
            return Ok(merged);
        }
        let (old, new) = (self.owner.decode_row(old)?, self.seen.decode_row(row)?);
        self.owner.encode_row(&conversion.merge(&self.owner, &self.seen, old, new)?)
    }
}
