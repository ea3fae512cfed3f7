//! Edits for C that C++ rejects or reads differently.

use rex_ir::{Pieces, pieces};

use crate::ast::{
    Binary, DeclId, DeclKind, Length, NodeId, NodeKind, Shape, Tokens, TypeId, Unary,
};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses;
use crate::device::queries::spelling::complex_name;
use crate::device::{Builder, Outcome, Owner};

impl Builder<'_> {
    /// Says whether the node and its children have been dealt with.
    pub fn rewrite(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let node = &self.ast[id];
        if self.is_system_constant(id) && node.kind != NodeKind::Implicit {
            return Ok(true);
        }
        self.keep_width(id, draft);
        if node.kind == NodeKind::Declarations && !self.cxx {
            self.lift_tags(id, draft)?;
        }
        match (node.kind, &node.children[..]) {
            (NodeKind::Sizeof, _) => return self.rewrite_sizeof(id, draft),
            (NodeKind::Subscript | NodeKind::Unary(Unary::Dereference) | NodeKind::Name, _)
                if self.flatten_subscripts(id, draft)? =>
            {
                return Ok(true);
            }
            (NodeKind::Unary(Unary::Step { by, prefix }), &[flag])
                if *self.ast.shape(flag) == Shape::Bool =>
            {
                let flag = self.moved_text(flag, draft)?;
                let text = if prefix {
                    pieces!["((", flag, format!(") += {by})")]
                } else {
                    pieces!["rex::step_after(", flag, format!(", {by})")]
                };
                draft.edits.replace(node.tokens.clone(), text);
                return Ok(true);
            }
            (NodeKind::Assign(Some(_)) | NodeKind::Unary(Unary::Step { .. }), &[target, ..])
                if !self.cxx && self.update_enumeration(id, target, draft)? =>
            {
                return Ok(true);
            }
            (NodeKind::For, &[first, .., body]) if !self.cxx && self.redeclares(first, body) => {
                draft.edits.wrap(self.ast[body].tokens.clone(), "{", "}");
            }
            (NodeKind::Unary(Unary::Part), &[whole]) => {
                let at = node.tokens.start;
                let part = if self.text.tokens[at].text.contains("real") { "re" } else { "im" };
                draft.edits.replace(at..at + 1, "");
                draft.edits.wrap(self.balanced(whole), "(", format!(").{part}"));
            }
            (NodeKind::String, _) if !self.cxx => self.drop_terminator(id, draft),
            (NodeKind::Implicit, &[inner])
                if !self.cxx && self.ast.parts(inner).0 == NodeKind::String =>
            {
                return self.convert_string(id, inner, draft).map(|()| true);
            }
            (NodeKind::Unary(_) | NodeKind::Binary(_), _) => {
                self.check_rows(id)?;
                self.keep_unsigned(id, draft)?;
            }
            (NodeKind::Cast, _) if self.points_to_variable_rows(node.ty) => {
                return self.flatten_cast(id, draft);
            }
            (NodeKind::Declarations, _) if self.declare_rows(id, draft)? => return Ok(true),
            (NodeKind::Declarations, _) if !self.cxx && self.is_jumped_over(id) => {
                return self.postpone_initializers(id, draft);
            }
            (NodeKind::Declarations, _) => self.move_large_locals(id, draft),
            (NodeKind::Imaginary, _) => return self.rewrite_imaginary(id, draft).map(|()| true),
            (NodeKind::Braces, _) if !self.cxx => {
                return self.rewrite_braces(id, draft).map(|()| true);
            }
            (NodeKind::Cast, &[.., inner])
                if matches!(self.ast.shape(inner), Shape::Complex { .. })
                    && !matches!(self.ast.shape(id), Shape::Complex { .. }) =>
            {
                self.make_explicit(id, inner, draft)?
            }
            (NodeKind::Implicit, &[inner]) => self.make_explicit(id, inner, draft)?,
            (NodeKind::CompoundLiteral, _) if self.needs_storage(id) => {
                return self.store_literal(id, draft).map(|()| true);
            }
            _ => {}
        }

        Ok(false)
    }

    /// C++ lets no jump pass an initializer, so `int n = 1;` becomes `int n; n = 1;`.
    fn postpone_initializers(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let ast = self.ast;
        let mut assignments = Pieces::default();
        for &child in &ast[id].children {
            let ty = &ast[ast[child].ty];
            let is_scalar = ty.shape.is_arithmetic() || matches!(ty.shape, Shape::Pointer(_));
            let variable = ast[child]
                .decl
                .filter(|&it| ast[it].kind == DeclKind::Variable && !ast[it].is_static);
            let has_length =
                |value: NodeId| !self.text.is(self.balanced(value).start.wrapping_sub(3), "[");
            match (variable, self.initializer(child)) {
                (Some(variable), Some(_))
                    if self.is_constant(variable) && ast[id].children.len() == 1 =>
                {
                    draft.edits.insert(ast[id].tokens.start, "static ");
                    self.scan(child, draft)?;
                }
                (Some(variable), Some(value)) if has_length(value) => {
                    self.need_type_unless_inside(ast[child].ty, ast[child].tokens.start, draft)?;
                    let (name, text) = (self.tag_name(variable), self.moved_text(value, draft)?);
                    assignments.push(match is_scalar {
                        true => pieces![format!(" {name} = "), text, ";"],
                        false => pieces![
                            format!(" {{ decltype({name}) rex_value = "),
                            text,
                            format!("; memcpy(&{name}, &rex_value, sizeof {name}); }}")
                        ],
                    });
                    let before = ast[id].tokens.start..ast[variable].at.unwrap_or_default();
                    let own = before.rev().take_while(|&at| !self.text.is(at, "*"));
                    for at in own.filter(|&at| {
                        self.text.is(at, "const") && ast[ast.element(ast[child].ty)].is_const
                    }) {
                        draft.edits.replace(at..at + 1, "");
                    }
                    let tokens = self.balanced(value);
                    draft.edits.remove_with_comments(tokens.start - 1..tokens.end);
                    let mut parts = ast[child].children.iter().filter(|&&part| part != value);
                    parts.try_for_each(|&part| self.scan(part, draft))?;
                }
                _ => self.scan(child, draft)?,
            }
        }
        draft.edits.wrap(ast[id].tokens.clone(), "", assignments);
        Ok(true)
    }

    /// In C a loop's body is a scope inside that of its header.
    fn redeclares(&self, header: NodeId, body: NodeId) -> bool {
        let ast = self.ast;
        let names = |statement: NodeId| {
            let declared = ast[statement]
                .children
                .iter()
                .filter(move |_| ast[statement].kind == NodeKind::Declarations);
            declared.filter_map(|&it| Some(&ast[ast[it].decl?].name))
        };
        let mut inner = ast[body].children.iter().flat_map(|&it| names(it));
        inner.any(|name| names(header).any(|it| it == name))
    }

    /// `e |= 1` becomes `(e = (enum E)((unsigned)e | (1)))`, which also suits a bit-field. An
    /// enumeration that cannot be named twice is left to the operators of `rex_c.cuh`.
    fn update_enumeration(
        &mut self,
        id: NodeId,
        target: NodeId,
        draft: &mut Draft,
    ) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let &Shape::Enum(enumeration) = ast.shape(target) else { return Ok(false) };
        let is_bit_field = ast[ast.bare(target)].decl.is_some_and(|it| ast[it].bit_field);
        let (sign, operand, is_postfix) = match (ast[id].kind, ast[id].children.last()) {
            _ if ast.may_act(target) => return Ok(false),
            (NodeKind::Unary(Unary::Step { by, prefix }), _) if is_bit_field => {
                ("+".into(), format!("({by})").into(), !prefix)
            }
            (NodeKind::Assign(_), Some(&value)) => {
                let sign = self.text.tokens[self.balanced(target).end]
                    .text
                    .trim_end_matches('=')
                    .to_string();
                (sign, self.operand_text(value, draft)?, false)
            }
            _ => return Ok(false),
        };
        let (ty, number) = (
            self.type_name(ast[target].ty, tokens.start)?,
            self.type_name(ast[enumeration].ty, tokens.start)?,
        );
        let target = self.moved_text(target, draft)?;
        let update = |old: &Pieces| {
            pieces![
                &target,
                format!(" = ({ty})(({number})"),
                old,
                format!(" {sign} "),
                &operand,
                ")"
            ]
        };
        let text = match is_postfix {
            true => {
                let saved = pieces![format!("const {ty} rex_old = "), &target];
                pieces!["({ ", saved, "; ", update(&"rex_old".into()), "; rex_old; })"]
            }
            false => pieces!["(", update(&target), ")"],
        };
        draft.edits.replace(self.balanced(id), text);
        Ok(true)
    }

    /// C leaves out a string's final zero if the array has no room for it.
    fn drop_terminator(&self, id: NodeId, draft: &mut Draft) {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        let text = self.text.host(&tokens);
        let letters = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        let Some(letters) = letters.filter(|it| it.is_ascii() && !it.contains(['\\', '"'])) else {
            return;
        };
        if matches!(*ast.shape(id), Shape::Array(_, Length::Constant(room)) if room == letters.len() as u64)
        {
            let letters: Vec<String> =
                letters.chars().map(|it| format!("'{}'", it.escape_default())).collect();
            draft.edits.replace(tokens, format!("{{{}}}", letters.join(", ")));
        }
    }

    /// A string is constant in C++. An argument of `printf` may stay so.
    fn convert_string(&mut self, id: NodeId, string: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let is_writable = matches!(*ast.shape(id), Shape::Pointer(to) if !ast[to].is_const);
        let path = self.path_to(at);
        let user = path.into_iter().rfind(|&it| ast.bare(it) != ast.bare(id)).map(|it| &ast[it]);
        let only_reads = user.is_some_and(|it| {
            matches!(it.kind, NodeKind::Subscript | NodeKind::Cast)
                || (it.kind == NodeKind::Call && it.decl.is_some_and(|it| ast[it].name == "printf"))
        });
        if is_writable && !only_reads && !self.is_system_macro(at) {
            self.cast(string, ast[id].ty, draft)
        } else {
            Ok(())
        }
    }

    /// Wraps a node in a cast.
    pub fn cast(&mut self, node: NodeId, to: TypeId, draft: &mut Draft) -> Outcome<()> {
        let tokens = self.balanced(node);
        if self.scope.owner != Owner::Declaration {
            self.scope.cast_in = draft.tokens.clone();
        }
        let name = self.type_name(to, tokens.start);
        self.scope.cast_in = Tokens::default();
        let name = name?;
        let binds_tightly = !matches!(
            self.ast[self.ast.written(node)].kind,
            NodeKind::Binary(_)
                | NodeKind::Assign(_)
                | NodeKind::Conditional
                | NodeKind::OtherExpression
        );
        match binds_tightly {
            true => draft.edits.wrap(tokens, format!("({name})"), ""),
            false => draft.edits.wrap(tokens, format!("({name})("), ")"),
        }
        Ok(())
    }

    /// In C an enumeration with no negative constant computes as `unsigned`, and in C++ as `int`.
    fn keep_unsigned(&mut self, operation: NodeId, draft: &mut Draft) -> Outcome<()> {
        use Binary::*;
        let ast = self.ast;
        let sign_matters = match ast[operation].kind {
            NodeKind::Binary(Equal | NotEqual | And | Or | Comma) => false,
            NodeKind::Binary(_) | NodeKind::Unary(Unary::Arithmetic) => !self.cxx,
            _ => false,
        };
        for operand in ast.operands(operation).filter(|_| sign_matters) {
            let is_unsigned =
                matches!(ast.shape(operand), Shape::Integer { signed: false, bytes: 4, .. });
            if is_unsigned && matches!(ast.shape(ast.written(operand)), Shape::Enum(_)) {
                self.cast(operand, ast[operand].ty, draft)?;
            }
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
                draft.edits.wrap(self.balanced(inner), format!("({part}"), format!("{end})"));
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
            (&Shape::Enum(to), from) => *from != Shape::Enum(to) && !self.is_enumerator(inner, to),
            _ => false,
        };
        let is_flat = self.points_to_variable_rows(to)
            && !self.points_to_variable_rows(from)
            && ast.variable(inner).is_none_or(|it| self.extents(it).is_empty());
        if needed || is_flat { self.cast(inner, to, draft) } else { Ok(()) }
    }

    pub fn is_enumerator(&self, value: NodeId, of: DeclId) -> bool {
        let (ast, value) = (self.ast, &self.ast[self.ast.bare(value)]);
        value.kind == NodeKind::Name && value.decl.is_some_and(|it| ast[it].parent == Some(of))
    }

    pub fn respell_complex(&self, at: usize, draft: &mut Draft) {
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
            let size = self.size_of_rows(operand, draft)?;
            draft.edits.replace(tokens, size);
            return Ok(true);
        }
        let is_outer = |node| uses::named(ast, node).is_some_and(|it| !self.scope.holds(&ast[it]));
        let captures = self.scope.owner == Owner::Region && ast.descendants(operand).any(is_outer);
        let is_object = variable.is_some()
            || matches!(
                kind,
                NodeKind::Subscript | NodeKind::Member | NodeKind::Unary(Unary::Dereference)
            );
        let is_function_name = ast[operand].tokens.clone().all(|at| {
            ["(", ")", "__func__", "__FUNCTION__"].iter().any(|word| self.text.is(at, word))
        });
        if !captures && (self.cxx || is_object || is_function_name) {
            return Ok(false);
        }
        let name = self.type_name(ast[operand].ty, tokens.start)?;
        draft.edits.replace(tokens, format!("sizeof({name})"));
        Ok(true)
    }

    /// The text of a node that takes its place in new text.
    pub fn moved_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
        self.moved_text_as(node, None, draft)
    }

    pub fn moved_text_as(
        &mut self,
        node: NodeId,
        cast: Option<TypeId>,
        draft: &mut Draft,
    ) -> Outcome<Pieces> {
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
}
