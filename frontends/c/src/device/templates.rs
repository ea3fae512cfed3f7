//! Device constructs in templates, which have a region for each instantiation.

use rex_ir::omp::Leaf;
use rex_ir::{DormantRegion, Region, TemplateArgument, TemplateParameter};

use super::types::declarator;
use super::{Builder, Outcome};
use crate::ast::{Ast, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::sites::{Probed, Site, Syntax, concerns_device, governs, parameter_key};

/// The named parameters of the templates around each directive that may be a device construct.
pub fn template_parameters(ast: &Ast, probed: &Probed) -> Vec<Vec<TemplateParameter>> {
    let parameter = |node: NodeId| {
        let decl = &ast[ast[node].decl?];
        let is_pack = probed.tokens.get(decl.at?.checked_sub(1)?)?.is("...");
        let is_type = decl.kind == DeclKind::TypeParameter;
        (!decl.name.is_empty() && !is_pack && decl.kind != DeclKind::TemplateParameter)
            .then(|| TemplateParameter { name: decl.name.clone(), is_type })
    };
    let of_site = |site: &Site| match concerns_device(&site.directive) {
        true => parameters_around(ast, site.tokens.start).filter_map(parameter).collect(),
        false => Vec::new(),
    };
    probed.sites.iter().map(of_site).collect()
}

fn parameters_around(ast: &Ast, at: usize) -> impl Iterator<Item = NodeId> {
    use DeclKind::{TemplateParameter, TypeParameter, ValueParameter};
    let children = ast.path_to(at).into_iter().flat_map(|node| ast[node].children.iter().copied());
    children.filter(|&child| {
        matches!(ast.declares(child), Some(TypeParameter | ValueParameter | TemplateParameter))
    })
}

impl<'a> Builder<'a> {
    /// The nodes that hold a token, which are an instantiation's own while it is being built.
    pub(super) fn path_to(&self, at: usize) -> Vec<NodeId> {
        let ast = self.ast;
        let inner =
            self.instance.map_or(Vec::new(), |it| ast.path_from(ast.body(it).as_slice(), at));
        let is_outer = |&node: &NodeId| !ast.declares(node).is_some_and(DeclKind::is_function);
        let path = ast.path_to(at).into_iter();
        match inner.is_empty() {
            true => path.collect(),
            false => path.take_while(is_outer).chain(self.instance).chain(inner).collect(),
        }
    }

    /// The kind of template around a construct, if the host could not tell its instantiations apart.
    pub(super) fn unsupported_template(&self, site: &Site) -> Option<&'static str> {
        let (ast, at) = (self.ast, site.tokens.start);
        let path = ast.path_to(at);
        let is_generic = |&child: &NodeId| match ast.declares(child) {
            Some(DeclKind::Parameter) => {
                ast[child].tokens.clone().any(|at| self.text.is(at, "auto"))
            }
            _ => false,
        };
        let is_template_lambda = |&node: &NodeId| {
            let first = ast[node].tokens.start;
            ast[node].kind == NodeKind::Lambda
                && parameters_around(ast, at).any(|it| ast[it].tokens.start > first)
        };
        let is_special = |node: NodeId| {
            ast.declares(node) == Some(DeclKind::TemplateParameter)
                || ast[node].tokens.clone().take(3).any(|at| self.text.is(at, "..."))
        };
        if path.iter().flat_map(|&node| &ast[node].children).any(is_generic)
            || path.iter().any(is_template_lambda)
        {
            Some("a generic lambda, or a function with an `auto` parameter")
        } else if parameters_around(ast, at).any(is_special) {
            Some("a template whose parameter is a pack or a template")
        } else {
            (self.in_template(at) && site.parameters.is_empty())
                .then_some("a template whose parameters have no names")
        }
    }

    pub(super) fn instances(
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
    fn type_argument(&self, site: &Site, parameter: &TemplateParameter) -> Option<DeclId> {
        let ast = self.ast;
        let inside = site.probes.get(&parameter_key(parameter))?.start + 2;
        let is_typedef = |&node: &NodeId| ast.declares(node) == Some(DeclKind::Typedef);
        ast[self.path_to(inside).into_iter().rfind(is_typedef)?].decl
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
            let value = self.probe(site, &parameter_key(parameter)).and_then(|it| ast[it].value);
            return value.map(TemplateArgument::Integer).ok_or_else(|| refusal("not an integer"));
        }
        let typedef =
            &ast[self.type_argument(site, parameter).ok_or_else(|| refusal("unknown"))?];
        if let Some(closure) = self.closure(typedef.ty) {
            return self.host_lambda(closure).map(TemplateArgument::Lambda);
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
    fn hidden_part(&self, ty: TypeId) -> Option<DeclId> {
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
    pub(super) fn bind_template_arguments(&mut self, site: &Site) -> Outcome<()> {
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
                (Some(typedef), _) if parameter.is_type => {
                    let ty = ast[typedef].ty;
                    self.spelling(ty, at)?;
                    let sign = if ast.referent(ty) == ty { "" } else { "&" };
                    let spelling = self.spell(ast.referent(ty), true);
                    format!("typedef {};", declarator(&spelling, &format!("{sign}{name}")))
                }
                (_, Some(node)) => {
                    let literal = self.integer_literal(node.value.unwrap_or_default(), node.ty);
                    let declared = declarator(&self.spelling(node.ty, at)?, name);
                    format!("constexpr {declared} = {literal};")
                }
                _ => continue,
            };
            self.declare_in_region(text, function);
        }
        Ok(())
    }
}
