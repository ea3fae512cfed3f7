//! A record as text.

use super::record::{Comparison, KernelCounts, Metric, Record, Simulated, Status, Timing, Variant};
use super::statistics::{geometric_mean, ratio};
use crate::report::text::{self, Side, duration};

type Row = Vec<String>;

pub fn print(record: &Record) -> String {
    let mut blocks = vec![match &record.card {
        Some(card) => format!(
            "Times on {card}: the median, its spread, and its ratio to the first column.\n\
             A difference inside the spread is a tie.\n"
        ),
        None => format!("Counts for {}. Nothing was timed.\n", record.architecture),
    }];
    for comparison in &record.comparisons {
        blocks.push(legend(comparison));
        if record.card.is_none() {
            blocks.extend([machine_code, behaviour, driver_calls].map(|it| it(comparison)));
            continue;
        }
        let metrics = [Metric::Compute, Metric::Transfer, Metric::Kernel, Metric::Total];
        blocks.extend(metrics.map(|metric| times(comparison, metric)));
        blocks.push(bandwidth(comparison));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

pub fn title(metric: Metric) -> &'static str {
    match metric {
        Metric::Compute => "compute, program's clock",
        Metric::Transfer => "transfer, program's clock",
        Metric::Kernel => "kernel, GPU's clock",
        Metric::Total => "whole run",
    }
}

fn legend(comparison: &Comparison) -> String {
    let width = comparison.variants.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
    let line = |variant: &Variant| {
        let status = match (variant.status, &comparison.reference) {
            (Status::Built, _) if variant.kernels.is_empty() && variant.engine.is_none() => {
                Some("no CUBIN to count".into())
            }
            (Status::Built, _) => None,
            (Status::Absent, _) => Some("absent".into()),
            (Status::Skipped, _) => Some("skipped".into()),
            (Status::Failed, _) => Some("FAILED".into()),
            (Status::Unverified, _) => Some("NOT VERIFIED".into()),
            (Status::Verified, Some(name)) if *name != variant.name => {
                Some(format!("agrees with {name}"))
            }
            (Status::Verified, _) => Some("the reference".into()),
        };
        let parts = [Some(variant.description.clone()), status, variant.note.clone()];
        let parts = Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty()));
        format!("{:width$}  {}\n", variant.name, parts.join(": "))
    };
    comparison.variants.iter().map(line).collect()
}

fn times(comparison: &Comparison, metric: Metric) -> String {
    let cell = |timing: &Timing| {
        let spread = ratio(timing.seconds.spread, timing.seconds.median).unwrap_or(0.0) * 100.0;
        let verdict = match timing.ratio {
            Some(_) if timing.tie => format!(" {:>6}", "tie"),
            Some(ratio) => format!(" {ratio:5.2}x"),
            None => String::new(),
        };
        format!("{} {spread:4.1}%{verdict}", duration(timing.seconds.median))
    };
    let names = comparison.timed(metric);
    let mut grid = Grid::new(comparison, title(metric));
    for name in &names {
        grid.row(name, |variant| variant.time(metric, name).map(cell));
    }
    if names.len() > 1 && metric != Metric::Total {
        grid.row("geometric mean", |variant| {
            let ratios = names.iter().filter_map(|name| variant.time(metric, name)?.ratio);
            geometric_mean(ratios).map(|mean| format!("{mean:.2}x"))
        });
    }
    grid.print()
}

fn bandwidth(comparison: &Comparison) -> String {
    let mut grid = Grid::new(comparison, "bandwidth, GB/s");
    for name in comparison.timed(Metric::Compute) {
        grid.row(name, |variant| {
            let timing = variant.time(Metric::Compute, name)?;
            Some(format!("{:.0}", ratio(timing.bytes?, timing.seconds.median)? / 1e9))
        });
    }
    grid.print()
}

fn machine_code(comparison: &Comparison) -> String {
    let cell = |kernel: &KernelCounts| {
        let KernelCounts { registers, instructions, stack_bytes, spills, .. } = kernel;
        let stack = stack_bytes.map_or("?".into(), |bytes| bytes.to_string());
        format!("{registers} {instructions:5} {stack:>4} {spills:3}")
    };
    let mut grid = Grid::new(comparison, "registers, instructions, stack, spills");
    for name in comparison.kernels() {
        grid.row(name, |variant| variant.kernel(name).map(cell));
    }
    let Some(first) = comparison.variants.first() else { return String::new() };
    let mean = |variant: &Variant, count: fn(&KernelCounts) -> f64| {
        let over_first = |it: &KernelCounts| ratio(count(it), count(first.kernel(&it.name)?));
        geometric_mean(variant.kernels.iter().filter_map(over_first))
    };
    grid.row("geometric mean of the first two", |variant| {
        let registers = mean(variant, |it| it.registers.into())?;
        Some(format!("{registers:.2}x {:.2}x", mean(variant, |it| it.instructions as f64)?))
    });
    grid.print()
}

fn behaviour(comparison: &Comparison) -> String {
    let cell = |it: &Simulated| {
        let Simulated { parallelism, active_lanes, sectors, ideal_sectors, .. } = *it;
        let over_ideal = ratio(sectors as f64, ideal_sectors as f64).unwrap_or(1.0);
        format!("{parallelism:.0} {active_lanes:4.1} {over_ideal:5.2}x")
    };
    let mut grid = Grid::new(comparison, "on the simulator: parallelism, lanes, sectors");
    for name in comparison.kernels() {
        grid.row(name, |variant| variant.kernel(name)?.simulated.as_ref().map(cell));
    }
    grid.print()
}

fn driver_calls(comparison: &Comparison) -> String {
    let mut grid = Grid::new(comparison, "on the simulator: in all, per launch");
    let copies = ["copies_to_device", "copies_to_host", "bytes_to_device", "bytes_to_host"];
    for counter in ["launches", "waits", "driver_calls", "allocations"].into_iter().chain(copies) {
        grid.row(&counter.replace('_', " "), |variant| {
            let (count, launches) =
                (*variant.driver.get(counter)?, *variant.driver.get("launches")?);
            let each = ratio(count as f64, launches as f64).unwrap_or(0.0);
            Some(format!("{count} {each:9.1}"))
        });
    }
    grid.print()
}

/// A table with a column for each variant. Rows and columns with nothing in them are left out.
struct Grid<'a> {
    variants: &'a [Variant],
    rows: Vec<Row>,
}

impl<'a> Grid<'a> {
    fn new(comparison: &'a Comparison, title: &str) -> Self {
        let mut grid = Self { variants: &comparison.variants, rows: Vec::new() };
        grid.row(title, |variant| Some(variant.name.clone()));
        grid
    }

    fn row(&mut self, name: &str, cell: impl Fn(&Variant) -> Option<String>) {
        let cells = Vec::from_iter(self.variants.iter().map(|it| cell(it).unwrap_or_default()));
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.rows.push([vec![name.to_owned()], cells].concat());
        }
    }

    fn print(&self) -> String {
        text::table(&self.rows, |column| if column == 0 { Side::Left } else { Side::Right }, " | ")
    }
}
