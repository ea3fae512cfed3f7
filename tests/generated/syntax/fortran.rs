//! Cases in Fortran.

use super::{Accumulates, Alias, Argument, Local, Passing, Procedure, Rules, Standard, Syntax};
use super::{declarations, indent, type_name};
use crate::name::{Holding, Implicit, Layout, Name, Type};
use crate::program::Parts;
use crate::random::Random;

pub struct Fortran(pub Standard);

fn spell_type(ty: &Type) -> String {
    type_name(ty).map_or("integer".into(), |name| format!("type({name})"))
}

fn bounds(name: &Name) -> String {
    name.layout.map_or(String::new(), |it| format!("({}:{})", it.lower, it.upper()))
}

/// The data or a section of it, and its layout with a lower bound of 1.
fn section(random: &Random, of: &Name, is_whole: bool) -> (String, Option<Layout>) {
    match of.layout {
        Some(layout) if !is_whole => {
            let it = layout.section(random, true, 1);
            let stride = if it.stride == 1 { String::new() } else { format!(":{}", it.stride) };
            (format!("{}({}:{}{stride})", of.text, it.start, it.end), Some(it.layout))
        }
        layout => (of.text.clone(), layout.map(|layout| layout.rebased(1))),
    }
}

fn equivalence(fortran: &Fortran, of: &Name, new: String) -> Alias {
    let name = Name { text: new, layout: of.layout.map(|it| it.rebased(1)), ..of.clone() };
    let mut local = fortran.local(&name);
    local.declaration += &format!("\nequivalence ({}, {})", of.text, name.text);
    Alias { name, locals: vec![local], opening: String::new(), closing: String::new() }
}

/// All the integers of some data.
fn integers(name: &Name) -> String {
    format!("{}{}", name.text, if name.ty == Type::Cell { "%n" } else { "" })
}

/// Continues the lines that are too long for free form.
fn wrap(text: &str) -> String {
    let mut wrapped = String::new();
    for line in text.lines() {
        let start = line.trim_start().get(..5).filter(|it| it.starts_with("!$")).unwrap_or("");
        let mut rest = line;
        while let Some(blank) = rest.get(..110).and_then(|fitting| fitting.rfind(' ')) {
            wrapped += &format!("{} &\n    {start}", &rest[..blank]);
            rest = &rest[blank..];
        }
        wrapped += &format!("{rest}\n");
    }
    wrapped
}

