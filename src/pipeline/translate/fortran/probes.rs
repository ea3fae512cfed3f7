//! Has the host compiler compile the frontend's probes, each once in a run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rex_fortran::{ParsedFile, Probe};

use crate::Session;
use crate::output::Key;
use crate::project::Input;
use crate::toolchain::{Family, process};

/// A constant can ask for any amount of either.
const MEMORY: u64 = 4 << 30;
const TIME: Duration = Duration::from_secs(120);

/// Flags, by their start, that hold the user's text to a form or a standard which a probe lacks.
const DROPPED_FLAGS: [&str; 8] = [
    "-std=",
    "-pedantic",
    "-W",
    "-ffixed-",
    "-ffree-line-length",
    "-fimplicit-none",
    "-cpp",
    "-save-temps",
];

pub struct Prober<'a> {
    session: &'a Session<'a>,
    /// rex stands in for the compiler, which then looks for modules where the build has put them.
    stands_in: bool,
    outcomes: Mutex<HashMap<Request, Arc<Outcome>>>,
}

/// The flags, the folders to look in, and the probe.
type Request = (Vec<String>, Vec<PathBuf>, Probe);

#[derive(Default)]
struct Outcome {
    module_file: OnceLock<Option<Vec<u8>>>,
    answer: OnceLock<Option<Arc<ParsedFile>>>,
}

impl<'a> Prober<'a> {
    pub fn new(session: &'a Session, stands_in: bool) -> Self {
        Self { session, stands_in, outcomes: Mutex::default() }
    }

    pub fn ask(&self, input: &Input, probe: &Probe) -> Option<Arc<ParsedFile>> {
        let outcome = self.outcome(input, probe);
        let read = || probe.answer(outcome.module_file.get()?.as_ref()?, &self.session.files);
        outcome.answer.get_or_init(|| read().map(Arc::new)).clone()
    }

    /// Stands for the answer. Only the compiler knows which files that comes from, as a wrapper such as
    /// `mpif90` adds folders of its own.
    pub fn key(&self, input: &Input, probe: &Probe) -> Key {
        let outcome = self.outcome(input, probe);
        outcome.module_file.get().and_then(Option::as_deref).map(Key::of).unwrap_or_default()
    }

    fn outcome(&self, input: &Input, probe: &Probe) -> Arc<Outcome> {
        let request = self.request(input, probe);
        let mut outcomes = self.outcomes.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = Arc::clone(outcomes.entry(request.clone()).or_default());
        drop(outcomes);
        outcome.module_file.get_or_init(|| self.compile(input, &request));
        outcome
    }

    fn request(&self, input: &Input, probe: &Probe) -> Request {
        let mut flags = (*input.flags).clone();
        let outputs = flags.forget_module_folder();
        flags.other.retain(|flag| !DROPPED_FLAGS.iter().any(|start| flag.starts_with(start)));
        // Most folders have no module file, and their sources can share an answer.
        let beside = input.path.parent().filter(|it| it.join(probe.module_file()).exists());
        let outputs = outputs.iter().filter(|_| self.stands_in);
        let folders = beside.map(Path::to_owned).into_iter().chain(flags.include_paths);
        let folders = folders.chain(outputs.map(|it| self.session.project.root.join(it)));
        (flags.other, folders.collect(), probe.clone())
    }

    fn compile(&self, input: &Input, (flags, folders, probe): &Request) -> Option<Vec<u8>> {
        let compiler = self.session.tools.compiler(input.language).ok()?;
        let scratch = tempfile::tempdir().ok()?;
        let source = scratch.path().join("probe.f90");
        std::fs::write(&source, &probe.text).ok()?;
        let mut command = compiler.command();
        command.current_dir(if self.stands_in {
            &self.session.project.root
        } else {
            scratch.path()
        });
        command.args(flags).args(["-fopenmp", "-fsyntax-only", "-w"]);
        command.args(match compiler.family {
            Family::Gnu => &["-ffree-line-length-none", "-fno-range-check"][..],
            Family::Llvm => &["-fhermetic-module-files"],
        });
        command.args(folders.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]));
        command.arg("-J").arg(scratch.path()).arg(source);
        let is_stuck = |waited| waited > TIME;
        process::capture_within(&command, MEMORY, MEMORY, is_stuck, self.session.terminal).ok()?;
        std::fs::read(scratch.path().join(Probe::OUTPUT)).ok()
    }
}
