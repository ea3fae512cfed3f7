//! Expressions, by precedence climbing.

use super::cursor::{Cursor, Parse};
use super::literal::is_quote;
use crate::ast::{
    Argument, ArgumentValue, DoControl, Expr, ExprKind, Name, Operator, Triplet, TypeSpec,
};

/// How tightly operators bind, from the weakest (Fortran 2018, table 10.1).
mod level {
    pub const DEFINED: u8 = 1;
    pub const EQUIVALENCE: u8 = 2;
    pub const OR: u8 = 3;
    pub const AND: u8 = 4;
    pub const NOT: u8 = 5;
    pub const RELATION: u8 = 6;
    pub const CONCATENATION: u8 = 7;
    pub const SUM: u8 = 8;
    pub const PRODUCT: u8 = 9;
    pub const POWER: u8 = 10;
    pub const PRIMARY: u8 = 11;
}

fn binary_level(operator: &Operator) -> Option<u8> {
    use Operator::*;
    Some(match operator {
        Power => level::POWER,
        Multiply | Divide => level::PRODUCT,
        Add | Subtract => level::SUM,
        Concatenate => level::CONCATENATION,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => level::RELATION,
        And => level::AND,
        Or => level::OR,
        Equivalent | NotEquivalent => level::EQUIVALENCE,
        Defined(_) => level::DEFINED,
        Not => return None,
    })
}

fn dotted_operator(word: String) -> Option<Operator> {
    Some(match word.as_str() {
        "eq" => Operator::Equal,
        "ne" => Operator::NotEqual,
        "lt" => Operator::Less,
        "le" => Operator::LessEqual,
        "gt" => Operator::Greater,
        "ge" => Operator::GreaterEqual,
        "not" => Operator::Not,
        "and" => Operator::And,
        "or" => Operator::Or,
        "eqv" => Operator::Equivalent,
        "neqv" | "xor" => Operator::NotEquivalent,
        "true" | "false" => return None,
        _ => Operator::Defined(word),
    })
}

