//! The first statements of program units, derived types, interfaces and enumerations, and the
//! statements that stand only inside those.

use rex_ir::SourceForm;

use super::{Context, Form};
use crate::ast::{
    Attribute, Binding, DerivedType, Heading, Interface, Name, Prefix, SpecKind, UnitKind,
};
use crate::syntax::cursor::{Cursor, Failure, Parse};

const PREFIXES: &[(&str, Prefix)] = &[
    ("elemental", Prefix::Elemental),
    ("impure", Prefix::Impure),
    ("module", Prefix::Module),
    ("non_recursive", Prefix::NonRecursive),
    ("pure", Prefix::Pure),
    ("recursive", Prefix::Recursive),
    // A simple procedure is pure.
    ("simple", Prefix::Pure),
];

impl Cursor<'_> {
    /// The first statement of a program unit or subprogram.
    pub(super) fn heading(&mut self, context: Context) -> Option<Form> {
        let start = self.at;
        let kind = if context == Context::Subprograms && self.keyword("module procedure") {
            UnitKind::ModuleProcedure
        } else if context == Context::File && self.keyword("module") {
            UnitKind::Module
        } else if self.keyword("program") {
            UnitKind::Program
        } else if self.keyword("block data") {
            UnitKind::BlockData
        } else if self.keyword("submodule") {
            self.parenthesised(Self::submodule).ok()?
        } else {
            self.at = start;
            return self.subprogram(context);
        };
        let name = self.name().ok();
        let is_whole = name.is_some() || kind == UnitKind::BlockData;
        self.recover(|this| if is_whole { Ok(()) } else { this.fail("a name") }, ());
        Some(Form::Unit(kind, name, Box::default()))
    }

    fn submodule(&mut self) -> Parse<UnitKind> {
        let ancestor = self.name()?;
        Ok(UnitKind::Submodule { ancestor, parent: self.after_byte(b':', Self::name)? })
    }

    fn subprogram(&mut self, context: Context) -> Option<Form> {
        let (mut heading, mut foreign) = (Heading::default(), None);
        // Without blanks, `real functionx(n)` declares an array wherever it could.
        let may_be_typed = context != Context::Body;
        let kind = loop {
            let start = self.here();
            if let Some(prefix) = self.one_of(PREFIXES) {
                if prefix == Prefix::Pure
                    || (prefix == Prefix::Elemental && heading.purity.is_none())
                {
                    heading.purity = Some(self.span_from(start));
                }
                heading.prefixes.push(prefix);
            } else if self.keyword("attributes (") {
                // CUDA Fortran. Its subprograms keep their place, and are not understood.
                foreign = Some(Failure::Expected { what: "a standard prefix", at: self.at - 1 });
                self.at = self.after_group(self.at - 1);
            } else if self.keyword("subroutine") {
                break UnitKind::Subroutine;
            } else if self.keyword("function") {
                break UnitKind::Function;
            } else if heading.ty.is_none() && may_be_typed {
                heading.ty = Some(self.declared_type().ok()??);
            } else {
                return None;
            }
        };
        let could_declare = heading.ty.is_some() && context == Context::File;
        let name = self.name().ok()?;
        if could_declare && self.form == SourceForm::Fixed {
            heading = self.heading_suffix(heading).ok().filter(|_| self.is_done())?;
        } else {
            heading = self.recover(|this| this.heading_suffix(heading), Heading::default());
        }
        self.fault = self.fault.or(foreign);
        Some(Form::Unit(kind, Some(name), Box::new(heading)))
    }

    /// The dummy arguments, `result` and `bind` after a subprogram's name.
    pub(super) fn heading_suffix(&mut self, mut heading: Heading) -> Parse<Heading> {
        let dummy = |this: &mut Self| {
            let start = this.here();
            if this.eat(b'*') { Ok(Name::new("*", this.span_from(start))) } else { this.name() }
        };
        heading.dummies = self.at_byte(b'(', |this| this.tuple(dummy))?.unwrap_or_default();
        loop {
            if self.keyword("result") {
                heading.result = Some(self.parenthesised(Self::name)?);
            } else if self.keyword("bind") {
                heading.bind = Some(self.binding_label()?);
            } else {
                return Ok(heading);
            }
        }
    }

    /// The start of a derived type, interface or enumeration, or a statement of its own kind.
    pub(super) fn definition(&mut self, context: Context) -> Option<Form> {
        let inner = match context {
            Context::Bindings => self.bindings().transpose().map(|all| all.map(Form::Bindings)),
            Context::Interface if self.keyword("module procedure") || self.keyword("procedure") => {
                Some(self.names().map(Form::Procedures))
            }
            Context::Enum if self.keyword("enumerator") => {
                self.eat_token("::");
                Some(self.list(Self::entity).map(Form::Enumerators))
            }
            _ => None,
        };
        if let Some(inner) = inner {
            let form = inner.and_then(|form| self.done().map(|()| form));
            return Some(
                form.unwrap_or_else(|why| Form::Spec(SpecKind::Other(self.unparsed(why)))),
            );
        }
        if self.keyword("type") {
            (self.peek() != b'(').then(|| self.derived_type())?
        } else if let Some(is_abstract) =
            self.one_of(&[("interface", false), ("abstract interface", true)])
        {
            let generic = self.recover(|this| this.trailing(Self::generic_name), None);
            Some(Form::Interface(Interface { generic, is_abstract, ..Interface::default() }))
        } else if self.keyword("enum ,") {
            Some(Form::Enum)
        } else {
            (self.keyword("sequence") && self.is_done()).then_some(Form::Sequence)
        }
    }

    /// `[::] name, ...`.
    pub(super) fn names(&mut self) -> Parse<Vec<Name>> {
        self.eat_token("::");
        self.list(Self::name)
    }

    /// `None` for the `type *, x` of some old compilers, which prints.
    fn derived_type(&mut self) -> Option<Form> {
        if !matches!(self.peek(), b',' | b':') && self.name_end(self.here()).is_none() {
            return None;
        }
        let rest = |this: &mut Self| {
            let attributes = this.attributes()?;
            let name = this.name()?;
            let parameters = this.at_byte(b'(', |this| this.tuple(Self::name))?;
            Ok(DerivedType::new(name, attributes, parameters.unwrap_or_default()))
        };
        let nameless = DerivedType::new(Name::new("", self.span_from(0)), Vec::new(), Vec::new());
        Some(Form::Type(Box::new(self.recover(rest, nameless))))
    }

    fn bindings(&mut self) -> Parse<Option<Vec<Binding>>> {
        Ok(Some(if self.keyword("procedure") {
            let interface = self.at_byte(b'(', |this| this.parenthesised(Self::name))?;
            let attributes = self.attributes()?;
            self.list(|this| this.specific(interface.as_ref(), &attributes))?
        } else if self.keyword("generic") {
            let (name, specifics) = self.generic_statement()?;
            vec![Binding::Generic { name, specifics }]
        } else if self.keyword("final") {
            self.names()?.into_iter().map(Binding::Final).collect()
        } else {
            return Ok(None);
        }))
    }

    fn specific(&mut self, interface: Option<&Name>, attributes: &[Attribute]) -> Parse<Binding> {
        let name = self.name()?;
        let target = self.when(|this| this.eat_token("=>"), Self::name)?;
        let procedure = target.unwrap_or_else(|| interface.unwrap_or(&name).clone());
        Ok(Binding::Specific { name, procedure, attributes: attributes.to_vec() })
    }
}
