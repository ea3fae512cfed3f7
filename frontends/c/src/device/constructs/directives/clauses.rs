//! The expressions and list items of directives, typed through their probes.

use rex_ir::directives::{ClauseKind, Directive, Evaluator, Role, syntax};
use rex_ir::{Code, Diagnostic, Expr, ExprKind, Subscript, Type};

use crate::ast::{DeclKind, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::cxx::implied;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses::{self, Context};
use crate::device::tables::Tables;
use crate::library;
use crate::sites::{Site, Syntax};

/// Who evaluates an expression, or declares copies of a list item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
    /// The host, and the device too if it can.
    Either,
}

impl Side {
    /// For a clause of a directive that stands on the side `self`.
    fn of_clause(self, kind: ClauseKind) -> Side {
        match (self, kind.evaluator()) {
            (Side::Host, _) | (_, Evaluator::Tasks) | (Side::Either, Evaluator::Host) => Side::Host,
            (_, Evaluator::Launch) | (Side::Either, Evaluator::Either) => Side::Either,
            _ => Side::Device,
        }
    }
}

/// `side` is [`Side::Either`] for the directive that starts a region.
pub fn resolve(
    adapter: &mut Adapter,
    site: &Site,
    directive: &Syntax,
    side: Side,
) -> Outcome<Directive<Expr>> {
    let mut error = None;
    let mut resolver = |this: &mut Adapter, expr: &syntax::Expr, role, side| {
        let outcome = match role {
            Role::Item => list_item(this, site, expr, side),
            Role::Value => value(this, site, expr, side),
        };
        outcome.map_err(|found| error.get_or_insert(found).span).ok()
    };
    let bare = Directive { clauses: Vec::new(), ..directive.clone() };
    let resolved = bare.resolve(&mut |expr, role| resolver(adapter, expr, role, side));
    let clauses: Option<Vec<_>> = directive
        .clauses
        .iter()
        .map(|clause| {
            clause.resolve(&mut |expr, role| {
                resolver(adapter, expr, role, side.of_clause(clause.kind))
            })
        })
        .collect();
    match resolved.zip(clauses) {
        Some((resolved, clauses)) => Ok(Directive { clauses, ..resolved }),
        None => Err(error.unwrap_or_else(|| unresolved(directive.span, "this directive"))),
    }
}

fn value(adapter: &mut Adapter, site: &Site, expr: &syntax::Expr, side: Side) -> Outcome<Expr> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let node = tree.probe(site, &expr.text).ok_or_else(|| unresolved(expr.span, &expr.text))?;
    let ty = adapter.tables.ty(tree, ast[node].ty);
    let is_simple = ast.descendants(node).all(|part| {
        ast[part].kind != NodeKind::Call
            || ast[part].decl.is_some_and(|it| library::is_openmp(&ast[it].name))
    });
    let kind = match (ast[node].value, side, ast.variable(node)) {
        (Some(value), ..) => ExprKind::Integer(value),
        (_, Side::Device, _) => adapter.expression(node, Context::COPIED)?.kind,
        (_, Side::Either, _) if is_simple => {
            adapter.expression(node, Context::COPIED).map_or(ExprKind::Host, |it| it.kind)
        }
        (_, _, Some(variable)) => ExprKind::Variable(adapter.tables.symbol(tree, variable)),
        _ => ExprKind::Host,
    };
    Ok(Expr { kind, ty, span: expr.span, spelling: Some(expr.text.clone()) })
}

fn list_item(adapter: &mut Adapter, site: &Site, item: &syntax::Expr, side: Side) -> Outcome<Expr> {
    let (kind, ty) = match &item.kind {
        syntax::ExprKind::Index { base, subscripts } => {
            let base = Box::new(list_item(adapter, site, base, side)?);
            let subscripts = subscripts.iter().map(|it| subscript(adapter, site, it, side));
            let subscripts = subscripts.collect::<Outcome<Vec<_>>>()?;
            let ty = subscripts.iter().try_fold(base.ty.clone(), |ty, _| match ty {
                Type::Pointer(element) | Type::Vector { element, .. } => Ok(*element),
                _ => Err(invalid(&base, "is not an array or a pointer")),
            })?;
            (ExprKind::Index { base, subscripts }, ty)
        }
        syntax::ExprKind::Member { base, name } if base.text != "this" => {
            let base = Box::new(list_item(adapter, site, base, side)?);
            let (field, ty) = field(adapter.tables, &base, name)?;
            (ExprKind::Member { base, field }, ty)
        }
        _ => whole_item(adapter, site, item, side)?,
    };
    Ok(Expr { kind, ty, span: item.span, spelling: Some(item.text.clone()) })
}

