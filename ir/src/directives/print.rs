//! Prints a directive in either language.

use super::{
    Argument, Arguments, Clause, ClauseKind, Directive, Operator, Selector, Standard, Variable,
    directive_name,
};
use crate::Language;

/// The directive on one line, without its sentinel. `spell` gives the text of an expression.
pub fn print<E>(
    directive: &Directive<E>,
    language: Language,
    spell: &dyn Fn(&E) -> String,
) -> String {
    Printer { language, spell }.directive(directive)
}

pub fn print_clause<E>(
    clause: &Clause<E>,
    language: Language,
    spell: &dyn Fn(&E) -> String,
) -> String {
    Printer { language, spell }.clause(clause)
}

/// Whose directive a line looks like, in any language or in a comment of a CUDA file. It is good
/// enough for highlighting.
pub fn standard_of_line(line: &str) -> Option<Standard> {
    const OPENINGS: [&str; 5] = ["#pragma", "!$", "c$", "*$", "//"];
    let line = line.trim_start().to_ascii_lowercase().replacen("# ", "#", 1);
    let rest = OPENINGS.iter().find_map(|opening| line.strip_prefix(opening)).unwrap_or_default();
    let word = rest.trim_start().split(|it: char| !it.is_ascii_alphabetic() && it != '_').next();
    Standard::ALL.into_iter().find(|standard| word == Some(standard.sentinel()))
}

impl Operator {
    /// The identifiers that `language` has without a `declare reduction`.
    pub fn predefined(language: Language) -> impl Iterator<Item = Operator> {
        use Operator::*;
        let fortran = matches!(language, Language::Fortran(_));
        let logical = fortran.then_some([Equivalent, NotEquivalent]).into_iter().flatten();
        [Add, Subtract, Multiply, BitAnd, BitOr, BitXor, And, Or, Min, Max]
            .into_iter()
            .chain(logical)
    }

    pub fn name(&self, language: Language) -> &str {
        let (c, fortran) = match self {
            Operator::Add => ("+", "+"),
            Operator::Subtract => ("-", "-"),
            Operator::Multiply => ("*", "*"),
            Operator::BitAnd => ("&", "iand"),
            Operator::BitOr => ("|", "ior"),
            Operator::BitXor => ("^", "ieor"),
            Operator::And => ("&&", ".and."),
            Operator::Or => ("||", ".or."),
            Operator::Equivalent => ("==", ".eqv."),
            Operator::NotEquivalent => ("!=", ".neqv."),
            Operator::Min => ("min", "min"),
            Operator::Max => ("max", "max"),
            Operator::Named(name) => return name,
        };
        if matches!(language, Language::Fortran(_)) { fortran } else { c }
    }
}

struct Printer<'a, E> {
    language: Language,
    spell: &'a dyn Fn(&E) -> String,
}

impl<E> Printer<'_, E> {
    fn directive(&self, directive: &Directive<E>) -> String {
        let head = directive.name(self.language) + &self.parenthesised(&directive.arguments);
        let clauses = directive.clauses.iter().map(|clause| self.clause(clause));
        std::iter::once(head).chain(clauses).collect::<Vec<_>>().join(" ")
    }

    fn clause(&self, clause: &Clause<E>) -> String {
        let name = clause.kind.name(self.language);
        match clause.kind {
            ClauseKind::When | ClauseKind::Otherwise if clause.arguments.is_empty() => {
                format!("{name}()")
            }
            _ => format!("{name}{}", self.parenthesised(&clause.arguments)),
        }
    }

    fn parenthesised(&self, arguments: &Arguments<E>) -> String {
        if arguments.is_empty() {
            return String::new();
        }
        let mut parts = vec![self.list(&arguments.main)];
        if !arguments.before.is_empty() {
            parts.insert(0, self.list(&arguments.before));
        }
        if !arguments.after.is_empty() {
            parts.push(self.list(&arguments.after));
        }
        format!("({})", parts.join(": ").trim_end_matches(' '))
    }

    fn list(&self, arguments: &[Argument<E>]) -> String {
        arguments.iter().map(|argument| self.argument(argument)).collect::<Vec<_>>().join(", ")
    }

    fn argument(&self, argument: &Argument<E>) -> String {
        let spell = self.spell;
        match argument {
            Argument::Keyword(keyword) => keyword.name().to_owned(),
            Argument::Expr(expr) | Argument::Item(expr) => spell(expr),
            Argument::Name(text) | Argument::Type(text) => text.clone(),
            Argument::Text(text) => format!("\"{text}\""),
            Argument::Operator(operator) => operator.name(self.language).to_owned(),
            Argument::Leaves(leaves) => directive_name(leaves, self.language),
            Argument::Call(keyword, inner) => format!("{}({})", keyword.name(), self.list(inner)),
            Argument::Labelled(label, inner) => {
                format!("{}: {}", label.name(), self.argument(inner))
            }
            Argument::Directive(directive) => self.directive(directive),
            Argument::Declaration(variable) => self.variable(variable),
            Argument::Code(code) => code.text.clone(),
            Argument::Iterator(definition) => {
                let bounds = [&definition.begin, &definition.end].into_iter();
                let range: Vec<_> = bounds.chain(&definition.step).map(spell).collect();
                format!("{} = {}", self.variable(&definition.variable), range.join(" : "))
            }
            Argument::Selectors(set, selectors) => {
                let selectors: Vec<_> = selectors.iter().map(|each| self.selector(each)).collect();
                format!("{} = {{{}}}", set.name(), selectors.join(", "))
            }
            Argument::Clause(clause) => self.clause(clause),
            Argument::AllocatorWithTraits(allocator, traits) => {
                format!("{}({})", spell(allocator), spell(traits))
            }
        }
    }

    fn variable(&self, variable: &Variable) -> String {
        match (&variable.ty, self.language) {
            (None, _) => variable.name.clone(),
            (Some(ty), Language::Fortran(_)) => format!("{ty} :: {}", variable.name),
            (Some(ty), _) => format!("{ty} {}", variable.name),
        }
    }

    fn selector(&self, selector: &Selector<E>) -> String {
        let name = selector.name.name(self.language);
        if selector.properties.is_empty() {
            return name.to_owned();
        }
        let score =
            selector.score.as_ref().map(|score| format!("score({}): ", (self.spell)(score)));
        let properties = selector.properties.iter().map(|property| match property {
            Argument::Name(name) if !is_lower_case_identifier(name) => format!("\"{name}\""),
            _ => self.argument(property),
        });
        format!(
            "{name}({}{})",
            score.unwrap_or_default(),
            properties.collect::<Vec<_>>().join(", ")
        )
    }
}

/// Any other property keeps its spelling in both languages only as a string.
fn is_lower_case_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|each| matches!(each, 'a'..='z' | '0'..='9' | '_'))
}
