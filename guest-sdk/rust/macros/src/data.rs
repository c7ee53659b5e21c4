//! `#[derive(Component)]`, `#[derive(Resource)]` and `#[derive(Event)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

use crate::members::{Members, implement_default};
use crate::options::Options;

pub enum Kind {
    Component,
    Resource,
    Event,
}

pub fn derive(input: &DeriveInput, kind: Kind) -> Result<TokenStream> {
    let ident = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            ident,
            "expected a struct; an enum can be one of its fields, with `#[derive(Field)]`",
        ));
    };
    let of_data = ["none", "read", "write"];
    let (kind, levels, flags): (_, &[_], &[_]) = match kind {
        Kind::Component => (quote!(Component), &of_data, &["replicate", "index", "state"]),
        Kind::Resource => (quote!(Resource), &of_data, &["replicate"]),
        Kind::Event => (quote!(Event), &["none", "listen", "send", "intercept"], &["origin"]),
    };
    let keys = ["of", "public", "version", "former", "transient", "replicate", "attribute"];
    let options = Options::read(ident, &input.attrs, &keys)?;
    if let Some(public) = options.public.as_ref().filter(|public| !levels.contains(&public.value().as_str()))
    {
        return Err(Error::new_spanned(public, format!("expected one of `{}`", levels.join("`, `"))));
    }
    let name = options.of.as_ref().map_or(options.name.clone(), |owner| format!("{owner}:{}", options.name));
    let (doc, attributes) = (&options.doc, options.attributes());

    let members = Members::read(&data.fields, flags)?;
    let default = implement_default(input, &members.initial())?;
    let (fields, sizes, declarations) = (&members.idents, members.sizes(), members.declarations());
    let sdk = quote!(::wardian_sdk::internal);
    let registration = (!options.is_former).then(|| {
        quote! {
            #sdk::inventory::submit! {
                #sdk::Registered { path: ::core::module_path!(), name: #name, info: #sdk::TypeInfo::of::<#ident>() }
            }
        }
    });
    Ok(quote! {
        #default

        #[automatically_derived]
        impl ::wardian_sdk::#kind for #ident {
            const IS_DERIVED: () = ();
        }

        #[automatically_derived]
        #[allow(unused_variables, unused_mut)]
        impl ::wardian_sdk::Data for #ident {
            const NAME: &'static str = #name;
            const KIND: #sdk::abi::SchemaKind = #sdk::abi::SchemaKind::#kind;
            const ATTRIBUTES: &'static [(&'static str, &'static str)] = #attributes;
            const DOC: &'static str = #doc;
            const FIELDS: &'static [&'static str] = &[#(::core::stringify!(#fields)),*];
            const SIZES: &'static [::core::option::Option<usize>] = #sizes;

            fn fields(definitions: &mut #sdk::Definitions) -> ::std::vec::Vec<#sdk::abi::Field> {
                #declarations
            }

            #[inline(always)]
            fn read(columns: &[u8], mut at: #sdk::Place, chunks: &mut &[u8]) -> Self {
                Self { #(#fields: #sdk::read_field(columns, &mut at, chunks)),* }
            }

            #[inline(always)]
            fn write(&self, columns: &mut [u8], mut at: #sdk::Place, chunks: &mut ::std::vec::Vec<u8>) {
                #(#sdk::write_field(&self.#fields, columns, &mut at, chunks);)*
            }
        }

        #registration
    })
}
