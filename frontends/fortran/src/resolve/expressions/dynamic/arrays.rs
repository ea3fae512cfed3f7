//! Polymorphic arrays. Their elements are not as far apart as those of their declared type, so device
//! code uses them one element at a time, or whole where the dynamic type goes along.

use rex_ir::{Expr, ExprKind, IntrinsicClass, Stmt, StmtKind, Type, Unit, visit};

use crate::error::unsupported;
use crate::resolve::expressions::Typer;
use crate::typing::types::array;

/// The type of a selector whose elements are known to have another. Polymorphic ones have strides.
pub fn narrowed(selector: &Type, element: Type) -> Type {
    array(element, selector.as_array().map_or(Vec::new(), |it| it.dimensions.clone()), false)
}

impl Typer<'_> {
    /// Reports any other use of one.
    pub fn check_polymorphic_arrays(&mut self, body: &[Stmt]) {
        if !self.dynamics.has_arrays {
            return;
        }
        let mut misused = Vec::new();
        visit::each_stmt(body, &mut |stmt| {
            let takes_whole =
                matches!(stmt.kind, StmtKind::Associate { .. } | StmtKind::Construct(_));
            stmt.exprs()
                .into_iter()
                .for_each(|it| search(&self.unit, it, takes_whole, &mut misused));
        });
        for span in misused {
            self.log.report(
                unsupported(span, "device code cannot use a polymorphic array in this way")
                    .help("use it one element at a time, or inside a `type is` block"),
            );
        }
    }
}

fn search(unit: &Unit, expr: &Expr, may_be_one: bool, misused: &mut Vec<rex_ir::Span>) {
    let is_whole = matches!(expr.kind, ExprKind::Variable(_) | ExprKind::Member { .. });
    if expr.ty.rank() > 0 && unit.is_polymorphic(expr) && !(may_be_one && is_whole) {
        return misused.push(expr.span);
    }
    if let ExprKind::Call { procedure, arguments } = &expr.kind {
        for (dummy, actual) in unit[*procedure].arguments.iter().zip(arguments) {
            let is_class = unit[*dummy].attributes.polymorphic && unit[*dummy].ty.rank() > 0;
            actual.iter().for_each(|it| search(unit, it, is_class, misused));
        }
        return;
    }
    let takes_first = match &expr.kind {
        ExprKind::Index { .. } => expr.ty.rank() == 0,
        ExprKind::Intrinsic { intrinsic, arguments } => {
            use rex_ir::Intrinsic::{Associated, CLoc, IsContiguous};
            intrinsic.class() == IntrinsicClass::Inquiry
                && !matches!(intrinsic, CLoc | IsContiguous)
                && (*intrinsic != Associated || arguments.iter().flatten().count() == 1)
        }
        _ => false,
    };
    for (at, operand) in expr.operands().into_iter().enumerate() {
        search(unit, operand, at == 0 && takes_first, misused);
    }
}
