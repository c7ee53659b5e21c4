//! `#[derive(Field)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Result};

use crate::members::{Members, implement_default};
use crate::options::Options;

/// The expressions and bodies that differ between a record and an enum.
struct Parts {
    kind: TokenStream,
    size: TokenStream,
    members: TokenStream,
    initial: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
    /// `load` and `store`, if the type may be fixed.
    leaves: Option<(TokenStream, TokenStream)>,
}

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let Parts { kind, size, members, initial, encode, decode, leaves } = match &input.data {
        Data::Struct(data) if !data.fields.is_empty() => record(&Members::read(&data.fields, &[])?),
        Data::Enum(data) if !data.variants.is_empty() => cases(data)?,
        _ => return Err(Error::new_spanned(ident, "expected a struct with a field, or an enum with a case")),
    };
    let Options { name, doc, .. } = Options::read(ident, &input.attrs, &[])?;
    let (default, sdk) = (implement_default(input, &initial)?, quote!(::wardian_sdk::internal));
    let leaves = leaves.map(|(load, store)| {
        quote! {
            #[inline(always)]
            fn load(columns: &[u8], at: &mut #sdk::Place) -> Self {
                #load
            }

            #[inline(always)]
            fn store(&self, columns: &mut [u8], at: &mut #sdk::Place) {
                #store
            }
        }
    });
    Ok(quote! {
        #default

        #[automatically_derived]
        #[allow(unused_variables)]
        impl ::wardian_sdk::Field for #ident {
            const SIZE: ::core::option::Option<usize> = #size;

            fn declare(definitions: &mut #sdk::Definitions) -> ::std::string::String {
                definitions.define::<Self>(#name, #sdk::abi::DefinitionKind::#kind, #doc, |definitions| #members)
            }

            #[inline]
            fn initial() -> Self {
                ::core::default::Default::default()
            }

            fn encode(&self, out: &mut ::std::vec::Vec<u8>) {
                #encode
            }

            fn decode(bytes: &mut &[u8]) -> Self {
                #decode
            }

            #leaves
        }
    })
}

fn record(members: &Members) -> Parts {
    let (fields, sizes, field) = (&members.idents, members.sizes(), quote!(::wardian_sdk::Field));
    Parts {
        kind: quote!(Record),
        size: quote!(::wardian_sdk::internal::record_size(#sizes)),
        members: members.declarations(),
        initial: members.initial(),
        encode: quote!(#(#field::encode(&self.#fields, out);)*),
        decode: quote!(Self { #(#fields: #field::decode(bytes)),* }),
        leaves: Some((
            quote!(Self { #(#fields: #field::load(columns, at)),* }),
            quote!(#(#field::store(&self.#fields, columns, at);)*),
        )),
    }
}

fn cases(data: &DataEnum) -> Result<Parts> {
    let (field, sdk) = (quote!(::wardian_sdk::Field), quote!(::wardian_sdk::internal));
    let (mut members, mut numbers, mut encoders, mut decoders) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (case, number) in data.variants.iter().zip(0u32..) {
        let ident = &case.ident;
        let Options { name, doc, .. } = Options::read(ident, &case.attrs, &[])?;
        numbers.push(quote!(Self::#ident { .. } => #number));
        match &case.fields {
            Fields::Unit => {
                members.push(
                    quote!(#sdk::abi::Field { doc: #doc.into(), ..#sdk::abi::Field::plain(#name, "") }),
                );
                decoders.push(quote!(#number => Self::#ident));
            }
            Fields::Unnamed(values) if values.unnamed.len() == 1 => {
                let (ty, none) = (&values.unnamed[0].ty, quote!(::core::option::Option::None));
                members.push(quote!(#sdk::declare_field::<#ty>(definitions, #name, #none, &[], #doc)));
                encoders.push(quote!(Self::#ident(value) => #field::encode(value, out)));
                decoders.push(quote!(#number => Self::#ident(#field::decode(bytes))));
            }
            other => {
                let message = "a case holds at most one value; put these in a struct with `#[derive(Field)]`";
                return Err(Error::new_spanned(other, message));
            }
        }
    }
    let first = &data.variants[0].ident;
    let initial = match data.variants[0].fields {
        Fields::Unit => quote!(Self::#first),
        _ => quote!(Self::#first(#field::initial())),
    };
    let number = quote!(&match self { #(#numbers),* });
    let case_of = |number| quote!(match #number { #(#decoders,)* _ => ::core::default::Default::default() });
    let is_fixed = encoders.is_empty();
    Ok(Parts {
        kind: quote!(Enum),
        size: if is_fixed { quote!(<u32 as #field>::SIZE) } else { quote!(::core::option::Option::None) },
        members: quote!(::std::vec![#(#members),*]),
        initial,
        encode: quote! {
            #field::encode(#number, out);
            #[allow(unreachable_patterns)]
            match self { #(#encoders,)* _ => {} }
        },
        decode: case_of(quote!(<u32 as #field>::decode(bytes))),
        leaves: is_fixed.then(|| {
            (case_of(quote!(<u32 as #field>::load(columns, at))), quote!(#field::store(#number, columns, at)))
        }),
    })
}
