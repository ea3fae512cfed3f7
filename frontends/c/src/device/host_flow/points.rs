//! Where calls can be put into the user's text, without a change to what it means or whether it
//! compiles.

use rex_ir::Span;
use rex_ir::host_flow::Setting;

use crate::ast::{NodeId, NodeKind};
use crate::device::queries::Tree;
use crate::preprocess::lexer::Kind;

/// The place before a statement of a function whose text is in `home`'s file.
pub fn before(tree: &Tree, statement: NodeId, setting: Setting, home: Span) -> Option<Span> {
    let (kind, tokens) = (tree.ast[statement].kind, tree.statement_tokens(statement));
    let follows = |word| tree.is(tokens.start.wrapping_sub(1), word);
    // A lambda may be wrapped, and an attribute must stay with its statement.
    let is_bound = ["[", "__label__"].iter().any(|it| tree.is(tokens.start, it));
    let is_start = [";", "{", "}", ":", ")", "else", "do"].into_iter().any(follows);
    let needs_none = matches!(kind, NodeKind::Compound | NodeKind::Null) || is_label(kind);
    if needs_none || is_bound || !is_start {
        return None;
    }
    let start = gap_before(tree, tokens.start, home)?;
    if setting != Setting::Guarded {
        return Some(start);
    }
    // A macro of the system may stand for several statements, of which only the first is guarded.
    let last = tokens.end.checked_sub(1).filter(|&at| tree.is(at, ";") || tree.is(at, "}"))?;
    let is_whole = !tokens.clone().any(|at| starts_with_macro(tree, at)) && ends_text(tree, last);
    let end = tree.text.written_span(&(last..last + 1));
    (is_whole && end.file == start.file && end.end > start.start).then(|| start.to(end))
}

/// The place before the closing brace of a block.
pub fn at_end(tree: &Tree, block: NodeId, home: Span) -> Option<Span> {
    gap_before(tree, tree.ast[block].tokens.end.checked_sub(1)?, home)
}

/// The place after the opening brace of a function, if a declaration can come first there.
pub fn at_start(tree: &Tree, body: NodeId) -> Option<Span> {
    let brace = tree.ast[body].tokens.start;
    let span = tree.text.written_span(&(brace..brace + 1));
    // No cleanup can follow a call that must be a jump.
    let must_jump = tree.ast[body].tokens.clone().any(|at| tree.is(at, "musttail"));
    let is_free = ends_text(tree, brace) && !tree.is(brace + 1, "__label__") && !must_jump;
    gap_before(tree, brace + 1, span).filter(|_| is_free).map(|_| Span { start: span.end, ..span })
}

/// Whether the statements inside this one are where their tokens say.
pub fn is_written(tree: &Tree, statement: NodeId) -> bool {
    let node = &tree.ast[statement];
    let is_block = tree.is(node.tokens.start, "{") && tree.is(node.tokens.end.wrapping_sub(1), "}");
    !tree.is_system_macro(node.tokens.start) && (node.kind != NodeKind::Compound || is_block)
}

pub fn is_label(kind: NodeKind) -> bool {
    matches!(kind, NodeKind::Case | NodeKind::Default | NodeKind::Label)
}

fn starts_with_macro(tree: &Tree, at: usize) -> bool {
    let starts = [";", ")", "else", "do"].iter().any(|it| tree.is(at.wrapping_sub(1), it));
    starts && tree.is_system_macro(at)
}

/// Whether a token is the last of any macro invocation that it comes from.
fn ends_text(tree: &Tree, at: usize) -> bool {
    let expansion = |at: usize| tree.text.tokens.get(at).and_then(|it| it.expansion);
    expansion(at).is_none() || expansion(at) != expansion(at + 1)
}

/// Where a token starts, unless it is inside a macro's text or a `#pragma` may belong to it.
fn gap_before(tree: &Tree, at: usize, home: Span) -> Option<Span> {
    let previous = at.checked_sub(1).filter(|&it| ends_text(tree, it))?;
    let [one, other] = [previous, at].map(|it| tree.text.written_span(&(it..it + 1)));
    let is_plain = tree.text.tokens.get(previous)?.kind != Kind::Foreign
        && tree.text.tokens.get(at)?.kind != Kind::Foreign;
    if !is_plain || one.file != home.file || other.file != home.file {
        return None;
    }
    let file = tree.sources.get(home.file);
    let gap = file.text.get(one.end as usize..other.start as usize)?;
    let has_pragma = gap.windows(6).any(|it| it == b"pragma");
    (!has_pragma).then_some(Span { end: other.start, ..other })
}
