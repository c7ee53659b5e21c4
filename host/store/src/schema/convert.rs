//! Values between an owner's types and a dependent's older ones: records by field name, enums by
//! case name, at any depth.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};

use super::{Case, DefinitionKind, Field, Invalid, MAX_VALUE_SIZE, Schema, Type, Value, member_key};

/// Any definition of one schema may meet any of the other's, which squares the work of binding.
pub(super) const MAX_MEMBERS_COMPARED: usize = 1 << 18;
/// Each small item of a list may need a large default filled in, or a search of many cases.
pub(super) const MAX_EXTRA_WORK: usize = 2 * MAX_VALUE_SIZE;

/// How a dependent's schema lines up with the owner's.
#[derive(Debug)]
pub(super) struct Conversion {
    /// For each seen field, the owner's field, and whether their types encode alike.
    fields: Vec<(usize, bool)>,
    /// For each pair of an owner's and a seen definition that meet: each seen member's index at the owner.
    members: HashMap<(usize, usize), Vec<usize>>,
}

impl Conversion {
    pub fn new(owner: &Schema, seen: &Schema) -> Result<Self, String> {
        let mut matcher =
            Matcher { owner, seen, members: HashMap::new(), waiting: Vec::new(), alike: true, compared: 0 };
        let mut fields = Vec::new();
        for (field, index) in seen.fields.iter().zip(pair_fields(&owner.fields, &seen.fields)?) {
            let met_before = matcher.members.len();
            matcher
                .field(&owner.fields[index].ty, &field.ty)
                .map_err(|why| format!("field `{}`: {why}", field.name))?;
            // A definition is compared once, so a difference in it counts for each later field that
            // might use it. That errs toward converting, which is always right.
            let plain = !mentions_definition(&field.ty) && matcher.members.len() == met_before;
            fields.push((index, plain || matcher.alike));
        }
        Ok(Self { fields, members: matcher.members })
    }

    /// The owner's field for a seen one, if their bytes mean the same.
    pub fn unchanged_field(&self, seen: usize) -> Option<usize> {
        let (index, alike) = self.fields[seen];
        alike.then_some(index)
    }

    pub fn owner_field(&self, seen: usize) -> usize {
        self.fields[seen].0
    }

    pub fn is_identity(&self, owner: &Schema) -> bool {
        self.fields.len() == owner.fields.len()
            && (0..self.fields.len()).all(|index| self.unchanged_field(index) == Some(index))
    }

    /// The seen fields of the owner's values.
    pub fn narrow(&self, owner: &Schema, seen: &Schema, values: &[Value]) -> Result<Vec<Value>, Invalid> {
        let walk = Walk { owner, seen, members: &self.members, work: Cell::new(0) };
        walk.finish(walk.narrow_fields(
            &owner.fields,
            &seen.fields,
            self.fields.iter().map(|(index, _)| *index),
            values,
        ))
    }

    /// The owner's values after a dependent wrote `new` over `old`.
    pub fn merge(
        &self,
        owner: &Schema,
        seen: &Schema,
        old: Vec<Value>,
        new: Vec<Value>,
    ) -> Result<Vec<Value>, Invalid> {
        let walk = Walk { owner, seen, members: &self.members, work: Cell::new(0) };
        walk.finish(walk.merge_fields(
            &owner.fields,
            &seen.fields,
            self.fields.iter().map(|(index, _)| *index),
            old,
            new,
        ))
    }
}

fn mentions_definition(ty: &Type) -> bool {
    match ty {
        Type::Option(item) | Type::List(item) | Type::Array(item, _) => mentions_definition(item),
        Type::Map(key, value) => mentions_definition(key) || mentions_definition(value),
        other => matches!(other, Type::Named(_)),
    }
}

/// A dependent that was compiled before a field was renamed still finds it.
fn pair_fields(owner: &[Field], seen: &[Field]) -> Result<Vec<usize>, String> {
    let former = owner
        .iter()
        .enumerate()
        .flat_map(|(i, field)| field.former_names().map(move |name| (member_key(name), i)));
    let paired = pair_up("field", owner, seen, |field| &field.name, former.collect())?;
    let mut taken = vec![false; owner.len()];
    match paired.iter().find(|index| std::mem::replace(&mut taken[**index], true)) {
        Some(twice) => Err(format!("it uses the field `{}` under two names", owner[*twice].name)),
        None => Ok(paired),
    }
}

