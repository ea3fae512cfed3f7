//! The routines. Each has a form for every language that calls it, or one for both.

use crate::types::{self, Type};
use crate::{PREFIX, Users};

/// Gives a macro the table of routines, whose types are those of [`crate::types!`].
///
/// Fortran calls the symbol `rex_f_map` by the name `rex_map`. A symbol that ends in `_` has no
/// `bind(c)`.
#[macro_export]
macro_rules! routines {
    ($then:ident) => {
        $then! {
            "Starting and ending" {
                /// Starts the devices and loads the device code, unless REX_INIT is "lazy". Every
                /// other entry point does so when it has to.
                OffloadInit { Both rex_offload_init(); }
                /// Unloads the device code. rex never inserts this call, and no construct may follow it.
                OffloadFini { Both rex_offload_fini(); }
            }

            "Opening a construct" {
                Begin {
                    C rex_begin(file: Text, procedure: Text, line: Int);
                    Fortran rex_f_begin(file: Characters, procedure: Characters, line: Value);
                }
                /// Whose rules it follows, if not OpenMP's.
                Standard { Both rex_standard(standard: Code); }
                /// It is for the allocatable variable of this name in a `declare` directive. Entering it frees
                /// what the variable had before, and so does the end of a data region.
                Resident { Fortran rex_f_resident(name: Characters); }
                Device {
                    C rex_device(number: Long);
                    Fortran rex_f_device(number: Value);
                }
                Nowait { Both rex_nowait(); }
                Depend {
                    C rex_depend(kind: Code, item: Address);
                    Fortran rex_f_depend(kind: Code, item: OptionalVariable);
                }
                /// Whether the construct goes to a device, given the value of its if clause. List items
                /// and parameters follow only if it does.
                Offload {
                    C rex_offload(condition: Int) -> Int;
                    Fortran rex_f_offload(condition: OptionalValue) -> Bool;
                }
                /// Stops the program unless the condition holds.
                Require { Fortran rex_f_require(condition: Value, message: Characters); }
            }

            "The open construct's queues" {
                /// It goes to this queue, or as one of OpenACC's special values says.
                Async {
                    C rex_async(queue: Long);
                    Fortran rex_f_async(queue: Value);
                }
                /// It goes to the thread's default queue.
                AsyncDefault { Both rex_async_default(); }
                /// It comes after what is in this queue.
                After {
                    C rex_after(queue: Long);
                    Fortran rex_f_after(queue: Value);
                }
                AfterAll { Both rex_after_all(); }
                /// The queues that it comes after are this device's.
                AfterDevice {
                    C rex_after_device(number: Long);
                    Fortran rex_f_after_device(number: Value);
                }
            }

            "A directive that only controls devices" {
                /// It is for the devices of this type too.
                DeviceType {
                    C rex_device_type(name: Text);
                    Fortran rex_f_device_type(name: Characters);
                }
                /// It makes this the thread's default queue.
                DefaultQueue {
                    C rex_default_queue(queue: Long);
                    Fortran rex_f_default_queue(queue: Value);
                }
                /// Ends it, given the value of its if clause. It has no call of rex_offload.
                Control {
                    C rex_control(kind: Code, condition: Int);
                    Fortran rex_f_control(kind: Code, condition: OptionalValue);
                }
            }

            "List items" {
                /// Adds an item, with the array or structure that it is part of. Items that overlap are
                /// merged.
                Map {
                    C rex_map(name: Text, flags: Code, base: Address, begin: Address, bytes: AnyLong);
                    Fortran rex_f_map(name: Characters, flags: Code, item: Variable, whole: OptionalVariable);
                }
                /// Gives the last item an outer dimension. The stride is in bytes.
                Repeat {
                    C rex_repeat(count: AnyLong, stride: AnyLong);
                    Fortran rex_f_repeat(count: Value, stride: Value);
                }
                /// Attaches a pointer, or the descriptor at an offset in its owner, to the last item. It
                /// does nothing unless the pointer is mapped.
                Attach {
                    C rex_attach(pointer: Address);
                    Fortran rex_f_attach(owner: Variable, offset: Value, bytes: Value);
                }
                /// Points the device variable of this name, an address or a descriptor, at the last item.
                AttachGlobal {
                    C rex_attach_global(name: Text);
                    Fortran rex_f_attach_global(name: Characters, layout: Code, variable: Variable, lower: OptionalValue);
                }
                /// Follows a component of the last item's records. One at level n + 1 belongs to the last
                /// one at level n. The selector is its name, as it follows its owner's.
                Component {
                    C rex_component(kind: Code, level: Size, offset: Size, bytes: Size, rank: Size, element: Size, selector: Text);
                    Fortran rex_f_component(kind: Code, level: Value, offset: Value, bytes: Value, rank: Value, element: Value, selector: Characters);
                }
                /// The kernel keeps to the elements that these calls name, of the last component or else
                /// of the last item. An allocatable component takes a call for each subscript. Any other
                /// array counts all its elements from zero.
                Pick {
                    C rex_pick(subscript: AnyLong);
                    Fortran rex_f_pick(subscript: Value);
                }
                /// The kernel may write allocatable components that no item leads to.
                WritesUnlisted { Both rex_writes_unlisted(); }
            }

            "Dynamic types and procedures" {
                /// The construct's targets are those of this name.
                Targets { Fortran rex_f_targets(name: Characters); }
                /// The last item has this type.
                DynamicType { Fortran rex_f_dynamic_type(identity: Long); }
                /// Gives an identity back, or stops the program if it is no target's.
                KnownType { Fortran rex_f_known_type(identity: Long, variable: Characters) -> Long; }
                ProcedureIdentity { Fortran rex_f_procedure_identity(code: AnyProcedure) -> Long; }
            }

            "Kernel parameters, in order" {
                Pass {
                    C rex_pass(way: Code, address: Address, bytes: AnySize);
                    Fortran rex_f_pass(way: Code, variable: OptionalVariable);
                }
                /// The same for a pointer, of whose target only these bytes count.
                PassSection { C rex_pass_section(way: Code, base: Address, begin: Address, bytes: AnyLong); }
                PassInteger {
                    C rex_pass_integer(value: AnyLong);
                    Fortran rex_f_pass_integer(value: Value);
                }
                PassExtent { Fortran rex_f_pass_extent(array: Variable, dimension: Value); }
                PassStride { Fortran rex_f_pass_stride(array: Variable, dimension: Value); }
                /// Those of its first so many dimensions.
                PassStrides { Fortran rex_f_pass_strides(array: Variable, rank: Code); }
                PassLength { Fortran rex_f_pass_length(text: Variable); }
                /// Zeros, for the slots of a variable that is absent or unallocated.
                PassNothing { Fortran rex_f_pass_nothing(slots: Value); }
            }

            "Components as kernel parameters" {
                /// Starts the way to an array component, at a mapped variable.
                Find { Fortran rex_f_find(variable: Variable); }
                /// Goes along the next dimension of the array that it has come to.
                FindElement { Fortran rex_f_find_element(subscript: Value); }
                /// Goes to a component of the record that it has come to.
                FindComponent {
                    Fortran rex_f_find_component(kind: Code, offset: Value, bytes: Value, rank: Value, element: Value);
                }
                /// Goes this many bytes into an array that lies in its record.
                FindPart { Fortran rex_f_find_part(bytes: Value); }
                /// Passes the address that the component's subscripts count from, and its strides but the
                /// first. The general kernel runs unless it is compact, and the construct attaches all
                /// descriptors on the way.
                PassFound { Fortran rex_f_pass_found(way: Code, rank: Value); }
            }

            "Launch geometry" {
                Teams {
                    C rex_teams(teams: Long);
                    Fortran rex_f_teams(teams: Value);
                }
                Threads {
                    C rex_threads(threads: Long);
                    Fortran rex_f_threads(threads: Value);
                }
                ThreadLimit {
                    C rex_thread_limit(limit: Long);
                    Fortran rex_f_thread_limit(limit: Value);
                }
                /// The kernel's inner loops are independent only if this is not zero.
                Gap {
                    C rex_gap(gap: Long);
                    Fortran rex_f_gap(gap: Value);
                }
                /// A loop along an axis.
                Loop {
                    C rex_loop(axis: Code, first: AnyLong, last: AnyLong, step: AnyLong);
                    Fortran rex_f_loop(axis: Code, first: Value, last: Value, step: Value);
                }
                /// The same in unsigned 64 bits. The last value is the sum of a limit and -1, 0 or 1.
                UnsignedLoop {
                    C rex_unsigned_loop(axis: Code, first: AnySize, limit: AnySize, to_last: Int, step: AnyLong);
                }
            }

            "Ending a construct" {
                Launch { Both rex_launch(kernel: Identity); }
                /// Waits for the dependences of a region that the host is about to run.
                Fallback { Both rex_fallback(); }
                EnterData { Both rex_enter_data(); }
                ExitData { Both rex_exit_data(); }
                Update { Both rex_update(); }
                /// Maps a target data region, which stays open until rex_data_end.
                DataBegin { Both rex_data_begin(); }
                DataEnd { Both rex_data_end(); }
            }

            "Waiting later" {
                /// The open construct leaves its work queued.
                Queue { Both rex_queue(); }
                /// So does the rex_data_end that follows.
                QueueEnd { Both rex_queue_end(); }
                /// Waits for what this thread has left queued.
                Wait { Both rex_wait(); }
                /// Until the next rex_wait, the procedures that this thread calls may leave work queued.
                Expect { Both rex_expect(); }
                /// Starts a procedure that may leave work queued. In C, its result is for rex_leave.
                Enter {
                    C rex_enter() -> Int;
                    Fortran rex_f_enter();
                }
                /// Ends that procedure, with a wait unless its caller expects queued work.
                Leave {
                    C rex_leave(frame: Frame);
                    Fortran rex_f_leave();
                }
            }

            "A region of several launches" {
                /// Maps the items, which stay until rex_stages_end ends the construct.
                StagesBegin { Both rex_stages_begin(); }
                StagesEnd { Both rex_stages_end(); }
                /// Opens one launch. Its parameters and geometry follow.
                Stage { Both rex_stage(); }
                LaunchStage { Both rex_launch_stage(kernel: Identity); }
                /// Makes room for a variable that only the stages have.
                Keep {
                    C rex_keep(slot: Int, bytes: Long);
                    Fortran rex_f_keep(slot: Value, bytes: Value);
                }
                /// The copy that the region has made for its parameter of this index.
                PassHeld {
                    C rex_pass_held(index: Int);
                    Fortran rex_f_pass_held(index: Value);
                }
                PassKept {
                    C rex_pass_kept(slot: Int);
                    Fortran rex_f_pass_kept(slot: Value);
                }
                /// Makes room in the scratch memory for a reduction of such a variable.
                Reserve {
                    C rex_reserve(way: Code, bytes: Long);
                    Fortran rex_f_reserve(way: Code, bytes: Value);
                }
                /// Whether the host has the device's values of the variables that it consults.
                Knows { Both rex_knows() -> Bool; }
                /// Gives the host's value for a decision.
                Decide {
                    C rex_decide(decision: Int, value: Long);
                    Fortran rex_f_decide(decision: Value, value: Value);
                }
                /// That value, or else the one that a stage has left in slot 0.
                Decision {
                    C rex_decision(decision: Int) -> Long;
                    Fortran rex_f_decision(decision: Value) -> Long;
                }
            }

            "Between constructs" {
                /// Replaces a procedure's claim for an array, which may stay on a device while one holds.
                /// With no bytes, it is for the list items that have this base.
                Cache {
                    C rex_cache(procedure: Text, array: Address, bytes: AnySize, claim: Code);
                    Fortran rex_f_cache(procedure: Characters, array: Variable, claim: Code);
                }
                /// The same for every list item of more than this many bytes. While it holds, the
                /// procedure's calls of rex_cache make exceptions to it.
                CacheAny { C rex_cache_any(procedure: Text, bytes: AnySize, claim: Code); }
            }

            "In a target data region" {
                /// The device address of a variable, given the part of it that is mapped.
                DeviceAddress {
                    C rex_device_address(base: Address, begin: Address) -> Address;
                    Fortran rex_f_device_address(variable: Variable, section: OptionalVariable) -> Address;
                }
                DevicePointer { Fortran rex_f_device_pointer(pointer: Address) -> Address; }
            }

            "Device code that the host runs" {
                /// Starts a league, with 0 for a count that is left open. If it repeats, rex_next_team is
                /// true once for each team, and otherwise once.
                League {
                    C rex_league(teams: Long, condition: Int, thread_limit: Long, repeats: Int);
                    Fortran rex_f_league(teams: Value, condition: Value, thread_limit: Value, repeats: Value);
                }
                /// False ends the league.
                NextTeam { Both rex_next_team() -> Bool; }
                IsFirstTeam { Both rex_is_first_team() -> Bool; }
                /// Starts to deal a loop's passes to the teams, in chunks of this size.
                Deal {
                    C rex_deal(chunk: Long);
                    Fortran rex_f_deal(chunk: Value);
                }
                /// Whether a pass is the current team's. If the league does not repeat, the pass's team
                /// becomes the current one.
                TakesPass { Both rex_takes_pass() -> Bool; }
                /// A number of threads, cut down to the league's limit.
                WithinLimit {
                    C rex_within_limit(count: Long) -> Int;
                    Fortran rex_f_within_limit(count: Value) -> Int;
                }
                IsThread {
                    C rex_is_thread(number: Long) -> Bool;
                    Fortran rex_f_is_thread(number: Value) -> Bool;
                }
                /// Storage for a private section, from malloc. It starts as the source, unless that is null.
                OwnTarget { C rex_own_target(source: Address, bytes: AnySize) -> Address; }
                TeamSize { Both rex_team_size() -> Int; }
                TeamHere { Image rex_team_here() -> Int; }
                TeamsHere { Image rex_teams_here() -> Int; }
                ThreadLimitHere { Image rex_thread_limit_here() -> Int; }
            }

            "Variables with a device copy" {
                /// Gives the host's copy of the device variable of this name.
                /// In Fortran, a name between slashes is that of a common block, and this a part of it.
                Global {
                    C rex_global(name: Text, address: Address, bytes: Size);
                    Fortran rex_f_global(name: Characters, variable: Variable);
                }
                /// Gives the device's copies of that variable the host's value, now or when they are made.
                SendGlobal { C rex_send_global(name: Text); }
                /// Has each launch keep that variable's copies in step. The file that defines it gives its
                /// address and size. Any file may say that its device code writes it, or that it is a pointer.
                ImplicitGlobal {
                    C rex_implicit_global(name: Text, address: Address, bytes: Size, written: Int, pointer: Int);
                }
            }

            "Images" {
                /// Notes an image, which is registered when a device is first needed.
                AddImage { Image rex_add_image(image: Module); }
                /// Notes a file's targets, and the device variable that gets their identities.
                AddTargets { Image rex_add_targets(name: Text, targets: TargetList, count: Size); }
                /// Notes that the program follows OpenACC.
                UseOpenacc { Image rex_use_openacc(); }
                /// Notes that the program calls the CUDA runtime or cuBLAS.
                UseLibraries { Image rex_use_libraries(); }
                /// The engine's routine of this name, once the images are registered.
                DeviceRoutine { Image rex_device_routine(name: Text) -> Function; }
                /// The routine of this name in the host's OpenMP library.
                HostRoutine { Image rex_host_routine(name: Text) -> Function; }
                /// Waits for the deferred constructs that no task of that library stands for.
                Complete { Image rex_complete(); }
            }

            "For a kernel's estimate" {
                /// The host's value of an integer in the variable of a kernel parameter, or else 0.
                Parameter { Image rex_parameter(launch: Launch, slot: Size, offset: Size, bytes: Size) -> Double; }
                /// The same in a device variable.
                HostValue { Image rex_host_value(name: Text, offset: Size, bytes: Size) -> Double; }
                /// The size of one of the list items that the launch reduces over its teams.
                PartialBytes { Image rex_partial_bytes(launch: Launch, item: Size) -> Double; }
                /// The size of the components of which threads or teams make private copies.
                ComponentBytes { Image rex_component_bytes(launch: Launch) -> Double; }
            }

            "For the procedures of this module" {
                AddressOf { Module rex_f_address(variable: Variable) -> Address; }
                /// In elements.
                StrideOf { Module rex_f_stride_(array: Descriptor, dimension: Reference, layout: Reference) -> Long; }
                TypeOf { Module rex_f_type_(object: Descriptor, layout: Reference) -> Long; }
                /// Copies an object that Fortran has allocated, and frees it.
                Move { Module rex_f_move(from: Object, to: Buffer, bytes: Size); }
                /// Has another thread call this procedure, and waits a little for it.
                FlushWith { Module rex_f_flush_with(flush: Procedure); }
            }
        }
    };
}

