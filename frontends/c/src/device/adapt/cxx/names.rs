//! Keeps the meaning of names in text that leaves its scope.
//!
//! A kernel stands at the end of the device file, outside its namespace, class and function, and
//! takes in the text of lambdas from elsewhere. A name that could find something else there is
//! qualified, and one that cannot be is refused.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use rex_ir::identifier;

use crate::ast::{Ast, DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome, Owner};
use crate::text::Text;

/// The user's entities, by name.
#[derive(Default)]
pub struct Namesakes<'a> {
    entities: HashMap<&'a str, Vec<DeclId>>,
    /// The variables that some code names as `::x`.
    rooted: HashSet<DeclId>,
    /// The names that the code under some directive has after `this->`.
    through_this: OnceCell<HashSet<&'a str>>,
}

impl<'a> Namesakes<'a> {
    pub fn new(ast: &'a Ast, text: &Text) -> Self {
        let mut namesakes = Self::default();
        for (index, decl) in ast.decls.iter().enumerate().filter(|it| it.1.at.is_some()) {
            namesakes.entities.entry(&decl.name).or_default().push(DeclId(index));
        }
        let rooted = ast
            .nodes
            .iter()
            .filter(|it| it.kind == NodeKind::Name && text.is(it.tokens.start, "::"));
        namesakes.rooted.extend(rooted.filter_map(|it| it.decl));
        namesakes
    }

    pub fn of(&self, name: &str) -> impl Iterator<Item = DeclId> {
        self.entities.get(name).into_iter().flatten().copied()
    }
}

/// An argument before its implicit conversions, those by a constructor or an operator too.
fn unconverted(ast: &Ast, argument: NodeId) -> NodeId {
    let node = ast.written(argument);
    let is_implicit_call = matches!(ast[node].kind, NodeKind::Call | NodeKind::Member);
    let operand = ast.operands(node).find(|&it| ast[it].tokens == ast[node].tokens);
    operand.filter(|_| is_implicit_call).map_or(node, |it| unconverted(ast, it))
}

/// A call that an overload which is declared after it could take over.
#[derive(Clone)]
pub struct Rival {
    call: usize,
    overload: DeclId,
}

