//! Everything that rex says.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use bstr::ByteSlice;
use codespan_reporting::diagnostic::{Diagnostic as Rendered, Label, Severity};
use codespan_reporting::files::{self, Files, SimpleFile};
use codespan_reporting::term::{self, termcolor::Buffer};
use indicatif::{ProgressBar, ProgressStyle};
use rex_ir::{Diagnostic, FileId, SourceFile, Sources, Span, Warning};
use serde_json::{Value, json};

use crate::error::{Error, IoContext};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    verbosity: Verbosity,
    colour: bool,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For people, on standard error.
    Human,
    /// One JSON object on each line of standard output.
    Json,
    /// The same on standard error, when standard output belongs to something else.
    JsonOnStandardError,
}

/// A diagnostic that stands for all those of its cause.
pub struct Message<'a> {
    pub diagnostic: &'a Diagnostic,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The places at which the cause was met.
    pub places: usize,
    /// The regions that it blocks, and the files that they are in.
    pub regions: usize,
    pub files: usize,
}

impl Message<'_> {
    /// A single region or place needs no count, as the message shows it.
    fn note(&self) -> Option<String> {
        let Extent { places, regions, files } = self.extent;
        Some(match () {
            () if files > 1 => format!("this blocks {regions} regions in {files} files"),
            () if regions > 1 => format!("this blocks {regions} regions"),
            () if places > 1 => format!("the same goes for {}", count(places - 1, "other place")),
            () if self.diagnostic.warning.is_some() && self.diagnostic.is_error() => {
                "this warning is denied".into()
            }
            () => return None,
        })
    }
}

/// The progress bar, while there is one. Whatever is printed has to get past it.
static BAR: RwLock<Option<ProgressBar>> = RwLock::new(None);

fn bar() -> Option<ProgressBar> {
    BAR.read().ok()?.clone()
}

/// Temporary paths, and the user's that they stand for. The longest comes first.
static ALIASES: RwLock<Vec<(String, String)>> = RwLock::new(Vec::new());

/// Has every later message, rex's or another tool's, say `name` for a temporary file or folder.
pub fn alias(temporary: &Path, name: &Path) {
    let mut aliases = ALIASES.write().unwrap_or_else(PoisonError::into_inner);
    aliases.push((temporary.display().to_string(), name.display().to_string()));
    aliases.sort_by_key(|(temporary, _)| Reverse(temporary.len()));
}

fn with_aliases(text: &[u8]) -> Cow<'_, [u8]> {
    let aliases = ALIASES.read().unwrap_or_else(PoisonError::into_inner);
    aliases.iter().fold(text.into(), |text: Cow<[u8]>, (old, new)| match text.contains_str(old) {
        true => text.replace(old, new).into(),
        false => text,
    })
}

