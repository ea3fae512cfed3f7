//! The parts of the file, in order.

use std::collections::BTreeSet;

use rex_ir::{
    Declaration, Global, Indirection, Language, Linkage, Macro, ProcedureId, Span, Type, Unit,
};

use super::Printer;
use super::code::text;
use super::declarations::types::typed;
use crate::writer::{SOFT, list};

pub(super) const NAMESPACE: &str = "rex_program";

/// The stack that one function's arrays of run-time size share, and the limits of each one's part.
/// The driver reserves it for every thread that the device can hold.
const STACK_BYTES: usize = 8192;
const BUFFER_BYTES: std::ops::RangeInclusive<usize> = 512..=2048;

fn has_complex(unit: &Unit) -> bool {
    fn is_complex(ty: &Type) -> bool {
        match ty.element() {
            Type::Pointer(target) => is_complex(target),
            other => matches!(other, Type::Complex { .. }),
        }
    }
    let fields = unit.records.iter().flat_map(|record| &record.fields).map(|field| &field.ty);
    unit.symbols.iter().map(|symbol| &symbol.ty).chain(fields).any(is_complex)
}

/// Text for a `//` comment, which a line break would end and a final backslash would continue.
pub(super) fn comment_text(text: &str) -> String {
    let line = text.replace(|each: char| each.is_control(), " ");
    let line = line.trim_end();
    if line.ends_with('\\') || line.ends_with("??/") { format!("{line} .") } else { line.into() }
}

