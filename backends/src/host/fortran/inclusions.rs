//! Included files that have edits. Each inclusion has its own, so it gets its own copy of the file,
//! beside the original, and its line names that copy.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use rex_ir::edit::{Edit, Text};
use rex_ir::plan::Plan;
use rex_ir::{FileId, Inclusion, Language, SourceForm, Sources, Span};

/// What stands around the name in an `include` line, which cannot be continued.
const INCLUDE_LINE: &str = "      include ''";

/// Adds the edits of the including lines, and gives the path of each inclusion that is written out.
/// Those with the same edits share one.
pub fn redirect(
    plan: &Plan,
    sources: &Sources,
    edits: &mut Vec<Edit>,
) -> BTreeMap<FileId, PathBuf> {
    let (inclusions, mut paths) = (&plan.unit.host_text.inclusions, BTreeMap::new());
    let mut by_file = BTreeMap::<FileId, Vec<Edit>>::new();
    edits.drain(..).for_each(|edit| by_file.entry(edit.span.file).or_default().push(edit));
    let mut copies = HashMap::<FileId, Vec<(Vec<Edit>, usize)>>::new();
    for (number, inclusion) in inclusions.iter().enumerate().rev() {
        let Some(own) = by_file.remove(&inclusion.id) else { continue };
        let placeless = |edit: &Edit| Edit {
            span: Span { file: inclusion.original, ..edit.span },
            ..edit.clone()
        };
        let (version, known) =
            (Vec::from_iter(own.iter().map(placeless)), copies.entry(inclusion.original));
        let known = known.or_default();
        let twin = known.iter().find(|it| it.0 == version).map(|it| it.1);
        let path = sources.get(inclusion.id).path.clone();
        let path = path.with_file_name(file_name(plan, inclusions, twin.unwrap_or(number), &path));
        let line = including_line(plan, inclusion, &path, sources);
        if twin.is_none() {
            known.push((version, number));
            paths.insert(inclusion.id, path);
            edits.extend(own);
        }
        let idle = inclusion.idle.iter().map(|&lines| Edit::replace(lines, Vec::new()));
        for edit in idle.chain([Edit::replace(inclusion.lines, vec![line])]) {
            let around = by_file.entry(edit.span.file).or_default();
            // The new line has no sentinel or indentation to mend.
            around.retain(|it| {
                !(matches!(it.text, Text::Inline(_))
                    && it.span.start < it.span.end
                    && edit.span.contains(it.span))
            });
            around.push(edit);
        }
    }
    edits.extend(by_file.into_values().flatten());
    paths
}

/// The original's stem, as far as a line has room for it, the file's tag and the inclusion's number.
/// Its extension keeps a build from taking it for a source.
fn file_name(plan: &Plan, inclusions: &[Inclusion], number: usize, original: &Path) -> String {
    let end = format!("_{}_{}.inc", plan.tag, number + 1);
    let width: usize =
        if plan.unit.language == Language::Fortran(SourceForm::Fixed) { 72 } else { 132 };
    let folder = inclusions[number].name.rfind('/').map_or(0, |last| last + 1);
    let room = width.saturating_sub(INCLUDE_LINE.len() + folder + end.len());
    let stem = original.file_stem().unwrap_or_default().to_string_lossy();
    let plain = stem.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' });
    String::from_iter(plain.take(room)) + &end
}

fn including_line(plan: &Plan, inclusion: &Inclusion, copy: &Path, sources: &Sources) -> String {
    let written = Path::new(&inclusion.name);
    // The search that found the original finds the copy, unless it starts outside the mirror.
    let name = if written.is_absolute() {
        let from = if inclusion.is_directive { inclusion.lines.file } else { plan.unit.file };
        relative(copy, sources.get(from).path.parent().unwrap_or(written))
    } else {
        written.with_file_name(copy.file_name().unwrap_or_default())
    };
    match name.to_string_lossy() {
        name if inclusion.is_directive => format!("#include \"{name}\""),
        name if name.contains('\'') => format!("      include \"{name}\""),
        name => format!("      include '{name}'"),
    }
}

fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}
