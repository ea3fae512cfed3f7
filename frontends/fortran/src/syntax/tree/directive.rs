//! The text of one directive.

use rex_directives::Parsed;
use rex_ir::directives::Standard;
use rex_ir::{Code, Diagnostic, Language, SourceForm};

use super::{Directive, Item};
use crate::ast::BadDirective;
use crate::reader::text::{Text, skip};

/// The most words in a directive's name.
const NAME_WORDS: usize = 8;

pub(super) fn parse(source: &Text, standard: Standard, form: SourceForm) -> Item {
    // Only literals hold other bytes. Replacing them one for one keeps every offset.
    let text = String::from_utf8(source.bytes().to_vec()).unwrap_or_else(|_| {
        source.bytes().iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '?' }).collect()
    });
    let (language, locate) = (Language::Fortran(form), |range| source.span(range));
    let parse = |text: &str| rex_directives::parse(text, standard, language, &locate);
    let errors = match parse(&text) {
        Ok(Parsed::Directive(directive)) => {
            return Item::Directive(Box::new(directive), Vec::new());
        }
        Ok(Parsed::Unknown) => {
            let misspelling = rex_directives::misspelling(&text, standard, language, &locate);
            return Item::BadDirective(unknown(&text, standard, source), misspelling.map(Box::new));
        }
        Err(errors) => errors,
    };
    // The name alone still says what the directive governs, which keeps the structure around it.
    for name in name_prefixes(&text).into_iter().rev() {
        if let Ok(Parsed::Directive(directive)) = parse(name) {
            return Item::Directive(
                Box::new(Directive { span: source.whole(), ..directive }),
                errors,
            );
        }
    }
    Item::BadDirective(bad(&text, standard, errors), None)
}

/// The text up to the end of each of its leading words.
fn name_prefixes(text: &str) -> Vec<&str> {
    let (bytes, mut prefixes, mut at) = (text.as_bytes(), Vec::new(), 0);
    while prefixes.len() < NAME_WORDS {
        let start = skip(bytes, at, |byte| byte == b' ');
        at = skip(bytes, start, |byte| byte.is_ascii_alphabetic() || byte == b'_');
        if at == start {
            break;
        }
        prefixes.push(&text[..at]);
    }
    prefixes
}

fn bad(text: &str, standard: Standard, errors: Vec<Diagnostic>) -> BadDirective {
    let name = name_prefixes(text).pop().unwrap_or_default().to_ascii_lowercase();
    let letters = name.replace([' ', '_'], "");
    let opening = letters.strip_prefix("end").or(letters.strip_prefix("begin")).unwrap_or(&letters);
    let device = standard == Standard::OpenAcc
        || ["target", "declaretarget", "declaremapper"]
            .iter()
            .any(|word| opening.starts_with(word));
    BadDirective { name, device, known: true, errors }
}

fn unknown(text: &str, standard: Standard, source: &Text) -> BadDirective {
    let mut directive = BadDirective { known: false, ..bad(text, standard, Vec::new()) };
    let message = format!("`{}` is not an {} directive", directive.name, standard.name());
    directive.errors.push(Diagnostic::error(Code::Directive, source.whole(), message));
    directive
}
