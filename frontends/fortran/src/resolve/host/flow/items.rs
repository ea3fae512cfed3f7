//! The arguments and list items that name an array without using its elements.

use rex_ir::Flow;
use rex_ir::host_flow::{Shape, VariableId};

use super::accesses::{Accesses, is_colon};
use super::implied::Unseen;
use crate::ast::mentions::designated;
use crate::ast::{self, Argument, ArgumentValue, ExprKind, Name, Operator};
use crate::syntax::parse_expression;

impl Accesses<'_, '_, '_> {
    /// The array of numbers that an argument is all of.
    pub fn array(&mut self, argument: &Argument) -> Option<VariableId> {
        self.array_named(argument.as_expr()?.as_name()?)
    }

    fn array_named(&mut self, name: &Name) -> Option<VariableId> {
        let variable = self.model.meaning(self.scope, name).whole()?;
        (self.model.is_array(variable) && !self.is_hidden(variable)).then_some(variable)
    }

    /// The same for an element, or for a section that has no gaps of its own, with its subscripts.
    pub fn section<'e>(&mut self, argument: &'e Argument) -> Option<(VariableId, &'e [Argument])> {
        let ExprKind::Apply { base, arguments } = &argument.as_expr()?.kind else { return None };
        let name = base.as_name()?;
        self.model.names.is_data(self.scope, name).ok().filter(|it| *it)?;
        let array = self.array_named(name)?;
        let mut rest = arguments.iter().skip_while(|it| is_colon(it)).peekable();
        rest.next_if(|it| matches!(&it.value, ArgumentValue::Range(it) if it.stride.is_none()));
        rest.all(|it| it.as_expr().is_some_and(|it| self.is_scalar(it)))
            .then_some((array, arguments))
    }

    /// It knows only the usual forms of a subscript.
    fn is_scalar(&mut self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ExprKind::Integer { .. } => true,
            ExprKind::Name(name) => {
                let entity = self.model.declared(self.scope, name);
                let object = entity.and_then(|it| self.model.names.object(it));
                object.is_some_and(|it| it.dimensions.is_none())
                    && self.model.unseen_in_part(self.scope, expr) == Some(Unseen::None)
            }
            ExprKind::Paren(inner) => self.is_scalar(inner),
            ExprKind::Binary { operator, left, right } => {
                !matches!(operator, Operator::Defined(_))
                    && self.is_scalar(left)
                    && self.is_scalar(right)
            }
            ExprKind::Apply { base, arguments } => {
                let name = base.as_name().filter(|it| matches!(&*it.key, "mod" | "modulo"));
                name.is_some_and(|it| self.model.declared(self.scope, it).is_none())
                    && arguments.iter().all(|it| it.as_expr().is_some_and(|it| self.is_scalar(it)))
            }
            _ => false,
        }
    }

    pub fn deallocate(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            match self.array(argument) {
                Some(array) => self.steps.push(Flow::Sets(array)),
                None => drop(self.arguments(std::slice::from_ref(argument), Flow::Hands)),
            }
        }
    }

    /// Reads the subscripts of a list item, and gives the variables that it lies in. `None` for a scalar,
    /// and for what is no variable.
    pub fn list_item(&mut self, text: &str) -> Option<Vec<VariableId>> {
        let item = parse_expression(text, Default::default()).ok()?;
        let [root] = designated(&item)[..] else { return None };
        let variables = self.model.meaning(self.scope, root).variables().to_vec();
        variables.iter().find(|it| self.model.flow[**it].shape != Shape::Scalar)?;
        let mut part = &item;
        while let ExprKind::Apply { base, .. } | ExprKind::Member { base, .. } = &part.kind {
            if let ExprKind::Apply { arguments, .. } = &part.kind {
                self.arguments(arguments, Flow::Reads);
            }
            part = base;
        }
        Some(variables)
    }
}
