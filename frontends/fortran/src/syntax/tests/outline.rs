//! A short spelling of a tree's structure, with blocks in braces.

use rex_ir::{Language, SourceForm};

use crate::ast::{Argument, DoKind, Stmt, StmtKind};

pub fn block(body: &[Stmt]) -> String {
    body.iter().map(statement).collect::<Vec<_>>().join("; ")
}

fn list(arguments: &[Argument]) -> String {
    arguments.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn statement(stmt: &Stmt) -> String {
    let label = stmt.label.map(|label| format!("{label} ")).unwrap_or_default();
    let blocks = stmt.bodies().into_iter().map(|body| format!(" {{{}}}", block(body)));
    format!("{label}{}{}", head(&stmt.kind), blocks.collect::<String>())
}

fn head(kind: &StmtKind) -> String {
    match kind {
        StmtKind::Assign { target, value } => format!("{target} = {value}"),
        StmtKind::PointTo { pointer, target } => format!("{pointer} => {target}"),
        StmtKind::Call { procedure, arguments } => format!("call {procedure}({})", list(arguments)),
        StmtKind::Write { control, items } => format!("write({}) {}", list(control), items.len()),
        StmtKind::Do(each) => match &each.kind {
            DoKind::Counted(control) => format!("do {control}"),
            DoKind::While(condition) => format!("while {condition}"),
            DoKind::Forever => "do".into(),
            DoKind::Concurrent(_) => "concurrent".into(),
        },
        StmtKind::Construct(construct) => {
            let name = construct.directive.name(Language::Fortran(SourceForm::Free));
            let sentinel = construct.directive.standard().sentinel();
            format!("{sentinel} {name}{}", if construct.errors.is_empty() { "" } else { "!" })
        }
        StmtKind::BadDirective(bad) => format!("bad {}", bad.name),
        StmtKind::Other(other) => format!("{:?}", other.kind),
        _ => format!("{kind:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    }
}
