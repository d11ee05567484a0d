//! Views of a slice as a matrix, which are cut and transposed without copying.

use std::ops::Range;

use super::product::Index;

const STRIP: usize = 32;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    /// From the first entry on.
    pub values: &'a [f32],
    pub dims: [usize; 2],
    /// How far apart rows are, and columns. One of the two is 1.
    pub strides: [usize; 2],
}

impl<'a> Matrix<'a> {
    /// Reads `values` row after row.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, dims: [values.len() / columns, columns], strides: [columns, 1] }
    }

    pub fn transposed(mut self) -> Self {
        self.dims.reverse();
        self.strides.reverse();
        self
    }

    /// Those of these rows that exist.
    pub fn rows(self, rows: Range<usize>) -> Self {
        let dims = [rows.end.min(self.dims[0]) - rows.start, self.dims[1]];
        Self { values: &self.values[rows.start * self.strides[0]..], dims, ..self }
    }

    /// Those of these columns that exist.
    pub fn columns(self, columns: Range<usize>) -> Self {
        self.transposed().rows(columns).transposed()
    }

    /// The columns of one of `parts` equal parts.
    pub fn part(self, index: usize, parts: usize) -> Self {
        let width = self.dims[1] / parts;
        self.columns(index * width..(index + 1) * width)
    }

    /// A row, unless the matrix is transposed.
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.strides[0]..][..self.dims[1]]
    }

    /// A copy in rows of `width`, filled up with zeros.
    pub fn padded(self, width: usize) -> Vec<f32> {
        let mut copy = vec![0.0; self.dims[0] * width];
        if self.strides[1] == 1 {
            for (index, row) in copy.chunks_exact_mut(width).enumerate() {
                row[..self.dims[1]].copy_from_slice(self.row(index));
            }
        } else {
            // A strip at a time, so that the rows being written stay in the cache.
            for (first, strip) in (0..).step_by(STRIP).zip(copy.chunks_mut(STRIP * width)) {
                let columns = self.rows(first..first + STRIP).transposed();
                for column in 0..self.dims[1] {
                    strip
                        .chunks_exact_mut(width)
                        .zip(columns.row(column))
                        .for_each(|(row, &value)| row[column] = value);
                }
            }
        }
        copy
    }

    /// The first `N` values of every row, then the next `N`, and so on, filled up with zeros.
    pub fn strips<const N: usize>(self) -> Vec<[f32; N]> {
        let [rows, columns] = self.dims;
        let mut strips = vec![[0.0; N]; columns.div_ceil(N) * rows];
        for index in 0..rows {
            let ((whole, rest), mut places) = (self.row(index).as_chunks(), strips[index..].iter_mut().step_by(rows));
            whole.iter().zip(&mut places).for_each(|(values, place)| *place = *values);
            places.for_each(|last| last[..rest.len()].copy_from_slice(rest));
        }
        strips
    }

    /// The rows and the depth by which a product reads this as its left factor.
    pub fn tables(self) -> [Vec<Index>; 2] {
        [0, 1].map(|axis| (0..self.dims[axis]).map(|line| Index { source: line * self.strides[axis], line }).collect())
    }
}
