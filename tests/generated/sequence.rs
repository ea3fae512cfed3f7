//! Sequences of constructs and host accesses on the same few arrays, which may stay on a device.
//!
//! A case maps as it likes, so what it prints depends on which copy each statement meets. No value
//! is undefined, and the plain translation says what is right.

use crate::program::{File, Generator, Parts};
use crate::random::Random;
use crate::syntax::{Fortran, Standard, Syntax, indent};

pub struct Sequences(pub Standard);

fn helpers(standard: Standard) -> String {
    let (module, presence) = standard.either(
        ("omp_lib", "int(omp_target_is_present(c_loc(values), 0))"),
        ("openacc", "merge(1, 0, acc_is_present(values(1), 4))"),
    );
    format!(
        "subroutine note_presence(values)\n  use iso_c_binding\n  use {module}\n  \
         integer, target :: values(*)\n  call digest({presence})\nend subroutine\n"
    )
}

impl Generator for Sequences {
    fn name(&self) -> &'static str {
        "sequence"
    }

    fn standard(&self) -> Standard {
        self.0
    }

    fn case(&self, seed: u64) -> Parts {
        let (random, mut parts) = (Random::new(seed), Parts::default());
        let globals = [format!("g{seed}"), format!("h{seed}")];
        let [g, h] = &globals;
        parts.shared = format!("integer, allocatable :: {g}(:)\ninteger :: {h}(16)\n");
        let mut callees: Vec<Callee> = Vec::new();
        for (index, file) in [File::Other, File::Other, File::Main].into_iter().enumerate() {
            let (is_plain, has_globals) = (random.chance(40), random.chance(40));
            let callee = Callee { name: format!("step_{seed}_{index}"), is_plain, has_globals };
            let usable =
                |it: &&Callee| (it.is_plain || !is_plain) && (has_globals || !it.has_globals);
            let mut arrays = vec!["x", "y"];
            arrays.extend(globals.iter().map(String::as_str).filter(|_| has_globals));
            let mut body =
                Body::new(self.0, &random, arrays, callees.iter().filter(usable).collect());
            body.is_plain = is_plain;
            let statements = body.block(1..=3, Around { loops: 1, ..Around::default() });
            let shape = random.pick(&["(:)", "(:)", "(16)"]);
            let locals = format!("integer :: x{shape}, y{shape}, i, s, t0, t1\n");
            let text = indent(&(locals + &statements));
            *parts.file(file) +=
                &format!("subroutine {}(x, y)\n{text}end subroutine\n", callee.name);
            callees.push(callee);
        }

        let mut arrays = vec!["a", "b", "c"];
        arrays.extend(globals.iter().map(String::as_str).filter(|_| random.chance(50)));
        let mut body = Body::new(self.0, &random, arrays, callees.iter().collect());
        body.may_allocate = true;
        let mut text = format!(
            "integer, allocatable :: a(:)\ninteger :: b(16), c(16), i, s, t0, t1\n\
             allocate (a(16), {g}(16))\nchecksum = 0\n"
        );
        for (index, name) in ["a", "b", "c", g, h].into_iter().enumerate() {
            text += &format!("call fill({name}, {index})\n");
        }
        for round in 1..=2 {
            let pass =
                body.block(3..=6, Around { loops: 1, is_in_loop: true, ..Around::default() });
            text += &format!("do t0 = 1, 3\n{}end do\n", indent(&pass));
            for name in body.arrays.iter().filter(|_| random.chance(70)) {
                text += &format!("call digest_all({name})\n");
            }
            text += &format!("call report({seed}, {round})\n");
        }
        parts.main += &format!(
            "subroutine run_{seed}()\n{}end subroutine\n\
             subroutine case_{seed}()\n  call run_{seed}()\n  call digest_all({g})\n  \
             call digest_all({h})\n  call report({seed}, 0)\nend subroutine\n",
            indent(&text)
        );
        parts
    }

    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)> {
        let (shared, main) = (parts.shared.clone(), parts.main.clone());
        let other = helpers(self.0) + &parts.other;
        Fortran(self.0).files(&Parts { shared, main, other }, seeds)
    }

    fn comment(&self, text: &str) -> String {
        Fortran(self.0).comment(text)
    }

    fn has_serial_meaning(&self) -> bool {
        false
    }
}

