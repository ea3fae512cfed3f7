//! Sends a loaded library's jumps through probes, which add up work and trace loops' iterations.
//!
//! Patching leaves nothing for a run without a profile to pay for, and lets one build serve both.

use std::arch::naked_asm;
use std::io;
use std::mem::offset_of;
use std::ops::Range;

use iced_x86::Instruction;
use object::{Object, ObjectSection};

use super::decode::Work;
use super::trace::{CURRENT, Current, Event, POSITION_SHIFT};
use crate::memory::PAGE;

/// The room that `rex_sim_checks.h` sets aside for each jump.
const JUMP_BYTES: usize = 88;
const PROBE_BYTES: usize = 40;
const JUMP: &[u8] = &[0xe9];
const CALL_THROUGH_SLOT: &[u8] = &[0xff, 0x15];
/// `lea rsp, [rsp - 128]`, which steps over what a function may keep below its stack pointer.
const SKIP_RED_ZONE: &[u8] = &[0x48, 0x8d, 0x64, 0x24, 0x80];

/// One way on from a jump.
pub struct Probe {
    pub destination: u64,
    /// From there to the next jump.
    pub work: Work,
    /// The position of the loop whose iteration it ends, or 0.
    pub loop_end: u32,
}

/// Keeps a library's code writable.
pub struct Patcher {
    base: usize,
    text: Range<usize>,
    /// It starts with the address of [`probe`].
    room: Range<usize>,
    next: usize,
}

fn protect(range: &Range<usize>, protection: i32) -> io::Result<()> {
    let start = range.start / PAGE * PAGE;
    // SAFETY: the pages hold only code of a library that is not running.
    match unsafe { libc::mprotect(start as *mut _, range.end - start, protection) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Returns the address after the bytes.
fn put(address: usize, bytes: &[u8]) -> usize {
    // SAFETY: it lies in the code or the room of an open patcher.
    unsafe { bytes.as_ptr().copy_to_nonoverlapping(address as *mut u8, bytes.len()) };
    address + bytes.len()
}

/// Puts an instruction that ends with the distance to `target`.
fn put_relative(address: usize, operation: &[u8], target: usize) -> usize {
    let address = put(address, operation);
    put(address, &(target.wrapping_sub(address + 4) as u32).to_le_bytes())
}

impl Patcher {
    pub fn open(file: &object::File, base: usize) -> io::Result<Self> {
        let section = |name| {
            let section = file.section_by_name(name).ok_or(io::ErrorKind::InvalidData)?;
            let start = base + section.address() as usize;
            io::Result::Ok(start..start + section.size() as usize)
        };
        let (text, room) = (section(".text")?, section("rex_probes")?);
        let room = room.start.next_multiple_of(PAGE)..room.end / PAGE * PAGE;
        protect(&text, libc::PROT_READ | libc::PROT_WRITE)?;
        let next = put(room.start, &(probe as *const () as usize).to_le_bytes());
        Ok(Self { base, text, room, next })
    }

    /// A jump of libgcc's may be too short, or have no room, and then its work is left out.
    pub fn divert(&mut self, jump: &Instruction, taken: Probe, passed: Option<Probe>) {
        let address = self.base + jump.ip() as usize;
        if jump.len() < 5 || self.next + JUMP_BYTES > self.room.end || !self.text.contains(&address)
        {
            return;
        }
        let start = self.next;
        if let Some(passed) = passed {
            // SAFETY: these are the first bytes of the jump, which hold its condition.
            let operation = unsafe { (address as *const [u8; 2]).read() };
            self.next = put_relative(start, &operation, start + 6 + PROBE_BYTES);
            self.put_probe(&passed);
        }
        self.put_probe(&taken);
        put_relative(address, JUMP, start);
    }

    fn put_probe(&mut self, probe: &Probe) {
        let call = put(self.next, SKIP_RED_ZONE);
        let jump = put_relative(call, CALL_THROUGH_SLOT, self.room.start);
        let data = put_relative(jump, JUMP, self.base + probe.destination as usize);
        let words = probe.work.0.iter().chain([&probe.loop_end]);
        self.next = words.fold(data, |address, word| put(address, &word.to_le_bytes()));
    }

    pub fn close(self) -> io::Result<()> {
        [self.text, self.room]
            .iter()
            .try_for_each(|it| protect(it, libc::PROT_READ | libc::PROT_EXEC))
    }
}

/// Does what the data after its caller's jump says, and keeps every register and flag.
#[unsafe(naked)]
unsafe extern "C" fn probe() {
    naked_asm!(
        "push rax",
        "push rcx",
        "push rdx",
        "lahf",
        "seto al",
        "mov rcx, [rsp + 24]",
        "mov edx, [rcx + 5]",
        "add [rip + {current} + {work}], rdx",
        // Most have no other work.
        "mov rdx, [rcx + 9]",
        "or rdx, [rcx + 17]",
        "jz 4f",
        ".irp measure, 1, 2, 3, 4",
        "mov edx, [rcx + 5 + 4 * \\measure]",
        "add [rip + {current} + {work} + 8 * \\measure], rdx",
        ".endr",
        "4:",
        "mov edx, [rcx + 25]",
        "shl rdx, {shift}",
        "jnz 3f",
        "2:",
        "add al, 127",
        "sahf",
        "pop rdx",
        "pop rcx",
        "pop rax",
        "ret 128",
        // An iteration has ended.
        "3:",
        "or rdx, [rip + {current} + {depth}]",
        "mov rcx, [rip + {current} + {next}]",
        "mov [rcx], rdx",
        "add rcx, {event}",
        "mov [rip + {current} + {next}], rcx",
        "cmp rcx, [rip + {current} + {limit}]",
        "jb 2b",
        // The trace is full, so other threads run.
        ".irp register, rbx, rax, rsi, rdi, r8, r9, r10, r11",
        "push \\register",
        ".endr",
        "mov rbx, rsp",
        "and rsp, -16",
        "sub rsp, 512",
        "fxsave64 [rsp]",
        "emms",
        "call {pause}",
        "fxrstor64 [rsp]",
        "mov rsp, rbx",
        ".irp register, r11, r10, r9, r8, rdi, rsi, rax, rbx",
        "pop \\register",
        ".endr",
        "jmp 2b",
        current = sym CURRENT,
        work = const offset_of!(Current, work),
        depth = const offset_of!(Current, depth),
        next = const offset_of!(Current, next),
        limit = const offset_of!(Current, limit),
        shift = const POSITION_SHIFT,
        event = const size_of::<Event>(),
        pause = sym crate::kernel::pause,
    )
}
