//! Directives with the statements that they govern.

use rex_ir::omp::{Arguments, Association, Directive, Leaf, Place, Position};
use rex_ir::{Code, Construct, Diagnostic, Placement, Stmt, StmtKind};

use crate::ast::{NodeId, NodeKind, Tokens};
use crate::device::constructs::clauses::Side;
use crate::device::{Builder, Outcome};
use crate::sites::{Site, Syntax, governs};

impl<'a> Builder<'a> {
    /// The probe of an executable directive, as a statement, and the statement that holds that.
    pub fn probe_statement(&self, site: &Site) -> Option<(NodeId, NodeId)> {
        let path = self.path_to(site.tokens.start);
        let is_it = |node: NodeId| {
            matches!(self.ast[node].kind, NodeKind::If | NodeKind::Declarations)
                && self.ast[node].tokens.start == site.tokens.start
        };
        path.windows(2)
            .find(|pair| is_it(pair[1]) && !site.tokens.is_empty())
            .map(|pair| (pair[1], pair[0]))
    }

    pub fn governed(&self, site: &Site, probe: NodeId) -> Option<NodeId> {
        self.ast[probe].children.get(2).copied().filter(|_| governs(&site.directive))
    }

    /// A directive's probe with the statement that it governs.
    pub fn extent(&self, site: &Site) -> Tokens {
        self.probe_statement(site)
            .map_or(site.tokens.clone(), |(probe, _)| self.statement_tokens(probe))
    }

    /// Checks that a directive has its statement or loops, and that no jump crosses it.
    pub fn check_structure(&self, site: &Site, directive: &Syntax) -> Outcome<()> {
        let (ast, name) = (self.ast, directive.name(self.unit.language));
        let wrong = |span, message: String| Diagnostic::error(Code::Structure, span, message);
        let association = directive.association();
        if association == Association::Declaration
            || matches!(directive.leaves[..], [Leaf::Error | Leaf::Nothing])
            || directive.position == Position::End
        {
            return Ok(());
        }
        let Some((probe, holder)) = self.probe_statement(site) else {
            return Err(wrong(
                site.span,
                format!("`{name}` must stand among the statements of a function"),
            ));
        };
        if !matches!(association, Association::Block | Association::Loop) {
            return match ast[holder].kind {
                NodeKind::Compound | NodeKind::Label | NodeKind::Case | NodeKind::Default => Ok(()),
                _ if governs(&site.directive) => Ok(()),
                _ => Err(wrong(
                    site.span,
                    format!("`{name}` cannot be the body of another statement"),
                )
                .help("put braces around it")),
            };
        }
        let statement =
            self.governed(site, probe).filter(|&it| ast[it].kind != NodeKind::Declarations);
        let statement = statement
            .ok_or_else(|| wrong(site.span, format!("a statement must follow `{name}`")))?;
        let mut jump =
            self.exits(statement).first().copied().or_else(|| self.entry_into(statement));
        let mut next = Some(self.unbraced(statement));
        let count = self.loop_count(site, directive)?;
        for found in 0..count {
            let is_loop = |&it: &NodeId| self.inner_loop(it) == Some(it);
            let Some(current) = next.filter(is_loop) else {
                let needed = if count == 1 {
                    "a `for` loop".into()
                } else {
                    format!("{count} nested `for` loops, and has {found}")
                };
                return Err(wrong(site.span, format!("`{name}` needs {needed}")));
            };
            let Some(&body) =
                ast[current].children.last().filter(|_| self.site_of(current).is_none())
            else {
                break;
            };
            jump =
                jump.or(self.exits(body).into_iter().find(|&it| ast[it].kind == NodeKind::Break));
            next = self.inner_loop(body);
        }
        jump.map_or(Ok(()), |jump| {
            Err(wrong(self.span(jump), format!("this jumps into or out of `{name}`"))
                .label(site.span, "the construct starts here"))
        })
    }

    fn loop_count(&self, site: &Site, directive: &Syntax) -> Outcome<usize> {
        // In a template, the count may depend on a parameter.
        let assumed = self.in_template(site.tokens.start).then_some(1);
        directive.loop_count(&mut |expr| self.fold(site, expr).or(assumed))
    }

