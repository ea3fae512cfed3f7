//! Declarative directives.

use std::collections::{BTreeMap, HashSet};

use rex_ir::omp::{ClauseKind, Directive, Keyword, Leaf, Position, syntax};
use rex_ir::{Code, Diagnostic, Expr, Mapper, MapperId, Reducer, Stmt, StmtKind};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::Context;
use crate::device::constructs::clauses::Side;
use crate::device::{Builder, Outcome, Owner, Scope};
use crate::sites::Site;

#[derive(Default)]
pub struct Declared {
    /// The `declare target` variables, and whether each is in a `link` clause.
    pub targets: BTreeMap<DeclId, bool>,
    /// Those with `device_type(host)`.
    pub host_only: HashSet<DeclId>,
    pub thread_private: HashSet<DeclId>,
    /// What is exported only because it is `declare target`.
    pub exported: HashSet<DeclId>,
    /// With the tokens in which each is visible.
    mappers: Vec<(MapperId, Tokens)>,
}

impl<'a> Builder<'a> {
    pub fn declarative_directives(&mut self) {
        let mut blocks: Vec<&Site> = Vec::new();
        for site in self.sites.iter().filter(|site| site.error.is_none()) {
            let directive = &site.directive;
            let outcome = match directive.leaves[..] {
                [Leaf::DeclareTarget] => self.declare_target(site, &mut blocks),
                [Leaf::DeclareMapper] => self.mapper(site),
                [Leaf::Requires] => self.requires(site),
                [Leaf::Threadprivate] => {
                    let listed =
                        directive.arguments.items().filter_map(|it| self.item_root(site, it));
                    self.declared.thread_private.extend(Vec::from_iter(listed));
                    Ok(())
                }
                [Leaf::DeclareVariant] if directive.position == Position::Begin => {
                    let message = "rex cannot translate `begin declare variant`";
                    let error = Diagnostic::error(Code::Unsupported, site.span, message);
                    Err(error.help("give the variant a name of its own, and use `declare variant`"))
                }
                _ => Ok(()),
            };
            self.diagnostics.extend(outcome.err());
        }
        let message = "this `declare target` has no `end declare target`";
        self.diagnostics.extend(
            blocks.iter().map(|site| Diagnostic::error(Code::Structure, site.span, message)),
        );
    }

    fn remove(&mut self, site: &Site) {
        if !self.unit.removed.contains(&site.span) {
            self.unit.removed.push(site.span);
        }
    }

    fn declare_target(&mut self, site: &'a Site, blocks: &mut Vec<&'a Site>) -> Outcome<()> {
        let (ast, directive) = (self.ast, &site.directive);
        self.remove(site);
        if directive.position == Position::End {
            let message = "this `end declare target` closes nothing";
            let begin = blocks
                .pop()
                .ok_or_else(|| Diagnostic::error(Code::Structure, site.span, message))?;
            let inside = |&node: &NodeId| {
                (begin.tokens.end..site.tokens.start).contains(&ast[node].tokens.start)
            };
            for node in ast.outer_declarations().into_iter().filter(inside) {
                let methods = ast
                    .layout(ast[node].ty)
                    .filter(|_| ast.declares(node) == Some(DeclKind::Record));
                let methods = methods.into_iter().flat_map(|layout| layout.methods.iter().copied());
                ast[node]
                    .decl
                    .into_iter()
                    .chain(methods)
                    .for_each(|decl| self.add_target(begin, decl, false));
            }
            return Ok(());
        }
        let own = directive.arguments.items().map(|item| (item, false));
        let listed = directive
            .clauses
            .iter()
            .flat_map(|it| it.items().map(|item| (item, it.kind == ClauseKind::Link)));
        let items: Vec<(&syntax::Expr, bool)> = own.chain(listed).collect();
        if items.is_empty() {
            blocks.push(site);
        }
        if let Some(local) = directive.clause(ClauseKind::Local) {
            return Err(Diagnostic::error(
                Code::Unsupported,
                local.span,
                "rex cannot translate `local`",
            )
            .help("use `enter`"));
        }
        for (item, link) in items {
            let found = self
                .item_root(site, item)
                .map_or_else(|| self.functions_named(&item.text), |it| vec![it]);
            if found.iter().any(|&it| ast[it].kind.is_variable() && !ast[it].is_static) {
                let message = format!("`{}` does not have static storage", item.text);
                return Err(Diagnostic::error(Code::Clause, item.span, message));
            }
            found.into_iter().for_each(|decl| self.add_target(site, decl, link));
        }
        Ok(())
    }

