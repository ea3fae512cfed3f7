//! Device constructs in templates, which have a region for each instantiation.

use rex_ir::omp::Leaf;
use rex_ir::{DormantRegion, Region, TemplateArgument, TemplateParameter};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::queries::spelling::declarator;
use crate::device::{Builder, Outcome};
use crate::sites::{Site, Syntax, governs, parameter_key};

impl<'a> Builder<'a> {
    /// The nodes that hold a token, which are an instantiation's own while it is being built.
    pub fn path_to(&self, at: usize) -> Vec<NodeId> {
        let ast = self.ast;
        let inner =
            self.instance.map_or(Vec::new(), |it| ast.path_from(ast.body(it).as_slice(), at));
        let start_of_body = |node: NodeId| ast.body(node).map(|body| ast[body].tokens.start);
        let is_outer = |&node: &NodeId| {
            start_of_body(node) != self.instance.and_then(start_of_body)
                || !(ast[node].kind == NodeKind::Lambda || ast[node].kind == NodeKind::Declaration)
        };
        let path = ast.path_to(at).into_iter();
        match inner.is_empty() {
            true => path.collect(),
            false => path.take_while(is_outer).chain(self.instance).chain(inner).collect(),
        }
    }

    pub fn instances(
        &mut self,
        site: &'a Site,
        directive: &'a Syntax,
        procedure: &str,
    ) -> Outcome<Vec<Region>> {
        let (ast, extent) = (self.ast, self.extent(site));
        let holds_site = |&definition: &NodeId| {
            ast.body(definition).is_some_and(|body| ast[body].tokens.contains(&site.tokens.start))
        };
        let pattern = self.function_at(site.tokens.start);
        let functions = ast.decls.iter().filter(|it| it.kind.is_function() && it.pattern.is_some());
        let definitions = functions.filter_map(|it| it.definition).filter(holds_site);
        let mut regions: Vec<Region> = Vec::new();
        for definition in definitions.filter(|&it| Some(it) != pattern) {
            self.instance = Some(definition);
            let region = self.instance_region(site, directive, procedure, &regions);
            self.instance = None;
            regions.extend(region?);
        }
        if regions.is_empty() {
            self.check_parsed(&extent)?;
            let (governs, parameters) = (governs(directive), site.parameters.clone());
            self.unit.dormant.push(DormantRegion { directive: site.span, governs, parameters });
            let inner = self.sites_in(&extent).iter().skip(1).map(|inner| inner.span);
            self.unit.removed.extend(inner.filter(|_| directive.has_leaf(Leaf::Target)));
        }
        Ok(regions)
    }

    /// An instantiation has an empty block in the place of a branch that `if constexpr` discards.
    pub fn is_discarded(&self, statement: NodeId) -> bool {
        let node = &self.ast[statement];
        let is_written = node.tokens.len() == 2 && self.text.is(node.tokens.start, "{");
        self.cxx && node.kind == NodeKind::Compound && node.children.is_empty() && !is_written
    }

    /// Leaves out the branches of a template that none of its instantiations has. What they name
    /// may not be on the device.
    pub fn drop_discarded(&self, instances: &[NodeId], draft: &mut Draft) {
        let ast = self.ast;
        let choices = instances
            .iter()
            .flat_map(|&it| ast.descendants(it))
            .filter(|&it| ast[it].kind == NodeKind::If);
        let (discarded, kept): (Vec<NodeId>, _) =
            choices.flat_map(|it| &ast[it].children).partition(|&&it| self.is_discarded(it));
        for branch in discarded {
            if kept.iter().all(|&it: &NodeId| ast[it].tokens.start != ast[branch].tokens.start) {
                draft.edits.replace(
                    self.statement_tokens(branch),
                    "{ __trap(); /* Never instantiated. */ }",
                );
            }
        }
    }

