//! Parameter packs in regions. A kernel is no template, so each expansion is written out.
//!
//! An instantiation has a node for each element, and all have the tokens of the one pattern.

use rex_ir::{AliasOf, Meaning, Pieces, Symbol, pieces};

use super::constness;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::queries::Tree;
use crate::preprocess::lexer::closing;

/// An expression with `...` that is not inside another.
enum Expansion {
    /// `sizeof...(x)`.
    Count,
    /// `pattern...`.
    List(Tokens),
    /// `(pattern op ...)`, or `(... op pattern)` if it is `leftward`, with any first value.
    Fold { pattern: Tokens, initial: Option<Tokens>, operator: usize, leftward: bool },
}

/// The parameters that an instantiation has for a pack, if `decl` is one of them.
fn pack_of(tree: &Tree, decl: DeclId) -> Option<Vec<DeclId>> {
    let (ast, parameter) = (tree.ast, &tree.ast[decl]);
    let is_pack =
        parameter.kind == DeclKind::Parameter && tree.is(parameter.at?.checked_sub(1)?, "...");
    let is_own = |&it: &DeclId| ast[it].at == parameter.at;
    let declared =
        ast[tree.instance.filter(|_| is_pack)?].children.iter().filter_map(|&it| ast[it].decl);
    Some(Vec::from_iter(declared.filter(is_own))).filter(|it| it.contains(&decl))
}

/// Binds an element of a pack under a name of its own. Says whether `decl` is one.
pub fn name_element(
    adapter: &mut Adapter,
    id: NodeId,
    decl: DeclId,
    draft: &mut Draft,
) -> Outcome<bool> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.ast[id].tokens.clone());
    let Some(pack) = pack_of(tree, decl).filter(|_| adapter.scope.is_kernel) else {
        return Ok(false);
    };
    let index = pack.iter().position(|&it| it == decl).unwrap_or_default();
    let name = format!("rex_{}_{index}", ast[decl].name);
    let symbol =
        adapter.alias(AliasOf::Element { pack: ast[decl].name.clone(), index }, |this| {
            let original = this.device_symbol(decl, tokens.start)?;
            Ok(Symbol { name: name.clone(), ..this.tables.unit[original].clone() })
        })?;
    adapter.scope.bound.insert(decl, symbol);
    constness::keep_const(tree, adapter.scope, id, decl, draft);
    draft.edits.mean(tokens.clone(), Meaning::Name(symbol));
    draft.edits.replace(tokens, name);
    Ok(true)
}

/// The expansions among some tokens, as the template's own text has them.
fn expansions(tree: &Tree, tokens: &Tokens) -> Outcome<Vec<(Tokens, Expansion)>> {
    let ast = tree.ast;
    let mut found: Vec<(Tokens, Expansion)> = Vec::new();
    for dots in tokens.clone().filter(|&at| tree.is(at, "...")) {
        let path = ast.path_to(dots);
        let Some(node) = path.last().map(|&it| &ast[it]) else { continue };
        // A variadic lambda is a template on the device too.
        if path
            .iter()
            .any(|&it| tokens.contains(&ast[it].tokens.start) && tree.is_generic_lambda(it))
        {
            continue;
        }
        let operand = |at: usize| {
            node.children
                .iter()
                .map(|&it| ast[it].tokens.clone())
                .find(|it| it.start == at || it.end == at)
        };
        let is_fold = tree.is(node.tokens.start, "(")
            && closing(tree.text.tokens, node.tokens.start) == Some(node.tokens.end - 1);
        let expansion = match (operand(dots.wrapping_sub(1)), operand(dots + 2)) {
            _ if !node.kind.is_expression() => None,
            _ if tree.is(dots - 1, "sizeof") => Some(Expansion::Count),
            _ if node.tokens.end == dots + 1 => Some(Expansion::List(node.tokens.start..dots)),
            _ if !is_fold => None,
            (Some(left), right) if right.is_none() || names_pack(tree, &left) => {
                Some(Expansion::Fold {
                    pattern: left,
                    initial: right,
                    operator: dots - 1,
                    leftward: false,
                })
            }
            (initial, right) => right.map(|pattern| Expansion::Fold {
                pattern,
                initial,
                operator: dots + 1,
                leftward: true,
            }),
        };
        let refusal = || {
            tree.unsupported(dots, "in a region, rex can expand a pack only in an expression")
                .help("name the type in a `using` declaration before the region")
        };
        let expansion = expansion.ok_or_else(refusal)?;
        found.retain(|inner| !node.tokens.contains(&inner.0.start));
        if !found.last().is_some_and(|outer| outer.0.contains(&dots)) {
            found.push((node.tokens.clone(), expansion));
        }
    }
    Ok(found)
}

fn names_pack(tree: &Tree, tokens: &Tokens) -> bool {
    let is_pack = |it: DeclId| tree.ast[it].at.is_some_and(|at| tree.is(at.wrapping_sub(1), "..."));
    let is_counted = |at: usize| tree.is(at.wrapping_sub(3), "sizeof") && tree.is(at - 2, "...");
    tokens
        .clone()
        .any(|at| !is_counted(at) && tree.namesakes.of(&tree.text.tokens[at].text).any(is_pack))
}

