//! What only the host compiler knows: the contents of a module that has no source, and the values of
//! constants that rex cannot work out.
//!
//! Either question is a [`Probe`], a small module for it to compile. The module file that it writes
//! has the answer, which is turned into Fortran declarations and resolved like any other source.

mod flang;
mod gfortran;

use std::io::Read;
use std::sync::Arc;

use rex_ir::{Loader, SourceFile};
use serde::{Deserialize, Serialize};

use crate::typing::library::MPI_HEADER;
use crate::{Options, ParsedFile};

const GZIP: &[u8] = b"\x1f\x8b";

/// More than a module file of any known library holds.
const LARGEST_MODULE: u64 = 1 << 28;

/// Compiles a probe with the flags of the program's file at an index, and gives what
/// [`Probe::answer`] makes of the result. `None` if it does not compile.
pub type HostCompiler<'a> = dyn Fn(usize, &Probe) -> Option<Arc<ParsedFile>> + 'a;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct Probe {
    /// The name of the module that the answer stands for.
    name: String,
    /// Free-form source, whose lines have any length.
    pub text: String,
}

impl Probe {
    /// What the compiler writes for the last module of the text.
    pub const OUTPUT: &str = "rex_probe.mod";

    /// Asks for all that a module, or MPI's header, declares.
    pub(crate) fn of_module(name: &str) -> Self {
        match name {
            MPI_HEADER => Self::new("mpif", "", &format!("include '{name}'")),
            _ => Self::new(name, "", &format!("use {name}")),
        }
    }

    /// Asks for all that one of some modules declares.
    pub(crate) fn of_constants(modules: &str, last: &str) -> Self {
        Self::new("constants", modules, &format!("use {last}"))
    }

    fn new(name: &str, before: &str, line: &str) -> Self {
        let text = format!("{before}module rex_probe\n{line}\npublic\nend module\n");
        Self { name: name.to_owned(), text }
    }

    /// The name of the file that it asks about, if it is about a module.
    pub fn module_file(&self) -> String {
        format!("{}.mod", self.name)
    }

    /// The declarations in a module file, of which the first unit is the probe's. `None` for a format
    /// that rex does not know.
    pub fn answer(&self, module_file: &[u8], loader: &dyn Loader) -> Option<ParsedFile> {
        let text = if module_file.starts_with(GZIP) {
            let mut text = Vec::new();
            let file = flate2::read::GzDecoder::new(module_file);
            file.take(LARGEST_MODULE).read_to_end(&mut text).ok()?;
            gfortran::declarations(&text, &self.name)?
        } else {
            flang::declarations(module_file)?
        };
        let name = self.module_file();
        // As derived text, it does not count among the files that were read.
        let file = SourceFile::new(name.clone().into(), name, Vec::new());
        let file = loader.sources().add(file.derive(text.into_bytes(), Vec::new()));
        Some(crate::parse(file, &Options::default(), loader))
    }
}

/// A constant expression for any bytes.
fn character_constant(bytes: &[u8]) -> String {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~');
    let pieces = bytes.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(|piece| match piece {
        [byte] if !is_plain(byte) => format!("char({byte})"),
        _ => format!("'{}'", String::from_utf8_lossy(piece).replace('\'', "''")),
    });
    pieces.reduce(|all, next| all + " // " + &next).unwrap_or_else(|| "''".into())
}
