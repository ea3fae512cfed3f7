//! The table as C declarations.

use crate::constants::{GROUPS, Group};
use crate::routines::{Form, Row, sections};
use crate::types::Type;
use crate::{Users, fill, sentences};

const WIDTH: usize = 100;

pub fn header(template: &str, users: &[Users]) -> String {
    let groups = GROUPS.iter().filter(|group| users.contains(&group.users));
    let routines = sections(users, |title| format!("/* {title} */"), declaration);
    fill(template, groups.map(enumeration).collect(), routines)
}

fn comment(text: &str) -> Vec<String> {
    let text = Vec::from_iter(sentences(text)).join("\n * ");
    Vec::from_iter((!text.is_empty()).then(|| format!("/* {text} */")))
}

fn enumeration(group: &Group) -> Vec<String> {
    let mut lines = comment(group.comment);
    lines.push("enum {".to_owned());
    for (index, constant) in group.constants.iter().enumerate() {
        // C89 allows no comma after the last.
        let comma = if index + 1 < group.constants.len() { "," } else { "" };
        let definition = format!("  {} = {}{comma}", constant.c(), constant.value);
        let line = format!("{definition:25} {}", comment(constant.comment).concat());
        lines.push(line.trim_end().to_owned());
    }
    lines.push("};".to_owned());
    lines
}

/// Its parameters have no names, which a macro from the user's flags could replace.
fn declaration(row: &Row, form: &Form) -> Vec<String> {
    let spell = |ty: Type| ty.c.trim_matches(['(', ')']);
    let list = |each: &dyn Fn(&str, Type) -> String| {
        Vec::from_iter(form.parameters.iter().map(|&(name, ty)| each(name, ty))).join(", ")
    };
    let (symbol, names) = (form.symbol, list(&|name, _| name.to_owned()));
    let types = if names.is_empty() { "void".into() } else { list(&|_, ty| spell(ty).into()) };
    let result = format!("{} ", form.result.map_or("void", spell)).replace("* ", "*");
    let prototype = format!("{result}{symbol}({types});");

    let cast = |name: &str, ty: Type| match ty.c.starts_with('(') {
        true => format!("{}({name})", ty.c),
        false => name.to_owned(),
    };
    let mut lines = comment(row.comment);
    match list(&cast) {
        arguments if arguments.is_empty() => lines.push(prototype),
        arguments if arguments == names => {
            lines.push(joined(&prototype, "", &format!("/* {names} */")))
        }
        arguments => {
            let heading = format!("#define {symbol}({names})");
            lines.extend([prototype, joined(&heading, " \\", &format!("{symbol}({arguments})"))]);
        }
    }
    lines
}

/// On one line if they fit, and otherwise with `mark` at the end of the first.
fn joined(first: &str, mark: &str, second: &str) -> String {
    match first.len() + second.len() < WIDTH {
        true => format!("{first} {second}"),
        false => format!("{first}{mark}\n  {second}"),
    }
}
