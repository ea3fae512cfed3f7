//! Matches actual arguments with dummy arguments.

use rex_ir::{
    Bound, Diagnostic, Expr, ExprKind, Indirection, Intent, Intrinsic, RecordId, Span, Storage,
    Symbol, Type,
};

use super::Typer;
use super::dynamic::{Choice, Known, no_identity};
use super::objects::{Bounds, carried, is_class};
use super::variables::needed_at;
use crate::ast::{Name, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::intrinsics::Actual;
use crate::typing::types::{conform, describe, same_element, shape_of, shaped, value_element};

/// What a caller needs to know about a procedure.
pub(super) struct Interface {
    pub dummies: Vec<Dummy>,
    pub result: Option<Type>,
    pub elemental: bool,
}

pub(super) struct Dummy {
    pub entity: EntityId,
    pub key: String,
    pub symbol: Symbol,
    /// For a `class` argument, its declared type.
    class: Option<RecordId>,
    /// It is `class(*)`.
    is_unlimited: bool,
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
            let ty = self.names.object(entity).and_then(|object| object.ty);
            let is_unlimited = ty.is_some_and(|it| it.kind == TypeKind::Unlimited);
            let unmodelled = described.unmodelled.filter(|_| class.is_none() && !is_unlimited);
            Ok(Dummy {
                entity,
                key: name.key,
                symbol: described.symbol,
                class,
                is_unlimited,
                unmodelled,
            })
        });
        let dummies = dummies.collect::<Result<_>>()?;
        let result = self.names[scope].result.map(|result| {
            self.inquire(scope, |this| this.describe(result))
                .map_or(Type::Opaque, |it| it.symbol.ty)
        });
        Ok(Interface { dummies, result, elemental })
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
                    && (elementally
                        || dummy.symbol.attributes.any_rank
                        || actual.ty.rank() == dummy.symbol.ty.rank())
            })
        };
        arrange(interface, actuals, Span::default())
            .is_ok_and(|arranged| interface.dummies.iter().zip(arranged).all(fits))
    }

    /// Whether a call without an interface can mean this procedure.
    pub(super) fn takes_implicitly(&self, interface: &Interface, actuals: &[Option<Expr>]) -> bool {
        interface.dummies.len() == actuals.len()
            && interface.dummies.iter().zip(actuals.iter().flatten()).all(|(dummy, actual)| {
                self.has_type_of(dummy, actual) && ranks_fit(&dummy.symbol.ty, actual)
            })
    }

    fn has_type_of(&self, dummy: &Dummy, actual: &Expr) -> bool {
        match (dummy.class, actual.ty.element()) {
            _ if dummy.is_unlimited => true,
            (Some(class), Type::Record(record)) => self.unit.lineage(*record).any(|it| it == class),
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
        let arguments = self.in_order(procedure, actuals, span)?;
        self.call_in_order(procedure, arguments, &Choice::default(), span)
    }

    /// Keywords are those of the interface in sight, which need not be the definition's.
    pub(super) fn in_order(
        &mut self,
        seen: EntityId,
        actuals: &[Actual],
        span: Span,
    ) -> Result<Vec<Option<Expr>>> {
        let name = Name::new(self.names[seen].name.text(), span);
        if !self.is_device_code() {
            return Err(unsupported(
                span,
                format!("rex cannot tell the type or value of this call of `{name}`"),
            )
            .help("compute it in a variable before the region"));
        }
        arrange(&self.interface(seen).map_err(|error| needed_at(error, &name))?, actuals, span)
    }

    pub(super) fn call_in_order(
        &mut self,
        procedure: EntityId,
        mut arguments: Vec<Option<Expr>>,
        choice: &Choice,
        span: Span,
    ) -> Result<Expr> {
        let name = Name::new(self.names[procedure].name.text(), span);
        let definition = match self.names[procedure].kind {
            EntityKind::Dispatcher(_) => procedure,
            _ => self.callee(procedure, &name)?,
        };
        let interface = self.interface(definition)?;
        if interface.dummies.len() != arguments.len() {
            return Err(invalid(
                span,
                format!("the interface of `{name}` does not match its definition"),
            ));
        }
        let mut dynamic_types = Vec::new();
        for (at, (dummy, slot)) in interface.dummies.iter().zip(&mut arguments).enumerate() {
            let known = match choice.object == Some(at) {
                true => Ok(choice.record.map(Known::Record)),
                false => self.associate(dummy, slot, interface.elemental),
            };
            let known =
                known.map_err(|error| error.label(dummy.symbol.span, "the dummy argument"))?;
            dynamic_types.extend(known.map(|it| (dummy.entity, it)));
            let is_part = slot.as_ref().is_some_and(|it| self.unit.child_of(it).is_some());
            if is_part && dummy.symbol.storage == Storage::Argument(Intent::Out) {
                return Err(unsupported(
                    span,
                    "in device code, a parent component cannot be an `intent(out)` argument",
                )
                .help("make the argument `intent(inout)`"));
            }
        }
        let shape =
            if interface.elemental { conform(arguments.iter().flatten())? } else { Vec::new() };
        let instance = |this: &mut Self, form| this.instantiate(form, dynamic_types, &name);
        let callee = self.with_form(definition, &arguments, instance)?;
        for entity in callee.outer {
            let argument = match self.names[entity].kind {
                EntityKind::Companion(of, _) if of == definition => Ok(choice.identity.clone()),
                EntityKind::Companion(of, kind) => {
                    let position = interface.dummies.iter().position(|it| it.entity == of);
                    let dummy = self.unit[callee.id].arguments.get(arguments.len());
                    let is_changed = dummy
                        .is_some_and(|it| self.unit[*it].storage != Storage::Argument(Intent::In));
                    self.companion_argument(
                        (of, kind),
                        position.map(|at| arguments[at].as_ref()),
                        is_changed,
                        span,
                    )
                }
                _ => self.handed_over(entity, span).map(Some),
            };
            let argument = match argument {
                Err(reason) if self.do_without(entity, &reason) => None,
                other => other?,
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

    /// Gives what the procedure is specialised for, which makes its own calls direct.
    fn associate(
        &mut self,
        dummy: &Dummy,
        slot: &mut Option<Expr>,
        elemental: bool,
    ) -> Result<Option<Known>> {
        if dummy.symbol.ty == Type::IDENTITY {
            let given = slot.take().unwrap_or(no_identity(dummy.symbol.span));
            let identity = slot.insert(self.procedure_target(given)?);
            return Ok(self.known_procedure(identity));
        }
        let Some(actual) = slot else { return Ok(None) };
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
            return Ok(None);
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
        if !elemental && !dummy.symbol.attributes.any_rank && !ranks_fit(&dummy.symbol.ty, actual) {
            let (given, wanted) = (actual.ty.rank(), dummy.symbol.ty.rank());
            return Err(unsupported(
                actual.span,
                format!("this argument has rank {given}, and `{name}` has rank {wanted}"),
            ));
        }
        let known = self.known_type(actual).filter(|_| dummy.class.is_some() || dummy.is_unlimited);
        if dummy.is_unlimited && known.is_none() {
            return Err(unsupported(
                actual.span,
                format!("`{name}` is `class(*)`, so device code must know this argument's type"),
            )
            .help("pass it inside a `type is` block"));
        }
        Ok(known)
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
