//! The engine that stands on LLVM's libomptarget. Each of its calls returns when its work is done.

mod api;

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::Mutex;

use super::company::Company;
use super::cuda::{DEFAULT_STREAM, Driver, Gpu};
use super::pool::{Mark, Order, Pool};
use super::target::Target;
use super::{Engine, Global, Grid, Operation};
use crate::construct::site::Site;
use crate::data::entries::{Entries, map_type};
use crate::host::tasks;
use crate::launch::demand;
use crate::library::Library;
use crate::program::image::{Entry, Image, Kernel};
use crate::program::registry::{self, Devices, lock};
use crate::report::stop;
use crate::trace;
use api::{Descriptor, DeviceImage, KernelArguments, Offload};

/// The most of the runtime's own memory that lies idle. libomptarget cannot ask for it back.
const IDLE_BYTES: usize = 256 << 20;

/// It orders all uses of the pools' blocks.
struct DefaultStream;

impl Order for DefaultStream {
    fn stream(&self, _lane: usize) -> usize {
        DEFAULT_STREAM
    }
}

pub struct Libomptarget {
    library: Library,
    offload: Offload,
    devices: Vec<(Company, Mutex<Pool>)>,
    /// The addresses of the descriptors that libomptarget holds.
    registered: Mutex<Vec<usize>>,
}

impl Libomptarget {
    /// Starts the library, which its routines need even where there is no device.
    pub fn load() -> Result<Self, String> {
        let library = Library::open(c"libomptarget.so.22.1")
            .ok_or("libomptarget.so.22.1 is not loaded; link with -lomp -lomptarget")?;
        let offload = Offload::load(library).map_err(|name| {
            format!("libomptarget has no {}; rex needs LLVM 22", name.to_string_lossy())
        })?;
        // SAFETY: it has no precondition.
        unsafe { (offload.initialize)() };
        if !tasks::are_llvms() {
            return Err("the program uses another OpenMP runtime than LLVM's, such as libgomp; \
                        link with -lomp -lomptarget ahead of it"
                .into());
        }
        Ok(Self { library, offload, devices: Vec::new(), registered: Mutex::default() })
    }

    /// Takes the GPUs that suit the device code, all of which libomptarget opens.
    pub fn with(mut self, driver: &Driver, gpus: &[Gpu]) -> Result<Self, String> {
        if Library::open(c"libcuda.so").is_none() {
            return Err("the CUDA driver is installed as libcuda.so.1, and libomptarget opens \
                        only libcuda.so; put a link of that name on the library path"
                .into());
        }
        for gpu in gpus {
            driver.start(gpu)?;
            self.devices.push((Company::default(), Pool::new(IDLE_BYTES).into()));
        }
        Ok(self)
    }

    fn pool(&self, target: Target) -> std::sync::MutexGuard<'_, Pool> {
        lock(&self.devices[target.number as usize].1)
    }

    /// Each side is an address and its device.
    fn copy(&self, target: Target, to: (usize, i32), from: (usize, i32), bytes: usize) {
        // SAFETY: the host's side is a slice of this length, and the driver checks the other.
        if unsafe { (self.offload.copy)(to.0, from.0, bytes, 0, 0, to.1, from.1) } != 0 {
            stop(format_args!("{}: a copy for device {} failed", target.site, target.number));
        }
    }
}

impl Engine for Libomptarget {
    fn register(&self, devices: &Devices, image: &'static Image, globals: Vec<Global>) {
        let mut entries = image.entries().to_vec();
        entries.extend(globals.iter().map(|it| Entry::global(it.name, it.span.clone())));
        entries.extend(image.requires_shared_memory().then(Entry::requires_shared_memory));
        devices.gpus.iter().for_each(|gpu| demand::size_heap(&devices.driver, gpu, image));

        // libomptarget keeps these pointers, and tells images apart by the first entry's address.
        entries.reserve(1);
        let entries = entries.leak().as_ptr_range();
        let (entries_begin, entries_end) = (entries.start, entries.end);
        let images = image.cubins().map(<[u8]>::as_ptr_range);
        let images = images.map(|it| DeviceImage {
            begin: it.start,
            end: it.end,
            entries_begin,
            entries_end,
        });
        let images = images.collect::<Vec<_>>().leak();
        let (count, images) = (images.len() as i32, images.as_ptr());
        let descriptor =
            Box::leak(Box::new(Descriptor { count, images, entries_begin, entries_end }));
        // SAFETY: the descriptor and all that it points to live as long as the process.
        let count = unsafe {
            (self.offload.register)(descriptor);
            (self.offload.device_count)()
        };
        lock(&self.registered).push(descriptor as *const Descriptor as usize);
        if count as usize != devices.gpus.len() {
            let found = devices.gpus.len();
            stop(format_args!("libomptarget accepted {count} of the {found} suitable GPUs"));
        }
    }

    fn send_global(&self, devices: &Devices, span: Range<usize>) {
        let site = Site::default();
        for target in Target::each(devices, &site) {
            target.apply(Operation::Update, map_type::TO, [span.clone()]);
        }
    }

    fn open(&self, _target: Target) -> Result<(), &str> {
        Ok(())
    }

    fn close(&self, devices: &Devices) {
        Target::each(devices, &Site::default()).for_each(|target| _ = self.trim(target));
        for descriptor in lock(&self.registered).drain(..) {
            // SAFETY: it was registered, and is never freed.
            unsafe { (self.offload.unregister)(descriptor as *const Descriptor) };
        }
    }

