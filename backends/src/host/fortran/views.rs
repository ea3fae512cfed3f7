//! `target data` regions, in which some variables may stand for their device copies.
//!
//! First a pointer is pointed at each device copy, while the host's variable can still be named.
//! Then the variable's name is given to that: as a pointer again, or by `associate`.

use rex_abi::Routine;
use rex_ir::plan::DeviceView;
use rex_ir::{Bound, Inquiry, Symbol, Type, Unit};

use super::Printer;
use super::scope::Local;
use crate::host::code::Code;

/// What stands for the answer to one of the unit's inquiries. It is no longer than any inquiry.
pub fn answer(prefix: &str, index: usize) -> String {
    format!("{prefix}is{}", index + 1)
}

pub fn type_name(unit: &Unit, ty: &Type) -> String {
    match ty.element() {
        Type::Integer { bytes, .. } => format!("integer({bytes})"),
        Type::Real { bytes } => format!("real({bytes})"),
        Type::Complex { bytes } => format!("complex({bytes})"),
        Type::Logical { bytes } => format!("logical({bytes})"),
        Type::Character { length } => format!("character({})", length.constant().unwrap_or(1)),
        Type::Record(record) => format!("type({})", unit[*record].name),
        _ => "type(c_ptr)".to_owned(),
    }
}

impl Printer<'_> {
    fn stand_in(&mut self, view: &DeviceView) -> Local {
        let (ty, is_old) = (&self.unit[view.symbol].ty, self.unit.host_text.predates_blocks);
        let (attributes, shape) = match ty.rank() {
            _ if view.pointer => ("", String::new()),
            0 => (", pointer", String::new()),
            rank => {
                let attributes = if is_old { ", pointer" } else { ", pointer, contiguous" };
                (attributes, format!("({})", vec![":"; rank].join(", ")))
            }
        };
        let element = match ty.element() {
            Type::Pointer(_) => format!("type({})", self.runtime("rex_c_ptr")),
            _ => type_name(self.unit, ty),
        };
        let initial = match (is_old, view.pointer) {
            (false, _) => String::new(),
            (true, true) => format!("= {}", self.runtime("rex_c_null_ptr")),
            (true, false) => "=> null()".to_owned(),
        };
        Local { name: self.fresh("device"), ty: element + attributes, shape, initial }
    }

    pub(super) fn body(&mut self, views: &[DeviceView]) {
        if views.is_empty() {
            self.before = Some(self.code.split());
            return;
        }
        let unit = self.unit;
        let directive = unit.regions[self.region].construct.directive.span;
        let devices: Vec<_> = views.iter().map(|view| self.stand_in(view)).collect();
        self.begin_locals(&devices);
        let (mut redeclared, mut names) = (Vec::new(), Vec::new());
        for (view, device) in views.iter().zip(&devices) {
            let name = &unit[view.symbol].name;
            self.locate(view, &device.name);
            if view.is_redeclared {
                redeclared.push((name, view.pointer, device));
            } else {
                names.push(format!("{name} => {}", device.name));
            }
            let is_asked =
                |it: &Inquiry| it.directive == directive && it.variable.eq_ignore_ascii_case(name);
            for (index, it) in
                unit.host_text.inquiries.iter().enumerate().filter(|it| is_asked(it.1))
            {
                let value = match it.of_presence {
                    true => self.intrinsic("present", name),
                    false => self.intrinsic("associated", &device.name),
                };
                names.push(format!("{} => {value}", answer(self.prefix, index)));
            }
        }
        if !names.is_empty() {
            self.code.open(format!("associate ({})", names.join(", ")));
        }
        if !redeclared.is_empty() {
            self.code.open("block");
        }
        for (name, _, Local { ty, shape, .. }) in &redeclared {
            self.code.line(format!("{ty} :: {name}{shape}"));
        }
        for (name, is_address, device) in &redeclared {
            self.code.line(format!(
                "{name} {} {}",
                if *is_address { "=" } else { "=>" },
                device.name
            ));
        }
        self.before = Some(self.code.split());
        if !redeclared.is_empty() {
            self.code.close("end block");
        }
        if !names.is_empty() {
            self.code.close("end associate");
        }
        self.end_locals();
    }

    /// Makes `device` stand for the device copy.
    fn locate(&mut self, view: &DeviceView, device: &str) {
        let (symbol, variable) = (&self.unit[view.symbol], self.variable(view.symbol));
        let name = &symbol.name;
        if view.pointer {
            return self.if_exists(&variable, |this| {
                this.code
                    .line(format!("{device} = {}({name})", this.routine(Routine::DevicePointer)));
            });
        }
        let (guards, mut otherwise) = (self.guards(&variable), Code::default());
        otherwise.line(format!("nullify ({device})"));
        self.guarded(&guards, otherwise, |this| {
            let section =
                view.section.as_ref().map_or(String::new(), |it| format!(", {}", this.spell(it)));
            let address = format!("{}({name}{section})", this.routine(Routine::DeviceAddress));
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
