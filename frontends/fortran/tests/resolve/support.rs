//! Resolves small trees that are held in memory.

use std::path::Path;

use rex_fortran::{Options, Resolution, Settings, parse, resolve_first};
use rex_ir::directives::Followed;
use rex_ir::{Diagnostic, FileId, Loader, Procedure, SourceFile, Sources, Symbol, Unit, visit};

use crate::outline;

struct Memory(Sources);

impl Loader for Memory {
    fn sources(&self) -> &Sources {
        &self.0
    }

    fn load(&self, path: &Path) -> std::io::Result<FileId> {
        self.0.find(path).ok_or(std::io::ErrorKind::NotFound.into())
    }
}

pub struct Resolved {
    pub unit: Unit,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
}

/// Resolves the first of the files.
pub fn resolve_tree(files: &[(&str, &str)], settings: Settings) -> Resolved {
    resolve_following(files, settings, Followed::OpenMp)
}

pub fn resolve_following(
    files: &[(&str, &str)],
    settings: Settings,
    followed: Followed,
) -> Resolved {
    let memory = Memory(Sources::default());
    let parsed = files.iter().map(|(name, text)| {
        let path = Path::new("/tree").join(name);
        let options = Options { followed, ..Options::for_path(&path) };
        let file = memory.0.add(SourceFile::new(path, (*name).into(), text.as_bytes().into()));
        parse(file, &options, &memory)
    });
    let Resolution { unit, diagnostics, .. } = resolve_first(parsed.collect(), settings, &memory.0);
    Resolved { unit, diagnostics, sources: memory.0 }
}

pub fn resolve(text: &str) -> Resolved {
    resolve_tree(&[("a.f90", text)], Settings::default())
}

/// A main program whose second line is `declarations`, and whose region starts on the fourth.
pub fn in_region(declarations: &str, body: &str) -> String {
    format!("program p\n{declarations}\n!$omp target\n{body}\n!$omp end target\nend\n")
}

pub fn region(declarations: &str, body: &str) -> Resolved {
    resolve(&in_region(declarations, body))
}

impl Resolved {
    /// Each diagnostic as `line: message`.
    pub fn messages(&self) -> Vec<String> {
        let message =
            |each: &Diagnostic| format!("{}: {}", self.sources.line(each.span), each.message);
        self.diagnostics.iter().map(message).collect()
    }

    #[track_caller]
    pub fn accepted(&self) -> &Unit {
        assert!(!self.diagnostics.iter().any(Diagnostic::is_error), "{:#?}", self.messages());
        &self.unit
    }

    /// Checks that a region is refused, with a first error that has `text` in it and shows `line`.
    #[track_caller]
    pub fn refused(&self, line: u32, text: &str) {
        let fits = |error: &Diagnostic| {
            let mut spans = error.labels.iter().map(|it| it.0).chain([error.span]);
            error.message.contains(text) && spans.any(|span| self.sources.line(span) == line)
        };
        assert!(
            self.diagnostics.iter().find(|it| it.is_error()).is_some_and(fits),
            "{:#?}",
            self.messages()
        );
        assert!(self.unit.refused[0].reason.contains(text));
    }

    /// The outline of the first region's code.
    #[track_caller]
    pub fn code(&self) -> String {
        outline::block(self.accepted(), &self.unit.regions[0].construct.body)
    }

    /// A variable that the first region's code names.
    #[track_caller]
    pub fn symbol(&self, name: &str) -> &Symbol {
        let mut used = Vec::new();
        visit::each_stmt(&self.accepted().regions[0].construct.body, &mut |stmt| {
            for expr in stmt.exprs() {
                visit::each_expr(expr, &mut |part| used.extend(part.as_variable()));
            }
        });
        used.iter().map(|id| &self.unit[*id]).find(|symbol| symbol.name == name).expect(name)
    }

    #[track_caller]
    pub fn procedure(&self, name: &str) -> &Procedure {
        self.accepted().procedures.iter().find(|procedure| procedure.name == name).expect(name)
    }

    #[track_caller]
    pub fn body(&self, name: &str) -> String {
        outline::block(&self.unit, &self.procedure(name).body)
    }
}
