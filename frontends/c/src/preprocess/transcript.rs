//! What the host compiler's `-E -dD -dI` output says: which macros it and the system define, and
//! which file each `#include` found.

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::macros::Origin;

/// A `#define` or `#undef` line outside the user's files.
pub struct Change<'a> {
    pub origin: Origin,
    pub defines: bool,
    pub text: Cow<'a, str>,
}

impl Change<'_> {
    pub fn name(&self) -> &str {
        self.text.split([' ', '(']).next().unwrap_or_default()
    }
}

/// One reading of one of the user's files.
#[derive(Default)]
pub struct Inclusion<'a> {
    pub path: PathBuf,
    /// One for each `#include` line that was obeyed, in order.
    pub includes: Vec<Include<'a>>,
    /// The lines that left a trace in the output.
    pub lines: Vec<u32>,
}

pub struct Include<'a> {
    /// The header's name, with its quotes or angle brackets.
    pub name: String,
    pub found: Found<'a>,
}

pub enum Found<'a> {
    /// It had been read already, and is guarded.
    Nothing,
    User(Inclusion<'a>),
    System {
        path: PathBuf,
        changes: Vec<Change<'a>>,
    },
}

#[derive(Default)]
pub struct Transcript<'a> {
    /// From the compiler and its command line.
    pub predefined: Vec<Change<'a>>,
    /// Files that are read before the main one, as by `-include`.
    pub forced: Vec<Include<'a>>,
    pub main: Inclusion<'a>,
}

impl<'a> Transcript<'a> {
    pub fn read(output: &'a [u8]) -> Self {
        let mut reader = Reader::default();
        for line in output.split(|&byte| byte == b'\n') {
            match Marker::parse(line) {
                Some(marker) => reader.marker(marker),
                None => reader.line(line),
            }
        }
        reader.transcript
    }
}

/// `# line "path" flags`.
struct Marker {
    line: u32,
    path: Vec<u8>,
    enters: bool,
    leaves: bool,
    system: bool,
}

impl Marker {
    fn parse(line: &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"# ")?;
        let open = rest.iter().position(|&byte| byte == b'"')?;
        let close = rest.iter().rposition(|&byte| byte == b'"')?;
        let flags = &rest[close..];
        Some(Marker {
            line: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            path: unescape(rest.get(open + 1..close)?),
            enters: flags.contains(&b'1'),
            leaves: flags.contains(&b'2'),
            system: flags.contains(&b'3'),
        })
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        text = rest;
    }
}

#[derive(Default)]
struct Reader<'a> {
    transcript: Transcript<'a>,
    /// The files that are open above the main one. Those that a system header includes are part
    /// of it, and only counted in `nested`.
    open: Vec<Found<'a>>,
    nested: usize,
    /// Set while the output is in `<built-in>` or `<command-line>`.
    preamble: Option<Origin>,
    line: u32,
}

impl<'a> Reader<'a> {
    fn marker(&mut self, marker: Marker) {
        self.line = marker.line;
        let pseudo = match &marker.path[..] {
            b"<built-in>" => Some(Origin::Predefined),
            b"<command-line>" | b"<command line>" => Some(Origin::User),
            _ => None,
        };
        if marker.enters && pseudo.is_none() {
            self.enter(marker);
        } else if marker.leaves && self.nested > 0 {
            self.nested -= 1;
        } else if let Some(found) = self.open.pop_if(|_| marker.leaves) {
            self.close(found);
        } else if self.open.is_empty() {
            self.preamble = pseudo;
        }
    }

    fn enter(&mut self, marker: Marker) {
        let path = PathBuf::from(OsString::from_vec(marker.path));
        if let Some(Found::System { .. }) = self.open.last() {
            self.nested += 1;
        } else if marker.system || path.ends_with("omp.h") || path.ends_with("openacc.h") {
            self.open.push(Found::System { path, changes: Vec::new() });
        } else {
            self.open.push(Found::User(Inclusion { path, ..Inclusion::default() }));
        }
    }

    fn close(&mut self, found: Found<'a>) {
        match self.current() {
            None => self.transcript.forced.push(Include { name: String::new(), found }),
            Some(parent) => {
                if let Some(include) = parent.includes.last_mut() {
                    include.found = found;
                }
            }
        }
    }

    /// The user's file that the output is in.
    fn current(&mut self) -> Option<&mut Inclusion<'a>> {
        match self.open.last_mut() {
            Some(Found::User(inclusion)) => Some(inclusion),
            None if self.preamble.is_none() => Some(&mut self.transcript.main),
            _ => None,
        }
    }

    fn line(&mut self, line: &'a [u8]) {
        let number = self.line;
        self.line = number.saturating_add(1);
        if line.trim_ascii().is_empty() {
            return;
        }
        if let Some(inclusion) = self.current() {
            inclusion.lines.push(number);
            if let Some(name) = included(line) {
                inclusion.includes.push(Include { name, found: Found::Nothing });
            }
            return;
        }
        let defined = line.strip_prefix(b"#define ");
        let Some(text) = defined.or_else(|| line.strip_prefix(b"#undef ")) else { return };
        let text = String::from_utf8_lossy(text);
        let change = |origin| Change { origin, defines: defined.is_some(), text };
        match (self.open.last_mut(), self.preamble) {
            (Some(Found::System { changes, .. }), _) => changes.push(change(Origin::System)),
            (_, Some(origin)) => self.transcript.predefined.push(change(origin)),
            _ => {}
        }
    }
}

fn included(line: &[u8]) -> Option<String> {
    let rest = line.strip_prefix(b"#include").or_else(|| line.strip_prefix(b"#import"))?;
    let name = &rest[rest.iter().position(|byte| b"<\"".contains(byte))?..];
    let length = 2 + name[1..].iter().position(|byte| b">\"".contains(byte))?;
    Some(String::from_utf8_lossy(&name[..length]).into_owned())
}