    /// `None` if `if constexpr` discards the construct, or if it is `known` already.
    fn instance_region(
        &mut self,
        site: &'a Site,
        directive: &'a Syntax,
        procedure: &str,
        known: &[Region],
    ) -> Outcome<Option<Region>> {
        if self.probe_statement(site).is_none() || self.in_template(site.tokens.start) {
            return Ok(None);
        }
        let arguments = site.parameters.iter().map(|it| Ok((it.clone(), self.argument(site, it)?)));
        let template_arguments: Vec<_> = arguments.collect::<Outcome<_>>()?;
        if known.iter().any(|region| region.template_arguments == template_arguments) {
            return Ok(None);
        }
        Ok(Some(Region { template_arguments, ..self.region(site, directive, procedure)? }))
    }

    /// The typedef by which a probe names the argument of a type parameter.
    pub fn type_argument(&self, site: &Site, parameter: &TemplateParameter) -> Option<DeclId> {
        let ast = self.ast;
        let inside = site.probes.get(&parameter_key(parameter))?.start + 2;
        let is_typedef = |&node: &NodeId| ast.declares(node) == Some(DeclKind::Typedef);
        ast[self.path_to(inside).into_iter().rfind(is_typedef)?].decl
    }

    pub fn value_argument(&self, site: &Site, parameter: &TemplateParameter) -> Option<i128> {
        self.probe(site, &parameter_key(parameter)).and_then(|it| self.ast[it].value)
    }

    /// Declares `name` with the whole type of a template argument.
    pub fn argument_declarator(&mut self, ty: TypeId, name: &str, at: usize) -> Outcome<String> {
        self.spelling(ty, at)?;
        let referent = self.ast.referent(ty);
        let spelling = self.spell(referent, true);
        let sign = if self.ast[ty].is_rvalue { "&&" } else { "&" };
        Ok(match (referent == ty, spelling.after.starts_with('[')) {
            (true, _) => declarator(&spelling, name),
            (false, false) => declarator(&spelling, &format!("{sign}{name}")),
            (false, true) => declarator(&spelling, &format!("({sign}{name})")),
        })
    }

    /// A whole type in a form that can stand wherever one word can.
    pub fn type_operand(&mut self, ty: TypeId, at: usize) -> Outcome<String> {
        let name = self.argument_declarator(ty, "", at)?;
        let name = name.trim_end();
        Ok(if name.contains([' ', '*', '&']) { format!("rex::Same<{name}>") } else { name.into() })
    }

    fn argument(
        &mut self,
        site: &Site,
        parameter: &TemplateParameter,
    ) -> Outcome<TemplateArgument> {
        let (ast, name) = (self.ast, &parameter.name);
        let refusal = |what: &str| {
            let message = format!("rex cannot translate this construct where `{name}` is {what}");
            self.unsupported(site.tokens.start, message)
        };
        if !parameter.is_type {
            let value = self.value_argument(site, parameter);
            return value.map(TemplateArgument::Integer).ok_or_else(|| refusal("not an integer"));
        }
        let typedef =
            &ast[self.type_argument(site, parameter).ok_or_else(|| refusal("unknown"))?];
        if let Some(closure) = self.closure(typedef.ty) {
            let index = self.host_lambda(closure)?;
            let around = self.at_lambda(closure, |this, home| {
                let parameters = home
                    .into_iter()
                    .flat_map(|home| home.parameters.iter().map(move |it| (home, it)));
                parameters.map(|(home, it)| this.argument(home, it)).collect::<Outcome<_>>()
            })?;
            return Ok(TemplateArgument::Lambda(index, around));
        }
        match self.hidden_part(typedef.ty) {
            Some(hidden) => Err(refusal("a local or unnamed type")
                .label(self.decl_span(hidden), "this type")
                .help("declare the type at file scope")),
            None => {
                Ok(TemplateArgument::Type(typedef.spelling.replace("(anonymous namespace)::", "")))
            }
        }
    }

