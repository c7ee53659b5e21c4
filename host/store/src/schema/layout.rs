//! Which fields are columns, and where each lies in a row.

use wardian_abi::MAX_FIXED_SIZE;

use super::{Definition, DefinitionKind, Field, Keying, MAX_DEPTH, MAX_VALUE_SIZE, Type};

/// Where a schema's fields are kept.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// One for each field.
    pub places: Vec<Place>,
    /// One for each column.
    pub leaves: Vec<Leaf>,
    /// The bytes of a row that the leaves take.
    pub fixed_size: usize,
    /// The number of fields that are postcard.
    pub chunks: usize,
    /// Those of them that may hold owned entities.
    pub owning_chunks: Vec<usize>,
    /// Whether any bytes of the right length are a row.
    pub is_plain: bool,
    /// One for each index. That of owned entities comes last.
    pub keyings: Vec<Keying>,
}

impl Layout {
    pub fn of_ids() -> Self {
        let leaves = vec![Leaf { offset: 0, width: 8, kind: LeafKind::Plain, field: 0 }];
        Self { leaves, fixed_size: 8, ..Self::default() }
    }

    #[inline]
    pub fn owned_keying(&self) -> Option<usize> {
        (self.keyings.last() == Some(&Keying::Owned)).then(|| self.keyings.len() - 1)
    }

    /// The bytes that a block takes for each row that it has room for.
    pub fn width(&self) -> usize {
        self.fixed_size + self.chunks * size_of::<Option<std::sync::Arc<[u8]>>>()
    }

