//! Gets from the host compiler the values of the constants that rex cannot work out.

use rex_ir::{Span, Type};

use super::Typer;
use super::probes::{ANSWER, Closure, Variables};
use crate::Probe;
use crate::ast::{self, Name};
use crate::resolve::names::EntityId;
use crate::typing::fold::{MAX_ELEMENTS, Value, fold};

impl Typer<'_> {
    /// The value of a named constant. One probe has all those of its scope, and so serves every file.
    pub(super) fn ask_for_constant(&mut self, entity: EntityId) -> Option<Value> {
        let (name, scope) = (self.names[entity].name.clone(), self.names[entity].scope);
        let mut all = Vec::from_iter(self.names[scope].names.values().flatten().copied());
        all.retain(|it| self.names.object(*it).is_some_and(|object| object.is_constant()));
        all.sort();
        // The compiler may reject one of the others, as it does not see all that the program has.
        [all, vec![entity]].into_iter().find_map(|batch| {
            let mut closure = Closure::new(self, scope, Variables::Inquired)?;
            let declared = Vec::from_iter(batch.into_iter().filter(|it| closure.declare(*it)));
            let probe = declared.contains(&entity).then(|| closure.finish())?;
            self.answer(probe, &name)
        })
    }

    /// The value that a constant expression of the current scope gives to an object of an intrinsic type.
    pub(super) fn ask_for_value(
        &mut self,
        value: &ast::Expr,
        ty: &Type,
        variables: Variables,
    ) -> Option<Value> {
        let count = ty.as_array().map_or(Some(1), |array| array.count())?;
        (count <= MAX_ELEMENTS as u64).then_some(())?;
        let mut closure = Closure::new(self, self.scope, variables)?;
        closure.declare_answer(value, ty)?;
        let probe = closure.finish();
        self.answer(probe, &Name::new(ANSWER, Span::default()))
    }

    /// The answer has types and constants of its own, which must not reach the unit.
    fn answer(&mut self, probe: Probe, name: &Name) -> Option<Value> {
        let (file, module) = self.program.ask(self.names[self.scope].file, probe)?;
        let mut reader = Typer::new(self.program, self.file, self.type_body);
        reader.unit.descriptors = self.unit.descriptors;
        let scope = reader.names.compiled_scope(file, module, &module.name).ok()?;
        let constant = reader.inquire(scope, |reader| reader.name(name)).ok()?;
        fold(&constant, &reader.unit)
    }
}
