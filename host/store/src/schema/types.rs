//! Field types, and the strings that name them.

use super::{Definition, MAX_DEPTH};

/// The type of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// True or false.
    Bool,
    /// An unsigned integer of so many bytes.
    Uint(u8),
    /// A signed integer of so many bytes.
    Int(u8),
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// UTF-8 text.
    String,
    /// Raw bytes.
    Bytes,
    /// A reference to an entity, which may dangle.
    Entity,
    /// An entity that is part of this one.
    OwnedEntity,
    /// A reference to a prefab.
    Prefab,
    /// A value or none.
    Option(Box<Type>),
    /// Exactly so many values.
    Array(Box<Type>, u32),
    /// Any number of values.
    List(Box<Type>),
    /// Distinct keys and their values, in the order of insertion.
    Map(Box<Type>, Box<Type>),
    /// A record or an enum, by its index among the schema's definitions.
    Named(usize),
}

const SCALARS: &[(&str, Type)] = &[
    ("bool", Type::Bool),
    ("u8", Type::Uint(1)),
    ("u16", Type::Uint(2)),
    ("u32", Type::Uint(4)),
    ("u64", Type::Uint(8)),
    ("u128", Type::Uint(16)),
    ("i8", Type::Int(1)),
    ("i16", Type::Int(2)),
    ("i32", Type::Int(4)),
    ("i64", Type::Int(8)),
    ("i128", Type::Int(16)),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("string", Type::String),
    ("bytes", Type::Bytes),
    ("entity", Type::Entity),
    ("owned-entity", Type::OwnedEntity),
    ("prefab", Type::Prefab),
];

impl Type {
    /// Reads a type such as `map<string, list<entity>>`. `find` gives the index of a definition.
    /// A definition called `Entity` hides the built-in only when spelt exactly so.
    pub(super) fn parse(text: &str, find: &dyn Fn(&str) -> Option<usize>) -> Result<Self, String> {
        let mut parser = Parser { rest: text, find };
        let ty = parser.parse(0)?;
        match parser.rest.trim() {
            "" => Ok(ty),
            _ => Err("expected the type to end, found more text".into()),
        }
    }

    /// The string that names this type.
    pub fn spelling(&self, definitions: &[Definition]) -> String {
        let of = |ty: &Self| ty.spelling(definitions);
        match self {
            Self::Option(ty) => format!("option<{}>", of(ty)),
            Self::List(ty) => format!("list<{}>", of(ty)),
            Self::Array(ty, len) => format!("array<{}, {len}>", of(ty)),
            Self::Map(key, value) => format!("map<{}, {}>", of(key), of(value)),
            Self::Named(index) => definitions[*index].name.clone(),
            scalar => SCALARS.iter().find(|(_, ty)| ty == scalar).map_or("", |(name, _)| name).into(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    find: &'a dyn Fn(&str) -> Option<usize>,
}

impl<'a> Parser<'a> {
    fn parse(&mut self, depth: usize) -> Result<Type, String> {
        if depth > MAX_DEPTH {
            return Err(format!("the type nests deeper than the limit of {MAX_DEPTH}"));
        }
        let word = self.word();
        if !self.eat('<') {
            let scalar = || SCALARS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
            let found = (self.find)(word).map(Type::Named).or_else(|| scalar().map(|(_, ty)| ty.clone()));
            return found.ok_or_else(|| unknown(word));
        }
        let first = Box::new(self.parse(depth + 1)?);
        let ty = match word.to_ascii_lowercase().as_str() {
            "option" => Type::Option(first),
            "list" => Type::List(first),
            "map" => {
                self.expect(',')?;
                Type::Map(first, Box::new(self.parse(depth + 1)?))
            }
            "array" => {
                self.expect(',')?;
                let len = self.word().parse().ok().filter(|len| *len > 0);
                Type::Array(first, len.ok_or("expected a length of 1 or more, as in `array<f32, 3>`")?)
            }
            _ => return Err(unknown(word)),
        };
        self.expect('>')?;
        Ok(ty)
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || "<>,".contains(c)).unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        self.rest = rest;
        word
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(format!("expected `{mark}` in the type")) }
    }
}

fn unknown(word: &str) -> String {
    format!(
        "unknown type `{}`; expected bool, u8 to u128, i8 to i128, f32, f64, string, bytes, entity, \
         owned-entity, prefab, option<T>, list<T>, array<T, N> or map<K, V>; if it is spelt right, the module {}",
        super::excerpt(word),
        wardian_abi::NEEDS_NEWER
    )
}
