//! Statements. They stay text, except where lowering must see their structure.

pub mod iterators;
pub mod loops;
pub mod parts;
pub mod switches;
pub mod team_calls;
pub mod updates;
pub mod variables;

use rex_ir::directives::Leaf;
use rex_ir::{Expr, Stmt, StmtKind, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::accesses;
use crate::device::analysis::loop_forms;
use crate::device::analysis::uses::Context;
use crate::device::constructs::Statements;
use crate::device::queries::Tree;
use crate::device::scope::Scope;

impl Statements<'_, '_> {
    pub fn function_body(&mut self, body: NodeId) -> Outcome<Vec<Stmt>> {
        self.tree.check_readable(&self.tree.ast[body].tokens)?;
        self.adapter.scope.constructs = vec![Leaf::Target];
        let routine = self.routine(&self.tree.ast[body].tokens);
        Ok(routine.into_iter().chain(self.body(body)?).collect())
    }

    /// The statement under a construct or function, without its braces unless it needs them.
    pub fn body(&mut self, statement: NodeId) -> Outcome<Vec<Stmt>> {
        let (tree, outer) = (self.tree, self.seeks_team_calls);
        let has_directive = tree.holds_directive(statement);
        self.seeks_team_calls = team_calls::is_sequential(self.adapter)
            && tree.holds_team_call(statement)
            && (has_directive || parts::can_take_apart(tree, statement));
        let open = self.adapter.scope.constructs.len();
        let mut statements = self.contents(statement, has_directive || self.seeks_team_calls);
        // One thread can still make the calls.
        if statements.is_err() && std::mem::take(&mut self.seeks_team_calls) {
            self.adapter.scope.constructs.truncate(open);
            statements = self.contents(statement, has_directive);
        }
        self.seeks_team_calls = outer;
        let statements = statements?;
        Ok(match declares_again(self.tree, self.adapter.scope, statement) {
            true => vec![Stmt::new(StmtKind::Block(statements), self.tree.span(statement))],
            false => statements,
        })
    }

    /// The same for a statement under a structured one.
    pub fn branch(&mut self, statement: NodeId) -> Outcome<Vec<Stmt>> {
        self.contents(statement, self.must_open(statement))
    }

    fn contents(&mut self, statement: NodeId, split: bool) -> Outcome<Vec<Stmt>> {
        let tree = self.tree;
        let node = &tree.ast[statement];
        if node.kind != NodeKind::Compound {
            return self.sequence(&[statement], split);
        }
        let mut statements = self.sequence(&node.children, split)?;
        if split {
            variables::release_arrays(tree, statement, &mut statements);
        }
        comments(tree, node.tokens.end.saturating_sub(1), &mut statements);
        Ok(statements)
    }

    pub fn sequence(&mut self, nodes: &[NodeId], split: bool) -> Outcome<Vec<Stmt>> {
        let tree = self.tree;
        let mut statements = Vec::new();
        let mut start = 0;
        for (index, &node) in nodes.iter().enumerate().filter(|_| split) {
            if tree.ast[node].kind == NodeKind::Declarations || self.must_open(node) {
                self.plain(&nodes[start..index], false, &mut statements)?;
                if !tree.ast[node].kind.is_expression() {
                    comments(tree, tree.ast[node].tokens.start, &mut statements);
                }
                self.structured(node, &mut statements)?;
                start = index + 1;
            }
        }
        self.plain(&nodes[start..], !split, &mut statements)?;
        Ok(statements)
    }

    /// If they are not a `whole` block, directives stand beside them.
    fn plain(&mut self, nodes: &[NodeId], whole: bool, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let tree = self.tree;
        if self.opens_loops && !whole && nodes.len() > 1 {
            return nodes.chunks(1).try_for_each(|one| self.plain(one, false, statements));
        }
        let (Some(&first), Some(&last)) = (nodes.first(), nodes.last()) else { return Ok(()) };
        let tokens = tree.statement_tokens(first).start..tree.statement_tokens(last).end;
        comments(tree, tokens.start, statements);
        let outer = std::mem::replace(&mut self.adapter.scope.literals, whole.then(Vec::new));
        let fragment =
            self.adapter.draft(tokens.clone(), nodes, Context::TESTED).and_then(|mut draft| {
                accesses::mark_loads(tree, nodes, &mut draft);
                updates::note(tree, nodes, &mut draft);
                if self.adapter.scope.constructs.last() == Some(&rex_ir::directives::Leaf::Critical)
                {
                    draft.summary.atomics =
                        updates::as_atomics(self.adapter, nodes).unwrap_or_default();
                }
                self.adapter.finish(draft)
            });
        let (mut fragment, literals) =
            (fragment?, std::mem::replace(&mut self.adapter.scope.literals, outer));
        let hint = tree.text.unroll_hint(tokens.start).map(|hint| format!("{hint}\n"));
        fragment.text =
            pieces![literals.unwrap_or_default().concat(), hint.unwrap_or_default(), fragment.text];
        fragment.model = self.adapter.modeller().statements(nodes);
        fragment.parts = self.parts(nodes, whole, &fragment);
        statements.push(Stmt::new(StmtKind::Text(fragment), tree.text.span(&tokens)));
        Ok(())
    }

    fn structured(&mut self, id: NodeId, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let tree = self.tree;
        let (ast, node, span) = (tree.ast, &tree.ast[id], tree.span(id));
        if let Some(site) = tree.site_of(id) {
            return self.nested_directive(site, id, statements);
        }
        if tree.continues_probe(id) {
            return Ok(());
        }
        let is_expression = |node: NodeId| ast[node].kind.is_expression();
        let kind = match (node.kind, &node.children[..]) {
            (NodeKind::Declarations, declarations) if !tree.holds_directive(id) => {
                return declarations
                    .iter()
                    .try_for_each(|&it| variables::declaration(self.adapter, it, statements));
            }
            _ if is_expression(id) && !tree.needs_structure(id) => {
                self.plain(&[id], false, statements)?;
                if let Some(Stmt { kind: StmtKind::Text(text), .. }) = statements.last_mut() {
                    team_calls::add_to_statement(self.adapter, id, text);
                }
                return Ok(());
            }
            (NodeKind::Compound, _) => StmtKind::Block(self.branch(id)?),
            (NodeKind::If, &[condition, then, ref otherwise @ ..])
                if tree.has_plain_condition(id) =>
            {
                StmtKind::If {
                    condition: self.value(condition, Context::TESTED)?,
                    then: self.branch(then)?,
                    otherwise: otherwise.first().map_or(Ok(Vec::new()), |&it| self.branch(it))?,
                }
            }
            (NodeKind::For, _) => self.sequential_for(id)?,
            (NodeKind::RangeFor, _) if loop_forms::has_fixed_range(tree, id) => {
                self.sequential_for(id)?
            }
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
            (NodeKind::Switch, _) if tree.has_plain_condition(id) => {
                return self.switch(id, statements);
            }
            (NodeKind::Label, &[inner]) => {
                statements.push(Stmt::new(StmtKind::Label(tree.device_word(tree.label(id))), span));
                statements.append(&mut self.sequence(&[inner], true)?);
                return Ok(());
            }
            (NodeKind::Goto, _) => StmtKind::Goto(tree.device_word(tree.label(id))),
            (NodeKind::Break, _) => self.switch_end.clone().map_or(StmtKind::Break, StmtKind::Goto),
            (NodeKind::Continue, _) => StmtKind::Continue,
            (NodeKind::Return, []) => StmtKind::Return(None),
            (NodeKind::Return, &[value]) => {
                StmtKind::Return(Some(self.value(value, Context::ESCAPES)?))
            }
            _ => {
                let message = "rex cannot translate a directive or a jump inside this statement";
                return Err(tree
                    .unsupported(node.tokens.start, message)
                    .help("use a plain `if`, `for` or `while`"));
            }
        };
        statements.push(Stmt::new(kind, span));
        Ok(())
    }

    pub fn in_loop<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.switch_end.take();
        let built = build(self);
        self.switch_end = outer;
        built
    }

    /// An expression that its statement evaluates once, before anything else.
    fn value(&mut self, node: NodeId, context: Context) -> Outcome<Expr> {
        let mut value = self.adapter.expression(node, context)?;
        team_calls::add_to_value(self.adapter, node, context, &mut value);
        Ok(value)
    }

    pub fn condition(&mut self, node: NodeId) -> Outcome<Expr> {
        // The host may test it too, to choose among the launches of a region.
        let spelling = Some(self.tree.text.host(&self.tree.balanced(node)));
        Ok(Expr { spelling, ..self.adapter.expression(node, Context::TESTED)? })
    }
}

