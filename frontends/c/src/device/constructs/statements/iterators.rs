//! C++'s loops over iterators and ranges. Each becomes a loop over an index, whose body starts by
//! declaring the user's variable.

use rex_ir::directives::{ClauseKind, Leaf};
use rex_ir::{
    Access, Code, Diagnostic, Expr, ExprKind, Fragment, LoopControl, LoopTest, Meaning, Piece,
    Pieces, Stmt, StmtKind, Symbol, SymbolId, Type, Use, pieces,
};

use super::loops::{self, Opening};
use crate::ast::{DeclId, DeclKind, Length, NodeId, NodeKind, Shape, Tokens, TypeId, Unary};
use crate::device::Outcome;
use crate::device::adapt::cxx::implied;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::loop_forms::{self, Header, Range, Step};
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::scope::Scope;
use crate::device::tables::Tables;

/// `None` for any other loop.
pub fn indexed_loop(adapter: &mut Adapter, id: NodeId) -> Outcome<Option<Opening>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    if ast[id].kind == NodeKind::RangeFor {
        return range_loop(adapter, id).map(Some);
    }
    let Some(header) = loop_forms::header(tree, id).filter(|_| tree.cxx) else { return Ok(None) };
    let variable = header.start.and_then(|start| match ast.parts(start) {
        (NodeKind::Declarations, &[only]) => ast[only].decl,
        (NodeKind::Call, &[target, ..]) => ast.variable(target),
        (NodeKind::Assign(None), &[target, _]) => ast.variable(target),
        _ => None,
    });
    let variable = variable.filter(|&it| ast.layout(ast.referent(ast[it].ty)).is_some());
    variable.map(|variable| iterator_loop(adapter, id, &header, variable)).transpose()
}

/// The outermost expression under `node` that has just these tokens.
fn expression_with(tree: &Tree, node: NodeId, tokens: Tokens) -> Option<NodeId> {
    let ast = tree.ast;
    ast.descendants(node).find(|&it| ast[it].kind.is_expression() && ast[it].tokens == tokens)
}

/// What follows some words at the start of an expression. Operators of classes are calls,
/// with copies and conversions among their operands, so their tokens say more than their tree.
fn after(tree: &Tree, node: NodeId, words: &[&str]) -> Option<NodeId> {
    let tokens = &tree.ast[node].tokens;
    let starts = words.iter().zip(tokens.clone()).all(|(word, at)| tree.is(at, word));
    expression_with(tree, node, tokens.start + words.len()..tokens.end).filter(|_| starts)
}

/// What stands between the first `skipped` tokens of an expression and some words at its end.
fn before(tree: &Tree, node: NodeId, skipped: usize, words: &[&str]) -> Option<NodeId> {
    let tokens = &tree.ast[node].tokens;
    let end = tokens.end.checked_sub(words.len())?;
    let ends = words.iter().zip(end..).all(|(word, at)| tree.is(at, word));
    expression_with(tree, node, tokens.start + skipped..end).filter(|_| ends)
}

fn iterator_test(tree: &Tree, test: NodeId, name: &str) -> Option<(LoopTest, NodeId)> {
    use LoopTest::*;
    let forms = [
        ("<", Less, Greater),
        ("<=", LessEqual, GreaterEqual),
        (">", Greater, Less),
        (">=", GreaterEqual, LessEqual),
        ("!=", NotEqual, NotEqual),
    ];
    forms.into_iter().find_map(|(sign, forward, backward)| {
        let limit = after(tree, test, &[name, sign]).map(|it| (forward, it));
        limit.or_else(|| Some((backward, before(tree, test, 0, &[sign, name])?)))
    })
}

fn iterator_step(tree: &Tree, advance: NodeId, name: &str) -> Option<Step> {
    let tokens = &tree.ast[advance].tokens;
    let starts = |first, second| tree.is(tokens.start, first) && tree.is(tokens.start + 1, second);
    let is = |sign| tokens.len() == 2 && (starts(name, sign) || starts(sign, name));
    if is("++") || is("--") {
        return Some(Step::By(if is("++") { 1 } else { -1 }));
    }
    let amount = |update, sign| {
        after(tree, advance, &[name, update])
            .or_else(|| after(tree, advance, &[name, "=", name, sign]))
    };
    let leading = || before(tree, advance, 2, &["+", name]).filter(|_| starts(name, "="));
    let added = amount("+=", "+").or_else(leading).map(Step::Add);
    added.or_else(|| amount("-=", "-").map(Step::Subtract))
}

