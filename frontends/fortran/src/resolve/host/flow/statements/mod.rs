//! The branches, loops and jumps of one procedure.

mod constructs;

use std::collections::HashMap;

use rex_ir::host_flow::{Event, Point, Revelation, Role, Setting, Step, Target, VariableId};
use rex_ir::{Flow, Span};

use super::Model;
use super::accesses::Accesses;
use super::arrays::Stake;
use super::implied::Unseen;
use super::points::Room;
use crate::ast::{
    self, Attribute, DoKind, Intent, Label, Name, OtherKind, ProgramUnit, SpecKind, StmtKind,
    UnitKind, mentions,
};
use crate::resolve::names::{EntityKind, ScopeId};

struct Walk<'m, 'a, 'p> {
    model: &'m mut Model<'a, 'p>,
    scope: ScopeId,
    steps: Vec<Step>,
    /// The variables for which the constructs around the current statement have their own.
    hidden: Vec<VariableId>,
    /// Those constructs, from the outside in.
    enclosing: Vec<Enclosing<'p>>,
    labels: HashMap<Label, Target>,
    targets: u32,
    entries: Vec<Target>,
    /// An assignment here may leave some elements as they are.
    is_masked: bool,
    /// `None` where no call of the runtime may stand.
    room: Option<Room>,
    /// A return may run a finalizer.
    return_finalizes: bool,
    /// So may any jump, as it is in a `block` construct with such variables.
    jump_finalizes: bool,
}

struct Enclosing<'p> {
    stmt: &'p ast::Stmt,
    /// The places after it and at the end of its body, once something jumps there.
    exit: Option<Target>,
    cycle: Option<Target>,
}

pub(super) fn procedure<'p>(
    model: &mut Model<'_, 'p>,
    scope: ScopeId,
    unit: &'p ProgramUnit,
) -> Vec<Step> {
    let (steps, hidden, enclosing, labels, targets, entries, is_masked) = Default::default();
    let (routine, functions) = (model.routine(scope, unit), model.names[scope].statement_functions);
    let room = Room::of(unit, routine, functions).filter(|_| !model.flow[routine].is_borrowed);
    model.uses.extend(room.map(|room| (routine, room.uses)));
    model.arrays.scopes.extend(room.map(|_| (routine, vec![scope])));
    let [start_finalizes, return_finalizes] = model.finalizes(scope);
    let mut walk = Walk {
        model,
        scope,
        steps,
        hidden,
        enclosing,
        labels,
        targets,
        entries,
        is_masked,
        room,
        return_finalizes,
        jump_finalizes: false,
    };
    walk.specification(&unit.specification);
    walk.add(|it| it.read_all(unit.heading.ty.iter().flat_map(|ty| ty.parameters())));
    let is_interface = walk.model.interfaces.contains(&scope);
    // `module procedure` has its bounds in its interface.
    let is_partial = is_interface || unit.kind == UnitKind::ModuleProcedure;
    for dummy in walk.model.names[scope].dummies.clone() {
        let has = |attribute| walk.model.names.object(dummy).is_some_and(|it| it.has(&attribute));
        let [is_out, is_freed] = [Attribute::Intent(Intent::Out), Attribute::Allocatable].map(has);
        let variable = walk.model.meaning_of(dummy).whole();
        walk.steps.extend(variable.filter(|_| is_out).map(|it| match walk.model.is_array(it) {
            true if !is_freed => Event::Forgets(it).into(),
            _ => Flow::Sets(it),
        }));
        walk.steps.extend(variable.filter(|_| is_partial).map(Flow::Hands));
    }
    walk.steps.extend((is_interface || start_finalizes).then(Step::unknown_call));
    walk.point(room.and_then(Room::entry));
    let start = walk.steps.len();
    unit.body.iter().skip(functions).for_each(|stmt| walk.stmt(stmt));
    let finish = room.zip(unit.finish);
    walk.point(finish.and_then(|(room, (span, setting))| room.point(span, setting, Role::Exit)));
    walk.finalize(return_finalizes);
    let entries = walk.entries.iter().map(|it| Step::perhaps(vec![Event::Goto(*it).into()]));
    walk.steps.splice(start..start, entries);
    walk.steps
}

