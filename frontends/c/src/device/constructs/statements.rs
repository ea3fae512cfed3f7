//! Statements. They stay text, except where lowering must see their structure.

use rex_ir::omp::Leaf;
use rex_ir::{Expr, ExprKind, Fragment, Stmt, StmtKind, Type, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::Context;
use crate::device::{Builder, Outcome};

impl Builder<'_> {
    pub fn function_body(&mut self, body: NodeId) -> Outcome<Vec<Stmt>> {
        self.check_readable(&self.ast[body].tokens)?;
        self.scope.constructs = vec![Leaf::Target];
        self.body(body)
    }

    /// The statement under a construct or function, without its braces.
    pub fn body(&mut self, statement: NodeId) -> Outcome<Vec<Stmt>> {
        self.contents(statement, self.holds_directive(statement))
    }

    /// The same for a statement under a structured one.
    pub fn branch(&mut self, statement: NodeId) -> Outcome<Vec<Stmt>> {
        self.contents(statement, self.needs_structure(statement))
    }

    fn contents(&mut self, statement: NodeId, split: bool) -> Outcome<Vec<Stmt>> {
        let node = &self.ast[statement];
        if node.kind != NodeKind::Compound {
            return self.sequence(&[statement], split);
        }
        let mut statements = self.sequence(&node.children, split)?;
        if split {
            self.release_rows(statement, &mut statements);
        }
        self.comments(node.tokens.end.saturating_sub(1), &mut statements);
        Ok(statements)
    }

    pub fn sequence(&mut self, nodes: &[NodeId], split: bool) -> Outcome<Vec<Stmt>> {
        let mut statements = Vec::new();
        let mut start = 0;
        for (index, &node) in nodes.iter().enumerate().filter(|_| split) {
            if self.ast[node].kind == NodeKind::Declarations || self.needs_structure(node) {
                self.plain(&nodes[start..index], false, &mut statements)?;
                self.comments(self.ast[node].tokens.start, &mut statements);
                self.structured(node, &mut statements)?;
                start = index + 1;
            }
        }
        self.plain(&nodes[start..], !split, &mut statements)?;
        Ok(statements)
    }

    pub fn comments(&self, at: usize, statements: &mut Vec<Stmt>) {
        let span = self.text.span(&(at..at + 1));
        let lines = self.text.comments(at).into_iter();
        statements.extend(lines.map(|line| Stmt::new(StmtKind::Comment(line), span)));
    }

    /// If they are not a `whole` block, directives stand beside them.
    fn plain(&mut self, nodes: &[NodeId], whole: bool, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let (Some(&first), Some(&last)) = (nodes.first(), nodes.last()) else { return Ok(()) };
        let tokens = self.statement_tokens(first).start..self.statement_tokens(last).end;
        self.comments(tokens.start, statements);
        let outer = std::mem::replace(&mut self.scope.literals, whole.then(Vec::new));
        let fragment = self.draft(tokens.clone(), nodes, Context::TESTED).and_then(|mut draft| {
            self.mark_loads(nodes, &mut draft);
            self.finish(draft)
        });
        let (mut fragment, literals) =
            (fragment?, std::mem::replace(&mut self.scope.literals, outer));
        let hint = self.text.unroll_hint(tokens.start).map(|hint| format!("{hint}\n"));
        fragment.text =
            pieces![literals.unwrap_or_default().concat(), hint.unwrap_or_default(), fragment.text];
        statements.push(Stmt::new(StmtKind::Text(fragment), self.text.span(&tokens)));
        Ok(())
    }

    fn structured(&mut self, id: NodeId, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let (ast, node, span) = (self.ast, &self.ast[id], self.span(id));
        if let Some(site) = self.site_of(id) {
            return self.nested_directive(site, id, statements);
        }
        if self.continues_probe(id) {
            return Ok(());
        }
        let is_expression = |node: NodeId| ast[node].kind.is_expression();
        let kind = match (node.kind, &node.children[..]) {
            (NodeKind::Declarations, declarations) if !self.holds_directive(id) => {
                return declarations.iter().try_for_each(|&it| self.declaration(it, statements));
            }
            (NodeKind::Compound, _) => StmtKind::Block(self.branch(id)?),
            (NodeKind::If, &[condition, then, ref otherwise @ ..])
                if self.has_plain_condition(id) =>
            {
                StmtKind::If {
                    condition: self.condition(condition)?,
                    then: self.branch(then)?,
                    otherwise: otherwise.first().map_or(Ok(Vec::new()), |&it| self.branch(it))?,
                }
            }
            (NodeKind::For, _) => self.sequential_for(id)?,
            (NodeKind::RangeFor, _) if self.has_fixed_range(id) => self.sequential_for(id)?,
            (NodeKind::While, &[condition, body]) | (NodeKind::Do, &[body, condition])
                if is_expression(condition) =>
            {
                StmtKind::While {
                    condition: Some(self.condition(condition)?),
                    test_first: node.kind == NodeKind::While,
                    advance: None,
                    body: self.in_loop(|this| this.branch(body))?,
                }
            }
            (NodeKind::Switch, _) if self.has_plain_condition(id) => {
                return self.switch(id, statements);
            }
            (NodeKind::Label, &[inner]) => {
                statements.push(Stmt::new(StmtKind::Label(self.device_word(self.label(id))), span));
                statements.append(&mut self.sequence(&[inner], true)?);
                return Ok(());
            }
            (NodeKind::Goto, _) => StmtKind::Goto(self.device_word(self.label(id))),
            (NodeKind::Break, _) => {
                self.scope.switch_end.clone().map_or(StmtKind::Break, StmtKind::Goto)
            }
            (NodeKind::Continue, _) => StmtKind::Continue,
            (NodeKind::Return, []) => StmtKind::Return(None),
            (NodeKind::Return, &[value]) => {
                StmtKind::Return(Some(self.expression(value, Context::ESCAPES)?))
            }
            _ => {
                let message = "rex cannot translate a directive or a jump inside this statement";
                return Err(self
                    .unsupported(node.tokens.start, message)
                    .help("use a plain `if`, `for` or `while`"));
            }
        };
        statements.push(Stmt::new(kind, span));
        Ok(())
    }

    /// Whether the parentheses of an `if` or `switch` hold one expression and nothing else.
    pub fn has_plain_condition(&self, statement: NodeId) -> bool {
        self.ast[statement].children.first().is_some_and(|&first| {
            let (tokens, start) = (self.balanced(first), self.ast[statement].tokens.start);
            self.ast[first].kind.is_expression()
                && self.text.is(tokens.end, ")")
                && tokens.start == start + 2 + usize::from(self.text.is(start + 1, "constexpr"))
        })
    }

    pub fn condition(&mut self, node: NodeId) -> Outcome<Expr> {
        self.expression(node, Context::TESTED)
    }

    pub fn in_loop<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.switch_end.take();
        let built = build(self);
        self.scope.switch_end = outer;
        built
    }

    pub fn declaration(&mut self, id: NodeId, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let (ast, span) = (self.ast, self.span(id));
        let Some(decl) = ast[id].decl else { return Ok(()) };
        let kinds = match ast[decl].kind {
            DeclKind::Variable if self.is_variable_array(decl) => self.shared_rows(id, decl)?,
            DeclKind::Variable if !ast[decl].external => vec![self.variable(id, decl)?],
            DeclKind::Variable | DeclKind::Function => Vec::new(),
            DeclKind::Typedef | DeclKind::Record | DeclKind::Enum => self.moved_type(id, decl)?,
            DeclKind::UsingDirective | DeclKind::Using => {
                vec![StmtKind::Definition(pieces![self.unedited(ast[id].tokens.clone()), ";"])]
            }
            _ => {
                let text = self.fragment(ast[id].tokens.clone(), &[id], Context::TESTED)?.text;
                vec![StmtKind::Definition(pieces![text, ";"])]
            }
        };
        // `typedef struct s { … } s;` declares its name twice.
        let last = statements
            .last()
            .map(|it| it.kind.clone())
            .filter(|it| matches!(it, StmtKind::Definition(_)));
        let kinds = kinds.into_iter().filter(|kind| Some(kind) != last.as_ref());
        statements.extend(kinds.map(|kind| Stmt::new(kind, span)));
        Ok(())
    }

    /// A variable may move to the top of its kernel, so its type moves out of the kernel.
    fn moved_type(&mut self, id: NodeId, decl: DeclId) -> Outcome<Vec<StmtKind>> {
        let ast = self.ast;
        self.need(decl, ast[id].tokens.start)?;
        let is_visible = |&it: &NodeId| {
            let is_constant = ast.declares(it) == Some(DeclKind::Enumerator);
            self.is_lifted(it) || (is_constant && (!self.cxx || ast[id].children.contains(&it)))
        };
        let inner = ast.descendants(id).skip(1).filter(is_visible).filter_map(|it| ast[it].decl);
        let mut definitions = Vec::new();
        for name in Vec::from_iter(inner.chain([decl])) {
            let definition =
                StmtKind::Definition(format!("using {};", self.qualified_name(name)).into());
            if !definitions.contains(&definition) {
                definitions.push(definition);
            }
        }
        Ok(definitions)
    }

    fn variable(&mut self, id: NodeId, decl: DeclId) -> Outcome<StmtKind> {
        let (ast, at) = (self.ast, self.ast[decl].at.unwrap_or_default());
        let (name, ty) = (&ast[decl].name, &ast[ast[decl].ty]);
        if ast[decl].is_static && !ty.is_const {
            let message =
                format!("rex cannot translate the static variable `{name}` among directives");
            return Err(self
                .unsupported(at, message)
                .help("move it to file scope, in `declare target`"));
        }
        if self.closure(ast[decl].ty).is_some() {
            return self.lambda_variable(id, decl);
        }

        self.need_lifetime(ast[decl].ty, at, &mut Draft::default())?;
        let symbol = self.device_symbol(decl, at)?;
        self.unit.symbols[symbol.index()].storage = rex_ir::Storage::Automatic;
        let is_reference = matches!(ty.shape, Shape::Reference(_));
        let context = if is_reference { Context::ESCAPES } else { Context::COPIED };
        let initializer = match self.initializer(id).filter(|_| ast[id].tokens.end > at + 1) {
            Some(value) if ast[value].tokens.end > at + 1 => {
                let kind = ExprKind::from(self.initial_text(id, value, context)?);
                Some(Expr::new(kind, self.unit[symbol].ty.clone(), self.span(value)))
            }
            _ => None,
        };
        Ok(match initializer {
            Some(target) if is_reference => StmtKind::Associate { symbol, target },
            initializer => {
                let is_number =
                    matches!(self.unit[symbol].ty, Type::Integer { .. } | Type::Real { .. });
                let is_fixed =
                    ty.is_const && is_number && initializer.as_ref().is_some_and(is_self_contained);
                let constant = self.is_constant(decl) || is_fixed;
                StmtKind::Declare { symbol, initializer, constant }
            }
        })
    }

    /// A variable's initializer, in a form that can follow `=`.
    pub fn initial_text(
        &mut self,
        declaration: NodeId,
        value: NodeId,
        context: Context,
    ) -> Outcome<Fragment> {
        let (ast, mut tokens) = (self.ast, self.balanced(value));
        let decl = ast[declaration].decl;
        let name = decl.and_then(|decl| {
            tokens
                .clone()
                .next()
                .filter(|&at| self.text.is(at, &ast[decl].name) && !self.text.is(at - 1, "="))
        });
        // The call of a constructor, as in `T x(1, 2)`, starts at the variable's name.
        let Some(name) = name.filter(|_| self.cxx && ast.parts(value).0 == NodeKind::Call) else {
            return self.fragment(tokens, &[value], context);
        };
        let assigns = self.text.is(name + 1, "=");
        tokens.start = (name + 1 + usize::from(assigns)).min(tokens.end);
        let mut fragment = self.fragment(tokens.clone(), &[value], context)?;
        if !assigns {
            let arguments = if tokens.is_empty() { "()".into() } else { fragment.text };
            fragment.text = pieces![self.type_name(ast[value].ty, name)?, arguments];
        }
        Ok(fragment)
    }
}

fn is_self_contained(value: &Expr) -> bool {
    let ExprKind::Text(text) = &value.kind else { return false };
    text.uses.is_empty() && text.calls.is_empty() && text.api_calls.is_empty() && !text.has_effects
}
