//! Clang's command line.

use std::path::{Path, PathBuf};

use rex_ir::Language;

use crate::Options;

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

pub fn for_clang(options: &Options) -> Vec<String> {
    let language = if options.language == Language::Cxx { "-xc++" } else { "-xc" };
    let mut arguments: Vec<String> =
        [language].iter().chain(LENIENCE).map(|flag| flag.to_string()).collect();
    if let Some(directory) = resource_directory(&options.libclang) {
        arguments.push(format!("-resource-dir={}", directory.display()));
    }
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
