//! Fortran's list items as actual arguments.

use rex_abi::Routine;
use rex_ir::plan::DeviceView;
use rex_ir::{Expr, ExprKind, Indirection, SymbolId, Type};

use super::Printer;
use crate::host::code::Code;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn variable(&self, symbol: SymbolId) -> Expr {
        let known = &self.unit[symbol];
        Expr::new(ExprKind::Variable(symbol), known.ty.clone(), known.span)
    }

    /// The name of the element that the innermost mapper without a variable is applied to.
    pub(super) fn element(&self) -> String {
        format!("{}element_{}", self.prefix, self.depth)
    }

    pub(super) fn designator(&self, item: &Expr) -> String {
        match &item.kind {
            ExprKind::Member { base, field } if item.spelling.is_none() => {
                let field = names::field(self.unit, base, *field).map_or("", |field| &field.name);
                format!("{}%{field}", self.designator(base))
            }
            ExprKind::Convert(child) if item.spelling.is_none() => match item.ty {
                Type::Record(parent) => {
                    format!("{}%{}", self.designator(child), self.unit[parent].name)
                }
                _ => self.spell(item),
            },
            ExprKind::Host if item.spelling.is_none() => self.element(),
            _ => self.spell(item),
        }
    }

    /// Whether `item` cannot be the actual argument of a `type(*)` dummy.
    pub(super) fn is_opaque(&self, item: &Expr) -> bool {
        match item.ty.element() {
            // An array of its bytes stands in for it.
            _ if self.unit.is_polymorphic(item) && self.is_located(item) => false,
            Type::Record(record) => {
                // gfortran passes the container of a `class` object.
                self.unit[*record].has_procedures || self.unit.is_polymorphic(item)
            }
            other => *other == Type::Opaque,
        }
    }

    /// An argument that has the address of `item`. For an opaque array, it is the first element.
    pub(super) fn start(&self, item: &Expr) -> String {
        let text = self.designator(item);
        if self.is_opaque(item) { format!("{}({text})", self.runtime("rex_element")) } else { text }
    }

    /// An argument that has all the storage of `item`.
    pub(super) fn whole(&self, item: &Expr) -> String {
        if !self.is_opaque(item) || item.ty.rank() == 0 {
            return self.start(item);
        }
        format!("{}({})", self.runtime("rex_elements"), self.designator(item))
    }

    /// Stops the program if `item` is an array with gaps.
    pub(super) fn require_contiguous(&mut self, item: &Expr) {
        if item.ty.as_array().is_some_and(|array| !array.contiguous) {
            let text = self.designator(item);
            let message = self.literal(&names::plain(&format!("{text} must be contiguous here")));
            let condition =
                format!("{}({text}, {})", self.runtime("rex_is_contiguous"), self.layout());
            self.invoke(Routine::Require, &[&condition, &message]);
        }
    }

    /// Stops the program if `array` is an opaque pointer whose strides are not whole elements.
    pub(super) fn require_whole_strides(&mut self, array: &Expr) {
        let indirection = match &array.kind {
            ExprKind::Variable(symbol) => Some(self.unit[*symbol].indirection),
            ExprKind::Member { base, field } => {
                names::field(self.unit, base, *field).map(|it| it.indirection)
            }
            _ => None,
        };
        let has_gaps = array.ty.as_array().is_some_and(|it| !it.contiguous);
        if indirection != Some(Indirection::Pointer) || !has_gaps || !self.is_opaque(array) {
            return;
        }
        let text = self.designator(array);
        let upper = |dimension| self.intrinsic("ubound", &format!("{text}, {dimension}, 8"));
        let last = (1..=array.ty.rank()).map(upper).collect::<Vec<_>>().join(", ");
        let ends =
            format!("{}({text}, {text}({last}), {})", self.runtime("rex_ends_with"), self.layout());
        let message = format!("{text} points to a component of each element of an array");
        self.code.open(format!("if ({} > 1) then", self.intrinsic("size", &text)));
        self.invoke(Routine::Require, &[&ends, &self.literal(&names::plain(&message))]);
        self.code.close("end if");
    }

    /// The conditions under which `item` exists, each of which may be tested only if those before
    /// it hold.
    pub(super) fn guards(&mut self, item: &Expr) -> Vec<String> {
        let (mut guards, indirection) = match &item.kind {
            ExprKind::Variable(symbol) => {
                let symbol = &self.unit[*symbol];
                let is_its =
                    |it: &&DeviceView| !it.pointer && self.unit[it.symbol].name == symbol.name;
                if let Some(view) = self.views.iter().rfind(is_its) {
                    let held =
                        if view.is_redeclared { Indirection::Pointer } else { Indirection::Direct };
                    (Vec::new(), held)
                } else {
                    let present =
                        symbol.attributes.optional.then(|| self.intrinsic("present", &symbol.name));
                    let is_stand_in =
                        symbol.indirection != Indirection::Direct && self.is_located(item);
                    let held = if is_stand_in { Indirection::Pointer } else { symbol.indirection };
                    (Vec::from_iter(present), held)
                }
            }
            ExprKind::Member { base, field } => {
                let field = names::field(self.unit, base, *field);
                (self.guards(base), field.map_or(Indirection::Direct, |field| field.indirection))
            }
            ExprKind::Index { base, .. } | ExprKind::Substring { base, .. } => {
                return self.guards(base);
            }
            _ => return Vec::new(),
        };
        let text = self.designator(item);
        match indirection {
            Indirection::Direct => {}
            Indirection::Allocatable => guards.push(self.intrinsic("allocated", &text)),
            Indirection::Pointer => guards.push(self.intrinsic("associated", &text)),
        }
        guards
    }

    pub(super) fn if_exists(&mut self, item: &Expr, body: impl FnOnce(&mut Self)) {
        let guards = self.guards(item);
        self.guarded(&guards, Code::default(), body);
    }

    /// Prints `body` for when all of `guards` hold, and `otherwise` for when one does not.
    pub(super) fn guarded(
        &mut self,
        guards: &[String],
        otherwise: Code,
        body: impl FnOnce(&mut Self),
    ) {
        let mut code = self.aside(body);
        for guard in guards.iter().rev() {
            let inner = std::mem::take(&mut code);
            // An `if` statement cannot hold another.
            if let (Some(statement), true, 1) =
                (inner.only_line(), otherwise.is_empty(), guards.len())
            {
                code.line(format!("if ({guard}) {statement}"));
                continue;
            }
            code.open(format!("if ({guard}) then"));
            code.append(inner);
            if !otherwise.is_empty() {
                code.reopen("else");
                code.append(otherwise.clone());
            }
            code.close("end if");
        }
        self.code.append(code);
    }
}
