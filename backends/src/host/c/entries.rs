//! List items in C and C++.

use rex_abi::Routine;
use rex_ir::directives::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Call, Mapping, Pick};
use rex_ir::{Expr, Language, SymbolId};

use super::{Printer, UNUSED, sum};
use crate::host::names::{self, c_string};

impl Printer<'_> {
    pub(super) fn for_each(&mut self, iterators: &[IteratorDefinition<Expr>], calls: &[Call]) {
        for IteratorDefinition { variable, begin, end, step } in iterators {
            let (ty, name) = (variable.ty.as_deref().unwrap_or("int"), &variable.name);
            let (begin, end) = (self.operand(begin), format!("({ty}){}", self.operand(end)));
            let (test, step) = match step.as_ref().map(|step| self.operand(step)) {
                Some(step) => (format!("{step} > 0 ? {name} < {end} : {name} > {end}"), step),
                None => (format!("{name} < {end}"), "1".to_owned()),
            };
            self.open_loop(ty, name, &format!("{name} = {begin}; {test}; {name} += {step}"));
        }
        self.calls(calls);
        (0..2 * iterators.len()).for_each(|_| self.code.close("}"));
    }

    /// Opens two blocks, as C89 has no declaration in a loop's header.
    fn open_loop(&mut self, ty: &str, variable: &str, header: &str) {
        self.code.open("{");
        self.code.line(format!("{ty} {variable};"));
        self.code.open(format!("for ({header}) {{"));
    }

    pub(super) fn map(&mut self, Mapping { item, base, transfer, by_record, picks }: &Mapping) {
        let mut section = self.section(item);
        if *by_record {
            section = section.into_elements();
        }
        let mut bytes = format!("sizeof {}", section.first);
        if let Some(inner) = section.dimensions.pop_if(|inner| inner.is_dense && !by_record) {
            bytes = format!("{} * {bytes}", inner.count);
        }
        let name = c_string(names::plain(&section.name).as_bytes());
        let (flags, first) = (sum(names::transfer(*transfer)), format!("&{}", section.first));
        self.invoke(Routine::Map, &[&name, &flags, &self.address(base), &first, &bytes]);
        for outer in section.dimensions.iter().rev() {
            self.invoke(Routine::Repeat, &[&outer.count, &outer.stride]);
        }
        self.pick(picks);
    }

    pub(super) fn pick(&mut self, picks: &[Pick]) {
        // In another instantiation, the variables need not be numbers.
        for term in picks.iter().flatten().filter(|_| !self.is_instance).collect::<Vec<_>>() {
            let name = |id: SymbolId, is_operand| {
                format!("{}{}", if is_operand { "(rex_long)" } else { "" }, self.unit[id].name)
            };
            self.invoke(Routine::Pick, &[&term.spell(&name)]);
        }
    }

    fn address(&self, base: &Base) -> String {
        match base {
            Base::Object(object) => format!("&{}", self.section(object).first),
            Base::Pointee(pointer) => self.section(pointer).first,
        }
    }

    pub(super) fn attach(&mut self, attachment: &Attachment, base: &Base) {
        match attachment {
            Attachment::Pointer => {
                self.invoke(Routine::Attach, &[&format!("&{}", self.address(base))])
            }
            Attachment::Link(global) => {
                let name = format!("\"{}\"", self.unit[*global].device_name);
                self.invoke(Routine::AttachGlobal, &[&name]);
            }
            // C has no descriptors.
            Attachment::Descriptor { .. } | Attachment::GlobalDescriptor(_) => {}
        }
    }

    pub(super) fn elements(&mut self, item: &Expr, variable: Option<SymbolId>, calls: &[Call]) {
        let section = self.section(item).into_elements();
        self.mappers.push(variable);
        let (element, depth) = (self.element(), self.mappers.len());
        let mut address = format!("(rex_address)&{}", section.first);
        for (number, dimension) in section.dimensions.iter().enumerate() {
            let (index, count) = (format!("rex_index_{depth}_{number}"), &dimension.count);
            let header = format!("{index} = 0; {index} < (rex_long){count}; {index}++");
            self.open_loop("rex_long", &index, &header);
            address += &format!(" + {index} * {}", dimension.stride);
        }
        let ty = format!("__typeof__(&{})", section.first);
        self.code.open("{");
        self.code.line(format!("{ty} {element} = ({ty})({address});"));
        if let Some(variable) = variable {
            // Only subscripts read the variable, so in C a copy will do.
            let sign = if self.unit.language == Language::Cxx { "&" } else { "" };
            let name = &self.unit[variable].name;
            self.code.line(format!("__typeof__(*{element}) {sign}{name} {UNUSED} = *{element};"));
        }
        self.calls(calls);
        (0..=2 * section.dimensions.len()).for_each(|_| self.code.close("}"));
        self.mappers.pop();
    }
}
