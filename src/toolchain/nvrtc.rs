//! The one boundary with NVRTC, the toolkit's compiler as a library. It starts in a fraction of nvcc's
//! time, and takes less: no header of the C or C++ library, and no GNU extension.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use libloading::Library;

use super::DeviceCode;
use crate::error::{Error, Result};

type Program = *mut c_void;
type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
type Size = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Fetch = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

#[derive(Debug)]
pub struct Nvrtc {
    pub path: PathBuf,
    /// It can leave out the textures and the runtime's types, which are half of an empty file's time.
    has_minimal: bool,
    create: Create,
    compile: Compile,
    log: (Size, Fetch),
    cubin: (Size, Fetch),
    ptx: (Size, Fetch),
    destroy: Destroy,
}

pub struct Compiled {
    /// `None` if NVRTC does not take the file.
    pub code: Option<DeviceCode>,
    pub messages: Vec<u8>,
}

impl Nvrtc {
    /// That of nvcc's toolkit.
    pub fn load(nvcc: &Path) -> Result<Self> {
        let toolkit = nvcc.ancestors().nth(2).unwrap_or(nvcc);
        let find = |start: &str| {
            let folders = ["lib", "lib64"].map(|name| toolkit.join(name));
            let files = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
            let files = files.filter(|it| it.file_name().to_string_lossy().starts_with(start));
            files.map(|entry| entry.path()).min().ok_or_else(|| {
                Error::setup(format!("the toolkit `{}` has no `{start}`", toolkit.display()))
                    .help("install NVRTC, or remove `cuda.nvrtc` from rex.toml")
            })
        };
        let (builtins, path) = (find("libnvrtc-builtins.so")?, find("libnvrtc.so")?);
        // SAFETY: these are NVIDIA's libraries, with the signatures of `nvrtc.h`. They are never
        // unloaded, so the functions stay valid.
        let open = || unsafe {
            // NVRTC asks for this one by name, and the loader would not look in the toolkit.
            std::mem::forget(Library::new(&builtins)?);
            let library = Box::leak(Box::new(Library::new(&path)?));
            let (mut major, mut minor) = (0, 0);
            library.get::<Version>(b"nvrtcVersion")?(&raw mut major, &raw mut minor);
            Ok::<_, libloading::Error>(Self {
                path: path.clone(),
                has_minimal: (major, minor) >= (12, 4),
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                log: (
                    *library.get(b"nvrtcGetProgramLogSize")?,
                    *library.get(b"nvrtcGetProgramLog")?,
                ),
                cubin: (*library.get(b"nvrtcGetCUBINSize")?, *library.get(b"nvrtcGetCUBIN")?),
                ptx: (*library.get(b"nvrtcGetPTXSize")?, *library.get(b"nvrtcGetPTX")?),
                destroy: *library.get(b"nvrtcDestroyProgram")?,
            })
        };
        open().map_err(|error| Error::setup(format!("cannot load NVRTC: {error}")))
    }

    pub fn compile(&self, name: &[u8], text: &[u8], options: &[&[u8]]) -> Compiled {
        let refused = Compiled { code: None, messages: Vec::new() };
        let options = options.iter().copied().chain(self.has_minimal.then_some(&b"-minimal"[..]));
        let strings = [name, text].into_iter().chain(options).map(CString::new);
        let Ok(strings) = strings.collect::<Result<Vec<_>, _>>() else { return refused };
        let pointers: Vec<_> = strings.iter().map(|string| string.as_ptr()).collect();
        let (mut program, options) = (null_mut(), &pointers[2..]);
        // SAFETY: the strings outlive the program, which only this thread uses, and each buffer has
        // the size that NVRTC asked for.
        unsafe {
            if (self.create)(&raw mut program, pointers[1], pointers[0], 0, null(), null()) != 0 {
                return refused;
            }
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let read = |(size, fetch): (Size, Fetch)| {
                let mut length = 0;
                let mut bytes = (size(program, &raw mut length) == 0).then(|| vec![0; length])?;
                (length > 0 && fetch(program, bytes.as_mut_ptr()) == 0).then_some(bytes)
            };
            let ptx = (status == 0).then(|| read(self.ptx)).flatten();
            let code =
                ptx.map(|ptx| DeviceCode { cubin: read(self.cubin).unwrap_or_default(), ptx });
            let mut messages = read(self.log).unwrap_or_default();
            messages.retain(|byte| *byte != 0);
            (self.destroy)(&raw mut program);
            Compiled { code, messages }
        }
    }
}
