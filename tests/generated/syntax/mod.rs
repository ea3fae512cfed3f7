//! How each language spells a case. Statements are returned as whole lines.
//!
//! Both preludes define these for host code: `one`, which is 1; `serial` and `offloaded`, which say
//! how the program runs; and `report`, which prints the checksum. Device code also has the types
//! `cell` and `holder`, and `renew`, which gives a cell its default value.

mod c;
mod fortran;
mod standard;

pub use c::{C, c_main};
pub use fortran::Fortran;
pub use standard::Standard;

use crate::name::{Name, Type};
use crate::program::{File, Parts};
use crate::random::Random;

/// Where the languages differ in more than spelling.
pub struct Rules {
    /// The lower bounds of arrays, the usual one first.
    pub lower_bounds: &'static [i64],
    pub has_strides: bool,
    /// Allocatable components are mapped and copied with their owner.
    pub copies_deeply: bool,
    /// A pointer may point at any variable, a constant included.
    pub points_anywhere: bool,
    /// A private copy has its type's default values.
    pub has_default_values: bool,
}

/// A variable of a procedure or a block.
pub struct Local {
    pub name: String,
    pub declaration: String,
}

/// A new name for some data, which holds between two pieces of code.
pub struct Alias {
    pub name: Name,
    pub locals: Vec<Local>,
    pub opening: String,
    pub closing: String,
}

#[derive(Clone, Copy)]
pub struct Passing {
    /// The procedure reaches the data by this name alone, or nothing writes it.
    pub is_exclusive: bool,
    pub is_written: bool,
    /// It must get the whole of an array.
    pub is_whole: bool,
}

pub struct Argument {
    pub actual: String,
    pub dummy: Local,
}

pub struct Procedure {
    pub name: String,
    pub file: File,
    pub arguments: Vec<Argument>,
    pub locals: Vec<Local>,
    pub body: String,
    /// For one that runs on a device, the level of OpenACC's loops in it, or `""` to state none.
    pub level: Option<&'static str>,
    /// How it changes the caller's `acc`, which is then its last argument.
    pub accumulates: Option<Accumulates>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Accumulates {
    InPlace,
    AsResult,
}

pub trait Syntax {
    fn language(&self) -> &'static str;
    fn standard(&self) -> Standard;
    fn rules(&self) -> Rules;
    fn files(&self, parts: &Parts, seeds: &[u64]) -> Vec<(&'static str, String)>;
    fn comment(&self, text: &str) -> String;

    /// Completes a variable or component with what the language's rules say of it.
    fn variable(&self, name: Name) -> Name;
    fn declaration(&self, name: &Name) -> String;
    fn record(&self, name: &str, components: &[Name], mapped: &[String]) -> String;
    fn global(&self, name: &Name, is_declare_target: bool, parts: &mut Parts);
    fn local(&self, name: &Name) -> Local {
        Local { name: name.text.clone(), declaration: self.declaration(name) }
    }
    /// Defines a procedure, and returns a call of it.
    fn procedure(&self, procedure: Procedure, parts: &mut Parts) -> String;
    /// How a procedure gets some data, and its name there.
    fn argument(&self, random: &Random, of: &Name, dummy: String, how: Passing)
    -> (Argument, Name);
    /// An integer that a procedure only reads.
    fn value(&self, actual: &str, dummy: &str) -> Argument;
    /// `None` if the data can have no other name.
    fn alias(&self, random: &Random, of: &Name, new: String, on_host: bool) -> Option<Alias>;

    /// A scalar, or one element of an array.
    fn element(&self, name: &Name, element: &str) -> Name;
    fn component(&self, owner: &Name, path: &str) -> String;
    /// The integer in a scalar, as something to read or assign.
    fn integer(&self, scalar: &Name) -> String;
    fn list_item(&self, name: &Name) -> String;
    fn remainder(&self, value: &str, divisor: i64) -> String;

    fn assign(&self, to: &str, value: &str) -> String;
    fn call(&self, procedure: &str, arguments: &str) -> String;
    fn when(&self, condition: &str, body: &str) -> String;
    /// A loop from 0.
    fn repeat(&self, variable: &str, count: &str, body: &str) -> String;
    fn block(&self, locals: &[Local], body: &str) -> String;
    fn allocate(&self, name: &Name) -> String;
    fn free(&self, pointer: &Name) -> String;
    /// Makes `pointer` one of three rows of an array that is called `pool`.
    fn point_at_row(&self, pointer: &Name, pool: &str, row: i64) -> (Local, String);
    fn fill(&self, name: &Name, value: i64) -> String;
    /// Adds data to the checksum.
    fn digest(&self, name: &Name) -> String;
    fn digest_association(&self, pointer: &Name) -> String;
    fn renew(&self, cell: &Name) -> String;
    /// The update that belongs to a reduction by `+` or `max`.
    fn reduce(&self, operator: &str, to: &str, value: &str) -> String;
    /// Moves the elements of an array up by one, if one statement can.
    fn shift(&self, to: &Name, from: &Name) -> Option<String>;
    /// 1 if two scalars are at one address, if any two can be compared.
    fn same_address(&self, one: &Name, other: &Name) -> Option<String>;

    /// `words` are Fortran's.
    fn directive(&self, words: &str, clauses: &[String]) -> String;
    fn construct(&self, words: &str, clauses: &[String], body: &str) -> String;
}

pub fn indent(lines: &str) -> String {
    lines.lines().map(|line| format!("  {line}\n")).collect()
}

fn declarations<'a>(locals: impl IntoIterator<Item = &'a Local>, end: &str) -> String {
    locals.into_iter().map(|local| format!("{}{end}\n", local.declaration)).collect()
}

fn type_name(ty: &Type) -> Option<&str> {
    match ty {
        Type::Integer => None,
        Type::Cell => Some("cell"),
        Type::Record(name) => Some(name),
    }
}
