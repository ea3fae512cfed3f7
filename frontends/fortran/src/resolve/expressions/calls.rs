//! Matches actual arguments with dummy arguments.

use rex_ir::{
    Bound, Diagnostic, Expr, ExprKind, Indirection, Intent, Intrinsic, RecordId, Span, Storage,
    Symbol, Type,
};

use super::Typer;
use super::objects::{Bounds, carried, is_class};
use super::variables::needed_at;
use crate::ast::Name;
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::intrinsics::Actual;
use crate::typing::types::{conform, describe, same_element, shape_of, shaped, value_element};

/// What a caller needs to know about a procedure.
pub(super) struct Interface {
    pub dummies: Vec<Dummy>,
    pub elemental: bool,
}

pub(super) struct Dummy {
    pub entity: EntityId,
    pub key: String,
    symbol: Symbol,
    /// For a `class` argument, its declared type.
    class: Option<RecordId>,
    unmodelled: Option<Diagnostic>,
}

impl Typer<'_> {
    pub(super) fn interface(&mut self, procedure: EntityId) -> Result<Interface> {
        let scope = self.names.procedure_scope(procedure)?;
        let elemental = self.names[scope].is_elemental;
        let dummies = self.names[scope].dummies.clone().into_iter().map(|entity| {
            let described = self.inquire(scope, |this| this.describe(entity))?;
            let name = self.names[entity].name.clone();
            let spec = self
                .names
                .object(entity)
                .and_then(|object| object.ty)
                .filter(|spec| is_class(Some(spec)));
            let class = spec.and_then(|spec| {
                match self.inquire(scope, |this| this.type_spec(spec, Bounds::Carried)) {
                    Ok(Type::Record(record)) => Some(record),
                    _ => None,
                }
            });
            let unmodelled = described.unmodelled.filter(|_| class.is_none());
            Ok(Dummy { entity, key: name.key, symbol: described.symbol, class, unmodelled })
        });
        Ok(Interface { dummies: dummies.collect::<Result<_>>()?, elemental })
    }

    /// Whether a reference to a generic name can mean this procedure.
    pub(super) fn accepts(
        &self,
        interface: &Interface,
        actuals: &[Actual],
        elementally: bool,
    ) -> bool {
        let fits = |(dummy, actual): (&Dummy, Option<Expr>)| {
            actual.is_none_or(|actual| {
                self.has_type_of(dummy, &actual)
                    && (elementally || actual.ty.rank() == dummy.symbol.ty.rank())
            })
        };
        arrange(interface, actuals, Span::default())
            .is_ok_and(|arranged| interface.dummies.iter().zip(arranged).all(fits))
    }

    fn has_type_of(&self, dummy: &Dummy, actual: &Expr) -> bool {
        match (dummy.class, actual.ty.element()) {
            (Some(class), Type::Record(record)) => self.records.lineage(*record).contains(&class),
            _ => same_element(&dummy.symbol.ty, &actual.ty),
        }
    }

    /// A call of a specific procedure, which is brought into the unit.
    pub(super) fn call(
        &mut self,
        procedure: EntityId,
        actuals: &[Actual],
        span: Span,
    ) -> Result<Expr> {
        let name = Name::new(self.names[procedure].name.text(), span);
        if !self.is_device_code() {
            return Err(unsupported(
                span,
                format!("rex cannot tell the type or value of this call of `{name}`"),
            )
            .help("compute it in a variable before the region"));
        }
        // Keywords are those of the interface in sight, which need not be the definition's.
        let seen = self.interface(procedure).map_err(|error| needed_at(error, &name))?;
        let mut arguments = arrange(&seen, actuals, span)?;
        let definition = self.callee(procedure, &name)?;
        let interface = if definition == procedure { seen } else { self.interface(definition)? };
        if interface.dummies.len() != arguments.len() {
            return Err(invalid(
                span,
                format!("the interface of `{name}` does not match its definition"),
            ));
        }
        let mut dynamic_types = Vec::new();
        for (dummy, slot) in interface.dummies.iter().zip(&mut arguments) {
            self.associate(dummy, slot, interface.elemental, &mut dynamic_types)
                .map_err(|error| error.label(dummy.symbol.span, "the dummy argument"))?;
        }
        let shape =
            if interface.elemental { conform(arguments.iter().flatten())? } else { Vec::new() };
        let callee = self.instantiate(definition, dynamic_types, &name)?;
        for entity in callee.outer {
            let argument = match self.names[entity].kind {
                EntityKind::Mold(object) => {
                    let position = interface.dummies.iter().position(|it| it.entity == object);
                    self.mold_argument(object, position.map(|at| arguments[at].as_ref()), span)?
                }
                _ => Some(self.handed_over(entity, span)?),
            };
            arguments.push(argument);
        }
        let dummies = self.unit[callee.id].arguments.clone();
        for (position, argument) in arguments.iter().enumerate() {
            // A recursive call is made before its callee's extra arguments are listed.
            let storage = dummies.get(position).map(|dummy| &self.unit[*dummy].storage);
            if !matches!(storage, Some(Storage::Argument(Intent::In | Intent::Value))) {
                argument.iter().for_each(|argument| self.defines(argument));
            }
        }
        let ty = match self.unit[callee.id].result.map(|result| &self.unit[result]) {
            None => Type::Void,
            Some(result) if result.indirection == Indirection::Pointer => carried(&result.ty),
            Some(result) if shape.is_empty() => {
                shaped(value_element(&result.ty), &shape_of(&result.ty))
            }
            Some(result) => shaped(value_element(&result.ty), &shape),
        };
        Ok(Expr::new(ExprKind::Call { procedure: callee.id, arguments }, ty, span))
    }

    fn associate(
        &mut self,
        dummy: &Dummy,
        slot: &mut Option<Expr>,
        elemental: bool,
        dynamic_types: &mut Vec<(EntityId, RecordId)>,
    ) -> Result<()> {
        let Some(actual) = slot else { return Ok(()) };
        let name = Name::new(&dummy.symbol.name, actual.span);
        if let Some(reason) = &dummy.unmodelled {
            return Err(needed_at(reason.clone(), &name));
        }
        if matches!(actual.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. })
            && actual.ty == Type::Void
        {
            actual.ty = carried(&dummy.symbol.ty);
            if dummy.symbol.indirection == Indirection::Direct {
                *slot = None;
            }
            return Ok(());
        }
        if !self.has_type_of(dummy, actual) {
            let [given, wanted] = [&actual.ty, &dummy.symbol.ty].map(|ty| match ty.element() {
                Type::Record(record) => format!("type({})", self.unit[*record].name),
                _ => describe(ty),
            });
            return Err(unsupported(
                actual.span,
                format!("this argument is {given}, and `{name}` is {wanted}"),
            ));
        }
        if !elemental && !ranks_fit(&dummy.symbol.ty, actual) {
            let (given, wanted) = (actual.ty.rank(), dummy.symbol.ty.rank());
            return Err(unsupported(
                actual.span,
                format!("this argument has rank {given}, and `{name}` has rank {wanted}"),
            ));
        }
        // The procedure is specialised for the argument's type, which makes its bindings static.
        if let (Some(_), Type::Record(record), false) =
            (dummy.class, actual.ty.element(), self.is_polymorphic(actual))
        {
            dynamic_types.push((dummy.entity, *record));
        }
        Ok(())
    }
}