    /// The part of a type that has no name at the end of the file.
    pub fn hidden_part(&self, ty: TypeId) -> Option<DeclId> {
        let ast = self.ast;
        match ast[ty].shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
                self.hidden_part(inner)
            }
            Shape::Record(decl) | Shape::Enum(decl)
                if ast.is_local(decl) || self.is_closure(decl) =>
            {
                Some(decl)
            }
            _ => ast.layout(ty)?.template_arguments.iter().find_map(|&it| self.hidden_part(it)),
        }
    }

    /// Declares the template parameters that a region's text names.
    pub fn bind_template_arguments(&mut self, site: &Site) -> Outcome<()> {
        let (ast, at) = (self.ast, site.tokens.start);
        let Some(function) = self.instance.and_then(|node| ast[node].decl) else { return Ok(()) };
        for parameter in &site.parameters {
            let name = &parameter.name;
            // The probe names each once by itself.
            if self.scope.tokens.clone().filter(|&at| self.text.is(at, name)).count() < 2 {
                continue;
            }
            let value = self.probe(site, &parameter_key(parameter)).map(|node| &ast[node]);
            let text = match (self.type_argument(site, parameter), value) {
                (Some(typedef), _) if self.spelling(ast[typedef].ty, at).is_err() => {
                    self.scope.host_types.push(name.clone());
                    continue;
                }
                (Some(typedef), _) if parameter.is_type => {
                    format!("typedef {};", self.argument_declarator(ast[typedef].ty, name, at)?)
                }
                (_, Some(node)) => {
                    let literal = self.integer_literal(node.value.unwrap_or_default(), node.ty);
                    let declared = declarator(&self.spelling(node.ty, at)?, name);
                    self.declare_constant(&declared, &literal, function);
                    continue;
                }
                _ => continue,
            };
            self.declare_in_region(text, function);
        }
        Ok(())
    }

    /// The instantiation that holds a lambda, and the probe of its template's parameters.
    pub fn home_of(&self, closure: DeclId) -> Option<(NodeId, &'a Site)> {
        let ast = self.ast;
        let function = ast.ancestors(closure).filter(|&it| ast[it].kind.is_function()).last()?;
        let definition = ast[function].definition.filter(|_| ast[function].pattern.is_some())?;
        let first = ast[ast.body(definition)?].tokens.start + 1;
        Some((definition, self.templates.iter().find(|site| site.tokens.start == first)?))
    }

    /// Runs `build` in the instantiation that holds a lambda, if one does.
    pub fn at_lambda<T>(
        &mut self,
        closure: DeclId,
        build: impl FnOnce(&mut Self, Option<&'a Site>) -> T,
    ) -> T {
        let (home, outer) = (self.home_of(closure), self.instance);
        self.instance = home.map(|home| home.0).or(outer);
        let built = build(self, home.map(|home| home.1));
        self.instance = outer;
        built
    }

    /// Writes a template's arguments in the place of its parameters, in text that moves out of it.
    pub fn substitute(&mut self, home: &Site, draft: &mut Draft) -> Outcome<()> {
        for parameter in &home.parameters {
            let is_member = |at: usize| [".", "->", "::"].iter().any(|it| self.text.is(at - 1, it));
            let mentions: Vec<usize> = draft
                .tokens
                .clone()
                .filter(|&at| self.text.is(at, &parameter.name) && !is_member(at))
                .collect();
            let Some(&at) = mentions.first() else { continue };
            let value = self.probe(home, &parameter_key(parameter)).map(|node| &self.ast[node]);
            let text = match (
                self.type_argument(home, parameter),
                value.and_then(|it| Some((it.value?, it.ty))),
            ) {
                (Some(typedef), _) if parameter.is_type => {
                    self.type_operand(self.ast[typedef].ty, at)?
                }
                (_, Some((value, ty))) => self.typed_literal(value, ty, at)?,
                _ => {
                    return Err(
                        self.unsupported_lambda(at, "names a template parameter of this kind")
                    );
                }
            };
            mentions.into_iter().for_each(|at| draft.edits.replace(at..at + 1, text.clone()));
        }
        Ok(())
    }
}
