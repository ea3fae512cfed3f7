//! What every translated program is compiled and linked with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rex_backends::image::Libraries;
use rex_ir::Language;

use crate::Session;
use crate::error::Result;
use crate::output::{Artifact, Key};
use crate::project::{Dialect, Engine, Flags};
use crate::toolchain::{Compiler, Family, process};

/// The runtime's Fortran module, compiled.
pub struct RuntimeModule {
    pub folder: PathBuf,
    pub object: Artifact,
}

pub fn runtime_module(session: &Session, language: Language) -> Result<RuntimeModule> {
    compiled(session, language, "rex_kmp.f90")
}

/// OpenACC's modules have a folder of their own, so that no other program finds them. They need
/// no object.
pub fn openacc_folder(session: &Session, language: Language) -> Result<PathBuf> {
    Ok(compiled(session, language, "openacc/openacc.f90")?.folder)
}

/// Module files differ between compilers, so the cache holds one for each.
fn compiled(session: &Session, language: Language, source: &str) -> Result<RuntimeModule> {
    let assets = session.tools.assets()?;
    let (source, mut command) =
        (assets.include().join(source), session.tools.compiler(language)?.command());
    let key = Key::of_command(command.args(["-O2", "-fPIC", "-fopenmp", "-c"]).arg(&source));
    let folder = assets.derived(&format!("fortran-{}", key.as_str()), |fresh| {
        process::compile(
            command.current_dir(fresh),
            "compile rex's Fortran module",
            session.terminal,
        )
    })?;
    let path = folder.join(source.with_extension("o").file_name().unwrap_or_default());
    Ok(RuntimeModule { object: Artifact { path, key }, folder })
}

/// The flags with which a Fortran compiler takes rex's `openacc` module, also as an intrinsic one,
/// and the long lines and mismatched arguments that OpenACC's own compilers let pass.
pub fn openacc_module(session: &Session, language: Language) -> Result<Vec<OsString>> {
    if !matches!(language, Language::Fortran(_)) {
        return Ok(Vec::new());
    }
    let folder = openacc_folder(session, language)?;
    let mut words = vec!["-fintrinsic-modules-path".into(), folder.into()];
    if session.tools.compiler(language)?.family == Family::Gnu {
        words.extend(["-ffree-line-length-none", "-fallow-argument-mismatch"].map(OsString::from));
    }
    Ok(words)
}

/// What a compiler needs for a dialect, after flags that it gets as the user gave them.
pub fn dialect_flags(
    session: &Session,
    language: Language,
    dialect: Dialect,
) -> Result<Vec<OsString>> {
    let macros = Flags { macros: dialect.macros().collect(), ..Flags::default() };
    let mut words = Vec::from_iter(macros.macro_arguments().map(Into::into));
    if dialect.has_openacc() {
        words.extend(openacc_library(session, language)?);
    }
    Ok(words)
}

/// The flags with which a compiler finds OpenACC's headers and module.
pub fn openacc_library(session: &Session, language: Language) -> Result<Vec<OsString>> {
    let mut flags = Flags::default();
    session.tools.assets()?.supply_openacc(&mut flags, language);
    let headers = flags.arguments().into_iter().map(Into::into);
    Ok(headers.chain(openacc_module(session, language)?).collect())
}

/// Links all of the runtime and exports its entry points. However many shared libraries of a process
/// hold a copy, the dynamic loader then binds every call to the first.
pub fn shared_runtime(library: &Path) -> [OsString; 3] {
    let after = "-Wl,--no-whole-archive,--export-dynamic-symbol=rex_*";
    ["-Wl,--whole-archive".into(), library.into(), after.into()]
}

/// What GCC calls for a device construct. libgomp would run it on the host, away from the mapped
/// data, so these get names that nothing defines.
const UNTRANSLATED: &str = "-Wl,--wrap=GOMP_target_ext,--wrap=GOMP_target_data_ext,\
                            --wrap=GOMP_target_update_ext,--wrap=GOMP_target_enter_exit_data";

/// The same for OpenACC, in a program that follows it and that another build links.
pub const UNTRANSLATED_OPENACC: &str = "-Wl,--wrap=GOACC_parallel_keyed,--wrap=GOACC_data_start,\
                                        --wrap=GOACC_update,--wrap=GOACC_enter_data,\
                                        --wrap=GOACC_exit_data,--wrap=GOACC_enter_exit_data";

/// Among a user's flags, it asks for LLVM's OpenMP library whatever the compilers are.
pub const LIBOMP: &str = "-lomp";

/// libomp runs GCC's code too, so it serves wherever some part needs it.
pub fn libraries_for(engine: Engine, compilers: &[&Compiler], link_flags: &[String]) -> Libraries {
    let has_llvm = compilers.iter().any(|compiler| compiler.family == Family::Llvm);
    match engine {
        Engine::Libomptarget => Libraries::Libomptarget,
        Engine::Direct if has_llvm || link_flags.iter().any(|it| it == LIBOMP) => Libraries::Libomp,
        Engine::Direct => Libraries::Libgomp,
    }
}

/// The linker's last arguments. `compilers` made the program's objects.
pub fn openmp_libraries(
    session: &Session,
    libraries: Libraries,
    compilers: &[&Compiler],
) -> Result<Vec<OsString>> {
    let llvm = &session.tools.llvm;
    let (folder, libraries): (_, &[_]) = match libraries {
        Libraries::Libgomp => (None, &["-lgomp", UNTRANSLATED]),
        Libraries::Libomp => (llvm.libomp(compilers), &[LIBOMP]),
        // With libomptarget first, or with libgomp, `omp_get_num_devices` silently gives 0.
        Libraries::Libomptarget => (Some(llvm.offloading()?.to_owned()), &[LIBOMP, "-lomptarget"]),
    };
    let mut words = Vec::from_iter(folder.iter().flat_map(|folder| search(folder)));
    // The runtime looks the library's routines up by name, which the linker cannot see.
    words.push("-Wl,--push-state,--no-as-needed".into());
    words.extend(libraries.iter().map(Into::into));
    words.extend(["-Wl,--as-needed", "-latomic", "-lpthread", "-ldl", "-lm"].map(Into::into));
    words.push("-Wl,--pop-state".into());
    Ok(words)
}

/// Makes the linker and the loader look in a folder.
pub fn search(folder: &Path) -> [OsString; 5] {
    let option = OsString::from_iter(["-L".as_ref(), folder.as_os_str()]);
    [option, "-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder.into()]
}
