//! The parameters of the templates around a place, by which instantiations are told apart.
//!
//! An `auto` parameter `p` counts as a type parameter that is named `decltype(p)`.

use rex_ir::TemplateParameter;

use super::Tree;
use crate::ast::{Ast, DeclId, DeclKind, Node, NodeId, NodeKind};
use crate::preprocess::lexer::Token;
use crate::sites::{Parameters, Probed, Site, concerns_device, parameter_key};

/// The parameters to probe: for each directive that may be a device construct or be outlined from
/// a device function, and for each function with a lambda.
pub fn template_parameters(ast: &Ast, probed: &Probed) -> Parameters {
    let named_around = |at| -> Vec<TemplateParameter> {
        around(ast, &probed.tokens, at).flat_map(|it| named(ast, &probed.tokens, it)).collect()
    };
    let starts_region = |node: NodeId| {
        let is_it =
            |site: &Site| site.tokens.start == ast[node].tokens.start && site.directive.computes();
        ast[node].kind == NodeKind::If && probed.sites.iter().any(is_it)
    };
    let is_outermost = |site: &Site| !ast.path_to(site.tokens.start).into_iter().any(starts_region);
    let of_site = |site: &Site| {
        let parameters = named_around(site.tokens.start);
        let is_wanted =
            parameters.is_empty() || concerns_device(&site.directive) || is_outermost(site);
        if is_wanted { parameters } else { Vec::new() }
    };
    let of_lambda = |lambda: &Node| {
        let is_function = |&node: &NodeId| ast.declares(node).is_some_and(DeclKind::is_function);
        let function = ast.path_to(lambda.tokens.start).into_iter().find(is_function)?;
        let brace = ast[ast.body(function)?].tokens.start;
        let parameters = named_around(brace);
        let written = || probed.tokens[..=brace].iter().filter(|it| !it.synthetic).count();
        (!parameters.is_empty()).then(|| (written(), parameters))
    };
    // A lambda can reach a region only if the file has one.
    let has_regions = probed.sites.iter().any(|site| site.directive.computes());
    let lambdas = ast.nodes.iter().filter(|node| has_regions && node.kind == NodeKind::Lambda);
    Parameters {
        of_sites: probed.sites.iter().map(of_site).collect(),
        of_functions: lambdas.filter_map(of_lambda).collect(),
    }
}

fn is_parameter(ast: &Ast, tokens: &[Token], node: NodeId) -> bool {
    use DeclKind::{Parameter, TemplateParameter, TypeParameter, ValueParameter};
    match ast.declares(node) {
        Some(Parameter) => {
            tokens[ast[node].tokens.clone()]
                .iter()
                .take_while(|it| !it.is("="))
                .any(|it| it.is("auto"))
                && !tokens[ast[node].tokens.start].synthetic
        }
        // Clang names the one that it makes for an `auto` parameter `p:auto`.
        Some(TypeParameter | ValueParameter | TemplateParameter) => {
            ast[node].decl.is_some_and(|it| !ast[it].name.contains(':'))
        }
        _ => false,
    }
}

fn around(ast: &Ast, tokens: &[Token], at: usize) -> impl Iterator<Item = NodeId> {
    let owners = ast.path_to(at).into_iter().filter(|&node| ast[node].kind != NodeKind::Compound);
    let children = owners.flat_map(|node| ast[node].children.iter().copied());
    children.filter(|&child| is_parameter(ast, tokens, child))
}

