//! `rex-report.json`: every region, what became of it, and why. See `docs/output.md`.

pub mod html;
mod summary;
pub mod text;

use std::collections::BTreeMap;
use std::path::Path;

use rex_cubin::Cubin;
use rex_ir::directives::{Followed, Standard};
use rex_ir::plan::Scheme;
use rex_ir::{Diagnostic, Language, Loader, Span, Warning};
use serde::Serialize;

pub use summary::Summary;

use crate::Session;
use crate::pipeline::compile::{Built, Image};
use crate::pipeline::messages::Causes;
use crate::pipeline::mirror::Placed;
use crate::pipeline::translate::{
    Decisions, Fate, Launch, RegionOutcome, StageOutcome, Translated, TranslatedGroup,
};
use crate::project::{Architecture, Purpose, loader};

pub const FILE_NAME: &str = "rex-report.json";
/// Rises when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Report {
    pub version: u32,
    pub rex: &'static str,
    pub summary: Summary,
    pub programs: Vec<Program>,
    pub files: Vec<File>,
}

#[derive(Debug, Serialize)]
pub struct Program {
    pub name: String,
    pub executable: String,
    pub simulation: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct File {
    pub path: String,
    pub language: &'static str,
    pub program: Option<String>,
    pub directives: Followed,
    pub translated: bool,
    pub host_file: Option<String>,
    pub cuda_file: Option<String>,
    pub cubins: BTreeMap<Architecture, String>,
    pub regions: Vec<Region>,
    pub diagnostics: Vec<Message>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, Serialize)]
