//! OpenACC's runtime library, as one table.
//!
//! From it come `openacc.h`, the Fortran module and its include file, the runtime's entry points, and
//! the names that the front ends know. C calls `acc_init` by the symbol `rex_acc_init` and Fortran by
//! `rex_f_acc_init`, so neither can be bound to libgomp's routine of that name.

mod c;
mod fortran;

pub(crate) use c::plain_names;

pub const VERSION: i64 = 202_211;

// Programs that spell out a value have NVIDIA's.
pub const ASYNC_SYNC: i64 = -1;
pub const ASYNC_NOVAL: i64 = -2;
pub const ASYNC_DEFAULT: i64 = -3;

pub const DEVICE_NONE: i64 = 0;
pub const DEVICE_DEFAULT: i64 = 1;
pub const DEVICE_HOST: i64 = 2;
pub const DEVICE_NOT_HOST: i64 = 3;
pub const DEVICE_NVIDIA: i64 = 4;
pub const DEVICE_CURRENT: i64 = 10;

pub const PROPERTY_MEMORY: i64 = 1;
pub const PROPERTY_FREE_MEMORY: i64 = 2;
pub const PROPERTY_SHARED_MEMORY_SUPPORT: i64 = 3;
pub const PROPERTY_NAME: i64 = 0x10001;
pub const PROPERTY_VENDOR: i64 = 0x10002;
pub const PROPERTY_DRIVER: i64 = 0x10003;

/// The constants of one type.
struct Enumeration {
    /// Empty if it has none.
    c: &'static str,
    /// The name of its kind in Fortran, and the value of that.
    kind: (&'static str, u8),
    constants: &'static [(&'static str, i64)],
}

const ENUMERATIONS: [Enumeration; 3] = [
    Enumeration {
        c: "acc_device_t",
        kind: ("acc_device_kind", 4),
        constants: &[
            ("acc_device_none", DEVICE_NONE),
            ("acc_device_default", DEVICE_DEFAULT),
            ("acc_device_host", DEVICE_HOST),
            ("acc_device_not_host", DEVICE_NOT_HOST),
            ("acc_device_nvidia", DEVICE_NVIDIA),
            ("acc_device_radeon", 5),
            ("acc_device_current", DEVICE_CURRENT),
        ],
    },
    Enumeration {
        c: "acc_device_property_t",
        kind: ("acc_device_property_kind", 4),
        constants: &[
            ("acc_property_memory", PROPERTY_MEMORY),
            ("acc_property_free_memory", PROPERTY_FREE_MEMORY),
            ("acc_property_shared_memory_support", PROPERTY_SHARED_MEMORY_SUPPORT),
            ("acc_property_name", PROPERTY_NAME),
            ("acc_property_vendor", PROPERTY_VENDOR),
            ("acc_property_driver", PROPERTY_DRIVER),
        ],
    },
    // Programs keep a CUDA stream in a variable of this kind.
    Enumeration {
        c: "",
        kind: ("acc_handle_kind", 8),
        constants: &[
            ("acc_async_sync", ASYNC_SYNC),
            ("acc_async_noval", ASYNC_NOVAL),
            ("acc_async_default", ASYNC_DEFAULT),
        ],
    },
];

