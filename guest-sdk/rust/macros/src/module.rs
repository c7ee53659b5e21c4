//! `module!`.

use std::io;
use std::path::{Path, PathBuf};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Ident, LitStr, Result, Token};

const MANIFEST: &str = "module.toml";
const FOLDERS: [&str; 5] = ["prefabs", "scenes", "deltas", "overrides", "assets"];

pub struct Input {
    source: Source,
    define: Expr,
}

enum Source {
    /// Relative to the crate's.
    Folder(String),
    Manifest(Box<Expr>),
}

impl Parse for Input {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut source = Source::Folder(String::new());
        if input.peek(Ident) && input.peek2(Token![=]) {
            let (key, _): (Ident, Token![=]) = (input.parse()?, input.parse()?);
            source = match key.to_string().as_str() {
                "folder" => Source::Folder(input.parse::<LitStr>()?.value()),
                "manifest" => Source::Manifest(input.parse()?),
                _ => return Err(Error::new_spanned(key, "expected `folder` or `manifest`")),
            };
            input.parse::<Token![,]>()?;
        }
        let define = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { source, define })
    }
}

pub fn expand(Input { source, define }: Input) -> Result<TokenStream> {
    let files = match source {
        Source::Manifest(text) => vec![quote!((#MANIFEST, ::core::primitive::str::as_bytes(#text)))],
        Source::Folder(folder) => {
            let root = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(folder);
            let unreadable = |why| Error::new(Span::call_site(), format!("in `{}`: {why}", root.display()));
            let include = |path: &String| {
                let file = root.join(path).to_string_lossy().into_owned();
                quote!((#path, ::core::include_bytes!(#file)))
            };
            files_of(&root).map_err(unreadable)?.iter().map(include).collect()
        }
    };
    let sdk = quote!(::wardian_sdk::internal);
    Ok(quote! {
        /// This module, for a game to link in as a native one.
        pub fn module() -> ::wardian_sdk::Module {
            // `wardian build` puts the files where the host can read them without running anything.
            #[cfg(target_arch = "wasm32")]
            let files: &[(&str, &[u8])] = &[];
            #[cfg(not(target_arch = "wasm32"))]
            let files: &[(&str, &[u8])] = &[#(#files),*];
            ::wardian_sdk::Module::assemble(::core::option::Option::Some(::core::module_path!()), files, #define)
        }

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Definition;

            impl #sdk::Define for Definition {
                fn module() -> ::wardian_sdk::Module {
                    module()
                }
            }

            type Exports = #sdk::Exports<Definition>;
            #sdk::abi::bindings::export!(Exports with_types_in #sdk::abi::bindings);
        };
    })
}

/// The paths of a module's files, relative to its folder and with `/`.
fn files_of(root: &Path) -> io::Result<Vec<String>> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let is_wanted = match folder.as_str() {
                "" => FOLDERS.iter().chain([&MANIFEST]).any(|wanted| name.eq_ignore_ascii_case(wanted)),
                _ => !name.starts_with('.'),
            };
            let path = format!("{folder}{name}");
            match root.join(&path).is_dir() {
                true if is_wanted => folders.push(path + "/"),
                false if is_wanted => files.push(path),
                _ => {}
            }
        }
    }
    if !files.iter().any(|path| path.eq_ignore_ascii_case(MANIFEST)) {
        return Err(io::Error::other(format!("expected a `{MANIFEST}` with the module's name and version")));
    }
    files.sort();
    Ok(files)
}
