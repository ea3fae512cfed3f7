//! The table as the specification part of a Fortran module.

use crate::constants::{GROUPS, Group};
use crate::routines::{Form, Row, forms, sections};
use crate::{PREFIX, Users, fill, sentences};

const WIDTH: usize = 100;
const USERS: &[Users] = &[Users::Fortran, Users::Both, Users::Module];

pub fn module(template: &str) -> String {
    let groups = GROUPS.iter().filter(|group| USERS.contains(&group.users));
    // gfortran warns of a private name with `bind(c)`.
    let private = Vec::from_iter(forms().filter(|it| it.symbol.ends_with('_')).map(Form::name));
    let private = vec![format!("  private :: {}", private.join(", "))];
    let routines = sections(USERS, |title| format!("    ! {title}"), interface);
    fill(template, groups.map(parameters).chain([private]).collect(), routines)
}

fn parameters(group: &Group) -> Vec<String> {
    let mut lines = Vec::from_iter(sentences(group.comment).map(|line| format!("  ! {line}")));
    lines.push("  integer(c_int), parameter :: &".to_owned());
    for (index, constant) in group.constants.iter().enumerate() {
        let more = if index + 1 < group.constants.len() { ", &" } else { "" };
        let definition = format!("    {PREFIX}{} = {}{more}", constant.word(), constant.value);
        lines.push(match constant.comment {
            "" => definition,
            comment => format!("{definition:29} !{comment}"),
        });
    }
    lines
}

fn interface(row: &Row, form: &Form) -> Vec<String> {
    let (name, symbol) = (form.name(), form.symbol);
    let kind = if form.result.is_some() { "function" } else { "subroutine" };
    let dummies = Vec::from_iter(form.parameters.iter().map(|it| it.0)).join(", ");
    let heading = format!("    {kind} {name}({dummies})");
    let binding = match symbol {
        _ if symbol.ends_with('_') => String::new(),
        _ if symbol == name => " bind(c)".to_owned(),
        _ => format!(" bind(c, name='{symbol}')"),
    };
    let gap = if heading.len() + binding.len() > WIDTH { " &\n       " } else { "" };

    let mut declarations = Vec::new();
    for alike in form.parameters.chunk_by(|a, b| a.1.fortran == b.1.fortran) {
        let names = Vec::from_iter(alike.iter().map(|it| it.0)).join(", ");
        declarations.push(format!("      {} :: {names}", alike[0].1.fortran));
    }
    let result = form.result.map(|ty| ty.fortran.trim_end_matches(", value"));
    declarations.extend(result.map(|ty| format!("      {ty} :: {name}")));

    let mut lines = Vec::from_iter(sentences(row.comment).map(|line| format!("    ! {line}")));
    lines.push(format!("{heading}{gap}{binding}"));
    lines.extend((!declarations.is_empty()).then(|| "      import".to_owned()));
    lines.extend(declarations);
    lines.push(format!("    end {kind}"));
    lines
}
