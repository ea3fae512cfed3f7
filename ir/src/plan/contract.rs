//! What a kernel and its launch expect of each other, in terms that outlast a translation.
//!
//! Users keep these in `rex.toml`, beside the kernels that they tune by hand. So a word may be
//! added here, and none may change its spelling or its meaning.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    AXES, BlockSize, Count, Kernel, Parameter, Passing, Rows, Scheme, Spread, StepKind, Writers,
};
use crate::{Expr, ExprKind, Fragment, LoopControl, Stmt, StmtKind, SymbolId, Unit, visit};

/// How a kernel is launched.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Contract {
    pub scheme: Scheme,
    pub spread: Option<Spread>,
    pub rows: Option<Rows>,
    pub parameters: Vec<Slot>,
    /// The variables of the loops along x, y and z.
    #[serde(default)]
    pub axes: Vec<Vec<String>>,
    /// See [`super::Geometry::covers`]. One grid holds each axis that has no [`Slot::Origin`].
    #[serde(default)]
    pub thread_per_iteration: bool,
    #[serde(default)]
    pub one_team: bool,
    #[serde(default)]
    pub one_thread: bool,
    /// See [`BlockSize::Exactly`].
    pub block_size: Option<u32>,
    /// The kernel tells the procedures that it calls which team they run in.
    #[serde(default)]
    pub publishes_team: bool,
    /// It may call the team forms of procedures.
    #[serde(default)]
    pub calls_as_team: bool,
}

/// A [`Parameter`], with the [`Passing`] of its variable. Dimensions count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Slot {
    Value(String),
    /// [`Passing::ValueUnlessPresent`], which the kernel reads once.
    CurrentValue(String),
    /// The same, which it reads at each use.
    InPlace(String),
    PresentCopy(String),
    Mapped(String),
    Pointer(String),
    DeviceAddress(String),
    Copy(String),
    Lower(String, usize),
    Extent(String, usize),
    Stride(String, usize),
    Length(String),
    Origin(String),
    DeviceNumber,
    Room,
    Scratch,
    Ending,
}

/// What was proved of a region, and is built into its kernel.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Premises {
    /// The variables that it never writes.
    pub unchanged: BTreeSet<String>,
    /// See [`super::Capture::restricted`].
    pub restricted: BTreeSet<String>,
    /// The data that it loads as [`ExprKind::ReadOnly`], without subscripts.
    pub read_only: BTreeSet<String>,
}

impl Contract {
    pub fn of(kernel: &Kernel, unit: &Unit) -> Self {
        let (geometry, names) = (&kernel.geometry, kernel.capture_names(unit));
        let publishes = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Step(step) => matches!(step.kind, StepKind::Start { publish: true, .. }),
            _ => false,
        };
        let axis = |loops: &Vec<LoopControl>| {
            loops.iter().map(|it| unit[it.variable].name.clone()).collect()
        };
        Self {
            scheme: kernel.scheme,
            spread: geometry.spread,
            rows: geometry.rows,
            parameters: kernel.parameters.iter().map(|it| Slot::of(it, kernel, &names)).collect(),
            axes: geometry.axes.iter().map(axis).collect(),
            thread_per_iteration: geometry.covers && geometry.counted_from.is_empty(),
            one_team: geometry.teams == Count::One,
            one_thread: geometry.threads == Count::One,
            block_size: match geometry.block_size {
                BlockSize::Exactly(size) => Some(size),
                BlockSize::Any | BlockSize::AtMost(_) => None,
            },
            publishes_team: visit::any_stmt(&kernel.body, &publishes),
            calls_as_team: kernel.calls_as_team,
        }
    }

    /// Why a kernel that was written for this contract could go wrong under `given`, if it could.
    pub fn breach(&self, given: &Self) -> Option<&'static str> {
        // Without axes, the grid has one dimension.
        let is_guide = !self.thread_per_iteration && given.axes.is_empty();
        let faults = [
            (self.parameters != given.parameters, "its launch must now pass other parameters"),
            (
                (self.scheme, self.spread, self.rows) != (given.scheme, given.spread, given.rows),
                "its loop can no longer be spread over the threads in the same way",
            ),
            (
                self.thread_per_iteration != given.thread_per_iteration,
                "its launch can no longer have a thread for each iteration",
            ),
            (self.axes != given.axes && !is_guide, "other loops now run along its axes"),
            (self.one_team && !given.one_team, "it now has more than one team"),
            (self.one_thread && !given.one_thread, "its teams now have more than one thread"),
            (self.block_size != given.block_size, "its blocks may now have another size"),
            (
                given.publishes_team && !self.publishes_team,
                "a procedure that it calls now has to know its team",
            ),
            (
                self.calls_as_team && !given.calls_as_team,
                "its threads can no longer call a procedure together",
            ),
        ];
        faults.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
    }
}

