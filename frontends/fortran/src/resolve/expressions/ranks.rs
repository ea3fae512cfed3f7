//! Assumed rank. Host code maps such a variable whatever its rank, and device code must know the rank:
//! a region from `select rank`, and a procedure from its call, as it has a form for each set of ranks.

use std::collections::HashMap;

use rex_ir::{Bound, Diagnostic, Dimension, Expr, ExprKind, Indirection, Span, Symbol, Type};

use super::Typer;
use super::frame::{FrameKind, Manner};
use super::variables::Described;
use crate::ast::{self, Attribute, GuardKind, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, ScopeId};
use crate::typing::fold::fold_integer;
use crate::typing::intrinsics::{Actual, Signature};
use crate::typing::types::{array, is_assumed_size, shaped};

const MAX_RANK: i128 = 15;

/// Dummy arguments, each with the rank of its actual one.
type Given = Vec<(EntityId, usize)>;

#[derive(Default)]
pub struct Ranks {
    /// The entity that stands for a procedure with such arguments.
    forms: HashMap<(EntityId, Given), EntityId>,
    /// Those of the procedures that are being typed.
    current: Given,
}

fn unknown_rank(symbol: &Symbol) -> Diagnostic {
    unsupported(
        symbol.span,
        format!("`{}` has assumed rank, which only the host knows", symbol.name),
    )
    .help("put the region inside `select rank`")
}

/// Gives a variable of assumed rank the one that it turns out to have.
fn settle(symbol: &mut Symbol, rank: usize, lower: Bound, contiguous: bool) {
    let dimensions = vec![Dimension { lower, upper: Bound::Carried }; rank];
    symbol.ty = array(symbol.ty.element().clone(), dimensions, contiguous);
    symbol.attributes.any_rank = false;
}

