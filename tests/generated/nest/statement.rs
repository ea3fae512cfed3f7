//! The statements of inner loops, and those around them.

use super::Nest;
use super::region::Pass;

impl Nest<'_> {
    pub(super) fn written(&self, pass: Pass) -> &'static str {
        pass.only.unwrap_or_else(|| self.random.pick(&["a", "a", "b"]))
    }

    /// A row for each value of `i`, which no other value has.
    fn own_row(&self, i: &str) -> String {
        let rows = ["#", "#", "#", "#", "#", "# + 1", "# - 2", "2 * #", "90 - #", "# + d", "# + j"];
        let turn = self.item("turn", "#");
        let row = if self.random.chance(8) { &turn } else { self.random.pick(&rows) };
        row.replace('#', i)
    }

    /// A row that depends on one of some variables, or on none.
    fn any_row(&self, variables: &[&str]) -> String {
        let (random, i) = (self.random, format!("({})", self.random.pick(variables)));
        let i = if i.len() == 3 { &i[1..2] } else { &i };
        let others = [
            format!("{i} - 1"),
            format!("{i} - 3"),
            format!("{i} + 32"),
            format!("{i} + n"),
            format!("2 * {i} + 1"),
            format!("{i} / 2"),
            format!("{i} * e"),
            format!("n + 82 - {i}"),
            format!("{i} + {}", random.pick(variables)),
            self.syntax.remainder(i, 4),
            self.item("fold", i),
            "3".into(),
            "9".into(),
            "j".into(),
        ];
        match random.between(1..=10) {
            ..=6 => i.into(),
            7 => self.own_row(i),
            _ => random.pick(&others),
        }
    }

    /// An element that the pass may write, or with `is_read` any that it may read.
    fn any_element(&self, pass: Pass, variables: &[&str], is_read: bool) -> String {
        let random = self.random;
        let array = if is_read { random.pick(&["a", "b", "r"]) } else { self.written(pass) };
        let may_stray = pass.is_ordered || pass.only.is_some_and(|it| it != array);
        let strays = may_stray && random.chance(25);
        let column = if strays { random.pick(&["j - 1", "j + 1", "1"]) } else { "j" };
        self.element(array, &self.any_row(variables), column)
    }

    fn combined(&self, one: &str, other: &str) -> String {
        match self.random.chance(15) {
            true => format!("mix({one}, {other})"),
            false => self.syntax.remainder(&format!("{one} + 3 * {other} + 1"), 101),
        }
    }

    /// Statements whose iterations touch different elements, and no scalar but `u` and `v`.
    pub(super) fn independent_body(&self, pass: Pass) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let array = self.written(pass);
        let own = self.element(array, &self.own_row("i"), "j");
        let other = match self.overlap {
            None if random.chance(50) => {
                if array == "a" {
                    "b"
                } else {
                    "a"
                }
            }
            _ => "r",
        };
        let read = self.element(other, &self.any_row(&["i"]), "j");
        match random.between(0..=5) {
            0 => syntax.assign("u", &read) + &syntax.assign(&own, &self.combined(&own, "u")),
            1 => syntax.when(&format!("{read} > 40"), &syntax.assign(&own, "i")),
            2 => syntax.call("bump", &format!("{}{own}, {read}", self.either("&", ""))),
            3 => {
                let pass = syntax.assign(&own, &self.combined(&own, &format!("({read} + v)")));
                syntax.repeat("v", "3", &pass)
            }
            _ => syntax.assign(&own, &self.combined(&own, &read)),
        }
    }

    /// Statements that may depend on other iterations in any way.
    pub(super) fn free_body(&self, pass: Pass, variables: &[&str]) -> String {
        let count = self.random.pick(&[1, 1, 1, 2, 2, 3]);
        (0..count).map(|_| self.free_statement(pass, variables)).collect()
    }

    fn free_statement(&self, pass: Pass, variables: &[&str]) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let (target, i) = (self.any_element(pass, variables, false), random.pick(variables));
        let read = || self.any_element(pass, variables, true);
        let set = |to: &str, value: &str| syntax.assign(to, value);
        let store = |value: &str| set(&target, &self.combined(value, &read()));
        let test = format!("{} > {}", read(), random.pick(&[10, 48, 90]));
        let work = |at: &str| self.item("work", at);
        let at_k = self.element(self.written(pass), "k", "j");
        let (address, turning) = (self.either("&", ""), syntax.remainder(i, 8));
        match random.between(0..=36) {
            0 | 1 => set("t", &read()) + &store("t"),
            2 => set(self.need("t"), &read()) + &store("t"),
            3 => syntax.when(&test, &set(self.need("t"), &read())) + &store("t"),
            4 => syntax.when(&test, &set(self.need("t"), i)),
            5 => store(self.need("c")) + &set("c", &read()),
            6 => store(self.need("c")),
            7 => set("k", &self.any_row(variables)) + &set(&at_k, &self.combined(&at_k, &read())),
            8 => {
                let next = syntax.remainder(&format!("{} + 1", self.need("k")), 160);
                set("k", &next) + &set(&at_k, &read())
            }
            9 => {
                let moved = syntax.when(&test, &set("k", &format!("{i} + 1")));
                set("k", i) + &moved + &set(&at_k, &self.combined(&at_k, &read()))
            }
            10 | 11 => syntax.reduce(random.pick(&["+", "max"]), self.need("s"), &read()),
            12 => syntax.reduce("+", self.need("s"), &read()) + &store("s"),
            13 => set(self.need("s"), &self.combined("s", &read())),
            14 => {
                let value = read();
                let place = if random.chance(50) { set(self.need("c"), i) } else { String::new() };
                syntax.when(&format!("{value} > {}", self.need("s")), &(set("s", &value) + &place))
            }
            // In OpenACC such a sum is a reduction, whose order is free.
            15 if self.is_openmp() => {
                set(self.need("x"), &format!("x + {} / ({} + 3)", self.either("1.f", "1."), read()))
            }
            16 => set(&work("0"), &read()) + &set(&work("1"), i) + &store(&work("0")),
            17 => set(&self.item(self.need("work"), &turning), &read()) + &store(&work("2")),
            18 => {
                let each = set(&work("v"), &format!("{} + v", read()));
                let count = random.pick(&["8", "8", "4"]);
                syntax.repeat("v", count, &each) + &store(&self.item(self.need("work"), &turning))
            }
            19 => syntax.call("bump", &format!("{address}{target}, {}", read())),
            20 => syntax.call("bump", &format!("{address}{}, {}", self.need("c"), read())),
            21 if self.is_c => syntax.call("pass", &format!("&{target}, &{}", read())),
            21 => syntax.call("pass", &format!("{target}, {}", self.element("r", i, "j"))),
            22 if pass.may_ask => {
                let thread = self.either("THREAD", "thread()");
                store(&format!("{thread} - {} + 200", self.need("me")))
            }
            23 if pass.has_total => syntax.reduce("+", "total", &read()),
            24 => syntax.reduce("+", &self.item("y", "j"), &read()),
            25 | 26 => syntax.when(&test, &store(&read())),
            27 => set(&target, i),
            28 if pass.may_ask || pass.has_loop && !self.is_openmp() => {
                let bin = self.item("bins", &syntax.remainder(&read(), 8));
                syntax.directive("atomic", &[]) + &syntax.reduce("+", &bin, i)
            }
            29 if self.is_c => {
                set(self.need("s"), &format!("s {} {test}", random.pick(&["&&", "||"])))
            }
            30 if self.is_c => {
                let (pointee, at) =
                    (self.any_element(pass, variables, false), random.pick(&["0", "1"]));
                let own = format!(
                    "int *q = {};
",
                    random.pick(&[self.need("work"), "&work[2]"])
                );
                syntax.block(
                    &[],
                    &format!(
                        "{own}q[{at}] = {};
{pointee} = work[1];
",
                        read()
                    ),
                )
            }
            _ => store(&read()),
        }
    }

    pub(super) fn between_loops(&self, pass: Pass) -> String {
        let (random, syntax) = (self.random, self.syntax);
        let rows = ["4", "5", "n + 3"];
        let (target, read) =
            (self.any_element(pass, &rows, false), self.any_element(pass, &rows, true));
        match random.between(0..=4) {
            0 | 1 => syntax.assign(self.need(random.pick(&["c", "t"])), &read),
            2 if pass.has_total => syntax.reduce("+", "total", &read),
            2 => syntax.assign(&target, &self.combined(self.need("s"), &read)),
            _ => syntax.assign(&target, &self.combined(&target, &read)),
        }
    }
}
