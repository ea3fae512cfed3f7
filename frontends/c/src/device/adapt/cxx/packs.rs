//! Parameter packs in regions. A kernel is no template, so each expansion is written out.
//!
//! An instantiation has a node for each element, and all have the tokens of the one pattern.

use rex_ir::{AliasOf, Meaning, Pieces, Symbol, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};
use crate::preprocess::lexer::{closing, step_over};

/// An expression with `...` that is not inside another.
enum Expansion {
    /// `sizeof...(x)`.
    Count,
    /// `pattern...`.
    List(Tokens),
    /// `(pattern op ...)`, or `(... op pattern)` if it is `leftward`, with any first value.
    Fold { pattern: Tokens, initial: Option<Tokens>, operator: usize, leftward: bool },
}

impl Builder<'_> {
    /// The parameters that an instantiation has for a pack, if `decl` is one of them.
    fn pack_of(&self, decl: DeclId) -> Option<Vec<DeclId>> {
        let (ast, parameter) = (self.ast, &self.ast[decl]);
        let is_pack = parameter.kind == DeclKind::Parameter
            && self.text.is(parameter.at?.checked_sub(1)?, "...");
        let is_own = |&it: &DeclId| ast[it].at == parameter.at;
        let declared =
            ast[self.instance.filter(|_| is_pack)?].children.iter().filter_map(|&it| ast[it].decl);
        Some(Vec::from_iter(declared.filter(is_own))).filter(|it| it.contains(&decl))
    }

    /// Binds an element of a pack under a name of its own. Says whether `decl` is one.
    pub fn name_element(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let Some(pack) = self.pack_of(decl).filter(|_| self.scope.is_kernel) else {
            return Ok(false);
        };
        let index = pack.iter().position(|&it| it == decl).unwrap_or_default();
        let name = format!("rex_{}_{index}", ast[decl].name);
        let symbol =
            self.alias(AliasOf::Element { pack: ast[decl].name.clone(), index }, |this| {
                let original = this.device_symbol(decl, tokens.start)?;
                Ok(Symbol { name: name.clone(), ..this.unit[original].clone() })
            })?;
        self.scope.bound.insert(decl, symbol);
        self.keep_const(id, decl, draft);
        draft.edits.mean(tokens.clone(), Meaning::Name(symbol));
        draft.edits.replace(tokens, name);
        Ok(true)
    }

    /// What a fold expression comes to in an instantiation lacks some of its tokens.
    pub fn with_folds(&self, tokens: Tokens) -> Tokens {
        let ast = self.ast;
        let is_fold = |it: &Tokens| {
            let outer = std::iter::successors(Some(it.start + 1), |&at| {
                Some(step_over(self.text.tokens, at))
            });
            self.text.is(it.start, "(")
                && outer.take_while(|&at| at < it.end).any(|at| self.text.is(at, "..."))
        };
        let ends = [tokens.start, tokens.end.saturating_sub(1)]
            .into_iter()
            .filter(|_| self.instance.is_some() && !tokens.is_empty());
        let around = ends
            .flat_map(|at| ast.path_to(at))
            .filter(|&it| ast[it].kind == NodeKind::OtherExpression);
        let folds = around.map(|it| ast[it].tokens.clone()).filter(is_fold);
        folds.fold(tokens.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end))
    }

    /// The expansions among some tokens, as the template's own text has them.
    fn expansions(&self, tokens: &Tokens) -> Outcome<Vec<(Tokens, Expansion)>> {
        let ast = self.ast;
        let mut found: Vec<(Tokens, Expansion)> = Vec::new();
        for dots in tokens.clone().filter(|&at| self.text.is(at, "...")) {
            let path = ast.path_to(dots);
            let Some(node) = path.last().map(|&it| &ast[it]) else { continue };
            // A variadic lambda is a template on the device too.
            if path
                .iter()
                .any(|&it| tokens.contains(&ast[it].tokens.start) && self.is_generic_lambda(it))
            {
                continue;
            }
            let operand = |at: usize| {
                node.children
                    .iter()
                    .map(|&it| ast[it].tokens.clone())
                    .find(|it| it.start == at || it.end == at)
            };
            let is_fold = self.text.is(node.tokens.start, "(")
                && closing(self.text.tokens, node.tokens.start) == Some(node.tokens.end - 1);
            let expansion = match (operand(dots.wrapping_sub(1)), operand(dots + 2)) {
                _ if !node.kind.is_expression() => None,
                _ if self.text.is(dots - 1, "sizeof") => Some(Expansion::Count),
                _ if node.tokens.end == dots + 1 => Some(Expansion::List(node.tokens.start..dots)),
                _ if !is_fold => None,
                (Some(left), right) if right.is_none() || self.names_pack(&left) => {
                    Some(Expansion::Fold {
                        pattern: left,
                        initial: right,
                        operator: dots - 1,
                        leftward: false,
                    })
                }
                (initial, right) => right.map(|pattern| Expansion::Fold {
                    pattern,
                    initial,
                    operator: dots + 1,
                    leftward: true,
                }),
            };
            let refusal = || {
                self.unsupported(dots, "in a region, rex can expand a pack only in an expression")
                    .help("name the type in a `using` declaration before the region")
            };
            let expansion = expansion.ok_or_else(refusal)?;
            found.retain(|inner| !node.tokens.contains(&inner.0.start));
            if !found.last().is_some_and(|outer| outer.0.contains(&dots)) {
                found.push((node.tokens.clone(), expansion));
            }
        }
        Ok(found)
    }

    fn names_pack(&self, tokens: &Tokens) -> bool {
        let is_pack =
            |it: DeclId| self.ast[it].at.is_some_and(|at| self.text.is(at.wrapping_sub(1), "..."));
        let is_counted =
            |at: usize| self.text.is(at.wrapping_sub(3), "sizeof") && self.text.is(at - 2, "...");
        tokens
            .clone()
            .any(|at| !is_counted(at) && self.namesakes.of(&self.text.tokens[at].text).any(is_pack))
    }

    /// Writes out the expansions in the text of `nodes`.
    pub fn expand_packs(&mut self, nodes: &[NodeId], draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        if self.instance.is_none() || !self.scope.is_kernel {
            return Ok(());
        }
        for (mut tokens, expansion) in self.expansions(&draft.tokens)? {
            let text = match expansion {
                Expansion::Count => {
                    let count = self
                        .instances_of(nodes, &tokens)
                        .first()
                        .and_then(|&it| ast[ast.bare(it)].value);
                    let count = count.ok_or_else(|| {
                        self.unsupported(tokens.start, "rex cannot count this pack")
                            .help("keep `sizeof...` in a `constexpr` variable before the region")
                    })?;
                    format!("size_t({count})").into()
                }
                Expansion::List(pattern) => {
                    let elements = self.elements(nodes, &pattern)?;
                    if elements.is_empty() && self.text.is(tokens.start - 1, ",") {
                        tokens.start -= 1;
                    } else if elements.is_empty() && self.text.is(tokens.end, ",") {
                        tokens.end += 1;
                    }
                    Pieces::join(elements, ", ")
                }
                Expansion::Fold { pattern, initial, operator, leftward } => {
                    let sign = &*self.text.tokens[operator].text;
                    let mut operands = self.elements(nodes, &pattern)?;
                    if !leftward {
                        operands.reverse();
                    }
                    let first = initial.map(|it| self.elements(nodes, &it)).transpose()?;
                    let join = |done: Pieces, next: Pieces| match leftward {
                        true => pieces!["(", done, " ", sign, " ", next, ")"],
                        false => pieces!["(", next, " ", sign, " ", done, ")"],
                    };
                    let empty = match sign {
                        "&&" => "true",
                        "||" => "false",
                        _ => "void()",
                    };
                    let folded = first.into_iter().flatten().chain(operands).reduce(join);
                    pieces!["(", folded.unwrap_or(empty.into()), ")"]
                }
            };
            draft.edits.replace(tokens, text);
        }
        Ok(())
    }

    /// The outermost expressions that have just some tokens.
    fn instances_of(&self, nodes: &[NodeId], tokens: &Tokens) -> Vec<NodeId> {
        let ast = self.ast;
        let is_it = |it: NodeId| ast[it].kind.is_expression() && ast[it].tokens == *tokens;
        // A fold's own operators span its elements, and so have the tokens of the pattern too.
        let joins = |it: NodeId| ast[it].children.iter().filter(|&&child| is_it(child)).count() > 1;
        let (mut open, mut found): (Vec<NodeId>, _) =
            (nodes.iter().rev().copied().collect(), Vec::new());
        while let Some(node) = open.pop() {
            if is_it(node) && !joins(ast.bare(node)) {
                found.push(node);
            } else {
                open.extend(ast[node].children.iter().rev());
            }
        }
        found
    }

    fn elements(&mut self, nodes: &[NodeId], pattern: &Tokens) -> Outcome<Vec<Pieces>> {
        let mut texts = Vec::new();
        for element in self.instances_of(nodes, pattern) {
            let mut inner = Draft::new(pattern.clone());
            self.scan(element, &mut inner)?;
            self.substitute_elements(element, &mut inner)?;
            self.expand_packs(&[element], &mut inner)?;
            texts.push(self.finish(inner)?.text);
        }
        Ok(texts)
    }

    /// Writes one element in the place of a pack of template arguments.
    fn substitute_elements(&mut self, element: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        for at in draft.tokens.clone() {
            let is_pack = self.names_pack(&(at..at + 1)) && !draft.edits.removes(at);
            if !is_pack || self.expansions(&draft.tokens)?.iter().any(|it| it.0.contains(&at)) {
                continue;
            }
            let own = ast.descendants(element).filter(|&it| ast[it].tokens == (at..at + 1)).last();
            let forwards = self.text.is(at - 2, "forward") && self.text.is(at + 2, "(");
            let text = match own.and_then(|it| Some((ast[it].value?, ast[it].ty))) {
                Some((value, ty)) => self.typed_literal(value, ty, at)?,
                None if forwards => {
                    let is_call = |&it: &NodeId| {
                        ast[it].kind == NodeKind::Call && ast[it].tokens.contains(&at)
                    };
                    let callee =
                        ast.descendants(element).filter(is_call).last().and_then(|it| ast[it].decl);
                    self.forwarded_type(callee, at)?
                }
                None => {
                    return Err(self
                        .unsupported(at, "in a region, rex cannot expand a pack of types")
                        .help("move this to a function that the region calls"));
                }
            };
            draft.edits.replace(at..at + 1, text);
        }
        Ok(())
    }

    /// The template argument of an instantiation of `std::forward`.
    fn forwarded_type(&mut self, forward: Option<DeclId>, at: usize) -> Outcome<String> {
        let ast = self.ast;
        let Some(result) = forward.and_then(|it| ast.result(it)) else {
            return Err(self
                .unsupported(at, "rex cannot tell which type is forwarded here")
                .help("move this to a function that the region calls"));
        };
        self.type_operand(result, at)
    }
}
