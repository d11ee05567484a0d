//! How cached values lie in bytes.

use std::borrow::Cow;

use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use safetensors::Dtype;

#[derive(Clone, Copy)]
pub enum Precision {
    Single,
    Half,
}

impl Precision {
    pub fn dtype(self) -> Dtype {
        match self {
            Self::Single => Dtype::F32,
            Self::Half => Dtype::F16,
        }
    }

    pub fn encode(self, values: &[f32]) -> Vec<u8> {
        match self {
            Self::Single => bytemuck::cast_slice(values).to_vec(),
            Self::Half => bytemuck::cast_slice(&Vec::<f16>::from_f32_slice(values)).to_vec(),
        }
    }

    /// `bytes` must be aligned for the values that they hold.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, [f32]> {
        match self {
            Self::Single => Cow::Borrowed(bytemuck::cast_slice(bytes)),
            Self::Half => Cow::Owned(bytemuck::cast_slice::<_, f16>(bytes).to_f32_vec()),
        }
    }

    pub fn round(self, values: Vec<f32>) -> Vec<f32> {
        match self {
            Self::Single => values,
            Self::Half => Vec::<f16>::from_f32_slice(&values).to_f32_vec(),
        }
    }
}
