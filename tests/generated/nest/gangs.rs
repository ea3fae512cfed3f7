//! A region's directives in OpenACC.

use super::Nest;
use super::data::Layout;
use super::region::Pass;

impl Nest<'_> {
    pub(super) fn gang_region(&self) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let any = Pass { has_loop: true, has_total: random.chance(35), ..Pass::default() };
        let alone = Pass { is_alone: true, ..any };
        let ordered = Pass { is_ordered: true, ..alone };
        let mapped = ["copy(total)".to_owned()];
        let apart = if self.overlap.is_some() { [None; 2] } else { ["a", "b"].map(Some) };
        match random.between(0..=15) {
            0 | 1 => self.shared_out("parallel loop", Pass { is_alone: random.chance(50), ..any }),
            2 | 3 => self.shared_out("parallel loop gang", alone),
            4 => self.shared_out("parallel loop gang vector", any),
            5 => self.shared_out("parallel loop gang worker", Pass { has_workers: true, ..alone }),
            6 => syntax.construct(
                "parallel",
                &self.limits("parallel"),
                &self.shared_out("loop gang", alone),
            ),
            7 => self.shared_out("kernels loop independent", any),
            8 => {
                let words = random.pick(&["parallel loop auto", "kernels loop"]);
                self.shared_out(words, Pass { is_ordered: random.chance(50), ..any })
            }
            9 if !self.is_c && random.chance(50) => self.concurrent(),
            9 | 10 => self.collapsed(),
            11 => self.queued(apart.map(|only| Pass { only, has_total: false, ..any })),
            12 if !self.is_c && self.layout != Layout::Linear => self.array_statements(),
            12 => {
                let loops =
                    apart.map(|only| self.shared_out("loop independent", Pass { only, ..any }));
                syntax.construct("kernels", &[], &loops.concat())
            }
            13 => {
                let words = random.pick(&["serial", "parallel"]);
                syntax.construct(
                    words,
                    &mapped,
                    &self.over_columns(Pass { is_alone: false, has_loop: false, ..ordered }),
                )
            }
            _ => {
                let pass = || self.over_columns(Pass { is_ordered: random.chance(50), ..ordered });
                let loops = String::from_iter((0..random.between(1..=2)).map(|_| pass()));
                syntax.construct("kernels", &mapped[..random.pick(&[0, 1])], &loops)
            }
        }
    }

    /// Two regions, of which the second needs the results of the first.
    fn queued(&self, [first, second]: [Pass; 2]) -> String {
        let directive = |words| self.syntax.directive(words, &[]);
        let (between, clauses, end) = self.random.pick(&[
            ("", "async(1)", "wait(1)"),
            ("", "wait(1) async(2)", "wait(2)"),
            ("", "wait", "update self(y)"),
            ("wait(1) async(2)", "async(2)", "update self(y) wait(2)"),
            ("update self(y) async(1)", "async(1)", "wait"),
        ]);
        let between = if between.is_empty() { String::new() } else { directive(between) };
        self.shared_out("parallel loop async(1)", first)
            + &between
            + &self.shared_out(&format!("parallel loop {clauses}"), second)
            + &directive(end)
    }

    pub(super) fn gang_limits(&self, words: &str) -> Vec<String> {
        let choices: [(_, &[_]); 3] = [
            ("num_gangs", &["1", "2", "m"]),
            ("num_workers", &["1", "4"]),
            ("vector_length", &["1", "4", "32", "n + 1"]),
        ];
        // Every gang would repeat a loop that turns out to run in order.
        let choices = choices.iter().skip(usize::from(words.ends_with("auto")));
        let chosen = choices.filter(|_| !words.starts_with("loop") && self.random.chance(15));
        chosen.map(|(name, values)| format!("{name}({})", self.random.pick(values))).collect()
    }

    /// The directive of an inner loop whose iterations are independent.
    pub(super) fn inner_level(&self, pass: Pass) -> &'static str {
        self.random.among(&[
            (true, "loop"),
            (true, "loop independent"),
            (true, "loop seq"),
            (pass.is_alone, "loop vector"),
            (pass.is_alone, "loop vector"),
            (pass.is_alone && !pass.has_workers, "loop worker"),
            (pass.is_alone && !pass.has_workers, "loop worker vector"),
        ])
    }
}
