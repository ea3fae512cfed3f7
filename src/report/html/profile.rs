//! The profile: a chart of where the time goes, the findings beside their lines, and its tables.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::listing::{Texts, listing};
use super::prose;
use crate::profile::table::{self, Table};
use crate::profile::{Finding, Profile};
use crate::report::Place;
use crate::report::text::{Side, duration};

/// The bars of the chart. The rest are one more.
const BARS: usize = 15;
/// The findings that are shown open.
const OPEN_FINDINGS: usize = 3;
/// The lines shown before a finding's, and at most after it.
const CONTEXT: [u32; 2] = [2, 14];

pub fn section(profile: &Profile, texts: &Texts) -> Markup {
    let [heading, parts, counts] = table::summary(profile);
    html! {
        h2 #profile { @if profile.card.is_some() { "Where the time goes" } @else { "Where the time would go" } }
        p { (heading) }
        p.quiet { (parts) " " (counts) }
        (chart(profile))
        @if profile.card.is_none() {
            h2 { "Findings" }
            @if profile.findings.is_empty() { p.quiet { "None." } }
            @else {
                section.findings {
                    @for (index, it) in profile.findings.iter().enumerate() { (finding(it, index, texts)) }
                }
            }
        }
        @for it in table::tables(profile) { (counts_table(&it)) }
    }
}

struct Bar {
    class: &'static str,
    label: String,
    seconds: f64,
    /// The index of its first finding.
    finding: Option<usize>,
}

fn chart(profile: &Profile) -> Markup {
    let first = |is_it: &dyn Fn(&Finding) -> bool| profile.findings.iter().position(is_it);
    let kernels = profile.kernels.iter().map(|kernel| Bar {
        class: "kernel",
        label: kernel.place.as_ref().map_or(kernel.name.clone(), |it| format!("{it} kernel")),
        seconds: kernel.seconds,
        finding: first(&|it| it.kernel.as_ref() == Some(&kernel.name)),
    });
    let constructs = profile.constructs.iter().map(|construct| Bar {
        class: "data",
        label: format!(
            "{} {}",
            table::line(&construct.place),
            table::construct_name(construct.kind)
        ),
        seconds: construct.seconds,
        finding: first(&|it| {
            it.kernel.is_none() && construct.place.iter().any(|at| is_about(it, at))
        }),
    });
    let mut bars = Vec::from_iter(kernels.chain(constructs).filter(|bar| bar.seconds > 0.0));
    if profile.card.is_some() {
        let seconds = profile.seconds.transfers;
        bars.push(Bar { class: "data", label: "all transfers".into(), seconds, finding: None });
    }
    bars.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    if bars.len() > BARS + 1 {
        let rest = bars.split_off(BARS);
        let (label, seconds) =
            (format!("{} more", rest.len()), rest.iter().map(|it| it.seconds).sum());
        bars.push(Bar { class: "rest", label, seconds, finding: None });
    }
    let longest = bars.iter().map(|bar| bar.seconds).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        ul.legend { li.kernel { "kernels" } li.data { "transfers and calls" } }
        div.chart {
            @for bar in &bars {
                span.label { (bar.label) }
                span.track { span class=(bar.class) style={ "width:" (format!("{:.1}", 100.0 * bar.seconds / longest)) "%" } {} }
                span.number { (duration(bar.seconds)) }
                span {
                    @if let Some(index) = bar.finding {
                        a href={ "#finding-" (index) } { (profile.findings[index].kind.name()) }
                    }
                }
            }
        }
    }
}

fn is_about(finding: &Finding, place: &Place) -> bool {
    finding.place.iter().chain(&finding.related).any(|it| it == place)
}

fn finding(finding: &Finding, index: usize, texts: &Texts) -> Markup {
    html! {
        details open[index < OPEN_FINDINGS] {
            summary {
                span.place { (table::line(&finding.place)) }
                span.what { (prose(&finding.message)) }
                span.quiet.remark { "about " (duration(finding.seconds)) }
            }
            // A link to what is inside opens it.
            p.note.warning id={ "finding-" (index) } { "Help: " (prose(&finding.help)) " " span.code { (finding.kind.name()) } }
            div.panes { @for excerpt in excerpts(finding, texts) { (excerpt) } }
        }
    }
}

/// Of its own line, and of the first related one that is not near.
fn excerpts(finding: &Finding, texts: &Texts) -> Vec<Markup> {
    let lines = |place: &Place| place.line.saturating_sub(CONTEXT[0])..=place.line + CONTEXT[1];
    let is_near = |place: &&Place| {
        finding.place.iter().any(|own| own.file == place.file && lines(own).contains(&place.line))
    };
    let all = || finding.place.iter().chain(&finding.related);
    let excerpt = |place: &Place| {
        let marked = Vec::from_iter(all().filter(|it| it.file == place.file).map(|it| it.line));
        html! { figure { figcaption { (place.file) } (listing(&texts.source(&place.file), lines(place), &marked)) } }
    };
    finding.place.iter().chain(all().find(|it| !is_near(it))).map(excerpt).collect()
}

fn counts_table(Table { title, columns, rows }: &Table) -> Markup {
    let class = |side: Side| matches!(side, Side::Right).then_some("number");
    html! {
        details.counts {
            summary { (title) " " span.quiet { (rows.len()) } }
            div.scroll { table {
                thead { tr { @for (name, side) in columns { th class=[class(*side)] { (name) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (cell, (_, side)) in row.iter().zip(columns) { td class=[class(*side)] { (cell) } } }
                    }
                }
            } }
        }
    }
}

/// What the profile says of each directive's line.
#[derive(Default)]
pub struct Shares<'a>(BTreeMap<&'a Place, Share<'a>>);

#[derive(Default)]
pub struct Share<'a> {
    seconds: f64,
    is_estimate: bool,
    findings: Vec<&'a Finding>,
}

impl<'a> Shares<'a> {
    pub fn of(profile: Option<&'a Profile>) -> Self {
        let mut shares = BTreeMap::<_, Share>::new();
        let Some(profile) = profile else { return Self::default() };
        let kernels = profile.kernels.iter().map(|it| (&it.place, it.seconds));
        let constructs = profile.constructs.iter().map(|it| (&it.place, it.seconds));
        for (place, seconds) in kernels.chain(constructs) {
            let Some(place) = place else { continue };
            let share = shares.entry(place).or_default();
            (share.seconds, share.is_estimate) = (share.seconds + seconds, profile.card.is_none());
        }
        for finding in &profile.findings {
            // A kernel's related lines are its statements.
            let related = finding.related.iter().filter(|_| finding.kernel.is_none());
            for place in finding.place.iter().chain(related) {
                shares.entry(place).or_default().findings.push(finding);
            }
        }
        Self(shares)
    }

    pub fn at(&self, place: &Place) -> Option<&Share<'a>> {
        self.0.get(place)
    }
}

impl Share<'_> {
    pub fn remark(&self) -> Markup {
        html! {
            @for it in &self.findings { span.badge.warning { (it.kind.name()) } " " }
            @if self.is_estimate { "about " } (duration(self.seconds))
        }
    }

    pub fn notes(&self) -> Markup {
        html! {
            @for it in &self.findings {
                p.note.warning {
                    (prose(&it.message)) " " span.code { (it.kind.name()) }
                    br; span.quiet { "Help: " (prose(&it.help)) }
                }
            }
        }
    }
}