impl Terminal {
    pub fn new(verbosity: Verbosity, format: Format) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let capable = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self {
            verbosity,
            format,
            colour: !is_set("NO_COLOR") && (capable || is_set("CLICOLOR_FORCE")),
        }
    }

    /// For work whose notes and warnings would repeat those that were shown.
    pub fn without_warnings(self) -> Self {
        let is_normal = self.verbosity == Verbosity::Normal;
        Self { verbosity: if is_normal { Verbosity::Quiet } else { self.verbosity }, ..self }
    }

    pub fn note(self, text: &str) {
        if self.verbosity >= Verbosity::Normal {
            self.finding(text);
        }
    }

    /// A note that belongs to an error, and so is never left out.
    pub fn finding(self, text: &str) {
        let event = || json!({ "type": "note", "message": text });
        self.say(Verbosity::Quiet, format!("rex: {text}\n").as_bytes(), event);
    }

    pub fn trace(self, text: &str) {
        let event = || json!({ "type": "command", "message": text });
        self.say(Verbosity::Verbose, format!("+ {text}\n").as_bytes(), event);
    }

    /// Passes on what another tool printed.
    pub fn relay(self, from: Verbosity, text: &[u8]) {
        if !text.is_empty() {
            self.say(
                from,
                text,
                || json!({ "type": "tool", "message": String::from_utf8_lossy(text) }),
            );
        }
    }

    /// Shows a progress bar on a terminal while `work` runs.
    pub fn stage<T>(self, verb: &'static str, work: impl FnOnce() -> T) -> T {
        let style = ProgressStyle::with_template("rex: {msg} [{bar:30}] {pos}/{len}");
        let is_wanted = self.verbosity == Verbosity::Normal && self.format == Format::Human;
        let bar = style.ok().filter(|_| is_wanted).map(|style| {
            ProgressBar::new(0).with_style(style.progress_chars("=> ")).with_message(verb)
        });
        let set = |bar| *BAR.write().unwrap_or_else(PoisonError::into_inner) = bar;
        set(bar.clone());
        let result = work();
        set(None);
        bar.inspect(ProgressBar::finish_and_clear);
        result
    }

    /// Adds steps to the current stage.
    pub fn expect(self, steps: usize) {
        bar().inspect(|bar| bar.inc_length(steps as u64));
    }

    pub fn advance(self) {
        bar().inspect(|bar| bar.inc(1));
    }

    /// Prints in one piece, so that threads do not mix their messages.
    fn say(self, from: Verbosity, text: &[u8], event: impl FnOnce() -> Value) {
        if self.verbosity < from {
            return;
        }
        // A trace shows commands as they are run.
        let text = &*if from == Verbosity::Verbose { text.into() } else { with_aliases(text) };
        let write = || match self.format {
            Format::Human => std::io::stderr().write_all(text),
            Format::Json => std::io::stdout().write_all(format!("{}\n", event()).as_bytes()),
            Format::JsonOnStandardError => {
                std::io::stderr().write_all(format!("{}\n", event()).as_bytes())
            }
        };
        // There is nowhere to report a failure to write here.
        let _ = match bar() {
            Some(bar) => bar.suspend(write),
            None => write(),
        };
    }

    pub fn error(self, error: &Error) {
        let message = Rendered::error().with_message(error);
        let (file, message) = match error {
            Error::Sources | Error::Shown(_) => return,
            Error::Setup { help, .. } => {
                (SimpleFile::new(String::new(), ""), message.with_notes(notes(help)))
            }
            Error::Config(error) => (
                SimpleFile::new(error.path.display().to_string(), error.text.as_str()),
                message
                    .with_label(Label::primary((), error.range.clone()))
                    .with_notes(notes(&error.help)),
            ),
        };
        self.emit(Verbosity::Quiet, &file, message, None);
    }

    pub fn messages(self, sources: &Sources, messages: &[Message]) {
        let mut files = Texts::default();
        for source @ Message { diagnostic, .. } in messages {
            let (from, message) = match diagnostic.is_error() {
                true => (Verbosity::Quiet, Rendered::error()),
                false => (Verbosity::Normal, Rendered::warning()),
            };
            let span = diagnostic.span;
            let mut labels = vec![Label::primary(span.file, files.range(sources, span))];
            for (span, text) in &diagnostic.labels {
                let range = files.range(sources, *span);
                labels.push(Label::secondary(span.file, range).with_message(text));
            }
            let mut including = sources.including_lines(span.file);
            // A file may include itself, and the outermost lines tell its inclusions apart.
            including.dedup_by_key(|line| (sources.get(line.file).path.clone(), line.start));
            for line in including.into_iter().rev().take(MAX_INCLUDING).rev() {
                let label = Label::secondary(line.file, files.range(sources, line));
                labels.push(label.with_message("in the text that is included here"));
            }
            let message = message
                .with_code(diagnostic.code.name())
                .with_message(&diagnostic.message)
                .with_labels(labels)
                .with_notes(Vec::from_iter(source.note().map(|note| format!("note: {note}"))))
                .with_notes(notes(&diagnostic.help));
            self.emit(from, &files, message, Some(source));
        }
    }

    fn emit<'a, F: Files<'a>>(
        self,
        from: Verbosity,
        files: &'a F,
        mut message: Rendered<F::FileId>,
        source: Option<&Message>,
    ) {
        let plain = message.message.clone();
        let name = source.and_then(|it| it.diagnostic.warning).map(Warning::name);
        message.message.extend(name.map(|name| format!(" [{name}]")));
        let is_coloured = self.colour && self.format == Format::Human;
        let mut buffer = if is_coloured { Buffer::ansi() } else { Buffer::no_color() };
        let text =
            match term::emit_to_write_style(&mut buffer, &term::Config::default(), files, &message)
            {
                Ok(()) => {
                    clip(&String::from_utf8_lossy(buffer.as_slice()), is_coloured).into_bytes()
                }
                Err(_) => format!("{}\n", message.message).into_bytes(),
            };
        let place = |label: &Label<F::FileId>| {
            let [start, end] =
                [label.range.start, label.range.end].map(|at| files.location(label.file_id, at));
            let (start, end) = (start.ok()?, end.ok()?);
            Some(json!({
                "file": files.name(label.file_id).ok()?.to_string(),
                "line": start.line_number,
                "column": start.column_number,
                "end_line": end.line_number,
                "end_column": end.column_number,
                "message": label.message,
            }))
        };
        self.say(from, &text, || {
            json!({
                "type": "diagnostic",
                "severity": if message.severity == Severity::Error { "error" } else { "warning" },
                "code": message.code,
                "name": name,
                "message": plain,
                "blocks": source.map_or(0, |it| it.extent.regions),
                "help": message.notes.iter().find_map(|note| note.strip_prefix(HELP)),
                "places": message.labels.iter().filter_map(place).collect::<Vec<_>>(),
                "rendered": String::from_utf8_lossy(&text),
            })
        });
    }
}

