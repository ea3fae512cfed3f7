//! The library's declarations in Fortran. They are valid in both source forms.

use super::{Routine, Type, constants, routines};
use crate::{PREFIX, Users};

const LAST_COLUMN: usize = 72;

fn dummy(ty: Type) -> &'static str {
    match ty {
        Type::Length | Type::Queue => "type(*), dimension(..), intent(in), optional",
        // An unallocated or disassociated argument is then absent.
        Type::Data | Type::Pointer => "type(*), dimension(..), target, optional",
        Type::Address => "type(c_ptr), value",
        Type::Text => "character(kind=c_char, len=*), intent(out)",
        _ => "type(*), dimension(..), intent(in)",
    }
}

fn result(ty: Type) -> Option<&'static str> {
    match ty {
        Type::Copy | Type::Status => None,
        Type::Truth => Some("logical(4)"),
        Type::Address => Some("type(c_ptr)"),
        Type::Bytes => Some("integer(c_size_t)"),
        Type::Handle => Some("integer(c_intptr_t)"),
        _ => Some("integer(c_int)"),
    }
}

fn interface((name, routine): (&str, &Routine)) -> Vec<String> {
    let result = routine.result.and_then(result);
    let kind = if result.is_some() { "function" } else { "subroutine" };
    let prefix = if name == "acc_on_device" { "pure " } else { "" };
    let dummies = Vec::from_iter(routine.parameters.iter().map(|it| it.0)).join(", ");
    let binding = format!("bind(c, name='{PREFIX}f_{name}')");
    let mut lines = vec![
        format!("  {prefix}{kind} {name}({dummies}) {binding}"),
        "    use, intrinsic :: iso_c_binding".to_owned(),
    ];
    lines.extend(
        routine.parameters.iter().map(|&(name, ty)| format!("    {} :: {name}", dummy(ty))),
    );
    lines.extend(result.map(|ty| format!("    {ty} :: {name}")));
    lines.push(format!("  end {kind}"));
    lines
}

/// Puts each statement in columns 7 to 72, with an `&` after a line and in the next one's column 6.
fn lay_out(statements: impl IntoIterator<Item = String>) -> String {
    let mut text = String::new();
    for statement in statements {
        let mut line = " ".repeat(6);
        for word in statement.split_inclusive(' ') {
            if line.len() + word.len() > LAST_COLUMN {
                text += &format!("{line:LAST_COLUMN$}&\n");
                line = format!("     &{:6}", "");
            }
            line += word;
        }
        text += &(line + "\n");
    }
    text
}

fn parameters() -> String {
    lay_out(
        constants()
            .map(|(name, value, kind)| format!("integer({kind}), parameter :: {name} = {value}")),
    )
}

fn interfaces() -> String {
    let bodies = routines(Users::Fortran).flat_map(interface);
    lay_out(["interface".to_owned()].into_iter().chain(bodies).chain(["end interface".to_owned()]))
}

pub fn include_file() -> String {
    format!(
        "! OpenACC's runtime library, for fixed and free form.\n{}{}",
        parameters(),
        interfaces()
    )
}

pub fn modules() -> String {
    let module = |name, body: &str| format!("\nmodule {name}\n{body}end module\n");
    [
        "! OpenACC's runtime library. These modules have no code.\n".to_owned(),
        module("openacc_kinds", &parameters()),
        module("openacc", &format!("      use openacc_kinds\n{}", interfaces())),
        module("accel_lib", "      use openacc\n"),
    ]
    .concat()
}
