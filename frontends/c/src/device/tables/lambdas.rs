//! The lambdas of the host whose members regions capture.

use rex_ir::{Lambda, LambdaCapture};

use super::Tables;
use crate::ast::DeclId;
use crate::device::Outcome;
use crate::device::analysis::captures::{self, Capture};
use crate::device::queries::Tree;

impl Tables {
    /// Has the host name the members of a closure, and gives its index in the unit.
    pub fn host_lambda(&mut self, tree: &Tree, closure: DeclId) -> Outcome<usize> {
        let (ast, parts) = (tree.ast, captures::lambda_parts(tree, closure)?);
        let span = tree.text.written_span(&ast[parts.node].tokens);
        let parameters = tree.home_of(closure).map_or(Vec::new(), |home| home.1.parameters.clone());
        let lambdas = &mut self.unit.lambdas;
        let index = lambdas.iter().position(|known| known.span == span).unwrap_or_else(|| {
            lambdas.push(Lambda { span, captures: Vec::new(), parameters });
            lambdas.len() - 1
        });
        if *self.lambda_starts.entry(index).or_insert(parts.rest) != parts.rest {
            return Err(
                tree.unsupported_lambda(parts.rest, "is in text that the file includes twice")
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
}
