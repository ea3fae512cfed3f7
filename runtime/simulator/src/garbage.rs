//! Values for memory that nothing has written, and for results that CUDA leaves undefined.

use fastrand::Rng;

/// Huge and of either sign as an integer, a `float` and a `double`; unmapped as a pointer; and
/// without a zero byte. It is never a NaN, which would pass a check like `if (error > limit)`.
pub fn word(random: &mut Rng) -> u64 {
    random.u64(..) & 0x80ff_ffff_80ff_ffff | 0x7e01_0101_7e01_0101
}

/// # Safety
/// The bytes must be writable.
pub unsafe fn fill(start: usize, length: usize, random: &mut Rng) {
    // SAFETY: the caller's promise.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
    let (words, rest) = bytes.as_chunks_mut::<8>();
    words.fill_with(|| word(random).to_le_bytes());
    rest.copy_from_slice(&word(random).to_le_bytes()[..rest.len()]);
}

#[test]
fn garbage_is_huge_and_finite() {
    let mut random = Rng::with_seed(1);
    for bits in (0..1000).map(|_| word(&mut random)) {
        let (double, float) = (f64::from_bits(bits), f32::from_bits(bits as u32));
        assert!(double.is_finite() && double.abs() > 1e200);
        assert!(float.is_finite() && float.abs() > 1e30);
        assert!(!bits.to_le_bytes().contains(&0));
    }
}
