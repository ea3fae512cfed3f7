//! The declarations of a kernel's parameters, alone or for a pair of kernels.

use rex_ir::plan::{Capture, Kernel, Parameter, Passing};

use crate::cuda::Printer;
use crate::cuda::declarations::kernel::Binding;
use crate::cuda::declarations::types::typed;
use crate::writer::{SOFT, call, group};

pub const WINDOW: &str = "rex::Window";

fn capture_of<'k>(parameter: &Parameter, kernel: &'k Kernel) -> Option<&'k Capture> {
    let Parameter::Variable(symbol) = parameter else { return None };
    kernel.capture(*symbol)
}

impl Printer<'_> {
    /// A parameter of a single kernel.
    pub fn slot(&self, parameter: &Parameter, kernel: &Kernel) -> String {
        let name = self.parameter_name(parameter, kernel);
        let declaration = self.declare_parameter(parameter, kernel, &name);
        match capture_of(parameter, kernel).map(|it| self.binding(it)) {
            Some(Binding::InPlace) => format!("const REX_IN_PLACE {declaration}"),
            _ => declaration,
        }
    }

    /// The heading of the body that the two kernels of a pair share.
    pub fn open_pair(&mut self, heading: String, kernel: &Kernel, windows: &[String]) {
        let is_compact = kernel.captures.iter().any(|capture| capture.compact);
        let is_apart = kernel.captures.iter().any(|capture| capture.apart.is_some())
            || kernel.components.iter().any(|component| component.apart.is_some());
        let usual = match (is_compact || !kernel.components.is_empty(), is_apart) {
            (true, true) => "compact arrays that do not overlap",
            (true, false) => "compact arrays",
            (false, false) => "bounds that the host knows",
            (false, true) => "arrays that do not overlap",
        };
        self.line(format!("// Compiled twice: for {usual}, and for any. See rex_pair.cuh."));
        let slots = kernel.parameters.iter().map(|parameter| self.pair_slot(parameter, kernel));
        let components = self.component_slots(kernel);
        let slots = slots.chain(components.iter().map(|(ty, name)| format!("({ty}, {name})")));
        let slots = slots.chain(windows.iter().map(|name| format!("({WINDOW}, {name})")));
        let slots = group(&Vec::from_iter(slots).join(&SOFT.to_string()));
        let name = if is_compact { "REX_COMPACT_PAIR" } else { "REX_KERNEL_PAIR" };
        self.open(call(name, [heading, kernel.name.clone(), slots]));
    }

    fn pair_slot(&self, parameter: &Parameter, kernel: &Kernel) -> String {
        let ty = self.declare_parameter(parameter, kernel, "");
        let ty = match ty.trim_end() {
            // A name must be able to follow it, in one argument of a macro.
            ty if ty.contains([',', '(', '[']) => format!("__typeof__({ty})"),
            ty => ty.to_owned(),
        };
        let word = match capture_of(parameter, kernel) {
            Some(it) if matches!(self.binding(it), Binding::InPlace) => "REX_ADDRESSED, ",
            Some(it) if it.apart.is_some_and(|apart| apart.restricts) => "REX_APART, ",
            _ => "",
        };
        format!("({ty}, {word}{})", self.parameter_name(parameter, kernel))
    }

    fn parameter_name(&self, parameter: &Parameter, kernel: &Kernel) -> String {
        match capture_of(parameter, kernel).map(|it| (self.binding(it), it.symbol)) {
            Some((Binding::Itself | Binding::Address, id)) => self.name(id),
            Some((Binding::Slot | Binding::InPlace, id)) => self.derived_name(id, "slot"),
            _ => self.slot_name(parameter),
        }
    }

    fn declare_parameter(&self, parameter: &Parameter, kernel: &Kernel, name: &str) -> String {
        match (parameter, capture_of(parameter, kernel)) {
            (_, Some(capture)) => self.declare_capture(capture, name),
            (Parameter::PresentCopy(symbol), _) => self.declarator(*symbol, &format!("*{name}")),
            (Parameter::Scratch(_), _) => format!("void *{name}"),
            _ => typed("long", name),
        }
    }

    fn declare_capture(&self, capture: &Capture, name: &str) -> String {
        let id = capture.symbol;
        let restricted = format!("{}{name}", if capture.restricted { "__restrict__ " } else { "" });
        let is_pointer =
            capture.passing == Passing::Translated || self.unit[id].ty.points_to_data();
        let wrapped =
            |wrapper| typed(&format!("{wrapper}<{}>", self.declarator(id, "").trim_end()), name);
        match self.binding(capture) {
            Binding::Itself if is_pointer && capture.unmodified => self.declarator(id, &restricted),
            Binding::Itself => self.declarator(id, name),
            Binding::Slot => wrapped("rex::Slot"),
            Binding::InPlace => wrapped("rex::InPlace"),
            Binding::Address | Binding::Reference | Binding::Association => {
                self.declarator(id, &format!("*{restricted}"))
            }
            Binding::Array | Binding::Characters | Binding::Rows => {
                typed(&self.element_name(id), &format!("*{restricted}"))
            }
        }
    }
}
