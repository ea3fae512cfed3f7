//! Where a construct stands in the user's source.

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::fmt::{self, Display};
use std::sync::{LazyLock, Mutex};

use crate::host::tasks::Ident;
use crate::program::registry::lock;

#[derive(Default)]
pub struct Site {
    path: Vec<u8>,
    line: u32,
}

/// A site as libomptarget reads it: `;file;procedure;line;column`.
pub enum Location {
    Whole(CString),
    Brief([u8; BRIEF_BYTES]),
}

/// libomptarget copies and parses a location several times in each launch. It takes a tenth less
/// time if that fits inside a `std::string`, which has room for this much with the final zero.
const BRIEF_BYTES: usize = 16;

impl Location {
    /// Valid while the location stays where it is.
    pub fn ident(&self) -> Ident {
        Ident::new(match self {
            Location::Whole(text) => text.as_ptr(),
            Location::Brief(text) => text.as_ptr().cast(),
        })
    }
}

impl Site {
    pub const NONE: Self = Self { path: Vec::new(), line: 0 };

    /// What a message about it starts with, which is nothing outside a construct.
    pub fn prefix(&self) -> String {
        if self.line == 0 && self.path.is_empty() { String::new() } else { format!("{self}: ") }
    }

    pub fn set(&mut self, path: &[u8], line: i64) {
        self.path.clear();
        self.path.extend_from_slice(path);
        self.line = line as u32;
    }

    pub fn parts(&self) -> (&[u8], u32) {
        (&self.path, self.line)
    }

    /// It has no procedure, which libomptarget's messages do not show.
    #[inline(never)]
    pub fn whole(&self) -> Location {
        let mut digits = itoa::Buffer::new();
        let text = [b";", &self.path[..], b";;", digits.format(self.line).as_bytes(), b";1;;\0"];
        Location::Whole(CString::from_vec_with_nul(text.concat()).unwrap_or(c";;;0;0;;".into()))
    }

    /// The line, with as much of the file's name as fits, and `*` for the rest.
    #[inline(always)]
    pub fn brief(&self) -> Location {
        // The first byte is the lowest, so the text is built from its end.
        let before = |text: u128, byte: u8| text << 8 | u128::from(byte);
        let (mut text, mut room, mut line) =
            (before(b'1'.into(), b';'), BRIEF_BYTES - 6, self.line);
        loop {
            (text, room, line) = (before(text, b'0' + (line % 10) as u8), room - 1, line / 10);
            if line == 0 {
                break;
            }
        }
        text = before(before(text, b';'), b';');
        let mut file = self.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if file.len() > room {
            (text, file) =
                if room > 0 { (before(text, b'*'), &file[..room - 1]) } else { (text, &[][..]) };
        }
        Location::Brief(before(file.iter().copied().rfold(text, before), b';').to_le_bytes())
    }

    fn path(&self) -> impl Display {
        String::from_utf8_lossy(&self.path)
    }

    /// A variable's name as libomptarget reads it, which it keeps for as long as the mapping.
    #[cold]
    pub fn intern(&self, name: &[u8]) -> &'static CStr {
        let (name, path, line) = (String::from_utf8_lossy(name), self.path(), self.line);
        keep_text(format!(";{name};{path};{line};1;;"))
    }
}

/// A copy that lasts as long as the program.
pub fn keep_text(text: String) -> &'static CStr {
    static TEXTS: LazyLock<Mutex<HashSet<&'static CStr>>> = LazyLock::new(Mutex::default);
    let (text, mut texts) = (CString::new(text).unwrap_or_default(), lock(&TEXTS));
    texts.get(text.as_c_str()).copied().unwrap_or_else(|| {
        let kept = &*Box::leak(text.into_boxed_c_str());
        texts.insert(kept);
        kept
    })
}

impl Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            // A routine has its name for a path.
            0 => write!(out, "{}", self.path()),
            line => write!(out, "{}:{line}", self.path()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brief(path: &str, line: i64) -> String {
        let mut site = Site::default();
        site.set(path.as_bytes(), line);
        let Location::Brief(text) = site.brief() else { panic!("it is not brief") };
        CStr::from_bytes_until_nul(&text).unwrap().to_string_lossy().into_owned()
    }

    #[test]
    fn a_brief_location_keeps_the_line_and_the_start_of_the_name() {
        assert_eq!(brief("src/ocean/step.f90", 12), ";step.f90;;12;1");
        assert_eq!(brief("src/ocean/step.f90", 120), ";step.f*;;120;1");
        assert_eq!(brief("a.c", 0), ";a.c;;0;1");
        assert_eq!(brief("a.c", i32::MAX.into()), ";;;2147483647;1");
    }
}
