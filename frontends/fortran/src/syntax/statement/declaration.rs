//! Type declarations, attributes and entities.

use crate::ast::{
    Attribute, DataValue, Declaration, Dimension, Entity, Expr, Initializer, Intent, Name,
    TypeKind, TypeSpec, Upper,
};
use crate::syntax::cursor::{Cursor, Parse};

type Rule = fn(&mut Cursor) -> Parse<Attribute>;

/// The attributes that have a statement of their own, of the form `attribute [::] entities`.
const STATEMENT_ATTRIBUTES: &[(&str, Rule)] = &[
    ("intent", |this| this.parenthesised(Cursor::intent).map(Attribute::Intent)),
    ("allocatable", |_| Ok(Attribute::Allocatable)),
    ("asynchronous", |_| Ok(Attribute::Asynchronous)),
    ("bind", |this| this.binding_label().map(Attribute::Bind)),
    ("codimension", |this| {
        this.at_byte(b'[', Cursor::cosubscripts).map(|_| Attribute::Codimension)
    }),
    ("contiguous", |_| Ok(Attribute::Contiguous)),
    ("dimension", |this| {
        Ok(Attribute::Dimension(this.at_byte(b'(', Cursor::dimensions)?.unwrap_or_default()))
    }),
    ("external", |_| Ok(Attribute::External)),
    ("intrinsic", |_| Ok(Attribute::Intrinsic)),
    ("optional", |_| Ok(Attribute::Optional)),
    ("pointer", |_| Ok(Attribute::Pointer)),
    ("protected", |_| Ok(Attribute::Protected)),
    ("save", |_| Ok(Attribute::Save)),
    ("target", |_| Ok(Attribute::Target)),
    ("value", |_| Ok(Attribute::Value)),
    ("volatile", |_| Ok(Attribute::Volatile)),
];

const OTHER_ATTRIBUTES: &[(&str, Rule)] = &[
    ("parameter", |_| Ok(Attribute::Parameter)),
    ("private", |_| Ok(Attribute::Private)),
    ("public", |_| Ok(Attribute::Public)),
    ("abstract", |_| Ok(Attribute::Abstract)),
    ("deferred", |_| Ok(Attribute::Deferred)),
    ("extends", |this| this.parenthesised(Cursor::name).map(Attribute::Extends)),
    ("kind", |_| Ok(Attribute::TypeParameter)),
    ("len", |_| Ok(Attribute::TypeParameter)),
    ("nopass", |_| Ok(Attribute::NoPass)),
    ("non_overridable", |_| Ok(Attribute::NonOverridable)),
    ("pass", |this| {
        this.at_byte(b'(', |this| this.parenthesised(Cursor::name)).map(Attribute::Pass)
    }),
];

impl Cursor<'_> {
    /// A type or procedure declaration, if one is next.
    pub(super) fn declaration(&mut self) -> Parse<Option<Declaration>> {
        let start = self.here();
        let ty = if self.keyword("procedure") {
            let kind = TypeKind::Procedure(self.parenthesised(Self::procedure_interface)?);
            TypeSpec { kind, span: self.span_from(start) }
        } else {
            let Some(ty) = self.declared_type()? else { return Ok(None) };
            ty
        };
        // Fortran 77 allows `character*5, a`.
        let has_colons = self.bytes[self.at..].windows(2).any(|pair| pair == b"::");
        if !has_colons {
            self.eat(b',');
        }
        let attributes = self.attributes()?;
        Ok(Some(Declaration { ty, attributes, entities: self.list(Self::entity)? }))
    }

    fn procedure_interface(&mut self) -> Parse<Option<Name>> {
        let start = self.at;
        if self.peek() == b')' || (self.declared_type()?.is_some() && self.peek() == b')') {
            return Ok(None);
        }
        self.at = start;
        self.name().map(Some)
    }

    /// `[, attribute]... [::]`.
    pub(super) fn attributes(&mut self) -> Parse<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.eat(b',') {
            let rule = self.one_of(STATEMENT_ATTRIBUTES).or_else(|| self.one_of(OTHER_ATTRIBUTES));
            let Some(rule) = rule else { return self.fail("an attribute") };
            attributes.push(rule(self)?);
        }
        self.eat_token("::");
        Ok(attributes)
    }

    /// The attribute that starts an attribute statement, if one is next.
    pub(super) fn statement_attribute(&mut self) -> Parse<Option<Attribute>> {
        self.one_of(STATEMENT_ATTRIBUTES).map(|rule| rule(self)).transpose()
    }

    fn intent(&mut self) -> Parse<Intent> {
        let intents = [("in out", Intent::InOut), ("in", Intent::In), ("out", Intent::Out)];
        self.one_of(&intents).map_or_else(|| self.fail("`in`, `out` or `inout`"), Ok)
    }

    /// What follows `bind`.
    pub(super) fn binding_label(&mut self) -> Parse<Option<Expr>> {
        self.parenthesised(|this| {
            if !this.keyword("c") {
                return this.fail("`c`");
            }
            this.when(|this| this.keyword(", name ="), Self::expr)
        })
    }

    /// A name with its bounds, where `/` does not start its values.
    pub(super) fn shaped_entity(&mut self) -> Parse<Entity> {
        let mut entity = Entity::from(self.name()?);
        entity.dimensions = self.at_byte(b'(', Self::dimensions)?;
        entity.coarray = self.at_byte(b'[', Self::cosubscripts)?.is_some();
        Ok(entity)
    }

    pub(super) fn entity(&mut self) -> Parse<Entity> {
        let mut entity = self.shaped_entity()?;
        entity.length = self.star_length()?;
        entity.initializer = if self.eat_token("=>") {
            Some(Initializer::Pointer(self.expr()?))
        } else if self.eat(b'=') {
            Some(Initializer::Value(self.expr()?))
        } else {
            self.at_byte(b'/', Self::data_values)?.map(Initializer::Data)
        };
        Ok(entity)
    }

    fn dimensions(&mut self) -> Parse<Vec<Dimension>> {
        self.parenthesised(|this| this.list(Self::dimension))
    }

    fn dimension(&mut self) -> Parse<Dimension> {
        if self.eat_token("..") {
            return Ok(Dimension { lower: None, upper: Upper::AssumedRank });
        }
        let first = self.bound()?;
        if !self.eat(b':') {
            let missing = first == Upper::Colon;
            return if missing {
                self.fail("a bound")
            } else {
                Ok(Dimension { lower: None, upper: first })
            };
        }
        let lower = match first {
            Upper::Value(lower) => Some(lower),
            Upper::Colon => None,
            Upper::Star | Upper::AssumedRank => return self.fail("a lower bound"),
        };
        Ok(Dimension { lower, upper: self.bound()? })
    }

    /// `Upper::Colon` where the bound is left out.
    fn bound(&mut self) -> Parse<Upper> {
        match self.peek() {
            b':' | b',' | b')' => Ok(Upper::Colon),
            _ if self.eat(b'*') => Ok(Upper::Star),
            _ => self.expr().map(Upper::Value),
        }
    }

    /// `/ value, repeat*value /`.
    pub(super) fn data_values(&mut self) -> Parse<Vec<DataValue>> {
        self.expect(b'/')?;
        let values = self.list(|this| {
            let first = this.signed_primary()?;
            Ok(match this.after_byte(b'*', Self::signed_primary)? {
                Some(value) => DataValue { repeat: Some(first), value },
                None => DataValue { repeat: None, value: first },
            })
        })?;
        self.expect(b'/').map(|()| values)
    }
}