/// Gives a macro the table of routines. Any further names of one are older.
///
/// | Type | In C | In Fortran |
/// |---|---|---|
/// | `Int`, `Bytes`, `Device`, `Property` | the standard's | an integer of any kind |
/// | `Length`, `Queue` | `size_t`, `int` | the same, and optional. If a `Queue` is absent, the `Length` before it stands for it |
/// | `Data`, `Pointer` | the address of the data, or of the pointer | the variable |
/// | `Address`, `Handle` | `void *` | a `c_ptr`, or an integer |
#[macro_export]
macro_rules! openacc_routines {
    ($then:ident) => {
        $then! {
            Both acc_get_num_devices(dev_type: Device) -> Int;
            Both acc_set_device_type | acc_set_device(dev_type: Device);
            Both acc_get_device_type | acc_get_device() -> Device;
            Both acc_set_device_num(dev_num: Int, dev_type: Device);
            Both acc_get_device_num(dev_type: Device) -> Int;
            Both acc_get_property(dev_num: Int, dev_type: Device, property: Property) -> Bytes;
            C acc_get_property_string(dev_num: Int, dev_type: Device, property: Property) -> Text;
            Fortran acc_get_property_string(dev_num: Int, dev_type: Device, property: Property, string: Text);
            Both acc_init(dev_type: Device);
            Both acc_init_device(dev_num: Int, dev_type: Device);
            Both acc_shutdown(dev_type: Device);
            Both acc_shutdown_device(dev_num: Int, dev_type: Device);
            Both acc_on_device(dev_type: Device) -> Truth;

            Both acc_async_test(wait_arg: Int) -> Truth;
            Both acc_async_test_device(wait_arg: Int, dev_num: Int) -> Truth;
            Both acc_async_test_all() -> Truth;
            Both acc_async_test_all_device(dev_num: Int) -> Truth;
            Both acc_wait | acc_async_wait(wait_arg: Int);
            Both acc_wait_device(wait_arg: Int, dev_num: Int);
            Both acc_wait_async(wait_arg: Int, async_arg: Int);
            Both acc_wait_device_async(wait_arg: Int, async_arg: Int, dev_num: Int);
            Both acc_wait_all | acc_async_wait_all();
            Both acc_wait_all_device(dev_num: Int);
            Both acc_wait_all_async(async_arg: Int);
            Both acc_wait_all_device_async(async_arg: Int, dev_num: Int);
            Both acc_wait_any(count: Int, wait_arg: List) -> Int;
            Both acc_wait_any_device(count: Int, wait_arg: List, dev_num: Int) -> Int;
            Both acc_get_default_async() -> Int;
            Both acc_set_default_async(async_arg: Int);

            Both acc_copyin | acc_pcopyin | acc_present_or_copyin(data_arg: Data, bytes: Length) -> Copy;
            Both acc_copyin_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_create | acc_pcreate | acc_present_or_create(data_arg: Data, bytes: Length) -> Copy;
            Both acc_create_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_copyout(data_arg: Data, bytes: Length);
            Both acc_copyout_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_copyout_finalize(data_arg: Data, bytes: Length);
            Both acc_copyout_finalize_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_delete(data_arg: Data, bytes: Length);
            Both acc_delete_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_delete_finalize(data_arg: Data, bytes: Length);
            Both acc_delete_finalize_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_update_device(data_arg: Data, bytes: Length);
            Both acc_update_device_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_update_self | acc_update_host(data_arg: Data, bytes: Length);
            Both acc_update_self_async | acc_update_host_async(data_arg: Data, bytes: Length, async_arg: Queue);
            Both acc_is_present(data_arg: Data, bytes: Length) -> Truth;
            Both acc_attach(ptr_addr: Pointer);
            Both acc_attach_async(ptr_addr: Pointer, async_arg: Int);
            Both acc_detach(ptr_addr: Pointer);
            Both acc_detach_async(ptr_addr: Pointer, async_arg: Int);
            Both acc_detach_finalize(ptr_addr: Pointer);
            Both acc_detach_finalize_async(ptr_addr: Pointer, async_arg: Int);

            Both acc_malloc(bytes: Bytes) -> Address;
            Both acc_free(data_dev: Address);
            Both acc_map_data(data_arg: Data, data_dev: Address, bytes: Length);
            Both acc_unmap_data(data_arg: Data);
            Both acc_deviceptr(data_arg: Data) -> Address;
            Both acc_hostptr(data_dev: Address) -> Address;
            Both acc_memcpy_to_device(data_dev_dest: Address, data_host_src: Data, bytes: Bytes);
            Both acc_memcpy_to_device_async(data_dev_dest: Address, data_host_src: Data, bytes: Bytes, async_arg: Int);
            Both acc_memcpy_from_device(data_host_dest: Data, data_dev_src: Address, bytes: Bytes);
            Both acc_memcpy_from_device_async(data_host_dest: Data, data_dev_src: Address, bytes: Bytes, async_arg: Int);
            Both acc_memcpy_device(data_dev_dest: Address, data_dev_src: Address, bytes: Bytes);
            Both acc_memcpy_device_async(data_dev_dest: Address, data_dev_src: Address, bytes: Bytes, async_arg: Int);
            Both acc_memcpy_d2d(data_arg_dest: Data, data_arg_src: Data, bytes: Bytes, dev_num_dest: Int, dev_num_src: Int);
            Both acc_memcpy_d2d_async(data_arg_dest: Data, data_arg_src: Data, bytes: Bytes, dev_num_dest: Int, dev_num_src: Int, async_arg_src: Int);

            Both acc_get_cuda_stream(async_arg: Int) -> Handle;
            Both acc_set_cuda_stream(async_arg: Int, stream: Handle) -> Status;
            Both acc_get_current_cuda_device() -> Handle;
            Both acc_get_current_cuda_context() -> Handle;
            Both acc_get_memory() -> Bytes;
            Both acc_get_free_memory() -> Bytes;
            Both acc_clear_freelists();
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Int,
    Bytes,
    Device,
    Property,
    Length,
    Queue,
    Data,
    Pointer,
    Address,
    Handle,
    /// Of async-arguments.
    List,
    Text,
    Truth,
    /// Results that only C has: a device address, and an integer.
    Copy,
    Status,
}

struct Routine {
    users: crate::Users,
    /// The first gives the symbol.
    names: &'static [&'static str],
    parameters: &'static [(&'static str, Type)],
    result: Option<Type>,
}

