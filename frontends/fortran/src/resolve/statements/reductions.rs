//! `declare reduction`, whose combiner and initializer are statements.

use rex_ir::directives::{ClauseKind, Directive, Leaf, Operator, ReductionDeclaration, syntax};
use rex_ir::{Expr, Reducer, Span, Stmt, StmtKind, Type};

use super::assignments::assignment;
use super::checked;
use crate::ast::{self, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::{Bounds, Frame, FrameKind, Typer, private};
use crate::syntax::{parse_statement, parse_type_spec};
use crate::typing::types::same_element;

/// Adds the user-defined reductions that a directive's clauses name, each visible only there.
pub(super) fn add_reducers(typer: &mut Typer, directive: &Directive<Expr>) {
    let reduces = |kind| {
        matches!(kind, ClauseKind::Reduction | ClauseKind::InReduction | ClauseKind::TaskReduction)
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
                && !typer.unit.reducers.iter().any(is_known)
            {
                let reducer = reducer(typer, operator, ty, directive.span);
                let found = typer.log.recover(reducer).flatten();
                typer.unit.reducers.extend(found);
            }
        }
    }
}

fn reducer(
    typer: &mut Typer,
    operator: &Operator,
    ty: &Type,
    span: Span,
) -> Result<Option<Reducer>> {
    for (scope, construct) in
        typer.names.reaching(typer.scope, Leaf::DeclareReduction).into_iter().rev()
    {
        let Some(declared) =
            construct.directive.declared_reduction().filter(|each| each.identifier == operator)
        else {
            continue;
        };
        let at = construct.directive.span;
        let mut types = declared.types.iter().filter_map(|text| {
            typer
                .inquire(scope, |typer| {
                    typer.type_spec(&parse_type_spec(text, at)?, Bounds::Carried)
                })
                .ok()
        });
        if types.any(|each| same_element(&each, ty)) {
            let inner = typer.names.nested(scope);
            return typer
                .in_frame(Frame::new(FrameKind::Procedure), inner, |typer| {
                    build_reducer(typer, &declared, ty, span)
                })
                .map(Some);
        }
    }
    Ok(None)
}

fn build_reducer(
    typer: &mut Typer,
    declared: &ReductionDeclaration,
    ty: &Type,
    span: Span,
) -> Result<Reducer> {
    let [omp_in, omp_out, omp_priv, omp_orig] =
        ["omp_in", "omp_out", "omp_priv", "omp_orig"].map(|text| {
            let name = Name::new(text, declared.combiner.span);
            typer.bind(typer.scope, &name, private(&name, ty.clone()))
        });
    let combiner = vec![reduction_statement(typer, declared.combiner)?];
    let initializer = Vec::from_iter(
        declared.initializer.map(|code| reduction_statement(typer, code)).transpose()?,
    );
    if let Some(entity) = typer.frame.outer.first() {
        let message = format!(
            "this reduction uses the variable `{}`, which is not in `declare target`",
            typer.names[*entity].name
        );
        return Err(unsupported(declared.combiner.span, message)
            .help("put the variable in `declare target`, or make it a constant"));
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

fn reduction_statement(typer: &mut Typer, code: &syntax::Expr) -> Result<Stmt> {
    let kind = match parse_statement(&code.text, code.span)?.kind {
        ast::StmtKind::Assign { target, value } => assignment(typer, &target, &value, code.span)?,
        ast::StmtKind::Call { procedure, arguments } => {
            StmtKind::Evaluate(typer.call_statement(&procedure, &arguments, code.span)?)
        }
        _ => {
            return Err(invalid(
                code.span,
                "an assignment or a subroutine reference is needed here",
            ));
        }
    };
    checked(Stmt::new(kind, code.span))
}

fn reducer_name(operator: &Operator) -> String {
    operator.name(rex_ir::Language::Fortran(rex_ir::SourceForm::Free)).to_owned()
}
