//! Variable-length arrays, which C++ lacks.
//!
//! One that a region captures is a view that knows its lengths. Any other, such as a parameter
//! `double a[n][m]`, is a pointer to its elements, and its subscripts are multiplied out.

use rex_ir::{Pieces, pieces};

use crate::ast::{Binary, DeclId, Length, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::adapt::draft::Draft;
use crate::device::adapt::variables::Extent;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::spelling::{array_of, pointer_to};
use crate::device::{Builder, Outcome, Owner};

impl Builder<'_> {
    fn is_view(&self, variable: DeclId) -> bool {
        let is_captured =
            self.scope.owner == Owner::Region && !self.scope.holds(&self.ast[variable]);
        is_captured && self.is_variable_length(variable)
    }

    /// A view with fewer subscripts than dimensions stands for the address of its data.
    fn subscript_view(
        &mut self,
        id: NodeId,
        base: NodeId,
        indices: &[Option<NodeId>],
        draft: &mut Draft,
    ) -> Outcome<bool> {
        let (ast, base) = (self.ast, self.ast.bare(base));
        let Some(variable) = ast[base].decl else { return Ok(false) };
        let mut extents = self.extents(variable);
        let element = match ast[ast[variable].ty].shape {
            Shape::Pointer(rows) => {
                extents.insert(0, Extent::Unknown);
                ast.element(rows)
            }
            _ => ast.element(ast[variable].ty),
        };
        if let Some(inner) = extents.get(indices.len() + 1..) {
            let row =
                inner.iter().rev().try_fold(
                    self.spell(element, true),
                    |row, extent| match extent {
                        Extent::Constant(length) => Some(array_of(row, Length::Constant(*length))),
                        _ => None,
                    },
                );
            match row.filter(|_| !inner.is_empty()).map(pointer_to) {
                Some(ty) => draft.edits.wrap(
                    ast[id].tokens.clone(),
                    format!("(({}{})", ty.before, ty.after),
                    ".data)",
                ),
                None => draft.edits.wrap(ast[id].tokens.clone(), "", ".data"),
            }
        }
        self.name(base, variable, draft)?;
        indices.iter().flatten().try_for_each(|&index| self.scan(index, draft)).map(|()| true)
    }

    pub fn points_to_variable_rows(&self, ty: TypeId) -> bool {
        matches!(self.ast[ty].shape, Shape::Pointer(rows) if self.has_variable_length(rows))
    }

    /// A flattened array can be subscripted and passed on, but has no rows to step over.
    pub fn check_rows(&self, id: NodeId) -> Outcome<()> {
        let ast = self.ast;
        let steps = match ast[id].kind {
            NodeKind::Unary(Unary::Address) => {
                return self.check_address(id);
            }
            NodeKind::Binary(Binary::Add | Binary::Subtract) | NodeKind::Unary(_) => true,
            _ => false,
        };
        match steps && ast.operands(id).any(|operand| self.points_to_variable_rows(ast[operand].ty))
        {
            true => Err(self.variable_rows(ast[id].tokens.start)),
            false => Ok(()),
        }
    }

    fn check_address(&self, id: NodeId) -> Outcome<()> {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        match ast.operands(id).next() {
            Some(operand) if self.has_variable_length(ast[operand].ty) => {
                Err(self.variable_rows(at))
            }

            _ => Ok(()),
        }
    }

    fn variable_rows(&self, at: usize) -> rex_ir::Diagnostic {
        self.unsupported(at, "rex cannot use a variable-length array in this way")
            .help("subscript it by its name, or pass it to a function")
    }

    /// `a[i][j]` becomes `a[(long)(i) * m + (j)]`, and `a[i]` becomes `(a + (long)(i) * m)`.
    pub fn flatten_subscripts(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let ast = self.ast;
        let (mut base, mut indices) = (id, Vec::new());
        // `*a` is `a[0]`, with no node for its index.
        while let (
            NodeKind::Subscript | NodeKind::Unary(Unary::Dereference),
            &[inner, ref index @ ..],
        ) = ast.parts(base)
        {
            indices.insert(0, index.first().copied());
            base = inner;
        }
        let variable = ast.variable(base);
        if variable.is_some_and(|variable| self.is_view(variable)) {
            return self.subscript_view(id, base, &indices, draft);
        }
        let Some((variable, extents)) = variable.and_then(|it| Some((it, self.flat_extents(it)?)))
        else {
            let known = variable.is_some_and(|it| !self.extents(it).is_empty());
            let steps = ast.operands(id).any(|it| self.points_to_variable_rows(ast[it].ty));
            return if steps && !known {
                Err(self.variable_rows(ast[id].tokens.start))
            } else {
                Ok(false)
            };
        };
        if indices.is_empty() || indices.len() > extents.len() + 1 {
            return Ok(false);
        }
        let mut offset = pieces!["(long)", self.index_text(indices[0], draft)?];
        for (dimension, &extent) in extents.iter().enumerate() {
            offset = pieces![offset, " * ", self.extent_text(variable, extent, id, draft)?];
            if let Some(&index) = indices.get(dimension + 1) {
                offset = pieces![offset, " + ", self.index_text(index, draft)?];
                if dimension + 1 < extents.len() {
                    offset = pieces!["(", offset, ")"];
                }
            }
        }
        let name = self.operand_text(base, draft)?;
        let whole = indices.len() > extents.len();
        let text = if whole {
            pieces![name, "[", offset, "]"]
        } else {
            pieces!["(", name, " + ", offset, ")"]
        };
        draft.edits.replace(ast[id].tokens.clone(), text);
        Ok(true)
    }

    fn index_text(&mut self, index: Option<NodeId>, draft: &mut Draft) -> Outcome<Pieces> {
        index.map_or(Ok("0".into()), |index| self.operand_text(index, draft))
    }

    pub fn operand_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
        let text = self.moved_text(node, draft)?;
        Ok(if self.ast[node].tokens.len() == 1 { text } else { pieces!["(", text, ")"] })
    }

    /// A length was fixed when the array was declared. Its expression gives the same value at
    /// `used`, as long as the function never changes or hides a variable in it.
    pub fn extent_text(
        &mut self,
        array: DeclId,
        extent: Extent,
        used: NodeId,
        draft: &mut Draft,
    ) -> Outcome<Pieces> {
        let at = self.ast[used].tokens.start;
        let size = match extent {
            Extent::Constant(length) => return Ok(length.to_string().into()),
            Extent::Variable(size) if self.is_steady(size, at) => size,
            _ => return Err(self.unknown_length(array, at)),
        };
        let text = self.operand_text(size, draft)?;
        self.note_uses(size, Context::TESTED, draft);
        Ok(text)
    }

    pub fn unknown_length(&self, array: DeclId, at: usize) -> rex_ir::Diagnostic {
        let message = format!("rex cannot tell the row length of `{}` here", self.ast[array].name);
        self.unsupported(at, message)
            .help("declare its lengths with local variables that are not changed or hidden")
    }

    fn is_steady(&self, size: NodeId, used: usize) -> bool {
        let ast = self.ast;
        let Some(function) = self.function_at(used) else { return false };
        let after = ast[size].tokens.start;
        let found = uses::find(ast, self.cxx, function, Context::TESTED);
        let steady = |variable: DeclId| {
            let changes = |it: &uses::Found| {
                it.decl == variable
                    && it.access > rex_ir::Access::Read
                    && ast[it.node].tokens.start > after
            };
            let hides = |node: NodeId| {
                ast.declares(node).is_some()
                    && (after..used).contains(&ast[node].tokens.start)
                    && ast[node]
                        .decl
                        .is_some_and(|it| it != variable && ast[it].name == ast[variable].name)
            };
            (ast.is_local(variable) || ast[ast[variable].ty].is_const)
                && !found.iter().any(changes)
                && !ast.descendants(function).any(hides)
        };
        ast.descendants(size).all(|node| match ast[node].kind {
            NodeKind::Name => ast.variable(node).is_none_or(steady),
            NodeKind::Unary(kind) => kind == Unary::Arithmetic,
            kind => !matches!(
                kind,
                NodeKind::Call | NodeKind::Member | NodeKind::Subscript | NodeKind::Assign(_)
            ),
        })
    }

    pub fn flatten_cast(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let Some(operand) = ast.operands(id).next_back() else { return Ok(false) };
        let name = self.type_name(ast[id].ty, tokens.start)?;
        draft.edits.replace(tokens.start..ast[operand].tokens.start, format!("({name})"));
        self.scan(operand, draft).map(|()| true)
    }

    /// Declares a pointer to variable-length rows as a pointer to their elements.
    pub fn flatten_declaration(
        &mut self,
        id: NodeId,
        decl: DeclId,
        draft: &mut Draft,
    ) -> Outcome<()> {
        let (ast, mut tokens) = (self.ast, self.ast[id].tokens.clone());
        let outer = ast.path_to(tokens.start);
        let shares = outer.iter().any(|&it| {
            ast[it].kind == NodeKind::Declarations
                && ast[it].children.len() > 1
                && ast[it].children.contains(&id)
        });
        if shares {
            return Err(self
                .variable_rows(tokens.start)
                .help("declare it in a statement of its own"));
        }
        let spelling = self.variable_spelling(decl, tokens.start)?;
        let mut text = self.declarator_of(decl, &spelling);
        if let Some(value) = self.initializer(id) {
            text.push(pieces![" = ", self.moved_text(value, draft)?]);
            tokens.end = tokens.end.max(self.balanced(value).end);
        }
        draft.edits.replace(tokens, text);
        Ok(())
    }
}
