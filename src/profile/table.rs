//! A profile as text. The porting report shows the same rows.

use std::cmp::Reverse;
use std::collections::HashSet;

use rex_profile::host::Kind;
use rex_profile::kernel::{Action, Counts};

use super::{Behaviour, Construct, FILE_NAME, Finding, Kernel, Profile, Site, Totals};
use crate::report::Place;
use crate::report::text::{self, Side, bytes, duration, number};

pub struct Table {
    pub title: &'static str,
    pub columns: Vec<(&'static str, Side)>,
    pub rows: Vec<Vec<String>>,
}

/// `most` is the length of each list.
pub fn print(profile: &Profile, most: usize) -> String {
    let mut blocks = vec![summary(profile).map(|line| line + "\n").concat()];
    let rest = |all: usize| match all.saturating_sub(most) {
        0 => String::new(),
        more => format!("and {} more in {FILE_NAME}\n", number(more as u64)),
    };
    for Table { title, columns, rows } in tables(profile) {
        let heading = Vec::from_iter(columns.iter().map(|it| it.0.to_owned()));
        let shown = Vec::from_iter([heading].into_iter().chain(rows.iter().take(most).cloned()));
        let table = text::table(&shown, |column| columns[column].1, "  ");
        blocks.push(format!("{title}\n{table}{}", rest(rows.len())));
    }
    if !profile.findings.is_empty() {
        let mut given = HashSet::new();
        let shown = profile.findings.iter().take(most);
        let findings: String = shown.map(|it| finding(it, given.insert(&it.help))).collect();
        blocks.push(format!("Findings\n{findings}{}", rest(profile.findings.len())));
    } else if profile.card.is_none() {
        blocks.push("No findings.\n".into());
    }
    blocks.join("\n")
}

pub fn summary(profile: &Profile) -> [String; 3] {
    let (seconds, total) = (profile.seconds, duration(profile.seconds.total()));
    let over = match profile.processes {
        Some(processes @ 2..) => format!(", summed over {processes} processes"),
        _ => String::new(),
    };
    let heading = match &profile.card {
        Some(card) => format!("Measured on {card}: {total} on the device."),
        None => format!(
            "An estimate for an H100{over}: {total}. Times are a model's; counts are exact."
        ),
    };
    let mut parts =
        format!("Kernels {}, transfers {}", duration(seconds.kernels), duration(seconds.transfers));
    parts.extend(
        seconds.calls.map(|it| format!(", launches, waits and allocations {}", duration(it))),
    );
    let (launches, copies, sent, returned, more) = match profile.totals {
        Totals::Measured { launches, copies, bytes_to_device, bytes_to_host } => {
            (launches, copies, bytes_to_device, bytes_to_host, String::new())
        }
        Totals::Counted(it) => {
            let more =
                format!(", waits {}, allocations {}", number(it.waits), number(it.allocations));
            (it.launches, it.copies, it.bytes_to_device, it.bytes_to_host, more)
        }
    };
    let (launches, copies, sent, returned) =
        (number(launches), number(copies), bytes(sent), bytes(returned));
    let counts = format!(
        "Launches {launches}{more}, copies {copies}: {sent} to the device and {returned} back."
    );
    [heading, parts + ".", counts]
}

/// Those that have rows.
pub fn tables(profile: &Profile) -> Vec<Table> {
    let tables = [kernels(profile), accesses(profile), constructs(profile)];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

pub fn line(place: &Option<Place>) -> String {
    place.as_ref().map_or("no line".into(), Place::to_string)
}

fn time(profile: &Profile, seconds: f64) -> [String; 2] {
    [
        duration(seconds),
        format!("{:.0}%", 100.0 * seconds / profile.seconds.total().max(f64::MIN_POSITIVE)),
    ]
}

fn unless_zero(count: u64, spell: fn(u64) -> String) -> String {
    if count == 0 { String::new() } else { spell(count) }
}

fn kernels(profile: &Profile) -> Table {
    use Side::{Left, Right};
    let row = |kernel: &Kernel| {
        let name = kernel.place.as_ref().map_or(kernel.name.clone(), Place::to_string);
        let mut row = Vec::from(time(profile, kernel.seconds));
        row.extend([name, number(kernel.launches())]);
        row.extend(kernel.behaviour().map(behaviour).unwrap_or_default());
        row
    };
    let mut columns = vec![
        (if profile.card.is_some() { "time" } else { "estimate" }, Right),
        ("share", Right),
        ("kernel", Left),
        ("launches", Right),
    ];
    if profile.card.is_none() {
        columns.extend([
            ("grid", Right),
            ("block", Right),
            ("working", Right),
            ("parallelism", Right),
            ("lanes", Right),
            ("sectors", Right),
            ("occupancy", Right),
            ("limit", Left),
            ("also", Left),
        ]);
    }
    Table { title: "Kernels", columns, rows: profile.kernels.iter().map(row).collect() }
}

/// The grid, block, occupancy and limit are those of the shape that takes longest.
fn behaviour(behaviour: &Behaviour) -> Vec<String> {
    let Behaviour { counts, shapes, parallelism, active_lanes, .. } = behaviour;
    let Some(shape) = shapes.first() else { return Vec::new() };
    let size = |size: [u32; 3]| {
        let axes = size.iter().rposition(|&it| it > 1).unwrap_or(0);
        Vec::from_iter(size[..=axes].iter().map(u32::to_string)).join("x")
    };
    vec![
        size(shape.grid) + if shapes.len() > 1 { "*" } else { "" },
        size(shape.block),
        number(counts.working_threads / counts.launches.max(1)),
        number(parallelism.round() as u64),
        format!("{active_lanes:.1}"),
        over_ideal(counts.sectors, counts.ideal_sectors),
        format!("{:.0}%", 100.0 * shape.occupancy),
        shape.limit.name(),
        also(counts),
    ]
}

fn over_ideal(sectors: u64, ideal: u64) -> String {
    if ideal == 0 { "-".into() } else { format!("{:.1}x", sectors as f64 / ideal as f64) }
}

fn also(counts: &Counts) -> String {
    let all = [
        ("stack", counts.stack_accesses),
        ("heap", counts.heap_accesses),
        ("barriers", counts.barriers),
        ("conflicts", counts.atomic_conflicts),
    ];
    let present = all.iter().filter(|it| it.1 > 0);
    Vec::from_iter(present.map(|(name, count)| format!("{name} {}", number(*count)))).join(", ")
}

/// Those that touch at least twice the sectors that they need, which misalignment alone never does.
fn accesses(profile: &Profile) -> Table {
    use Side::{Left, Right};
    let sites = profile.kernels.iter().flat_map(Kernel::behaviour).flat_map(|it| &it.sites);
    let mut sites =
        Vec::from_iter(sites.filter(|it| it.needless_sectors() > it.traffic.ideal_sectors));
    sites.sort_by_key(|it| Reverse(it.needless_sectors()));
    let row = |site: &Site| {
        let (traffic, variable) = (site.traffic, site.variable.clone().unwrap_or("-".into()));
        let action = match site.action {
            Action::Read => "read",
            Action::Write => "write",
            Action::Atomic => "atomic",
        };
        let mut row = vec![line(&site.place), variable, action.into()];
        row.extend([traffic.requests, traffic.sectors, traffic.ideal_sectors].map(number));
        row.push(over_ideal(traffic.sectors, traffic.ideal_sectors));
        row
    };
    let columns = vec![
        ("line", Left),
        ("variable", Left),
        ("access", Left),
        ("requests", Right),
        ("sectors", Right),
        ("fewest", Right),
        ("ratio", Right),
    ];
    Table { title: "Worst accesses", columns, rows: sites.into_iter().map(row).collect() }
}

pub fn construct_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Launch => "launch",
        Kind::EnterData => "enter data",
        Kind::ExitData => "exit data",
        Kind::DataBegin => "data, start",
        Kind::DataEnd => "data, end",
        Kind::Update => "update",
        Kind::Routine => "API routines",
        Kind::Outside => "start-up, other",
    }
}

