//! The probes that stand for directives, and the statements and expressions that belong to them.

use std::collections::HashSet;

use rex_ir::FileId;
use rex_ir::directives::{Clause, ClauseKind, Leaf, Role, Standard, syntax};

use super::Tree;
use crate::ast::{DeclId, NodeId, NodeKind, Tokens};
use crate::sites::{Site, governs};

impl<'a> Tree<'a> {
    /// The directives whose probes start among some tokens.
    pub fn sites_in(&self, tokens: &Tokens) -> &'a [Site] {
        let index = |at| self.sites.partition_point(|site| site.tokens.start < at);
        &self.sites[index(tokens.start)..index(tokens.end.max(tokens.start))]
    }

    /// The file itself, and the headers that its device constructs make rex rewrite.
    pub fn rewritten_files(&self) -> HashSet<FileId> {
        let constructs = self.sites.iter().filter(|it| it.is_region());
        constructs.map(|it| it.span.file).chain([self.file]).collect()
    }

    /// The words of a message, in the terms of the directives that are followed.
    pub fn in_terms<'t>(&self, openmp: &'t str, openacc: &'t str) -> &'t str {
        if self.options.followed.has(Standard::OpenMp) { openmp } else { openacc }
    }

    /// What to do with a static variable that cannot stay where it is.
    pub fn move_to_file_scope(&self) -> String {
        format!("move it to file scope, in `{}`", self.in_terms("declare target", "declare create"))
    }

    /// The directive whose probe a statement is.
    pub fn site_of(&self, statement: NodeId) -> Option<&'a Site> {
        let start = self.ast[statement].tokens.start;
        self.sites_in(&(start..start + 1)).iter().find(|site| !site.tokens.is_empty())
    }

    /// Whether a statement is part of a probe that an earlier one has started.
    pub fn continues_probe(&self, statement: NodeId) -> bool {
        let at = self.ast[statement].tokens.start;
        self.ast[statement].kind == NodeKind::Declarations
            && self.sites_in(&(0..at)).last().is_some_and(|site| site.tokens.contains(&at))
    }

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

    /// A statement without the directives before it that device code does not follow.
    pub fn past_unfollowed(&self, mut statement: NodeId) -> NodeId {
        while let Some(site) = self.site_of(statement)
            && !self.options.followed.has(site.directive.standard())
            && let Some(inner) = self.governed(site, statement)
        {
            statement = inner;
        }
        statement
    }

    pub fn is_in_kernels(&self, at: usize) -> bool {
        let mut around = self.path_to(at).into_iter().filter_map(|it| self.site_of(it));
        around.any(|site| site.directive.has_leaf(Leaf::AccKernels))
    }

    /// A directive's probe with the statement that it governs.
    pub fn extent(&self, site: &Site) -> Tokens {
        self.probe_statement(site)
            .map_or(site.tokens.clone(), |(probe, _)| self.statement_tokens(probe))
    }

    /// One in a lambda belongs to that lambda.
    pub fn holds_directive(&self, statement: NodeId) -> bool {
        let ast = self.ast;
        let is_own =
            |at| ast.path_from(&[statement], at).iter().all(|&it| ast[it].kind != NodeKind::Lambda);
        self.sites_in(&ast[statement].tokens)
            .iter()
            .any(|site| !site.tokens.is_empty() && is_own(site.tokens.start))
    }

    /// The node of an expression of a directive, without the probe's parentheses.
    pub fn probe(&self, site: &Site, key: &str) -> Option<NodeId> {
        let (ast, tokens) = (self.ast, site.probes.get(key)?);
        let is_it =
            |&node: &NodeId| ast[node].kind == NodeKind::Parentheses && ast[node].tokens == *tokens;
        ast[self.path_to(tokens.start).into_iter().find(is_it)?].children.first().copied()
    }

    pub fn fold(&self, site: &Site, expr: &syntax::Expr) -> Option<i128> {
        self.ast[self.probe(site, &expr.text)?].value
    }

    /// The entity at the root of a list item.
    pub fn item_root(&self, site: &Site, item: &syntax::Expr) -> Option<DeclId> {
        match (&item.kind, self.probe(site, &item.text)) {
            (syntax::ExprKind::Index { base, .. } | syntax::ExprKind::Member { base, .. }, _)
                if base.text != "this" =>
            {
                self.item_root(site, base)
            }
            (_, node) => self.ast[self.ast.bare(node?)].decl,
        }
    }

    /// The variables that clauses among some tokens make private copies of.
    pub fn copied_variables(&self, tokens: &Tokens) -> Vec<DeclId> {
        let mut found = Vec::new();
        for site in self.sites_in(tokens) {
            let copies = |clause: &&Clause<_>| {
                !clause.kind.moves_items() && clause.kind != ClauseKind::Shared
            };
            for clause in site.directive.clauses.iter().filter(copies) {
                clause.resolve(&mut |expr, role| {
                    found.extend(self.item_root(site, expr).filter(|_| role == Role::Item));
                    Some(())
                });
            }
        }
        found
    }
}
