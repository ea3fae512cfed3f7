//! Edits for C that C++ rejects or reads differently.

use rex_ir::{Pieces, pieces};

use super::{bit_fields, braces, literals, local_tags, vla_storage, vla_subscripts};
use crate::ast::{DeclKind, Length, NodeId, NodeKind, Shape, Unary};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, casts, large_locals};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::scope::Owner;

/// Says whether the node and its children have been dealt with.
pub fn rewrite(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let node = &tree.ast[id];
    if tree.is_system_constant(id) && node.kind != NodeKind::Implicit {
        return Ok(true);
    }
    bit_fields::keep_width(tree, id, draft);
    if node.kind == NodeKind::Declarations && !tree.cxx {
        local_tags::lift_tags(adapter, id, draft)?;
    }
    match (node.kind, &node.children[..]) {
        (NodeKind::Sizeof, _) => return rewrite_sizeof(adapter, id, draft),
        (NodeKind::Subscript | NodeKind::Unary(Unary::Dereference) | NodeKind::Name, _)
            if vla_subscripts::flatten_subscripts(adapter, id, draft)? =>
        {
            return Ok(true);
        }
        (NodeKind::Unary(Unary::Step { by, prefix }), &[flag])
            if *tree.ast.shape(flag) == Shape::Bool =>
        {
            let flag = adapter.moved_text(flag, draft)?;
            let text = if prefix {
                pieces!["((", flag, format!(") += {by})")]
            } else {
                pieces!["rex::step_after(", flag, format!(", {by})")]
            };
            draft.edits.replace(node.tokens.clone(), text);
            return Ok(true);
        }
        (NodeKind::Assign(Some(_)) | NodeKind::Unary(Unary::Step { .. }), &[target, ..])
            if !tree.cxx && update_enumeration(adapter, id, target, draft)? =>
        {
            return Ok(true);
        }
        (NodeKind::For, &[first, .., body]) if !tree.cxx && redeclares(tree, first, body) => {
            draft.edits.wrap(tree.ast[body].tokens.clone(), "{", "}");
        }
        (NodeKind::Unary(Unary::Part), &[whole]) => {
            let at = node.tokens.start;
            let part = if tree.text.tokens[at].text.contains("real") { "re" } else { "im" };
            draft.edits.replace(at..at + 1, "");
            draft.edits.wrap(tree.balanced(whole), "(", format!(").{part}"));
        }
        (NodeKind::String, _) if !tree.cxx => drop_terminator(tree, id, draft),
        (NodeKind::Implicit, &[inner])
            if !tree.cxx && tree.ast.parts(inner).0 == NodeKind::String =>
        {
            return casts::convert_string(adapter, id, inner, draft).map(|()| true);
        }
        (NodeKind::Unary(_) | NodeKind::Binary(_), _) => {
            vla_subscripts::check_rows(tree, id)?;
            casts::keep_unsigned(adapter, id, draft)?;
        }
        (NodeKind::Cast, _) if tree.points_to_variable_rows(node.ty) => {
            return vla_subscripts::flatten_cast(adapter, id, draft);
        }
        (NodeKind::Declarations, _) if vla_storage::declare_arrays(adapter, id, draft)? => {
            return Ok(true);
        }
        (NodeKind::Declarations, _) if !tree.cxx && tree.is_jumped_over(id) => {
            return postpone_initializers(adapter, id, draft);
        }
        (NodeKind::Declarations, _) => {
            large_locals::move_large_locals(tree, adapter.scope, id, draft)
        }
        (NodeKind::Declaration, _) if !tree.cxx => casts::keep_deduced_type(adapter, id, draft)?,
        (NodeKind::Parentheses, &[operand]) if !tree.cxx => {
            casts::keep_named_type(adapter, id, operand, draft)?
        }
        (NodeKind::Imaginary, _) => return rewrite_imaginary(adapter, id, draft).map(|()| true),
        (NodeKind::Braces, _) if !tree.cxx => {
            return braces::rewrite(adapter, id, draft).map(|()| true);
        }
        (NodeKind::Cast, &[.., inner])
            if matches!(tree.ast.shape(inner), Shape::Complex { .. })
                && !matches!(tree.ast.shape(id), Shape::Complex { .. }) =>
        {
            casts::make_explicit(adapter, id, inner, draft)?
        }
        (NodeKind::Implicit, &[inner]) => casts::make_explicit(adapter, id, inner, draft)?,
        (NodeKind::CompoundLiteral, _) if literals::needs_storage(tree, id) => {
            return literals::store_literal(adapter, id, draft).map(|()| true);
        }
        _ => {}
    }

    Ok(false)
}

