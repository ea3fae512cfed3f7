//! The forms that a region has in OpenACC, and the clauses that say how it runs.

use super::Case;
use super::launch::{Clauses, Form, Launch, Order, has};
use crate::syntax::Standard;

const FORMS: &[Form] = &[
    (&[], "parallel loop", ""),
    (&[], "parallel loop", ""),
    (&[], "parallel loop gang", ""),
    (&[], "parallel loop gang", ""),
    (&[], "parallel loop gang vector", ""),
    (&[], "parallel loop gang worker vector", ""),
    (&[], "parallel loop worker", ""),
    (&[], "parallel loop vector", ""),
    (&[], "parallel loop seq", ""),
    (&[], "parallel loop auto", ""),
    (&[], "kernels loop", ""),
    (&[], "kernels loop independent", ""),
    (&[], "serial loop", ""),
    (&["serial"], "", ""),
    (&["serial"], "loop gang", ""),
    (&["kernels"], "", ""),
    (&["kernels"], "", ""),
    (&["kernels"], "loop independent gang", ""),
    (&["kernels"], "", "loop independent"),
    (&["parallel"], "", ""),
    (&["parallel"], "loop", ""),
    (&["parallel"], "loop gang vector", ""),
    (&["parallel"], "loop vector", ""),
    (&["parallel"], "loop seq", "loop gang vector"),
    (&[], "parallel loop", "loop"),
    (&[], "parallel loop", "loop seq"),
    (&[], "parallel loop gang", "loop vector"),
    (&[], "parallel loop gang", "loop worker"),
    (&[], "parallel loop gang worker", "loop vector"),
];

impl Launch {
    /// Whether a directive says that the iterations of its loop are independent.
    fn promises(&self, words: &str) -> bool {
        let is_implied = !self.has("kernels") && !has(words, "seq") && !has(words, "auto");
        has(words, "independent") || has(words, "loop") && is_implied
    }

    /// With more gangs than one, each would repeat all the work.
    fn needs_one_gang(&self) -> bool {
        let is_free = self.promises(self.form.1) && self.form.1.ends_with("loop");
        self.has("parallel") && !self.has("gang") && !is_free
    }

    /// That of the procedure which holds the inner loop.
    pub fn routine_level(&self) -> &'static str {
        ["seq", "worker"].into_iter().find(|it| has(self.form.2, it)).unwrap_or("vector")
    }
}

impl Case {
    pub(super) fn gang_launch(&self) -> Launch {
        let form @ (_, outer, inner) = self.random.pick(FORMS);
        let mut launch = Launch::new(Standard::OpenAcc, form);
        launch.is_orphaned = !inner.is_empty() && !has(inner, "gang") && self.random.chance(45);
        launch.maps_scalars = launch.has("kernels");
        if !launch.promises(outer) && !launch.promises(inner) && self.random.chance(60) {
            launch.order = Order::Sequential;
        }
        launch
    }

    /// The clause that joins two loops.
    pub(super) fn joining(&self, launch: &Launch) -> String {
        let tiles = !launch.standard.is_openmp() && launch.promises(launch.form.1);
        match tiles && self.random.chance(50) {
            true => format!("tile({})", self.random.pick(&["2, 2", "32, 4", "*, *", "3, 1"])),
            false => "collapse(2)".into(),
        }
    }

    pub(super) fn gang_clauses(&self, launch: &Launch, words: &str, data: &Clauses) -> Vec<String> {
        let (random, mut clauses) = (&self.random, Vec::new());
        let mut sometimes = |name: &str, percent, choices: &[i64]| {
            let clause = || format!("{name}({})", self.number(random.pick(choices), launch));
            clauses.extend(random.chance(percent).then(clause));
        };
        if has(words, "parallel") || has(words, "kernels") {
            sometimes("num_gangs", 35, if launch.needs_one_gang() { &[1] } else { &[1, 2, 3, 7] });
            sometimes("num_workers", 20, &[1, 2, 4]);
            sometimes("vector_length", 30, &[1, 5, 32, 40, 128]);
        }
        if !words.starts_with("loop") {
            clauses.extend(data.target.iter().cloned());
            clauses.extend(random.chance(5).then(|| "if(one == 1)".into()));
        }
        if has(words, "loop") || words == "parallel" && random.chance(50) {
            clauses.extend(data.reductions.iter().cloned());
        }
        random.shuffle(&mut clauses);
        clauses
    }
}
