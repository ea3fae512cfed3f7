//! Translates one source and compiles it into an object that carries its device code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rex_ir::directives::Followed;
use rex_ir::host_flow::Conducts;
use rex_ir::{Code, Diagnostic, Language, Loader, Warning};

use super::modules::{FortranSource, closure};
use super::outputs::{Outputs, discard};
use super::record::{Borrowed, Offered, PassedOver, Record, as_they_are};
use super::{callees, dependencies, scratch};
use crate::commands::dump;
use crate::error::{Error, IoContext, Result};
use crate::output::Folder;
use crate::pipeline::compile::{HostFile, runtime_module};
use crate::pipeline::translate::{self, Modules, Translated, TranslatedGroup, dialect};
use crate::pipeline::tuning::Tuning;
use crate::pipeline::{messages, mirror};
use crate::project::compiler_line::{Arguments, directives_named};
use crate::project::warnings::Warnings;
use crate::project::{Flags, Group, Input, Project, Purpose};
use crate::toolchain::process;
use crate::{Session, toolchain};

/// `session` works in the current folder, and has a temporary output folder.
pub fn compile(
    session: &Session,
    arguments: &Arguments,
    outputs: &Outputs,
    (source, language): (&Path, Language),
    object: &Path,
) -> Result<()> {
    let here = &session.project.root;
    let path = session.files.resolve(source).context("open", source)?;
    path.metadata().context("open", source)?;
    let mut flags = Flags::parse_words(&arguments.flags, here, |_, message| Error::setup(message))?;
    // A compiler does not optimise unless it is asked to.
    flags.other.insert(0, "-O0".into());
    let module_folder = here.join(arguments.module_folder.clone().unwrap_or_default());
    flags.offloading = arguments.offloading.clone();
    let input = Input { path, language, flags: Arc::new(flags) };
    let translate = |dialect| Alone::translate(session, input.read_as(dialect), &module_folder);
    let (asked, wants_openmp) = (asked(session, arguments)?, arguments.offloading.host_openmp);
    let Alone { mut file, borrowed } =
        dialect::as_asked(session, asked.unwrap_or_default(), wants_openmp, &translate)?;
    if file.input.flags.dialect.has_openacc() {
        session.project.engine.check_runs_openacc()?;
    }

    let tuned = tune(session, &mut file)?;
    outputs.spare(session.files.sources().paths().iter().chain(&file.unseen))?;

    messages::judge(&mut file, &warnings(session, &input, arguments)?, session.files.sources());
    messages::show(session, [&mut file]);
    if file.has_errors() {
        return Err(Error::Sources);
    }
    if arguments.offloading.informs {
        dump::regions(session, &file).iter().for_each(|line| session.terminal.note(line));
    }
    let passed_over = file.census.passed_over.filter(|_| asked.is_none());
    let compiled = borrowed.as_ref().map(|borrowed| borrowed.by.clone());
    let record = Record::of(session, &file, borrowed, &tuned);
    let provides = file.modules.provides.clone();
    let offers = Some(std::mem::take(&mut file.modules.offers)).filter(|it| it.are_any());
    let offered = compiled.clone().zip(offers).map(|(by, offers)| Offered { by, offers });

    dependencies::list(session, arguments, &file.input, source, object, &tuned)?;
    host_object(session, file, source, object, record.is_some())?;
    let finish = || {
        compiled.map_or(Ok(()), |source| source.leave_notes(&provides, &module_folder))?;
        offered.map_or(Ok(()), |it| it.attach(session, object))?;
        passed_over.map_or(Ok(()), |span| PassedOver::attach(session, span, object))?;
        record.map_or(Ok(()), |it| it.attach(object, &session.project.out, session.terminal))
    };
    finish().inspect_err(|_| discard(object))
}

