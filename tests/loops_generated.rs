//! Seeded loop nests, clauses and launch shapes, in C and in Fortran, against serial execution.
//!
//! `REX_TEST_SEEDS=first..last` runs more than the one seed that `make test` does.

mod support;

use std::fmt::Write;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use support::{Tree, expected_output};

const CASES: usize = 14;
/// Every loop variable stays in `0..SIDE`.
const SIDE: i32 = 12;

struct Loop {
    first: i32,
    last: i32,
    step: i32,
    /// It starts at the variable of the loop around it.
    triangular: bool,
    /// Its bounds are variables rather than literals.
    variable: bool,
    wide: bool,
}

/// Directives, each before the loop at its depth. `{for}` is the language's word.
struct Case {
    loops: Vec<Loop>,
    directives: Vec<(usize, String)>,
    /// Block constructs around the nest, which Fortran has to end.
    blocks: Vec<(&'static str, String)>,
    lastprivate: bool,
    /// Without a reduction, a loop kernel may give each thread one iteration.
    reduces: bool,
}

fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len())]
}

fn maybe(random: &mut TestRng, name: &str, choices: &[&str]) -> String {
    if random.random_bool(0.5) {
        format!(" {name}({})", pick(random, choices))
    } else {
        String::new()
    }
}

fn one_loop(random: &mut TestRng, may_be_triangular: bool) -> Loop {
    let step = pick(random, &[1, 1, 1, 2, 5, -1, -3]);
    let (low, high) = (random.random_range(0..4), random.random_range(2..SIDE));
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let triangular = may_be_triangular && step == 1 && random.random_bool(0.3);
    Loop {
        first,
        last,
        step,
        triangular,
        variable: random.random_bool(0.5),
        wide: random.random_bool(0.3),
    }
}

fn case(random: &mut TestRng) -> Case {
    let depth = random.random_range(1..=4);
    let scheduled = random.random_bool(0.5);
    let mut loops: Vec<_> = (0..depth).map(|at| one_loop(random, at == 1 && !scheduled)).collect();
    // A bound may name only an outer variable of its own type.
    if loops.get(1).is_some_and(|each| each.triangular) {
        loops[1].wide = loops[0].wide;
    }
    let collapse = random.random_range(1..=depth);
    let never_empty = |each: &Loop| !each.triangular && (each.last - each.first) * each.step >= 0;
    let mut lastprivate = loops.iter().all(never_empty) && random.random_bool(0.5);

    let teams = maybe(random, "num_teams", &["1", "3", "8"])
        + &maybe(random, "thread_limit", &["1", "7", "33", "64"]);
    let threads = maybe(random, "num_threads", &["1", "5", "32", "45"]);
    let (mut schedule, mut dist_schedule) = (String::new(), String::new());
    if scheduled {
        schedule = maybe(
            random,
            "schedule",
            &["static", "static, 3", "dynamic, 2", "guided", "static, one"],
        );
        dist_schedule = maybe(random, "dist_schedule", &["static", "static, 1", "static, 7"]);
    }
    let reduces = random.random_bool(0.5);
    let sum = if reduces { " reduction(+: total) reduction(max: highest)" } else { "" };
    let own = |last: bool| if last { " lastprivate(t)" } else { " private(t)" };
    let shared = format!(" collapse({collapse}){sum}{}", own(lastprivate));
    let mapped = " map(tofrom: total, highest, t)";
    let mut blocks = Vec::new();
    let directives = match random.random_range(0..7) {
        0 => vec![(
            0,
            format!(
                "target teams distribute parallel {{for}}{teams}{threads}{schedule}{dist_schedule}{shared}"
            ),
        )],
        1 => vec![(0, format!("target teams distribute{teams}{dist_schedule}{shared}"))],
        2 => vec![(0, format!("target parallel {{for}} simd{threads}{schedule}{shared}"))],
        3 => {
            lastprivate = false;
            vec![(0, format!("target teams loop{teams} collapse({collapse}){sum}{}", own(false)))]
        }
        4 => {
            blocks = vec![("target", mapped.into()), ("teams", format!("{teams}{sum}"))];
            vec![(
                0,
                format!("distribute parallel {{for}}{threads}{schedule}{dist_schedule}{shared}"),
            )]
        }
        5 if collapse < depth => vec![
            (0, format!("target teams distribute{teams}{dist_schedule}{shared}")),
            (collapse, format!("parallel {{for}}{threads}{schedule}{sum}{}", own(lastprivate))),
        ],
        _ => {
            blocks = vec![("target", mapped.into()), ("parallel", threads)];
            vec![(0, format!("{{for}}{schedule}{shared}"))]
        }
    };
    Case { loops, directives, blocks, lastprivate, reduces }
}

impl Case {
    fn name(&self, at: usize) -> String {
        format!("{}{at}", if self.loops[at].wide { "w" } else { "i" })
    }

