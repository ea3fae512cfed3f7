//! Executable statements that hold no block.

use crate::ast::{Argument, ArgumentValue, Branch, ExprKind, OtherKind, Stmt, StmtKind};
use crate::syntax::cursor::{Cursor, Parse};

type Rule = fn(&mut Cursor) -> Parse<StmtKind>;

const RULES: &[(&str, Rule)] = &[
    ("call", |this| this.call()),
    ("if", |this| this.if_statement()),
    ("continue", |_| Ok(StmtKind::Continue)),
    ("return", |this| this.trailing(Cursor::expr).map(StmtKind::Return)),
    ("go to", |this| this.goto()),
    ("exit", |this| this.trailing(Cursor::name).map(StmtKind::Exit)),
    ("cycle", |this| this.trailing(Cursor::name).map(StmtKind::Cycle)),
    ("write", |this| this.write()),
    ("print", |this| this.print()),
    ("stop", |this| this.stop(false)),
    ("error stop", |this| this.stop(true)),
    ("allocate", |this| this.allocate()),
    ("deallocate", |this| this.arguments().map(StmtKind::Deallocate)),
    ("nullify", |this| this.arguments().map(StmtKind::Nullify)),
    ("where", |this| this.guarded().map(StmtKind::Where)),
    ("forall", |this| this.forall_statement()),
    ("entry", |this| this.entry()),
];

/// Statements that are only classified.
const OTHERS: &[(&str, (OtherKind, &str))] = &[
    ("read", (OtherKind::FileIo, "a `read`")),
    ("open", (OtherKind::FileIo, "an `open`")),
    ("close", (OtherKind::FileIo, "a `close`")),
    ("inquire", (OtherKind::FileIo, "an `inquire`")),
    ("rewind", (OtherKind::FileIo, "a `rewind`")),
    ("backspace", (OtherKind::FileIo, "a `backspace`")),
    ("end file", (OtherKind::FileIo, "an `endfile`")),
    ("flush", (OtherKind::Flush, "a `flush`")),
    ("wait", (OtherKind::FileIo, "a `wait`")),
    ("sync all", (OtherKind::Coarray, "a `sync all`")),
    ("sync images", (OtherKind::Coarray, "a `sync images`")),
    ("sync memory", (OtherKind::Coarray, "a `sync memory`")),
    ("sync team", (OtherKind::Coarray, "a `sync team`")),
    ("lock", (OtherKind::Coarray, "a `lock`")),
    ("unlock", (OtherKind::Coarray, "an `unlock`")),
    ("event post", (OtherKind::Coarray, "an `event post`")),
    ("event wait", (OtherKind::Coarray, "an `event wait`")),
    ("notify wait", (OtherKind::Coarray, "a `notify wait`")),
    ("form team", (OtherKind::Coarray, "a `form team`")),
    ("fail image", (OtherKind::Coarray, "a `fail image`")),
    ("pause", (OtherKind::Legacy, "a `pause`")),
    ("assign", (OtherKind::Legacy, "an `assign`")),
];