    /// A function needs no mark: it goes to the device when device code calls it.
    fn add_target(&mut self, site: &Site, decl: DeclId, link: bool) {
        if site.directive.clause(ClauseKind::DeviceType).is_some_and(|it| it.has(Keyword::Host)) {
            self.declared.host_only.insert(decl);
            return;
        }
        // Every file that calls an inline function has its definition.
        let is_inline =
            |&node: &NodeId| self.ast[node].tokens.clone().any(|at| self.text.is(at, "inline"));
        if self.options.export_declared && !self.ast[decl].nodes.iter().any(is_inline) {
            self.declared.exported.insert(decl);
        }
        if self.ast[decl].kind == DeclKind::Variable
            && !self.is_constant(decl)
            && !self.is_table(decl)
        {
            self.declared.targets.entry(decl).or_insert(link);
        }
    }

    fn requires(&mut self, site: &Site) -> Outcome<()> {
        let resolved = self.resolve(site, &site.directive, Side::Host)?;
        self.unit.requires.push(resolved);
        // The default order of atomics matters to host code too.
        let mut kept = site.directive.clone();
        kept.clauses.retain(|clause| clause.kind == ClauseKind::AtomicDefaultMemOrder);
        match kept.clauses.len() {
            0 => self.remove(site),
            all if all == site.directive.clauses.len() => {}
            _ => self.replace_directive(site, &kept),
        }
        Ok(())
    }

    /// From a directive to the end of its block, or else of the file.
    fn visibility(&self, site: &Site) -> Tokens {
        let path = self.ast.path_to(site.tokens.start);
        let block = path.into_iter().rfind(|&node| self.ast[node].kind == NodeKind::Compound);
        site.tokens.start..block.map_or(usize::MAX, |block| self.ast[block].tokens.end)
    }

    /// The variables that the declaration around a probe's expression declares.
    fn probe_variables(&self, at: usize) -> Vec<DeclId> {
        let ast = self.ast;
        let declaration =
            self.path_to(at).into_iter().rfind(|&it| ast.declares(it) == Some(DeclKind::Typedef));
        let children = declaration.into_iter().flat_map(|node| &ast[node].children);
        children
            .filter(|&&it| ast.declares(it) == Some(DeclKind::Parameter))
            .filter_map(|&it| ast[it].decl)
            .collect()
    }

    fn mapper(&mut self, site: &Site) -> Outcome<()> {
        self.remove(site);
        self.check_parsed(&site.tokens)?;
        let variable = self.probe_variables(site.tokens.start).first().copied();
        let record = variable.and_then(|variable| match self.ast[self.ast[variable].ty].shape {
            Shape::Record(record) => self.record(record),
            _ => None,
        });
        let (Some(variable), Some(record), Some(declared)) =
            (variable, record, site.directive.declared_mapper())
        else {
            return Err(Diagnostic::error(
                Code::Clause,
                site.span,
                "a mapper needs a struct, union or class",
            ));
        };
        let (name, visible) = (declared.name.map(String::from), self.visibility(site));
        let is_twin = |(id, other): &(MapperId, Tokens)| {
            other.end == visible.end
                && self.unit[*id].name == name
                && self.unit[*id].record == record
        };
        if let Some((twin, _)) = self.declared.mappers.iter().find(|it| is_twin(it)) {
            let error =
                Diagnostic::error(Code::Clause, site.span, "this scope already has this mapper");
            return Err(error.label(self.unit[*twin].directive.span, "declared here"));
        }
        let mapper = Mapper {
            name,
            record,
            variable: self.symbol(variable),
            directive: self.resolve(site, &site.directive, Side::Host)?,
            mappers: self.mappers_at(site.tokens.start),
        };
        let id = self.unit.add_mapper(mapper);
        self.declared.mappers.push((id, visible));
        Ok(())
    }

