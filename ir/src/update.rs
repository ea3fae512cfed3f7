//! Recognises the typed statements that only update a variable.

use crate::{
    Atomic, AtomicOperation, AtomicOperator, BinaryOp, Expr, ExprKind, Intrinsic, Stmt, StmtKind,
    Type, visit,
};

/// What a statement does, if it has the form `x = x op e` or `if (x < e) x = e`.
pub fn of(stmt: &Stmt) -> Option<Atomic> {
    let found = in_form(stmt)?;
    let (mut exprs, mut loses) = (stmt.exprs(), false);
    let is_choice = matches!(stmt.kind, StmtKind::If { .. });
    exprs.extend(stmt.blocks().into_iter().flatten().flat_map(Stmt::exprs));
    for expr in exprs {
        // The conversion to the target's type is a part of the update.
        let expr = match &expr.kind {
            ExprKind::Convert(inner) if expr.ty == found.target.ty => inner,
            _ => expr,
        };
        visit::each_expr(expr, &mut |part| {
            loses |= narrows(part) && (is_choice || mentions(part, &found.target));
        });
    }
    (!loses).then_some(found)
}

/// Whether it is a conversion that may lose more than the last digits of an integer.
fn narrows(expr: &Expr) -> bool {
    let ExprKind::Convert(inner) = &expr.kind else { return false };
    match (&inner.ty, &expr.ty) {
        (Type::Integer { bytes: from, .. }, Type::Integer { bytes: to, .. })
        | (Type::Real { bytes: from }, Type::Real { bytes: to } | Type::Complex { bytes: to })
        | (Type::Complex { bytes: from }, Type::Complex { bytes: to }) => to < from,
        (Type::Real { .. } | Type::Complex { .. }, _) => true,
        _ => false,
    }
}

fn in_form(stmt: &Stmt) -> Option<Atomic> {
    match &stmt.kind {
        StmtKind::If { condition, then, otherwise } if code(otherwise).is_empty() => {
            let (target, desired) = only_assignment(then)?;
            let operation = extreme(condition, target, desired)?;
            (!mentions(desired, target)).then(|| plain(target, operation))
        }
        _ => update(stmt),
    }
}

/// What it does to store `desired` in `target` under a condition that compares the two.
pub fn extreme(condition: &Expr, target: &Expr, desired: &Expr) -> Option<AtomicOperation> {
    let ExprKind::Binary(test, left, right) = &unconverted(condition).kind else { return None };
    let target_first = alike(left, target);
    let other = if target_first { right } else { alike(right, target).then_some(left)? };
    let operator = match (test, target_first) {
        (BinaryOp::Less, true) | (BinaryOp::Greater, false) => AtomicOperator::Max,
        (BinaryOp::Greater, true) | (BinaryOp::Less, false) => AtomicOperator::Min,
        _ => return None,
    };
    let operand = (**other).clone();
    alike(other, desired).then_some(AtomicOperation::Update { operator, operand, reversed: false })
}

impl AtomicOperator {
    /// The operator of the reductions that such updates are part of. They commute with each other.
    pub fn combiner(self, reversed: bool) -> Option<Self> {
        match self {
            Self::Subtract if !reversed => Some(Self::Add),
            Self::Subtract | Self::Divide | Self::ShiftLeft | Self::ShiftRight => None,
            Self::MinNumber => Some(Self::Min),
            Self::MaxNumber => Some(Self::Max),
            _ => Some(self),
        }
    }
}

impl AtomicOperation {
    /// See [`AtomicOperator::combiner`].
    pub fn combiner(&self) -> Option<AtomicOperator> {
        let Self::Update { operator, reversed, .. } = self else { return None };
        operator.combiner(*reversed)
    }
}

pub fn code(body: &[Stmt]) -> Vec<&Stmt> {
    body.iter().filter(|stmt| !matches!(stmt.kind, StmtKind::Comment(_))).collect()
}

pub fn plain(target: &Expr, operation: AtomicOperation) -> Atomic {
    Atomic { target: target.clone(), operation, capture: None, outcome: None, is_plain: true }
}

