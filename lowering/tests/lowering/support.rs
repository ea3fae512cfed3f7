use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rex_fortran::{Options, Settings};
use rex_ir::directives::Followed;
use rex_ir::plan::{
    Call, Capture, Contract, Kernel, Passing, Place, Plan, PrivateCopy, StepKind, Transfer,
};
use rex_ir::{
    Code, Diagnostic, FileId, Language, Loader, SourceFile, Sources, StmtKind, Unit, visit,
};

static LIBCLANG: LazyLock<PathBuf> =
    LazyLock::new(|| clang_sys::load_manually().expect("libclang is installed").path().into());

#[derive(Default)]
struct Files(Sources);

impl Loader for Files {
    fn sources(&self) -> &Sources {
        &self.0
    }

    fn load(&self, path: &Path) -> io::Result<FileId> {
        Ok(self.0.add(SourceFile::new(path.into(), "a".into(), std::fs::read(path)?)))
    }
}

pub struct Lowered {
    pub plan: Plan,
    pub diagnostics: Vec<Diagnostic>,
}

/// Lowers statements, whose lines are separated by `|`, in a subroutine with a few variables.
pub fn lower(statements: &str) -> Lowered {
    lower_with(statements, Default::default())
}

pub fn lower_with(statements: &str, options: rex_lowering::Options) -> Lowered {
    lower_tuned(statements, options, None)
}

/// The contract is for the first region.
pub fn lower_tuned(
    statements: &str,
    options: rex_lowering::Options,
    contract: Option<&Contract>,
) -> Lowered {
    let text = format!(
        "subroutine work(a, b, p, n, m)\nuse omp_lib\nimplicit none\n\
         integer :: n, m, i, j, k, l, count\nreal(8) :: a(n, m), b(n, m), s, t, tile(16), wide(9000)\n\
         real(8), pointer :: p(:)\nreal(8), target :: q(8)\n{statements}\nend subroutine\n"
    );
    lower_files(&[&text], Settings::default(), options, contract)
}

/// Lowers the first of some Fortran files, whose lines are separated by `|`.
pub fn lower_files(
    texts: &[&str],
    settings: Settings,
    options: rex_lowering::Options,
    contract: Option<&Contract>,
) -> Lowered {
    let loader = Files::default();
    let parse = |(index, text): (usize, &&str)| {
        let (name, text) = (format!("work{index}.f90"), text.replace(" | ", "\n"));
        let file = loader.0.add(SourceFile::new(Path::new("/tree").join(&name), name, text.into()));
        rex_fortran::parse(
            file,
            &Options { followed: Followed::Both, ..Options::default() },
            &loader,
        )
    };
    let parsed = texts.iter().enumerate().map(parse).collect();
    let resolved = rex_fortran::resolve_first(parsed, settings, &loader.0);
    assert_eq!(resolved.diagnostics, []);
    let contracts = contract.into_iter().enumerate().collect();
    let (plan, diagnostics) =
        rex_lowering::lower_tuned(resolved.unit, &loader.0, options, &contracts);
    Lowered::new(plan, diagnostics)
}

/// Lowers a C or C++ file, whose lines are separated by `|`.
pub fn lower_c(language: Language, text: &str, options: rex_lowering::Options) -> Lowered {
    let (unit, sources) = read_c(language, text, &[]);
    let (plan, diagnostics) = rex_lowering::lower(unit, &sources, options);
    Lowered::new(plan, diagnostics)
}

/// The unit of such a file, of which other files want the summaries of some functions.
pub fn read_c(language: Language, text: &str, summarised: &[&str]) -> (Unit, Sources) {
    let (name, compiler) = if language == Language::C { ("a.c", "gcc") } else { ("a.cpp", "g++") };
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), text.replace(" | ", "\n") + "\n").unwrap();
    let output = Command::new(compiler)
        .args(rex_c::PREPROCESS_FLAGS)
        .arg(name)
        .current_dir(&directory)
        .output()
        .unwrap();
    let reading = rex_c::Options {
        followed: Followed::Both,
        libclang: LIBCLANG.clone(),
        language,
        arguments: Vec::new(),
        preprocessed: output.stdout,
        directory: directory.path().into(),
        export_declared: false,
        device_roots: Default::default(),
        summarised: summarised.iter().map(|name| name.to_string()).collect(),
        footprints: Default::default(),
        describes_host: true,
        offers_team_forms: true,
        team_exports: Some(Default::default()),
    };
    let files = Files::default();
    let file = files.load(&directory.path().join(name)).unwrap();
    let read = rex_c::translate(file, &reading, &files, |read, _| read).unwrap();
    assert_eq!(read.diagnostics, []);
    (read.unit, files.0)
}

impl Lowered {
    /// Lowering reports a plan that is not valid as a fault in rex.
    pub fn new(plan: Plan, diagnostics: Vec<Diagnostic>) -> Self {
        assert!(diagnostics.iter().all(|it| it.code != Code::Internal), "{diagnostics:#?}");
        Self { plan, diagnostics }
    }

    /// The map entry of a whole variable.
    pub fn transfer(&self, name: &str) -> Option<Transfer> {
        let is_it = |it: rex_ir::SymbolId| self.plan.unit[it].name == name;
        self.plan.operations[0].own_calls().into_iter().find_map(|call| match call {
            Call::Map(it) if it.item.root().is_some_and(is_it) => Some(it.transfer),
            _ => None,
        })
    }

    pub fn copy(&self, name: &str) -> Option<&PrivateCopy> {
        let copies = self.steps().into_iter().filter_map(|step| match step {
            StepKind::Copies(copies) => Some(&copies.copies),
            _ => None,
        });
        copies.flatten().rfind(|copy| self.plan.unit[copy.symbol].name == name)
    }

    pub fn kernel(&self) -> &Kernel {
        assert!(!self.diagnostics.iter().any(Diagnostic::is_error), "{:#?}", self.diagnostics);
        &self.plan.kernels[0]
    }

    pub fn capture(&self, name: &str) -> Option<&Capture> {
        self.kernel().captures.iter().find(|capture| self.plan.unit[capture.symbol].name == name)
    }

    pub fn passing(&self, name: &str) -> Option<Passing> {
        self.capture(name).map(|capture| capture.passing)
    }

    pub fn steps(&self) -> Vec<&StepKind> {
        let mut steps = Vec::new();
        visit::each_stmt(&self.kernel().body, &mut |stmt| {
            if let StmtKind::Step(step) = &stmt.kind {
                steps.push(&step.kind);
            }
        });
        steps
    }

    pub fn place(&self, name: &str) -> Option<Place> {
        self.copy(name).map(|copy| copy.place)
    }

    pub fn codes(&self) -> Vec<Code> {
        self.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
    }
}

pub const COMBINED: &str = "!$omp target teams distribute parallel do";

pub fn combined(clauses: &str, body: &str) -> Lowered {
    lower(&format!("{COMBINED} {clauses} | do i = 1, n | {body} | end do"))
}
