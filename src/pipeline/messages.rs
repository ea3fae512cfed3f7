//! Turns the diagnostics of files into messages, one for each cause.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{Diagnostic, Loader, Severity, Sources, Span};

use crate::Session;
use crate::pipeline::translate::Translated;
use crate::project::warnings::{Level, Warnings};
use crate::terminal::{Extent, Message};

/// A place in the user's text. Unlike a span, it is the same in each reading of the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    file: String,
    line: u32,
    column: usize,
}

impl Spot {
    pub fn of(span: Span, sources: &Sources) -> Self {
        let (file, at) = (sources.get(span.file), span.start as usize);
        let start = file.line_range(file.line_index(at)).map_or(0, |line| line.start);
        Self { file: file.name.clone(), line: sources.line(span), column: at.saturating_sub(start) }
    }
}

/// Tells regions apart: the place of a directive, and those of the lines that include it.
pub fn region_at(span: Span, sources: &Sources) -> Vec<Spot> {
    let spans = [span].into_iter().chain(sources.including_lines(span.file));
    spans.map(|it| Spot::of(it, sources)).collect()
}

/// What the diagnostics of one cause have in common.
type Identity = (Option<Spot>, String);

fn identity(diagnostic: &Diagnostic, sources: &Sources) -> Identity {
    let spot = (!diagnostic.is_tree_wide).then(|| Spot::of(diagnostic.span, sources));
    (spot, diagnostic.message.clone())
}

struct Cause<'a> {
    /// The first of its gravest diagnostics, and its place.
    shown: (&'a Diagnostic, Spot),
    places: BTreeSet<Spot>,
    regions: BTreeSet<Vec<Spot>>,
}

/// The causes of some files' diagnostics.
pub struct Causes<'a> {
    sources: &'a Sources,
    all: BTreeMap<Identity, Cause<'a>>,
}

impl<'a> Causes<'a> {
    pub fn of(files: impl IntoIterator<Item = &'a Translated>, sources: &'a Sources) -> Self {
        let mut all = BTreeMap::new();
        for diagnostic in files.into_iter().flat_map(|file| &file.diagnostics) {
            let spot = Spot::of(diagnostic.span, sources);
            let cause = all.entry(identity(diagnostic, sources)).or_insert_with(|| Cause {
                shown: (diagnostic, spot.clone()),
                places: BTreeSet::new(),
                regions: BTreeSet::new(),
            });
            if (!diagnostic.is_error(), &spot) < (!cause.shown.0.is_error(), &cause.shown.1) {
                cause.shown = (diagnostic, spot.clone());
            }
            cause.places.insert(spot);
            cause.regions.extend(diagnostic.blocks.iter().map(|it| region_at(*it, sources)));
        }
        Self { sources, all }
    }

    /// One for each cause, in the order of their places.
    pub fn messages(&self) -> Vec<Message<'a>> {
        let mut causes = Vec::from_iter(self.all.values());
        causes.sort_by_key(|cause| (&cause.shown.1, &cause.shown.0.message));
        let message = |cause: &Cause<'a>| {
            let files = BTreeSet::from_iter(cause.regions.iter().map(|it| &it[0].file)).len();
            let extent = Extent { places: cause.places.len(), regions: cause.regions.len(), files };
            Message { diagnostic: cause.shown.0, extent }
        };
        causes.into_iter().map(message).collect()
    }

    /// How many regions the cause of a diagnostic blocks.
    pub fn blocked_by(&self, diagnostic: &Diagnostic) -> usize {
        self.all.get(&identity(diagnostic, self.sources)).map_or(0, |cause| cause.regions.len())
    }
}

/// Drops the warnings that are allowed, and makes errors of those that are denied.
pub fn judge(file: &mut Translated, warnings: &Warnings, sources: &Sources) {
    file.diagnostics.retain_mut(|diagnostic| {
        let Some(warning) = diagnostic.warning else { return true };
        let level = warnings.level(warning, &sources.get(diagnostic.span.file).path);
        if level == Level::Deny {
            (diagnostic.severity, file.generated) = (Severity::Error, None);
        }
        level != Level::Allow
    });
}

/// Sorts each file's diagnostics, and shows each cause once.
pub fn show<'a>(session: &Session, files: impl IntoIterator<Item = &'a mut Translated>) {
    let sources = session.files.sources();
    let mut files = Vec::from_iter(files);
    for file in &mut files {
        Diagnostic::merge_repeats(&mut file.diagnostics);
        // File ids depend on which thread came first.
        file.diagnostics.sort_by_cached_key(|it| (Spot::of(it.span, sources), it.message.clone()));
    }
    session
        .terminal
        .messages(sources, &Causes::of(files.iter().map(|it| &**it), sources).messages());
}