impl Slot {
    /// `names` are the kernel's [`Kernel::capture_names`].
    pub fn of(parameter: &Parameter, kernel: &Kernel, names: &BTreeMap<SymbolId, String>) -> Self {
        let name = |symbol: SymbolId| names.get(&symbol).cloned().unwrap_or_default();
        match *parameter {
            Parameter::Variable(symbol) => {
                let capture = kernel.captures.iter().find(|capture| capture.symbol == symbol);
                let slot = capture.map(|capture| match (capture.passing, capture.writers) {
                    (Passing::Value, _) => Self::Value,
                    (Passing::ValueUnlessPresent, Writers::Nobody) => Self::CurrentValue,
                    (Passing::ValueUnlessPresent, _) => Self::InPlace,
                    (Passing::Mapped | Passing::BoundsOnly | Passing::Kept(_), _) => Self::Mapped,
                    (Passing::Translated, _) => Self::Pointer,
                    (Passing::DeviceAddress, _) => Self::DeviceAddress,
                    (Passing::Copied, _) => Self::Copy,
                });
                slot.unwrap_or(Self::Mapped)(name(symbol))
            }
            Parameter::PresentCopy(symbol) => Self::PresentCopy(name(symbol)),
            Parameter::Lower { symbol, dimension } => Self::Lower(name(symbol), dimension + 1),
            Parameter::Extent { symbol, dimension } => Self::Extent(name(symbol), dimension + 1),
            Parameter::Stride { symbol, dimension } => Self::Stride(name(symbol), dimension + 1),
            Parameter::Length(symbol) => Self::Length(name(symbol)),
            Parameter::Origin { axis } => Self::Origin(AXES[axis].into()),
            Parameter::DeviceNumber => Self::DeviceNumber,
            Parameter::Room => Self::Room,
            Parameter::Scratch(_) => Self::Scratch,
            Parameter::Ending => Self::Ending,
        }
    }
}

impl Premises {
    pub fn of(kernel: &Kernel, unit: &Unit) -> Self {
        let (mut premises, names) = (Self::default(), kernel.capture_names(unit));
        for capture in kernel.captures.iter().filter(|it| it.passing != Passing::BoundsOnly) {
            let name = &names[&capture.symbol];
            let is_value = matches!(capture.passing, Passing::Value | Passing::ValueUnlessPresent);
            premises.unchanged.extend(capture.unmodified.then(|| name.clone()));
            premises.restricted.extend((capture.restricted && !is_value).then(|| name.clone()));
        }
        visit::each_stmt(&kernel.body, &mut |stmt| {
            if let StmtKind::Text(fragment) = &stmt.kind {
                premises.read_only.extend(read_only_texts(fragment));
            }
            for expr in stmt.exprs() {
                visit::each_expr(expr, &mut |expr| {
                    if let ExprKind::ReadOnly(data) = &expr.kind {
                        premises.read_only.insert(path(data, unit));
                    }
                });
            }
        });
        premises
    }

    /// One of these that `proved` lacks: the name of its list, and its entry there.
    pub fn unproved(&self, proved: &Self) -> Option<(&'static str, &str)> {
        let lists = [
            ("unchanged", &self.unchanged, &proved.unchanged),
            ("restricted", &self.restricted, &proved.restricted),
            ("read-only", &self.read_only, &proved.read_only),
        ];
        lists.into_iter().find_map(|(list, own, proved)| {
            Some((list, own.iter().find(|name| !proved.contains(*name))?.as_str()))
        })
    }
}

impl Kernel {
    /// A name for each capture. The second of two namesakes is `a#2`.
    pub fn capture_names(&self, unit: &Unit) -> BTreeMap<SymbolId, String> {
        let (mut counts, mut names) = (BTreeMap::new(), BTreeMap::new());
        for capture in &self.captures {
            let name = &unit[capture.symbol].name;
            let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            names.insert(
                capture.symbol,
                if *count == 1 { name.clone() } else { format!("{name}#{count}") },
            );
        }
        names
    }
}

fn path(data: &Expr, unit: &Unit) -> String {
    match &data.kind {
        ExprKind::Member { base, field } => {
            let field = unit.field(base, *field).map(|field| format!(".{}", field.name));
            path(base, unit) + &field.unwrap_or_default()
        }
        ExprKind::Index { base, .. }
        | ExprKind::Substring { base, .. }
        | ExprKind::ReadOnly(base) => path(base, unit),
        _ => data.root().map(|symbol| unit[symbol].name.clone()).unwrap_or_default(),
    }
}

fn read_only_texts(fragment: &Fragment) -> impl Iterator<Item = String> {
    let loads = fragment.loads().filter(|(element, _)| element.read_only);
    loads.map(|(_, text)| text.without_subscripts().split_whitespace().collect())
}
