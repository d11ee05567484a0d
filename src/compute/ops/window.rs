//! How a square kernel slides over a map.

/// Where the zeros go. Either way, `n` positions become `ceil(n / stride)`.
#[derive(Clone, Copy, Debug)]
pub enum Padding {
    /// TensorFlow's "same": no more than is needed, with the odd one at the end.
    Same,
    /// PyTorch's habit: half of an odd-sized kernel on each side.
    Centred,
}

/// The size, stride and padding of a convolution or a pool.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: usize,
    /// In frames and in bands.
    pub stride: [usize; 2],
    pub padding: Padding,
}

impl Window {
    /// The zeros before and after a map of this many frames and bands.
    pub(super) fn margins(self, map: [usize; 2]) -> [(usize, usize); 2] {
        [0, 1].map(|axis| match self.padding {
            Padding::Centred => (self.size / 2, self.size / 2),
            Padding::Same => {
                let reach = (self.output(map)[axis] - 1) * self.stride[axis] + self.size;
                let total = reach.saturating_sub(map[axis]);
                (total / 2, total.div_ceil(2))
            }
        })
    }

    /// The frames and bands that a map of this size comes out with.
    pub(super) fn output(self, map: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| map[axis].div_ceil(self.stride[axis]))
    }
}
