//! Specification statements.

use crate::ast::{
    Attribute, CommonBlock, DataSet, Entity, GenericName, ImplicitRule, Interface, Name, SpecKind,
    Use, UseItem,
};
use crate::syntax::cursor::{Cursor, Parse};

type Rule = fn(&mut Cursor) -> Parse<SpecKind>;

const RULES: &[(&str, Rule)] = &[
    ("use", |this| this.use_statement().map(SpecKind::Use)),
    ("implicit none", |this| this.implicit_none()),
    ("implicit", |this| this.list(Cursor::implicit_rule).map(SpecKind::Implicit)),
    ("import", |this| this.import()),
    ("parameter", |this| {
        let entities = this.parenthesised(|this| this.list(Cursor::entity))?;
        Ok(SpecKind::Attribute { attribute: Attribute::Parameter, entities })
    }),
    ("public", |this| this.access(true)),
    ("private", |this| this.access(false)),
    ("common", |this| this.groups(Cursor::common_block).map(SpecKind::Common)),
    ("namelist", |this| this.groups(Cursor::namelist_group).map(SpecKind::Namelist)),
    ("data", |this| this.groups(Cursor::data_set).map(SpecKind::Data)),
    ("equivalence", |this| {
        this.list(|this| this.tuple(Cursor::designator)).map(SpecKind::Equivalence)
    }),
    ("pointer (", |this| this.cray_pointers()),
    ("generic", |this| {
        let (name, procedures) = this.generic_statement()?;
        Ok(SpecKind::Interface(Interface {
            generic: Some(name),
            procedures,
            ..Interface::default()
        }))
    }),
];

