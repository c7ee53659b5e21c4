//! `WARDIAN_LOG`: the host's tracing spans on standard error.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::format::FmtSpan;
use wardian::Problem;

use crate::console::Console;

const VARIABLE: &str = "WARDIAN_LOG";

pub fn show_if_asked(console: &mut Console) {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else { return };
    let Ok(level) = value.to_string_lossy().parse::<LevelFilter>() else {
        let message = format!("expected `off`, `info`, `debug` or `trace`, found `{}`", value.display());
        return console.report(&Problem::warning(VARIABLE, message));
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::CLOSE)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_target(false)
        .with_writer(std::io::stderr)
        // It would panic in trying to report a closed pipe.
        .log_internal_errors(false)
        .init();
}
