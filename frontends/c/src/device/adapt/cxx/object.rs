//! `this` in the regions of a member function.
//!
//! A region captures each data member that it names by itself. If it also needs the object as a
//! whole, that is mapped, and the members lie inside it.

use rex_ir::omp::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword};
use rex_ir::{Access, Expr, ExprKind, Span, Subscript, Symbol, SymbolId, Type, Use};

use crate::ast::{DeclId, Tokens};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::spelling::pointer_to;
use crate::device::{Builder, Outcome, Scope};
use crate::sites::Site;

/// The device file's name for a captured `this`.
pub const THIS: &str = "this_";

impl Builder<'_> {
    /// The member function that holds a token, and its class.
    pub fn method_at(&self, at: usize) -> Outcome<(DeclId, DeclId)> {
        let ast = self.ast;
        let functions = self.path_to(at).into_iter().filter_map(|node| {
            ast[node].decl.filter(|_| ast.declares(node).is_some_and(|it| it.is_function()))
        });
        let mut methods = functions.filter_map(|it| Some((it, ast[it].parent?)));
        let method = methods.rfind(|&(_, class)| !self.is_closure(class));
        method
            .filter(|&(_, class)| ast[class].record.is_some())
            .ok_or_else(|| self.unsupported(at, "rex cannot use `this` outside a member function"))
    }

    pub fn this_symbol(&mut self, at: usize) -> Outcome<SymbolId> {
        let (method, class) = self.method_at(at)?;
        if let Some(&known) = self.symbols.get(&method) {
            return Ok(known);
        }
        let ty = Type::Pointer(Box::new(self.ty(self.ast[class].ty)));
        let symbol = self.unit.add_symbol(Symbol::local("this", ty, self.decl_span(method)));
        self.symbols.insert(method, symbol);
        Ok(symbol)
    }

    /// In the text of a lambda of the host, the variable for its `*this`.
    pub fn captured_object(&self) -> Option<SymbolId> {
        let mut captures = self.scope.captures.iter().flatten();
        captures.find(|(decl, _)| self.ast[**decl].kind.is_class()).map(|(_, &symbol)| symbol)
    }

    /// Notes that some tokens of a region use the object as a whole, and gives its address.
    pub fn use_this(&mut self, tokens: &Tokens, draft: &mut Draft) -> Outcome<String> {
        let span = self.text.span(tokens);
        if self.scope.captures.is_some() {
            let refusal = || self.unsupported_lambda(tokens.start, "uses `this` in this way");
            let symbol = self.captured_object().ok_or_else(refusal)?;
            let access =
                if self.unit[symbol].attributes.read_only { Access::Read } else { Access::Escape };
            draft.summary.uses.push(Use { symbol, access, pointee: Access::Escape, span });
            return Ok(format!("(&{})", self.unit[symbol].name));
        }
        let (method, class) = self.method_at(tokens.start)?;
        let symbol = self.this_symbol(tokens.start)?;
        let mut object = self.spelling(self.ast[class].ty, tokens.start)?;
        if self.ast[method].is_const_method {
            object.before.insert_str(0, "const ");
        }
        self.unit.symbols[symbol.index()].spelling = Some(pointer_to(object));
        self.scope.object = Some(symbol);
        draft.summary.uses.push(Use {
            symbol,
            access: Access::Read,
            pointee: Access::Escape,
            span,
        });
        Ok(THIS.into())
    }

    /// A scalar member of `this` is part of a mapped object, and not firstprivate. Nor is a
    /// scalar that a lambda refers to.
    pub fn map_members(
        &mut self,
        site: &Site,
        scope: &Scope,
        directive: &mut Directive<Expr>,
    ) -> Outcome<()> {
        let span = directive.span;
        scope.shared.iter().for_each(|&symbol| add_map(directive, self.whole(symbol, span)));
        let probe = self.probe_statement(site).filter(|_| !scope.members.is_empty());
        let found =
            probe.map_or(Vec::new(), |it| uses::find(self.ast, self.cxx, it.0, Context::TESTED));
        for &member in &scope.members {
            let symbol = self.symbol(member);
            let item = self.whole(symbol, span);
            let mut items = directive.clauses.iter().flat_map(Clause::items);
            if !item.ty.is_scalar() || items.any(|it| it.as_variable() == Some(symbol)) {
                continue;
            }
            drop(items);
            if !matches!(item.ty, Type::Pointer(_)) {
                add_map(directive, item);
            } else if let Some(write) =
                found.iter().find(|it| it.decl == member && it.access == Access::Write)
            {
                let at = self.ast[write.node].tokens.start;
                return Err(self
                    .unsupported(at, "rex cannot assign to a pointer member in a region")
                    .help("copy it to a local pointer, and change that"));
            }
        }
        if let Some(symbol) = scope.object.filter(|&it| !is_listed(directive, it)) {
            add_map(directive, self.object(symbol, span));
        }
        Ok(())
    }

    /// See [`rex_ir::Region::latent`].
    pub fn latent(&mut self, site: &Site, scope: &Scope, directive: &Directive<Expr>) -> Vec<Expr> {
        let mut items = Vec::new();
        for &table in &scope.tables {
            let symbol = self.symbol(table);
            items.push(self.whole(symbol, directive.span));
        }
        if !scope.members.is_empty() && scope.object.is_none() {
            let this = self.this_symbol(site.tokens.start).ok();
            items.extend(this.map(|symbol| self.object(symbol, directive.span)));
        }
        items.retain(|item| item.root().is_some_and(|root| !is_listed(directive, root)));
        items
    }

    /// `this[:1]`.
    fn object(&self, this: SymbolId, span: Span) -> Expr {
        let base = Box::new(self.whole(this, span));
        let ty =
            if let Type::Pointer(object) = &base.ty { (**object).clone() } else { Type::Opaque };
        let length = Some(Expr::integer(1, Type::INT, span));
        let subscripts = vec![Subscript::Counted { lower: None, length, stride: None }];
        let item = Expr::new(ExprKind::Index { base, subscripts }, ty, span);
        Expr { spelling: Some("this[:1]".into()), ..item }
    }

    /// A template's host code finds these only through `this`.
    pub fn inherited(&mut self, site: &Site, scope: &Scope) -> Vec<SymbolId> {
        let ast = self.ast;
        let class = self.method_at(site.tokens.start).ok().map(|it| it.1);
        let is_inherited = |&&member: &&DeclId| {
            self.host_spelling(member) == ast[member].name
                && class.is_some_and(|class| {
                    ast[class].pattern.is_some() && ast[member].parent != Some(class)
                })
        };
        let members = Vec::from_iter(scope.members.iter().filter(is_inherited));
        members.into_iter().map(|&member| self.symbol(member)).collect()
    }

    fn whole(&self, symbol: SymbolId, span: Span) -> Expr {
        let Symbol { name, ty, .. } = &self.unit[symbol];
        Expr {
            kind: ExprKind::Variable(symbol),
            ty: ty.clone(),
            span,
            spelling: Some(name.clone()),
        }
    }
}

fn is_listed(directive: &Directive<Expr>, symbol: SymbolId) -> bool {
    directive.clauses.iter().flat_map(Clause::items).any(|it| it.root() == Some(symbol))
}

fn add_map(directive: &mut Directive<Expr>, item: Expr) {
    let arguments = Arguments {
        before: vec![Argument::Keyword(Keyword::Tofrom)],
        main: vec![Argument::Item(item)],
        after: Vec::new(),
    };
    directive.clauses.push(Clause { kind: ClauseKind::Map, span: directive.span, arguments });
}
