//! Walks over statements and expressions.

use crate::allocation::{Allocation, Change, Shape};
use crate::plan::{Chunk, Sharing, StepKind, TeamSize};
use crate::{
    Atomic, AtomicOperation, Element, Expr, ExprKind, LoopControl, Stmt, StmtKind, Subscript,
    WorkKind,
};

/// Defines each accessor twice, for shared and for mutable references.
macro_rules! accessors {
    ($blocks:ident, $exprs:ident, $operands:ident, $values:ident, $($mutable:tt)?) => {
        impl Stmt {
            /// The statement lists directly inside this statement.
            pub fn $blocks(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Stmt>> {
                match &$($mutable)? self.kind {
                    StmtKind::Block(body) | StmtKind::While { body, .. } | StmtKind::Forall { body, .. } => vec![body],
                    StmtKind::If { then, otherwise, .. } | StmtKind::Where { then, otherwise, .. } => vec![then, otherwise],
                    StmtKind::Select { cases, .. } => cases.into_iter().map(|case| &$($mutable)? case.body).collect(),
                    StmtKind::Loop(nest) => vec![&$($mutable)? nest.body],
                    StmtKind::Construct(construct) => vec![&$($mutable)? construct.body],
                    StmtKind::Work(work) => vec![&$($mutable)? work.body],
                    StmtKind::Step(step) => vec![&$($mutable)? step.body],
                    _ => Vec::new(),
                }
            }

            /// The expressions of this statement itself, without those in clauses.
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let mut found = Vec::new();
                match &$($mutable)? self.kind {
                    StmtKind::Declare { initializer: value, .. } | StmtKind::Return(value) | StmtKind::Stop { code: value, .. } => found.extend(value),
                    StmtKind::Associate { target: value, .. } | StmtKind::Evaluate(value) | StmtKind::If { condition: value, .. } | StmtKind::Where { mask: value, .. } => found.push(value),
                    StmtKind::Assign { target, value } => found.extend([target, value]),
                    StmtKind::PointTo { pointer, bounds, target } => {
                        found.push(pointer);
                        for (lower, upper) in bounds {
                            found.push(lower);
                            found.extend(upper);
                        }
                        found.extend(target);
                    }
                    StmtKind::Allocation(allocation) => found = allocation.$exprs(),
                    StmtKind::Select { selector, .. } => found.push(selector),
                    StmtKind::Loop(nest) => {
                        let LoopControl { first, limit, step, .. } = &$($mutable)? nest.control;
                        found.extend([first, limit, step]);
                    }
                    StmtKind::While { condition, advance, .. } => found.extend(condition.into_iter().chain(advance)),
                    StmtKind::Forall { indices, mask, .. } => {
                        for LoopControl { first, limit, step, .. } in indices {
                            found.extend([first, limit, step]);
                        }
                        found.extend(mask);
                    }
                    StmtKind::Print(output) => {
                        let crate::Output { format, items, .. } = &$($mutable)? **output;
                        found.extend(format.into_iter().chain(items));
                    }
                    StmtKind::Construct(construct) => {
                        if let Some(atomic) = &$($mutable)? construct.atomic {
                            found = atomic.$exprs();
                        }
                    }
                    StmtKind::Work(work) => {
                        if let WorkKind::Atomic { atomic, .. } = &$($mutable)? work.kind {
                            found = atomic.$exprs();
                        }
                    }
                    StmtKind::Comment(_) | StmtKind::Definition(_) | StmtKind::Text(_) | StmtKind::Block(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Label(_) | StmtKind::Goto(_) => {}
                    StmtKind::Step(step) => found = step.kind.$exprs(),
                }
                found
            }
        }

        impl Allocation {
            /// Its expressions. The object comes first.
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let mut found = vec![&$($mutable)? self.object];
                match &$($mutable)? self.change {
                    Change::Allocate { shape, model, .. } => {
                        found.extend(shape.$exprs());
                        found.extend(model.into_iter().map(|model| &$($mutable)? model.value));
                    }
                    Change::Reshape(shape) => found.extend(shape.$exprs()),
                    Change::MoveFrom(value) | Change::Assign { value, .. } | Change::Take(value) => found.push(value),
                    Change::Deallocate | Change::Renew { .. } => {}
                }
                found
            }
        }

        impl Shape {
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let Shape { bounds, length } = self;
                bounds.into_iter().flat_map(|(lower, upper)| [lower, upper]).chain(length).collect()
            }
        }

        impl Atomic {
            /// Its expressions. The target comes first.
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let mut found = vec![&$($mutable)? self.target];
                match &$($mutable)? self.operation {
                    AtomicOperation::Read => {}
                    AtomicOperation::Write(operand) | AtomicOperation::Update { operand, .. } => found.push(operand),
                    AtomicOperation::Exchange { expected, desired } => found.extend([expected, desired]),
                }
                if let Some((into, _)) = &$($mutable)? self.capture {
                    found.push(into);
                }
                found.extend(&$($mutable)? self.outcome);
                found
            }
        }

        impl StepKind {
            pub fn $exprs(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let mut found = Vec::new();
                match self {
                    StepKind::Parallel { size: TeamSize::Some { threads, condition }, .. } => {
                        found.extend([threads, condition].into_iter().flatten().map(|value| &$($mutable)? **value));
                    }
                    StepKind::Masked(value) | StepKind::Initialize { value, .. } => found.push(value),
                    StepKind::Atomic { atomic, .. } => found = atomic.$exprs(),
                    StepKind::Copies(copies) => {
                        for copy in &$($mutable)? copies.copies {
                            if let Some(reduction) = &$($mutable)? copy.reduction {
                                found.push(&$($mutable)? reduction.item);
                            }
                        }
                    }
                    StepKind::Loops(loops) => {
                        for LoopControl { first, limit, step, .. } in &$($mutable)? loops.nest {
                            found.extend([first, limit, step]);
                        }
                        for (_, step) in &$($mutable)? loops.linear {
                            found.push(step);
                        }
                        if let Sharing::Split(splits) = &$($mutable)? loops.sharing {
                            for split in splits {
                                if let Chunk::Size(size) = &$($mutable)? split.chunk {
                                    found.push(size);
                                }
                            }
                        }
                    }
                    _ => {}
                }
                found
            }
        }

        impl Expr {
            /// The expressions directly inside this one. A designator's base comes first.
            pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
                let mut found: Vec<&$($mutable)? Expr> = Vec::new();
                match &$($mutable)? self.kind {
                    ExprKind::Index { base, subscripts } => {
                        found.push(base);
                        for subscript in subscripts {
                            match subscript {
                                Subscript::Index(index) => found.push(index),
                                Subscript::Triplet { lower, upper: second, stride } | Subscript::Counted { lower, length: second, stride } => {
                                    found.extend([lower, second, stride].into_iter().flatten());
                                }
                            }
                        }
                    }
                    ExprKind::Substring { base, first, last } => {
                        found.push(base);
                        found.extend([first, last].into_iter().flatten().map(|end| &$($mutable)? **end));
                    }
                    ExprKind::Member { base: inner, .. } | ExprKind::Unary(_, inner) | ExprKind::Parentheses(inner) | ExprKind::Convert(inner) | ExprKind::TeamWide(inner) | ExprKind::ReadOnly(inner) => found.push(inner),
                    ExprKind::Binary(_, left, right) => {
                        found.push(left);
                        found.push(right);
                    }
                    ExprKind::Call { arguments, .. } | ExprKind::Intrinsic { arguments, .. } => found.extend(arguments.into_iter().flatten()),
                    ExprKind::Api { arguments: values, .. } | ExprKind::Structure(values) => found.extend(values),
                    ExprKind::Constructor(elements) => $values(elements, &mut found),
                    ExprKind::Integer(_) | ExprKind::Real(_) | ExprKind::Logical(_) | ExprKind::Character(_) | ExprKind::Variable(_) | ExprKind::Text(_) | ExprKind::Host => {}
                }
                found
            }
        }

        fn $values<'a>(elements: &'a $($mutable)? [Element], found: &mut Vec<&'a $($mutable)? Expr>) {
            for element in elements {
                match element {
                    Element::Value(value) => found.push(value),
                    Element::Repeat { control, elements } => {
                        let LoopControl { first, limit, step, .. } = &$($mutable)? **control;
                        found.extend([first, limit, step]);
                        $values(elements, found);
                    }
                }
            }
        }
    };
}

accessors!(blocks, exprs, operands, element_values,);
accessors!(blocks_mut, exprs_mut, operands_mut, element_values_mut, mut);

/// Calls `action` on every statement, each before those inside it.
pub fn each_stmt<'a>(body: &'a [Stmt], action: &mut impl FnMut(&'a Stmt)) {
    for stmt in body {
        action(stmt);
        for block in stmt.blocks() {
            each_stmt(block, action);
        }
    }
}

/// Whether `test` holds for any statement, at any depth.
pub fn any_stmt(body: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    body.iter().any(|stmt| test(stmt) || stmt.blocks().iter().any(|block| any_stmt(block, test)))
}

/// Calls `action` on an expression, and then on every expression inside it.
pub fn each_expr<'a>(expr: &'a Expr, action: &mut impl FnMut(&'a Expr)) {
    action(expr);
    for operand in expr.operands() {
        each_expr(operand, action);
    }
}