/// Whether a block declares the name of a variable that device code may bind around it.
fn declares_again(tree: &Tree, scope: &Scope, block: NodeId) -> bool {
    let (ast, tokens) = (tree.ast, &tree.ast[block].tokens);
    let is_bound = |it: DeclId| {
        ast[it].at.is_some_and(|at| !tokens.contains(&at))
            && (scope.bound.contains_key(&it)
                || scope.listed.contains(&it)
                || (ast[it].kind.is_variable()
                    && scope.holds(&ast[it])
                    && ast[it].at < Some(tokens.start)))
    };
    let statements = ast[block].children.iter().filter(|_| ast[block].kind == NodeKind::Compound);
    let declarations = statements.filter(|&&it| ast[it].kind == NodeKind::Declarations);
    let mut declared = declarations
        .flat_map(|&it| ast.descendants(it))
        .filter(|&it| {
            ast.declares(it).is_some_and(|it| it != DeclKind::Field && it != DeclKind::Parameter)
        })
        .filter_map(|it| ast[it].decl);
    declared.any(|it| tree.namesakes.of(&ast[it].name).any(is_bound))
}

pub fn comments(tree: &Tree, at: usize, statements: &mut Vec<Stmt>) {
    let span = tree.text.span(&(at..at + 1));
    let lines = tree.text.comments(at).into_iter();
    statements.extend(lines.map(|line| Stmt::new(StmtKind::Comment(line), span)));
}
