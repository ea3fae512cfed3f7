//! Parses directives, and puts a probe in the place of each for clang to parse.
//!
//! Clang's tree has no directives, as OpenMP is off. A probe shows which statement a directive
//! stands before, and makes clang resolve and type the directive's expressions in that scope:
//!
//! ```c
//! if (({ (void)(a); (void)(n - 1); 0; })) ; else STATEMENT
//! typedef void __rex_probe_3(struct vec v, char (*)[sizeof((void)(v), 1)]);
//! ```
//!
//! The second form is for declarative directives, and is valid in any scope.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rex_directives::Parsed;
use rex_ir::directives::syntax::{self, ExprKind, Subscript};
use rex_ir::directives::{self, Association, Directive, Leaf, Position, Standard};
use rex_ir::{Code, Diagnostic, Language, Span, TemplateParameter};

use crate::ast::Tokens;
use crate::instantiations;
use crate::outline::Braces;
use crate::preprocess::lexer::{Kind, Token, join, lex_at};
use crate::preprocess::{Pragma, Stream};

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

/// The outcome of parsing one [`Pragma`].
pub enum Reading {
    Known {
        directive: Syntax,
        errors: Vec<Diagnostic>,
    },
    /// With a warning, if it looks like a misspelt standard one.
    Unknown(Vec<Diagnostic>),
    Invalid(Vec<Diagnostic>),
    /// Neither rex nor the host compiler is to act on it.
    Comment,
}

impl Reading {
    pub fn of(pragma: &Pragma, language: Language) -> Self {
        let text = join(&pragma.words);
        let mut end = 0;
        let mut range_of = |word: &Token| {
            let start = end + usize::from(text[end..].starts_with(' '));
            end = start + word.text.len();
            start..end
        };
        let ranges: Vec<Range<usize>> = pragma.words.iter().map(&mut range_of).collect();
        let locate = |range: Range<usize>| {
            let first = ranges.partition_point(|word| word.end <= range.start);
            let last = ranges.partition_point(|word| word.start < range.end).max(first + 1);
            let spans = pragma.words.iter().take(last).skip(first).map(|word| word.span);
            let at_end = pragma.words.last().map_or(pragma.span, |word| word.span);
            spans.reduce(Span::to).unwrap_or(at_end)
        };
        match rex_directives::parse(&text, pragma.standard, language, &locate) {
            Ok(Parsed::Directive(directive)) => {
                Reading::Known { errors: directives::check_in(&directive, language), directive }
            }
            Ok(Parsed::Unknown) if pragma.standard == Standard::OpenAcc => Reading::Comment,
            Ok(Parsed::Unknown) => Reading::Unknown(Vec::from_iter(rex_directives::misspelling(
                &text,
                pragma.standard,
                language,
                &locate,
            ))),
            Err(errors) => Reading::Invalid(errors),
        }
    }

    pub fn directive(&self) -> Option<&Syntax> {
        match self {
            Reading::Known { directive, .. } => Some(directive),
            _ => None,
        }
    }

    pub fn errors(&self) -> &[Diagnostic] {
        match self {
            Reading::Known { errors, .. } | Reading::Invalid(errors) | Reading::Unknown(errors) => {
                errors
            }
            Reading::Comment => &[],
        }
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

struct Probe<'a> {
    tokens: &'a mut Vec<Token>,
    probes: HashMap<String, Tokens>,
    span: Span,
}

impl Probe<'_> {
    fn push(&mut self, text: &str, span: Span) {
        let tokens = lex_at(format!(" {text}").as_bytes(), span).into_iter();
        self.tokens.extend(tokens.map(|token| Token { synthetic: true, ..token }));
    }

    fn directive(
        &mut self,
        directive: &Syntax,
        parameters: &[TemplateParameter],
        language: Language,
    ) {
        use Leaf::*;
        match directive.leaves[..] {
            _ if directive.position == Position::End => {}
            // Their names belong to the function that follows.
            [DeclareSimd | DeclareVariant | DeclareInduction | Assumes | AccRoutine] => {}
            [DeclareMapper] => {
                let Some(mapper) = directive.declared_mapper() else { return };
                let own = format!("{} {},", mapper.ty, mapper.variable.name);
                self.declaration(&(own + &iterators(directive, ",")), |probe| {
                    probe.expressions(directive, ",")
                });
            }
            [DeclareReduction] => self.reduction(directive, language),
            [Error | Nothing] => self.declaration("", |_| {}),
            _ if directive.association() == Association::Declaration => {
                self.declaration("", |probe| probe.expressions(directive, ","));
            }
            _ => self.statement(directive, parameters),
        }
    }

