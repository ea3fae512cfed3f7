//! Variable-length arrays that device code declares, and the sizes of all such arrays.
//!
//! The variable is a pointer to storage that lasts as long as its block.

use rex_ir::{Expr, ExprKind, Fragment, Pieces, Spelling, Stmt, StmtKind, Storage, Type, pieces};

use crate::ast::{DeclId, DeclKind, Length, NodeId, NodeKind, Shape, Unary};
use crate::device::adapt::draft::Draft;
use crate::device::adapt::variables::Extent;
use crate::device::analysis::uses::Context;
use crate::device::queries::spelling::{array_of, pointer_to};
use crate::device::{Builder, Outcome, Owner};

/// What the declaration of such an array comes to.
struct Allocation {
    name: String,
    element: String,
    count: Pieces,
    pointer: Spelling,
}

impl Allocation {
    /// The variable's value, from the address of its first element.
    fn value(&self, address: Pieces) -> Pieces {
        let Spelling { before, after } = &self.pointer;
        if after.is_empty() { address } else { pieces![format!("({before}{after})"), address] }
    }
}

impl Builder<'_> {
    pub fn is_variable_array(&self, decl: DeclId) -> bool {
        matches!(self.ast[self.ast[decl].ty].shape, Shape::Array(..))
            && self.is_variable_length(decl)
    }

    fn allocation(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<Allocation> {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let (name, element) = (self.device_word(&ast[decl].name), ast.element(ast[decl].ty));
        let is_constructed = self.cxx && !self.is_trivial(element);
        let is_copied = self.copied_variables(&self.scope.tokens).contains(&decl);
        let Spelling { before, after } = self.spelling(element, at)?;
        if is_constructed
            || is_copied
            || !after.is_empty()
            || self.text.is(ast[id].tokens.end.saturating_sub(1), "}")
        {
            let message = format!(
                "device code cannot declare the variable-length array `{name}` if it is initialized, or in a data-sharing clause"
            );
            return Err(self.unsupported(at, message).help("give it a constant length"));
        }
        let mut lengths = Vec::new();
        for extent in self.extents(decl) {
            lengths.push(match extent {
                Extent::Constant(length) => length.to_string().into(),
                Extent::Variable(size) => {
                    let text = self.operand_text(size, draft)?;
                    self.note_uses(size, Context::TESTED, draft);
                    text
                }
                Extent::Unknown => return Err(self.unknown_length(decl, at)),
            });
        }
        let mut row = Spelling { before: before.clone(), after };
        if self.flat_extents(decl).is_none() {
            for extent in self.extents(decl).into_iter().skip(1).rev() {
                if let Extent::Constant(length) = extent {
                    row = array_of(row, Length::Constant(length));
                }
            }
        }
        draft.summary.allocates = true;
        Ok(Allocation {
            name,
            element: before,
            count: pieces!["(long)", Pieces::join(lengths, " * ")],
            pointer: pointer_to(row),
        })
    }

    /// Rewrites a statement that declares one, and says whether it is such a statement.
    pub fn declare_rows(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let ast = self.ast;
        let variables = ast[id].children.iter().map(|&child| {
            (child, ast[child].decl.filter(|&it| ast[it].kind == DeclKind::Variable))
        });
        if !variables.clone().any(|(_, decl)| decl.is_some_and(|it| self.is_variable_array(it))) {
            return Ok(false);
        }
        let mut statements = Vec::new();
        for (child, decl) in variables {
            let at = ast[child].tokens.start;
            let is_in_header = self.text.is(ast[id].tokens.start.saturating_sub(1), "(");
            let Some(decl) = decl.filter(|&it| {
                !is_in_header
                    && !ast[it].is_static
                    && (ast[it].ty == ast.referent(ast[it].ty))
                    && (self.is_variable_array(it) || ast.layout(ast.element(ast[it].ty)).is_none())
            }) else {
                return Err(self
                    .unsupported(at, "rex cannot declare a variable-length array here")
                    .help("declare it in a statement of its own"));
            };
            if self.is_variable_array(decl) {
                let array = self.allocation(child, decl, draft)?;
                let Allocation { name, element, count, pointer } = &array;
                statements.push(pieces![
                    format!("const rex::Buffer<{element}> rex_{name}_data("),
                    count,
                    ");"
                ]);
                let value = array.value(format!("rex_{name}_data.data()").into());
                statements.push(pieces![self.declarator_of(decl, pointer), " = ", value, ";"]);
            } else {
                let spelling = self.variable_spelling(decl, at)?;
                let value = self
                    .initializer(child)
                    .map(|value| self.moved_text(value, draft))
                    .transpose()?;
                let value = value.map(|it| pieces![" = ", it]).unwrap_or_default();
                statements.push(pieces![self.declarator_of(decl, &spelling), value, ";"]);
            }
        }
        draft.edits.replace(ast[id].tokens.clone(), Pieces::join(statements, " "));
        Ok(true)
    }

    /// Among directives, a team may share the array, so it is on the heap.
    pub fn shared_rows(&mut self, id: NodeId, decl: DeclId) -> Outcome<Vec<StmtKind>> {
        let mut draft = Draft::new(self.ast[id].tokens.clone());
        let array = self.allocation(id, decl, &mut draft)?;
        let Allocation { name, element, count, pointer } = &array;
        let text = array.value(pieces![format!("rex_{name}_data.allocate("), count, ")"]);
        let element_type = self.ty(self.ast.element(self.ast[decl].ty));
        let (symbol, ty) = (self.symbol(decl), Type::Pointer(Box::new(element_type)));
        let variable = &mut self.unit.symbols[symbol.index()];
        (variable.ty, variable.spelling) = (ty.clone(), Some(pointer.clone()));
        (variable.storage, variable.attributes) = (Storage::Automatic, Default::default());
        let value = ExprKind::from(Fragment { text, has_effects: true, ..draft.summary });
        let initializer = Some(Expr::new(value, ty, self.span(id)));
        Ok(vec![
            StmtKind::Definition(format!("rex::Allocation<{element}> rex_{name}_data;").into()),
            StmtKind::Declare { symbol, initializer, constant: false },
        ])
    }

    /// Ends such arrays in a statement, so that a team's threads are through with them by then.
    pub fn release_rows(&self, block: NodeId, statements: &mut Vec<Stmt>) {
        let ast = self.ast;
        let declarations =
            ast[block].children.iter().filter(|&&it| ast[it].kind == NodeKind::Declarations);
        let variables =
            declarations.flat_map(|&it| &ast[it].children).filter_map(|&it| ast[it].decl);
        for decl in
            variables.filter(|&it| ast[it].kind == DeclKind::Variable && self.is_variable_array(it))
        {
            let text = format!("rex_{}_data.release();", self.device_word(&ast[decl].name)).into();
            let release = Fragment { text, has_effects: true, ..Fragment::default() };
            statements.push(Stmt::new(StmtKind::Text(release), self.decl_span(decl)));
        }
    }

    /// The size of a variable-length array, or of one of its rows.
    pub fn size_of_rows(&mut self, operand: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
        let (ast, at) = (self.ast, self.ast[operand].tokens.start);
        let (mut base, mut depth) = (operand, 0);
        while let (NodeKind::Subscript | NodeKind::Unary(Unary::Dereference), &[inner, ..]) =
            ast.parts(base)
        {
            (base, depth) = (inner, depth + 1);
        }
        let Some(variable) =
            ast.variable(base).filter(|&it| !self.extents(it).is_empty() && !ast.may_act(operand))
        else {
            return Err(self
                .unsupported(at, "rex cannot take the size of this variable-length array")
                .help("multiply its lengths"));
        };
        let first = usize::from(matches!(ast[ast[variable].ty].shape, Shape::Pointer(_)));
        let mut factors =
            vec![format!("sizeof({})", self.type_name(ast.element(ast[operand].ty), at)?).into()];
        let is_view = self.scope.owner == Owner::Region && !self.scope.holds(&ast[variable]);
        for (level, extent) in (first..).zip(self.extents(variable)).filter(|it| it.0 >= depth) {
            factors.push(match extent {
                Extent::Variable(_) | Extent::Unknown if is_view => {
                    self.name(ast.bare(base), variable, draft)?;

                    format!("{}.length[{level}]", self.device_word(&ast[variable].name)).into()
                }
                _ => self.extent_text(variable, extent, operand, draft)?,
            });
        }
        Ok(pieces!["(", Pieces::join(factors, " * "), ")"])
    }
}