    pub fn placement(&self, site: &Site, directive: &Syntax) -> Outcome<Placement> {
        let governs = matches!(directive.association(), Association::Block | Association::Loop);
        let last = self.extent(site).end.saturating_sub(1);
        let end = if governs { self.text.end_of(last) } else { Some(site.span) };
        // Only the outermost construct is rewritten as a whole.
        let is_nested = self.scope.tokens.start < site.tokens.start;
        let end = end.filter(|end| end.file == site.span.file).or(is_nested.then_some(site.span));
        let end = end.ok_or_else(|| {
            self.unsupported(
                last,
                "this construct ends in the middle of a macro, or in another file",
            )
            .help("put braces around its statement")
        })?;
        let count = self.loop_count(site, directive).unwrap_or(0);
        let (whole, loops) = (site.span.to(end), self.loop_places(site, count));
        Ok(Placement { directive: vec![site.span], end: Vec::new(), whole, loops })
    }

    /// Adds the statements for a directive in device code.
    pub fn nested_directive(
        &mut self,
        site: &'a Site,
        probe: NodeId,
        statements: &mut Vec<Stmt>,
    ) -> Outcome<()> {
        let chosen = self.choose(site, Place::Device, &self.scope.constructs)?;
        let takes_statement = chosen.is_some_and(governs);
        match chosen {
            Some(directive) if directive.leaves == [Leaf::DeclareReduction] => {}
            Some(directive) => {
                self.check_structure(site, directive)?;
                self.note_binding(site, directive);
                let construct = self.construct(site, directive, Side::Device)?;
                let span = construct.placement.whole;
                statements.push(Stmt::new(StmtKind::Construct(Box::new(construct)), span));
            }
            None => {}
        }
        if let Some(statement) = self.governed(site, probe).filter(|_| !takes_statement) {
            statements.append(&mut self.sequence(&[statement], true)?);
        }
        Ok(())
    }

    pub fn construct(&mut self, site: &Site, directive: &Syntax, side: Side) -> Outcome<Construct> {
        let placement = self.placement(site, directive)?;
        let mut resolved = self.resolve(site, directive, side)?;
        if side != Side::Host {
            self.drop_closures(&mut resolved);
        }
        let mut construct =
            Construct { directive: resolved, placement, body: Vec::new(), atomic: None };
        let statement =
            self.probe_statement(site).and_then(|(probe, _)| self.governed(site, probe));
        let Some(statement) = statement.filter(|_| side != Side::Host && governs(directive)) else {
            return Ok(construct);
        };
        self.reducers(site, &construct.directive)?;
        if directive.has_leaf(Leaf::Atomic) {
            construct.atomic = Some(self.atomic(directive, statement)?);
            return Ok(construct);
        }
        let open = self.scope.constructs.len();
        self.scope.constructs.extend(&directive.leaves);
        construct.body = match self.loop_count(site, directive)? {
            0 if directive.has_leaf(Leaf::Sections) => self.sections(statement)?,
            0 => self.body(statement)?,
            count => self.associated_loop(self.unbraced(statement), count - 1)?,
        };
        self.scope.constructs.truncate(open);
        Ok(construct)
    }

    fn sections(&mut self, block: NodeId) -> Outcome<Vec<Stmt>> {
        let ast = self.ast;
        if ast[block].kind != NodeKind::Compound {
            return Err(self.error(
                Code::Structure,
                ast[block].tokens.start,
                "`sections` needs braces",
            ));
        }
        let marker =
            |node| self.site_of(node).filter(|site| site.directive.leaves == [Leaf::Section]);
        let groups = ast[block].children.chunk_by(|_, &next| marker(next).is_none());
        let groups: Vec<_> = groups.map(|group| (marker(group[0]), group)).collect();
        let mut sections = Vec::new();
        for (site, group) in groups {
            let whole = self
                .span(group[0])
                .to(self.text.span(&self.statement_tokens(group[group.len() - 1])));
            let nodes = &group[usize::from(site.is_some())..];
            let body =
                self.sequence(nodes, nodes.iter().any(|&node| self.holds_directive(node)))?;
            let directive = Directive {
                span: site.map_or(whole, |site| site.span),
                position: Position::Plain,
                leaves: vec![Leaf::Section],
                arguments: Arguments::default(),
                clauses: Vec::new(),
            };
            let placement = Placement {
                directive: Vec::from_iter(site.map(|site| site.span)),
                whole,
                ..Placement::default()
            };
            let construct = Construct { directive, placement, body, atomic: None };
            sections.push(Stmt::new(StmtKind::Construct(Box::new(construct)), whole));
        }
        Ok(sections)
    }
}
