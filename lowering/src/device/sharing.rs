//! Data-sharing: which variables a construct copies, where the copies live, and how they end.

use rex_ir::directives::Operator;
use rex_ir::plan::{Among, Combiner, Copies, Owner, Place, PrivateCopy, Reduction, Stretch};
use rex_ir::{
    Access, Bound, Code, CopyKind, Diagnostic, Expr, ListedCopy, ReducerId, Span, Storage,
    SymbolId, Type, Unlisted, Warning, Work, WorkKind,
};

use super::{Context, Level, Lowerer, parts, stretch};
use crate::analysis::{Reach, Usage, Uses};
use crate::shape;

fn private_copy(symbol: SymbolId) -> PrivateCopy {
    PrivateCopy {
        symbol,
        place: Place::Thread,
        first: false,
        last: false,
        changed: false,
        unless_alone: false,
        reduction: None,
        section: None,
        parts: Vec::new(),
        owner: None,
    }
}

/// The position of a list item's entry, which is new unless the item has been met before.
fn entry_for(copies: &mut Vec<PrivateCopy>, symbol: SymbolId, item: &Expr) -> usize {
    let is_other_part = |copy: &PrivateCopy| {
        let parts = copy.reduction.as_ref().map(|reduction| [&reduction.item, item]);
        parts.is_some_and(|[a, b]| {
            a.spelling != b.spelling && [a, b].iter().all(|it| it.as_variable().is_none())
        })
    };
    let own = copies.iter().position(|copy| copy.symbol == symbol && !is_other_part(copy));
    own.unwrap_or_else(|| {
        let last = copies.iter().rposition(|copy| copy.symbol == symbol);
        let at = last.map_or(copies.len(), |last| last + 1);
        copies.insert(at, private_copy(symbol));
        at
    })
}

/// Only a warning, as the result is right without the clause.
fn unlisted(name: &str, span: Span) -> Diagnostic {
    let message =
        format!("`{name}` is in no data-sharing clause, and `default(none)` asks for one");
    Diagnostic::warning(Warning::UnlistedVariable, span, message)
        .help(format!("rex takes it to be shared; if that is meant, add `shared({name})`"))
}

