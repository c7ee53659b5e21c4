//! Values from one version of a type to the next, by the names of fields and cases.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::convert::{MAX_EXTRA_WORK, MAX_MEMBERS_COMPARED};
use super::{Case, DefinitionKind, Field, Invalid, Schema, Type, Value, member_key};

/// What can be done without a migration: fields may be added, dropped, moved, renamed and widened,
/// and cases added and moved.
#[derive(Debug)]
pub struct Upgrade {
    old: Arc<Schema>,
    new: Arc<Schema>,
    /// For each new field, the old one that it was.
    fields: Vec<Option<usize>>,
    /// By a pair of an old and a new definition: the same for a record, and for an enum each old
    /// case's new place.
    members: HashMap<(usize, usize), Vec<Option<usize>>>,
    /// What is different, in words.
    pub changes: BTreeSet<String>,
    /// The fields that have no place any more.
    pub dropped: BTreeSet<String>,
}

/// Two types still to compare, and the field that has them.
type Pair<'a> = (&'a Type, &'a Type, &'a str);

impl Upgrade {
    /// Fails, with the reason, if some value of `old` might not fit `new`.
    pub fn new(old: &Arc<Schema>, new: &Arc<Schema>) -> Result<Self, String> {
        if old.kind != new.kind {
            return Err(format!("it was a {} and is now a {}", old.kind.word(), new.kind.word()));
        }
        let (fields, members, changes, dropped) = Default::default();
        let mut upgrade = Self { old: old.clone(), new: new.clone(), fields, members, changes, dropped };
        let (mut waiting, mut compared) = (Vec::new(), 0);
        upgrade.fields = upgrade.pair_fields("", &old.fields, &new.fields, &mut waiting);
        while let Some((a, b, field)) = waiting.pop() {
            let spelt = || (a.spelling(&old.definitions), b.spelling(&new.definitions));
            let misfit = || format!("its field `{field}` held `{}` and now holds `{}`", spelt().0, spelt().1);
            match (a, b) {
                (Type::Option(a), Type::Option(b)) | (Type::List(a), Type::List(b)) => {
                    waiting.push((a, b, field))
                }
                (Type::Array(a, n), Type::Array(b, m)) if n == m => waiting.push((a, b, field)),
                (Type::Map(k, v), Type::Map(l, w)) => waiting.extend([(&**k, &**l, field), (v, w, field)]),
                (Type::Named(a), Type::Named(b)) if upgrade.members.contains_key(&(*a, *b)) => {}
                (Type::Named(a), Type::Named(b)) => {
                    let inside = format!("{}.", new.definitions[*b].name);
                    let members = match (&old.definitions[*a].kind, &new.definitions[*b].kind) {
                        (DefinitionKind::Record(a), DefinitionKind::Record(b)) => {
                            compared += a.len() + b.len();
                            upgrade.pair_fields(&inside, a, b, &mut waiting)
                        }
                        (DefinitionKind::Enum(a), DefinitionKind::Enum(b)) => {
                            compared += a.len() + b.len();
                            upgrade.pair_cases((&inside, field), a, b, &mut waiting)?
                        }
                        _ => return Err(misfit()),
                    };
                    if compared > MAX_MEMBERS_COMPARED {
                        return Err(format!(
                            "it has more than the limit of {MAX_MEMBERS_COMPARED} members to compare"
                        ));
                    }
                    upgrade.members.insert((*a, *b), members);
                }
                _ if a == b => {}
                _ => {
                    match (a, b) {
                        (Type::Array(a, _), Type::List(b)) => waiting.push((a, b, field)),
                        (_, Type::Option(b)) => waiting.push((a, b, field)),
                        _ if widens(a, b) => {}
                        _ => return Err(misfit()),
                    }
                    upgrade.changes.insert(format!(
                        "widens `{field}` from `{}` to `{}`",
                        spelt().0,
                        spelt().1
                    ));
                }
            }
        }
        Ok(upgrade)
    }