    /// The first value, last value and step of a loop.
    fn bounds(&self, at: usize) -> [String; 3] {
        let each = &self.loops[at];
        let spell =
            |value: i32| if each.variable { format!("({value}) * one") } else { value.to_string() };
        let first = if each.triangular { self.name(at - 1) } else { spell(each.first) };
        [first, spell(each.last), if each.triangular { "1".into() } else { spell(each.step) }]
    }

    /// A number that only one iteration of the nest has.
    fn index(&self) -> String {
        (0..self.loops.len())
            .fold("0".into(), |index, at| format!("({index}) * {SIDE} + {}", self.name(at)))
    }

    fn directive(&self, at: usize, sentinel: &str, word: &str) -> String {
        let here = self.directives.iter().filter(|(depth, _)| *depth == at);
        here.map(|(_, text)| format!("{sentinel} {}\n", text.replace("{for}", word))).collect()
    }
}

fn c_program(cases: &[Case]) -> String {
    let size = SIDE.pow(4);
    let mut text = format!(
        "#include <stdio.h>\nstatic int hits[{size}];\nint one = 1;\nint main(void) {{\n\
         int i0, t, highest; long w0, total; unsigned long sum;\n"
    );
    for case in cases {
        text += "total = 3; highest = -1; t = -1;\n";
        for (name, clauses) in &case.blocks {
            writeln!(text, "#pragma omp {name}{clauses}").unwrap();
        }
        for (at, each) in case.loops.iter().enumerate() {
            let ([first, last, step], name) = (case.bounds(at), case.name(at));
            let test = if each.step > 0 { "<=" } else { ">=" };
            text += &case.directive(at, "#pragma omp", "for");
            // C leaves the variable of a sequential loop shared, so inner loops declare theirs.
            let ty = if at == 0 {
                ""
            } else if each.wide {
                "long "
            } else {
                "int "
            };
            writeln!(text, "for ({ty}{name} = {first}; {name} {test} {last}; {name} += {step})")
                .unwrap();
        }
        let reduce = if case.reduces { "total += t; if (t > highest) highest = t;" } else { "" };
        writeln!(text, "{{ t = {}; hits[t]++; {reduce} }}", case.index()).unwrap();
        writeln!(text, "sum = 0; for (int k = 0; k < {size}; k++) sum = sum * 31 + hits[k];")
            .unwrap();
        let last = if case.lastprivate { "t" } else { "0" };
        writeln!(text, "printf(\"%lu %ld %d %d\\n\", sum, total, highest, {last});").unwrap();
    }
    text + "return 0;\n}\n"
}

fn fortran_program(cases: &[Case]) -> String {
    let size = SIDE.pow(4);
    let mut text = format!(
        "program nests\nimplicit none\ninteger :: hits(0:{size}) = 0, one = 1, i0, i1, i2, i3, k, t, highest\n\
         integer(8) :: w0, w1, w2, w3, total\n"
    );
    for case in cases {
        text += "total = 3; highest = -1; t = -1\n";
        for (name, clauses) in &case.blocks {
            writeln!(text, "!$omp {name}{clauses}").unwrap();
        }
        for at in 0..case.loops.len() {
            text += &case.directive(at, "!$omp", "do").replace(") ", ") &\n!$omp ");
            writeln!(text, "do {} = {}", case.name(at), case.bounds(at).join(", ")).unwrap();
        }
        writeln!(text, "t = {}\nhits(t) = hits(t) + 1", case.index()).unwrap();
        if case.reduces {
            text += "total = total + t\nhighest = max(highest, t)\n";
        }
        text += &"end do\n".repeat(case.loops.len());
        for (name, _) in case.blocks.iter().rev() {
            writeln!(text, "!$omp end {name}").unwrap();
        }
        let last = if case.lastprivate { "t" } else { "0" };
        writeln!(
            text,
            "print *, sum(hits * [(int(k, 8)**2, k = 0, {size})]), total, highest, {last}"
        )
        .unwrap();
    }
    text + "end program\n"
}

fn agrees_with_serial(file: &str, program: fn(&[Case]) -> String) {
    let seeds = std::env::var("REX_TEST_SEEDS").unwrap_or("1..2".into());
    let (first, last) = seeds.split_once("..").unwrap();
    for seed in first.parse::<u8>().unwrap()..last.parse().unwrap() {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let cases: Vec<_> = (0..CASES).map(|_| case(&mut random)).collect();
        let source = program(&cases);
        println!("seed {seed}:\n{source}");
        let (tree, work) = (Tree::new(&[(file, &source)]), tempfile::tempdir().unwrap());
        let serial = expected_output(&tree.path(""), work.path());
        tree.simulate_on_both_engines().prints(&serial);
    }
}

#[test]
fn c_nests_agree_with_serial_execution() {
    agrees_with_serial("nests.c", c_program);
}

#[test]
fn fortran_nests_agree_with_serial_execution() {
    agrees_with_serial("nests.f90", fortran_program);
}
