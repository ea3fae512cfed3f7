//! What kind of function a declaration is, and how other files know it.

use rex_ir::directives::{Leaf, Position};

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeId, Shape, Tokens, TypeId};
use crate::sites::Syntax;

impl Tree<'_> {
    /// Whether lowering can have a function as a [`Procedure`]. The rest of C++ stays text, in
    /// its class, template or namespace.
    pub fn is_procedure(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let may_leave = |namespace: DeclId| {
            let is_apart = |it: DeclId| {
                ast[it].parent == Some(namespace) || ast.is_local(it) || ast.is_member(it)
            };
            self.namesakes.of(&ast[function].name).all(is_apart)
        };
        let plain = ast[function].kind == DeclKind::Function
            && ast[function].pattern.is_none()
            && ast.ancestors(function).all(|outer| {
                ast[outer].kind == DeclKind::Linkage
                    || (ast[outer].kind == DeclKind::Namespace
                        && ast[outer].name.is_empty()
                        && may_leave(outer))
            });
        let stays_text = |&node: &NodeId| {
            let heading = self.heading_tokens(node);
            let in_class = ast
                .path_to(heading.start)
                .iter()
                .any(|&it| ast.declares(it).is_some_and(DeclKind::is_class));
            in_class
                || heading.into_iter().any(|at| {
                    ["constexpr", "=", "auto", "operator"].iter().any(|word| self.is(at, word))
                })
        };
        let is_cxx = self.cxx && (ast[function].definition.is_some() || self.is_mangled(function));
        plain && !(is_cxx && ast[function].nodes.iter().any(stays_text))
    }

    /// The `declare variant` directives of a function.
    pub fn variants_of(&self, function: DeclId) -> Vec<&Syntax> {
        let before = self.ast[function].nodes.iter().flat_map(|&node| {
            let start = self.ast[node].tokens.start;
            self.sites_in(&(start..start + 1))
        });
        before
            .map(|site| &site.directive)
            .filter(|it| it.leaves == [Leaf::DeclareVariant] && it.position == Position::Plain)
            .collect()
    }

    /// Those that a function's declaration or a lambda names.
    pub fn parameters_of(&self, function: NodeId) -> Vec<DeclId> {
        let (ast, children) = (self.ast, self.ast[function].children.iter());
        let parameters = children.filter(|it| ast.declares(**it) == Some(DeclKind::Parameter));
        parameters.filter_map(|it| ast[*it].decl).collect()
    }

    pub fn heading_tokens(&self, declaration: NodeId) -> Tokens {
        let tokens = &self.ast[declaration].tokens;
        tokens.start
            ..self.ast.body(declaration).map_or(tokens.end, |body| self.ast[body].tokens.start)
    }

    pub fn is_mangled(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let is_c = |node: NodeId| {
            ast.declares(node) == Some(DeclKind::Linkage)
                && self.is(ast[node].tokens.start + 1, "\"C\"")
        };
        let mut around = ast[function].at.into_iter().flat_map(|at| ast.path_to(at));
        self.cxx && !around.any(is_c)
    }

    /// Whether device code in one file can call a function's definition in another.
    pub fn is_linkable(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let is_plain = |it: DeclId| {
            ast[it].pattern.is_none()
                && !matches!(ast[it].kind, DeclKind::FunctionTemplate | DeclKind::ClassTemplate)
        };
        ast[function].external && ast.ancestors(function).chain([function]).all(is_plain)
    }

    /// Whether a function is `= default` or `= delete`.
    pub fn is_defaulted(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let mut nodes = ast.patterns(function).flat_map(|each| &ast[each].nodes);
        nodes.any(|&node| {
            let last = ast[node].tokens.end.saturating_sub(1);
            self.is(last, "delete") || self.is(last, "default")
        })
    }

    pub fn is_defined_elsewhere(&self, function: DeclId) -> bool {
        self.ast[function].definition.is_none()
            && self.is_linkable(function)
            && !self.ast[function].nodes.is_empty()
            && !self.is_defaulted(function)
    }

    /// The name by which files import and export it, which tells overloads apart.
    pub fn link_name(&self, function: DeclId) -> String {
        let ty = &self.ast[function].spelling;
        let parameters = &ty[ty.find('(').unwrap_or(0)..];
        self.ast.scoped_name(function) + parameters.split(" noexcept").next().unwrap_or(parameters)
    }

    /// Whether the user wrote a special member, which the compiler may also declare by itself.
    pub fn is_written(&self, method: DeclId) -> bool {
        self.ast.patterns(method).any(|each| !self.ast[each].nodes.is_empty())
    }

    pub fn is_constructor(&self, decl: DeclId) -> bool {
        let ast = self.ast;
        let is_own = |class: DeclId| ast[decl].name.split('<').next() == Some(&ast[class].name);
        ast[decl].kind.is_function()
            && ast[decl].parent.is_some_and(|it| ast[it].kind.is_class() && is_own(it))
    }

    /// Clang lists no templates among a class's methods.
    pub fn default_constructor_templates(&self, ty: TypeId) -> Vec<DeclId> {
        let ast = self.ast;
        let Shape::Record(class) = ast[ty].shape else { return Vec::new() };
        let definition = ast.patterns(class).last().and_then(|it| ast[it].definition);
        let members = definition.into_iter().flat_map(|node| &ast[node].children);
        let is_it = |&(node, decl): &(NodeId, DeclId)| {
            let is_parameter = |&child: &NodeId| ast.declares(child) == Some(DeclKind::Parameter);
            ast.declares(node) == Some(DeclKind::FunctionTemplate)
                && ast[decl].name.split('<').next() == Some(&ast[class].name)
                && ast[decl].definition.is_some()
                && (!ast[node].children.iter().any(is_parameter) || self.has_only_defaults(decl))
        };
        let members = members.filter_map(|&node| Some((node, ast[node].decl?)));
        members.filter(is_it).map(|(_, decl)| decl).collect()
    }

    /// Whether a constructor can be called with no arguments, as its first has a default.
    pub fn has_only_defaults(&self, constructor: DeclId) -> bool {
        let ast = self.ast;
        let nodes = ast.patterns(constructor).flat_map(|each| &ast[each].nodes);
        let is_parameter = |&&child: &&NodeId| ast.declares(child) == Some(DeclKind::Parameter);
        let mut firsts = nodes.filter_map(|&node| ast[node].children.iter().find(is_parameter));
        firsts.any(|&first| ast[first].tokens.clone().any(|at| self.is(at, "=")))
    }

    /// The functions, methods and templates that a name with any qualifiers may mean.
    pub fn functions_called(&self, name: &str) -> Vec<DeclId> {
        let (ast, path) = (self.ast, format!("::{}", name.trim_start_matches("::")));
        let decls = (0..).map(DeclId).zip(&ast.decls);
        let found = decls.filter(|(id, it)| {
            it.kind.is_function()
                && it.pattern.is_none()
                && path.ends_with(&it.name)
                && format!("::{}", ast.scoped_name(*id)).ends_with(&path)
        });
        found.map(|it| it.0).collect()
    }

    pub fn functions_named(&self, name: &str) -> Vec<DeclId> {
        let decls = self.ast.decls.iter().enumerate();
        let found = decls.filter(|(_, it)| it.kind == DeclKind::Function && it.name == name);
        found.map(|(index, _)| DeclId(index)).collect()
    }
}
