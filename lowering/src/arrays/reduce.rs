//! The intrinsics that combine or search the elements of an array.

use rex_ir::{BinaryOp, Expr, ExprKind, Intrinsic, Type, UnaryOp};

use super::build::{
    LOGICAL, argument, binary, compare, convert, index, integer, intrinsic, logical, number, real,
    unary,
};
use super::linear::Linear;
use super::shape::{Axis, Position, dimension};
use super::{Lowered, Scalarizer};

/// The arguments of such an intrinsic, by their meaning.
pub struct Reduction<'e> {
    pub intrinsic: Intrinsic,
    pub array: &'e Expr,
    pub dim: Option<&'e Expr>,
    pub mask: Option<&'e Expr>,
    /// What `findloc` looks for.
    pub sought: Option<&'e Expr>,
    pub back: Option<&'e Expr>,
}

/// Where the `dim` argument stands. `mask` and `back` follow it.
fn dim_place(intrinsic: Intrinsic) -> Option<usize> {
    use Intrinsic::*;
    match intrinsic {
        All | Any | Count | Iall | Iany | Iparity | Maxloc | Maxval | Minloc | Minval | Norm2
        | Parity | Product | Sum => Some(1),
        Findloc => Some(2),
        _ => None,
    }
}

impl<'e> Reduction<'e> {
    pub fn of(intrinsic: Intrinsic, arguments: &'e [Option<Expr>]) -> Option<Self> {
        let (dim, given) = (dim_place(intrinsic)?, |at| argument(arguments, at));
        Some(Self {
            intrinsic,
            array: given(0)?,
            dim: given(dim),
            mask: given(dim + 1),
            sought: given(1).filter(|_| dim == 2),
            back: given(dim + 2),
        })
    }

    fn locates(&self) -> bool {
        matches!(self.intrinsic, Intrinsic::Maxloc | Intrinsic::Minloc | Intrinsic::Findloc)
    }
}

/// What `maxval` or `minval` gives for no elements.
pub fn extreme(ty: &Type, lowest: bool) -> Expr {
    match ty {
        Type::Integer { bytes, .. } => {
            let huge = i128::MAX >> (128 - 8 * u32::from(*bytes).clamp(1, 16));
            integer(if lowest { -huge - 1 } else { huge }, ty)
        }
        _ => {
            let huge = if *ty == (Type::Real { bytes: 4 }) {
                "3.40282347e38"
            } else {
                "1.7976931348623157e308"
            };
            real(&format!("{}{huge}", if lowest { "-" } else { "" }), ty)
        }
    }
}

fn identity(name: Intrinsic, ty: &Type) -> Expr {
    match name {
        Intrinsic::Maxval | Intrinsic::Minval => extreme(ty, name == Intrinsic::Maxval),
        Intrinsic::Product => number(1, ty),
        Intrinsic::Iall => number(-1, ty),
        _ if matches!(ty, Type::Logical { .. }) => logical(name == Intrinsic::All, ty),
        _ => number(0, ty),
    }
}

fn combine(name: Intrinsic, total: Expr, value: Expr) -> Expr {
    use Intrinsic::*;
    let ty = total.ty.clone();
    let function = match name {
        Product => return binary(BinaryOp::Multiply, total, value),
        All => return binary(BinaryOp::And, total, value),
        Any => return binary(BinaryOp::Or, total, value),
        Parity => return binary(BinaryOp::NotEquivalent, total, value),
        Count => {
            let one = intrinsic(Merge, [number(1, &ty), number(0, &ty), value], &ty);
            return binary(BinaryOp::Add, total, one);
        }
        Maxval => Max,
        Minval => Min,
        Iall => Iand,
        Iany => Ior,
        Iparity => Ieor,
        // A sum of squares could overflow where the norm does not.
        Norm2 => Hypot,
        _ => return binary(BinaryOp::Add, total, value),
    };
    intrinsic(function, [total, value], &ty)
}

