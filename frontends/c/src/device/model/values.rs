//! The values of expressions. What an expression changes becomes a step before its value.

use rex_ir::{BinaryOp, Expr, ExprKind, Intrinsic, Stmt, StmtKind, Type, UnaryOp};

use super::{Modeller, changes, converted, intrinsic, other, variables};
use crate::ast::{Binary, Constant, NodeId, NodeKind, Shape, Unary};

impl Modeller<'_> {
    /// A number or a record.
    pub(super) fn value(&mut self, id: NodeId) -> Option<Expr> {
        let (tree, ast) = (self.tree, self.tree.ast);
        if matches!(ast.shape(id), Shape::Pointer(_)) {
            return self.address_as_value(id);
        }
        let operands = Vec::from_iter(ast.operands(id));
        let kind = match (ast[id].kind, &operands[..], ast[id].answer()) {
            (_, _, Some(Constant::Integer(value))) if *ast.shape(id) == Shape::Bool => {
                ExprKind::Logical(value != 0)
            }
            (_, _, Some(Constant::Integer(value))) => ExprKind::Integer(value),
            (NodeKind::Literal | NodeKind::Imaginary, ..) => self.constant(id),
            _ if tree.is_system_constant(id) && ast[id].kind != NodeKind::Implicit => {
                self.constant(id)
            }
            (NodeKind::Parentheses, &[inner], _) => return self.value(inner),
            (NodeKind::Implicit | NodeKind::Cast, &[inner], _) => {
                let is_number = |it| ast.shape(it).is_arithmetic();
                let (value, ty) = (self.value(inner)?, self.ty(id));
                let tokens = ast[id].tokens.start..ast[inner].tokens.start;
                let is_reference = tokens.into_iter().any(|at| tree.is(at, "&"));
                let is_plain = value.ty == ty || (is_number(id) && !is_reference);
                return is_plain.then(|| converted(value, &ty));
            }
            (NodeKind::Unary(Unary::Arithmetic), &[inner], _) => {
                let value = self.value(inner)?;
                match &*tree.text.tokens[ast[id].tokens.start].text {
                    "+" => return Some(value),
                    "-" => ExprKind::Unary(UnaryOp::Negate, Box::new(value)),
                    "~" => intrinsic(Intrinsic::Not, [value]),
                    _ => return None,
                }
            }
            (NodeKind::Unary(Unary::Not), &[inner], _) => {
                ExprKind::Unary(UnaryOp::Not, Box::new(self.value(inner)?))
            }
            (NodeKind::Unary(Unary::Step { prefix: false, .. }), &[target], _) => {
                let target = self.target(target)?;
                let before = self.saved("before", target.clone())?;
                return self.update(id, target).map(|()| before);
            }
            (NodeKind::Unary(Unary::Step { .. }) | NodeKind::Assign(_), &[target, ..], _) => {
                let target = self.target(target)?;
                return self.update(id, target.clone()).map(|()| target);
            }
            (NodeKind::Binary(Binary::Comma), &[first, second], _) => {
                self.statement(first)?;
                return self.value(second);
            }
            (NodeKind::Binary(operator @ (Binary::And | Binary::Or)), &[left, right], _) => {
                let left = self.value(left)?;
                let (mut steps, mut right) = self.apart(|this| this.value(right))?;
                if !steps.is_empty() {
                    // Its value may name variables that end with those steps.
                    let target = self.result(id)?;
                    self.step(StmtKind::Assign { target: target.clone(), value: left.clone() }, id);
                    let value = std::mem::replace(&mut right, target.clone());
                    steps.push(Stmt::new(StmtKind::Assign { target, value }, right.span));
                }
                let arms = if operator == Binary::And { [steps, vec![]] } else { [vec![], steps] };
                operation(operator, self.chosen(left, arms, id)?, right)?
            }
            (NodeKind::Binary(operator), &[left, right], _) => {
                operation(operator, self.value(left)?, self.value(right)?)?
            }
            (NodeKind::Conditional, &[condition, one, other], _) => {
                let condition = self.value(condition)?;
                let (then, one) = self.apart(|this| this.value(one))?;
                let (otherwise, other) = self.apart(|this| this.value(other))?;
                // Their values would name variables that have ended.
                if !(then.is_empty() && otherwise.is_empty()) {
                    let result = self.result(id)?;
                    let arms = [(then, one), (otherwise, other)].map(|(mut steps, value)| {
                        let kind = StmtKind::Assign { target: result.clone(), value };
                        steps.push(Stmt::new(kind, result.span));
                        steps
                    });
                    return self.chosen(condition, arms, id).map(|_| result);
                }
                intrinsic(Intrinsic::Merge, [one, other, condition])
            }
            (NodeKind::Braces, &[only], _) if ast.shape(id).is_arithmetic() => {
                return Some(converted(self.value(only)?, &self.ty(id)));
            }
            // The device may fill in the rest by code of the user's.
            (NodeKind::Braces, values, _) if !tree.cxx || tree.is_trivial(ast[id].ty) => {
                let values = values.iter().map(|&it| self.value(it)).collect::<Option<Vec<_>>>()?;
                other("{}", values)
            }
            (NodeKind::Call, ..) => return self.call(id)?,
            _ => return self.place(id),
        };
        Some(self.expr(kind, id))
    }

    fn constant(&self, id: NodeId) -> ExprKind {
        let text = self.tree.text.host(&self.tree.ast[id].tokens);
        match self.tree.ast.shape(id) {
            Shape::Real { .. } if !text.to_lowercase().contains("nan") => ExprKind::Real(text),
            _ => other(&text, []),
        }
    }

    /// A pointer that is only compared.
    fn address_as_value(&mut self, id: NodeId) -> Option<Expr> {
        let ast = self.tree.ast;
        let is_constant = ast.descendants(id).all(|it| {
            use NodeKind::{Cast, Implicit, Literal, Parentheses};
            matches!(ast[it].kind, Cast | Implicit | Literal | Parentheses | NodeKind::String)
        });
        match is_constant {
            true => Some(self.expr(self.constant(id), id)),
            false => self.place(id),
        }
    }

    /// A variable for the value of a node.
    pub(super) fn result(&mut self, node: NodeId) -> Option<Expr> {
        let ty = self.ty(node);
        let result = self.variable("result", ty, self.span(node));
        self.declare(&result, None).map(|()| result)
    }

    /// Takes some steps if a condition holds, and others if not. Gives the condition's value.
    fn chosen(&mut self, test: Expr, arms: [Vec<Stmt>; 2], node: NodeId) -> Option<Expr> {
        if arms.iter().all(Vec::is_empty) {
            return Some(test);
        }
        let (condition, [then, otherwise]) = (self.saved("test", test)?, arms);
        self.step(StmtKind::If { condition: condition.clone(), then, otherwise }, node);
        Some(condition)
    }

    /// What an expression designates, if a model may store there.
    pub(super) fn target(&mut self, node: NodeId) -> Option<Expr> {
        let target = self.place(node)?;
        (target.root().is_some() && !self.tables.unit.holds_addresses(&target.ty)).then_some(target)
    }

    /// Adds the step of an assignment, `++` or `--`.
    pub(super) fn update(&mut self, id: NodeId, target: Expr) -> Option<()> {
        let ast = self.tree.ast;
        let (operator, operand) = match (ast[id].kind, ast.operands(id).next_back()?) {
            (NodeKind::Assign(operator), value) => {
                let (steps, value) = self.apart(|this| this.value(value))?;
                // The target's subscripts may be evaluated before those steps, or after them.
                if changes(&steps, &variables(&target)[1..]) {
                    return None;
                }
                self.steps.extend(steps);
                (operator, value)
            }
            (NodeKind::Unary(Unary::Step { by, .. }), _) => {
                let ty = common_type(&target.ty, &Type::INT);
                (
                    Some(Binary::Add),
                    converted(Expr::integer(by.into(), Type::INT, target.span), &ty),
                )
            }
            _ => return None,
        };
        let value = match operator {
            None => operand,
            Some(operator) => {
                let is_shift = matches!(operator, Binary::ShiftLeft | Binary::ShiftRight);
                let ty = common_type(&target.ty, if is_shift { &Type::INT } else { &operand.ty });
                let [left, right] = [target.clone(), operand].map(|it| converted(it, &ty));
                Expr::new(operation(operator, left, right)?, ty, self.span(id))
            }
        };
        self.assign(target, value, id);
        Some(())
    }

    /// `x = c ? y : x` is `if (c) x = y`.
    pub(super) fn assign(&mut self, target: Expr, value: Expr, node: NodeId) {
        let is_kept = |arm: &Expr| arm.as_variable().is_some() && arm.kind == target.kind;
        if let ExprKind::Intrinsic { intrinsic: Intrinsic::Merge, arguments } = &value.kind
            && let [Some(one), Some(other), Some(condition)] = &arguments[..]
            && (is_kept(one) || is_kept(other))
        {
            let [then, otherwise] = [one, other].map(|arm| {
                let kind = StmtKind::Assign { target: target.clone(), value: arm.clone() };
                Vec::from_iter((!is_kept(arm)).then(|| Stmt::new(kind, self.span(node))))
            });
            return self.step(StmtKind::If { condition: condition.clone(), then, otherwise }, node);
        }
        let value = converted(value, &target.ty);
        self.step(StmtKind::Assign { target, value }, node);
    }
}

