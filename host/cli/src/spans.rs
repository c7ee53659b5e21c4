//! Where the host's tracing spans go: to standard error with `WARDIAN_LOG`, and to a file with `--trace`.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;
use wardian::Problem;

use crate::console::Console;
use crate::trace::Trace;

const VARIABLE: &str = "WARDIAN_LOG";

pub fn start(trace: Option<Trace>, console: &mut Console) {
    let shown = level(console).map(|level| {
        tracing_subscriber::fmt::layer()
            .with_span_events(FmtSpan::CLOSE)
            .with_timer(tracing_subscriber::fmt::time::uptime())
            .with_target(false)
            .with_writer(std::io::stderr)
            // It would panic in trying to report a closed pipe.
            .log_internal_errors(false)
            .with_filter(level)
    });
    // A transaction may change threads, so it is no slice of one.
    let trace =
        trace.map(|trace| trace.with_filter(filter_fn(|it| it.is_span() && it.name() != "transaction")));
    if shown.is_some() || trace.is_some() {
        tracing_subscriber::registry().with(shown).with(trace).init();
    }
}

fn level(console: &mut Console) -> Option<LevelFilter> {
    let value = std::env::var_os(VARIABLE).filter(|value| !value.is_empty())?;
    let message = format!("expected `off`, `info`, `debug` or `trace`, found `{}`", value.display());
    value.to_string_lossy().parse().map_err(|_| console.report(&Problem::warning(VARIABLE, message))).ok()
}
