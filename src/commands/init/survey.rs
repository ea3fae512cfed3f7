//! A quick look at a source, which needs none of the settings that are still to be written.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;
use rex_fortran::ast::UnitKind;
use rex_ir::directives::Standard;
use rex_ir::{Language, Loader};

use crate::error::{IoContext, Result};
use crate::pipeline::translate::dialect::may_offload;
use crate::project::includes::{self, pattern};
use crate::project::loader::Files;

#[derive(Debug, Default)]
pub struct Source {
    /// From the root.
    pub path: PathBuf,
    pub language: Language,
    pub has_main: bool,
    pub includes: Vec<PathBuf>,
    /// Those whose device constructs it may have.
    pub standards: Vec<Standard>,
    /// Fortran modules, as [`rex_fortran::ParsedFile`] names them.
    pub provides: Vec<String>,
    pub uses: Vec<String>,
    /// Its Fortran procedures that are in no module.
    pub externals: Vec<String>,
}

impl Source {
    pub fn read(files: &Files, root: &Path, path: &Path, language: Language) -> Result<Self> {
        let id = files.load(path).context("read", path)?;
        let text = &files.sources().get(id).text;
        let relative = path.strip_prefix(root).unwrap_or(path).to_owned();
        let standards = Standard::ALL.into_iter().filter(|it| may_offload(text, *it)).collect();
        let includes = includes::names(text);
        let source = Self { path: relative, language, includes, standards, ..Self::default() };
        if !matches!(language, Language::Fortran(_)) {
            return Ok(Self { has_main: defines_main(text), ..source });
        }
        let parsed = rex_fortran::parse(id, &rex_fortran::Options::for_path(path), files);
        let (has_main, provides, uses) = (parsed.has_main(), parsed.provides(), parsed.uses());
        let is_external =
            |kind: &UnitKind| matches!(kind, UnitKind::Subroutine | UnitKind::Function);
        let externals = parsed.units.iter().filter(|unit| is_external(&unit.kind));
        let externals = externals.map(|unit| unit.name.key.clone()).collect();
        Ok(Self { has_main, provides, uses, externals, ..source })
    }

    pub fn is_fortran(&self) -> bool {
        matches!(self.language, Language::Fortran(_))
    }

    /// The names that no other file of its program may define.
    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        self.provides.iter().chain(&self.externals).map(String::as_str)
    }
}

fn defines_main(text: &[u8]) -> bool {
    static COMMENT_OR_STRING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?s-u)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#)
    });
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m-u)(?:^|\b(?:int|void|auto)\s+)main\s*\([^;{]*\)\s*[^;\s]"));
    MAIN.is_match(&COMMENT_OR_STRING.replace_all(text, b" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_definition_of_main_counts() {
        for text in [
            "int main(void) {",
            "int\nmain(int c, char **v)\r\n{",
            "main() {",
            "auto main() -> int {",
        ] {
            assert!(defines_main(text.as_bytes()), "{text}");
        }
        for text in
            ["int main(void);", "/* int main() {\n */", "s = \"int main() {\";", "int domain() {"]
        {
            assert!(!defines_main(text.as_bytes()), "{text}");
        }
    }
}
