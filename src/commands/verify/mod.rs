//! `rex verify`: runs the original on the CPU and the translation on a device, and compares them.

mod baseline;
mod compare;
mod execute;
mod explain;
mod original;
mod plain;
mod settings;
mod token;
mod verdict;

use std::collections::BTreeSet;
use std::path::Path;

use rex_ir::Loader;
use rex_ir::plan::GENERAL_SUFFIX;

pub use compare::{Agreement, Contents, Rules};
pub use explain::explain;
pub use original::OriginalBuild;
pub use settings::{Comparison, Options, Settings, Table, launcher};

use baseline::{Baseline, Results};
use execute::Runner;
use settings::Original;
use verdict::{Evidence, Verdict};

use crate::Session;
use crate::cli::Launch;
use crate::commands::run;
use crate::error::{Error, IoContext, Result};
use crate::output::Folder;
use crate::pipeline::batch;
use crate::pipeline::compile::{Goal, Program};
use crate::pipeline::translate::{Fate, TranslatedGroup};
use crate::project::Dialect;
use crate::terminal::count;

/// Exit statuses. Of several programs', the lowest is the gravest.
const NOT_VERIFIED: u8 = 1;
const ONLY_BASELINE_DIFFERS: u8 = 3;
/// How many of the kernels that did not run are named.
const NAMED_KERNELS: usize = 5;

pub fn verify(session: &Session, launch: &Launch, options: &Options) -> Result<()> {
    let settings = &Settings::new(session.project, options, launch)?;
    let baseline = match &settings.baseline {
        Some(path) if path.exists() || !settings.save_baseline => Some(Baseline::read(path)?),
        Some(_) => Some(Baseline::default()),
        None => None,
    };
    let goal = if run::simulates(session, launch)? { Goal::Simulation } else { Goal::Programs };
    batch::build_then(session, goal, |folder, batch| {
        let (groups, built) = (&batch.groups[..], batch.built);
        let mut verifier = Verifier { session, launch, settings, folder, baseline };
        let mut statuses = Vec::new();
        for (group, built) in groups.iter().zip(built) {
            let Some(program) = built.program else { continue };
            // One program's trouble does not stop the others.
            statuses.push(verifier.program(group, &program).unwrap_or_else(|error| {
                session.terminal.error(&error);
                error.status()
            }));
        }
        let verified = statuses.iter().filter(|status| **status == 0).count();
        match statuses.len() {
            0 => return Err(Error::setup("there is no program to verify")),
            1 => {}
            all => session.terminal.note(&format!("{verified} of {all} programs verified")),
        }
        statuses.into_iter().filter(|it| *it != 0).min().map_or(Ok(()), |it| Err(Error::Shown(it)))
    })
}

struct Verifier<'a> {
    session: &'a Session<'a>,
    launch: &'a Launch,
    settings: &'a Settings,
    folder: &'a Folder<'a>,
    baseline: Option<Baseline>,
}

