//! Elemental functions and conversions.

use rex_ir::{BinaryOp, Expr, ExprKind, Type};

use super::Call;
use crate::error::{Result, unsupported};
use crate::typing::fold::fold;
use crate::typing::ieee;
use crate::typing::operators::{binary, common_type, convert};
use crate::typing::types::{
    BOZ, Category, character, conform, kind_of, same_element, shape_of, shaped, value_element,
};

impl Call<'_> {
    fn elemental(self, element: Type) -> Result<Expr> {
        let shape = conform(self.arguments.iter().flatten())?;
        self.finish(shaped(element, &shape))
    }

    /// Converts the first `count` arguments to `ty`.
    pub(super) fn convert_first(&mut self, count: usize, ty: &Type) {
        for slot in self.arguments.iter_mut().take(count) {
            *slot = slot.take().map(|argument| convert(argument, ty));
        }
    }

    /// Converts the first `count` arguments to their common type, and gives it.
    pub(super) fn unify(&mut self, count: usize) -> Result<Type> {
        let mut common = self.argument(0)?.ty.element().clone();
        for argument in self.arguments.iter().take(count).flatten() {
            common = common_type(&common, &argument.ty).ok_or_else(|| self.wrong_type(argument))?;
        }
        self.convert_first(count, &common);
        Ok(common)
    }

    pub(super) fn uniform(mut self, allowed: &[Category]) -> Result<Expr> {
        self.arguments.iter().flatten().try_for_each(|argument| self.check(argument, allowed))?;
        let common = self.unify(self.arguments.len())?;
        self.elemental(common)
    }

    pub(super) fn like_first(self, allowed: &[Category]) -> Result<Expr> {
        let mut call = self.checked(allowed)?;
        if call.name.starts_with("dshift") {
            call.unify(2)?;
        }
        let own = value_element(&call.argument(0)?.ty);
        let asked = call.kind.map(|kind| Category::Real.with_kind(kind, call.span)).transpose()?;
        let result = call.elemental(own.clone())?;
        Ok(convert(result, &asked.unwrap_or(own)))
    }

    pub(super) fn integer_valued(self) -> Result<Expr> {
        let element = self.integer_result()?;
        self.elemental(element)
    }

    pub(super) fn logical_valued(mut self) -> Result<Expr> {
        if self.arguments.iter().flatten().any(|argument| argument.ty == BOZ) {
            self.unify(2)?;
        }
        let element = self.kinds.logical();
        self.elemental(element)
    }

    pub(super) fn special(mut self) -> Result<Expr> {
        let first = self.argument(0)?;
        let element = match (self.name, value_element(&first.ty)) {
            ("abs" | "aimag", Type::Complex { bytes }) => Type::Real { bytes },
            ("abs", own @ (Type::Integer { .. } | Type::Real { .. })) => own,
            ("char", Type::Integer { .. }) if self.kind.is_none_or(|kind| kind == 1) => {
                character(Some(1))
            }
            ("merge", own) if same_element(&own, &self.argument(1)?.ty) => {
                self.check(self.argument(2)?, &[Category::Logical])?;
                own
            }
            ("ieee_class", Type::Real { .. }) => ieee::class_type(self.unit.descriptors),
            ("ieee_unordered", Type::Real { .. }) => self.unify(2).map(|_| self.kinds.logical())?,
            ("ieee_value", own @ Type::Real { .. }) => {
                // It asks only for the kind, so `x = ieee_value(x, ...)` does not read `x`.
                if first.ty.rank() == 0 {
                    let zero = Expr::new(ExprKind::Real("0.0".into()), own.clone(), first.span);
                    self.arguments[0] = Some(zero);
                }
                own
            }
            ("dprod", Type::Real { .. }) => {
                self.convert_first(2, &self.kinds.double());
                return self.operation(BinaryOp::Multiply);
            }
            ("lge", Type::Character { .. }) => return self.operation(BinaryOp::GreaterEqual),
            ("lgt", Type::Character { .. }) => return self.operation(BinaryOp::Greater),
            ("lle", Type::Character { .. }) => return self.operation(BinaryOp::LessEqual),
            ("llt", Type::Character { .. }) => return self.operation(BinaryOp::Less),
            _ => return Err(self.wrong_type(first)),
        };
        self.elemental(element)
    }

    fn operation(mut self, operator: BinaryOp) -> Result<Expr> {
        binary(operator, self.take(0)?, self.take(1)?, self.kinds, self.span)
    }

    pub(super) fn conversion(mut self) -> Result<Expr> {
        let (first, kinds) = (self.argument(0)?, self.kinds);
        let to = match (self.name, first.ty.element()) {
            ("logical", Type::Logical { .. }) => self.result(Category::Logical, kinds.integer)?,
            _ if !Category::of(&first.ty).is_some_and(Category::is_numeric) => {
                return Err(self.wrong_type(first));
            }
            ("int", _) => self.integer_result()?,
            _ if first.ty == BOZ => {
                return Err(unsupported(
                    first.span,
                    "a real value cannot be given by its bits here",
                )
                .help("use `transfer` on an integer"));
            }
            ("real", Type::Complex { bytes }) => self.result(Category::Real, *bytes)?,
            ("real", _) => self.result(Category::Real, kinds.real)?,
            ("dble", _) => kinds.double(),
            ("cmplx", _) => self.result(Category::Complex, kinds.real)?,
            ("dcmplx", _) => self.result(Category::Complex, kinds.double)?,
            _ => return Err(self.wrong_type(first)),
        };
        if let Some(imaginary) = self.optional(1) {
            self.check(imaginary, &[Category::Integer, Category::Real])?;
            self.convert_first(2, &Type::Real { bytes: kind_of(&to).unwrap_or(kinds.real) });
            self.name = "cmplx";
            return self.elemental(to);
        }
        let value = convert(self.take(0)?, &to);
        // Even when the type stays, the result is a value with lower bounds of 1.
        if value.root().is_some() && (value.ty.rank() > 0 || fold(&value, self.unit).is_none()) {
            let ty = shaped(to, &shape_of(&value.ty));
            return Ok(Expr::new(ExprKind::Parentheses(Box::new(value)), ty, self.span));
        }
        Ok(value)
    }
}
