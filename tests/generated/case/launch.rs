//! The directives of a region, and the clauses that say how it runs.

use super::access::{Access, Role};
use super::call::Callee;
use super::{Case, clause};
use crate::name::{Holding, Name, Type};
use crate::syntax::{Local, Standard};

/// Block constructs, the directive of the loop nest, and that of its inner loop.
pub type Form = (&'static [&'static str], &'static str, &'static str);

const FORMS: &[Form] = &[
    (&[], "target teams distribute parallel do", ""),
    (&[], "target teams distribute parallel do", ""),
    (&[], "target teams distribute parallel do", ""),
    (&[], "target teams distribute parallel do simd", ""),
    (&[], "target teams distribute", ""),
    (&[], "target teams distribute simd", ""),
    (&[], "target parallel do", ""),
    (&[], "target parallel do", ""),
    (&[], "target parallel do simd", ""),
    (&[], "target simd", ""),
    (&[], "target teams loop", ""),
    (&[], "target teams loop", ""),
    (&[], "target parallel loop", ""),
    (&["target"], "", ""),
    (&["target"], "", ""),
    (&["target"], "", ""),
    (&["target"], "parallel do", ""),
    (&["target"], "teams distribute", ""),
    (&["target", "teams"], "distribute parallel do", ""),
    (&["target teams"], "distribute", ""),
    (&["target parallel"], "do", ""),
    (&["target parallel"], "", "do"),
    (&[], "target teams distribute", "parallel do"),
    (&[], "target parallel do", "simd"),
    (&[], "target teams loop", "loop"),
];

/// Which iterations may run at once.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Any,
    /// Those that are less than this far apart.
    Within(i64),
    Sequential,
}

pub struct Launch {
    pub standard: Standard,
    pub form: Form,
    pub order: Order,
    /// The inner loop is in a procedure.
    pub is_orphaned: bool,
    pub maps_scalars: bool,
    /// `thread_limit(1)` is what keeps its iterations in order.
    has_limit_of_one: bool,
}

/// The clauses that the data needs.
#[derive(Default)]
pub struct Clauses {
    pub target: Vec<String>,
    pub reductions: Vec<String>,
}

