//! Directives in attribute syntax: `[[omp::directive(...)]]` and `[[omp::sequence(...)]]`.

use std::ops::Range;

use rex_ir::{Diagnostic, Span};

use crate::Dialect;
use crate::line::{Line, Parse};
use crate::token::{Kind, Tokens};

/// Its ranges are bytes of the text that [`attribute_directives`] was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttributeDirective {
    /// What to give to [`parse`](crate::parse).
    pub text: Range<usize>,
    /// The outermost attribute that holds it. The list stays valid without it.
    pub attribute: Range<usize>,
    /// Whether it is in `omp::decl`, and so lists the entity that is being declared.
    pub is_decl: bool,
}

/// The directives among the attributes between one `[[` and its `]]`, in order.
pub fn attribute_directives(
    text: &str,
    locate: &dyn Fn(Range<usize>) -> Span,
) -> Result<Vec<AttributeDirective>, Diagnostic> {
    let line = Line::new(text, rex_ir::directives::Standard::OpenMp, Dialect::Cxx, locate);
    line.check_tokens()?;
    let has_prefix = line.kind(2) == Some(Kind::Colon) && line.spelling(0) == "using";
    let in_namespace = has_prefix && plain(&line.spelling(1)) == "omp";
    let list = if has_prefix { 3 } else { 0 }..line.all().end;
    let mut found = Vec::new();
    for attribute in line.split_at_commas(list)? {
        line.attribute(attribute.clone(), &attribute, in_namespace, &mut found)?;
    }
    Ok(found)
}

/// An attribute's name may be padded with underscores to keep it safe from macros.
fn plain(name: &str) -> &str {
    name.trim().trim_matches('_')
}

impl Line<'_> {
    fn attribute(
        &self,
        tokens: Tokens,
        outermost: &Tokens,
        in_namespace: bool,
        found: &mut Vec<AttributeDirective>,
    ) -> Parse<()> {
        if tokens.is_empty() {
            return Ok(());
        }
        let spelling = self.spelling(tokens.start);
        let name = match spelling.split_once("::") {
            Some((namespace, name)) if plain(namespace) == "omp" => plain(name),
            None if in_namespace => plain(&spelling),
            _ => return Ok(()),
        };
        match (name, self.call(tokens.clone())) {
            ("sequence", Some((_, inside))) => (self.split_at_commas(inside)?.into_iter())
                .try_for_each(|inner| self.attribute(inner, outermost, true, found)),
            ("directive" | "decl", Some((_, inside))) if !inside.is_empty() => {
                found.push(AttributeDirective {
                    text: self.bytes(inside),
                    attribute: self.bytes(outermost.clone()),
                    is_decl: name == "decl",
                });
                Ok(())
            }
            _ => Err(self.expected("`directive(...)`, `sequence(...)` or `decl(...)`", tokens)),
        }
    }
}
