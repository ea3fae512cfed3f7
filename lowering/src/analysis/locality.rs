//! The locality of the variables that a loop of concurrent iterations changes.
//!
//! A variable with no stated locality is either defined before it is read in each iteration that
//! reads it, or is defined by one iteration at most (Fortran 2018, 11.1.7.5). The first kind needs
//! a copy in each thread, and the second must reach the host.
//!
//! Unlike the rest of the analysis, this sees array syntax, which tells it that a whole array is set.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{
    Expr, ExprKind, Flow, Intent, LoopControl, Span, Stmt, StmtKind, Storage, Subscript, SymbolId,
    Unit, visit,
};

use super::{FirstUse, FirstUses};
use crate::shape;

/// What a variable that all iterations may define has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    /// It is never read in the loop, so it holds a result.
    Result,
    Temporary,
    /// It is a temporary, or a result that only one iteration defines.
    ConditionalTemporary,
    /// Iterations would race on it.
    Conflict,
}

pub struct Implied {
    pub symbol: SymbolId,
    pub locality: Locality,
    /// On some path, an iteration reads the value from before the loop.
    pub may_read_original: bool,
    /// Where it is first defined.
    pub span: Span,
}

/// Each variable from outside the loop that all its iterations may define.
pub fn implied(unit: &Unit, indices: &[&LoopControl], body: &[Stmt]) -> Vec<Implied> {
    let varying = indices.iter().map(|index| index.variable).collect();
    let (definitions, read, own) = Default::default();
    let mut survey = Survey { unit, definitions, read, own, varying };
    let flow = survey.block(body);
    let (possible, usual) = (FirstUses::of_flow(&flow), FirstUses::of_flow(&one_pass(flow)));
    let classify = |(&symbol, &Definition { span, is_by_all }): (&SymbolId, &Definition)| {
        let locality = match usual.of(symbol) {
            _ if !survey.read.contains(&symbol) => Locality::Result,
            Some(FirstUse::Read) => Locality::Conflict,
            Some(FirstUse::Set) if usual.always_sets(symbol) => Locality::Temporary,
            _ => Locality::ConditionalTemporary,
        };
        let may_read_original = possible.of(symbol) != Some(FirstUse::Set);
        let implied = Implied { symbol, locality, may_read_original, span };
        (is_by_all && !survey.own.contains(&symbol)).then_some(implied)
    };
    survey.definitions.iter().filter_map(classify).collect()
}

/// The steps in the order of the source, with one pass of each loop that is the same in every
/// iteration. A value that a later statement hands to an earlier one is then a conflict.
fn one_pass(flow: Vec<Flow>) -> Vec<Flow> {
    let unroll = |step| match step {
        Flow::Repeat(body) => one_pass(body),
        Flow::Either(one, other) => vec![Flow::Either(one_pass(one), one_pass(other))],
        Flow::Label => Vec::new(),
        other => vec![other],
    };
    flow.into_iter().flat_map(unroll).collect()
}

struct Definition {
    span: Span,
    /// Some definition is of the same elements in every iteration.
    is_by_all: bool,
}

struct Survey<'a> {
    unit: &'a Unit,
    definitions: BTreeMap<SymbolId, Definition>,
    read: BTreeSet<SymbolId>,
    /// The variables that the loop's body declares.
    own: BTreeSet<SymbolId>,
    /// The variables whose values may differ between iterations.
    varying: BTreeSet<SymbolId>,
}

impl Survey<'_> {
    fn block(&mut self, body: &[Stmt]) -> Vec<Flow> {
        let mut flow = Vec::new();
        for stmt in body {
            let varies = self.stmt(stmt, &mut flow);
            let blocks = Vec::from_iter(stmt.blocks().into_iter().map(|it| self.block(it)));
            let perhaps = |block| Flow::Either(block, Vec::new());
            let mut blocks = blocks.into_iter();
            match &stmt.kind {
                StmtKind::If { .. } => {
                    flow.extend(blocks.next().zip(blocks.next()).map(|(a, b)| Flow::Either(a, b)));
                }
                StmtKind::Select { .. } | StmtKind::Where { .. } => {
                    flow.extend(blocks.map(perhaps));
                }
                // It may have no pass in some iterations.
                StmtKind::Loop(_) | StmtKind::While { .. } if varies => {
                    flow.extend(blocks.map(perhaps));
                }
                StmtKind::Loop(_) | StmtKind::While { .. } => flow.extend(blocks.map(Flow::Repeat)),
                StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_) => flow.push(Flow::Jump),
                StmtKind::Label(_) => flow.push(Flow::Label),
                StmtKind::Declare { symbol, .. } | StmtKind::Associate { symbol, .. } => {
                    self.own.insert(*symbol);
                }
                _ => flow.extend(blocks.flatten()),
            }
        }
        flow
    }

    /// Says whether what the statement itself reads may differ between iterations.
    fn stmt(&mut self, stmt: &Stmt, flow: &mut Vec<Flow>) -> bool {
        let (targets, read) = self.accesses(stmt);
        let mut sources: Vec<_> = targets.iter().flat_map(subscript_variables).collect();
        for expr in read {
            visit::each_expr(expr, &mut |part| sources.extend(part.as_variable()));
        }
        let varies = sources.iter().any(|source| self.varying.contains(source));
        flow.extend(sources.iter().copied().map(Flow::Reads));
        self.read.extend(sources);
        for target in targets {
            let Some(root) = target.root() else { continue };
            // The other parts keep their values, as if they had been read and stored again.
            flow.push(if is_whole(&target) { Flow::Sets(root) } else { Flow::Reads(root) });
            let first = Definition { span: stmt.span, is_by_all: false };
            self.definitions.entry(root).or_insert(first).is_by_all |=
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
            StmtKind::Allocation(allocation) => {
                (allocation.changed().cloned().collect(), allocation.values())
            }
            StmtKind::Loop(inner) if !inner.control.declares => {
                (vec![shape::variable(inner.control.variable, self.unit, stmt.span)], stmt.exprs())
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