pub fn has(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

impl Launch {
    pub fn new(standard: Standard, form: Form) -> Self {
        let (is_orphaned, maps_scalars, has_limit_of_one) = Default::default();
        Self { standard, form, order: Order::Any, is_orphaned, maps_scalars, has_limit_of_one }
    }

    pub fn has(&self, word: &str) -> bool {
        let (blocks, outer, inner) = self.form;
        blocks.iter().chain([&outer, &inner]).any(|words| has(words, word))
    }

    pub fn allows_atomics(&self) -> bool {
        !self.standard.is_openmp() || !self.has("loop")
    }

    /// `target` and the loop are one directive.
    pub fn is_combined(&self) -> bool {
        self.form.0.is_empty()
    }

    /// No two iterations that run at once share a `firstprivate` copy.
    pub fn has_a_copy_for_each_lane(&self) -> bool {
        let is_so = self.standard.either(
            !self.has("simd") && !self.has("loop"),
            self.has("serial") || ["gang", "seq"].iter().any(|it| self.form.1.ends_with(it)),
        );
        self.is_combined() && self.form.2.is_empty() && is_so
    }
}

impl Case {
    pub(super) fn launch(&mut self) -> Launch {
        if !self.standard().is_openmp() {
            return self.gang_launch();
        }
        let form = self.random.pick(FORMS);
        let mut launch = Launch {
            is_orphaned: !form.2.is_empty() && self.random.chance(45),
            maps_scalars: self.random.chance(8),
            has_limit_of_one: self.random.chance(33),
            ..Launch::new(Standard::OpenMp, form)
        };
        if !["teams", "parallel", "simd"].iter().any(|word| launch.has(word)) {
            launch.order = Order::Sequential;
        } else if !launch.has("loop") && self.random.chance(30) {
            let has_lanes = launch.has("simd") && self.random.chance(70);
            launch.order = if has_lanes {
                Order::Within(self.random.between(2..=3))
            } else {
                Order::Sequential
            };
        }
        self.uses_critical = !launch.has("teams") && !launch.has("simd") && self.random.chance(25);
        launch
    }

    /// The whole construct.
    pub(super) fn target(
        &mut self,
        launch: &Launch,
        mut data: Clauses,
        accesses: &[Access],
    ) -> String {
        let is_deferred = self.random.chance(launch.standard.either(4, 30));
        let deferral = is_deferred.then(|| launch.standard.deferral(&self.random));
        data.target.extend(deferral.map(|it| it.0.into()));
        let (syntax, (blocks, outer, inner)) = (self.syntax, launch.form);
        let mut code = if inner.is_empty() && self.random.chance(70) {
            let (private, body) = self.body(launch, outer, accesses, "i");
            let count = self.number(self.count(), launch);
            self.directive(launch, outer, &data, private) + &syntax.repeat("i", &count, &body)
        } else if inner.is_empty() {
            let e = format!("i * {} + j", self.columns);
            let (mut clauses, body) = self.body(launch, outer, accesses, &e);
            clauses.push(self.joining(launch));
            let body = syntax.repeat("j", &self.number(self.columns, launch), &body);
            let rows = self.number(self.rows, launch);
            self.directive(launch, outer, &data, clauses) + &syntax.repeat("i", &rows, &body)
        } else {
            let body = self.row(launch, &data, accesses);
            let rows = self.number(self.rows, launch);
            self.directive(launch, outer, &data, Vec::new()) + &syntax.repeat("i", &rows, &body)
        };
        if matches!(blocks, ["target" | "kernels" | "serial"])
            && !launch.has("teams")
            && self.random.chance(35)
        {
            code = self.sequential_code(accesses) + &code + &self.sequential_code(accesses);
        }
        for words in blocks.iter().rev() {
            code = syntax.construct(words, &self.clauses(launch, words, &data), &code);
        }
        code + &deferral.map(|it| syntax.directive(it.1, &[])).unwrap_or_default()
    }

    /// The inner loop, here or in a procedure.
    fn row(&mut self, launch: &Launch, data: &Clauses, accesses: &[Access]) -> String {
        let mut accesses = accesses.to_vec();
        let arguments = launch.is_orphaned.then(|| self.pass_all(&mut accesses));
        let write = |case: &mut Self, row: &str| {
            let e = format!("{row} * {} + j", case.columns);
            let (private, body) = case.body(launch, launch.form.2, &accesses, &e);
            let columns = case.number(case.columns, launch);
            case.directive(launch, launch.form.2, data, private)
                + &case.syntax.repeat("j", &columns, &body)
        };
        let Some(mut arguments) = arguments else { return write(self, "i") };
        arguments.push(self.syntax.value("i", "row"));
        self.outline(Callee::Loop(launch.routine_level()), arguments, |case| write(case, "row"))
    }

    /// What the initial thread does by itself, beside the loop.
    fn sequential_code(&mut self, accesses: &[Access]) -> String {
        let mut access = self.random.pick(accesses);
        if access.role != Role::Read {
            access.role = Role::Free;
        }
        let result = Access { role: Role::Free, ..accesses[0].clone() };
        let (mut locals, code) = self.in_scope(|case| case.iteration(&[result, access], "1"));
        locals.push(self.accumulator());
        self.syntax.block(&locals, &(self.syntax.assign("acc", "9") + &code))
    }

    /// A loop's body, and the clause that it needs for its own variables.
    fn body(
        &mut self,
        launch: &Launch,
        words: &str,
        accesses: &[Access],
        e: &str,
    ) -> (Vec<String>, String) {
        let (mut locals, mut code) = self.in_scope(|case| case.iteration(accesses, e));
        let is_in_block = words.is_empty() || self.random.chance(35);
        if !is_in_block && self.syntax.rules().has_default_values && self.random.chance(10) {
            let name = Name::new(self.local_name("unset"), Type::Cell, None, Holding::Direct);
            code = self.fold(&self.syntax.integer(&name)) + &code;
            locals.push(self.syntax.local(&name));
        }
        code = self.syntax.assign("acc", e) + &code;
        let mut private: Vec<_> = locals.iter().map(|it| it.name.clone()).collect();
        if is_in_block {
            locals.push(self.accumulator());
            return (Vec::new(), self.syntax.block(&locals, &code));
        }
        // The manual gives each thread its own copy of a scalar that each iteration sets first.
        let is_given = launch.has_a_copy_for_each_lane() || !launch.standard.is_openmp();
        if !is_given || launch.maps_scalars || self.random.chance(70) {
            private.push("acc".into());
        }
        locals.extend(self.locals.iter().all(|it| it.name != "acc").then(|| self.accumulator()));
        self.locals.extend(locals);
        (Vec::from_iter((!private.is_empty()).then(|| clause("private", "", &private))), code)
    }

    fn accumulator(&self) -> Local {
        self.syntax.local(&Name::new("acc".into(), Type::Integer, None, Holding::Direct))
    }

    /// A number that may be known only at run time.
    pub(super) fn number(&self, value: i64, launch: &Launch) -> String {
        let is_hidden = !launch.is_orphaned && self.random.chance(50);
        if is_hidden { format!("{value} * one") } else { value.to_string() }
    }

    fn directive(&self, launch: &Launch, words: &str, data: &Clauses, more: Vec<String>) -> String {
        if words.is_empty() {
            return String::new();
        }
        self.syntax.directive(words, &[self.clauses(launch, words, data), more].concat())
    }

    fn clauses(&self, launch: &Launch, words: &str, data: &Clauses) -> Vec<String> {
        if !launch.standard.is_openmp() {
            return self.gang_clauses(launch, words, data);
        }
        let (random, is_free) = (&self.random, launch.order == Order::Any);
        let number = |choices: &[i64]| self.number(random.pick(choices), launch);
        let mut clauses = Vec::new();
        if has(words, "target") {
            clauses.extend(data.target.iter().cloned());
            clauses.extend(launch.maps_scalars.then(|| "defaultmap(tofrom: scalar)".into()));
            clauses.extend(random.chance(5).then(|| "if(target: one == 1)".into()));
        }
        if ["teams", "parallel", "simd", "loop"].iter().any(|word| has(words, word)) {
            clauses.extend(data.reductions.iter().cloned());
        }
        if has(words, "teams") && (!is_free || random.chance(35)) {
            clauses
                .push(format!("num_teams({})", number(if is_free { &[1, 2, 3, 7] } else { &[1] })));
        }
        if has(words, if launch.has("teams") { "teams" } else { "target" }) {
            if !is_free && launch.has_limit_of_one {
                clauses.push(format!("thread_limit({})", number(&[1])));
            } else if random.chance(30) {
                clauses.push(format!("thread_limit({})", number(&[1, 2, 5, 32, 40])));
            }
        }
        if has(words, "parallel") {
            let must_limit = !is_free && !launch.has_limit_of_one;
            match random.between(if must_limit { 0..=1 } else { 0..=7 }) {
                0 => clauses.push(format!("num_threads({})", number(&[1]))),
                1 => clauses.push(format!("if(parallel: {} == 0)", number(&[1]))),
                2 => clauses.push(format!("if(parallel: {} == 1)", number(&[1]))),
                3 | 4 => clauses.push(format!("num_threads({})", number(&[2, 3, 8, 33]))),
                _ => {}
            }
        }
        if has(words, "do") && random.chance(20) {
            let kinds = ["static", "static, 2", "monotonic: dynamic", "monotonic: guided, 3"];
            clauses.push(format!("schedule({})", random.pick(&kinds)));
        }
        if has(words, "distribute") && random.chance(10) {
            clauses.push(format!("dist_schedule({})", random.pick(&["static", "static, 3"])));
        }
        if has(words, "simd") {
            clauses.extend(match launch.order {
                Order::Any => random.chance(30).then(|| "safelen(4)".into()),
                Order::Within(distance) => Some(format!("safelen({distance})")),
                Order::Sequential => Some(random.pick(&["safelen(1)", "if(simd: 1 == 0)"]).into()),
            });
        }
        if words == "loop" && (launch.is_orphaned || random.chance(60)) {
            clauses.push(format!("bind({})", random.pick(&["parallel", "thread"])));
        } else if has(words, "loop") && words != "loop" && random.chance(40) {
            clauses
                .push(format!("bind({})", if has(words, "teams") { "teams" } else { "parallel" }));
        }
        random.shuffle(&mut clauses);
        clauses
    }
}