/// C++ lets no jump pass an initializer, so `int n = 1;` becomes `int n; n = 1;`.
fn postpone_initializers(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let mut assignments = Pieces::default();
    for &child in &ast[id].children {
        let ty = &ast[ast[child].ty];
        let is_scalar = ty.shape.is_arithmetic() || matches!(ty.shape, Shape::Pointer(_));
        let variable =
            ast[child].decl.filter(|&it| ast[it].kind == DeclKind::Variable && !ast[it].is_static);
        let has_length = |value: NodeId| !tree.is(tree.balanced(value).start.wrapping_sub(3), "[");
        match (variable, tree.initializer(child)) {
            (Some(variable), Some(_))
                if tree.is_constant(variable) && ast[id].children.len() == 1 =>
            {
                draft.edits.insert(ast[id].tokens.start, "static ");
                adapter.scan(child, draft)?;
            }
            (Some(variable), Some(value)) if has_length(value) => {
                adapter.reach().need_type_unless_inside(
                    ast[child].ty,
                    ast[child].tokens.start,
                    &draft.tokens,
                )?;
                let (name, text) = (tree.tag_name(variable), adapter.moved_text(value, draft)?);
                assignments.push(match is_scalar {
                    true => pieces![format!(" {name} = "), text, ";"],
                    false => pieces![
                        format!(" {{ decltype({name}) rex_value = "),
                        text,
                        format!("; memcpy(&{name}, &rex_value, sizeof {name}); }}")
                    ],
                });
                let before = ast[id].tokens.start..ast[variable].at.unwrap_or_default();
                let own = before.rev().take_while(|&at| !tree.is(at, "*"));
                for at in own
                    .filter(|&at| tree.is(at, "const") && ast[ast.element(ast[child].ty)].is_const)
                {
                    draft.edits.replace(at..at + 1, "");
                }
                let tokens = tree.balanced(value);
                draft.edits.remove_with_comments(tokens.start - 1..tokens.end);
                let mut parts = ast[child].children.iter().filter(|&&part| part != value);
                parts.try_for_each(|&part| adapter.scan(part, draft))?;
            }
            _ => adapter.scan(child, draft)?,
        }
    }
    draft.edits.wrap(ast[id].tokens.clone(), "", assignments);
    Ok(true)
}

/// In C a loop's body is a scope inside that of its header.
pub fn redeclares(tree: &Tree, header: NodeId, body: NodeId) -> bool {
    let ast = tree.ast;
    let names = |statement: NodeId| {
        let declared = ast[statement]
            .children
            .iter()
            .filter(move |_| ast[statement].kind == NodeKind::Declarations);
        declared.filter_map(|&it| Some(&ast[ast[it].decl?].name))
    };
    let mut inner = ast[body].children.iter().flat_map(|&it| names(it));
    inner.any(|name| names(header).any(|it| it == name))
}

