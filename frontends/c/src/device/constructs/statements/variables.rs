//! Declarations that stand among directives, where lowering must see them.

use rex_ir::directives::Leaf;
use rex_ir::{Expr, ExprKind, Fragment, Spelling, Stmt, StmtKind, Storage, Type, pieces};

use super::team_calls;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::c::vla_storage::{self, Allocation};
use crate::device::adapt::cxx::{implied, usings};
use crate::device::adapt::{Adapter, Draft, globals};
use crate::device::analysis::uses::Context;
use crate::device::queries::Tree;
use crate::library;

pub fn declaration(adapter: &mut Adapter, id: NodeId, statements: &mut Vec<Stmt>) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, span) = (tree.ast, tree.span(id));
    let Some(decl) = ast[id].decl else { return Ok(()) };
    let kinds = match ast[decl].kind {
        DeclKind::Variable if tree.is_variable_array(decl) => shared_array(adapter, id, decl)?,
        DeclKind::Variable if !ast[decl].external => vec![variable(adapter, id, decl)?],
        DeclKind::Variable | DeclKind::Function => {
            globals::check_not_hidden(tree, id, decl).map(|()| Vec::new())?
        }
        DeclKind::Typedef | DeclKind::Record | DeclKind::Enum => moved_type(adapter, id, decl)?,
        DeclKind::UsingDirective | DeclKind::Using => {
            vec![StmtKind::Definition(usings::in_block(adapter, id)?)]
        }
        _ => {
            let text = adapter.fragment(ast[id].tokens.clone(), &[id], Context::TESTED)?.text;
            vec![StmtKind::Definition(pieces![text, ";"])]
        }
    };
    // `typedef struct s { … } s;` declares its name twice.
    let last = statements
        .last()
        .map(|it| it.kind.clone())
        .filter(|it| matches!(it, StmtKind::Definition(_)));
    let kinds = kinds.into_iter().filter(|kind| Some(kind) != last.as_ref());
    statements.extend(kinds.map(|kind| Stmt::new(kind, span)));
    Ok(())
}

/// A variable may move to the top of its kernel, so its type moves out of the kernel.
fn moved_type(adapter: &mut Adapter, id: NodeId, decl: DeclId) -> Outcome<Vec<StmtKind>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    adapter.reach().need(decl, ast[id].tokens.start)?;
    let is_visible = |&it: &NodeId| {
        let is_constant = ast.declares(it) == Some(DeclKind::Enumerator);
        tree.is_lifted(it) || (is_constant && (!tree.cxx || ast[id].children.contains(&it)))
    };
    let inner = ast.descendants(id).skip(1).filter(is_visible).filter_map(|it| ast[it].decl);
    let mut definitions = Vec::new();
    for name in Vec::from_iter(inner.chain([decl])) {
        let definition =
            StmtKind::Definition(format!("using {};", tree.qualified_name(name)).into());
        if !definitions.contains(&definition) {
            definitions.push(definition);
        }
    }
    Ok(definitions)
}

fn variable(adapter: &mut Adapter, id: NodeId, decl: DeclId) -> Outcome<StmtKind> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[decl].at.unwrap_or_default());
    let (name, ty) = (&ast[decl].name, &ast[ast[decl].ty]);
    if ast[decl].is_static && !ty.is_const {
        let message = format!("rex cannot translate the static variable `{name}` among directives");
        return Err(tree.unsupported(at, message).help(tree.move_to_file_scope()));
    }
    if tree.closure(ast[decl].ty).is_some() {
        return lambda_variable(adapter, id, decl);
    }

    implied::need_lifetime(adapter, ast[decl].ty, at, &mut Draft::default())?;
    let symbol = adapter.device_symbol(decl, at)?;
    adapter.tables.unit.symbols[symbol.index()].storage = rex_ir::Storage::Automatic;
    let is_reference = matches!(ty.shape, Shape::Reference(_));
    let context = if is_reference { Context::ESCAPES } else { Context::COPIED };
    let initializer = match tree.initializer(id).filter(|_| ast[id].tokens.end > at + 1) {
        Some(value) if ast[value].tokens.end > at + 1 => {
            let kind = ExprKind::from(adapter.initial_text(id, value, context)?);
            let mut first =
                Expr::new(kind, adapter.tables.unit[symbol].ty.clone(), tree.span(value));
            if tree.is(at + 1, "=") && tree.is_scalar(ast[decl].ty) {
                team_calls::add_to_value(adapter, value, context, &mut first);
            }
            Some(first)
        }
        _ => None,
    };
    Ok(match initializer {
        Some(target) if is_reference => StmtKind::Associate { symbol, target },
        initializer => {
            let is_number =
                matches!(adapter.tables.unit[symbol].ty, Type::Integer { .. } | Type::Real { .. });
            let is_fixed =
                ty.is_const && is_number && initializer.as_ref().is_some_and(is_self_contained);
            let constant = tree.is_constant(decl) || is_fixed;
            StmtKind::Declare { symbol, initializer, constant }
        }
    })
}

