//! Sends the calls that loaded objects make of MPI and of NVIDIA's shared libraries to gates.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use libc::{Elf64_Phdr, Elf64_Sym};
use object::elf;

use super::{cuda_gate, mpi};
use crate::api::guard::{pages_around, protect};
use crate::memory::PAGE;

/// The starts of the libraries' file names.
const MPI: &str = "libmpi";
const CUDA: [&str; 7] =
    ["libcudart", "libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse", "libnccl"];
/// A GPU-aware MPI keeps its own CUDA runtime, which finds no GPU.
const BENEATH_MPI: [&str; 2] = [MPI, "libuc"];

struct Object {
    path: String,
    base: usize,
    headers: &'static [Elf64_Phdr],
}

fn is_among(path: &str, starts: &[&str]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    starts.iter().any(|start| name.starts_with(start))
}

fn loaded() -> Vec<Object> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `all` is the list below.
        unsafe {
            let (info, all) = (&*info, &mut *all.cast::<Vec<Object>>());
            all.push(Object {
                path: CStr::from_ptr(info.dlpi_name).to_string_lossy().into_owned(),
                base: info.dlpi_addr as usize,
                headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            });
        }
        0
    }
    let mut all = Vec::new();
    // SAFETY: the callback has the type that it must.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut all).cast()) };
    all
}

impl Object {
    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base + header.p_vaddr as usize;
            start..start + header.p_memsz as usize
        })
    }

    fn holds(&self, address: usize) -> bool {
        self.segments(elf::PT_LOAD).any(|segment| segment.contains(&address))
    }

    fn value(&self, tag: u32) -> Option<usize> {
        let dynamic = self.segments(elf::PT_DYNAMIC).next()?;
        // SAFETY: that segment is a list of tags with values.
        let tags: &[[usize; 2]] =
            unsafe { std::slice::from_raw_parts(dynamic.start as *const _, dynamic.len() / 16) };
        tags.iter().find(|it| it[0] == tag as usize).map(|it| it[1])
    }

    /// The loader relocates it only where the segment can be written.
    fn address(&self, tag: u32) -> Option<usize> {
        self.value(tag).map(|it| if self.holds(it) { it } else { self.base + it })
    }

    /// Each function that it imports, with the place that holds its address.
    fn imports(&self) -> impl Iterator<Item = (&'static CStr, usize)> {
        let tables = [(elf::DT_JMPREL, elf::DT_PLTRELSZ), (elf::DT_RELA, elf::DT_RELASZ)];
        let table = |(start, bytes)| -> Option<&[[usize; 3]]> {
            let (start, count) = (self.address(start)? as *const _, self.value(bytes)? / 24);
            // SAFETY: it is a list of relocations, each an offset, a kind and an addend.
            Some(unsafe { std::slice::from_raw_parts(start, count) })
        };
        let (symbols, names) = (self.address(elf::DT_SYMTAB), self.address(elf::DT_STRTAB));
        tables.into_iter().filter_map(table).flatten().filter_map(move |&[offset, kind, _]| {
            if !matches!(kind as u32, elf::R_X86_64_JUMP_SLOT | elf::R_X86_64_GLOB_DAT) {
                return None;
            }
            // SAFETY: the relocation has the index of a symbol, and that the offset of its name.
            let (symbol, name) = unsafe {
                let symbol = &*(symbols? as *const Elf64_Sym).add(kind >> 32);
                (symbol, CStr::from_ptr((names? + symbol.st_name as usize) as *const _))
            };
            let is_import =
                symbol.st_shndx == elf::SHN_UNDEF && symbol.st_info & 15 == elf::STT_FUNC;
            is_import.then_some((name, self.base + offset))
        })
    }

    fn store(&self, place: usize, function: usize) {
        let page = pages_around(&(place..place + 1));
        let covers = |it: Range<usize>| (it.start..it.end / PAGE * PAGE).contains(&place);
        let is_sealed = self.segments(elf::PT_GNU_RELRO).any(covers);
        if !is_sealed || protect(&page, libc::PROT_READ | libc::PROT_WRITE) {
            // SAFETY: the place is a pointer of the loader's, and can be written.
            unsafe { (place as *mut usize).write_volatile(function) };
            is_sealed.then(|| protect(&page, libc::PROT_READ));
        }
    }
}

/// It can be repeated, for the objects that have been loaded since.
pub fn redirect() {
    static DONE: Mutex<BTreeSet<(usize, String)>> = Mutex::new(BTreeSet::new());
    let objects = loaded();
    let is_library = |it: &&Object| is_among(&it.path, &[MPI]) || is_among(&it.path, &CUDA);
    let libraries = Vec::from_iter(objects.iter().filter(is_library));
    let mut done = DONE.lock().unwrap_or_else(PoisonError::into_inner);
    let callers = objects.iter().filter(|it| !libraries.is_empty() && !is_among(&it.path, &CUDA));
    for object in callers.filter(|it| done.insert((it.base, it.path.clone()))) {
        let gate = |name: &CStr| {
            let text = name.to_str().ok()?;
            let is_cuda = ["cu", "__cuda", "nccl"].iter().any(|start| text.starts_with(start))
                && !is_among(&object.path, &BENEATH_MPI);
            if !is_cuda && !mpi::is_routine(text) {
                return None;
            }
            // SAFETY: it only looks the name up.
            let real = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize;
            libraries.iter().find(|library| library.holds(real))?;
            if is_cuda { cuda_gate(text) } else { Some(mpi::gate(text, real)) }
        };
        for (name, place) in object.imports() {
            gate(name).into_iter().for_each(|gate| object.store(place, gate));
        }
    }
}
