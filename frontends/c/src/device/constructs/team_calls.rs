//! Takes the calls that a whole block can make out of a copy of their text.

use rex_ir::omp::Leaf;
use rex_ir::{Access, Expr, ExprKind, Fragment, Symbol, TeamCall, TeamCalls, Use};

use crate::ast::{NodeId, Shape};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses::Context;

/// Whether the code that is being built may be a team's sequential code.
pub fn is_sequential(adapter: &Adapter) -> bool {
    use Leaf::{Distribute, Loop, Target, Taskgroup, Teams};
    adapter
        .scope
        .constructs
        .iter()
        .all(|it| matches!(it, Target | Teams | Distribute | Loop | Taskgroup))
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
        let callee = ast[call].decl;
        let procedure = callee.and_then(|it| adapter.tables.procedures.get(&it).copied());
        let Some((procedure, name)) = procedure.zip(callee.and_then(|it| tree.team_form_name(it)))
        else {
            return Ok(None);
        };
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
                rest.edits.supersede(tokens.clone(), name.as_str());
                let symbol = adapter
                    .tables
                    .unit
                    .add_symbol(Symbol { spelling, ..Symbol::local(name, ty, span) });
                rest.summary.uses.push(Use { symbol, access: Access::Read, pointee, span });
                Some(symbol)
            }
        };
        let mut draft = Draft::new(tokens.clone());
        draft.edits.replace(tokens.start..tokens.start + 1, name);
        for argument in ast.arguments(call).into_iter().filter(|&it| !tree.is_harmless(it)) {
            draft.edits.wrap(tree.balanced(argument), "rex::team_wide([&] { return ", "; })");
        }
        adapter.scan(call, &mut draft)?;
        adapter.note_uses(call, Context::ESCAPES, &mut draft);
        for calls in [&mut draft.summary.calls, &mut rest.summary.calls] {
            calls.iter().position(|it| *it == procedure).map(|at| calls.remove(at));
        }
        calls.push(TeamCall { procedure, text: adapter.finish(draft)?, result, span });
    }
    let rest = if is_all { None } else { Some(adapter.finish(rest)?) };
    Ok(Some(Box::new(TeamCalls { calls, rest })))
}
