//! A `switch` that holds a directive, or a jump among directives.

use rex_ir::{Case, Expr, Stmt, StmtKind};

use crate::ast::{NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::constructs::Statements;
use crate::device::queries::Tree;

/// The labels and statements from one `case` up to the next.
#[derive(Default)]
struct Arm {
    values: Vec<NodeId>,
    is_default: bool,
    statements: Vec<NodeId>,
}

impl Statements<'_, '_> {
    pub fn switch(&mut self, id: NodeId, statements: &mut Vec<Stmt>) -> Outcome<()> {
        let tree = self.tree;
        let (ast, span) = (tree.ast, tree.span(id));
        let arms = arms(tree, id).ok_or_else(|| {
            tree.unsupported(
                ast[id].tokens.start,
                "rex cannot translate this `switch` among directives",
            )
            .help("put each `case` directly in its braces, and declare variables in inner blocks")
        })?;
        let selector = self.condition(ast[id].children[0])?;
        let end = format!("switch_end_{}", ast[id].tokens.start);
        let outer = self.switch_end.replace(end.clone());
        let cases: Outcome<Vec<Case>> =
            (0..arms.len()).map(|first| self.case(&arms[first..], &selector)).collect();
        self.switch_end = outer;
        let cases = cases?;
        let is_exit = |statement: &Stmt| statement.kind == StmtKind::Goto(end.clone());
        let leaves_early = cases.iter().any(|case| rex_ir::visit::any_stmt(&case.body, &is_exit));
        statements.push(Stmt::new(StmtKind::Select { selector, cases }, span));
        statements.extend(leaves_early.then(|| Stmt::new(StmtKind::Label(end), span)));
        Ok(())
    }

    /// The first of `arms`, with a copy of those that it falls into.
    fn case(&mut self, arms: &[Arm], selector: &Expr) -> Outcome<Case> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let mut body = Vec::new();
        for arm in arms {
            let end = arm.statements.iter().position(|&it| ast[it].kind == NodeKind::Break);
            let own = &arm.statements[..end.unwrap_or(arm.statements.len())];
            body.append(&mut self.sequence(own, true)?);
            if end.is_some() || own.last().is_some_and(|&last| tree.exits(last) == [last]) {
                break;
            }
        }
        let mut ranges = Vec::new();
        for &label in arms[0].values.iter().filter(|_| !arms[0].is_default) {
            let value = ast[label].value.or(ast[ast.bare(label)].value);
            let value = value.ok_or_else(|| {
                tree.unsupported(ast[label].tokens.start, "rex cannot evaluate this label")
                    .help("write its value as a literal")
            })?;
            let value = Some(Expr::integer(value, selector.ty.clone(), tree.span(label)));
            ranges.push((value.clone(), value));
        }
        Ok(Case { ranges, body })
    }
}

fn arms(tree: &Tree, switch: NodeId) -> Option<Vec<Arm>> {
    let ast = tree.ast;
    let body = *ast[switch].children.last().filter(|&&it| ast[it].kind == NodeKind::Compound)?;
    let mut arms: Vec<Arm> = Vec::new();
    for &child in &ast[body].children {
        let (mut statement, mut arm) = (child, Arm::default());
        loop {
            statement = match (ast[statement].kind, &ast[statement].children[..]) {
                (NodeKind::Case, &[value, inner]) => {
                    arm.values.push(value);
                    inner
                }
                (NodeKind::Default, &[inner]) => {
                    arm.is_default = true;
                    inner
                }
                _ => break,
            };
        }
        if ast[statement].kind == NodeKind::Declarations || has_stray_label(tree, statement) {
            return None;
        }
        arms.extend((statement != child).then_some(arm));
        arms.last_mut()?.statements.push(statement);
    }
    Some(arms)
}

fn has_stray_label(tree: &Tree, node: NodeId) -> bool {
    match tree.ast[node].kind {
        NodeKind::Case | NodeKind::Default | NodeKind::Label => true,
        NodeKind::Switch => false,
        _ => tree.ast[node].children.iter().any(|&child| has_stray_label(tree, child)),
    }
}
