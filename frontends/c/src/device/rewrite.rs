//! Edits for C that C++ rejects or reads differently.

use super::fragment::Draft;
use super::types::{complex_name, declarator};
use super::uses::{self, Context};
use super::variables::Extent;
use super::{Builder, Outcome, Owner};
use crate::ast::{Binary, DeclId, NodeId, NodeKind, Shape, TypeId, Unary};

impl Builder<'_> {
    /// Says whether the node and its children have been dealt with.
    pub(super) fn rewrite(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, node) = (self.ast, &self.ast[id]);
        if self.is_system_constant(id) && node.kind != NodeKind::Implicit {
            return Ok(true);
        }
        match (node.kind, &node.children[..]) {
            (NodeKind::Sizeof, _) => return self.rewrite_sizeof(id, draft),
            (NodeKind::Subscript, _) if self.flatten_subscripts(id, draft)? => return Ok(true),
            (NodeKind::Name | NodeKind::Unary(_) | NodeKind::Binary(_), _) => {
                self.check_rows(id)?
            }
            (NodeKind::Cast, _) if self.points_to_variable_rows(node.ty) => {
                return self.flatten_cast(id, draft);
            }
            (NodeKind::Imaginary, _) => return self.rewrite_imaginary(id, draft).map(|()| true),
            (NodeKind::Braces, _) if !self.cxx => {
                return self.rewrite_braces(id, draft).map(|()| true);
            }
            (NodeKind::Implicit, &[inner]) => self.make_explicit(id, inner, draft)?,
            (NodeKind::CompoundLiteral, _) if matches!(ast.shape(id), Shape::Array(..)) => {
                let message = "rex cannot translate a compound literal of array type";
                return Err(self.unsupported(node.tokens.start, message).help("declare an array"));
            }
            _ => {}
        }
        if let NodeKind::Binary(_) | NodeKind::Assign(Some(_)) = node.kind {
            self.match_complex_operands(id, draft)?;
        }
        Ok(false)
    }

    /// Wraps a node in a cast.
    pub(super) fn cast(&mut self, node: NodeId, to: TypeId, draft: &mut Draft) -> Outcome<()> {
        let tokens = self.balanced(node);
        let name = self.type_name(to, tokens.start)?;
        let binds_tightly = !matches!(
            self.ast[self.ast.written(node)].kind,
            NodeKind::Binary(_)
                | NodeKind::Assign(_)
                | NodeKind::Conditional
                | NodeKind::OtherExpression
        );
        match binds_tightly {
            true => draft.edits.wrap(tokens, &format!("({name})"), ""),
            false => draft.edits.wrap(tokens, &format!("({name})("), ")"),
        }
        Ok(())
    }

    /// Casts where C converts by itself and C++ does not.
    fn make_explicit(&mut self, id: NodeId, inner: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let (to, from) = (ast[id].ty, ast[inner].ty);
        let is_null =
            self.text.is(ast[ast.bare(inner)].tokens.start, "NULL") || ast[inner].value == Some(0);
        let needed = match (&ast[to].shape, &ast[from].shape) {
            (Shape::Complex { .. }, Shape::Complex { .. }) => !ast.same_type(to, from),
            (shape, Shape::Complex { .. }) if shape.is_arithmetic() => {
                let end = if *shape == Shape::Bool { ") != 0" } else { ")" };
                let part = if *shape == Shape::Bool { "cabs(" } else { "creal(" };
                draft.edits.wrap(self.balanced(inner), &format!("({part}"), &format!("{end})"));
                false
            }
            _ if self.cxx => false,
            (Shape::Pointer(_), _) if is_null => false,
            (&Shape::Pointer(to), &Shape::Pointer(from)) => {
                let keeps = (ast[to].is_const || !ast[from].is_const)
                    && (ast[to].is_volatile || !ast[from].is_volatile);
                !(keeps && (ast[to].shape == Shape::Void || ast.same_type(to, from)))
                    && !self.has_variable_length(to)
            }
            (Shape::Pointer(_), Shape::Integer { .. })
            | (Shape::Integer { .. }, Shape::Pointer(_)) => true,
            (&Shape::Enum(to), from) => {
                let constant =
                    ast[ast.bare(inner)].decl.filter(|_| ast.parts(inner).0 == NodeKind::Name);
                *from != Shape::Enum(to) && constant.and_then(|it| ast[it].parent) != Some(to)
            }
            _ => false,
        };
        let is_flat = self.points_to_variable_rows(to)
            && !self.points_to_variable_rows(from)
            && !ast.variable(inner).is_some_and(|it| !self.extents(it).is_empty());
        if needed || is_flat { self.cast(inner, to, draft) } else { Ok(()) }
    }

    /// Gives both operands of complex arithmetic one precision.
    fn match_complex_operands(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let operands: Vec<NodeId> = ast.operands(id).collect();
        let complex = operands.iter().find(|&&it| matches!(ast.shape(it), Shape::Complex { .. }));
        if complex.is_none()
            || matches!(ast[id].kind, NodeKind::Binary(Binary::Comma | Binary::And | Binary::Or))
        {
            return Ok(());
        }
        for &operand in &operands[usize::from(matches!(ast[id].kind, NodeKind::Assign(_)))..] {
            let converts = !ast.same_type(ast[operand].ty, ast[ast.written(operand)].ty);
            if converts && !matches!(ast.shape(ast.written(operand)), Shape::Complex { .. }) {
                self.cast(operand, ast[operand].ty, draft)?;
            }
        }
        Ok(())
    }

    pub(super) fn respell_complex(&self, at: usize, draft: &mut Draft) {
        let neighbours = [at.saturating_sub(1), at + 1].into_iter();
        let mut parts = neighbours.flat_map(|at| ["float", "double"].map(|part| (at, part)));
        let (other, part) =
            parts.find(|&(at, part)| self.text.is(at, part)).unwrap_or((at, "double"));
        draft.edits.replace(at.min(other)..at.max(other) + 1, complex_name(part));
    }

    fn rewrite_imaginary(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let node = &self.ast[id];
        let name = self.type_name(node.ty, node.tokens.start)?;
        let digits = self.text.host(&node.tokens).replace(['i', 'I', 'j', 'J'], "");
        draft.edits.replace(node.tokens.clone(), format!("{name}(0, {digits})"));
        Ok(())
    }

    /// `sizeof` an expression becomes `sizeof` its type: C gives `'a'` and `a < b` other types
    /// than C++ does, and a region need not capture a variable for its size.
    fn rewrite_sizeof(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let operand = ast.operands(id).find(|&operand| ast[operand].tokens.end == tokens.end);
        let Some(operand) = operand.filter(|_| self.text.is(tokens.start, "sizeof")) else {
            return Ok(false);
        };
        let (kind, variable) = (ast.parts(operand).0, ast.variable(operand));
        if self.has_variable_length(ast[operand].ty) {
            if variable.is_some_and(|variable| !self.is_variable_length(variable)) {
                return Ok(false);
            }
            let message = "device code cannot take the size of a variable-length array";
            return Err(self
                .unsupported(tokens.start, message)
                .help("compute it before the region"));
        }
        let is_outer = |node| uses::named(ast, node).is_some_and(|it| !self.scope.holds(&ast[it]));
        let captures = self.scope.owner == Owner::Region && ast.descendants(operand).any(is_outer);
        let is_object = variable.is_some()
            || matches!(
                kind,
                NodeKind::Subscript | NodeKind::Member | NodeKind::Unary(Unary::Dereference)
            );
        if !captures && (self.cxx || is_object) {
            return Ok(false);
        }
        let name = self.type_name(ast[operand].ty, tokens.start)?;
        draft.edits.replace(tokens, format!("sizeof({name})"));
        Ok(true)
    }

    fn points_to_variable_rows(&self, ty: TypeId) -> bool {
        matches!(self.ast[ty].shape, Shape::Pointer(rows) if self.has_variable_length(rows))
    }

    /// A flattened array can be subscripted and passed on, but has no rows to step over.
    fn check_rows(&self, id: NodeId) -> Outcome<()> {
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
            Some(operand) if ast.parts(operand).0 == NodeKind::CompoundLiteral => Err(self
                .unsupported(at, "rex cannot take the address of a compound literal")
                .help("declare a variable for it")),
            _ => Ok(()),
        }
    }

    fn variable_rows(&self, at: usize) -> rex_ir::Diagnostic {
        self.unsupported(at, "rex cannot use a variable-length array in this way")
            .help("subscript it by its name, or pass it to a function")
    }

    /// `a[i][j]` becomes `a[(long)(i) * m + (j)]`, and `a[i]` becomes `(a + (long)(i) * m)`.
    fn flatten_subscripts(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let ast = self.ast;
        let (mut base, mut indices) = (id, Vec::new());
        while let (NodeKind::Subscript, &[inner, index]) = ast.parts(base) {
            indices.insert(0, index);
            base = inner;
        }
        let variable = ast.variable(base);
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
        if indices.len() > extents.len() + 1 {
            return Ok(false);
        }
        let mut offset = format!("(long){}", self.operand_text(indices[0], draft)?);
        for (dimension, &extent) in extents.iter().enumerate() {
            offset = format!("{offset} * {}", self.extent_text(variable, extent, id, draft)?);
            if let Some(&index) = indices.get(dimension + 1) {
                offset = format!("{offset} + {}", self.operand_text(index, draft)?);
                if dimension + 1 < extents.len() {
                    offset = format!("({offset})");
                }
            }
        }
        let name = self.operand_text(base, draft)?;
        let whole = indices.len() > extents.len();
        let text = if whole { format!("{name}[{offset}]") } else { format!("({name} + {offset})") };
        draft.edits.replace(ast[id].tokens.clone(), text);
        Ok(true)
    }

    /// The text of a node that takes its place in new text.
    pub(super) fn moved_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<String> {
        self.moved_text_as(node, None, draft)
    }

    pub(super) fn moved_text_as(
        &mut self,
        node: NodeId,
        cast: Option<TypeId>,
        draft: &mut Draft,
    ) -> Outcome<String> {
        let mut inner = Draft::new(draft.tokens.clone());
        if let Some(ty) = cast {
            self.cast(node, ty, &mut inner)?;
        }
        self.scan(node, &mut inner)?;
        inner.tokens = self.balanced(node);
        let fragment = self.finish(inner)?;
        draft.absorb(&fragment);
        draft.summary.uses.extend(fragment.uses);
        Ok(fragment.text)
    }

    fn operand_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<String> {
        let text = self.moved_text(node, draft)?;
        Ok(if self.ast[node].tokens.len() == 1 { text } else { format!("({text})") })
    }

    /// A length was fixed when the array was declared. Its expression gives the same value at
    /// `used`, as long as the function never changes or hides a variable in it.
    fn extent_text(
        &mut self,
        array: DeclId,
        extent: Extent,
        used: NodeId,
        draft: &mut Draft,
    ) -> Outcome<String> {
        let (ast, at) = (self.ast, self.ast[used].tokens.start);
        let size = match extent {
            Extent::Constant(length) => return Ok(length.to_string()),
            Extent::Variable(size) if self.is_steady(size, at) => size,
            _ => {
                let message =
                    format!("rex cannot tell the row length of `{}` here", ast[array].name);
                let help =
                    "declare its lengths with local variables that are not changed or hidden";
                return Err(self.unsupported(at, message).help(help));
            }
        };
        let text = self.operand_text(size, draft)?;
        self.note_uses(size, Context::TESTED, draft);
        Ok(text)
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

    fn flatten_cast(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let Some(operand) = ast.operands(id).next_back() else { return Ok(false) };
        let name = self.type_name(ast[id].ty, tokens.start)?;
        draft.edits.replace(tokens.start..ast[operand].tokens.start, format!("({name})"));
        self.scan(operand, draft).map(|()| true)
    }

    /// Declares a pointer to variable-length rows as a pointer to their elements.
    pub(super) fn flatten_declaration(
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
        let mut text = declarator(&spelling, &self.device_word(&ast[decl].name));
        if let Some(value) = self.initializer(id) {
            text += &format!(" = {}", self.moved_text(value, draft)?);
            tokens.end = tokens.end.max(self.balanced(value).end);
        }
        draft.edits.replace(tokens, text);
        Ok(())
    }
}
