//! The porting report: one HTML file that shows what [`crate::report`] holds, with the code.
//!
//! All text goes through `maud`, which escapes it. Only our own style and script do not.

mod causes;
mod listing;
mod profile;
mod region;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use causes::Cause;
use listing::Texts;

use crate::profile::Profile;
use crate::report::text::distinct;
use crate::report::{File, Report, Summary};
use crate::terminal::count;

pub const FILE_NAME: &str = "rex-report.html";
/// How many of a cause's messages are named.
const VARIANTS: usize = 8;

/// Sources are named from `root`, and outputs from `out`. A program that was built elsewhere has
/// only a profile.
pub fn page(report: Option<&Report>, profile: Option<&Profile>, root: &Path, out: &Path) -> String {
    let name = root.file_name().unwrap_or(root.as_os_str()).display();
    let texts = Texts::new(root, out);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (name) ": rex porting report" }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header { h1 { (name) } p.quiet { "Porting report, by rex " (env!("CARGO_PKG_VERSION")) } }
                @if let Some(report) = report { (overview(&report.summary, &report.files)) }
                @if let Some(profile) = profile { (profile::section(profile, &texts)) }
                @if let Some(report) = report { (regions(report, profile, &texts)) }
            }
        }
    };
    page.into_string()
}

fn regions(report: &Report, profile: Option<&Profile>, texts: &Texts) -> Markup {
    let causes = causes::of(&report.files);
    let files =
        report.files.iter().filter(|it| !it.regions.is_empty() || !it.diagnostics.is_empty());
    let shares = profile::Shares::of(profile);
    html! {
        @if !causes.is_empty() { (blockers(&causes)) }
        h2 #regions { "Regions" }
        (filters())
        @for file in files { (section(file, &causes, &shares, texts)) }
        script { (PreEscaped(include_str!("report.js"))) }
    }
}

/// Rounded down, so that 100% means all.
fn share(part: usize, whole: usize) -> String {
    (part * 100).checked_div(whole).map_or("–".into(), |percent| format!("{percent}%"))
}

fn overview(summary: &Summary, files: &[File]) -> Markup {
    let Summary { regions, refused, data_constructs, .. } = *summary;
    let parts = [
        // A region may have several kernels, and counts once here.
        ("kernel", regions - data_constructs - refused, "kernel"),
        ("data", data_constructs, "data construct"),
        ("refused", refused, "refused region"),
    ];
    let failed = files.iter().filter(|file| !file.translated);
    let unread = failed.clone().filter(|file| file.regions.is_empty());
    let unread = distinct(unread.map(|file| &file.path)).len();
    let failed = distinct(failed.map(|file| &file.path)).len();
    html! {
        section.overview {
            p { span.share { (share(regions - refused, regions)) } " "
                (regions - refused) " of " (count(regions, "region")) " translated" }
            div.bar aria-hidden="true" {
                @for (class, number, _) in parts.iter().filter(|part| part.1 > 0) {
                    span class=(class) style={ "flex-grow:" (number) } {}
                }
            }
            ul.legend {
                @for (class, number, noun) in parts { li class=(class) { (count(number, noun)) } }
            }
            p.quiet {
                (count(summary.files, "file")) ", " (failed) " with errors; "
                (count(summary.warnings, "warning")) ". "
                @if unread > 0 {
                    "Errors may hide more regions in " (count(unread, "file")) " where none was found."
                }
            }
        }
    }
}

fn blockers(causes: &[Cause]) -> Markup {
    html! {
        h2 { "What blocks the rest" }
        table.causes {
            thead { tr { th.number { "Regions" } th.number { "Files" } th { "Cause" } } }
            tbody {
                @for (index, cause) in causes.iter().enumerate() {
                    tr {
                        td.number { (cause.regions()) }
                        td.number { (cause.files) }
                        td {
                            a href="#regions" data-show=(index) { (prose(cause.title())) }
                            " " span.code { (cause.code) }
                            @if cause.messages.len() > 1 { p.quiet { (variants(&cause.variants())) } }
                            @if let Some(help) = cause.help { p.quiet { "Help: " (prose(help)) } }
                        }
                    }
                }
            }
        }
    }
}

fn variants(variants: &[(String, usize)]) -> Markup {
    html! {
        @for (names, regions) in variants.iter().take(VARIANTS) {
            code { (names) } @if *regions > 1 { " ×" (regions) } " "
        }
        @if variants.len() > VARIANTS { "and " (variants.len() - VARIANTS) " more" }
    }
}

/// A message, with what is between backquotes as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

/// The script shows them, as they do nothing without it.
fn filters() -> Markup {
    html! {
        form #filters hidden {
            input #search type="search" aria-label="Search"
                placeholder="File, procedure, construct or message";
            select #status aria-label="Status" {
                option value="" { "Everything" }
                option value="kernel" { "Kernels" }
                option value="data" { "Data constructs" }
                option value="refused" { "Refused regions" }
                option value="error" { "Errors" }
                option value="warning" { "Warnings" }
            }
            button #cause type="button" hidden { "One cause only ×" }
            output #shown {}
        }
    }
}

fn section(file: &File, causes: &[Cause], shares: &profile::Shares, texts: &Texts) -> Markup {
    let refused = file.regions.iter().filter(|region| causes::reason(region).is_some()).count();
    let shown: Vec<_> = file.regions.iter().flat_map(|it| region::messages(file, it)).collect();
    let loose =
        file.diagnostics.iter().filter(|it| !shown.iter().any(|own| std::ptr::eq(*own, *it)));
    html! {
        section.file {
            h3 {
                span { (file.path) @if let Some(program) = &file.program { span.quiet { " in " (program) } } }
                @if !file.regions.is_empty() {
                    span.quiet { (file.regions.len() - refused) " of " (file.regions.len()) " translated" }
                }
            }
            @for message in loose { (region::message_row(file, message, causes, texts)) }
            @for region in &file.regions { (region::row(file, region, causes, shares.at(&region.place), texts)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_is_a_hundred_percent() {
        assert_eq!([share(999, 1000), share(3, 3), share(0, 0)], ["99%", "100%", "–"]);
    }

    #[test]
    fn a_message_is_escaped_inside_and_outside_its_code() {
        assert_eq!(prose("<a> `b<c>` &").into_string(), "&lt;a&gt; <code>b&lt;c&gt;</code> &amp;");
    }
}
