//! Judges the two runs of a program, and its baseline.

use std::collections::BTreeSet;

use super::baseline::Results;
use super::compare::{Agreement, Rules};
use super::execute::Run;
use super::explain::explain;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Verified(Agreement),
    /// The runs cannot show that the translation is right.
    Inconclusive {
        reason: String,
        help: &'static str,
    },
    DiffersFromOriginal(String),
    /// It agrees with the original.
    DiffersFromBaseline(String),
}

pub struct Evidence<'a> {
    pub original: &'a Run,
    pub translation: &'a Run,
    /// The names of the kernels that ran on a device.
    pub launched: &'a BTreeSet<String>,
    pub baseline: Option<&'a Results>,
}

/// Why the original's run is no reference, if it is not.
pub fn fault_of_original(run: &Run, files: &[String]) -> Option<Verdict> {
    if !run.status.success() {
        let reason = format!("the original failed ({}){}", run.status, run.last_words);
        let help = "give it its arguments after `--`, or build it otherwise with `--original`";
        return Some(Verdict::Inconclusive { reason, help });
    }
    let missing = files.iter().find(|name| !run.results.files.contains_key(*name))?;
    let reason = format!("the original did not write `{missing}`");
    Some(Verdict::Inconclusive { reason, help: "files are named from the current folder" })
}

pub fn judge(evidence: &Evidence, rules: &Rules) -> Verdict {
    let Run { status, last_words, results } = evidence.translation;
    if !status.success() {
        let detail = format!("the translation failed ({status}){last_words}");
        return Verdict::DiffersFromOriginal(detail);
    }
    let agreement = match compare(rules, [&evidence.original.results, results], "original") {
        Ok(agreement) => agreement,
        Err(detail) => return Verdict::DiffersFromOriginal(detail),
    };
    if evidence.launched.is_empty() {
        let help = "check its `if` clauses, its arguments, and the clauses and variables that choose its device";
        return Verdict::Inconclusive { reason: "no kernel ran on the device".into(), help };
    }
    if agreement.lines + agreement.binary_files == 0 {
        let help = "print a result, or name a file that it writes with `--file`";
        return Verdict::Inconclusive { reason: "there is no output to compare".into(), help };
    }
    match evidence.baseline.map(|baseline| compare(rules, [baseline, results], "baseline")) {
        Some(Err(detail)) => Verdict::DiffersFromBaseline(detail),
        _ => Verdict::Verified(agreement),
    }
}

/// `name` says whose results the first are.
fn compare(
    rules: &Rules,
    [expected, actual]: [&Results; 2],
    name: &str,
) -> Result<Agreement, String> {
    let mut agreement = Agreement::default();
    let mut compare = |what: &str, pair| {
        rules.compare(pair, &mut agreement).map_err(|difference| {
            format!(
                "the first difference is in {what}\n{}",
                explain(&difference, [name, "translation"])
            )
        })
    };
    compare("standard output", [&expected.stdout, &actual.stdout])?;
    for (file, contents) in &expected.files {
        let written = actual.files.get(file);
        let written = written.ok_or_else(|| format!("the translation did not write `{file}`"))?;
        compare(&format!("`{file}`"), [contents, written])?;
    }
    Ok(agreement)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::super::compare::Contents;
    use super::*;

    fn run(output: &str) -> Run {
        let stdout = Contents::of(output.as_bytes());
        let results = Results { arguments: Vec::new(), stdout, files: [].into() };
        Run { status: ExitStatus::default(), last_words: String::new(), results }
    }

    fn verdict(original: Run, translation: Run, kernels: &[&str], baseline: &str) -> Verdict {
        let evidence = Evidence {
            original: &original,
            translation: &translation,
            launched: &kernels.iter().map(ToString::to_string).collect(),
            baseline: Some(&run(baseline).results),
        };
        judge(&evidence, &Rules { relative: 0.0, absolute: 0.0, ignored: Vec::new() })
    }

    #[test]
    fn the_original_and_the_baseline_are_kept_apart() {
        let of = |translation, baseline| verdict(run("1"), run(translation), &["k"], baseline);
        assert!(matches!(of("1", "1"), Verdict::Verified(Agreement { lines: 1, .. })));
        assert!(matches!(of("2", "2"), Verdict::DiffersFromOriginal(_)));
        assert!(matches!(of("2", "3"), Verdict::DiffersFromOriginal(_)));
        assert!(matches!(of("1", "2"), Verdict::DiffersFromBaseline(_)));
    }

    #[test]
    fn agreement_proves_nothing_without_a_kernel_or_without_output() {
        assert!(matches!(verdict(run("1"), run("1"), &[], "1"), Verdict::Inconclusive { .. }));
        assert!(matches!(verdict(run("\n"), run(""), &["k"], ""), Verdict::Inconclusive { .. }));
    }

    #[test]
    fn a_failure_or_a_missing_file_is_never_verified() {
        let crashed = || Run { status: ExitStatus::from_raw(11), ..run("1") };
        assert!(matches!(
            verdict(run("1"), crashed(), &["k"], "1"),
            Verdict::DiffersFromOriginal(_)
        ));
        assert!(fault_of_original(&crashed(), &[]).is_some());
        assert!(fault_of_original(&run("1"), &["out".into()]).is_some());

        let mut original = run("1");
        original.results.files.insert("out".into(), Contents::of(b""));
        let expected = Verdict::DiffersFromOriginal("the translation did not write `out`".into());
        assert_eq!(verdict(original, run("1"), &["k"], "1"), expected);
    }
}
