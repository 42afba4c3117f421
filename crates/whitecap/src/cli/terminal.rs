//! Messages and progress bars. They go to standard error, in colour and with bars only on a terminal.

use crate::develop::PICTURE;
use crate::error::Failure;
use anstyle::{AnsiColor, Style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter, Log, Metadata, Record};
use std::sync::{LazyLock, OnceLock};
use whitecap_scene::{Diagnostic, Severity};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static LEVEL: OnceLock<LevelFilter> = OnceLock::new();

pub fn start(level: LevelFilter) {
    LEVEL.get_or_init(|| level);
    log::set_max_level(level.max(LevelFilter::Warn));
    log::set_logger(&Logger).expect("the program starts once");
}

/// From here on, the reference integrator describes every bounce.
pub fn trace_paths() {
    log::set_max_level(LevelFilter::Trace);
}

pub fn shows(level: Level) -> bool {
    LEVEL.get().is_some_and(|&chosen| level <= chosen)
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        shows(metadata.level()) || metadata.target() == PICTURE || metadata.level() == Level::Trace
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            show_message(record.level(), record.args());
        }
    }

    fn flush(&self) {}
}

fn show(text: impl std::fmt::Display) {
    BARS.suspend(|| anstream::eprintln!("{text}"));
}

fn show_message(level: Level, message: impl std::fmt::Display) {
    let (label, style) = match level {
        Level::Error => ("error: ", AnsiColor::BrightRed.on_default().bold()),
        Level::Warn => ("warning: ", AnsiColor::Yellow.on_default().bold()),
        Level::Info | Level::Trace => ("", Style::new()),
        Level::Debug => ("verbose: ", Style::new().dimmed()),
    };
    show(format_args!("{style}{label}{style:#}{message}"));
}

pub fn show_diagnostics(diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics {
        let shown = match diagnostic.severity {
            Severity::Note => shows(Level::Info),
            Severity::Warning => shows(Level::Warn),
            Severity::Substitution | Severity::Error => true,
        };
        if shown {
            show(diagnostic.render(true));
        }
    }
}

pub fn show_failure(failure: &Failure) {
    match failure {
        Failure::Scene(error) => show_diagnostics(&error.diagnostics),
        _ => show_message(Level::Error, failure),
    }
}

/// `figures` is a piece of an `indicatif` template. The bar goes when it is dropped.
pub fn progress_bar(title: &str, figures: &str, length: u64) -> ProgressBar {
    if !shows(Level::Info) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(&format!("{title} [{{wide_bar}}] {figures}")).expect("a valid template");
    BARS.add(ProgressBar::new(length).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear))
}

pub fn print_json(value: &impl serde::Serialize) {
    anstream::println!("{}", serde_json::to_string_pretty(value).expect("plain data"));
}

/// A line of a table of figures, on standard output.
pub fn print_row(name: &str, value: impl std::fmt::Display) {
    anstream::println!("{name:<30} {value}");
}
