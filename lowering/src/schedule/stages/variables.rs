//! What becomes of the variables that are a region's own, or a team's or a thread's.
//!
//! One whose value no piece hands to another is private in each. Any other is kept in device memory
//! while the region runs. That holds one value, so threads must not each leave their own in it.

use rex_ir::directives::Operator;
use rex_ir::plan::{Chunk, Stage, Way};
use rex_ir::{
    Access, CopyKind, DataSharing, Indirection, ListedCopy, Stmt, StmtKind, SymbolId, Type, Work,
};

use super::cut::Place;
use super::piece::Kind;
use super::{Cutter, Name};
use crate::analysis::{FirstUse, FirstUses, Uses};
use crate::shape;

/// What the pieces of a scope do, from some piece on.
struct Survey {
    first: usize,
    pieces: Vec<(Uses, FirstUses)>,
}

/// What one piece does with one variable.
pub struct User {
    pub piece: usize,
    pub writes: bool,
    /// What comes before its reads.
    first: FirstUse,
    /// Its threads may hand the variable's value to each other.
    synchronises: bool,
    pub reduces: bool,
}

#[derive(PartialEq)]
enum Fate {
    Private,
    Kept,
}

impl Cutter<'_> {
    fn survey(&self, first: usize) -> Survey {
        let bodies = self.pieces[first..].iter().map(|piece| &piece.body);
        let pieces = bodies.map(|it| (self.analysis.body(it), FirstUses::new(it, self.analysis)));
        Survey { first, pieces: pieces.collect() }
    }

    fn users(&self, id: SymbolId, survey: &Survey) -> Vec<User> {
        let is_scalar = self.unit.is_plain_scalar(id);
        let user = |(piece, (uses, first)): (usize, &(Uses, FirstUses))| {
            let usage = uses.variables.get(&id).filter(|_| !self.pieces[piece].hides(id))?;
            let is_threaded = self.pieces[piece].kind != Kind::Serial;
            Some(User {
                piece,
                writes: usage.modified(),
                first: match is_scalar {
                    true => first.of(id).unwrap_or(FirstUse::Set),
                    false if usage.modified() => FirstUse::Either,
                    false => FirstUse::Read,
                },
                synchronises: is_threaded && usage.modified() && uses.communicates,
                reduces: usage.reduced,
            })
        };
        (survey.first..).zip(&survey.pieces).filter_map(user).collect()
    }

    /// Whether one launch is all that uses a variable of the current scope.
    fn is_once(&self, users: &[User]) -> bool {
        matches!(users, [only] if self.pieces[only.piece].depth == self.depth)
    }

    fn fate(&self, users: &[User], place: Place) -> Option<Fate> {
        let piece = |user: &User| &self.pieces[user.piece];
        let is_shared_out = |user: &User| piece(user).kind == Kind::Shared;
        let are_set = users.iter().all(|user| user.first == FirstUse::Set);
        let leaves_own = |user: &User| user.writes && !user.reduces && is_shared_out(user);
        if !place.is_replicated() || !users.iter().any(leaves_own) {
            let is_serial = self.is_once(users) && piece(&users[0]).kind == Kind::Serial;
            let is_private = is_serial || (are_set && !users.iter().any(|it| it.synchronises));
            return Some(if is_private { Fate::Private } else { Fate::Kept });
        }
        // Without a first value, a thread can rely on its own only in iterations that it is sure of.
        let is_scratch = users.iter().all(|it| is_shared_out(it) && it.first < FirstUse::Read)
            && !users.iter().any(|user| shape::contains(&piece(user).body, has_fixed_schedule));
        (are_set || is_scratch || self.is_once(users)).then_some(Fate::Private)
    }

    /// The scalars of the region's own that a worksharing loop only adds to, or the like. How its
    /// terms are grouped is left to the team's size, so one reduction stands for all the threads.
    pub(super) fn reductions_by_hand(&mut self, work: &Work) -> Vec<ListedCopy> {
        let trace = self.trace;
        let Some(&(outermost, _)) = trace.loops_of(work).unwrap_or_default().first() else {
            return Vec::new();
        };
        let touches = &trace.touches[trace.loops[outermost].touches.clone()];
        let is_followed = trace.obstacles(outermost).next().is_none();
        let uses = self.analysis.body(&work.body);
        let total = |&id: &SymbolId| {
            let Name::Private(_) = self.scope.iter().rfind(|it| it.symbol() == id)? else {
                return None;
            };
            let mut own = touches.iter().filter(|touch| trace.symbol(touch) == id).peekable();
            let operator = own.peek()?.update.clone()?;
            let is_exact = matches!(self.unit[id].ty, Type::Integer { .. } | Type::Logical { .. })
                || matches!(operator, Operator::Min | Operator::Max);
            let is_total = own.all(|it| it.update.as_ref() == Some(&operator) && !it.is_atomic)
                && self.unit.is_plain_scalar(id)
                && !self.unit.holds_addresses(&self.unit[id].ty)
                && !self.memory.may_keep_address(id)
                && uses.of(id).access == Access::Write
                && !work.sharing.has_copy(id)
                && (is_exact || !self.analysis.options.keeps_order);
            let item = shape::variable(id, self.unit, work.span);
            is_total.then(|| ListedCopy::new(CopyKind::Reduction { operator, scan: false }, item))
        };
        let copies =
            Vec::from_iter(uses.variables.keys().filter(|_| is_followed).filter_map(total));
        self.totals.extend(copies.iter().filter_map(|copy| copy.item.root()));
        copies
    }

    /// Those of a construct's copies that differ from their originals.
    pub(super) fn needed_copies(&self, work: &Work) -> Vec<ListedCopy> {
        let uses = self.analysis.body(&work.body);
        let is_same = |copy: &ListedCopy| {
            copy.item.root().is_some_and(|id| {
                let is_alone = self.rules.is_copied(id) || self.unit[id].attributes.unaliased;
                let usage = uses.of(id);
                if shape::is_pointed_section(&copy.item, self.unit) && !copy.kind.is_reduction() {
                    return usage.pointee
                        <= if copy.kind.is_first() { Access::Read } else { Access::None };
                }
                let is_deep = shape::has_own_components(&self.unit[id], self.unit);
                copy.kind == CopyKind::First && is_alone && !usage.modified() && !is_deep
            })
        };
        work.sharing.copies.iter().filter(|copy| !is_same(copy)).cloned().collect()
    }

    /// Ends the scope of a construct's copies, and gives what must come before its stages.
    pub(super) fn settle_copies(
        &mut self,
        copies: &[ListedCopy],
        first: usize,
        place: Place,
    ) -> Option<Vec<Stage>> {
        if copies.is_empty() {
            return Some(Vec::new());
        }
        let (survey, mut keeps, mut own) = (self.survey(first), Vec::new(), Vec::new());
        for copy in copies {
            let id = copy.item.root()?;
            let users = self.users(id, &survey);
            let is_shared_out = |user: &User| self.pieces[user.piece].kind == Kind::Shared;
            let kind = match &copy.kind {
                CopyKind::Reduction { scan: false, .. }
                    if users.iter().all(|user| is_shared_out(user) && user.writes) =>
                {
                    copy.kind.clone()
                }
                // Only a variable can be kept, and not what it points to.
                _ if shape::is_pointed_section(&copy.item, self.unit) => return None,
                CopyKind::First if users.iter().all(|it| it.first == FirstUse::Set) => {
                    CopyKind::First
                }
                CopyKind::First if self.is_once(&users) => CopyKind::First,
                CopyKind::Private if self.fate(&users, place)? == Fate::Private => {
                    CopyKind::Private
                }
                CopyKind::Private => {
                    keeps.extend(self.keep(id, &users, true)?);
                    continue;
                }
                _ => return None,
            };
            own.extend(
                users
                    .iter()
                    .map(|it| (it.piece, ListedCopy { kind: kind.clone(), ..copy.clone() })),
            );
        }
        self.give_copies(own);
        Some(keeps)
    }

    /// The same for the variables that a block declares.
    pub(super) fn settle_declared(
        &mut self,
        declared: &[SymbolId],
        first: usize,
        place: Place,
    ) -> Option<Vec<Stage>> {
        let has_threads = self.pieces[first..].iter().any(|piece| piece.kind != Kind::Serial);
        if declared.is_empty() || (!has_threads && self.pieces.len() == first + 1) {
            return Some(Vec::new());
        }
        // A piece does not mention what it declares.
        let survey = self.survey(first);
        let mut crossing = declared.to_vec();
        crossing.retain(|&id| !self.users(id, &survey).is_empty());
        crossing.iter().try_for_each(|&id| self.undeclare(id, first))?;

        let (survey, mut keeps, mut own) = (self.survey(first), Vec::new(), Vec::new());
        for id in crossing {
            let users = self.users(id, &survey);
            let is_sized = !shape::is_sized_at_run_time(&self.unit[id], self.unit);
            if self.fate(&users, place)? == Fate::Private {
                let item = is_sized.then(|| shape::variable(id, self.unit, self.unit[id].span))?;
                let copy = ListedCopy::new(CopyKind::Private, item);
                own.extend(users.iter().map(|user| (user.piece, copy.clone())));
            } else {
                keeps.extend(self.keep(id, &users, false)?);
            }
        }
        self.give_copies(own);
        Some(keeps)
    }

    /// Leaves no more of a declaration than the assignment of its value.
    fn undeclare(&mut self, id: SymbolId, first: usize) -> Option<()> {
        let (unit, symbol) = (self.unit, &self.unit[id]);
        let is_its = |stmt: &Stmt| shape::declared(stmt) == Some(id);
        let piece = self.pieces[first..].iter_mut().find(|it| it.body.iter().any(is_its))?;
        let at = piece.body.iter().position(is_its)?;
        let Stmt { kind: StmtKind::Declare { initializer, .. }, span } = piece.body.remove(at)
        else {
            return None;
        };
        let is_plain = symbol.indirection == Indirection::Direct && is_plain_data(&symbol.ty);
        if let Some(value) = initializer {
            let target = unit.is_plain_scalar(id).then(|| shape::variable(id, unit, span))?;
            piece.body.insert(at, Stmt::new(StmtKind::Assign { target, value }, span));
        }
        is_plain.then_some(())
    }

    fn give_copies(&mut self, mut own: Vec<(usize, ListedCopy)>) {
        own.sort_by_key(|it| it.0);
        for group in own.chunk_by(|a, b| a.0 == b.0) {
            let piece = &mut self.pieces[group[0].0];
            let copies = Vec::from_iter(group.iter().map(|it| it.1.clone()));
            for copy in copies.iter().filter(|copy| copy.kind == CopyKind::Private) {
                forget_last_value(&mut piece.body, copy.item.root());
            }
            piece.wrap_in_copies(DataSharing { copies, ..DataSharing::default() });
        }
    }

    /// Keeps those of the region's copies that its pieces hand on, or would each send again.
    pub(super) fn settle_region(&mut self) -> Option<()> {
        let survey = self.survey(0);
        for (&id, usage) in &self.uses.variables {
            let (symbol, users) = (&self.unit[id], self.users(id, &survey));
            let is_copied = usage.named && self.rules.is_copied(id);
            let is_record =
                matches!(symbol.ty.element(), Type::Record(it) if !self.unit[*it].declared_in_text);
            if is_copied && is_record && self.unit.holds_addresses(&symbol.ty) {
                return None;
            }
            let is_changed = users.iter().any(|user| user.writes);
            if users.is_empty() || self.is_once(&users) {
                continue;
            } else if symbol.indirection == Indirection::Pointer {
                // Each launch takes its association from the host.
                (!is_changed).then_some(())?;
                continue;
            }
            let is_small = self.unit.is_plain_scalar(id)
                && symbol.ty.size(&self.unit.records).is_some_and(|bytes| bytes <= 8);
            let is_handed_on = users.iter().any(|it| it.first > FirstUse::Set || it.synchronises);
            if is_copied && is_handed_on && (is_changed || !is_small) {
                let way = if self.rules.is_translated(id) { Way::KeepPointer } else { Way::Keep };
                self.hold(id, &users, way)?;
            }
        }
        self.check_addresses()
    }
}

/// Numbers or addresses, which need nothing done at their start or end.
pub fn is_plain_data(ty: &Type) -> bool {
    !matches!(ty.element(), Type::Record(_) | Type::Character { .. } | Type::Opaque)
}

fn has_fixed_schedule(work: &Work) -> bool {
    let is_given = |chunk: &Option<Chunk>| chunk.is_some();
    work.loops().is_some_and(|nest| is_given(&nest.thread_chunk) || is_given(&nest.team_chunk))
}

/// Nothing reads the value that a piece's loop leaves in a variable.
fn forget_last_value(body: &mut [Stmt], id: Option<SymbolId>) {
    if shape::sole(body, &mut Vec::new()).is_none() {
        return;
    }
    for stmt in body {
        let StmtKind::Work(work) = &mut stmt.kind else { continue };
        let is_first = id.is_some_and(|id| work.sharing.copies_of(id).any(|it| it.kind.is_first()));
        for copy in work.sharing.copies.iter_mut().filter(|it| it.item.root() == id && !is_first) {
            if matches!(copy.kind, CopyKind::Last { .. }) {
                copy.kind = CopyKind::Private;
            }
        }
        if work.loops().is_none() {
            forget_last_value(&mut work.body, id);
        }
    }
}
