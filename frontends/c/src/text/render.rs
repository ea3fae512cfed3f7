//! Makes pieces of tokens and their edits.

use rex_ir::{Macro, Meaning, Piece, Pieces, TokenRun};

use super::edits::Force;
use super::settled::Settled;
use super::{Collision, Edits, Text};
use crate::ast::Tokens;
use crate::preprocess::lexer::Kind;

/// The text so far, in the parts that have started and not ended.
#[derive(Default)]
struct Output {
    current: Pieces,
    /// Each with its end, and the text before it.
    open: Vec<(usize, Meaning, Pieces)>,
}

impl Output {
    fn start(&mut self, end: usize, meaning: Meaning) {
        self.open.push((end, meaning, std::mem::take(&mut self.current)));
    }

    /// Ends the parts that are over before a token. One whose end was passed over is none.
    fn reach(&mut self, at: usize) {
        while let Some((end, meaning, before)) = self.open.pop_if(|part| part.0 <= at) {
            let inner = std::mem::replace(&mut self.current, before);
            self.current.push(if end == at { Piece::Part(meaning, inner).into() } else { inner });
        }
    }
}

impl Text<'_> {
    /// Adds the macros that the result needs to `macros`.
    pub fn render(
        &self,
        run: &TokenRun,
        edits: &Edits,
        macros: &mut Vec<Macro>,
    ) -> Result<Pieces, Collision> {
        let edits = Settled::new(edits, &run.tokens)?;
        let (tokens, blanks) = (&run.tokens, self.indentation(run.tokens.start));
        let margin = format!("\n{blanks}");
        let mut output = Output::default();
        let mut at = tokens.start;
        // The white space before a deleted word serves the next one.
        let mut spaced = true;
        while at < tokens.end {
            let token = &self.tokens[at];
            if matches!(token.kind, Kind::Line | Kind::Foreign) {
                at += 1;
                continue;
            }
            let replaced = edits.replacements.get(&at);
            let (end, written) = match replaced {
                Some(new) => (new.tokens.end, ""),
                None => self.written(at..tokens.end, &edits, macros),
            };
            if replaced.is_some_and(|new| new.force == Force::Erases) {
                at = end;
                continue;
            }
            let mut gap = String::new();
            if !spaced || (token.leading.contains('\n') && !output.current.is_empty()) {
                output.current.trim_end();
                gap = token.leading.replace(&margin, "\n");
            }
            let adjacent = at > 0 && token.touches(&self.tokens[at - 1]);
            let last = if gap.is_empty() { output.current.tail() } else { &gap };
            if !adjacent && !token.synthetic && token.sticks_to(last) {
                gap.push(' ');
            }
            for side in edits.before.get(&at).into_iter().flatten() {
                output.current.push(std::mem::take(&mut gap));
                output.current.push(side.text);
            }
            for (end, meaning) in edits.parts_at(at) {
                output.current.push(std::mem::take(&mut gap));
                output.start(end, meaning.clone());
            }
            let own = TokenRun { tokens: at..end, ..*run };
            match replaced {
                Some(new) => {
                    let mut text = new.text.clone();
                    text.outdent(&blanks);
                    output.current.push(gap);
                    output.current.push(Piece::Part(Meaning::Replacement(own), text));
                }
                None if written.is_empty() => output.current.push(gap),
                None => output.current.push_tokens(&gap, own, &written.replace(&margin, "\n")),
            }
            output.reach(end);
            for side in edits.after.get(&(end - 1)).into_iter().flatten() {
                output.current.push(side.text);
            }
            spaced = replaced.map_or(written.is_empty(), |new| new.text.is_empty());
            at = end;
        }
        output.reach(usize::MAX);
        Ok(output.current)
    }

    /// The first of some tokens, or the macro invocation that starts there, and where it ends.
    fn written(&self, tokens: Tokens, edits: &Settled, macros: &mut Vec<Macro>) -> (usize, &str) {
        let token = &self.tokens[tokens.start];
        if let Some(id) = token.expansion
            && let Some(whole) = self.intact.get(&id)
            && whole.start == tokens.start
            && whole.end <= tokens.end
            && !edits.falls_inside(whole)
        {
            for definition in &self.expansions[id].macros {
                if !macros.iter().any(|known| *known.name == *definition.name) {
                    macros.push(definition.to_macro());
                }
            }
            return (whole.end, &self.expansions[id].text);
        }
        (tokens.start + 1, &token.text)
    }

    /// That of the line which holds a token.
    fn indentation(&self, at: usize) -> String {
        let Some(token) = self.tokens.get(at) else { return String::new() };
        let file = self.sources.get(token.span.file);
        let line = file.line_range(file.line_index(token.span.start as usize)).unwrap_or_default();
        let blanks = file.text[line].iter().take_while(|byte| b" \t".contains(byte));
        blanks.map(|&byte| char::from(byte)).collect()
    }
}
