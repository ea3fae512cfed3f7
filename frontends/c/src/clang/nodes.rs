//! Cursors as nodes.

use clang_sys::*;

use super::Converter;
use crate::ast::{
    Binary, Constant, DeclId, DeclKind, Length, Node, NodeId, NodeKind, Shape, Tokens, TypeId,
    Unary,
};

/// How deeply expressions and statements may nest. An `else if` chain nests too.
const MAX_DEPTH: usize = 4000;

/// How far into an operand to look for what makes it constant.
const MAX_FIXED_DEPTH: usize = 8;

/// In the order of `CXBinaryOperatorKind`, from `CXBinaryOperator_Mul` on.
const BINARY: &[Binary] = {
    use Binary::*;
    &[
        Multiply,
        Divide,
        Remainder,
        Add,
        Subtract,
        ShiftLeft,
        ShiftRight,
        Other,
        Less,
        Greater,
        LessEqual,
        GreaterEqual,
        Equal,
        NotEqual,
        BitAnd,
        BitXor,
        BitOr,
        And,
        Or,
    ]
};

/// From `CXBinaryOperator_MulAssign` on.
const COMPOUND: &[Binary] = {
    use Binary::*;
    &[Multiply, Divide, Remainder, Add, Subtract, ShiftLeft, ShiftRight, BitAnd, BitXor, BitOr]
};

impl Converter {
    pub(super) fn translation_unit(&mut self, root: CXCursor) {
        for cursor in self.api.children(root) {
            if self.offset((self.api.getCursorLocation)(cursor)).is_some() {
                let node = self.node(cursor);
                self.ast.top.push(node);
            }
        }
        self.ast.redeclarations = std::mem::take(&mut self.redeclarations);
        while let Some((decl, cursor)) = self.instances.pop() {
            if self.ast[decl].definition.is_none() {
                self.ast.decls[decl.0].instantiated = Some(self.node(cursor));
            }
        }
    }

    fn node(&mut self, cursor: CXCursor) -> NodeId {
        let api = self.api;
        let mut node = Node {
            kind: if self.depth > MAX_DEPTH { NodeKind::TooDeep } else { self.kind(cursor) },
            tokens: self.tokens(cursor),
            ty: TypeId::default(),
            children: Vec::new(),
            decl: None,
            value: None,
            other_value: None,
            real: None,
        };
        if node.kind != NodeKind::TooDeep {
            self.depth += 1;
            node.children = self.children(cursor).into_iter().map(|it| self.node(it)).collect();
            self.depth -= 1;
        }
        node.decl = match node.kind {
            NodeKind::Declaration => self.decl(cursor),
            NodeKind::Mention | NodeKind::Name | NodeKind::Member | NodeKind::Call => {
                self.decl((api.getCursorReferenced)(cursor))
            }
            _ => None,
        };
        // libclang does not look through the parentheses of `(std::max)(a, b)`.
        if let (NodeKind::Call, None, Some(&callee)) = (node.kind, node.decl, node.children.first())
        {
            let callee = &self.ast[self.ast.bare(callee)];
            let is_named = matches!(callee.kind, NodeKind::Name | NodeKind::Member);
            node.decl = callee.decl.filter(|&it| is_named && self.ast[it].kind.is_function());
        }
        if node.kind.is_expression() {
            self.expression(cursor, &mut node);
        }
        let id = NodeId(self.ast.nodes.len());
        if let (NodeKind::Declaration, Some(decl)) = (node.kind, node.decl) {
            let ty = &self.ast[self.ast[decl].ty];
            if self.ast[decl].kind == DeclKind::Variable
                && ty.is_const
                && self.can_fold(self.ast[decl].ty)
            {
                node.value = api.integer(cursor);
            }
            let named_at = self.token_at((api.getCursorLocation)(cursor));
            let decl = &mut self.ast.decls[decl.0];
            self.redeclarations.extend(named_at.zip(decl.at).filter(|(here, first)| here != first));
            node.ty = decl.ty;
            decl.nodes.push(id);
            if (api.isCursorDefinition)(cursor) != 0 {
                decl.definition = Some(id);
            }
        }
        self.ast.nodes.push(node);
        id
    }

