//! A buffer seen as several matrices of one size, and their products.

use burn::tensor::DType;

use super::{super::Precision, Gpu, buffer::Buffer};

#[derive(Clone, Copy, PartialEq)]
pub enum Arrangement {
    Stacked,
    SideBySide,
}

#[derive(Clone)]
pub struct Matrices<R: Gpu> {
    pub buffer: Buffer<R>,
    pub count: usize,
    /// As each is stored.
    stored: [usize; 2],
    pub arrangement: Arrangement,
    pub transposed: bool,
}

impl<R: Gpu> Buffer<R> {
    /// `count` matrices of so many columns, one after the other.
    pub fn stacked(&self, count: usize, columns: usize) -> Matrices<R> {
        self.matrices(count, columns, Arrangement::Stacked)
    }

    /// Each row of the buffer holds that row of all `count` matrices.
    pub fn side_by_side(&self, count: usize, columns: usize) -> Matrices<R> {
        self.matrices(count, columns, Arrangement::SideBySide)
    }

    pub fn matrices(&self, count: usize, columns: usize, arrangement: Arrangement) -> Matrices<R> {
        let stored = [self.len() / (count * columns), columns];
        Matrices { buffer: self.clone(), count, stored, arrangement, transposed: false }
    }
}

impl<R: Gpu> Matrices<R> {
    pub fn transposed(&self) -> Self {
        Self { transposed: !self.transposed, ..self.clone() }
    }

    pub fn at(self, precision: Precision) -> Self {
        match precision {
            Precision::F32 => self,
            Precision::Bf16 => Self { buffer: self.buffer.cast(DType::BF16), ..self },
        }
    }

    pub fn dims(&self) -> [usize; 2] {
        let [rows, columns] = self.stored;
        if self.transposed { [columns, rows] } else { [rows, columns] }
    }

    /// The steps to the next matrix, and to the next stored row.
    pub fn steps(&self) -> [usize; 2] {
        let [rows, columns] = self.stored;
        match self.arrangement {
            Arrangement::Stacked => [rows * columns, columns],
            Arrangement::SideBySide => [columns, self.count * columns],
        }
    }

    /// Each matrix times its counterpart, in `f32` and arranged as these are.
    pub fn times(&self, right: &Self) -> Buffer<R> {
        let sides = [(self, 1), (right, 0)].map(|(side, axis)| (side.count, side.dims()[axis], side.buffer.dtype()));
        assert_eq!(sides[0], sides[1]);
        R::multiply(self, right)
    }
}
