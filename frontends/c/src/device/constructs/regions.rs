//! The directives of host code, and the regions among them.

use rex_ir::omp::{self, Clause, ClauseKind, Leaf, Place, Role};
use rex_ir::{Code, Diagnostic, RefusedRegion, Region};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens, Unary};
use crate::device::constructs::clauses::Side;
use crate::device::{Builder, Outcome, Owner, Scope};
use crate::sites::{Site, Syntax};

/// A construct that the walk over the file is inside.
struct Open<'a> {
    directive: &'a Syntax,
    tokens: Tokens,
}

impl<'a> Builder<'a> {
    pub fn host_directives(&mut self) {
        let mut open: Vec<Open<'a>> = Vec::new();
        let mut regions = Vec::new();
        let mut errors: Vec<(usize, Diagnostic)> = Vec::new();
        for site in self.sites {
            open.retain(|outer| outer.tokens.contains(&site.tokens.start));
            let leaves: Vec<Leaf> =
                open.iter().flat_map(|outer| outer.directive.leaves.clone()).collect();
            let place = if leaves.contains(&Leaf::Target) { Place::Device } else { Place::Host };
            let directive = match self.choose_for_host(site, place, &leaves) {
                Ok(Some(directive)) => directive,
                Ok(None) => continue,
                Err(error) => {
                    errors.push((site.tokens.start, error));
                    continue;
                }
            };
            let tokens = self.extent(site);
            errors.extend(
                self.check_in_place(site, directive, &open).err().map(|it| (tokens.start, it)),
            );
            if directive.is_device_construct() && place == Place::Host {
                regions.push((site, directive));
            }
            if crate::sites::governs(directive) {
                open.push(Open { directive, tokens });
            }
        }
        for (site, directive) in regions {
            let covered = if directive.has_leaf(Leaf::Target) {
                self.extent(site)
            } else {
                site.tokens.clone()
            };
            let known =
                errors.iter().find(|(at, _)| covered.contains(at)).map(|(_, error)| error.clone());
            self.add_region(site, directive, known);
        }
        self.diagnostics.extend(errors.into_iter().map(|(_, error)| error));
        for unread in self.unread.iter().filter(|unread| unread.is_device_construct) {
            self.unit.refused.push(RefusedRegion {
                procedure: self.host_name(unread.at),
                construct: Leaf::Target.name(self.unit.language).into(),
                span: unread.span,
                reason: unread.error.message.clone(),
            });
        }
    }

    /// The name of the function that holds a token, as an identifier even if it is an operator.
    fn host_name(&self, at: usize) -> String {
        let function = self.function_at(at).and_then(|node| self.ast[node].decl);
        let name = function.map_or("", |function| &self.ast[function].name);
        name.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
    }

    fn check_in_place(&self, site: &Site, directive: &Syntax, open: &[Open]) -> Outcome<()> {
        if site.error.is_some() || self.check_parsed(&site.tokens).is_err() {
            return Ok(());
        }
        // The body of a lambda is a function of its own.
        let path = self.ast.path_to(site.tokens.start);
        let lambda = path.into_iter().rfind(|&node| self.ast[node].kind == NodeKind::Lambda);
        let start = lambda.map_or(0, |lambda| self.ast[lambda].tokens.start);
        let near = open.iter().filter(|outer| outer.tokens.start >= start);
        let enclosing: Vec<&Syntax> = near.map(|outer| outer.directive).collect();
        omp::check_nesting(directive, &enclosing, self.unit.language).map_or(Ok(()), Err)?;
        self.check_structure(site, directive)
    }

    fn add_region(&mut self, site: &'a Site, directive: &'a Syntax, known: Option<Diagnostic>) {
        let procedure = self.host_name(site.tokens.start);
        let outcome = self.attempt(site.tokens.start, |this| {
            known.map_or(Ok(()), Err)?;
            this.check_home(site)?;
            match this.in_template(site.tokens.start) {
                true => this.instances(site, directive, &procedure),
                false => Ok(vec![this.region(site, directive, &procedure)?]),
            }
        });
        match outcome {
            Ok(regions) => self.unit.regions.extend(regions),
            Err(error) => self.unit.refused.push(RefusedRegion {
                procedure,
                construct: directive.name(self.unit.language),
                span: site.span,
                reason: error.message,
            }),
        }
    }

    fn check_home(&self, site: &Site) -> Outcome<()> {
        let is_repeated = self.sites.iter().filter(|other| other.span == site.span).count() > 1;
        let repeated = (is_repeated && self.in_template(site.tokens.start))
            .then_some("a template that the file includes twice");
        let Some(home) = repeated.or_else(|| self.unsupported_template(site)) else {
            return Ok(());
        };
        let message = format!("rex cannot translate a device construct in {home}");
        Err(Diagnostic::error(Code::Unsupported, site.span, message)
            .help("move it to a function of its own"))
    }