fn iterator_loop(
    adapter: &mut Adapter,
    id: NodeId,
    header: &Header,
    variable: DeclId,
) -> Outcome<Opening> {
    let tree = adapter.tree;
    let (ast, at, span) = (tree.ast, tree.ast[id].tokens.start, tree.span(id));
    let (name, ty) = (&ast[variable].name, ast.referent(ast[variable].ty));
    let declaration = ast[variable].nodes.first().copied();
    let declaration = declaration.filter(|&it| ast[id].tokens.contains(&ast[it].tokens.start));
    let is_fixed = |&part: &NodeId| !loop_forms::names(tree, part, variable);
    let first = match declaration {
        Some(declaration) => tree.initializer(declaration),
        None => header.start.and_then(|start| after(tree, start, &[name, "="])),
    };
    let test = header.test.and_then(|test| iterator_test(tree, test, name));
    let step = header.advance.and_then(|advance| iterator_step(tree, advance, name));
    let step = step
        .filter(|step| step.amount().is_none_or(|it| ast.shape(it).is_integer() && is_fixed(&it)));
    let (Some(first), Some((test, limit)), Some(step)) =
        (first.filter(is_fixed), test.filter(|test| is_fixed(&test.1)), step)
    else {
        let message = loop_forms::not_canonical(tree);
        return Err(Diagnostic::error(Code::Structure, span, message)
            .help("write it as `for (it = first; it != limit; ++it)`"));
    };
    if declaration.is_none() && outlives_loop(tree, adapter.scope, variable) {
        let message = format!("rex cannot give the iterator `{name}` its value after this loop");
        return Err(tree.unsupported(at, message).help("declare it in the loop's header"));
    }

    let mut start = match declaration {
        Some(declaration) => adapter.initial_text(declaration, first, Context::COPIED)?,
        None => adapter.fragment(tree.balanced(first), &[first], Context::COPIED)?,
    };
    let is_plain =
        ast.same_type(ast[ast.written(first)].ty, ty) && !tree.is(ast[first].tokens.start, "{");
    if !is_plain {
        start.text = pieces![adapter.reach().type_name(ty, at)?, "(", start.text, ")"];
    }
    merge(&mut start, random_access(adapter, ty, at)?);
    let mut distance = adapter.fragment(tree.balanced(limit), &[limit], Context::COPIED)?;
    distance.text = difference(&distance.text, &start.text);
    merge(&mut distance, start.clone());
    let host = |node| tree.unedited(tree.balanced(node));
    let spelling = (is_plain && !tree.is(ast[first].tokens.start, name))
        .then(|| difference(&host(limit), &host(first)).to_string());
    let limit = Expr { spelling, ..Expr::new(ExprKind::from(distance), Type::LONG, span) };

    let step = loops::step(adapter, step, span)?;
    let control = index_control(adapter.tables, name, test, limit, step);
    start.text = pieces![
        "rex::advanced(",
        start.text,
        ", ",
        symbol_name(adapter.tables, control.variable),
        ")"
    ];
    let binding = bind_element(adapter, variable, start, control.variable, id)?;
    Ok(Opening { control, bindings: vec![binding], body: header.body })
}

/// Whether a construct hands on the last value of a loop variable that is declared outside it.
fn outlives_loop(tree: &Tree, scope: &Scope, variable: DeclId) -> bool {
    let is_listed = tree.sites_in(&scope.tokens).iter().any(|site| {
        let kinds = [ClauseKind::Lastprivate, ClauseKind::Linear].into_iter();
        let mut items = kinds.flat_map(|kind| site.directive.items(kind));
        items.any(|item| tree.item_root(site, item) == Some(variable))
    });
    is_listed || matches!(scope.constructs.last(), Some(Leaf::Simd | Leaf::Loop))
}