    /// libomptarget ends the program if this fails.
    fn apply(&self, target: Target, operation: Operation, entries: &mut Entries) {
        target.wait_for_libraries();
        let function = match operation {
            Operation::Map => self.offload.data_begin,
            Operation::Unmap => self.offload.data_end,
            Operation::Update => self.offload.data_update,
        };
        let location = target.site.whole();
        // SAFETY: the arrays are equally long, and the generated code vouches for their addresses.
        unsafe {
            function(
                &location.ident(),
                target.number.into(),
                entries.len() as i32,
                entries.bases.as_mut_ptr(),
                entries.begins.as_ptr(),
                entries.sizes.as_ptr(),
                entries.types.as_ptr(),
                entries.names(),
                0,
            );
        }
    }

    fn launch(&self, target: Target, grid: Grid, entries: &mut Entries) -> bool {
        target.wait_for_libraries();
        let Grid { kernel, shape, shared_bytes, .. } = grid;
        let (teams, threads) = (shape.grid.map(|n| n as u32), shape.block.map(|n| n as u32));
        let mut arguments = KernelArguments {
            version: 3,
            count: entries.len() as u32,
            bases: entries.bases.as_mut_ptr(),
            begins: entries.begins.as_ptr(),
            sizes: entries.sizes.as_ptr(),
            types: entries.types.as_ptr(),
            names: entries.names(),
            mappers: 0,
            trip_count: 0,
            flags: 0,
            teams,
            threads,
            shared_bytes: shared_bytes as u32,
        };
        // Most launches that fail are a kernel's first.
        let is_brief = kernel.note_launch() && !*trace::LOGGING;
        let (site, device) = (target.site, target.number);
        let location = if is_brief { site.brief() } else { site.whole() };
        let (ident, identity) = (location.ident(), kernel as *const Kernel as usize);
        // libomptarget selects the context for a copy, but not for a launch. This thread may have
        // used another device last, or none.
        if let Err(error) = target.devices.driver.enter(target.gpu()) {
            stop(format_args!("{site}: device {device} cannot be used ({error})"));
        }
        let (teams, threads) = (teams[0] as i32, threads[0] as i32);
        // SAFETY: the arrays are equally long, and the generated code vouches for their addresses.
        let status = unsafe {
            (self.offload.kernel)(&ident, device.into(), teams, threads, identity, &mut arguments)
        };
        if status != 0 {
            stop(format_args!("{site}: the kernel could not be launched on device {device}"));
        }
        true
    }

    fn mapped(&self, target: Target, address: usize) -> Option<usize> {
        // SAFETY: it only looks the address up.
        Some(unsafe { (self.offload.mapped_address)(address, target.number) }).filter(|&it| it != 0)
    }

    fn extended(&self, target: Target, address: usize) -> Option<usize> {
        self.mapped(target, address).or_else(|| {
            const RETURN_ADDRESS: i64 = 0x40;
            let mut entries = Entries::default();
            let bits = RETURN_ADDRESS | map_type::IMPLICIT | map_type::member_of(usize::MAX);
            entries.push(None, bits, address, address..address);
            self.apply(target, Operation::Map, &mut entries);
            Some(entries.bases[0]).filter(|&found| found != 0 && found != address)
        })
    }

    fn associate(&self, target: Target, span: Range<usize>, address: usize) -> bool {
        // SAFETY: it only notes the pair of addresses.
        unsafe { (self.offload.associate)(span.start, address, span.len(), 0, target.number) == 0 }
    }

    fn allocate(&self, target: Target, bytes: usize) -> Option<usize> {
        self.pool(target).take(target, bytes, &mut DefaultStream)
    }

    fn free(&self, target: Target, address: usize) {
        self.pool(target).give_back(
            target,
            address,
            vec![Mark { lane: 0, work: 0 }],
            &DefaultStream,
        );
    }

    fn allocation(&self, target: Target, address: usize) -> Option<Range<usize>> {
        target.devices.driver.allocation(target.gpu(), address)
    }

    fn trim(&self, target: Target) -> bool {
        self.pool(target).shrink(target, 0)
    }

    fn upload(&self, target: Target, address: usize, bytes: &[u8]) {
        let host = (bytes.as_ptr() as usize, target.devices.gpus.len() as i32);
        self.copy(target, (address, target.number), host, bytes.len());
    }

    fn download(&self, target: Target, address: usize, bytes: &mut [u8]) {
        let host = (bytes.as_mut_ptr() as usize, target.devices.gpus.len() as i32);
        self.copy(target, host, (address, target.number), bytes.len());
    }

    /// libomptarget's streams do not wait for the default one.
    fn zero(&self, target: Target, address: usize, bytes: usize) {
        let driver = &target.devices.driver;
        let zeroed = driver.enter(target.gpu()).and_then(|()| {
            // SAFETY: the thread has a context, and the driver checks the address.
            unsafe { driver.fill(address, 0, bytes, DEFAULT_STREAM) }?;
            driver.wait(target.gpu(), DEFAULT_STREAM)
        });
        if let Err(error) = zeroed {
            stop(format_args!("{}: device {} failed ({error})", target.site, target.number));
        }
    }

    fn routine(&self, name: &CStr) -> Option<*mut c_void> {
        // With unified shared memory, the host too can reach what the program allocates on a device.
        self.library.symbol(match name.to_bytes() {
            b"omp_target_alloc" if registry::shares_memory() => c"llvm_omp_target_alloc_shared",
            b"omp_target_free" if registry::shares_memory() => c"llvm_omp_target_free_shared",
            _ => name,
        })
    }

    fn restores_old_pointers(&self) -> bool {
        true
    }

    fn company(&self, device: i32) -> Option<&Company> {
        Some(&self.devices[device as usize].0)
    }
}