impl Verifier<'_> {
    /// Says what became of one program, and returns the exit status that this calls for.
    fn program(&mut self, group: &TranslatedGroup, program: &Program) -> Result<u8> {
        let Self { session, settings, folder, .. } = *self;
        let (name, terminal) = (program.name.as_str(), session.terminal);
        let files: Vec<_> = settings.files.iter().map(|it| it.display().to_string()).collect();
        let baseline = self.saved_results(name, &files)?;
        let (how, executable) =
            OriginalBuild { session, folder, group, program }.build(settings.original)?;

        let runner = Runner { settings, terminal, folder, name, origin: origin(group) };
        let mut command = runner.command(&executable);
        let original = runner.run("original", command.env("OMP_TARGET_OFFLOAD", "disabled"))?;
        if let Some(verdict) = verdict::fault_of_original(&original, &files) {
            return Ok(self.announce(&runner, verdict, how, group.dialect()));
        }
        let (translation, launched) = self.run_translation(&runner, "translation", program)?;
        let evidence = Evidence {
            original: &original,
            translation: &translation,
            launched: &launched,
            baseline,
        };
        let verdict = verdict::judge(&evidence, &settings.rules);
        let differs = matches!(verdict, Verdict::DiffersFromOriginal(_));
        let status = self.announce(&runner, verdict, how, group.dialect());
        if differs {
            let finding = self.try_plain(&runner, group, program, &evidence);
            terminal.finding(finding.unwrap_or_else(|error| {
                terminal.error(&error);
                "the plain translation could not be tried"
            }));
        }
        if status != NOT_VERIFIED {
            terminal.note(&self.coverage(group, program, &launched));
        }
        if let (0, true, Some(baseline), Some(path)) =
            (status, settings.save_baseline, &mut self.baseline, &settings.baseline)
        {
            baseline.programs.insert(name.into(), translation.results);
            baseline.write(path)?;
            terminal.note(&format!("saved the results in `{}`", path.display()));
        }
        Ok(status)
    }

    /// Says whether a difference is there without the shortcuts too.
    fn try_plain(
        &self,
        runner: &Runner,
        group: &TranslatedGroup,
        program: &Program,
        evidence: &Evidence,
    ) -> Result<&'static str> {
        if !self.session.switches.optimize {
            return Ok("this is the plain translation, so no shortcut is the cause");
        }
        let goal = if program.simulation.is_some() { Goal::Simulation } else { Goal::Programs };
        let plain = plain::build(self.session, self.folder, group.group, goal)?;
        let (run, launched) = self.run_translation(runner, "plain", &plain)?;
        let evidence = Evidence { translation: &run, launched: &launched, ..*evidence };
        let mut regions = group.files.iter().flat_map(|file| &file.regions);
        Ok(match verdict::judge(&evidence, &self.settings.rules) {
            Verdict::DiffersFromOriginal(_) => {
                "the plain translation differs too, so look at the program or the tolerances first"
            }
            _ if regions.any(|region| region.replacement.is_some()) => {
                "the plain translation agrees with the original, so look at the hand-tuned \
                 kernels first: it has none of them"
            }
            _ => {
                "the plain translation agrees with the original, so the cause is a shortcut of \
                 rex's or a race; `--no-optimize` avoids the shortcuts"
            }
        })
    }

    /// Also returns the names of the kernels that it launched.
    fn run_translation(
        &self,
        runner: &Runner,
        side: &str,
        program: &Program,
    ) -> Result<(execute::Run, BTreeSet<String>)> {
        // The ranks of a parallel program may share the output folder and nothing else.
        let scratch = self.folder.scratch();
        let list = tempfile::NamedTempFile::new_in(scratch).context("write in", scratch)?;
        let mut command = runner.command(&program.executable);
        run::use_device(self.session, self.launch, program, &mut command)?;
        command.env("OMP_TARGET_OFFLOAD", "mandatory").env("REX_COVERAGE", list.path());
        let run = runner.run(side, &mut command)?;
        let launched = std::fs::read_to_string(list.path()).context("read", list.path())?;
        let region = |name: &str| name.strip_suffix(GENERAL_SUFFIX).unwrap_or(name).to_owned();
        Ok((run, launched.lines().map(region).collect()))
    }

    /// The baseline's results, which must be those of the same command.
    fn saved_results(&self, name: &str, files: &[String]) -> Result<Option<&Results>> {
        let Some(baseline) = self.baseline.as_ref().filter(|_| !self.settings.save_baseline) else {
            return Ok(None);
        };
        let message = match baseline.programs.get(name) {
            None => format!("the baseline has no results of `{name}`"),
            Some(saved) if saved.arguments != self.settings.spelled_arguments() => {
                format!("the baseline is of `{name}` with the arguments {:?}", saved.arguments)
            }
            Some(saved)
                if BTreeSet::from_iter(saved.files.keys()) != BTreeSet::from_iter(files) =>
            {
                format!("the baseline of `{name}` has the files {:?}", saved.files.keys())
            }
            Some(saved) => return Ok(Some(saved)),
        };
        Err(Error::setup(message).help("use another baseline, or renew it with `--save-baseline`"))
    }

    fn announce(&self, runner: &Runner, verdict: Verdict, how: Original, dialect: Dialect) -> u8 {
        let (name, built) = (runner.name, how.description(dialect));
        let (status, message, help) = match verdict {
            Verdict::Verified(agreement) => {
                self.celebrate(name, agreement, built);
                return 0;
            }
            Verdict::Inconclusive { reason, help } => {
                (NOT_VERIFIED, format!("`{name}` is not verified: {reason}"), help.to_owned())
            }
            Verdict::DiffersFromOriginal(detail) => (
                NOT_VERIFIED,
                format!("`{name}` differs from the original, built {built}: {detail}"),
                format!(
                    "`--ignore` skips lines such as timings, `--rtol` and `--atol` allow for \
                     rounding, and `--original {}` builds the original {}",
                    how.other().name(),
                    how.other().description(dialect)
                ),
            ),
            Verdict::DiffersFromBaseline(detail) => (
                ONLY_BASELINE_DIFFERS,
                format!(
                    "`{name}` agrees with the original, and differs from the baseline: {detail}"
                ),
                "if the program was meant to change, use `--save-baseline`".to_owned(),
            ),
        };
        let terminal = self.session.terminal;
        terminal.error(&Error::setup(message).help(help));
        let record = self.folder.path().join(runner.record());
        terminal.note(&format!("the outputs are in `{}`", record.display()));
        status
    }

    fn celebrate(&self, name: &str, agreement: Agreement, built: &str) {
        let Agreement { lines, binary_files, largest, nans } = agreement;
        let mut text = format!("`{name}` is verified against the original, built {built}");
        if self.baseline.is_some() && !self.settings.save_baseline {
            text += ", and the baseline";
        }
        text += &format!(": {}", count(lines, "line"));
        if binary_files > 0 {
            text += &format!(" and {}", count(binary_files, "binary file"));
        }
        text += &match largest > 0.0 {
            true => format!(", largest relative difference {largest:.1e}"),
            false => ", no difference".to_owned(),
        };
        self.session.terminal.note(&text);
        if nans > 0 {
            self.session.terminal.note(&format!("both programs print {}", count(nans, "NaN")));
        }
    }

    /// Says how much of the translation the run has tried.
    fn coverage(
        &self,
        group: &TranslatedGroup,
        program: &Program,
        launched: &BTreeSet<String>,
    ) -> String {
        let sources = self.session.files.sources();
        let (mut ran, mut idle) = (0, Vec::new());
        for region in group.files.iter().flat_map(|file| &file.regions) {
            match &region.fate {
                Fate::Kernel { name, stages, .. }
                    if launched.contains(name)
                        || stages.iter().any(|it| launched.contains(&it.name)) =>
                {
                    ran += 1
                }
                Fate::Kernel { .. } => {
                    let file = sources.get(region.span.file);
                    idle.push(format!("{}:{}", file.name, sources.line(region.span)));
                }
                Fate::DataOperation | Fate::Refused { .. } => {}
            }
        }
        let device = if program.simulation.is_some() { "the simulator" } else { "the GPU" };
        let text = format!("{ran} of {} ran on {device}", count(ran + idle.len(), "kernel"));
        if idle.len() > NAMED_KERNELS {
            idle.splice(NAMED_KERNELS.., [format!("and {} more", idle.len() - NAMED_KERNELS)]);
        }
        if idle.is_empty() { text } else { format!("{text}; not tried: {}", idle.join(", ")) }
    }
}

/// The source that a program's records are counted to.
pub fn origin<'a>(group: &'a TranslatedGroup) -> &'a Path {
    let file = group.files.iter().find(|file| file.has_main).or(group.files.first());
    file.map_or(Path::new(""), |file| &file.input.path)
}
