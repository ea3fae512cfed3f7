//! The statements that open, divide and close executable constructs.

use rex_ir::directives;

use super::{Block, Context, Divider, Form};
use crate::ast::{
    Argument, Branch, Concurrent, Do, DoKind, Expr, ExprKind, GuardKind, Locality, Name, Operator,
    StmtKind, TypeSpec,
};
use crate::reader::text::decode;
use crate::syntax::cursor::{Cursor, Parse};

/// Gives `None` for another statement that starts with the same word.
type Rule = fn(&mut Cursor) -> Option<Form>;

/// Each keyword comes before any that is its prefix.
const RULES: &[(&str, Rule)] = &[
    ("if", |this| this.if_then()),
    ("else if", |this| this.else_if()),
    ("else where", |this| Some(this.else_where())),
    ("else", |this| Some(this.divider(|_| Ok(Divider::Else(None)), Divider::Else(None)))),
    ("double precision", |_| None),
    ("double complex", |_| None),
    ("do concurrent (", |this| Some(this.reread_do())),
    ("do while (", |this| Some(this.reread_do())),
    ("do", |this| Some(this.do_statement())),
    ("select case", |this| Some(this.select_case())),
    ("select type", |this| Some(this.select_type())),
    ("select rank", |this| Some(this.select_type())),
    ("case default", |this| Some(this.case(|_| Ok(Vec::new())))),
    ("case", |this| Some(this.case(|this| this.parenthesised(|this| this.list(Cursor::argument))))),
    ("type is (", |this| Some(this.type_guard(false))),
    ("class is (", |this| Some(this.type_guard(true))),
    ("class default", |this| Some(this.guard(|_| Ok(GuardKind::Default)))),
    ("rank default", |this| Some(this.guard(|_| Ok(GuardKind::Default)))),
    ("rank", |this| Some(this.rank_guard())),
    ("where", |this| this.where_construct()),
    ("forall", |this| this.forall_construct()),
    ("block", |this| this.is_done().then(|| open(empty_block()))),
    ("associate", |this| Some(this.associate())),
    ("critical", |this| Some(this.image_control())),
    ("change team", |this| Some(this.image_control())),
    ("contains", |this| this.is_done().then_some(Form::Contains)),
    ("format", |this| this.format()),
];

const ENDS: &[(&str, Block)] = &[
    ("end if", Block::If),
    ("end do", Block::Do),
    ("end select", Block::Select),
    ("end where", Block::Where),
    ("end forall", Block::Forall),
    ("end associate", Block::Associate),
    ("end critical", Block::ImageControl),
    ("end team", Block::ImageControl),
    ("end block data", Block::Unit),
    ("end block", Block::Scope),
    ("end subroutine", Block::Unit),
    ("end function", Block::Unit),
    ("end procedure", Block::Unit),
    ("end program", Block::Unit),
    ("end module", Block::Unit),
    ("end submodule", Block::Unit),
    ("end type", Block::Type),
    ("end interface", Block::Interface),
    ("end enum", Block::Enum),
];

const REDUCTION_NAMES: &[(&str, directives::Operator)] = &[
    ("max", directives::Operator::Max),
    ("min", directives::Operator::Min),
    ("iand", directives::Operator::BitAnd),
    ("ior", directives::Operator::BitOr),
    ("ieor", directives::Operator::BitXor),
];

fn open(kind: StmtKind) -> Form {
    Form::Open(kind, None)
}

fn empty_block() -> StmtKind {
    StmtKind::Block { specification: Vec::new(), body: Vec::new() }
}

fn first_branch(condition: Expr) -> Vec<Branch> {
    vec![Branch { condition: Some(condition), body: Vec::new() }]
}

