//! A kernel's parameters and geometry in Fortran.

use rex_abi::Routine;
use rex_ir::plan::{Argument, Call, HostVariable, Iterations, Way};
use rex_ir::{Expr, Import, SymbolId, Type};

use super::Printer;
use crate::host::names::{self, identity};

/// Keeps a statement well within the limit on continuation lines.
const CHECKS_PER_STATEMENT: usize = 24;

impl Printer<'_> {
    pub(super) fn declaring(&mut self, variables: &[HostVariable], calls: &[Call]) {
        self.with_located(variables, |this| this.with_imports(variables, calls));
    }

    fn with_imports(&mut self, variables: &[HostVariable], calls: &[Call]) {
        let (mut imports, mut companions) = (Vec::new(), Vec::new());
        for variable in variables {
            match variable {
                HostVariable::Import(Import { symbol, module, name }) => {
                    let own = &self.unit[*symbol].name;
                    imports.push(format!("use {module}, only: {own} => {name}"));
                }
                HostVariable::Companion(it) => companions.push(it),
                HostVariable::Located(_) => {}
                // Fortran has neither templates nor closures.
                HostVariable::Inherited(_) | HostVariable::Alias(_) => {}
            }
        }
        if imports.is_empty() || self.unit.host_text.predates_blocks {
            self.needs.get_mut().imports.extend(imports);
            return self.with_companions(&companions, calls);
        }
        // Beside the user's own `use` of the module, a new name would take the old one away.
        self.has_block = true;
        self.code.open("block");
        imports.into_iter().for_each(|line| self.code.line(line));
        self.with_companions(&companions, calls);
        self.code.close("end block");
    }

    /// It declares the function that gives the kernel's identity.
    pub(super) fn launch(&mut self, routine: Routine, kernel: usize) {
        let (name, interface) = (self.fresh("kernel"), self.runtime("rex_kernel"));
        let label = self.literal(&identity(&self.kernels[kernel].name));
        let declaration = format!("procedure({interface}), bind(c, name={label}) :: {name}");
        self.needs.get_mut().declarations.line(declaration);
        self.invoke(routine, &[&format!("{name}()")]);
    }

    /// A `do` loop includes its limit, and the runtime takes integers of any kind.
    pub(super) fn iterations(&mut self, Iterations { axis, first, limit, step, .. }: &Iterations) {
        let [first, limit, step] = [first, limit, step].map(|it| self.spell(it));
        self.invoke(Routine::Loop, &[&self.constant(names::AXES[*axis]), &first, &limit, &step]);
    }

    /// A wrong size is a type mismatch. The argument is a character, since flang converts the kinds
    /// of integers and logicals.
    pub(super) fn check_sizes(&mut self, symbols: &[SymbolId]) {
        let check = |&symbol: &SymbolId| {
            let symbol = &self.unit[symbol];
            let (inquiry, value) = match *symbol.ty.element() {
                Type::Integer { bytes, signed: true }
                | Type::Real { bytes }
                | Type::Complex { bytes }
                | Type::Logical { bytes } => ("kind", bytes.into()),
                _ if self.unit.host_text.predates_blocks => return None,
                ref element => ("storage_size", element.size(&self.unit.records)? * 8),
            };
            Some(format!("{} == {value}", self.intrinsic(inquiry, &symbol.name)))
        };
        let checks = Vec::from_iter(symbols.iter().filter_map(check));
        for checks in checks.chunks(CHECKS_PER_STATEMENT) {
            let kind = self.intrinsic("merge", &format!("1, 4, {}", checks.join(" .and. ")));
            let proof = self.intrinsic("achar", &format!("1, {kind}"));
            let mut check = self.aside(|this| this.call("rex_check", &[&proof]));
            check.pin(self.place.line);
            self.code.append(check);
        }
    }

    /// Spells the first calls as one, and counts them, if they pass an array's leading strides.
    pub(super) fn pass_strides(&mut self, calls: &[Call]) -> Option<usize> {
        let Call::Pass(Argument::Stride { symbol, .. }) = *calls.first()? else { return None };
        let is_next = |&(dimension, call): &(usize, &Call)| {
            *call == Call::Pass(Argument::Stride { symbol, dimension })
        };
        let count = calls.iter().enumerate().take_while(is_next).count();
        (count > 1 && !self.is_opaque(&self.variable(symbol))).then(|| {
            self.invoke(Routine::PassStrides, &[&self.unit[symbol].name, &format!("{count}_4")]);
            count
        })
    }

    pub(super) fn pass(&mut self, argument: Argument) {
        let name = |symbol: SymbolId| self.unit[symbol].name.as_str();
        let is_opaque = |symbol| self.is_opaque(&self.variable(symbol));
        let inquire = |intrinsic, symbol, dimension: usize| {
            self.intrinsic(intrinsic, &format!("{}, {}, 8", name(symbol), dimension + 1))
        };
        let (routine, arguments) = match argument {
            Argument::Variable { way: Way::Kept(keeping), .. } => names::kept(keeping),
            Argument::Variable { symbol, way, compact, apart } => {
                let is_pointer =
                    way == Way::Value && self.unit.holds_addresses(&self.unit[symbol].ty);
                let first =
                    if is_pointer { rex_abi::named::way::POINTER_VALUE } else { names::way(way) };
                let ways = [first].into_iter().chain(names::assumptions(compact, apart));
                let (ways, variable) = (self.sum(ways), self.variable(symbol));
                if way == Way::Copy || way.keeps() {
                    return self.pass_whole(&ways, &variable);
                }
                (Routine::Pass, format!("{ways}, {}", self.start(&variable)))
            }
            Argument::Lower { symbol, dimension } => {
                (Routine::PassInteger, inquire("lbound", symbol, dimension))
            }
            Argument::Extent { symbol, .. } if self.unit[symbol].attributes.any_rank => {
                (Routine::PassInteger, self.intrinsic("size", &format!("{}, kind=8", name(symbol))))
            }
            Argument::Extent { symbol, dimension } if is_opaque(symbol) => {
                (Routine::PassInteger, inquire("size", symbol, dimension))
            }
            Argument::Stride { symbol, dimension } if is_opaque(symbol) => {
                let arguments = format!("{}, {}_4, {}", name(symbol), dimension + 1, self.layout());
                let mut stride = format!("{}({arguments})", self.runtime("rex_stride"));
                if self.unit[symbol].attributes.polymorphic {
                    // gfortran 12 crashes on `storage_size` of such an array.
                    let bytes = self.intrinsic("size", &self.start(&self.variable(symbol)));
                    stride += &format!(" * {bytes}");
                }
                (Routine::PassInteger, stride)
            }
            Argument::Extent { symbol, dimension } => {
                (Routine::PassExtent, format!("{}, {}", name(symbol), dimension + 1))
            }
            Argument::Stride { symbol, dimension } => {
                (Routine::PassStride, format!("{}, {}", name(symbol), dimension + 1))
            }
            Argument::Length(symbol) if self.unit[symbol].ty.rank() > 0 => {
                (Routine::PassInteger, self.intrinsic("storage_size", name(symbol)) + " / 8")
            }
            Argument::Length(symbol) => (Routine::PassLength, name(symbol).to_owned()),
            Argument::Supplied(it) => (Routine::Pass, self.constant(names::supplied(it))),
        };
        self.invoke(routine, &[&arguments]);
    }

    /// For a way that needs all the bytes of an item.
    pub(super) fn pass_whole(&mut self, way: &str, item: &Expr) {
        if self.is_opaque(item) {
            self.require_contiguous(item);
        }
        self.invoke(Routine::Pass, &[way, &self.whole(item)]);
    }
}
