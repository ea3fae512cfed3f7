//! The output of a path that ends the program. It goes to standard output, whatever its unit.

use rex_ir::{Expr, ExprKind, Intrinsic, Output, Span, StmtKind, Type};

use crate::ast::{self, mentions};
use crate::resolve::expressions::Typer;
use crate::resolve::statements::output::{
    Control, format_of, internal_write, is_advancing, output_item, text,
};
use crate::resolve::statements::{Statements, checked};
use crate::typing::template::Template;

impl Statements<'_, '_> {
    /// `None` if it has no text to give.
    pub(super) fn last_write(
        &mut self,
        control: &[ast::Argument],
        items: &[ast::Expr],
        span: Span,
    ) -> Option<StmtKind> {
        let control = Control::of(control);
        let format = control.format?.as_expr();
        // Neither a format that is no constant nor a unit's number is worth a kernel's parameter.
        let scope = self.typer.scope;
        let format =
            format.and_then(|it| self.typer.inquire(scope, |typer| format_of(typer, it)).ok());
        let format = match &format {
            Some(Expr { kind: ExprKind::Character(bytes), .. }) => Some(&bytes[..]),
            _ => None,
        };
        let items = items.iter().map(|item| self.last_item(item)).collect();
        let Template { text: mut template, items } = Template::new(format, items);
        if let Some(unit) = control.unit.filter(|it| is_text(self.typer, it)) {
            let template = Some(text(template, span));
            return self.attempt(unit, |this| {
                let unit = this.typer.expr(unit).ok()?;
                internal_write(this.typer, unit, Intrinsic::Message, template, items).ok()
            });
        }
        let advance = |it| self.typer.inquire(scope, |typer| is_advancing(typer, it));
        let advances = control.advance.map(advance).is_none_or(|it| it.unwrap_or(true));
        template.extend(advances.then_some(b'\n'));
        Some(say(Template { text: template, items }, advances, span))
    }

    /// Prints the characters among the arguments of a call that is left out, which may be its message.
    pub(super) fn texts_among(&mut self, arguments: &[&ast::Expr], span: Span) -> Option<StmtKind> {
        let mut items = Vec::new();
        for argument in arguments {
            if is_text(self.typer, argument)
                && let Some(item) = self.last_item(argument)
            {
                items.extend([item, text(b" ".into(), span)].map(Some));
            }
        }
        *items.last_mut()? = Some(text(b"\n".into(), span));
        Some(say(Template::new(None, items), true, span))
    }

    fn last_item(&mut self, item: &ast::Expr) -> Option<Expr> {
        if self.is_unknown(mentions::in_exprs([item])) {
            return None;
        }
        self.attempt(item, |this| {
            let value = output_item(this.typer, item).ok()?;
            let fits = checked(rex_ir::Stmt::new(StmtKind::Evaluate(value.clone()), item.span));
            fits.is_ok().then_some(value)
        })
    }
}

/// Whether an expression is of character type, as far as that can be told without calling anything.
pub(super) fn is_text(typer: &mut Typer, expr: &ast::Expr) -> bool {
    matches!(expr.kind, ast::ExprKind::Binary { operator: ast::Operator::Concatenate, .. })
        || (typer.inquire(typer.scope, |typer| typer.expr(expr)))
            .is_ok_and(|it| matches!(it.ty.element(), Type::Character { .. }))
}

fn say(template: Template, advances: bool, span: Span) -> StmtKind {
    let (format, items) = (Some(text(template.text, span)), template.items);
    StmtKind::Print(Box::new(Output { format, advances, is_last: true, items }))
}
