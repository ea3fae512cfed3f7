//! The contract: variants take turns on the same command, and only a right result has a time.

use std::path::Path;

use regex::Regex;

use super::execute::{Outcome, Runner, Sample};
use super::record::{Comparison, Compiler, Contract, Probe, Record, Status, Timing, Variant};
use super::settings::Runs;
use super::statistics::{self, Summary};
use crate::commands::verify::{Agreement, Contents, Rules, explain};
use crate::error::{Error, Result};
use crate::terminal::Terminal;

pub fn measure(
    record: &mut Record,
    prepared: &Path,
    card: String,
    runs: &Runs,
    terminal: Terminal,
) -> Result<()> {
    record.card = Some(card);
    let Record { contract, probe, comparisons, .. } = record;
    let rules = rules(contract)?;
    for Comparison { arguments, original, reference, variants } in comparisons {
        let runner = Runner { prepared, contract, arguments, timeout: runs.timeout };
        for variant in variants.iter_mut().filter(|it| runs.skip.contains(&it.compiler)) {
            variant.status = Status::Skipped;
        }
        let built = variants.iter_mut().filter(|variant| variant.status == Status::Built);
        // This first run also fills the file cache and the driver's, so it is not timed.
        let mut entrants = Vec::from_iter(built.filter_map(|it| Entrant::try_out(it, &runner)));
        let (name, expected) = match choose_reference(&entrants, original, &runner, &rules) {
            Ok(found) => found,
            Err(reason) => {
                entrants.iter_mut().for_each(|it| it.variant.set(Status::Unverified, &reason));
                continue;
            }
        };
        let judge = Judge { rules: &rules, expected: &expected };
        for entrant in &mut entrants {
            entrant.variant.status = Status::Verified;
            judge.check(&entrant.results, entrant.variant);
        }
        for round in 0..usize::from(runs.repeats) {
            terminal.note(&format!("timing, round {} of {}", round + 1, runs.repeats));
            take_turns(&mut entrants, round, |it| it.run(&runner, probe.as_ref(), &judge));
        }
        let probe_works = entrants.iter().any(|it| it.probe == Probing::SawKernels);
        entrants.into_iter().for_each(|entrant| entrant.finish(probe_works));
        compare_with_first(variants);
        *reference = Some(name);
    }
    Ok(())
}

/// Each round starts with the next variant, so that none always runs after the same one's heat.
fn take_turns(entrants: &mut [Entrant], round: usize, run: impl FnMut(&mut Entrant)) {
    let (later, sooner) = entrants.split_at_mut(round % entrants.len().max(1));
    let order = sooner.iter_mut().chain(later);
    order.filter(|it| it.variant.status == Status::Verified).for_each(run);
}

/// A variant that runs.
struct Entrant<'a> {
    variant: &'a mut Variant,
    /// Those of its first run.
    results: Vec<Contents>,
    samples: Vec<Sample>,
    probe: Probing,
}

#[derive(Clone, Copy, PartialEq)]
enum Probing {
    Untried,
    SawKernels,
    SawNothing,
    Failed,
}

impl<'a> Entrant<'a> {
    fn try_out(variant: &'a mut Variant, runner: &Runner) -> Option<Self> {
        let outcome = runner.plain(&variant.executable);
        let outcome =
            outcome.map_err(|error| variant.set(Status::Failed, error.to_string())).ok()?;
        Some(Self {
            variant,
            results: outcome.results,
            samples: Vec::new(),
            probe: Probing::Untried,
        })
    }

    fn run(&mut self, runner: &Runner, probe: Option<&Probe>, judge: &Judge) {
        match runner.plain(&self.variant.executable) {
            Ok(outcome) => self.take(outcome, judge),
            Err(error) => return self.variant.set(Status::Failed, error.to_string()),
        }
        let is_worth_it = matches!(self.probe, Probing::Untried | Probing::SawKernels);
        let Some(probe) = probe.filter(|_| is_worth_it) else { return };
        match runner.probed(&self.variant.executable, probe) {
            Ok(outcome) => {
                let is_empty = outcome.samples.is_empty();
                self.probe = if is_empty { Probing::SawNothing } else { Probing::SawKernels };
                self.take(outcome, judge);
            }
            Err(error) => {
                self.probe = Probing::Failed;
                self.variant.note.get_or_insert(format!("under the profiler, {error}"));
            }
        }
    }