impl Scalarizer<'_> {
    pub(super) fn prepare_reduction(
        &mut self,
        name: Intrinsic,
        arguments: &mut [Option<Expr>],
    ) -> Lowered {
        let mask = dim_place(name).map(|dim| dim + 1);
        for (at, argument) in arguments.iter_mut().enumerate() {
            match argument {
                Some(given) if Some(at) == mask && given.as_variable().is_some() => {}
                Some(given) => self.prepare(given)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Replaces a search of all dimensions by the vector of subscripts that it finds.
    pub(super) fn locate_in_whole(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Intrinsic { intrinsic, arguments } = &expr.kind else { return Ok(()) };
        let search = Reduction::of(*intrinsic, arguments);
        let Some(search) = search.filter(|each| each.locates() && each.dim.is_none()) else {
            return Ok(());
        };
        let rank = search.array.ty.rank() as i128;
        let found =
            self.temporary_array("location", expr.ty.element(), &[Axis::new(rank.into())])?;
        let subscripts: Vec<_> =
            (1..=rank).map(|at| index(&found, [integer(at, &Type::INT)])).collect();
        self.locate(&search, &subscripts, &[])?;
        *expr = found;
        Ok(())
    }

    /// The result at a position of the dimensions that are not reduced.
    pub(super) fn reduce(
        &mut self,
        reduction: &Reduction,
        ty: &Type,
        at: &Position,
    ) -> Lowered<Expr> {
        let name = reduction.intrinsic;
        if reduction.locates() {
            let found = self.temporary("location", ty.clone(), None);
            self.locate(reduction, std::slice::from_ref(&found), at)?;
            return Ok(found);
        }
        // `huge` is no identity for infinities and NaNs, so the first element replaces it.
        let seeded =
            matches!((name, ty), (Intrinsic::Maxval | Intrinsic::Minval, Type::Real { .. }));
        if seeded && !self.is_short(reduction)? {
            return self.extreme_in_any_order(reduction, ty, at);
        } else if name == Intrinsic::Norm2 && self.may_pass_twice(reduction) {
            return self.scaled_norm(reduction, ty);
        }
        let total = self.temporary(name.name(), ty.clone(), Some(identity(name, ty)));
        let empty = seeded.then(|| self.temporary("empty", LOGICAL, Some(logical(true, &LOGICAL))));
        self.each_selected(reduction, at, |this, mut value, _| {
            let mut before = total.clone();
            if let Some(empty) = &empty {
                this.save(&mut value);
                before = intrinsic(Intrinsic::Merge, [value.clone(), before, empty.clone()], ty);
            }
            this.store(&total, combine(name, before, value));
            empty.iter().for_each(|empty| this.store(empty, logical(false, &LOGICAL)));
            Ok(())
        })?;
        self.leave_order_open(&total);
        Ok(total)
    }

    /// Sets `found` to the subscripts of the element that is searched for, or to zero.
    fn locate(&mut self, search: &Reduction, found: &[Expr], at: &Position) -> Lowered {
        use BinaryOp::*;
        if self.may_pass_twice(search) {
            return self.locate_in_any_order(search, found);
        }
        found.iter().for_each(|subscript| self.store(subscript, integer(0, &subscript.ty)));
        let Some(first) = found.first() else { return Ok(()) };
        let none_yet = compare(Equal, first.clone(), integer(0, &first.ty));
        let ty = search.array.ty.element();
        let wanted = match search.sought {
            Some(sought) => sought.clone(),
            None => self.temporary("best", ty.clone(), Some(number(0, ty))),
        };
        self.each_selected(search, at, |this, mut value, position| {
            this.save(&mut value);
            let test = |op, left: &Expr, right: &Expr| compare(op, left.clone(), right.clone());
            let equal = test(Equal, &value, &wanted);
            let tie = search.back.map(|back| binary(And, equal.clone(), back.clone()));
            let mut takes = if search.sought.is_some() {
                binary(And, equal, none_yet)
            } else {
                let order = if search.intrinsic == Intrinsic::Maxloc { Greater } else { Less };
                binary(Or, none_yet, test(order, &value, &wanted))
            };
            if search.sought.is_none() && matches!(ty, Type::Real { .. }) {
                // Any number is preferred to a NaN.
                let is_nan = |value: &Expr| intrinsic(Intrinsic::Isnan, [value.clone()], &LOGICAL);
                takes = binary(
                    Or,
                    takes,
                    binary(And, is_nan(&wanted), unary(UnaryOp::Not, is_nan(&value))),
                );
            }
            this.when(
                Some(tie.into_iter().fold(takes, |takes, tie| binary(Or, takes, tie))),
                |this| {
                    if search.sought.is_none() {
                        this.store(&wanted, value);
                    }
                    for (subscript, offset) in found.iter().zip(position) {
                        this.store(subscript, (offset.clone() + 1).to_type(&subscript.ty));
                    }
                    Ok(())
                },
            )
        })
    }

    /// Visits the elements that the mask selects, each with its position along the reduced axes.
    pub(super) fn each_selected(
        &mut self,
        reduction: &Reduction,
        at: &Position,
        visit: impl FnOnce(&mut Self, Expr, &Position) -> Lowered,
    ) -> Lowered {
        let shape = self.shape(reduction.array)?;
        let axis = dimension(reduction.dim, shape.len())?;
        let reduced = if reduction.dim.is_some() { &shape[axis..=axis] } else { &shape };
        self.loops(reduced, |this, inner| {
            let position = [&at[..axis], inner, &at[axis..]].concat();
            let selected = reduction.mask.map(|mask| this.selects(mask, &position)).transpose()?;
            this.when(selected, |this| {
                let value = this.element(reduction.array, &position)?;
                visit(this, value, inner)
            })
        })
    }

    /// An absent mask selects everything.
    fn selects(&mut self, mask: &Expr, at: &Position) -> Lowered<Expr> {
        let selected = self.element(mask, at)?;
        if !mask.as_variable().is_some_and(|id| self.unit[id].attributes.optional) {
            return Ok(selected);
        }
        let absent = unary(UnaryOp::Not, intrinsic(Intrinsic::Present, [mask.clone()], &LOGICAL));
        Ok(binary(BinaryOp::Or, absent, selected))
    }

    /// `dot_product`, or an element of `matmul`.
    pub(super) fn inner_product(
        &mut self,
        name: Intrinsic,
        left: &Expr,
        right: &Expr,
        ty: &Type,
        at: &Position,
    ) -> Lowered<Expr> {
        let (row, column) = at.split_at(left.ty.rank().saturating_sub(1).min(at.len()));
        let is_logical = matches!(ty, Type::Logical { .. });
        let (add, multiply) = if is_logical {
            (BinaryOp::Or, BinaryOp::And)
        } else {
            (BinaryOp::Add, BinaryOp::Multiply)
        };
        let total = self.temporary("dot", ty.clone(), Some(identity(Intrinsic::Sum, ty)));
        let shared: Vec<_> = self.shape(right)?.into_iter().take(1).collect();
        self.loops(&shared, |this, inner: &[Linear]| {
            let mut first = convert(this.element(left, &[row, inner].concat())?, ty);
            if name == Intrinsic::DotProduct && matches!(left.ty.element(), Type::Complex { .. }) {
                first = intrinsic(Intrinsic::Conjg, [first], ty);
            }
            let second = convert(this.element(right, &[inner, column].concat())?, ty);
            this.store(&total, binary(add, total.clone(), binary(multiply, first, second)));
            Ok(())
        })?;
        self.leave_order_open(&total);
        Ok(total)
    }
}
