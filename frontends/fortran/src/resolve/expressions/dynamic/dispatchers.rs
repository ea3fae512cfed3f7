//! Calls that have several possible targets, or one that must be checked.
//!
//! Such a call goes to a *dispatcher*: a procedure with the call's interface, which gets an identity as
//! an extra argument, and hands its own arguments on to the target that has it.

use rex_ir::{
    CompanionKind, Diagnostic, Expr, ExprKind, Indirection, Intent, ProcedureId, RecordId, Span,
    Stmt, StmtKind, Storage, Type, Warning,
};

use super::{choose, which};
use crate::ast::Name;
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::calls::Interface;
use crate::resolve::expressions::{FrameKind, Typer};
use crate::resolve::names::{Dispatcher, EntityId, EntityKind, Over};
use crate::typing::operators::assigned;
use crate::typing::types::same_element;

const NO_PROCEDURE: &str = "there is no device code for the procedure that is called here";

/// What a call knows beyond its arguments.
#[derive(Default)]
pub struct Choice {
    /// The position of an object whose dynamic type is known to suit its dummy.
    pub object: Option<usize>,
    /// That type, if it can be only one.
    pub record: Option<RecordId>,
    /// For a dispatcher that does not take it from an argument.
    pub identity: Option<Expr>,
}

/// One possible target.
struct Arm {
    procedure: EntityId,
    /// The types that bind it. There are none if the choice is among procedures.
    types: Vec<RecordId>,
}

impl Arm {
    fn choice(&self, object: Option<usize>) -> Choice {
        Choice {
            object,
            record: self.types.first().copied().filter(|_| self.types.len() == 1),
            identity: None,
        }
    }
}

