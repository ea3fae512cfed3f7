//! One statement at a time, before any are put together into blocks.

mod action;
mod construct;
mod declaration;
mod heading;
mod specification;

use super::cursor::{Cursor, Failure, Parse};
use crate::ast::{
    Argument, Binding, DerivedType, Entity, Expr, GuardKind, Heading, Interface, Label, Name,
    Other, SpecKind, StmtKind, UnitKind,
};

#[derive(Debug)]
pub enum Form {
    Spec(SpecKind),
    Action(StmtKind),
    Format(Vec<u8>),
    /// The first statement of a construct, with empty blocks, and the label that ends a `do`.
    Open(StmtKind, Option<Label>),
    Divide(Divider),
    End(Block),
    Unit(UnitKind, Option<Name>, Box<Heading>),
    Contains,
    Type(Box<DerivedType>),
    Sequence,
    Bindings(Vec<Binding>),
    Interface(Interface),
    Procedures(Vec<Name>),
    Enum,
    Enumerators(Vec<Entity>),
    /// It does not parse, and could be either a specification or executable.
    Unknown(Other),
}

/// A statement that starts another block of the same construct.
#[derive(Debug)]
pub enum Divider {
    Else(Option<Expr>),
    ElseWhere(Option<Expr>),
    Case(Vec<Argument>),
    Guard(GuardKind),
}

/// What an `end` statement can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Unit,
    Type,
    Interface,
    Enum,
    If,
    Where,
    Select,
    Do,
    Forall,
    Scope,
    Associate,
    ImageControl,
}

/// Where a statement stands. Without blanks, that can decide what it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// Between program units.
    File,
    /// After the `contains` of a program unit.
    Subprograms,
    Interface,
    /// After the `contains` of a derived type.
    Bindings,
    Enum,
    Body,
}

impl Divider {
    pub fn block(&self) -> Block {
        match self {
            Divider::Else(_) => Block::If,
            Divider::ElseWhere(_) => Block::Where,
            Divider::Case(_) | Divider::Guard(_) => Block::Select,
        }
    }
}

impl Block {
    pub fn name(self) -> &'static str {
        match self {
            Block::Unit => "a program unit",
            Block::Type => "a derived type",
            Block::Interface => "an interface block",
            Block::Enum => "an enumeration",
            Block::If => "an `if` construct",
            Block::Where => "a `where` construct",
            Block::Select => "a `select` construct",
            Block::Do => "a `do` construct",
            Block::Forall => "a `forall` construct",
            Block::Scope => "a `block` construct",
            Block::Associate => "an `associate` construct",
            Block::ImageControl => "a coarray construct",
        }
    }
}

impl Cursor<'_> {
    /// Parses the whole statement, and gives it with its construct name.
    pub fn statement(&mut self, context: Context) -> (Form, Option<Name>) {
        let name = self.name_before(":");
        (self.form(context), name)
    }

    fn form(&mut self, context: Context) -> Form {
        let start = self.at;
        let is_assignment =
            !matches!(context, Context::Bindings | Context::Enum) && self.is_assignment();
        if !is_assignment {
            for rule in [Self::construct, Self::heading, Self::definition] {
                if let Some(form) = rule(self, context) {
                    return form;
                }
                self.at = start;
            }
            match self.complete(Self::specification) {
                Ok(None) => self.at = start,
                Ok(Some(spec)) => return Form::Spec(spec),
                Err(failure) => return Form::Spec(SpecKind::Other(self.unparsed(failure))),
            }
        }
        match self.complete(Self::action) {
            Ok(Some(action)) => Form::Action(action),
            Err(failure) => Form::Action(StmtKind::Other(self.unparsed(failure))),
            Ok(None) => Form::Unknown(self.unparsed(self.not_a_statement(start))),
        }
    }

    fn not_a_statement(&self, at: usize) -> Failure {
        Failure::Expected { what: "a statement", at: self.solid(at) }
    }

    /// Runs a rule that, if it applies, must take the rest of the statement.
    fn complete<T>(&mut self, rule: fn(&mut Self) -> Parse<Option<T>>) -> Parse<Option<T>> {
        rule(self)?.map(|value| self.done().map(|()| value)).transpose()
    }

    /// Whether the rest is `variable = ...` with no comma outside parentheses. That comma is all
    /// that tells `do10i=1,5` from `do10i=1.5`.
    pub fn is_assignment(&self) -> bool {
        let Some(mut at) = self.name_end(self.here()) else { return false };
        loop {
            at = self.solid(at);
            at = match self.byte(at) {
                b'(' | b'[' => self.after_group(at),
                b'%' => self.name_end(self.solid(at + 1)).unwrap_or(self.bytes.len()),
                b'=' => break,
                _ => return false,
            };
        }
        while at < self.bytes.len() && self.bytes[at] != b',' {
            at = self.after_group(at);
        }
        at == self.bytes.len()
    }
}
