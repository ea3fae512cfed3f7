//! Takes the calls that a whole block can make out of a copy of their text.

use rex_ir::directives::Leaf;
use rex_ir::{
    Access, Expr, ExprKind, Form, Fragment, Pieces, ProcedureId, Symbol, TeamCall, TeamCalls, Use,
    pieces,
};

use crate::ast::{DeclId, NodeId, Shape};
use crate::device::Outcome;
use crate::device::adapt::cxx::object;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses::Context;
use crate::device::constructs::in_text::moved_bodies;

/// What stands around an argument that one thread evaluates for all.
const ONCE: [&str; 2] = ["rex::team_wide([&] { return ", "; })"];

/// Whether the code that is being built may be a team's sequential code.
pub fn is_sequential(adapter: &Adapter) -> bool {
    use Leaf::{AccData, Distribute, Taskgroup, Teams};
    adapter.scope.constructs.iter().all(|it| {
        it.computes() || it.is_free_loop() || matches!(it, Teams | Distribute | Taskgroup | AccData)
    })
}

/// For the value that was made of `node`.
pub fn add_to_value(adapter: &mut Adapter, node: NodeId, context: Context, value: &mut Expr) {
    if let ExprKind::Text(text) = &mut value.kind {
        let tokens = adapter.tree.balanced(node);
        text.team_calls = take_out(adapter, node, tokens, context).ok().flatten();
    }
}

/// For the text of an expression statement.
pub fn add_to_statement(adapter: &mut Adapter, node: NodeId, text: &mut Fragment) {
    let tokens = adapter.tree.statement_tokens(node);
    text.team_calls = take_out(adapter, node, tokens, Context::TESTED).ok().flatten();
}

/// An error only means that the calls stay plain ones.
fn take_out(
    adapter: &mut Adapter,
    node: NodeId,
    tokens: crate::ast::Tokens,
    context: Context,
) -> Outcome<Option<Box<TeamCalls>>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let nodes = tree.team_calls(node);
    if nodes.is_empty() || !is_sequential(adapter) {
        return Ok(None);
    }
    let is_all = tokens != tree.balanced(node) && nodes == [ast.bare(node)];
    let (mut calls, mut rest) = (Vec::new(), adapter.draft(tokens, &[node], context)?);
    for call in nodes {
        let (tokens, span) = (ast[call].tokens.clone(), tree.span(call));
        let Some((procedure, text)) = team_call(adapter, call)? else { return Ok(None) };
        take_call(&mut rest, procedure);
        let result = match ast.shape(call) {
            _ if is_all => None,
            Shape::Void => return Ok(None),
            _ => {
                let name = format!("rex_result_{}", adapter.tables.unit.symbols.len());
                let spelling = Some(adapter.reach().spelling(ast[call].ty, tokens.start)?);
                let ty = adapter.tables.ty(tree, ast[call].ty);
                let pointee = if matches!(ast.shape(call), Shape::Pointer(_)) {
                    Access::Escape
                } else {
                    Access::None
                };
                rest.edits.drop_insertions(tokens.start);
                rest.edits.supersede(tokens.clone(), name.as_str());
                let symbol = adapter
                    .tables
                    .unit
                    .add_symbol(Symbol { spelling, ..Symbol::local(name, ty, span) });
                rest.summary.uses.push(Use { symbol, access: Access::Read, pointee, span });
                Some(symbol)
            }
        };
        calls.push(TeamCall { procedure, text, result, span });
    }
    let rest = if is_all { None } else { Some(adapter.finish(rest)?) };
    Ok(Some(Box::new(TeamCalls { calls, rest })))
}

fn take_call(draft: &mut Draft, callee: ProcedureId) {
    let calls = &mut draft.summary.calls;
    if let Some(at) = calls.iter().position(|it| *it == callee) {
        calls.remove(at);
    }
}

/// The procedure that a call reaches, and the call of its team form.
fn team_call(adapter: &mut Adapter, call: NodeId) -> Outcome<Option<(ProcedureId, Fragment)>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let (tokens, Some(callee)) = (ast[call].tokens.clone(), ast[call].decl) else {
        return Ok(None);
    };
    let mut draft = Draft::new(tokens.clone());
    let (arguments, is_procedure) = (ast.arguments(call), tree.is_procedure(callee));
    // If one thread has to evaluate an argument, that may change what another reads.
    let has_effects = arguments.iter().any(|&it| !tree.is_harmless(it));
    let reads = |it: NodeId| {
        ast[ast.written(it)].value.is_none()
            && ast.descendants(it).any(|it| ast.variable(it).is_some())
    };
    let is_for_one =
        |it: NodeId| !tree.is_harmless(it) || (has_effects && reads(it) && tree.is_value(call, it));
    for &argument in arguments.iter().filter(|&&it| is_for_one(it) && is_procedure) {
        draft.edits.wrap(tree.balanced(argument), ONCE[0], ONCE[1]);
    }
    adapter.scan(call, &mut draft)?;
    adapter.note_uses(call, Context::ESCAPES, &mut draft);
    let procedure = match is_procedure {
        true => adapter.tables.procedures.get(&callee).copied(),
        false => moved_bodies::procedure(adapter, callee),
    };
    let Some(procedure) = procedure else { return Ok(None) };
    let Form::Offered { name, .. } = adapter.tables.unit[procedure].form.clone() else {
        return Ok(None);
    };
    if is_procedure {
        draft.edits.supersede(tokens.start..tokens.start + 1, name);
    } else {
        let mut passed = Vec::from_iter(object(adapter, call, callee, &mut draft)?);
        for argument in arguments {
            let text = adapter.moved_text(argument, &mut draft)?;
            passed.push(if is_for_one(argument) { pieces![ONCE[0], text, ONCE[1]] } else { text });
        }
        draft.edits = Default::default();
        draft.edits.supersede(tokens, pieces![name, "(", Pieces::join(passed, ", "), ")"]);
    }
    take_call(&mut draft, procedure);
    Ok(Some((procedure, adapter.finish(draft)?)))
}

/// The address of the object that a method is called on.
fn object(
    adapter: &mut Adapter,
    call: NodeId,
    callee: DeclId,
    draft: &mut Draft,
) -> Outcome<Option<Pieces>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    Ok(match tree.called_object(call) {
        Some(object) if matches!(ast.shape(object), Shape::Pointer(_)) => {
            Some(adapter.moved_text(object, draft)?)
        }
        Some(object) => Some(pieces!["&", adapter.operand_text(object, draft)?]),
        None if moved_bodies::has_object(tree, callee) => {
            Some(object::use_this(adapter, &ast[call].tokens, draft)?.into())
        }
        None => None,
    })
}