impl Cursor<'_> {
    pub(super) fn construct(&mut self, _: Context) -> Option<Form> {
        // The host compiler checks the name after an `end`, and nothing here depends on it.
        if let Some(block) = self.one_of(ENDS) {
            return Some(Form::End(block));
        }
        if self.keyword("end") {
            return self.is_done().then_some(Form::End(Block::Unit));
        }
        self.one_of(RULES)?(self)
    }

    /// Stands in for an expression that does not parse.
    fn no_value(&self) -> Expr {
        Expr::new(ExprKind::Logical { value: false, kind: None }, self.span_from(0))
    }

    /// Whether parentheses are next, with nothing after them.
    fn ends_with_group(&self) -> bool {
        self.peek() == b'(' && self.after_group(self.here()) == self.bytes.len()
    }

    /// `(expression)`, which is the rest of the statement.
    fn last_operand(&mut self) -> Expr {
        self.recover(|this| this.parenthesised(Self::expr), self.no_value())
    }

    fn condition_then(&mut self) -> Parse<Expr> {
        let condition = self.parenthesised(Self::expr)?;
        if self.keyword("then") { Ok(condition) } else { self.fail("`then`") }
    }

    fn if_then(&mut self) -> Option<Form> {
        let tail = self.bytes[self.here()..].rsplit(|&byte| byte == b')').next()?;
        tail.trim_ascii().eq_ignore_ascii_case(b"then").then(|| {
            open(StmtKind::If(first_branch(self.recover(Self::condition_then, self.no_value()))))
        })
    }

    fn else_if(&mut self) -> Option<Form> {
        // Otherwise it is an `else` whose construct's name starts with `if`.
        if self.peek() != b'(' {
            return Some(Form::Divide(Divider::Else(None)));
        }
        let rest = |this: &mut Self| Ok(Divider::Else(Some(this.condition_then()?)));
        Some(self.divider(rest, Divider::Else(Some(self.no_value()))))
    }

    fn else_where(&mut self) -> Form {
        let mask = |this: &mut Self| this.parenthesised(Self::expr);
        self.divider(
            |this| this.at_byte(b'(', mask).map(Divider::ElseWhere),
            Divider::ElseWhere(None),
        )
    }

    /// The rest of a statement that divides a construct, and then the construct's name.
    fn divider(
        &mut self,
        rest: impl FnOnce(&mut Self) -> Parse<Divider>,
        stand_in: Divider,
    ) -> Form {
        let named = |this: &mut Self| {
            let divider = rest(this)?;
            this.trailing(Self::name).map(|_| divider)
        };
        Form::Divide(self.recover(named, stand_in))
    }

    fn case(&mut self, values: fn(&mut Self) -> Parse<Vec<Argument>>) -> Form {
        self.divider(|this| values(this).map(Divider::Case), Divider::Case(Vec::new()))
    }

    fn guard(&mut self, kind: impl FnOnce(&mut Self) -> Parse<GuardKind>) -> Form {
        self.divider(|this| kind(this).map(Divider::Guard), Divider::Guard(GuardKind::Default))
    }

    fn type_guard(&mut self, class: bool) -> Form {
        self.guard(|this| {
            let ty = this.guard_type(class)?;
            this.expect(b')').map(|()| GuardKind::Type(ty))
        })
    }

    fn rank_guard(&mut self) -> Form {
        let rank = |this: &mut Self| this.when(|this| !this.eat(b'*'), Self::expr);
        self.guard(|this| this.parenthesised(rank).map(GuardKind::Rank))
    }

    fn select_case(&mut self) -> Form {
        open(StmtKind::SelectCase { selector: self.last_operand(), cases: Vec::new() })
    }

    fn select_type(&mut self) -> Form {
        let inside = |this: &mut Self| Ok((this.name_before("=>"), this.expr()?));
        let (name, selector) =
            self.recover(|this| this.parenthesised(inside), (None, self.no_value()));
        open(StmtKind::SelectType { name, selector, guards: Vec::new() })
    }

    fn where_construct(&mut self) -> Option<Form> {
        self.ends_with_group().then(|| open(StmtKind::Where(first_branch(self.last_operand()))))
    }

    fn forall_construct(&mut self) -> Option<Form> {
        self.ends_with_group().then(|| {
            let header = Box::new(self.recover(Self::concurrent_header, Concurrent::default()));
            open(StmtKind::Forall { header, body: Vec::new() })
        })
    }

    fn associate(&mut self) -> Form {
        let association = |this: &mut Self| match this.name_before("=>") {
            Some(name) => Ok((name, this.expr()?)),
            None => this.fail("`name =>`"),
        };
        let associations = self.recover(|this| this.tuple(association), Vec::new());
        open(StmtKind::Associate { associations, body: Vec::new() })
    }

    fn image_control(&mut self) -> Form {
        open(StmtKind::ImageControl { body: Vec::new() })
    }

    fn format(&mut self) -> Option<Form> {
        (self.peek() == b'(').then(|| Form::Format(self.bytes[self.here()..].to_vec()))
    }

    /// `do` may run into the word after it even in free form, as in `dowhile (...)`.
    fn reread_do(&mut self) -> Form {
        self.at = 0;
        self.name_before(":");
        self.at = self.here() + "do".len();
        self.do_statement()
    }

    fn do_statement(&mut self) -> Form {
        let label = self.digits().ok();
        self.eat(b',');
        let mut plain = String::new();
        let kind = self.recover(|this| this.do_kind(&mut plain), DoKind::Forever);
        let each = Do { kind, body: Vec::new(), finish: None, whole: None, lines: None, plain };
        Form::Open(StmtKind::Do(Box::new(each)), label)
    }

    fn do_kind(&mut self, plain: &mut String) -> Parse<DoKind> {
        if let Some(variable) = self.name_before("=") {
            self.do_control(variable, b',').map(DoKind::Counted)
        } else if self.keyword("while") {
            self.parenthesised(Self::expr).map(DoKind::While)
        } else if self.keyword("concurrent") {
            self.expect(b'(')?;
            let (open, ty) = (self.at, self.leading_type()?);
            let start = self.at;
            let mut header = self.concurrent_controls(ty)?;
            *plain = decode(&[&self.bytes[..open], &self.bytes[start..self.at]].concat());
            while !self.is_done() {
                header.locality.push(self.locality()?);
            }
            Ok(DoKind::Concurrent(header))
        } else {
            Ok(DoKind::Forever)
        }
    }

    pub(super) fn concurrent_header(&mut self) -> Parse<Concurrent> {
        self.expect(b'(')?;
        let ty = self.leading_type()?;
        self.concurrent_controls(ty)
    }

    fn concurrent_controls(&mut self, ty: Option<TypeSpec>) -> Parse<Concurrent> {
        let mut header = Concurrent { ty, ..Concurrent::default() };
        while let Some(index) = self.name_before("=") {
            header.controls.push(self.do_control(index, b':')?);
            if !self.eat(b',') {
                return self.expect(b')').map(|()| header);
            }
        }
        if header.controls.is_empty() {
            return self.fail("an index and its bounds");
        }
        header.mask = Some(self.expr()?);
        self.expect(b')').map(|()| header)
    }

    fn locality(&mut self) -> Parse<Locality> {
        type Listed = fn(Vec<Name>) -> Locality;
        const LISTS: [(&str, Listed); 3] = [
            ("local_init", Locality::LocalInit),
            ("local", Locality::Local),
            ("shared", Locality::Shared),
        ];
        if let Some(listed) = self.one_of(&LISTS) {
            self.tuple(Self::name).map(listed)
        } else if self.keyword("default ( none )") {
            Ok(Locality::DefaultNone)
        } else if self.keyword("reduce") {
            self.parenthesised(|this| {
                let operator = this.reduction_operator()?;
                this.expect(b':')?;
                Ok(Locality::Reduce(operator, this.list(Self::name)?))
            })
        } else {
            self.fail("`local`, `local_init`, `shared`, `reduce` or `default(none)`")
        }
    }

    fn reduction_operator(&mut self) -> Parse<directives::Operator> {
        if let Some(operator) = self.one_of(REDUCTION_NAMES) {
            return Ok(operator);
        }
        let (operator, end) = match self.operator() {
            Some((Operator::Add, end)) => (directives::Operator::Add, end),
            Some((Operator::Multiply, end)) => (directives::Operator::Multiply, end),
            Some((Operator::And, end)) => (directives::Operator::And, end),
            Some((Operator::Or, end)) => (directives::Operator::Or, end),
            Some((Operator::Equivalent, end)) => (directives::Operator::Equivalent, end),
            Some((Operator::NotEquivalent, end)) => (directives::Operator::NotEquivalent, end),
            _ => return self.fail("a reduction operator"),
        };
        self.at = end;
        Ok(operator)
    }
}
