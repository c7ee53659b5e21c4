//! Compiles a module's C files, with the SDK's, by Zig's clang.

use std::path::{Path, PathBuf};
use std::process::Command;

use wardian_store::Schema;
use wardian_world::content::suggest;

use super::installer::{answer, from_pypi, is_like};
use super::{Sources, component, dependencies};
use crate::console::{Console, Failure};
use crate::files::{self, error};
use crate::language::Language;
use crate::sdk;

const ZIG: &str = "0.17.1";
const FLAGS: [&str; 11] = [
    "--target=wasm32-wasi",
    "-mexec-model=reactor",
    "-std=gnu23",
    "-O2",
    "-msimd128",
    // So that `sqrtf` is one instruction, and its loop can be vectorised.
    "-fno-math-errno",
    "-Wall",
    "-Wextra",
    "-fmacro-backtrace-limit=1",
    // Zig would define it, and `assert` would do nothing.
    "-UNDEBUG",
    "-Wl,-z,stack-size=1048576",
];

pub fn compile(
    sources @ Sources { dir, debug, .. }: &Sources,
    console: &Console,
) -> Result<Vec<u8>, Failure> {
    let (source, mut zig) = (dir.join("src"), Command::new(find_zig(dir, console)?));
    let (sdk, output) = (sdk::unpack(Language::C, dir)?, Path::new(sdk::FOLDER).join("core.wasm"));
    let of_sdk = sdk::files_of(Language::C).map(|(path, _)| Path::new(sdk::FOLDER).join(path));
    let own =
        files::below(&source).into_iter().filter_map(|file| Some(file.strip_prefix(dir).ok()?.to_owned()));
    zig.current_dir(dir).arg("cc").args(FLAGS).arg("-g").arg("-Isrc").arg("-I").arg(sdk.join("include"));
    zig.args(of_sdk.chain(own).filter(|file| files::has_extension(file, "c"))).arg("-o").arg(&output);
    // Otherwise the paths in it would tell players the author's user name.
    zig.arg("-fdebug-compilation-dir=.");
    super::run_compiler(&mut zig, &source, console, advise)?;

    let core = component::stripped(&files::read(&dir.join(output))?, *debug);
    let code = component::wrap_bare(core).map_err(|why| {
        error(&source, format!("the compiled code cannot become a wasm component: {why}"))
            .with_help("look for a function that is declared, and defined nowhere")
    })?;
    // The macros only note their arguments, and it takes a run to find what is wrong with them.
    for declared in dependencies::describe(&code, sources).map_err(|why| error(&source, why))? {
        Schema::new("module", declared).map_err(|why| error(&source, why.to_string()))?;
    }
    Ok(code)
}

/// Clang names what the macros make of an unknown type, which its author never typed.
fn advise(said: &str, source: &Path) -> Option<String> {
    let (unknown, _) = said.split_once("undeclared identifier 'wd_type_")?.1.split_once('\'')?;
    let code: String = files::below(source).iter().filter_map(|file| files::text(file)).collect();
    let declared = code.split("WD_").filter_map(|call| {
        let (kind, arguments) = call.split_once('(')?;
        let is_type = ["COMPONENT", "EVENT", "RESOURCE", "DEFINE_"].contains(&kind);
        Some(arguments.split_once(',').filter(|_| is_type)?.0.trim())
    });
    Some(match suggest(unknown, declared).filter(|near| *near != unknown) {
        Some(near) => format!("no type `{unknown}` is declared; did you mean `{near}`?"),
        None => {
            format!("declare `{unknown}` before its first use, or include its module's header from `deps/`")
        }
    })
}

fn find_zig(dir: &Path, console: &Console) -> Result<PathBuf, Failure> {
    if answer("zig", &["version"]).is_some_and(|found| is_like(&found, ZIG)) {
        return Ok("zig".into());
    }
    let folder = from_pypi("ziglang", ZIG, console).map_err(|why| {
        error(dir, format!("found no Zig {ZIG} to compile C with, and {why}"))
            .with_help(format!("put `zig` {ZIG} on your path, or install Python 3 with pip and build again"))
    })?;
    Ok(folder.join("ziglang/zig"))
}
