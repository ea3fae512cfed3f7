//! The library's declarations in C.

use super::{ENUMERATIONS, Enumeration, Routine, Type, routines};
use crate::{PREFIX, Users, fill};

fn spell(ty: Type) -> &'static str {
    match ty {
        Type::Int | Type::Queue | Type::Truth | Type::Status => "int ",
        Type::Bytes | Type::Length => "__SIZE_TYPE__ ",
        Type::Device => "acc_device_t ",
        Type::Property => "acc_device_property_t ",
        Type::Data | Type::Address | Type::Handle | Type::Copy => "void *",
        Type::Pointer => "void **",
        Type::List => "int *",
        Type::Text => "const char *",
    }
}

/// `parameter` is given each one's type and name.
fn heading(name: &str, routine: &Routine, parameter: impl Fn(&str, &str) -> String) -> String {
    let list =
        Vec::from_iter(routine.parameters.iter().map(|&(name, ty)| parameter(spell(ty), name)));
    let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
    format!("{}{name}({list})", routine.result.map_or("void ", spell))
}

fn enumeration(each: &Enumeration) -> Vec<String> {
    let constants = each.constants.iter().map(|(name, value)| format!("  {name} = {value}"));
    let constants = Vec::from_iter(constants).join(",\n");
    vec![match each.c {
        "" => format!("enum {{\n{constants}\n}};"),
        name => format!("typedef enum {name} {{\n{constants}\n}} {name};"),
    }]
}

pub fn header() -> String {
    // A macro of the program's could replace a parameter's name.
    let declarations = routines(Users::C).map(|(name, routine)| {
        let heading = heading(name, routine, |ty, _| ty.trim_end().to_owned());
        format!("{heading}\n  __asm__(\"{PREFIX}{}\");", routine.names[0])
    });
    let template = include_str!("../../templates/openacc.h");
    fill(template, ENUMERATIONS.iter().map(enumeration).collect(), vec![declarations.collect()])
}

/// For an image file: each routine under its own name, for code that declares it by itself.
pub fn plain_names() -> String {
    let definitions = routines(Users::C).map(|(name, routine)| {
        let arguments = Vec::from_iter(routine.parameters.iter().map(|it| it.0)).join(", ");
        let heading = heading(&format!("plain_{name}"), routine, |ty, name| format!("{ty}{name}"));
        let heading = heading.replace(", ", ",\n    ");
        let call = if routine.result.is_some() { "return " } else { "" };
        format!("REX_PLAIN({name}, {heading}) {{\n  {call}{name}({arguments});\n}}")
    });
    Vec::from_iter(definitions).join("\n")
}
