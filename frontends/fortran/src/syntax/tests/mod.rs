//! Tests of the reader and the parser, on files held in memory.

mod declarations;
mod expressions;
mod forms;
mod openacc;
mod openmp;
mod outline;
mod preprocessing;
mod robustness;
mod statements;

use std::io;
use std::path::Path;

use rex_ir::{Code, FileId, Loader, SourceFile, Sources, Span};

use super::ParsedFile;
use crate::ast::{Construct, StmtKind, walk};
use crate::reader::{self, Options};

/// A tree whose first file is the one to read.
struct Tree {
    sources: Sources,
    options: Options,
}

impl Loader for Tree {
    fn sources(&self) -> &Sources {
        &self.sources
    }

    fn load(&self, path: &Path) -> io::Result<FileId> {
        self.sources.find(path).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Tree {
    fn new(name: &str, text: impl AsRef<[u8]>) -> Self {
        let options = Options::for_path(Path::new(name));
        Self { sources: Sources::default(), options }.with(name, text)
    }

    fn with(self, name: &str, text: impl AsRef<[u8]>) -> Self {
        let path = Path::new("/tree").join(name);
        self.sources.add(SourceFile::new(path, name.into(), text.as_ref().to_vec()));
        self
    }

    fn parse(&self) -> ParsedFile {
        super::parse(FileId(0), &self.options, self)
    }

    /// The statements that the reader gives, each after its label.
    fn statements(&self) -> Vec<String> {
        let source = reader::read(FileId(0), &self.options, self);
        assert_eq!(source.diagnostics, []);
        let spell = |statement: &reader::Statement| {
            let label = statement.label.map(|label| format!("{label}: ")).unwrap_or_default();
            let sentinel = if statement.is_directive() { "!$omp " } else { "" };
            format!("{label}{sentinel}{}", reader::text::decode(statement.text.bytes()))
        };
        source.statements.iter().map(spell).collect()
    }

    /// The code and line of each of the file's diagnostics.
    fn diagnostics(&self) -> Vec<(Code, u32)> {
        self.parse()
            .diagnostics
            .iter()
            .map(|each| (each.code, self.sources.line(each.span)))
            .collect()
    }

    fn text(&self, span: Span) -> String {
        reader::text::decode(&self.sources.get(span.file).text[span.range()])
    }

    /// The outline of the first unit's executable part.
    fn outline(&self) -> String {
        outline::block(&self.parse().units[0].body)
    }

    /// The OpenMP constructs of the first unit, in source order.
    fn constructs(&self) -> Vec<Construct> {
        let mut constructs = Vec::new();
        walk(&self.parse().units[0].body, &mut |stmt| {
            if let StmtKind::Construct(construct) = &stmt.kind {
                constructs.push((**construct).clone());
            }
        });
        constructs
    }
}

/// A free-form subroutine with these lines, the first of which is line 2.
fn subroutine(lines: &str) -> Tree {
    Tree::new("a.F90", format!("subroutine s\n{lines}\nend\n"))
}

fn fixed_subroutine(lines: &str) -> Tree {
    Tree::new("a.f", format!("      subroutine s\n{lines}\n      end\n"))
}
