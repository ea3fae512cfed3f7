//! Variables that the device file can repeat as constants, so that they need no device copy.

use rex_ir::{Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::spelling::declarator;
use crate::device::{Builder, Outcome, Owner};

impl Builder<'_> {
    /// The value of an integer variable that can never have another.
    pub fn constant_value(&self, decl: DeclId) -> Option<i128> {
        self.ast[decl].nodes.iter().find_map(|&node| self.ast[node].value)
    }

    /// Whether device code can have a variable as a constant of its own, in the place of a copy.
    pub fn is_constant(&self, decl: DeclId) -> bool {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let ty = &ast[variable.ty];
        let is_number = ty.shape.is_integer() || matches!(ty.shape, Shape::Real { .. });
        if variable.kind != DeclKind::Variable || !ty.is_const || ty.is_volatile || !is_number {
            return false;
        }
        let is_literal =
            |(_, value)| ast.descendants(value).all(|part| self.is_literal(part, decl));
        !self.is_root(decl)
            && (self.constant_value(decl).is_some()
                || (ast.is_member(decl) && self.is_constexpr(decl))
                || (!ast.is_local(decl)
                    && !ast.is_member(decl)
                    && self.initialized(decl).is_some_and(is_literal)))
    }

    /// Whether a variable outside any function is fixed data, which the device file can repeat.
    pub fn is_table(&self, decl: DeclId) -> bool {
        let (ast, ty) = (self.ast, self.ast[decl].ty);
        let is_literal =
            |(_, value)| ast.descendants(value).all(|part| self.is_literal(part, decl));
        ast[ty].is_const
            && !ast[ty].is_volatile
            && !ast.holds_pointers(ty)
            && !ast.is_local(decl)
            && (!ast.is_member(decl) || self.is_constexpr(decl))
            && !self.is_root(decl)
            && (ast.is_member(decl) || self.initialized(decl).is_some_and(is_literal))
    }

    /// Whether device code could compare an address in a table with one that the host gave it. The
    /// table is then a device variable, to which the host's pointers are translated.
    pub fn needs_identity(&mut self, table: DeclId) -> bool {
        matches!(self.ast[self.ast[table].ty].shape, Shape::Array(..))
            && !(self.ast.is_member(table) || self.is_constexpr(table))
            && !self.has_one_name(table, false)
            && self.may_take_address_on_device(table)
    }

    /// Whether a region's own copy of a table will do: none of its pointers is known to lead into
    /// the host's, which it could compare with that copy.
    pub fn can_repeat(&mut self, table: DeclId) -> bool {
        if !self.scope.is_kernel || self.scope.captures.is_some() {
            return true;
        }
        let holders = self.holders(table, false);
        let is_pointed_into = self.names_any(&holders);
        // A member may have no definition for a launch to name.
        let is_latent = holders.is_lost && !is_pointed_into && !self.ast.is_member(table);
        if is_latent && !self.scope.tables.contains(&table) {
            self.scope.tables.push(table);
        }
        !is_pointed_into
    }

    pub fn is_constexpr(&self, variable: DeclId) -> bool {
        let is_word = |(node, value): (NodeId, NodeId)| {
            (self.ast[node].tokens.start..self.ast[value].tokens.start)
                .any(|at| self.text.is(at, "constexpr"))
        };
        self.initialized(variable).is_some_and(is_word)
    }

    /// Edits the name of a constant. That of a class has a value on the device, but no address.
    pub fn name_constant(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) {
        let (ast, tokens) = (self.ast, self.ast[id].tokens.clone());
        if self.text.is(tokens.start, "::") {
            draft.edits.insert(tokens.start, "rex_program");
        }
        self.qualify(id, decl, draft);
        if ast[decl].kind != DeclKind::Variable || !ast.is_member(decl) {
            return;
        }
        self.publish_named(decl, tokens.start);
        let is_table = !self.is_constant(decl) && !self.is_unevaluated(tokens.start);
        let in_region = self.scope.owner == Owner::Region;
        // The object that it is named through need not be on the device.
        let has_object = ast.operands(id).next().is_some() && !ast.may_act(id);
        if (in_region && (is_table || self.scope.captures.is_some()) && tokens.len() == 1)
            || (has_object && (in_region || is_table))
        {
            draft.edits.replace_always(tokens.clone(), self.qualified_name(decl));
        }
        if is_table {
            draft.edits.wrap(tokens, "rex::held<", ">.value");
        }
    }

    fn is_literal(&self, node: NodeId, within: DeclId) -> bool {
        let ast = self.ast;
        match (ast[node].kind, ast[node].decl) {
            _ if ast[node].value.is_some() => true,
            (NodeKind::Name, Some(decl)) => ast[decl].at < ast[within].at && self.is_constant(decl),
            (kind, _) => !matches!(kind, NodeKind::Name | NodeKind::Call | NodeKind::Member),
        }
    }

    pub fn use_constant(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let ast = self.ast;
        let unqualified = at == 0 || !self.text.is(at - 1, "::");
        let near = ast.is_local(decl)
            || (ast.is_member(decl) && unqualified && self.scope.captures.is_none());
        if self.scope.owner != Owner::Region || !near {
            return self.need(decl, at);
        }
        let name = self.device_word(&ast[decl].name);
        let declared = declarator(&self.spelling(ast[decl].ty, at)?, &name);
        let value = match self.constant_value(decl) {
            Some(value) => self.integer_literal(value, ast[decl].ty),
            None => self.need(decl, at).map(|()| self.qualified_name(decl))?,
        };
        self.declare_constant(&declared, &value, decl);
        Ok(())
    }

    /// The kernel may not name it after all, as clauses and array lengths are folded.
    pub fn declare_constant(&mut self, declared: &str, value: &str, decl: DeclId) {
        self.declare_in_region(format!("[[maybe_unused]] constexpr {declared} = {value};"), decl);
    }

    /// A constant as an operand of exactly its type.
    pub fn typed_literal(&mut self, value: i128, ty: TypeId, at: usize) -> Outcome<String> {
        Ok(format!("(({}){})", self.type_name(ty, at)?, self.integer_literal(value, ty)))
    }

    pub fn integer_literal(&self, value: i128, ty: TypeId) -> String {
        let digits = match i64::try_from(value) {
            Ok(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
            Ok(value) => value.to_string(),
            Err(_) => format!("{value}ull"),
        };
        match self.ast[ty].shape {
            Shape::Enum(_) => format!("({}){digits}", self.spell(ty, false).before),
            _ => digits,
        }
    }

    /// A constant of a class or a host function has no address on the device, so a reference gets
    /// a copy of it.
    pub fn copy_constants(&self, call: NodeId, draft: &mut Draft) {
        let ast = self.ast;
        let takes_reference =
            |callee: DeclId| ast.parameters(callee).iter().any(|&it| ast.referent(it) != it);
        for argument in
            ast.arguments(call).into_iter().filter(|_| ast[call].decl.is_some_and(takes_reference))
        {
            let constant = uses::named(ast, ast.bare(argument));
            let is_repeated = |it: DeclId| {
                self.scope.owner == Owner::Region
                    && ast.is_local(it)
                    && !self.scope.holds(&ast[it])
                    && self.scope.captures.is_none()
                    && !self.scope.listed.contains(&it)
            };
            let named = &ast[ast.bare(argument)];
            let is_template = named.kind == NodeKind::Name
                && ast[named.ty].shape.is_arithmetic()
                && named
                    .decl
                    .is_some_and(|it| ast[it].kind == DeclKind::Other && !ast.is_local(it));
            if is_template
                || constant.is_some_and(|it| {
                    (ast.is_member(it) || is_repeated(it)) && self.is_constant(it)
                })
            {
                draft.edits.wrap(ast[ast.bare(argument)].tokens.clone(), "rex::held<", ">.value");
            }
        }
    }

    pub fn constant_text(&mut self, node: NodeId) -> Outcome<Pieces> {
        let (ast, at) = (self.ast, self.ast[node].tokens.start);
        let (Some(decl), Some(value)) = (ast[node].decl, self.initializer(node)) else {
            return Err(self
                .unsupported(at, "rex cannot find the value of this constant")
                .help("give it an initializer in this file"));
        };
        let spelling = self.variable_spelling(decl, at)?;
        let declared = self.declarator_of(decl, &spelling);
        let is_plain = ast
            .descendants(value)
            .all(|it| !matches!(ast[it].kind, NodeKind::Call | NodeKind::Sizeof));
        let value = match self.constant_value(decl).filter(|_| !is_plain) {
            Some(number) => {
                self.in_place_of(self.balanced(value), self.integer_literal(number, ast[decl].ty))
            }
            None => self.initial_text(node, value, Context::COPIED)?.text,
        };
        let is_numeric = ast[ast.element(ast[decl].ty)].shape.is_arithmetic();
        let qualifier = if is_numeric {
            "constexpr "
        } else if matches!(ast[ast.element(ast[decl].ty)].shape, Shape::Pointer(_)) {
            ""
        } else {
            "const "
        };
        Ok(pieces!["static __device__ ", qualifier, declared, " = ", value, ";"])
    }

    /// Whether an unnamed enumeration of a function takes its values from that function or its
    /// template. It cannot move out, so its constants become numbers.
    pub fn is_folded(&self, enumeration: DeclId) -> bool {
        let entity = &self.ast[enumeration];
        entity.kind == DeclKind::Enum
            && entity.name.is_empty()
            && self.scope.owner == Owner::Region
            && !self.scope.holds(entity)
            && self.depends_on_function(enumeration)
    }

    /// Whether a type of a function names that function's variables or template parameters.
    pub fn depends_on_function(&self, ty: DeclId) -> bool {
        let ast = self.ast;
        let is_outer = |it: DeclId| {
            let is_parameter =
                matches!(ast[it].kind, DeclKind::TypeParameter | DeclKind::ValueParameter);
            ast[it].at < ast[ty].at
                && (is_parameter || (ast[it].kind.is_variable() && ast.is_local(it)))
        };
        let written = ast[ty]
            .at
            .into_iter()
            .flat_map(|at| ast.path_to(at))
            .rfind(|&it| ast.declares(it) == Some(ast[ty].kind));
        let mut parts = written.into_iter().flat_map(|it| ast.descendants(it));
        ast.is_local(ty)
            && (self.cxx || ast[ty].kind == DeclKind::Enum)
            && parts.any(|it| ast[it].decl.is_some_and(is_outer))
    }
}