/// Writes out the expansions in the text of `nodes`.
pub fn expand_packs(adapter: &mut Adapter, nodes: &[NodeId], draft: &mut Draft) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    if tree.instance.is_none() || !adapter.scope.is_kernel {
        return Ok(());
    }
    for (mut tokens, expansion) in expansions(tree, &draft.tokens)? {
        let text = match expansion {
            Expansion::Count => {
                let count = instances_of(tree, nodes, &tokens)
                    .first()
                    .and_then(|&it| ast[ast.bare(it)].value);
                let count = count.ok_or_else(|| {
                    tree.unsupported(tokens.start, "rex cannot count this pack")
                        .help("keep `sizeof...` in a `constexpr` variable before the region")
                })?;
                format!("size_t({count})").into()
            }
            Expansion::List(pattern) => {
                let elements = elements(adapter, nodes, &pattern)?;
                if elements.is_empty() && tree.is(tokens.start - 1, ",") {
                    tokens.start -= 1;
                } else if elements.is_empty() && tree.is(tokens.end, ",") {
                    tokens.end += 1;
                }
                Pieces::join(elements, ", ")
            }
            Expansion::Fold { pattern, initial, operator, leftward } => {
                let sign = &*tree.text.tokens[operator].text;
                let mut operands = elements(adapter, nodes, &pattern)?;
                if !leftward {
                    operands.reverse();
                }
                let first = initial.map(|it| elements(adapter, nodes, &it)).transpose()?;
                let join = |done: Pieces, next: Pieces| match leftward {
                    true => pieces!["(", done, " ", sign, " ", next, ")"],
                    false => pieces!["(", next, " ", sign, " ", done, ")"],
                };
                let empty = match sign {
                    "&&" => "true",
                    "||" => "false",
                    _ => "void()",
                };
                let folded = first.into_iter().flatten().chain(operands).reduce(join);
                pieces!["(", folded.unwrap_or(empty.into()), ")"]
            }
        };
        draft.edits.supersede(tokens, text);
    }
    Ok(())
}

/// The outermost expressions that have just some tokens.
fn instances_of(tree: &Tree, nodes: &[NodeId], tokens: &Tokens) -> Vec<NodeId> {
    let ast = tree.ast;
    let is_it = |it: NodeId| ast[it].kind.is_expression() && ast[it].tokens == *tokens;
    // A fold's own operators span its elements, and so have the tokens of the pattern too.
    let joins = |it: NodeId| ast[it].children.iter().filter(|&&child| is_it(child)).count() > 1;
    let (mut open, mut found): (Vec<NodeId>, _) =
        (nodes.iter().rev().copied().collect(), Vec::new());
    while let Some(node) = open.pop() {
        if is_it(node) && !joins(ast.bare(node)) {
            found.push(node);
        } else {
            open.extend(ast[node].children.iter().rev());
        }
    }
    found
}

fn elements(adapter: &mut Adapter, nodes: &[NodeId], pattern: &Tokens) -> Outcome<Vec<Pieces>> {
    let mut texts = Vec::new();
    for element in instances_of(adapter.tree, nodes, pattern) {
        let mut inner = Draft::new(pattern.clone());
        adapter.scan(element, &mut inner)?;
        substitute_elements(adapter, element, &mut inner)?;
        expand_packs(adapter, &[element], &mut inner)?;
        texts.push(adapter.finish(inner)?.text);
    }
    Ok(texts)
}

/// Writes one element in the place of a pack of template arguments.
fn substitute_elements(adapter: &mut Adapter, element: NodeId, draft: &mut Draft) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    for at in draft.tokens.clone() {
        let is_pack = names_pack(tree, &(at..at + 1)) && !draft.edits.removes(at);
        if !is_pack || expansions(tree, &draft.tokens)?.iter().any(|it| it.0.contains(&at)) {
            continue;
        }
        let own = ast.descendants(element).filter(|&it| ast[it].tokens == (at..at + 1)).last();
        let forwards = tree.is(at - 2, "forward") && tree.is(at + 2, "(");
        let text = match own.and_then(|it| Some((ast[it].value?, ast[it].ty))) {
            Some((value, ty)) => adapter.reach().typed_literal(value, ty, at)?,
            None if forwards => {
                let is_call =
                    |&it: &NodeId| ast[it].kind == NodeKind::Call && ast[it].tokens.contains(&at);
                let callee =
                    ast.descendants(element).filter(is_call).last().and_then(|it| ast[it].decl);
                forwarded_type(adapter, callee, at)?
            }
            None => {
                return Err(tree
                    .unsupported(at, "in a region, rex cannot expand a pack of types")
                    .help("move this to a function that the region calls"));
            }
        };
        draft.edits.replace(at..at + 1, text);
    }
    Ok(())
}

/// The template argument of an instantiation of `std::forward`.
fn forwarded_type(adapter: &mut Adapter, forward: Option<DeclId>, at: usize) -> Outcome<String> {
    let ast = adapter.tree.ast;
    let Some(result) = forward.and_then(|it| ast.result(it)) else {
        return Err(adapter
            .tree
            .unsupported(at, "rex cannot tell which type is forwarded here")
            .help("move this to a function that the region calls"));
    };
    adapter.reach().type_operand(result, at)
}