impl Typer<'_> {
    /// A call of an overridable binding of a polymorphic object, which is the argument at `passed`.
    /// `declared` is the procedure or interface that its declared type binds.
    pub fn call_binding(
        &mut self,
        object: &Expr,
        (binding, declared, passed): (&Name, EntityId, Option<usize>),
        actuals: Vec<Option<Expr>>,
        span: Span,
    ) -> Result<Expr> {
        let Type::Record(record) = *object.ty.element() else {
            return Err(invalid(span, "this object has no bindings"));
        };
        if !self.is_device_code() {
            return self.call_in_order(declared, actuals, &Choice::default(), span);
        }
        let identity = self.identity(object)?;
        if let ([only], Some(_)) = (&self.bound_arms(record, binding)?[..], passed)
            && self.trust(&identity)
        {
            return self.call_in_order(only.procedure, actuals, &only.choice(passed), span);
        }
        let name = Name::new(&format!("{binding}_of_any_{}", self.unit[record].name), binding.span);
        let over = Over::Types {
            of: self.records.facts(record).entity,
            binding: binding.key.clone(),
            passed,
        };
        let dispatcher = self.names.dispatcher(&name, Dispatcher { interface: declared, over });
        let choice = Choice { identity: Some(identity), ..Choice::default() };
        self.call_in_order(dispatcher, actuals, &choice, span)
    }

    /// Leaves the check of an identity to the host, if that gives it and device code cannot change it.
    fn trust(&mut self, identity: &Expr) -> bool {
        let is_host_own = |it: &_| {
            matches!(self.frame.kind, FrameKind::Region(_)) && Some(*it) == identity.as_variable()
        };
        let mut all = self.unit.companions.iter_mut();
        let Some(companion) = all.find(|it| is_host_own(&it.symbol)) else { return false };
        // A pointer's other targets come from device code.
        companion.is_trusted |= !companion.is_pointer;
        companion.is_trusted
    }

    fn bound_arms(&mut self, declared: RecordId, binding: &Name) -> Result<Vec<Arm>> {
        let mut arms = Vec::<Arm>::new();
        for record in self.possible_types(declared)? {
            let Some(procedure) = self.bound_procedure(record, &binding.key)? else { continue };
            match arms.iter_mut().find(|it| it.procedure == procedure) {
                Some(arm) => arm.types.push(record),
                None => arms.push(Arm { procedure, types: vec![record] }),
            }
        }
        Ok(arms)
    }

    /// A call of whichever procedure has an identity, among those like `interface`.
    pub(super) fn call_any(
        &mut self,
        interface: EntityId,
        is_explicit: bool,
        variable: &Name,
        identity: Expr,
        actuals: Vec<Option<Expr>>,
        span: Span,
    ) -> Result<Expr> {
        let model = if is_explicit { self.names[interface].name.text() } else { variable.text() };
        let name = Name::new(&format!("any_{model}"), variable.span);
        let over = Over::Procedures { is_explicit };
        let dispatcher = self.names.dispatcher(&name, Dispatcher { interface, over });
        let choice = Choice { identity: Some(identity), ..Choice::default() };
        self.call_in_order(dispatcher, actuals, &choice, span)
    }

    /// The same without an interface: one that takes the arguments stands in for it. `result` is
    /// `None` for a function of any type.
    pub(super) fn call_implicit(
        &mut self,
        result: Option<Type>,
        variable: &Name,
        identity: Expr,
        actuals: Vec<Option<Expr>>,
        span: Span,
    ) -> Result<Expr> {
        let mut fitting = Vec::new();
        for procedure in self.names.referenced_procedures(actuals.len())? {
            let Ok(interface) = self.interface(procedure) else { continue };
            let own = interface.result.clone().unwrap_or(Type::Void);
            let has_result = result
                .as_ref()
                .map_or(own != Type::Void, |it| same_element(it, &own) || *it == own);
            if has_result && self.takes_implicitly(&interface, &actuals) {
                fitting.push((procedure, own));
            }
        }
        if fitting.iter().any(|it| it.1 != fitting[0].1) {
            return Err(unsupported(span, format!("rex cannot tell the type of `{variable}`"))
                .help("declare it with its type and `external`, or with an interface"));
        }
        if let Some(&(model, _)) = fitting.first() {
            return self.call_any(model, false, variable, identity, actuals, span);
        }
        let stop = which(identity, NO_PROCEDURE, Vec::new(), span);
        Ok(match result.unwrap_or(self.kinds().real()) {
            Type::Void => Expr { ty: Type::Void, ..stop },
            ty => Expr::new(ExprKind::Convert(Box::new(stop)), ty, span),
        })
    }

    fn procedure_arms(&mut self, model: EntityId, is_explicit: bool) -> Result<Vec<Arm>> {
        let (wanted, mut arms) = (self.interface(model)?, Vec::new());
        for procedure in self.names.referenced_procedures(wanted.dummies.len())? {
            if self.interface(procedure).is_ok_and(|it| is_like(&it, &wanted, is_explicit)) {
                arms.push(Arm { procedure, types: Vec::new() });
            }
        }
        Ok(arms)
    }

    /// Types it in the current frame, which is its own. Errors are recorded.
    pub fn dispatcher_body(&mut self, entity: EntityId, id: ProcedureId) -> Vec<Stmt> {
        let body = self.dispatch(entity, id);
        self.log.recover(body).unwrap_or_default()
    }

    fn dispatch(&mut self, entity: EntityId, id: ProcedureId) -> Result<Vec<Stmt>> {
        let EntityKind::Dispatcher(Dispatcher { interface, over }) =
            self.names[entity].kind.clone()
        else {
            return Ok(Vec::new());
        };
        let span = self.names[entity].name.span;
        let dummies = self.names[self.scope].dummies.clone();
        // Each target has its own intents, and does what they imply.
        let keeps_inputs = over != Over::Procedures { is_explicit: false };
        for dummy in self.unit[id].arguments.clone() {
            let symbol = &mut self.unit.symbols[dummy.index()];
            let is = |intent| symbol.storage == Storage::Argument(intent);
            if is(Intent::Out) || (is(Intent::In) && !keeps_inputs) {
                (symbol.storage, symbol.attributes.read_only) =
                    (Storage::Argument(Intent::InOut), false);
            }
        }
        let (arms, passed, complaint) = match over {
            Over::Types { of, binding, passed } => {
                let (record, binding) = (self.record(of)?, Name::new(&binding, span));
                let complaint =
                    format!("there is no device code for `{binding}` of this object's type");
                (self.bound_arms(record, &binding)?, passed, complaint)
            }
            Over::Procedures { is_explicit } => {
                (self.procedure_arms(interface, is_explicit)?, None, NO_PROCEDURE.to_owned())
            }
        };
        let identity =
            self.companion(passed.map_or(entity, |at| dummies[at]), CompanionKind::Type, span);
        let mut actuals = Vec::new();
        for dummy in dummies {
            actuals.push(Some(self.name(&self.names[dummy].name.clone())?));
        }
        let (mut fit, mut unfit) = (Vec::new(), Vec::new());
        for arm in arms {
            match self.arm(&arm, passed, &actuals, id, span) {
                Ok(stmt) if arm.types.is_empty() => {
                    fit.push((vec![self.target(arm.procedure, None, span)], vec![stmt]))
                }
                Ok(stmt) => fit.push((
                    arm.types.iter().map(|it| self.type_identity(*it, span)).collect(),
                    vec![stmt],
                )),
                Err(reason) if self.names.is_for_device(arm.procedure) => return Err(reason),
                Err(reason) => unfit.push((arm.procedure, reason)),
            }
        }
        for (procedure, reason) in unfit {
            if fit.is_empty() && self.program.is_whole() {
                return Err(reason);
            }
            self.log.report(left_out(&self.names[procedure].name, reason));
        }
        Ok(choose(identity, &complaint, fit, span))
    }

    /// The call of one target. If that fails, the next pass over the file does without its leavings.
    fn arm(
        &mut self,
        arm: &Arm,
        passed: Option<usize>,
        actuals: &[Option<Expr>],
        dispatcher: ProcedureId,
        span: Span,
    ) -> Result<Stmt> {
        if let Some(reason) = self.dynamics.unfit.get(&arm.procedure) {
            return Err(reason.clone());
        }
        let (errors, outer) = (self.log.count(), self.frame.outer.len());
        let call = self.call_in_order(arm.procedure, actuals.to_vec(), &arm.choice(passed), span);
        let call = self.log.first_error(errors).cloned().map_or(call, Err);
        let call = call.inspect_err(|reason| {
            self.log.forget_since(errors);
            self.leave_out(arm.procedure, reason);
        })?;
        for variable in &self.frame.outer[outer..] {
            self.dynamics.needed_by.entry(*variable).or_default().push(arm.procedure);
        }
        let kind = match self.unit[dispatcher]
            .result
            .map(|it| (self.reference(it, span), self.unit[it].indirection))
        {
            None => StmtKind::Evaluate(call),
            Some((pointer, Indirection::Pointer)) => {
                StmtKind::PointTo { pointer, bounds: Vec::new(), target: Some(call) }
            }
            Some((target, _)) => StmtKind::Assign { value: assigned(call, &target.ty)?, target },
        };
        Ok(Stmt::new(kind, span))
    }

    fn leave_out(&mut self, procedure: EntityId, reason: &Diagnostic) {
        self.dynamics.unfit.insert(procedure, reason.clone());
        self.instances.discard();
    }

    /// Leaves out the possible targets that need a variable which a region cannot give them, and
    /// says whether there are any.
    pub fn do_without(&mut self, variable: EntityId, reason: &Diagnostic) -> bool {
        let needing = self.dynamics.needed_by.get(&variable).cloned().unwrap_or_default();
        needing.iter().for_each(|procedure| self.leave_out(*procedure, reason));
        !needing.is_empty()
    }
}

