//! Kernels, and the user's names for what their parameters carry.

use rex_ir::plan::{AXES, BlockSize, Capture, Kernel, Parameter, Passing, Quantity, Writers};
use rex_ir::{Bound, Indirection, SymbolId, Type};

use crate::cuda::declarations::signature::WINDOW;
use crate::cuda::declarations::types::is_address;
use crate::cuda::{KERNEL_MACRO, Printer, STACK, Single};
use crate::writer::{SOFT, call, list};

const HEADING: &str = "extern \"C\" __global__ void";
/// libomptarget's own first parameter.
const HIDDEN: &str = "void *";

impl Printer<'_> {
    pub fn kernel(&mut self, kernel: &Kernel) {
        let region = &self.unit.regions[kernel.region];
        let directive = &region.construct.directive;
        // Types that the host procedure declares may clash with another kernel's.
        let scoped = !region.declarations.is_empty();
        if scoped {
            self.line(format!("namespace {}_types {{", kernel.name));
            self.blank();
            self.declarations(&region.declarations);
        }
        self.macros(&region.macros);
        let (procedure, place) = (&region.procedure, self.place(directive.span));
        if let Some(stage) = kernel.stage {
            let line = self.sources.line(stage);
            self.line(format!("// {procedure}, the stage at line {line} of the region at {place}"));
        } else {
            self.line(format!("// {procedure}, {place}"));
            self.note(directive);
        }
        let origin = self.out.origin;
        let function = self.aside(|printer| {
            printer.out.origin = origin;
            printer.kernel_function(kernel, false);
        });
        self.out.append_marked(function);
        // The trial printing would count its arrays twice.
        if self.function.needed.is_some() && self.singles.is_some() {
            let single = self.single(kernel);
            self.singles.get_or_insert_default().insert(kernel.name.clone(), single);
        }
        if scoped {
            self.blank();
            self.line(format!("}} // namespace {}_types", kernel.name));
        }
    }

    fn single(&mut self, kernel: &Kernel) -> Single {
        let text = self.aside(|printer| printer.kernel_function(kernel, true)).finish().0;
        let slots = kernel.parameters.iter().map(|parameter| self.slot(parameter, kernel));
        let list = call("", [HIDDEN.to_owned()].into_iter().chain(slots));
        let list = self.aside(|printer| printer.line(list)).finish().0;
        let parameters = Vec::from_iter(list.split_whitespace()).join(" ");
        Single { text, parameters }
    }

    fn kernel_function(&mut self, kernel: &Kernel, single: bool) {
        let paired = kernel.is_paired() && !single;
        let name = if single { KERNEL_MACRO } else { &kernel.name };
        let windows = Vec::from_iter(kernel.windows().filter(|_| !single).map(window_name));
        self.function.may_stride = !kernel.geometry.counted_from.is_empty();
        self.function.is_paired = paired;
        self.function.has_windows = !windows.is_empty();
        let (heading, gap) = match kernel.geometry.block_size {
            BlockSize::Any => (HEADING.to_owned(), ' '),
            BlockSize::AtMost(size) | BlockSize::Exactly(size) => {
                (format!("{HEADING} __launch_bounds__({size})"), '\n')
            }
        };
        if paired {
            self.open_pair(heading, kernel, &windows);
        } else {
            let slots = kernel.parameters.iter().map(|parameter| self.slot(parameter, kernel));
            let slots = slots.chain(windows.iter().map(|name| format!("{WINDOW} {name}")));
            let parameters = std::iter::once(HIDDEN.to_owned()).chain(slots);
            self.open(call(&format!("{heading}{gap}{name}"), parameters));
        }
        if let BlockSize::Exactly(size) = kernel.geometry.block_size {
            self.line(format!("__builtin_assume(blockDim.x == {size});"));
            self.line(format!("__builtin_assume(threadIdx.x < {size});"));
        }
        if kernel.parameters.contains(&Parameter::DeviceNumber) {
            self.line("rex::publish_device_number(rex_device_number);");
        }
        self.function.has_stack = kernel.parameters.contains(&Parameter::Room);
        if self.function.has_stack {
            self.line(format!("rex::Stack {STACK}(alloca(rex_room), rex_room);"));
        } else if kernel.shares_allocations {
            self.line(format!("rex::Stack {STACK};"));
        }
        if kernel.shares_allocations {
            self.function.has_stack = true;
            self.line(format!("{STACK}.shares_allocations = true;"));
        }
        if kernel.has_team_room() {
            self.line("rex::TeamRoom::open();");
        }
        self.constants(&kernel.body);
        kernel.captures.iter().for_each(|capture| self.bind_capture(capture, kernel, paired));
        if paired {
            self.bind_components(kernel);
        }
        if kernel.parameters.iter().any(|parameter| matches!(parameter, Parameter::Scratch(_))) {
            self.line("rex::League rex_league(rex_scratch);");
        }
        self.blank();
        self.block(&kernel.body);
        self.function.components.clear();
        self.close();
    }

    pub fn slot_name(&self, parameter: &Parameter) -> String {
        let numbered =
            |symbol: SymbolId, what: &str, dimension: usize| match self.unit[symbol].ty.rank() {
                1 => self.derived_name(symbol, what),
                _ => self.derived_name(symbol, &format!("{what}{}", dimension + 1)),
            };
        match *parameter {
            Parameter::Variable(symbol) => self.derived_name(symbol, "data"),
            Parameter::PresentCopy(symbol) => self.derived_name(symbol, "mapped"),
            Parameter::Lower { symbol, dimension } => numbered(symbol, "lower", dimension),
            Parameter::Extent { symbol, dimension } => numbered(symbol, "extent", dimension),
            Parameter::Stride { symbol, dimension } => numbered(symbol, "stride", dimension),
            Parameter::Length(symbol) => self.derived_name(symbol, "length"),
            Parameter::Room => "rex_room".into(),
            Parameter::Ending => "rex_ending".into(),
            Parameter::DeviceNumber => "rex_device_number".into(),
            Parameter::Origin { axis } => format!("rex_{}0", AXES[axis]),
            Parameter::Scratch(_) => "rex_scratch".into(),
        }
    }

    pub fn binding(&self, capture: &Capture) -> Binding {
        let symbol = &self.unit[capture.symbol];
        let fills_slot = matches!(symbol.ty, Type::Pointer(_) | Type::Integer { bytes: 8, .. });
        match (&symbol.ty, capture.passing) {
            (Type::Array(_), _) => Binding::Array,
            (Type::Character { .. }, _) => Binding::Characters,
            _ if !capture.dimensions.is_empty() => Binding::Rows,
            _ if capture.restricted
                && is_address(symbol)
                && symbol.indirection != Indirection::Direct =>
            {
                Binding::Association
            }
            _ if is_address(symbol) => Binding::Address,
            (_, Passing::Value | Passing::Translated) if fills_slot => Binding::Itself,
            (_, Passing::ValueUnlessPresent) if capture.writers != Writers::Nobody => {
                Binding::InPlace
            }
            (_, Passing::Value | Passing::Translated | Passing::ValueUnlessPresent) => {
                Binding::Slot
            }
            _ => Binding::Reference,
        }
    }

    /// The type of the elements under all dimensions, and under a pointer to rows of them.
    pub fn element_name(&self, id: SymbolId) -> String {
        if let Some(element) = self.unit[id].spelling.as_ref().and_then(|it| it.element.clone()) {
            return element;
        }
        match &self.unit[id].ty {
            Type::Character { .. } => "char".into(),
            ty if ty.is_strings() => "char".into(),
            Type::Pointer(rows) => self.storage_name(rows.element()),
            ty => self.storage_name(ty.element()),
        }
    }

    fn bind_capture(&mut self, capture: &Capture, kernel: &Kernel, paired: bool) {
        let id = capture.symbol;
        let name = self.name(id);
        let passed = capture.passing != Passing::BoundsOnly;
        let data = if passed { self.derived_name(id, "data") } else { "nullptr".into() };
        let quantity = |quantity: Quantity| match quantity {
            Quantity::Constant(value) => value.to_string(),
            Quantity::Parameter(index) => self.slot_name(&kernel.parameters[index]),
            Quantity::Unused => "rex::unused".into(),
        };
        let text = match self.binding(capture) {
            Binding::Itself => return,
            Binding::Address if passed => return,
            Binding::Association if passed => {
                format!("{} ={SOFT}{data}", self.declarator(id, &format!("*{name}")))
            }
            Binding::Address | Binding::Association => return self.declare(id),
            Binding::Slot => {
                let value = format!("{}.value()", self.derived_name(id, "slot"));
                let mapped = self.derived_name(id, "mapped");
                return match capture.passing {
                    Passing::ValueUnlessPresent => {
                        // The launch takes the first kernel only if these are absent.
                        let is_checked = paired && kernel.geometry.counted_from.contains(&id);
                        let unless = if is_checked { "!rex_fast && " } else { "" };
                        self.bind(id, &format!("{unless}{mapped} ? *{mapped} : {value}"))
                    }
                    _ => self.bind(id, &value),
                };
            }
            Binding::InPlace => {
                let (slot, mapped) =
                    (self.derived_name(id, "slot"), self.derived_name(id, "mapped"));
                format!(
                    "{} ={SOFT}{slot}.unless({mapped})",
                    self.declarator(id, &format!("&{name}"))
                )
            }
            Binding::Reference => {
                format!("{} ={SOFT}*{data}", self.declarator(id, &format!("&{name}")))
            }
            Binding::Characters => {
                let length = match &self.unit[id].ty {
                    Type::Character { length: Bound::Constant(length) } => length.to_string(),
                    _ => self.slot_name(&Parameter::Length(id)),
                };
                call(&self.declarator(id, &name), [data, length])
            }
            Binding::Array => {
                let dims = capture.dimensions.iter().map(|dimension| {
                    let parts =
                        [dimension.lower, dimension.extent].into_iter().chain(dimension.stride);
                    format!("rex::Dim{{{}}}", list(parts.map(quantity)))
                });
                let declarator = match self.unit[id].ty.as_array() {
                    Some(array) if paired && capture.compact => {
                        format!("rex_view<{}> {name}", self.element_and_rank(array))
                    }
                    _ => self.declarator(id, &name),
                };
                let is_strings = self.unit[id].ty.is_strings();
                let length = is_strings.then(|| self.slot_name(&Parameter::Length(id)));
                call(&declarator, [data].into_iter().chain(length).chain(dims))
            }
            Binding::Rows => {
                let is_pointer = matches!(self.unit[id].ty, Type::Pointer(_));
                let lengths = is_pointer.then_some(Quantity::Unused).into_iter();
                let lengths: Vec<_> = lengths
                    .chain(capture.dimensions.iter().map(|each| each.extent))
                    .map(quantity)
                    .collect();
                format!(
                    "rex::Rows<{}, {}> {name} ={SOFT}{{{data}, {{{}}}}}",
                    self.element_name(id),
                    lengths.len(),
                    list(lengths)
                )
            }
        };
        self.line(text + ";");
    }
}

pub fn window_name(axis: usize) -> String {
    format!("rex_{}", AXES[axis])
}

/// How a capture's parameter becomes a variable under the user's name.
pub enum Binding {
    /// The parameter is the variable.
    Itself,
    /// A value in the low bytes of a slot.
    Slot,
    /// A reference to that value, or to the variable's device copy if it has one.
    InPlace,
    /// The parameter is the variable, which stands for an address that may be null.
    Address,
    /// A copy of a `__restrict__` address, which a pointer or allocatable dummy can refer to.
    Association,
    Reference,
    Array,
    Characters,
    /// A variable-length array, or a pointer to one.
    Rows,
}
