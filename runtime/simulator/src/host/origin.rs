//! Where in the program's host code something happens.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_void};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::Object;
use rex_profile::Line;

use crate::lines;

const MOST_FRAMES: usize = 32;
const MOST_SHOWN: usize = 8;

#[derive(Debug, Clone)]
pub enum Origin {
    Directive(Arc<Line>),
    /// Return addresses, innermost first.
    Calls(Arc<[usize]>),
}

impl Origin {
    pub fn capture() -> Self {
        Self::Calls(return_addresses().into())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Directive(line) => write!(f, "{}:{}", line.file.display(), line.line),
            Self::Calls(calls) => {
                let frames = frames(calls);
                let is_users = |frame: &&Frame| frame.is_in_program && !frame.text.contains("rex_");
                let frame = (frames.iter().find(|frame| frame.has_line))
                    .or_else(|| frames.iter().find(is_users));
                f.write_str(frame.or(frames.first()).map_or("an unknown place", |it| &it.text))
            }
        }
    }
}

/// Where the host has made an allocation, and where it has freed it. It is shown as one more line.
#[derive(Debug, Clone, Default)]
pub struct Story {
    pub made: Option<Origin>,
    pub freed: Option<Origin>,
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(made) = &self.made else { return Ok(()) };
        let verb = if matches!(made, Origin::Directive(_)) { "mapped" } else { "allocated" };
        let freed = self.freed.as_ref().map(|freed| format!(", and freed at {freed}"));
        write!(f, "\n  it was {verb} at {made}{}", freed.unwrap_or_default())
    }
}

fn return_addresses() -> Vec<usize> {
    let mut buffer = [std::ptr::null_mut(); MOST_FRAMES];
    // SAFETY: the buffer has that much room.
    let count = unsafe { libc::backtrace(buffer.as_mut_ptr(), MOST_FRAMES as i32) };
    buffer[..count as usize].iter().map(|&address| address as usize).collect()
}

/// For a signal's handler: the place of the interrupted instruction, and the calls that led there.
pub fn backtrace(instruction: usize) -> String {
    let callers = return_addresses().into_iter().skip_while(|&it| it != instruction).skip(1);
    let mut frames = frames(&Vec::from_iter([instruction + 1].into_iter().chain(callers)));
    // The rest is the start of the program or the thread.
    let last = frames.iter().rposition(|frame| frame.has_line);
    let hint = if last.is_some() { "" } else { "\n  compile with -g to see the lines" };
    let last = last.or_else(|| frames.iter().position(|frame| frame.text.starts_with("main+")));
    frames.truncate(last.map_or(usize::MAX, |last| last + 1).min(MOST_SHOWN));
    Vec::from_iter(frames.into_iter().map(|frame| frame.text)).join("\n    called from ") + hint
}

struct Frame {
    text: String,
    has_line: bool,
    /// And not in a shared library.
    is_in_program: bool,
}

/// The file that is loaded at an address, which is empty for the program, and its displacement.
fn object_at(address: usize) -> Option<(PathBuf, usize)> {
    /// The start of the loader's `link_map`.
    #[repr(C)]
    struct Map(usize, *const libc::c_char);
    const LINK_MAP: i32 = 2;
    let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut::<c_void>());
    // SAFETY: on success, `map` is the loader's record of a loaded object.
    unsafe {
        (libc::dladdr1(address as *const _, info.as_mut_ptr(), &mut map, LINK_MAP) != 0).then(
            || {
                let Map(displacement, name) = *map.cast();
                (OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into(), displacement)
            },
        )
    }
}

/// The frames of these return addresses, inlined ones included, without the simulator's own.
fn frames(returns: &[usize]) -> Vec<Frame> {
    let own = object_at(frames as *const () as usize);
    let (mut files, mut frames) = (HashMap::new(), Vec::new());
    for address in returns {
        let Some((name, displacement)) = object_at(*address).filter(|it| Some(it) != own.as_ref())
        else {
            continue;
        };
        let is_in_program = name.as_os_str().is_empty();
        let path = if is_in_program { std::env::current_exe().unwrap_or_default() } else { name };
        let bytes = files.entry(path.clone()).or_insert_with(|| std::fs::read(&path));
        let (bytes, call) = (bytes.as_deref().unwrap_or_default(), address - displacement - 1);
        let lines = lines::in_file(bytes, call as u64);
        let has_line = !lines.is_empty();
        let mut texts = Vec::from_iter(lines.iter().map(ToString::to_string));
        texts.extend((!has_line).then(|| symbol(&path, bytes, call as u64)));
        frames.extend(texts.into_iter().map(|text| Frame { text, has_line, is_in_program }));
    }
    frames
}

fn symbol(path: &Path, bytes: &[u8], address: u64) -> String {
    let file = path.file_name().unwrap_or_default().display();
    let symbols = object::File::parse(bytes).map(|file| file.symbol_map()).ok();
    match symbols.as_ref().and_then(|symbols| symbols.get(address)) {
        Some(it) => format!("{}+{:#x} ({file})", it.name(), address - it.address()),
        None => format!("{address:#x} ({file})"),
    }
}
