//! The branches, loops and jumps of one routine, and the points between its statements.
//!
//! A statement is given as its node in each instantiation of a template, so that its points and
//! its constructs stand once in the model.

use rex_ir::Flow;
use rex_ir::directives::{Leaf, Operation};
use rex_ir::host_flow::{Event, Revelation, Role, Setting, Step};

use super::walk::{Enclosing, MAX_DEPTH, Walk};
use super::{keeping, library, points};
use crate::ast::{NodeId, NodeKind};

type Same = Vec<NodeId>;

impl Walk<'_, '_> {
    /// `setting` is that of a point before it, if it is a whole statement.
    pub fn statement(&mut self, same: &[NodeId], setting: Option<Setting>) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let kept = Same::from_iter(same.iter().copied().filter(|it| !tree.is_discarded(*it)));
        let Some(&first) = kept.first() else { return };
        if kept.len() < same.len() {
            return self.perhaps(|this| this.statement(&kept, setting));
        }
        self.point_before(first, setting);
        let Some(parts) = self.parts(same) else {
            return self
                .without_points(|this| this.each(same, |this, it| this.statement(&[it], None)));
        };
        let (home, outer) = (self.home, self.destructors.len());
        self.home = home.filter(|_| points::is_written(tree, first) && !self.is_plain_loop(same));
        let kind = ast[first].kind;
        self.structure(same, &parts, setting);
        self.home = home;
        // What these declare lives on in the block around them.
        if !(matches!(kind, NodeKind::Declarations | NodeKind::Declaration)
            || points::is_label(kind))
        {
            self.end_scope(outer);
        }
    }

    fn point_before(&mut self, statement: NodeId, setting: Option<Setting>) {
        let Some((setting, home)) = setting.zip(self.home) else { return };
        self.point(points::before(self.tree, statement, setting, home), setting, Role::Statement);
    }

    /// Each child in every instantiation, unless they differ in form.
    fn parts(&self, same: &[NodeId]) -> Option<Vec<Same>> {
        let ast = self.tree.ast;
        let form = |it: &NodeId| {
            let is_leaf = ast[*it].kind.is_expression() || ast[*it].kind == NodeKind::Declaration;
            (!is_leaf).then(|| (ast[*it].kind, ast[*it].children.len()))
        };
        let first = form(&same[0]);
        let part = |index| same.iter().map(|it| ast[*it].children[index]).collect();
        let count = first.map_or(0, |it| it.1);
        same.iter().all(|it| form(it) == first).then(|| (0..count).map(part).collect())
    }

    /// A call of the runtime would only slow down a loop that cannot come to a construct.
    fn is_plain_loop(&self, same: &[NodeId]) -> bool {
        let (tree, ast) = (self.tree, self.tree.ast);
        let calls_user = |it: NodeId| {
            ast[it].kind == NodeKind::Call && ast[it].decl.is_some_and(|it| !tree.is_library(it))
        };
        ast[same[0]].kind.is_loop()
            && tree.sites_in(&ast[same[0]].tokens).is_empty()
            && !same.iter().flat_map(|it| ast.descendants(*it)).any(calls_user)
    }

    fn structure(&mut self, same: &[NodeId], parts: &[Same], setting: Option<Setting>) {
        let (tree, first) = (self.tree, same[0]);
        match (tree.ast[first].kind, parts) {
            _ if self.depth > MAX_DEPTH => self.each(same, Self::unknown),
            (NodeKind::Compound, _) => self.block(first, parts),
            (NodeKind::If, _) if tree.site_of(first).is_some() => self.directive(same, parts),
            (NodeKind::If, _) => self.choice(same),
            (kind, _) if kind.is_loop() => self.repeat(same, parts),
            (NodeKind::Switch, [heading @ .., body]) => self.switch(heading, body),
            (kind, [.., labelled]) if points::is_label(kind) => {
                self.landing(first);
                let is_alone = setting.is_none_or(|it| it == Setting::Guarded);
                self.statement(
                    labelled,
                    Some(if is_alone { Setting::Guarded } else { Setting::Free }),
                );
            }
            (NodeKind::Goto, _) => {
                let target = self.label(first);
                self.perhaps(|this| this.destroy(0));
                self.steps.push(Event::Goto(target).into());
            }
            (NodeKind::Break, _) => self.leave(|it| Some(Event::Goto(it.exit))),
            (NodeKind::Continue, _) => self.leave(|it| it.next.map(Event::Goto)),
            (NodeKind::Return, value) => {
                self.in_order(value);
                self.destroy(0);
                self.steps.push(Event::Return.into());
            }
            (NodeKind::Declarations, _) => {
                let is_message =
                    tree.site_of(first).is_some_and(|it| it.directive.has_leaf(Leaf::Error));
                self.steps
                    .extend(is_message.then(|| Event::Reveals(Revelation::InputOutput).into()));
                self.in_order(parts);
            }
            (NodeKind::HostOnly(_), [body, handlers @ ..])
                if tree.is(tree.ast[first].tokens.start, "try") =>
            {
                self.attempt(same, body, handlers)
            }
            // An attribute such as `[[fallthrough]]` or `[[likely]]`.
            (NodeKind::OtherStatement, [inner]) if self.has_attribute(first) => {
                self.statement(inner, None)
            }
            (NodeKind::Null, _) => {}
            _ => self.each(same, Self::full_expression),
        }
    }

    fn has_attribute(&self, statement: NodeId) -> bool {
        let start = self.tree.ast[statement].tokens.start;
        self.tree.is(start, "[") || self.tree.is(start, "__attribute__")
    }

    fn in_order(&mut self, parts: &[Same]) {
        parts.iter().for_each(|part| self.statement(part, None));
    }

    fn guarded(&mut self, same: &[NodeId]) {
        let outer = self.destructors.len();
        self.statement(same, Some(Setting::Guarded));
        self.end_scope(outer);
    }

    /// A loop that is the body of another has no block at whose end a point could precede the outer test.
    fn loop_body(&mut self, same: &[NodeId]) {
        self.guarded(same);
        let home = self.home.filter(|_| self.tree.ast[same[0]].kind.is_loop());
        let span = home.and_then(|it| points::before(self.tree, same[0], Setting::Guarded, it));
        self.point(span, Setting::Trailing, Role::Statement);
    }

    fn block(&mut self, block: NodeId, statements: &[Same]) {
        let (tree, ast) = (self.tree, self.tree.ast);
        // C89 allows no statement before a declaration.
        let declares = |it: &&Same| !tree.cxx && ast[it[0]].kind == NodeKind::Declarations;
        let (leading, mut end) = (statements.iter().take_while(declares).count(), 0);
        let mut data_scope = None;
        for (index, same) in statements.iter().enumerate() {
            let tokens = &ast[same[0]].tokens;
            let setting = if index < leading { Setting::Declaration } else { Setting::Free };
            // One macro of the system may be several statements.
            let is_apart = tokens.start >= std::mem::replace(&mut end, tokens.end);
            self.statement(
                same,
                Some(setting).filter(|_| is_apart && !tree.continues_probe(same[0])),
            );
            // The end of such a data region waits by itself, on every way out.
            if tree.site_of(same[0]).is_some_and(|it| it.opens_data) {
                data_scope.get_or_insert(self.destructors.len());
                self.destructors.push(Step::unknown_call());
            }
        }
        data_scope.into_iter().for_each(|outer| self.end_scope(outer));
        let span = self.home.and_then(|home| points::at_end(tree, block, home));
        self.point(span, Setting::Free, Role::Statement);
    }

    /// Most directives restrict what may stand in their statements, so only data regions have points.
    fn directive(&mut self, same: &[NodeId], parts: &[Same]) {
        let tree = self.tree;
        let Some((site, clauses)) = tree.site_of(same[0]).zip(parts.first()) else { return };
        for &probe in clauses {
            self.calls_within(probe);
            self.steps.extend(self.accesses.listed(probe));
        }
        let governed = parts.get(2).filter(|_| tree.governed(site, same[0]).is_some());
        let regions = self.accesses.regions(site);
        let keeping = self.accesses.model.keeping.as_ref().filter(|_| !regions.is_empty());
        if let Some((keeping, memory)) = keeping.zip(self.memory.as_ref()) {
            self.steps.extend(keeping::launch(keeping, memory, site, same));
        }
        let memory = self.memory.take_if(|_| !regions.is_empty() && site.directive.computes());
        let body = self.apart(|this| match governed {
            Some(body) if site.directive.operation() == Some(Operation::Data) => this.guarded(body),
            Some(body) => this.without_points(|this| this.guarded(body)),
            None => {}
        });
        self.memory = self.memory.take().or(memory);
        self.steps.extend(site.directive.host_steps(regions, body));
    }

    /// Each branch jumps to the end, as nesting them would make a long `else if` chain deep.
    fn choice(&mut self, same: &[NodeId]) {
        let (tree, ast, end) = (self.tree, self.tree.ast, self.new_target());
        let follows =
            |part: &Same, word| tree.is(tree.statement_tokens(part[0]).start.wrapping_sub(1), word);
        let (mut parts, home) = (self.parts(same).unwrap_or_default(), self.home);
        loop {
            match &parts[..] {
                [heading @ .., one, other] if follows(other, "else") => {
                    self.in_order(heading);
                    self.perhaps(|this| {
                        this.guarded(one);
                        this.steps.push(Event::Goto(end).into());
                    });
                    let goes_on =
                        ast[other[0]].kind == NodeKind::If && tree.site_of(other[0]).is_none();
                    let Some(next) = self.parts(other).filter(|_| goes_on) else {
                        break self.guarded(other);
                    };
                    self.point_before(other[0], Some(Setting::Guarded));
                    self.home.take_if(|_| !points::is_written(tree, other[0]));
                    parts = next;
                }
                [heading @ .., one] if self.home.is_some() && follows(one, ")") => {
                    self.in_order(heading);
                    break self.perhaps(|this| this.guarded(one));
                }
                // In a system macro no token shows the `else`, so any part may be a branch.
                parts => {
                    break parts
                        .iter()
                        .for_each(|it| self.perhaps(|this| this.statement(it, None)));
                }
            }
        }
        self.home = home;
        self.place(end);
    }

    /// Its parts may run in any order, which covers every kind of loop.
    fn repeat(&mut self, same: &[NodeId], parts: &[Same]) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let kind = ast[same[0]].kind;
        let starts = |it: &Same| {
            let at = ast[it[0]].tokens.start;
            kind == NodeKind::For
                && tree.is(at.wrapping_sub(1), "(")
                && tree.is(at.wrapping_sub(2), "for")
        };
        let (start, rest) = parts.split_at(usize::from(parts.first().is_some_and(starts)));
        self.in_order(start);
        let body = if kind == NodeKind::Do { 0 } else { rest.len().saturating_sub(1) };
        let (exit, next, outer) = (self.new_target(), self.new_target(), self.destructors.len());
        let mut hidden = Vec::new();
        if let (NodeKind::RangeFor, [.., ranges, _]) = (kind, rest) {
            let is_plain = |it: &NodeId| library::is_plain_range(ast, ast[*it].ty);
            hidden.extend((!ranges.iter().all(is_plain)).then(Step::unknown_call));
            // Its variable may be a copy of an element.
            hidden.extend(self.memory.as_ref().map(|it| Flow::Reads(it.storage.all)));
            // A temporary range lives as long as the loop.
            ranges.iter().for_each(|&it| self.perhaps(|this| this.expression(it)));
        }
        self.steps.extend(hidden.clone());
        self.enclosing.push(Enclosing {
            exit,
            next: Some(next),
            cases: Vec::new(),
            default: None,
            outer,
        });
        let pass = self.apart(|this| {
            for (index, part) in rest.iter().enumerate() {
                this.perhaps(|this| {
                    if index == body { this.loop_body(part) } else { this.statement(part, None) }
                });
            }
            this.place(next);
            this.destroy(outer);
            this.steps.append(&mut hidden);
        });
        self.enclosing.pop();
        self.steps.push(Flow::Repeat(pass));
        self.place(exit);
    }

    fn switch(&mut self, heading: &[Same], body: &[NodeId]) {
        self.in_order(heading);
        let (exit, outer) = (self.new_target(), self.destructors.len());
        self.enclosing.push(Enclosing {
            exit,
            next: None,
            cases: Vec::new(),
            default: None,
            outer,
        });
        let mut steps = self.apart(|this| this.guarded(body));
        let Some(Enclosing { cases, default, .. }) = self.enclosing.pop() else { return };
        self.steps.extend(cases.into_iter().map(|it| Step::perhaps(vec![Event::Goto(it).into()])));
        self.steps.push(Event::Goto(default.unwrap_or(exit)).into());
        self.steps.append(&mut steps);
        self.place(exit);
    }

    fn landing(&mut self, label: NodeId) {
        let kind = self.tree.ast[label].kind;
        let target = if kind == NodeKind::Label { self.label(label) } else { self.new_target() };
        match self.enclosing.iter_mut().rfind(|it| it.next.is_none()) {
            Some(switch) if kind == NodeKind::Case => switch.cases.push(target),
            Some(switch) if kind == NodeKind::Default => switch.default = Some(target),
            _ => {}
        }
        self.place(target);
    }

    /// An exception starts where the host has waited, and every frame that it passes waits again.
    /// So for waits, a handler may as well follow the start of the block. Its variables may be
    /// read at any time.
    fn attempt(&mut self, same: &[NodeId], body: &[NodeId], handlers: &[Same]) {
        let (ast, end) = (self.tree.ast, self.new_target());
        same.iter().for_each(|&it| self.accesses.expose_all(it));
        self.perhaps(|this| {
            this.statement(body, None);
            this.steps.push(Event::Goto(end).into());
        });
        // The exception is copied and destroyed.
        self.steps.push(Step::unknown_call());
        for handler in handlers {
            let blocks = Same::from_iter(handler.iter().filter_map(|it| ast.body(*it)));
            let outer = self.destructors.len();
            self.destructors.push(Step::unknown_call());
            self.perhaps(|this| this.statement(&blocks, None));
            self.end_scope(outer);
        }
        self.place(end);
    }

    fn leave(&mut self, jump: impl Fn(&Enclosing) -> Option<Event>) {
        let found = self.enclosing.iter().rev().find_map(|it| Some((jump(it)?, it.outer)));
        let Some((jump, outer)) = found else { return self.steps.push(Flow::Jump) };
        self.destroy(outer);
        self.steps.push(jump.into());
    }
}
