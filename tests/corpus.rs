//! Every program of the corpus against its original. See `corpus/README.md`.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use rex_cubin::simulation::{COUNTERS_VARIABLE, FULL_GRIDS_VARIABLE};
use support::{Run, command, repository, work_folder};
use walkdir::WalkDir;

fn main() -> ExitCode {
    let corpus = repository().join("corpus");
    let folders = WalkDir::new(&corpus).min_depth(2).max_depth(2).sort_by_file_name();
    let folders = folders.into_iter().map(|entry| entry.unwrap().into_path());
    let mut trials = Vec::new();
    for folder in folders.filter(|path| path.is_dir() && !path.join("main.cu").exists()) {
        let name = folder.strip_prefix(&corpus).unwrap().display().to_string();
        for (name, is_plain) in [(name.clone(), false), (name + "-plain", true)] {
            let work = work_folder(Path::new("corpus").join(&name));
            let program = Program { folder: folder.clone(), work, is_plain };
            trials.push(Trial::test(name, move || {
                program.check();
                Ok(())
            }));
        }
    }
    assert!(!trials.is_empty(), "the corpus is empty");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

struct Program {
    folder: PathBuf,
    work: PathBuf,
    /// It is translated with `--no-optimize`.
    is_plain: bool,
}

impl Program {
    fn check(&self) {
        let expected = support::expected_output(&self.folder, &self.work.join("serial"));
        let (out, counters) = (self.work.join("out"), self.work.join("counters"));
        let simulate = |engine| {
            let mut simulate = support::simulate();
            simulate.arg(&self.folder).args(["--engine", engine, "--out"]).arg(&out);
            simulate.args(self.is_plain.then_some("--no-optimize"));
            // One of the two translations has the grids of a real GPU.
            simulate.envs(self.is_plain.then_some((FULL_GRIDS_VARIABLE, "1")));
            simulate.envs(self.environment()).env(COUNTERS_VARIABLE, &counters);
            simulate.run().prints(&expected).never_says("without waiting");
        };
        // Only the direct engine runs OpenACC, and clang has none to compare with.
        let has_peers =
            !self.is_plain && !self.folder.starts_with(repository().join("corpus/openacc"));
        if has_peers {
            simulate("libomptarget");
        }
        simulate("direct");

        let counters = fs::read_to_string(counters).unwrap();
        let counter = |name: &str| -> u64 {
            let value =
                counters.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            value.unwrap().parse().unwrap()
        };
        assert!(counter("launches") > 0, "no kernel ran");

        // The rest has meaning only for a program that does not depend on where it runs.
        if self.folder.join("expected.txt").exists() {
            return;
        }
        let mut fallback = command(support::executable(&out));
        fallback.envs(self.environment()).env("OMP_TARGET_OFFLOAD", "disabled");
        fallback.run().prints(&expected);

        if has_peers && let Some(limit) = self.bytes_moved_by_clang(&support::report(&out)) {
            let moved = counter("bytes_to_device") + counter("bytes_to_host");
            // The host may read back one value after each stage of a region.
            let files = support::report(&out)["files"].clone();
            let mut regions =
                files.as_array().unwrap().iter().flat_map(|it| it["regions"].as_array().unwrap());
            let has_stages = regions.any(|region| region["stages"].is_array());
            let limit = limit + if has_stages { 8 * counter("launches") } else { 0 };
            assert!(moved <= limit, "rex moves {moved} bytes, and clang {limit}");
        }
    }

    fn environment(&self) -> Vec<(String, String)> {
        let text = fs::read_to_string(self.folder.join("environment.txt")).unwrap_or_default();
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// For a C program, its traffic under clang's offloading to a CPU device with its own memory.
    fn bytes_moved_by_clang(&self, report: &serde_json::Value) -> Option<u64> {
        let files = report["files"].as_array().unwrap();
        if files.iter().any(|file| file["language"] != "c") {
            return None;
        }
        let sources =
            WalkDir::new(&self.folder).into_iter().map(|entry| entry.unwrap().into_path());
        let sources = sources.filter(|path| path.extension().is_some_and(|it| it == "c"));
        let executable = self.work.join("clang");
        let mut clang = command("clang-22");
        clang.args([
            "-w",
            "-fopenmp",
            "-fopenmp-version=52",
            "-fopenmp-targets=x86_64-pc-linux-gnu",
        ]);
        clang.args([
            "-frtlib-add-rpath",
            "-Xoffload-linker",
            "-lm",
            "-Xoffload-linker",
            "-latomic",
        ]);
        clang.args(sources).args(["-lm", "-latomic", "-o"]).arg(&executable).run().exits(0);

        let mut run = command(executable);
        run.envs(self.environment()).env("OMP_TARGET_OFFLOAD", "mandatory");
        // This bit makes libomptarget log each transfer, with `Size=N`.
        let log = run.env("LIBOMPTARGET_INFO", "32").run().exits(0).stderr;
        let transfers = log.lines().filter(|line| line.contains("Copying data from"));
        let size = |line: &str| line.split_once("Size=")?.1.split(',').next()?.parse::<u64>().ok();
        Some(transfers.map(|line| size(line).unwrap()).sum())
    }
}
