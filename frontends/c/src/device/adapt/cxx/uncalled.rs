//! Declarations that the device never uses, and keeps for the sake of its [`crate::device::reachability::introspection`].
//!
//! Such a function keeps its heading and stays a host function, so that a call would not compile.
//! One that cannot be declared is refused if an answer may depend on it.

use rex_ir::Diagnostic;

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, Tokens, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::reachability::introspection::{Asked, Topic};
use crate::device::{Builder, Outcome, Owner, Scope};
use crate::library;
use crate::preprocess::lexer::step_over;

impl Builder<'_> {
    /// The question that a declaration may bear on, once all the code that runs is known.
    pub fn asked(&self, decl: DeclId) -> Option<Asked> {
        let (function, word) = (&self.ast[decl], |it: &str| Topic::Word(it.into()));
        let operator = function.name.strip_prefix("operator");
        let mut topics = match operator.filter(|it| !it.starts_with(is_name_part)) {
            None if self.is_constructor(decl) || function.name.starts_with('~') => {
                vec![Topic::Conversion]
            }
            None => vec![word(&function.name)],
            Some(ty) if ty.starts_with(' ') => vec![Topic::Conversion],
            Some(brackets @ ("()" | "[]")) => vec![word(&brackets[..1])],
            // C++20 derives these from each other.
            Some("==") => ["==", "!="].map(word).into(),
            Some("<=>") => ["<=>", "<", ">", "<=", ">=", "==", "!="].map(word).into(),
            Some(symbol) => vec![word(symbol)],
        };
        topics.extend(function.is_virtual.then_some(Topic::Lifetime));
        self.needs.questions.about(topics).filter(|_| self.needs.is_answering)
    }

    pub fn is_constructor(&self, decl: DeclId) -> bool {
        let ast = self.ast;
        let is_own = |class: DeclId| ast[decl].name.split('<').next() == Some(&ast[class].name);
        ast[decl].kind.is_function()
            && ast[decl].parent.is_some_and(|it| ast[it].kind.is_class() && is_own(it))
    }

    /// Puts what is asked about, and stands outside any class, among the items.
    pub fn need_answers(&mut self) -> Outcome<()> {
        let ast = self.ast;
        for node in ast.outer_declarations() {
            let is_special = self.specializes_member(node);
            let Some(decl) = ast[node].decl.filter(|&it| is_special || !ast.is_member(it)) else {
                continue;
            };
            // A template's own text may come to any constant of a specialization.
            if is_special && self.is_constant(decl) {
                self.need(decl, ast[node].tokens.start)?;
            }
            if ast[decl].kind.is_function()
                && self.asked(decl).is_some()
                && !self.is_library(decl)
                && !self.is_beyond_reach(node)
            {
                self.need_declared(decl)?;
                self.need_items(decl)?;
            }
        }
        Ok(())
    }

    /// Whether a declaration is `template <>` for a member of a template that the device has.
    pub fn specializes_member(&self, node: NodeId) -> bool {
        let (ast, start) = (self.ast, self.declaration_tokens(node).start);
        let class = ast[node].decl.filter(|&it| ast.is_member(it)).and_then(|it| ast[it].parent);
        let is_there = |class: DeclId| {
            let mut arguments = ast[class].record.iter().flat_map(|it| &it.template_arguments);
            let is_usable = |&ty: &TypeId| match ast[ty].shape {
                Shape::Record(it) | Shape::Enum(it) => self.is_on_device(it),
                ref shape => !matches!(shape, Shape::HostOnly(_)),
            };
            ast.patterns(class).any(|it| self.needs.has(it)) && arguments.all(is_usable)
        };
        self.text.is(start, "template")
            && self.text.is(start + 2, ">")
            && class.is_some_and(is_there)
    }

    /// Makes a function known to an unevaluated operand that calls it.
    pub fn need_declared(&mut self, function: DeclId) -> Outcome<()> {
        let ast = self.ast;
        match ast[function].parent.filter(|&it| ast[it].kind.is_class()) {
            Some(class) if self.is_closure(class) || self.scope.holds(&ast[class]) => Ok(()),
            Some(class) => self.need(class, ast[class].at.unwrap_or_default()),
            None => self.need_items(function),
        }
    }

    /// Edits a function that the device does not call. Says whether anything of it stays.
    pub fn declare_if_asked(
        &mut self,
        node: NodeId,
        decl: DeclId,
        draft: &mut Draft,
    ) -> Outcome<bool> {
        let Some(asked) = self.asked(decl) else { return Ok(false) };
        if let Some(&procedure) = self.procedures.get(&decl) {
            self.needs.prototypes.insert(decl, procedure);
            return Ok(false);
        }
        let heading = self.function_heading(node);
        let error = match self.tentatively(|this| this.scan_heading(node, &mut Draft::default())) {
            // Its type is in its body.
            Ok(()) if self.deduces_result(node) => match self.define_for_questions(decl) {
                Ok(()) => return Ok(true),
                Err(error) => error,
            },
            Ok(()) => {
                let is_constant = heading.clone().any(|at| self.text.is(at, "constexpr"));
                if !is_constant || self.define_for_questions(decl).is_err() {
                    self.scan_heading(node, draft)?;
                    self.drop_body(node, heading, draft);
                }
                return Ok(true);
            }
            Err(error) => error,
        };
        let question = match self.is_constructor(decl) && self.takes_library_class(node) {
            // No implicit conversion goes through two classes.
            true => self.needs.questions.about([Topic::Construction]),
            false => Some(asked),
        };
        if let Some(question) = question.filter(|it| it.silently && !self.is_out_of_sight(node)) {
            return Err(self.unanswerable(question, decl).label(error.span, error.message));
        }
        let Some(class) = self.ast[decl].parent.filter(|_| self.is_constructor(decl)) else {
            return Ok(false);
        };
        // With no constructor at all, the class would get a default one and be an aggregate.
        let (name, tokens) = (self.tag_name(class), self.member_tokens(node, draft));
        let line = self.sources.line(self.span(node));
        let stand_in = format!("{name}(rex::HostArguments<{line}, {}>);", tokens.len());
        draft.edits.replace(tokens, stand_in);
        Ok(true)
    }

    pub fn unanswerable(&self, question: Asked, decl: DeclId) -> Diagnostic {
        let name = &self.ast[decl].name;
        self.unsupported(question.at, "the device cannot answer this as the host does")
            .label(self.decl_span(decl), format!("it may depend on `{name}`, which differs there"))
            .help("ask on the host, and pass the answer to the region")
    }

    /// Fails if a member that the device lacks, or has in another form, is asked for by name.
    pub fn check_not_asked(&self, member: DeclId) -> Outcome<()> {
        match self.asked(member).filter(|it| it.silently && !self.is_constructor(member)) {
            Some(question) => Err(self.unanswerable(question, member)),
            None => Ok(()),
        }
    }

    /// Fails if the program specializes a trait of the library for a type of the device's.
    pub fn check_library_traits(&self) -> Outcome<()> {
        let ast = self.ast;
        let Some(question) = self.needs.questions.about([Topic::Trait]) else { return Ok(()) };
        let is_needed = |node: NodeId| {
            ast[node].kind == NodeKind::Mention
                && ast[node].decl.is_some_and(|it| ast[it].at.is_some() && self.is_on_device(it))
        };
        for node in ast.outer_declarations() {
            let is_trait =
                |&it: &DeclId| ast[it].pattern.is_some_and(|it| self.is_library_constant(it));
            if let Some(decl) = ast[node].decl.filter(is_trait)
                && ast.descendants(node).any(is_needed)
            {
                return Err(self.unanswerable(question, decl));
            }
        }
        Ok(())
    }

    /// Runs `build`, and forgets what it needed if it fails.
    fn tentatively(&mut self, build: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<()> {
        let before = self.needs.clone();
        build(self).inspect_err(|_| self.needs = before)
    }

    fn define_for_questions(&mut self, decl: DeclId) -> Outcome<()> {
        let (ast, at) = (self.ast, self.ast[decl].at.unwrap_or_default());
        self.tentatively(|this| this.need_function(decl, at).map(drop))?;
        if let Some(definition) = ast[decl].definition {
            self.ask_expression(
                self.function_heading(definition).end..ast[definition].tokens.end,
                false,
            );
        }
        Ok(())
    }

    /// A function's tokens up to its body, or to the initializers before that.
    fn function_heading(&self, node: NodeId) -> Tokens {
        let (ast, tokens) = (self.ast, self.declaration_tokens(node));
        let Some(body) =
            ast.body(node).map(|it| ast[it].tokens.start).filter(|it| tokens.contains(it))
        else {
            return tokens;
        };
        let mut at = self.after_template_heads(tokens.start);
        let is_constructor = ast[node].decl.is_some_and(|it| self.is_constructor(it));
        while at < body && !(is_constructor && self.text.is(at, ":")) {
            at = step_over(self.text.tokens, at);
        }
        tokens.start..at.min(body)
    }

    fn deduces_result(&self, node: NodeId) -> bool {
        let (heading, ast) = (self.function_heading(node), self.ast);
        let name = ast[node].decl.and_then(|it| ast[it].at).filter(|it| heading.contains(it));
        let is_defaulted = self.text.is(heading.end - 1, "default");
        let mut before = self.after_template_heads(heading.start)..name.unwrap_or(heading.end);
        before.any(|at| self.text.is(at, "auto"))
            && !is_defaulted
            && !heading.into_iter().any(|at| self.text.is(at, "->"))
    }

    fn scan_heading(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, heading) = (self.ast, self.function_heading(node));
        self.check_parsed(&heading)?;
        let scope = Scope::new(Owner::Declaration, ast[node].tokens.clone());
        let mut parts =
            ast[node].children.iter().filter(|&&it| heading.contains(&ast[it].tokens.start));
        let scan = |this: &mut Self| {
            if let Some(result) = ast[node].decl.and_then(|it| ast.result(it)) {
                this.need_type(result, heading.start)?;
            }
            parts.try_for_each(|&part| match ast[part].decl {
                // A parameter that is never made needs no constructor.
                Some(parameter) if ast.declares(part) == Some(DeclKind::Parameter) => {
                    this.need_type(ast[parameter].ty, ast[part].tokens.start)?;
                    ast[part].children.iter().try_for_each(|&it| this.scan(it, draft))
                }
                _ => this.scan(part, draft),
            })
        };
        self.within(scope, scan).0
    }

    fn drop_body(&self, node: NodeId, heading: Tokens, draft: &mut Draft) {
        let ast = self.ast;
        let has = |word| heading.clone().any(|at| self.text.is(at, word));
        let body = heading.end..self.declaration_tokens(node).end;
        let is_member = ast[node].decl.is_some_and(|it| ast.is_member(it));
        // Compilers warn of these when they have no definition.
        let needs_body = has("friend") || (!is_member && (has("static") || has("inline")));
        if !body.is_empty() && needs_body {
            draft.edits.insert(
                self.after_template_heads(heading.start),
                if has("friend") { "" } else { "[[maybe_unused]] " },
            );
            heading
                .filter(|&at| self.text.is(at, "constexpr"))
                .for_each(|at| draft.edits.replace(at..at + 1, ""));
            draft.edits.replace(body, "{ abort(); }");
        } else if !body.is_empty() {
            draft.edits.wrap(heading.end - 1..heading.end, "", ";");
            draft.edits.remove_with_comments(body);
        }
    }

    /// The classes that a function's parameters are or refer to, and whether a conversion could
    /// make the argument.
    fn class_parameters(&self, node: NodeId) -> Vec<(DeclId, bool)> {
        let ast = self.ast;
        let class_of = |&parameter: &NodeId| {
            let ty = ast[ast[parameter].decl?].ty;
            let (inner, converts) = match ast[ty].shape {
                Shape::Pointer(inner) => (inner, false),
                Shape::Reference(inner) => (inner, ast[ty].is_rvalue || ast[inner].is_const),
                _ => (ty, true),
            };
            let mut mentioned = ast[parameter].children.iter().filter_map(|&it| ast[it].decl);
            match ast[inner].shape {
                Shape::Record(class) | Shape::Enum(class) => Some((class, converts)),
                // An argument must be an instance of it, for the template's own to be deduced.
                Shape::Unknown => mentioned
                    .find(|&it| ast[it].kind == DeclKind::ClassTemplate)
                    .map(|it| (it, false)),
                _ => None,
            }
        };
        let parameters =
            ast[node].children.iter().filter(|&&it| ast.declares(it) == Some(DeclKind::Parameter));
        let is_required = |&&it: &&NodeId| !ast[it].tokens.clone().any(|at| self.text.is(at, "="));
        parameters.filter(is_required).filter_map(class_of).collect()
    }

    fn is_on_device(&self, class: DeclId) -> bool {
        self.needs.has(class) || self.is_library_class(class) || self.is_library_constant(class)
    }

    fn takes_library_class(&self, node: NodeId) -> bool {
        let is_library = |&(class, _): &(DeclId, bool)| {
            self.ast[class].at.is_none() && !self.is_on_device(class)
        };
        self.class_parameters(node).iter().any(is_library)
    }

    /// Whether a function needs an argument that the device has no type for.
    fn is_beyond_reach(&self, node: NodeId) -> bool {
        let ast = self.ast;
        let has_constructor = |class: DeclId| {
            let members =
                ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
            members.filter_map(|&it| ast[it].decl).any(|it| self.is_constructor(it))
        };
        let is_made_implicitly = |class: DeclId| match ast[class].at {
            Some(_) => has_constructor(class),
            None => !library::is_made_explicitly(&ast[class].name),
        };
        let is_beyond = |&(class, converts): &(DeclId, bool)| {
            !(self.is_on_device(class) || (converts && is_made_implicitly(class)))
        };
        self.class_parameters(node).iter().any(is_beyond)
    }

    /// Whether no question can tell that a function is missing. A method's address tells.
    fn is_out_of_sight(&self, node: NodeId) -> bool {
        let ast = self.ast;
        let Some(decl) = ast[node].decl else { return true };
        let function = &ast[decl];
        let is_named_method =
            ast.is_member(decl) && self.needs.questions.about_word(&function.name).is_some();
        let gives_class = ast.result(decl).is_some_and(|it| ast.layout(ast.referent(it)).is_some());
        (function.name.starts_with("operator ") && gives_class)
            || (!is_named_method && self.is_beyond_reach(node))
    }
}

fn is_name_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}
