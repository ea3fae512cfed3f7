//! A `[[kernel]]` table of `rex.toml`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use rex_ir::plan::{Contract, Premises};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::code::Code;
use super::kernel::Kernel;

/// Lists are broken before this column.
const WIDTH: usize = 100;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub file: PathBuf,
    pub procedure: String,
    /// Which of the procedure's kernels, from 1.
    number: Option<NonZeroUsize>,
    pub replacement: PathBuf,
    /// Of the region and `launch`. Without a `launch`, it is of the generated kernel's text.
    fingerprint: String,
    pub launch: Option<Contract>,
    #[serde(default)]
    pub premises: Premises,
}

impl Table {
    pub fn number(&self) -> usize {
        self.number.map_or(1, usize::from)
    }

    pub fn names(&self, kernel: &Kernel) -> bool {
        self.procedure == kernel.procedure && self.number() == kernel.number
    }

    /// Whether its replacement was written for this kernel's region.
    pub fn fits(&self, kernel: &Kernel) -> bool {
        match &self.launch {
            Some(launch) => self.fingerprint == fingerprint(kernel, launch),
            None => Code::new(&kernel.text).had_digest(&self.fingerprint),
        }
    }

    /// The contract of a kernel that it fits.
    pub fn contract<'a>(&'a self, kernel: &'a Kernel) -> &'a Contract {
        self.launch.as_ref().unwrap_or(&kernel.contract)
    }
}

/// The table for a kernel as rex generates it.
pub fn print(kernel: &Kernel, file: &str, replacement: &str) -> String {
    let (procedure, number) = (Value::from(&*kernel.procedure), kernel.number);
    let (file, replacement, ending) = (Value::from(file), Value::from(replacement), ending(kernel));
    format!(
        "[[kernel]]\nfile = {file}\nprocedure = {procedure}\nnumber = {number}\n\
         replacement = {replacement}\n{ending}"
    )
}

/// That table, from its fingerprint on.
pub fn ending(kernel: &Kernel) -> String {
    let mut text = format!("{}\n", fingerprint_setting(kernel));
    for (name, keys) in [("launch", keys(&kernel.contract)), ("premises", keys(&kernel.premises))] {
        if !keys.is_empty() {
            text += &format!("\n[kernel.{name}]\n");
        }
        text.extend(keys.iter().map(|(key, value)| setting(key, value)));
    }
    text
}

pub fn fingerprint_setting(kernel: &Kernel) -> String {
    format!("fingerprint = \"{}\"", fingerprint(kernel, &kernel.contract))
}

fn fingerprint(kernel: &Kernel, contract: &Contract) -> String {
    let launch: String = keys(contract).iter().map(|(key, value)| setting(key, value)).collect();
    Code::new(&(launch + &kernel.source)).digest()
}

/// In the alphabet's order, and without those that say nothing. So a new key changes no fingerprint.
fn keys(value: &impl Serialize) -> Vec<(String, Value)> {
    let is_said = |(_, value): &(String, Value)| {
        value.as_bool() != Some(false) && value.as_array().is_none_or(|all| !all.is_empty())
    };
    let table = toml::Table::try_from(value).unwrap_or_default();
    let mut keys: Vec<_> = table.into_iter().filter(is_said).collect();
    keys.sort_by(|a, b| a.0.cmp(&b.0));
    keys
}

fn setting(key: &str, value: &Value) -> String {
    let Value::Array(items) = value else { return format!("{key} = {value}\n") };
    let mut lines = vec![format!("{key} = [")];
    for (index, item) in items.iter().enumerate() {
        let item = format!("{item}{}", if index + 1 < items.len() { "," } else { "" });
        match lines.last_mut() {
            Some(line) if index == 0 => *line += &item,
            Some(line) if line.len() + item.len() + 2 <= WIDTH => *line += &format!(" {item}"),
            _ => lines.push(format!("    {item}")),
        }
    }
    lines.join("\n") + "]\n"
}
