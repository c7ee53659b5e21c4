//! The macros of `wardian-sdk`, which re-exports them.

mod data;
mod field;
mod members;
mod module;
mod options;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a struct a component, and implements `Default` with its fields' defaults. A struct with no
/// fields is a tag. Doc comments travel with the schema.
///
/// `#[wardian(…)]` takes these:
///
/// | On | Key | Meaning |
/// |---|---|---|
/// | the type | `public = "write"` | The most that other modules may ask for: `none`, `read` (the default) or `write`. |
/// | the type | `of = "health"` | The type is that module's. List only the fields that you use; they are bound by name. |
/// | a field | `default = 100.0` | Any expression of its type. Without it: zero, empty or the first case. |
/// | either | `name = "type"` | A name other than the Rust one. |
/// | a field | `was = "old"` | Its former name, whose stored values it takes. |
/// | the type | `version = 2` | Raise it for a change that needs a migration. |
/// | the type | `former = "Purse"` | It is a past shape of that type, for a migration to read. |
/// | a field | `index` | Lets `find` look entities up by it. |
/// | either | `transient` | It is not saved. |
/// | either | `replicate` | Replicas get it. |
/// | a field | `state` | It never follows an edit of its prefab. |
/// | an event's `u64` field | `origin` | Replicas send the event to the authority, which says here which one did. |
/// | either | `attribute("key")`, `attribute("key" = "value")` | Any other attribute. |
///
/// A flag is refused where it would have no effect.
#[proc_macro_derive(Component, attributes(wardian))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), data::Kind::Component))
}

/// Makes a struct a resource: the world has one value of it, which starts as its default. It is
/// declared as a [`Component`] is.
#[proc_macro_derive(Resource, attributes(wardian))]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), data::Kind::Resource))
}

/// Makes a struct an event. It is declared as a [`Component`] is, except that `public` is one of
/// `none`, `listen` (the default), `send` and `intercept`.
#[proc_macro_derive(Event, attributes(wardian))]
pub fn derive_event(input: TokenStream) -> TokenStream {
    finish(data::derive(&parse_macro_input!(input), data::Kind::Event))
}

/// Lets a struct or enum be the type of a field, and implements `Default`.
///
/// A struct's fields are declared as a [`Component`]'s are. Each case of an enum is bare or holds
/// one value, and the first is the default.
#[proc_macro_derive(Field, attributes(wardian))]
pub fn derive_field(input: TokenStream) -> TokenStream {
    finish(field::derive(&parse_macro_input!(input)))
}

/// Defines a module: `module!(|m| { m.system(…); m.handler(…); });`
///
/// It makes `pub fn module() -> Module` for a game to link, and in a wasm build the exports too.
/// Every component, resource and event that is derived in this Rust module or below it is declared, so put
/// it in the crate's root.
///
/// The manifest, prefabs and assets are those beside `Cargo.toml`; cargo notices when one changes,
/// but not when one is added. A game's own module can start with `folder = "engine",` to take them
/// from a sub-folder, or with `manifest = "…",` to give the manifest's text and have no files.
#[proc_macro]
pub fn module(input: TokenStream) -> TokenStream {
    finish(module::expand(parse_macro_input!(input)))
}

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}
