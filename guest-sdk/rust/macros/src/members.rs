//! The fields of a struct, whether it is a component, an event or a record.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Expr, ExprLit, Fields, Ident, Lit, Result, Type};

use crate::options::Options;

pub struct Members<'a> {
    pub idents: Vec<&'a Ident>,
    pub types: Vec<&'a Type>,
    options: Vec<Options>,
}

impl<'a> Members<'a> {
    /// `flags` are those that the host heeds here, beside `transient`.
    pub fn read(fields: &'a Fields, flags: &[&str]) -> Result<Self> {
        let keys = [&["default", "was", "transient", "attribute"], flags].concat();
        let mut members = Self { idents: Vec::new(), types: Vec::new(), options: Vec::new() };
        for field in fields {
            let unnamed =
                || Error::new_spanned(field, "name this field: prefabs and other modules find it by name");
            let ident = field.ident.as_ref().ok_or_else(unnamed)?;
            members.options.push(Options::read(ident, &field.attrs, &keys)?);
            members.idents.push(ident);
            members.types.push(&field.ty);
        }
        Ok(members)
    }

    fn defaults(&self) -> impl Iterator<Item = Option<TokenStream>> {
        self.options.iter().map(|options| match options.default.as_ref()? {
            text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => {
                Some(quote!(::core::convert::From::from(#text)))
            }
            value => Some(quote!(#value)),
        })
    }

    /// A slice of each field's fixed size.
    pub fn sizes(&self) -> TokenStream {
        let sizes =
            self.types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as ::wardian_sdk::Field>::SIZE));
        quote!(&[#(#sizes),*])
    }

    /// A vector of the fields' declarations, given `definitions`.
    pub fn declarations(&self) -> TokenStream {
        let fields = self.types.iter().zip(&self.options).zip(self.defaults()).map(|((ty, options), default)| {
            let (name, doc, attributes) = (&options.name, &options.doc, options.attributes());
            let default =
                default.map_or(quote!(::core::option::Option::None), |value| quote!(::core::option::Option::Some(#value)));
            quote!(::wardian_sdk::internal::declare_field::<#ty>(definitions, #name, #default, #attributes, #doc))
        });
        quote!(::std::vec![#(#fields),*])
    }

    /// The struct with every field at its default.
    pub fn initial(&self) -> TokenStream {
        let idents = &self.idents;
        let values =
            self.defaults().map(|default| default.unwrap_or(quote!(::wardian_sdk::Field::initial())));
        quote!(Self { #(#idents: #values),* })
    }
}

/// The `Default` that every derive gives, after checking that the type can have a schema.
pub fn implement_default(input: &DeriveInput, value: &TokenStream) -> Result<TokenStream> {
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a type with parameters cannot have a schema"));
    }
    let ident = &input.ident;
    Ok(quote! {
        #[automatically_derived]
        impl ::core::default::Default for #ident {
            #[inline]
            fn default() -> Self {
                #value
            }
        }
    })
}
