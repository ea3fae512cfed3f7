//! `declare variant`.

use rex_ir::directives::{self, Context, Leaf, Place, syntax};
use rex_ir::{Code, Diagnostic};

use super::{Adapter, Draft};
use crate::ast::{DeclId, NodeId};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::scope::Scope;
use crate::device::tables::Tables;
use crate::sites::Syntax;

/// The function that a call in device code reaches.
pub fn choose_variant(
    adapter: &mut Adapter,
    call: NodeId,
    base: DeclId,
    draft: &mut Draft,
) -> Outcome<DeclId> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let declarations = tree.variants_of(base);
    if declarations.is_empty() {
        return Ok(base);
    }
    // The fallback has no `target` that the host compiler could choose by.
    if adapter.scope.constructs.contains(&Leaf::Target)
        && let Ok(Some(variant)) =
            variant_at(tree, adapter.scope, adapter.tables, Place::Host, &declarations)
    {
        for callee in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
            let tokens = &ast[callee].tokens;
            let name = tree.qualified_name(variant);
            let name = name.replace(&tree.tag_name(variant), &ast[variant].name);
            let edit = (tree.text.span(tokens), name);
            let is_written = tokens.clone().all(|at| tree.text.tokens[at].expansion.is_none());
            if is_written && adapter.tables.unit.replaced.iter().all(|known| known.0 != edit.0) {
                adapter.tables.unit.replaced.push(edit);
            }
        }
    }
    let Some(variant) =
        variant_at(tree, adapter.scope, adapter.tables, Place::Device, &declarations)?
    else {
        return Ok(base);
    };
    for callee in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
        draft.edits.supersede(ast[callee].tokens.clone(), tree.qualified_name(variant));
    }
    Ok(variant)
}

fn variant_at(
    tree: &Tree,
    scope: &Scope,
    tables: &Tables,
    place: Place,
    declarations: &[&Syntax],
) -> Outcome<Option<DeclId>> {
    let (constructs, preceding) = (&scope.constructs, &tables.unit.directives);
    let context = Context { place, constructs, preceding };
    let selection =
        directives::select_variant(declarations, &context, &mut |expr| literal(&expr.text))?;
    if let Some((condition, _)) = selection.dynamic.first() {
        return Err(run_time_choice(condition));
    }
    let Some(name) =
        selection.otherwise.and_then(|index| declarations[index].arguments.items().next())
    else {
        return Ok(None);
    };
    let [variant] = tree.functions_named(&name.text)[..] else {
        let message = format!("rex cannot tell which function `{}` is", name.text);
        return Err(Diagnostic::error(Code::Unsupported, name.span, message)
            .help("declare exactly one function of that name"));
    };
    Ok(Some(variant))
}

fn literal(text: &str) -> Option<i128> {
    text.parse().ok().or(text.parse::<bool>().ok().map(i128::from))
}

pub fn run_time_choice(condition: &syntax::Expr) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, condition.span, "rex cannot choose a variant at run time")
        .help("make the condition a constant, or write an `if` statement")
}