impl Printer<'_> {
    /// `None` if there is no device code.
    pub(super) fn file(&mut self) -> Option<()> {
        let unit = self.unit;
        let exports = unit.procedures.iter().any(|each| each.linkage == Linkage::Exported)
            || unit.globals.iter().any(|each| each.linkage != Linkage::Imported);
        if self.plan.kernels.is_empty() && !exports {
            return None;
        }
        let source = comment_text(&self.sources.get(unit.file).name);
        let standard = unit.directives.iter().map(|it| it.standard()).max();
        let standard = standard.map_or("OpenMP", |it| it.name());
        self.line(format!("// The device code of {source}, translated from {standard} by rex."));
        self.blank();
        let declarations = self.aside(Self::file_declarations);
        let definitions = self.aside(Self::definitions);
        if let Some(share) = STACK_BYTES.checked_div(self.most_buffers) {
            self.line("// A rex::Automatic or rex::Buffer is on the stack up to this size.");
            let bytes = share.clamp(*BUFFER_BYTES.start(), *BUFFER_BYTES.end()) / 16 * 16;
            self.line(format!("#define REX_BUFFER_BYTES {bytes}"));
        }
        let has_own =
            |it: &rex_ir::Symbol| it.attributes.reallocated && unit.holds_addresses(&it.ty);
        if self.mentioned.get_mut().has_parts || unit.symbols.iter().any(has_own) {
            self.line("#define REX_ALLOCATES_COMPONENTS");
        }
        self.line("#include \"rex_device.cuh\"");
        if let Language::Fortran(_) = unit.language {
            self.line("#include \"rex_fortran.cuh\"");
            if self.mentioned.get_mut().allocates {
                self.line("#include \"rex_allocation.cuh\"");
            }
            if self.mentioned.get_mut().formats {
                self.line("#include \"rex_format.cuh\"");
            }
            if self.mentioned.get_mut().chooses || !unit.targets.is_empty() {
                self.line("#include \"rex_dispatch.cuh\"");
            }
        } else if has_complex(unit) {
            self.line("#include \"rex_c_complex.cuh\"");
        }
        match unit.language {
            Language::Cxx => self.line("#include \"rex_cxx.cuh\""),
            Language::C if !unit.declarations.is_empty() => self.line("#include \"rex_c.cuh\""),
            _ => {}
        }
        self.blank();
        let has_names = unit.language == Language::Cxx
            || !(unit.declarations.is_empty()
                && unit.procedures.is_empty()
                && unit.globals.is_empty()
                && unit.targets.is_empty()
                && self.mentioned.borrow().records.is_empty());
        if has_names {
            self.line("// In here, the program's names hide those of CUDA and the C library.");
            self.line(format!("namespace {NAMESPACE} {{"));
            self.blank();
        }
        self.out.append(declarations);
        self.blank();
        self.records();
        self.blank();
        self.out.append(definitions);
        if has_names {
            self.blank();
            self.line(format!("}} // namespace {NAMESPACE}"));
        }
        Some(())
    }

    fn file_declarations(&mut self) {
        let unit = self.unit;
        for (index, declaration) in unit.declarations.iter().enumerate() {
            for global in unit.globals.iter().filter(|global| global.named_by == Some(index)) {
                self.global(global);
                self.blank();
            }
            self.declarations(std::slice::from_ref(declaration));
        }
    }

    fn definitions(&mut self) {
        let (unit, plan) = (self.unit, self.plan);
        let procedures = (0..unit.procedures.len() as u32).map(ProcedureId);
        // The user's other text may still name a function that no kernel calls.
        let is_dropped = |id: &ProcedureId| {
            plan.uncalled.contains(id)
                && (unit[*id].heading.is_none() || unit[*id].plain_form().is_some())
        };
        let procedures = procedures.filter(|id| !unit[*id].declared_in_text && !is_dropped(id));
        procedures.clone().for_each(|id| self.prototype(id));
        self.blank();
        unit.globals.iter().filter(|it| it.named_by.is_none()).for_each(|it| self.global(it));
        self.blank();
        self.targets();
        self.blank();
        self.reducers();
        for id in procedures.filter(|id| unit[*id].linkage != Linkage::Imported) {
            self.blank();
            self.at(unit[id].span, |printer| printer.procedure(id));
        }
        for kernel in &plan.kernels {
            self.blank();
            let captured: BTreeSet<_> = kernel.captures.iter().map(|each| each.symbol).collect();
            let directive = unit.regions[kernel.region].construct.directive.span;
            let text = self.aside(|printer| {
                printer.in_function(None, captured, |printer| {
                    let span = kernel.stage.unwrap_or(directive);
                    printer.at(span, |printer| printer.kernel(kernel));
                });
            });
            self.out.append_marked(text);
        }
    }

    fn global(&mut self, global: &Global) {
        if global.within.is_some() {
            return;
        }
        let symbol = &self.unit[global.symbol];
        let name = match global.link {
            true => format!("*{}", global.device_name),
            false => global.device_name.clone(),
        };
        let declarator = match &symbol.ty {
            ty if symbol.indirection != Indirection::Direct => {
                typed(&self.descriptor_name(ty, symbol.indirection), &name)
            }
            Type::Array(array) => {
                let name = if global.link { format!("({name})") } else { name };
                let count = array.count().unwrap_or(0).max(1);
                format!("{}[{count}]", typed(&self.storage_name(&array.element), &name))
            }
            ty @ Type::Character { .. } => typed(&self.storage_name(ty), &name),
            _ => self.declarator(global.symbol, &name),
        };
        if global.linkage == Linkage::Imported {
            return self.line(format!("extern \"C\" __device__ {declarator};"));
        }
        let value = match (&global.initializer, &symbol.ty) {
            _ if global.link || symbol.indirection != Indirection::Direct => None,
            (Some(value), ty) => Some(self.initializer(ty, value)),
            (None, Type::Array(array)) => self.default_value(&array.element).map(|value| {
                format!("{{{}}}", list(vec![value; array.count().unwrap_or(0) as usize]))
            }),
            (None, ty) => self.default_value(ty),
        };
        let value = value.map(|value| format!(" ={SOFT}{value}")).unwrap_or_default();
        self.line(format!("extern \"C\" {{ __device__ {declarator}{value}; }}"));
    }

    /// Brings macros into force, where they are not already.
    pub(super) fn macros(&mut self, macros: &[Macro]) {
        for Macro { name, definition } in macros {
            match self.defined.insert(name.clone(), definition.clone()) {
                Some(before) if before == *definition => continue,
                Some(_) => self.out.margin(&format!("#undef {name}")),
                None => {}
            }
            self.out.margin(format!("#define {name}{definition}").trim_end());
        }
    }

    pub(super) fn declarations(&mut self, declarations: &[Declaration]) {
        for declaration in declarations {
            self.macros(&declaration.macros);
            self.line(text::plain(&declaration.text));
            self.blank();
        }
    }

    /// `file:line`, for a comment.
    pub(super) fn place(&self, span: Span) -> String {
        comment_text(&format!("{}:{}", self.sources.get(span.file).name, self.sources.line(span)))
    }
}
