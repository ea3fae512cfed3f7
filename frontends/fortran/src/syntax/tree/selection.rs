//! Which OpenMP directives count beside OpenACC's.
//!
//! Codes put both on each loop, often so that their constructs do not nest. So each standard's
//! constructs are found on their own, and compared by the statements that they span.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rex_ir::directives::{Association, ClauseKind, Followed, Leaf, Standard};
use rex_ir::{Code, Diagnostic, SourceForm, Span};

use super::{Directive, Item, TreeBuilder};
use crate::ast::Construct;
use crate::reader::Source;
use crate::syntax::statement::Context;

/// A construct, by the indices of statements.
pub(super) struct Extent {
    directive: Directive,
    /// From its directive to the last of its statements, or to its `end` directive.
    range: RangeInclusive<usize>,
    has_end: bool,
    /// The first statement after its directive that is none itself, or one for each loop that it collapses.
    code: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Selection {
    /// The statements that the tree is made of.
    pub order: Vec<usize>,
    /// The lines that the host compiler must not see.
    pub removed: Vec<Span>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Extent {
    fn own_statements(&self) -> impl Iterator<Item = usize> {
        std::iter::once(*self.range.start()).chain(self.has_end.then_some(*self.range.end()))
    }

    fn has_any(&self, leaves: &[Leaf]) -> bool {
        leaves.iter().any(|it| self.directive.has_leaf(*it))
    }

    /// Whether it is about the one loop or statement that follows it.
    fn is_prefix(&self) -> bool {
        self.directive.association() == Association::Loop
            || self.directive.is_atomic()
            || self.has_any(&[Leaf::Workshare])
    }

    /// Whether it stands in a compute construct, or on the same loop.
    fn competes_with(&self, compute: &Extent) -> bool {
        let code =
            self.code.iter().copied().filter(|_| self.is_prefix() || self.directive.computes());
        self.own_statements().chain(code).any(|it| compute.range.contains(&it))
    }
}

impl TreeBuilder<'_> {
    /// Notes a construct that was just taken, from the place `first` in the order.
    pub(super) fn note_extent(&mut self, construct: &Construct, first: usize, is_whole: bool) {
        let (start, last) = (self.order[first], self.order[self.next - 1]);
        let all = &self.source.statements;
        let loops = construct.directive.loop_count(&mut |it| it.text.parse().ok()).unwrap_or(1);
        self.extents.push(Extent {
            directive: construct.directive.clone(),
            range: start..=if is_whole { last.max(start) } else { start },
            has_end: !construct.placement.end.is_empty(),
            code: (start..=last).filter(|it| !all[*it].is_directive()).take(loops.max(1)).collect(),
        });
    }
}

pub(super) fn select(source: &mut Source, form: SourceForm, followed: Followed) -> Selection {
    let count = source.statements.len();
    let of = |standard| {
        let all = &source.statements;
        BTreeSet::from_iter((0..count).filter(|it| all[*it].standard() == Some(standard)))
    };
    let (openmp, openacc) = (of(Standard::OpenMp), of(Standard::OpenAcc));
    if followed == Followed::OpenMp || openmp.is_empty() {
        return Selection { order: (0..count).collect(), ..Selection::default() };
    }
    let without =
        |left_out: &BTreeSet<usize>| Vec::from_iter((0..count).filter(|it| !left_out.contains(it)));
    let extents = |others| {
        let mut builder = TreeBuilder::new(source, form, Followed::Both, without(others));
        builder.units();
        builder.extents
    };
    let (theirs, own) = (extents(&openacc), extents(&openmp));
    let (dropped, left, diagnostics) = Default::default();
    let mut chooser = Chooser {
        followed,
        openmp: &openmp,
        theirs: &theirs,
        own: &own,
        dropped,
        left,
        diagnostics,
    };
    theirs.iter().for_each(|extent| chooser.choose(extent));
    let Chooser { mut dropped, left, diagnostics, .. } = chooser;
    if followed == Followed::OpenAcc {
        // One that ends nothing or does not parse has no extent. Where a macro spells its name for
        // OpenMP's builds alone, it has no known name either.
        let builder = TreeBuilder::new(source, form, followed, Vec::new());
        dropped.extend(openmp.iter().filter(|it| {
            match builder.item(&source.statements[**it], Context::Body) {
                Item::Directive(directive, _) => is_for_device(&directive),
                Item::BadDirective(bad, _) => bad.device || !bad.known,
                Item::Code(_) => false,
            }
        }));
    }
    let lines = dropped.iter().flat_map(|it| source.statements[*it].directive_lines());
    let removed = Vec::from_iter(BTreeSet::from_iter(lines));
    // Nothing may come between a directive that stays and its statement.
    for extent in left.iter().filter(|it| !dropped.contains(it.range.start())) {
        let start = *extent.range.start();
        let place = source.statements[start].insertion_point();
        source.statements[start + 1].before_hints = place;
    }
    dropped.extend(left.iter().flat_map(|it| it.own_statements()));
    let order = (0..count).filter(|it| !dropped.contains(it)).collect();
    Selection { order, removed, diagnostics }
}

struct Chooser<'a> {
    followed: Followed,
    /// The statements that are OpenMP directives, and their constructs, inner ones first.
    openmp: &'a BTreeSet<usize>,
    theirs: &'a [Extent],
    /// OpenACC's constructs.
    own: &'a [Extent],
    dropped: BTreeSet<usize>,
    /// The constructs that only the host compiler sees, on the same statements as an orphaned `loop`
    /// or `atomic`.
    left: Vec<&'a Extent>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Chooser<'a> {
    fn choose(&mut self, extent: &'a Extent) {
        let computes = extent.directive.computes();
        let rival = self.own.iter().find(|it| {
            (it.directive.computes() && extent.competes_with(it))
                || (computes && it.competes_with(extent))
        });
        let twin = self.own.iter().find(|it| {
            it.is_prefix() && extent.is_prefix() && it.code.first() == extent.code.first()
        });
        if self.followed == Followed::Both {
            let Some(other) = rival.or(twin) else { return };
            let message = "this code is under both an OpenMP and an OpenACC directive";
            let error = Diagnostic::error(Code::Structure, extent.directive.span, message)
                .label(other.directive.span, "the OpenACC directive");
            self.diagnostics.push(
                error.help("follow one of them: set `directives` to \"openmp\" or \"openacc\""),
            );
            return self.drop_all(extent);
        }
        if computes {
            self.drop_all(extent);
        } else if is_for_device(&extent.directive) {
            self.dropped.extend(extent.own_statements());
        } else if rival.is_some() {
            self.drop_with_team(extent);
        } else if twin.is_some() && !extent.code.is_empty() {
            self.left.push(extent);
        }
    }

    fn drop_all(&mut self, extent: &Extent) {
        self.dropped.extend(self.openmp.range(extent.range.clone()));
    }

    /// Without the directive that shares out some work, each thread of its team would do all of it.
    /// So the team goes too.
    fn drop_with_team(&mut self, extent: &Extent) {
        self.drop_all(extent);
        let (start, starts_team) =
            (extent.range.start(), [Leaf::Parallel, Leaf::Teams, Leaf::Target]);
        if !extent.has_any(&[
            Leaf::For,
            Leaf::Workshare,
            Leaf::Sections,
            Leaf::Single,
            Leaf::Master,
            Leaf::Masked,
        ]) {
            return;
        }
        match self.theirs.iter().find(|it| it.has_any(&starts_team) && it.range.contains(start)) {
            Some(team) => self.drop_all(team),
            None => {
                let message = "OpenACC stands in for this directive, so each thread of a caller's \
                               `parallel` region would launch all of the work";
                let error = Diagnostic::error(Code::Structure, extent.directive.span, message);
                let help = "remove it, or put the compute construct inside `single` instead";
                self.diagnostics.push(error.help(help));
            }
        }
    }
}

/// The default memory order also governs the host's `atomic` constructs.
fn is_for_device(directive: &Directive) -> bool {
    directive.is_device_construct()
        || matches!(directive.leaves[..], [Leaf::DeclareTarget | Leaf::DeclareMapper])
        || (directive.has_leaf(Leaf::Requires)
            && directive.clause(ClauseKind::AtomicDefaultMemOrder).is_none())
}
