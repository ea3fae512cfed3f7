//! In C's `target data use_device_addr(x)`, the host file makes `x` a macro. This finds the other
//! things of that name, which the macro must leave alone.

use std::collections::HashSet;

use rex_ir::omp::{ClauseKind, Leaf, syntax};

use crate::ast::{DeclId, NodeId, Shape};
use crate::device::{Builder, Outcome};
use crate::sites::{Site, Syntax};

impl Builder<'_> {
    pub fn note_namesakes(&mut self, site: &Site, directive: &Syntax) -> Outcome<()> {
        let body = self.probe_statement(site).and_then(|(probe, _)| self.governed(site, probe));
        let Some(body) = body.filter(|_| !self.cxx) else { return Ok(()) };
        for item in directive.items(ClauseKind::UseDeviceAddr) {
            let Some(variable) = self.item_root(site, item) else { continue };
            let is_pointer = matches!(self.ast[self.ast[variable].ty].shape, Shape::Pointer(_));
            if !is_pointer || matches!(item.kind, syntax::ExprKind::Name(_)) {
                self.namesakes_in(body, variable)?;
            }
        }
        Ok(())
    }

    fn namesakes_in(&mut self, body: NodeId, variable: DeclId) -> Outcome<()> {
        let (ast, text, name) = (self.ast, self.text, &self.ast[variable].name);
        let tokens = self.statement_tokens(body);
        let uses = ast.descendants(body).filter(|&it| ast[it].decl == Some(variable));
        let uses: HashSet<usize> = uses.flat_map(|it| ast[it].tokens.clone()).collect();
        let named = tokens.clone().filter(|&at| text.is(at, name));
        let (uses, others): (Vec<_>, Vec<_>) = named.partition(|at| uses.contains(at));
        for at in others {
            let span = text.written_span(&(at..at + 1));
            let is_member = text.is(at - 1, ".") || text.is(at - 1, "->");
            let launches =
                |it: &Site| it.directive.has_leaf(Leaf::Target) && self.extent(it).contains(&at);
            if text.tokens[at].synthetic
                || (!is_member && self.sites_in(&tokens).iter().any(launches))
                || uses.iter().any(|&it| text.written_span(&(it..it + 1)) == span)
            {
                let message =
                    format!("rex cannot tell this `{name}` from the one in `use_device_addr`");
                return Err(self.unsupported(at, message).help("rename one of them"));
            }
            self.unit.namesakes.insert((span, name.clone()));
        }
        Ok(())
    }
}
