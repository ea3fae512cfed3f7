//! Derived types, interface blocks and enumerations.

use rex_ir::Span;

use super::unit::is_subprogram;
use super::{Item, TreeBuilder, invalid};
use crate::ast::{DerivedType, Interface, Other, SpecKind};
use crate::syntax::statement::{Block, Context, Form};

impl TreeBuilder<'_> {
    /// The next statement inside a definition, or `None` at its end. An `Err` is a statement
    /// that did not parse, or the reason why the definition is cut short.
    fn member(&mut self, block: Block, context: Context) -> Option<(Result<Form, Other>, Span)> {
        loop {
            if let None | Some(Form::End(_) | Form::Unit(..)) = self.peek_form(context)
                && !self.upcoming()?.is_directive()
            {
                return None;
            }
            let (item, statement) = self.take(context)?;
            let Item::Code(line) = item else {
                self.misplaced(item, statement, &format!("directly inside {}", block.name()));
                continue;
            };
            let form = match line.form {
                Form::Spec(SpecKind::Other(other)) | Form::Unknown(other) => Err(other),
                form => Ok(form),
            };
            return Some((form, statement.text.whole()));
        }
    }

    /// Takes the `end` of a definition, or says that it has none.
    fn unended(&mut self, block: Block, context: Context) -> Option<Other> {
        let missing = self.take_end(block, context).is_none();
        missing.then(|| invalid(format!("{} that has no `end`", block.name())))
    }

    pub(super) fn derived_type(&mut self, mut ty: Box<DerivedType>, span: Span) {
        let mut context = Context::Body;
        while let Some((form, span)) = self.member(Block::Type, context) {
            match form {
                Ok(Form::Spec(SpecKind::Declaration(each))) => ty.components.push(each),
                Ok(Form::Bindings(bindings)) => ty.bindings.extend(bindings),
                Ok(Form::Contains) => context = Context::Bindings,
                Ok(Form::Sequence) => ty.sequence = true,
                Ok(Form::Spec(SpecKind::Access { public, .. })) => {
                    ty.hides_components |= !public && context == Context::Body;
                }
                Ok(_) => ty.unparsed.push((span, out_of_place(Block::Type))),
                Err(other) => ty.unparsed.push((span, other)),
            }
        }
        ty.unparsed.extend(self.unended(Block::Type, context).map(|other| (span, other)));
        self.specify(SpecKind::Type(ty), span);
    }

    pub(super) fn interface(&mut self, mut interface: Interface, span: Span) {
        let context = Context::Interface;
        loop {
            while let Some((form, span)) = self.member(Block::Interface, context) {
                match form {
                    Ok(Form::Procedures(names)) => interface.procedures.extend(names),
                    Ok(_) => self.specify(SpecKind::Other(out_of_place(Block::Interface)), span),
                    Err(other) => self.specify(SpecKind::Other(other), span),
                }
            }
            let is_body = matches!(self.peek_form(context), Some(Form::Unit(kind, ..)) if is_subprogram(kind));
            let Some(first) = self.upcoming().filter(|_| is_body) else { break };
            interface.bodies.extend(self.unit(first, context));
        }
        self.finish_definition(Block::Interface, context, SpecKind::Interface(interface), span);
    }

    pub(super) fn enumeration(&mut self, span: Span) {
        let mut enumerators = Vec::new();
        let mut faults = Vec::new();
        while let Some((form, span)) = self.member(Block::Enum, Context::Enum) {
            match form {
                // The values after an enumerator that was not understood are not known.
                Ok(Form::Enumerators(more)) if faults.is_empty() => enumerators.extend(more),
                Ok(Form::Enumerators(more)) => {
                    let names = more.into_iter().map(|entity| entity.name.key).collect();
                    faults
                        .push((Other { names, ..invalid("an enumerator of unknown value") }, span));
                }
                Ok(_) => faults.push((out_of_place(Block::Enum), span)),
                Err(other) => faults.push((other, span)),
            }
        }
        self.finish_definition(Block::Enum, Context::Enum, SpecKind::Enum(enumerators), span);
        faults.into_iter().for_each(|(other, span)| self.specify(SpecKind::Other(other), span));
    }

    fn finish_definition(&mut self, block: Block, context: Context, kind: SpecKind, span: Span) {
        self.specify(kind, span);
        if let Some(other) = self.unended(block, context) {
            self.specify(SpecKind::Other(other), span);
        }
    }
}

fn out_of_place(block: Block) -> Other {
    invalid(format!("a statement that cannot stand in {}", block.name()))
}
