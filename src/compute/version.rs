//! `major.minor` versions, as CUDA uses for drivers, libraries and compute capabilities.

use std::fmt;

/// A version that orders by `major`, then by `minor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

impl Version {
    pub const fn new(major: i32, minor: i32) -> Self {
        Self { major, minor }
    }

    /// Decodes the integer of `cuDriverGetVersion` and `CUDART_VERSION`: 12040 is 12.4.
    pub fn from_cuda_code(code: i32) -> Self {
        Self::new(code / 1000, code % 1000 / 10)
    }

    /// Decodes the number of an `sm_` architecture: 86 is compute capability 8.6.
    pub fn from_architecture(architecture: i32) -> Self {
        Self::new(architecture / 10, architecture % 10)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
