//! Builds and runs a program in each way, and finds the cases that differ from serial execution.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fmt, fs};

use regex::Regex;

use crate::program::{Generator, Program};
use crate::support::{self, Outcome, Run, Tree, command};

/// The simulator runs no machine code of the GPU's, so none is optimised.
const CONFIGURATION: &str = "\
architectures = [\"sm_90\"]
offload-do-concurrent = true
c.flags = [\"-O0\"]
cxx.flags = [\"-O0\"]
fortran.flags = [\"-O0\"]
cuda.flags = [\"-w\", \"-Ofc=max\", \"-Xnvlink=-Ofc=max\"]
";

/// Each translation's name, and its options. Another engine only links the program again.
const TRANSLATIONS: [(&str, &[&str]); 3] = [
    ("optimised", &[]),
    ("libomptarget", &["--engine", "libomptarget"]),
    ("plain", &["--no-optimize"]),
];

static PLACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w+\.(?:cpp|c|h|f90)):(\d+)").unwrap());

/// What each case printed, and how it failed if it did.
type Outputs = BTreeMap<u64, Vec<String>>;

pub struct Comparison<'a> {
    generator: &'a dyn Generator,
    seeds: &'a [u64],
    /// The regions of the cases that agree in every way.
    pub agreeing_regions: usize,
    /// The first error of each case that rex refuses, and the regions of those cases.
    pub refusals: BTreeMap<u64, String>,
    pub refused_regions: usize,
    pub differences: BTreeMap<u64, Vec<String>>,
}

impl<'a> Comparison<'a> {
    pub fn of(generator: &'a dyn Generator, seeds: &'a [u64]) -> Self {
        let mut this = Self {
            generator,
            seeds,
            agreeing_regions: 0,
            refusals: BTreeMap::new(),
            refused_regions: 0,
            differences: BTreeMap::new(),
        };
        let (tree, standard) = (this.new_tree(), generator.standard());
        let expected = match generator.has_serial_meaning() {
            true => this.run_serially(&tree),
            false => {
                let options =
                    ["--no-optimize", "--engine", standard.either("libomptarget", "direct")];
                simulate(&tree, &this.build(&tree, "reference", &options))
            }
        };
        let only = env::var("REX_TEST_TRANSLATION").ok();
        for (way, options) in TRANSLATIONS {
            let is_reference = way == "plain" && !generator.has_serial_meaning();
            let is_pointless = !standard.is_openmp() && (way == "libomptarget" || is_reference);
            if is_pointless || only.as_ref().is_some_and(|only| only != way) {
                continue;
            }
            let built = this.build(&tree, way, options);
            if built.is_empty() {
                continue;
            }
            this.compare(way, &expected, &simulate(&tree, &built));
            if !generator.has_serial_meaning() {
                continue;
            }
            let program = support::executable(&tree.path("rex-out"));
            let on_host = outputs(&built, || {
                let mut program = command(&program);
                program.env("OMP_TARGET_OFFLOAD", "disabled").env("OMP_WAIT_POLICY", "passive");
                program
            });
            this.compare(&format!("{way}, on the host"), &expected, &on_host);
        }
        for (seed, lines) in &expected {
            let regions = lines.iter().filter(|it| it.contains("region")).count();
            if this.refusals.contains_key(seed) {
                this.refused_regions += regions;
            } else if !this.differences.contains_key(seed) {
                this.agreeing_regions += regions;
            }
        }
        this.differences.keys().chain(this.refusals.keys()).for_each(|seed| this.keep(*seed));
        this
    }

    fn new_tree(&self) -> Tree {
        let directives = self.generator.standard().either("openmp", "openacc");
        Tree::new(&[("rex.toml", &format!("directives = \"{directives}\"\n{CONFIGURATION}"))])
    }

    fn write(&self, tree: &Tree, seeds: &[u64]) -> Program {
        let program = Program::new(self.generator, seeds);
        program.files.iter().for_each(|(name, text)| tree.write(name, text));
        program
    }

    fn run_serially(&self, tree: &Tree) -> Outputs {
        let (program, work) = (self.write(tree, self.seeds), Tree::new(&[]));
        let sources = program.files.iter().map(|it| it.0).filter(|name| !name.ends_with(".h"));
        let mut compiler = command("gfortran");
        compiler.current_dir(work.path("")).args(sources.map(|name| tree.path(name)));
        compiler.args(["-w", "-o", "serial", "-lstdc++"]).run().exits(0);
        by_seed(&command(work.path("serial")).arg("0").run().exits(0).stdout)
    }

    /// Leaves out the cases that errors point at, and returns the others.
    fn build(&mut self, tree: &Tree, way: &str, options: &[&str]) -> Vec<u64> {
        let mut seeds = self.seeds.to_vec();
        seeds.retain(|seed| !self.refusals.contains_key(seed));
        while !seeds.is_empty() {
            let program = self.write(tree, &seeds);
            let mut rex = rex();
            rex.current_dir(tree.path("")).args(["build", "--simulator", "-q"]).args(options);
            let Outcome { status, stderr, .. } = rex.run();
            if status == Some(0) {
                break;
            }
            if refusal(&stderr).is_some() && self.set_aside_refused(&mut seeds) {
                continue;
            }
            println!("{stderr}");
            let places = stderr.clone() + &sources_of_device_lines(tree, &stderr);
            let blamed = BTreeSet::from_iter(named_seeds(&program, &places));
            let is_blamed = |seed: &mut u64| blamed.is_empty() || blamed.contains(seed);
            for seed in seeds.extract_if(.., is_blamed) {
                self.differences.entry(seed).or_default().push(format!("{way}: it does not build"));
            }
        }
        seeds
    }

    /// Checks each case by itself, as one error may lead to others. Says whether any is refused.
    fn set_aside_refused(&mut self, seeds: &mut Vec<u64>) -> bool {
        let (tree, before) = (self.new_tree(), seeds.len());
        for &seed in seeds.iter() {
            self.write(&tree, &[seed]);
            let errors = rex().current_dir(tree.path("")).args(["check", "-q"]).run().stderr;
            self.refusals.extend(refusal(&errors).map(|it| (seed, it.into())));
        }
        seeds.retain(|seed| !self.refusals.contains_key(seed));
        seeds.len() < before
    }

    fn compare(&mut self, way: &str, expected: &Outputs, found: &Outputs) {
        for (seed, found) in found.iter().filter(|(seed, found)| **found != expected[seed]) {
            let same = found.iter().zip(&expected[seed]).take_while(|(a, b)| a == b).count();
            let [found, expected] =
                [found, &expected[seed]].map(|lines| lines.get(same).map_or("nothing", |it| it));
            let difference = format!("{way}: expected {expected}, and found {found}");
            self.differences.entry(*seed).or_default().push(difference);
        }
    }

    fn name(&self) -> String {
        format!("{}{}", self.generator.standard().either("", "openacc_"), self.generator.name())
    }

    /// Writes a program of this case alone.
    fn keep(&self, seed: u64) {
        let folder = support::work_folder(format!("generated/{}_{seed}", self.name()));
        for (name, text) in Program::new(self.generator, &[seed]).files {
            fs::write(folder.join(name), text).unwrap();
        }
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = self.name();
        for (seed, differences) in &self.differences {
            differences.iter().try_for_each(|it| writeln!(out, "{name}_{seed}, {it}"))?;
        }
        for (seed, message) in &self.refusals {
            writeln!(out, "{name}_{seed} is refused: {message}")?;
        }
        let (first, count) = (self.seeds[0], self.seeds.len() as u64);
        let (agree, differ) = (self.agreeing_regions, self.differences.len());
        let end = first + count;
        write!(out, "{name} {first}..{end}: {agree} regions agree, {differ} cases differ, ")?;
        let (cases, regions) = (self.refusals.len(), self.refused_regions);
        write!(out, "{cases} cases of {regions} regions are refused")
    }
}

/// The first of rex's own errors, unless that is a fault in rex.
fn refusal(messages: &str) -> Option<&str> {
    let (code, message) =
        messages.lines().find_map(|it| it.strip_prefix("error[")?.split_once("]: "))?;
    (code != "internal").then_some(message)
}

/// For each line of a CUDA file that some messages name, the comment on the function that has it.
fn sources_of_device_lines(tree: &Tree, messages: &str) -> String {
    let place = Regex::new(r"(rex_lib_[\w.]+\.cu)[:(](\d+)").unwrap();
    let comment = |found: regex::Captures| {
        let text = fs::read_to_string(tree.path(format!("rex-out/{}", &found[1]))).ok()?;
        let before = text.lines().take(found[2].parse().ok()?);
        before
            .filter(|it| it.starts_with("//") && PLACE.is_match(it))
            .last()
            .map(|it| format!("{it}\n"))
    };
    place.captures_iter(messages).filter_map(comment).collect()
}

/// The cases whose lines some messages name.
fn named_seeds(program: &Program, messages: &str) -> impl Iterator<Item = u64> {
    PLACE.captures_iter(messages).filter_map(|it| program.seed_at(&it[1], it[2].parse().ok()?))
}

fn rex() -> Command {
    command(env::var("REX_TEST_BINARY").unwrap_or(support::REX.into()))
}

fn simulate(tree: &Tree, seeds: &[u64]) -> Outputs {
    outputs(seeds, || {
        let mut rex = rex();
        rex.args(["simulate", "--race"]).arg(support::executable(&tree.path("rex-out")));
        rex.env("OMP_TARGET_OFFLOAD", "mandatory").env("REX_SIM_DEVICES", "2");
        rex
    })
}

/// After a case that stops the program, it is started again at the next.
fn outputs(mut seeds: &[u64], program: impl Fn() -> Command) -> Outputs {
    let mut all = Outputs::new();
    while let Some(first) = seeds.first() {
        let Outcome { status, stdout, stderr } = program().arg(first.to_string()).run();
        all.extend(by_seed(&stdout));
        let has_ended =
            |seed| all.get(seed).is_some_and(|it| it.iter().any(|it| it.contains("end")));
        let ended = seeds.iter().take_while(|seed| has_ended(seed)).count();
        if status == Some(0) && ended == seeds.len() {
            break;
        }
        let stopped = ended.min(seeds.len() - 1);
        let message =
            Vec::from_iter(stderr.lines().map(str::trim).filter(|it| !it.is_empty()).take(2));
        let failure = format!("status {status:?}: {}", message.join(" "));
        all.entry(seeds[stopped]).or_default().push(failure);
        seeds = &seeds[stopped + 1..];
    }
    all
}

fn by_seed(text: &str) -> Outputs {
    let mut outputs = Outputs::new();
    for line in text.lines() {
        let (seed, rest) = line.split_once(' ').unwrap();
        outputs.entry(seed.parse().unwrap()).or_default().push(rest.into());
    }
    outputs
}
