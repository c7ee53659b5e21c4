//! Acting on types that a module, or the game, was not compiled against.

use wardian_abi::{self as abi, CommandOp, SchemaKind};

use crate::{Bytes, Cx, Entity, Error, ErrorKind, Field, Map, Prefab, Result, Target};

/// A component, resource or event type of any loaded module. Keep its name, and not this, from one
/// tick to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(#[doc(hidden)] pub u32);

/// A type as its owner declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema(#[doc(hidden)] pub abi::Schema);

/// A field of a [`Schema`] or of one of its records, or a case of one of its enums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member<'a>(&'a abi::Field);

/// A value of any type.
#[derive(Field, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An option.
    Option(Option<Box<Value>>),
    /// A bool.
    Bool(bool),
    /// An unsigned integer of any width.
    Uint(u128),
    /// A signed integer of any width.
    Int(i128),
    /// An `f32` or `f64`.
    Float(f64),
    /// A string.
    String(String),
    /// Bytes.
    Bytes(Bytes),
    /// An entity, owned or not.
    Entity(Entity),
    /// A prefab.
    Prefab(Prefab),
    /// A list or an array.
    List(Vec<Value>),
    /// A map.
    Map(Map<Value, Value>),
    /// A record, or a whole component, by its fields' names.
    Record(Map<String, Value>),
    /// A value of an enum.
    Case(Case),
}

/// A [`Value`] of an enum.
#[derive(Field, Clone, Debug, PartialEq)]
pub struct Case {
    /// The case's name.
    pub name: String,
    /// What it carries.
    pub data: Option<Box<Value>>,
}

impl Value {
    /// A field of a record.
    pub fn field(&self, name: &str) -> Option<&Self> {
        if let Self::Record(fields) = self { fields.get(name) } else { None }
    }
}

fn attribute<'a>(attributes: &'a [abi::Attribute], key: &str) -> Option<&'a str> {
    attributes.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
}

impl Schema {
    /// `module:Name`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether entities can have it, unlike a resource or an event.
    pub fn is_component(&self) -> bool {
        self.0.kind == SchemaKind::Component as u32
    }

    /// Whether the world has one value of it.
    pub fn is_resource(&self) -> bool {
        self.0.kind == SchemaKind::Resource as u32
    }

    /// The value of an attribute of the type. A flag's is empty.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        attribute(&self.0.attributes, key)
    }

    /// Its fields, in order.
    pub fn fields(&self) -> impl Iterator<Item = Member<'_>> {
        self.0.fields.iter().map(Member)
    }

    /// The fields of a record, or the cases of an enum, that its fields' types name.
    pub fn members_of(&self, name: &str) -> impl Iterator<Item = Member<'_>> + use<'_> {
        let found = self.0.definitions.iter().find(|definition| definition.name == name);
        found.into_iter().flat_map(|definition| definition.members.iter().map(Member))
    }
}

impl<'a> Member<'a> {
    /// Its name.
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    /// Its type, such as `list<entity>`. Empty for a case that carries nothing.
    pub fn type_name(self) -> &'a str {
        &self.0.type_
    }

    /// The value of one of its attributes. A flag's is empty.
    pub fn attribute(self, key: &str) -> Option<&'a str> {
        attribute(&self.0.attributes, key)
    }
}

impl Cx<'_> {
    /// Every loaded type, in load order.
    pub fn types(&mut self) -> Vec<Type> {
        self.settle().host.types().into_iter().map(Type).collect()
    }

    /// The type called `module:Name`.
    pub fn find_type(&mut self, name: &str) -> Option<Type> {
        self.settle().host.find_type(name).map(Type)
    }

    /// A type's name, fields and attributes.
    pub fn schema(&mut self, ty: Type) -> Schema {
        Schema(self.settle().host.schema_of(ty.0))
    }

    /// The components of an entity or a prefab, enabled or not, or the world's resources. They are
    /// ordered by name. Those that the module may not read are left out.
    pub fn components_of(&mut self, target: impl Into<Target>) -> Vec<Type> {
        self.settle().host.components_of(target.into().to_bits()).into_iter().map(Type).collect()
    }

    /// A target's component or resource, if it has one.
    pub fn value(&mut self, target: impl Into<Target>, ty: Type) -> Option<Value> {
        self.settle()
            .ask(|host| host.get_value(target.into().to_bits(), ty.0))
            .map(|bytes| Value::decode(&mut &bytes[..]))
    }

    /// Whether a target has a component and has not disabled it, as [`With`](crate::With) asks.
    pub fn has_enabled(&mut self, target: impl Into<Target>, ty: Type) -> bool {
        let target = target.into().to_bits();
        self.settle().ask(|host| Ok(host.get(target, ty.0)?.is_some() && host.is_enabled(target, ty.0)?))
    }

    /// Whether two targets both lack a component, or have the same bits in every field of it.
    pub fn have_equal(&mut self, a: impl Into<Target>, b: impl Into<Target>, ty: Type) -> bool {
        let [a, b] = [a.into(), b.into()].map(Target::to_bits);
        self.settle().ask(|host| Ok(host.get(a, ty.0)? == host.get(b, ty.0)?))
    }

    /// Gives an entity the value of a component that another entity, or a prefab, has.
    pub fn copy(&mut self, from: impl Into<Target>, to: impl Into<Target>, ty: Type) -> Result<()> {
        let Some(row) = self.settle().host.get(from.into().to_bits(), ty.0)? else {
            let message = format!("there is no `{}` to copy", self.schema(ty).name());
            return Err(Error::of_kind(ErrorKind::NoComponent, message));
        };
        self.at_once(|commands| commands.put(CommandOp::Set, to.into(), ty.0, |out| out.extend(row)))
    }
}