/// A closure has no name for its type, so it cannot move. Every thread makes its own instead, as
/// it would a reference.
fn lambda_variable(adapter: &mut Adapter, id: NodeId, decl: DeclId) -> Outcome<StmtKind> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let refusal = |which| {
        tree.unsupported(
            at,
            format!("beside a directive, rex cannot declare a lambda that {which}"),
        )
        .help("declare it in the innermost construct")
    };
    let is_own = |&value: &NodeId| {
        ast.descendants(value)
            .any(|it| ast[it].kind == NodeKind::Lambda && ast[it].tokens == ast[value].tokens)
    };
    let value = tree.initializer(id).filter(is_own).ok_or_else(|| refusal("copies another"))?;
    let tokens = ast[value].tokens.clone();
    let heading = tokens.clone().take_while(|&at| !tree.is(at, "{"));
    let captures = (tokens.start + 2..tokens.end).take_while(|&at| !tree.is(at - 1, "]"));
    if heading.into_iter().any(|at| tree.is(at, "mutable"))
        || captures.into_iter().any(|at| ["=", "(", "{"].iter().any(|it| tree.is(at, it)))
    {
        return Err(refusal("is `mutable` or initializes a capture"));
    }
    let text = adapter.fragment(tokens.clone(), &[value], Context::ESCAPES)?;
    let later = tree.sites_in(&(tokens.end..adapter.scope.tokens.end));
    if text.api_calls.iter().any(|name| library::needs_team(name))
        && later.iter().any(|site| site.directive.has_leaf(Leaf::Parallel))
    {
        return Err(refusal("asks about its team before a parallel region"));
    }
    let symbol = adapter.tables.symbol(tree, decl);
    let variable = &mut adapter.tables.unit.symbols[symbol.index()];
    variable.spelling = Some(Spelling::simple("auto"));
    (variable.storage, variable.attributes.read_only) = (Storage::Automatic, true);
    let target = Expr::new(ExprKind::from(text), variable.ty.clone(), tree.span(value));
    Ok(StmtKind::Associate { symbol, target })
}

/// Among directives, a team may share the array, so it is on the heap.
fn shared_array(adapter: &mut Adapter, id: NodeId, decl: DeclId) -> Outcome<Vec<StmtKind>> {
    let tree = adapter.tree;
    let mut draft = Draft::new(tree.ast[id].tokens.clone());
    let array = vla_storage::allocation(adapter, id, decl, &mut draft)?;
    let Allocation { name, element, count, pointer } = &array;
    let text = array.value(pieces![format!("rex_{name}_data.allocate("), count, ")"]);
    let element_type = adapter.tables.ty(tree, tree.ast.element(tree.ast[decl].ty));
    let (symbol, ty) = (adapter.tables.symbol(tree, decl), Type::Pointer(Box::new(element_type)));
    let variable = &mut adapter.tables.unit.symbols[symbol.index()];
    (variable.ty, variable.spelling) = (ty.clone(), Some(pointer.clone()));
    (variable.storage, variable.attributes) = (Storage::Automatic, Default::default());
    let value = ExprKind::from(Fragment { text, has_effects: true, ..draft.summary });
    let initializer = Some(Expr::new(value, ty, tree.span(id)));
    Ok(vec![
        StmtKind::Definition(format!("rex::Allocation<{element}> rex_{name}_data;").into()),
        StmtKind::Declare { symbol, initializer, constant: false },
    ])
}

/// Ends such arrays in a statement, so that a team's threads are through with them by then.
pub fn release_arrays(tree: &Tree, block: NodeId, statements: &mut Vec<Stmt>) {
    let ast = tree.ast;
    let declarations =
        ast[block].children.iter().filter(|&&it| ast[it].kind == NodeKind::Declarations);
    let variables = declarations.flat_map(|&it| &ast[it].children).filter_map(|&it| ast[it].decl);
    for decl in
        variables.filter(|&it| ast[it].kind == DeclKind::Variable && tree.is_variable_array(it))
    {
        let text = format!("rex_{}_data.release();", tree.device_word(&ast[decl].name)).into();
        let release = Fragment { text, has_effects: true, ..Fragment::default() };
        statements.push(Stmt::new(StmtKind::Text(release), tree.decl_span(decl)));
    }
}

fn is_self_contained(value: &Expr) -> bool {
    let ExprKind::Text(text) = &value.kind else { return false };
    text.uses.is_empty() && text.calls.is_empty() && text.api_calls.is_empty() && !text.has_effects
}