impl Typer<'_> {
    /// Runs a step on the form of a procedure for these arguments.
    pub(super) fn with_form<T>(
        &mut self,
        procedure: EntityId,
        arguments: &[Option<Expr>],
        step: impl FnOnce(&mut Self, EntityId) -> Result<T>,
    ) -> Result<T> {
        let (mut given, scope) = (Given::new(), self.names.procedure_scope(procedure)?);
        for (&dummy, actual) in self.names[scope].dummies.iter().zip(arguments) {
            if !self.names.object(dummy).is_some_and(|it| it.has_assumed_rank()) {
                continue;
            }
            if let Some(actual) = actual.as_ref().filter(|it| is_assumed_size(&it.ty)) {
                let message =
                    "device code cannot pass an assumed-size array as one of assumed rank";
                return Err(unsupported(actual.span, message).help("pass a section of it"));
            }
            given.push((dummy, actual.as_ref().map_or(0, |it| it.ty.rank())));
        }
        let (outer, hosts) = (self.ranks.current.len(), self.names.chain(scope).split_off(1));
        given
            .extend(self.ranks.current.iter().filter(|it| hosts.contains(&self.names[it.0].scope)));
        let mut form = procedure;
        if !given.is_empty() {
            self.ranks.current.extend(&given);
            let add = || self.names.add_form(procedure);
            form = *self.ranks.forms.entry((procedure, given)).or_insert_with(add);
        }
        let form = self.form_for_path(form);
        let result = step(self, form);
        self.ranks.current.truncate(outer);
        result
    }

    /// The rank that a dummy argument of assumed rank has in the current procedure.
    pub fn given_rank(&self, entity: EntityId) -> Option<usize> {
        let known = self.ranks.current.iter().rfind(|it| it.0 == entity);
        known.filter(|_| self.frame.kind == FrameKind::Procedure).map(|it| it.1)
    }

    /// The answer to an inquiry about a dimension that such an argument turns out to lack. The program
    /// can only use that of `size` for a scalar.
    pub(super) fn beyond_rank(&self, name: &str, actuals: &[Actual], span: Span) -> Option<Expr> {
        let id = actuals.first()?.value.as_variable()?;
        let mut given = self.ranks.current.iter().rev();
        let &(_, rank) = given.find(|it| self.frame.symbols.get(&it.0) == Some(&id))?;
        let dim = actuals.get(1).filter(|it| it.keyword.as_deref() != Some("kind"));
        let is_beyond = |dim: &Actual| fold_integer(&dim.value, &self.unit) > Some(rank as i128);
        let ty = self.kinds().integer();
        match (name, dim) {
            ("shape", _) | ("lbound" | "ubound", None) if rank == 0 => {
                Some(Expr::new(ExprKind::Constructor(Vec::new()), shaped(ty, &[Some(0)]), span))
            }
            ("size" | "lbound" | "ubound", _) if rank == 0 || dim.is_some_and(is_beyond) => {
                Some(Expr::integer(1, ty, span))
            }
            _ => None,
        }
    }

    pub(super) fn with_rank(&self, entity: EntityId, mut described: Described) -> Described {
        let symbol = &mut described.symbol;
        if !symbol.attributes.any_rank {
            return described;
        }
        if let Some(rank) = self.given_rank(entity) {
            let is_direct = symbol.indirection == Indirection::Direct;
            let lower = if is_direct { Bound::Constant(1) } else { Bound::Carried };
            let is_compact = [Attribute::Contiguous, Attribute::Allocatable]
                .map(|it| self.names.object(entity).is_some_and(|object| object.has(&it)));
            settle(symbol, rank, lower, is_compact.contains(&true));
            return described;
        }
        // The runtime takes `type(*)` as it is.
        let ty = self.names.object(entity).and_then(|it| it.ty);
        if let (Some(TypeKind::Assumed), Type::Array(array)) =
            (ty.map(|it| &it.kind), &mut symbol.ty)
        {
            array.element = Type::Integer { bytes: 1, signed: true };
        }
        described.unmodelled.get_or_insert_with(|| unknown_rank(&described.symbol));
        described
    }

    /// The associate name of a `select rank` of the host, or of any construct around it.
    pub(super) fn with_selected_rank(
        &mut self,
        mut described: Described,
        selector: &Expr,
        guard: Option<&GuardKind>,
        scope: ScopeId,
    ) -> Result<Described> {
        let Some(whole) = self.of_any_rank(selector) else { return Ok(described) };
        let symbol = &mut described.symbol;
        symbol.attributes.read_only = whole.attributes.read_only;
        match guard {
            Some(GuardKind::Rank(Some(rank))) => {
                let rank = self.in_scope(scope, |this| this.guarded_rank(rank))?;
                settle(symbol, rank, Bound::Carried, false)
            }
            Some(GuardKind::Rank(None)) => {
                let all = Dimension { lower: Bound::Constant(1), upper: Bound::Unknown };
                symbol.ty = array(symbol.ty.element().clone(), vec![all], true);
            }
            _ => {
                symbol.attributes.any_rank = true;
                described.unmodelled = Some(unknown_rank(symbol));
            }
        }
        Ok(described)
    }

    pub fn guarded_rank(&mut self, rank: &ast::Expr) -> Result<usize> {
        let value = Some(self.constant_integer(rank)?).filter(|it| (0..=MAX_RANK).contains(it));
        value.map(|it| it as usize).ok_or_else(|| invalid(rank.span, "this is not a rank"))
    }

    fn of_any_rank(&self, expr: &Expr) -> Option<&Symbol> {
        Some(&self.unit[expr.as_variable()?]).filter(|it| it.attributes.any_rank)
    }

    /// Refuses a variable whose rank only the host knows.
    pub fn check_rank(&self, expr: &Expr) -> Result<()> {
        self.of_any_rank(expr).map_or(Ok(()), |it| Err(unknown_rank(it)))
    }

    /// The arguments of an intrinsic. Of one whose rank only the host knows, it can ask for the size.
    pub(super) fn intrinsic_actuals(
        &mut self,
        signature: &Signature,
        arguments: &[ast::Argument],
    ) -> Result<Vec<Actual>> {
        let actuals = self.actuals(arguments);
        if let ("size", [_]) = (signature.name, arguments) {
            return actuals.or_else(|error| {
                let all = self.in_manner(Manner::Host, |this| this.actuals(arguments)).ok();
                all.filter(|it| self.of_any_rank(&it[0].value).is_some()).ok_or(error)
            });
        }
        actuals
            .and_then(|all| all.iter().try_for_each(|it| self.check_rank(&it.value)).map(|()| all))
    }
}
