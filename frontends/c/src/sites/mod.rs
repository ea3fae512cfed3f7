//! Parses directives, and puts a probe in the place of each for clang to parse.

mod probe;
mod reading;

use std::collections::{BTreeMap, HashMap};

use rex_ir::directives::{Association, Directive, Leaf, Position, Standard, syntax};
use rex_ir::{Code, Diagnostic, Language, Span, TemplateParameter};

use crate::ast::Tokens;
use crate::instantiations;
use crate::outline::Braces;
use crate::preprocess::Stream;
use crate::preprocess::lexer::{Kind, Token};
use probe::Probe;
pub use probe::parameter_key;
pub use reading::Reading;

pub type Syntax = Directive<syntax::Expr>;

/// A directive among the tokens that clang parses.
#[derive(Debug)]
pub struct Site {
    pub directive: Syntax,
    pub span: Span,
    /// Its probe, without any statement that it governs.
    pub tokens: Tokens,
    /// Each expression in its parentheses, by the expression's text.
    pub probes: HashMap<String, Tokens>,
    /// The parameters of the templates around a device construct, which its probe names too.
    pub parameters: Vec<TemplateParameter>,
    /// Why it is not a valid directive.
    pub error: Option<Diagnostic>,
    /// It is a `declare` in a function, which starts a data region for the rest of its block.
    pub opens_data: bool,
}

impl Site {
    /// Whether the host turns to a device for it, if it stands in host code.
    pub fn is_region(&self) -> bool {
        self.opens_data || self.directive.is_device_construct()
    }
}

/// Whether a directive gives rex something to do.
pub fn concerns_device(directive: &Syntax) -> bool {
    use Leaf::{DeclareMapper, DeclareTarget, Metadirective, Requires};
    directive.is_device_construct()
        || directive.standard() == Standard::OpenAcc
        || matches!(
            directive.leaves[..],
            [DeclareTarget | DeclareMapper | Requires | Metadirective]
        )
}

pub fn variants<E>(directive: &Directive<E>) -> impl Iterator<Item = &Directive<E>> {
    directive.clauses.iter().flat_map(|clause| clause.arguments.directives())
}

/// Whether its probe ends in the statement that follows the directive.
pub fn governs(directive: &Syntax) -> bool {
    let own = matches!(directive.association(), Association::Block | Association::Loop);
    directive.position != Position::End && (own || variants(directive).any(governs))
}

/// The tokens for clang, with the places of the directives.
#[derive(Default)]
pub struct Probed {
    pub tokens: Vec<Token>,
    pub sites: Vec<Site>,
    pub unread: Vec<Unread>,
    /// For each template function with a lambda, a probe of its parameters that stands for no directive.
    pub templates: Vec<Site>,
    /// The probes of [`instantiations`].
    pub instantiations: Vec<Tokens>,
}

/// The template parameters to probe, which only a first parse can tell.
#[derive(Default)]
pub struct Parameters {
    /// For each site.
    pub of_sites: Vec<Vec<TemplateParameter>>,
    /// By how many of the user's tokens come before the statements of a function.
    pub of_functions: BTreeMap<usize, Vec<TemplateParameter>>,
}

impl Parameters {
    pub fn is_empty(&self) -> bool {
        self.of_sites.iter().all(Vec::is_empty) && self.of_functions.is_empty()
    }
}

/// A directive that did not parse.
pub struct Unread {
    /// The token that it precedes.
    pub at: usize,
    pub span: Span,
    /// Why device code cannot hold it.
    pub error: Diagnostic,
    pub device_construct: Option<Leaf>,
}

impl Probed {
    pub fn new(
        stream: &Stream,
        readings: &[Reading],
        parameters: &Parameters,
        language: Language,
    ) -> Self {
        let mut probed = Probed::default();
        let (mut written, mut braces) = (0, Braces::default());
        let mut all = parameters.of_sites.iter().chain(parameters.of_functions.values()).flatten();
        if all.any(TemplateParameter::is_pack) {
            let line =
                Token::new(Kind::Line, TemplateParameter::PACKS, Span::new(stream.file, 0..0));
            probed.tokens.push(Token { synthetic: true, ..line });
        }
        for token in stream.tokens.iter().cloned() {
            let Kind::Pragma(index) = token.kind else {
                let (span, is_written) = (token.span, !token.synthetic);
                probed.tokens.push(token);
                written += usize::from(is_written);
                if let Some(around) = parameters.of_functions.get(&written).filter(|_| is_written) {
                    probed.add_template(around, span, language);
                }
                if language == Language::Cxx {
                    probed.instantiations.extend(instantiations::probe(&mut probed.tokens));
                }
                continue;
            };
            if matches!(readings[index], Reading::Comment) {
                continue;
            }
            let start = probed.tokens.len();
            let span = stream.pragmas[index].span;
            let error = readings[index].errors().iter().find(|each| each.is_error()).cloned();
            let Some(directive) = readings[index].directive() else {
                let message = "device code cannot hold a directive that is not standard OpenMP";
                let unknown = || {
                    Diagnostic::error(Code::Unsupported, span, message)
                        .help("remove it, or hide it from rex with `#if`")
                };
                let (error, device_construct) =
                    (error.unwrap_or_else(unknown), stream.pragmas[index].device_construct());
                probed.unread.push(Unread { at: start, span, error, device_construct });
                continue;
            };
            let in_function = braces.in_function(&probed.tokens);
            let opens_data = directive.has_leaf(Leaf::AccDeclare) && in_function;
            let mut probe = Probe { tokens: &mut probed.tokens, probes: HashMap::new(), span };
            let parameters =
                parameters.of_sites.get(probed.sites.len()).cloned().unwrap_or_default();
            match opens_data {
                true => probe.statement(directive, &parameters),
                // It is reported as misplaced, which clang's error about a probe would hide.
                false if directive.is_device_construct() && !in_function => {}
                false => probe.directive(directive, &parameters, language),
            }
            let probes = probe.probes;
            if let Some(first) = probed.tokens.get_mut(start) {
                first.leading = format!("{} ", token.leading).into();
            }
            probed.sites.push(Site {
                directive: directive.clone(),
                span,
                tokens: start..probed.tokens.len(),
                probes,
                parameters,
                error,
                opens_data,
            });
        }
        probed
    }

    fn add_template(&mut self, parameters: &[TemplateParameter], span: Span, language: Language) {
        let directive = Directive {
            span,
            position: Position::Plain,
            leaves: vec![Leaf::Flush],
            arguments: Default::default(),
            clauses: Vec::new(),
        };
        let start = self.tokens.len();
        let mut probe = Probe { tokens: &mut self.tokens, probes: HashMap::new(), span };
        probe.directive(&directive, parameters, language);
        let (probes, tokens, parameters) =
            (probe.probes, start..self.tokens.len(), parameters.to_vec());
        let (error, opens_data) = (None, false);
        self.templates.push(Site {
            directive,
            span,
            tokens,
            probes,
            parameters,
            error,
            opens_data,
        });
    }
}