fn named(ast: &Ast, tokens: &[Token], parameter: NodeId) -> Vec<TemplateParameter> {
    let Some(decl) = ast[parameter].decl.map(|it| &ast[it]) else { return Vec::new() };
    let own = TemplateParameter {
        name: decl.name.clone(),
        is_type: decl.kind != DeclKind::ValueParameter,
    };
    let its_type = TemplateParameter { name: format!("decltype({})", decl.name), is_type: true };
    let words = || tokens[ast[parameter].tokens.clone()].iter().take_while(|it| !it.is("="));
    let (is_auto, is_pack) = (words().any(|it| it.is("auto")), words().any(|it| it.is("...")));
    match decl.kind {
        _ if decl.name.is_empty() => Vec::new(),
        DeclKind::TemplateParameter => Vec::new(),
        DeclKind::Parameter if is_pack => vec![TemplateParameter::pack(&its_type.name, true)],
        DeclKind::ValueParameter if is_pack && is_auto => {
            vec![
                TemplateParameter::pack(&own.name, false),
                TemplateParameter::pack(&its_type.name, true),
            ]
        }
        _ if is_pack => vec![TemplateParameter::pack(&own.name, own.is_type)],
        DeclKind::Parameter => vec![its_type],
        DeclKind::ValueParameter if is_auto => vec![own, its_type],
        _ => vec![own],
    }
}

impl<'a> Tree<'a> {
    pub fn is_generic_lambda(&self, node: NodeId) -> bool {
        let ast = self.ast;
        ast[node].kind == NodeKind::Lambda
            && ast[node].children.iter().any(|&child| is_parameter(ast, self.text.tokens, child))
    }

    fn in_function_template(&self, at: usize) -> bool {
        let ast = self.ast;
        let is_template = |decl: DeclId| {
            matches!(ast[decl].kind, DeclKind::FunctionTemplate | DeclKind::ClassTemplate)
        };
        let function = self.function_at(at).and_then(|node| ast[node].decl);
        function.is_some_and(|function| ast.ancestors(function).chain([function]).any(is_template))
    }

    /// Whether a token is in a template, and not in the instantiation that is being built.
    pub fn in_template(&self, at: usize) -> bool {
        self.in_function_template(at) || self.in_generic_lambda(at)
    }

    pub fn in_generic_lambda(&self, at: usize) -> bool {
        self.path_to(at).into_iter().any(|node| self.is_generic_lambda(node))
    }

    /// The kind of template around a construct, if the host could not tell its instantiations apart.
    pub fn unsupported_template(&self, site: &Site) -> Option<&'static str> {
        let (ast, tokens, at) = (self.ast, self.text.tokens, site.tokens.start);
        let path = ast.path_to(at);
        let lambdas = path.iter().filter(|&&node| self.is_generic_lambda(node)).count();
        let is_hidden = |parameter: NodeId| {
            let name = |node: NodeId| {
                ast[node]
                    .decl
                    .filter(|_| ast[node].kind == NodeKind::Declaration)
                    .map(|it| &ast[it].name)
            };
            let is_between =
                |node: NodeId| (ast[parameter].tokens.end..at).contains(&ast[node].tokens.start);
            ast.declares(parameter) == Some(DeclKind::Parameter)
                && path
                    .iter()
                    .flat_map(|&node| &ast[node].children)
                    .flat_map(|&child| {
                        [child].into_iter().chain(ast[child].children.iter().copied())
                    })
                    .any(|node| is_between(node) && name(node) == name(parameter))
        };
        if lambdas > 1 || (lambdas == 1 && self.in_function_template(at)) {
            Some("a generic lambda inside another template")
        } else if around(ast, tokens, at)
            .any(|it| ast.declares(it) == Some(DeclKind::TemplateParameter))
        {
            Some("a template whose parameter is a template")
        } else if around(ast, tokens, at).any(is_hidden) {
            Some("a scope that hides an `auto` parameter")
        } else {
            (self.in_template(at) && site.parameters.is_empty())
                .then_some("a template whose parameters have no names")
        }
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

    /// The instantiation that holds a lambda, and the probe of its template's parameters.
    pub fn home_of(&self, closure: DeclId) -> Option<(NodeId, &'a Site)> {
        let ast = self.ast;
        let function = ast.ancestors(closure).filter(|&it| ast[it].kind.is_function()).last()?;
        let definition = ast[function].definition.filter(|_| ast[function].pattern.is_some())?;
        let first = ast[ast.body(definition)?].tokens.start + 1;
        Some((definition, self.templates.iter().find(|site| site.tokens.start == first)?))
    }
}
