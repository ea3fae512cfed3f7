//! What an iteration does with its data. It folds all that it reads into `acc`, and writes from that.

use super::Case;
use super::call::Callee;
use crate::name::{Holding, Name, Type};

/// Values stay below this, and sums of them far from overflow.
const MODULUS: i64 = 997;

/// What iterations may do with a slot, so that they do not race.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Read,
    /// Each reads and writes an element of its own.
    Own {
        is_reversed: bool,
    },
    /// They run in order, and may do anything.
    Free,
    /// Each writes its own element, and reads the one that is this many iterations behind.
    Chain(i64),
    Atomic,
    /// Each draws a number from a scalar.
    Ticket,
    Reduced(&'static str),
    /// Each sets element 0 of a private copy, before it uses any.
    Scratch,
    /// The same, and the last one's value is kept.
    Last,
}

/// A slot as some code sees it.
#[derive(Clone)]
pub struct Access {
    pub slot: usize,
    pub role: Role,
    /// The record that the first name is a component of.
    pub owner: Option<Name>,
    pub names: Vec<Name>,
}

impl Access {
    /// It is mapped, and yet the threads work on copies of it.
    pub fn is_private(&self) -> bool {
        matches!(self.role, Role::Reduced(_) | Role::Last)
    }

    pub fn has_same_owner(&self, other: &Self) -> bool {
        self.owner
            .as_ref()
            .zip(other.owner.as_ref())
            .is_some_and(|(one, other)| one.text == other.text)
    }
}

impl Case {
    /// The statements of iteration `e`, after `acc` has been set. The first access takes the result.
    pub(super) fn iteration(&mut self, accesses: &[Access], e: &str) -> String {
        let (syntax, mut code) = (self.syntax, String::new());
        let (tickets, others): (Vec<_>, Vec<_>) =
            accesses.iter().partition(|it| it.role == Role::Ticket);
        for ticket in tickets {
            code += &self.visit(ticket, e, 2);
            let drawn = self.integer(&accesses[0].names[0], &syntax.remainder("acc", self.count()));
            code += &(self.atomic_update(&drawn, "1") + &syntax.assign("acc", e));
        }
        for access in others.iter().filter(|it| matches!(it.role, Role::Scratch | Role::Last)) {
            code += &syntax.assign(&self.integer(&access.names[0], "0"), "acc + 1");
        }
        let skipped = if others.len() > 1 && self.random.chance(65) { 1 } else { 0 };
        for access in &others[skipped..] {
            code += &self.visit(access, e, 2);
        }
        code + &self.write(&accesses[0], &self.random.pick(&accesses[0].names), e)
    }

    /// Reads and writes a slot, under new names and in procedures to at most this depth.
    pub(super) fn visit(&mut self, access: &Access, e: &str, depth: u32) -> String {
        let mut access = access.clone();
        let choice = if depth == 0 { 9 } else { self.random.between(0..=9) };
        let mut source = self.random.pick(&access.names);
        if choice < 4 && matches!(access.role, Role::Own { .. }) && self.random.chance(35) {
            source = self.syntax.element(&source, &self.element(access.role, e, true));
            access.names.extend((choice > 1).then(|| source.clone()));
        }
        match choice {
            0 | 1 => {
                let new = self.local_name("p");
                let alias = self.syntax.alias(&self.random, &source, new, false).unwrap();
                self.locals.extend(alias.locals);
                access.names.push(alias.name);
                alias.opening + &self.visit(&access, e, depth - 1) + &alias.closing
            }
            2 | 3 => {
                let mut arguments = self.pass_all(std::slice::from_mut(&mut access));
                arguments.push(self.syntax.value(e, "e"));
                self.outline(Callee::Iteration, arguments, |case| {
                    case.visit(&access, "e", depth - 1)
                })
            }
            _ => self.statements(&access, e),
        }
    }