impl<'a, 'p> Walk<'_, 'a, 'p> {
    /// Adds the steps of one statement's own expressions.
    /// Gives the most that any of their values may imply.
    fn add<T>(&mut self, describe: impl FnOnce(&mut Accesses<'_, 'a, 'p>) -> T) -> Unseen {
        let mut accesses = Accesses::new(self.model, self.scope, &self.hidden);
        describe(&mut accesses);
        let most = accesses.most;
        self.steps.append(&mut accesses.into_steps());
        most
    }

    fn point(&mut self, point: Option<Point>) {
        let Some(point) = point else { return };
        self.steps.push(self.model.flow.add_point(point));
        let scopes = self.model.arrays.scopes.entry(point.routine).or_default();
        scopes.extend(Some(self.scope).filter(|it| !scopes.contains(it)));
    }

    fn finalize(&mut self, finalizes: bool) {
        self.steps.extend(finalizes.then(Step::unknown_call));
    }

    /// Describes statements among which no others may stand.
    fn closed(&mut self, describe: impl FnOnce(&mut Self)) {
        let room = self.room.take();
        describe(self);
        self.room = room;
    }

    fn at_stake(&mut self, stake: Option<Stake>, describe: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = self.model.arrays.stake;
        self.model.arrays.stake = outer.and(stake).min(outer);
        let steps = self.apart(describe);
        self.model.arrays.stake = outer;
        steps
    }

    fn event(&mut self, event: Event) {
        self.steps.push(event.into());
    }

    fn apart(&mut self, describe: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.steps);
        describe(self);
        std::mem::replace(&mut self.steps, outer)
    }

    fn block(&mut self, body: &'p [ast::Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    /// Bounds and lengths are read on entry. A namelist or a statement function may read its
    /// variables wherever its own name stands.
    fn specification(&mut self, specification: &'p [ast::Spec]) {
        let mut exposed: Vec<String> = Vec::new();
        for spec in specification {
            self.add(|it| it.read_all(spec.kind.expressions()));
            match &spec.kind {
                SpecKind::Namelist(groups) => {
                    exposed.extend(groups.iter().flat_map(|it| &it.1).map(|it| it.key.clone()));
                }
                // It may be a variable of a module or a host.
                SpecKind::Attribute { attribute: Attribute::Volatile, entities } => {
                    for entity in entities {
                        let variable = self.model.meaning(self.scope, &entity.name).whole();
                        self.model.variables.volatile.extend(variable);
                    }
                }
                SpecKind::Other(other) => exposed.extend(other.names.iter().cloned()),
                _ => {}
            }
        }
        let names = &self.model.names;
        for entity in names[self.scope].names.values().flatten() {
            if let EntityKind::StatementFunction { dummies, value, .. } = &names[*entity].kind {
                let is_outside = |key: &String| dummies.iter().all(|it| it.key != *key);
                exposed.extend(mentions::in_exprs([*value]).into_iter().filter(is_outside));
            }
        }
        exposed.sort();
        exposed.iter().for_each(|key| self.expose(&Name::new(key, Default::default())));
    }

    fn expose(&mut self, name: &Name) {
        if let Some(entity) = self.model.declared(self.scope, name) {
            let meaning = self.model.meaning_of(entity);
            self.model.expose(&meaning);
        }
    }

    fn stmt(&mut self, stmt: &'p ast::Stmt) {
        let role =
            if matches!(stmt.kind, StmtKind::Return(_)) { Role::Exit } else { Role::Statement };
        let [before, after] = self.room.map_or([None; 2], |room| room.around_label(stmt, role));
        self.point(before);
        if let Some(label) = stmt.label {
            let target = self.label(label);
            self.event(Event::Target(target));
        }
        self.point(after);
        self.enclosing.push(Enclosing { stmt, exit: None, cycle: None });
        let hidden = self.hidden.len();
        self.action(stmt);
        self.hidden.truncate(hidden);
        for label in stmt.targets().into_iter().chain(stmt.exits()) {
            self.finalize(self.jump_finalizes);
            let goto = Event::Goto(self.label(label)).into();
            let is_certain = matches!(stmt.kind, StmtKind::Goto(_));
            self.steps.push(if is_certain { goto } else { Step::perhaps(vec![goto]) });
        }
        let exit = self.enclosing.pop().and_then(|it| it.exit);
        self.steps.extend(exit.map(|it| Event::Target(it).into()));
    }

    fn action(&mut self, stmt: &'p ast::Stmt) {
        let is_masked = self.is_masked;
        match &stmt.kind {
            StmtKind::Assign { target, value } => {
                _ = self.add(|it| it.assign(target, value, is_masked))
            }
            StmtKind::PointTo { pointer, target } => {
                self.add(|it| [pointer, target].map(|each| it.access(each, Flow::Hands)));
            }
            StmtKind::Call { procedure, arguments } => {
                self.add(|it| match procedure.as_name() {
                    Some(name) => it.subroutine(name, arguments),
                    None => it.binding(procedure, arguments),
                });
            }
            StmtKind::If(branches) => {
                let conditions = branches.iter().map(|it| it.condition.as_ref());
                self.choice(stmt, conditions, branches.iter().any(|it| it.condition.is_none()));
            }
            StmtKind::SelectCase { selector, cases } => {
                self.add(|it| it.read(selector));
                self.choice(stmt, [], cases.iter().any(|it| it.values.is_empty()));
            }
            StmtKind::SelectType { selector, .. } => {
                self.add(|it| it.read(selector));
                self.choice(stmt, [], false);
            }
            StmtKind::Where(branches) => {
                self.is_masked = true;
                for branch in branches {
                    self.add(|it| it.read_all(&branch.condition));
                    self.closed(|this| this.block(&branch.body));
                }
                self.is_masked = is_masked;
            }
            StmtKind::Do(each) => self.do_construct(stmt, each),
            StmtKind::Forall { header, body } => self.concurrent(stmt, header, body),
            StmtKind::Associate { associations, .. } => {
                self.add(|it| it.read_all(associations.iter().map(|it| &it.1)));
                self.scoped(stmt, &[]);
            }
            StmtKind::Block { specification, .. } => self.scoped(stmt, specification),
            StmtKind::ImageControl { body } => {
                self.event(Event::Reveals(Revelation::Synchronisation));
                self.block(body);
                self.event(Event::Reveals(Revelation::Synchronisation));
            }
            StmtKind::ComputedGoto { selector: value, .. }
            | StmtKind::ArithmeticIf { value, .. } => _ = self.add(|it| it.read(value)),
            StmtKind::Exit(name) => self.leave(name.as_ref(), |it| &mut it.exit),
            StmtKind::Cycle(name) => self.leave(name.as_ref(), |it| &mut it.cycle),
            StmtKind::Return(value) => {
                self.add(|it| it.read_all(value));
                self.finalize(self.return_finalizes || self.jump_finalizes);
                self.event(Event::Return);
            }
            StmtKind::Stop { code, .. } => {
                self.add(|it| it.read_all(code));
                self.event(Event::Reveals(Revelation::Exit));
                self.event(Event::Stop);
            }
            StmtKind::Write { control, items } => {
                let most = self.add(|it| {
                    it.arguments(control, Flow::Hands);
                    it.read_all(items);
                });
                // A derived type may have its own procedures for output, also in a namelist.
                let has_namelist = self.model.names_a_namelist(self.scope, control);
                self.steps.extend((most > Unseen::None || has_namelist).then(Step::unknown_call));
                if most > Unseen::None || !self.model.is_internal_file(self.scope, control) {
                    self.event(Event::Reveals(Revelation::InputOutput));
                }
            }
            StmtKind::Allocate { ty, arguments } => {
                self.add(|it| {
                    it.read_all(ty.iter().flat_map(|ty| ty.parameters()));
                    it.arguments(arguments, Flow::Hands);
                });
            }
            StmtKind::Deallocate(arguments) => {
                let most = self.add(|it| it.deallocate(arguments));
                self.finalize(most == Unseen::Finalizer);
            }
            StmtKind::Nullify(arguments) => _ = self.add(|it| it.arguments(arguments, Flow::Hands)),
            StmtKind::Entry { name, dummies } => self.entry(name, dummies),
            StmtKind::Construct(construct) => self.directive(stmt, construct),
            StmtKind::Other(other) => {
                self.add(|it| it.words(other.names.iter().map(String::as_str)));
                match other.kind {
                    // Its expressions are not parsed, and may call functions.
                    OtherKind::FileIo | OtherKind::Flush => self.steps.push(Step::unknown_call()),
                    OtherKind::Coarray => self.event(Event::Reveals(Revelation::Synchronisation)),
                    _ => self.steps.extend([Step::unknown_call(), Flow::Jump]),
                }
            }
            StmtKind::BadDirective(_) => self.steps.extend([Step::unknown_call(), Flow::Jump]),
            StmtKind::Goto(_) | StmtKind::Continue => {}
        }
    }

    fn scoped(&mut self, stmt: &'p ast::Stmt, specification: &'p [ast::Spec]) {
        let outer = self.scope;
        for (scope, body) in self.model.names.scoped_bodies(outer, stmt) {
            self.scope = scope;
            self.specification(specification);
            let finalizes = self.model.finalizes(scope)[1];
            let around = std::mem::replace(&mut self.jump_finalizes, finalizes);
            self.jump_finalizes |= around;
            self.block(body);
            self.jump_finalizes = around;
            self.finalize(finalizes);
        }
        self.scope = outer;
    }

    /// One block at most runs, or exactly one if they are `exhaustive`. Each jumps to the end, as
    /// nesting them would make a long `else if` chain deep.
    fn choice(
        &mut self,
        stmt: &'p ast::Stmt,
        conditions: impl IntoIterator<Item = Option<&'p ast::Expr>>,
        is_exhaustive: bool,
    ) {
        let (outer, mut conditions) = (self.scope, conditions.into_iter());
        let blocks = self.model.names.scoped_bodies(outer, stmt);
        for (index, &(scope, body)) in blocks.iter().enumerate() {
            self.add(|it| it.read_all(conditions.next().flatten()));
            let is_last = index + 1 == blocks.len();
            self.scope = scope;
            let mut arm = self.apart(|this| this.block(body));
            self.scope = outer;
            if !is_last {
                let end = self.place(self.enclosing.len() - 1, |it| &mut it.exit);
                arm.push(Event::Goto(end).into());
            }
            match is_last && is_exhaustive {
                true => self.steps.append(&mut arm),
                false => self.steps.push(Step::perhaps(arm)),
            }
        }
    }

    fn do_construct(&mut self, stmt: &'p ast::Stmt, each: &'p ast::Do) {
        let mut condition = None;
        match &each.kind {
            DoKind::Concurrent(header) => return self.concurrent(stmt, header, &each.body),
            DoKind::Counted(control) => {
                self.add(|it| it.bounds(control));
                self.add(|it| it.set(&control.variable));
            }
            DoKind::While(test) => condition = Some(test),
            DoKind::Forever => {}
        }
        self.add(|it| it.read_all(condition));
        let pass = self.at_stake(Some(Stake::InLoop), |this| {
            this.pass(&each.body, each.finish);
            this.add(|it| it.read_all(condition));
        });
        self.steps.push(Flow::Repeat(pass));
    }

    fn pass(&mut self, body: &'p [ast::Stmt], finish: Option<Span>) {
        self.block(body);
        let place = self.room.zip(finish);
        self.point(place.and_then(|(room, span)| room.point(span, Setting::Free, Role::Statement)));
        let cycle = self.enclosing.last().and_then(|it| it.cycle);
        self.steps.extend(cycle.map(|it| Event::Target(it).into()));
    }

    /// Its dummy arguments and its result are declared like any local variable.
    fn entry(&mut self, name: &Name, dummies: &[Name]) {
        dummies.iter().chain([name]).for_each(|name| self.expose(name));
        let target = self.new_target();
        self.entries.push(target);
        self.event(Event::Target(target));
    }

    fn leave(&mut self, name: Option<&Name>, place: Place<'p>) {
        let is_meant = |it: &Enclosing| match name {
            Some(name) => it.stmt.name.as_ref().is_some_and(|own| own.key == name.key),
            None => matches!(it.stmt.kind, StmtKind::Do(_)),
        };
        let target = self.enclosing.iter().rposition(is_meant).map(|at| self.place(at, place));
        self.finalize(self.jump_finalizes);
        self.steps.push(target.map_or(Flow::Jump, |it| Event::Goto(it).into()));
    }

    fn place(&mut self, construct: usize, place: Place<'p>) -> Target {
        let known = *place(&mut self.enclosing[construct]);
        let target = known.unwrap_or_else(|| self.new_target());
        *place(&mut self.enclosing[construct]).insert(target)
    }

    fn label(&mut self, label: Label) -> Target {
        let known = self.labels.get(&label).copied();
        let target = known.unwrap_or_else(|| self.new_target());
        *self.labels.entry(label).or_insert(target)
    }

    fn new_target(&mut self) -> Target {
        self.targets += 1;
        Target(self.targets)
    }
}

/// Picks one of a construct's places.
type Place<'p> = for<'e> fn(&'e mut Enclosing<'p>) -> &'e mut Option<Target>;
