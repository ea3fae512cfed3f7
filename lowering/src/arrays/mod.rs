//! Turns array syntax into loops over scalars, and refuses what a backend could not print.
//!
//! An array expression is first *prepared*: its scalar operands become invariant, and the few
//! operations that cannot yield one element at a time are evaluated into temporaries. A prepared
//! expression has a *shape*, and an *element* at any position, which may take statements of its
//! own, as one of `matmul` does. An assignment is then a loop nest over the elements of both
//! sides, with a temporary only if no order of the loops reads each element before it is stored.
//!
//! Afterwards an array-valued expression is always a variable or a regular section of one, and
//! stands only where a view will do: as an argument, a target, or an item to print.

mod allocation;
mod assign;
mod build;
mod call;
mod character;
mod construct;
mod element;
mod forall;
mod inquiry;
mod linear;
mod masked;
mod overlap;
mod prepare;
mod rearrange;
mod reduce;
mod scalar;
mod shape;
mod spread;
mod statement;

use std::collections::HashMap;

use rex_ir::{
    Code, Construct, Diagnostic, Expr, ExprKind, Span, Stmt, StmtKind, Symbol, SymbolId, Type, Unit,
};

pub(crate) use allocation::keeps_shape;
pub(crate) use build::{any_part, mentions, same};

/// Lowers the array syntax of a body, and of the constructs in it.
pub fn scalarize(body: &mut Vec<Stmt>, unit: &mut Unit) -> Vec<Diagnostic> {
    let mut scalarizer = Scalarizer::new(unit);
    scalarizer.block(body);
    scalarizer.diagnostics
}

/// The same for a `target` construct, before whose own loop no statement can run. If it `spreads`,
/// its own statements get independent loops, even where that takes a temporary or a second pass.
pub fn scalarize_region(
    construct: &mut Construct,
    unit: &mut Unit,
    spreads: bool,
) -> Vec<Diagnostic> {
    let outer = statement::is_sequential(construct).then(Vec::new);
    let mut scalarizer = Scalarizer { outer, spreads, ..Scalarizer::new(unit) };
    for bound in statement::governed_bounds(construct) {
        let mut lowered = bound.clone();
        if scalarizer
            .collect(|this| this.scalar(&mut lowered))
            .is_ok_and(|before| !before.is_empty())
        {
            let message = "the bounds of a kernel's loop cannot hold this array operation";
            let refusal = Diagnostic::error(Code::Unsupported, bound.span, message)
                .help("store its value in a variable before the region");
            scalarizer.diagnostics.push(refusal);
            bound.kind = ExprKind::Integer(1);
        }
    }
    scalarizer.block(&mut construct.body);
    scalarizer.diagnostics
}

/// One thread handles so many elements in less time than a launch takes.
const FEW_TO_SPREAD: i128 = crate::schedule::stages::FEW_FOR_A_THREAD as i128;

type Lowered<T = ()> = Result<T, Diagnostic>;

struct Scalarizer<'a> {
    unit: &'a mut Unit,
    diagnostics: Vec<Diagnostic>,
    /// The statements that must run before the expression that is being lowered.
    out: Vec<Stmt>,
    /// The statement that is being lowered.
    span: Span,
    /// How many of our own loops are open, which numbers their variables.
    depth: usize,
    /// What each associate name stands for.
    associations: HashMap<SymbolId, Expr>,
    /// In a region, outside its loop constructs: the variables of the user's loops that are open.
    outer: Option<Vec<SymbolId>>,
    spreads: bool,
    /// The variable whose allocations the current statement may change.
    own: Option<SymbolId>,
    /// The symbols from this index on are ours.
    first_temporary: usize,
}

fn refuse<T>(span: Span, what: impl AsRef<str>, help: &str) -> Lowered<T> {
    let message = format!("{} is not supported in device code", what.as_ref());
    Err(Diagnostic::error(Code::Unsupported, span, message).help(help))
}

impl<'a> Scalarizer<'a> {
    fn new(unit: &'a mut Unit) -> Self {
        Self {
            own: None,
            first_temporary: unit.symbols.len(),
            unit,
            diagnostics: Vec::new(),
            out: Vec::new(),
            span: Span::default(),
            depth: 0,
            associations: HashMap::new(),
            outer: None,
            spreads: false,
        }
    }

    /// Whether an operation on an array may have the whole device to itself. One on a part that a
    /// loop picks is more likely to get a thread.
    fn is_spread(&self, array: &Expr) -> bool {
        let is_small = self
            .shape(array)
            .is_ok_and(|it| shape::size(&it).constant().is_some_and(|it| it <= FEW_TO_SPREAD));
        self.spreads
            && self.depth == 0
            && !is_small
            && self.outer.as_ref().is_some_and(|open| !build::mentions(array, open))
    }

    fn emit(&mut self, kind: StmtKind) {
        self.out.push(Stmt::new(kind, self.span));
    }

    /// Returns the statements that `lower` emits, for the caller to place.
    fn collect(&mut self, lower: impl FnOnce(&mut Self) -> Lowered) -> Lowered<Vec<Stmt>> {
        let outer = std::mem::take(&mut self.out);
        let result = lower(self);
        let inner = std::mem::replace(&mut self.out, outer);
        result.map(|()| inner)
    }

    fn store(&mut self, target: &Expr, value: Expr) {
        match self.unit.owns_allocations(&target.ty) {
            true => self.copy_object(target, value, false),
            false => self.emit(StmtKind::Assign { target: target.clone(), value }),
        }
    }

    /// Emits what `lower` does, under a condition if there is one.
    fn when(
        &mut self,
        condition: Option<Expr>,
        lower: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let Some(condition) = condition else { return lower(self) };
        let then = self.collect(lower)?;
        self.emit(StmtKind::If { condition, then, otherwise: Vec::new() });
        Ok(())
    }

    fn either(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Lowered,
        otherwise: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let (then, otherwise) = (self.collect(then)?, self.collect(otherwise)?);
        self.emit(StmtKind::If { condition, then, otherwise });
        Ok(())
    }

    /// A new variable, which the caller declares.
    fn symbol(&mut self, name: &str, ty: Type) -> (SymbolId, Expr) {
        let mut symbol = Symbol::local(name, ty.clone(), self.span);
        symbol.attributes.unaliased = true;
        symbol.attributes.reallocated = self.unit.owns_allocations(&ty);
        let id = self.unit.add_symbol(symbol);
        (id, Expr::new(ExprKind::Variable(id), ty, self.span))
    }

    /// Declares a new variable.
    fn temporary(&mut self, name: &str, ty: Type, mut initializer: Option<Expr>) -> Expr {
        let (symbol, variable) = self.symbol(name, ty);
        let object = initializer.take_if(|_| self.unit.has_allocations(symbol));
        self.emit(StmtKind::Declare { symbol, initializer, constant: false });
        object.into_iter().for_each(|value| self.store(&variable, value));
        variable
    }

    /// The loops that have just been emitted may add up a total in any order.
    fn leave_order_open(&mut self, total: &Expr) {
        if let Some(Stmt { kind: StmtKind::Loop(nest), .. }) = self.out.last_mut() {
            nest.promise.unordered.extend(total.as_variable());
        }
    }

    /// Declares a variable that counts from zero.
    fn counter(&mut self, name: &str) -> Expr {
        self.temporary(name, Type::LONG, Some(build::integer(0, &Type::LONG)))
    }

    fn increment(&mut self, counter: &Expr) {
        self.store(counter, (linear::Linear::of(counter) + 1).to_type(&counter.ty));
    }
}
