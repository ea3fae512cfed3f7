//! How a directive relates to the code around it.

use super::{
    Argument, Association, Clause, ClauseKind, Directive, Leaf, Operation, Position, Standard,
};
use crate::{Code, Diagnostic, Language, SourceForm};

/// The most loops that one directive may be associated with.
pub const MAX_ASSOCIATED_LOOPS: usize = 64;

/// Whether a Fortran directive has an `end` directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndDirective {
    /// Except after a body that is one `block` construct, where it is optional.
    Required,
    Optional,
    Forbidden,
}

/// The name of a directive, such as `target teams`, spelled so that it reads back the same.
pub fn directive_name(leaves: &[Leaf], language: Language) -> String {
    if let [leaf] = leaves {
        return leaf.name(language).to_owned();
    }
    let reads_as_taskloop = language == Language::Fortran(SourceForm::Fixed)
        && leaves.windows(2).any(|pair| pair == [Leaf::Task, Leaf::Loop]);
    let names: Vec<_> = leaves.iter().map(|leaf| leaf.name(language).replace(' ', "_")).collect();
    names.join(if reads_as_taskloop { "+" } else { " " })
}

impl<E> Directive<E> {
    /// Its name as the user knows it, with any `begin` or `end`.
    pub fn name(&self, language: Language) -> String {
        let prefix = match self.position {
            Position::Plain => "",
            Position::Begin => "begin ",
            Position::End => "end ",
        };
        format!("{prefix}{}", directive_name(&self.leaves, language))
    }

    /// What it applies to. An `end` directive gives the answer of the directive that it closes.
    /// A `metadirective` without `begin` applies to whatever its selected variant does.
    pub fn association(&self) -> Association {
        match self.leaves.last() {
            Some(Leaf::Ordered) if self.is_doacross() => Association::None,
            Some(Leaf::Metadirective) if self.position != Position::Plain => Association::Block,
            Some(leaf) => leaf.association(),
            None => Association::None,
        }
    }

    /// What its outermost device construct asks of the host.
    pub fn operation(&self) -> Option<Operation> {
        self.leaves.iter().find_map(|leaf| leaf.operation())
    }

    /// Whether it runs its code on a device.
    pub fn computes(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.computes())
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.leaves[..], [Leaf::Atomic | Leaf::AccAtomic])
    }

    /// Whether the host turns to a device for it, or it ends such a construct.
    pub fn is_device_construct(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.is_device_construct())
    }

    /// Whether it is the stand-alone form of `ordered`.
    pub fn is_doacross(&self) -> bool {
        let orders = |kind| self.clause(kind).is_some();
        self.leaves == [Leaf::Ordered]
            && (orders(ClauseKind::Depend) || orders(ClauseKind::Doacross))
    }

    pub fn end_directive(&self) -> EndDirective {
        let has = |kind| self.clause(kind).is_some();
        match (self.association(), self.leaves.as_slice()) {
            _ if self.is_atomic() && has(ClauseKind::Capture) && !has(ClauseKind::Compare) => {
                EndDirective::Required
            }
            (Association::Loop, _)
            | (_, [Leaf::Atomic | Leaf::AccAtomic | Leaf::Dispatch | Leaf::Allocators]) => {
                EndDirective::Optional
            }
            (Association::Block, _) => EndDirective::Required,
            _ => EndDirective::Forbidden,
        }
    }

    /// Whether `end` is the `end` directive of this one. The names of `critical` must agree.
    /// OpenACC's combined constructs may end as either of their parts, and `parallel` as `parallel loop`.
    pub fn is_ended_by<T>(&self, end: &Directive<T>) -> bool {
        let is_part = self.standard() == Standard::OpenAcc
            && end.leaves.first().is_some_and(|leaf| self.has_leaf(*leaf));
        end.position == Position::End
            && (self.leaves == end.leaves || is_part)
            && (self.leaves != [Leaf::Critical] || self.arguments.name() == end.arguments.name())
    }

    /// How many nested loops it is associated with: none unless it applies to a loop.
    /// `fold` gives the value of a constant integer expression.
    pub fn loop_count(
        &self,
        fold: &mut dyn FnMut(&E) -> Option<i128>,
    ) -> Result<usize, Diagnostic> {
        if self.association() != Association::Loop {
            return Ok(0);
        }
        if let Some(list) = self.clause(ClauseKind::Sizes).or(self.clause(ClauseKind::Permutation))
        {
            let is_value = |argument: &&Argument<E>| matches!(argument, Argument::Expr(_));
            return Ok(list.arguments.main.iter().filter(is_value).count());
        }
        if let Some(tile) = self.clause(ClauseKind::Tile) {
            return Ok(tile.arguments.main.len());
        }
        let mut count_of = |kind| self.clause(kind).map_or(Ok(None), |each| loops_in(each, fold));
        match (count_of(ClauseKind::Collapse)?, count_of(ClauseKind::Ordered)?) {
            (Some(collapse), Some(ordered)) if ordered < collapse => {
                let span = self.clause(ClauseKind::Ordered).map_or(self.span, |each| each.span);
                let message =
                    format!("`ordered({ordered})` covers fewer loops than `collapse({collapse})`");
                Err(Diagnostic::error(Code::Clause, span, message))
            }
            (_, Some(count)) | (Some(count), None) => Ok(count),
            (None, None) => Ok(if self.has_leaf(Leaf::Interchange) { 2 } else { 1 }),
        }
    }
}

fn loops_in<E>(
    clause: &Clause<E>,
    fold: &mut dyn FnMut(&E) -> Option<i128>,
) -> Result<Option<usize>, Diagnostic> {
    let Some(value) = clause.value() else { return Ok(None) };
    let name = clause.kind.name(Language::C);
    match fold(value) {
        Some(count) if count > MAX_ASSOCIATED_LOOPS as i128 => {
            let message = format!("`{name}` covers more than {MAX_ASSOCIATED_LOOPS} loops");
            Err(Diagnostic::error(Code::Limit, clause.span, message))
        }
        Some(count) if count > 0 => Ok(Some(count as usize)),
        _ => {
            let message = format!("`{name}` needs a constant positive integer");
            Err(Diagnostic::error(Code::Clause, clause.span, message))
        }
    }
}
