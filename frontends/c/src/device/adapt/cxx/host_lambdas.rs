//! Lambdas that the host makes and a region calls.
//!
//! No closure goes to the device. The region captures the closure's members one by one, as `f_x`,
//! and has the lambda's text in the place of each mention of `f`.

use std::collections::HashMap;

use rex_ir::omp::{Argument, ClauseKind, Directive};
use rex_ir::{
    Access, AliasOf, Diagnostic, Expr, Lambda, LambdaCapture, Meaning, Span, Storage, Symbol,
    SymbolId, Use, pieces,
};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::captures::{Capture, Parts};
use crate::device::analysis::uses::{self, Context};
use crate::device::{Builder, Outcome};

impl Builder<'_> {
    /// The record of a closure, or of a reference to one.
    pub fn closure(&self, ty: TypeId) -> Option<DeclId> {
        match self.ast[self.ast.referent(ty)].shape {
            Shape::Record(record) if self.is_closure(record) => Some(record),
            _ => None,
        }
    }

    pub fn unsupported_lambda(&self, at: usize, which: &str) -> Diagnostic {
        self.unsupported(at, format!("a region cannot use a lambda of the host that {which}"))
            .help("use a struct with `operator()`")
    }

    /// Has the host name the members of a closure, and gives its index in the unit.
    pub fn host_lambda(&mut self, closure: DeclId) -> Outcome<usize> {
        let (ast, parts) = (self.ast, self.lambda_parts(closure)?);
        let span = self.text.written_span(&ast[parts.node].tokens);
        let parameters = self.home_of(closure).map_or(Vec::new(), |home| home.1.parameters.clone());
        let lambdas = &mut self.unit.lambdas;
        let index = lambdas.iter().position(|known| known.span == span).unwrap_or_else(|| {
            lambdas.push(Lambda { span, captures: Vec::new(), parameters });
            lambdas.len() - 1
        });
        if *self.lambda_starts.entry(index).or_insert(parts.rest) != parts.rest {
            return Err(
                self.unsupported_lambda(parts.rest, "is in text that the file includes twice")
            );
        }
        // The host gives each instantiation the members that any of them needs.
        let members = &mut self.unit.lambdas[index].captures;
        for Capture { by_reference, spelling: variable, decl } in parts.captures {
            if members
                .iter()
                .all(|known| (&known.variable, known.by_reference) != (&variable, by_reference))
            {
                let mut member = if ast[decl].kind.is_class() {
                    "object".into()
                } else {
                    ast[decl].name.clone()
                };
                while members.iter().any(|known| known.member == member) {
                    member.push('_');
                }
                members.push(LambdaCapture { member, variable, by_reference });
            }
        }
        Ok(index)
    }

    /// Puts a lambda's text in the place of `mention`, which names the variable `holder`.
    pub fn inline_lambda(
        &mut self,
        mention: NodeId,
        holder: &str,
        closure: DeclId,
        draft: &mut Draft,
    ) -> Outcome<()> {
        let (ast, parts) = (self.ast, self.lambda_parts(closure)?);
        let lambda = self.host_lambda(closure)?;
        let mut symbols = HashMap::new();
        for &Capture { decl, by_reference, ref spelling } in &parts.captures {
            let members = &self.unit.lambdas[lambda].captures;
            let capture = members
                .iter()
                .position(|it| it.variable == *spelling && it.by_reference == by_reference)
                .unwrap_or_default();
            let mut name = format!("{holder}_{}", members[capture].member);
            while self.namesakes.of(&name).next().is_some() {
                name.push('_');
            }
            let of = AliasOf::Capture { holder: holder.into(), lambda, capture };
            let symbol =
                self.alias(of, |this| this.capture_symbol(name, decl, by_reference, closure))?;
            symbols.insert(decl, symbol);
        }
        let mut inner = Draft::new(ast[parts.node].tokens.clone());
        self.note_captures(&parts, &symbols, self.span(mention), &mut inner)?;

        let outer = self.scope.captures.replace(symbols);
        let children = self.parts_to_scan(parts.node, &mut inner).into_iter();
        let mut children = children.filter(|&child| ast[child].tokens.start >= parts.rest);
        let scanned = self.at_lambda(closure, |this, home| {
            home.map_or(Ok(()), |home| this.substitute(home, &mut inner))?;
            children.try_for_each(|child| this.scan(child, &mut inner))
        });
        self.scope.captures = outer;
        scanned?;
        self.note_globals(&parts, &mut inner);
        self.open_namespaces(parts.rest);
        inner.edits.replace(inner.tokens.start..parts.rest, "[&]");
        let fragment = self.at_lambda(closure, |this, _| this.finish(inner))?;
        draft.absorb(&fragment);
        draft.summary.uses.extend(fragment.uses);
        draft.edits.replace(ast[mention].tokens.clone(), pieces!["(", fragment.text, ")"]);
        Ok(())
    }

    fn capture_symbol(
        &mut self,
        name: String,
        decl: DeclId,
        by_reference: bool,
        closure: DeclId,
    ) -> Outcome<Symbol> {
        let at = self.ast[closure].at.unwrap_or_default();
        let ty = self.ast.referent(self.ast[decl].ty);
        let mut symbol = Symbol::local(name, self.ty(ty), self.decl_span(decl));
        let is_const = !by_reference
            || self.ast[ty].is_const
            || self.class_around(closure) == Some((decl, true));
        symbol.attributes.read_only = is_const && !(by_reference && self.ast.has_mutable(ty));
        symbol.attributes.fleeting = !by_reference;
        if self.closure(ty).is_none() {
            let mut spelling = self.spelling(ty, at)?;
            // Which overload of a method is called depends on it.
            if is_const && self.ast.layout(ty).is_some() {
                spelling.before.insert_str(0, "const ");
            }
            symbol.spelling = Some(spelling);
        }
        Ok(symbol)
    }

    /// Notes what a lambda's body does to the variables from outside it.
    fn note_captures(
        &mut self,
        parts: &Parts,
        symbols: &HashMap<DeclId, SymbolId>,
        span: Span,
        draft: &mut Draft,
    ) -> Outcome<()> {
        let ast = self.ast;
        let body = ast.body(parts.node).unwrap_or(parts.node);
        let objects =
            parts.captures.iter().filter(|it| it.by_reference && ast[it.decl].kind.is_class());
        self.scope.shared.extend(objects.map(|object| symbols[&object.decl]));
        for found in uses::find(ast, true, body, Context::TESTED) {
            let Some(&symbol) = symbols.get(&found.decl) else { continue };
            let ty = ast.referent(ast[found.decl].ty);
            let is_shared =
                parts.captures.iter().any(|it| it.decl == found.decl && it.by_reference);
            let mut access = found.access;
            match ast[ty].shape {
                _ if self.closure(ty).is_some() => continue,
                Shape::Pointer(_) if is_shared && access > Access::Read => {
                    let at = ast[found.node].tokens.start;
                    return Err(self.unsupported_lambda(at, "may change a captured pointer"));
                }
                ref shape if is_shared && shape.is_arithmetic() => {
                    self.scope.shared.insert(symbol);
                }
                _ if !is_shared => access = access.min(Access::Read),
                _ => {}
            }
            draft.summary.uses.push(Use { symbol, access, pointee: found.pointee, span });
        }
        Ok(())
    }

    /// The same for `declare target` variables, which are bound as in the region's own text.
    fn note_globals(&self, parts: &Parts, draft: &mut Draft) {
        let mut all = Draft::new(draft.tokens.clone());
        self.note_uses(self.ast.body(parts.node).unwrap_or(parts.node), Context::TESTED, &mut all);
        let is_global = |it: &Use| matches!(self.unit[it.symbol].storage, Storage::Global(_));
        draft.summary.uses.extend(all.summary.uses.into_iter().filter(is_global));
    }

    /// Deals with a name in the text of a lambda of the host, unless the lambda declares it.
    pub fn name_in_lambda(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let Some(captures) = &self.scope.captures else { return Ok(false) };
        if ast[decl].kind.is_variable()
            && !self.text.is(tokens.end.saturating_sub(1), &ast[decl].name)
        {
            return Ok(true);
        }
        if let Some(&symbol) = captures.get(&decl) {
            let name = self.unit[symbol].name.clone();
            match self.closure(ast[decl].ty) {
                Some(closure) => self.inline_lambda(id, &name, closure, draft)?,
                None if ast[ast[id].ty].is_const && self.holds_overloaded(ast[id].ty) => {
                    draft.edits.replace(tokens, format!("rex::as_const({name})"))
                }
                None => {
                    draft.edits.mean(tokens.clone(), Meaning::Name(symbol));
                    draft.edits.replace(tokens, name)
                }
            }
            return Ok(true);
        }
        let is_outer = ast[decl].at.is_some_and(|at| !draft.tokens.contains(&at));
        if !is_outer || ast[id].kind == NodeKind::Member || ast[decl].kind == DeclKind::Field {
            return Ok(false);
        }
        let clash = self.check_unique(&ast[decl].name, tokens.start);
        match self.constant_value(decl).filter(|_| clash.is_err() || ast.is_local(decl)) {
            Some(value) => {
                let literal = self.typed_literal(value, ast[decl].ty, tokens.start)?;
                draft.edits.replace(tokens, literal);
                Ok(true)
            }
            None => clash.map(|()| false),
        }
    }

    /// A lambda's text moves into the region, where a name must not find something else.
    fn check_unique(&self, name: &str, at: usize) -> Outcome<()> {
        let ast = self.ast;
        let host = self.function_at(self.scope.tokens.start);
        let is_variable = |&node: &NodeId| ast.declares(node).is_some_and(DeclKind::is_variable);
        let nodes = host.into_iter().flat_map(|host| ast.descendants(host)).filter(is_variable);
        let mut variables = nodes.filter_map(|node| ast[node].decl);
        let Some(other) = variables.find(|&it| ast[it].name == name && !self.is_constant(it))
        else {
            return Ok(());
        };
        Err(self
            .unsupported(
                at,
                format!("this lambda needs `{name}`, which the region's function hides"),
            )
            .label(self.decl_span(other), "declared here")
            .help("rename one of them"))
    }

    /// A clause has nothing to say about a closure, which never goes to the device.
    pub fn drop_closures(&self, directive: &mut Directive<Expr>) {
        let closures: Vec<SymbolId> = (self.symbols.iter())
            .filter(|&(&decl, _)| self.closure(self.ast[decl].ty).is_some())
            .map(|(_, &symbol)| symbol)
            .collect();
        directive.clauses.retain_mut(|clause| {
            let (items, is_depend) =
                (&mut clause.arguments.main, clause.kind == ClauseKind::Depend);
            let had_items = !items.is_empty();
            items.retain(|item| match item {
                Argument::Item(item) if !is_depend => {
                    item.as_variable().is_none_or(|it| !closures.contains(&it))
                }
                _ => true,
            });
            !had_items || !items.is_empty()
        });
    }
}