/// Whether a procedure can be called through another's interface.
fn is_like(own: &Interface, wanted: &Interface, is_explicit: bool) -> bool {
    let is_same = |one: &Type, other: &Type| same_element(one, other) && one.rank() == other.rank();
    let results = match (&own.result, &wanted.result) {
        (Some(one), Some(other)) => is_same(one, other),
        (one, other) => one == other,
    };
    results
        && own.dummies.len() == wanted.dummies.len()
        && own.dummies.iter().zip(&wanted.dummies).all(|(own, wanted)| {
            let (own, wanted) = (&own.symbol, &wanted.symbol);
            let states_shape = |ty: &Type| ty.as_array().map(|it| it.states_shape());
            same_element(&own.ty, &wanted.ty)
                && own.indirection == wanted.indirection
                && states_shape(&own.ty) == states_shape(&wanted.ty)
                && (!is_explicit || own.ty.rank() == wanted.ty.rank())
        })
}

fn left_out(name: &Name, reason: Diagnostic) -> Diagnostic {
    let message =
        format!("device code may call `{name}`, which a GPU cannot run, and stops if it does");
    Diagnostic::warning(Warning::HostOnlyTarget, name.span, message)
        .label(reason.span, reason.message)
        .help("if only the host calls it, nothing is wrong")
}
