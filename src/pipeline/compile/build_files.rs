//! Prepares the output folder for the user's own build: the rest of the tree, and a Make fragment
//! and a CMake file that say what to add to its commands.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rex_ir::Language;

use super::runtime::openacc_folder;
use super::{Compilation, extend, runtime_module, shared_runtime};
use crate::error::{Error, IoContext, Result};
use crate::output::Folder;
use crate::project::{Dialect, Flags, loader};
use crate::toolchain::process;
use crate::{Session, project};

/// Holds the runtime and the device objects, so that the build does not depend on rex's cache.
const SUPPORT: &str = "rex-support";

/// What one program is linked with.
#[derive(Debug)]
pub struct LinkLine {
    pub program: String,
    pub words: Vec<OsString>,
    pub dialect: Dialect,
}

impl Compilation<'_> {
    pub(super) fn link_line(&self, images: &mut Vec<super::Image>) -> Result<LinkLine> {
        let mut files = self.translated.files.iter().zip(self.placed);
        if let Some((file, _)) =
            files.find(|(_, it)| it.as_ref().is_some_and(|it| it.mirror.is_private()))
        {
            let name = loader::name(&self.session.project.root, &file.input.path);
            return Err(Error::setup(format!(
                "`{name}` has no single place in the translated tree"
            ))
            .help("see \"Headers\" in docs/output.md; `rex cc` and `rex fc` have no such limit"));
        }
        let support = |name: &Path, from: &Path| -> Result<PathBuf> {
            let name = Path::new(SUPPORT).join(name);
            self.folder.copy(&name, self.main_path(), from)?;
            Ok(self.folder.path().join(name))
        };
        let assets = self.session.tools.assets()?;
        support("rex_kmp.h".as_ref(), &assets.include().join("rex_kmp.h"))?;
        let dialect = self.translated.dialect();
        let support_each = |folder: &Path, extension: &str| {
            let paths = folder.read_dir().context("read", folder)?.flatten().map(|it| it.path());
            paths.filter(|path| path.extension().is_some_and(|it| it == extension)).try_for_each(
                |path| support(path.file_name().unwrap_or_default().as_ref(), &path).map(drop),
            )
        };
        if dialect.has_openacc() {
            support_each(&assets.openacc(), "h")?;
        }
        let object = self.object_for_other_builds(images)?;
        let mut words = vec![support(&extend(&self.name, "o"), &object.path)?.into()];

        let mut languages = self.translated.files.iter().map(|file| file.input.language);
        if let Some(language) = languages.find(|language| matches!(language, Language::Fortran(_)))
        {
            let module = runtime_module(self.session, language)?;
            support_each(&module.folder, "mod")?;
            words.push(support("rex_kmp.o".as_ref(), &module.object.path)?.into());
            if dialect.has_openacc() {
                support_each(&openacc_folder(self.session, language)?, "mod")?;
            }
        }
        words.extend(shared_runtime(&support("librex_runtime.a".as_ref(), &assets.library())?));
        words.extend(self.openmp_libraries(self.session.project.engine)?);
        words.extend(dialect.has_openacc().then(|| super::UNTRANSLATED_OPENACC.into()));
        Ok(LinkLine { program: self.name.display().to_string(), words, dialect })
    }
}

/// Copies what the build needs besides the translated files, such as its makefiles.
pub fn copy_rest_of_tree(session: &Session, folder: &Folder) -> Result<()> {
    let root = &session.project.root;
    for path in project::other_files(root, &session.project.config)? {
        let name = path.strip_prefix(root).unwrap_or(&path);
        // A source that is not in the mirror by now has errors, and must not be built untranslated.
        let mut inputs = session.project.groups.iter().flat_map(|group| &group.files);
        if !folder.is_current(name) && inputs.all(|input| input.path != path) {
            folder.copy(name, &path, &path)?;
        }
    }
    Ok(())
}

pub fn write_build_files(folder: &Folder, origin: &Path, lines: &[&LinkLine]) -> Result<()> {
    let mut include = OsString::from("-I");
    include.push(folder.path().join(SUPPORT));
    let mut dialects = lines.iter().map(|line| Vec::from_iter(line.dialect.macros()));
    let macros = dialects.next().unwrap_or_default();
    if dialects.any(|other| other != macros) {
        let message = "one set of flags cannot serve these programs, as they follow different \
                       directives";
        return Err(Error::setup(message).help("give each an output folder, with `--program`"));
    }
    let macros = Flags { macros, ..Flags::default() }.arguments().into_iter().map(Into::into);
    let flags = Vec::from_iter(["-fopenmp".into(), include].into_iter().chain(macros));
    folder.write("rex.mk".as_ref(), origin, make(&flags, lines).as_bytes())?;
    folder.write("rex.cmake".as_ref(), origin, cmake(&flags, lines).as_bytes()).map(drop)
}

fn make(flags: &[OsString], lines: &[&LinkLine]) -> String {
    let spell = |words: &[OsString]| {
        let words: Vec<_> = words.iter().map(|word| process::quote(word)).collect();
        words.join(" ").replace('$', "$$").replace('#', r"\#")
    };
    let mut text = format!(
        "# Generated by rex. Compile with REX_FLAGS. Link each program with its REX_LIBS, ahead of\n\
         # its own static libraries; link a shared library with nothing more.\n\
         REX_FLAGS := {}\n",
        spell(flags)
    );
    for line in lines {
        let name = line.program.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        text += &format!("REX_LIBS_{name} := {}\n", spell(&line.words));
    }
    if let [line] = lines {
        text += &format!("REX_LIBS := {}\n", spell(&line.words));
    }
    text
}

fn cmake(flags: &[OsString], lines: &[&LinkLine]) -> String {
    let quote = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
    };
    // CMake drops repeated options, unless they are one `SHELL:` group.
    let spell = |words: &[OsString]| {
        let words: Vec<_> = words.iter().map(|word| process::quote(word)).collect();
        quote(&format!("SHELL:{}", words.join(" ")))
    };
    let mut text = format!(
        "# Generated by rex. Include this ahead of the targets, then call rex_link(TARGET [PROGRAM])\n\
         # for each executable.\n\
         add_compile_options({})\n\n\
         function(rex_link target)\n",
        spell(flags)
    );
    for line in lines {
        let optional = if lines.len() == 1 { " OR ARGC EQUAL 1" } else { "" };
        text += &format!(
            "  if(\"${{ARGN}}\" STREQUAL {}{optional})\n    \
                 target_link_options(${{target}} PRIVATE {})\n    \
                 return()\n  \
               endif()\n",
            quote(&line.program),
            spell(&line.words)
        );
    }
    text + "  message(FATAL_ERROR \"rex has no program named '${ARGN}'\")\nendfunction()\n"
}
