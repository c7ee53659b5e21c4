//! Compiles in a second process of the same program, which can be killed and has its own memory.
//!
//! The child first sends its settings' fingerprint, then takes the wasm, and then answers with an
//! artifact or an error. It ends when its input is closed, so also when its parent dies.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;
use std::{env, thread};

use super::artifact::{read_array, read_part, write_part};
use super::{Artifact, Job, Key, fingerprint, worker};
use crate::engine;

const FLAG: &str = "--wardian-compiler";

/// Several times what an interpreter of 20 MB takes.
#[cfg(unix)]
const MEMORY: u64 = 4 << 30;

/// How long a child outlasts its deadline if its parent is there but does not kill it.
const GRACE: Duration = Duration::from_secs(5);

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Has modules compiled in a child process, which is killed at the `compile_time` limit and cannot
/// take all of the machine's memory. Without this, a compile that is too slow fails the load just
/// the same, but goes on in the background until it is done.
///
/// Call it first in `main`. The child is this same program, and there the call does not return.
pub fn isolate_compiler() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == FLAG) {
        let mut number = || arguments.next()?.to_str()?.parse::<u64>().ok();
        let served =
            number().zip(number()).map(|(nans, millis)| serve(nans == 1, Duration::from_millis(millis)));
        process::exit(if matches!(served, Some(Ok(()))) { 0 } else { 1 });
    }
    // On Linux this still names the running program after an update has replaced its file.
    let running =
        Some(PathBuf::from("/proc/self/exe")).filter(|path| cfg!(target_os = "linux") && path.exists());
    if let Some(program) = running.or_else(|| env::current_exe().ok()) {
        PROGRAM.get_or_init(|| program);
    }
}

fn serve(canonical_nans: bool, time: Duration) -> io::Result<()> {
    #[cfg(unix)]
    crate::raw::confine_process(MEMORY);
    let mut output = io::stdout().lock();
    output.write_all(&fingerprint(engine::get(canonical_nans).map_err(io::Error::other)?))?;
    output.flush()?;
    let job = Job { wasm: read_part(&mut io::stdin())?.into(), canonical_nans, time };
    thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1)
    })?;
    let own = job.clone();
    let made = worker::within(time.saturating_add(GRACE), move || Artifact::make(&own));
    match made.unwrap_or_else(|why| Err(worker::explain(why, &job))) {
        Ok(artifact) => output.write_all(&[1]).and_then(|()| artifact.write(&mut output))?,
        Err(message) => output.write_all(&[0]).and_then(|()| write_part(&mut output, message.as_bytes()))?,
    }
    output.flush()
}

/// Gives none if there is no child to be had. Once one has seen the wasm there is an answer, since
/// what killed it must not be tried in the game's own process.
pub(super) fn compile(job: &Job, settings: &Key) -> Option<Result<Artifact, String>> {
    compile_with(Command::new(PROGRAM.get()?), job, settings)
}

fn compile_with(mut command: Command, job: &Job, settings: &Key) -> Option<Result<Artifact, String>> {
    let millis = u64::try_from(job.time.as_millis()).unwrap_or(u64::MAX);
    command.args([FLAG, &u8::from(job.canonical_nans).to_string(), &millis.to_string()]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;

    let (pipes, wasm, settings) = (child.stdin.take().zip(child.stdout.take()), job.wasm.clone(), *settings);
    let answer = worker::within(job.time, move || {
        let (mut input, mut output) = pipes?;
        (read_array(&mut output).ok()? == settings).then(|| exchange(&wasm, &mut input, &mut output))
    });
    let _ = child.kill();
    let status = child.wait().map_or_else(|why| why.to_string(), |status| status.to_string());
    match answer {
        Ok(None) => None,
        Ok(Some(Ok(answer))) => Some(answer),
        Err(RecvTimeoutError::Timeout) => Some(Err(job.too_slow())),
        Ok(Some(Err(_))) | Err(RecvTimeoutError::Disconnected) => Some(Err(format!(
            "the compiler stopped ({status}), most likely for want of memory; make its code smaller"
        ))),
    }
}

fn exchange(
    wasm: &[u8],
    input: &mut impl Write,
    output: &mut impl Read,
) -> io::Result<Result<Artifact, String>> {
    write_part(input, wasm)?;
    match read_array(output)? {
        [1] => Artifact::read(output).map(Ok),
        _ => read_part(output).map(|message| Err(String::from_utf8_lossy(&message).into_owned())),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// The error from a child that is this shell script. `$hello` greets as a real one does.
    fn error(script: &str, time: Duration) -> Option<String> {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, "sh"]).env("hello", format!("printf {}", "k".repeat(32)));
        let job = Job { wasm: vec![0; 1 << 20].into(), canonical_nans: false, time };
        compile_with(shell, &job, &[b'k'; 32]).map(|result| result.err().unwrap())
    }

    #[test]
    fn a_child_is_killed_at_the_deadline() {
        // The answer comes only once the child has been waited for.
        let error = error("$hello; exec sleep 100000", Duration::from_millis(50)).unwrap();
        assert!(error.contains("longer than the limit of 50ms"), "{error}");
    }

    #[test]
    fn what_kills_a_child_is_not_tried_again_in_the_game() {
        let error = error("$hello; exit 3", Duration::MAX).unwrap();
        assert!(error.contains("the compiler stopped"), "{error}");
    }

    #[test]
    fn a_program_that_is_no_compiler_is_done_without() {
        assert_eq!(error("echo Welcome to a game that prints before all else", Duration::MAX), None);
    }
}
