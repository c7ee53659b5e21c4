//! `wardian build`: from a module's folder to the one file that ships.

mod bindings;
mod c;
mod cargo;
mod component;
mod dependencies;
mod installer;
mod js;
mod python;
mod search;
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;
use wardian_world::content::{Package, printable};

pub use self::search::Search;
use self::toolchain::{TARGETS, Toolchain};
use crate::amounts::size;
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::{Language, PREBUILT};
use crate::sdk;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Where to write the module [default: DIR/NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
pub struct Sources {
    /// The module's folder
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// Look here first for the modules that it depends on; may repeat
    #[arg(long, value_name = "MODS")]
    pub deps: Vec<PathBuf>,
    /// What to compile a crate for; with WASI, its prints go to its log
    #[arg(long, default_value = TARGETS[0], value_parser = TARGETS)]
    pub target: String,
    /// Keep the line tables of Rust or C, so that a fault names files and lines
    #[arg(long)]
    pub debug: bool,
    /// Whether the code that is asked for its types stays out of the cache.
    #[arg(skip)]
    pub skips_cache: bool,
}

pub struct Built {
    pub name: String,
    version: String,
    file: PathBuf,
    size: usize,
    has_code: bool,
}

pub fn run(arguments: &Arguments, console: &mut Console) -> Result<(), Failure> {
    let Built { name, version, file, size: bytes, has_code } =
        build(&arguments.sources, arguments.output.as_deref(), console)?;
    let file = printable(&file.to_string_lossy());
    match console.json {
        true => console.print_json(json!({
            "name": name, "version": version, "file": file, "size": bytes, "code": has_code,
        })),
        false => console.print(&format!("built {name} {version}: {file}, {}", size(bytes))),
    }
    Ok(())
}

pub fn default_output(dir: &Path, manifest: &wardian_world::content::Manifest) -> PathBuf {
    dir.join(format!("{}.wasm", manifest.name))
}

pub fn build(sources: &Sources, output: Option<&Path>, console: &mut Console) -> Result<Built, Failure> {
    let dir = &sources.dir;
    if dir.is_file() {
        return Err(error(dir, "expected a module's folder, found a file").into());
    }
    let package = console.reporting(|problems| Package::from_folder(dir, problems))?;
    let (name, version) = (package.manifest.name.clone(), package.manifest.version.to_string());
    let file = output.map_or_else(|| default_output(dir, &package.manifest), Path::to_owned);
    if file.is_dir() {
        let help = format!("name the file, as in `-o {}`", file.join(format!("{name}.wasm")).display());
        return Err(error(&file, "expected a file to write, found a folder").with_help(help).into());
    }

    if file.is_file() && !is_replaceable(&file, dir)? {
        let problem = error(&file, "the build would replace a file that is no module");
        return Err(problem.with_help("remove it, or name another with `-o`").into());
    }

    // The `src` of one of Terasology's modules is Java.
    let is_java = package.manifest.terasology && !dir.join("Cargo.toml").exists();
    let language = if is_java { Language::Data } else { Language::of(dir, &name)? };
    if !matches!(language, Language::Data | Language::Prebuilt) {
        let search = Search::new(sources, &file, &package.manifest)?;
        dependencies::write_bindings(&package.manifest, language, sources, &search, console)?;
    }
    let code = compile(language, sources, console)?;

    let packed = package.pack(code.as_deref());
    let limit = wardian::Limits::default().module_file;
    if packed.len() > limit {
        let (found, limit) = (packed.len(), size(limit));
        let message = format!("the module would take {found} bytes, and the limit is {limit}");
        return Err(error(dir, message).with_help("make its assets or its code smaller").into());
    }
    files::replace(&file, &packed)?;
    Ok(Built { name, version, file, size: packed.len(), has_code: code.is_some() })
}

/// A module that is called `code` has the name for its output that others have for their input.
fn is_replaceable(file: &Path, dir: &Path) -> Result<bool, Failure> {
    if file == dir.join(PREBUILT) {
        return Ok(Package::from_wasm(PREBUILT, &files::read(file)?, &mut Vec::new()).is_some());
    }
    let is_wasm = |bytes: Vec<u8>| bytes.is_empty() || bytes.starts_with(b"\0asm");
    Ok(files::has_extension(file, "wasm") || is_wasm(files::read(file)?))
}

fn compile(language: Language, sources: &Sources, console: &Console) -> Result<Option<Vec<u8>>, Failure> {
    let dir = &sources.dir;
    Ok(Some(match language {
        Language::Data => return Ok(None),
        Language::Rust => {
            // A crate may have its SDK from anywhere else.
            if files::text(&dir.join("Cargo.toml")).is_some_and(|text| text.contains(sdk::FOLDER)) {
                sdk::unpack(language, dir)?;
            }
            component::wrap_crate(
                cargo::compile(&Toolchain::find(dir, &sources.target, console)?, sources)?,
                dir,
            )?
        }
        Language::Prebuilt => component::wrap_any(&dir.join(PREBUILT))?,
        Language::C => c::compile(sources, console)?,
        Language::Python => python::compile(dir, console)?,
        Language::Js => js::compile(dir, console)?,
    }))
}

/// Shows all that a compiler says or, if an SDK has marked what matters, only that.
fn run_compiler(
    command: &mut Command,
    source: &Path,
    console: &Console,
    advise: fn(&str, &Path) -> Option<String>,
) -> Result<(), Failure> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|why| error(source, format!("the compiler cannot be run: {why}")))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let marked = said.split_once("<<<").and_then(|(_, rest)| rest.split_once(">>>"));
    let said = marked.filter(|_| !output.status.success()).map_or(&*said, |(marked, _)| marked);
    said.lines().for_each(|line| console.note(&printable(&line.replace('\t', "    "))));
    if output.status.success() {
        return Ok(());
    }
    let help = advise(said, source).unwrap_or_else(|| "the reason is above".into());
    Err(error(source, "the module's code does not compile").with_help(help).into())
}
