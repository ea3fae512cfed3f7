//! The body of a data region, in which some variables may stand for their device copies.

use rex_abi::Routine;
use rex_ir::Language;
use rex_ir::plan::DeviceView;

use super::{Printer, UNUSED, macros};

impl Printer<'_> {
    pub(super) fn body(&mut self, views: &[DeviceView]) {
        // Declarations start a block, as C89 wants.
        self.code.open("{");
        let line = self.place.line;
        if self.ends_with_block {
            self.code.line(format!("REX_DATA_SCOPE(rex_scope_{line});"));
        }
        let device = |name: &str| format!("rex_device_{name}_{line}");
        for view in views {
            let name = &self.unit[view.symbol].name;
            let address = if view.pointer { name.clone() } else { format!("&{name}") };
            let begin = view
                .section
                .as_ref()
                .map_or(address.clone(), |it| format!("&{}", self.section(it).first));
            let (ty, device) = (format!("__typeof__({address})"), device(name));
            let value = format!("({ty}){}({address}, {begin})", Routine::DeviceAddress.name());
            self.code.line(format!("{ty} {device} {UNUSED} = {value};"));
        }
        let mut defined = Vec::new();
        for view in views {
            let name = &self.unit[view.symbol].name;
            let device = device(name);
            if view.pointer {
                self.shadow(format!("__typeof__({device}) {name} {UNUSED} = {device};"));
            } else if self.unit.language == Language::Cxx {
                self.shadow(format!("__typeof__(*{device}) &{name} {UNUSED} = *{device};"));
            } else {
                // C has no other way to give storage a second name.
                macros::hide(name).into_iter().for_each(|line| self.code.preprocessor(line));
                self.code.preprocessor(format!("#define {name} (*{device})"));
                defined.push(name);
            }
        }
        self.before = Some(self.code.split());
        defined.iter().for_each(|name| self.code.preprocessor(macros::restore(name)));
        self.code.close("}");
    }
}
