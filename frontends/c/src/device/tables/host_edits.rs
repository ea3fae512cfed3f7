//! Changes to the host's text, outside any region.

use rex_ir::directives;

use super::Tables;
use crate::ast::DeclId;
use crate::device::queries::Tree;
use crate::sites::{Site, Syntax};

impl Tables {
    pub fn remove(&mut self, site: &Site) {
        if !self.unit.removed.contains(&site.span) {
            self.unit.removed.push(site.span);
        }
    }

    pub fn replace_directive(&mut self, tree: &Tree, site: &Site, directive: &Syntax) {
        let text = directives::print(directive, tree.language, &|expr| expr.text.clone());
        self.unit.replaced.push((site.span, format!("#pragma omp {text}")));
    }

    /// A launch may need the address of any variable.
    pub fn drop_register(&mut self, tree: &Tree, decl: DeclId) {
        let (ast, name) = (tree.ast, tree.ast[decl].at.unwrap_or_default());
        let mut specifiers = ast[decl].nodes.iter().flat_map(|&node| ast[node].tokens.start..name);
        let is_written =
            |&at: &usize| tree.is(at, "register") && tree.text.tokens[at].expansion.is_none();
        let Some(at) = specifiers.find(is_written) else { return };
        let edit =
            (tree.text.span(&(at..at + 1)), String::from(if at + 1 == name { "int" } else { "" }));
        if self.unit.replaced.iter().all(|known| known.0 != edit.0) {
            self.unit.replaced.push(edit);
        }
    }
}
