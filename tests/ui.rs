//! Each source in `tests/ui` gives the messages of the `.snap` file beside it. See `docs/testing.md`.

mod support;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use support::{REX, Run};

const SOURCES: [&str; 6] = ["c", "cpp", "f", "F", "f90", "F90"];

fn main() -> ExitCode {
    let root = support::repository().join("tests/ui");
    let walk = walkdir::WalkDir::new(&root).max_depth(2).sort_by_file_name().into_iter();
    let sources = walk
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|it| SOURCES.iter().any(|known| it == *known)));
    let trials = sources.map(|source| {
        let name = source.strip_prefix(&root).unwrap().display().to_string();
        Trial::test(name, move || {
            check(&source);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn check(source: &Path) {
    let (folder, name) = (source.parent().unwrap(), source.file_name().unwrap().to_str().unwrap());
    let text = fs::read_to_string(source).unwrap();
    let options = text.lines().next().and_then(|line| line.split_once(" rex: "));
    let options = options.into_iter().flat_map(|(_, options)| options.split_whitespace());
    let outcome =
        support::command(REX).current_dir(folder).args(["check", name]).args(options).run();
    assert!(matches!(outcome.status, Some(0 | 1)), "{outcome:?}");
    assert!(outcome.stderr.contains("┌─"), "no message names a line: {outcome:?}");

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, outcome.stderr));
}
