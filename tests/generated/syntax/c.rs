//! Cases in C.

use super::{Accumulates, Alias, Argument, Local, Passing, Procedure, Rules, Standard, Syntax};
use super::{declarations, indent, type_name};
use crate::name::{Holding, Implicit, Name, Type};
use crate::program::{File, Parts};
use crate::random::Random;

pub struct C(pub Standard);

fn spell_type(ty: &Type) -> String {
    type_name(ty).map_or("int".into(), |name| format!("struct {name}"))
}

fn length(name: &Name) -> i64 {
    name.layout.map_or(1, |layout| layout.length)
}

/// A pointer to the data, or to a section of it, and its value.
fn pointer(c: &C, random: &Random, of: &Name, new: String, is_whole: bool) -> (Name, String) {
    let section = of.layout.filter(|_| !is_whole).map(|it| it.section(random, false, 0));
    let address = match section.as_ref().map_or(0, |section| section.start) {
        0 if of.layout.is_none() && of.holding == Holding::Direct => format!("&{}", of.text),
        0 => of.text.clone(),
        start if random.chance(50) => format!("&{}[{start}]", of.text),
        start => format!("({} + {start})", of.text),
    };
    let cast = if of.is_constant { format!("({} *)", spell_type(&of.ty)) } else { String::new() };
    let layout = section.map(|section| section.layout).or(of.layout);
    (c.variable(Name::new(new, of.ty.clone(), layout, Holding::Pointer)), cast + &address)
}

/// Runs a statement for each integer of the data, with `k` as its subscript.
fn for_each_integer(c: &C, name: &Name, statement: impl Fn(&str, &str) -> String) -> String {
    let Some(layout) = name.layout else { return statement(&c.integer(name), "0") };
    let part = if name.ty == Type::Cell { ".n" } else { "" };
    let statement = statement(&format!("{}[k]{part}", name.text), "k");
    format!("for (int k = 0; k < {}; k++) {statement}", layout.length)
}

/// The `main` that runs the cases. `start` reads the first seed from its argument.
pub fn c_main(seeds: &[u64], start: &str) -> String {
    let calls = seeds.iter().map(|seed| format!("  if (first <= {seed}) case_{seed}();\n"));
    format!(
        "int main(int count, char **words) {{\n  \
         int first = {start}(count > 1 ? words[1] : \"0\");\n{}}}\n",
        String::from_iter(calls)
    )
}

