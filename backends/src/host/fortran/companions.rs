//! The variables that tell a kernel of dynamic types and of procedures.

use rex_abi::Routine;
use rex_ir::plan::Call;
use rex_ir::{Companion, CompanionKind, Expr};

use super::Printer;
use super::scope::Local;
use crate::host::code::Code;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn with_companions(&mut self, companions: &[&Companion], calls: &[Call]) {
        // A locator gives a procedure's identity itself.
        let mut companions = companions.to_vec();
        companions.retain(|it| !self.is_located(&self.variable(it.symbol)));
        if companions.is_empty() {
            return self.calls(calls);
        }
        let locals = Vec::from_iter(companions.iter().map(|it| self.companion(it)));
        self.begin_locals(&locals);
        let mut stand_ins = Vec::new();
        for (companion, Local { name, .. }) in companions.iter().zip(&locals) {
            let (of, symbol) = (self.variable(companion.of), &self.unit[companion.of]);
            let (mut guards, mut none) = (self.guards(&of), Code::default());
            let value = match companion.kind {
                CompanionKind::Mold => {
                    self.guarded(&guards, none, |this| {
                        this.call("rex_mold", &[name, &symbol.name])
                    });
                    continue;
                }
                CompanionKind::Type => {
                    let text = self.literal(&names::plain(&symbol.name));
                    format!("{}({}, {text})", self.routine(Routine::KnownType), self.type_of(&of))
                }
                CompanionKind::Procedure => {
                    stand_ins.push(format!("{} => {name}", symbol.name));
                    let tests =
                        [(companion.is_optional, "present"), (companion.is_pointer, "associated")];
                    let tests = tests.into_iter().filter(|it| it.0);
                    guards.extend(tests.map(|it| self.intrinsic(it.1, &symbol.name)));
                    self.identity_of(&symbol.name)
                }
            };
            none.line(format!("{name} = 0"));
            self.guarded(&guards, none, |this| this.code.line(format!("{name} = {value}")));
        }
        if stand_ins.is_empty() {
            self.calls(calls);
        } else {
            self.code.open(format!("associate ({})", stand_ins.join(", ")));
            self.calls(calls);
            self.code.close("end associate");
        }
        self.end_locals();
    }

    fn companion(&mut self, companion: &Companion) -> Local {
        let name = self.unit[companion.symbol].name.clone();
        match companion.kind {
            CompanionKind::Procedure => self.integer("procedure", "integer(8)"),
            CompanionKind::Type => Local { name, ..self.integer("type", "integer(8)") },
            CompanionKind::Mold => {
                let saved = if self.unit.host_text.predates_blocks { ", save" } else { "" };
                let ty = format!("integer(1), allocatable{saved}");
                Local { name, ty, shape: "(:)".into(), initial: String::new() }
            }
        }
    }

    pub(super) fn identity_of(&self, procedure: &str) -> String {
        let address = format!("{}({procedure})", self.runtime("rex_c_funloc"));
        format!("{}({address})", self.routine(Routine::ProcedureIdentity))
    }

    /// The identity of an item's dynamic type.
    pub(super) fn type_of(&self, item: &Expr) -> String {
        if let Some(symbol) = item.as_variable().filter(|_| self.is_located(item)) {
            return self.located_type(symbol);
        }
        format!("{}({}, {})", self.runtime("rex_type_of"), self.designator(item), self.layout())
    }
}
