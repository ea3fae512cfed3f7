//! Which procedure a reference of host code calls, and what it lends to it.

use rex_ir::Flow;
use rex_ir::directives::Leaf;
use rex_ir::host_flow::{Call, Event, Revelation, RoutineId, Step};

use super::accesses::Accesses;
use super::implied::Unseen;
use super::variables::Meaning;
use crate::ast::mentions::designated;
use crate::ast::{Argument, Attribute, Expr, ExprKind, Name, SpecKind};
use crate::resolve::names::{EntityId, EntityKind, ScopeId};
use crate::typing::intrinsics;
use crate::typing::library::{self, Provided};

const CLOCKS: [&str; 4] = ["cpu_time", "system_clock", "date_and_time", "omp_get_wtime"];

/// The compiler's procedures that only host code can call, and that reveal nothing.
const QUIET: &str = "random_number random_seed random_init rand irand move_alloc get_command \
    get_command_argument command_argument_count get_environment_variable this_image num_images \
    same_type_as extends_type_of bessel_jn bessel_yn out_of_range selected_char_kind is_iostat_end \
    is_iostat_eor loc c_funloc c_f_procpointer compiler_version compiler_options \
    omp_target_is_present omp_get_mapped_ptr omp_set_default_device";

/// The intrinsic functions whose results have the type of an argument, which may be a derived one.
const ANY_TYPE: &str = "merge reshape transfer spread pack unpack cshift eoshift transpose";

/// Those that ask about an array, and not about its elements.
const INQUIRIES: &str = "size lbound ubound shape allocated is_contiguous present kind";

/// What the name in a reference stands for.
#[derive(Clone, Copy)]
enum Callee {
    /// An intrinsic that only computes, or a structure constructor.
    Computation,
    /// Any other procedure of the compiler's.
    Library,
    /// One with an explicit interface.
    Specific(EntityId),
    /// With whether the name can mean nothing else.
    External(bool),
    Generic,
    StatementFunction(EntityId),
    /// A dummy procedure, or whatever else leaves the procedure open.
    Unknown,
}