    pub fn mappers_at(&self, at: usize) -> Vec<MapperId> {
        self.declared
            .mappers
            .iter()
            .filter(|(_, visible)| visible.contains(&at))
            .map(|it| it.0)
            .collect()
    }

    /// Adds the user-defined reductions that a directive of device code uses.
    pub fn reducers(&mut self, site: &Site, directive: &Directive<Expr>) -> Outcome<()> {
        for clause in &directive.clauses {
            let Some(operator) = clause.arguments.operator() else { continue };
            let visible = self.sites_in(&(0..site.tokens.start)).iter().rev().filter(|other| {
                other.directive.leaves == [Leaf::DeclareReduction]
                    && other
                        .directive
                        .declared_reduction()
                        .is_some_and(|it| it.identifier == operator)
                    && self.visibility(other).contains(&site.tokens.start)
            });
            for declaration in Vec::from_iter(visible) {
                for item in clause.items() {
                    self.reducer(declaration, item, site)?;
                }
            }
        }
        Ok(())
    }

    fn reducer(&mut self, declaration: &Site, item: &Expr, user: &Site) -> Outcome<()> {
        let Some(declared) = declaration.directive.declared_reduction() else { return Ok(()) };
        let (name, wanted) =
            (declared.identifier.name(self.unit.language).to_string(), item.ty.element());
        self.check_parsed(&declaration.tokens)?;
        let home = self.sites_in(&self.scope.tokens).first().unwrap_or(user);
        for written in &declared.types {
            let code =
                |code: &syntax::Expr| self.probe(declaration, &format!("{written}:{}", code.text));
            let (Some(combiner), initializer) =
                (code(declared.combiner), declared.initializer.and_then(code))
            else {
                continue;
            };
            let at = self.ast[combiner].tokens.start;
            let [omp_in, omp_out, omp_priv, omp_orig, ..] = self.probe_variables(at)[..] else {
                continue;
            };
            let ty = self.ty(self.ast[omp_in].ty);
            let is_known = |it: &Reducer| it.name == name && it.ty == ty && it.scope == user.span;
            if ty != *wanted || self.unit.reducers.iter().any(is_known) {
                continue;
            }
            let (reducer, scope) =
                self.within(Scope::new(Owner::Procedure, declaration.tokens.clone()), |this| {
                    Ok(Reducer {
                        name: name.clone(),
                        ty,
                        scope: user.span,
                        omp_in: this.device_symbol(omp_in, at)?,
                        omp_out: this.device_symbol(omp_out, at)?,
                        combiner: this.code(Some(combiner), home)?,
                        omp_priv: this.device_symbol(omp_priv, at)?,
                        omp_orig: this.device_symbol(omp_orig, at)?,
                        initializer: this.code(initializer, home)?,
                        macros: Vec::new(),
                    })
                });
            self.unit.add_reducer(Reducer { macros: scope.macros, ..reducer? });
        }
        Ok(())
    }

    fn code(&mut self, expression: Option<NodeId>, home: &Site) -> Outcome<Vec<Stmt>> {
        let Some(node) = expression else { return Ok(Vec::new()) };
        let mut draft = Draft::new(self.balanced(node));
        self.scan(node, &mut draft)?;
        self.note_uses(node, Context::TESTED, &mut draft);
        if self.instance.is_some() {
            self.substitute(home, &mut draft)?;
        }
        let mut fragment = self.finish(draft)?;
        fragment.text.push(";");
        Ok(vec![Stmt::new(StmtKind::Text(fragment), self.span(node))])
    }
}
