//! What must precede launch code that opens scopes, so that these change nothing around them.

use std::collections::BTreeSet;

use rex_ir::omp::{Association, Position};
use rex_ir::plan::{Call, Mapping, Operation, Plan};
use rex_ir::{Span, SymbolId};

use super::Printer;
use crate::host::code::Code;

impl Printer<'_> {
    /// `is_block` says that the construct starts with a `block`.
    pub(super) fn preamble(&self, plan: &Plan, operation: &Operation, is_block: bool) -> Code {
        let mut code = Code::default();
        let kernel = operation.kernel.map(|index| &plan.kernels[index]);
        let captured = kernel.iter().flat_map(|kernel| &kernel.captures).map(|it| it.symbol);
        let listed = operation.own_calls().into_iter().filter_map(|call| match call {
            Call::Map(Mapping { item, .. }) | Call::Depend(_, Some(item)) => item.root(),
            _ => None,
        });
        let symbols: BTreeSet<_> = captured.chain(listed).collect();

        // gfortran makes an implicitly typed variable local to the block that first names it.
        let undeclared = symbols.into_iter().filter(|&symbol| self.is_undeclared(symbol));
        let selectors = undeclared.enumerate().map(|(index, symbol)| {
            format!("{}implicit_{} => {}", self.prefix, index + 1, self.unit[symbol].name)
        });
        let selectors: Vec<_> = selectors.collect();
        if !selectors.is_empty() {
            code.line(format!("associate ({})", selectors.join(", ")));
            code.line("end associate");
        } else if is_block
            && self.may_start_a_body(self.unit.regions[operation.region].construct.placement.whole)
        {
            code.line("continue");
        }
        code
    }

    /// Whether a variable is known from its use in a construct, and not from a declaration.
    fn is_undeclared(&self, symbol: SymbolId) -> bool {
        let span = self.unit[symbol].span;
        self.unit.regions.iter().any(|region| {
            let (construct, mut enclosed) = (&region.construct, region.construct.directive.span);
            // The body of a data construct is host code, which may have declarations of its own.
            if !construct.body.is_empty() {
                enclosed = construct.placement.whole;
            }
            enclosed.contains(span)
        })
    }

    /// A host construct whose body starts with a `block` is taken to end with that block.
    fn may_start_a_body(&self, whole: Span) -> bool {
        let before = self.unit.directives.iter().filter(|it| it.span.file == whole.file);
        before.take_while(|it| it.span.end <= whole.start).last().is_some_and(|directive| {
            directive.position == Position::Plain
                && directive.association() == Association::Block
                && !directive.is_device_construct()
        })
    }
}
