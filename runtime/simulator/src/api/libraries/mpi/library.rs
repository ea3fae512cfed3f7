//! Asks the program's MPI about its handles. It knows Open MPI's binary interface and MPICH's.

use std::collections::HashMap;
use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// A datatype that spans more is not looked into.
const MOST_SPAN: usize = 4 << 30;

/// `None` for an MPI of another family.
pub static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(Library::find);

type Query<T> = unsafe extern "C" fn(usize, &mut T) -> c_int;
type Bounds = unsafe extern "C" fn(usize, &mut isize, &mut isize) -> c_int;
type Unpack =
    unsafe extern "C" fn(*const u8, c_int, &mut c_int, usize, c_int, usize, usize) -> c_int;

pub struct Library {
    /// Open MPI's handles are pointers, and MPICH's are `int`.
    has_pointers: bool,
    pub no_process: c_int,
    own_communicator: usize,
    rank: Query<c_int>,
    size: Query<c_int>,
    is_inter: Query<c_int>,
    datatype_size: Query<c_int>,
    extent: Bounds,
    true_extent: Bounds,
    unpack: Unpack,
    datatypes: Mutex<HashMap<usize, Option<Arc<Datatype>>>>,
}

pub struct Datatype {
    /// The bytes from one element to the next.
    pub extent: isize,
    /// The offsets of an element's bytes.
    pub runs: Vec<Range<isize>>,
}

fn symbol(name: &CStr) -> Option<usize> {
    // SAFETY: it only looks the name up.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize).filter(|&it| it != 0)
}

/// # Safety
/// The routine has that type.
unsafe fn routine<T: Copy>(name: &CStr) -> Option<T> {
    // SAFETY: the caller's promise.
    symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

fn ask(query: Query<c_int>, handle: usize) -> Option<c_int> {
    let mut answer = 0;
    // SAFETY: the program has given the handle to MPI, which checks it.
    (unsafe { query(handle, &mut answer) } == 0).then_some(answer)
}

impl Library {
    fn find() -> Option<Self> {
        const MPICH_COMM_SELF: usize = 0x4400_0001;
        let (has_pointers, no_process, own_communicator) = match symbol(c"ompi_mpi_comm_self") {
            Some(communicator) => (true, -2, communicator),
            None => symbol(c"MPIR_Dup_fn").map(|_| (false, -1, MPICH_COMM_SELF))?,
        };
        // SAFETY: the types are those of the standard, with a word for each handle.
        unsafe {
            Some(Self {
                has_pointers,
                no_process,
                own_communicator,
                rank: routine(c"PMPI_Comm_rank")?,
                size: routine(c"PMPI_Comm_size")?,
                is_inter: routine(c"PMPI_Comm_test_inter")?,
                datatype_size: routine(c"PMPI_Type_size")?,
                extent: routine(c"PMPI_Type_get_extent")?,
                true_extent: routine(c"PMPI_Type_get_true_extent")?,
                unpack: routine(c"PMPI_Unpack")?,
                datatypes: Mutex::default(),
            })
        }
    }

    /// The handle in an argument, without the rest of its register.
    pub fn handle(&self, word: usize) -> usize {
        if self.has_pointers { word } else { word as u32 as usize }
    }

    pub fn requests(&self, list: usize, count: c_int) -> Vec<usize> {
        // SAFETY: the program passes so many requests.
        let request = |index| unsafe {
            match self.has_pointers {
                true => *(list as *const usize).add(index),
                false => *(list as *const u32).add(index) as usize,
            }
        };
        (0..if list == 0 { 0 } else { count.max(0) as usize }).map(request).collect()
    }

    /// This process's rank and the number of all, unless it is an intercommunicator.
    pub fn group(&self, communicator: usize) -> Option<(c_int, c_int)> {
        ask(self.is_inter, communicator).filter(|&it| it == 0)?;
        ask(self.rank, communicator).zip(ask(self.size, communicator))
    }

    pub fn datatype(&self, word: usize) -> Option<Arc<Datatype>> {
        let mut known = self.datatypes.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(self.handle(word)).or_insert_with(|| self.measure(word).map(Arc::new)).clone()
    }

    /// A handle may come to stand for another.
    pub fn forget_datatypes(&self) {
        self.datatypes.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// The bytes of a datatype with gaps are those that unpacking one element changes.
    fn measure(&self, datatype: usize) -> Option<Datatype> {
        let size = ask(self.datatype_size, datatype).filter(|&size| size > 0)?;
        let (mut extent, mut first, mut span) = (0, 0, 0);
        // SAFETY: MPI has accepted the handle.
        unsafe {
            (self.extent)(datatype, &mut 0, &mut extent);
            (self.true_extent)(datatype, &mut first, &mut span);
        }
        if span == size as isize {
            return Some(Datatype { extent, runs: Vec::from_iter(Some(first..first + span)) });
        }
        let mut image = vec![0u8; usize::try_from(span).ok().filter(|&it| it <= MOST_SPAN)?];
        let (ones, base) = (vec![1; size as usize], image.as_mut_ptr().wrapping_offset(-first));
        // SAFETY: the image holds the element's true extent.
        let status = unsafe {
            (self.unpack)(
                ones.as_ptr(),
                size,
                &mut 0,
                base as usize,
                1,
                datatype,
                self.own_communicator,
            )
        };
        let runs = image.chunk_by(|a, b| a == b).scan(first, |start, run| {
            *start += run.len() as isize;
            Some((run[0] != 0).then_some(*start - run.len() as isize..*start))
        });
        (status == 0).then(|| Datatype { extent, runs: runs.flatten().collect() })
    }
}
