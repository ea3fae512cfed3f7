//! Tags that C declares inside a struct of device code. They have the scope of that struct, which
//! C++ does not give them, so they move in front of it.

use rex_ir::{Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};

impl Builder<'_> {
    pub fn lift_tags(&mut self, declarations: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let mut lifted = Pieces::default();
        for &child in &ast[declarations].children {
            self.lift_from(child, &mut lifted, draft)?;
            // A cast may have to name it.
            let is_unnamed =
                |&it: &DeclId| ast[it].kind == DeclKind::Enum && ast[it].name.is_empty();
            let brace = ast[child].tokens.clone().find(|&at| self.text.is(at, "{"));
            if let Some((decl, brace)) = ast[child].decl.filter(is_unnamed).zip(brace) {
                draft.edits.insert(brace, format!(" {} ", self.tag_name(decl)));
            }
        }
        if !lifted.is_empty() {
            draft.edits.insert(ast[declarations].tokens.start, lifted);
        }
        Ok(())
    }

    /// Adds the definitions to `lifted`, each after those that it held.
    fn lift_from(&mut self, record: NodeId, lifted: &mut Pieces, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        for &member in &ast[record].children {
            let (Some(DeclKind::Record), Some(decl)) = (ast.declares(record), ast[member].decl)
            else {
                continue;
            };
            let tokens = ast[member].tokens.clone();
            let brace = tokens.clone().find(|&at| self.text.is(at, "{"));
            let Some(brace) = brace.filter(|_| self.is_lifted(member)) else {
                self.lift_from(member, lifted, draft)?;
                continue;
            };
            let mut own = Draft::new(draft.tokens.clone());
            self.lift_from(member, lifted, &mut own)?;
            self.scan(member, &mut own)?;
            let name = self.tag_name(decl);
            if ast[decl].name.is_empty() {
                own.edits.insert(brace, format!(" {name} "));
            }
            own.tokens = self.with_attributes(tokens.clone());
            let (end, keyword) =
                (own.tokens.end, self.text.host(&(tokens.start..tokens.start + 1)));
            lifted.push(pieces![self.finish(own)?.text, "; "]);
            match self.text.is(end, ";") {
                true => draft.edits.replace(tokens.start..end + 1, ""),
                false => draft.edits.replace(tokens.start..end, format!("{keyword} {name}")),
            }
        }
        Ok(())
    }
}
