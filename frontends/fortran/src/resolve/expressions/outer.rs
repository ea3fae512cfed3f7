//! The variables that a called procedure uses from outside itself, which its caller hands to it.
//!
//! A region's host code has them by their own names, by a `use` statement, or from a *locator*: see
//! [`rex_ir::Whereabouts`].

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Standard};
use rex_ir::{Expr, Home, Import, Located, Locator, Span, Stmt, SymbolId, Type, visit};

use super::Typer;
use super::commons::make_resident;
use super::frame::FrameKind;
use crate::ast::{Name, ProgramUnit, UnitKind};
use crate::error::{Result, unsupported};
use crate::resolve::names::{EntityId, ScopeId};

/// The longest name that Fortran allows.
const MAX_NAME: usize = 63;

/// What the labels of a module's locators start with. Names are in lower case, so none holds these words.
fn label_prefix(module: &ProgramUnit) -> Option<String> {
    match &module.kind {
        UnitKind::Module => Some(format!("rex_at_{}_MOD_", module.name.key)),
        UnitKind::Submodule { ancestor, .. } => {
            Some(format!("rex_at_{}_SUB_{}_MOD_", ancestor.key, module.name.key))
        }
        _ => None,
    }
}

impl<'p> Typer<'p> {
    /// The actual argument for such a variable.
    pub(super) fn handed_over(&mut self, entity: EntityId, span: Span) -> Result<Expr> {
        let name = Name::new(self.names[entity].name.text(), span);
        let symbol = match self.frame.kind {
            FrameKind::Region(host) if !self.frame.symbols.contains_key(&entity) => {
                self.named_by_host(host, entity, &name)?
            }
            _ => self.variable(entity, &name)?,
        };
        // The region's own view of the block may lack the directive.
        if self.keep_common(entity) {
            make_resident(&mut self.unit.symbols[symbol.index()]);
        }
        self.frame.reached.entry(symbol).or_default().insert(span);
        Ok(self.reference(symbol, span))
    }

    /// Spares those that a construct does not itself name from its `default` clause.
    pub fn share_handed_over(&mut self, directive: &mut Directive<Expr>, body: &[Stmt]) {
        let default = directive.clause(ClauseKind::Default).filter(|it| !it.has(Keyword::Shared));
        let default = default.filter(|_| directive.standard() == Standard::OpenMp);
        let Some(span) = default.map(|it| it.span) else { return };
        let listed = directive.clauses.iter().filter(|it| it.kind != ClauseKind::Map);
        let mut named =
            BTreeSet::from_iter(listed.flat_map(|it| it.items()).filter_map(Expr::root));
        let mut handed = BTreeSet::new();
        let mut sort = |part: &Expr| {
            let Some(symbol) = part.as_variable() else { return };
            match self.frame.reached.get(&symbol).is_some_and(|it| it.contains(&part.span)) {
                true => handed.insert(symbol),
                false => named.insert(symbol),
            };
        };
        visit::each_stmt(body, &mut |stmt| {
            stmt.exprs().into_iter().for_each(|it| visit::each_expr(it, &mut sort));
        });
        self.list_unseen(directive, ClauseKind::Shared, &handed - &named, span);
    }

    /// Gives a directive a clause that the host compiler does not see.
    pub(super) fn list_unseen(
        &mut self,
        directive: &mut Directive<Expr>,
        kind: ClauseKind,
        symbols: BTreeSet<SymbolId>,
        span: Span,
    ) {
        let main =
            Vec::from_iter(symbols.iter().map(|it| Argument::Item(self.reference(*it, span))));
        if !main.is_empty() {
            let arguments = Arguments { main, ..Arguments::default() };
            directive.clauses.push(Clause { kind, span, arguments });
        }
        self.unit.unlisted.extend(symbols);
    }

    fn named_by_host(&mut self, host: ScopeId, entity: EntityId, name: &Name) -> Result<SymbolId> {
        for entity in self.common_counterpart(host, entity).into_iter().chain([entity]) {
            let own_name = Name::new(self.names[entity].name.text(), name.span);
            if self.names.lookup(host, &own_name).is_ok_and(|found| found.contains(&entity)) {
                return self.variable(entity, &own_name);
            }
        }
        let home = self.names[entity].scope;
        let owner = &self.names[home];
        let module =
            owner.unit.filter(|unit| unit.kind == UnitKind::Module && owner.exports(&name.key));
        // Any other module may be compiled after the region's, and may even use it.
        let is_earlier =
            !self.names.chain(host).contains(&home) && self.names.behind(host).contains(&home);
        let Some(module) = module.filter(|_| is_earlier) else {
            return self.located(host, entity, name);
        };
        let symbol = self.stand_in(host, entity, name, &module.name.key)?;
        let (module, name) = (module.name.key.clone(), name.key.clone());
        self.unit.imports.push(Import { symbol, module, name });
        Ok(symbol)
    }

