//! What the host does at a device construct.

use super::transfer::{map_type, modifiers};
use super::{Printer, place, qualified};
use crate::Sources;
use crate::plan::{Action, Component, ComponentKind, DependenceKind, Entry, Operation, Timing};

impl Printer<'_> {
    pub(super) fn operation(&mut self, operation: &Operation, sources: &Sources) {
        let action = match operation.action {
            Action::Launch(_) => "launch",
            Action::Data(_) => "data",
            Action::Enter => "enter",
            Action::Exit => "exit",
            Action::Update => "update",
        };
        let region = &self.unit.regions[operation.region];
        let at = place(region.construct.directive.span, sources);
        self.paragraph();
        self.braces(format!("{action} in {} at {at}", region.procedure), |printer| {
            printer.template_arguments(region);
            printer.conditions(operation);
            operation.entries.iter().for_each(|entry| printer.entry(entry, &operation.action));
            if let Action::Data(views) = &operation.action {
                for view in views {
                    printer.line(format!("device address: {}", printer.name(view.symbol)));
                }
            }
        });
    }

    /// Whether, where and when it runs.
    fn conditions(&mut self, operation: &Operation) {
        for (name, value) in [("if", &operation.condition), ("device", &operation.device)] {
            if let Some(value) = value {
                self.line(format!("{name}: {}", self.expr(value)));
            }
        }
        match &operation.timing {
            Timing::Immediate => {}
            Timing::Deferred => self.line("deferred"),
            Timing::DeferredIf(it) => self.line(format!("deferred if {}", self.expr(it))),
        }
        for dependence in &operation.dependences {
            let kind = match dependence.kind {
                DependenceKind::In => "in",
                DependenceKind::Inout => "inout",
                DependenceKind::Mutexinoutset => "mutexinoutset",
                DependenceKind::Inoutset => "inoutset",
                DependenceKind::Object => "depobj",
            };
            let item = dependence.item.as_ref().map_or("all memory".into(), |it| self.expr(it));
            self.line(format!("depends {kind}: {item}"));
        }
    }

    fn entry(&mut self, entry: &Entry, action: &Action) {
        let mut words = modifiers(entry);
        words.push(if entry.transfer.private { "private" } else { map_type(entry, action) });
        let facts = [
            (entry.attachment.is_some(), "attached"),
            (entry.transfer.if_reached, "only if another name reaches it"),
            (entry.transfer.back_if_reached, "copied back only if another name reaches it"),
            (entry.transfer.alone_if_reached, "one thread if it has another name"),
        ];
        self.line(qualified(
            format!("{}: {}", words.join(" "), self.expr(&entry.item)),
            ", ",
            facts,
        ));
        self.depth += 1;
        entry.components.iter().for_each(|component| self.component(component));
        let mapped = entry.mapper.iter().flat_map(|mapper| &mapper.entries);
        mapped.for_each(|entry| self.entry(entry, action));
        self.depth -= 1;
    }

    fn component(&mut self, component: &Component) {
        let kind = match component.kind {
            ComponentKind::Embedded => "embedded",
            ComponentKind::Allocatable | ComponentKind::Target => "mapped",
            ComponentKind::Pointer | ComponentKind::Address => "attached if present",
            ComponentKind::Kept => "left on the host",
            ComponentKind::Again => "as above",
        };
        let indent = "    ".repeat(component.level.saturating_sub(1));
        let text = format!("{indent}.{}: {kind}", component.name);
        self.line(qualified(text, ", ", [(component.unwritten, "not written")]));
    }
}
