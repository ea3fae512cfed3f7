//! Expressions.

use rex_ir::{BinaryOp, DescriptorLayout, Expr, ExprKind, Intrinsic, Span, Type, UnaryOp};

use super::Typer;
use super::frame::Manner;
use super::objects::host_expr;
use crate::ast::{self, Name, Operator};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::EntityKind;
use crate::typing::fold::as_host_computes;
use crate::typing::ieee;
use crate::typing::intrinsics::Actual;
use crate::typing::library::Provided;
use crate::typing::operators::{self, common_type, convert};
use crate::typing::types::{
    BOZ, Category, character, conform, describe, kind_of, shaped, value_element,
};

impl Typer<'_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let mut typed = as_host_computes(self.unspelled(expr)?, &self.unit);
        if self.frame.manner != Manner::Device {
            typed.spelling = Some(expr.to_string());
        }
        Ok(typed)
    }

    /// An expression of any rank whose elements are of one category. Where only the host
    /// evaluates it, one that rex cannot type is taken to be a scalar of that category.
    pub fn expr_of(&mut self, expr: &ast::Expr, category: Category) -> Result<Expr> {
        let expected = || category.with_kind(8, expr.span);
        match self.expr(expr) {
            Ok(typed) if Category::of(&typed.ty) == Some(category) => Ok(typed),
            _ if self.frame.manner == Manner::Host => {
                Ok(host_expr(expr.to_string(), expected()?, expr.span))
            }
            Ok(typed) => {
                let wanted = if category == Category::Logical { "a logical" } else { "an integer" };
                Err(invalid(
                    expr.span,
                    format!("{wanted} value is needed here, not {}", describe(&typed.ty)),
                ))
            }
            Err(error) => Err(error),
        }
    }

    pub fn integer(&mut self, expr: &ast::Expr) -> Result<Expr> {
        scalar(self.expr_of(expr, Category::Integer)?)
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        scalar(self.expr_of(expr, Category::Logical)?)
    }

    fn unspelled(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let (span, kinds) = (expr.span, self.kinds());
        let (kind, ty) = match &expr.kind {
            ast::ExprKind::Integer { value, kind } => {
                let ty = self.literal_type(Category::Integer, kind, kinds.integer, span)?;
                // The most negative value is written as the negation of one past the largest.
                if kind_of(&ty).is_some_and(|bytes| bytes < 16 && *value > 1 << (8 * bytes - 1)) {
                    return Err(invalid(
                        span,
                        format!("{value} is too large for {}", describe(&ty)),
                    ));
                }
                (ExprKind::Integer(*value), ty)
            }
            ast::ExprKind::Real { text, kind } => {
                let default = if text.contains('d') {
                    kinds.double
                } else if text.contains('q') {
                    16
                } else {
                    kinds.real
                };
                (
                    ExprKind::Real(decimal(text)),
                    self.literal_type(Category::Real, kind, default, span)?,
                )
            }
            ast::ExprKind::Boz(bits) => (ExprKind::Integer(*bits as i128), BOZ),
            ast::ExprKind::Logical { value, kind } => (
                ExprKind::Logical(*value),
                self.literal_type(Category::Logical, kind, kinds.integer, span)?,
            ),
            ast::ExprKind::Character { value, kind } => {
                self.literal_type(Category::Character, kind, 1, span)?;
                (ExprKind::Character(value.clone()), character(Some(value.len() as i64)))
            }
            ast::ExprKind::Complex(real, imaginary) => return self.complex(real, imaginary, span),
            ast::ExprKind::Name(name) => return self.name(name),
            ast::ExprKind::Apply { base, arguments } => return self.apply(base, arguments, span),
            ast::ExprKind::Member { base, name } => {
                let member = self.parent_of(base).and_then(|it| self.member(it, name, span));
                return member.or_else(|error| self.project(base, name, span).ok_or(error));
            }
            ast::ExprKind::Paren(inner) => {
                let inner = self.expr(inner)?;
                let ty = shaped(value_element(&inner.ty), &conform([&inner])?);
                (ExprKind::Parentheses(Box::new(inner)), ty)
            }
            ast::ExprKind::Unary { operator, operand } => {
                return self.unary(operator, operand, span);
            }
            ast::ExprKind::Binary { operator, left, right } => {
                return self.binary(operator, left, right, span);
            }
            ast::ExprKind::Constructor { ty, items } => {
                return self.array_constructor(ty.as_deref(), items, span);
            }
            ast::ExprKind::Coindex { .. } => {
                return Err(unsupported(span, "coarrays cannot be used in device code")
                    .help("copy the data to a plain array before the region"));
            }
            ast::ExprKind::Hollerith(_) => {
                return Err(unsupported(span, "Hollerith constants cannot be used in device code")
                    .help("write a character constant, with `transfer` if need be"));
            }
            ast::ExprKind::ImpliedDo { .. } => {
                return Err(invalid(span, "an implied `do` cannot stand here"));
            }
        };
        Ok(Expr::new(kind, ty, span))
    }

    fn literal_type(
        &mut self,
        category: Category,
        kind: &Option<Box<ast::Expr>>,
        default: u8,
        span: Span,
    ) -> Result<Type> {
        category.with_kind(
            kind.as_ref().map_or(Ok(default.into()), |kind| self.constant_integer(kind))?,
            span,
        )
    }

    fn complex(&mut self, real: &ast::Expr, imaginary: &ast::Expr, span: Span) -> Result<Expr> {
        let parts = [self.expr(real)?, self.expr(imaginary)?];
        let bytes = match common_type(&parts[0].ty, &parts[1].ty) {
            Some(Type::Real { bytes }) => bytes,
            Some(Type::Integer { .. }) => self.kinds().real,
            _ => {
                return Err(invalid(
                    span,
                    "the parts of a complex literal must be integer or real",
                ));
            }
        };
        let arguments = parts.map(|part| Some(convert(part, &Type::Real { bytes }))).into();
        Ok(Expr::new(
            ExprKind::Intrinsic { intrinsic: Intrinsic::Cmplx, arguments },
            Type::Complex { bytes },
            span,
        ))
    }

    /// A name that stands alone.
    pub fn name(&mut self, name: &Name) -> Result<Expr> {
        let entity = self.names.entity(self.scope, name)?;
        if let Some(identity) = self.named_procedure(entity, name)? {
            return Ok(identity);
        }
        let symbol = match &self.names[entity].kind {
            EntityKind::Provided(provided) => {
                return provided_value(*provided, name, self.unit.descriptors);
            }
            EntityKind::Object(object) if object.is_constant() => {
                self.names.doubt(self.scope, name);
                self.named_constant(entity, name)?
            }
            _ => self.variable(entity, name)?,
        };
        Ok(self.reference(symbol, name.span))
    }

    fn unary(&mut self, operator: &Operator, operand: &ast::Expr, span: Span) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let category = Category::of(&operand.ty);
        let is_number = category.is_some_and(Category::is_numeric);
        match operator {
            Operator::Add if is_number && operand.root().is_none() => Ok(operand),
            Operator::Add if is_number => {
                let ty = shaped(value_element(&operand.ty), &conform([&operand])?);
                Ok(Expr::new(ExprKind::Parentheses(Box::new(operand)), ty, span))
            }
            Operator::Subtract if is_number => operators::unary(UnaryOp::Negate, operand, span),
            Operator::Not if category == Some(Category::Logical) => {
                operators::unary(UnaryOp::Not, operand, span)
            }
            _ => self.defined_operation(operator, vec![operand], span),
        }
    }

    fn binary(
        &mut self,
        operator: &Operator,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        match binary_operator(operator)
            .filter(|each| operators::is_intrinsic(*each, &left.ty, &right.ty))
        {
            Some(operator) => {
                let value = operators::binary(operator, left, right, self.kinds(), span)?;
                Ok(self.as_on_path(value))
            }
            None => self.defined_operation(operator, vec![left, right], span),
        }
    }

    fn defined_operation(
        &mut self,
        operator: &Operator,
        operands: Vec<Expr>,
        span: Span,
    ) -> Result<Expr> {
        let types: Vec<_> = operands.iter().map(|operand| describe(&operand.ty)).collect();
        let actuals: Vec<_> =
            operands.into_iter().map(|value| Actual { keyword: None, value }).collect();
        let generic = ast::GenericName::Operator(operator.clone());
        self.defined(&generic, &actuals, span)?.ok_or_else(|| {
            invalid(span, format!("`{operator}` is not defined for {}", types.join(" and ")))
        })
    }
}