    /// Of a capture such as `&r = x`, libclang visits only the operands of the initializer. The
    /// capture's declaration takes their place.
    fn children(&self, cursor: CXCursor) -> Vec<CXCursor> {
        let mut children = self.api.children(cursor);
        if cursor.kind != CXCursor_LambdaExpr {
            return children;
        }
        let own = self.tokens(cursor);
        for index in (0..children.len()).rev() {
            let variable = (self.api.getCursorReferenced)(children[index]);
            let declared = self.token_at((self.api.getCursorLocation)(variable));
            if children[index].kind == CXCursor_VariableRef
                && declared.is_some_and(|at| own.contains(&at))
            {
                children[index] = variable;
                let tokens = self.tokens(variable);
                let rest = children.split_off(index + 1).into_iter();
                children.extend(rest.filter(|&it| !tokens.contains(&self.tokens(it).start)));
            }
        }
        children
    }

    fn expression(&mut self, cursor: CXCursor, node: &mut Node) {
        let only_child = node.children.first().filter(|_| node.children.len() == 1);
        let only_child = only_child.map(|&child| &self.ast[child]);
        if node.kind == NodeKind::OtherExpression
            && cursor.kind == CXCursor_UnexposedExpr
            && only_child
                .is_some_and(|child| child.tokens == node.tokens && child.kind.is_expression())
        {
            node.kind = NodeKind::Implicit;
        }
        // In an instantiation, the name of a template parameter holds the argument.
        let is_parameter = |decl: DeclId| self.ast[decl].kind == DeclKind::ValueParameter;
        if node.kind == NodeKind::Name
            && node.decl.is_none_or(is_parameter)
            && only_child.is_some_and(|child| child.kind.is_expression())
        {
            (node.kind, node.decl) = (NodeKind::Literal, None);
            node.children.clear();
        }
        if cursor.kind == CXCursor_SizeOfPackExpr {
            node.children.clear();
        }
        node.ty = self.expression_type(cursor, node);
        let is_suffix = |it: DeclId| self.ast[it].name.starts_with("operator\"\"");
        if node.kind == NodeKind::Call && node.decl.is_some_and(is_suffix) {
            node.real = self.api.real(cursor).filter(|it| it.is_finite() && it.is_sign_positive());
            node.real = node.real.filter(|_| matches!(self.ast[node.ty].shape, Shape::Real { .. }));
        }
        if self.can_fold(node.ty) && self.may_be_constant(node) {
            node.value = self.api.integer(cursor);
        }
        node.other_value = match (node.kind, &self.ast[node.ty].shape) {
            (NodeKind::OtherExpression, Shape::Bool) => {
                self.api.integer(cursor).map(Constant::Integer)
            }
            (NodeKind::Name, Shape::Real { .. }) if self.may_be_constant(node) => {
                self.api.real(cursor).filter(|it| !it.is_nan()).map(Constant::Real)
            }
            _ => None,
        };
    }

    /// libclang reports the type of an array parameter, and of what is computed from one, as the
    /// array that was written rather than the pointer that it is.
    fn expression_type(&mut self, cursor: CXCursor, node: &Node) -> TypeId {
        let ty = self.ty((self.api.getCursorType)(cursor));
        match (node.kind, node.decl, &node.children[..]) {
            (NodeKind::Name, Some(decl), _) if self.ast[decl].kind == DeclKind::Parameter => {
                self.ast.referent(self.ast[decl].ty)
            }
            (NodeKind::Parentheses, _, &[inner]) => self.ast[inner].ty,
            (
                NodeKind::Implicit
                | NodeKind::Binary(_)
                | NodeKind::Assign(_)
                | NodeKind::Conditional
                | NodeKind::Unary(Unary::Step { .. }),
                ..,
            ) => self.decayed(ty),
            _ => ty,
        }
    }

