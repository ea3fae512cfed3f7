//! A kernel: its launch, its parameters and its code.

use super::{Printer, list, qualified};
use crate::plan::{
    AXES, BlockSize, Capture, Count, Geometry, Kernel, Parameter, Passing, Scheme, Spread, Writers,
};

impl Printer<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel) {
        let scheme = match kernel.scheme {
            Scheme::Loop => "loop",
            Scheme::Spmd => "spmd",
        };
        let traits = [(kernel.is_paired(), "paired"), (kernel.allocates, "allocates")];
        self.braces(
            qualified(format!("{scheme} kernel {}", kernel.name), ", ", traits),
            |printer| {
                printer.geometry(&kernel.geometry);
                kernel.captures.iter().for_each(|capture| printer.capture(capture));
                let parameters = list(kernel.parameters.iter().map(|it| printer.parameter(it)));
                printer.block(format!("code({parameters})"), &kernel.body);
            },
        );
    }

    fn geometry(&mut self, geometry: &Geometry) {
        let counts = [
            ("teams", &geometry.teams, &geometry.teams_if),
            ("threads", &geometry.threads, &geometry.parallel_if),
        ];
        for (name, count, condition) in counts {
            let count = match count {
                Count::One => "1".into(),
                Count::Given(count) => self.expr(count),
                Count::Open => "chosen at launch".into(),
            };
            let condition = condition.as_ref().map(|it| format!(", or 1 unless {}", self.expr(it)));
            self.line(format!("{name}: {count}{}", condition.unwrap_or_default()));
        }
        if let Some(limit) = &geometry.thread_limit {
            self.line(format!("thread limit: {}", self.expr(limit)));
        }
        match geometry.block_size {
            BlockSize::Any => {}
            BlockSize::AtMost(size) => self.line(format!("block: at most {size}")),
            BlockSize::Exactly(size) => self.line(format!("block: exactly {size}")),
        }
        match geometry.spread {
            None => {}
            Some(Spread::Teams) => self.line("each thread stands for a team"),
            Some(Spread::Threads) => self.line("the grid stands for one team"),
        }
        for (axis, loops) in AXES.iter().zip(&geometry.axes) {
            let loops = list(loops.iter().map(|control| self.control(control)));
            let ways = [
                (geometry.covers, "a thread for each iteration"),
                (geometry.iteration_per_team, "a team for each iteration"),
            ];
            self.line(qualified(format!("along {axis}: {loops}"), ", ", ways));
        }
    }

    fn capture(&mut self, capture: &Capture) {
        let passing = match capture.passing {
            Passing::Value => "by value",
            Passing::ValueUnlessPresent => "by value unless present",
            Passing::Mapped => "mapped",
            Passing::Translated => "as a pointer into mapped data",
            Passing::DeviceAddress => "as a device address",
            Passing::Copied => "as a copy",
            Passing::Kept(_) => "as the region keeps it",
            Passing::BoundsOnly => "by its bounds alone",
        };
        let is_by_address = !matches!(capture.passing, Passing::Value | Passing::BoundsOnly);
        let facts = [
            (capture.unmodified, "unchanged"),
            (
                is_by_address && capture.unmodified && capture.writers != Writers::Nobody,
                "other names may write it",
            ),
            (is_by_address && capture.restricted, "restricted"),
            (capture.is_temporary, "a temporary"),
            (capture.compact, "compact"),
            (capture.apart.is_some_and(|it| !it.is_written), "read apart"),
            (capture.apart.is_some_and(|it| it.is_written), "written apart"),
            (capture.apart.is_some_and(|it| it.restricts), "then restricted"),
        ];
        self.line(qualified(format!("takes {} {passing}", self.name(capture.symbol)), ", ", facts));
    }

    fn parameter(&self, parameter: &Parameter) -> String {
        let bound = |word, symbol, dimension: usize| {
            format!("{word}({}, {})", self.name(symbol), dimension + 1)
        };
        match *parameter {
            Parameter::Variable(symbol) => self.name(symbol),
            Parameter::PresentCopy(symbol) => format!("present({})", self.name(symbol)),
            Parameter::Lower { symbol, dimension } => bound("lower", symbol, dimension),
            Parameter::Extent { symbol, dimension } => bound("extent", symbol, dimension),
            Parameter::Stride { symbol, dimension } => bound("stride", symbol, dimension),
            Parameter::Length(symbol) => format!("length({})", self.name(symbol)),
            Parameter::DeviceNumber => "device_number()".into(),
            Parameter::Origin { axis } => format!("origin({})", AXES[axis]),
            Parameter::Room => "room()".into(),
            Parameter::Scratch(ref items) => {
                format!("scratch({})", list(items.iter().map(|it| self.expr(&it.item))))
            }
            Parameter::Ending => "ending".into(),
        }
    }
}
