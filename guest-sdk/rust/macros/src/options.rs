//! `#[wardian(…)]` and doc comments.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitInt, LitStr, Meta, Result, Token, parenthesized};

/// What is said about one type, field or case.
#[derive(Default)]
pub struct Options {
    pub name: String,
    pub doc: String,
    pub of: Option<String>,
    /// Whether it is a past shape of the type `name`, which only a migration uses.
    pub is_former: bool,
    pub public: Option<LitStr>,
    pub default: Option<Expr>,
    attributes: Vec<(String, String)>,
}

impl Options {
    /// `keys` are those that this place takes, beside `name`.
    pub fn read(ident: &Ident, attrs: &[Attribute], keys: &[&str]) -> Result<Self> {
        let doc = attrs.iter().filter_map(doc_line).collect::<Vec<_>>().join("\n");
        let mut options = Self { name: ident.unraw().to_string(), doc, ..Self::default() };
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("wardian")) {
            attr.parse_nested_meta(|meta| options.read_one(&meta, keys))?;
        }
        Ok(options)
    }

    fn read_one(&mut self, meta: &ParseNestedMeta, keys: &[&str]) -> Result<()> {
        let allowed = [&["name"], keys].concat();
        let Some(key) = allowed.iter().find(|key| meta.path.is_ident(key)) else {
            return Err(meta.error(format!("expected one of these here: `{}`", allowed.join("`, `"))));
        };
        let text = || meta.value()?.parse::<LitStr>();
        match *key {
            "name" => self.name = text()?.value(),
            "of" => self.of = Some(text()?.value()),
            "former" => (self.name, self.is_former) = (text()?.value(), true),
            "version" => {
                let version = meta.value()?.parse::<LitInt>()?.base10_parse::<u32>()?;
                self.attributes.push(("version".into(), version.to_string()));
            }
            "was" => self.attributes.push(("was".into(), text()?.value())),
            "default" => self.default = Some(meta.value()?.parse()?),
            "public" => self.attributes.push(("public".into(), self.public.insert(text()?).value())),
            "attribute" => {
                let inner;
                parenthesized!(inner in meta.input);
                let key = inner.parse::<LitStr>()?.value();
                let value =
                    inner.parse::<Option<Token![=]>>()?.map(|_| inner.parse::<LitStr>()).transpose()?;
                self.attributes.push((key, value.map(|value| value.value()).unwrap_or_default()));
            }
            flag => self.attributes.push((flag.into(), String::new())),
        }
        Ok(())
    }

    /// A slice of key and value pairs.
    pub fn attributes(&self) -> TokenStream {
        let pairs = self.attributes.iter().map(|(key, value)| quote!((#key, #value)));
        quote!(&[#(#pairs),*])
    }
}

fn doc_line(attr: &Attribute) -> Option<String> {
    let Meta::NameValue(pair) = &attr.meta else { return None };
    let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &pair.value else { return None };
    let line = pair.path.is_ident("doc").then(|| line.value())?;
    Some(line.strip_prefix(' ').unwrap_or(&line).into())
}