/// A procedure of two arrays.
struct Callee {
    name: String,
    /// It has no `map` clause, so one array may have two names in it.
    is_plain: bool,
    has_globals: bool,
}

/// The constructs around a statement.
#[derive(Clone, Copy, Default)]
struct Around {
    depth: usize,
    loops: usize,
    is_in_loop: bool,
    /// Nothing may leave a data construct, or free what it maps.
    is_mapped: bool,
}

struct Body<'a> {
    standard: Standard,
    random: &'a Random,
    arrays: Vec<&'a str>,
    callees: Vec<&'a Callee>,
    is_plain: bool,
    may_allocate: bool,
    labels: usize,
}

impl<'a> Body<'a> {
    fn new(
        standard: Standard,
        random: &'a Random,
        arrays: Vec<&'a str>,
        callees: Vec<&'a Callee>,
    ) -> Self {
        Self { standard, random, arrays, callees, is_plain: false, may_allocate: false, labels: 0 }
    }

    fn data_directive(&self, words: &str, clause: String) -> String {
        Fortran(self.standard).directive(&self.standard.data(words), &[clause])
    }

    fn block(&mut self, length: std::ops::RangeInclusive<i64>, around: Around) -> String {
        (0..self.random.between(length)).map(|_| self.statement(around)).collect()
    }

    fn pair(&self) -> [&'a str; 2] {
        let mut arrays = self.arrays.clone();
        self.random.shuffle(&mut arrays);
        [arrays[0], arrays[1]]
    }

    fn statement(&mut self, around: Around) -> String {
        let (random, [p, q]) = (self.random, self.pair());
        let inner = Around { depth: around.depth + 1, ..around };
        let rarely = format!("mod(checksum, {}) == 0", random.between(2..=4));
        let (nests, maps) = (around.depth < 2, !self.is_plain);
        match random.between(0..=99) {
            0..=11 => self.on_host(p, q),
            12..=19 if nests => {
                let [one, other] = [(); 2].map(|()| indent(&self.block(1..=1, inner)));
                let other =
                    if random.chance(30) { format!("else\n{other}") } else { String::new() };
                format!("if ({rarely}) then\n{one}{other}end if\n")
            }
            20..=23 => format!("if ({rarely}) {p}(3) = mod({q}(5) + 1, 997)\n"),
            24..=27 if nests && around.loops < 2 => {
                let pass = self.block(1..=2, Around { loops: 2, is_in_loop: true, ..inner });
                format!("do t1 = 1, 2\n{}end do\n", indent(&pass))
            }
            28..=31 if !around.is_mapped => {
                let ways =
                    [(true, "return"), (around.is_in_loop, "exit"), (around.is_in_loop, "cycle")];
                format!("if (mod(checksum, 7) == 1) {}\n", random.among(&ways))
            }
            32..=33 if nests => {
                self.labels += 1;
                let (label, skipped) = (self.labels, self.block(1..=2, inner));
                format!("if ({rarely}) goto {label}\n{skipped}{label} continue\n")
            }
            34..=41 if nests && maps => self.mapped(p, Around { is_mapped: true, ..inner }),
            42..=44 if maps => {
                let part = random.pick(&["", "(3:10)"]);
                let clause =
                    self.standard.motion(random.pick(&["to", "from"]), &format!("{p}{part}"));
                self.data_directive("update", clause + self.standard.either("", " if_present"))
            }
            45..=46 => format!("call note_presence({p})\n"),
            47..=48 if self.may_allocate && !around.is_mapped => {
                "deallocate (a)\nallocate (a(16), source=mod(checksum, 97))\n".into()
            }
            49..=63 if !self.callees.is_empty() => self.call(p, q),
            _ => self.launch(p, q),
        }
    }

    fn on_host(&self, p: &str, q: &str) -> String {
        match self.random.between(0..=6) {
            0 => format!("{p}(2) = mod({p}(2) + 5, 997)\n"),
            1 => format!("{p} = mod(checksum, 89)\n"),
            2 => format!("call digest({p}(4))\n"),
            3 => format!("call digest_all({p})\n"),
            4 => format!("associate (z => {p}(2:))\n  z(1) = {q}(1)\nend associate\n"),
            5 => format!(
                "!$omp parallel do\ndo i = 1, 16\n  {p}(i) = mod({p}(i) + i, 997)\nend do\n"
            ),
            _ => format!(
                "do i = 1, size({q})\n  checksum = mod(checksum + i * {p}(i), 9973)\nend do\n"
            ),
        }
    }

