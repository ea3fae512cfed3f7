use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rex_c::{Options, PREPROCESS_FLAGS, Translation};
use rex_ir::visit::each_stmt;
use rex_ir::{
    Code, Diagnostic, FileId, Fragment, Language, Loader, SourceFile, Sources, StmtKind, Unit,
};

static LIBCLANG: LazyLock<PathBuf> =
    LazyLock::new(|| clang_sys::load_manually().expect("libclang is installed").path().into());

#[derive(Default)]
pub struct Files(pub Sources);

impl Loader for Files {
    fn sources(&self) -> &Sources {
        &self.0
    }

    fn load(&self, path: &Path) -> std::io::Result<FileId> {
        let name = path.file_name().unwrap().to_string_lossy().into();
        Ok(self.0.add(SourceFile::new(path.into(), name, std::fs::read(path)?)))
    }
}

pub struct Outcome {
    pub translation: Translation,
    pub sources: Sources,
}

/// Translates the first of `files`.
pub fn translate(compiler: &str, files: &[(&str, &[u8])], roots: &[&str]) -> Outcome {
    translate_by(compiler, files, roots, |file, options, files| {
        rex_c::translate(file, options, files, |translation, _| translation)
    })
}

/// The same, where `run` calls the frontend.
pub fn translate_by(
    compiler: &str,
    files: &[(&str, &[u8])],
    roots: &[&str],
    run: impl FnOnce(FileId, &Options, &Files) -> Result<Translation, Diagnostic>,
) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let main = files[0].0;
    let mut command = Command::new(compiler);
    let output = command.args(PREPROCESS_FLAGS).arg(main).current_dir(&directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let options = Options {
        followed: Default::default(),
        libclang: LIBCLANG.clone(),
        language: if main.ends_with(".c") { Language::C } else { Language::Cxx },
        arguments: Vec::new(),
        preprocessed: output.stdout,
        directory: directory.path().into(),
        export_declared: false,
        summarised: Default::default(),
        footprints: Default::default(),
        describes_host: false,
        offers_team_forms: true,
        team_exports: Some(Default::default()),
        device_roots: roots.iter().map(|root| root.to_string()).collect(),
    };
    let files = Files::default();
    let file = files.load(&directory.path().join(main)).unwrap();
    let failed = |error| Translation { diagnostics: vec![error], ..Translation::default() };
    Outcome { translation: run(file, &options, &files).unwrap_or_else(failed), sources: files.0 }
}

pub fn c(source: &str) -> Outcome {
    translate("gcc", &[("a.c", source.as_bytes())], &[])
}

pub fn cxx(source: &str) -> Outcome {
    translate("g++", &[("a.cpp", source.as_bytes())], &[])
}

/// A `target` region with some statements, in a function with some parameters.
pub fn region(prelude: &str, parameters: &str, body: &str) -> String {
    format!("{prelude}\nvoid f({parameters}) {{\n#pragma omp target\n{{\n{body}\n}}\n}}\n")
}

impl Outcome {
    /// The unit of a file that has no errors.
    pub fn unit(&self) -> &Unit {
        assert_eq!(self.errors(), []);
        &self.translation.unit
    }

    pub fn errors(&self) -> Vec<(u32, Code, &str)> {
        let errors = self.translation.diagnostics.iter().filter(|each| each.is_error());
        errors.map(|each| (self.sources.line(each.span), each.code, &*each.message)).collect()
    }

    /// The fragments of the first region's statements.
    pub fn fragments(&self) -> Vec<&Fragment> {
        let mut found = Vec::new();
        each_stmt(&self.unit().regions[0].construct.body, &mut |statement| {
            if let StmtKind::Text(fragment) = &statement.kind {
                found.push(fragment);
            }
        });
        found
    }

    pub fn text(&self) -> String {
        self.fragments().iter().map(|each| each.text.to_string()).collect::<Vec<_>>().join("\n")
    }

    pub fn declarations(&self) -> Vec<String> {
        self.unit().declarations.iter().map(|each| each.text.to_string()).collect()
    }
}