/// `e |= 1` becomes `(e = (enum E)((unsigned)e | (1)))`, which also suits a bit-field. An
/// enumeration that cannot be named twice is left to the operators of `rex_c.cuh`.
fn update_enumeration(
    adapter: &mut Adapter,
    id: NodeId,
    target: NodeId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let &Shape::Enum(enumeration) = ast.shape(target) else { return Ok(false) };
    let is_bit_field = ast[ast.bare(target)].decl.is_some_and(|it| ast[it].bit_field);
    let (sign, operand, is_postfix) = match (ast[id].kind, ast[id].children.last()) {
        _ if ast.may_act(target) => return Ok(false),
        (NodeKind::Unary(Unary::Step { by, prefix }), _) if is_bit_field => {
            ("+".into(), format!("({by})").into(), !prefix)
        }
        (NodeKind::Assign(_), Some(&value)) => {
            let sign =
                tree.text.tokens[tree.balanced(target).end].text.trim_end_matches('=').to_string();
            (sign, adapter.operand_text(value, draft)?, false)
        }
        _ => return Ok(false),
    };
    let ty = adapter.reach().type_name(ast[target].ty, tokens.start)?;
    let number = adapter.reach().type_name(ast[enumeration].ty, tokens.start)?;
    let target = adapter.moved_text(target, draft)?;
    let update = |old: &Pieces| {
        pieces![&target, format!(" = ({ty})(({number})"), old, format!(" {sign} "), &operand, ")"]
    };
    let text = match is_postfix {
        true => {
            let saved = pieces![format!("const {ty} rex_old = "), &target];
            pieces!["({ ", saved, "; ", update(&"rex_old".into()), "; rex_old; })"]
        }
        false => pieces!["(", update(&target), ")"],
    };
    draft.edits.replace(tree.balanced(id), text);
    Ok(true)
}

/// C leaves out a string's final zero if the array has no room for it.
fn drop_terminator(tree: &Tree, id: NodeId, draft: &mut Draft) {
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let text = tree.text.host(&tokens);
    let letters = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let Some(letters) = letters.filter(|it| it.is_ascii() && !it.contains(['\\', '"'])) else {
        return;
    };
    if matches!(*ast.shape(id), Shape::Array(_, Length::Constant(room)) if room == letters.len() as u64)
    {
        let letters: Vec<String> =
            letters.chars().map(|it| format!("'{}'", it.escape_default())).collect();
        draft.edits.replace(tokens, format!("{{{}}}", letters.join(", ")));
    }
}

fn rewrite_imaginary(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<()> {
    let node = &adapter.tree.ast[id];
    let name = adapter.reach().type_name(node.ty, node.tokens.start)?;
    let digits = adapter.tree.text.host(&node.tokens).replace(['i', 'I', 'j', 'J'], "");
    draft.edits.replace(node.tokens.clone(), format!("{name}(0, {digits})"));
    Ok(())
}

/// `sizeof` an expression becomes `sizeof` its type: C gives `'a'` and `a < b` other types
/// than C++ does, and a region need not capture a variable for its size.
fn rewrite_sizeof(adapter: &mut Adapter, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let operand = ast.operands(id).find(|&operand| ast[operand].tokens.end == tokens.end);
    let Some(operand) = operand.filter(|_| tree.is(tokens.start, "sizeof")) else {
        return Ok(false);
    };
    let (kind, variable) = (ast.parts(operand).0, ast.variable(operand));
    if tree.has_variable_length(ast[operand].ty) {
        if variable.is_some_and(|variable| !tree.is_variable_length(variable)) {
            return Ok(false);
        }
        let size = vla_storage::size_of_array(adapter, operand, draft)?;
        draft.edits.replace(tokens, size);
        return Ok(true);
    }
    let is_outer = |node| uses::named(ast, node).is_some_and(|it| !adapter.scope.holds(&ast[it]));
    let captures = adapter.scope.owner == Owner::Region && ast.descendants(operand).any(is_outer);
    let is_object = variable.is_some()
        || matches!(
            kind,
            NodeKind::Subscript | NodeKind::Member | NodeKind::Unary(Unary::Dereference)
        );
    let is_function_name = ast[operand]
        .tokens
        .clone()
        .all(|at| ["(", ")", "__func__", "__FUNCTION__"].iter().any(|word| tree.is(at, word)));
    if !captures && (tree.cxx || is_object || is_function_name) {
        return Ok(false);
    }
    let name = adapter.reach().type_name(ast[operand].ty, tokens.start)?;
    draft.edits.supersede(tokens, format!("sizeof({name})"));
    Ok(true)
}