    /// libclang hands out at most 64 bits of a value.
    fn can_fold(&self, ty: TypeId) -> bool {
        let shape = &self.ast[ty].shape;
        shape.is_integer() && !matches!(shape, Shape::Integer { bytes: 16, .. })
    }

    /// Clang folds past side effects, so only expressions that can have none are put to it.
    fn may_be_constant(&self, node: &Node) -> bool {
        let ast = &self.ast;
        let constant = |&child: &NodeId| {
            let child = &ast[child];
            child.value.is_some() || matches!(child.kind, NodeKind::Literal | NodeKind::Mention)
        };
        match node.kind {
            NodeKind::Literal | NodeKind::Character => true,
            NodeKind::Sizeof => !node.children.iter().any(|&child| {
                matches!(ast.shape(child), Shape::Array(_, Length::Variable) | Shape::Unknown)
            }),
            NodeKind::Name => node.decl.is_some_and(|decl| {
                let decl = &ast[decl];
                // An instance of a variable template is of no known kind.
                decl.kind == DeclKind::Enumerator
                    || (matches!(decl.kind, DeclKind::Variable | DeclKind::Other)
                        && ast[decl.ty].is_const)
            }),
            NodeKind::Member | NodeKind::Call | NodeKind::Subscript if self.is_cxx => {
                node.children.iter().all(|&it| self.is_fixed(it, MAX_FIXED_DEPTH))
            }
            NodeKind::Parentheses
            | NodeKind::Implicit
            | NodeKind::Cast
            | NodeKind::Conditional
            | NodeKind::Binary(_)
            | NodeKind::Unary(Unary::Not | Unary::Arithmetic) => node.children.iter().all(constant),
            _ => false,
        }
    }

    /// Whether an expression names only functions, `const` objects and objects with no state.
    fn is_fixed(&self, id: NodeId, depth: usize) -> bool {
        let (ast, node) = (&self.ast, &self.ast[id]);
        let is_empty = |ty| ast.layout(ty).is_some_and(|it| it.size == 1 && it.fields.is_empty());
        match (node.kind, node.decl) {
            _ if node.value.is_some() => true,
            (NodeKind::Mention, _) => true,
            (NodeKind::Name, Some(decl)) => {
                ast[decl].kind.is_function()
                    || is_empty(node.ty)
                    || (ast[decl].kind == DeclKind::Variable && ast[ast[decl].ty].is_const)
            }
            (
                NodeKind::Member | NodeKind::Implicit | NodeKind::Parentheses | NodeKind::Subscript,
                _,
            ) => depth > 0 && node.children.iter().all(|&it| self.is_fixed(it, depth - 1)),
            _ => false,
        }
    }

    fn tokens(&self, cursor: CXCursor) -> Tokens {
        let extent = (self.api.getCursorExtent)(cursor);
        let start = self.token_at((self.api.getRangeStart)(extent));
        let end = self.offset((self.api.getRangeEnd)(extent));
        match start.zip(end) {
            Some((start, end)) => start..self.offsets.partition_point(|&at| at < end).max(start),
            None => 0..0,
        }
    }

