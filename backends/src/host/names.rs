//! Names and spellings that the two host languages and the image file share.

use rex_ir::plan::{
    Component, ComponentKind, Dependence, DependenceKind, Kernel, Passing, Plan, Transfer,
};
use rex_ir::{
    Expr, ExprKind, Field, Global, GlobalScope, Indirection, Language, Linkage, Storage, SymbolId,
    Type, Unit,
};

/// The function that gives a kernel's identity.
pub fn identity(kernel: &str) -> String {
    format!("rex_kernel_{kernel}")
}

/// A host function that tells the runtime where `declare target` variables are.
pub struct Reporter<'a> {
    pub name: String,
    pub scope: &'a GlobalScope,
    pub globals: Vec<&'a Global>,
}

pub fn reporters(plan: &Plan) -> impl Iterator<Item = Reporter<'_>> {
    scopes(plan).filter(|reporter| !is_program(&plan.unit, reporter))
}

/// The variables of a Fortran main program. It reports them itself, as nothing else can call its
/// internal procedures.
pub fn program_globals(plan: &Plan) -> Vec<&Global> {
    scopes(plan).filter(|it| is_program(&plan.unit, it)).flat_map(|it| it.globals).collect()
}

fn is_program(unit: &Unit, reporter: &Reporter) -> bool {
    let Some(start) = unit.program_start else { return false };
    let encloses =
        |global: &&Global| unit[global.symbol].span.to(reporter.scope.at).contains(start);
    matches!(unit.language, Language::Fortran(_)) && reporter.globals.iter().any(encloses)
}

fn scopes(plan: &Plan) -> impl Iterator<Item = Reporter<'_>> {
    let unit = &plan.unit;
    unit.global_scopes.iter().enumerate().filter_map(move |(index, scope)| {
        let has_twin = |global: &&Global| {
            global.scope == Some(index)
                && global.linkage != Linkage::Imported
                && !global.link
                && unit[global.symbol].indirection == Indirection::Direct
        };
        let globals: Vec<_> = unit.globals.iter().filter(has_twin).collect();
        let name = format!("rex_globals_{}_{index}", plan.tag);
        (!globals.is_empty()).then_some(Reporter { name, scope, globals })
    })
}

pub fn c_string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        // Two question marks could start a trigraph.
        let follows_itself = byte == b'?' && index > 0 && bytes[index - 1] == b'?';
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte as char]),
            b'\n' => text.push_str("\\n"),
            b' '..=b'~' if !follows_itself => text.push(byte as char),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    text + "\""
}

/// Text for a message, that is safe in any literal and in libomptarget's `;`-separated fields.
pub fn plain(text: &str) -> String {
    let is_safe = |it: char| (it.is_ascii_graphic() || it == ' ') && !";\\'\"".contains(it);
    text.chars().map(|it| if is_safe(it) { it } else { '_' }).collect()
}

/// An expression that the host evaluates. Lowering makes only variables and integers itself.
pub fn spell(unit: &Unit, expr: &Expr) -> String {
    match (&expr.spelling, &expr.kind) {
        (Some(spelling), _) => spelling.clone(),
        (None, ExprKind::Variable(symbol)) => unit[*symbol].name.clone(),
        (None, ExprKind::Integer(value)) => value.to_string(),
        (None, ExprKind::Convert(inner) | ExprKind::Parentheses(inner)) => {
            format!("({})", spell(unit, inner))
        }
        // No compiler accepts this, so a frontend's omission cannot pass unseen.
        (None, _) => "<an expression that rex cannot spell>".to_owned(),
    }
}

/// The field that `base` is followed by in a designator.
pub fn field<'a>(unit: &'a Unit, base: &Expr, index: usize) -> Option<&'a Field> {
    let ty = if let Type::Pointer(pointee) = &base.ty { pointee } else { &base.ty };
    match ty.element() {
        Type::Record(record) => unit[*record].fields.get(index),
        _ => None,
    }
}

/// The runtime's constants for a map type, without their prefix.
pub fn transfer(transfer: Transfer) -> Vec<&'static str> {
    let Transfer { to, from, delete, always, close, present, implicit, member, .. } = transfer;
    if transfer.private {
        return vec!["private"];
    }
    let words = [
        (to && from, "tofrom"),
        (to && !from, "to"),
        (from && !to, "from"),
        (!to && !from && !delete, "alloc"),
        (delete, "delete"),
        (always, "always"),
        (close, "close"),
        (present, "present"),
        (implicit, "implicit"),
        (member, "member"),
        (transfer.unwritten, "unwritten"),
        (transfer.pointers, "pointers"),
        (transfer.if_reached, "if_reached"),
        (from && transfer.back_if_reached, "back_if_reached"),
        (from && transfer.back_if_writable, "back_if_writable"),
        (transfer.alone_if_reached, "alone_if_reached"),
    ];
    words.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect()
}

pub fn dependence(dependence: &Dependence) -> &'static str {
    match dependence.kind {
        _ if dependence.item.is_none() => "all_memory",
        DependenceKind::In => "in",
        DependenceKind::Inout => "inout",
        DependenceKind::Mutexinoutset => "mutexinoutset",
        DependenceKind::Inoutset => "inoutset",
        DependenceKind::Object => "depobj",
    }
}

/// The runtime's constants for a component's kind, without their prefix.
pub fn component(component: &Component) -> impl Iterator<Item = &'static str> {
    let kind = match component.kind {
        ComponentKind::Embedded => "embedded",
        ComponentKind::Allocatable => "allocatable",
        ComponentKind::Pointer => "pointer",
        ComponentKind::Target => "target",
        ComponentKind::Address => "plain_pointer",
        ComponentKind::Kept => "kept",
        ComponentKind::Again => "again",
    };
    let words = [
        (true, kind),
        (component.unwritten, "unwritten"),
        (component.pointers, "pointers"),
        (component.copied, "copied"),
    ];
    words.into_iter().filter_map(|(holds, word)| holds.then_some(word))
}

pub fn passing(kernel: &Kernel, symbol: SymbolId) -> Passing {
    let capture = kernel.captures.iter().find(|capture| capture.symbol == symbol);
    capture.map_or(Passing::Mapped, |capture| capture.passing)
}

pub fn is_constant(unit: &Unit, symbol: SymbolId) -> bool {
    matches!(unit[symbol].storage, Storage::Constant(_))
}