fn range_loop(adapter: &mut Adapter, id: NodeId) -> Outcome<Opening> {
    let tree = adapter.tree;
    let (ast, at, span) = (tree.ast, tree.ast[id].tokens.start, tree.span(id));
    let changes = |node: NodeId| {
        matches!(ast[node].kind, NodeKind::Assign(_) | NodeKind::Unary(Unary::Step { .. }))
    };
    let parts = loop_forms::range_parts(tree, id).filter(|parts| {
        ast.declares(parts.declaration) == Some(DeclKind::Variable)
            && ast[parts.declaration].tokens.start == at + 2
            && !ast.descendants(parts.range).any(changes)
    });
    let variable = parts.as_ref().and_then(|parts| ast[parts.declaration].decl);
    let (Some(parts), Some(variable)) = (parts, variable) else {
        return Err(tree
            .unsupported(at, "rex cannot number the iterations of this range-based `for`")
            .help("declare one plain variable in it, over a range without side effects"));
    };
    // The range is named again inside the loop, where the variable is in scope.
    let name = &ast[variable].name;
    let is_hidden = |node: NodeId| uses::named(ast, node).is_some_and(|it| ast[it].name == *name);
    if ast.descendants(parts.range).any(is_hidden) {
        let message = format!("this loop's variable hides the `{name}` of its range");
        return Err(tree.unsupported(at, message).help("rename the variable"));
    }
    let is_reference = matches!(ast[ast[variable].ty].shape, Shape::Reference(_));
    if is_reference && is_temporary(tree, parts.range) && owns_elements(tree, &parts) {
        let message = "rex cannot share out references into a temporary range";
        return Err(tree.unsupported(at, message).help("give the range a name"));
    }
    let tokens = tree.balanced(parts.range);
    let mut element = adapter.fragment(tokens.clone(), &[parts.range], Context::ESCAPES)?;
    merge(&mut element, implied::range_operations(adapter, id)?);
    let (device, host) = (operand(&element.text), operand(&tree.unedited(tokens)));
    let is_member = tree.has_member(ast[parts.range].ty, "begin");
    let end = |word: &str, range: &Pieces| match is_member {
        true => pieces![range, ".", word, "()"],
        false => pieces![word, "(", range, ")"],
    };
    let (limit, start) = match *ast.shape(parts.range) {
        Shape::Array(_, Length::Constant(count)) => {
            (Expr::integer(count.into(), Type::LONG, span), None)
        }
        _ => {
            merge(&mut element, random_access(adapter, parts.iterator, at)?);
            let count = |range| difference(&end("end", range), &end("begin", range));
            let kind = ExprKind::from(Fragment { text: count(&device), ..element.clone() });
            let spelling = Some(count(&host).to_string());
            (Expr { spelling, ..Expr::new(kind, Type::LONG, span) }, Some(end("begin", &device)))
        }
    };
    let step = Expr::integer(1, Type::INT, span);
    let control = index_control(adapter.tables, &ast[variable].name, LoopTest::Less, limit, step);
    let index = symbol_name(adapter.tables, control.variable);
    element.text = match start {
        Some(start) => pieces!["*rex::advanced(", start, ", ", index, ")"],
        None => pieces![device, "[", index, "]"],
    };
    let binding = bind_element(adapter, variable, element, control.variable, id)?;
    Ok(Opening { control, bindings: vec![binding], body: parts.body })
}

fn is_temporary(tree: &Tree, range: NodeId) -> bool {
    let ast = tree.ast;
    let is_made = |node: NodeId| {
        matches!(ast[node].kind, NodeKind::Call | NodeKind::Braces)
            && ast.layout(ast[node].ty).is_some()
            && !ast.returns_reference(node)
    };
    ast.descendants(range).any(is_made)
}

