//! The user's own text, taken apart while the scheduler looks for loops in it.

use rex_ir::{Stmt, StmtKind, Work};

/// The texts that have been replaced by their parts.
pub struct Opened(Vec<Stmt>);

fn parts(stmt: &Stmt) -> &[Stmt] {
    if let StmtKind::Text(fragment) = &stmt.kind { &fragment.parts } else { &[] }
}

impl Opened {
    pub fn of(body: &mut Vec<Stmt>) -> Self {
        let mut texts = Vec::new();
        for mut stmt in std::mem::take(body) {
            if parts(&stmt).is_empty() {
                texts.extend(stmt.blocks_mut().into_iter().flat_map(|block| Self::of(block).0));
                body.push(stmt);
            } else {
                body.extend_from_slice(parts(&stmt));
                texts.push(stmt);
            }
        }
        Self(texts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts back each text whose parts are still as they were, and forgets it.
    pub fn close(&mut self, work: &mut Work) {
        let depth = work.loops().map_or(0, |nest| nest.depth);
        self.close_below(&mut work.body, depth);
    }

    /// The first `depth` loops belong to a construct.
    fn close_below(&mut self, body: &mut Vec<Stmt>, depth: usize) {
        let mut at = 0;
        while at < body.len() {
            let is_here = |text: &Stmt| depth == 0 && body[at..].starts_with(parts(text));
            if let Some(index) = self.0.iter().position(is_here) {
                let text = self.0.remove(index);
                body.splice(at..at + parts(&text).len(), [text]);
            } else if let StmtKind::Work(work) = &mut body[at].kind {
                self.close(work);
            } else {
                let is_loop = matches!(body[at].kind, StmtKind::Loop(_));
                for block in body[at].blocks_mut() {
                    self.close_below(block, depth.saturating_sub(is_loop.into()));
                }
            }
            at += 1;
        }
    }
}
