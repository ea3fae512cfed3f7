//! The host's own run of device code in Fortran.

use rex_abi::Routine;
use rex_ir::directives::{Association, ClauseKind, Directive, Leaf, Position};
use rex_ir::plan::{Fallback, Layer};
use rex_ir::{Expr, Symbol, SymbolId, Unit};

use super::{File, Printer};
use crate::host::code::Code;
use crate::host::fallback::{limited, or_zero, print};

impl File<'_> {
    /// What goes before the user's statements, and what goes after them. A region has already
    /// declared what they need.
    pub fn layers(&self, unit: &Unit, layers: &[Layer], in_region: bool) -> (Code, Code) {
        let mut printer = Printer::new(unit, &self.prefix);
        let opening = printer.layers(layers, false);
        let (needs, closing) = (printer.needs.into_inner(), printer.code);
        if in_region || needs.uses(&self.prefix).is_empty() {
            return (opening, closing);
        }
        let (opening, closing) = needs.enclose(&self.prefix, opening, closing);
        let mut code = Code::default();
        // A construct whose body starts with a `block` would be taken to end with it.
        code.line("continue");
        code.append(opening);
        (code, closing)
    }

    /// What starts each pass of a [`Layer::Dealt`] loop.
    pub fn pass(&self) -> Code {
        let mut printer = Printer::new(&self.plan.unit, &self.prefix);
        printer.code.line(format!("if (.not. {}()) cycle", printer.routine(Routine::TakesPass)));
        printer.code
    }
}