fn constructs(profile: &Profile) -> Table {
    use Side::{Left, Right};
    let row = |construct: &Construct| {
        let calls = construct.calls;
        let mut row = Vec::from(time(profile, construct.seconds));
        row.extend([line(&construct.place), construct_name(construct.kind).into()]);
        let counts =
            [construct.executions, calls.launches, calls.waits, calls.allocations, calls.copies];
        row.extend(counts.map(|it| unless_zero(it, number)));
        row.extend([calls.bytes_to_device, calls.bytes_to_host].map(|it| unless_zero(it, bytes)));
        row
    };
    let mut columns =
        vec![("estimate", Right), ("share", Right), ("line", Left), ("construct", Left)];
    let counts = ["runs", "launches", "waits", "allocations", "copies", "to device", "to host"];
    columns.extend(counts.map(|name| (name, Right)));
    let costly = profile.constructs.iter().filter(|it| it.seconds > 0.0);
    Table { title: "Transfers and calls", columns, rows: costly.map(row).collect() }
}

/// Help that has been given is not repeated.
fn finding(finding: &Finding, with_help: bool) -> String {
    let Finding { kind, place, kernel, seconds, message, help, .. } = finding;
    let at = place.as_ref().map(Place::to_string).or(kernel.clone()).unwrap_or_default();
    let help = if with_help { format!("  help: {help}\n") } else { String::new() };
    format!("{at}: {message} [{}, about {}]\n{help}", kind.name(), duration(*seconds))
}
