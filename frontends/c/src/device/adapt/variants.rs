//! Calls that reach another function on the device: `declare variant`, and `bind` of `routine`.

use rex_ir::directives::{self, Context, Leaf, Place, syntax};
use rex_ir::{Code, Diagnostic};

use super::{Adapter, Draft};
use crate::ast::{DeclId, DeclKind, NodeId};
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
    let redirect = |function: DeclId, draft: &mut Draft| {
        for callee in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
            draft.edits.supersede(ast[callee].tokens.clone(), tree.qualified_name(function));
        }
        function
    };
    if let Some(bound) = bound_function(tree, base)? {
        return Ok(redirect(bound, draft));
    }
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
    let variant = variant_at(tree, adapter.scope, adapter.tables, Place::Device, &declarations)?;
    Ok(variant.map_or(base, |it| redirect(it, draft)))
}

fn bound_function(tree: &Tree, base: DeclId) -> Outcome<Option<DeclId>> {
    let ast = tree.ast;
    let Some((name, site)) = tree.binding_of(base) else { return Ok(None) };
    let is_plain = |it: DeclId| ast[it].kind == DeclKind::Function && ast[it].pattern.is_none();
    let fits = |it: &DeclId| is_plain(*it) && is_plain(base) && ast.same_parameters(*it, base);
    let found = tree.functions_called(name).into_iter().find(fits).ok_or_else(|| {
        let message = format!("rex cannot bind `{}` to `{name}`", ast[base].name);
        Diagnostic::error(Code::Unsupported, site.span, message)
            .help("declare both in this file, as plain functions with the same parameters")
    })?;
    Ok(Some(found).filter(|it| *it != base))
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
