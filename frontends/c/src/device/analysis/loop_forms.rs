//! `for` loops taken apart, and OpenMP's canonical form of them (OpenMP 5.2, 4.4.1).

use rex_ir::directives::Association;
use rex_ir::{Access, Code, Diagnostic, LoopTest};

use super::uses::{self, Context};
use crate::ast::{Binary, DeclId, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::preprocess::lexer::closing;

/// A range-based `for`, taken apart.
pub struct Range {
    pub declaration: NodeId,
    pub range: NodeId,
    pub body: NodeId,
    pub iterator: TypeId,
}

/// The parts of a `for` statement.
pub struct Header {
    pub start: Option<NodeId>,
    pub test: Option<NodeId>,
    pub advance: Option<NodeId>,
    pub body: NodeId,
}

pub struct Canonical {
    pub variable: DeclId,
    pub declares: bool,
    pub first: NodeId,
    pub test: LoopTest,
    pub limit: NodeId,
    pub step: Step,
    pub body: NodeId,
}

#[derive(Clone, Copy)]
pub enum Step {
    By(i8),
    Add(NodeId),
    Subtract(NodeId),
}

impl Step {
    pub fn amount(self) -> Option<NodeId> {
        match self {
            Step::By(_) => None,
            Step::Add(amount) | Step::Subtract(amount) => Some(amount),
        }
    }
}

/// Clang leaves out the parts that are absent, so each is known by where it stands.
pub fn header(tree: &Tree, id: NodeId) -> Option<Header> {
    let (ast, node) = (tree.ast, &tree.ast[id]);
    let (&body, parts) = node.children.split_last().filter(|_| node.kind == NodeKind::For)?;
    let open = node.tokens.start + 1;
    let close = closing(tree.text.tokens, open)?;
    let (mut at, mut semicolons) = (open + 1, Vec::new());
    while at < close {
        semicolons.extend(tree.is(at, ";").then_some(at));
        let opens = tree.is(at, "(") || tree.is(at, "{");
        at = if opens { closing(tree.text.tokens, at)? } else { at } + 1;
    }
    let mut found = [None; 3];
    for &part in parts {
        let place = semicolons.partition_point(|&at| at < ast[part].tokens.start);
        if found.get_mut(place)?.replace(part).is_some() {
            return None;
        }
    }
    let [start, test, advance] = found;
    Some(Header { start, test, advance, body })
}

pub fn not_canonical(tree: &Tree) -> String {
    format!("this loop is not in {}'s canonical form", tree.in_terms("OpenMP", "OpenACC"))
}

pub fn canonical(tree: &Tree, id: NodeId) -> Outcome<Canonical> {
    let ast = tree.ast;
    let wrong = |part: Option<NodeId>, help: &str| {
        let span = tree.span(part.unwrap_or(id));
        Diagnostic::error(Code::Structure, span, not_canonical(tree)).help(help)
    };
    let header = header(tree, id)
        .ok_or_else(|| wrong(None, "write it as `for (i = first; i < limit; i += step)`"))?;
    let start = header.start.and_then(|start| loop_start(tree, start));
    let (variable, declares, first) =
        start.ok_or_else(|| wrong(header.start, "start it with `i = first`"))?;
    let shape = &ast[ast.referent(ast[variable].ty)].shape;

    if !shape.is_integer() && !matches!(shape, Shape::Pointer(_)) {
        return Err(wrong(
            header.start,
            "its variable must be an integer, a pointer or an iterator",
        ));
    }
    let test = header.test.and_then(|test| loop_test(tree, test, variable));
    let (test, limit) = test.ok_or_else(|| {
        wrong(header.test, "compare its variable with an integer or pointer limit")
    })?;
    let step = header.advance.and_then(|advance| loop_step(tree, advance, variable));
    let step = step.ok_or_else(|| {
        wrong(header.advance, "add a fixed integer to its variable, or subtract one")
    })?;
    Ok(Canonical { variable, declares, first, test, limit, step, body: header.body })
}

fn loop_start(tree: &Tree, start: NodeId) -> Option<(DeclId, bool, NodeId)> {
    let ast = tree.ast;
    match ast.parts(start) {
        (NodeKind::Declarations, &[only]) => {
            let value = tree.initializer(only)?;
            let value = match ast.parts(value) {
                (NodeKind::Braces, &[inner]) => inner,
                _ => value,
            };
            Some((ast[only].decl?, true, value))
        }
        (NodeKind::Assign(None), &[target, value]) => Some((ast.variable(target)?, false, value)),
        _ => None,
    }
}

fn loop_test(tree: &Tree, test: NodeId, variable: DeclId) -> Option<(LoopTest, NodeId)> {
    use LoopTest::*;
    let ast = tree.ast;
    let (NodeKind::Binary(operator), &[left, right]) = ast.parts(test) else { return None };
    let (forward, backward) = match operator {
        Binary::Less => (Less, Greater),
        Binary::LessEqual => (LessEqual, GreaterEqual),
        Binary::Greater => (Greater, Less),
        Binary::GreaterEqual => (GreaterEqual, LessEqual),
        Binary::NotEqual => (NotEqual, NotEqual),
        _ => return None,
    };
    let (test, limit) = match ast.variable(left) == Some(variable) {
        true => (forward, right),
        false => (backward, ast.variable(right).filter(|&it| it == variable).map(|_| left)?),
    };
    let is_whole = ast.shape(limit).is_integer() || matches!(ast.shape(limit), Shape::Pointer(_));
    (is_whole && !names(tree, limit, variable)).then_some((test, limit))
}

fn loop_step(tree: &Tree, advance: NodeId, variable: DeclId) -> Option<Step> {
    let ast = tree.ast;
    let is_own = |node| ast.variable(node) == Some(variable);
    let (kind, operands) = ast.parts(advance);
    let step = match (kind, operands) {
        (NodeKind::Unary(Unary::Step { by, .. }), _) => Step::By(by),
        (NodeKind::Assign(Some(Binary::Add)), &[_, amount]) => Step::Add(amount),
        (NodeKind::Assign(Some(Binary::Subtract)), &[_, amount]) => Step::Subtract(amount),
        (NodeKind::Assign(None), &[_, value]) => match ast.parts(value) {
            (NodeKind::Binary(Binary::Add), &[own, amount] | &[amount, own]) if is_own(own) => {
                Step::Add(amount)
            }
            (NodeKind::Binary(Binary::Subtract), &[own, amount]) if is_own(own) => {
                Step::Subtract(amount)
            }
            _ => return None,
        },
        _ => return None,
    };
    let is_fixed =
        step.amount().is_none_or(|it| ast.shape(it).is_integer() && !names(tree, it, variable));
    (is_own(*operands.first()?) && is_fixed).then_some(step)
}

pub fn names(tree: &Tree, expression: NodeId, variable: DeclId) -> bool {
    tree.ast.descendants(expression).any(|node| uses::named(tree.ast, node) == Some(variable))
}

/// Whether a loop that no directive vouches for has a trip count that is known at its start.
pub fn is_countable(tree: &Tree, form: &Canonical) -> bool {
    let ast = tree.ast;
    let found = uses::find(ast, tree.cxx, form.body, Context::TESTED);
    let changes = |variable| found.iter().any(|it| it.decl == variable && it.access > Access::Read);
    let is_steady = |node: NodeId| match ast[node].kind {
        NodeKind::Name => ast
            .variable(node)
            .is_none_or(|it| !changes(it) && (ast.is_local(it) || ast[node].value.is_some())),
        NodeKind::Unary(kind) => kind == Unary::Arithmetic,
        kind => !matches!(
            kind,
            NodeKind::Call | NodeKind::Member | NodeKind::Subscript | NodeKind::Assign(_)
        ),
    };
    let amount = form.step.amount();
    !changes(form.variable)
        && amount.into_iter().chain([form.limit]).all(|it| ast.descendants(it).all(is_steady))
}

/// The form of a loop over integers whose passes change, by name, no scalar that its header tests
/// or adds. Unlike [`is_countable`], this allows a limit such as `rows[j + 1]`.
pub fn undisturbed(tree: &Tree, id: NodeId) -> Option<Canonical> {
    let ast = tree.ast;
    let form = canonical(tree, id).ok()?;
    let bounds = || form.step.amount().into_iter().chain([form.limit]);
    let names = bounds().flat_map(|it| ast.descendants(it)).filter_map(|it| uses::named(ast, it));
    let is_number = |&it: &DeclId| ast[ast.referent(ast[it].ty)].shape.is_arithmetic();
    let is_scalar =
        |it: &DeclId| is_number(it) || matches!(ast[ast[*it].ty].shape, Shape::Pointer(_));
    let watched = Vec::from_iter(names.filter(is_scalar).chain([form.variable]));
    let passes = bounds().chain([form.body]);
    let mut found = passes.flat_map(|it| uses::find(ast, tree.cxx, it, Context::TESTED));
    let is_changed = found.any(|it| it.access > Access::Read && watched.contains(&it.decl));
    let ty = &ast[ast[form.variable].ty];
    (matches!(ty.shape, Shape::Integer { .. }) && !ty.is_volatile && !is_changed).then_some(form)
}

/// The loop that a directive can be associated with in a loop's body, among other code.
pub fn inner_loop(tree: &Tree, body: NodeId) -> Option<NodeId> {
    let ast = tree.ast;
    let is_loop = |&node: &NodeId| {
        matches!(ast[node].kind, NodeKind::For | NodeKind::RangeFor)
            || tree.site_of(node).is_some_and(|site| {
                site.directive.association() == Association::Loop
                    && site.directive.leaves.iter().all(|leaf| leaf.transforms_loops())
            })
    };
    let body = tree.unbraced(body);
    if ast[body].kind != NodeKind::Compound {
        return Some(body).filter(is_loop);
    }
    let loops: Vec<NodeId> =
        ast[body].children.iter().map(|&it| tree.unbraced(it)).filter(is_loop).collect();
    loops.first().copied().filter(|_| loops.len() == 1)
}

pub fn range_parts(tree: &Tree, id: NodeId) -> Option<Range> {
    let ast = tree.ast;
    let &[declaration, range, body] = &ast[id].children[..] else { return None };
    // Clang initializes the variable from an iterator of its own.
    let mut named = ast.descendants(declaration).filter_map(|node| ast.variable(node));
    let iterator = named.find(|&it| ast[it].name.starts_with("__begin"))?;
    Some(Range { declaration, range, body, iterator: ast[iterator].ty })
}

/// Whether a loop runs over a variable whose elements are the same on every pass.
pub fn has_fixed_range(tree: &Tree, id: NodeId) -> bool {
    let ast = tree.ast;
    range_parts(tree, id).is_some_and(|Range { range, .. }| {
        let is_array = match *ast.shape(range) {
            Shape::Record(class) => tree.is_library_class(class),
            ref shape => matches!(shape, Shape::Array(..)),
        };
        is_array && uses::named(ast, ast.bare(range)).is_some()
    })
}
