//! Lambdas that device code makes.

use rex_ir::omp::Leaf;
use rex_ir::{Expr, ExprKind, Spelling, StmtKind, Storage};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::cxx::object::THIS;
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::device::{Builder, Outcome, Owner};
use crate::library;

impl Builder<'_> {
    /// A closure has no name for its type, so it cannot move. Every thread makes its own instead, as
    /// it would a reference.
    pub fn lambda_variable(&mut self, id: NodeId, decl: DeclId) -> Outcome<StmtKind> {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let refusal = |this: &Self, which| {
            this.unsupported(
                at,
                format!("beside a directive, rex cannot declare a lambda that {which}"),
            )
            .help("declare it in the innermost construct")
        };
        let is_own = |&value: &NodeId| {
            ast.descendants(value)
                .any(|it| ast[it].kind == NodeKind::Lambda && ast[it].tokens == ast[value].tokens)
        };
        let value =
            self.initializer(id).filter(is_own).ok_or_else(|| refusal(self, "copies another"))?;
        let tokens = ast[value].tokens.clone();
        let heading = tokens.clone().take_while(|&at| !self.text.is(at, "{"));
        let captures = (tokens.start + 2..tokens.end).take_while(|&at| !self.text.is(at - 1, "]"));
        if heading.into_iter().any(|at| self.text.is(at, "mutable"))
            || captures.into_iter().any(|at| ["=", "(", "{"].iter().any(|it| self.text.is(at, it)))
        {
            return Err(refusal(self, "is `mutable` or initializes a capture"));
        }
        let text = self.fragment(tokens.clone(), &[value], Context::ESCAPES)?;
        let later = self.sites_in(&(tokens.end..self.scope.tokens.end));
        if text.api_calls.iter().any(|name| library::needs_team(name))
            && later.iter().any(|site| site.directive.has_leaf(Leaf::Parallel))
        {
            return Err(refusal(self, "asks about its team before a parallel region"));
        }
        let symbol = self.symbol(decl);
        let variable = &mut self.unit.symbols[symbol.index()];
        variable.spelling = Some(Spelling { before: "auto".into(), after: String::new() });
        (variable.storage, variable.attributes.read_only) = (Storage::Automatic, true);
        let target = Expr::new(ExprKind::from(text), variable.ty.clone(), self.span(value));
        Ok(StmtKind::Associate { symbol, target })
    }

    /// Spells out what a lambda in a region captures. In the kernel a local variable may be
    /// `__shared__`, which C++ never captures, and a member or global may be a local variable.
    pub fn pin_captures(&mut self, lambda: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, start) = (self.ast, self.ast[lambda].tokens.start);
        let is_own = self.scope.owner == Owner::Region;
        let close = ast[lambda].tokens.clone().find(|&at| {
            self.text.is(at, "]") && !self.text.is(at + 1, ",") && !self.text.is(at + 1, "]")
        });
        let Some((close, body)) = close.zip(ast.body(lambda)).filter(|_| is_own) else {
            return Ok(());
        };
        let copies_all = self.text.is(start + 1, "=");
        let (mut seen, mut added) = (Vec::new(), Vec::new());
        for decl in ast.descendants(body).filter_map(|it| uses::named(ast, it)) {
            let variable = &ast[decl];
            let is_outer = variable.at.is_some_and(|at| !draft.tokens.contains(&at));
            let is_shared = variable.is_static || variable.kind == DeclKind::Field;
            // In a lambda of the host, the others are captured as the original's were.
            let symbol = match &self.scope.captures {
                Some(captures) => captures.get(&decl).filter(|_| is_shared),
                None => self.scope.bound.get(&decl),
            };
            let symbol = symbol.filter(|_| is_outer && !seen.contains(&decl));
            let Some(symbol) = symbol.map(|&it| &self.unit[it]) else { continue };
            seen.push(decl);
            let name = rex_ir::identifier(&symbol.name);
            let is_capture = |&at: &usize| {
                self.text.is(at, &name)
                    && ["[", ",", "&"].iter().any(|it| self.text.is(at - 1, it))
                    && (self.text.is(at + 1, ",") || at + 1 == close)
            };
            let listed = (start + 1..close).find(is_capture);
            let is_copied =
                !is_shared && listed.map_or(copies_all, |at| !self.text.is(at - 1, "&"));
            let is_array = matches!(ast[ast.referent(variable.ty)].shape, Shape::Array(..));
            let may_be_shared = self.scope.holds(variable) || self.scope.listed.contains(&decl);
            match listed {
                _ if is_copied && is_array && may_be_shared => {
                    let message =
                        format!("beside a directive, a lambda cannot copy the array `{name}`");
                    return Err(self.unsupported(start, message).help("capture it by reference"));
                }
                _ if is_copied && is_array => {}
                Some(at) => draft.edits.wrap(at..at + 1, "", format!(" = {name}")),
                None if is_copied => added.push(format!("{name} = {name}")),
                None if is_shared && !self.text.is(start + 1, "&") => {
                    added.push(format!("&{name} = {name}"))
                }
                None => {}
            }
        }
        let object = self.captured_object().filter(|_| !self.text.is(start + 1, "&"));
        added.extend(object.map(|it| format!("&{0} = {0}", self.unit[it].name)));
        let has_default =
            copies_all || (self.text.is(start + 1, "&") && self.text.is(start + 2, ","));
        match (start..close).find(|&at| self.text.is(at, "this")) {
            Some(at) if self.text.is(at - 1, "*") => {
                return Err(self
                    .unsupported(at, "in a region, a lambda cannot copy `*this`")
                    .help("copy the members that it needs"));
            }
            Some(at) => {
                added.extend(
                    self.scope
                        .object
                        .filter(|_| !has_default && self.scope.captures.is_none())
                        .map(|_| THIS.to_string()),
                );
                let tokens = match added.is_empty() {
                    true if self.text.is(at + 1, ",") => at..at + 2,
                    true if self.text.is(at - 1, ",") => at - 1..at + 1,
                    _ => at..at + 1,
                };
                draft.edits.replace(tokens, added.join(", "));
            }
            None if added.is_empty() => {}
            None => draft.edits.insert(
                close,
                format!("{}{}", if close == start + 1 { "" } else { ", " }, added.join(", ")),
            ),
        }
        Ok(())
    }

    /// A node's children. For a generic lambda, only its instantiations know what it calls, and
    /// their nodes have its tokens.
    pub fn parts_to_scan(&self, id: NodeId, draft: &mut Draft) -> Vec<NodeId> {
        let (ast, mut parts) = (self.ast, self.ast[id].children.clone());
        let (&Shape::Record(closure), true) = (ast.shape(id), self.is_generic_lambda(id)) else {
            return parts;
        };
        let instances = ast.decls.iter().filter(|it| {
            it.parent == Some(closure)
                && it.pattern.is_some()
                && it.kind != DeclKind::FunctionTemplate
        });
        let bodies: Vec<NodeId> = instances.filter_map(|it| ast.body(it.definition?)).collect();
        if let Some(pattern) = parts.pop_if(|_| !bodies.is_empty()) {
            self.drop_discarded(&bodies, draft);
            parts.extend(bodies.into_iter().chain(self.mentions(pattern, draft)));
        }
        parts
    }
}
