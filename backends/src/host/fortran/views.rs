//! `target data` regions, in which some variables may stand for their device copies.
//!
//! An outer block points a pointer at each device copy, while the host's variable can still be
//! named. An inner one declares the variable again, as a pointer with the same bounds.

use rex_ir::plan::{Action, DeviceView, Operation, Plan};
use rex_ir::{Bound, Symbol, Type, Unit};

use super::{Printer, with_runtime};
use crate::host::code::Code;

/// The names that the `target data` regions around a construct have declared again as pointers.
pub fn redeclared_around<'a>(plan: &'a Plan, inner: &Operation) -> Vec<&'a str> {
    let span =
        |operation: &Operation| plan.unit.regions[operation.region].construct.placement.whole;
    let around = plan
        .operations
        .iter()
        .filter(|it| it.region != inner.region && span(it).contains(span(inner)));
    let views = around.flat_map(|operation| match &operation.action {
        Action::Data(views) => views.as_slice(),
        _ => &[],
    });
    views.filter(|view| !view.pointer).map(|view| plan.unit[view.symbol].name.as_str()).collect()
}

pub(super) fn type_name(unit: &Unit, ty: &Type) -> String {
    match ty.element() {
        Type::Integer { bytes, .. } => format!("integer({bytes})"),
        Type::Real { bytes } => format!("real({bytes})"),
        Type::Complex { bytes } => format!("complex({bytes})"),
        Type::Logical { bytes } => format!("logical({bytes})"),
        Type::Character { length } => format!("character({})", length.constant().unwrap_or(1)),
        Type::Record(record) => format!("type({})", unit[*record].name),
        _ => "type(rex_c_ptr)".to_owned(),
    }
}

fn declare(unit: &Unit, view: &DeviceView, name: &str) -> String {
    let ty = &unit[view.symbol].ty;
    let shape = vec![":"; ty.rank()].join(", ");
    match (type_name(unit, ty), ty.rank()) {
        (ty, _) if view.pointer => format!("{ty} :: {name}"),
        (ty, 0) => format!("{ty}, pointer :: {name}"),
        (ty, _) => format!("{ty}, pointer, contiguous :: {name}({shape})"),
    }
}

impl Printer<'_> {
    pub(super) fn data(&mut self, views: &[DeviceView]) -> Code {
        self.code.close("end if");
        self.call("rex_data_begin", &[]);
        let mut end = Code::default();
        end.line("call rex_data_end()");
        if views.is_empty() {
            self.code.close("end block");
            let before = self.code.split();
            self.code = with_runtime(end);
            return before;
        }
        let unit = self.unit;
        let device = |index: usize| format!("rex_device_{}", index + 1);
        self.code.open("block");
        views
            .iter()
            .enumerate()
            .for_each(|(index, view)| self.code.line(declare(unit, view, &device(index))));
        self.scoped(Code::default(), |this| {
            views.iter().enumerate().for_each(|(index, view)| this.locate(view, &device(index)));
        });
        self.code.open("block");
        views.iter().for_each(|view| self.code.line(declare(unit, view, &unit[view.symbol].name)));
        for (index, view) in views.iter().enumerate() {
            let operator = if view.pointer { "=" } else { "=>" };
            self.code.line(format!("{} {operator} {}", unit[view.symbol].name, device(index)));
        }
        let before = self.code.split();
        self.code.close("end block");
        self.code.close("end block");
        self.code.append(end);
        self.code.close("end block");
        before
    }

    /// Makes `device` stand for the device copy.
    fn locate(&mut self, view: &DeviceView, device: &str) {
        let (symbol, variable) = (&self.unit[view.symbol], self.variable(view.symbol));
        let name = &symbol.name;
        if view.pointer {
            return self.if_exists(&variable, None, |this| {
                this.code.line(format!("{device} = rex_device_pointer({name})"));
            });
        }
        self.if_exists(&variable, Some(&format!("nullify ({device})")), |this| {
            let section =
                view.section.as_ref().map_or(String::new(), |it| format!(", {}", this.spell(it)));
            let address = format!("rex_device_address({name}{section})");
            if symbol.ty.rank() == 0 {
                return this.call("rex_c_f_pointer", &[&address, device]);
            }
            this.require_contiguous(&variable);
            let (lower, extents) = this.bounds(symbol);
            this.call("rex_c_f_pointer", &[&address, device, &format!("[{}]", extents.join(", "))]);
            this.code.line(format!("{device}({}) => {device}", lower.join(", ")));
        });
    }

    /// The new lower bounds and the extents of an array.
    fn bounds(&mut self, symbol: &Symbol) -> (Vec<String>, Vec<String>) {
        let dimensions = symbol.ty.as_array().map_or(&[][..], |array| &array.dimensions);
        let each = dimensions.iter().enumerate().map(|(index, dimension)| {
            let arguments = format!("{}, {}, 8", symbol.name, index + 1);
            let lower = self.intrinsic("lbound", &arguments);
            let extent = match dimension.upper {
                // An assumed-size array goes on for as long as its user believes.
                Bound::Unknown => "2_8**30".to_owned(),
                _ => format!("{} - {lower} + 1", self.intrinsic("ubound", &arguments)),
            };
            (format!("{lower}:"), extent)
        });
        each.unzip()
    }
}
