//! A record as a bar chart in SVG. All text goes through `maud`, which escapes it.

use maud::{Markup, html};

use super::record::{Comparison, Metric, Record, Variant};
use super::table;
use crate::report::text::duration;

const WIDTH: usize = 760;
const BARS_START: usize = 250;
const LONGEST_BAR: f64 = 400.0;
const LINE: usize = 15;
/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#f0e442"];

struct Bar {
    value: f64,
    /// The least and the greatest sample.
    range: Option<[f64; 2]>,
    label: String,
}

/// Lines of the chart, from the top.
#[derive(Default)]
struct Canvas(Vec<Markup>);

pub fn draw(record: &Record) -> String {
    let mut canvas = Canvas::default();
    for comparison in &record.comparisons {
        match &record.card {
            Some(card) => canvas.times(comparison, card),
            None => canvas.instructions(comparison, &record.architecture),
        }
    }
    let height = (canvas.0.len() + 2) * LINE;
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height)
            font-family="sans-serif" font-size="11" {
            rect width="100%" height="100%" fill="white" {}
            @for (index, line) in canvas.0.iter().enumerate() {
                g transform={ "translate(0 " ((index + 1) * LINE) ")" } { (line) }
            }
        }
    };
    chart.into_string() + "\n"
}

impl Canvas {
    /// Shows the finest times that there are, and those of the whole run.
    fn times(&mut self, comparison: &Comparison, card: &str) {
        let is_timed = |metric: &Metric| !comparison.timed(*metric).is_empty();
        let finest = [Metric::Compute, Metric::Kernel].into_iter().find(is_timed);
        for metric in finest.into_iter().chain([Metric::Total]) {
            self.heading(comparison, &format!("{}, on {card}", table::title(metric)));
            for name in comparison.timed(metric) {
                self.group(comparison, name, |variant| {
                    let seconds = &variant.time(metric, name)?.seconds;
                    let least = seconds.samples.iter().copied().reduce(f64::min)?;
                    let range = Some([least, least + seconds.spread]);
                    Some(Bar { value: seconds.median, range, label: duration(seconds.median) })
                });
            }
        }
    }

    fn instructions(&mut self, comparison: &Comparison, architecture: &str) {
        self.heading(comparison, &format!("instructions for {architecture}, which are not times"));
        for name in comparison.kernels() {
            self.group(comparison, name, |variant| {
                let kernel = variant.kernel(name)?;
                let label = format!("{}, {} registers", kernel.instructions, kernel.registers);
                Some(Bar { value: kernel.instructions as f64, range: None, label })
            });
        }
    }

    fn heading(&mut self, comparison: &Comparison, text: &str) {
        let first = comparison.variants.first().map_or("", |it| it.description.as_str());
        self.0.push(html! { text x="10" y="10" font-weight="bold" { (first) ": " (text) } });
        self.0.push(html! {});
    }

    /// Each group has a scale of its own.
    fn group(
        &mut self,
        comparison: &Comparison,
        name: &str,
        bar: impl Fn(&Variant) -> Option<Bar>,
    ) {
        let variants = comparison.variants.iter().zip(COLOURS.iter().cycle());
        let bars = Vec::from_iter(variants.filter_map(|(it, colour)| Some((it, colour, bar(it)?))));
        let end = |bar: &Bar| bar.range.map_or(bar.value, |[_, greatest]| greatest);
        let longest = bars.iter().map(|(.., bar)| end(bar)).fold(f64::MIN_POSITIVE, f64::max);
        let length = |value: f64| (value / longest * LONGEST_BAR).round() as usize;
        for (index, (variant, colour, bar)) in bars.iter().enumerate() {
            self.0.push(html! {
                @if index == 0 { text x="10" y="10" { (name) } }
                text x=(BARS_START - 6) y="10" text-anchor="end" fill="#555" { (variant.name) }
                rect x=(BARS_START) width=(length(bar.value)) height=(LINE - 3) fill=(colour) {}
                @if let Some([from, to]) = bar.range.map(|it| it.map(|x| BARS_START + length(x))) {
                    line x1=(from) x2=(to) y1="6" y2="6" stroke="black" {}
                }
                text x=(BARS_START + length(end(bar)) + 6) y="10" { (bar.label) }
            });
        }
        self.0.push(html! {});
    }
}