/// The type in which C computes with two numbers.
fn common_type(one: &Type, other: &Type) -> Type {
    let rank = |ty: &&Type| match **ty {
        Type::Integer { bytes, signed } => (0, bytes, !signed),
        Type::Real { bytes } => (1, bytes, false),
        Type::Complex { bytes } => (2, bytes, false),
        _ => (0, 0, false),
    };
    [one, other].into_iter().fold(&Type::INT, |a, b| std::cmp::max_by_key(a, b, rank)).clone()
}

fn operation(operator: Binary, left: Expr, right: Expr) -> Option<ExprKind> {
    let operator = match operator {
        Binary::Add => BinaryOp::Add,
        Binary::Subtract if matches!(left.ty, Type::Pointer(_)) => {
            return Some(other("-", [left, right]));
        }
        Binary::Subtract => BinaryOp::Subtract,
        Binary::Multiply => BinaryOp::Multiply,
        Binary::Divide => BinaryOp::Divide,
        Binary::Less => BinaryOp::Less,
        Binary::Greater => BinaryOp::Greater,
        Binary::LessEqual => BinaryOp::LessEqual,
        Binary::GreaterEqual => BinaryOp::GreaterEqual,
        Binary::Equal => BinaryOp::Equal,
        Binary::NotEqual => BinaryOp::NotEqual,
        Binary::And => BinaryOp::And,
        Binary::Or => BinaryOp::Or,
        Binary::Remainder => return Some(intrinsic(Intrinsic::Mod, [left, right])),
        Binary::BitAnd => return Some(intrinsic(Intrinsic::Iand, [left, right])),
        Binary::BitOr => return Some(intrinsic(Intrinsic::Ior, [left, right])),
        Binary::BitXor => return Some(intrinsic(Intrinsic::Ieor, [left, right])),
        Binary::ShiftRight => return Some(other(">>", [left, right])),
        Binary::ShiftLeft => {
            let Some(count @ 0..31) = right.as_integer() else {
                return Some(other("<<", [left, right]));
            };
            let factor = Expr::integer(1 << count, left.ty.clone(), right.span);
            return operation(Binary::Multiply, left, factor);
        }
        Binary::Comma | Binary::Other => return None,
    };
    Some(ExprKind::Binary(operator, Box::new(left), Box::new(right)))
}