pub(crate) struct Row {
    pub section: &'static str,
    pub comment: &'static str,
    pub forms: &'static [Form],
}

/// One entry point of the runtime.
pub(crate) struct Form {
    pub users: Users,
    pub symbol: &'static str,
    pub parameters: &'static [(&'static str, Type)],
    pub result: Option<Type>,
}

macro_rules! rows {
    ($($section:literal {$(
        $(#[doc = $comment:literal])*
        $routine:ident {$(
            $users:ident $symbol:ident($($parameter:ident: $ty:ident),*) $(-> $result:ident)?;
        )*}
    )*})*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Routine {
            $($($(#[doc = $comment])* $routine,)*)*
        }

        impl Routine {
            pub(crate) const ALL: &[Self] = &[$($(Self::$routine,)*)*];

            pub(crate) fn row(self) -> Row {
                match self {$($(Self::$routine => Row {
                    section: $section,
                    comment: concat!($($comment, "\n"),*),
                    forms: &[$(Form {
                        users: Users::$users,
                        symbol: stringify!($symbol),
                        parameters: &[$((stringify!($parameter), types::$ty)),*],
                        result: rows!(@result $($result)?),
                    }),*],
                },)*)*}
            }
        }
    };
    (@result) => { None };
    (@result $result:ident) => { Some(types::$result) };
}

routines!(rows);

impl Routine {
    /// What host code calls it, in any language.
    pub fn name(self) -> String {
        self.row().forms[0].name()
    }
}

impl Form {
    pub fn name(&self) -> String {
        match self.users {
            Users::Fortran => self.symbol.replacen("rex_f_", PREFIX, 1),
            _ => self.symbol.trim_end_matches('_').to_owned(),
        }
    }
}

pub(crate) fn forms() -> impl Iterator<Item = &'static Form> {
    Routine::ALL.iter().flat_map(|routine| routine.row().forms)
}

/// For each section that has forms for these users, its title and their declarations.
pub(crate) fn sections(
    users: &[Users],
    title: impl Fn(&str) -> String,
    declare: impl Fn(&Row, &Form) -> Vec<String>,
) -> Vec<Vec<String>> {
    let rows = Vec::from_iter(Routine::ALL.iter().map(|routine| routine.row()));
    let declarations = |row: &Row| {
        let forms = row.forms.iter().filter(|form| users.contains(&form.users));
        Vec::from_iter(forms.flat_map(|form| declare(row, form)))
    };
    let section = |rows: &[Row]| {
        let lines = Vec::from_iter(rows.iter().flat_map(declarations));
        (!lines.is_empty()).then(|| [vec![title(rows[0].section)], lines])
    };
    rows.chunk_by(|a, b| a.section == b.section).filter_map(section).flatten().collect()
}
