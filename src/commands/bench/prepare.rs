//! Builds every variant into the prepared folder, and counts what can be counted without a GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use rex_cubin::{cost, simulation};
use rex_ir::Language;

use super::native::{self, Native};
use super::record::{
    self, Comparison, Compiler, Contract, KernelCounts, Probe, Record, Simulated, Status, Variant,
};
use super::settings::{Options, Versions};
use super::{NAME, execute, symbol};
use crate::Session;
use crate::cli::{Device, Launch};
use crate::commands::{run, verify};
use crate::error::{Error, IoContext, Result};
use crate::output::{Folder, Key};
use crate::pipeline::compile::{Built, Program};
use crate::pipeline::translate::{Translated, TranslatedGroup};
use crate::profile::{Behaviour, Hints, Kernel, Recording};
use crate::project::{Architecture, Engine, Project};
use crate::toolchain::probe;

/// A program in one language, with rex's build of it.
struct Version<'a> {
    group: &'a TranslatedGroup<'a>,
    program: Program,
}

impl Version<'_> {
    /// The compiler that offloads it natively, and its name. clang has no OpenACC.
    fn peer(&self) -> (Compiler, &'static str) {
        let is_fortran = |file: &Translated| matches!(file.input.language, Language::Fortran(_));
        match self.group.files.iter().any(is_fortran) {
            true => (Compiler::Gfortran, "gfortran"),
            false if self.group.dialect().has_openacc() => (Compiler::Gcc, "gcc"),
            false => (Compiler::Clang, "clang"),
        }
    }

    /// The compiler's name says enough when it builds only one version.
    fn label(&self, compiler: &str, versions: usize) -> String {
        match self.program.name.rsplit('/').next() {
            Some(name) if versions > 1 => format!("{compiler} {name}"),
            _ => compiler.to_owned(),
        }
    }
}

struct Preparer<'a> {
    session: &'a Session<'a>,
    options: &'a Options,
    folder: &'a Folder<'a>,
    launch: Launch,
    settings: verify::Settings,
    architecture: Architecture,
    /// The source that the files of all the comparisons are counted to.
    origin: &'a Path,
}

pub fn prepare(
    session: &Session,
    options: &Options,
    folder: &Folder,
    groups: &[TranslatedGroup],
    built: Vec<Built>,
) -> Result<Record> {
    let programs = groups.iter().zip(built);
    let programs = programs.filter_map(|(group, it)| Some(Version { group, program: it.program? }));
    let programs = Vec::from_iter(programs);
    check_names(session.project, &programs)?;
    let sets = sort_into_comparisons(session, programs);
    let first = sets.iter().flatten().next();
    let first = first.ok_or_else(|| Error::setup("there is no program to measure"))?;
    let arguments = options.arguments.iter().map(Into::into).collect();
    let launch = Launch { device: Device::Sim, race: false, arguments };
    let preparer = Preparer {
        settings: verify::Settings::new(
            session.project,
            &options.comparison.clone().into(),
            &launch,
        )?,
        architecture: session.tools.architectures().swap_remove(0),
        origin: verify::origin(first.group),
        session,
        options,
        folder,
        launch,
    };
    Ok(Record {
        format: record::FORMAT.into(),
        version: record::VERSION,
        rex: env!("CARGO_PKG_VERSION").into(),
        architecture: preparer.architecture.to_string(),
        card: None,
        contract: preparer.contract()?,
        probe: probe::cupti(&session.tools).map(|cupti| preparer.probe(&cupti)).transpose()?,
        comparisons: sets.iter().map(|set| preparer.comparison(set)).collect::<Result<_>>()?,
    })
}

