//! C++'s loops over iterators and ranges. Each becomes a loop over an index, whose body starts by
//! declaring the user's variable.

use rex_ir::omp::{ClauseKind, Leaf};
use rex_ir::{
    Access, Code, Diagnostic, Expr, ExprKind, Fragment, LoopControl, LoopTest, Meaning, Piece,
    Pieces, Stmt, StmtKind, Symbol, SymbolId, Type, Use, pieces,
};

use crate::ast::{DeclId, DeclKind, Length, NodeId, NodeKind, Shape, Tokens, TypeId, Unary};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::device::constructs::loops::{Header, Opening, Step};
use crate::device::{Builder, Outcome};

/// A range-based `for`, taken apart.
struct Range {
    declaration: NodeId,
    range: NodeId,
    body: NodeId,
    iterator: TypeId,
}

impl Builder<'_> {
    /// `None` for any other loop.
    pub fn indexed_loop(&mut self, id: NodeId) -> Outcome<Option<Opening>> {
        let ast = self.ast;
        if ast[id].kind == NodeKind::RangeFor {
            return self.range_loop(id).map(Some);
        }
        let Some(header) = self.header(id).filter(|_| self.cxx) else { return Ok(None) };
        let variable = header.start.and_then(|start| match ast.parts(start) {
            (NodeKind::Declarations, &[only]) => ast[only].decl,
            (NodeKind::Call, &[target, ..]) => ast.variable(target),
            (NodeKind::Assign(None), &[target, _]) => ast.variable(target),
            _ => None,
        });
        let variable = variable.filter(|&it| ast.layout(ast.referent(ast[it].ty)).is_some());
        variable.map(|variable| self.iterator_loop(id, &header, variable)).transpose()
    }

    /// The outermost expression under `node` that has just these tokens.
    fn expression_with(&self, node: NodeId, tokens: Tokens) -> Option<NodeId> {
        let ast = self.ast;
        ast.descendants(node).find(|&it| ast[it].kind.is_expression() && ast[it].tokens == tokens)
    }

    /// What follows some words at the start of an expression. Operators of classes are calls,
    /// with copies and conversions among their operands, so their tokens say more than their tree.
    fn after(&self, node: NodeId, words: &[&str]) -> Option<NodeId> {
        let tokens = &self.ast[node].tokens;
        let starts = words.iter().zip(tokens.clone()).all(|(word, at)| self.text.is(at, word));
        self.expression_with(node, tokens.start + words.len()..tokens.end).filter(|_| starts)
    }

    /// What stands between the first `skipped` tokens of an expression and some words at its end.
    fn before(&self, node: NodeId, skipped: usize, words: &[&str]) -> Option<NodeId> {
        let tokens = &self.ast[node].tokens;
        let end = tokens.end.checked_sub(words.len())?;
        let ends = words.iter().zip(end..).all(|(word, at)| self.text.is(at, word));
        self.expression_with(node, tokens.start + skipped..end).filter(|_| ends)
    }

    fn iterator_test(&self, test: NodeId, name: &str) -> Option<(LoopTest, NodeId)> {
        use LoopTest::*;
        let forms = [
            ("<", Less, Greater),
            ("<=", LessEqual, GreaterEqual),
            (">", Greater, Less),
            (">=", GreaterEqual, LessEqual),
            ("!=", NotEqual, NotEqual),
        ];
        forms.into_iter().find_map(|(sign, forward, backward)| {
            let limit = self.after(test, &[name, sign]).map(|it| (forward, it));
            limit.or_else(|| Some((backward, self.before(test, 0, &[sign, name])?)))
        })
    }

    fn iterator_step(&self, advance: NodeId, name: &str) -> Option<Step> {
        let tokens = &self.ast[advance].tokens;
        let starts = |first, second| {
            self.text.is(tokens.start, first) && self.text.is(tokens.start + 1, second)
        };
        let is = |sign| tokens.len() == 2 && (starts(name, sign) || starts(sign, name));
        if is("++") || is("--") {
            return Some(Step::By(if is("++") { 1 } else { -1 }));
        }
        let amount = |update, sign| {
            self.after(advance, &[name, update])
                .or_else(|| self.after(advance, &[name, "=", name, sign]))
        };
        let leading = || self.before(advance, 2, &["+", name]).filter(|_| starts(name, "="));
        let added = amount("+=", "+").or_else(leading).map(Step::Add);
        added.or_else(|| amount("-=", "-").map(Step::Subtract))
    }

    fn iterator_loop(&mut self, id: NodeId, header: &Header, variable: DeclId) -> Outcome<Opening> {
        let (ast, at, span) = (self.ast, self.ast[id].tokens.start, self.span(id));
        let (name, ty) = (&ast[variable].name, ast.referent(ast[variable].ty));
        let declaration = ast[variable].nodes.first().copied();
        let declaration = declaration.filter(|&it| ast[id].tokens.contains(&ast[it].tokens.start));
        let is_fixed = |&part: &NodeId| !self.names(part, variable);
        let first = match declaration {
            Some(declaration) => self.initializer(declaration),
            None => header.start.and_then(|start| self.after(start, &[name, "="])),
        };
        let test = header.test.and_then(|test| self.iterator_test(test, name));
        let step = header.advance.and_then(|advance| self.iterator_step(advance, name));
        let step = step.filter(|step| {
            step.amount().is_none_or(|it| ast.shape(it).is_integer() && is_fixed(&it))
        });
        let (Some(first), Some((test, limit)), Some(step)) =
            (first.filter(is_fixed), test.filter(|test| is_fixed(&test.1)), step)
        else {
            let message = "this loop is not in OpenMP's canonical form";
            return Err(Diagnostic::error(Code::Structure, span, message)
                .help("write it as `for (it = first; it != limit; ++it)`"));
        };
        if declaration.is_none() && self.outlives_loop(variable) {
            let message =
                format!("rex cannot give the iterator `{name}` its value after this loop");
            return Err(self.unsupported(at, message).help("declare it in the loop's header"));
        }

        let mut start = match declaration {
            Some(declaration) => self.initial_text(declaration, first, Context::COPIED)?,
            None => self.fragment(self.balanced(first), &[first], Context::COPIED)?,
        };
        let is_plain = ast.same_type(ast[ast.written(first)].ty, ty)
            && !self.text.is(ast[first].tokens.start, "{");
        if !is_plain {
            start.text = pieces![self.type_name(ty, at)?, "(", start.text, ")"];
        }
        merge(&mut start, self.random_access(ty, at)?);
        let mut distance = self.fragment(self.balanced(limit), &[limit], Context::COPIED)?;
        distance.text = difference(&distance.text, &start.text);
        merge(&mut distance, start.clone());
        let host = |node| self.unedited(self.balanced(node));
        let spelling = (is_plain && !self.text.is(ast[first].tokens.start, name))
            .then(|| difference(&host(limit), &host(first)).to_string());
        let limit = Expr { spelling, ..Expr::new(ExprKind::from(distance), Type::LONG, span) };

        let step = self.step(step, span)?;
        let control = self.index_control(name, test, limit, step);
        start.text =
            pieces!["rex::advanced(", start.text, ", ", self.symbol_name(control.variable), ")"];
        let binding = self.bind_element(variable, start, control.variable, id)?;
        Ok(Opening { control, bindings: vec![binding], body: header.body })
    }

    /// Whether a construct hands on the last value of a loop variable that is declared outside it.
    fn outlives_loop(&self, variable: DeclId) -> bool {
        let is_listed = self.sites_in(&self.scope.tokens).iter().any(|site| {
            let kinds = [ClauseKind::Lastprivate, ClauseKind::Linear].into_iter();
            let mut items = kinds.flat_map(|kind| site.directive.items(kind));
            items.any(|item| self.item_root(site, item) == Some(variable))
        });
        is_listed || matches!(self.scope.constructs.last(), Some(Leaf::Simd | Leaf::Loop))
    }

    fn range_parts(&self, id: NodeId) -> Option<Range> {
        let ast = self.ast;
        let &[declaration, range, body] = &ast[id].children[..] else { return None };
        // Clang initializes the variable from an iterator of its own.
        let mut named = ast.descendants(declaration).filter_map(|node| ast.variable(node));
        let iterator = named.find(|&it| ast[it].name.starts_with("__begin"))?;
        Some(Range { declaration, range, body, iterator: ast[iterator].ty })
    }

    /// Whether a loop runs over a variable whose elements are the same on every pass.
    pub fn has_fixed_range(&self, id: NodeId) -> bool {
        let ast = self.ast;
        self.range_parts(id).is_some_and(|Range { range, .. }| {
            let is_array = match *ast.shape(range) {
                Shape::Record(class) => self.is_library_class(class),
                ref shape => matches!(shape, Shape::Array(..)),
            };
            is_array && uses::named(ast, ast.bare(range)).is_some()
        })
    }

    fn range_loop(&mut self, id: NodeId) -> Outcome<Opening> {
        let (ast, at, span) = (self.ast, self.ast[id].tokens.start, self.span(id));
        let changes = |node: NodeId| {
            matches!(ast[node].kind, NodeKind::Assign(_) | NodeKind::Unary(Unary::Step { .. }))
        };
        let parts = self.range_parts(id).filter(|parts| {
            ast.declares(parts.declaration) == Some(DeclKind::Variable)
                && ast[parts.declaration].tokens.start == at + 2
                && !ast.descendants(parts.range).any(changes)
        });
        let variable = parts.as_ref().and_then(|parts| ast[parts.declaration].decl);
        let (Some(parts), Some(variable)) = (parts, variable) else {
            return Err(self
                .unsupported(at, "rex cannot number the iterations of this range-based `for`")
                .help("declare one plain variable in it, over a range without side effects"));
        };
        // The range is named again inside the loop, where the variable is in scope.
        let name = &ast[variable].name;
        let is_hidden =
            |node: NodeId| uses::named(ast, node).is_some_and(|it| ast[it].name == *name);
        if ast.descendants(parts.range).any(is_hidden) {
            let message = format!("this loop's variable hides the `{name}` of its range");
            return Err(self.unsupported(at, message).help("rename the variable"));
        }
        let is_reference = matches!(ast[ast[variable].ty].shape, Shape::Reference(_));
        if is_reference && self.is_temporary(parts.range) && self.owns_elements(&parts) {
            let message = "rex cannot share out references into a temporary range";
            return Err(self.unsupported(at, message).help("give the range a name"));
        }
        let tokens = self.balanced(parts.range);
        let mut element = self.fragment(tokens.clone(), &[parts.range], Context::ESCAPES)?;
        merge(&mut element, self.range_operations(id)?);
        let (device, host) = (operand(&element.text), operand(&self.unedited(tokens)));
        let is_member = self.has_member(ast[parts.range].ty, "begin");
        let end = |word: &str, range: &Pieces| match is_member {
            true => pieces![range, ".", word, "()"],
            false => pieces![word, "(", range, ")"],
        };
        let (limit, start) = match *ast.shape(parts.range) {
            Shape::Array(_, Length::Constant(count)) => {
                (Expr::integer(count.into(), Type::LONG, span), None)
            }
            _ => {
                merge(&mut element, self.random_access(parts.iterator, at)?);
                let count = |range| difference(&end("end", range), &end("begin", range));
                let kind = ExprKind::from(Fragment { text: count(&device), ..element.clone() });
                let spelling = Some(count(&host).to_string());
                (
                    Expr { spelling, ..Expr::new(kind, Type::LONG, span) },
                    Some(end("begin", &device)),
                )
            }
        };
        let step = Expr::integer(1, Type::INT, span);
        let control = self.index_control(&ast[variable].name, LoopTest::Less, limit, step);
        let index = self.symbol_name(control.variable);
        element.text = match start {
            Some(start) => pieces!["*rex::advanced(", start, ", ", index, ")"],
            None => pieces![device, "[", index, "]"],
        };
        let binding = self.bind_element(variable, element, control.variable, id)?;
        Ok(Opening { control, bindings: vec![binding], body: parts.body })
    }

    fn is_temporary(&self, range: NodeId) -> bool {
        let ast = self.ast;
        let is_made = |node: NodeId| {
            matches!(ast[node].kind, NodeKind::Call | NodeKind::Braces)
                && ast.layout(ast[node].ty).is_some()
                && !ast.returns_reference(node)
        };
        ast.descendants(range).any(is_made)
    }

    /// A view of elements that are elsewhere has no array and no destructor, and has a pointer if
    /// its iterator has one.
    fn owns_elements(&self, &Range { range, iterator, .. }: &Range) -> bool {
        let ast = self.ast;
        if ast.holds_pointers(iterator) && !ast.holds_pointers(ast[range].ty) {
            return true;
        }
        let mut open = vec![ast[range].ty];
        while let Some(ty) = open.pop() {
            if matches!(ast[ty].shape, Shape::Array(..)) {
                return true;
            }
            let Some(layout) = ast.layout(ty) else { continue };
            if layout.methods.iter().any(|&it| ast[it].name.starts_with('~') && self.is_written(it))
            {
                return true;
            }
            open.extend(layout.fields.iter().map(|&field| ast[field].ty));
            open.extend(layout.bases.iter().map(|base| base.0));
        }
        false
    }

    fn symbol_name(&self, symbol: SymbolId) -> Piece {
        Piece::Part(Meaning::Name(symbol), self.unit[symbol].name.as_str().into())
    }

    fn index_control(
        &mut self,
        name: &str,
        test: LoopTest,
        limit: Expr,
        step: Expr,
    ) -> LoopControl {
        let span = limit.span;
        let index = Symbol::local(format!("rex_{name}_index"), Type::LONG, span);
        let (variable, first) = (self.unit.add_symbol(index), Expr::integer(0, Type::LONG, span));
        LoopControl { variable, declares: true, first, test, limit, step }
    }

    fn bind_element(
        &mut self,
        variable: DeclId,
        mut value: Fragment,
        index: SymbolId,
        id: NodeId,
    ) -> Outcome<Stmt> {
        let (ast, at, span) = (self.ast, self.ast[id].tokens.start, self.span(id));
        let mut draft = Draft::default();
        self.need_lifetime(ast[variable].ty, at, &mut draft)?;
        merge(&mut value, draft.summary);
        value.uses.push(Use { symbol: index, access: Access::Read, pointee: Access::None, span });
        let symbol = self.device_symbol(variable, at)?;
        let value = Expr::new(ExprKind::from(value), self.unit[symbol].ty.clone(), span);
        let is_alias = ast[id].kind == NodeKind::RangeFor
            && matches!(ast[ast[variable].ty].shape, Shape::Reference(_));
        let kind = match is_alias {
            true => StmtKind::Associate { symbol, target: value },
            false => StmtKind::Declare { symbol, initializer: Some(value), constant: false },
        };
        Ok(Stmt::new(kind, span))
    }

    /// Sees to the calls that a range-based `for` makes without naming them.
    pub fn range_operations(&mut self, id: NodeId) -> Outcome<Fragment> {
        let (ast, mut draft) = (self.ast, Draft::default());
        let Some(parts) = self.range_parts(id) else { return Ok(draft.summary) };
        let at = ast[id].tokens.start;
        for name in ["begin", "end"] {
            self.need_operation(ast[parts.range].ty, name, false, at, &mut draft)?;
        }
        for name in ["operator!=", "operator==", "operator++"] {
            self.need_operation(parts.iterator, name, false, at, &mut draft)?;
        }
        self.need_lifetime(parts.iterator, at, &mut draft)?;
        let calls = ast.descendants(parts.declaration).filter(|&it| ast[it].kind == NodeKind::Call);
        for callee in calls.filter_map(|it| ast[it].decl).filter(|&it| ast[it].at.is_some()) {
            self.need_callee(callee, at, &mut draft)?;
        }
        Ok(draft.summary)
    }

    /// Sees to the operators by which iterations are counted and found.
    fn random_access(&mut self, iterator: TypeId, at: usize) -> Outcome<Fragment> {
        let mut draft = Draft::default();
        self.need_type(iterator, at)?;
        self.need_lifetime(iterator, at, &mut draft)?;
        let is_pointer = matches!(self.ast[iterator].shape, Shape::Pointer(_));
        for name in ["operator+=", "operator-"].into_iter().filter(|_| !is_pointer) {
            if !self.need_operation(iterator, name, true, at, &mut draft)? {
                let message = format!("the iterator of this loop has no `{name}`");
                return Err(self
                    .error(Code::Structure, at, message)
                    .help("a loop that is shared out needs a random-access iterator"));
            }
        }
        Ok(draft.summary)
    }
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
