//! The user's text as device code: checks each node, sees to what it needs, and notes the edits
//! that CUDA needs.

use std::collections::HashMap;

use rex_ir::{
    Access, Code, Diagnostic, Expr, ExprKind, Fragment, Indirect, Meaning, Piece, Pieces, TokenRun,
    Type, Use,
};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::analysis::flow::Tracer;
use crate::device::analysis::uses::{self, Context};
use crate::device::{Builder, Outcome, Owner};
use crate::preprocess::Origin;
use crate::preprocess::lexer::Kind;
use crate::text::Edits;

/// A fragment in the making.
#[derive(Default)]
pub struct Draft {
    pub tokens: Tokens,
    pub edits: Edits,
    /// Types that are written out, so that their qualifiers need nothing.
    pub folded: Vec<Tokens>,
    /// All but the text.
    pub summary: Fragment,
    /// Those of its `indirect` elements that are only read, by index.
    pub loads: Vec<(usize, NodeId)>,
    /// The nodes that name variables from outside, each with the index of its use.
    pub names: Vec<(NodeId, usize)>,
}

impl Draft {
    pub fn new(tokens: Tokens) -> Self {
        Self { tokens, ..Self::default() }
    }

    /// Takes on what a function that it calls does.
    pub fn absorb(&mut self, other: &Fragment) {
        let summary = &mut self.summary;
        summary.calls.extend(&other.calls);
        summary.api_calls.extend(other.api_calls.iter().cloned());
        summary.makes_addresses |= other.makes_addresses;
        summary.hides_addresses |= other.hides_addresses;
        summary.reinterprets |= other.reinterprets;
        summary.has_effects |= other.has_effects;
        summary.allocates |= other.allocates;
        summary.heap_bytes = summary.heap_bytes.saturating_add(other.heap_bytes);
    }
}

