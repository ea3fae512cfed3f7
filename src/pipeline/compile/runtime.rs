//! What every translated program is compiled and linked with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rex_ir::Language;

use crate::Session;
use crate::error::Result;
use crate::output::{Artifact, Key};
use crate::toolchain::process;

/// The runtime's Fortran module, compiled.
pub struct RuntimeModule {
    pub folder: PathBuf,
    pub object: Artifact,
}

/// Module files differ between compilers, so the cache holds one for each.
pub fn runtime_module(session: &Session, language: Language) -> Result<RuntimeModule> {
    let assets = session.tools.assets()?;
    let mut command = session.tools.compiler(language)?.command();
    command.args(["-O2", "-fPIC", "-fopenmp", "-c", "-o", "rex_kmp.o"]);
    let key = Key::of_command(command.arg(assets.include().join("rex_kmp.f90")));
    let folder = assets.derived(&format!("fortran-{}", key.as_str()), |fresh| {
        process::compile(
            command.current_dir(fresh),
            "compile rex's Fortran module",
            session.terminal,
        )
    })?;
    Ok(RuntimeModule { object: Artifact { path: folder.join("rex_kmp.o"), key }, folder })
}

/// Links all of the runtime and exports its entry points. However many shared libraries of a process
/// hold a copy, the dynamic loader then binds every call to the first.
pub fn shared_runtime(library: &Path) -> [OsString; 3] {
    let after = "-Wl,--no-whole-archive,--export-dynamic-symbol=rex_*";
    ["-Wl,--whole-archive".into(), library.into(), after.into()]
}

/// The linker's last arguments.
pub fn openmp_libraries(session: &Session) -> Result<Vec<OsString>> {
    let folder = session.tools.llvm.openmp()?;
    let mut search = OsString::from("-L");
    search.push(folder);
    let mut words =
        vec![search, "-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), folder.into()];
    // With libomptarget first, or with libgomp, `omp_get_num_devices` silently gives 0.
    words.extend(["-Wl,--push-state,--no-as-needed", "-lomp", "-lomptarget"].map(Into::into));
    words.extend(["-Wl,--as-needed", "-latomic", "-lpthread", "-ldl", "-lm"].map(Into::into));
    words.push("-Wl,--pop-state".into());
    Ok(words)
}