/// The directives that a command is told to follow.
pub fn asked(session: &Session, arguments: &Arguments) -> Result<Option<Followed>> {
    const VARIABLE: &str = "REX_DIRECTIVES";
    let named = toolchain::variable(VARIABLE);
    let named =
        named.map(|name| directives_named(&name.to_string_lossy(), VARIABLE)).transpose()?;
    let set = arguments.directives.or(named).or(session.project.config.directives);
    Ok(set.or(arguments.offloading.followed()))
}

/// A file that was translated without its program.
struct Alone {
    file: Translated,
    borrowed: Option<Borrowed>,
}

impl Alone {
    fn translate(session: &Session, input: Input, module_folder: &Path) -> Result<Self> {
        if !matches!(input.language, Language::Fortran(_)) {
            return Ok(Self { file: translate::c_alone(session, &input)?, borrowed: None });
        }
        let (path, flags) = (input.path, Arc::unwrap_or_clone(input.flags));
        let first = [session.project.root.as_path()].into_iter().chain(path.parent());
        let folders = first.chain(flags.include_paths.iter().map(PathBuf::as_path));
        let module_folders = folders.chain([module_folder]).map(Path::to_owned).collect();
        let (uses, aware_names, declares, located) = Default::default();
        let source =
            FortranSource { path, flags, module_folders, uses, aware_names, declares, located };
        let (file, borrowed) = translate_fortran(session, &source, None, &[])?;
        Ok(Self { file, borrowed: Some(borrowed) })
    }
}

impl AsMut<[Translated]> for Alone {
    fn as_mut(&mut self) -> &mut [Translated] {
        std::slice::from_mut(&mut self.file)
    }
}

/// Compiles the host file of `source`, which `needs_rex` unless it is the original as it stands.
pub fn host_object(
    session: &Session,
    file: Translated,
    source: &Path,
    object: &Path,
    needs_rex: bool,
) -> Result<()> {
    let (files, language) = (vec![file.input.clone()], file.input.language);
    let group = Group { purpose: Purpose::Rest, files, link_flags: Vec::new(), directives: None };
    let groups = [TranslatedGroup { group: &group, files: vec![file] }];
    let folder = Folder::open(session.project, session.terminal)?;
    let placed = mirror::write(session, &folder, &groups)?.into_iter().flatten().flatten().next();
    let (file, placed) = (&groups[0].files[0], &placed.ok_or(Error::Sources)?);
    let host = HostFile { session, folder: &folder, file, placed };
    host.check_rewritten_headers()?;
    let mut command = host.command()?;
    if needs_rex {
        // The linker would make a new object from an optimiser's one, without the record.
        command.arg("-fno-lto");
        scratch::hide(&host, &mut command)?;
        if matches!(language, Language::Fortran(_)) {
            command.arg("-I").arg(runtime_module(session, language)?.folder);
        }
    }
    command.arg("-c").arg(if needs_rex { host.source() } else { source });
    let job = format!("compile `{}`", source.display());
    process::compile(command.arg("-o").arg(object), &job, session.terminal)?;
    if needs_rex && session.tools.compiler(language)?.gfortran.is_some() {
        scratch::rename_in_object(object, host.source(), source)?;
    }
    Ok(())
}

