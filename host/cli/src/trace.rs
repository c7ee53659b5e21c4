//! `--trace`: the host's spans in the Trace Event format, which Perfetto opens.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use serde_json::{Map, Value as Json, json};
use tracing::field::{Field, Visit};
use tracing::{Subscriber, span};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;
use wardian::Problem;

use crate::console::Failure;
use crate::files;

/// As an array, the format may lack its end. So a run that is killed leaves a profile too.
const START: &str = r#"[{"name":"process_name","ph":"M","pid":1,"args":{"name":"wardian"}}"#;
/// About 200 MB, which a browser still opens.
const MAX_EVENTS: u64 = 2_000_000;

static THREADS: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static THREAD: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

#[derive(Clone)]
pub struct Trace(Arc<Mutex<Output>>, Instant);

struct Output {
    path: PathBuf,
    file: io::Result<BufWriter<File>>,
    events: u64,
}

/// What is kept of a span until it ends.
struct Slice(Instant, Map<String, Json>);

impl Visit for Slice {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.1.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.1.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl Trace {
    pub fn create(path: &Path) -> Result<Self, Failure> {
        let mut file = BufWriter::new(files::create_over(path, "profile", START.as_bytes())?);
        let output =
            Output { path: path.into(), file: file.write_all(START.as_bytes()).map(|()| file), events: 0 };
        Ok(Self(Arc::new(Mutex::new(output)), Instant::now()))
    }

    fn write(&self, event: &Json, ends_tick: bool) {
        let Output { file, events, .. } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *events += 1;
        if let Ok(out) = file
            && *events <= MAX_EVENTS
            && let Err(why) = out
                .write_all(format!(",\n{event}").as_bytes())
                .and_then(|()| if ends_tick { out.flush() } else { Ok(()) })
        {
            *file = Err(why);
        }
    }

    /// Ends the file, and says what is wrong with it.
    pub fn finish(self) -> Option<Problem> {
        let Output { path, file, events } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = std::mem::replace(file, Err(io::ErrorKind::BrokenPipe.into()));
        if let Err(why) = file.and_then(|mut out| out.write_all(b"]\n").and_then(|()| out.flush())) {
            return Some(files::error(path, format!("it cannot be written: {why}")));
        }
        let cut =
            format!("the profile has only the first {MAX_EVENTS} of {events} events; run fewer `--ticks`");
        (*events > MAX_EVENTS).then(|| Problem::warning(path.to_string_lossy(), cut))
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Trace {
    fn on_new_span(&self, attributes: &span::Attributes, id: &span::Id, context: Context<S>) {
        let mut slice = Slice(Instant::now(), Map::new());
        attributes.record(&mut slice);
        context
            .span(id)
            .into_iter()
            .zip([slice])
            .for_each(|(span, slice)| span.extensions_mut().insert(slice));
    }

    fn on_exit(&self, id: &span::Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let Some(Slice(start, mut args)) = span.extensions_mut().remove() else { return };
        let [ts, dur] = [start - self.1, start.elapsed()].map(|time| time.as_nanos() as f64 / 1000.0);
        if THREAD.get() == 0 {
            THREAD.set(THREADS.fetch_add(1, Ordering::Relaxed));
            let args = json!({ "name": thread::current().name().unwrap_or("worker") });
            self.write(
                &json!({ "name": "thread_name", "ph": "M", "pid": 1, "tid": THREAD.get(), "args": args }),
                false,
            );
        }
        let (name, kind) = (args.remove("name").unwrap_or_else(|| span.name().into()), span.name());
        let event = json!({ "name": name, "cat": kind, "ph": "X", "ts": ts, "dur": dur, "pid": 1, "tid": THREAD.get(), "args": args });
        self.write(&event, kind == "tick");
    }
}
