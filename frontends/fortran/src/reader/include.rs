//! `include` and `#include`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rex_ir::{Code, Diagnostic, FileId, Inclusion, Span, Warning};

use super::Reader;
use super::limits::{INCLUDE_BYTES, INCLUDE_COUNT, INCLUDE_DEPTH};
use crate::error::missing_include;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// An `include` line, whose file gfortran does not preprocess.
    Fortran,
    Quoted,
    Angled,
}

impl Reader<'_> {
    /// Reads a file in place of the lines `extent`.
    pub(super) fn include(&mut self, name: &str, kind: Syntax, span: Span, extent: Span) {
        self.out.sought.insert(name.to_owned());
        let file = match self.find(name, kind, span) {
            Ok(Some(file)) => file,
            Ok(None) => return self.missing(name, span),
            Err(diagnostic) => return self.report(diagnostic),
        };
        if self.read_once.contains(&file) {
            let read = self.out.inclusions.iter_mut().find(|it| it.original == file);
            return read.into_iter().for_each(|it| it.idle.push(extent));
        }
        if let Err(diagnostic) = self.count_inclusion(file, span) {
            return self.report(diagnostic);
        }
        let (id, is_directive) =
            (self.loader.sources().include(file, span), kind != Syntax::Fortran);
        self.out.inclusions.push(Inclusion {
            id,
            original: file,
            lines: extent,
            name: name.to_owned(),
            is_directive,
            idle: Vec::new(),
        });
        let first = self.joiner.started();
        self.depth += 1;
        let preprocess = is_directive || (self.options.preprocess && self.options.expands_included);
        self.read_file(id, preprocess);
        self.depth -= 1;
        self.joiner.enclose(first, extent);
    }

    fn find(&self, name: &str, kind: Syntax, span: Span) -> Result<Option<FileId>, Diagnostic> {
        let folder = |file| self.loader.sources().get(file).path.parent().map(Path::to_path_buf);
        let (first, last) = match kind {
            Syntax::Fortran => (folder(self.main), folder(span.file)),
            Syntax::Quoted => (folder(span.file), None),
            Syntax::Angled => (None, None),
        };
        let absolute = Path::new(name).is_absolute().then(PathBuf::new);
        let folders = absolute.iter().chain(&first).chain(&self.options.include_paths).chain(&last);
        for path in folders.map(|folder| folder.join(name)) {
            match self.loader.load(&path).map_err(|error| (error.kind(), error)) {
                Ok(file) => return Ok(Some(file)),
                Err((ErrorKind::NotFound | ErrorKind::NotADirectory, _)) => {}
                Err((_, error)) => {
                    let message = format!("`{name}` cannot be read: {error}");
                    return Err(Diagnostic::error(Code::Syntax, span, message));
                }
            }
        }
        Ok(None)
    }

    fn count_inclusion(&mut self, file: FileId, span: Span) -> Result<(), Diagnostic> {
        self.included_bytes += self.loader.sources().get(file).text.len();
        if !self.out.included.contains(&file) {
            self.out.included.push(file);
        }
        let message = if self.depth == INCLUDE_DEPTH {
            format!("included files nest more than {INCLUDE_DEPTH} deep")
        } else if self.out.inclusions.len() == INCLUDE_COUNT {
            format!("this file includes others more than {INCLUDE_COUNT} times")
        } else if self.included_bytes > INCLUDE_BYTES {
            format!("this file includes more than {} MiB", INCLUDE_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(Code::Limit, span, message)
            .help("look for a file that includes itself"))
    }

    fn missing(&mut self, name: &str, span: Span) {
        self.joiner.missing_include(name, span);
        // The host compiler has its own copies of these, where rex does not look.
        if !matches!(name, "omp_lib.h" | "openacc_lib.h" | "mpif.h") {
            self.report(missing_include(name, span).softened(Warning::MissingInclude));
        }
    }
}