/// For each seen member, the index of the owner's with its name, or else the one in `indices`.
fn pair_up<T>(
    what: &str,
    owner: &[T],
    seen: &[T],
    name: fn(&T) -> &String,
    mut indices: HashMap<String, usize>,
) -> Result<Vec<usize>, String> {
    indices.extend(owner.iter().enumerate().map(|(i, m)| (member_key(name(m)), i)));
    let find = |member| {
        let index = indices.get(&member_key(name(member))).copied();
        index.ok_or_else(|| {
            let known: Vec<_> = owner.iter().take(8).map(|member| format!("`{}`", name(member))).collect();
            let known = if known.is_empty() {
                "none".into()
            } else {
                known.join(", ") + if owner.len() > 8 { ", …" } else { "" }
            };
            format!("its owner declares no {what} `{}` (it has {known})", name(member))
        })
    };
    seen.iter().map(find).collect()
}

struct Matcher<'a> {
    owner: &'a Schema,
    seen: &'a Schema,
    members: HashMap<(usize, usize), Vec<usize>>,
    /// Pairs of types still to compare. Chains of definitions are too long to recurse through.
    waiting: Vec<(&'a Type, &'a Type)>,
    alike: bool,
    compared: usize,
}

impl<'a> Matcher<'a> {
    fn field(&mut self, owner: &'a Type, seen: &'a Type) -> Result<(), String> {
        self.waiting.push((owner, seen));
        while let Some(pair) = self.waiting.pop() {
            match pair {
                (Type::Option(a), Type::Option(b)) | (Type::List(a), Type::List(b)) => {
                    self.waiting.push((a, b))
                }
                (Type::Array(a, n), Type::Array(b, m)) if n == m => self.waiting.push((a, b)),
                (Type::Map(k, v), Type::Map(l, w)) => self.waiting.extend([(&**k, &**l), (v, w)]),
                (Type::Named(a), Type::Named(b)) => self.definitions(*a, *b)?,
                (a, b) if a == b => {}
                (a, b) => return Err(self.mismatch(a, b)),
            }
        }
        Ok(())
    }

    fn definitions(&mut self, a: usize, b: usize) -> Result<(), String> {
        if self.members.contains_key(&(a, b)) {
            return Ok(());
        }
        let (indices, count) = match (&self.owner.definitions[a].kind, &self.seen.definitions[b].kind) {
            (DefinitionKind::Record(owner), DefinitionKind::Record(seen)) => {
                let indices = pair_fields(owner, seen)?;
                self.waiting.extend(indices.iter().zip(seen).map(|(i, field)| (&owner[*i].ty, &field.ty)));
                (indices, owner.len())
            }
            (DefinitionKind::Enum(owner), DefinitionKind::Enum(seen)) => {
                let indices = pair_up("case", owner, seen, |case| &case.name, HashMap::new())?;
                for (index, case) in indices.iter().zip(seen) {
                    if owner[*index].data.is_some() != case.data.is_some() {
                        return Err(format!("case `{}` carries data on one side only", case.name));
                    }
                    self.waiting.extend(owner[*index].data.as_ref().zip(case.data.as_ref()));
                }
                (indices, owner.len())
            }
            _ => return Err(self.mismatch(&Type::Named(a), &Type::Named(b))),
        };
        self.compared += count;
        if self.compared > MAX_MEMBERS_COMPARED {
            return Err(format!("binding it compares more than the limit of {MAX_MEMBERS_COMPARED} members"));
        }
        self.alike &= indices.iter().copied().eq(0..count);
        self.members.insert((a, b), indices);
        Ok(())
    }

    fn mismatch(&self, owner: &Type, seen: &Type) -> String {
        let (owner, seen) = (owner.spelling(&self.owner.definitions), seen.spelling(&self.seen.definitions));
        format!("its owner declares `{owner}`, but it is used as `{seen}`")
    }
}

/// Walks valid values of types that a [`Matcher`] accepted.
struct Walk<'a> {
    owner: &'a Schema,
    seen: &'a Schema,
    members: &'a HashMap<(usize, usize), Vec<usize>>,
    /// Once this passes its limit, the walk yields placeholders and its result is thrown away.
    work: Cell<usize>,
}

