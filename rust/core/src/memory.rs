//! Large buffers, reusable ones, and reading them in no particular order.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// A buffer of zeros. One that does not fit in memory is an error, where `vec!` would abort.
pub fn zeros<T: Zeroable + Copy>(len: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(len).map_err(|_| Error::OutOfMemory(len))?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(buffer.spare_capacity_mut());
    buffer.resize(len, T::zeroed());
    Ok(buffer)
}

/// As NumPy does for its arrays: huge pages spare most page faults and address translations.
#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(buffer: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, size) = (buffer.as_mut_ptr().cast::<u8>(), size_of_val(buffer));
    if size >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        // SAFETY: the range lies inside the buffer, and this advice leaves its contents alone.
        unsafe { libc::madvise(start.add(skipped).cast(), size - skipped, libc::MADV_HUGEPAGE) };
    }
}

/// The first `len` items of a reusable buffer, which grows if it has to.
#[inline(always)]
pub fn room<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

/// Makes `buffer` hold `len` copies of `value`.
#[inline(always)]
pub fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) -> &mut [T] {
    buffer.clear();
    buffer.resize(len, value);
    buffer
}

/// Starts loading the beginning of `values`, so that several cache misses can overlap.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    /// The processor's own prefetcher takes over from here.
    const MOST_BYTES: usize = 1024;
    for offset in (0..size_of_val(values).min(MOST_BYTES)).step_by(64) {
        let _line = values.as_ptr().cast::<i8>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch reads nothing that the program can see, and every x86-64 has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
        }
    }
}

/// Starts loading all of `bytes` into the second cache, where they do not displace what is in use.
#[inline(always)]
pub fn prefetch_far(bytes: &[u8]) {
    for _line in bytes.iter().step_by(64) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as in `prefetch`.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(_line).cast());
        }
    }
}
