//! Clang's command line.

use std::path::{Path, PathBuf};

use rex_ir::Language;

use super::FOLDER;
use crate::{Options, Printed};

/// Errors of recent clang that GCC 12 only warns about.
const LENIENCE: &[&str] = &[
    "-w",
    "-ferror-limit=0",
    "-fno-spell-checking",
    "-fbracket-depth=1024",
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-incompatible-function-pointer-types",
    "-Wno-return-mismatch",
    "-Wno-c++11-narrowing",
    "-Wno-register",
];

/// Flags whose value, joined or separate, is a directory.
const DIRECTORIES: &[&str] = &["-I", "-isystem", "-idirafter", "-isysroot", "--sysroot"];

/// Flags that change the language or a layout, by how they start.
const LANGUAGE: &[&str] = &[
    "-std=",
    "-stdlib=",
    "-ansi",
    "-march=",
    "-mavx",
    "-msse",
    "-mfma",
    "-fsigned-char",
    "-funsigned-char",
    "-fshort-enums",
    "-fpack-struct",
    "-fms-extensions",
    "-fno-exceptions",
    "-fno-rtti",
];

fn common(options: &Options, language: Language) -> Vec<String> {
    let language = if language == Language::Cxx { "-xc++" } else { "-xc" };
    let mut arguments: Vec<String> =
        [language].iter().chain(LENIENCE).map(|flag| flag.to_string()).collect();
    if let Some(directory) = resource_directory(&options.libclang) {
        arguments.push(format!("-resource-dir={}", directory.display()));
    }
    arguments
}

/// None of the program's flags reaches a CUDA file. It is read as plain C++, as nvcc resolves names:
/// clang's own CUDA mode would let `__device__` choose among overloads.
pub fn for_device(options: &Options, printed: Printed) -> Vec<String> {
    let mut arguments = common(options, Language::Cxx);
    let prelude = format!("{FOLDER}/{}", printed.prelude);
    arguments.extend([format!("-std=gnu++{}", printed.standard), "-include".into(), prelude]);
    arguments
}

pub fn for_source(options: &Options) -> Vec<String> {
    let mut arguments = common(options, options.language);
    let mut given = options.arguments.iter();
    while let Some(argument) = given.next() {
        if let Some(flag) = DIRECTORIES.iter().find(|flag| argument.starts_with(**flag)) {
            let joined = argument[flag.len()..].trim_start_matches('=');
            let path =
                if joined.is_empty() { given.next().map_or("", String::as_str) } else { joined };
            arguments
                .extend([flag.to_string(), options.directory.join(path).display().to_string()]);
        } else if LANGUAGE.iter().any(|flag| argument.starts_with(flag)) {
            arguments.push(argument.clone());
        }
    }
    arguments
}

/// Where clang's own headers are, which libclang does not always find by itself.
fn resource_directory(libclang: &Path) -> Option<PathBuf> {
    let versions = libclang.parent()?.join("clang").read_dir().ok()?;
    let candidates = versions.flatten().map(|entry| entry.path());
    candidates.filter(|directory| directory.join("include/stddef.h").exists()).max()
}