enum Members<'a> {
    Fields(&'a [Field], &'a [Field], &'a [usize]),
    Cases(&'a [Case], &'a [Case], &'a [usize]),
    None,
}

impl<'a> Walk<'a> {
    fn spend(&self, work: usize) -> bool {
        self.work.set(self.work.get().saturating_add(work));
        self.work.get() <= MAX_EXTRA_WORK
    }

    fn finish(&self, values: Vec<Value>) -> Result<Vec<Value>, Invalid> {
        let too_large =
            || Invalid::new(format!("converting a `{}` fills in too many defaults", self.owner.name));
        self.spend(0).then_some(values).ok_or_else(too_large)
    }

    fn zero(&self, schema: &Schema, ty: &Type) -> Option<Value> {
        let zero = self.spend(0).then(|| schema.zero(ty))?;
        self.spend(zero.weight());
        Some(zero)
    }

    fn members(&self, owner: &Type, seen: &Type) -> Members<'a> {
        let (Type::Named(a), Type::Named(b)) = (owner, seen) else { return Members::None };
        let indices = &self.members[&(*a, *b)];
        match (&self.owner.definitions[*a].kind, &self.seen.definitions[*b].kind) {
            (DefinitionKind::Record(owner), DefinitionKind::Record(seen)) => {
                Members::Fields(owner, seen, indices)
            }
            (DefinitionKind::Enum(owner), DefinitionKind::Enum(seen)) => Members::Cases(owner, seen, indices),
            _ => Members::None,
        }
    }

    fn narrow_fields(
        &self,
        owner: &[Field],
        seen: &[Field],
        at: impl Iterator<Item = usize>,
        values: &[Value],
    ) -> Vec<Value> {
        at.zip(seen).map(|(i, field)| self.narrow(&owner[i].ty, &field.ty, &values[i])).collect()
    }

    fn narrow(&self, owner: &Type, seen: &Type, value: &Value) -> Value {
        match (owner, seen, value) {
            (Type::Option(a), Type::Option(b), Value::Option(Some(inner))) => {
                Value::Option(Some(self.narrow(a, b, inner).into()))
            }
            (Type::List(a) | Type::Array(a, _), Type::List(b) | Type::Array(b, _), Value::List(items)) => {
                Value::List(items.iter().map(|item| self.narrow(a, b, item)).collect())
            }
            (Type::Map(k, v), Type::Map(l, w), Value::Map(entries)) => {
                let known =
                    entries.iter().filter_map(|(key, value)| Some((self.narrow_key(k, l, key)?, value)));
                Value::Map(known.map(|(key, value)| (key, self.narrow(v, w, value))).collect())
            }
            _ => match (self.members(owner, seen), value) {
                (Members::Fields(owner, seen, at), Value::Record(values)) => {
                    Value::Record(self.narrow_fields(owner, seen, at.iter().copied(), values))
                }
                (Members::Cases(cases, seen_cases, at), Value::Enum(case, data)) => {
                    // A case that is newer than the dependent reads as its first.
                    let search =
                        || self.spend(at.len() / 64).then(|| at.iter().position(|i| *i == *case as usize))?;
                    let unmoved = at.get(*case as usize).copied().filter(|i| *i == *case as usize);
                    let Some(index) = unmoved.or_else(search) else {
                        return self.zero(self.seen, seen).unwrap_or(Value::Bool(false));
                    };
                    let types = cases[*case as usize].data.as_ref().zip(seen_cases[index].data.as_ref());
                    Value::Enum(
                        index as u32,
                        types.zip(data.as_ref()).map(|((a, b), data)| self.narrow(a, b, data).into()),
                    )
                }
                _ => value.clone(),
            },
        }
    }

    /// A key that the dependent cannot tell from others hides its entry.
    fn narrow_key(&self, owner: &Type, seen: &Type, key: &Value) -> Option<Value> {
        let narrowed = self.narrow(owner, seen, key);
        (self.merge(owner, seen, None, narrowed.clone()) == *key).then_some(narrowed)
    }

    fn merge_fields(
        &self,
        owner: &[Field],
        seen: &[Field],
        at: impl Iterator<Item = usize>,
        mut old: Vec<Value>,
        new: Vec<Value>,
    ) -> Vec<Value> {
        for ((index, field), value) in at.zip(seen).zip(new) {
            let before = std::mem::replace(&mut old[index], Value::Bool(false));
            old[index] = self.merge(&owner[index].ty, &field.ty, Some(before), value);
        }
        old
    }

    fn merge(&self, owner: &Type, seen: &Type, old: Option<Value>, new: Value) -> Value {
        match (owner, seen, new) {
            (Type::Option(a), Type::Option(b), Value::Option(Some(inner))) => {
                let old = if let Some(Value::Option(Some(old))) = old { Some(*old) } else { None };
                Value::Option(Some(self.merge(a, b, old, *inner).into()))
            }
            (Type::List(a) | Type::Array(a, _), Type::List(b) | Type::Array(b, _), Value::List(items)) => {
                let old = if let Some(Value::List(old)) = old { old } else { Vec::new() };
                Value::List(self.merge_items(a, b, old, items))
            }
            (Type::Map(k, v), Type::Map(l, w), Value::Map(entries)) => {
                let old = if let Some(Value::Map(old)) = old { old } else { Vec::new() };
                Value::Map(self.merge_entries((k, v), (l, w), old, entries))
            }
            (_, _, new) => self.merge_named(owner, seen, old, new),
        }
    }

    fn merge_named(&self, owner: &Type, seen: &Type, old: Option<Value>, new: Value) -> Value {
        match (self.members(owner, seen), new) {
            (Members::Fields(fields, seen, at), Value::Record(values)) => {
                let Some(Value::Record(old)) = old.or_else(|| self.zero(self.owner, owner)) else {
                    return Value::Bool(false);
                };
                Value::Record(self.merge_fields(fields, seen, at.iter().copied(), old, values))
            }
            (Members::Cases(cases, seen_cases, at), new @ Value::Enum(..)) => match (old, new) {
                (Some(old), new) if self.narrow(owner, seen, &old) == new => old,
                (old, Value::Enum(index, data)) => {
                    let case = at[index as usize];
                    let old = match old {
                        Some(Value::Enum(was, Some(data))) if was as usize == case => Some(*data),
                        _ => None,
                    };
                    let types = cases[case].data.as_ref().zip(seen_cases[index as usize].data.as_ref());
                    Value::Enum(
                        case as u32,
                        types.zip(data).map(|((a, b), data)| self.merge(a, b, old, *data).into()),
                    )
                }
                (_, new) => new,
            },
            (_, new) => new,
        }
    }

    /// An item that the dependent left as it was keeps its hidden parts wherever it moved. Any
    /// other takes those of the item that was in its place, if that one is not accounted for.
    fn merge_items(&self, owner: &Type, seen: &Type, old: Vec<Value>, new: Vec<Value>) -> Vec<Value> {
        let mut by_bytes: HashMap<Vec<u8>, VecDeque<usize>> = HashMap::new();
        for (index, item) in old.iter().enumerate() {
            by_bytes.entry(self.bytes(seen, &self.narrow(owner, seen, item))).or_default().push_back(index);
        }
        let mut old: Vec<_> = old.into_iter().map(Some).collect();
        let kept: Vec<_> = new
            .iter()
            .map(|item| old[by_bytes.get_mut(&self.bytes(seen, item))?.pop_front()?].take())
            .collect();
        let merge = |(index, (item, kept)): (usize, (Value, Option<Value>))| {
            kept.unwrap_or_else(|| self.merge(owner, seen, old.get_mut(index).and_then(Option::take), item))
        };
        new.into_iter().zip(kept).enumerate().map(merge).collect()
    }

    fn merge_entries(
        &self,
        owner: (&Type, &Type),
        seen: (&Type, &Type),
        old: Vec<(Value, Value)>,
        new: Vec<(Value, Value)>,
    ) -> Vec<(Value, Value)> {
        let (mut known, mut hidden) = (HashMap::new(), Vec::new());
        for (index, (key, value)) in old.into_iter().enumerate() {
            match self.narrow_key(owner.0, seen.0, &key) {
                Some(key) => drop(known.insert(self.bytes(seen.0, &key), value)),
                None => hidden.push((index, (key, value))),
            }
        }
        let (mut merged, mut hidden) = (Vec::new(), hidden.into_iter().peekable());
        for (key, value) in new {
            while let Some((_, entry)) = hidden.next_if(|(index, _)| *index <= merged.len()) {
                merged.push(entry);
            }
            let old = known.remove(&self.bytes(seen.0, &key));
            merged.push((self.merge(owner.0, seen.0, None, key), self.merge(owner.1, seen.1, old, value)));
        }
        merged.extend(hidden.map(|(_, entry)| entry));
        merged
    }

    fn bytes(&self, seen: &Type, value: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        // A value that cannot be encoded fails again, with a message, when its row is.
        let _ = self.seen.encode(seen, value, &mut bytes);
        bytes
    }
}