fn whole_item(
    adapter: &mut Adapter,
    site: &Site,
    item: &syntax::Expr,
    side: Side,
) -> Outcome<(ExprKind, Type)> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let node =
        ast.bare(tree.probe(site, &item.text).ok_or_else(|| unresolved(item.span, &item.text))?);
    let Some(decl) = uses::named(ast, node) else {
        return match (side, ast[node].kind) {
            // The predefined allocators are enumerators.
            (_, NodeKind::Name) if ast[node].value.is_some() && library::is_openmp(&item.text) => {
                value(adapter, site, item, side).map(|it| (it.kind, it.ty))
            }
            (_, NodeKind::Name) => Err(Diagnostic::error(
                Code::Clause,
                item.span,
                format!("`{}` is not a variable", item.text),
            )),
            (Side::Host, NodeKind::This) => {
                let symbol = adapter.tables.this_symbol(tree, ast[node].tokens.start)?;
                Ok((ExprKind::Variable(symbol), adapter.tables.unit[symbol].ty.clone()))
            }
            (Side::Host, _) => Ok((ExprKind::Host, adapter.tables.ty(tree, ast[node].ty))),
            _ => Err(Diagnostic::error(
                Code::Unsupported,
                item.span,
                format!("rex cannot use `{}` as a list item", item.text),
            )
            .help("list variables or data members")),
        };
    };
    if side == Side::Device && tree.closure(ast[decl].ty).is_none() {
        let at = ast[node].tokens.start;
        adapter.device_symbol(decl, at)?;
        if !matches!(ast[ast[decl].ty].shape, Shape::Pointer(_)) {
            implied::need_lifetime(adapter, ast.referent(ast[decl].ty), at, &mut Draft::default())?;
        }
    }
    let symbol = adapter.tables.symbol(tree, decl);
    // GCC takes neither `this->x` nor a member of a dependent base for a variable.
    let is_expression = tree.instance.is_some() || item.text != ast[decl].name;
    if ast[decl].kind == DeclKind::Field && side == Side::Device && is_expression {
        adapter.tables.unit.unlisted.insert(symbol);
        adapter.tables.unit.changed_in_place.insert(symbol);
    }
    Ok((ExprKind::Variable(symbol), adapter.tables.unit[symbol].ty.clone()))
}

fn field(tables: &Tables, base: &Expr, name: &str) -> Outcome<(usize, Type)> {
    let object = match &base.ty {
        Type::Pointer(pointee) => pointee,
        other => other,
    };
    let Type::Record(record) = object else { return Err(invalid(base, "has no members")) };
    let mut fields = tables.unit[*record].fields.iter().enumerate();
    let found = fields.rfind(|(_, field)| field.name == name);
    let missing = || invalid(base, &format!("has no member `{name}` with an address of its own"));
    found.map(|(index, field)| (index, field.ty.clone())).ok_or_else(missing)
}

fn subscript(
    adapter: &mut Adapter,
    site: &Site,
    subscript: &syntax::Subscript,
    side: Side,
) -> Outcome<Subscript> {
    let mut part = |expr: &syntax::Expr| {
        let value = value(adapter, site, expr, side)?;
        match value.ty {
            Type::Integer { .. } | Type::Logical { .. } => Ok(value),
            // GCC and clang both refuse it.
            _ => Err(invalid(&value, "is not an integer")),
        }
    };
    Ok(match subscript {
        syntax::Subscript::Index(index) => Subscript::Index(part(index)?),
        syntax::Subscript::Section { lower, second, stride } => Subscript::Counted {
            lower: lower.as_ref().map(&mut part).transpose()?,
            length: second.as_ref().map(&mut part).transpose()?,
            stride: stride.as_ref().map(&mut part).transpose()?,
        },
    })
}

fn unresolved(span: rex_ir::Span, text: &str) -> Diagnostic {
    Diagnostic::error(Code::Clause, span, format!("`{text}` is not a valid expression here"))
}

fn invalid(expr: &Expr, complaint: &str) -> Diagnostic {
    let text = expr.spelling.as_deref().unwrap_or_default();
    Diagnostic::error(Code::Clause, expr.span, format!("`{text}` {complaint}"))
}