    /// Neighbouring statements use different names, starting with the newest.
    fn statements(&self, access: &Access, e: &str) -> String {
        let pattern = match access.role {
            Role::Read => self.random.pick(&["r", "rr", "ra"]),
            Role::Atomic | Role::Reduced(_) => self.random.pick(&["w", "ww"]),
            Role::Ticket => "w",
            _ => self.random.pick(&["rwr", "rwr", "rwr", "wr", "rw", "w", "w", "war"]),
        };
        let mut names = [access.names.last().unwrap().clone(), self.random.pick(&access.names)];
        if pattern.len() > 1 && access.names.len() > 1 {
            names[1] = self.random.pick(&access.names[..access.names.len() - 1]);
            self.random.shuffle(&mut names);
        }
        let statement = |(at, action): (usize, char)| {
            let (name, other) = (&names[at % 2], &names[1 - at % 2]);
            match action {
                'r' => self.fold(&self.integer(name, &self.element(access.role, e, false))),
                'a' => {
                    let element = self.element(access.role, e, true);
                    let [one, other] = [name, other].map(|it| self.syntax.element(it, &element));
                    self.syntax
                        .same_address(&one, &other)
                        .map_or(String::new(), |it| self.fold(&it))
                }
                _ => {
                    let may_shift = access.role == Role::Free && self.random.chance(30);
                    let shift = self.syntax.shift(name, other).filter(|_| may_shift);
                    let is_renewed = name.ty == Type::Cell && self.random.chance(50);
                    match shift {
                        Some(shift) => shift,
                        None if is_renewed && access.role != Role::Atomic => self
                            .syntax
                            .renew(&self.syntax.element(name, &self.element(access.role, e, true))),
                        None => self.write(access, name, e),
                    }
                }
            }
        };
        pattern.chars().enumerate().map(statement).collect()
    }

    fn write(&self, access: &Access, name: &Name, e: &str) -> String {
        let to = self.integer(name, &self.element(access.role, e, true));
        match access.role {
            Role::Atomic => self.atomic_update(&to, "acc"),
            Role::Ticket => {
                let draw = self.syntax.assign("acc", &to) + &self.syntax.reduce("+", &to, "1");
                match self.uses_critical {
                    true => self.syntax.construct("critical", &[], &draw),
                    false => self.syntax.construct("atomic", &["capture".into()], &draw),
                }
            }
            Role::Reduced(operator) => self.syntax.reduce(operator, &to, "acc"),
            _ => {
                let old = if self.random.chance(60) { &to } else { "5" };
                self.syntax.assign(&to, &self.syntax.remainder(&format!("{old} + acc"), MODULUS))
            }
        }
    }

    fn atomic_update(&self, to: &str, value: &str) -> String {
        let update = self.syntax.reduce("+", to, value);
        if self.uses_critical {
            return self.syntax.construct("critical", &[], &update);
        }
        self.syntax.directive("atomic", &[]) + &update
    }

    pub(super) fn fold(&self, value: &str) -> String {
        self.syntax.assign("acc", &self.syntax.remainder(&format!("3 * acc + {value}"), MODULUS))
    }

    fn integer(&self, name: &Name, element: &str) -> String {
        self.syntax.integer(&self.syntax.element(name, element))
    }

    /// An element that iteration `e` may read, or write.
    fn element(&self, role: Role, e: &str, is_written: bool) -> String {
        let count = self.count();
        let behind =
            |distance| self.syntax.remainder(&format!("{e} + {}", count - distance), count);
        let reversed = format!("{} - ({e})", count - 1);
        match role {
            Role::Own { is_reversed: true } => reversed,
            Role::Chain(distance) if !is_written => behind(distance),
            Role::Own { .. } | Role::Chain(_) => e.into(),
            Role::Scratch | Role::Last if is_written || self.random.chance(50) => "0".into(),
            Role::Free if is_written => e.into(),
            Role::Free => self.random.pick(&[e.into(), behind(1)]),
            _ => self.random.pick(&[e.into(), e.into(), reversed, behind(1), "2".into()]),
        }
    }

    /// Gives accesses more names in host code, around what `write` returns.
    pub(super) fn with_aliases(
        &mut self,
        accesses: &mut [Access],
        may_alias: &[bool],
        write: impl FnOnce(&mut Self, &mut [Access]) -> String,
    ) -> String {
        let (mut opening, mut closing) = (String::new(), String::new());
        for (access, _) in accesses.iter_mut().zip(may_alias).filter(|(_, may_alias)| **may_alias) {
            // These are the names that a translator is tempted to think alone.
            let first = &access.names[0];
            let is_tempting = first.holding == Holding::Allocatable || first.layout.is_none();
            let mut percent = if is_tempting || first.is_constant { 70 } else { 35 };
            while self.random.chance(percent) {
                percent -= 35;
                let (source, new) = (self.random.pick(&access.names), self.local_name("p"));
                let Some(alias) = self.syntax.alias(&self.random, &source, new, true) else {
                    break;
                };
                self.locals.extend(alias.locals);
                access.names.push(alias.name);
                opening += &alias.opening;
                closing += &alias.closing;
            }
        }
        opening + &write(self, accesses) + &closing
    }
}
