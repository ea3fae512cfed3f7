//! Questions about directives as they are written, which the host fallback asks too.

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::{Construct, CopyKind, Expr, ListedCopy, LoopControl, Stmt, StmtKind, SymbolId, Type};

use crate::shape;

pub fn as_construct(stmt: &Stmt) -> Option<&Construct> {
    match &stmt.kind {
        StmtKind::Construct(construct) => Some(construct),
        _ => None,
    }
}

pub fn has_loops(directive: &Directive<Expr>) -> bool {
    use Leaf::*;
    directive.leaves.iter().any(|leaf| matches!(leaf, Distribute | For | Simd | Loop | Taskloop))
}

/// How many loops a `collapse` clause joins.
pub fn collapse(directive: &Directive<Expr>) -> usize {
    let count =
        directive.clause(ClauseKind::Collapse).and_then(Clause::value).and_then(Expr::as_integer);
    count.and_then(|count| usize::try_from(count).ok()).unwrap_or(1)
}

/// As [`shape::associated_loops`].
pub fn associated_loops(construct: &Construct) -> (Vec<&LoopControl>, &[Stmt], Vec<Stmt>) {
    let depth = if has_loops(&construct.directive) { collapse(&construct.directive) } else { 0 };
    shape::nested_loops(&construct.body, depth)
}

/// The list items that a construct makes private copies of.
pub fn copied_items(directive: &Directive<Expr>) -> impl Iterator<Item = (&Clause<Expr>, &Expr)> {
    let clauses = directive.clauses.iter().filter(|clause| clause.kind.copies_items());
    clauses.flat_map(|clause| clause.items().map(move |item| (clause, item)))
}

pub fn lists(directive: &Directive<Expr>, kind: ClauseKind, symbol: SymbolId) -> bool {
    directive.items(kind).any(|item| item.root() == Some(symbol))
}

/// A clause with one list item.
pub fn clause_for(kind: ClauseKind, item: Expr) -> Clause<Expr> {
    let mut clause = Clause { kind, span: item.span, arguments: Default::default() };
    clause.arguments.main.push(Argument::Item(item));
    clause
}

pub fn is_parallel_if(directive: &Directive<Expr>, clause: &Clause<Expr>) -> bool {
    clause.kind == ClauseKind::If
        && directive.has_leaf(Leaf::Parallel)
        && clause.names(Leaf::Parallel)
}

/// The first of a clause's words that is not one of these.
pub fn other_modifier(clause: &Clause<Expr>, known: &[Keyword]) -> Option<Keyword> {
    clause.arguments.iter().find_map(|argument| match argument {
        Argument::Keyword(word) | Argument::Call(word, _) if !known.contains(word) => Some(*word),
        _ => None,
    })
}

pub fn binds_to_team(leaf: Leaf) -> bool {
    use Leaf::*;
    matches!(
        leaf,
        Distribute
            | Parallel
            | For
            | Sections
            | Single
            | Workshare
            | Scope
            | Master
            | Masked
            | Barrier
    )
}

/// The private copies that a clause asks for.
pub fn copies(clause: &Clause<Expr>) -> Vec<ListedCopy> {
    let kind = match (clause.kind, clause.arguments.operator()) {
        (ClauseKind::Private, _) => CopyKind::Private,
        (ClauseKind::Firstprivate, _) => CopyKind::First,
        (ClauseKind::Lastprivate, _) => {
            CopyKind::Last { conditional: clause.has(Keyword::Conditional) }
        }
        (ClauseKind::Linear, _) => CopyKind::Linear(Box::new(linear_step(clause))),
        (ClauseKind::Reduction, Some(operator)) => {
            CopyKind::Reduction { operator: operator.clone(), scan: clause.has(Keyword::Inscan) }
        }
        _ => return Vec::new(),
    };
    let copy =
        |item: &Expr| ListedCopy { item: item.clone(), kind: kind.clone(), span: clause.span };
    clause.items().map(copy).collect()
}

fn linear_step(clause: &Clause<Expr>) -> Expr {
    let arguments = clause.modifier(Keyword::Step).unwrap_or(&clause.arguments.after);
    let stated = arguments.iter().find_map(|argument| match argument {
        Argument::Expr(step) => Some(step.clone()),
        _ => None,
    });
    stated.unwrap_or_else(|| Expr::integer(1, Type::INT, clause.span))
}