macro_rules! rows {
    ($($users:ident $($name:ident)|+ ($($parameter:ident: $ty:ident),*) $(-> $result:ident)?;)*) => {
        const ROUTINES: &[Routine] = &[$(Routine {
            users: crate::Users::$users,
            names: &[$(stringify!($name)),+],
            parameters: &[$((stringify!($parameter), Type::$ty)),*],
            result: rows!(@result $($result)?),
        }),*];
    };
    (@result) => { None };
    (@result $result:ident) => { Some(Type::$result) };
}

openacc_routines!(rows);

/// The routines of a language, under each of their names.
fn routines(language: crate::Users) -> impl Iterator<Item = (&'static str, &'static Routine)> {
    let own = ROUTINES.iter().filter(move |it| [crate::Users::Both, language].contains(&it.users));
    own.flat_map(|routine| routine.names.iter().map(move |name| (*name, routine)))
}

/// Fortran's named constants, each with its value and its kind.
pub fn constants() -> impl Iterator<Item = (&'static str, i64, u8)> {
    let kinds = ENUMERATIONS.iter().map(|it| (it.kind.0, it.kind.1.into(), 4));
    let others = [("acc_device_property", 4, 4), ("openacc_version", VERSION, 4)];
    let values = ENUMERATIONS
        .iter()
        .flat_map(|each| each.constants.iter().map(|&(name, value)| (name, value, each.kind.1)));
    kinds.chain(others).chain(values)
}

pub fn is_routine(name: &str) -> bool {
    ROUTINES.iter().any(|routine| routine.names.contains(&name))
}

/// The name and the text of each file that programs include or use.
pub(crate) fn files() -> [(&'static str, String); 3] {
    [
        ("openacc/openacc.h", c::header()),
        ("openacc/openacc.f90", fortran::modules()),
        ("openacc/openacc_lib.h", fortran::include_file()),
    ]
}

#[test]
fn the_device_header_has_the_same_device_types() {
    let header = include_str!("../../../include/rex_api.cuh");
    for (name, value) in ENUMERATIONS[0].constants {
        assert!(header.contains(&format!("{name} = {value},")), "{name}");
    }
}