impl Builder<'_> {
    /// The text of `tokens`, which `nodes` make up.
    pub fn fragment(
        &mut self,
        tokens: Tokens,
        nodes: &[NodeId],
        context: Context,
    ) -> Outcome<Fragment> {
        let draft = self.draft(tokens, nodes, context)?;
        self.finish(draft)
    }

    pub fn draft(&mut self, tokens: Tokens, nodes: &[NodeId], context: Context) -> Outcome<Draft> {
        let mut draft = Draft::new(self.with_folds(tokens));
        for &node in nodes {
            self.scan(node, &mut draft)?;
            self.note_uses(node, context, &mut draft);
        }
        self.expand_packs(nodes, &mut draft)?;
        Ok(draft)
    }

    pub fn expression(&mut self, node: NodeId, context: Context) -> Outcome<Expr> {
        let ast = self.ast;
        let tokens = self.balanced(node);
        let (ty, span) = (self.ty(ast[node].ty), self.text.span(&tokens));
        let fragment = self.fragment(tokens, &[node], context)?;
        let is_number = ty.is_scalar() && !matches!(ty, Type::Pointer(_));
        let is_variable = uses::named(ast, ast.bare(node)).is_some();
        let kind = match &fragment.uses[..] {
            [only]
                if is_number
                    && is_variable
                    && self.scope.aliases.iter().all(|it| it.symbol != only.symbol)
                    && self.unit[only.symbol].ty == ty =>
            {
                ExprKind::Variable(only.symbol)
            }
            _ => ExprKind::from(fragment),
        };
        Ok(Expr::new(kind, ty, span))
    }

    pub fn finish(&mut self, mut draft: Draft) -> Outcome<Fragment> {
        self.respell_words(&mut draft)?;
        if let Some(at) = draft.edits.conflict().filter(|_| self.scope.owner == Owner::Declaration)
        {
            let message = "the instantiations of this template need different device code here";
            return Err(self.unsupported(at, message).help("pass it in as an argument"));
        }
        if self.cxx {
            self.note_questions(&draft);
        }
        let run = self.run_of(draft.tokens);
        let text = self.text.render(&run, &draft.edits, &mut self.scope.macros);
        let mut summary = draft.summary;
        summary.calls.sort();
        summary.calls.dedup();
        summary.api_calls.sort();
        summary.api_calls.dedup();
        Ok(Fragment { text, ..summary })
    }

    /// A declaration's text serves all its instantiations.
    fn run_of(&self, tokens: Tokens) -> TokenRun {
        let holds = |&instance: &NodeId| {
            self.scope.owner != Owner::Declaration
                && self
                    .ast
                    .body(instance)
                    .is_some_and(|it| self.ast[it].tokens.contains(&tokens.start))
        };
        let instance = self.instance.filter(holds).map(|node| node.0);
        TokenRun { tokens, instance }
    }

    pub fn unedited(&self, tokens: Tokens) -> Pieces {
        self.text.unedited(self.run_of(tokens))
    }

    pub fn in_place_of(&self, tokens: Tokens, text: String) -> Pieces {
        Piece::Part(Meaning::Replacement(self.run_of(tokens)), text.into()).into()
    }

    /// The tokens of a node. One that starts or ends in the argument of a system macro takes in
    /// the rest of the invocation.
    pub fn balanced(&self, node: NodeId) -> Tokens {
        let mut tokens = self.ast[node].tokens.clone();
        let step = |at| i32::from(self.text.is(at, "(")) - i32::from(self.text.is(at, ")"));
        let mut open: i32 = tokens.clone().map(step).sum();
        while open > 0 && tokens.end < self.text.tokens.len() {
            open += step(tokens.end);
            tokens.end += 1;
        }
        while open < 0 && tokens.start > 1 {
            open += step(tokens.start - 1);
            tokens.start -= if open == 0 { 2 } else { 1 };
        }
        tokens
    }

    pub fn note_uses(&self, node: NodeId, context: Context, draft: &mut Draft) {
        let mut names = HashMap::new();
        for found in uses::find(self.ast, self.cxx, node, context) {
            let variable = &self.ast[found.decl];
            let inside = variable.at.is_some_and(|at| draft.tokens.contains(&at));
            let symbol = self.scope.bound.get(&found.decl).filter(|_| !inside || variable.external);
            if let Some(&symbol) = symbol {
                let span = self.text.span(&self.ast[found.node].tokens);
                let (access, pointee) = (found.access, found.pointee);
                let Fragment { uses, indirect, .. } = &mut draft.summary;
                draft.names.push((found.node, uses.len()));
                if let Some(element) = found.element {
                    draft.loads.extend(
                        (pointee == Access::Read).then_some((indirect.len(), element.node)),
                    );
                    let restricted = element.restricted.map(|field| field.0);
                    indirect.push(Indirect { used: uses.len(), restricted, ..Indirect::default() });
                }
                uses.push(Use { symbol, access, pointee, span });
                if self.unit[symbol].ty.is_scalar() {
                    names.insert(found.node, Use { symbol, access, pointee, span });
                }
            }
        }
        draft.summary.flow.extend(Tracer { ast: self.ast, text: self.text, names }.all(&[node]));
    }

    pub fn scan(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let node = &self.ast[id];
        let at = if node.tokens.is_empty() { draft.tokens.start } else { node.tokens.start };
        if let Some(site) =
            self.site_of(id).filter(|_| matches!(node.kind, NodeKind::If | NodeKind::Declarations))
            && self.cxx
        {
            return self.outline(site, id, draft);
        }
        if self.continues_probe(id) {
            return Ok(());
        }
        if let Some(probe) = self.templates.iter().find(|site| site.tokens.start == at) {
            draft.edits.remove_with_comments(probe.tokens.clone());
            return Ok(());
        }
        if self.is_discarded(id) && self.scope.owner == Owner::Region && !self.in_generic_lambda(at)
        {
            // A kernel is no template, and would have to compile it.
            draft.edits.replace(self.statement_tokens(id), "{}");
        }
        if node.kind == NodeKind::Mention && draft.folded.iter().any(|it| it.contains(&at)) {
            return Ok(());
        }
        if matches!(node.kind, NodeKind::Cast | NodeKind::Implicit) {
            draft.summary.makes_addresses |= self.makes_address(id);
            draft.summary.hides_addresses |= self.hides_address(id);
            draft.summary.reinterprets |= self.reinterprets(id);
        }
        if node.kind == NodeKind::Subscript {
            self.mark_access(id, draft);
        }
        self.fold_member_types(id, draft)?;
        if self.fold_node(id, draft)? || self.rewrite(id, draft)? {
            return Ok(());
        }
        match (node.kind, node.decl) {
            (NodeKind::HostOnly(what), _) => {
                return Err(self.host_only(at, what));
            }
            (NodeKind::TooDeep, _) => {
                let span = self.text.span(&(at..at + 1));
                return Err(Diagnostic::error(Code::Limit, span, "this code is nested too deeply")
                    .help("split it into several statements"));
            }
            (NodeKind::This, _) if self.scope.owner == Owner::Region => {
                let this = self.use_this(&node.tokens, draft)?;
                draft.edits.replace(node.tokens.clone(), this);
                return Ok(());
            }
            (NodeKind::Call, _) if self.pass_size(id, draft)? => return Ok(()),
            (NodeKind::Call, _) => return self.call(id, draft),
            (NodeKind::RangeFor, _) => draft.absorb(&self.range_operations(id)?),
            (NodeKind::Name | NodeKind::Mention, Some(decl)) if self.is_library_constant(decl) => {
                self.qualify_trait(at, decl, draft)
            }
            (NodeKind::New | NodeKind::Delete, _) => self.heap_operation(id, draft)?,
            (NodeKind::Name | NodeKind::Member | NodeKind::Mention, Some(decl))
                if self.name_in_lambda(id, decl, draft)? =>
            {
                return Ok(());
            }
            (NodeKind::Declaration, Some(decl)) if self.local_declaration(id, decl, draft)? => {
                return Ok(());
            }
            (NodeKind::Name | NodeKind::Member, Some(decl)) if self.name(id, decl, draft)? => {
                return Ok(());
            }
            (NodeKind::Mention, Some(decl)) => self.mention(id, decl, draft)?,
            _ => {}
        }
        let only_names = |it: DeclId| self.ast[it].kind.is_function() && self.is_unevaluated(at);
        let is_asked = self.ast[self.ast.bare(id)].decl.is_some_and(only_names);
        if node.kind.is_expression() && !self.is_system_constant(id) && !is_asked {
            self.need_type_unless_inside(node.ty, at, draft)?;
        }
        self.parts_to_scan(id, draft).into_iter().try_for_each(|part| self.scan(part, draft))?;
        if node.kind == NodeKind::Lambda { self.pin_captures(id, draft) } else { Ok(()) }
    }

    /// Whether a node comes from a system macro that the device has too, such as `DBL_MAX`,
    /// which GCC writes as a `long double`.
    pub fn is_system_constant(&self, node: NodeId) -> bool {
        let tokens = &self.ast[node].tokens;
        tokens.len() == 1 && self.is_system_macro(tokens.start)
    }

    pub fn is_system_macro(&self, at: usize) -> bool {
        let token = self.text.tokens.get(at).filter(|token| token.kind == Kind::Name);
        let definition = token.and_then(|token| self.macros.get(&token.text));
        definition.is_some_and(|definition| {
            definition.origin == Origin::System
                && (definition.shape().parameters.is_none() || self.text.is(at + 1, "("))
        })
    }

    /// Says whether the node's children have been dealt with.
    fn local_declaration(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        let at = ast[id].tokens.start;
        if entity.kind == DeclKind::Function || (entity.kind.is_variable() && entity.external) {
            // The device file declares these at file scope.
            draft.edits.replace(ast[id].tokens.clone(), "");
            return Ok(true);
        }
        if entity.kind.is_function() && ast.body(id).is_some() && !self.is_defaulted(decl) {
            // Inside a lambda, nvcc takes the methods of a local class for the host's.
            draft.edits.insert(at, "__device__ ");
        }
        if !entity.kind.is_variable() {
            return Ok(false);
        }
        self.check_static(decl, at)?;
        self.compute_static(id, decl, draft)?;
        if self.closure(entity.ty).is_some() && self.scope.owner == Owner::Region {
            // Each mention of a lambda of the host has a type of its own in the kernel.
            let is_type =
                |&at: &usize| self.text.tokens[at].kind == Kind::Name && !self.text.is(at, "const");
            if let [name] = Vec::from_iter((at..entity.at.unwrap_or(at)).filter(is_type))[..] {
                draft.edits.replace(name..name + 1, "auto");
                return ast.operands(id).try_for_each(|it| self.scan(it, draft)).map(|()| true);
            }
        }
        self.need_type_unless_inside(entity.ty, at, draft)?;
        self.need_lifetime(entity.ty, at, draft)?;
        if !self.is_variable_length(decl) {
            return Ok(false);
        }

        self.flatten_declaration(id, decl, draft)?;
        Ok(true)
    }
}
