//! The settings that decide what text a file stands for.

use std::path::{Path, PathBuf};

use rex_ir::SourceForm;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub form: SourceForm,
    pub followed: rex_ir::directives::Followed,
    /// The last column of a fixed-form line that counts. `None` reads whole lines.
    pub fixed_line_length: Option<usize>,
    pub preprocess: bool,
    /// That goes for the files of Fortran's own `include` lines too, as in flang.
    pub expands_included: bool,
    /// The host compiler's own macros, written as `defines` are. `None` stands for gfortran 12's.
    pub predefined: Option<Vec<String>>,
    /// The text after each `-D`: `NAME`, `NAME=VALUE` or `NAME(A,B)=VALUE`.
    pub defines: Vec<String>,
    /// The names after `-U`, which are removed after all `defines`.
    pub undefines: Vec<String>,
    pub include_paths: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            form: SourceForm::Free,
            followed: Default::default(),
            fixed_line_length: Some(72),
            preprocess: false,
            expands_included: false,
            predefined: None,
            defines: Vec::new(),
            undefines: Vec::new(),
            include_paths: Vec::new(),
        }
    }
}

impl Options {
    /// What gfortran assumes from a file's extension.
    pub fn for_path(path: &Path) -> Self {
        let extension = path.extension().and_then(|text| text.to_str()).unwrap_or_default();
        let lower = extension.to_ascii_lowercase();
        let fixed = matches!(lower.as_str(), "f" | "for" | "ftn" | "fpp" | "f77");
        Self {
            form: if fixed { SourceForm::Fixed } else { SourceForm::Free },
            preprocess: extension.starts_with('F') || lower == "fpp",
            ..Self::default()
        }
    }
}
