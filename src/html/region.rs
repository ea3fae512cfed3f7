//! One row of the report: a region, or a message that belongs to none.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::causes::{self, Cause};
use super::listing::{Texts, listing};
use super::prose;
use crate::project::Architecture;
use crate::report::{File, Message, Place, Region, Resources, Status};
use crate::translate::{Launch, Transfer};

/// Lines around a message, and after a directive whose region has no known end.
const CONTEXT: u32 = 4;
/// The body of a data region is host code, which has rows of its own.
const DATA_LINES: u32 = 20;

/// Whether a message is shown with this region.
pub fn explains(message: &Message, region: &Region) -> bool {
    is_inside(&message.place, region) && !matches!(region.status, Status::Data)
}

fn is_inside(place: &Place, region: &Region) -> bool {
    place.file == region.place.file && (region.place.line..=region.end_line).contains(&place.line)
}

pub fn row(file: &File, region: &Region, causes: &[Cause], texts: &Texts) -> Markup {
    let reason = causes::reason(region);
    let mut messages: Vec<_> = file.diagnostics.iter().filter(|it| explains(it, region)).collect();
    if messages.iter().all(|message| Some(message.message.as_str()) != reason) {
        // The error is in something that the region calls or declares.
        messages.extend(file.diagnostics.iter().find(|it| Some(it.message.as_str()) == reason));
    }
    let marked = messages.iter().map(|it| &it.place).filter(|place| is_inside(place, region));
    let marked: Vec<_> = marked.map(|place| place.line).collect();
    let first = region.place.line;
    let (status, last) = match region.status {
        Status::Kernel { .. } => ("kernel", region.end_line),
        Status::Data => ("data", region.end_line.min(first + DATA_LINES)),
        Status::Refused { .. } => ("refused", region.end_line.max(first + CONTEXT)),
    };
    let kinds = Vec::from_iter([status].into_iter().chain(messages.iter().map(|it| it.severity)));
    html! {
        details data-kinds=(kinds.join(" ")) data-causes=(cause_list(causes, &messages)) {
            summary {
                span class={ "badge " (status) } { (status) }
                span.place { (place(file, &region.place)) }
                span.what { (region.procedure) " " code { (region.construct) } }
                span.quiet.remark { (remark(region, &messages)) }
            }
            @for message in &messages { (note(file, message)) }
            div.facts {
                @if !region.anatomy.transfers.is_empty() { (transfers(&region.anatomy.transfers)) }
                @if let (Some(shape), Status::Kernel { scheme, resources, .. }) =
                    (&region.anatomy.launch, &region.status)
                {
                    (launch(shape, scheme))
                    @for (architecture, resources) in resources { (cost(architecture, resources)) }
                }
            }
            div.panes {
                figure {
                    figcaption { (region.place.file) }
                    (listing(&texts.source(&region.place.file), first..=last, &marked))
                }
                @if let Status::Kernel { cuda_lines, .. } = &region.status {
                    figure { (kernel(file.cuda_file.as_deref().zip(*cuda_lines), texts)) }
                }
            }
        }
    }
}

pub fn message_row(file: &File, message: &Message, causes: &[Cause], texts: &Texts) -> Markup {
    let Place { file: name, line } = &message.place;
    html! {
        details data-kinds=(message.severity) data-causes=(cause_list(causes, &[message])) {
            summary {
                span class={ "badge " (message.severity) } { (message.severity) }
                span.place { (place(file, &message.place)) }
                span.what { (prose(&message.message)) }
            }
            (note(file, message))
            div.panes { figure {
                figcaption { (name) }
                (listing(&texts.source(name), line.saturating_sub(CONTEXT)..=line + CONTEXT, &[*line]))
            } }
        }
    }
}

fn cause_list(causes: &[Cause], messages: &[&Message]) -> String {
    let indices = messages.iter().filter_map(|it| causes::index(causes, &it.message));
    Vec::from_iter(indices.map(|index| index.to_string())).join(" ")
}

fn place(file: &File, place: &Place) -> String {
    match place.file == file.path {
        true => format!("line {}", place.line),
        false => format!("{}:{}", place.file, place.line),
    }
}

fn remark(region: &Region, messages: &[&Message]) -> Markup {
    let most = |all: &BTreeMap<_, Resources>| all.values().map(|it| it.registers).max();
    html! {
        @match &region.status {
            Status::Refused { reason } => (prose(reason)),
            Status::Kernel { resources, .. } => {
                @if !messages.is_empty() { span.badge.warning { "warning" } " " }
                @if let Some(registers) = most(resources) { (registers) " registers" }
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

fn transfers(transfers: &[Transfer]) -> Markup {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for Transfer { item, kind, modifiers } in transfers {
        groups.entry((kind, modifiers)).or_default().push(item.as_str());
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

fn launch(launch: &Launch, scheme: &str) -> Markup {
    let number = |number: &Option<String>| match number {
        Some(number) => html! { code { (number) } },
        None => html! { "chosen at launch" },
    };
    html! {
        section {
            h4 { "Launch" }
            dl {
                dt { "scheme" } dd { (scheme) }
                dt { "teams" } dd { (number(&launch.teams)) }
                dt { "threads" } dd { (number(&launch.threads)) }
                @if let Some(limit) = &launch.thread_limit { dt { "at most" } dd { code { (limit) } } }
                @for (axis, loops) in ["x", "y", "z"].iter().zip(&launch.axes) {
                    dt { "along " (axis) } dd { code { (loops.join(", ")) } }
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
