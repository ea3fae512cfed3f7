use std::path::Path;

use rex_ir::{Code, FileId, Loader, Sources};

use crate::support::{Files, translate_by};

/// The frontend calls it on a thread of its own.
struct Failing<'a>(&'a Files);

impl Loader for Failing<'_> {
    fn sources(&self) -> &Sources {
        self.0.sources()
    }

    fn load(&self, _: &Path) -> std::io::Result<FileId> {
        panic!("no {} today", "headers")
    }
}

#[test]
fn a_panic_becomes_an_error_of_the_file() {
    let files: [(_, &[u8]); 2] = [("a.c", b"#include \"a.h\"\n"), ("a.h", b"int a;\n")];
    let outcome = translate_by("gcc", &files, &[], |file, options, files| {
        rex_c::translate(file, options, &Failing(files), |translation, _| translation)
    });
    let [(1, Code::Internal, message)] = outcome.errors()[..] else {
        panic!("{:?}", outcome.errors())
    };
    assert!(message.contains("no headers today") && message.contains("panics.rs"), "{message}");
}