pub fn assignment(stmt: &Stmt) -> Option<(&Expr, &Expr)> {
    match &stmt.kind {
        StmtKind::Assign { target, value } => Some((target, value)),
        _ => None,
    }
}

pub fn only_assignment(body: &[Stmt]) -> Option<(&Expr, &Expr)> {
    match code(body)[..] {
        [stmt] => assignment(stmt),
        _ => None,
    }
}

pub fn unconverted(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) | ExprKind::Parentheses(inner) => unconverted(inner),
        _ => expr,
    }
}

/// Whether two expressions are written alike, wherever they stand.
pub fn alike(left: &Expr, right: &Expr) -> bool {
    fn erase(expr: &mut Expr) {
        (expr.span, expr.spelling) = Default::default();
        expr.operands_mut().into_iter().for_each(erase);
    }
    let (mut left, mut right) = (unconverted(left).clone(), unconverted(right).clone());
    erase(&mut left);
    erase(&mut right);
    left == right
}

pub fn mentions(expr: &Expr, target: &Expr) -> bool {
    let mut found = false;
    visit::each_expr(expr, &mut |part| found |= alike(part, target));
    found
}

pub fn update(stmt: &Stmt) -> Option<Atomic> {
    let (target, value) = assignment(stmt)?;
    let value = unconverted(value);
    let (operator, operand, reversed) = match &value.kind {
        ExprKind::Binary(..) => binary_update(target, value)?,
        ExprKind::Intrinsic { intrinsic, arguments } => {
            let operator = match intrinsic {
                Intrinsic::Max => AtomicOperator::Max,
                Intrinsic::Min => AtomicOperator::Min,
                Intrinsic::Iand => AtomicOperator::BitAnd,
                Intrinsic::Ior => AtomicOperator::BitOr,
                Intrinsic::Ieor => AtomicOperator::BitXor,
                _ => return None,
            };
            let mut others = arguments.clone();
            let own =
                arguments.iter().position(|each| each.as_ref().is_some_and(|a| alike(a, target)));
            others.remove(own?);
            let operand = match &others[..] {
                [only] => only.clone()?,
                _ => Expr {
                    kind: ExprKind::Intrinsic { intrinsic: *intrinsic, arguments: others },
                    ..value.clone()
                },
            };
            (operator, operand, false)
        }
        _ => return None,
    };
    let is_plain = value.operands().into_iter().any(|it| alike(it, target));
    (!mentions(&operand, target)).then(|| Atomic {
        is_plain,
        ..plain(target, AtomicOperation::Update { operator, operand, reversed })
    })
}

/// Also regroups `x + a - b` as `x + (a - b)`, which the standard takes to be equal.
fn binary_update(target: &Expr, value: &Expr) -> Option<(AtomicOperator, Expr, bool)> {
    use AtomicOperator::{Add, Divide, Multiply, Subtract};
    let ExprKind::Binary(written, left, right) = &value.kind else { return None };
    let operator = match written {
        BinaryOp::Add => Add,
        BinaryOp::Subtract => Subtract,
        BinaryOp::Multiply => Multiply,
        BinaryOp::Divide => Divide,
        BinaryOp::And => AtomicOperator::And,
        BinaryOp::Or => AtomicOperator::Or,
        BinaryOp::Equivalent => AtomicOperator::Equivalent,
        BinaryOp::NotEquivalent => AtomicOperator::NotEquivalent,
        _ => return None,
    };
    if alike(left, target) {
        return Some((operator, (**right).clone(), false));
    }
    if alike(right, target) {
        return Some((operator, (**left).clone(), matches!(operator, Subtract | Divide)));
    }
    let (inner, operand, false) = binary_update(target, left)? else { return None };
    let joined = match (inner, operator) {
        (Add, Add) | (Subtract, Subtract) => BinaryOp::Add,
        (Add, Subtract) | (Subtract, Add) => BinaryOp::Subtract,
        (inner, outer) if inner == outer && inner != Divide => *written,
        _ => return None,
    };
    let kind = ExprKind::Binary(joined, Box::new(operand), right.clone());
    Some((inner, Expr { kind, ..value.clone() }, false))
}
