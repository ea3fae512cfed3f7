//! A region's directives, and its loops over `j`.

use super::data::Layout;
use super::{Nest, locals};

/// The scalars and the work array of which each pass over `j` has its own.
const OWN: &str = "c, k, s, t, u, v, me, work, x";

/// What the code in a pass over `j` may do.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    /// It may start a team.
    pub is_alone: bool,
    /// It is one of OpenACC's workers, and may start only vector loops.
    pub has_workers: bool,
    /// It may have `loop` and `simd` constructs, and ask for its thread's number.
    pub has_loop: bool,
    pub has_simd: bool,
    pub may_ask: bool,
    /// The passes run in order, so it may touch the columns beside its own.
    pub is_ordered: bool,
    /// It may add to `total`.
    pub has_total: bool,
    /// It writes only this array, and may read the other's columns beside its own.
    pub only: Option<&'static str>,
}

impl Nest<'_> {
    pub(super) fn region(&self) -> String {
        if !self.is_openmp() {
            return self.gang_region();
        }
        let (random, syntax) = (self.random, self.syntax);
        let any = Pass { has_loop: true, has_simd: true, may_ask: true, ..Pass::default() };
        let any = Pass { has_total: random.chance(20), ..any };
        let alone = Pass { is_alone: true, ..any };
        let mapped = ["map(total)".to_owned()];
        match random.between(0..=13) {
            0 | 1 => self.shared_out("target teams distribute", alone),
            2..=4 => self.shared_out("target teams distribute parallel do", any),
            5 | 6 => self.shared_out("target teams loop", Pass { may_ask: false, ..alone }),
            7 if random.chance(50) => self.shared_out("target parallel do", any),
            7 => {
                let inner = self.shared_out("distribute", Pass { has_total: false, ..alone });
                syntax.construct("target teams", &self.limits("teams"), &inner)
            }
            8 if !self.is_c => self.concurrent(),
            8 | 9 => self.collapsed(),
            10 => {
                let arrays = if self.overlap.is_some() { [None; 2] } else { ["a", "b"].map(Some) };
                let loops = arrays.map(|only| self.shared_out("do", Pass { only, ..any }));
                syntax.construct(
                    "target",
                    &mapped,
                    &syntax.construct("parallel", &[], &loops.concat()),
                )
            }
            11 if !self.is_c && self.layout != Layout::Linear => self.array_statements(),
            _ => {
                let pass = || self.over_columns(Pass { is_ordered: true, ..alone });
                let loops = String::from_iter((0..random.between(1..=2)).map(|_| pass()));
                syntax.construct("target", &mapped, &loops)
            }
        }
    }

    pub(super) fn limits(&self, words: &str) -> Vec<String> {
        if !self.is_openmp() {
            return self.gang_limits(words);
        }
        let (random, mut clauses) = (self.random, Vec::new());
        if words.contains("teams") && random.chance(15) {
            clauses.push(format!("num_teams({})", random.pick(&["1", "2", "m"])));
        }
        if words.contains("teams") && random.chance(15) {
            clauses.push(format!("thread_limit({})", random.pick(&["1", "4", "32", "n + 1"])));
        }
        if words.contains("parallel") && random.chance(10) {
            clauses.push(format!("num_threads({})", random.pick(&["1", "3", "64"])));
        }
        if words.ends_with("do") && random.chance(10) {
            clauses.push(format!("schedule({})", random.pick(&["static", "static, 2", "dynamic"])));
        }
        clauses
    }

    fn clauses(&self, words: &str, pass: Pass, counters: &str) -> Vec<String> {
        let mut clauses = self.limits(words);
        let counters = if self.declares { "" } else { counters };
        // OpenACC codes leave it to the compiler to find private scalars and reductions.
        let is_stated = || self.is_openmp() || self.random.chance(55);
        clauses.push(if is_stated() {
            format!("private({OWN}{counters})")
        } else {
            "private(work)".into()
        });
        clauses.extend((pass.has_total && is_stated()).then(|| "reduction(+: total)".into()));
        clauses
    }

    pub(super) fn shared_out(&self, words: &str, pass: Pass) -> String {
        self.syntax.directive(words, &self.clauses(words, pass, ", i, l"))
            + &self.over_columns(pass)
    }

    pub(super) fn over_columns(&self, pass: Pass) -> String {
        let backwards = self.random.chance(15);
        let (bounds, step) = if backwards { (["m", "1"], -1) } else { (["1", "m"], 1) };
        self.count("j", bounds, step, &self.pass(pass))
    }

    /// Statements on several columns at once, and nothing else.
    pub(super) fn array_statements(&self) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let part = |array| {
            let rows =
                random.pick(&["4:n + 3", "4:n + 3", "3:n + 2", "4 + d:n + d + 3", "n + 3:4:-1"]);
            self.element(array, rows, random.pick(&["1:m", "1:m", "0:m - 1"]))
        };
        let any = || part(random.pick(&["a", "b"]));
        let statement = |_| match random.between(0..=4) {
            0 => syntax.assign("total", &format!("mod(total + sum({}), 9973)", any())),
            1 => format!("where ({} > 30) {} = mod(total + {}, 101)\n", any(), any(), any()),
            _ => syntax.assign(&any(), &format!("mod({} + 2 * {} + total, 101)", any(), any())),
        };
        let mut body = String::from_iter((0..random.between(1..=3)).map(statement));
        if !self.is_openmp() {
            return syntax.construct(
                random.pick(&["kernels", "kernels", "serial"]),
                &["copy(total)".into()],
                &body,
            );
        }
        if random.chance(40) {
            body = syntax.construct("parallel workshare", &[], &body);
        }
        syntax.construct("target", &["map(total)".into()], &body)
    }

    pub(super) fn concurrent(&self) -> String {
        let own = locals(&["integer :: c, i, k, l, s, t, u, v, me, work(0:7)", "real :: x"]);
        let body = self.syntax.block(&own, &self.pass(Pass::default()));
        format!("do concurrent (j = 1:m)\n{}end do\n", crate::syntax::indent(&body))
    }

    /// Two loops of one directive, in either order.
    pub(super) fn collapsed(&self) -> String {
        let words = self.random.pick(&self.syntax.standard().either(
            ["target teams distribute parallel do", "target teams loop"],
            ["parallel loop", "kernels loop"],
        ));
        let mut clauses = self.clauses(words, Pass::default(), ", l");
        let tiles = !self.is_openmp() && self.random.chance(50);
        clauses.push(
            if tiles { self.random.pick(&["tile(32, 2)", "tile(3, *)"]) } else { "collapse(2)" }
                .into(),
        );
        let body = format!("{}{}", self.column_pointers(), self.independent_body(Pass::default()));
        let mut loops = [("j", ["1", "m"]), ("i", ["4", "n + 3"])];
        self.random.shuffle(&mut loops);
        let nest = loops.iter().fold(body, |body, it| self.count(it.0, it.1, 1, &body));
        self.syntax.directive(words, &clauses) + &nest
    }

    /// Loops, with statements before, between and after them.
    fn pass(&self, pass: Pass) -> String {
        let (random, syntax) = (self.random, self.syntax);
        self.needed.take();
        let is_perfect = random.chance(40);
        let first_bounds = self.bounds();
        let mut body = String::new();
        for _ in 0..if is_perfect { 1 } else { random.between(1..=3) } {
            if !is_perfect && random.chance(40) {
                body += &self.between_loops(pass);
            }
            let bounds = if random.chance(60) { first_bounds.clone() } else { self.bounds() };
            body += &self.inner_loop(pass, &bounds);
        }
        if !is_perfect && random.chance(40) {
            body += &self.between_loops(pass);
        }
        let (mut start, y) = (self.column_pointers().to_owned(), self.item("y", "j"));
        for scalar in self.needed.take() {
            start += &match scalar {
                "me" => syntax.assign("me", self.either("THREAD", "thread()")),
                "work" => {
                    self.count("l", ["0", "7"], 1, &syntax.assign(&self.item("work", "l"), "l"))
                }
                _ => syntax.assign(scalar, random.pick(&["4", "j", "j + 2"])),
            };
            let value = match scalar {
                "me" => continue,
                "work" => self.item("work", "3"),
                "x" => self.either("(int)(x * 65536)", "int(x * 65536)").into(),
                _ => scalar.into(),
            };
            if scalar != "t" && random.chance(80) || random.chance(50) {
                body += &syntax.assign(&y, &syntax.remainder(&format!("3 * {y} + {value}"), 9973));
            }
        }
        start + &body
    }
}