    fn take(&mut self, outcome: Outcome, judge: &Judge) {
        judge.check(&outcome.results, self.variant);
        self.samples.extend(outcome.samples);
    }

    fn finish(self, probe_works: bool) {
        let Self { variant, mut samples, probe, .. } = self;
        // GCC's runtime falls back to the host without a word, even when offloading is mandatory.
        if probe_works && probe == Probing::SawNothing && variant.status == Status::Verified {
            variant.set(Status::Failed, "it ran no kernel on the GPU");
        }
        while let Some(first) = samples.first().filter(|_| variant.status == Status::Verified) {
            let (metric, name, bytes) = (first.metric, first.name.clone(), first.bytes);
            let same = samples.extract_if(.., |it| it.metric == metric && it.name == name);
            if let Some(seconds) = Summary::of(same.map(|it| it.seconds).collect()) {
                variant.times.push(Timing {
                    metric,
                    name,
                    seconds,
                    bytes,
                    ratio: None,
                    tie: false,
                });
            }
        }
    }
}

struct Judge<'a> {
    rules: &'a Rules,
    expected: &'a [Contents],
}

impl Judge<'_> {
    /// How much agrees, or the first difference in words.
    fn compare(&self, results: &[Contents]) -> Result<Agreement, String> {
        let mut agreement = Agreement::default();
        for pair in self.expected.iter().zip(results) {
            let compared = self.rules.compare(pair.into(), &mut agreement);
            compared.map_err(|difference| explain(&difference, ["reference", "this"]))?;
        }
        Ok(agreement)
    }

    fn check(&self, results: &[Contents], variant: &mut Variant) {
        match self.compare(results) {
            Err(detail) => variant.set(Status::Unverified, format!("its results differ\n{detail}")),
            Ok(Agreement { lines: 0, binary_files: 0, .. }) => {
                variant.set(Status::Unverified, "it gives no result to compare");
            }
            Ok(_) => {}
        }
    }
}

/// What two different compilers agree on, or else what the original gives on the CPU.
fn choose_reference(
    entrants: &[Entrant],
    original: &Option<std::path::PathBuf>,
    runner: &Runner,
    rules: &Rules,
) -> Result<(String, Vec<Contents>), String> {
    for native in entrants.iter().filter(|it| it.variant.compiler != Compiler::Rex) {
        let judge = Judge { rules, expected: &native.results };
        let mut others =
            entrants.iter().filter(|it| it.variant.compiler != native.variant.compiler);
        if others.any(|other| judge.compare(&other.results).is_ok()) {
            return Ok((native.variant.name.clone(), native.results.clone()));
        }
    }
    let reason = "no other compiler confirms its results, and the original";
    let original = original.as_ref().filter(|_| !entrants.is_empty());
    let original = original.ok_or(format!("{reason} does not build for the CPU"))?;
    let results = runner.on_host(original).map_err(|error| format!("{reason} fails: {error}"))?;
    Ok(("the original on the CPU".into(), results))
}

fn compare_with_first(variants: &mut [Variant]) {
    let Some((first, others)) = variants.split_first_mut() else { return };
    for timing in others.iter_mut().flat_map(|variant| &mut variant.times) {
        if let Some(base) = first.time(timing.metric, &timing.name) {
            timing.ratio = statistics::ratio(timing.seconds.median, base.seconds.median);
            timing.tie = timing.seconds.ties(&base.seconds);
        }
    }
}

fn rules(contract: &Contract) -> Result<Rules> {
    let ignored: Result<_, _> = contract.ignore.iter().map(|it| Regex::new(it)).collect();
    Ok(Rules {
        relative: contract.relative_tolerance,
        absolute: contract.absolute_tolerance,
        ignored: ignored.map_err(|error| Error::setup(format!("the plan is damaged: {error}")))?,
    })
}
