//! The loops in a pass over `j`. Their variable `i` stays between 4 and 79.

use super::Nest;
use super::data::Layout;
use super::region::Pass;
use crate::syntax::indent;

#[derive(Clone)]
pub struct Bounds {
    pub first: String,
    pub last: String,
}

impl Nest<'_> {
    pub(super) fn bounds(&self) -> Bounds {
        let ends = self.item("ends", "j");
        let first = self.random.pick(&["4", "4", "4", "4", "5", "j + 3"]).into();
        let lasts = ["n + 3", "n + 3", "n + 3", "n + 4", "n + j + 3", "67", "6", &ends];
        Bounds { first, last: self.random.pick(&lasts).into() }
    }

    fn over_rows(&self, Bounds { first, last }: &Bounds, body: &str) -> String {
        match self.random.pick(&[1, 1, 1, 1, 1, 1, 2, 3, -1, -2]) {
            step @ 1.. => self.count("i", [first, last], step, body),
            step => self.count("i", [last, first], step, body),
        }
    }

    pub(super) fn inner_loop(&self, pass: Pass, bounds: &Bounds) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let Bounds { first, last } = bounds;
        let (has_openmp_loop, has_openacc_loop) =
            (pass.has_loop && self.is_openmp(), pass.has_loop && !self.is_openmp());
        let words = random.among(&[
            (true, "plain"),
            (true, "plain"),
            (true, "plain"),
            (true, "plain"),
            (true, "independent"),
            (true, "repeated"),
            (!(self.is_c && matches!(self.layout, Layout::Transposed | Layout::Pairs)), "call"),
            (true, if self.is_c { "odd" } else { "array" }),
            (!self.is_c, "concurrent"),
            (pass.has_simd, "simd"),
            (pass.has_simd, "forward"),
            (has_openmp_loop, "loop bind(thread)"),
            (has_openmp_loop && !pass.may_ask, "loop"),
            (has_openmp_loop && pass.is_alone, "parallel do"),
            (has_openacc_loop, "level"),
            (has_openacc_loop, "level"),
            (has_openacc_loop, "level"),
            (has_openacc_loop, "auto"),
        ]);
        match words {
            "plain" => self.plain_loop(pass, bounds),
            "level" => self.vouched_loop(self.inner_level(pass), pass, bounds),
            "auto" => {
                syntax.directive(random.pick(&["loop auto", "loop auto", "loop seq"]), &[])
                    + &self.over_rows(bounds, &self.free_body(pass, &["i"]))
            }
            "independent" => self.over_rows(bounds, &self.independent_body(pass)),
            "repeated" => {
                let inner = self.over_rows(bounds, &self.free_body(pass, &["i", "i", "l"]));
                self.count("l", ["4", "6"], 1, &inner)
            }
            "call" => {
                let array = self.written(pass);
                let start = format!("&{}", self.element(array, "0", "j"));
                let column = self.either(start, self.section(array, "0", "99"));
                let callee = if pass.is_alone && random.chance(50) { "share" } else { "sweep" };
                syntax
                    .call(callee, &format!("{column}, {last}, {}", random.pick(&["0", "-1", "d"])))
            }
            "odd" => self.odd_loop(pass, bounds),
            "array" => self.array_statement(pass, bounds),
            "concurrent" => {
                let own = super::locals(&["integer :: u, v"]);
                let body = indent(&syntax.block(&own, &self.independent_body(pass)));
                format!("do concurrent (i = {first}:{last})\n{body}end do\n")
            }
            // `simd` lets an iteration read what an earlier statement of an earlier one stored.
            "forward" if self.overlap.is_none() && pass.only.is_none() => {
                let [a, b, r] = ["a", "b", "r"].map(|it| self.element(it, "i", "j"));
                let earlier = self.element("a", random.pick(&["i - 1", "i - 3"]), "j");
                let body = syntax.assign(&a, &r) + &syntax.assign(&b, &earlier);
                syntax.directive("simd", &[]) + &self.count("i", [first, last], 1, &body)
            }
            _ => self.vouched_loop(if words == "forward" { "simd" } else { words }, pass, bounds),
        }
    }

    fn vouched_loop(&self, words: &str, pass: Pass, bounds: &Bounds) -> String {
        let (mut body, mut clauses) =
            (self.independent_body(pass), vec!["private(u, v)".to_owned()]);
        if self.random.chance(35) {
            let operator = self.random.pick(&["+", "max"]);
            let clause = format!("reduction({operator}: {})", self.need("s"));
            clauses.extend((self.is_openmp() || self.random.chance(60)).then_some(clause));
            body += &self.syntax.reduce(operator, "s", &self.element("r", "i", "j"));
        }
        if words == "simd" && self.random.chance(20) {
            clauses.push("safelen(4)".into());
        }
        self.syntax.directive(words, &clauses) + &self.over_rows(bounds, &body)
    }

    fn plain_loop(&self, pass: Pass, bounds: &Bounds) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let mut body = self.free_body(pass, &["i"]);
        if random.chance(12) {
            let jump =
                random.pick(&self.either(["break;\n", "continue;\n"], ["exit\n", "cycle\n"]));
            let test = format!("{} > {}", self.element("r", "i", "j"), random.pick(&[50, 90]));
            let jump = syntax.when(&test, jump);
            body = if random.chance(50) { jump + &body } else { body + &jump };
        }
        if random.chance(15) {
            let last = random.pick(&["6", "n + 3", "i"]);
            let deeper = self.free_body(pass, &["i", "i", "l", "l", "(i + l) / 2"]);
            body += &self.count("l", ["4", last], 1, &deeper);
        }
        let mut text = self.over_rows(bounds, &body);
        if !self.declares && random.chance(12) {
            text += &syntax.assign(self.need("c"), "i");
        }
        if random.chance(10) { syntax.when(random.pick(&["j > 1", "n > 7"]), &text) } else { text }
    }

    /// A `for` loop that looks as if it counted from its first value to its limit.
    fn odd_loop(&self, pass: Pass, Bounds { first, last }: &Bounds) -> String {
        let (body, c) = (self.independent_body(pass), self.need("c"));
        let y = self.item("y", "j");
        let (before, heading, after) = self.random.pick(&[
            ("", "size_t i = n + 3; i < n + 4; i--".to_owned(), ""),
            ("", "unsigned i = n + 3; i <= n + 3; i -= 2".into(), ""),
            ("", "int i = d - 1; i < (unsigned)n; i++".into(), ""),
            ("", "unsigned i = 4; i < d * 9L; i++".into(), ""),
            ("", format!("int i = {first}; i < {last}; i += e + 1"), ""),
            ("", format!("int i = {first}; i < 3; i += d"), ""),
            ("", "int i = 4; i != n + 4; i++".into(), ""),
            ("", format!("int i = {first}; i <= {last}; i++"), "i += r[j][i] % 2;\n"),
            ("c = 70;\n", format!("int i = {first}; i < {c}; i++"), "c--;\n"),
            ("y[j] = 70;\n", format!("int i = {first}; i < {y}; i++"), "y[j] = 60 - i;\n"),
            ("y[j] = 70;\nint *q = &y[j];\n", format!("int i = 4; i < {y}; i++"), "*q = 30;\n"),
            ("int z = 70, *q = &z;\n", "int i = 4; i < z; i++".into(), "*q = 30;\n"),
        ]);
        let body = self.syntax.when("i >= 4", &body) + after;
        let text = format!("{before}for ({heading}) {}", self.syntax.block(&[], &body));
        self.syntax.block(&[], &text)
    }

    fn array_statement(&self, pass: Pass, Bounds { first, last }: &Bounds) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let moved = |array: &str, by: &str| {
            self.section(array, &format!("{first}{by}"), &format!("{last}{by}"))
        };
        let any = |array| moved(array, random.pick(&["", "", "", " - 1", " + 2", " + d"]));
        let target = moved(self.written(pass), "");
        let value = format!("mod({} + {}, 101)", any(random.pick(&["a", "b"])), any("r"));
        match random.between(0..=5) {
            0 => syntax.assign(self.need("s"), &format!("sum({})", any("a"))),
            1 => syntax.assign(self.need("s"), &format!("count({} > 40)", any("b"))),
            2 => format!("where ({} > 30) {target} = {value}\n", any("a")),
            _ => syntax.assign(&target, &value),
        }
    }
}
