//! A kernel's parameters and geometry in Fortran.

use rex_ir::plan::{AXES, Capture, Count, Kernel, Parameter, Passing};
use rex_ir::{Expr, Import, Mold, Stmt, StmtKind, SymbolId, Type, visit};

use super::Printer;
use super::scope::Local;
use crate::host::Site;
use crate::host::code::Code;
use crate::host::names::{self, identity};

/// Keeps a statement well within the limit on continuation lines.
const CHECKS_PER_STATEMENT: usize = 24;

fn variable_of(parameter: &Parameter) -> Option<SymbolId> {
    match parameter {
        Parameter::Variable(symbol)
        | Parameter::PresentCopy(symbol)
        | Parameter::Length(symbol)
        | Parameter::Lower { symbol, .. }
        | Parameter::Extent { symbol, .. }
        | Parameter::Stride { symbol, .. } => Some(*symbol),
        Parameter::DeviceNumber
        | Parameter::Room
        | Parameter::Origin { .. }
        | Parameter::Scratch(_) => None,
    }
}

impl Printer<'_> {
    /// Makes the module variables that only the kernel's callees can name known to `body`.
    pub(super) fn importing(&mut self, kernel: Option<&Kernel>, body: impl FnOnce(&mut Self)) {
        let captures = kernel.map_or(&[][..], |kernel| &kernel.captures);
        let has_block = self.import(&Vec::from_iter(captures.iter().map(|it| it.symbol)));
        self.with_molds(captures, body);
        if has_block {
            self.code.close("end block");
        }
    }

    /// Makes the molds among a kernel's variables, which last as long as `body`.
    fn with_molds(&mut self, captures: &[Capture], body: impl FnOnce(&mut Self)) {
        let unit = self.unit;
        let is_used = |mold: &&Mold| captures.iter().any(|it| it.symbol == mold.symbol);
        let molds = Vec::from_iter(unit.molds.iter().filter(is_used));
        if molds.is_empty() {
            return body(self);
        }
        let saved = if unit.host_text.predates_blocks { ", save" } else { "" };
        let local = |mold: &&Mold| Local {
            name: unit[mold.symbol].name.clone(),
            ty: format!("integer(1), allocatable{saved}"),
            shape: "(:)".into(),
            initial: String::new(),
        };
        self.begin_locals(&Vec::from_iter(molds.iter().map(local)));
        for mold in molds {
            let names = [mold.symbol, mold.of].map(|it| unit[it].name.as_str());
            self.if_exists(&self.variable(mold.of), None, |this| this.call("rex_mold", &names));
        }
        body(self);
        self.end_locals();
    }

    /// Makes any such variables among `symbols` known, and says whether that opened a `block`.
    pub(super) fn import(&mut self, symbols: &[SymbolId]) -> bool {
        let imports = self.unit.imports.iter().filter(|it| symbols.contains(&it.symbol));
        let line = |it: &Import| {
            format!("use {}, only: {} => {}", it.module, self.unit[it.symbol].name, it.name)
        };
        let lines: Vec<_> = imports.map(line).collect();
        if lines.is_empty() || self.unit.host_text.predates_blocks {
            self.needs.get_mut().imports.extend(lines);
            return false;
        }
        // Beside the user's own `use` of the module, a new name would take the old one away.
        self.has_block = true;
        self.code.open("block");
        lines.into_iter().for_each(|line| self.code.line(line));
        true
    }

    /// Declares the function that gives the kernel's identity, and gives its name.
    fn declare(&mut self, kernel: &Kernel) -> String {
        let (name, interface) = (self.fresh("kernel"), self.runtime("rex_kernel"));
        let label = self.literal(&identity(&kernel.name));
        let declaration = format!("procedure({interface}), bind(c, name={label}) :: {name}");
        self.needs.get_mut().declarations.line(declaration);
        name
    }

    pub(super) fn launch(&mut self, kernel: &Kernel, site: &Site) {
        self.check_sizes(kernel, site);
        let prints = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Print(_));
        let procedures = self.unit.procedures.iter().map(|procedure| &procedure.body);
        if procedures.chain([&kernel.body]).any(|body| visit::any_stmt(body, &prints)) {
            self.call("rex_prints", &[]);
        }
        for group in kernel.parameters.chunk_by(|a, b| variable_of(a) == variable_of(b)) {
            let pass = |this: &mut Self| group.iter().for_each(|it| this.parameter(kernel, it));
            match group.first().and_then(variable_of) {
                Some(symbol) => {
                    let otherwise =
                        format!("call {}({})", self.runtime("rex_pass_nothing"), group.len());
                    self.if_exists(&self.variable(symbol), Some(&otherwise), pass);
                }
                None => pass(self),
            }
        }
        let geometry = &kernel.geometry;
        for (procedure, count) in
            [("rex_teams", &geometry.teams), ("rex_threads", &geometry.threads)]
        {
            if let Count::Given(count) = count {
                self.call_with(procedure, count);
            }
        }
        if let Some(limit) = &geometry.thread_limit {
            self.call_with("rex_thread_limit", limit);
        }
        for (procedure, condition) in
            [("rex_teams", &geometry.teams_if), ("rex_threads", &geometry.parallel_if)]
        {
            let Some(condition) = condition else { continue };
            let procedure = self.runtime(procedure);
            self.code.line(format!("if (.not. ({})) call {procedure}(1)", self.spell(condition)));
        }
        for (axis, loops) in AXES.iter().zip(&geometry.axes) {
            for control in loops {
                let [first, limit, step] =
                    [&control.first, &control.limit, &control.step].map(|it| self.spell(it));
                self.call("rex_loop", &[&self.runtime(axis), &first, &limit, &step]);
            }
        }
        let identity = self.declare(kernel);
        self.call("rex_launch", &[&format!("{identity}()")]);
    }

    /// Makes the file fail to compile, on a type mismatch, unless each variable's elements have the
    /// size that the kernel assumes. The argument is a character, since flang converts the kinds of
    /// integers and logicals.
    fn check_sizes(&mut self, kernel: &Kernel, site: &Site) {
        let mut checks = Vec::new();
        for capture in &kernel.captures {
            let symbol = &self.unit[capture.symbol];
            let element = symbol.ty.element();
            let is_fixed = !symbol.attributes.polymorphic
                && !matches!(element, Type::Character { .. })
                && !names::is_constant(self.unit, capture.symbol);
            let (inquiry, value) = match *element {
                Type::Integer { bytes, .. }
                | Type::Real { bytes }
                | Type::Complex { bytes }
                | Type::Logical { bytes } => ("kind", Some(bytes.into())),
                _ if self.unit.host_text.predates_blocks => continue,
                _ => ("storage_size", element.size(&self.unit.records).map(|bytes| bytes * 8)),
            };
            if let Some(value) = value.filter(|_| is_fixed) {
                checks.push(format!("{} == {value}", self.intrinsic(inquiry, &symbol.name)));
            }
        }
        for checks in checks.chunks(CHECKS_PER_STATEMENT) {
            let kind = self.intrinsic("merge", &format!("1, 4, {}", checks.join(" .and. ")));
            let proof = self.intrinsic("achar", &format!("1, {kind}"));
            let mut check = Code::default();
            check.line(format!("call {}({proof})", self.runtime("rex_check")));
            check.pin(site.line);
            self.code.append(check);
        }
    }

    fn parameter(&mut self, kernel: &Kernel, parameter: &Parameter) {
        match parameter {
            Parameter::Variable(symbol) => {
                let way = match names::passing(kernel, *symbol) {
                    Passing::Value => "rex_value",
                    Passing::ValueUnlessPresent => "rex_current_value",
                    Passing::Mapped | Passing::BoundsOnly => "rex_mapped",
                    Passing::Translated => "rex_mapped_pointer",
                    Passing::DeviceAddress => "rex_address",
                    Passing::Copied => "rex_copy",
                };
                let is_compact =
                    kernel.captures.iter().any(|it| it.symbol == *symbol && it.compact);
                let ways: Vec<_> =
                    [way].into_iter().chain(is_compact.then_some("rex_compact")).collect();
                self.pass(&ways, &self.variable(*symbol));
            }
            Parameter::PresentCopy(symbol) => {
                self.pass(&["rex_present_copy"], &self.variable(*symbol))
            }
            Parameter::Length(symbol) => self.call("rex_pass_length", &[&self.unit[*symbol].name]),
            Parameter::Lower { symbol, dimension } => {
                let lower = self.inquire("lbound", *symbol, *dimension);
                self.call("rex_pass_integer", &[&lower]);
            }
            Parameter::Extent { symbol, dimension } if self.is_opaque(&self.variable(*symbol)) => {
                let extent = self.inquire("size", *symbol, *dimension);
                self.call("rex_pass_integer", &[&extent]);
            }
            Parameter::Stride { symbol, dimension } if self.is_opaque(&self.variable(*symbol)) => {
                let (name, layout) = (&self.unit[*symbol].name, self.layout());
                let stride = format!(
                    "{}({name}, {}_4, {layout})",
                    self.runtime("rex_stride"),
                    dimension + 1
                );
                self.call("rex_pass_integer", &[&stride]);
            }
            Parameter::Extent { symbol, dimension } => {
                self.call(
                    "rex_pass_extent",
                    &[&self.unit[*symbol].name, &(dimension + 1).to_string()],
                );
            }
            Parameter::Stride { symbol, dimension } => {
                self.call(
                    "rex_pass_stride",
                    &[&self.unit[*symbol].name, &(dimension + 1).to_string()],
                );
            }
            Parameter::Origin { axis } => self.supply(&format!("rex_origin_{}", AXES[*axis])),
            Parameter::Room => self.supply("rex_room"),
            Parameter::DeviceNumber => self.supply("rex_device_number"),
            Parameter::Scratch(items) => {
                for item in items {
                    self.if_exists(item, None, |this| this.pass(&["rex_partial"], item));
                }
                self.supply("rex_scratch");
            }
        }
    }

    /// A parameter whose value the runtime knows.
    fn supply(&mut self, way: &str) {
        self.call("rex_pass", &[&self.runtime(way)]);
    }

    fn pass(&mut self, ways: &[&str], item: &Expr) {
        let takes_bytes = ways.iter().any(|way| ["rex_copy", "rex_partial"].contains(way));
        if self.is_opaque(item) && takes_bytes {
            self.require_contiguous(item);
        }
        let argument = if takes_bytes { self.whole(item) } else { self.start(item) };
        self.call("rex_pass", &[&self.flags(ways.iter().copied()), &argument]);
    }

    fn inquire(&mut self, intrinsic: &'static str, symbol: SymbolId, dimension: usize) -> String {
        self.intrinsic(intrinsic, &format!("{}, {}, 8", self.unit[symbol].name, dimension + 1))
    }
}
