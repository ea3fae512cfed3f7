//! Cray pointers.
//!
//! Where the host sets the pointer, its pointee is a variable of the host like any other, which has
//! other names. Where device code sets it, each statement makes a view from the address.

use rex_ir::{
    BinaryOp, Bound, Dimension, Element, Expr, ExprKind, Indirection, Intrinsic, Span, Stmt,
    StmtKind, Symbol, SymbolId, Type,
};

use super::Typer;
use super::frame::FrameKind;
use super::objects::Bounds;
use crate::ast::{self, DoKind, Name, mentions};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::EntityId;
use crate::typing::intrinsics;
use crate::typing::operators::convert;
use crate::typing::types::{array, shaped};

/// The extent of a view of a pointee of assumed size.
const ENDLESS: i128 = 1 << 30;

/// The views of one statement.
#[derive(Default)]
pub struct Views {
    /// What must come before it.
    pub code: Vec<Stmt>,
    /// The pointees, each with the symbol that it had before.
    hidden: Vec<(EntityId, Option<SymbolId>)>,
    steady: usize,
}

impl Typer<'_> {
    /// `loc`, whose argument needs no `target` attribute.
    pub(super) fn address_of(&mut self, arguments: &[ast::Argument], span: Span) -> Result<Expr> {
        let actuals = self.actuals(arguments)?;
        let root = actuals.first().and_then(|it| it.value.root());
        let (root, signature) = (root.zip(intrinsics::signature("c_loc")))
            .ok_or_else(|| invalid(span, "`loc` needs a variable"))?;
        self.unit.symbols[root.index()].attributes.unaliased = false;
        let address = self.intrinsic_call(signature, actuals, span)?;
        Ok(transfer(address, Expr::integer(0, Type::LONG, span)))
    }

    fn pointer_of(&self, entity: EntityId) -> Option<EntityId> {
        self.names.object(entity)?.cray_pointer
    }

    fn is_set_here(&self, pointer: EntityId) -> bool {
        self.is_owned(pointer)
            || self.frame.symbols.get(&pointer).is_some_and(|it| self.frame.written.contains(it))
    }

    /// Refuses a pointee that is to be the host's variable, and that no host code has.
    pub(super) fn check_pointee(&self, entity: EntityId, name: &Name) -> Result<()> {
        if self.pointer_of(entity).is_some_and(|it| self.is_owned(entity) || self.is_set_here(it)) {
            let message =
                format!("device code cannot tell where the Cray pointee `{name}` is here");
            return Err(unsupported(name.span, message)
                .help("pass it as an argument, or set its pointer in this procedure or region"));
        }
        Ok(())
    }

    /// Once a region or procedure is typed: refuses a pointee of the host whose pointer it changes, and
    /// notes that any array may lie where one does.
    pub fn note_pointee_views(&mut self) {
        if !self.names.has_pointees {
            return;
        }
        let mut pointees = Vec::from_iter(self.frame.symbols.keys().copied());
        pointees.retain(|it| self.pointer_of(*it).is_some());
        pointees.sort();
        for &pointee in &pointees {
            let checked = self.check_pointee(pointee, &self.names[pointee].name);
            self.log.recover(checked);
        }
        if matches!(self.frame.kind, FrameKind::Region(_)) && !pointees.is_empty() {
            for symbol in self.frame.symbols.values() {
                let symbol = &mut self.unit.symbols[symbol.index()];
                symbol.attributes.unaliased &= symbol.ty.is_scalar();
            }
        }
    }

    /// Gives a statement views of the pointees whose pointers device code has set. Errors are recorded.
    pub fn open_views(&mut self, stmt: &ast::Stmt) -> Views {
        let mut views = Views { steady: self.frame.steady_views.len(), ..Views::default() };
        if !self.names.has_pointees {
            return views;
        }
        let (own, all) =
            (mentions::in_statement(&stmt.kind), mentions::in_block(std::slice::from_ref(stmt)));
        for key in all {
            let name = Name::new(&key, stmt.span);
            let found = self.names.lookup(self.scope, &name).unwrap_or_default();
            let pair = found.first().and_then(|it| Some((*it, self.pointer_of(*it)?)));
            let Some((pointee, pointer)) = pair.filter(|(pointee, pointer)| {
                self.is_set_here(*pointer) && !self.frame.steady_views.contains(pointee)
            }) else {
                continue;
            };
            let is_steady = !may_repoint(stmt, &self.names[pointer].name);
            let repeats =
                matches!(&stmt.kind, ast::StmtKind::Do(it) if matches!(it.kind, DoKind::While(_)));
            if !is_steady && !own.contains(&key) {
                continue;
            }
            if !is_steady && repeats {
                let message = format!("this loop tests the Cray pointee `{name}`, and may move it");
                self.log.report(
                    unsupported(stmt.span, message).help("test it inside the loop, and `exit`"),
                );
            }
            let view = self.view(pointee, pointer, stmt.span, &mut views.code);
            if let Some(view) = self.log.recover(view) {
                views.hidden.push((pointee, self.frame.symbols.insert(pointee, view)));
                self.frame.steady_views.extend(is_steady.then_some(pointee));
            }
        }
        views
    }

    /// Gives the code that must come before the statement.
    pub fn close_views(&mut self, views: Views) -> Vec<Stmt> {
        self.frame.steady_views.truncate(views.steady);
        for (pointee, before) in views.hidden {
            self.frame.symbols.remove(&pointee);
            self.frame.symbols.extend(before.map(|it| (pointee, it)));
        }
        views.code
    }

    fn view(
        &mut self,
        pointee: EntityId,
        pointer: EntityId,
        span: Span,
        code: &mut Vec<Stmt>,
    ) -> Result<SymbolId> {
        let declared = self.pointee_type(pointee)?;
        let dimensions = declared.as_array().map_or(&[][..], |it| &it.dimensions);
        let carried =
            vec![Dimension { lower: Bound::Carried, upper: Bound::Carried }; dimensions.len()];
        let own = &self.names[pointee].name;
        let mut view =
            Symbol::local(own.text(), array(declared.element().clone(), carried, true), own.span);
        view.indirection = Indirection::Pointer;
        let symbol = self.unit.add_symbol(view);
        let view = self.reference(symbol, span);

        let number = |value| Expr::integer(value, Type::LONG, span);
        let value = |bound: &Bound| match bound {
            Bound::Constant(value) => number((*value).into()),
            Bound::OnEntry(value) => convert((**value).clone(), &Type::LONG),
            Bound::Carried | Bound::Unknown => number(ENDLESS),
        };
        let operation = |operator, left, right| {
            Expr::new(ExprKind::Binary(operator, Box::new(left), Box::new(right)), Type::LONG, span)
        };
        let extents = dimensions.iter().map(|it| match it.lower {
            Bound::Constant(1) => value(&it.upper),
            _ => operation(
                BinaryOp::Add,
                operation(BinaryOp::Subtract, value(&it.upper), value(&it.lower)),
                number(1),
            ),
        });
        let shape = Expr::new(
            ExprKind::Constructor(extents.map(Element::Value).collect()),
            shaped(Type::LONG, &[Some(dimensions.len() as u64)]),
            span,
        );
        let null = ExprKind::Intrinsic { intrinsic: Intrinsic::Null, arguments: Vec::new() };
        let null = Expr::new(null, Type::Pointer(Box::new(Type::Void)), span);
        let address = self.variable(pointer, &self.names[pointer].name.clone())?;
        let address = transfer(convert(self.reference(address, span), &Type::LONG), null);
        let arguments =
            vec![Some(address), Some(view.clone()), (!dimensions.is_empty()).then_some(shape)];
        let call = ExprKind::Intrinsic { intrinsic: Intrinsic::CFPointer, arguments };
        let mut steps = vec![
            StmtKind::Declare { symbol, initializer: None, constant: false },
            StmtKind::Evaluate(Expr::new(call, Type::Void, span)),
        ];
        if dimensions.iter().any(|it| it.lower != Bound::Constant(1)) {
            let bounds = dimensions.iter().map(|it| (value(&it.lower), None)).collect();
            steps.push(StmtKind::PointTo { pointer: view.clone(), bounds, target: Some(view) });
        }
        code.extend(steps.into_iter().map(|kind| Stmt::new(kind, span)));
        Ok(symbol)
    }

    /// Its bounds are those on entry, so their variables must have kept their values.
    fn pointee_type(&mut self, pointee: EntityId) -> Result<Type> {
        let (name, scope) = (self.names[pointee].name.clone(), self.names[pointee].scope);
        let object = self.names.object(pointee).cloned().unwrap_or_default();
        let bounds = object.dimensions.unwrap_or_default().iter().flat_map(|it| {
            it.lower.iter().chain(if let ast::Upper::Value(upper) = &it.upper {
                Some(upper)
            } else {
                None
            })
        });
        let (named, mut is_changed) = (mentions::in_exprs(bounds), false);
        ast::walk(self.names[scope].unit.map_or(&[], |it| &it.body), &mut |stmt| {
            is_changed |= matches!(&stmt.kind, ast::StmtKind::Assign { target, .. }
                if target.as_name().is_some_and(|it| named.contains(&it.key)));
        });
        let ty = self.in_scope(scope, |this| {
            let element = this.element_type(&name, &object, Bounds::Evaluated)?;
            this.with_dimensions(element, &name, &object, Bounds::Evaluated)
        })?;
        let problem = match ty.element() {
            Type::Character { .. } => "is of character type",
            _ if is_changed => "has a bound that its procedure changes",
            _ => return Ok(ty),
        };
        let message =
            format!("device code sets the address of the Cray pointee `{name}`, which {problem}");
        Err(unsupported(name.span, message).help("use a Fortran pointer"))
    }
}

fn transfer(value: Expr, mold: Expr) -> Expr {
    let (ty, span) = (mold.ty.clone(), value.span);
    let arguments = vec![Some(value), Some(mold)];
    Expr::new(ExprKind::Intrinsic { intrinsic: Intrinsic::Transfer, arguments }, ty, span)
}

/// Whether a pointer may have another value, or each thread its own, inside a statement.
fn may_repoint(stmt: &ast::Stmt, pointer: &Name) -> bool {
    stmt.bodies().into_iter().any(|body| {
        let mut has_more = mentions::in_block(body).contains(&pointer.key);
        ast::walk(body, &mut |inner| {
            has_more |=
                matches!(inner.kind, ast::StmtKind::Call { .. } | ast::StmtKind::Construct(_));
        });
        has_more
    }) || matches!(stmt.kind, ast::StmtKind::Construct(_))
}
