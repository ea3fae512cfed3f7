//! Keeps the temporary folder in which a host file is compiled out of all that users read.

use std::fs;
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use rex_backends::host;
use rex_ir::{Language, Loader};

use crate::error::{IoContext, Result};
use crate::pipeline::compile::HostFile;
use crate::terminal;
use crate::toolchain::Family;

/// Has the compiler's messages, and the names that it puts in the object, lead to the originals.
pub fn hide(host: &HostFile, command: &mut Command) -> Result<()> {
    let HostFile { session, folder, file, placed } = host;
    let (copies, originals) = placed.mirror.folders(folder.path());
    terminal::alias(&copies, &originals);
    let is_fortran = matches!(file.input.language, Language::Fortran(_));
    let is_flang =
        is_fortran && session.tools.compiler(file.input.language)?.family == Family::Llvm;
    let map = format!("-ffile-prefix-map={}={}", copies.display(), originals.display());
    // Compilers differ on which `=` parts the two.
    command.args((!is_flang && map.matches('=').count() == 2).then_some(map));

    // Fortran's run-time errors name an included file as it was found, unless it has a line marker.
    let is_rewritten = |path| file.generated.iter().any(|it| it.rewritten.contains_key(&path));
    for id in file.includes.iter().filter(|_| is_fortran) {
        let original = session.files.sources().get(*id);
        if let Some(name) = placed.mirror.name(&original.path)
            && !is_rewritten(original.path.clone())
        {
            let copy = folder.path().join(name);
            fs::write(&copy, host::marked_fortran(&original)).context("write", &copy)?;
        }
    }
    Ok(())
}

/// gfortran's errors for a failed allocation have the name of the file that it was given, whatever the
/// line markers say. This puts the user's name in those C strings, or as much of its end as fits.
pub fn rename_in_object(object: &Path, given: &Path, source: &Path) -> Result<()> {
    let opening = |path: &Path| [b"In file '", path.as_os_str().as_encoded_bytes(), b"'"].concat();
    let old = opening(given);
    let mut names = source.iter();
    let shorter = std::iter::from_fn(|| names.next().map(|_| names.as_path()));
    let new = [source].into_iter().chain(shorter).map(opening).find(|it| it.len() <= old.len());
    // The object may be a device such as `/dev/null`.
    let Some(new) = new.filter(|_| object.is_file()) else { return Ok(()) };
    let mut bytes = fs::read(object).context("read", object)?;
    let starts = Vec::from_iter(bytes.find_iter(&old));
    for &start in &starts {
        let length = bytes[start..].find_byte(0).unwrap_or(old.len());
        let mut text = [&new, &bytes[start + old.len()..start + length]].concat();
        text.resize(length, 0);
        bytes[start..start + length].copy_from_slice(&text);
    }
    if starts.is_empty() { Ok(()) } else { fs::write(object, bytes).context("write", object) }
}
