//! Copies that achieve nothing, or that are too small.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::directives::advice;
use rex_profile::host::{self, Transfers, Variable, Waste};

use super::{Finding, Kind, NAMED, is_component, quoted, some_of};
use crate::profile::{Construct, Hints, model};
use crate::report::Place;
use crate::report::text::{bytes, distinct, number};

/// A flag or a sum that happens to keep its value is nothing to mend.
const LARGEST_SCALAR: u64 = 16;
/// A copy of less than this spends nearly all its time in the driver.
const SMALL_COPY: u64 = 4096;
const MANY_COPIES: u64 = 32;

/// Wasted copies that one change would save.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy<'a> {
    /// A data region around the constructs of this file.
    Keep { file: &'a str, returns: bool },
    /// Other clauses at this line.
    Reword { place: &'a Place, kind: Kind, change: Change },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    DropUpdate,
    DropAlways,
    /// They go with a record that the directive names.
    ListMembers,
    Map {
        sends: bool,
        returns: bool,
        at_exit: bool,
    },
}

struct Case<'a> {
    place: &'a Place,
    variable: &'a Variable,
    wasted: Transfers,
}

pub fn of(constructs: &[Construct], hints: &Hints) -> Vec<Finding> {
    let mut cases = BTreeMap::<_, Vec<_>>::new();
    let needs = Needs::of(constructs);
    for construct in constructs {
        let Some(place) = &construct.place else { continue };
        for variable in &construct.variables {
            for &host::Wasted { ref waste, transfers: wasted } in &variable.wasted {
                let remedy = remedy(place, construct, variable, waste, &needs);
                if let Some(remedy) =
                    remedy.filter(|_| wasted.bytes > LARGEST_SCALAR * wasted.copies)
                {
                    cases.entry(remedy).or_default().push(Case { place, variable, wasted });
                }
            }
        }
    }
    let wasted = cases.into_iter().map(|(remedy, cases)| wasted(remedy, cases, hints));
    wasted.chain(constructs.iter().filter_map(small_copies)).collect()
}

/// The copies that must stay, by variable.
#[derive(Default)]
struct Needs<'a> {
    /// To the device, and back. The two ends of a data region have one line.
    at_line: BTreeMap<(&'a Place, &'a str), [bool; 2]>,
    /// The files in which some line copies a result back.
    returned: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Needs<'a> {
    fn of(constructs: &'a [Construct]) -> Self {
        let mut needs = Self::default();
        for construct in constructs {
            let Some(place) = &construct.place else { continue };
            for variable in &construct.variables {
                let copies = |is_it: fn(&Waste) -> bool| -> u64 {
                    let wasted = variable.wasted.iter().filter(|it| is_it(&it.waste));
                    wasted.map(|it| it.transfers.copies).sum()
                };
                let [sends, returns] =
                    needs.at_line.entry((place, variable.name.as_str())).or_default();
                *sends |=
                    variable.to_device.copies > copies(|it| matches!(it, Waste::NeverRead { .. }));
                *returns |= variable.to_host.copies
                    > copies(|it| matches!(it, Waste::BackUnchanged { written: false }));
                if *returns {
                    needs.returned.insert((&place.file, &variable.name));
                }
            }
        }
        needs
    }
}

/// `None` if no directive would save the copies, as when others at the same line are needed.
fn remedy<'a>(
    place: &'a Place,
    construct: &Construct,
    variable: &Variable,
    waste: &Waste,
    needs: &Needs,
) -> Option<Remedy<'a>> {
    let [sends, returns] = *needs.at_line.get(&(place, &variable.name))?;
    let kind = match *waste {
        Waste::SentAgain { still_mapped: false, .. } => {
            let returns = needs.returned.contains(&(&place.file, &variable.name));
            return Some(Remedy::Keep { file: &place.file, returns });
        }
        Waste::SentAgain { .. } => Kind::SentAgain,
        Waste::NeverRead { .. } if !sends => Kind::NeverRead,
        Waste::BackUnchanged { written: false } if !returns => Kind::BackUnchanged,
        Waste::NeverRead { .. } | Waste::BackUnchanged { .. } => return None,
    };
    let is_part = construct.variables.iter().any(|it| is_component(&variable.name, &it.name));
    let change = match construct.kind {
        _ if is_part => Change::ListMembers,
        host::Kind::Update => Change::DropUpdate,
        _ if kind == Kind::SentAgain => Change::DropAlways,
        _ => Change::Map { sends, returns, at_exit: construct.kind == host::Kind::ExitData },
    };
    Some(Remedy::Reword { place, kind, change })
}