/// Reads no more of the other files than this one turns out to need. A procedure that is in no module
/// comes from the `linked` sources. Until those are known, the files nearby stand in for them. The
/// `choices` are the linked sources of the types and procedures that its kernels choose among.
pub fn translate_fortran(
    session: &Session,
    source: &FortranSource,
    linked: Option<&[FortranSource]>,
    choices: &[FortranSource],
) -> Result<(Translated, Borrowed)> {
    let (input, located) = (source.input(), &source.located);
    let mut file = translate::fortran_among(session, &input, None, &Conducts::new(), located)?;
    let (uses, declares) = (file.modules.uses.clone(), file.modules.declares);
    let mut by = FortranSource { uses, declares, ..source.clone() };
    let (found, quiet) = callees::consult(session, &by, &file, linked)?;
    let translate = |all: &[FortranSource]| {
        let others = all.iter().filter(|it| it.path != source.path).map(FortranSource::input);
        let others = Vec::from_iter(others);
        translate::fortran_among(session, &input, Some(&others), &found.conducts, located)
    };
    by.aware_names = found.aware_names.clone();
    let mut known = vec![by.clone()];
    let Modules { needs_compiler, shapes_host, .. } = file.modules;
    let has_no_kernel = file.generated.as_ref().is_some_and(|it| it.cuda.is_none());
    let is_plain = has_no_kernel && !needs_compiler && !shapes_host && located.is_empty();
    let may_allocate = || closure([by.clone()]).iter().any(|it| it.declares);
    if !is_plain || !file.regions.is_empty() || !found.conducts.is_empty() || may_allocate() {
        known = closure(known.into_iter().chain(choices.to_vec()));
        if known.len() > 1 || !found.conducts.is_empty() || needs_compiler {
            file = translate(&known)?;
        }
    }
    let is_provisional = lacks_a_name(&file) || file.diagnostics.iter().any(leaves_out_a_target);
    let mut read_too = Vec::new();
    if is_provisional {
        let nearby = || known.iter().flat_map(FortranSource::neighbours).collect();
        let mut all = closure([&known, linked.unwrap_or_default()].concat());
        all.extend(all.iter().flat_map(FortranSource::submodules).collect::<Vec<_>>());
        let Project { config, base, .. } = project_of(session, &source.path)?;
        let is_kept = |it: &FortranSource| {
            !it.path.strip_prefix(&base).is_ok_and(|path| config.exclude.covers(path))
        };
        all.extend(linked.map_or_else(nearby, |_| Vec::new()).into_iter().filter(is_kept));
        read_too = closure(all);
        file = translate(&read_too)?;
    }
    let provider =
        |path: &PathBuf| known.iter().chain(&read_too).find(|it| it.path == *path).cloned();
    let locates =
        file.locates.iter().filter_map(|(label, path)| Some((label.clone(), provider(path)?)));
    let locates = locates.collect();
    let read = session.files.sources().paths().into_iter().filter(|path| *path != source.path);
    let own = session.files.sources().find(&source.path).map(|id| session.files.key(id));
    let modules = closure([by.clone()]).len();
    let macros = known.iter().map(|it| (it.path.clone(), callees::reading(it, None))).collect();
    let (from, offloads_loops) = (as_they_are(read), session.project.offload_do_concurrent);
    let wants = file.modules.wants.clone();
    Ok((
        file,
        Borrowed {
            by,
            own,
            modules,
            from,
            quiet,
            macros,
            offloads_loops,
            is_provisional,
            wants,
            locates,
        },
    ))
}

pub fn leaves_out_a_target(diagnostic: &Diagnostic) -> bool {
    diagnostic.warning == Some(Warning::HostOnlyTarget)
}

pub fn lacks_a_name(file: &Translated) -> bool {
    file.diagnostics.iter().any(|it| it.is_error() && it.code == Code::Undeclared)
}

/// Puts in its hand-tuned kernels, and gives the files that it then needs.
pub fn tune(session: &Session, file: &mut Translated) -> Result<Vec<PathBuf>> {
    let project = project_of(session, &file.input.path)?;
    Ok(Tuning::new(session, &project, &project.base)?.apply(file))
}

pub fn warnings(session: &Session, input: &Input, arguments: &Arguments) -> Result<Warnings> {
    let own = project_of(session, &input.path)?;
    let Project { config, base, .. } = if own.config.exists() { &own } else { session.project };
    Ok(Warnings::new(config, base, &arguments.warnings, &session.project.root))
}

/// A build may run far from its sources, so what concerns a source is in the configuration that is
/// nearest to it.
fn project_of(session: &Session, source: &Path) -> Result<Project> {
    let (Project { root, out, .. }, config) = (session.project, toolchain::variable("REX_CONFIG"));
    Project::configured(config.as_deref(), source.parent().unwrap_or(root), root, out)
}
