//! The variables that accompany a `class` variable. The host makes one where a region needs it, and
//! procedures get it as an extra argument.

use std::collections::BTreeSet;

use rex_ir::directives::{ClauseKind, Directive, Keyword};
use rex_ir::{
    Bound, Companion, CompanionKind, Dimension, Expr, Indirection, Intent, Span, Storage, SymbolId,
    Type,
};

use super::no_identity;
use crate::error::{Result, unsupported};
use crate::resolve::expressions::{FrameKind, Typer, private};
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::types::array;

impl Typer<'_> {
    /// The entity of one of the frame's variables. An associate name of device code has none.
    pub(super) fn entity_of(&self, symbol: SymbolId) -> Option<EntityId> {
        self.frame.symbols.iter().find(|it| *it.1 == symbol).map(|it| *it.0)
    }

    /// The symbol of an [`EntityKind::Companion`] in the current frame.
    pub fn companion_symbol(&mut self, companion: EntityId) -> SymbolId {
        if let Some(symbol) = self.frame.symbols.get(&companion) {
            return *symbol;
        }
        let (of, kind) = match self.names[companion].kind {
            EntityKind::Companion(of, kind) => (of, kind),
            _ => (companion, CompanionKind::Procedure),
        };
        let object = self.names.object(of);
        let is_local = self.is_owned(of) && object.is_some_and(|it| !it.is_dummy);
        let is_pointer = object.is_some_and(|it| it.indirection() == Indirection::Pointer);
        let is_dummy = self.frame.kind == FrameKind::Procedure && !is_local;
        let mut symbol = private(&self.names[companion].name, Type::IDENTITY);
        if kind == CompanionKind::Mold {
            let dimensions = vec![Dimension { lower: Bound::Carried, upper: Bound::Carried }];
            symbol.ty = array(Type::Integer { bytes: 1, signed: true }, dimensions, !is_dummy);
            // There is none for an object that is absent or unallocated.
            (symbol.attributes.optional, symbol.attributes.fleeting) = (is_dummy, !is_dummy);
            symbol.indirection =
                if is_dummy { Indirection::Direct } else { Indirection::Allocatable };
        }
        // A pointer's type changes with its target.
        symbol.attributes.read_only = !is_pointer || kind == CompanionKind::Mold;
        if is_dummy {
            let intent = if symbol.attributes.read_only { Intent::In } else { Intent::InOut };
            symbol.storage = Storage::Argument(intent);
            self.frame.outer.push(companion);
        } else if !is_local {
            let word = if kind == CompanionKind::Mold { "mold" } else { "type" };
            symbol.name = format!("rex_{word}_{}", self.unit.companions.len() + 1);
        }
        let symbol = self.unit.add_symbol(symbol);
        self.frame.symbols.insert(companion, symbol);
        if let Some(&of) = self.frame.symbols.get(&of).filter(|_| !is_dummy && !is_local) {
            self.unit.companions.push(Companion {
                symbol,
                of,
                kind,
                is_pointer,
                is_optional: false,
                is_trusted: false,
            });
        }
        self.unit.unlisted.insert(symbol);
        symbol
    }

    /// Spares the companions and procedures that a construct uses from its `default(private)`.
    pub fn keep_companions(&mut self, directive: &mut Directive<Expr>) {
        let default = directive.clause(ClauseKind::Default).filter(|it| it.has(Keyword::Private));
        let Some(span) = default.map(|it| it.span) else { return };
        let around = self.names.chain(self.scope);
        let is_kept = |(entity, symbol): (&EntityId, &SymbolId)| {
            let is_inner = self.is_owned(*entity) && !around.contains(&self.names[*entity].scope);
            let is_one = matches!(self.names[*entity].kind, EntityKind::Companion(..))
                || (self.unit[*symbol].ty == Type::IDENTITY
                    && self.unit[*symbol].attributes.read_only);
            (is_one && !is_inner).then_some(*symbol)
        };
        let kept = self.frame.symbols.iter().filter_map(is_kept);
        let mut kept =
            BTreeSet::from_iter(kept.chain(self.frame.kept_identities.values().copied()));
        for listed in
            directive.clauses.iter().flat_map(|it| it.items()).filter_map(Expr::as_variable)
        {
            kept.remove(&listed);
        }
        self.list_unseen(directive, ClauseKind::Firstprivate, kept, span);
    }

    pub(super) fn companion(&mut self, of: EntityId, kind: CompanionKind, span: Span) -> Expr {
        let companion = self.names.companion(of, kind);
        let symbol = self.companion_symbol(companion);
        self.reference(symbol, span)
    }

    /// The actual argument for a companion of `of`, which is the callee's or a variable outside it.
    /// `is_changed` says that the callee may give that another target.
    pub fn companion_argument(
        &mut self,
        (of, kind): (EntityId, CompanionKind),
        given: Option<Option<&Expr>>,
        is_changed: bool,
        span: Span,
    ) -> Result<Option<Expr>> {
        let object = match given {
            Some(actual) => actual.cloned(),
            None => Some(self.handed_over(of, span)?),
        };
        let object = object.filter(|it| !super::procedures::is_null(it));
        match (kind, object) {
            (CompanionKind::Mold, object) => object.map(|it| self.mold(&it)).transpose(),
            (_, None) => Ok(Some(no_identity(span))),
            (_, Some(object)) if is_changed && object.as_variable().is_none() => {
                Err(repointed_component(object.span))
            }
            (_, Some(object)) => self.identity(&object).map(Some),
        }
    }
}

pub(super) fn repointed_component(span: Span) -> rex_ir::Diagnostic {
    unsupported(span, "device code cannot give a polymorphic component a new target")
        .help("give it its target on the host, or use a `class` pointer that is a variable")
}