    pub fn region(
        &mut self,
        site: &'a Site,
        directive: &'a Syntax,
        procedure: &str,
    ) -> Outcome<Region> {
        let is_kernel = directive.has_leaf(Leaf::Target);
        let tokens = if is_kernel { self.extent(site) } else { site.tokens.clone() };
        self.check_parsed(&tokens)?;
        self.check_readable(&tokens)?;
        self.note_namesakes(site, directive)?;
        let mut listed = self.copied_variables(&tokens);
        listed.extend(self.addressed_constants(site).into_iter().filter(|_| is_kernel));
        let side = if is_kernel { Side::Either } else { Side::Host };
        let scope = Scope { listed, is_kernel, ..Scope::new(Owner::Region, tokens) };
        let (construct, scope) = self.within(scope, |this| {
            if is_kernel {
                this.bind_template_arguments(site)?;
                this.bind_inherited_types(site.tokens.start)?;
            }
            let construct = this.construct(site, directive, side)?;
            if is_kernel {
                this.open_namespaces(site.tokens.start);
            }
            Ok(construct)
        });
        let mut construct = construct?;
        self.map_members(site, &scope, &mut construct.directive)?;
        let mappers = self.mappers_at(site.tokens.start);
        let method = self.method_at(site.tokens.start);
        Ok(Region {
            latent: self.latent(site, &scope, &construct.directive),
            returns_scalars: false,
            has_constant_object: method.is_ok_and(|(method, _)| self.ast[method].is_const_method),
            procedure: procedure.into(),
            construct,
            mappers,
            template_arguments: Vec::new(),
            inherited: self.inherited(site, &scope),
            aliases: scope.aliases,
            macros: scope.macros,
            declarations: scope.declarations,
        })
    }

    /// The variables that clauses among some tokens make private copies of.
    pub fn copied_variables(&self, tokens: &Tokens) -> Vec<DeclId> {
        let mut found = Vec::new();
        for site in self.sites_in(tokens) {
            let copies =
                |clause: &&Clause<_>| !matches!(clause.kind, ClauseKind::Map | ClauseKind::Shared);
            for clause in site.directive.clauses.iter().filter(copies) {
                clause.resolve(&mut |expr, role| {
                    found.extend(self.item_root(site, expr).filter(|_| role == Role::Item));
                    Some(())
                });
            }
        }
        found
    }

    /// The host function's constants whose addresses a region takes. The device has no address for
    /// one that it repeats, so they travel as variables.
    fn addressed_constants(&self, site: &Site) -> Vec<DeclId> {
        let ast = self.ast;
        let body = self.probe_statement(site).and_then(|(probe, _)| self.governed(site, probe));
        let addresses = body.into_iter().flat_map(|it| ast.descendants(it));
        let addresses = addresses.filter(|&it| ast[it].kind == NodeKind::Unary(Unary::Address));
        let variables = addresses.flat_map(|it| ast.operands(it)).filter_map(|it| ast.variable(it));
        variables.filter(|&it| ast.is_local(it) && self.is_constant(it)).collect()
    }

    /// Clang has no node for a type that is named through `using typename Base::type;`.
    fn bind_inherited_types(&mut self, at: usize) -> Outcome<()> {
        let ast = self.ast;
        let Ok((_, class)) = self.method_at(at) else { return Ok(()) };
        let members =
            ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
        for &member in members.filter(|&&it| self.text.is(ast[it].tokens.start + 1, "typename")) {
            let name = self.text.tokens[ast[member].tokens.end - 1].text.clone();
            let is_named = self.scope.tokens.clone().any(|at| self.text.is(at, &name));
            if let Some(using) = ast[member]
                .decl
                .filter(|_| is_named && self.text.is(ast[member].tokens.start, "using"))
            {
                self.need(class, at)?;
                self.publish(using);
                self.declare_in_region(
                    format!("using {name} = {}::{name};", self.qualified_name(class)),
                    using,
                );
            }
        }
        Ok(())
    }

    /// A kernel stands at file scope, so it needs the names that its host function sees.
    pub fn open_namespaces(&mut self, at: usize) {
        let ast = self.ast;
        let Some((function, Some(decl))) = self.function_at(at).map(|node| (node, ast[node].decl))
        else {
            return;
        };
        let namespaces: Vec<DeclId> = ast
            .ancestors(decl)
            .filter(|&it| ast[it].kind == DeclKind::Namespace && !ast[it].name.is_empty())
            .collect();
        let mut path = Vec::new();
        for &namespace in namespaces.iter().rev() {
            path.push(ast[namespace].name.clone());
            let is_using = |&node: &NodeId| {
                self.using(node).is_some()
                    && self
                        .item_at(ast[node].tokens.start, false)
                        .is_some_and(|it| it.namespaces == path)
            };
            if self.needs.items.values().any(|item| item.namespaces.starts_with(&path))
                || ast.outer_declarations().iter().any(is_using)
            {
                self.declare_in_region(format!("using namespace {};", path.join("::")), namespace);
            }
        }
        for &node in ast.usings(function).iter().filter(|&&node| ast[node].tokens.start < at) {
            if let Some(using) = self.using(node).filter(|it| it.opens.is_none()) {
                self.declare_in_region(using.line, decl);
            }
        }
    }
}