impl Syntax for C {
    fn language(&self) -> &'static str {
        "c"
    }

    fn standard(&self) -> Standard {
        self.0
    }

    fn rules(&self) -> Rules {
        Rules {
            lower_bounds: &[0],
            has_strides: false,
            copies_deeply: false,
            points_anywhere: true,
            has_default_values: false,
        }
    }

    fn files(
        &self,
        Parts { shared, main, other }: &Parts,
        seeds: &[u64],
    ) -> Vec<(&'static str, String)> {
        let main = format!("#include \"shared.h\"\n{main}{}", c_main(seeds, "start"));
        vec![
            ("shared.h", format!("{}{shared}", include_str!("prelude.h"))),
            ("other.c", format!("{}{other}", include_str!("prelude.c"))),
            ("main.c", main),
        ]
    }

    fn comment(&self, text: &str) -> String {
        format!("\n// {text}\n")
    }

    fn variable(&self, name: Name) -> Name {
        let implicit = match (name.holding, &name.ty, name.layout) {
            (Holding::Direct, Type::Integer, None) => Implicit::Detached,
            (Holding::Direct, ..) => Implicit::Mapped,
            _ => Implicit::Found,
        };
        Name { implicit, is_target: true, ..name }
    }

    fn declaration(&self, name: &Name) -> String {
        let (ty, text) = (spell_type(&name.ty), &name.text);
        let constant = if name.is_constant { "const " } else { "" };
        match (name.holding, name.layout) {
            (Holding::Direct, None) => format!("{constant}{ty} {text}"),
            (Holding::Direct, Some(layout)) => format!("{constant}{ty} {text}[{}]", layout.length),
            (Holding::Allocatable, _) => format!("{constant}{ty} *restrict {text}"),
            (Holding::Pointer, _) => format!("{constant}{ty} *{text}"),
        }
    }

    fn record(&self, name: &str, components: &[Name], mapped: &[String]) -> String {
        let members = components.iter().map(|it| format!("  {};\n", self.declaration(it)));
        let mut text = format!("struct {name} {{\n{}}};\n", String::from_iter(members));
        if !mapped.is_empty() {
            let clause = format!("map({})", mapped.join(", "));
            text += &self.directive(&format!("declare mapper(struct {name} it)"), &[clause]);
        }
        text
    }

    fn global(&self, name: &Name, is_declare_target: bool, parts: &mut Parts) {
        let declaration = self.declaration(name);
        if name.is_constant {
            let values = Vec::from_iter((0..length(name)).map(|k| (k * k % 97 + 5).to_string()));
            parts.shared += &format!("static {declaration} = {{{}}};\n", values.join(", "));
            return;
        }
        parts.shared += &format!("extern {declaration};\n");
        if is_declare_target {
            parts.shared += &self.directive(&self.0.declare(&name.text), &[]);
        }
        parts.other += &format!("{declaration};\n");
    }

    fn procedure(&self, procedure: Procedure, parts: &mut Parts) -> String {
        let Procedure { name, file, mut arguments, locals, mut body, accumulates, .. } = procedure;
        let is_function = accumulates == Some(Accumulates::AsResult);
        if is_function {
            arguments.push(self.value("acc", "acc"));
            body += "return acc;\n";
        } else if accumulates.is_some() {
            arguments.push(self.value("&acc", "*kept"));
            body = format!("int acc = *kept;\n{body}*kept = acc;\n");
        }
        let dummies = Vec::from_iter(arguments.iter().map(|it| it.dummy.declaration.as_str()));
        let dummies = if dummies.is_empty() { "void".into() } else { dummies.join(", ") };
        let heading = format!("{} {name}({dummies})", if is_function { "int" } else { "void" });
        let linkage = if file == File::Main { "static " } else { "" };
        let mut definition = format!("{linkage}{heading} {}", self.block(&locals, &body));
        let mut routine = String::new();
        match procedure.level {
            Some(_) if self.0.is_openmp() => {
                let [begin, end] =
                    ["declare target", "end declare target"].map(|it| self.directive(it, &[]));
                definition = begin + &definition + &end;
            }
            None | Some("") => {}
            Some(level) => routine = self.directive("routine", &[level.into()]),
        }
        *parts.file(file) += &(routine.clone() + &definition);
        if file == File::Other {
            parts.shared += &format!("{routine}{heading};\n");
        }
        let actuals = Vec::from_iter(arguments.iter().map(|it| it.actual.as_str())).join(", ");
        format!("{}{}", if is_function { "acc = " } else { "" }, self.call(&name, &actuals))
    }

    fn argument(
        &self,
        random: &Random,
        of: &Name,
        dummy: String,
        how: Passing,
    ) -> (Argument, Name) {
        let (mut name, actual) = pointer(self, random, of, dummy, how.is_whole);
        if how.is_exclusive && random.chance(60) {
            name.holding = Holding::Allocatable;
        }
        // Code may cast `const` away and write, unless the pointer is `restrict` too.
        let may_cast = name.holding == Holding::Pointer && name.ty == Type::Integer;
        name.is_constant =
            if how.is_written { may_cast && random.chance(15) } else { random.chance(60) };
        (Argument { actual, dummy: self.local(&name) }, name)
    }

    fn value(&self, actual: &str, dummy: &str) -> Argument {
        let dummy = Local { name: dummy.into(), declaration: format!("int {dummy}") };
        Argument { actual: actual.into(), dummy }
    }

    fn alias(&self, random: &Random, of: &Name, new: String, on_host: bool) -> Option<Alias> {
        let (mut name, address) = pointer(self, random, of, new.clone(), false);
        let (ty, is_integer) = (spell_type(&of.ty), of.ty == Type::Integer);
        let (helper, opening) = random.among(&[
            (true, ("", "$p = $a;")),
            (true, ("", "$p = $a;")),
            (true, ("", "$p = same($a);")),
            (on_host, ("", "$p = one ? $a : NULL;")),
            (on_host, ("", "stash($a);\n$p = stashed();")),
            (is_integer, ("", "point(&$p, $a);")),
            (true, ("uintptr_t $h", "$h = (uintptr_t)$a;\n$p = ($t *)(($h + 3) & ~(uintptr_t)3);")),
            (true, ("$t *$h", "$h = $a;\nmemcpy(&$p, &$h, sizeof $p);")),
            (true, ("$t *$h[2]", "$h[1] = $a;\n$p = $h[1];")),
            (true, ("struct holder $h", "$h.any = $a;\n$p = $h.any;")),
            (is_integer, ("struct holder $h", "$h.p = $a;")),
        ]);
        let helper_name = format!("{new}h");
        let spell = |text: &str| {
            text.replace("$p", &new)
                .replace("$h", &helper_name)
                .replace("$t", &ty)
                .replace("$a", &address)
        };
        let mut locals = Vec::new();
        if !helper.is_empty() {
            locals.push(Local { name: helper_name.clone(), declaration: spell(helper) });
        }
        if opening.contains("$p") {
            locals.push(self.local(&name));
        } else {
            name = Name {
                text: spell("$h.p"),
                implicit: Implicit::Detached,
                is_variable: false,
                ..name
            };
        }
        Some(Alias { name, locals, opening: spell(opening) + "\n", closing: String::new() })
    }

    fn element(&self, name: &Name, element: &str) -> Name {
        let Some(layout) = name.layout else { return name.clone() };
        let text = format!("{}[{}]", name.text, layout.subscript(element));
        Name { text, layout: None, holding: Holding::Direct, is_global: false, ..name.clone() }
    }

    fn component(&self, owner: &Name, path: &str) -> String {
        format!("{}{}{path}", owner.text, if owner.holding == Holding::Direct { "." } else { "->" })
    }

    fn integer(&self, scalar: &Name) -> String {
        let text = match (&scalar.ty, scalar.holding) {
            (Type::Cell, _) => self.component(scalar, "n"),
            (_, Holding::Direct) => scalar.text.clone(),
            _ => format!("(*{})", scalar.text),
        };
        if scalar.is_constant && scalar.ty == Type::Integer && !scalar.is_global {
            format!("(*(int *)&{text})")
        } else {
            text
        }
    }

    fn list_item(&self, name: &Name) -> String {
        match name.holding {
            Holding::Direct => name.text.clone(),
            _ => format!("{}[0:{}]", name.text, length(name)),
        }
    }

    fn remainder(&self, value: &str, divisor: i64) -> String {
        format!("({value}) % {divisor}")
    }

    fn assign(&self, to: &str, value: &str) -> String {
        format!("{to} = {value};\n")
    }

    fn call(&self, procedure: &str, arguments: &str) -> String {
        format!("{procedure}({arguments});\n")
    }

    fn when(&self, condition: &str, body: &str) -> String {
        format!("if ({condition}) {}", self.block(&[], body))
    }

    fn repeat(&self, variable: &str, count: &str, body: &str) -> String {
        let body = self.block(&[], body);
        format!("for (int {variable} = 0; {variable} < {count}; {variable}++) {body}")
    }

    fn block(&self, locals: &[Local], body: &str) -> String {
        format!("{{\n{}}}\n", indent(&(declarations(locals, ";") + body)))
    }

    fn allocate(&self, name: &Name) -> String {
        self.assign(&name.text, &format!("calloc({}, sizeof *{})", length(name), name.text))
    }

    fn free(&self, pointer: &Name) -> String {
        self.call("free", &pointer.text) + &self.assign(&pointer.text, "NULL")
    }

    fn point_at_row(&self, pointer: &Name, pool: &str, row: i64) -> (Local, String) {
        let declaration = format!("int {pool}[3][{}]", length(pointer));
        let statement = self.assign(&pointer.text, &format!("{pool}[{row}]"));
        (Local { name: pool.into(), declaration }, statement)
    }

    fn fill(&self, name: &Name, value: i64) -> String {
        for_each_integer(self, name, |it, k| self.assign(it, &format!("({value} + 7 * {k}) % 97")))
    }

    fn digest(&self, name: &Name) -> String {
        for_each_integer(self, name, |it, _| self.call("digest", it))
    }

    fn digest_association(&self, pointer: &Name) -> String {
        self.call("digest", &format!("{} != NULL", pointer.text))
    }

    fn renew(&self, cell: &Name) -> String {
        let operator = if cell.holding == Holding::Direct { "&" } else { "" };
        self.call("renew", &format!("{operator}{}", cell.text))
    }

    fn reduce(&self, operator: &str, to: &str, value: &str) -> String {
        match operator {
            "max" => format!("if ({to} < {value}) {to} = {value};\n"),
            _ => format!("{to} += {value};\n"),
        }
    }

    fn shift(&self, _: &Name, _: &Name) -> Option<String> {
        None
    }

    fn same_address(&self, one: &Name, other: &Name) -> Option<String> {
        Some(format!("(&{} == &{})", self.integer(one), self.integer(other)))
    }

    fn directive(&self, words: &str, clauses: &[String]) -> String {
        let words = words.split(' ').map(|word| if word == "do" { "for" } else { word });
        let words = Vec::from_iter(words.chain(clauses.iter().map(String::as_str)));
        format!("#pragma {} {}\n", self.0.sentinel(), words.join(" "))
    }

    fn construct(&self, words: &str, clauses: &[String], body: &str) -> String {
        self.directive(words, clauses) + &self.block(&[], body)
    }
}
