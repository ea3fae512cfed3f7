//! Text that asks whether a class has a method. The device's class keeps only the methods that are
//! called, and would answer otherwise than the host's.

use super::{Builder, Outcome};
use crate::ast::{DeclId, DeclKind, NodeId};
use crate::preprocess::lexer::closing;

impl Builder<'_> {
    /// Refuses an unevaluated operand in the device's declarations that names an absent method.
    pub(super) fn check_questions(&self) -> Outcome<()> {
        let ast = self.ast;
        let items = || self.needs.items.values().map(|item| ast[item.node].tokens.clone());
        let is_dropped = |decl: DeclId| !self.needs.on_device.contains(&decl);
        let is_dropped_function = |node: NodeId| {
            ast.declares(node).is_some_and(DeclKind::is_function)
                && ast[node].decl.is_some_and(is_dropped)
        };
        let is_member = |at: &usize| ["::", ".", "->"].iter().any(|it| self.text.is(at - 1, it));
        for start in items().flatten() {
            let Some(end) = self.question_end(start) else { continue };
            if ast.path_to(start).into_iter().any(is_dropped_function) {
                continue;
            }
            for at in (start + 1..end).filter(is_member) {
                let is_absent = |decl: &DeclId| {
                    let method = &ast[*decl];
                    matches!(method.kind, DeclKind::Method | DeclKind::FunctionTemplate)
                        && method.pattern.is_none()
                        && method.parent.is_some_and(|class| ast[class].kind.is_class())
                        && self.text.is(at, &method.name)
                        && is_dropped(*decl)
                        && method.at.is_some_and(|own| items().any(|item| item.contains(&own)))
                };
                if let Some(decl) = (0..ast.decls.len()).map(DeclId).find(is_absent) {
                    let message = format!(
                        "device code cannot ask about the method `{}`, which it never calls",
                        ast[decl].name
                    );
                    return Err(self
                        .unsupported(at, message)
                        .help("ask on the host, and pass the answer to the region"));
                }
            }
        }
        Ok(())
    }

    /// The last token of the unevaluated operand that starts at a token, if one does.
    fn question_end(&self, at: usize) -> Option<usize> {
        let bracket =
            |at, open| closing(self.text.tokens, Some(at).filter(|_| self.text.is(at, open))?);
        if self.text.is(at, "requires") {
            let parameters = bracket(at + 1, "(").unwrap_or(at);
            return bracket(parameters + 1, "{");
        }
        let asks = ["decltype", "sizeof", "noexcept"].iter().any(|it| self.text.is(at, it));
        asks.then(|| bracket(at + 1, "(")).flatten()
    }
}