/// How many of the lines that include a message's file are shown.
const MAX_INCLUDING: usize = 4;

const HELP: &str = "help: ";

/// Cuts off lines that would fill the screen, as those of generated sources can.
fn clip(text: &str, is_coloured: bool) -> String {
    const LONGEST: usize = 2_000;
    let reset = if is_coloured { "\x1b[0m" } else { "" };
    let line = |line: &str| match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}{reset}…\n", &line[..end]),
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect()
}

fn notes(help: &Option<String>) -> Vec<String> {
    help.iter().map(|help| format!("{HELP}{help}")).collect()
}

/// Source files as text, with every byte at its own offset.
#[derive(Default)]
struct Texts(BTreeMap<FileId, (Arc<SourceFile>, String)>);

impl Texts {
    /// Loads the span's file, and widens the span to whole characters.
    fn range(&mut self, sources: &Sources, span: Span) -> Range<usize> {
        let (_, text) = self.0.entry(span.file).or_insert_with(|| {
            let file = sources.get(span.file);
            let text = printable(&file.text);
            (file, text)
        });
        let Range { start, end } = span.range();
        let start = (0..=start.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let end = (end.max(start)..text.len()).find(|&at| text.is_char_boundary(at));
        start..end.unwrap_or(text.len())
    }

    fn get(&self, id: FileId) -> Result<&(Arc<SourceFile>, String), files::Error> {
        self.0.get(&id).ok_or(files::Error::FileMissing)
    }
}

/// Puts `?` for each byte that is not UTF-8, or that would command the terminal.
fn printable(bytes: &[u8]) -> String {
    let is_command = |c: char| c.is_ascii_control() && !matches!(c, '\t' | '\r' | '\n');
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.extend(chunk.valid().chars().map(|c| if is_command(c) { '?' } else { c }));
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

impl<'a> Files<'a> for Texts {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: FileId) -> Result<&'a str, files::Error> {
        Ok(&self.get(id)?.0.name)
    }

    fn source(&'a self, id: FileId) -> Result<&'a str, files::Error> {
        Ok(&self.get(id)?.1)
    }

    fn line_index(&'a self, id: FileId, offset: usize) -> Result<usize, files::Error> {
        Ok(self.get(id)?.0.line_index(offset))
    }

    fn line_number(&'a self, id: FileId, index: usize) -> Result<usize, files::Error> {
        Ok(self.get(id)?.0.line_number(index) as usize)
    }

    fn line_range(&'a self, id: FileId, index: usize) -> Result<Range<usize>, files::Error> {
        let range = self.get(id)?.0.line_range(index);
        range.ok_or(files::Error::LineTooLarge { given: index, max: index.saturating_sub(1) })
    }
}

/// Writes a command's result, which goes to standard output whatever the verbosity.
pub fn print(result: impl AsRef<[u8]>) -> crate::error::Result<()> {
    std::io::stdout().write_all(result.as_ref()).context("write", "standard output".as_ref())
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_keep_their_offsets() {
        assert_eq!(printable(b"caf\xe9 \x1b[0m \xc3\xa9\t\r\n"), "caf? ?[0m \u{e9}\t\r\n");
    }

    #[test]
    fn only_an_endless_line_is_cut() {
        let text = format!("a\n{}\nb\n", "\u{e9}".repeat(9_000));
        assert_eq!(clip(&text, false), format!("a\n{}…\nb\n", "\u{e9}".repeat(2_000)));
    }

    #[test]
    fn a_span_is_widened_to_characters_and_cut_at_the_end() {
        let sources = Sources::default();
        let file = sources.add(SourceFile::new("/a.c".into(), "a.c".into(), "x\u{e9}y".into()));
        let mut texts = Texts::default();
        assert_eq!(texts.range(&sources, Span::new(file, 2..2)), 1..3);
        assert_eq!(texts.range(&sources, Span::new(file, 9..12)), 4..4);
    }
}