    fn statement(&mut self, directive: &Syntax, parameters: &[TemplateParameter]) {
        self.push("if (({", self.span);
        self.push(&iterators(directive, ";"), self.span);
        self.expressions(directive, ";");
        parameters.iter().for_each(|parameter| self.parameter(parameter));
        self.push(if governs(directive) { "0; })) ; else" } else { "0; })) ;" }, self.span);
    }

    fn parameter(&mut self, parameter: &TemplateParameter) {
        let name = &parameter.name;
        let text = match parameter.is_type {
            true => format!("{{ typedef {name} __rex_argument; 0; }}"),
            false => name.clone(),
        };
        self.value(parameter_key(parameter), &text, self.span, ";");
    }

    fn declaration(&mut self, parameters: &str, expressions: impl FnOnce(&mut Self)) {
        let name = format!("__rex_probe_{}", self.tokens.len());
        self.push(&format!("typedef void {name}({parameters} char (*)[sizeof(("), self.span);
        expressions(self);
        self.push("1))]);", self.span);
    }

    /// One declaration for each type. Its probes are known by the type, then the code.
    fn reduction(&mut self, directive: &Syntax, language: Language) {
        let Some(reduction) = directive.declared_reduction() else { return };
        for ty in &reduction.types {
            let names = ["omp_in", "omp_out", "omp_priv", "omp_orig"];
            let parameters = names.map(|name| format!("__typeof__({ty}) {name},")).concat();
            self.declaration(&parameters, |probe| {
                for code in [Some(reduction.combiner), reduction.initializer].into_iter().flatten()
                {
                    let text = as_expression(&code.text, ty, language);
                    probe.value(format!("{ty}:{}", code.text), &text, code.span, ",");
                }
            });
            // Only code that may run instantiates the templates that it calls.
            if language == Language::Cxx {
                let name = format!("__rex_use_{}", self.tokens.len());
                self.push(
                    &format!("struct {name} {{ static void use({parameters} int) {{"),
                    self.span,
                );
                for code in [Some(reduction.combiner), reduction.initializer].into_iter().flatten()
                {
                    self.push(
                        &format!("(void)({});", as_expression(&code.text, ty, language)),
                        code.span,
                    );
                }
                self.push("} };", self.span);
            }
        }
    }

    fn expressions(&mut self, directive: &Syntax, separator: &str) {
        directive.resolve(&mut |expr, role| {
            match role {
                directives::Role::Item => self.item(expr, separator),
                directives::Role::Value => {
                    self.value(expr.text.clone(), &expr.text, expr.span, separator)
                }
            }
            Some(())
        });
    }

    /// A section is not C, so a list item is probed in parts.
    fn item(&mut self, item: &syntax::Expr, separator: &str) {
        match &item.kind {
            ExprKind::Index { base, subscripts } => {
                self.item(base, separator);
                for subscript in subscripts {
                    let parts = match subscript {
                        Subscript::Index(index) => vec![index],
                        Subscript::Section { lower, second, stride } => {
                            [lower, second, stride].into_iter().flatten().collect()
                        }
                    };
                    for part in parts {
                        self.value(part.text.clone(), &part.text, part.span, separator);
                    }
                }
            }
            ExprKind::Member { base, .. } if base.text != "this" => self.item(base, separator),
            _ => self.value(item.text.clone(), &item.text, item.span, separator),
        }
    }

    fn value(&mut self, key: String, text: &str, span: Span, separator: &str) {
        if !self.probes.contains_key(&key) {
            self.push("(void)", span);
            let start = self.tokens.len();
            self.push(&format!("({text})"), span);
            self.probes.insert(key, start..self.tokens.len());
            self.push(separator, span);
        }
    }
}

/// The key of a template parameter in [`Site::probes`].
pub fn parameter_key(parameter: &TemplateParameter) -> String {
    format!("<{}>", parameter.name)
}

/// An `initializer` clause may have the form of a declaration, which no expression has.
fn as_expression(code: &str, ty: &str, language: Language) -> String {
    let rest = code.strip_prefix("omp_priv").map(|rest| rest.trim_start_matches([' ', '=']));
    match (rest, language) {
        (Some(rest), Language::C) if rest.starts_with('{') => format!("omp_priv = ({ty}){rest}"),
        (Some(rest), Language::Cxx) if code.starts_with("omp_priv(") || rest.starts_with('{') => {
            format!("omp_priv = {ty}{rest}")
        }
        _ => code.to_string(),
    }
}

/// Declarations of the variables of a directive's `iterator` modifiers.
fn iterators(directive: &Syntax, separator: &str) -> String {
    let defined = directive.clauses.iter().flat_map(|clause| clause.iterators());
    let types: BTreeMap<&str, &str> = defined
        .map(|it| (&*it.variable.name, it.variable.ty.as_deref().unwrap_or("int")))
        .collect();
    types.iter().map(|(name, ty)| format!("{ty} {name}{separator}")).collect()
}
