//! The C library functions that device code has.

use std::ffi::{c_char, c_int};
use std::sync::LazyLock;
use std::time::Instant;

use super::{access, atomic, with};

pub extern "C" fn copy(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
    access::read_range(from as usize, size);
    access::write_range(to as usize, size);
    // SAFETY: both ranges have just been checked.
    unsafe { libc::memmove(to.cast(), from.cast(), size).cast() }
}

pub extern "C" fn set(to: *mut u8, value: c_int, size: usize) -> *mut u8 {
    access::write_range(to as usize, size);
    // SAFETY: the range has just been checked.
    unsafe { libc::memset(to.cast(), value, size).cast() }
}

/// Nanoseconds. A thread that watches the clock is not deadlocked.
pub extern "C" fn clock() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    with(|launch| launch.idle = 0);
    atomic::sleep();
    START.elapsed().as_nanos() as i64
}

pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    count_power(exponent);
    base.powf(exponent)
}

pub extern "C" fn short_power(base: f32, exponent: f32) -> f32 {
    count_power(exponent.into());
    base.powf(exponent)
}

fn count_power(exponent: f64) {
    let place = super::hooks::Site::current().address;
    with(|launch| launch.recorder.iter_mut().for_each(|it| it.count_power(place, exponent)));
}

pub extern "C" fn dynamic_shared() -> usize {
    with(|launch| launch.job.library.dynamic_shared())
}

pub extern "C" fn dynamic_shared_size() -> u32 {
    with(|launch| launch.job.dynamic_shared_bytes)
}

pub extern "C" fn trap() {
    with(|launch| launch.fail("the kernel trapped"))
}

pub extern "C" fn assert_fail(condition: *const c_char) {
    let condition = checked_string(condition, usize::MAX);
    with(|launch| launch.fail(format_args!("assertion `{}` failed", condition.escape_ascii())))
}

/// Reads a string of at most `limit` bytes as the kernel would.
fn checked_string(start: *const c_char, limit: usize) -> Vec<u8> {
    let bytes = (start as usize..).take(limit).map(|address| {
        access::read_range(address, 1);
        // SAFETY: the byte has just been checked.
        unsafe { *(address as *const u8) }
    });
    bytes.take_while(|&byte| byte != 0).collect()
}

/// A `va_list` of the x86-64 System V ABI.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arguments {
    integer_offset: u32,
    real_offset: u32,
    on_stack: *const usize,
    registers: *const usize,
}

impl Arguments {
    fn next(&mut self, real: bool) -> usize {
        let (offset, end, step) =
            if real { (&mut self.real_offset, 176, 16) } else { (&mut self.integer_offset, 48, 8) };
        let place = if *offset < end {
            *offset += step;
            self.registers.wrapping_byte_add((*offset - step) as usize)
        } else {
            self.on_stack = self.on_stack.wrapping_add(1);
            self.on_stack.wrapping_sub(1)
        };
        // SAFETY: the place is in the caller's frame, on the thread's stack.
        unsafe { *place }
    }
}

unsafe extern "C" {
    fn vprintf(format: *const c_char, arguments: *mut Arguments) -> c_int;
}

/// Returns the number of arguments, as CUDA's does.
pub extern "C" fn printf(format: *const c_char, arguments: &mut Arguments) -> c_int {
    const MOST_ARGUMENTS: c_int = 32;
    let count = check_conversions(&checked_string(format, usize::MAX), *arguments);
    with(|launch| {
        if count > MOST_ARGUMENTS {
            launch.fail(format_args!("printf has {count} arguments, of {MOST_ARGUMENTS} allowed"));
        }
        launch.printed = true;
    });
    // SAFETY: the format and the strings among the arguments have just been checked.
    unsafe { vprintf(format, arguments) };
    count
}

/// Checks the strings that a format prints, and counts its arguments.
fn check_conversions(format: &[u8], mut arguments: Arguments) -> c_int {
    let (mut bytes, mut count) = (format.iter().copied(), 0);
    let mut next = |real| {
        count += 1;
        arguments.next(real)
    };
    while bytes.any(|byte| byte == b'%') {
        let mut precision = None;
        for byte in bytes.by_ref() {
            match byte {
                b'.' => precision = Some(0usize),
                b'0'..=b'9' => {
                    let digit = usize::from(byte - b'0');
                    precision = precision.map(|p| p.saturating_mul(10).saturating_add(digit));
                }
                b'*' => {
                    let value = next(false) as c_int;
                    precision = precision.and(usize::try_from(value).ok());
                }
                b'#' | b'-' | b'+' | b' ' | b'h' | b'l' | b'z' | b'j' | b't' => {}
                b'%' => break,
                b's' => {
                    let string = next(false) as *const c_char;
                    if !string.is_null() {
                        checked_string(string, precision.unwrap_or(usize::MAX));
                    }
                    break;
                }
                _ => {
                    let real = b"aefg".contains(&byte.to_ascii_lowercase());
                    if !real && !b"cdiouxXp".contains(&byte) {
                        let byte = byte.escape_ascii();
                        with::<()>(|l| l.fail(format_args!("a GPU's printf has no `%{byte}`")));
                    }
                    next(real);
                    break;
                }
            }
        }
    }
    count
}
