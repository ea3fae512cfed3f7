//! Types calls of intrinsic procedures.

mod arrays;
mod elemental;
mod model;
mod table;

use rex_ir::{Diagnostic, Expr, ExprKind, Intrinsic, Span, Type, Unit};

use table::Rule;
pub(crate) use table::{Signature, is_host_only, signature};

use super::fold::{fold_integer, simplified};
use super::types::{Category, describe};
use crate::error::{Result, invalid, unsupported};
use crate::settings::Kinds;

/// An actual argument, with its keyword if it has one.
#[derive(Clone, Debug)]
pub(crate) struct Actual {
    pub keyword: Option<String>,
    pub value: Expr,
}

/// A call with its arguments in the standard's order.
struct Call<'a> {
    name: &'static str,
    arguments: Vec<Option<Expr>>,
    /// The value of the `kind` argument, which is not among `arguments`.
    kind: Option<i128>,
    kinds: Kinds,
    unit: &'a Unit,
    span: Span,
}

pub(crate) fn call(
    signature: Signature,
    actuals: Vec<Actual>,
    kinds: Kinds,
    unit: &Unit,
    span: Span,
) -> Result<Expr> {
    if let Some((extreme, conversion)) = table::converted_extreme(signature.name) {
        let value = call(extreme, actuals, kinds, unit, span)?;
        return call(conversion, vec![Actual { keyword: None, value }], kinds, unit, span);
    }
    let signature = match (signature.name, actuals.len()) {
        ("atan", 2) => table::signature("atan2").unwrap_or(signature),
        _ => signature,
    };
    let mut call =
        Call { name: signature.name, arguments: Vec::new(), kind: None, kinds, unit, span };
    call.arrange(&signature, actuals)?;
    match signature.rule {
        Rule::Uniform(allowed) => call.uniform(allowed),
        Rule::LikeFirst(allowed) => call.like_first(allowed),
        Rule::ToInteger(allowed) => call.checked(allowed)?.integer_valued(),
        Rule::ToLogical(allowed) => call.checked(allowed)?.logical_valued(),
        Rule::Elemental => call.special(),
        Rule::Conversion => call.conversion(),
        Rule::Model => call.model(),
        Rule::Inquiry => call.inquiry(),
        Rule::Reduction(allowed) => call.checked(allowed)?.reduction(),
        Rule::Transformation => call.transformation(),
        Rule::Subroutine => call.finish(Type::Void),
    }
}

impl Call<'_> {
    fn arrange(&mut self, signature: &Signature, actuals: Vec<Actual>) -> Result<()> {
        if matches!(self.name, "max" | "min") && actuals.len() >= 2 {
            self.arguments = actuals.into_iter().map(|actual| Some(actual.value)).collect();
            return Ok(());
        }
        let dummies: Vec<_> = signature.dummies.split(' ').collect();
        let position =
            |name: &str| dummies.iter().position(|each| each.trim_start_matches('?') == name);
        let mut slots: Vec<Option<Expr>> = vec![None; dummies.len()];
        let mut next = 0;
        for Actual { keyword, value } in actuals {
            // `sum(array, mask)` is a form of its own, without `dim`.
            if dummies.get(next) == Some(&"?dim")
                && Category::of(&value.ty) == Some(Category::Logical)
            {
                next += 1;
            }
            let at = keyword.as_deref().map_or(Some(next), position);
            next += 1;
            match at.and_then(|at| slots.get_mut(at)) {
                Some(slot @ None) => *slot = Some(value),
                _ => {
                    return Err(invalid(
                        value.span,
                        format!("`{}` has no such argument", self.name),
                    ));
                }
            }
        }
        for (dummy, slot) in dummies.iter().zip(slots) {
            match (*dummy, slot) {
                ("?kind", None) => {}
                ("?kind", Some(kind)) => self.kind = Some(self.constant(&kind)?),
                ("?dim" | "dim", Some(dim)) => {
                    self.arguments.push(Some(simplified(dim, self.unit)))
                }
                (_, None) if !dummy.starts_with('?') => {
                    return Err(invalid(
                        self.span,
                        format!("`{}` needs its argument `{dummy}`", self.name),
                    ));
                }
                (_, slot) => self.arguments.push(slot),
            }
        }
        Ok(())
    }

    fn constant(&self, value: &Expr) -> Result<i128> {
        fold_integer(value, self.unit).ok_or_else(|| {
            unsupported(
                value.span,
                format!("this argument of `{}` must be an integer constant", self.name),
            )
        })
    }

    fn optional(&self, position: usize) -> Option<&Expr> {
        self.arguments.get(position)?.as_ref()
    }

    fn argument(&self, position: usize) -> Result<&Expr> {
        self.optional(position).ok_or_else(|| self.lacking())
    }

    fn take(&mut self, position: usize) -> Result<Expr> {
        self.arguments.get_mut(position).and_then(Option::take).ok_or_else(|| self.lacking())
    }

    fn lacking(&self) -> Diagnostic {
        invalid(self.span, format!("`{}` needs more arguments", self.name))
    }

    fn wrong_type(&self, argument: &Expr) -> Diagnostic {
        let (name, ty, rank) = (self.name, describe(&argument.ty), argument.ty.rank());
        let what = if rank == 0 { ty } else { format!("{ty} of rank {rank}") };
        unsupported(argument.span, format!("`{name}` does not take {what} here in device code"))
    }

    fn check(&self, argument: &Expr, allowed: &[Category]) -> Result<()> {
        match Category::of(&argument.ty) {
            Some(category) if allowed.contains(&category) => Ok(()),
            _ => Err(self.wrong_type(argument)),
        }
    }

    /// Checks the type of the first argument.
    fn checked(self, allowed: &[Category]) -> Result<Self> {
        self.check(self.argument(0)?, allowed)?;
        Ok(self)
    }

    /// The type that the `kind` argument asks for, or else the one of kind `default`.
    fn result(&self, category: Category, default: u8) -> Result<Type> {
        category.with_kind(self.kind.unwrap_or(default.into()), self.span)
    }

    fn integer_result(&self) -> Result<Type> {
        self.result(Category::Integer, self.kinds.integer)
    }

    fn finish(self, ty: Type) -> Result<Expr> {
        let Some(intrinsic) = Intrinsic::from_name(self.name) else {
            return Err(unsupported(
                self.span,
                format!("`{}` cannot be used in device code", self.name),
            ));
        };
        Ok(Expr::new(ExprKind::Intrinsic { intrinsic, arguments: self.arguments }, ty, self.span))
    }
}
