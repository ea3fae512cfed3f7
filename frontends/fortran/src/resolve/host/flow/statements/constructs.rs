//! The statements that may run on a device: the constructs of directives, and `do concurrent`.

use rex_ir::Flow;
use rex_ir::directives::ClauseKind::{Deviceptr, Private};
use rex_ir::directives::{self};
use rex_ir::host_flow::{Event, named};

use super::Walk;
use crate::ast::{self, DoKind, Locality, StmtKind};
use crate::resolve::host::flow::Model;
use crate::resolve::host::flow::arrays::Stake;
use crate::resolve::host::flow::points::has_room_in;

impl<'p> Walk<'_, '_, 'p> {
    pub(super) fn concurrent(
        &mut self,
        stmt: &ast::Stmt,
        header: &ast::Concurrent,
        body: &'p [ast::Stmt],
    ) {
        let mut own = Vec::from_iter(header.controls.iter().map(|it| &it.variable));
        self.add(|it| header.controls.iter().for_each(|control| it.bounds(control)));
        for locality in &header.locality {
            if let Locality::LocalInit(names) | Locality::Reduce(_, names) = locality {
                self.add(|it| names.iter().for_each(|name| it.name(name, Flow::Reads)));
            }
            if let Locality::LocalInit(names) | Locality::Local(names) = locality {
                own.extend(names);
            }
        }
        for name in own {
            self.hidden.extend(self.model.meaning(self.scope, name).whole());
        }
        let (regions, launches) = (self.regions(stmt), self.launches(stmt));
        let pass = self.at_stake((!launches).then_some(Stake::InLoop), |this| {
            this.add(|it| it.read_all(&header.mask));
            this.closed(|this| this.pass(body, None));
        });
        let code = vec![Flow::Repeat(pass)];
        if regions.is_empty() && !(launches && self.is_borrowed()) {
            return self.steps.extend(code);
        }
        self.count_loops(body);
        self.event(Event::Operation { regions, code });
    }

    pub(super) fn directive(&mut self, stmt: &ast::Stmt, construct: &'p ast::Construct) {
        let directive = &construct.directive;
        let mut texts = Vec::new();
        directives::Directive { clauses: Vec::new(), ..directive.clone() }.resolve(
            &mut |expr, _| {
                texts.push(expr.text.clone());
                Some(())
            },
        );
        let (is_for_device, mut listed) = (directive.is_device_construct(), Vec::new());
        for clause in &directive.clauses {
            let (kind, lists) = (clause.kind, is_for_device && clause.kind.lists());
            let renames = matches!(kind, Private | Deviceptr)
                || kind.gives_device_addresses()
                || kind.copies_items() && !is_for_device;
            clause.resolve(&mut |expr, role| {
                let mut item = None;
                if role == directives::Role::Item && (lists || renames) {
                    self.add(|it| item = it.list_item(&expr.text));
                }
                match item {
                    Some(variables) if lists => listed.extend(variables),
                    item => {
                        self.model.arrays.barred.extend(item.into_iter().flatten());
                        texts.extend((kind != Private).then(|| expr.text.clone()));
                    }
                }
                Some(())
            });
        }
        let is_blank = |it: char| !(it.is_ascii_alphanumeric() || "_$".contains(it));
        let words = texts.iter().flat_map(|text| text.split(is_blank));
        self.add(|it| it.words(words.filter(|word| word.starts_with(char::is_alphabetic))));
        self.add(|it| texts.iter().for_each(|text| it.functions_in(text)));
        let computes = directive.computes();
        let stake = (!computes).then_some(Stake::Once);
        let body = self.at_stake(stake, |this| match has_room_in(construct) {
            true => this.block(&construct.body),
            false if this.model.regions.is_none() && computes => {}
            false => this.closed(|this| this.block(&construct.body)),
        });
        if computes && self.model.regions.is_some() {
            self.count_loops(&construct.body);
        }
        self.steps.extend(is_for_device.then(|| directive.listing(listed)));
        self.steps.extend(match self.is_borrowed() {
            true => directive.borrowed_steps(body),
            false => directive.host_steps(self.regions(stmt), body),
        });
    }

    fn is_borrowed(&self) -> bool {
        self.model.names[self.scope].file != self.model.file
    }

    fn regions(&self, stmt: &ast::Stmt) -> std::ops::Range<usize> {
        match &self.model.regions {
            Some(all) => all.get(&std::ptr::from_ref(stmt)).map_or(0..0, |index| *index..index + 1),
            None => 0..usize::from(self.launches(stmt)),
        }
    }

    /// Whether its file makes a region of a construct, unless that is refused or lies in another.
    fn launches(&self, stmt: &ast::Stmt) -> bool {
        let Model { names, program, .. } = &*self.model;
        let mut units = names.chain(self.scope).into_iter().filter_map(|scope| names[scope].unit);
        let settings = program.settings(names[self.scope].file);
        match &stmt.kind {
            StmtKind::Construct(construct) => construct.directive.is_device_construct(),
            StmtKind::Do(_) => {
                settings.offload_do_concurrent && !units.any(ast::ProgramUnit::is_pure)
            }
            _ => false,
        }
    }

    /// The host may count a kernel's loops, to choose its launch.
    fn count_loops(&mut self, body: &'p [ast::Stmt]) {
        let mut controls = Vec::new();
        ast::walk(body, &mut |stmt| {
            let StmtKind::Do(each) = &stmt.kind else { return };
            match &each.kind {
                DoKind::Counted(control) => controls.push(control),
                DoKind::Concurrent(header) => controls.extend(&header.controls),
                DoKind::While(_) | DoKind::Forever => {}
            }
        });
        let steps = self.at_stake(None, |this| {
            this.add(|it| controls.iter().for_each(|control| it.bounds(control)));
        });
        let arrays = named(&steps).into_iter().filter(|it| self.model.is_array(*it));
        self.steps.extend(arrays.map(Flow::Reads));
    }
}