impl Lowerer<'_> {
    /// The copies that a construct makes, and the context of its body.
    pub(super) fn copies(&mut self, work: &Work, context: &Context) -> (Copies, Context) {
        let uses = self.analysis.body(&work.body);
        let counters: Vec<_> =
            shape::associated_loops(work).0.iter().map(|control| control.variable).collect();
        let mut copies: Vec<PrivateCopy> = Vec::new();
        let mut marks_last = false;
        for ListedCopy { item, kind, .. } in &work.sharing.copies {
            let Some(symbol) = self.list_item(item) else { continue };
            let ends_last = kind.is_last();
            marks_last |= ends_last;
            if counters.contains(&symbol) {
                continue;
            }
            let at = entry_for(&mut copies, symbol, item);
            copies[at].first |= kind.is_first();
            copies[at].last |= ends_last;
            if let CopyKind::Reduction { operator, scan } = kind {
                copies[at].reduction = self.reduction(work, (operator, *scan), item, context);
                if copies[at].reduction.is_none() {
                    copies.remove(at);
                }
            } else if shape::is_pointed_section(item, self.unit) {
                copies[at].section = self.stretch(item, "a private copy");
            }
        }
        // The copy of several parts of a C array reaches from the lowest to the highest.
        for parts in copies.chunk_by_mut(|a, b| a.symbol == b.symbol).filter(|it| it.len() > 1) {
            let stretches =
                parts.iter_mut().filter_map(|it| it.reduction.as_mut()?.stretch.as_mut());
            stretches.for_each(|stretch| stretch.elements = None);
        }
        self.implicit_copies(work, &uses, &counters, context, &mut copies);
        copies.retain(|copy| {
            let is_only_read = uses.of(copy.symbol).pointee <= Access::Read;
            if copy.section.is_some() && copy.first && is_only_read {
                return false;
            }
            let same_as_original = copy.first
                && copy.section.is_none()
                && !self.changes(copy.symbol, &uses.of(copy.symbol))
                && context.uniform.contains(&copy.symbol);
            copy.last
                || copy.reduction.is_some()
                || (uses.mentions(copy.symbol) && !same_as_original)
        });
        self.check_task_sizes(work, &copies, &uses);
        for copy in self.temporary_copies(work, context) {
            if copies.iter().all(|it| it.symbol != copy.symbol) {
                marks_last |= copy.last;
                self.temporaries.insert(copy.symbol);
                copies.push(copy);
            }
        }

        let sequential = context.level == Level::Team;
        let mut inner = context.clone();
        inner.gathered.extend(&work.sharing.gathered);
        let seen_by_all =
            if sequential { self.seen_by_all(&work.body) } else { Default::default() };
        for copy in &mut copies {
            inner.declare(copy.symbol);
            if !sequential {
                inner.temporaries.remove(&copy.symbol);
            }
            if work.sharing.bins(copy.symbol).is_some() {
                copy.place = Place::Shared;
            } else if seen_by_all.contains(&copy.symbol) {
                copy.place = self.team_place(copy.symbol, copy.reduction.is_some());
            }
            if self.unit.manages(copy.symbol) && copy.reduction.is_none() {
                let is_own = context.block_local.contains(&copy.symbol);
                copy.owner = Some(if is_own { Owner::Device } else { Owner::Host });
            }
            self.complete_copy(copy, &uses, work.span);
        }
        // Bins take their scratch memory first.
        let mut reductions = Vec::from_iter(copies.iter().flat_map(|copy| &copy.reduction));
        reductions.sort_by_key(|it| it.bins.is_none());
        self.league_reductions.extend(reductions.iter().filter_map(|it| it.partial(self.unit)));
        self.has_league_bins |=
            reductions.iter().any(|it| it.among == Among::League && it.bins.is_some());
        (Copies { copies, sequential, marks_last }, inner)
    }

    /// Whether code changes what a private copy of the variable has for itself.
    fn changes(&self, id: SymbolId, usage: &Usage) -> bool {
        let has_parts = shape::has_own_components(&self.unit[id], self.unit);
        usage.modified() || (has_parts && usage.pointee >= Access::Write)
    }

    /// The copy of a section of any array but a pointer's is of all of it.
    fn list_item(&mut self, item: &Expr) -> Option<SymbolId> {
        let base = shape::without_subscripts(item);
        if base.as_variable().is_none() {
            let help = "name a whole variable, or a section of one";
            self.refuse(item.span, "a private copy of part of a variable", help);
        }
        base.as_variable()
    }

    /// The copies that `default` asks for, and those that a task makes unasked.
    fn implicit_copies(
        &mut self,
        work: &Work,
        uses: &Uses,
        counters: &[SymbolId],
        context: &Context,
        copies: &mut Vec<PrivateCopy>,
    ) {
        // A team of its own shares what was private outside it, with its tasks too.
        let is_task = work.is_task && work.team.is_none() && !work.starts_teams;
        for (&symbol, usage) in &uses.variables {
            let listed = work.sharing.has_copy(symbol) || work.sharing.shared.contains(&symbol);
            if listed
                || counters.contains(&symbol)
                || matches!(self.unit[symbol].storage, Storage::Constant(_))
            {
                continue;
            }
            let first = match work.sharing.unlisted {
                Some(Unlisted::Forbidden) if !self.unit[symbol].attributes.read_only => {
                    self.diagnostics.push(unlisted(&self.unit[symbol].name, usage.span));
                    continue;
                }
                Some(Unlisted::Private) => false,
                Some(Unlisted::First) => true,
                // The task runs at once, so only a copy that it changes can be told from the original.
                None if is_task
                    && self.changes(symbol, usage)
                    && context.private.contains(&symbol) =>
                {
                    true
                }
                _ => continue,
            };
            copies.push(PrivateCopy { first, ..private_copy(symbol) });
        }
    }

    /// A `taskloop` runs as one task, which shows only if its tasks carry state.
    fn check_task_sizes(&mut self, work: &Work, copies: &[PrivateCopy], uses: &Uses) {
        let carries_state = copies.iter().any(|copy| copy.first && uses.of(copy.symbol).modified());
        if let Some(span) = work.task_size.filter(|_| carries_state) {
            let what = "the size of tasks that change their firstprivate variables";
            self.refuse(span, what, "remove the clause, or make the variables private");
        }
    }

    /// Gives a copy its parts, or refuses it.
    fn complete_copy(&mut self, copy: &mut PrivateCopy, uses: &Uses, span: Span) {
        let symbol = &self.unit[copy.symbol];
        let assumed_size = symbol
            .ty
            .as_array()
            .is_some_and(|array| array.dimensions.iter().any(|each| each.upper == Bound::Unknown));
        let deep = shape::has_own_components(symbol, self.unit);
        let parts = (deep && copy.owner.is_none())
            .then(|| parts::of(copy, &Reach::new(uses, None, self.unit), self.unit));
        let names_class_part = || {
            let (reach, records) =
                (Reach::new(uses, None, self.unit), self.unit.with_parts(symbol.ty.record()));
            let mut fields = records.into_iter().flat_map(|it| &self.unit[it].fields);
            fields.any(|it| {
                it.is_polymorphic()
                    && it.indirection == rex_ir::Indirection::Allocatable
                    && reach.names(it)
            })
        };
        let what = match () {
            () if deep && names_class_part() => "which has a polymorphic allocatable component",
            () if assumed_size => "whose size is not known",
            () if symbol.ty.is_strings() => "whose elements have no constant length",
            () if deep && copy.reduction.is_some() => {
                "which has allocatable components, for a reduction"
            }
            () if parts == Some(None) => "whose type holds itself",
            () if symbol.attributes.polymorphic
                && symbol.indirection != rex_ir::Indirection::Pointer =>
            {
                "which is polymorphic"
            }
            () => return copy.parts = parts.flatten().unwrap_or_default(),
        };
        let what = format!("a private copy of `{}`, {what}", symbol.name);
        self.refuse(span, what, "copy what the threads need into variables of fixed type and size");
    }

    /// Where a variable goes that all threads of the block use.
    pub(super) fn team_place(&mut self, symbol: SymbolId, is_reduced: bool) -> Place {
        let is_managed = self.unit.manages(symbol) && !is_reduced;
        let place = self.shared.place(&self.unit[symbol], is_managed, self.unit);
        self.allocates |= place == Place::Heap;
        place
    }

    /// `None` when the construct can work on the original itself, or is refused.
    fn reduction(
        &mut self,
        work: &Work,
        (operator, scan): (&Operator, bool),
        item: &Expr,
        context: &Context,
    ) -> Option<Reduction> {
        let symbol = item.root()?;
        let combiner = self.combiner(operator, item, &self.unit[symbol].ty)?;
        let through_pointer = self.analysis.exprs([item]).of(symbol).pointee > Access::None;
        let contended =
            self.many_blocks && (through_pointer || !context.block_local.contains(&symbol));
        let is_league = (work.starts_teams || (context.level == Level::Grid && self.many_blocks))
            && !work.sharing.gathered.contains(&symbol);
        let among = if scan {
            Among::Scan { is_league }
        } else if is_league {
            Among::League
        } else if work.loops().is_some_and(|nest| nest.over_lanes) {
            Among::Row
        } else if work.team.is_some() || work.is_divided() || work.kind == WorkKind::Replicated {
            Among::Team { contended }
        } else if work.is_over_teams() || matches!(combiner, Combiner::Declared(_)) {
            Among::Thread { contended }
        } else {
            return None;
        };
        let is_stretch = item.as_variable().is_none() && self.unit[symbol].ty.rank() == 0;
        let stretch = is_stretch.then(|| self.stretch(item, "a reduction")).flatten();
        Some(Reduction {
            item: item.clone(),
            stretch,
            combiner,
            among,
            bins: work.sharing.bins(symbol),
        })
    }

    fn stretch(&mut self, item: &Expr, purpose: &str) -> Option<Stretch> {
        let stretch = stretch::of(item, self.unit);
        if stretch.is_none() {
            let help = "give its length, and no stride or second pointer";
            self.refuse(item.span, format!("{purpose} of this section"), help);
        }
        stretch
    }

    fn combiner(&mut self, operator: &Operator, item: &Expr, ty: &Type) -> Option<Combiner> {
        let mut element = ty.element();
        while let (Type::Pointer(target), None) = (element, item.as_variable()) {
            element = target.element();
        }
        if !matches!(operator, Operator::Named(_))
            && element.is_scalar()
            && !matches!(element, Type::Pointer(_))
        {
            return Some(Combiner::Builtin(operator.clone()));
        }
        let name = operator.name(self.unit.language);
        let matching = self
            .unit
            .reducers
            .iter()
            .enumerate()
            .filter(|(_, reducer)| reducer.name == name && reducer.ty.element() == element);
        // One whose scope is elsewhere came in from another file.
        let narrowest = matching.min_by_key(|(_, reducer)| {
            (!reducer.scope.contains(item.span), reducer.scope.range().len())
        });
        if narrowest.is_none() {
            let message =
                format!("no reduction `{name}` is declared for the type of this list item");
            self.diagnostics.push(
                Diagnostic::error(Code::Undeclared, item.span, message)
                    .help("add a `declare reduction` directive"),
            );
        }
        narrowest.map(|(index, _)| Combiner::Declared(ReducerId(index as u32)))
    }
}