/// A view of elements that are elsewhere has no array and no destructor, and has a pointer if
/// its iterator has one.
fn owns_elements(tree: &Tree, &Range { range, iterator, .. }: &Range) -> bool {
    let ast = tree.ast;
    if ast.holds_pointers(iterator) && !ast.holds_pointers(ast[range].ty) {
        return true;
    }
    let mut open = vec![ast[range].ty];
    while let Some(ty) = open.pop() {
        if matches!(ast[ty].shape, Shape::Array(..)) {
            return true;
        }
        let Some(layout) = ast.layout(ty) else { continue };
        if layout.methods.iter().any(|&it| ast[it].name.starts_with('~') && tree.is_written(it)) {
            return true;
        }
        open.extend(layout.fields.iter().map(|&field| ast[field].ty));
        open.extend(layout.bases.iter().map(|base| base.0));
    }
    false
}

fn symbol_name(tables: &Tables, symbol: SymbolId) -> Piece {
    Piece::Part(Meaning::Name(symbol), tables.unit[symbol].name.as_str().into())
}

fn index_control(
    tables: &mut Tables,
    name: &str,
    test: LoopTest,
    limit: Expr,
    step: Expr,
) -> LoopControl {
    let span = limit.span;
    let index = Symbol::local(format!("rex_{name}_index"), Type::LONG, span);
    let (variable, first) = (tables.unit.add_symbol(index), Expr::integer(0, Type::LONG, span));
    LoopControl { variable, declares: true, first, test, limit, step }
}

fn bind_element(
    adapter: &mut Adapter,
    variable: DeclId,
    mut value: Fragment,
    index: SymbolId,
    id: NodeId,
) -> Outcome<Stmt> {
    let tree = adapter.tree;
    let (ast, at, span) = (tree.ast, tree.ast[id].tokens.start, tree.span(id));
    let mut draft = Draft::default();
    implied::need_lifetime(adapter, ast[variable].ty, at, &mut draft)?;
    merge(&mut value, draft.summary);
    value.uses.push(Use { symbol: index, access: Access::Read, pointee: Access::None, span });
    let symbol = adapter.device_symbol(variable, at)?;
    let value = Expr::new(ExprKind::from(value), adapter.tables.unit[symbol].ty.clone(), span);
    let is_alias = ast[id].kind == NodeKind::RangeFor
        && matches!(ast[ast[variable].ty].shape, Shape::Reference(_));
    let kind = match is_alias {
        true => StmtKind::Associate { symbol, target: value },
        false => StmtKind::Declare { symbol, initializer: Some(value), constant: false },
    };
    Ok(Stmt::new(kind, span))
}

/// Sees to the operators by which iterations are counted and found.
fn random_access(adapter: &mut Adapter, iterator: TypeId, at: usize) -> Outcome<Fragment> {
    let mut draft = Draft::default();
    adapter.reach().need_type(iterator, at)?;
    implied::need_lifetime(adapter, iterator, at, &mut draft)?;
    let is_pointer = matches!(adapter.tree.ast[iterator].shape, Shape::Pointer(_));
    for name in ["operator+=", "operator-"].into_iter().filter(|_| !is_pointer) {
        if !implied::need_operation(adapter, iterator, name, true, at, &mut draft)? {
            let message = format!("the iterator of this loop has no `{name}`");
            return Err(adapter
                .tree
                .error(Code::Structure, at, message)
                .help("a loop that is shared out needs a random-access iterator"));
        }
    }
    Ok(draft.summary)
}

fn merge(fragment: &mut Fragment, other: Fragment) {
    fragment.uses.extend(other.uses);
    fragment.calls.extend(other.calls);
    fragment.api_calls.extend(other.api_calls);
    fragment.has_effects |= other.has_effects;
    fragment.allocates |= other.allocates;
}

fn operand(pieces: &Pieces) -> Pieces {
    let text = pieces.to_string();
    let is_plain = |it: char| it.is_alphanumeric() || "_.()[]".contains(it);
    let is_postfix = text.chars().all(is_plain) && !text.starts_with('(');
    if is_postfix { pieces.clone() } else { pieces!["(", pieces, ")"] }
}

fn difference(limit: &Pieces, first: &Pieces) -> Pieces {
    pieces!["long(", operand(limit), " - ", operand(first), ")"]
}
