//! Turns addresses in a kernel's library into lines of the user's files.

use std::fmt;
use std::path::{Path, PathBuf};

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use rex_cubin::simulation::line_map_path;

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

/// The lines of a chain of return addresses, inlined calls included, innermost first.
pub fn resolve(library: &Library, returns: &[usize]) -> Vec<Line> {
    let mut lines = Vec::new();
    let Some(context) = context(&library.bytes) else { return lines };
    for address in returns {
        let call = (address - library.image.start - 1) as u64;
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

fn context(bytes: &[u8]) -> Option<addr2line::Context<EndianSlice<'_, LittleEndian>>> {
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
    let generated = lines.iter().filter(|line| line.file.extension().is_some_and(|e| e == "cu"));
    let places: Vec<String> = generated
        .take(MOST_CALLERS)
        .map(|line| match original(line) {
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

fn original(generated: &Line) -> Option<Line> {
    let map = std::fs::read(line_map_path(&generated.file)).ok()?;
    look_up(&String::from_utf8_lossy(&map), generated.line)
}

fn look_up(map: &str, generated: u32) -> Option<Line> {
    let entries = map.lines().filter_map(|entry| {
        let mut fields = entry.splitn(3, '\t');
        let mut number = || fields.next()?.parse::<u32>().ok();
        let (from, line) = (number()?, number()?);
        Some((from, Line { file: fields.next().unwrap_or_default().into(), line, column: 0 }))
    });
    let (_, line) = entries.take_while(|(from, _)| *from <= generated).last()?;
    (line.line > 0).then_some(line)
}

#[test]
fn an_entry_holds_until_the_next() {
    let map = "3\t10\ta b.f90\n6\t0\t\n8\t2\tc.h\n";
    let at = |line| look_up(map, line).map(|line| line.to_string());
    assert_eq!(at(2), None);
    assert_eq!(at(5).as_deref(), Some("a b.f90:10"));
    assert_eq!(at(7), None);
    assert_eq!(at(99).as_deref(), Some("c.h:2"));
}