impl Cursor<'_> {
    /// `None` if the text starts like no specification statement.
    pub(super) fn specification(&mut self) -> Parse<Option<SpecKind>> {
        if let Some(declaration) = self.declaration()? {
            return Ok(Some(SpecKind::Declaration(declaration)));
        }
        if let Some(rule) = self.one_of(RULES) {
            return rule(self).map(Some);
        }
        let Some(attribute) = self.statement_attribute()? else { return Ok(None) };
        self.eat_token("::");
        let entities = self.rest_list(Self::entity_or_block)?;
        Ok(Some(SpecKind::Attribute { attribute, entities }))
    }

    fn entity_or_block(&mut self) -> Parse<Entity> {
        match self.at_byte(b'/', Self::slashed_name)?.flatten() {
            Some(block) => Ok(Name::new(&format!("/{block}/"), block.span).into()),
            None => self.shaped_entity(),
        }
    }

    /// `/name/` or `//`.
    fn slashed_name(&mut self) -> Parse<Option<Name>> {
        self.expect(b'/')?;
        let name = self.name().ok();
        self.expect(b'/').map(|()| name)
    }

    fn use_statement(&mut self) -> Parse<Use> {
        let intrinsic = self.one_of(&[(", intrinsic", true), (", non_intrinsic", false)]);
        self.eat_token("::");
        let module = self.name()?;
        let only = self.keyword(", only :");
        if !only && !self.is_done() {
            self.expect(b',')?;
        }
        Ok(Use { module, intrinsic, only, items: self.rest_list(Self::use_item)? })
    }

    fn use_item(&mut self) -> Parse<UseItem> {
        let local = self.generic_name()?;
        let remote = self.when(|this| this.eat_token("=>"), Self::generic_name)?;
        Ok(UseItem { remote: remote.unwrap_or_else(|| local.clone()), local })
    }

    pub(super) fn generic_name(&mut self) -> Parse<GenericName> {
        let name = self.name()?;
        if self.peek() != b'(' {
            return Ok(GenericName::Name(name));
        }
        self.parenthesised(|this| match (name.key.as_str(), this.operator()) {
            ("operator", Some((operator, end))) => {
                this.at = end;
                Ok(GenericName::Operator(operator))
            }
            ("assignment", _) => this.expect(b'=').map(|()| GenericName::Assignment),
            ("read" | "write", _) => {
                Ok(GenericName::InputOutput(format!("{}({})", name.key, this.name()?.key)))
            }
            _ => this.fail("an operator"),
        })
    }

    /// What follows `generic`.
    pub(super) fn generic_statement(&mut self) -> Parse<(GenericName, Vec<Name>)> {
        self.attributes()?;
        let name = self.generic_name()?;
        if self.eat_token("=>") { Ok((name, self.list(Self::name)?)) } else { self.fail("`=>`") }
    }

    /// `implicit none (external)` alone leaves implicit typing on.
    fn implicit_none(&mut self) -> Parse<SpecKind> {
        let what = self.at_byte(b'(', |this| this.tuple(Self::name))?.unwrap_or_default();
        let types = what.is_empty() || what.iter().any(|name| name.key == "type");
        Ok(if types { SpecKind::ImplicitNone } else { SpecKind::Implicit(Vec::new()) })
    }

    fn implicit_rule(&mut self) -> Parse<ImplicitRule> {
        // Of `real (a-h)` and `real (8) (a-h)`, only the second has a kind.
        let open = (self.at..self.bytes.len()).find(|&at| self.bytes[at] == b'(');
        let selector = open.is_some_and(|at| self.byte(self.solid(self.after_group(at))) == b'(');
        let Some(ty) = self.type_with(selector)? else { return self.fail("a type") };
        let letters = self.tuple(|this| {
            let first = this.letter()?;
            Ok((first, this.after_byte(b'-', Self::letter)?.unwrap_or(first)))
        })?;
        Ok(ImplicitRule { ty, letters })
    }

    fn letter(&mut self) -> Parse<u8> {
        let letter = self.peek();
        if letter.is_ascii_alphabetic() && self.eat(letter) {
            return Ok(letter.to_ascii_lowercase());
        }
        self.fail("a letter")
    }

    /// `import, none` and `import, only` only hide names that valid code then does not use.
    fn import(&mut self) -> Parse<SpecKind> {
        self.one_of(&[(", only :", ()), (", none", ()), (", all", ()), ("::", ())]);
        self.rest_list(Self::name).map(SpecKind::Import)
    }

    fn access(&mut self, public: bool) -> Parse<SpecKind> {
        self.eat_token("::");
        Ok(SpecKind::Access { public, names: self.rest_list(Self::generic_name)? })
    }

    /// The rest of the statement, as groups between which a comma is optional.
    fn groups<T>(&mut self, group: fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut groups = vec![group(self)?];
        while !self.is_done() {
            self.eat(b',');
            groups.push(group(self)?);
        }
        Ok(groups)
    }

    /// A list that ends with the statement or at the next `/`.
    fn members<T>(&mut self, member: fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut members = vec![member(self)?];
        while self.eat(b',') && self.peek() != b'/' {
            members.push(member(self)?);
        }
        if self.peek() == b'/' { Ok(members) } else { self.done().map(|()| members) }
    }

    fn common_block(&mut self) -> Parse<CommonBlock> {
        let name = self.at_byte(b'/', Self::slashed_name)?.flatten();
        Ok(CommonBlock { name, entities: self.members(Self::shaped_entity)? })
    }

    fn namelist_group(&mut self) -> Parse<(Name, Vec<Name>)> {
        let Some(name) = self.slashed_name()? else { return self.fail("a group's name") };
        Ok((name, self.members(Self::name)?))
    }

    fn data_set(&mut self) -> Parse<DataSet> {
        let objects = self.list(Self::signed_primary)?;
        Ok(DataSet { objects, values: self.data_values()? })
    }

    fn cray_pointers(&mut self) -> Parse<SpecKind> {
        // The keyword took the first parenthesis.
        self.at -= 1;
        let pair = |this: &mut Self| {
            let address = this.name()?;
            this.expect(b',')?;
            Ok((address, this.shaped_entity()?))
        };
        self.list(|this| this.parenthesised(pair)).map(SpecKind::CrayPointer)
    }
}
