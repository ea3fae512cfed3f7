//! Type specifiers.

use super::cursor::{Cursor, Parse};
use crate::ast::{Kind, Length, TypeKind, TypeSpec};

/// The intrinsic types that take a kind and no length.
type Numeric = fn(Kind) -> TypeKind;

const NUMERIC: [(&str, Numeric); 4] = [
    ("integer", TypeKind::Integer),
    ("real", TypeKind::Real),
    ("complex", TypeKind::Complex),
    ("logical", TypeKind::Logical),
];

impl Cursor<'_> {
    /// The type that starts a declaration, if one is next.
    pub fn declared_type(&mut self) -> Parse<Option<TypeSpec>> {
        self.type_with(true)
    }

    /// The same where a parenthesis after an intrinsic type may belong to something else.
    pub fn type_with(&mut self, selector: bool) -> Parse<Option<TypeSpec>> {
        let start = self.here();
        let kind = match self.one_of(&[("type (", false), ("class (", true)]) {
            Some(class) => {
                let kind = self.wrapped_type(class)?;
                self.expect(b')').map(|()| Some(kind))?
            }
            None => self.intrinsic_type(selector)?,
        };
        Ok(kind.map(|kind| TypeSpec { kind, span: self.span_from(start) }))
    }

    fn wrapped_type(&mut self, class: bool) -> Parse<TypeKind> {
        if self.eat(b'*') {
            return Ok(if class { TypeKind::Unlimited } else { TypeKind::Assumed });
        }
        self.named_type(class)
    }

    /// An intrinsic type, or a derived type without `type(...)` around it.
    pub fn bare_type(&mut self) -> Parse<TypeSpec> {
        self.guard_type(false)
    }

    pub fn guard_type(&mut self, class: bool) -> Parse<TypeSpec> {
        let start = self.here();
        let kind = self.named_type(class)?;
        Ok(TypeSpec { kind, span: self.span_from(start) })
    }

    fn named_type(&mut self, class: bool) -> Parse<TypeKind> {
        let start = self.at;
        // A derived type may be called `real8` or `byte`.
        let is_byte = self.keyword("byte");
        self.at = start;
        if !is_byte
            && let Some(kind) = self.intrinsic_type(true)?
            && matches!(self.peek(), 0 | b')' | b':' | b',')
        {
            return Ok(kind);
        }
        self.at = start;
        let name = self.name()?;
        let parameters = self.at_byte(b'(', Self::arguments)?.unwrap_or_default();
        Ok(TypeKind::Derived { name, parameters, class })
    }

    fn intrinsic_type(&mut self, selector: bool) -> Parse<Option<TypeKind>> {
        Ok(Some(if let Some(numeric) = self.one_of(&NUMERIC) {
            numeric(self.kind_selector(selector)?)
        } else if self.keyword("character") {
            self.character_selector(selector)?
        } else if self.keyword("double precision") {
            TypeKind::DoublePrecision
        } else if self.keyword("double complex") {
            TypeKind::DoubleComplex
        } else if self.keyword("byte") {
            TypeKind::Integer(Kind::Bytes(1))
        } else {
            return Ok(None);
        }))
    }

    fn kind_selector(&mut self, selector: bool) -> Parse<Kind> {
        if self.eat(b'*') {
            return self.digits().map(Kind::Bytes);
        }
        if !selector || self.peek() != b'(' {
            return Ok(Kind::Default);
        }
        self.parenthesised(|this| {
            this.keyword("kind =");
            Ok(Kind::Value(Box::new(this.expr()?)))
        })
    }

    fn character_selector(&mut self, selector: bool) -> Parse<TypeKind> {
        let (mut length, mut kind) = (self.star_length()?, Kind::Default);
        if length.is_none() && selector && self.peek() == b'(' {
            self.tuple(|this| {
                if this.keyword("kind =") || (!this.keyword("len =") && length.is_some()) {
                    kind = Kind::Value(Box::new(this.expr()?));
                } else {
                    length = Some(this.length()?);
                }
                Ok(())
            })?;
        }
        Ok(TypeKind::Character { length, kind })
    }

    /// `*10` or `*(n)`.
    pub fn star_length(&mut self) -> Parse<Option<Length>> {
        self.after_byte(b'*', |this| match this.peek() {
            b'(' => this.parenthesised(Self::length),
            _ => Ok(Length::Value(Box::new(this.plain_integer()?))),
        })
    }

    fn length(&mut self) -> Parse<Length> {
        if self.eat(b'*') {
            Ok(Length::Assumed)
        } else if self.eat(b':') {
            Ok(Length::Deferred)
        } else {
            Ok(Length::Value(Box::new(self.expr()?)))
        }
    }
}
