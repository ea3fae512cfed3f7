//! Directives that are spelled inside a line: `_Pragma("…")` and `[[omp::directive(…)]]`.

use rex_ir::directives::Standard;
use rex_ir::{Diagnostic, Span};

use super::Pragma;
use super::expand::Reach;
use super::lexer::{Kind, Token, closing, join, lex_at};
use super::macros::destringify;
use super::reader::Reader;

impl Reader<'_> {
    /// Adds expanded text to the stream, with one token for each directive in it.
    pub(super) fn append(&mut self, tokens: Vec<Token>) -> Result<(), Diagnostic> {
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let rest = &tokens[at..];
            if let [name, _, text, close, ..] = rest
                && name.is("_Pragma")
                && text.kind == Kind::Quoted
            {
                self.pragma_operator(name, text, name.span.to(close.span))?;
                at += 4;
            } else if let Some(attribute) = attribute(rest) {
                let span = token.span.to(attribute[attribute.len() - 1].span);
                let standard = Standard::OpenMp;
                for words in directives(attribute) {
                    self.push_pragma(token, Pragma { standard, words, span, attribute: true });
                }
                at += attribute.len();
            } else {
                self.stream.tokens.push(token.clone());
                at += 1;
            }
        }
        Ok(())
    }

    fn pragma_operator(
        &mut self,
        name: &Token,
        text: &Token,
        span: Span,
    ) -> Result<(), Diagnostic> {
        let words = lex_at(destringify(&text.text).as_bytes(), span);
        if let Some(standard) = self.standard_of(&words, span) {
            let words = self.expander.expand(words[1..].to_vec(), Reach::User)?;
            self.push_pragma(name, Pragma { standard, words, span, attribute: false });
        } else {
            // It is no part of device code, but a respelled host file must keep it.
            let text = format!("_Pragma({})", text.text);
            let hidden = !join(&words).starts_with("pack");
            let kind = if hidden { Kind::Foreign } else { Kind::Line };
            let token = Token { kind, text: text.into(), synthetic: true, ..name.clone() };
            self.stream.tokens.push(token);
        }
        Ok(())
    }

    fn push_pragma(&mut self, first: &Token, pragma: Pragma) {
        let kind = Kind::Pragma(self.stream.pragmas.len());
        self.stream.tokens.push(Token {
            kind,
            text: "".into(),
            span: pragma.span,
            ..first.clone()
        });
        self.stream.pragmas.push(pragma);
    }
}

/// The attribute specifier that starts `tokens`, if it is OpenMP's.
fn attribute(tokens: &[Token]) -> Option<&[Token]> {
    let [outer, inner, first, second, ..] = tokens else { return None };
    let named = first.is("omp") || (first.is("using") && second.is("omp"));
    (outer.is("[") && inner.is("[") && named).then(|| Some(&tokens[..=closing(tokens, 0)?]))?
}

/// The words of each `directive(…)` in an attribute specifier, from the outermost construct in.
fn directives(attribute: &[Token]) -> Vec<Vec<Token>> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < attribute.len() {
        if let Some(close) =
            attribute[at].is("directive").then(|| closing(attribute, at + 1)).flatten()
        {
            found.push(attribute[at + 2..close].to_vec());
            at = close;
        }
        at += 1;
    }
    found
}