    fn kind(&self, cursor: CXCursor) -> NodeKind {
        use NodeKind::*;
        match cursor.kind {
            CXCursor_CompoundStmt => Compound,
            CXCursor_DeclStmt => Declarations,
            CXCursor_IfStmt => If,
            CXCursor_ForStmt => For,
            CXCursor_CXXForRangeStmt => RangeFor,
            CXCursor_WhileStmt => While,
            CXCursor_DoStmt => Do,
            CXCursor_SwitchStmt => Switch,
            CXCursor_CaseStmt => Case,
            CXCursor_DefaultStmt => Default,
            CXCursor_LabelStmt => Label,
            CXCursor_GotoStmt => Goto,
            CXCursor_BreakStmt => Break,
            CXCursor_ContinueStmt => Continue,
            CXCursor_ReturnStmt => Return,
            CXCursor_NullStmt => Null,
            CXCursor_DeclRefExpr => Name,
            CXCursor_MemberRefExpr => Member,
            CXCursor_CXXThisExpr => This,
            CXCursor_IntegerLiteral | CXCursor_FloatingLiteral | CXCursor_CXXBoolLiteralExpr => {
                Literal
            }
            CXCursor_CharacterLiteral => Character,
            CXCursor_StringLiteral => String,
            CXCursor_ImaginaryLiteral => Imaginary,
            CXCursor_ParenExpr => Parentheses,
            CXCursor_CStyleCastExpr
            | CXCursor_CXXStaticCastExpr
            | CXCursor_CXXReinterpretCastExpr
            | CXCursor_CXXConstCastExpr
            | CXCursor_CXXFunctionalCastExpr => Cast,
            CXCursor_UnaryOperator => Unary(unary((self.api.getCursorUnaryOperatorKind)(cursor))),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => {
                binary((self.api.getCursorBinaryOperatorKind)(cursor))
            }
            CXCursor_ConditionalOperator => Conditional,
            CXCursor_ArraySubscriptExpr => Subscript,
            CXCursor_CallExpr => Call,
            CXCursor_UnaryExpr | CXCursor_SizeOfPackExpr => Sizeof,
            CXCursor_InitListExpr => Braces,
            CXCursor_CompoundLiteralExpr => CompoundLiteral,
            CXCursor_LambdaExpr => Lambda,
            CXCursor_StmtExpr => StatementExpression,
            CXCursor_CXXBaseSpecifier => Mention,
            CXCursor_CXXThrowExpr | CXCursor_CXXTryStmt => HostOnly("exceptions"),
            CXCursor_CXXNewExpr => New,
            CXCursor_CXXDeleteExpr => Delete,
            CXCursor_CXXTypeidExpr | CXCursor_CXXDynamicCastExpr => HostOnly("run-time types"),
            CXCursor_AsmStmt | CXCursor_MSAsmStmt => HostOnly("the host's assembly code"),
            CXCursor_IndirectGotoStmt | CXCursor_AddrLabelExpr => HostOnly("a computed `goto`"),
            CXCursor_GenericSelectionExpr => HostOnly("`_Generic`"),
            kind if (self.api.isDeclaration)(kind) != 0 => Declaration,
            kind if (self.api.isReference)(kind) != 0 => Mention,
            kind if (self.api.isExpression)(kind) != 0 => OtherExpression,
            kind if (self.api.isStatement)(kind) != 0 => OtherStatement,
            _ => Other,
        }
    }
}

fn unary(kind: i32) -> Unary {
    match kind {
        CXUnaryOperator_PostInc => Unary::Step { by: 1, prefix: false },
        CXUnaryOperator_PostDec => Unary::Step { by: -1, prefix: false },
        CXUnaryOperator_PreInc => Unary::Step { by: 1, prefix: true },
        CXUnaryOperator_PreDec => Unary::Step { by: -1, prefix: true },
        CXUnaryOperator_AddrOf => Unary::Address,
        CXUnaryOperator_Deref => Unary::Dereference,
        CXUnaryOperator_LNot => Unary::Not,
        CXUnaryOperator_Real | CXUnaryOperator_Imag => Unary::Part,
        CXUnaryOperator_Extension => Unary::Extension,
        _ => Unary::Arithmetic,
    }
}

fn binary(kind: i32) -> NodeKind {
    let from = |table: &[Binary], first| table.get(usize::try_from(kind - first).ok()?).copied();
    match (kind, from(COMPOUND, CXBinaryOperator_MulAssign)) {
        (CXBinaryOperator_Assign, _) => NodeKind::Assign(None),
        (CXBinaryOperator_Comma, _) => NodeKind::Binary(Binary::Comma),
        (_, Some(operator)) => NodeKind::Assign(Some(operator)),
        _ => NodeKind::Binary(from(BINARY, CXBinaryOperator_Mul).unwrap_or(Binary::Other)),
    }
}
