//! What a region moves and how it is launched, in the words of the report.

use rex_ir::directives::{Standard, advice};
use rex_ir::plan::{
    AXES, Capture, Count, Kernel, LoopMapping, Operation, Passing, Placement, Plan, Scheme,
};
use rex_ir::print::{Moved, moved};
use rex_ir::{LoopControl, Sources, Span, Unit};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Decisions {
    pub transfers: Vec<Transfer>,
    pub launch: Option<Launch>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Transfer {
    pub item: String,
    /// As in [`Moved`].
    pub kind: String,
    pub modifiers: Vec<String>,
}

impl Transfer {
    /// Its kind and modifiers, in the words of a construct.
    pub fn words(&self, standard: Option<Standard>, construct: &str) -> (&str, Vec<&str>) {
        advice::transfer(
            standard.unwrap_or(Standard::OpenMp),
            construct,
            &self.kind,
            &self.modifiers,
        )
    }
}

/// The host's expressions. The runtime chooses what is `None`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Launch {
    pub teams: Option<String>,
    pub threads: Option<String>,
    pub thread_limit: Option<String>,
    /// The variables of the loops along x, y and z.
    pub axes: Vec<Vec<String>>,
    pub loops: Vec<Loop>,
    /// The arrays and pointers that the kernel does not take as `__restrict__`.
    pub may_overlap: Vec<String>,
    /// The variables whose data each launch checks for overlap.
    #[serde(default)]
    pub checked: Vec<String>,
}

/// One of the launches of a region that has several.
#[derive(Debug, Deserialize, Serialize)]
pub struct StageOutcome {
    pub name: String,
    pub scheme: Scheme,
    pub span: Span,
    pub launch: Launch,
}

impl StageOutcome {
    pub fn of(unit: &Unit, kernel: &Kernel, sources: &Sources) -> Option<Self> {
        let (name, scheme) = (kernel.name.clone(), kernel.scheme);
        Some(Self { name, scheme, span: kernel.stage?, launch: launch(unit, kernel, sources) })
    }
}

/// What became of one of the user's loops.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Loop {
    pub line: u32,
    pub variable: String,
    /// As in [`Placement::name`].
    pub runs: String,
    /// For one that runs in order: why, and the line that shows it.
    pub reason: Option<String>,
    pub reason_line: Option<u32>,
}

impl Loop {
    /// Where it runs, as a phrase.
    pub fn place(&self) -> String {
        match (&self.reason, self.reason_line) {
            (Some(reason), Some(line)) => format!("in order, as {reason} (line {line})"),
            (Some(reason), None) => format!("in order, as {reason}"),
            _ if AXES.contains(&self.runs.as_str()) => format!("along {}", self.runs),
            _ => format!("over the {}", self.runs),
        }
    }
}

impl Decisions {
    pub fn of(plan: &Plan, operation: &Operation, sources: &Sources) -> Self {
        let transfer = |Moved { item, kind, modifiers }| Transfer {
            item,
            kind: kind.into(),
            modifiers: modifiers.into_iter().map(String::from).collect(),
        };
        Self {
            transfers: moved(plan, operation).into_iter().map(transfer).collect(),
            launch: plan.kernels[operation.kernels.clone()]
                .first()
                .map(|it| launch(&plan.unit, it, sources)),
        }
    }
}

fn launch(unit: &Unit, kernel: &Kernel, sources: &Sources) -> Launch {
    let geometry = &kernel.geometry;
    let count = |count: &Count| match count {
        Count::One => Some("1".to_owned()),
        Count::Given(number) => Some(unit.spell(number)),
        Count::Open => None,
    };
    let axis = |loops: &Vec<LoopControl>| {
        loops.iter().map(|control| unit[control.variable].name.clone()).collect()
    };
    let may_overlap = |capture: &&Capture| match capture.passing {
        _ if capture.apart.is_some_and(|it| it.restricts) => false,
        Passing::Translated | Passing::DeviceAddress => !capture.restricted,
        Passing::Mapped => !capture.restricted && !unit[capture.symbol].ty.is_scalar(),
        _ => false,
    };
    let overlapping = kernel.captures.iter().filter(may_overlap);
    let checked = kernel.captures.iter().filter(|capture| capture.apart.is_some());
    let mapped = |LoopMapping { span, variable, placement }: &LoopMapping| {
        let (reason, at) = match placement {
            Placement::InOrder { reason, span } => (Some(reason.clone()), *span),
            _ => (None, None),
        };
        Loop {
            line: sources.line(*span),
            variable: unit[*variable].name.clone(),
            runs: placement.name().into(),
            reason,
            reason_line: at.map(|span| sources.line(span)),
        }
    };
    Launch {
        loops: kernel.loops.iter().map(mapped).collect(),
        checked: checked.map(|it| unit[it.symbol].name.clone()).collect(),
        may_overlap: overlapping.map(|it| unit[it.symbol].name.clone()).collect(),
        teams: count(&geometry.teams),
        threads: count(&geometry.threads),
        thread_limit: geometry.thread_limit.as_ref().map(|limit| unit.spell(limit)),
        axes: geometry.axes.iter().map(axis).collect(),
    }
}