    /// A variable of a module or common block, for a region that need not be able to name or `use` it.
    fn located(&mut self, host: ScopeId, entity: EntityId, name: &Name) -> Result<SymbolId> {
        let refuse = |this: &Self, why: &str, help: &str| {
            let message = format!("this call uses the variable `{name}`, {why}");
            let error = unsupported(name.span, message).help(help);
            error.label(this.names[entity].name.span, "declared here")
        };
        let owner = &self.names[self.names[entity].scope];
        let (file, module) = (owner.file, owner.unit.and_then(|it| Some((it, label_prefix(it)?))));
        let (home, owner) = match (self.common_part(entity), module) {
            (Some(part), _) => (Home::Common(part.clone()), part.block.name),
            (None, Some((module, prefix))) => {
                let file = (file != self.file).then(|| self.program.path(file).to_owned());
                (Home::Module { label: prefix + &name.key, file }, module.name.key.clone())
            }
            (None, None) => {
                let why = "which cannot be named where the region stands";
                return Err(refuse(
                    self,
                    why,
                    "pass it as an argument, or make it a module variable",
                ));
            }
        };
        let symbol = self.stand_in(host, entity, name, &owner)?;
        let own = &mut self.unit.symbols[symbol.index()];
        let is_open =
            matches!(own.ty.element(), Type::Character { length } if length.constant().is_none());
        if is_open || (own.attributes.polymorphic && own.ty.rank() > 0) {
            let why = "which the region cannot name, and which has no constant size";
            return Err(refuse(self, why, "make it public, and `use` its module here"));
        }
        // Its locator stops the program unless it is.
        if let Type::Array(array) = &mut own.ty {
            array.contiguous = true;
        }
        self.unit.unlisted.insert(symbol);
        self.unit.whereabouts.located.push(Located { symbol, home });
        Ok(symbol)
    }

    /// The variable under a name that nothing else has in the region's host code.
    fn stand_in(
        &mut self,
        host: ScopeId,
        entity: EntityId,
        name: &Name,
        owner: &str,
    ) -> Result<SymbolId> {
        let mut local = Name::new(&format!("{}_of_{owner}", name.text()), name.span);
        let unit = &self.unit;
        let is_taken =
            self.frame.symbols.values().any(|it| unit[*it].name.eq_ignore_ascii_case(&local.key));
        // Without blocks, all the regions of a procedure declare theirs side by side.
        if is_taken
            || unit.host_text.predates_blocks
            || local.key.len() > MAX_NAME
            || self.names.lookup(host, &local).is_ok_and(|found| !found.is_empty())
        {
            let number = unit.imports.len() + unit.whereabouts.located.len();
            local = Name::new(&format!("rex_import_{number}"), name.span);
        }
        self.variable(entity, &local)
    }

    /// Adds the locators that any region of the program needs of a module, and gives its scope if
    /// there are any.
    pub fn add_locators(&mut self, module: &'p ProgramUnit) -> Result<Option<ScopeId>> {
        let Some(prefix) = label_prefix(module) else { return Ok(None) };
        let mut labels = self.program.located(&prefix);
        labels.extend(self.unit.whereabouts.located.iter().filter_map(|it| match &it.home {
            Home::Module { label, file: None } if label.starts_with(&prefix) => Some(label.clone()),
            _ => None,
        }));
        if labels.is_empty() {
            return Ok(None);
        }
        let scope = self.names.global_scope(self.file, module)?;
        for label in labels {
            // Another module of this name may be the one that has it.
            let Some(entity) = self.names.own_object(scope, &label[prefix.len()..]) else {
                continue;
            };
            let symbol = self.inquire(scope, |this| this.describe(entity))?.symbol;
            let place = self.registration(scope, symbol.span)?;
            let symbol = self.unit.add_symbol(symbol);
            self.unit.whereabouts.locators.push(Locator { label, symbol, scope: place });
        }
        Ok(Some(scope))
    }
}
