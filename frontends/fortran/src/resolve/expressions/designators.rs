//! Array elements and sections, substrings and components.

use rex_ir::{Dimension, Expr, ExprKind, Intrinsic, RecordId, Span, Subscript, Type};

use super::Typer;
use super::frame::Manner;
use super::variables::needed_at;
use crate::ast::{self, ArgumentValue, Name};
use crate::error::{Result, invalid, unsupported};
use crate::typing::fold::{fold_integer, simplified, trip_count};
use crate::typing::types::{
    Category, character, kind_of, length_of, section, shape_of, value_element,
};

impl Typer<'_> {
    /// What stands before a `%`. A parent component is skipped, since records are flat.
    pub(super) fn parent_of(&mut self, base: &ast::Expr) -> Result<Expr> {
        let ast::ExprKind::Member { base: inner, name } = &base.kind else {
            return self.expr(base);
        };
        let inner = self.parent_of(inner)?;
        if self.parent_named(&inner, name).is_some() {
            return Ok(inner);
        }
        let mut member = self.member(inner, name, base.span)?;
        member.spelling = (self.frame.manner != Manner::Device).then(|| base.to_string());
        Ok(member)
    }

    fn parent_named(&self, base: &Expr, name: &Name) -> Option<RecordId> {
        let Type::Record(record) = *base.ty.element() else { return None };
        let mut parents = self.unit.lineage(record).skip(1);
        parents.find(|parent| self.records.facts(*parent).definition.name.key == name.key)
    }

    /// The whole of `base%name`, if that is a parent component. See [`rex_ir::Unit::child_of`].
    pub(super) fn parent_component(&self, base: &Expr, name: &Name) -> Result<Option<Expr>> {
        let Some(parent) = self.parent_named(base, name) else { return Ok(None) };
        if base.ty.rank() > 0 || self.frame.manner != Manner::Device {
            return Err(unsupported(
                name.span,
                format!("the parent component `{name}` cannot be used as a whole here"),
            )
            .help("use its components one by one"));
        }
        Ok(Some(Expr { ty: Type::Record(parent), ..base.clone() }))
    }

    pub(super) fn member(&mut self, base: Expr, name: &Name, span: Span) -> Result<Expr> {
        let Type::Record(record) = *base.ty.element() else {
            return self.intrinsic_part(base, name, span);
        };
        let Some(field) = self.field_index(record, &name.key) else {
            if let Some(parent) = self.parent_component(&base, name)? {
                return Ok(parent);
            }
            return Err(invalid(
                name.span,
                format!("`{}` has no component `{name}`", self.unit[record].name),
            ));
        };
        if let Some(reason) = self
            .records
            .facts(record)
            .unmodelled
            .get(&name.key)
            .filter(|_| self.frame.manner != Manner::Host)
        {
            return Err(needed_at(reason.clone(), name));
        }
        let own = self.unit[record].fields[field].ty.clone();
        // An array component of an array must be subscripted next, which gives the final type.
        let ty = if own.rank() > 0 { own } else { section(own, &shape_of(&base.ty), false) };
        Ok(Expr::new(ExprKind::Member { base: Box::new(base), field }, ty, span))
    }

    /// `%re`, `%im`, `%kind` or `%len`.
    fn intrinsic_part(&mut self, base: Expr, name: &Name, span: Span) -> Result<Expr> {
        match (name.key.as_str(), base.ty.element(), kind_of(&base.ty)) {
            (part @ ("re" | "im"), &Type::Complex { bytes }, _) => {
                let ty = section(Type::Real { bytes }, &shape_of(&base.ty), false);
                Ok(Expr::new(
                    ExprKind::Member { base: Box::new(base), field: usize::from(part == "im") },
                    ty,
                    span,
                ))
            }
            ("len", Type::Character { .. }, _) => {
                let kind =
                    ExprKind::Intrinsic { intrinsic: Intrinsic::Len, arguments: vec![Some(base)] };
                Ok(Expr::new(kind, self.kinds().integer(), span))
            }
            ("kind", _, Some(kind)) => Ok(Expr::integer(kind.into(), self.kinds().integer(), span)),
            (_, Type::Opaque, _) => Err(self.why_opaque(&base).map_or_else(
                || unsupported(span, format!("the type that has `{name}` is not known")),
                |reason| needed_at(reason, name),
            )),
            _ => Err(invalid(
                name.span,
                format!("what stands before `%{name}` is not of a derived type"),
            )),
        }
    }

    fn why_opaque(&self, designator: &Expr) -> Option<rex_ir::Diagnostic> {
        match &designator.kind {
            ExprKind::Variable(symbol) => self.variables.why_opaque(*symbol),
            ExprKind::Index { base, .. } => self.why_opaque(base),
            ExprKind::Member { base, field } => {
                let Type::Record(record) = *base.ty.element() else { return None };
                self.records
                    .facts(record)
                    .unmodelled
                    .get(&self.unit[record].fields[*field].name.to_ascii_lowercase())
                    .cloned()
            }
            _ => None,
        }
    }

    /// `base(arguments)`, where `base` is data. `whole` says that it has no subscripts yet.
    pub(super) fn subscripted(
        &mut self,
        base: Expr,
        arguments: &[ast::Argument],
        span: Span,
    ) -> Result<Expr> {
        let is_whole_array = match &base.kind {
            ExprKind::Variable(_) => base.ty.rank() > 0,
            ExprKind::Member { base: record, field } => {
                let is_array = |id: RecordId| self.unit[id].fields[*field].ty.rank() > 0;
                matches!(*record.ty.element(), Type::Record(id) if is_array(id))
            }
            _ => false,
        };
        match (arguments, base.ty.element()) {
            _ if is_whole_array => self.index(base, arguments, span),
            (
                [ast::Argument { value: ArgumentValue::Range(range), .. }],
                Type::Character { .. },
            ) if range.stride.is_none() => self.substring(base, range, span),
            _ => Err(invalid(span, "this is neither an array nor a function")),
        }
    }

    fn index(&mut self, base: Expr, arguments: &[ast::Argument], span: Span) -> Result<Expr> {
        let Some(array) =
            base.ty.as_array().filter(|array| array.dimensions.len() == arguments.len())
        else {
            let (rank, given) = (base.ty.rank(), arguments.len());
            return Err(invalid(
                span,
                format!("this array has rank {rank}, and is given {given} subscripts"),
            ));
        };
        let subscripts: Vec<_> =
            arguments.iter().map(|argument| self.subscript(argument)).collect::<Result<_>>()?;
        let extents = subscripts
            .iter()
            .zip(&array.dimensions)
            .filter_map(|(each, bounds)| self.extent(each, bounds));
        let (mut shape, mut contiguous) =
            (extents.collect::<Vec<_>>(), array.contiguous && is_contiguous(&subscripts));
        if let ExprKind::Member { base: records, .. } = &base.kind
            && records.ty.rank() > 0
        {
            if !shape.is_empty() {
                return Err(invalid(span, "only one part of a designator may be an array"));
            }
            (shape, contiguous) = (shape_of(&records.ty), false);
        }
        let ty = section(value_element(&base.ty), &shape, contiguous);
        Ok(Expr::new(ExprKind::Index { base: Box::new(base), subscripts }, ty, span))
    }

    fn subscript(&mut self, argument: &ast::Argument) -> Result<Subscript> {
        match &argument.value {
            ArgumentValue::Expr(index) if argument.keyword.is_none() => {
                let index = self.expr_of(index, Category::Integer)?;
                if index.ty.rank() > 1 {
                    return Err(invalid(index.span, "a vector subscript must have rank 1"));
                }
                Ok(Subscript::Index(self.folded_for_host(index)))
            }
            ArgumentValue::Range(range) => Ok(Subscript::Triplet {
                lower: self.section_part(&range.lower)?,
                upper: self.section_part(&range.upper)?,
                stride: self
                    .section_part(&range.stride)?
                    .map(|stride| simplified(stride, &self.unit)),
            }),
            _ => Err(invalid(argument.span, "this is not a subscript")),
        }
    }

    fn section_part(&mut self, part: &Option<ast::Expr>) -> Result<Option<Expr>> {
        let part = part.as_ref().map(|part| self.integer(part)).transpose()?;
        Ok(part.map(|part| self.folded_for_host(part)))
    }

    /// Device code keeps the names of its constants.
    fn folded_for_host(&self, value: Expr) -> Expr {
        if self.frame.manner == Manner::Host { simplified(value, &self.unit) } else { value }
    }

    fn constant_or(&self, part: &Option<Expr>, default: Option<i64>) -> Option<i128> {
        part.as_ref().map_or(default.map(i128::from), |part| fold_integer(part, &self.unit))
    }

    /// The extent that a subscript adds to a section's shape, if it adds one.
    fn extent(&self, subscript: &Subscript, bounds: &Dimension) -> Option<Option<u64>> {
        let Subscript::Triplet { lower, upper, stride } = subscript else {
            let Subscript::Index(index) = subscript else { return None };
            return shape_of(&index.ty).first().copied();
        };
        let count = || {
            let (lower, upper) = (
                self.constant_or(lower, bounds.lower.constant())?,
                self.constant_or(upper, bounds.upper.constant())?,
            );
            trip_count(lower, upper, self.constant_or(stride, Some(1))?)
        };
        Some(count())
    }

    fn substring(&mut self, base: Expr, range: &ast::Triplet, span: Span) -> Result<Expr> {
        let (first, last) = (self.section_part(&range.lower)?, self.section_part(&range.upper)?);
        let ends =
            self.constant_or(&first, Some(1)).zip(self.constant_or(&last, length_of(&base.ty)));
        let length = match (&range.lower, &range.upper) {
            (Some(a), Some(b))
                if a.as_name().zip(b.as_name()).is_some_and(|(a, b)| a.key == b.key) =>
            {
                Some(1)
            }
            _ => ends.and_then(|(first, last)| i64::try_from(trip_count(first, last, 1)?).ok()),
        };
        let ty = section(character(length), &shape_of(&base.ty), false);
        let kind = ExprKind::Substring {
            base: Box::new(base),
            first: first.map(Box::new),
            last: last.map(Box::new),
        };
        Ok(Expr::new(kind, ty, span))
    }
}

/// Whether subscripts select a simply contiguous section (Fortran 2018, 9.5.4).
fn is_contiguous(subscripts: &[Subscript]) -> bool {
    let is_scalar =
        |each: &&Subscript| matches!(each, Subscript::Index(index) if index.ty.rank() == 0);
    let mut ranges = subscripts.iter().rev().skip_while(is_scalar);
    let unit =
        |stride: &Option<Expr>| stride.as_ref().is_none_or(|stride| stride.as_integer() == Some(1));
    matches!(ranges.next(), Some(Subscript::Triplet { stride, .. }) if unit(stride))
        && ranges.all(|each| match each {
            Subscript::Triplet { lower: None, upper: None, stride } => unit(stride),
            _ => false,
        })
}
