//! Takes calls out of the statements of a team's sequential code, for the whole block to make.

use rex_ir::{
    Expr, ExprKind, Fragment, ProcedureId, Span, Stmt, StmtKind, Symbol, SymbolId, Team, TeamCalls,
    Type, Unit, Work, WorkKind, pieces, visit,
};

use super::arguments;
use crate::shape;

/// The most threads that a block can have.
const MAX_THREADS: i128 = 1024;

/// Gives the team form of a procedure, for a call inside the statements at some places.
type Forms<'f> = &'f mut dyn FnMut(ProcedureId, &[Span], &mut Unit) -> Option<ProcedureId>;

pub fn rewire(body: &mut Vec<Stmt>, around: &mut Vec<Span>, unit: &mut Unit, forms: Forms) {
    for mut stmt in std::mem::take(body) {
        if shape::as_work(&stmt).is_some_and(|work| !shape::is_sequential(work)) {
            body.push(stmt);
            continue;
        }
        around.push(stmt.span);
        stmt.blocks_mut().into_iter().for_each(|block| rewire(block, around, unit, forms));
        around.pop();
        let forms = &mut |id, unit: &mut Unit| forms(id, around, unit);
        let mut before = Before { unit, forms, span: stmt.span, body };
        let stays = match &mut stmt.kind {
            StmtKind::Text(text) => before.text(text),
            StmtKind::Evaluate(call) if call.ty == Type::Void => before.subroutine(call),
            StmtKind::Assign { value, .. }
            | StmtKind::If { condition: value, .. }
            | StmtKind::Return(Some(value))
            | StmtKind::Declare { initializer: Some(value), constant: false, .. } => {
                before.value(value);
                true
            }
            _ => true,
        };
        body.extend(stays.then_some(stmt));
    }
}

/// Whether a statement itself calls such a procedure, in a way that a whole block may be able to.
pub fn any(stmt: &Stmt, is_known: impl Fn(ProcedureId) -> bool) -> bool {
    let in_text = |text: &Fragment| {
        text.team_calls.as_ref().is_some_and(|it| it.calls.iter().any(|it| is_known(it.procedure)))
    };
    let mut found = matches!(&stmt.kind, StmtKind::Text(text) if in_text(text));
    for expr in stmt.exprs() {
        visit::each_expr(expr, &mut |expr| match &expr.kind {
            ExprKind::Call { procedure, .. } => found |= is_known(*procedure),
            ExprKind::Text(text) => found |= in_text(text),
            _ => {}
        });
    }
    found
}

/// Adds the calls that come before one statement.
struct Before<'a, 'f> {
    unit: &'a mut Unit,
    forms: &'a mut (dyn FnMut(ProcedureId, &mut Unit) -> Option<ProcedureId> + 'f),
    span: Span,
    body: &'a mut Vec<Stmt>,
}

impl Before<'_, '_> {
    /// Says whether any of the text is left.
    fn text(&mut self, text: &mut Fragment) -> bool {
        let Some(TeamCalls { calls, rest }) = text.team_calls.take().map(|it| *it) else {
            return true;
        };
        let forms = calls.iter().map(|call| (self.forms)(call.procedure, self.unit));
        let Some(forms) = forms.collect::<Option<Vec<_>>>() else { return true };
        for (mut call, form) in calls.into_iter().zip(forms) {
            call.text.calls.push(form);
            match call.result {
                Some(result) => {
                    let ty = self.unit[result].ty.clone();
                    self.function(form, result, Expr::new(call.text.into(), ty, call.span));
                }
                None => {
                    call.text.text = pieces![call.text.text, ";"];
                    self.call(form, StmtKind::Text(call.text));
                }
            }
        }
        rest.map(|rest| *text = rest).is_some()
    }

    /// Says whether the statement is left.
    fn subroutine(&mut self, call: &mut Expr) -> bool {
        call.operands_mut().into_iter().for_each(|argument| self.value(argument));
        let Some((form, call)) = self.as_team(call) else { return true };
        self.call(form, StmtKind::Evaluate(call));
        false
    }

    fn value(&mut self, expr: &mut Expr) {
        if let ExprKind::Text(text) = &mut expr.kind {
            self.text(text);
            return;
        }
        arguments::sure_operands(expr).into_iter().for_each(|operand| self.value(operand));
        if let Some((form, call)) = self.as_team(expr) {
            let name = format!("rex_result_{}", self.unit.symbols.len());
            let result = self.unit.add_symbol(Symbol::local(name, expr.ty.clone(), expr.span));
            self.function(form, result, call);
            *expr = shape::variable(result, self.unit, expr.span);
        }
    }

    /// The team form, and the call of it.
    fn as_team(&mut self, call: &Expr) -> Option<(ProcedureId, Expr)> {
        let ExprKind::Call { procedure, arguments } = &call.kind else { return None };
        let procedure = (self.forms)(*procedure, self.unit)?;
        let arguments = arguments::for_team(procedure, arguments, self.unit)?;
        Some((
            procedure,
            Expr::new(ExprKind::Call { procedure, arguments }, call.ty.clone(), call.span),
        ))
    }

    fn function(&mut self, form: ProcedureId, result: SymbolId, value: Expr) {
        let declare = StmtKind::Declare { symbol: result, initializer: None, constant: false };
        self.body.push(Stmt::new(declare, self.span));
        let target = shape::variable(result, self.unit, self.span);
        self.call(form, StmtKind::Assign { target, value });
    }

    fn call(&mut self, form: ProcedureId, call: StmtKind) {
        let span = self.span;
        // The block must hold the largest team that the procedure asks for.
        let teams = shape::outermost_teams(&self.unit[form].body);
        let counts = teams.iter().filter_map(|team| team.threads.as_ref());
        let most = counts.map(|count| count.as_integer().unwrap_or(MAX_THREADS)).max();
        let threads = most.map(|count| Expr::integer(count.min(MAX_THREADS), Type::INT, span));
        let (team, body) = (Some(Team { threads, ..Team::default() }), vec![Stmt::new(call, span)]);
        let work = Work { span, team, kind: WorkKind::Call, body, ..Work::default() };
        self.body.push(Stmt::new(StmtKind::Work(Box::new(work)), span));
    }
}