impl Accesses<'_, '_, '_> {
    /// An expression need not evaluate its functions (Fortran 2018, 10.1.7). Gives what the result
    /// implies. A specific procedure whose result implies more than generics reveals.
    pub fn function(&mut self, name: &Name, arguments: &[Argument]) -> Unseen {
        let entities = self.model.names.lookup(self.scope, name).unwrap_or_default();
        let is_type = |it: &EntityId| matches!(self.model.names[*it].kind, EntityKind::Type(_));
        let made = match entities.iter().any(is_type) {
            true => self.model.unseen_in_type(self.scope, name),
            false => Unseen::None,
        };
        match self.callee(name, false) {
            Callee::Computation if made == Unseen::None && lists(INQUIRIES, name) => {
                for argument in arguments {
                    if self.array(argument).is_none() {
                        self.arguments(std::slice::from_ref(argument), Flow::Reads);
                    }
                }
                made
            }
            Callee::Computation => {
                // `%ref` stands among the arguments of a call.
                let access = if name.key == "%ref" { Flow::Hands } else { Flow::Reads };
                let given = self.arguments(arguments, access);
                if lists(ANY_TYPE, name) { given } else { made }
            }
            callee => {
                let call = self.call(name, callee, arguments);
                self.steps.extend((!call.is_empty()).then(|| Step::perhaps(call)));
                made.max(self.result(callee, &entities))
            }
        }
    }

    /// `entities` are what the function's name stands for.
    fn result(&mut self, callee: Callee, entities: &[EntityId]) -> Unseen {
        let variable = match callee {
            Callee::Specific(it) => {
                let names = &mut *self.model.names;
                names.procedure_scope(it).ok().and_then(|scope| names[scope].result)
            }
            Callee::Generic | Callee::Unknown => return Unseen::Generics,
            _ => entities.first().copied(),
        };
        variable.map_or(Unseen::None, |it| self.model.unseen_in_variable(it))
    }

    pub fn subroutine(&mut self, name: &Name, arguments: &[Argument]) {
        match self.callee(name, true) {
            Callee::Computation => drop(self.arguments(arguments, Flow::Hands)),
            callee => {
                let call = self.call(name, callee, arguments);
                self.steps.extend(call);
            }
        }
    }

    /// A call of a binding or of a procedure pointer component.
    pub fn binding(&mut self, procedure: &Expr, arguments: &[Argument]) {
        self.arguments(arguments, Flow::Hands);
        self.designator(procedure, Flow::Hands);
        let bound = match &procedure.kind {
            ExprKind::Member { base, name } => self.model.bound(self.scope, base, name),
            _ => None,
        };
        let routine = bound.and_then(|it| self.routine(it));
        self.steps.push(Event::Call(Call { routine, ..Call::default() }).into());
    }

    /// May call any specific procedure of a generic name that such arguments can match. Says whether
    /// the name has any.
    pub fn generic(&mut self, name: &Name, arguments: Unseen) -> bool {
        let Ok(entities) = self.model.names.lookup(self.scope, name) else {
            self.hide_call();
            return true;
        };
        for &entity in &entities {
            let EntityKind::Generic(specifics) = self.model.names[entity].kind.clone() else {
                continue;
            };
            for specific in specifics {
                let found =
                    self.model.names.specific(self.model.names[entity].scope, specific).ok();
                if arguments > Unseen::None
                    || found.is_none_or(|it| !self.model.takes_derived_type(it))
                {
                    let routine = found.and_then(|it| self.routine(it));
                    let call = Event::Call(Call { routine, ..Call::default() });
                    self.steps.push(Step::perhaps(vec![call.into()]));
                }
            }
        }
        !entities.is_empty()
    }

    /// `None` if the host compiler may choose a variant of it.
    fn routine(&mut self, procedure: EntityId) -> Option<RoutineId> {
        let (EntityKind::Procedure(unit) | EntityKind::InterfaceBody(unit)) =
            self.model.names[procedure].kind
        else {
            return None;
        };
        let own = unit.specification.iter().filter_map(|spec| match &spec.kind {
            SpecKind::Directive(construct) => Some(&**construct),
            _ => None,
        });
        let beside = self.model.names[self.model.names[procedure].scope].directives.iter().copied();
        let has_variant = own.chain(beside).any(|it| it.directive.has_leaf(Leaf::DeclareVariant));
        self.model.specific(procedure).filter(|_| !has_variant)
    }

    fn callee(&mut self, name: &Name, is_subroutine: bool) -> Callee {
        let names = &mut *self.model.names;
        let implicit = |is_certain| match intrinsics::signature(&name.key) {
            Some(it) if it.is_subroutine() == is_subroutine => Callee::Computation,
            _ if name.key.starts_with('%') && name.key != "%loc" => Callee::Computation,
            _ if intrinsics::is_host_only(&name.key) => Callee::Library,
            _ if library::routine(&name.key).is_some() => Callee::Library,
            _ => Callee::External(is_certain),
        };
        let found = names.lookup(self.scope, name);
        let is_generic = |it: &EntityId| matches!(names[*it].kind, EntityKind::Generic(_));
        let entity = match found.as_deref() {
            Ok([]) => {
                let is_mpi = name.key.trim_start_matches('p').starts_with("mpi_");
                return implicit(!is_mpi && !names.has_unseen_but_mpi(self.scope));
            }
            Ok(all) if all.iter().any(is_generic) => return Callee::Generic,
            Ok(&[entity]) => entity,
            _ => return Callee::Unknown,
        };
        match &names[entity].kind {
            EntityKind::Object(it) if it.is_dummy || it.has(&Attribute::Pointer) => Callee::Unknown,
            // A module may give an external procedure another name.
            EntityKind::Object(_) if names[entity].name.key != name.key => Callee::Unknown,
            EntityKind::Object(it) if it.has(&Attribute::External) => Callee::External(true),
            EntityKind::Object(it) if it.has(&Attribute::Intrinsic) || !it.is_procedure() => {
                implicit(true)
            }
            EntityKind::StatementFunction { .. } => Callee::StatementFunction(entity),
            EntityKind::Procedure(_) | EntityKind::InterfaceBody(_) => Callee::Specific(entity),
            EntityKind::Type(_) | EntityKind::Provided(Provided::Intrinsic(_)) => {
                Callee::Computation
            }
            EntityKind::Provided(_) => Callee::Library,
            _ => Callee::Unknown,
        }
    }

    /// Adds the steps of the arguments, and gives those of the call.
    fn call(&mut self, name: &Name, callee: Callee, arguments: &[Argument]) -> Vec<Step> {
        if matches!(&*name.key, "loc" | "%loc") {
            for root in arguments.iter().filter_map(Argument::as_expr).flat_map(designated) {
                let meaning = self.model.meaning(self.scope, root);
                self.model.expose(&meaning);
            }
        }
        let wholes = Vec::from_iter(arguments.iter().map(|it| self.followed(it)));
        let is_followed = wholes.iter().any(Option::is_some);
        let is_sought = self.model.may_seek();
        let definition =
            (is_followed || is_sought).then(|| self.definition(name, callee)).flatten();
        let body = definition.filter(|it| is_sought && !self.model.interfaces.contains(it));
        body.into_iter().for_each(|scope| self.model.seek(scope));
        let definition = if is_followed { definition } else { body };
        let (mut lent, mut parts) = (Vec::new(), Vec::new());
        for ((index, argument), whole) in arguments.iter().enumerate().zip(wholes) {
            let position = match &argument.keyword {
                Some(keyword) => self.position(callee, keyword),
                None => Some(index),
            };
            match (whole, definition, position) {
                (Some(Meaning::Variable(entity, variable)), Some(scope), Some(position)) => {
                    self.model.follow(entity, scope, position);
                    lent.push((position, variable));
                }
                _ => match (body.and(position), self.array(argument), self.section(argument)) {
                    (Some(position), Some(array), _) => lent.push((position, array)),
                    (Some(position), _, Some((array, subscripts))) => {
                        self.arguments(subscripts, Flow::Reads);
                        parts.push((position, array));
                    }
                    _ => drop(self.arguments(std::slice::from_ref(argument), Flow::Hands)),
                },
            }
        }
        let routine =
            match (definition.and_then(|it| Some((it, self.model.names[it].unit?))), callee) {
                (Some((scope, unit)), _) => Some(self.model.routine(scope, unit)),
                (_, Callee::Library) => return self.library(name),
                (_, Callee::Specific(entity)) => self.routine(entity),
                (_, Callee::External(is_certain)) => {
                    let link_name = is_certain.then(|| format!("{}_", name.key));
                    Some(self.model.unresolved(name, link_name))
                }
                (_, Callee::Generic) => {
                    self.generic(name, Unseen::Generics);
                    // It may extend the compiler's procedure of that name.
                    let is_extension =
                        intrinsics::is_host_only(&name.key) || name.key.starts_with("omp_");
                    return if is_extension { self.library(name) } else { Vec::new() };
                }
                (_, Callee::StatementFunction(entity)) => return self.statement_function(entity),
                (_, Callee::Computation | Callee::Unknown) => None,
            };
        vec![Event::Call(Call { routine, lent, parts, may_keep: false }).into()]
    }

    fn library(&mut self, name: &Name) -> Vec<Step> {
        let is_quiet = lists(QUIET, name)
            || library::routine(&name.key).is_some()
            || name.key.starts_with("ieee_");
        match () {
            () if CLOCKS.contains(&&*name.key) => vec![Event::Reveals(Revelation::Clock).into()],
            () if is_quiet && (name.key != "move_alloc" || self.most < Unseen::Finalizer) => {
                Vec::new()
            }
            () => {
                let routine = Some(self.model.unresolved(name, None));
                vec![Event::Call(Call { routine, ..Call::default() }).into()]
            }
        }
    }

    /// The steps of its expression.
    fn statement_function(&mut self, function: EntityId) -> Vec<Step> {
        let names = &mut *self.model.names;
        let (EntityKind::StatementFunction { value, .. }, Ok(scope)) =
            (names[function].kind.clone(), names.procedure_scope(function))
        else {
            return vec![Step::unknown_call()];
        };
        // One that is not valid may use itself.
        if names.depth.enter(value.span).is_err() {
            return vec![Step::unknown_call()];
        }
        let mut inner = Accesses::new(self.model, scope, &[]);
        inner.read(value);
        let steps = inner.into_steps();
        self.model.names.depth.leave();
        steps
    }

    /// The variable that an argument is, if it is followed into the callee.
    fn followed(&mut self, argument: &Argument) -> Option<Meaning> {
        let meaning = self.model.meaning(self.scope, argument.as_expr()?.as_name()?);
        let Meaning::Variable(entity, variable) = meaning else { return None };
        (self.model.followed.contains_key(&entity) && !self.is_hidden(variable)).then_some(meaning)
    }

    /// The scope of the procedure that runs, or else that of its interface.
    fn definition(&mut self, name: &Name, callee: Callee) -> Option<ScopeId> {
        let names = &mut *self.model.names;
        // The host compiler chooses among variants.
        if self.model.program.has_directive(Leaf::DeclareVariant) {
            return None;
        }
        let procedure = match callee {
            Callee::Specific(entity) => {
                let declared = names[entity].name.clone();
                names.definition(self.scope, entity, &declared).unwrap_or(entity)
            }
            Callee::External(is_certain) if is_certain && !names.has_unseen_but_mpi(self.scope) => {
                names.external(self.scope, name, true).ok()?
            }
            _ => return None,
        };
        let scope = names.procedure_scope(procedure).ok()?;
        if matches!(names[procedure].kind, EntityKind::InterfaceBody(_)) {
            self.model.interfaces.insert(scope);
        }
        Some(scope)
    }

    /// Keywords are those of the interface in sight, which need not be the definition's.
    fn position(&mut self, callee: Callee, keyword: &Name) -> Option<usize> {
        let (Callee::Specific(entity), names) = (callee, &mut *self.model.names) else {
            return None;
        };
        let scope = names.procedure_scope(entity).ok()?;
        names[scope].dummies.iter().position(|dummy| names[*dummy].name.key == keyword.key)
    }
}

fn lists(words: &str, name: &Name) -> bool {
    words.split(' ').any(|word| word == name.key)
}
