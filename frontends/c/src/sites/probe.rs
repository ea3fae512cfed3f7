//! The tokens that stand for a directive.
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

use rex_ir::directives::syntax::{self, ExprKind, Subscript};
use rex_ir::directives::{self, Association, Leaf, Position};
use rex_ir::{Language, Span, TemplateParameter};

use super::{Syntax, governs};
use crate::ast::Tokens;
use crate::preprocess::lexer::{Token, lex_at};

pub struct Probe<'a> {
    pub tokens: &'a mut Vec<Token>,
    pub probes: HashMap<String, Tokens>,
    pub span: Span,
}

impl Probe<'_> {
    fn push(&mut self, text: &str, span: Span) {
        let tokens = lex_at(format!(" {text}").as_bytes(), span).into_iter();
        self.tokens.extend(tokens.map(|token| Token { synthetic: true, ..token }));
    }

    pub fn directive(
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

    pub fn statement(&mut self, directive: &Syntax, parameters: &[TemplateParameter]) {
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

/// The key of a template parameter in [`super::Site::probes`].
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