    fn pair_fields<'a>(
        &mut self,
        inside: &str,
        old: &'a [Field],
        new: &'a [Field],
        waiting: &mut Vec<Pair<'a>>,
    ) -> Vec<Option<usize>> {
        let mut left: HashMap<_, _> =
            old.iter().enumerate().map(|(i, field)| (member_key(&field.name), i)).collect();
        // A field that has its name already ignores its `was`. Any other comes before a new use of that name.
        let is_new: Vec<_> = new.iter().map(|field| !left.contains_key(&member_key(&field.name))).collect();
        let former = |(field, is_new): (&Field, bool)| {
            field.former_names().filter(|_| is_new).find_map(|former| left.remove(&member_key(former)))
        };
        let mut sources: Vec<_> = new.iter().zip(is_new).map(former).collect();
        for (field, source) in new.iter().zip(&mut sources) {
            let name = &field.name;
            if let Some(index) = source {
                self.changes.insert(format!("renames `{inside}{}` to `{name}`", old[*index].name));
            } else {
                *source = left.remove(&member_key(name));
                self.changes.extend(source.is_none().then(|| format!("adds `{inside}{name}`")));
            }
            waiting.extend(source.map(|index| (&old[index].ty, &field.ty, name.as_str())));
        }
        self.dropped.extend(left.into_values().map(|index| format!("{inside}{}", old[index].name)));
        sources
    }

    fn pair_cases<'a>(
        &mut self,
        (inside, field): (&str, &'a str),
        old: &'a [Case],
        new: &'a [Case],
        waiting: &mut Vec<Pair<'a>>,
    ) -> Result<Vec<Option<usize>>, String> {
        let mut left: HashMap<_, _> =
            new.iter().enumerate().map(|(i, case)| (member_key(&case.name), i)).collect();
        let mut places = Vec::new();
        for Case { name, data, .. } in old {
            let place =
                left.remove(&member_key(name)).filter(|place| new[*place].data.is_some() == data.is_some());
            let place = place.ok_or_else(|| {
                format!("the case `{inside}{name}` is gone, or has gained or lost its data")
            })?;
            waiting.extend(data.as_ref().zip(new[place].data.as_ref()).map(|(a, b)| (a, b, field)));
            places.push(Some(place));
        }
        self.changes
            .extend(left.into_values().map(|place| format!("adds the case `{inside}{}`", new[place].name)));
        Ok(places)
    }

    /// Whether each old row is its own new one.
    pub fn is_identity(&self) -> bool {
        let is_in_order =
            |places: &Vec<Option<usize>>| places.iter().zip(0..).all(|(place, index)| *place == Some(index));
        self.changes.is_empty()
            && self.dropped.is_empty()
            && self.members.values().chain([&self.fields]).all(is_in_order)
    }

    /// The new row for an old one.
    pub fn row(&self, row: &[u8]) -> Result<Vec<u8>, Invalid> {
        let (values, mut work) = (self.old.decode_row(row)?, 0);
        let values = self.record([&self.old.fields, &self.new.fields], &self.fields, &values, &mut work);
        let too_large =
            || Invalid::new(format!("upgrading a `{}` fills in too many defaults", self.new.name));
        self.new.encode_row(&values.ok_or_else(too_large)?)
    }

    fn record(
        &self,
        [old, new]: [&[Field]; 2],
        sources: &[Option<usize>],
        values: &[Value],
        work: &mut usize,
    ) -> Option<Vec<Value>> {
        let value = |(field, source): (&Field, &Option<usize>)| match *source {
            Some(index) => self.value(&old[index].ty, &field.ty, &values[index], work),
            None => {
                let default = self.new.default_of(field);
                *work += default.weight();
                (*work <= MAX_EXTRA_WORK).then_some(default)
            }
        };
        new.iter().zip(sources).map(value).collect()
    }

    fn value(&self, old: &Type, new: &Type, value: &Value, work: &mut usize) -> Option<Value> {
        Some(match (old, new, value) {
            (Type::Option(a), Type::Option(b), Value::Option(Some(inner))) => {
                Value::Option(Some(self.value(a, b, inner, work)?.into()))
            }
            (Type::Option(_), ..) => value.clone(),
            (_, Type::Option(b), _) => Value::Option(Some(self.value(old, b, value, work)?.into())),
            (Type::List(a) | Type::Array(a, _), Type::List(b) | Type::Array(b, _), Value::List(items)) => {
                Value::List(items.iter().map(|item| self.value(a, b, item, work)).collect::<Option<_>>()?)
            }
            (Type::Map(k, v), Type::Map(l, w), Value::Map(entries)) => {
                let entry =
                    |(key, value): &_| Some((self.value(k, l, key, work)?, self.value(v, w, value, work)?));
                Value::Map(entries.iter().map(entry).collect::<Option<_>>()?)
            }
            (Type::Named(a), Type::Named(b), _) => {
                let members = &self.members[&(*a, *b)];
                match (&self.old.definitions[*a].kind, &self.new.definitions[*b].kind, value) {
                    (DefinitionKind::Record(a), DefinitionKind::Record(b), Value::Record(values)) => {
                        Value::Record(self.record([a, b], members, values, work)?)
                    }
                    (DefinitionKind::Enum(a), DefinitionKind::Enum(b), Value::Enum(case, data)) => {
                        let place = members[*case as usize]?;
                        let data = match (&a[*case as usize].data, &b[place].data, data) {
                            (Some(a), Some(b), Some(data)) => Some(self.value(a, b, data, work)?.into()),
                            _ => None,
                        };
                        Value::Enum(place as u32, data)
                    }
                    _ => unreachable!("a decoded value has its type"),
                }
            }
            (_, Type::Int(_), Value::Uint(number)) => Value::Int(*number as i128),
            (_, Type::F32, Value::Uint(number)) => Value::F32(*number as f32),
            (_, Type::F32, Value::Int(number)) => Value::F32(*number as f32),
            (_, Type::F64, Value::Uint(number)) => Value::F64(*number as f64),
            (_, Type::F64, Value::Int(number)) => Value::F64(*number as f64),
            (_, Type::F64, Value::F32(number)) => Value::F64((*number).into()),
            _ => value.clone(),
        })
    }
}

/// Whether every number of one type is exactly a number of another.
fn widens(old: &Type, new: &Type) -> bool {
    match (old, new) {
        (Type::Uint(a), Type::Uint(b) | Type::Int(b)) | (Type::Int(a), Type::Int(b)) => a < b,
        (Type::Uint(bytes) | Type::Int(bytes), Type::F32) => *bytes <= 2,
        (Type::Uint(bytes) | Type::Int(bytes), Type::F64) => *bytes <= 4,
        (Type::F32, Type::F64) => true,
        _ => false,
    }
}
