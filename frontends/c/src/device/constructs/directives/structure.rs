//! Checks that a directive has the statement or loops that it needs.

use rex_ir::directives::{Association, ClauseKind, Leaf, Position, Standard};
use rex_ir::{Code, Diagnostic};

use crate::ast::{NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::analysis::loop_forms;
use crate::device::queries::Tree;
use crate::sites::{Site, Syntax, governs};

/// Checks that a directive has its statement or loops, and that no jump crosses it.
pub fn check_structure(tree: &Tree, site: &Site, directive: &Syntax) -> Outcome<()> {
    let (ast, name) = (tree.ast, directive.name(tree.language));
    let wrong = |span, message: String| Diagnostic::error(Code::Structure, span, message);
    let association = directive.association();
    if association == Association::Declaration
        || matches!(directive.leaves[..], [Leaf::Error | Leaf::Nothing])
        || directive.position == Position::End
    {
        return Ok(());
    }
    let Some((probe, holder)) = tree.probe_statement(site) else {
        return Err(wrong(
            site.span,
            format!("`{name}` must stand among the statements of a function"),
        ));
    };
    if !matches!(association, Association::Block | Association::Loop) {
        return match ast[holder].kind {
            NodeKind::Compound | NodeKind::Label | NodeKind::Case | NodeKind::Default => Ok(()),
            _ if governs(&site.directive) => Ok(()),
            _ => Err(wrong(site.span, format!("`{name}` cannot be the body of another statement"))
                .help("put braces around it")),
        };
    }
    let statement = tree.governed(site, probe).filter(|&it| ast[it].kind != NodeKind::Declarations);
    let statement =
        statement.ok_or_else(|| wrong(site.span, format!("a statement must follow `{name}`")))?;
    let statement = tree.past_unfollowed(statement);
    // OpenACC's loops may be of any form, and be left by a jump: they then run in order.
    let is_lenient = directive.has_leaf(Leaf::AccLoop);
    let exit = tree.exits(statement).first().copied();
    let exit = exit.filter(|_| !is_lenient || directive.computes());
    let mut jump = exit.or_else(|| tree.entry_into(statement));
    let mut next = Some(tree.unbraced(statement));
    let count = loop_count(tree, site, directive)?;
    let is_any_loop = is_lenient && count == 1 && next.is_some_and(|it| ast[it].kind.is_loop());
    let count = if is_any_loop { 0 } else { count };
    for found in 0..count {
        let is_loop = |&it: &NodeId| loop_forms::inner_loop(tree, it) == Some(it);
        let Some(current) = next.filter(is_loop) else {
            let needed = if count == 1 {
                "a `for` loop".into()
            } else {
                format!("{count} nested `for` loops, and has {found}")
            };
            return Err(wrong(site.span, format!("`{name}` needs {needed}")));
        };
        let Some(&body) = ast[current].children.last().filter(|_| tree.site_of(current).is_none())
        else {
            break;
        };
        jump = jump.or(tree.exits(body).into_iter().find(|&it| ast[it].kind == NodeKind::Break));
        next = loop_forms::inner_loop(tree, body);
    }
    jump.map_or(Ok(()), |jump| {
        Err(wrong(tree.span(jump), format!("this jumps into or out of `{name}`"))
            .label(site.span, "the construct starts here"))
    })
}

/// Whether the loop under a directive has a number of passes that is known at its start. One that
/// OpenMP governs must, and so must a nest.
pub fn has_counted_loop(tree: &Tree, directive: &Syntax, statement: NodeId) -> bool {
    use ClauseKind::{Auto, Collapse, Independent, Seq, Tile};
    if directive.standard() == Standard::OpenMp {
        return true;
    }
    let (ast, statement) = (tree.ast, tree.unbraced(statement));
    let has = |kind| directive.clause(kind).is_some();
    let exits = ast[statement].children.last().map_or(Vec::new(), |&it| tree.exits(it));
    let may_depend =
        has(Auto) || tree.is_in_kernels(ast[statement].tokens.start) && !has(Independent);
    let steps_object = || {
        let start = loop_forms::header(tree, statement).and_then(|it| it.start);
        let mut named = start.into_iter().flat_map(|it| ast.descendants(it));
        named.any(|it| ast[it].kind == NodeKind::Declaration && ast.layout(ast[it].ty).is_some())
    };
    exits.iter().all(|&it| ast[it].kind == NodeKind::Continue)
        && match ast[statement].kind {
            NodeKind::For if has(Collapse) || has(Tile) => true,
            NodeKind::For if has(Seq) => loop_forms::canonical(tree, statement)
                .is_ok_and(|form| loop_forms::is_countable(tree, &form)),
            NodeKind::For if may_depend => loop_forms::undisturbed(tree, statement).is_some(),
            NodeKind::For => steps_object() || loop_forms::canonical(tree, statement).is_ok(),
            kind => kind == NodeKind::RangeFor,
        }
}

pub fn loop_count(tree: &Tree, site: &Site, directive: &Syntax) -> Outcome<usize> {
    // In a template, the count may depend on a parameter.
    let assumed = tree.in_template(site.tokens.start).then_some(1);
    directive.loop_count(&mut |expr| tree.fold(site, expr).or(assumed))
}
