//! A template's parameters and discarded branches, in text that moves out of it.

use crate::ast::{NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, constants};
use crate::device::queries::Tree;
use crate::device::queries::spelling::declarator;
use crate::sites::{Site, parameter_key};

/// Leaves out the branches of a template that none of its instantiations has. What they name
/// may not be on the device.
pub fn drop_discarded(tree: &Tree, instances: &[NodeId], draft: &mut Draft) {
    let ast = tree.ast;
    let choices = instances
        .iter()
        .flat_map(|&it| ast.descendants(it))
        .filter(|&it| ast[it].kind == NodeKind::If);
    let (discarded, kept): (Vec<NodeId>, _) =
        choices.flat_map(|it| &ast[it].children).partition(|&&it| tree.is_discarded(it));
    for branch in discarded {
        if kept.iter().all(|&it: &NodeId| ast[it].tokens.start != ast[branch].tokens.start) {
            draft.edits.supersede(
                tree.statement_tokens(branch),
                "{ __trap(); /* Never instantiated. */ }",
            );
        }
    }
}

/// Declares the template parameters that a region's text names.
pub fn bind_template_arguments(adapter: &mut Adapter, site: &Site) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, site.tokens.start);
    let Some(function) = tree.instance.and_then(|node| ast[node].decl) else { return Ok(()) };
    for parameter in &site.parameters {
        let name = &parameter.name;
        // The probe names each once by itself.
        if adapter.scope.tokens.clone().filter(|&at| tree.is(at, name)).count() < 2 {
            continue;
        }
        let value = tree.probe(site, &parameter_key(parameter)).map(|node| &ast[node]);
        let text = match (tree.type_argument(site, parameter), value) {
            (Some(typedef), _) if adapter.reach().spelling(ast[typedef].ty, at).is_err() => {
                adapter.scope.host_types.push(name.clone());
                continue;
            }
            (Some(typedef), _) if parameter.is_type => {
                format!(
                    "typedef {};",
                    adapter.reach().argument_declarator(ast[typedef].ty, name, at)?
                )
            }
            (_, Some(node)) => {
                let literal = tree.integer_literal(node.value.unwrap_or_default(), node.ty);
                let declared = declarator(&adapter.reach().spelling(node.ty, at)?, name);
                constants::declare_constant(adapter, &declared, &literal, function);
                continue;
            }
            _ => continue,
        };
        adapter.declare_in_region(text, function);
    }
    Ok(())
}

/// Writes a template's arguments in the place of its parameters, in text that moves out of it.
pub fn substitute(adapter: &mut Adapter, home: &Site, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    for parameter in &home.parameters {
        let is_member = |at: usize| [".", "->", "::"].iter().any(|it| tree.is(at - 1, it));
        let mentions: Vec<usize> = draft
            .tokens
            .clone()
            .filter(|&at| tree.is(at, &parameter.name) && !is_member(at))
            .collect();
        let Some(&at) = mentions.first() else { continue };
        let value = tree.probe(home, &parameter_key(parameter)).map(|node| &tree.ast[node]);
        let text = match (
            tree.type_argument(home, parameter),
            value.and_then(|it| Some((it.value?, it.ty))),
        ) {
            (Some(typedef), _) if parameter.is_type => {
                adapter.reach().type_operand(tree.ast[typedef].ty, at)?
            }
            (_, Some((value, ty))) => adapter.reach().typed_literal(value, ty, at)?,
            _ => {
                return Err(tree.unsupported_lambda(at, "names a template parameter of this kind"));
            }
        };
        mentions.into_iter().for_each(|at| draft.edits.replace(at..at + 1, text.clone()));
    }
    Ok(())
}
