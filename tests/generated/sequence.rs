//! Sequences of constructs and host accesses on the same few arrays, which may stay on a device.
//!
//! A case maps as it likes, so what it prints depends on which copy each statement meets. No value
//! is undefined, and the plain translation says what is right.

use crate::program::{File, Generator, Parts};
use crate::random::Random;
use crate::syntax::{self, Syntax, indent};

pub struct Sequences;

const HELPERS: &str = "\
subroutine note_presence(values)
  use iso_c_binding
  use omp_lib
  integer, target :: values(*)
  call digest(int(omp_target_is_present(c_loc(values), 0)))
end subroutine
";

impl Generator for Sequences {
    fn name(&self) -> &'static str {
        "sequence"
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
            let mut body = Body::new(&random, arrays, callees.iter().filter(usable).collect());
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
        let mut body = Body::new(&random, arrays, callees.iter().collect());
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
        let other = format!("{HELPERS}{}", parts.other);
        syntax::Fortran.files(&Parts { shared, main, other }, seeds)
    }

    fn comment(&self, text: &str) -> String {
        syntax::Fortran.comment(text)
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
    random: &'a Random,
    arrays: Vec<&'a str>,
    callees: Vec<&'a Callee>,
    is_plain: bool,
    may_allocate: bool,
    labels: usize,
}

impl<'a> Body<'a> {
    fn new(random: &'a Random, arrays: Vec<&'a str>, callees: Vec<&'a Callee>) -> Self {
        Self { random, arrays, callees, is_plain: false, may_allocate: false, labels: 0 }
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
                format!("!$omp target update {}({p}{part})\n", random.pick(&["to", "from"]))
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
        let region = |clause: &str, body: &str| {
            format!("!$omp target data map({clause}: {p})\n{body}!$omp end target data\n")
        };
        match random.between(0..=9) {
            0 => region("from", &format!("!$omp target\n{p} = 7\n!$omp end target\n{body}")),
            1..=7 => region(random.pick(&["to", "tofrom", "tofrom", "always, tofrom"]), &body),
            _ => format!(
                "!$omp target enter data map(to: {p})\n{body}!$omp target exit data map({}: {p})\n",
                random.pick(&["from", "release", "delete"])
            ),
        }
    }

    /// It writes `p`, and reads `q`.
    fn launch(&self, p: &str, q: &str) -> String {
        let random = self.random;
        let value = format!("mod({q}(i) + {} * i, 997)", random.between(1..=9));
        let both = format!("{p}(i) = mod({p}(i) + {value}, 997)");
        let (mut bounds, mut statement, mut after) = ("1, 16".to_owned(), both, "");
        let mut clauses = match random.between(if self.is_plain { 11..=19 } else { 0..=19 }) {
            0 => format!(" map(to: {p}, {q})"),
            1 => format!(" map(tofrom: {p}, {q})"),
            2 => format!(" map(always, tofrom: {p}) map(always, to: {q})"),
            3 => format!(" firstprivate({q})"),
            4 => " defaultmap(firstprivate: aggregate) map(tofrom: ".to_owned() + p + ")",
            5..=7 => {
                statement = format!("{p}(i) = {value}");
                format!(" map({}: {p}) map(to: {q})", random.pick(&["from", "from", "alloc"]))
            }
            8..=9 => {
                let part = random.pick(&["3:10", "1:8", "9:16"]);
                bounds = part.replace(':', ", ");
                format!(" map({p}({part})) map(to: {q}({part}))")
            }
            10 => {
                bounds = format!("1, 8 + mod({q}(1), 8)");
                String::new()
            }
            11..=12 => {
                (statement, after) = (format!("s = s + {value}"), "call digest(s)\n");
                " reduction(+: s)".into()
            }
            13..=14 => return format!("do concurrent (i = 1:16)\n  {statement}\nend do\n"),
            _ => String::new(),
        };
        let before = if after.is_empty() { "" } else { "s = 0\n" };
        match random.between(0..=19) {
            0 => clauses += " if(target: mod(checksum, 2) == 0)",
            1 => clauses += " device(1)",
            2 if after.is_empty() => (clauses, after) = (clauses + " nowait", "!$omp taskwait\n"),
            _ => {}
        }
        format!(
            "{before}!$omp target teams distribute parallel do{clauses}\n\
             do i = {bounds}\n  {statement}\nend do\n{after}"
        )
    }
}