pub struct Region {
    #[serde(flatten)]
    pub place: Place,
    pub end_line: u32,
    pub procedure: String,
    pub construct: String,
    /// `None` for a loop of the language itself.
    pub standard: Option<Standard>,
    #[serde(flatten)]
    pub status: Status,
    #[serde(flatten)]
    pub decisions: Decisions,
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Status {
    Kernel {
        /// The first, if it has stages.
        #[serde(flatten)]
        kernel: Kernel,
        replacement: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        stages: Vec<Stage>,
    },
    Data,
    Refused {
        reason: String,
    },
}

#[derive(Debug, Serialize)]
pub struct Kernel {
    pub kernel: String,
    pub scheme: &'static str,
    pub cuda_lines: Option<[u32; 2]>,
    pub resources: BTreeMap<Architecture, Resources>,
}

#[derive(Debug, Serialize)]
pub struct Stage {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub kernel: Kernel,
    pub launch: Launch,
}

impl Region {
    /// Each of its kernels, with its place and its launch.
    pub fn kernels(&self) -> Vec<(&Place, &Kernel, &Launch)> {
        match (&self.status, &self.decisions.launch) {
            (Status::Kernel { kernel, stages, .. }, Some(launch)) if stages.is_empty() => {
                vec![(&self.place, kernel, launch)]
            }
            (Status::Kernel { stages, .. }, _) => {
                stages.iter().map(|it| (&it.place, &it.kernel, &it.launch)).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Resources {
    pub registers: u32,
    pub shared_bytes: u32,
    pub stack_bytes: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Message {
    #[serde(flatten)]
    pub place: Place,
    pub severity: &'static str,
    pub code: &'static str,
    /// That of a warning, also of one that is denied.
    pub name: Option<&'static str>,
    /// How many regions its cause blocks, in all files.
    pub blocks: usize,
    pub message: String,
    pub help: Option<String>,
}

impl Report {
    /// `placed` and `built` are indexed like `groups`. Outputs are named from `out`.
    pub fn new(
        session: &Session,
        out: &Path,
        groups: &[TranslatedGroup],
        placed: &[Vec<Option<Placed>>],
        built: &[Built],
    ) -> Self {
        let sources = session.files.sources();
        let causes = Causes::of(groups.iter().flat_map(|group| &group.files), sources);
        let cubins = built.iter().flat_map(|built| &built.images).flat_map(Image::cubins);
        let parse = |path: &Path| Cubin::parse(&std::fs::read(path).ok()?).ok();
        let cubins = cubins.filter_map(|(_, it)| Some((&*it.path, parse(&it.path)?))).collect();
        let writer = Writer { session, out, causes, cubins };
        let mut files = Vec::new();
        for ((group, placed), built) in groups.iter().zip(placed).zip(built) {
            for (index, (file, placed)) in group.files.iter().zip(placed).enumerate() {
                let image = built.images.iter().find(|image| image.members.contains(&index));
                files.push(writer.file(&group.group.purpose, file, placed.as_ref(), image));
            }
        }
        files.sort_by(|a, b| (&a.path, &a.program).cmp(&(&b.path, &b.program)));
        let programs = built.iter().flat_map(|built| &built.program).map(|program| Program {
            name: program.name.clone(),
            executable: loader::name(out, &program.executable),
            simulation: program.simulation.as_ref().map(|folder| loader::name(out, folder)),
        });
        let (rex, summary) = (env!("CARGO_PKG_VERSION"), Summary::of(groups, sources));
        Self { version: VERSION, rex, summary, programs: programs.collect(), files }
    }
}

struct Writer<'a> {
    session: &'a Session<'a>,
    out: &'a Path,
    causes: Causes<'a>,
    /// Many files may share one.
    cubins: BTreeMap<&'a Path, Cubin>,
}

impl Writer<'_> {
    fn file(
        &self,
        purpose: &Purpose,
        file: &Translated,
        placed: Option<&Placed>,
        image: Option<&Image>,
    ) -> File {
        let name = |path: &Path| loader::name(self.out, path);
        let cubins = || image.into_iter().flat_map(Image::cubins);
        let parsed = cubins().filter_map(|(key, it)| Some((key, self.cubins.get(&*it.path)?)));
        let parsed = Vec::from_iter(parsed);
        File {
            path: loader::name(&self.session.project.root, &file.input.path),
            language: match file.input.language {
                Language::C => "c",
                Language::Cxx => "c++",
                Language::Fortran(_) => "fortran",
            },
            program: match purpose {
                Purpose::Program(name) => Some(name.clone()),
                Purpose::Tree | Purpose::Rest => None,
            },
            directives: file.input.flags.dialect.followed,
            translated: placed.is_some(),
            host_file: placed.map(|placed| name(&placed.host.path)),
            cuda_file: placed.and_then(|placed| placed.cuda.as_ref()).map(|cuda| name(&cuda.path)),
            cubins: cubins().map(|(key, cubin)| (key.clone(), name(&cubin.path))).collect(),
            regions: file.regions.iter().map(|region| self.region(file, region, &parsed)).collect(),
            diagnostics: file.diagnostics.iter().map(|it| self.message(it)).collect(),
        }
    }

    fn region(
        &self,
        file: &Translated,
        region: &RegionOutcome,
        cubins: &[(&Architecture, &Cubin)],
    ) -> Region {
        let kernel = |name: &String, scheme: Scheme| {
            let resources = cubins.iter().filter_map(|(architecture, cubin)| {
                let kernel = cubin.kernels.iter().find(|kernel| kernel.name == *name)?;
                let resources = Resources {
                    registers: kernel.registers,
                    shared_bytes: kernel.shared_bytes,
                    stack_bytes: kernel.stack_bytes,
                };
                Some(((*architecture).clone(), resources))
            });
            let cuda = file.generated.as_ref().and_then(|generated| generated.cuda.as_ref());
            Kernel {
                kernel: name.clone(),
                scheme: scheme_name(scheme),
                cuda_lines: cuda.and_then(|cuda| Some(cuda.kernels.get(name)?.all)),
                resources: resources.collect(),
            }
        };
        let stage = |it: &StageOutcome| Stage {
            place: self.place(it.span),
            kernel: kernel(&it.name, it.scheme),
            launch: it.launch.clone(),
        };
        let status = match &region.fate {
            Fate::Kernel { name, scheme, stages } => Status::Kernel {
                kernel: kernel(name, *scheme),
                replacement: region.replacement.clone(),
                stages: stages.iter().map(stage).collect(),
            },
            Fate::DataOperation => Status::Data,
            Fate::Refused { reason } => Status::Refused { reason: reason.clone() },
        };
        let (procedure, construct) = (region.procedure.clone(), region.construct.clone());
        let (place, extent) = (self.place(region.span), region.extent);
        let end = self.place(Span { start: extent.end.saturating_sub(1), ..extent });
        let end_line = if end.file == place.file { end.line.max(place.line) } else { place.line };
        Region {
            place,
            end_line,
            procedure,
            construct,
            standard: region.standard,
            status,
            decisions: region.decisions.clone(),
        }
    }

    fn message(&self, diagnostic: &Diagnostic) -> Message {
        Message {
            place: self.place(diagnostic.span),
            severity: if diagnostic.is_error() { "error" } else { "warning" },
            code: diagnostic.code.name(),
            name: diagnostic.warning.map(Warning::name),
            blocks: self.causes.blocked_by(diagnostic),
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
        }
    }

    fn place(&self, span: Span) -> Place {
        let sources = self.session.files.sources();
        Place { file: sources.get(span.file).name.clone(), line: sources.line(span) }
    }
}

pub fn scheme_name(scheme: Scheme) -> &'static str {
    match scheme {
        Scheme::Loop => "loop",
        Scheme::Spmd => "spmd",
    }
}
