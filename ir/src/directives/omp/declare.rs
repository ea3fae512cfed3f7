//! The parts of `declare mapper` and `declare reduction`, whichever way they are spelled.

use crate::directives::{Argument, ClauseKind, Directive, Operator, Variable, syntax};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapperDeclaration<'a> {
    /// `None` for the default mapper.
    pub name: Option<&'a str>,
    pub ty: &'a str,
    pub variable: &'a Variable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReductionDeclaration<'a> {
    pub identifier: &'a Operator,
    pub types: Vec<&'a str>,
    pub combiner: &'a syntax::Expr,
    /// All that `initializer` holds, such as `omp_priv = 0` or `init(&omp_priv)`.
    pub initializer: Option<&'a syntax::Expr>,
}

impl<E> Directive<E> {
    pub fn declared_mapper(&self) -> Option<MapperDeclaration<'_>> {
        let [Argument::Declaration(variable)] = self.arguments.main.as_slice() else {
            return None;
        };
        Some(MapperDeclaration {
            name: self.arguments.name(),
            ty: variable.ty.as_deref()?,
            variable,
        })
    }

    pub fn declared_reduction(&self) -> Option<ReductionDeclaration<'_>> {
        let code_of = |kind| self.clause(kind)?.arguments.code();
        let types = self.arguments.main.iter().filter_map(|argument| match argument {
            Argument::Type(ty) => Some(ty.as_str()),
            _ => None,
        });
        Some(ReductionDeclaration {
            identifier: self.arguments.operator()?,
            types: types.collect(),
            combiner: self.arguments.code().or_else(|| code_of(ClauseKind::Combiner))?,
            initializer: code_of(ClauseKind::Initializer),
        })
    }
}