impl Builder<'_> {
    /// How host code names a variable, in any function that may have a region.
    pub fn host_spelling(&self, decl: DeclId) -> String {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let has_directives = |function: DeclId| {
            let method = &ast[function];
            let body = method.definition.map(|it| &ast[it].tokens);
            method.kind.is_function() && body.is_some_and(|it| !self.sites_in(it).is_empty())
        };
        let hides = |other: DeclId| {
            ast[other].kind.is_variable()
                && ast.ancestors(other).any(|it| has_directives(it) && ast.is_member(it))
        };
        if variable.kind == DeclKind::Field && self.is_named_through_this(decl) {
            if self.namesakes.of(&variable.name).any(hides) {
                return format!("this->{}", variable.name);
            }
        } else if self.cxx && variable.is_static && variable.at.is_some() && !ast.is_local(decl) {
            let root = if self.namesakes.rooted.contains(&decl) { "::" } else { "" };
            return format!("{root}{}", self.qualified_name(decl));
        }
        variable.name.clone()
    }

    /// Whether the code under some directive has `this->` before a member.
    fn is_named_through_this(&self, field: DeclId) -> bool {
        let names = self.namesakes.through_this.get_or_init(|| {
            let tokens = self.sites.iter().flat_map(|site| self.extent(site));
            let objects = tokens.filter(|&at| self.text.is(at, "this"));
            objects.filter_map(|at| Some(&*self.text.tokens.get(at + 2)?.text)).collect()
        });
        names.contains(&*self.ast[field].name)
    }

    /// A variable is bound under one identifier, so `this->x` becomes `x`, and `a::x` `a_x`.
    pub fn bind_name(&self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<()> {
        let (ast, tokens) = (self.ast, &self.ast[id].tokens);
        let bound =
            |it: &DeclId| self.scope.bound.get(it).map(|&it| identifier(&self.unit[it].name));
        let Some(name) = bound(&decl) else { return Ok(()) };
        let is_renamed = tokens.len() > 1 || name != ast[decl].name;
        let host = self.function_at(tokens.start).map(|it| &ast[it].tokens);
        let is_local = |it: &DeclId| {
            ast[*it].kind.is_variable()
                && ast[*it].at.zip(host).is_some_and(|(at, host)| host.contains(&at))
        };
        let is_twin = |it: &DeclId| {
            *it != decl && !self.scope.holds(&ast[*it]) && bound(it).as_ref() == Some(&name)
        };
        let local = self.namesakes.of(&name).find(|it| is_renamed && is_local(it));
        let is_captured = self.cxx && !self.scope.holds(&ast[decl]);
        if let Some(other) =
            local.or_else(|| self.scope.bound.keys().copied().filter(|_| is_captured).find(is_twin))
        {
            let message =
                format!("rex cannot capture `{}` beside another `{name}`", self.text.host(tokens));
            let error =
                self.unsupported(tokens.start, message).label(self.decl_span(other), "this one");
            return Err(error.help("copy one of them to a local variable with another name"));
        }
        if is_renamed {
            draft.edits.replace(tokens.clone(), name);
        }
        Ok(())
    }

    /// Writes out the namespace of an entity whose name a kernel could take for another.
    pub fn qualify(&self, id: NodeId, decl: DeclId, draft: &mut Draft) {
        if self.scope.owner != Owner::Region {
            return;
        }
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let entity = ast.patterns(decl).last().unwrap_or(decl);
        let scope = |it: DeclId| {
            ast.ancestors(it)
                .find(|&it| !matches!(ast[it].kind, DeclKind::Enum | DeclKind::Linkage))
        };
        let in_namespace =
            |it: DeclId| scope(it).is_none_or(|it| ast[it].kind == DeclKind::Namespace);
        let host = self.function_at(self.scope.tokens.start).and_then(|it| ast[it].decl);
        // Only the text of a lambda from elsewhere has not already seen the host function's names.
        let is_near = |it: DeclId| {
            let holders = host.into_iter().flat_map(|host| ast.ancestors(host).chain([host]));
            let mut written = holders
                .flat_map(|it| ast.patterns(it))
                .filter(|&it| ast[it].kind != DeclKind::Namespace)
                .flat_map(|it| &ast[it].nodes);
            self.scope.captures.is_some()
                && written.any(|&node| {
                    ast[it].at.is_some_and(|at| self.declaration_tokens(node).contains(&at))
                })
        };
        let is_parameter =
            |it: DeclId| matches!(ast[it].kind, DeclKind::TypeParameter | DeclKind::ValueParameter);
        let competes = |other: DeclId| {
            is_near(other)
                || (scope(other) != scope(entity) && in_namespace(other) && !is_parameter(other))
        };
        let is_bare = self.text.is(at, &ast[entity].name)
            && !["::", ".", "->"].iter().any(|it| self.text.is(at.wrapping_sub(1), it));
        let is_declared_outside = |&node: &NodeId| {
            !ast.path_to(ast[node].tokens.start)
                .iter()
                .any(|&it| it != node && ast.declares(it).is_some_and(DeclKind::is_class))
        };
        // Only `using enum` makes such a constant known by its own name.
        let is_scoped = |it: DeclId| {
            ast[it].kind == DeclKind::Enum
                && ast[it].at.is_some_and(|at| self.text.is(at - 1, "class"))
        };
        if is_bare && ast[decl].parent.is_some_and(is_scoped) {
            draft.edits.replace(at..at + 1, self.qualified_name(decl));
        } else if self.cxx
            && is_bare
            && in_namespace(entity)
            && self.namesakes.of(&ast[entity].name).any(competes)
            && ast[entity].nodes.iter().any(is_declared_outside)
            && !(ast[entity].kind.is_function() && self.in_generic_lambda(at))
        {
            let path: String = self.namespaces(entity).iter().map(|it| format!("{it}::")).collect();
            draft.edits.replace(at..at + 1, format!("rex_program::{path}{}", ast[entity].name));
        }
    }

    /// Kernels and procedures see every overload. Casts keep a call from choosing a later one.
    pub fn pin_callee(&mut self, call: NodeId, callee: DeclId, draft: &mut Draft) -> Outcome<()> {
        let (ast, at, function) = (self.ast, self.ast[call].tokens.start, &self.ast[callee]);
        let is_later = |&it: &DeclId| {
            ast[it].kind.is_function()
                && ast[it].at > Some(at)
                && !ast.is_member(it)
                && ast.patterns(callee).all(|own| own != it)
                && ast[it].pattern.is_none()
        };
        let later: Vec<DeclId> = self.namesakes.of(&function.name).filter(is_later).collect();
        if later.is_empty()
            || self.scope.owner == Owner::Declaration
            || ast.is_member(callee)
            || self.in_generic_lambda(at)
        {
            return Ok(());
        }
        let mut is_exact = true;
        for (argument, &parameter) in ast.arguments(call).into_iter().zip(ast.parameters(callee)) {
            let (given, wanted) = (ast[unconverted(ast, argument)].ty, ast.referent(parameter));
            let shape = &ast[wanted].shape;
            let tokens = ast[argument].tokens.clone();
            if !tokens.is_empty() && self.text.is(tokens.start, "{") {
                // A bare list has no type, so it may suit any overload.
                let name = self.type_operand(wanted, tokens.start)?;
                draft.edits.wrap(tokens, name, "");
            } else if tokens.is_empty() || ast.same_type(given, wanted) {
                continue;
            } else if matches!(shape, Shape::Pointer(_)) || shape.is_arithmetic() {
                self.cast(argument, wanted, draft)?;
            } else {
                is_exact = false;
            }
        }
        // A plain function that takes the very same types beats a template.
        let rivals = later.into_iter().filter(|&it| !is_exact || ast.same_parameters(callee, it));
        self.needs.rivals.extend(rivals.map(|overload| Rival { call: at, overload }));
        Ok(())
    }

    /// Fails if the device has an overload that may take over a call.
    pub fn check_rivals(&self) -> Outcome<()> {
        let is_there = |it: &&Rival| {
            self.procedures.contains_key(&it.overload)
                || self.needs.on_device.contains(&it.overload)
        };
        let Some(&Rival { call, overload }) = self.needs.rivals.iter().find(is_there) else {
            return Ok(());
        };
        let message = format!(
            "on the device, a later `{}` could take over this call",
            self.ast[overload].name
        );
        let error =
            self.unsupported(call, message).label(self.decl_span(overload), "this overload");
        Err(error.help("declare it before the call, or rename it"))
    }

    /// A kernel binds a variable as a reference or a copy, so its declared type is written out.
    pub fn spell_decltype(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let tokens = &self.ast[id].tokens;
        let before = |words: &[&str]| {
            (1..).zip(words.iter().rev()).all(|(back, it)| {
                it.is_empty() || self.text.is(tokens.start.wrapping_sub(back), it)
            })
        };
        if self.scope.owner == Owner::Declaration {
            return Ok(false);
        }
        if before(&["decltype", "(", "auto", ")", "", "="]) && self.text.is(tokens.end, ";") {
            let error = self
                .unsupported(tokens.start, "rex cannot keep the meaning of `decltype(auto)` here");
            return Err(error.help("use `auto` or `auto &`"));
        }
        if !before(&["decltype", "("])
            || !self.text.is(tokens.end, ")")
            || self.is_variable_length(decl)
        {
            return Ok(false);
        }
        let ty = self.type_operand(self.ast[decl].ty, tokens.start)?;
        draft.edits.replace(tokens.start - 2..tokens.end + 1, ty);
        Ok(true)
    }
}