fn scalar(value: Expr) -> Result<Expr> {
    if value.ty.rank() > 0 {
        return Err(invalid(value.span, "a scalar is needed here, not an array"));
    }
    Ok(value)
}

fn provided_value(provided: Provided, name: &Name, compiler: DescriptorLayout) -> Result<Expr> {
    let (kind, ty) = match provided {
        Provided::IeeeClass(Some(value)) => {
            (ExprKind::Integer(value.into()), ieee::class_type(compiler))
        }
        Provided::Integer { value, bytes } => {
            (ExprKind::Integer(value.into()), Type::Integer { bytes, signed: true })
        }
        Provided::Character(byte) => (ExprKind::Character(vec![byte]), character(Some(1))),
        Provided::NullAddress => (
            ExprKind::Intrinsic { intrinsic: Intrinsic::Null, arguments: Vec::new() },
            Type::Pointer(Box::new(Type::Void)),
        ),
        _ => {
            return Err(unsupported(
                name.span,
                format!("`{name}` cannot be used as a value in device code"),
            )
            .help("copy its value to a variable before the region"));
        }
    };
    Ok(Expr::new(kind, ty, name.span))
}

/// The digits of a real literal, with `e` before any exponent and a digit on both sides of a point.
fn decimal(text: &str) -> String {
    let (digits, exponent) = text.split_once(['e', 'd', 'q']).unwrap_or((text, ""));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let number = format!("{whole:0>1}.{fraction:0>1}");
    if exponent.bytes().all(|byte| b"+-0".contains(&byte)) {
        number
    } else {
        format!("{number}e{exponent}")
    }
}

fn binary_operator(operator: &Operator) -> Option<BinaryOp> {
    Some(match operator {
        Operator::Power => BinaryOp::Power,
        Operator::Multiply => BinaryOp::Multiply,
        Operator::Divide => BinaryOp::Divide,
        Operator::Add => BinaryOp::Add,
        Operator::Subtract => BinaryOp::Subtract,
        Operator::Concatenate => BinaryOp::Concatenate,
        Operator::Equal => BinaryOp::Equal,
        Operator::NotEqual => BinaryOp::NotEqual,
        Operator::Less => BinaryOp::Less,
        Operator::LessEqual => BinaryOp::LessEqual,
        Operator::Greater => BinaryOp::Greater,
        Operator::GreaterEqual => BinaryOp::GreaterEqual,
        Operator::And => BinaryOp::And,
        Operator::Or => BinaryOp::Or,
        Operator::Equivalent => BinaryOp::Equivalent,
        Operator::NotEquivalent => BinaryOp::NotEquivalent,
        Operator::Not | Operator::Defined(_) => return None,
    })
}
