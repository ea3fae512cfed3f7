//! Calls from device code, and the functions that they lead to.

use rex_ir::{Code, Diagnostic, Fragment, Linkage, Procedure, ProcedureId};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome, Owner, Scope};

/// How long a chain of calls may be.
const MAX_CALL_DEPTH: usize = 500;

/// What the backend decides for itself.
const SPECIFIERS: &[&str] = &["static", "extern", "inline", "__inline", "__inline__"];

impl Builder<'_> {
    pub fn call(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let at = ast[id].tokens.start;
        let callee = ast[id].decl.filter(|&callee| ast[callee].kind.is_function());
        match callee {
            // The device has its own `assert` and `isnan`.
            _ if self.is_system_macro(at) => {
                draft.summary.has_effects |= self.text.is(at, "assert")
            }
            Some(callee) if self.is_library(callee) => {
                self.library_call(id, callee, draft)?;
            }
            Some(callee) if self.is_unevaluated(at) => {
                self.need_declared(callee)?;
                self.ask_expression(ast[id].tokens.clone(), true);
            }
            Some(callee) => {
                let callee = self.choose_variant(id, callee, draft)?;
                self.user_call(id, callee, draft)?;
            }
            // In a template, the callee is known only in each instantiation.
            None if self.scope.owner == Owner::Declaration && self.is_dependent(id) => {
                self.ask_expression(ast[id].tokens.clone(), false);
                return self.scan_mentions(id, draft);
            }
            None if self.cxx && ast[id].decl.is_none() && ast.layout(ast[id].ty).is_some() => {}
            None => {
                let message = "device code cannot call through a function pointer";
                return Err(self.unsupported(at, message).help("call the function by its name"));
            }
        }
        self.copy_constants(id, draft);
        for &child in &ast[id].children {
            if !ast.names_callee(id, child) {
                self.scan(child, draft)?;
            } else if !self.is_system_macro(at) {
                ast[ast.bare(child)]
                    .children
                    .iter()
                    .try_for_each(|&part| self.scan(part, draft))?;
            }
        }
        self.need_type_unless_inside(ast[id].ty, at, draft)?;
        if ast.returns_reference(id) { Ok(()) } else { self.need_lifetime(ast[id].ty, at, draft) }
    }

    fn is_dependent(&self, call: NodeId) -> bool {
        *self.ast.shape(call) == Shape::Unknown
    }

    fn user_call(&mut self, id: NodeId, callee: DeclId, draft: &mut Draft) -> Outcome<()> {
        let (ast, function) = (self.ast, &self.ast[callee]);
        let tokens = &ast[id].tokens;
        let on_this = ast.operands(id).map(|it| ast.bare(it)).any(|operand| {
            ast.names_callee(id, operand)
                && ast[operand].kind == NodeKind::Member
                && ast.operands(operand).next().is_none()
        });
        let is_inner = function.parent.is_some_and(|class| self.scope.holds(&ast[class]));
        if on_this && !is_inner && self.scope.owner == Owner::Region {
            let this = self.use_this(tokens, draft)?;
            draft.edits.insert(tokens.start, format!("{this}->"));
        }
        self.publish_named(callee, tokens.start);
        self.pin_callee(id, callee, draft)?;
        for name in ast.operands(id).filter(|&it| ast.names_callee(id, it)) {
            self.qualify(ast.bare(name), callee, draft);
        }
        if function.is_virtual {
            let message =
                format!("device code cannot call the virtual function `{}`", function.name);
            return Err(self
                .unsupported(tokens.start, message)
                .help("call a function that is not virtual, or choose it on the host"));
        }
        self.need_callee(callee, tokens.start, draft).map_err(|error| {
            error.label(self.text.span(tokens), format!("`{}` is called here", function.name))
        })?;
        if function.is_static
            && self.scope.owner == Owner::Region
            && ast[id].children.first().is_some_and(|&it| ast[it].tokens.len() == 1)
        {
            let class = function.parent.map(|class| self.qualified_name(class)).unwrap_or_default();
            draft.edits.insert(tokens.start, format!("{class}::"));
        }
        Ok(())
    }

    /// Puts a function of the user's in the device file, and notes what it does.
    pub fn need_callee(&mut self, callee: DeclId, at: usize, draft: &mut Draft) -> Outcome<()> {
        if self.is_procedure(callee) {
            let procedure = self.procedure(callee, at)?;
            draft.summary.calls.push(procedure);
            if self.scope.owner == Owner::Declaration {
                self.needs.prototypes.insert(callee, procedure);
            }
        } else {
            draft.absorb(&self.need_function(callee, at)?);
        }
        Ok(())
    }

    /// Whether lowering can have a function as a [`Procedure`]. The rest of C++ stays text, in
    /// its class, template or namespace.
    pub fn is_procedure(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let plain = ast[function].kind == DeclKind::Function
            && ast[function].pattern.is_none()
            && ast.ancestors(function).all(|outer| {
                ast[outer].kind == DeclKind::Linkage
                    || (ast[outer].kind == DeclKind::Namespace && ast[outer].name.is_empty())
            });
        let stays_text = |&node: &NodeId| {
            let heading = self.heading_tokens(node);
            let in_class = ast
                .path_to(heading.start)
                .iter()
                .any(|&it| ast.declares(it).is_some_and(DeclKind::is_class));
            in_class
                || heading.into_iter().any(|at| {
                    ["constexpr", "=", "auto", "operator"].iter().any(|word| self.text.is(at, word))
                })
        };
        let is_cxx = self.cxx && (ast[function].definition.is_some() || self.is_mangled(function));
        plain && !(is_cxx && ast[function].nodes.iter().any(stays_text))
    }

    fn heading_tokens(&self, declaration: NodeId) -> Tokens {
        let tokens = &self.ast[declaration].tokens;
        tokens.start
            ..self.ast.body(declaration).map_or(tokens.end, |body| self.ast[body].tokens.start)
    }

    pub fn procedure(&mut self, decl: DeclId, at: usize) -> Outcome<ProcedureId> {
        if let Some(&known) = self.procedures.get(&decl) {
            return Ok(known);
        }
        let (ast, function) = (self.ast, &self.ast[decl]);
        let declaration = function.definition.or(function.nodes.last().copied());
        let Some(node) = declaration.filter(|_| function.definition.is_some() || function.external)
        else {
            let message = format!("`{}` is never defined", function.name);
            return Err(Diagnostic::error(
                Code::Undeclared,
                self.text.span(&(at..at + 1)),
                message,
            )
            .help("define it in this file, or remove `static`"));
        };
        self.check_callable(decl, at)?;
        let linkage = match function.definition {
            None => Linkage::Imported,
            Some(_) if self.is_root(decl) => Linkage::Exported,
            Some(_) => Linkage::Internal,
        };
        let id = self.unit.add_procedure(Procedure {
            name: self.device_word(&function.name),
            parent: None,
            span: self.decl_span(decl),
            linkage,
            mangled: self.is_mangled(decl),
            heading: None,
            declared_in_text: false,
            arguments: Vec::new(),
            result: None,
            elemental: false,
            body: Vec::new(),
            macros: Vec::new(),
        });
        self.procedures.insert(decl, id);
        if linkage == Linkage::Imported {
            self.note_team_use(at);
        }
        let scope = Scope::new(Owner::Procedure, ast[node].tokens.clone());
        let (outcome, scope) = self.within(scope, |this| this.fill_procedure(id, node));
        self.unit.procedures[id.index()].macros = scope.macros;
        outcome.map(|()| id).inspect_err(|_| _ = self.procedures.remove(&decl))
    }

    fn is_mangled(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let is_c = |node: NodeId| {
            ast.declares(node) == Some(DeclKind::Linkage)
                && self.text.is(ast[node].tokens.start + 1, "\"C\"")
        };
        let mut around = ast[function].at.into_iter().flat_map(|at| ast.path_to(at));
        self.cxx && !around.any(is_c)
    }

    pub fn check_callable(&self, decl: DeclId, at: usize) -> Outcome<()> {
        let (function, span) = (&self.ast[decl], self.text.span(&(at..at + 1)));
        if self.depth > MAX_CALL_DEPTH {
            return Err(Diagnostic::error(Code::Limit, span, "this chain of calls is too long")
                .help("merge some of its functions"));
        }
        let message = if self.declared.host_only.contains(&decl) {
            "is `device_type(host)`, so device code cannot call it"
        } else if matches!(self.ast[function.ty].shape, Shape::Function { variadic: true, .. }) {
            "takes a variable number of arguments, which device code cannot pass"
        } else {
            return Ok(());
        };
        Err(self
            .unsupported(at, format!("`{}` {message}", function.name))
            .help("call it on the host, or give the device a function of its own"))
    }

    fn fill_procedure(&mut self, id: ProcedureId, node: NodeId) -> Outcome<()> {
        let ast = self.ast;
        self.check_parsed(&ast[node].tokens)?;
        let heading = self.heading(node)?;
        self.unit.procedures[id.index()].heading = Some(heading.text);
        for &child in &ast[node].children {
            if let (Some(DeclKind::Parameter), Some(parameter)) =
                (ast.declares(child), ast[child].decl)
            {
                let symbol = self.device_symbol(parameter, ast[child].tokens.start)?;
                self.unit.procedures[id.index()].arguments.push(symbol);
            }
        }
        if let Some(body) = ast.body(node) {
            self.unit.procedures[id.index()].body = self.function_body(body)?;
        }
        Ok(())
    }

    fn heading(&mut self, node: NodeId) -> Outcome<Fragment> {
        let ast = self.ast;
        let mut draft = Draft::new(self.heading_tokens(node));
        let tokens = draft.tokens.clone();
        let is_old_style = self.text.is(tokens.end.saturating_sub(1), ";");
        if is_old_style {
            let message = "rex cannot translate a function in the style of K&R";
            return Err(self.unsupported(tokens.start, message).help("give it a prototype"));
        }
        for at in tokens.clone() {
            let is_linkage = at > 0 && self.text.is(at - 1, "extern") && self.text.is(at, "\"C\"");
            if is_linkage || SPECIFIERS.iter().any(|word| self.text.is(at, word)) {
                draft.edits.replace(at..at + 1, "");
            }
        }
        for &child in ast[node].children.iter().filter(|&&child| Some(child) != ast.body(node)) {
            match ast[child].decl.filter(|_| ast.declares(child) == Some(DeclKind::Parameter)) {
                // In C++, not even the first dimension may be a variable.
                Some(parameter)
                    if !self.cxx
                        && self.text.is(ast[child].tokens.end.saturating_sub(1), "]")
                        && !self.is_plain_array(child) =>
                {
                    self.flatten_declaration(child, parameter, &mut draft)?;
                }
                _ => self.scan(child, &mut draft)?,
            }
        }
        if let Some(result) = ast[node].decl.and_then(|it| ast.result(it)) {
            self.need_type(result, tokens.start)?;
        }
        self.finish(draft)
    }

    /// Whether a parameter's brackets hold nothing but constants.
    fn is_plain_array(&self, parameter: NodeId) -> bool {
        let ast = self.ast;
        let qualified = |at| {
            self.text.is(at, "[")
                && ["static", "restrict", "const", "__restrict", "__restrict__", "*"]
                    .iter()
                    .any(|it| self.text.is(at + 1, it))
        };
        ast.operands(parameter).all(|size| ast[size].value.is_some())
            && !ast[parameter].tokens.clone().any(qualified)
    }
}