impl Syntax for Fortran {
    fn language(&self) -> &'static str {
        "fortran"
    }

    fn standard(&self) -> Standard {
        self.0
    }

    fn rules(&self) -> Rules {
        Rules {
            lower_bounds: &[1, 1, 0, -2],
            has_strides: true,
            copies_deeply: self.0.is_openmp(),
            points_anywhere: false,
            has_default_values: true,
        }
    }

    fn files(
        &self,
        Parts { shared, main, other }: &Parts,
        seeds: &[u64],
    ) -> Vec<(&'static str, String)> {
        let module = |name: &str, used: &str, contains: &str, body: &str| {
            format!(
                "module {name}\n  use {used}\n  implicit none\n{contains}{}end module\n",
                indent(body)
            )
        };
        let calls = seeds.iter().map(|seed| format!("  if (first <= {seed}) call case_{seed}()\n"));
        let program = format!(
            "program main\n  use cases\n  integer :: first\n  first = start()\n{}end program\n",
            String::from_iter(calls)
        );
        vec![
            ("prelude.f90", include_str!("prelude.f90").into()),
            ("shared.f90", wrap(&module("shared", "prelude", "", shared))),
            ("other.f90", wrap(&module("other", "shared", "contains\n", other))),
            ("main.f90", wrap(&(module("cases", "other", "contains\n", main) + &program))),
        ]
    }

    fn comment(&self, text: &str) -> String {
        format!("\n! {text}\n")
    }

    fn variable(&self, name: Name) -> Name {
        let is_scalar = name.ty == Type::Integer && name.layout.is_none();
        let is_copied =
            is_scalar && name.holding == Holding::Direct && !(name.is_target && self.0.is_openmp());
        Name { implicit: if is_copied { Implicit::Detached } else { Implicit::Mapped }, ..name }
    }

    fn declaration(&self, name: &Name) -> String {
        let (ty, text) = (spell_type(&name.ty), &name.text);
        let target = if name.is_target { ", target" } else { "" };
        let deferred = if name.layout.is_some() { "(:)" } else { "" };
        match name.holding {
            Holding::Direct => format!("{ty}{target} :: {text}{}", bounds(name)),
            Holding::Allocatable => format!("{ty}, allocatable{target} :: {text}{deferred}"),
            Holding::Pointer => format!("{ty}, pointer :: {text}{deferred}"),
        }
    }

    fn record(&self, name: &str, components: &[Name], mapped: &[String]) -> String {
        let components = components.iter().map(|it| {
            let value = if it.holding == Holding::Pointer { " => null()" } else { "" };
            format!("  {}{value}\n", self.declaration(&Name { is_target: false, ..it.clone() }))
        });
        let mut text = format!("type {name}\n{}end type\n", String::from_iter(components));
        if !mapped.is_empty() {
            let clause = format!("map({})", mapped.join(", "));
            text += &self.directive(&format!("declare mapper({name} :: it)"), &[clause]);
        }
        text
    }

    fn global(&self, name: &Name, is_declare_target: bool, parts: &mut Parts) {
        parts.shared += &(self.declaration(name) + "\n");
        if is_declare_target {
            parts.shared += &self.directive(&self.0.declare(&name.text), &[]);
        }
    }

    fn procedure(&self, procedure: Procedure, parts: &mut Parts) -> String {
        let Procedure { name, file, mut arguments, locals, body, accumulates, .. } = procedure;
        let is_function = accumulates == Some(Accumulates::AsResult);
        if is_function {
            arguments.push(self.value("acc", "first"));
        } else if accumulates.is_some() {
            let dummy = Local { name: "acc".into(), declaration: "integer :: acc".into() };
            arguments.push(Argument { actual: "acc".into(), dummy });
        }
        let mut text = declarations(arguments.iter().map(|it| &it.dummy).chain(&locals), "");
        text += "integer :: i, j\n";
        if body.contains("c_loc") {
            text.insert_str(0, "use iso_c_binding\n");
        }
        match procedure.level {
            Some(_) if self.0.is_openmp() => text += &self.directive("declare target", &[]),
            None | Some("") => {}
            Some(level) => text += &self.directive("routine", &[level.into()]),
        }
        let dummies = Vec::from_iter(arguments.iter().map(|it| it.dummy.name.as_str())).join(", ");
        let actuals = Vec::from_iter(arguments.iter().map(|it| it.actual.as_str())).join(", ");
        if is_function {
            let text = indent(&format!("{text}acc = first\n{body}"));
            *parts.file(file) +=
                &format!("integer function {name}({dummies}) result(acc)\n{text}end\n");
            return self.assign("acc", &format!("{name}({actuals})"));
        }
        *parts.file(file) +=
            &format!("subroutine {name}({dummies})\n{}end\n", indent(&(text + &body)));
        self.call(&name, &actuals)
    }

    fn argument(
        &self,
        random: &Random,
        of: &Name,
        dummy: String,
        how: Passing,
    ) -> (Argument, Name) {
        let (actual, layout) = section(random, of, how.is_whole || random.chance(50));
        let lower = random.pick(self.rules().lower_bounds);
        let layout = layout.map(|layout| layout.rebased(lower));
        let mut name = Name::new(dummy.clone(), of.ty.clone(), layout, Holding::Direct);
        // Only scalar and assumed-shape targets may be changed by other names (F2018 15.5.2.13).
        name.is_target = if how.is_exclusive { random.chance(50) } else { of.is_target };
        let shape = match layout {
            Some(it) if !(how.is_exclusive && it.is_contiguous && random.chance(50)) => {
                format!("({lower}:)")
            }
            _ => bounds(&name),
        };
        let target = if name.is_target { ", target" } else { "" };
        let intent = if !how.is_written && random.chance(60) { ", intent(in)" } else { "" };
        let declaration = format!("{}{target}{intent} :: {dummy}{shape}", spell_type(&of.ty));
        (Argument { actual, dummy: Local { name: dummy, declaration } }, self.variable(name))
    }

    fn value(&self, actual: &str, dummy: &str) -> Argument {
        let declaration = format!("integer, intent(in) :: {dummy}");
        Argument { actual: actual.into(), dummy: Local { name: dummy.into(), declaration } }
    }

    fn alias(&self, random: &Random, of: &Name, new: String, on_host: bool) -> Option<Alias> {
        let has_plain_storage =
            of.holding == Holding::Direct && of.ty == Type::Integer && !of.is_target;
        if on_host && of.is_local && has_plain_storage && random.chance(50) {
            return Some(equivalence(self, of, new));
        }
        let is_whole = random.chance(35);
        let (selector, layout) = section(random, of, is_whole);
        let mut name = Name::new(new.clone(), of.ty.clone(), layout, Holding::Pointer);
        let points_at_integer = of.is_target && of.ty == Type::Integer;
        let (keeps_bounds, opening) = random.among(&[
            (!on_host || random.chance(40), (true, "associate ($p => $a)")),
            (of.is_target, (true, "$p => $a")),
            (of.is_target, (true, "$p => $a")),
            (points_at_integer, (false, "call point($p, $a)")),
            (points_at_integer, (true, "$h%$c => $a")),
            (points_at_integer, (true, "$h%$c => $a\n$p => $h%$c")),
            (points_at_integer && on_host, (true, "saved%$c => $a\n$p => saved%$c")),
            (
                points_at_integer && name.is_contiguous(),
                (false, "call c_f_pointer(c_loc($a), $p$s)"),
            ),
            (!of.is_target && on_host, (false, "")),
        ]);
        if is_whole && keeps_bounds {
            name.layout = of.layout;
        }
        let (component, shape) = match layout {
            Some(layout) => ("array", format!(", [{}]", layout.length)),
            None => ("scalar", String::new()),
        };
        let spell = |text: &str| {
            let text = text.replace("$h", "$ph").replace("$p", &new).replace("$c", component);
            text.replace("$s", &shape).replace("$a", &selector)
        };
        let (mut locals, mut closing) = (Vec::new(), String::new());
        if opening.contains("$h") {
            locals.push(Local { name: spell("$h"), declaration: spell("type(holder) :: $h") });
        }
        if opening.is_empty() {
            return None;
        } else if opening.starts_with("associate") {
            closing = "end associate\n".into();
            // gfortran forgets that a part of a pointer's target is a target.
            name.is_target =
                of.is_target && !of.text.contains(['%', '(']) && of.holding != Holding::Pointer;
            (name.holding, name.is_variable) = (Holding::Direct, false);
            name.implicit = if layout.is_some() { Implicit::Mapped } else { Implicit::Detached };
        } else if opening.contains("$p") {
            locals.push(self.local(&name));
        } else {
            name = Name {
                text: spell("$h%$c"),
                implicit: Implicit::Detached,
                is_variable: false,
                ..name
            };
        }
        Some(Alias { name, locals, opening: spell(opening) + "\n", closing })
    }

    fn element(&self, name: &Name, element: &str) -> Name {
        let Some(layout) = name.layout else { return name.clone() };
        let text = format!("{}({})", name.text, layout.subscript(element));
        Name { text, layout: None, holding: Holding::Direct, is_global: false, ..name.clone() }
    }

    fn component(&self, owner: &Name, path: &str) -> String {
        format!("{}%{path}", owner.text)
    }

    fn integer(&self, scalar: &Name) -> String {
        integers(scalar)
    }

    fn list_item(&self, name: &Name) -> String {
        name.text.clone()
    }

    fn remainder(&self, value: &str, divisor: i64) -> String {
        format!("mod({value}, {divisor})")
    }

    fn assign(&self, to: &str, value: &str) -> String {
        format!("{to} = {value}\n")
    }

    fn call(&self, procedure: &str, arguments: &str) -> String {
        format!("call {procedure}({arguments})\n")
    }

    fn when(&self, condition: &str, body: &str) -> String {
        format!("if ({condition}) then\n{}end if\n", indent(body))
    }

    fn repeat(&self, variable: &str, count: &str, body: &str) -> String {
        format!("do {variable} = 0, {count} - 1\n{}end do\n", indent(body))
    }

    fn block(&self, locals: &[Local], body: &str) -> String {
        format!("block\n{}end block\n", indent(&(declarations(locals, "") + body)))
    }

    fn allocate(&self, name: &Name) -> String {
        format!("allocate ({}{})\n", name.text, bounds(name))
    }

    fn free(&self, pointer: &Name) -> String {
        format!("deallocate ({})\n", pointer.text)
    }

    fn point_at_row(&self, pointer: &Name, pool: &str, row: i64) -> (Local, String) {
        let Layout { lower, length, .. } = pointer.layout.unwrap();
        let declaration = format!("integer, target :: {pool}(0:2, {length})");
        let statement = format!("{}({lower}:) => {pool}({row}, :)\n", pointer.text);
        (Local { name: pool.into(), declaration }, statement)
    }

    fn fill(&self, name: &Name, value: i64) -> String {
        match name.layout {
            Some(_) => self.call("fill", &format!("{}, {value}", integers(name))),
            None => self.assign(&integers(name), &value.to_string()),
        }
    }

    fn digest(&self, name: &Name) -> String {
        self.call(if name.layout.is_some() { "digest_all" } else { "digest" }, &integers(name))
    }

    fn digest_association(&self, pointer: &Name) -> String {
        self.call("digest", &format!("merge(1, 0, associated({}))", pointer.text))
    }

    fn renew(&self, cell: &Name) -> String {
        self.call("renew", &cell.text)
    }

    fn reduce(&self, operator: &str, to: &str, value: &str) -> String {
        match operator {
            "max" => format!("{to} = max({to}, {value})\n"),
            _ => format!("{to} = {to} + {value}\n"),
        }
    }

    fn shift(&self, to: &Name, from: &Name) -> Option<String> {
        // gfortran takes any other two names to be of different arrays.
        let has_pointer = [to, from].iter().any(|it| it.holding == Holding::Pointer);
        let has_pointer = has_pointer && to.is_variable && from.is_variable;
        let section = |name: &Name, skipped: i64| {
            let Layout { first, step, in_use, .. } = name.layout?;
            let start = first + skipped * step;
            Some(format!("{}({start}:{}:{step})", name.text, start + (in_use - 2) * step))
        };
        let is_understood = to.text == from.text || has_pointer && to.ty == Type::Integer;
        is_understood.then_some(self.assign(&section(to, 1)?, &section(from, 0)?))
    }

    fn same_address(&self, _: &Name, _: &Name) -> Option<String> {
        None
    }

    fn directive(&self, words: &str, clauses: &[String]) -> String {
        format!("{}\n", format!("!${} {words} {}", self.0.sentinel(), clauses.join(" ")).trim_end())
    }

    fn construct(&self, words: &str, clauses: &[String], body: &str) -> String {
        // A first statement that is a `block` would be the whole construct.
        let first = if body.starts_with("block") { "  continue\n" } else { "" };
        let end = self.directive(&format!("end {words}"), &[]);
        format!("{}{first}{}{end}", self.directive(words, clauses), indent(body))
    }
}
