//! Directives with the statements that they govern.

pub mod atomic;
pub mod clauses;
pub mod loop_places;
pub mod metadirectives;
pub mod reducers;
pub mod structure;

use rex_ir::directives::{Arguments, Association, ClauseKind, Directive, Leaf, Place, Position};
use rex_ir::{Code, Construct, Expr, Placement, Stmt, StmtKind, Type};

use crate::ast::{NodeId, NodeKind, Tokens};
use crate::device::Outcome;
use crate::device::constructs::Statements;
use crate::device::constructs::host::implicit_maps;
use crate::device::constructs::in_text::text_loops;
use crate::device::queries::Tree;
use crate::device::scope::Scope;
use crate::sites::{Site, Syntax, governs};
use clauses::Side;

impl Statements<'_, '_> {
    /// Adds the statements for a directive in device code.
    pub fn nested_directive(
        &mut self,
        site: &Site,
        probe: NodeId,
        statements: &mut Vec<Stmt>,
    ) -> Outcome<()> {
        let tree = self.tree;
        let chosen = metadirectives::choose(
            tree,
            self.adapter.tables,
            site,
            Place::Device,
            &self.adapter.scope.constructs,
        )?;
        let chosen = chosen.filter(|it| tree.options.followed.has(it.standard()));
        let takes_statement = chosen.is_some_and(governs);
        match chosen {
            // Whatever device code declares is on the device.
            Some(directive)
                if matches!(directive.leaves[..], [Leaf::DeclareReduction | Leaf::AccDeclare]) => {}
            Some(directive) => {
                structure::check_structure(tree, site, directive)?;
                text_loops::note_binding(self.adapter, site, directive);
                let construct = self.construct(site, directive, Side::Device)?;
                let span = construct.placement.whole;
                statements.push(Stmt::new(StmtKind::Construct(Box::new(construct)), span));
            }
            None => {}
        }
        if let Some(statement) = tree.governed(site, probe).filter(|_| !takes_statement) {
            statements.append(&mut self.sequence(&[statement], true)?);
        }
        Ok(())
    }

    pub fn construct(&mut self, site: &Site, directive: &Syntax, side: Side) -> Outcome<Construct> {
        let tree = self.tree;
        let placement = placement(tree, self.adapter.scope, site, directive)?;
        let mut resolved = clauses::resolve(self.adapter, site, directive, side)?;
        if side != Side::Host {
            implicit_maps::drop_closures(tree, self.adapter.tables, &mut resolved);
        }
        let mut construct =
            Construct { directive: resolved, placement, body: Vec::new(), atomic: None };
        let statement =
            tree.probe_statement(site).and_then(|(probe, _)| tree.governed(site, probe));
        let Some(statement) = statement.filter(|_| side != Side::Host && governs(directive)) else {
            return Ok(construct);
        };
        let statement = tree.past_unfollowed(statement);
        reducers::reducers(self.adapter, site, &construct.directive)?;
        if directive.is_atomic() {
            construct.atomic = Some(atomic::atomic(self.adapter, directive, statement)?);
            return Ok(construct);
        }
        let open = self.adapter.scope.constructs.len();
        self.adapter.scope.constructs.extend(&directive.leaves);
        construct.body = match structure::loop_count(tree, site, directive)? {
            0 if directive.has_leaf(Leaf::Sections) => self.sections(statement)?,
            0 => self.body(statement)?,
            _ if !structure::has_counted_loop(tree, directive, statement) => {
                self.sequence(&[statement], true)?
            }
            count => self.associated_loop(tree.unbraced(statement), count - 1)?,
        };
        self.adapter.scope.constructs.truncate(open);
        Ok(construct)
    }

    /// A procedure's first statement, which tells the levels that its loops may use.
    pub fn routine(&self, code: &Tokens) -> Option<Stmt> {
        let tree = self.tree;
        let function = tree.ast[tree.function_at(code.start)?].decl?;
        let has_loop = tree.sites_in(code).iter().any(|it| it.directive.has_leaf(Leaf::AccLoop));
        let site = tree.routine_of(function).filter(|_| has_loop)?;
        let mut directive = site.directive.clone();
        directive.arguments = Arguments::default();
        directive.clauses.retain(|it| !matches!(it.kind, ClauseKind::AccBind | ClauseKind::Nohost));
        let directive = directive.resolve(&mut |expr, _| {
            expr.text.parse().ok().map(|it| Expr::integer(it, Type::INT, expr.span))
        })?;
        let placement = Placement { whole: site.span, ..Placement::default() };
        let construct = Construct { directive, placement, body: Vec::new(), atomic: None };
        Some(Stmt::new(StmtKind::Construct(Box::new(construct)), site.span))
    }

    fn sections(&mut self, block: NodeId) -> Outcome<Vec<Stmt>> {
        let (tree, ast) = (self.tree, self.tree.ast);
        if ast[block].kind != NodeKind::Compound {
            return Err(tree.error(
                Code::Structure,
                ast[block].tokens.start,
                "`sections` needs braces",
            ));
        }
        let marker =
            |node| tree.site_of(node).filter(|site| site.directive.leaves == [Leaf::Section]);
        let groups = ast[block].children.chunk_by(|_, &next| marker(next).is_none());
        let groups: Vec<_> = groups.map(|group| (marker(group[0]), group)).collect();
        let mut sections = Vec::new();
        for (site, group) in groups {
            let whole = tree
                .span(group[0])
                .to(tree.text.span(&tree.statement_tokens(group[group.len() - 1])));
            let nodes = &group[usize::from(site.is_some())..];
            let body =
                self.sequence(nodes, nodes.iter().any(|&node| tree.holds_directive(node)))?;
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

fn placement(tree: &Tree, scope: &Scope, site: &Site, directive: &Syntax) -> Outcome<Placement> {
    let governs = matches!(directive.association(), Association::Block | Association::Loop);
    let last = tree.extent(site).end.saturating_sub(1);
    let end = if governs { tree.text.end_of(last) } else { Some(site.span) };
    // Only the outermost construct is rewritten as a whole.
    let is_nested = scope.tokens.start < site.tokens.start;
    let end = end.filter(|end| end.file == site.span.file).or(is_nested.then_some(site.span));
    let end = end.ok_or_else(|| {
        tree.unsupported(last, "this construct ends in the middle of a macro, or in another file")
            .help("put braces around its statement")
    })?;
    let count = structure::loop_count(tree, site, directive).unwrap_or(0);
    let (whole, loops) = (site.span.to(end), loop_places::loop_places(tree, site, count));
    Ok(Placement { directive: vec![site.span], whole, loops, ..Placement::default() })
}
