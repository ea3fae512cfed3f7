//! `declare mapper`, `declare reduction` and `requires`, which reach a region through its scopes.

use std::collections::HashSet;

use rex_ir::omp::{ClauseKind, Directive, Leaf, Operator, ReductionDeclaration, syntax};
use rex_ir::{Expr, Mapper, MapperId, Reducer, Span, Stmt, StmtKind, Type};

use super::Resolver;
use super::clauses::Side;
use super::frame::{Frame, FrameKind};
use super::lookup::Module;
use super::objects::Bounds;
use super::scope::{EntityKind, ScopeId};
use super::variables::private;
use crate::ast::{self, Name, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::syntax::{parse_statement, parse_type_spec};
use crate::typing::types::same_element;

impl<'p> Resolver<'p> {
    /// The declarative directives of one kind that reach the current scope. The nearest come last.
    fn reaching(&mut self, leaf: Leaf) -> Vec<(ScopeId, &'p ast::Construct)> {
        let mut scopes = Vec::new();
        if self.program.has_directive(leaf) {
            let mut seen = HashSet::new();
            for scope in self.tables.chain(self.scope).into_iter().rev() {
                self.with_modules(scope, &mut seen, &mut scopes);
            }
        }
        let directives = scopes
            .into_iter()
            .flat_map(|scope| self.tables[scope].directives.iter().map(move |each| (scope, *each)));
        directives.filter(|(_, construct)| construct.directive.has_leaf(leaf)).collect()
    }

    fn with_modules(
        &mut self,
        scope: ScopeId,
        seen: &mut HashSet<ScopeId>,
        scopes: &mut Vec<ScopeId>,
    ) {
        for statement in self.tables[scope].uses.clone() {
            if let Ok(Module::Source(module)) = self.module(scope, statement)
                && seen.insert(module)
            {
                self.with_modules(module, seen, scopes);
            }
        }
        scopes.push(scope);
    }

    /// Adds the requirements that hold in the current scope.
    pub(super) fn add_requirements(&mut self) {
        for (scope, construct) in self.reaching(Leaf::Requires) {
            if !self.out.unit.requires.iter().any(|known| known.span == construct.directive.span) {
                let directive =
                    self.inquire(scope, |this| this.directive(&construct.directive, Side::Host));
                self.out.unit.requires.extend(directive);
            }
        }
    }

    /// The mappers in scope for the types that the unit has needed so far.
    pub(super) fn mappers_in_scope(&mut self) -> Vec<MapperId> {
        let mut mappers = Vec::new();
        for (scope, construct) in self.reaching(Leaf::DeclareMapper) {
            let key = std::ptr::from_ref(construct);
            if !self.out.mappers.contains_key(&key) {
                let frame = Frame::new(FrameKind::Region(scope));
                let mapper = self.in_frame(frame, scope, |this| this.mapper(construct, &mappers));
                if let Some(mapper) = self.recover(mapper).flatten() {
                    self.out.mappers.insert(key, self.out.unit.add_mapper(mapper));
                }
            }
            mappers.extend(self.out.mappers.get(&key));
        }
        mappers
    }

    fn mapper(
        &mut self,
        construct: &ast::Construct,
        earlier: &[MapperId],
    ) -> Result<Option<Mapper>> {
        let Some(declared) = construct.directive.declared_mapper() else { return Ok(None) };
        let spec = parse_type_spec(declared.ty, declared.variable.span)?;
        let TypeKind::Derived { name: ty, .. } = &spec.kind else {
            return Err(invalid(spec.span, "a mapper is for a derived type"));
        };
        let types = self.lookup(self.scope, ty)?;
        let Some(entity) =
            types.iter().find(|each| matches!(self.tables[**each].kind, EntityKind::Type(_)))
        else {
            return Err(self.not_found(ty, " as a type"));
        };
        let Some(record) = self.out.records.get(entity).cloned().transpose().ok().flatten() else {
            return Ok(None);
        };
        if let Some(error) = construct.errors.iter().find(|error| error.is_error()) {
            return Err(error.clone());
        }
        let (scope, name) = (
            self.tables.nested(self.scope),
            Name::new(&declared.variable.name, declared.variable.span),
        );
        let variable = self.bind(scope, &name, private(&name, Type::Record(record)));
        let directive =
            self.in_scope(scope, |this| this.directive(&construct.directive, Side::Host));
        let name = declared.name.map(str::to_owned);
        Ok(directive.map(|directive| Mapper {
            name,
            record,
            variable,
            directive,
            mappers: earlier.to_vec(),
        }))
    }

    /// Adds the user-defined reductions that a directive's clauses name, each visible only there.
    pub(super) fn add_reducers(&mut self, directive: &Directive<Expr>) {
        let reduces = |kind| {
            matches!(
                kind,
                ClauseKind::Reduction | ClauseKind::InReduction | ClauseKind::TaskReduction
            )
        };
        for clause in directive.clauses.iter().filter(|clause| reduces(clause.kind)) {
            let Some(operator) = clause.arguments.operator() else { continue };
            for item in clause.items() {
                let ty = item.ty.element();
                let is_known = |known: &Reducer| {
                    known.scope == directive.span
                        && known.ty == *ty
                        && known.name == reducer_name(operator)
                };
                if (matches!(operator, Operator::Named(_)) || matches!(ty, Type::Record(_)))
                    && !self.out.unit.reducers.iter().any(is_known)
                {
                    let reducer = self.reducer(operator, ty, directive.span);
                    let found = self.recover(reducer).flatten();
                    self.out.unit.reducers.extend(found);
                }
            }
        }
    }

    fn reducer(&mut self, operator: &Operator, ty: &Type, span: Span) -> Result<Option<Reducer>> {
        for (scope, construct) in self.reaching(Leaf::DeclareReduction).into_iter().rev() {
            let Some(declared) =
                construct.directive.declared_reduction().filter(|each| each.identifier == operator)
            else {
                continue;
            };
            let at = construct.directive.span;
            let mut types = declared.types.iter().filter_map(|text| {
                self.inquire(scope, |this| {
                    this.type_spec(&parse_type_spec(text, at)?, Bounds::Carried)
                })
                .ok()
            });
            if types.any(|each| same_element(&each, ty)) {
                let inner = self.tables.nested(scope);
                return self
                    .in_frame(Frame::new(FrameKind::Procedure), inner, |this| {
                        this.build_reducer(&declared, ty, span)
                    })
                    .map(Some);
            }
        }
        Ok(None)
    }

    fn build_reducer(
        &mut self,
        declared: &ReductionDeclaration,
        ty: &Type,
        span: Span,
    ) -> Result<Reducer> {
        let [omp_in, omp_out, omp_priv, omp_orig] = ["omp_in", "omp_out", "omp_priv", "omp_orig"]
            .map(|text| {
                let name = Name::new(text, declared.combiner.span);
                self.bind(self.scope, &name, private(&name, ty.clone()))
            });
        let combiner = vec![self.reduction_statement(declared.combiner)?];
        let initializer = Vec::from_iter(
            declared.initializer.map(|code| self.reduction_statement(code)).transpose()?,
        );
        if let Some(entity) = self.frame.outer.first() {
            let message = format!(
                "this reduction uses the variable `{}`, which is not in `declare target`",
                self.tables[*entity].name
            );
            return Err(unsupported(declared.combiner.span, message));
        }
        let name = reducer_name(declared.identifier);
        Ok(Reducer {
            name,
            ty: ty.clone(),
            scope: span,
            omp_in,
            omp_out,
            combiner,
            omp_priv,
            omp_orig,
            initializer,
            macros: Vec::new(),
        })
    }

    fn reduction_statement(&mut self, code: &syntax::Expr) -> Result<Stmt> {
        let kind = match parse_statement(&code.text, code.span)?.kind {
            ast::StmtKind::Assign { target, value } => {
                self.assignment(&target, &value, code.span)?
            }
            ast::StmtKind::Call { procedure, arguments } => {
                StmtKind::Evaluate(self.call_statement(&procedure, &arguments, code.span)?)
            }
            _ => {
                return Err(invalid(
                    code.span,
                    "an assignment or a subroutine reference is needed here",
                ));
            }
        };
        self.checked(Stmt::new(kind, code.span))
    }
}

fn reducer_name(operator: &Operator) -> String {
    operator.name(rex_ir::Language::Fortran(rex_ir::SourceForm::Free)).to_owned()
}