impl Cursor<'_> {
    /// `None` if the text starts like no executable statement.
    pub fn action(&mut self) -> Parse<Option<StmtKind>> {
        if self.is_assignment() {
            return self.assignment().map(Some);
        }
        if let Some(rule) = self.one_of(RULES) {
            return rule(self).map(Some);
        }
        Ok(self.one_of(OTHERS).map(|(kind, name)| self.classified(kind, name)))
    }

    fn classified(&mut self, kind: OtherKind, name: &str) -> StmtKind {
        let mut other = self.other(kind, format!("{name} statement"));
        if kind == OtherKind::Flush && other.names.iter().any(|it| it == "iostat") {
            other.kind = OtherKind::FileIo;
        }
        // In fixed form, no blank parts it from the keyword.
        other.names.extend(self.name().ok().map(|operand| operand.key));
        while !self.is_done() {
            let starts_item = matches!(self.peek(), b',' | b'(');
            self.at = self.here() + 1;
            if starts_item && ["err =", "end =", "eor ="].iter().any(|it| self.keyword(it)) {
                other.exits.extend(self.digits().ok());
            }
        }
        StmtKind::Other(other)
    }

    pub fn assignment(&mut self) -> Parse<StmtKind> {
        let target = self.designator()?;
        if self.eat_token("=>") {
            return Ok(StmtKind::PointTo { pointer: target, target: self.expr()? });
        }
        self.expect(b'=')?;
        Ok(StmtKind::Assign { target, value: self.expr()? })
    }

    /// What follows `call`.
    pub fn call(&mut self) -> Parse<StmtKind> {
        let callee = self.designator()?;
        Ok(match callee.kind {
            ExprKind::Apply { base, arguments } => StmtKind::Call { procedure: *base, arguments },
            _ => StmtKind::Call { procedure: callee, arguments: Vec::new() },
        })
    }

    fn if_statement(&mut self) -> Parse<StmtKind> {
        if !self.byte(self.solid(self.after_group(self.here()))).is_ascii_digit() {
            return self.guarded().map(StmtKind::If);
        }
        let value = self.parenthesised(Self::expr)?;
        let labels = self.list(Self::digits)?.try_into().or_else(|_| self.fail("three labels"))?;
        Ok(StmtKind::ArithmeticIf { value, labels })
    }

    /// `(condition) statement`.
    fn guarded(&mut self) -> Parse<Vec<Branch>> {
        let condition = Some(self.parenthesised(Self::expr)?);
        Ok(vec![Branch { condition, body: self.inner_action()? }])
    }

    fn inner_action(&mut self) -> Parse<Vec<Stmt>> {
        let start = self.here();
        let Some(kind) = self.nested(Self::action)? else { return self.fail("a statement") };
        Ok(vec![Stmt::new(kind, self.span_from(start))])
    }

    fn forall_statement(&mut self) -> Parse<StmtKind> {
        let header = Box::new(self.concurrent_header()?);
        Ok(StmtKind::Forall { header, body: self.inner_action()? })
    }

    fn goto(&mut self) -> Parse<StmtKind> {
        if self.name_end(self.here()).is_some() {
            return Ok(self.classified(OtherKind::Legacy, "an assigned `go to`"));
        }
        if self.peek() != b'(' {
            return self.digits().map(StmtKind::Goto);
        }
        let labels = self.tuple(Self::digits)?;
        self.eat(b',');
        Ok(StmtKind::ComputedGoto { labels, selector: self.expr()? })
    }

    fn write(&mut self) -> Parse<StmtKind> {
        let control = self.arguments()?;
        self.output(control)
    }

    fn print(&mut self) -> Parse<StmtKind> {
        let format = self.argument()?;
        let unit = Argument { keyword: None, value: ArgumentValue::Star, span: format.span };
        self.output(vec![unit, format])
    }

    fn output(&mut self, control: Vec<Argument>) -> Parse<StmtKind> {
        self.eat(b',');
        Ok(StmtKind::Write { control, items: self.rest_list(Self::expr)? })
    }

    fn stop(&mut self, error: bool) -> Parse<StmtKind> {
        let code = self.when(|this| !matches!(this.peek(), 0 | b','), Self::expr)?;
        if self.keyword(", quiet =") {
            return Ok(self.classified(OtherKind::HostOnly, "a quiet `stop`"));
        }
        Ok(StmtKind::Stop { code, error })
    }

    fn allocate(&mut self) -> Parse<StmtKind> {
        self.parenthesised(|this| {
            let ty = this.leading_type()?;
            Ok(StmtKind::Allocate { ty, arguments: this.list(Self::argument)? })
        })
    }

    fn entry(&mut self) -> Parse<StmtKind> {
        let name = self.name()?;
        Ok(StmtKind::Entry { name, dummies: self.heading_suffix(Default::default())?.dummies })
    }
}
