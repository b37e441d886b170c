//! Gradients and hessians as integers, whose sums and differences are exact.

use std::ops::{AddAssign, Sub};

use bytemuck::{Pod, Zeroable};

/// A gradient in the high half and a hessian in the low one, so that one addition serves both.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Sums(i64);

impl Sums {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

/// What 1 stands for in each half of [`Sums`].
#[derive(Clone, Copy, Default)]
pub(super) struct Units {
    pub gradient: f32,
    pub hessian: f32,
}

impl Units {
    /// Takes the sums of the magnitudes. Rounding adds at most 1 a row, for which room is left.
    pub fn new(gradients: f32, hessians: f32, n_rows: usize) -> Self {
        let room = ((1 << 30) - n_rows / 2) as f32;
        Self { gradient: (gradients / room).max(1e-30), hessian: (hessians / room).max(1e-30) }
    }

    /// The hessian is at least 1, so that a bin with a row in it is never empty.
    #[inline(always)]
    pub fn round(self, gradient: f32, hessian: f32) -> Sums {
        // Adding this leaves the nearest integer in a double's low bits, which vectorises.
        const SHIFT: f64 = (3_u64 << 51) as f64;
        let nearest = |value: f32| (f64::from(value) + SHIFT).to_bits() as u32;
        let gradient = nearest(gradient * self.gradient.recip());
        let hessian = nearest(hessian * self.hessian.recip()).max(1);
        Sums((i64::from(gradient) << 32) | i64::from(hessian))
    }

    /// The gradient and the hessian.
    #[inline(always)]
    pub fn read(self, sums: Sums) -> (f32, f32) {
        ((sums.0 >> 32) as i32 as f32 * self.gradient, sums.0 as i32 as f32 * self.hessian)
    }
}
