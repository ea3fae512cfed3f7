//! `declare variant` and `routine bind`: which procedure a call in device code stands for.

use rex_ir::directives::{self, Context, Leaf, Place, syntax};

use super::Typer;
use crate::ast::Name;
use crate::error::{Result, unsupported};
use crate::resolve::names::EntityId;
use crate::syntax::parse_expression;
use crate::typing::fold::{Value, fold};

impl Typer<'_> {
    /// The procedure whose code runs.
    pub(super) fn callee(&mut self, seen: EntityId, call: &Name) -> Result<EntityId> {
        let definition = |this: &mut Self, it: EntityId| {
            this.names.definition(this.scope, it, &Name::new(this.names[it].name.text(), call.span))
        };
        let variant = self.variant(seen, call)?;
        if !self.program.has_directive(Leaf::AccRoutine) {
            return definition(self, variant);
        }
        if let Some(bound) = self.replacement(variant, call)? {
            return definition(self, bound);
        }
        let defined = definition(self, variant)?;
        self.replacement(defined, call)?.map_or(Ok(defined), |bound| definition(self, bound))
    }

    /// What a `bind` clause gives in place of a procedure. Its directive may stand in the procedure, in
    /// the scope that declares it, or in the caller's.
    fn replacement(&mut self, base: EntityId, call: &Name) -> Result<Option<EntityId>> {
        let (own, around) = (self.names.procedure_scope(base)?, self.names.chain(self.scope));
        let mut all = self.names.routine_directives(base);
        all.retain(|it| [own, self.names[base].scope].contains(&it.0) || around.contains(&it.0));
        let found =
            all.into_iter().find_map(|(scope, it)| Some((scope, it.directive.bound_name()?)));
        let Some((scope, target)) = found else { return Ok(None) };
        let labelled = self.names.labelled(scope, target.to_owned(), call)?;
        // A string has the underscore that compilers add to an external name.
        let name = |text| Name::new(text, call.span);
        let bound = labelled.map_or_else(|| self.names.specific(scope, &name(target)), Ok);
        let plain = |error| target.strip_suffix('_').ok_or(error);
        bound.or_else(|error| self.names.external(scope, &name(plain(error)?), true)).map(Some)
    }

    /// The variant of `base` that the constructs around the call select, or else `base` itself.
    fn variant(&mut self, base: EntityId, call: &Name) -> Result<EntityId> {
        let scope = self.names.procedure_scope(base)?;
        let constructs = self.names[scope]
            .directives
            .iter()
            .filter(|each| each.directive.has_leaf(Leaf::DeclareVariant));
        let constructs: Vec<_> = constructs.copied().collect();
        if let Some(error) =
            constructs.iter().flat_map(|each| &each.errors).find(|error| error.is_error())
        {
            return Err(error.clone());
        }
        if constructs.is_empty() {
            return Ok(base);
        }
        let declarations: Vec<_> =
            constructs.iter().map(|construct| &construct.directive).collect();
        let leaves = self.frame.constructs.clone();
        let preceding = &self.program.file(self.file).directives;
        let context = Context { place: Place::Device, constructs: &leaves, preceding };
        let selection = directives::select_variant(&declarations, &context, &mut |condition| {
            self.inquire(scope, |this| this.constant_condition(condition))
        })?;
        if let Some((condition, _)) = selection.dynamic.first() {
            return Err(unsupported(
                call.span,
                format!(
                    "the variant of `{call}` is chosen at run time, which device code cannot do"
                ),
            )
            .help("make the condition a constant, or write an `if` statement")
            .label(condition.span, "this is not a constant"));
        }
        let Some(chosen) = selection.otherwise.map(|index| declarations[index]) else {
            return Ok(base);
        };
        match chosen.arguments.items().next() {
            Some(item) if chosen.clauses.len() == 1 => {
                self.names.specific(scope, &Name::new(&item.text, item.span))
            }
            _ => Err(unsupported(
                chosen.span,
                "in device code, `declare variant` can only have a `match` clause",
            )
            .help("call the variant by its own name")),
        }
    }

    fn constant_condition(&mut self, written: &syntax::Expr) -> Option<i128> {
        let typed = self.expr(&parse_expression(&written.text, written.span).ok()?).ok()?;
        match fold(&typed, &self.unit)? {
            Value::Logical(truth) => Some(truth.into()),
            other => other.integer(),
        }
    }
}
