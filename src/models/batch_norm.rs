//! Batch normalisation that the caller switches between training and frozen.
//!
//! burn's own is always affine, trains whenever its input is on autodiff, and shares its statistics between clones.

use std::sync::{Mutex, MutexGuard, PoisonError};

use burn::{
    module::{
        AutodiffModule, Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor,
        Param, ParamId,
    },
    tensor::{Device, Tensor},
};

use crate::compute::ops::{self, Norm, Statistics};

const EPSILON: f32 = 1e-3;
const MOMENTUM: f32 = 0.1;

/// Which statistics a batch norm uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The batch's own, which also update the running ones.
    Train,
    /// The running ones, so that a clip's answer does not depend on its batch.
    Frozen,
}

/// A batch norm without scale or shift, and perhaps a ReLU.
#[derive(Module, Debug)]
pub struct BatchNorm {
    running: Running,
    relu: bool,
}

impl BatchNorm {
    pub fn new(channels: usize, relu: bool, device: &Device) -> Self {
        let shape = [1, 1, channels];
        let moments = Tensor::cat(vec![Tensor::zeros(shape, device), Tensor::ones(shape, device)], 1);
        Self { running: Running::new(Param::initialized(ParamId::new(), moments)), relu }
    }

    pub fn forward(&self, x: Tensor<4>, mode: Mode) -> Tensor<4> {
        let norm = Norm { epsilon: EPSILON, relu: self.relu };
        if mode == Mode::Frozen {
            return norm.apply(x, Statistics::Given(self.running.get().val())).0;
        }
        let (y, moments) = norm.apply(x, Statistics::Batch);
        let updated = self.running.get().map(|old| ops::towards(old, moments, MOMENTUM));
        *self.running.lock() = updated;
        y
    }
}

/// Means and variances as `[1, 2, channels]`: saved like a parameter, but changed by the forward pass.
#[derive(Debug)]
struct Running(Mutex<Param<Tensor<3>>>);

impl Running {
    fn new(moments: Param<Tensor<3>>) -> Self {
        Self(Mutex::new(moments))
    }

    fn lock(&self) -> MutexGuard<'_, Param<Tensor<3>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self) -> Param<Tensor<3>> {
        self.lock().clone()
    }
}

impl Clone for Running {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl Module for Running {
    fn collect_devices(&self, devices: Devices) -> Devices {
        self.get().collect_devices(devices)
    }

    fn fork(self, device: &Device) -> Self {
        Self::new(self.get().fork(device))
    }

    fn to_device(self, device: &Device) -> Self {
        self.fork(device)
    }

    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        self.get().visit(visitor);
    }

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        Self::new(Module::map(self.get(), mapper))
    }
}

impl AutodiffModule for Running {
    fn valid(&self) -> Self {
        Self::new(self.get().valid())
    }

    fn from_inner(module: Self) -> Self {
        Self::new(AutodiffModule::from_inner(module.get()))
    }
}

impl ModuleDisplayDefault for Running {
    fn content(&self, content: Content) -> Option<Content> {
        self.get().content(content)
    }
}

impl ModuleDisplay for Running {}