    fn call(&self, p: &str, q: &str) -> String {
        let callee = self.random.pick(&self.callees);
        let may_be_global = |name: &str| !matches!(name, "a" | "b" | "c");
        if callee.has_globals && !callee.is_plain && (may_be_global(p) || may_be_global(q)) {
            return self.launch(p, q);
        }
        let q = if callee.is_plain && self.random.chance(25) { p } else { q };
        format!("call {}({p}{}, {q})\n", callee.name, self.random.pick(&["", "", "(1:16)"]))
    }

    fn mapped(&mut self, p: &str, around: Around) -> String {
        let (random, body) = (self.random, self.block(1..=3, around));
        let (standard, syntax) = (self.standard, Fortran(self.standard));
        let region = |kind: &str, body: &str| {
            syntax.construct(&standard.data("data"), &[standard.map(kind, p)], body)
        };
        match random.between(0..=9) {
            0 => region(
                "from",
                &(syntax.construct(
                    standard.either("target", "kernels"),
                    &[],
                    &format!("{p} = 7\n"),
                ) + &body),
            ),
            1..=7 => region(
                random.pick(&["to", "tofrom", "tofrom", standard.either("always, tofrom", "to")]),
                &body,
            ),
            _ => {
                let exit = standard.map(random.pick(&["from", "release", "delete"]), p);
                self.data_directive("enter data", standard.map("to", p))
                    + &body
                    + &self.data_directive("exit data", exit)
            }
        }
    }

    /// It writes `p`, and reads `q`.
    fn launch(&self, p: &str, q: &str) -> String {
        let (random, standard) = (self.random, self.standard);
        let map = |kind: &str, items: &str| format!(" {}", standard.map(kind, items));
        let value = format!("mod({q}(i) + {} * i, 997)", random.between(1..=9));
        let both = format!("{p}(i) = mod({p}(i) + {value}, 997)");
        let (mut bounds, mut statement, mut after) = ("1, 16".to_owned(), both, String::new());
        let mut clauses = match random.between(if self.is_plain { 11..=19 } else { 0..=19 }) {
            0 => map("to", &format!("{p}, {q}")),
            1 => map("tofrom", &format!("{p}, {q}")),
            2 if standard.is_openmp() => format!(" map(always, tofrom: {p}) map(always, to: {q})"),
            3 => format!(" firstprivate({q})"),
            4 if standard.is_openmp() => {
                " defaultmap(firstprivate: aggregate)".to_owned() + &map("tofrom", p)
            }
            5..=7 => {
                statement = format!("{p}(i) = {value}");
                map(random.pick(&["from", "from", "alloc"]), p) + &map("to", q)
            }
            8..=9 => {
                let part = random.pick(&["3:10", "1:8", "9:16"]);
                bounds = part.replace(':', ", ");
                map("tofrom", &format!("{p}({part})")) + &map("to", &format!("{q}({part})"))
            }
            10 => {
                bounds = format!("1, 8 + mod({q}(1), 8)");
                String::new()
            }
            11..=12 => {
                (statement, after) = (format!("s = s + {value}"), "call digest(s)\n".into());
                " reduction(+: s)".into()
            }
            13..=14 => return format!("do concurrent (i = 1:16)\n  {statement}\nend do\n"),
            _ => String::new(),
        };
        let before = if after.is_empty() { "" } else { "s = 0\n" };
        let syntax = Fortran(standard);
        match random.between(0..=19) {
            0 => {
                clauses += &format!(" if({}mod(checksum, 2) == 0)", standard.either("target: ", ""))
            }
            1 if standard.is_openmp() => clauses += " device(1)",
            choice @ 1..=5 if !standard.is_openmp() || choice == 2 && after.is_empty() => {
                let (clause, wait) = standard.deferral(random);
                (clauses, after) =
                    (format!("{clauses} {clause}"), syntax.directive(wait, &[]) + &after);
            }
            _ => {}
        }
        let words = standard.either("target teams distribute parallel do", "parallel loop");
        let directive = syntax.directive(&format!("{words}{clauses}"), &[]);
        format!("{before}{directive}do i = {bounds}\n  {statement}\nend do\n{after}")
    }
}
