//! One row of the report: a region, or a message that belongs to none.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use maud::{Markup, html};
use rex_ir::directives::{Standard, advice};

use super::causes::{self, Cause};
use super::listing::{Texts, listing};
use super::profile::Share;
use super::prose;
use crate::pipeline::translate::Launch;
use crate::project::Architecture;
use crate::report::{File, Message, Place, Region, Resources, Status};

/// The lines shown on each side of a message.
const CONTEXT: u32 = 4;
/// The most lines shown of a data region, whose body is host code, or of one with no known end.
const OPENING_LINES: u32 = 20;

/// The messages that are shown with a region: those inside it, and the error that refused it.
pub fn messages<'a>(file: &'a File, region: &Region) -> Vec<&'a Message> {
    let Place { file: name, line: first } = &region.place;
    let last = if matches!(region.status, Status::Data) { *first } else { region.end_line };
    let all = file.diagnostics.iter();
    let mut own: Vec<_> =
        all.clone().filter(|it| is_within(&it.place, name, *first..=last)).collect();
    let is_reason = |it: &&Message| Some(it.message.as_str()) == causes::reason(region);
    if !own.iter().any(is_reason) {
        // It is in something that the region calls, or past what is known of its end.
        let follows = |it: &&Message| is_within(&it.place, name, *first..=u32::MAX);
        let mut reasons = all.filter(is_reason);
        own.extend(reasons.clone().find(follows).or_else(|| reasons.next()));
    }
    own
}

fn is_within(place: &Place, file: &str, lines: RangeInclusive<u32>) -> bool {
    place.file == file && lines.contains(&place.line)
}

pub fn row(
    file: &File,
    region: &Region,
    causes: &[Cause],
    share: Option<&Share>,
    texts: &Texts,
) -> Markup {
    let messages = messages(file, region);
    let (name, first) = (&region.place.file, region.place.line);
    let (status, last) = match region.status {
        Status::Kernel { .. } => ("kernel", region.end_line),
        Status::Data => ("data", region.end_line.min(first + OPENING_LINES)),
        Status::Refused { .. } => {
            // Only its directive may be known, so go on to an error that is near.
            let places = messages.iter().map(|message| &message.place);
            let near = places.filter(|it| is_within(it, name, first..=first + OPENING_LINES));
            ("refused", near.map(|place| place.line + 2).fold(region.end_line, u32::max))
        }
    };
    let places = messages.iter().map(|message| &message.place);
    let (inside, outside): (Vec<_>, Vec<_>) =
        places.partition(|it| is_within(it, name, first..=last));
    let marked: Vec<_> = inside.iter().map(|place| place.line).collect();
    let kinds = Vec::from_iter([status].into_iter().chain(messages.iter().map(|it| it.severity)));
    html! {
        details data-kinds=(kinds.join(" ")) data-causes=(cause_list(causes, &messages)) {
            summary {
                span class={ "badge " (status) } { (status) }
                span.place { (place(file, &region.place)) }
                span.what { (region.procedure) " " code { (region.construct) } }
                span.quiet.remark { (remark(region, &messages)) }
                @if let Some(share) = share { span.quiet { (share.remark()) } }
            }
            @if let Some(share) = share { (share.notes()) }
            @for message in &messages { (note(file, message)) }
            (facts(region))
            div.panes {
                figure {
                    figcaption { (name) }
                    (listing(&texts.source(name), first..=last, &marked))
                    @if last < region.end_line { p.quiet { "It ends at line " (region.end_line) "." } }
                }
                @for place in outside { (surroundings(place, texts)) }
                @if let Status::Kernel { .. } = &region.status {
                    figure { (kernel(file.cuda_file.as_deref().zip(cuda_lines(region)), texts)) }
                }
            }
        }
    }
}

/// From the start of its first kernel to the end of its last.
fn cuda_lines(region: &Region) -> Option<[u32; 2]> {
    let kernels = region.kernels();
    Some([kernels.first()?.1.cuda_lines?[0], kernels.last()?.1.cuda_lines?[1]])
}

pub fn message_row(file: &File, message: &Message, causes: &[Cause], texts: &Texts) -> Markup {
    html! {
        details data-kinds=(message.severity) data-causes=(cause_list(causes, &[message])) {
            summary {
                span class={ "badge " (message.severity) } { (message.severity) }
                span.place { (place(file, &message.place)) }
                span.what { (prose(&message.message)) }
            }
            (note(file, message))
            div.panes { (surroundings(&message.place, texts)) }
        }
    }
}

