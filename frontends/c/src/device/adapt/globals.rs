//! Variables with a device copy, and what other files' device code needs from this one.

use std::collections::HashSet;

use rex_ir::omp::Leaf;
use rex_ir::{
    Access, Code, Declaration, Diagnostic, Expr, ExprKind, Global, GlobalScope, ImplicitGlobal,
    Linkage, Pieces, Span, Storage,
};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::device::{Builder, Outcome, Owner, Scope};
use crate::library;
use crate::sites::{self, Site};

/// The size from which comparing a variable at each launch is worth a warning.
const LARGE_BYTES: u64 = 256 << 10;

impl Builder<'_> {
    /// Builds what the program needs whether or not a region of this file does.
    pub fn exports(&mut self) {
        let ast = self.ast;
        let mut wanted: Vec<DeclId> = self.declared.targets.keys().copied().collect();
        let outer = ast.outer_declarations().into_iter().filter_map(|node| ast[node].decl);
        wanted.extend(outer.filter(|&decl| self.is_root(decl)));
        for decl in wanted {
            let at = ast[decl].at.unwrap_or_default();
            // Its error is reported, and stops no other export.
            let _ = match ast[decl].kind {
                DeclKind::Variable if self.is_defined(decl) => {
                    self.attempt(at, |this| this.global(decl, at))
                }
                kind if kind.is_function()
                    && ast[decl].definition.is_some()
                    && self.is_linkable(decl) =>
                {
                    self.attempt(at, |this| this.need_callee(decl, at, &mut Draft::default()))
                }
                _ => Ok(()),
            };
        }
    }

    /// Clang does not count C's tentative definitions.
    fn is_defined(&self, variable: DeclId) -> bool {
        let ast = self.ast;
        let is_extern =
            |node: NodeId| ast[node].tokens.clone().any(|at| self.text.is(at, "extern"));
        let is_tentative =
            |&node: &NodeId| !is_extern(node) && self.function_at(ast[node].tokens.start).is_none();
        ast[variable].definition.is_some()
            || (!self.cxx && ast[variable].nodes.iter().any(is_tentative))
    }

    /// Gives a variable its device copy. `at` is where that is needed.
    pub fn global(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let symbol = self.device_symbol(decl, at)?;
        if matches!(self.unit[symbol].storage, Storage::Global(_)) {
            return Ok(());
        }
        if !variable.external && ast.is_local(decl) {
            let message =
                format!("rex can give `{}` a device copy only at file scope", variable.name);
            return Err(self
                .unsupported(at, message)
                .help("move it to file scope, in `declare target`"));
        }
        let link = self.declared.targets.get(&decl).copied();
        let is_implicit = link.is_none() && !ast[variable.ty].is_const;
        let name =
            rex_ir::identifier(self.device_word(&self.unit[symbol].name).trim_start_matches("::"));
        let file = self.sources.get(self.unit.file);
        let (linkage, device_name) = match (variable.external, self.is_defined(decl)) {
            (true, true) => (Linkage::Exported, name),
            (true, false) => (Linkage::Imported, name),
            (false, _) => (Linkage::Internal, format!("{name}_{}", self.file_tag())),
        };
        if self.unit.global_scopes.is_empty() && linkage != Linkage::Imported {
            let end = Span::new(self.unit.file, file.text.len()..file.text.len());
            self.unit.global_scopes.push(GlobalScope { at: end, needs_contains: false });
        }
        let (link, scope) = (link.unwrap_or(false), (linkage != Linkage::Imported).then_some(0));
        let id = self.unit.add_global(Global {
            symbol,
            device_name,
            linkage,
            link,
            initializer: None,
            starts_as_on_host: false,
            scope,
            named_by: None,
        });
        self.unit.symbols[symbol.index()].storage = Storage::Global(id);
        if is_implicit {
            self.needs.implicit.insert(decl, id);
            self.warn_of_large_copy(decl, at);
        }
        if let Some((node, value)) = self.initialized(decl).filter(|_| !link) {
            let is_fixed =
                ast[variable.ty].is_const && ast[ast.element(variable.ty)].shape.is_arithmetic();
            match is_fixed && self.is_computed(value) {
                true => self.unit.globals[id.index()].starts_as_on_host = true,
                false => {
                    self.unit.globals[id.index()].initializer =
                        Some(self.static_value(node, value)?)
                }
            }
        }
        Ok(())
    }

    /// Whether C++ computes an initial value only when the program runs.
    pub fn is_computed(&self, value: NodeId) -> bool {
        let ast = self.ast;
        let says = |decl: DeclId, word| {
            let mut nodes = ast.patterns(decl).flat_map(|it| &ast[it].nodes);
            nodes.any(|&node| ast[node].tokens.clone().any(|at| self.text.is(at, word)))
        };
        let is_run = |decl: DeclId| match ast[decl].at {
            None => library::routine(&ast[decl].name).is_some(),
            Some(_) => {
                self.is_written(decl) && !says(decl, "constexpr") && !self.is_defaulted(decl)
            }
        };
        let is_late = |node: NodeId| match (ast[node].kind, ast[node].decl) {
            (NodeKind::Call, Some(callee)) => is_run(callee),
            (NodeKind::Name, Some(decl)) if ast[decl].kind == DeclKind::Variable => {
                ast[decl].at.is_some()
                    && ast[ast[decl].ty].shape.is_arithmetic()
                    && !ast.holds_pointers(ast[value].ty)
                    && !self.is_constant(decl)
                    && !says(decl, "constexpr")
            }
            _ => false,
        };
        self.cxx && ast.descendants(value).any(is_late)
    }

    /// The device has no static variable whose first value is computed. Where that value is always
    /// the same, each call computes its own.
    pub fn compute_static(&self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<()> {
        let (ast, tokens) = (self.ast, &self.ast[id].tokens);
        let Some(value) =
            self.initializer(id).filter(|&it| ast[decl].is_static && self.is_computed(it))
        else {
            return Ok(());
        };
        let is_fixed = |it: DeclId| ast[it].is_static && ast[ast[it].ty].is_const;
        let is_steady = |node: NodeId| match ast[node].decl {
            Some(it) if ast[it].kind.is_function() => self.is_library(it),
            _ => uses::named(ast, node).is_none_or(|it| is_fixed(it) || self.is_constant(it)),
        };
        let function = self.function_at(tokens.start);
        let returns_reference = function
            .and_then(|it| ast[it].decl)
            .is_some_and(|it| ast.reference_result(it).is_some());
        let is_array = ast.element(ast[decl].ty) != ast[decl].ty;
        let is_address = |it: &Tokens| {
            self.text.is(it.start - 1, "&") || (is_array && !self.text.is(it.end, "["))
        };
        let mut names = function
            .into_iter()
            .flat_map(|it| ast.descendants(it))
            .filter(|&it| ast[it].kind == NodeKind::Name);
        let escapes = returns_reference
            || names.any(|it| ast[it].decl == Some(decl) && is_address(&ast[it].tokens));
        let keyword = tokens.clone().find(|&at| self.text.is(at, "static"));
        match keyword
            .filter(|_| is_fixed(decl) && !escapes && ast.descendants(value).all(is_steady))
        {
            Some(at) => draft.edits.replace(at..at + 1, ""),
            None => {
                let message = format!(
                    "the device cannot compute the first value of the static `{}`",
                    ast[decl].name
                );
                return Err(self
                    .unsupported(tokens.start, message)
                    .help("move it to file scope, as a constant"));
            }
        }
        Ok(())
    }

    /// Fails for a static variable of a function whose text the device has more than once.
    pub fn check_static(&self, decl: DeclId, at: usize) -> Outcome<()> {
        let ast = self.ast;
        let is_in_many_files = |function: DeclId| {
            let is_inline = |&node: &NodeId| {
                let end = ast.body(node).map_or(ast[node].tokens.end, |it| ast[it].tokens.start);
                (ast[node].tokens.start..end).any(|at| self.text.is(at, "inline"))
            };
            let is_shared = ast[function].pattern.is_some()
                || ast.is_member(function)
                || ast[function].nodes.iter().any(is_inline);
            let is_in_header = self.decl_span(decl).file != self.unit.file;
            self.cxx
                && ast[function].kind.is_function()
                && ast[function].external
                && is_shared
                && is_in_header
        };
        let changes = ast[decl].is_static && !ast[ast[decl].ty].is_const;
        if changes && (self.scope.captures.is_some() || ast.ancestors(decl).any(is_in_many_files)) {
            let message =
                format!("the device would have more than one static `{}`", ast[decl].name);
            return Err(self
                .unsupported(at, message)
                .help("move it to file scope, in `declare target`"));
        }
        Ok(())
    }

    /// What tells this file's own names from those of other files.
    pub fn file_tag(&self) -> String {
        blake3::hash(self.sources.get(self.unit.file).name.as_bytes()).to_hex()[..8].into()
    }

    fn warn_of_large_copy(&mut self, decl: DeclId, at: usize) {
        if self.size_and_alignment(self.ast[decl].ty).0 > LARGE_BYTES {
            let message = format!(
                "each launch checks all of `{}` for changes, as it is not `declare target`",
                self.ast[decl].name
            );
            let warning = Diagnostic::warning(Code::Trap, self.text.span(&(at..at + 1)), message)
                .help("to save that time, declare it so, and move it with `target update`");
            self.diagnostics.push(warning);
        }
    }

    /// Lists the variables without `declare target`, once all device code is known.
    pub fn note_implicit_globals(&mut self) {
        let ast = self.ast;
        if self.needs.implicit.is_empty() {
            return;
        }
        let functions = self.procedures.keys().chain(&self.needs.on_device);
        let is_kernel = |it: &&Site| {
            sites::variants(&it.directive)
                .chain([&it.directive])
                .any(|it| it.has_leaf(Leaf::Target))
        };
        let regions = self.sites.iter().filter(is_kernel).filter_map(|it| self.probe_statement(it));
        let regions = regions.filter_map(|(probe, _)| ast[probe].children.get(2).copied());
        let code = functions.filter_map(|&it| ast[it].definition).chain(regions);
        let uses = code.flat_map(|node| uses::find(ast, self.cxx, node, Context::TESTED));
        let written: HashSet<_> =
            uses.filter(|it| it.access > Access::Read).map(|it| it.decl).collect();
        let listed = self.needs.implicit.iter();
        self.unit.implicit_globals = listed
            .map(|(decl, &global)| ImplicitGlobal { global, is_written: written.contains(decl) })
            .collect();
    }

    fn static_value(&mut self, declaration: NodeId, value: NodeId) -> Outcome<Expr> {
        self.check_parsed(&self.ast[declaration].tokens)?;
        let scope = Scope::new(Owner::Procedure, self.ast[value].tokens.clone());
        let (text, scope) =
            self.within(scope, |this| this.initial_text(declaration, value, Context::ESCAPES));
        let (text, span) = (text?, self.span(value));
        let is_renamed = |it: &rex_ir::Use| match self.unit[it.symbol].storage {
            Storage::Global(id) => self.unit[id].link || self.unit[id].linkage == Linkage::Internal,
            _ => true,
        };
        let ast = self.ast;
        let is_reference = ast.referent(ast[declaration].ty) != ast[declaration].ty;
        if is_reference
            || self.is_computed(value)
            || !text.calls.is_empty()
            || text.uses.iter().any(is_renamed)
        {
            let message = "rex cannot compute this initial value for the device";
            return Err(Diagnostic::error(Code::Unsupported, span, message)
                .help("assign it in a `target` region"));
        }
        if !scope.macros.is_empty() {
            self.unit.declarations.push(Declaration {
                text: Pieces::default(),
                span,
                macros: scope.macros,
            });
        }
        Ok(Expr::new(ExprKind::from(text), self.ty(self.ast[declaration].ty), span))
    }
}