    /// About what so many rows take outside their block, if their postcard values have `held` bytes.
    #[inline]
    pub fn weight_beside_columns(&self, rows: usize, held: usize) -> usize {
        const INDEX_ENTRY: usize = 32;
        // An id in a list is a few bytes, and its entry in the index of owners many more.
        let factor = if self.owning_chunks.is_empty() { 1 + self.keyings.len().min(1) } else { 8 };
        rows * self.keyings.len() * INDEX_ENTRY + held * factor
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Fixed { offset: usize, size: usize },
    Chunk(usize),
}

/// One scalar of a fixed field. In `n` rows laid out as columns, its column starts at `n * offset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub offset: usize,
    pub width: usize,
    pub kind: LeafKind,
    /// The field that it belongs to.
    pub field: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LeafKind {
    /// Every bit pattern is a value of its own.
    Plain,
    Float,
    Owned,
    /// A bool or an enum, with so many values.
    Choice(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Measure {
    /// The size of a fixed type.
    pub fixed: Option<usize>,
    /// A bound on the work of building the default.
    pub weight: usize,
    /// How deep the default nests.
    height: usize,
}

/// Measures each definition once, since a few lines of them can describe an exponential tree.
pub(super) struct Measurer<'a> {
    definitions: &'a [Definition],
    known: Vec<Option<Measure>>,
}

impl<'a> Measurer<'a> {
    /// Fails unless every type that the definitions mention has a small, finite default.
    pub fn new(definitions: &'a [Definition]) -> Result<Self, String> {
        let mut measurer = Self { definitions, known: vec![None; definitions.len()] };
        for (index, definition) in definitions.iter().enumerate() {
            measurer.check(&Type::Named(index))?;
            match &definition.kind {
                DefinitionKind::Record(fields) => fields.iter().try_for_each(|f| measurer.check(&f.ty))?,
                DefinitionKind::Enum(cases) => {
                    cases.iter().flat_map(|case| &case.data).try_for_each(|ty| measurer.check(ty))?;
                }
            }
        }
        Ok(measurer)
    }

    fn check(&mut self, ty: &Type) -> Result<(), String> {
        if self.measure(ty, 0)?.weight > MAX_VALUE_SIZE {
            let name = ty.spelling(self.definitions);
            return Err(format!("a `{name}` is larger than the limit of {MAX_VALUE_SIZE} bytes"));
        }
        match ty {
            Type::Option(item) | Type::List(item) | Type::Array(item, _) => self.check(item),
            Type::Map(key, value) => self.check(key).and_then(|()| self.check(value)),
            _ => Ok(()),
        }
    }

    fn measure(&mut self, ty: &Type, depth: usize) -> Result<Measure, String> {
        let scalar = |fixed| Measure { fixed, weight: 1, height: 0 };
        let measure = match ty {
            _ if depth > MAX_DEPTH => scalar(None),
            Type::Array(item, len) => {
                let (item, len) = (self.measure(item, depth + 1)?, *len as usize);
                let fixed = item.fixed.map(|size| size.saturating_mul(len));
                Measure { fixed, weight: item.weight.saturating_mul(len), height: item.height + 1 }
            }
            Type::Named(index) => self.definition(*index, depth)?,
            other => scalar(scalar_leaf(other).map(|(width, _)| width)),
        };
        if depth + measure.height > MAX_DEPTH {
            return Err(format!(
                "a type holds itself, or nests deeper than the limit of {MAX_DEPTH}; \
                 put the inner value in an option or a list"
            ));
        }
        Ok(Measure { fixed: measure.fixed.filter(|size| *size <= MAX_FIXED_SIZE), ..measure })
    }

    fn definition(&mut self, index: usize, depth: usize) -> Result<Measure, String> {
        if let Some(measure) = self.known[index] {
            return Ok(measure);
        }
        let inner = match &self.definitions[index].kind {
            DefinitionKind::Record(fields) => self.fields(fields, depth + 1)?,
            DefinitionKind::Enum(cases) => {
                let fixed = cases.iter().all(|case| case.data.is_none()).then_some(4);
                match &cases[0].data {
                    Some(data) => Measure { fixed, ..self.measure(data, depth + 1)? },
                    None => Measure { fixed, weight: 0, height: 0 },
                }
            }
        };
        let measure = Measure { weight: inner.weight.saturating_add(1), height: inner.height + 1, ..inner };
        Ok(*self.known[index].insert(measure))
    }

    pub fn fields(&mut self, fields: &[Field], depth: usize) -> Result<Measure, String> {
        let mut sum = Measure { fixed: Some(0), weight: 0, height: 0 };
        for field in fields {
            let one = self.measure(&field.ty, depth)?;
            let declared = field.default.as_ref().map_or(0, Vec::len);
            sum.fixed = sum.fixed.zip(one.fixed).map(|(a, b)| a + b);
            sum.weight = sum.weight.saturating_add(one.weight.max(declared));
            sum.height = sum.height.max(one.height);
        }
        Ok(sum)
    }

    pub fn layout(&mut self, fields: &[Field]) -> Result<Layout, String> {
        let mut layout = Layout::default();
        for (index, field) in fields.iter().enumerate() {
            self.check(&field.ty)?;
            if let Some(size) = self.measure(&field.ty, 0)?.fixed {
                layout.places.push(Place::Fixed { offset: layout.fixed_size, size });
                self.add_leaves(&field.ty, index, &mut layout);
            } else {
                layout.places.push(Place::Chunk(layout.chunks));
                layout.chunks += 1;
            }
        }
        let has_choices = layout.leaves.iter().any(|leaf| matches!(leaf.kind, LeafKind::Choice(_)));
        layout.is_plain = layout.chunks == 0 && !has_choices;
        Ok(layout)
    }

    fn add_leaves(&self, ty: &Type, field: usize, layout: &mut Layout) {
        let leaf = match ty {
            Type::Array(item, len) => return (0..*len).for_each(|_| self.add_leaves(item, field, layout)),
            Type::Named(index) => match &self.definitions[*index].kind {
                DefinitionKind::Record(fields) => {
                    return fields.iter().for_each(|member| self.add_leaves(&member.ty, field, layout));
                }
                DefinitionKind::Enum(cases) => Some((4, LeafKind::Choice(cases.len() as u32))),
            },
            other => scalar_leaf(other),
        };
        if let Some((width, kind)) = leaf {
            layout.leaves.push(Leaf { offset: layout.fixed_size, width, kind, field });
            layout.fixed_size += width;
        }
    }
}

fn scalar_leaf(ty: &Type) -> Option<(usize, LeafKind)> {
    match ty {
        Type::Bool => Some((1, LeafKind::Choice(2))),
        Type::Uint(width) | Type::Int(width) => Some((usize::from(*width), LeafKind::Plain)),
        Type::F32 => Some((4, LeafKind::Float)),
        Type::F64 => Some((8, LeafKind::Float)),
        Type::Entity | Type::Prefab => Some((8, LeafKind::Plain)),
        Type::OwnedEntity => Some((8, LeafKind::Owned)),
        _ => None,
    }
}
