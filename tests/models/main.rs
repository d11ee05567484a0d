//! The networks and losses, against their definitions and against the scripts in `reference/`.
#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
mod eat;
mod published;
mod resnet;

use std::sync::Mutex;

use burn::tensor::{Device, Gradients, Tensor, TensorData};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

fn device() -> Device {
    Device::flex().autodiff()
}

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// One at a time: concurrent calls lose gradients.
fn backward(loss: Tensor<1>) -> Gradients {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock().unwrap();
    loss.backward()
}

/// The same values as the reference's `noise`.
fn noise(name: &str, shape: &[usize]) -> TensorData {
    let mut state = name.bytes().fold(0_u32, |state, byte| state.wrapping_mul(31).wrapping_add(byte.into()));
    let values = (0..shape.iter().product()).map(|_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 24) as f32 - 0.5
    });
    TensorData::new(values.collect(), shape.to_vec())
}