impl Printer<'_> {
    pub(super) fn fallback(&mut self, fallback: &Fallback) {
        // The directives are rewritten later, and what their layers need is declared now.
        self.aside(|this| {
            fallback.rewrites.iter().for_each(|it| drop(this.layers(&it.layers, false)))
        });
        let is_bare = fallback.rewrites.last().is_none_or(|own| own.layers.is_empty());
        self.before = Some(self.layers(&fallback.layers, is_bare));
    }

    /// Takes the lines up to the user's statements, and leaves those after them.
    fn layers(&mut self, layers: &[Layer], may_precede_block: bool) -> Code {
        layers.iter().for_each(|layer| self.open_layer(layer));
        if may_precede_block {
            // A body that starts with `block` would be taken to end with it.
            self.code.line("continue");
        }
        let opening = self.code.split();
        layers.iter().rev().for_each(|layer| self.close_layer(layer));
        opening
    }

    fn open_layer(&mut self, layer: &Layer) {
        let unit = self.unit;
        match layer {
            Layer::Directive(directive) => self.opening(directive),
            Layer::Limited(directive) => {
                self.opening(&limited(unit, directive, &self.routine(Routine::WithinLimit)))
            }
            Layer::League { teams, condition, thread_limit, repeats } => {
                let [teams, limit] = [teams, thread_limit].map(|it| or_zero(unit, it));
                let condition = condition.as_ref().map_or("1".to_owned(), |it| self.spell(it));
                self.invoke(
                    Routine::League,
                    &[&teams, &condition, &limit, &u8::from(*repeats).to_string()],
                );
                self.code.open(format!("do while ({}())", self.routine(Routine::NextTeam)));
            }
            Layer::FirstTeam => {
                self.code.open(format!("if ({}()) then", self.routine(Routine::IsFirstTeam)))
            }
            Layer::Dealt { chunk, .. } => {
                self.invoke(Routine::Deal, &[&or_zero(unit, chunk)]);
                self.routine(Routine::TakesPass);
            }
            Layer::OnThread(thread) => {
                let test = self.routine(Routine::IsThread);
                self.code.open(format!("if ({test}({})) then", self.spell(thread)))
            }
            Layer::EachThread(directive) => {
                self.opening(directive);
                let (thread, size) = (self.runtime("rex_thread"), self.routine(Routine::TeamSize));
                self.code.open(format!("do {thread} = 1, {size}()"));
            }
            Layer::Saved(symbols) => {
                let values = self.saved(symbols).into_iter();
                let values: Vec<_> =
                    values.map(|(old, it)| format!("{old} => {}", self.value(it))).collect();
                self.code.open(format!("associate ({})", values.join(", ")));
                self.has_block = true;
            }
            // Its pointers have no sections.
            Layer::OwnTarget { .. } => {}
            Layer::Fresh(symbols) => {
                for (symbol, bytes) in symbols {
                    let name = &unit[*symbol].name;
                    self.if_exists(&self.variable(*symbol), |this| match bytes {
                        None => this.call("rex_reset", &[name]),
                        Some(stretches) => stretches.iter().for_each(|it| {
                            let [first, last] = [it.start + 1, it.end].map(|it| format!("{it}_8"));
                            this.call("rex_reset_bytes", &[name, &first, &last])
                        }),
                    });
                }
            }
        }
    }

    /// Each variable, after the name of its old value.
    fn saved(&self, symbols: &[SymbolId]) -> Vec<(String, SymbolId)> {
        let names = (1..).map(|number| format!("{}saved_{number}", self.prefix));
        names.zip(symbols.iter().copied()).collect()
    }

    /// Whether a variable's old value is kept in a list, which is empty if it is absent. Parentheses
    /// would not make gfortran copy allocatable components.
    fn is_kept_in_list(&self, symbol: SymbolId) -> bool {
        self.unit[symbol].attributes.optional || self.unit.owns_allocations(&self.unit[symbol].ty)
    }

    /// A copy of a variable.
    fn value(&self, symbol: SymbolId) -> String {
        let Symbol { name, attributes, .. } = &self.unit[symbol];
        match (self.is_kept_in_list(symbol), attributes.optional) {
            (false, _) => return format!("({name})"),
            (true, false) => return format!("[{name}]"),
            (true, true) => {}
        }
        let count = self.intrinsic("merge", &format!("1, 0, {}", self.intrinsic("present", name)));
        let index = self.runtime("rex_thread");
        let item = match self.unit[symbol].ty.rank() {
            0 => name.clone(),
            // flang would ask a plain array for its size before it looks at the count.
            _ => self.intrinsic("pack", &format!("{name}, {index} > 0")),
        };
        format!("[({item}, {index} = 1, {count})]")
    }

    fn restore(&mut self, symbol: SymbolId, old: String) {
        let Symbol { name, ty, .. } = &self.unit[symbol];
        let value = match ty.rank() {
            _ if !self.is_kept_in_list(symbol) => old,
            0 => format!("{old}(1)"),
            // gfortran must not make the result in place, where there may be gaps.
            _ => {
                let shape = self.intrinsic("shape", name);
                format!("({})", self.intrinsic("reshape", &format!("{old}, {shape}")))
            }
        };
        self.if_exists(&self.variable(symbol), |it| it.code.line(format!("{name} = {value}")));
    }

    fn close_layer(&mut self, layer: &Layer) {
        match layer {
            Layer::Directive(directive) | Layer::Limited(directive) => self.closing(directive),
            Layer::League { .. } => self.code.close("end do"),
            Layer::FirstTeam | Layer::OnThread(_) => self.code.close("end if"),
            Layer::EachThread(directive) => {
                self.code.close("end do");
                self.closing(directive);
            }
            Layer::Saved(symbols) => {
                self.saved(symbols).into_iter().for_each(|(old, it)| self.restore(it, old));
                self.code.close("end associate");
            }
            Layer::Dealt { .. } | Layer::Fresh(_) | Layer::OwnTarget { .. } => {}
        }
    }

    fn opening(&mut self, directive: &Directive<Expr>) {
        let mut opening = directive.clone();
        opening.clauses.retain(|clause| !clause.kind.is_end_clause());
        self.code.directive(print(self.unit, &opening));
    }

    /// The `end` directive, if one is needed.
    fn closing(&mut self, directive: &Directive<Expr>) {
        let mut end = Directive { position: Position::End, ..directive.clone() };
        end.clauses.retain(|clause| clause.kind.is_end_clause());
        let is_needed = match directive.association() {
            _ if directive.has_leaf(Leaf::Atomic) => {
                directive.clause(ClauseKind::Capture).is_some()
            }
            Association::Block => true,
            _ => !end.clauses.is_empty(),
        };
        if is_needed {
            self.code.directive(print(self.unit, &end));
        }
    }
}
