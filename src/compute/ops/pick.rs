//! Gathering rows.

use burn::tensor::{Tensor, TensorData};

/// The given rows of `x`, which may repeat.
pub fn pick_rows(x: Tensor<2>, rows: &[usize]) -> Tensor<2> {
    fused!(pick_rows(&x, rows)).unwrap_or_else(|| plain(x, rows))
}

fn plain(x: Tensor<2>, rows: &[usize]) -> Tensor<2> {
    let indices = TensorData::new(rows.iter().map(|&row| row as i64).collect(), [rows.len()]);
    let indices = Tensor::from_data(indices, &x.device());
    x.select(0, indices)
}

#[cfg(test)]
mod tests {
    use super::{super::compare::assert_same, *};

    #[test]
    fn the_fused_form_equals_the_plain_one() {
        for (rows, width) in [(&[2][..], 19), (&[4, 0, 4, 1, 4, 0], 19), (&[3, 3, 0], 8)] {
            assert_same([[5, width]], |[x]| fused!(pick_rows(&x, rows)), |[x]| plain(x, rows));
        }
    }
}
