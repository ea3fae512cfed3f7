//! Source files, which are bytes, and places in them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
pub struct FileId(pub u32);

/// A byte range of one file.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The span that covers both, or `self` when they lie in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

#[derive(Debug)]
pub struct SourceFile {
    /// Where the file is, as an absolute path.
    pub path: PathBuf,
    /// The path relative to the tree's root, for messages and generated names. It is the same in
    /// every checkout.
    pub name: String,
    pub text: Vec<u8>,
    line_starts: Vec<u32>,
    /// For text that a frontend derived from the user's file: the user's line of each line.
    user_lines: Option<Vec<u32>>,
}

impl SourceFile {
    pub fn new(path: PathBuf, name: String, text: Vec<u8>) -> Self {
        let breaks = text.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
        let line_starts = std::iter::once(0).chain(breaks.map(|(at, _)| at as u32 + 1)).collect();
        Self { path, name, text, line_starts, user_lines: None }
    }

    /// This file with other text, such as with the macros that spell directives expanded.
    /// `user_lines[i]` is the line of this file that line index `i` of `text` stands for.
    pub fn derive(&self, text: Vec<u8>, user_lines: Vec<u32>) -> Self {
        Self {
            user_lines: Some(user_lines),
            ..Self::new(self.path.clone(), self.name.clone(), text)
        }
    }

    /// The zero-based index of the line of `text` that holds `offset`.
    pub fn line_index(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start as usize <= offset) - 1
    }

    /// The bytes of a line, with its line break.
    pub fn line_range(&self, index: usize) -> Option<Range<usize>> {
        let start = *self.line_starts.get(index)? as usize;
        let end = self.line_starts.get(index + 1).map_or(self.text.len(), |&end| end as usize);
        Some(start..end)
    }

    /// The one-based number that the user knows a line by.
    pub fn line_number(&self, index: usize) -> u32 {
        let known = self.user_lines.as_ref().and_then(|lines| lines.get(index).or(lines.last()));
        known.copied().unwrap_or(index as u32 + 1)
    }

    /// The user's line number at a byte offset.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_number(self.line_index(offset))
    }
}

/// What the user's `#line` directives make the host compiler call each line.
#[derive(Clone, Debug, Default)]
pub struct Renumbering {
    /// By the end of each directive.
    directives: BTreeMap<(FileId, usize), NextLine>,
}

/// The number of a line, and the string literal that names its file.
type NextLine = (u32, Option<String>);

impl Renumbering {
    /// Notes the directive at `span`. Without a `name`, the file keeps the one that it has.
    pub fn add(&mut self, span: Span, line: u32, name: Option<String>) {
        let name = name.or_else(|| self.before(span.file, span.start as usize)?.1.1.clone());
        self.directives.insert((span.file, span.end as usize), (line, name));
    }

    fn before(&self, id: FileId, at: usize) -> Option<(&(FileId, usize), &NextLine)> {
        self.directives.range((id, 0)..=(id, at)).next_back()
    }

    /// The number of the line at an offset of the file `id`, and any other name that the file has.
    pub fn at(&self, id: FileId, file: &SourceFile, offset: usize) -> (u32, Option<&str>) {
        let real = file.line_at(offset);
        let Some((&(_, end), (next, name))) = self.before(id, offset) else { return (real, None) };
        let passed = real.saturating_sub(file.line_at(end.saturating_sub(1)) + 1);
        (next.saturating_add(passed), name.as_deref())
    }
}

/// Every file of a batch. Threads add to it as they go.
#[derive(Debug, Default)]
pub struct Sources {
    table: RwLock<Table>,
}

#[derive(Debug, Default)]
struct Table {
    files: Vec<Arc<SourceFile>>,
    by_path: HashMap<PathBuf, FileId>,
    /// By the file that is included, and the line that includes it.
    inclusions: HashMap<(FileId, Span), FileId>,
    including_lines: HashMap<FileId, Span>,
}

impl Sources {
    /// Adds a file. A path keeps its first id, except that derived text always gets a new one.
    pub fn add(&self, file: SourceFile) -> FileId {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        let id = FileId(table.files.len() as u32);
        if file.user_lines.is_none() {
            let first = *table.by_path.entry(file.path.clone()).or_insert(id);
            if first != id {
                return first;
            }
        }
        table.files.push(Arc::new(file));
        id
    }

    /// The id of a file as one line includes it. The same text may mean something else each time,
    /// so no two inclusions share their spans.
    pub fn include(&self, file: FileId, line: Span) -> FileId {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        let fresh = FileId(table.files.len() as u32);
        let id = *table.inclusions.entry((file, line)).or_insert(fresh);
        if id == fresh {
            let text = Arc::clone(&table.files[file.0 as usize]);
            table.files.push(text);
            table.including_lines.insert(id, line);
        }
        id
    }

    /// The lines that lead to an id of [`Self::include`], from the innermost out.
    pub fn including_lines(&self, id: FileId) -> Vec<Span> {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        let line = |id| table.including_lines.get(&id).copied();
        std::iter::successors(line(id), |inner| line(inner.file)).collect()
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.table.read().unwrap_or_else(PoisonError::into_inner).by_path.get(path).copied()
    }

    /// The path of every file that has been read, sorted.
    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.table.read().unwrap_or_else(PoisonError::into_inner).by_path.keys().cloned().collect()
    }

    pub fn get(&self, id: FileId) -> Arc<SourceFile> {
        Arc::clone(&self.table.read().unwrap_or_else(PoisonError::into_inner).files[id.0 as usize])
    }

    /// The user's line number where a span starts.
    pub fn line(&self, span: Span) -> u32 {
        self.get(span.file).line_at(span.start as usize)
    }
}

/// How a frontend reaches files. The driver owns the file system.
pub trait Loader: Sync {
    fn sources(&self) -> &Sources;

    /// Reads a file into [`Loader::sources`], once.
    fn load(&self, path: &Path) -> std::io::Result<FileId>;
}
