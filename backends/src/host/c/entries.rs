//! List items in C and C++.

use rex_ir::omp::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Component, Dependence, Entry, Expansion};
use rex_ir::{Expr, Language};

use super::{Printer, UNUSED, constant};
use crate::host::names::{self, c_string};

impl Printer<'_> {
    pub(super) fn dependence(&mut self, dependence: &Dependence) {
        self.for_each(&dependence.iterators, |this| {
            let address =
                dependence.item.as_ref().map(|item| format!("&{}", this.section(item).first));
            let kind = constant(names::dependence(dependence));
            this.code.line(format!("rex_depend({kind}, {});", address.as_deref().unwrap_or("0")));
        });
    }

    pub(super) fn entry(&mut self, entry: &Entry) {
        self.for_each(&entry.iterators, |this| {
            this.map(entry);
            for component in &entry.components {
                let Component { name, level, offset, bytes, rank, element, .. } = component;
                let kind =
                    names::component(component).map(constant).collect::<Vec<_>>().join(" | ");
                let numbers = format!("{level}, {offset}, {bytes}, {rank}, {element}");
                this.code.line(format!("rex_component({kind}, {numbers}); /* {name} */"));
            }
            if let Some(mapper) = &entry.mapper {
                this.expand(&entry.item, mapper);
            }
        });
    }

    fn for_each(&mut self, iterators: &[IteratorDefinition<Expr>], body: impl FnOnce(&mut Self)) {
        for IteratorDefinition { variable, begin, end, step } in iterators {
            let (ty, name) = (variable.ty.as_deref().unwrap_or("int"), &variable.name);
            let (begin, end) = (self.operand(begin), format!("({ty}){}", self.operand(end)));
            let (test, step) = match step.as_ref().map(|step| self.operand(step)) {
                Some(step) => (format!("{step} > 0 ? {name} < {end} : {name} > {end}"), step),
                None => (format!("{name} < {end}"), "1".to_owned()),
            };
            self.open_loop(ty, name, &format!("{name} = {begin}; {test}; {name} += {step}"));
        }
        body(self);
        (0..2 * iterators.len()).for_each(|_| self.code.close("}"));
    }

    /// Opens two blocks, as C89 has no declaration in a loop's header.
    fn open_loop(&mut self, ty: &str, variable: &str, header: &str) {
        self.code.open("{");
        self.code.line(format!("{ty} {variable};"));
        self.code.open(format!("for ({header}) {{"));
    }

    fn map(&mut self, entry: &Entry) {
        let mut section = self.section(&entry.item);
        // The runtime walks components record by record.
        let by_record = !entry.components.is_empty();
        if by_record {
            section = section.into_elements();
        }
        let mut bytes = format!("sizeof {}", section.first);
        if let Some(inner) = section.dimensions.pop_if(|inner| inner.is_dense && !by_record) {
            bytes = format!("{} * {bytes}", inner.count);
        }
        let base = match &entry.base {
            Base::Object(object) => format!("&{}", self.section(object).first),
            Base::Pointee(pointer) => self.section(pointer).first,
        };
        let flags: Vec<_> = names::transfer(entry.transfer).into_iter().map(constant).collect();
        let (name, flags) = (c_string(names::plain(&section.name).as_bytes()), flags.join(" | "));
        self.code.line(format!("rex_map({name}, {flags}, {base}, &{}, {bytes});", section.first));
        for outer in section.dimensions.iter().rev() {
            self.code.line(format!("rex_repeat({}, {});", outer.count, outer.stride));
        }
        match &entry.attachment {
            Some(Attachment::Pointer) => self.code.line(format!("rex_attach(&{base});")),
            Some(Attachment::Link(global)) => {
                self.code
                    .line(format!("rex_attach_global(\"{}\");", self.unit[*global].device_name));
            }
            // C has no descriptors.
            Some(Attachment::Descriptor { .. } | Attachment::GlobalDescriptor(_)) | None => {}
        }
    }

    fn expand(&mut self, item: &Expr, mapper: &Expansion) {
        let section = self.section(item).into_elements();
        self.mappers.push(mapper.variable);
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
        if let Some(variable) = mapper.variable {
            // Only subscripts read the variable, so in C a copy will do.
            let sign = if self.unit.language == Language::Cxx { "&" } else { "" };
            let name = &self.unit[variable].name;
            self.code.line(format!("__typeof__(*{element}) {sign}{name} {UNUSED} = *{element};"));
        }
        mapper.entries.iter().for_each(|entry| self.entry(entry));
        (0..=2 * section.dimensions.len()).for_each(|_| self.code.close("}"));
        self.mappers.pop();
    }
}
