//! Works out the locality of the variables that an offloaded `do concurrent` changes.
//!
//! A variable with no stated locality is either defined before it is read in each iteration that
//! reads it, or is defined by one iteration at most (Fortran 2018, 11.1.7.5). The first kind needs
//! a copy in each thread, and the second must reach the host.

use std::collections::{BTreeMap, HashSet};

use rex_ir::{
    Expr, ExprKind, Intent, LoopControl, Span, Stmt, StmtKind, Storage, Subscript, SymbolId, Unit,
    visit,
};

/// What a variable that all iterations may define has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Implied {
    /// It is never read in the loop, so it holds a result.
    Result,
    Temporary,
    /// It is a temporary, or a result that only one iteration defines.
    ConditionalTemporary,
    /// Iterations would race on it.
    Conflict,
}

/// Each such variable, with where it is first defined.
pub(super) fn implied(
    unit: &Unit,
    body: &[Stmt],
    indices: &[LoopControl],
    is_masked: bool,
) -> Vec<(SymbolId, Implied, Span)> {
    let varying = indices.iter().map(|index| index.variable).collect();
    let mut survey = Survey { unit, usages: BTreeMap::new(), varying, has_jumped: false };
    survey.block(body, is_masked);
    let classify = |(symbol, usage): (SymbolId, Usage)| {
        let first = usage.first_definition.filter(|_| usage.defined_by_all)?;
        let implied = match () {
            () if !usage.read => Implied::Result,
            () if usage.read_first || !first.is_whole => Implied::Conflict,
            () if first.is_conditional => Implied::ConditionalTemporary,
            () => Implied::Temporary,
        };
        Some((symbol, implied, first.span))
    };
    survey.usages.into_iter().filter_map(classify).collect()
}

#[derive(Default)]
struct Usage {
    read: bool,
    read_first: bool,
    first_definition: Option<Definition>,
    /// Some definition is of the same elements in every iteration.
    defined_by_all: bool,
}

#[derive(Clone, Copy)]
struct Definition {
    span: Span,
    is_whole: bool,
    is_conditional: bool,
}

struct Survey<'a> {
    unit: &'a Unit,
    usages: BTreeMap<SymbolId, Usage>,
    /// The variables whose values may differ between iterations.
    varying: HashSet<SymbolId>,
    /// An earlier statement may skip the current one.
    has_jumped: bool,
}

impl Survey<'_> {
    fn block(&mut self, body: &[Stmt], is_conditional: bool) {
        for stmt in body {
            let varies = self.stmt(stmt, is_conditional || self.has_jumped);
            self.has_jumped |=
                matches!(stmt.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_));
            let branches = match stmt.kind {
                StmtKind::If { .. } | StmtKind::Select { .. } | StmtKind::Where { .. } => true,
                // It may have no pass in some iterations.
                StmtKind::Loop(_) | StmtKind::While { .. } => varies,
                _ => false,
            };
            stmt.blocks()
                .into_iter()
                .for_each(|inner| self.block(inner, is_conditional || branches));
        }
    }

    /// Says whether what the statement reads may differ between iterations.
    fn stmt(&mut self, stmt: &Stmt, is_conditional: bool) -> bool {
        let (targets, read) = self.accesses(stmt);
        let mut sources: Vec<_> = targets.iter().flat_map(subscript_variables).collect();
        for expr in read {
            visit::each_expr(expr, &mut |part| sources.extend(part.as_variable()));
        }
        let varies = sources.iter().any(|source| self.varying.contains(source));
        for source in sources {
            let usage = self.usages.entry(source).or_default();
            usage.read_first |= usage.first_definition.is_none();
            usage.read = true;
        }
        for target in targets {
            let Some(root) = target.root() else { continue };
            let usage = self.usages.entry(root).or_default();
            usage.first_definition.get_or_insert(Definition {
                span: stmt.span,
                is_whole: is_whole(&target),
                is_conditional,
            });
            usage.defined_by_all |=
                !subscript_variables(&target).iter().any(|each| self.varying.contains(each));
            if varies {
                self.varying.insert(root);
            }
        }
        varies
    }

    /// The designators that a statement itself defines, and the expressions that it reads.
    fn accesses<'s>(&self, stmt: &'s Stmt) -> (Vec<Expr>, Vec<&'s Expr>) {
        match &stmt.kind {
            StmtKind::Assign { target, value } => (vec![target.clone()], vec![value]),
            StmtKind::PointTo { pointer, .. } => (vec![pointer.clone()], stmt.exprs().split_off(1)),
            StmtKind::Loop(inner) if !inner.control.declares => {
                let variable = inner.control.variable;
                (
                    vec![Expr::new(
                        ExprKind::Variable(variable),
                        self.unit[variable].ty.clone(),
                        stmt.span,
                    )],
                    stmt.exprs(),
                )
            }
            StmtKind::Evaluate(Expr { kind: ExprKind::Call { procedure, arguments }, .. }) => {
                let (mut targets, mut read) = (Vec::new(), Vec::new());
                for (dummy, argument) in self.unit[*procedure].arguments.iter().zip(arguments) {
                    let Some(argument) = argument else { continue };
                    match self.unit[*dummy].storage {
                        Storage::Argument(Intent::Out) => targets.push(argument.clone()),
                        // The callee picks the elements of an array, so they may differ.
                        Storage::Argument(Intent::InOut) if argument.ty.is_scalar() => {
                            targets.push(argument.clone());
                            read.push(argument);
                        }
                        _ => read.push(argument),
                    }
                }
                (targets, read)
            }
            _ => (Vec::new(), stmt.exprs()),
        }
    }
}

fn is_whole(designator: &Expr) -> bool {
    let is_colon = |each: &Subscript| {
        matches!(each, Subscript::Triplet { lower: None, upper: None, stride: None })
    };
    match &designator.kind {
        ExprKind::Index { base, subscripts } => {
            base.as_variable().is_some() && subscripts.iter().all(is_colon)
        }
        kind => matches!(kind, ExprKind::Variable(_)),
    }
}

fn subscript_variables(designator: &Expr) -> Vec<SymbolId> {
    let operands = designator.operands();
    let Some((base, subscripts)) = operands.split_first() else { return Vec::new() };
    let mut found = subscript_variables(base);
    for subscript in subscripts {
        visit::each_expr(subscript, &mut |part| found.extend(part.as_variable()));
    }
    found
}
