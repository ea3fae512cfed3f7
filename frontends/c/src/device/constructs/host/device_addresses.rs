//! In C's `target data use_device_addr(x)` and `host_data use_device(x)`, the host file makes `x` a
//! macro. This finds the other things of that name, which the macro must leave alone.

use std::collections::HashSet;

use rex_ir::directives::{ClauseKind, syntax};

use crate::ast::{DeclId, NodeId, Shape};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::tables::Tables;
use crate::sites::{Site, Syntax};

pub fn note_namesakes(
    tree: &Tree,
    tables: &mut Tables,
    site: &Site,
    directive: &Syntax,
) -> Outcome<()> {
    let body = tree.probe_statement(site).and_then(|(probe, _)| tree.governed(site, probe));
    let Some(body) = body.filter(|_| !tree.cxx) else { return Ok(()) };
    for clause in [ClauseKind::UseDeviceAddr, ClauseKind::UseDevice] {
        for item in directive.items(clause) {
            let Some(variable) = tree.item_root(site, item) else { continue };
            let is_pointer = matches!(tree.ast[tree.ast[variable].ty].shape, Shape::Pointer(_));
            let is_whole = matches!(item.kind, syntax::ExprKind::Name(_));
            if !is_pointer || is_whole && clause == ClauseKind::UseDeviceAddr {
                namesakes_in(tree, tables, body, variable, clause.name(tree.language))?;
            }
        }
    }
    Ok(())
}

fn namesakes_in(
    tree: &Tree,
    tables: &mut Tables,
    body: NodeId,
    variable: DeclId,
    clause: &str,
) -> Outcome<()> {
    let (ast, text, name) = (tree.ast, tree.text, &tree.ast[variable].name);
    let tokens = tree.statement_tokens(body);
    let uses = ast.descendants(body).filter(|&it| ast[it].decl == Some(variable));
    let uses: HashSet<usize> = uses.flat_map(|it| ast[it].tokens.clone()).collect();
    let named = tokens.clone().filter(|&at| text.is(at, name));
    let (uses, others): (Vec<_>, Vec<_>) = named.partition(|at| uses.contains(at));
    for at in others {
        let span = text.written_span(&(at..at + 1));
        let is_member = text.is(at - 1, ".") || text.is(at - 1, "->");
        let launches = |it: &Site| it.directive.computes() && tree.extent(it).contains(&at);
        if text.tokens[at].synthetic
            || (!is_member && tree.sites_in(&tokens).iter().any(launches))
            || uses.iter().any(|&it| text.written_span(&(it..it + 1)) == span)
        {
            let message = format!("rex cannot tell this `{name}` from the one in `{clause}`");
            return Err(tree.unsupported(at, message).help("rename one of them"));
        }
        tables.unit.namesakes.insert((span, name.clone()));
    }
    Ok(())
}
