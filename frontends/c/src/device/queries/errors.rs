//! What clang's errors mean for device code.
//!
//! Clang recovers from an error by guessing, so no region is built on one. But it also rejects a
//! few things that GCC accepts, so an error in the body of a host function only gives a warning.

use rex_ir::{Code, Diagnostic, Span, Warning};

use super::Tree;
use crate::ast::{ClangError, Tokens};
use crate::device::Outcome;
use crate::sites::{Site, concerns_device};

impl Tree<'_> {
    pub fn clang_errors(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for error in &self.ast.errors {
            let mut diagnostic = self.describe(error);
            if let Some(site) = self.probe_with(error) {
                // The host compiler judges the expressions of its own directives.
                let is_list_item =
                    diagnostic.code == Code::Undeclared && !error.message.contains("'omp_");
                if !is_list_item && !concerns_device(&site.directive) {
                    continue;
                }
            } else if self.body_with(error).is_some_and(|body| !self.offloads(&body)) {
                diagnostic = diagnostic.softened(Warning::UnparsedHostCode);
                diagnostic.message =
                    format!("clang cannot parse this host code: {}", error.message);
            }
            found.push(diagnostic);
        }
        found
    }

    fn offloads(&self, tokens: &Tokens) -> bool {
        self.sites_in(tokens).iter().any(|site| concerns_device(&site.directive))
    }

    fn describe(&self, error: &ClangError) -> Diagnostic {
        let code =
            if error.message.contains("undeclared") { Code::Undeclared } else { Code::Syntax };
        match error.at {
            Some(at) => self.error(code, at, &error.message),
            None => {
                let message = format!("clang cannot parse a system header: {}", error.message);
                Diagnostic::error(code, Span::new(self.file, 0..0), message)
                    .help("look for a macro or a compiler flag that changes the headers' meaning")
            }
        }
    }

    fn probe_with(&self, error: &ClangError) -> Option<&Site> {
        let at = error.at?;
        self.sites_in(&(0..at + 1)).last().filter(|site| site.tokens.contains(&at))
    }

    fn body_with(&self, error: &ClangError) -> Option<Tokens> {
        let at = error.at.filter(|_| !error.fatal)?;
        let body = self.ast.body(self.function_at(at)?)?;
        Some(self.ast[body].tokens.clone()).filter(|body| body.contains(&at))
    }

    /// Fails if an error may have changed the meaning of some tokens.
    pub fn check_parsed(&self, tokens: &Tokens) -> Outcome<()> {
        let affects = |error: &&ClangError| match (error.at, self.probe_with(error)) {
            (Some(at), Some(_)) => tokens.contains(&at),
            _ => self
                .body_with(error)
                .is_none_or(|body| body.start < tokens.end && tokens.start < body.end),
        };
        self.ast.errors.iter().find(affects).map_or(Ok(()), |error| Err(self.describe(error)))
    }

    /// Fails if some device code holds a directive that is not valid.
    pub fn check_readable(&self, tokens: &Tokens) -> Outcome<()> {
        let unread =
            self.unread.iter().filter(|it| (tokens.start + 1..tokens.end).contains(&it.at));
        let invalid = self.sites_in(tokens).iter().filter_map(|site| site.error.as_ref());
        unread.map(|it| &it.error).chain(invalid).next().cloned().map_or(Ok(()), Err)
    }
}
