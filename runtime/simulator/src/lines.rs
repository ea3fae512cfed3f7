//! Turns addresses in a kernel's library into lines of the user's files.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use rex_cubin::simulation::line_map_path;
use rex_profile::kernel::Place;

use crate::library::Library;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    file: PathBuf,
    line: u32,
    column: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

type Context<'a> = addr2line::Context<EndianSlice<'a, LittleEndian>>;

/// A library's line tables, and its CUDA files' line maps. Each is read when it is first needed.
pub struct Lines {
    bytes: &'static [u8],
    context: OnceCell<Option<Context<'static>>>,
    maps: RefCell<HashMap<PathBuf, Vec<(u32, Line)>>>,
}

impl Lines {
    pub fn new(bytes: &'static [u8]) -> Self {
        Self { bytes, context: OnceCell::new(), maps: RefCell::default() }
    }

    fn original(&self, generated: &Line) -> Option<Line> {
        let mut maps = self.maps.borrow_mut();
        let map = maps.entry(generated.file.clone()).or_insert_with(|| {
            let text = std::fs::read(line_map_path(&generated.file)).unwrap_or_default();
            parse_map(&String::from_utf8_lossy(&text))
        });
        look_up(map, generated.line)
    }
}

impl Line {
    fn is_generated(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension == "cu")
    }
}

/// The lines of a chain of return addresses, inlined calls included, innermost first.
pub fn resolve(library: &Library, returns: &[usize]) -> Vec<Line> {
    let context = library.lines.context.get_or_init(|| context(library.lines.bytes));
    let calls = returns.iter().map(|address| (address - library.image.start - 1) as u64);
    context.as_ref().map_or_else(Vec::new, |context| find(context, calls))
}

/// The same for one instruction of any file.
pub fn in_file(bytes: &[u8], address: u64) -> Vec<Line> {
    context(bytes).map_or_else(Vec::new, |context| find(&context, [address]))
}

fn find(context: &Context, calls: impl IntoIterator<Item = u64>) -> Vec<Line> {
    let mut lines = Vec::new();
    for call in calls {
        let Ok(mut frames) = context.find_frames(call).skip_all_loads() else { continue };
        while let Ok(Some(frame)) = frames.next() {
            lines.extend(frame.location.and_then(|place| {
                let column = place.column.unwrap_or(0);
                Some(Line { file: place.file?.into(), line: place.line?, column })
            }));
        }
    }
    lines
}

fn context(bytes: &[u8]) -> Option<Context<'_>> {
    let file = object::File::parse(bytes).ok()?;
    let dwarf = gimli::Dwarf::load(|id| {
        let data = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        data.map(|data| EndianSlice::new(data, LittleEndian))
    });
    addr2line::Context::from_dwarf(dwarf.ok()?).ok()
}

/// Names the place of a chain of return addresses, leaving out rex's and the system's headers.
pub fn describe(library: &Library, returns: &[usize]) -> String {
    const MOST_CALLERS: usize = 8;
    let lines = resolve(library, returns);
    let generated = lines.iter().filter(|line| line.is_generated());
    let places: Vec<String> = generated
        .take(MOST_CALLERS)
        .map(|line| match library.lines.original(line) {
            Some(original) => {
                let name = Path::new(line.file.file_name().unwrap_or_default());
                format!("{original} ({}:{})", name.display(), line.line)
            }
            None => line.to_string(),
        })
        .collect();
    match lines.last() {
        _ if !places.is_empty() => places.join("\n    called from "),
        Some(outermost) => outermost.to_string(),
        None => "an unknown line".into(),
    }
}

/// The innermost line of a CUDA file that a return address belongs to, and its original.
pub fn place(library: &Library, return_address: usize) -> Place {
    let lines = resolve(library, &[return_address]);
    let mut generated = lines.into_iter().filter(Line::is_generated).peekable();
    let convert = |Line { file, line, .. }| rex_profile::Line { file, line };
    Place {
        generated: generated.peek().cloned().map(convert),
        original: generated.find_map(|line| library.lines.original(&line)).map(convert),
    }
}

fn parse_map(text: &str) -> Vec<(u32, Line)> {
    let entries = text.lines().filter_map(|entry| {
        let mut fields = entry.splitn(3, '\t');
        let mut number = || fields.next()?.parse::<u32>().ok();
        let (from, line) = (number()?, number()?);
        Some((from, Line { file: fields.next().unwrap_or_default().into(), line, column: 0 }))
    });
    entries.collect()
}

fn look_up(map: &[(u32, Line)], generated: u32) -> Option<Line> {
    let (_, line) = map[..map.partition_point(|(from, _)| *from <= generated)].last()?;
    (line.line > 0).then(|| line.clone())
}

#[test]
fn an_entry_holds_until_the_next() {
    let map = parse_map("3\t10\ta b.f90\n6\t0\t\n8\t2\tc.h\n");
    let at = |line| look_up(&map, line).map(|line| line.to_string());
    assert_eq!(at(2), None);
    assert_eq!(at(5).as_deref(), Some("a b.f90:10"));
    assert_eq!(at(7), None);
    assert_eq!(at(99).as_deref(), Some("c.h:2"));
}
