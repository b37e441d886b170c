//! The instruction sets that this machine can run.
//!
//! Kernels are generic over [`fearless_simd::Simd`], marked `#[inline(always)]`, and entered
//! through `dispatch!` once per block of work.

pub use fearless_simd::Level;
use fearless_simd::Simd;

/// Every usable level with its name, the fastest first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let found = [
        best.as_avx512().map(|token| ("avx512", Level::Avx512(token))),
        best.as_avx2().map(|token| ("avx2", Level::Avx2(token))),
        best.as_sse4_2().map(|token| ("sse4.2", Level::Sse4_2(token))),
        best.as_sse2().map(|token| ("sse2", Level::Sse2(token))),
    ];
    #[cfg(target_arch = "aarch64")]
    let found = [Some(("neon", best))];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let found = [Some(("scalar", best))];
    found.into_iter().flatten().collect()
}

/// Whether an instruction set has 32 registers of 512 bits, which larger tiles need.
#[inline(always)]
pub fn has_wide_registers<S: Simd>(_: S) -> bool {
    size_of::<S::u32s>() == 64
}

/// The positions of the set bits of `word`, lowest first.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let position = word.trailing_zeros() as usize;
            word &= word - 1;
            position
        })
    })
}

/// A word whose lowest `count` bits are set.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}
