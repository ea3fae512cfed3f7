//! How the loops of a directive are spelled, for the host's own run of them.

use rex_ir::{LoopPlace, Span};

use crate::ast::{NodeId, NodeKind, Shape};
use crate::device::analysis::loop_forms;
use crate::device::queries::Tree;
use crate::sites::Site;

pub fn loop_places(tree: &Tree, site: &Site, count: usize) -> Vec<LoopPlace> {
    let governed = |site| tree.governed(site, tree.probe_statement(site)?.0);
    let (mut places, mut next) = (Vec::new(), governed(site));
    while places.len() < count
        && let Some(statement) = next.and_then(|it| loop_forms::inner_loop(tree, it))
    {
        if let Some(transformation) = tree.site_of(statement) {
            next = governed(transformation);
            continue;
        }
        let is_braced = places.is_empty() && next != Some(statement);
        next = tree.ast[statement].children.last().copied();
        let header_end = next.and_then(|it| tree.text.end_of(tree.ast[it].tokens.start - 1));
        places.push(LoopPlace {
            is_plain: !is_braced && has_plain_header(tree, statement),
            pass: header_end.map(|it| Span { start: it.end, ..it }),
        });
    }
    places
}

fn has_plain_header(tree: &Tree, id: NodeId) -> bool {
    let (ast, text) = (tree.ast, tree.text);
    let (Some(header), Ok(form)) = (loop_forms::header(tree, id), loop_forms::canonical(tree, id))
    else {
        return false;
    };
    let (variable, tokens) =
        (&ast[form.variable], ast[id].tokens.start..ast[form.body].tokens.start);
    let mut mentions = tokens.clone().filter(|&at| text.is(at, &variable.name)).peekable();
    let is_assigned =
        mentions.peek().is_some_and(|at| text.is(at + 1, "=") && !text.is(at + 2, "{"));
    let parts = [header.start, header.test, header.advance].into_iter().flatten();
    let is_bare = |it: NodeId| ast[it].kind != NodeKind::Parentheses;
    is_assigned
        && !mentions.any(|at| text.is(at - 1, "(") && text.is(at + 1, ")"))
        && parts.into_iter().all(is_bare)
        && ast[variable.ty].shape.is_integer()
        && !matches!(ast[variable.ty].shape, Shape::Enum(_))
        && !text.tokens[tokens.start].leading.contains("#pragma")
}