impl Cursor<'_> {
    pub fn expr(&mut self) -> Parse<Expr> {
        self.operation(level::DEFINED)
    }

    /// An operand with an optional sign, where `*` and `/` are punctuation, as in `data`.
    pub fn signed_primary(&mut self) -> Parse<Expr> {
        self.operation(level::PRIMARY)
    }

    /// The operator that is next, and the offset after it.
    pub fn operator(&self) -> Option<(Operator, usize)> {
        let at = self.here();
        let (operator, length) = match (self.byte(at), self.byte(at + 1)) {
            (b'*', b'*') => (Operator::Power, 2),
            (b'*', _) => (Operator::Multiply, 1),
            (b'/', b'/') => (Operator::Concatenate, 2),
            (b'/', b'=') => (Operator::NotEqual, 2),
            (b'/', _) => (Operator::Divide, 1),
            (b'+', _) => (Operator::Add, 1),
            (b'-', _) => (Operator::Subtract, 1),
            (b'=', b'=') => (Operator::Equal, 2),
            (b'<', b'=') => (Operator::LessEqual, 2),
            (b'<', _) => (Operator::Less, 1),
            (b'>', b'=') => (Operator::GreaterEqual, 2),
            (b'>', _) => (Operator::Greater, 1),
            (b'.', _) => {
                let (word, end) = self.dotted(at)?;
                return Some((dotted_operator(word)?, end));
            }
            _ => return None,
        };
        Some((operator, at + length))
    }

    /// An expression whose binary operators bind at least as tightly as `weakest`.
    fn operation(&mut self, weakest: u8) -> Parse<Expr> {
        let siblings = std::mem::take(&mut self.height);
        let value = self.nested(|this| this.chain(weakest));
        self.height = self.height.max(siblings);
        value
    }

    fn chain(&mut self, weakest: u8) -> Parse<Expr> {
        let mut left = self.unary(weakest)?;
        while let Some((operator, end)) = self.operator() {
            let Some(level) = binary_level(&operator).filter(|&level| level >= weakest) else {
                break;
            };
            let closes_constructor =
                operator == Operator::Divide && self.byte(self.solid(end)) == b')';
            if closes_constructor {
                break;
            }
            self.at = end;
            let right = self.operation(if level == level::POWER { level } else { level + 1 })?;
            self.grow()?;
            let span = left.span.to(right.span);
            let kind = ExprKind::Binary { operator, left: Box::new(left), right: Box::new(right) };
            left = Expr::new(kind, span);
        }
        Ok(left)
    }

    /// A sign may follow another operator, as in gfortran: `a**-b*c` is `(a**(-b))*c`.
    fn unary(&mut self, weakest: u8) -> Parse<Expr> {
        let start = self.here();
        let Some((operator, end)) = self.operator() else { return self.primary() };
        let level = match operator {
            Operator::Add | Operator::Subtract => weakest.max(level::PRODUCT),
            Operator::Not => level::NOT,
            Operator::Defined(_) => level::PRIMARY,
            _ => return self.fail("an operand"),
        };
        self.at = end;
        let operand = Box::new(self.operation(level)?);
        self.grow()?;
        Ok(Expr::new(ExprKind::Unary { operator, operand }, self.span_from(start)))
    }

    fn primary(&mut self) -> Parse<Expr> {
        let start = self.here();
        let kind = match self.byte(start) {
            b'0'..=b'9' => self.number()?,
            b'.' if self.byte(start + 1).is_ascii_digit() => self.number()?,
            b'.' => self.logical()?,
            b'\'' | b'"' => self.string()?,
            b'(' if self.eat_token("(/") => self.constructor(b"/)")?,
            b'[' if self.eat(b'[') => self.constructor(b"]")?,
            b'(' => self.parenthesised(Self::group)?,
            b'%' => return self.argument_function(),
            byte if byte.is_ascii_alphabetic() => {
                let name = self.name()?;
                if !is_quote(self.byte(self.at)) {
                    return self.selectors(name.into(), start);
                }
                self.prefixed_string(&name)?
            }
            _ => return self.fail("an operand"),
        };
        self.grow()?;
        let has_substrings = matches!(kind, ExprKind::Character { .. });
        let value = Expr::new(kind, self.span_from(start));
        if has_substrings { self.selectors(value, start) } else { Ok(value) }
    }

    fn logical(&mut self) -> Parse<ExprKind> {
        let Some((word, end)) = self.dotted(self.here()) else { return self.fail("an operand") };
        self.at = end;
        Ok(ExprKind::Logical { value: word == "true", kind: self.kind_suffix()? })
    }

    /// `%val(x)` and its kin.
    fn argument_function(&mut self) -> Parse<Expr> {
        let start = self.here();
        self.expect(b'%')?;
        let name = Name::new(&format!("%{}", self.name()?), self.span_from(start));
        self.selectors(name.into(), start)
    }

    /// A variable, or what looks like one.
    pub fn designator(&mut self) -> Parse<Expr> {
        let start = self.here();
        let name = self.name()?;
        self.height = 0;
        self.selectors(name.into(), start)
    }

    /// The subscripts, arguments and components after `value`.
    fn selectors(&mut self, mut value: Expr, start: usize) -> Parse<Expr> {
        loop {
            let kind = match self.peek() {
                b'(' => ExprKind::Apply { arguments: self.arguments()?, base: Box::new(value) },
                b'%' if self.eat(b'%') => {
                    ExprKind::Member { name: self.name()?, base: Box::new(value) }
                }
                b'[' => {
                    ExprKind::Coindex { arguments: self.cosubscripts()?, base: Box::new(value) }
                }
                _ => return Ok(value),
            };
            self.grow()?;
            value = Expr::new(kind, self.span_from(start));
        }
    }

    pub fn cosubscripts(&mut self) -> Parse<Vec<Argument>> {
        self.eat(b'[');
        let arguments = self.list(Self::argument)?;
        self.expect(b']').map(|()| arguments)
    }

    pub fn arguments(&mut self) -> Parse<Vec<Argument>> {
        self.tuple(Self::argument)
    }

    pub fn argument(&mut self) -> Parse<Argument> {
        let start = self.here();
        let keyword = self.name_before("=");
        let value = if self.eat(b'*') || self.eat(b'&') {
            self.digits().map_or(ArgumentValue::Star, ArgumentValue::Label)
        } else if self.eat(b':') {
            self.triplet(None)?
        } else {
            let value = self.expr()?;
            if self.eat(b':') { self.triplet(Some(value))? } else { ArgumentValue::Expr(value) }
        };
        Ok(Argument { keyword, value, span: self.span_from(start) })
    }

    /// What follows the first colon. A last cobound is `*`.
    fn triplet(&mut self, lower: Option<Expr>) -> Parse<ArgumentValue> {
        let has_upper = !self.eat(b'*') && !matches!(self.peek(), b':' | b',' | b')' | b']');
        let upper = self.when(|_| has_upper, Self::expr)?;
        let stride = self.after_byte(b':', Self::expr)?;
        Ok(ArgumentValue::Range(Box::new(Triplet { lower, upper, stride })))
    }

    /// The inside of parentheses: an expression, a complex literal or an implied `do`.
    fn group(&mut self) -> Parse<ExprKind> {
        let mut items = vec![self.expr()?];
        while self.eat(b',') {
            if let Some(variable) = self.name_before("=") {
                let control = Box::new(self.do_control(variable, b',')?);
                return Ok(ExprKind::ImpliedDo { items, control });
            }
            items.push(self.expr()?);
        }
        let mut parts = items.into_iter().map(Box::new);
        match (parts.next(), parts.next(), parts.next()) {
            (Some(inner), None, _) => Ok(ExprKind::Paren(inner)),
            (Some(real), Some(imaginary), None) => Ok(ExprKind::Complex(real, imaginary)),
            _ => self.fail("the control of an implied `do`"),
        }
    }

    /// The bounds and step after `variable =`.
    pub fn do_control(&mut self, variable: Name, separator: u8) -> Parse<DoControl> {
        let first = self.expr()?;
        self.expect(separator)?;
        let last = self.expr()?;
        Ok(DoControl { variable, first, last, step: self.after_byte(separator, Self::expr)? })
    }

    fn constructor(&mut self, close: &[u8]) -> Parse<ExprKind> {
        let ty = self.leading_type()?.map(Box::new);
        let items = self.when(|this| this.peek() != close[0], |this| this.list(Self::expr))?;
        close.iter().try_for_each(|&byte| self.expect(byte))?;
        Ok(ExprKind::Constructor { ty, items: items.unwrap_or_default() })
    }

    /// The `type ::` that may start a constructor, an `allocate` list or a concurrent header.
    pub fn leading_type(&mut self) -> Parse<Option<TypeSpec>> {
        let mut at = self.here();
        while !matches!(self.byte(at), 0 | b':' | b',' | b')' | b']' | b'/' | b'=') {
            at = self.after_group(at);
        }
        if !self.bytes[at..].starts_with(b"::") {
            return Ok(None);
        }
        let ty = self.bare_type()?;
        if self.eat_token("::") { Ok(Some(ty)) } else { self.fail("`::`") }
    }
}