fn wasted(remedy: Remedy, mut cases: Vec<Case>, hints: &Hints) -> Finding {
    cases.sort_by_key(|it| (std::cmp::Reverse(it.wasted.bytes), &it.variable.name));
    let mut sum = Transfers::default();
    cases.iter().for_each(|it| sum += it.wasted);
    let mut variables = distinct(cases.iter().map(|it| it.variable.name.clone()));
    let costliest = variables.len().min(NAMED);
    variables[..costliest].sort();
    let mut places = distinct(cases.iter().map(|it| it.place.clone()));
    places.sort();
    let mut names = variables[..costliest].join(", ");
    if variables.len() > NAMED {
        names += ", …";
    }

    let standard = hints.standard(places.first());
    let (kind, help) = match remedy {
        Remedy::Keep { returns, .. } => {
            (Kind::SentAgain, advice::keep_on_device(standard, returns, &names))
        }
        Remedy::Reword { kind, change, .. } => (
            kind,
            match change {
                Change::DropUpdate => {
                    advice::drop_update(standard, kind == Kind::BackUnchanged, &names)
                }
                Change::DropAlways => advice::drop_always(&names),
                Change::ListMembers => advice::of(standard).list_members.into(),
                Change::Map { sends, returns, at_exit } => {
                    advice::map_only(standard, [sends, returns], at_exit, &names)
                }
            },
        ),
    };
    let what = match kind {
        Kind::NeverRead => "sent, and never read",
        Kind::BackUnchanged => "copied back unchanged",
        _ => "sent again unchanged",
    };
    let lines = match &places[..] {
        [_] => String::new(),
        all => format!(", at lines {}", some_of(all.iter().map(|it| it.line.to_string()))),
    };
    let verb = if variables.len() == 1 { "is" } else { "are" };
    let message = format!("{} {verb} {what}: {}{lines}", quoted(&variables), amount(sum));
    let seconds = model::transfers(sum.copies, sum.bytes);
    let place = Some(places.remove(0));
    Finding { kind, place, kernel: None, variables, seconds, message, help, related: places }
}

fn amount(Transfers { copies, bytes: size }: Transfers) -> String {
    format!("{} in {} cop{}", bytes(size), number(copies), if copies == 1 { "y" } else { "ies" })
}

/// Many sections of different lengths, or a record with many components.
fn small_copies(construct: &Construct) -> Option<Finding> {
    let Construct { calls, executions, .. } = construct;
    let moved =
        Transfers { copies: calls.copies, bytes: calls.bytes_to_device + calls.bytes_to_host };
    let is_piecemeal =
        moved.copies >= MANY_COPIES * executions.max(&1) && moved.bytes < SMALL_COPY * moved.copies;
    let copies = |it: &Variable| it.to_device.copies + it.to_host.copies;
    let mut moving = Vec::from_iter(construct.variables.iter().filter(|it| copies(it) > 0));
    moving.sort_by_key(|it| std::cmp::Reverse(copies(it)));
    let variables = distinct(moving.iter().map(|it| it.name.clone()).filter(|it| !it.is_empty()));
    (is_piecemeal && construct.place.is_some()).then(|| Finding {
        kind: Kind::SmallCopies,
        place: construct.place.clone(),
        kernel: None,
        seconds: model::transfers(moved.copies, moved.bytes),
        message: format!(
            "it moves {} in pieces: {}, {} each time",
            quoted(&variables),
            amount(moved),
            number(moved.copies / executions.max(&1))
        ),
        variables,
        help: "gather the pieces into one contiguous array, and move that".into(),
        related: Vec::new(),
    })
}
