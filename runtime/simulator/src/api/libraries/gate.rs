//! Functions for C to call, whatever their parameters, that lead to closures.

use std::arch::naked_asm;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::api::Out;
use crate::fault;

const MOST_GATES: usize = 4096;
const GATE_BYTES: usize = 16;
const INTEGER_REGISTERS: usize = 6;

/// No routine of MPI or of the CUDA runtime has more parameters.
pub type Words = [usize; 16];
pub type Handler = Box<dyn Fn(&mut Call) + Send + Sync>;

static HANDLERS: [OnceLock<Handler>; MOST_GATES] = [const { OnceLock::new() }; MOST_GATES];

/// The gate of a name. `make` gives its handler, the first time.
pub fn of(name: &str, make: impl FnOnce(&'static str) -> Handler) -> usize {
    static NUMBERS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());
    let mut numbers = NUMBERS.lock().unwrap_or_else(PoisonError::into_inner);
    let number = numbers.get(name).copied().unwrap_or_else(|| {
        let (name, number) = (&*name.to_owned().leak(), numbers.len());
        let Some(handler) = HANDLERS.get(number) else {
            fault::stop(format_args!(
                "the program takes over {MOST_GATES} routines from libraries"
            ));
        };
        handler.get_or_init(|| make(name));
        numbers.insert(name, number);
        number
    });
    gates as *const () as usize + number * GATE_BYTES
}

/// Each is 11 bytes of code, which put its number in a register that no argument uses.
#[unsafe(naked)]
unsafe extern "C" fn gates() {
    naked_asm!(
        ".set .Lgate_number, 0",
        ".rept {count}",
        ".byte 0x41, 0xba", // mov r10d
        ".long .Lgate_number",
        ".byte 0xe9", // jmp
        ".long {enter} - . - 4",
        ".skip {bytes} - 11, 0xcc",
        ".set .Lgate_number, .Lgate_number + 1",
        ".endr",
        count = const MOST_GATES,
        bytes = const GATE_BYTES,
        enter = sym enter,
    )
}

/// The arguments at a gate. The first integer and the first two floats become the result.
#[repr(C)]
struct Registers {
    integers: [usize; INTEGER_REGISTERS],
    floats: [u64; 8],
    stack: *const usize,
}

#[unsafe(naked)]
unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, 128",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rbp + 16]",
        "mov [rsp + 112], rax",
        "mov rdi, r10",
        "mov rsi, rsp",
        "call {handle}",
        "mov rax, [rsp]",
        "movq xmm0, qword ptr [rsp + 48]",
        "movq xmm1, qword ptr [rsp + 56]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        handle = sym handle,
    )
}

/// One of MPI's error handlers may throw.
extern "C-unwind" fn handle(number: usize, registers: &mut Registers) {
    if let Some(handler) = HANDLERS[number].get() {
        handler(&mut Call { registers, words: 0, floats: 0 });
    }
}

/// A call at a gate, whose arguments are taken in turn.
pub struct Call<'a> {
    registers: &'a mut Registers,
    words: usize,
    floats: usize,
}

impl Call<'_> {
    fn word_at(&self, index: usize) -> usize {
        match index.checked_sub(INTEGER_REGISTERS) {
            None => self.registers.integers[index],
            // SAFETY: beyond the arguments lie the callers' frames, which are larger than any list.
            Some(index) => unsafe { self.registers.stack.add(index).read_volatile() },
        }
    }

    /// All the arguments but floats. Those beyond the routine's own are garbage.
    pub fn words(&self) -> Words {
        std::array::from_fn(|index| self.word_at(index))
    }

    pub fn word(&mut self) -> usize {
        self.words += 1;
        self.word_at(self.words - 1)
    }

    pub fn int(&mut self) -> i32 {
        self.word() as i32
    }

    pub(super) fn out<T>(&mut self) -> Out<T> {
        Out(self.word() as *mut T)
    }

    /// The low half of the next floating-point register.
    pub fn float(&mut self) -> u64 {
        self.floats += 1;
        self.registers.floats[self.floats - 1]
    }

    pub fn answer(&mut self, word: usize) {
        self.registers.integers[0] = word;
    }

    pub fn answer_floats(&mut self, floats: [u64; 2]) {
        self.registers.floats[..2].copy_from_slice(&floats);
    }

    /// Lets a function answer the call, and gives its status.
    ///
    /// # Safety
    /// It takes these arguments, none of which is a float.
    pub unsafe fn forward(&mut self, function: usize) -> u32 {
        #[repr(C)]
        struct Answer(usize, f64);
        #[repr(C)]
        struct Rest([usize; 10]);
        type Function =
            unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, Rest) -> Answer;
        let [a, b, c, d, e, f, rest @ ..] = self.words();
        // SAFETY: the caller's promise. A large structure lies on the stack as further words would.
        let Answer(word, float) = unsafe {
            std::mem::transmute::<usize, Function>(function)(a, b, c, d, e, f, Rest(rest))
        };
        self.answer(word);
        self.answer_floats([float.to_bits(), 0]);
        word as u32
    }
}

#[test]
fn a_gate_passes_on_registers_and_stack() {
    type Eight = extern "C" fn(i64, i64, i64, i64, i64, i64, i64, i64) -> f64;
    extern "C" fn last(a: i64, _: i64, _: i64, _: i64, _: i64, f: i64, g: i64, h: i64) -> f64 {
        (a * 1000 + f * 100 + g * 10 + h) as f64
    }
    // SAFETY: each gate is called as its handler expects.
    unsafe {
        let forward = |call: &mut Call| _ = call.forward(last as *const () as usize);
        let gate = std::mem::transmute::<usize, Eight>(of("forward", |_| Box::new(forward)));
        assert_eq!(gate(1, 2, 3, 4, 5, 6, 7, 8), 1678.0);
        let scale = |call: &mut Call| {
            let [_, factor] = [call.float(), call.float()].map(f64::from_bits);
            let product = f64::from(call.int()) * factor;
            call.answer(product as usize);
        };
        let gate = of("scale", |_| Box::new(scale));
        assert_eq!(
            std::mem::transmute::<usize, extern "C" fn(f64, i32, f64) -> usize>(gate)(9.0, 4, 2.5),
            10
        );
    }
}