/// Puts the actual arguments in the order of the dummy ones.
fn arrange(interface: &Interface, actuals: &[Actual], span: Span) -> Result<Vec<Option<Expr>>> {
    let mut slots = vec![None; interface.dummies.len()];
    for (position, Actual { keyword, value }) in actuals.iter().enumerate() {
        let named = |key: &String| interface.dummies.iter().position(|dummy| dummy.key == *key);
        match keyword.as_ref().map_or(Some(position), named).and_then(|at| slots.get_mut(at)) {
            Some(slot @ None) => *slot = Some(value.clone()),
            _ => {
                return Err(invalid(
                    value.span,
                    "the procedure has no dummy argument for this value",
                ));
            }
        }
    }
    let lacking = interface
        .dummies
        .iter()
        .zip(&slots)
        .find(|(dummy, slot)| slot.is_none() && !dummy.symbol.attributes.optional);
    match lacking {
        Some((dummy, _)) => {
            Err(invalid(span, format!("this call lacks the argument `{}`", dummy.symbol.name)))
        }
        None => Ok(slots),
    }
}

/// An explicit-shape or assumed-size dummy takes any sequence of elements (Fortran 2018,
/// 15.5.2.11).
fn ranks_fit(dummy: &Type, actual: &Expr) -> bool {
    let is_sequence = actual.ty.rank() > 0
        || matches!(actual.kind, ExprKind::Index { .. })
        || matches!(actual.ty, Type::Character { length: Bound::Constant(_) });
    dummy.rank() == actual.ty.rank()
        || (dummy.as_array().is_some_and(|array| array.contiguous) && is_sequence)
}