/// A run on a part of the tree does not know all the programs, so it cannot tell.
fn check_names(project: &Project, programs: &[Version]) -> Result<()> {
    let mut names = project.config.bench.comparisons.iter().flat_map(|table| &table.programs);
    let is_known = |name: &String| programs.iter().any(|it| it.program.name == *name);
    match names.find(|name| project.answers_for(&project.root) && !is_known(name.get_ref())) {
        Some(name) => Err(project.config.error(name.span(), "no program has this name")),
        None => Ok(()),
    }
}

/// Programs that one table names are versions of each other. Any other stands alone.
fn sort_into_comparisons<'a>(
    session: &Session,
    versions: Vec<Version<'a>>,
) -> Vec<Vec<Version<'a>>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for (index, version) in versions.into_iter().enumerate() {
        let table = session.project.config.bench.naming(&version.program.name);
        sets.entry(table.ok_or(index)).or_default().push(version);
    }
    sets.into_values().collect()
}

impl Preparer<'_> {
    fn contract(&self) -> Result<Contract> {
        let verify::Settings { rules, files, stdin, launcher, .. } = &self.settings;
        Ok(Contract {
            relative_tolerance: rules.relative,
            absolute_tolerance: rules.absolute,
            ignore: rules.ignored.iter().map(|pattern| pattern.as_str().into()).collect(),
            files: files.clone(),
            stdin: stdin.as_ref().map(|path| self.copy(path, "stdin".into())).transpose()?,
            launcher: launcher.clone(),
        })
    }

    fn probe(&self, cupti: &Path) -> Result<Probe> {
        let (Session { tools, terminal, .. }, library) = (self.session, PathBuf::from("probe.so"));
        let key = Key::of(probe::SOURCE.as_bytes());
        self.produce(&library, key, |fresh| probe::compile(tools, fresh, *terminal))?;
        Ok(Probe { library, cupti: self.copy(cupti, "libcupti.so".into())? })
    }

    fn comparison(&self, versions: &[Version]) -> Result<Comparison> {
        let first = &versions[0];
        let table = self.session.project.config.bench.versions_of(&first.program.name);
        let mut variants = Vec::new();
        for version in versions {
            variants.push(self.translation(version, version.label("rex", versions.len()))?);
        }
        if let Some(table) = table.filter(|table| !table.cuda.is_empty()) {
            variants.push(self.hand_written(first, table)?);
        }
        for version in versions {
            let alike = versions.iter().filter(|it| it.peer() == version.peer());
            variants.push(self.native(version, alike.count()));
        }
        for version in versions.iter().filter(|it| it.program.twin.is_some()) {
            variants.push(self.twin(version, versions.len())?);
        }
        let others = variants.iter_mut().filter(|variant| variant.compiler != Compiler::Rex);
        for variant in others.filter(|variant| variant.status == Status::Built) {
            variant.kernels = self.count_kernels(&variant.executable, None)?;
        }
        let arguments = match table.filter(|_| self.options.arguments.is_empty()) {
            Some(table) if !table.arguments.is_empty() => table.arguments.clone(),
            _ => self.settings.spelled_arguments(),
        };
        Ok(Comparison { arguments, original: self.original(first), reference: None, variants })
    }

    fn translation(&self, version: &Version, name: String) -> Result<Variant> {
        let program = &version.program;
        let mut variant = own(program, name, self.session.project.engine);
        variant.executable = self.copy(&program.executable, place(version, "rex"))?;
        let mut launched = None;
        if program.simulation.is_some() {
            match self.profile(program) {
                Ok((counters, kernels)) => (variant.driver, launched) = (counters, Some(kernels)),
                Err(error) => variant.set(Status::Failed, format!("on the simulator, {error}")),
            }
        }
        if variant.status == Status::Built {
            variant.kernels = self.count_kernels(&variant.executable, launched.as_ref())?;
        }
        Ok(variant)
    }

    /// The translation on the other engine. Its kernels are the same, and are not counted again.
    fn twin(&self, version: &Version, versions: usize) -> Result<Variant> {
        let (program, engine) = (&version.program, self.session.project.engine.other());
        let file = format!("rex-{engine}");
        let mut variant = own(program, version.label(&file, versions), engine);
        match &program.twin {
            Some(Ok(executable)) => {
                variant.executable = self.copy(executable, place(version, &file))?;
                let counters = (program.simulation.as_ref())
                    .map(|_| self.simulate(program, self.command(executable)));
                match counters.transpose() {
                    Ok(counters) => variant.driver = counters.unwrap_or_default(),
                    Err(error) => variant.set(Status::Failed, format!("on the simulator, {error}")),
                }
            }
            Some(Err(Error::Sources)) => variant.set(Status::Failed, "it does not link"),
            Some(Err(error)) => variant.set(Status::Absent, error.to_string()),
            None => variant.status = Status::Skipped,
        }
        Ok(variant)
    }

    /// `alike` is the number of versions that the same compiler builds.
    fn native(&self, version: &Version, alike: usize) -> Variant {
        let Self { session, architecture, .. } = self;
        let (table, (compiler, file)) = (&session.project.config.bench, version.peer());
        let gnu = |named: &Option<PathBuf>, flags| {
            let name = named.as_deref().unwrap_or(file.as_ref());
            Native::gnu(session, name, flags, version.group.dialect().followed, architecture)
        };
        let found = match compiler {
            Compiler::Gfortran => gnu(&table.gfortran, &table.gfortran_flags),
            Compiler::Gcc => gnu(&table.gcc, &table.gcc_flags),
            _ => Native::clang(session, architecture),
        };
        let name = version.label(file, alike);
        let mut variant = Variant { name, compiler, ..Variant::default() };
        match found {
            Err(error) => variant.set(Status::Absent, error.to_string()),
            Ok(native) => {
                let release = native::release(&native.path, self.session);
                variant.description = format!("{}, by {release}", version.program.name);
                // The translation is linked again whenever a source, a header or a flag changes.
                let key = Key::of(format!("{native:?}{release}").as_bytes());
                let key = key.and([&Key::of_file(&version.program.executable)]);
                self.build(&mut variant, place(version, file), key, |fresh| {
                    native.build(self.session, version.group, fresh)
                });
            }
        }
        variant
    }

    fn hand_written(&self, first: &Version, table: &Versions) -> Result<Variant> {
        let session = self.session;
        native::cuda_sources(&session.project.base, table)?;
        let release = native::release(session.tools.nvcc()?, session);
        let mut variant = Variant {
            name: "cuda".into(),
            compiler: Compiler::Nvcc,
            description: format!("hand-written, by {release}"),
            ..Variant::default()
        };
        // rex does not read these sources, so it cannot know what they include.
        let key = Key::of(format!("{:?}", SystemTime::now()).as_bytes());
        self.build(&mut variant, place(first, "cuda"), key, |fresh| {
            native::build_cuda(session, table, &self.architecture, fresh)
        });
        Ok(variant)
    }

    fn build(
        &self,
        variant: &mut Variant,
        name: PathBuf,
        key: Key,
        make: impl FnOnce(&Path) -> Result<()>,
    ) {
        if self.options.runs.skip.contains(&variant.compiler) {
            variant.status = Status::Skipped;
        } else if let Err(error) = self.produce(&name, key, make) {
            variant.set(Status::Failed, error.to_string());
        } else {
            variant.executable = name;
        }
    }

    /// Only timed runs need it, and they can do without one that does not build.
    fn original(&self, version: &Version) -> Option<PathBuf> {
        let (Self { session, folder, .. }, Version { group, program }) = (self, version);
        let original = program.simulation.is_none().then_some(verify::OriginalBuild {
            session,
            folder,
            group,
            program,
        });
        let (_, executable) = original?.build(self.settings.original).ok()?;
        self.copy(&executable, place(version, "original")).ok()
    }

    /// `launched` says which kernel of each pair runs, if that is known.
    fn count_kernels(
        &self,
        executable: &Path,
        launched: Option<&Launched>,
    ) -> Result<Vec<KernelCounts>> {
        let path = self.folder.path().join(NAME).join(executable);
        let bytes = fs::read(&path).context("read", &path)?;
        let mut costs = cost::embedded(&bytes, self.architecture.number());
        if let Some(all) = launched.map(|all| BTreeSet::from_iter(all.keys().cloned())) {
            costs.retain(|it| symbol::is_relevant(&it.kernel.name, &all));
        }
        let names = symbol::names(&Vec::from_iter(costs.iter().map(|it| it.kernel.name.as_str())));
        let counts = costs.into_iter().zip(names).map(|(cost, name)| KernelCounts {
            name,
            simulated: launched.and_then(|all| all.get(&cost.kernel.name)).cloned(),
            symbol: cost.kernel.name,
            registers: cost.kernel.registers,
            instructions: cost.instructions,
            stack_bytes: cost.kernel.stack_bytes,
            spills: cost.spills,
        });
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(counts)
    }

    fn command(&self, executable: &Path) -> Command {
        let mut command = execute::command(&self.settings.launcher, executable);
        // Every variant gets the grids that a profile has.
        command.args(&self.settings.arguments).env(simulation::FULL_GRIDS_VARIABLE, "1");
        command
    }

    /// The simulator's counters for one run, and the kernels that it launched.
    fn profile(&self, program: &Program) -> Result<(BTreeMap<String, u64>, Launched)> {
        let mut command = self.command(&program.executable);
        let recording = Recording::of(&mut command)?;
        let counters = self.simulate(program, command)?;
        let root = &self.session.project.root;
        let profile = recording.read(root, &Hints::of(root, None))?;
        let launched = profile.iter().flat_map(|it| &it.kernels).filter_map(simulated);
        Ok((counters, launched.collect()))
    }

    fn simulate(&self, program: &Program, mut command: Command) -> Result<BTreeMap<String, u64>> {
        let file = tempfile::NamedTempFile::new().context("create", &std::env::temp_dir())?;
        command.env(simulation::COUNTERS_VARIABLE, file.path());
        run::use_device(self.session, &self.launch, program, &mut command)?;
        execute::to_end(&mut command, self.settings.stdin.as_deref(), self.options.runs.timeout)?;
        let text = fs::read_to_string(file.path()).context("read", file.path())?;
        let counter = |(name, value): (&str, &str)| Some((name.to_owned(), value.parse().ok()?));
        Ok(text.lines().filter_map(|line| counter(line.split_once(' ')?)).collect())
    }

    fn produce(&self, name: &Path, key: Key, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.folder.produce(&Path::new(NAME).join(name), self.origin, key, make).map(drop)
    }

    fn copy(&self, from: &Path, name: PathBuf) -> Result<PathBuf> {
        self.folder.copy(&Path::new(NAME).join(&name), self.origin, from).map(|()| name)
    }
}

fn own(program: &Program, name: String, engine: Engine) -> Variant {
    let release = env!("CARGO_PKG_VERSION");
    let description = format!("{}, by rex {release} on the {engine} engine", program.name);
    Variant { name, description, engine: Some(engine), ..Variant::default() }
}

/// By symbol.
type Launched = BTreeMap<String, Simulated>;

fn simulated(kernel: &Kernel) -> Option<(String, Simulated)> {
    let &Behaviour { parallelism, active_lanes, counts, .. } = kernel.behaviour()?;
    let (launches, sectors, ideal_sectors) =
        (counts.launches, counts.sectors, counts.ideal_sectors);
    let simulated = Simulated { launches, parallelism, active_lanes, sectors, ideal_sectors };
    Some((kernel.name.clone(), simulated))
}

fn place(version: &Version, variant: &str) -> PathBuf {
    Path::new("programs").join(format!("{}.{variant}", version.program.name))
}