fn surroundings(Place { file, line }: &Place, texts: &Texts) -> Markup {
    let lines = line.saturating_sub(CONTEXT)..=line + CONTEXT;
    html! { figure { figcaption { (file) } (listing(&texts.source(file), lines, &[*line])) } }
}

fn cause_list(causes: &[Cause], messages: &[&Message]) -> String {
    let indices = messages.iter().filter_map(|it| causes::index(causes, &it.message));
    Vec::from_iter(indices.map(|index| index.to_string())).join(" ")
}

fn place(file: &File, place: &Place) -> String {
    match place.file == file.path {
        true => format!("line {}", place.line),
        false => place.to_string(),
    }
}

fn remark(region: &Region, messages: &[&Message]) -> Markup {
    let resources = region.kernels().into_iter().flat_map(|it| it.1.resources.values());
    let most = resources.map(|it| it.registers).max();
    html! {
        @match &region.status {
            Status::Refused { reason } => (prose(reason)),
            Status::Kernel { replacement, stages, .. } => {
                @if let Some(name) = replacement { span.badge.data title=(name) { "tuned by hand" } " " }
                @if !messages.is_empty() { span.badge.warning { "warning" } " " }
                @if !stages.is_empty() { (stages.len()) " stages " }
                @if let Some(registers) = most { (registers) " registers" }
            }
            Status::Data => {}
        }
    }
}

fn note(file: &File, message: &Message) -> Markup {
    html! {
        p class={ "note " (message.severity) } {
            (place(file, &message.place)) ": " (prose(&message.message))
            " " span.code { (message.code) }
            @if let Some(help) = &message.help { br; span.quiet { "Help: " (prose(help)) } }
        }
    }
}

fn facts(region: &Region) -> Markup {
    html! {
        div.facts {
            @if !region.decisions.transfers.is_empty() { (transfers(region)) }
            @for (place, kernel, shape) in region.kernels() {
                (launch(region, shape, kernel.scheme, (*place != region.place).then_some(place.line)))
                @for (architecture, resources) in &kernel.resources { (cost(architecture, resources)) }
            }
        }
    }
}

fn transfers(region: &Region) -> Markup {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for transfer in &region.decisions.transfers {
        let words = transfer.words(region.standard, &region.construct);
        groups.entry(words).or_default().push(transfer.item.as_str());
    }
    html! {
        section.transfers {
            h4 { "Transfers" }
            dl {
                @for ((kind, modifiers), items) in groups {
                    dt { (kind) @for modifier in modifiers { ", " (modifier) } }
                    dd { code { (items.join(", ")) } }
                }
            }
        }
    }
}

fn launch(region: &Region, launch: &Launch, scheme: &str, stage: Option<u32>) -> Markup {
    let number = |number: &Option<String>| match number {
        Some(number) => html! { code { (number) } },
        None => html! { "chosen at launch" },
    };
    html! {
        section {
            h4 { "Launch" @if let Some(line) = stage { " at line " (line) } }
            dl {
                dt { "scheme" } dd { (scheme) }
                dt { (advice::of(region.standard.unwrap_or(Standard::OpenMp)).teams) } dd { (number(&launch.teams)) }
                dt { "threads" } dd { (number(&launch.threads)) }
                @if let Some(limit) = &launch.thread_limit { dt { "at most" } dd { code { (limit) } } }
                @for each in &launch.loops {
                    dt { code { (each.variable) } ", line " (each.line) } dd { (prose(&each.place())) }
                }
            }
        }
    }
}

fn cost(architecture: &Architecture, resources: &Resources) -> Markup {
    html! {
        section {
            h4 { "On " (architecture) }
            dl {
                dt { "registers" } dd { (resources.registers) }
                dt { "shared" } dd { (resources.shared_bytes) " bytes" }
                dt { "stack" }
                dd { @if let Some(bytes) = resources.stack_bytes { (bytes) " bytes" } @else { "recursive" } }
            }
        }
    }
}

fn kernel(place: Option<(&str, [u32; 2])>, texts: &Texts) -> Markup {
    html! {
        @if let Some((name, [first, last])) = place {
            figcaption { (name) }
            (listing(&texts.output(name), first..=last, &[]))
        } @else {
            figcaption { "No CUDA file" }
            p.quiet { "This region translates. Its kernel is written once the file has no errors." }
        }
    }
}
