//! The teacher: a moving average of the student, which makes its targets.
//!
//! Its weights stay on the student's device, so that the two are saved and moved as one, but it computes off autodiff.

use std::collections::VecDeque;

use burn::{
    module::{AutodiffModule, Module, ModuleMapper, ModuleVisitor, Param, ParamId},
    tensor::Tensor,
};

use super::{encoder::Encoder, grid, layers::PLAIN_EPSILON};
use crate::compute::ops::{self, Norm, Statistics, constant};

/// A copy of `student` that takes no gradient, and shares no state with it in an optimiser.
pub fn copy(student: &Encoder) -> Encoder {
    struct NewIds;
    impl ModuleMapper for NewIds {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            Param::initialized(ParamId::new(), param.val())
        }
    }
    student.clone().no_grad().map(&mut NewIds)
}

/// Moves each of the teacher's weights `1 - decay` of the way to the student's.
pub fn follow(teacher: Encoder, student: &Encoder, decay: f64) -> Encoder {
    struct Average {
        goals: VecDeque<Tensor<1>>,
        rate: f32,
    }
    impl ModuleVisitor for Average {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.goals.push_back(param.val().no_grad().flatten(0, D - 1));
        }
    }
    impl ModuleMapper for Average {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            let Some(goal) = self.goals.pop_front() else { return param };
            param.map(|old| {
                let goal = goal.reshape(old.dims());
                ops::towards(old, goal, self.rate)
            })
        }
    }
    // As a step: `decay` itself is too near 1 for an f32.
    let mut average = Average { goals: VecDeque::new(), rate: (1.0 - decay) as f32 };
    student.visit(&mut average);
    teacher.map(&mut average)
}

/// Constants on the device of the clips.
pub struct Targets {
    /// A row for each patch of each clip.
    pub patches: Tensor<2>,
    /// A row for each clip: the mean of its patches.
    pub utterances: Tensor<2>,
    /// The standard deviation over a clip's patches, averaged over channels and clips.
    pub spread: Tensor<1>,
}

pub fn targets(teacher: &Encoder, x: Tensor<3>) -> Targets {
    let (device, clips, patches, width) = (x.device(), x.dims()[0], grid::patches(&x), teacher.width());
    let teacher = if device.is_autodiff() { &teacher.valid() } else { teacher };
    let over_patches = |y| Norm { epsilon: PLAIN_EPSILON, relu: false }.apply(y, Statistics::Clip);
    let dims = [clips, patches, 1, width];

    let without_cls: Vec<_> = (0..clips * (1 + patches)).filter(|row| row % (1 + patches) != 0).collect();
    let (mut sum, mut blocks) = (Tensor::zeros(dims, &device.clone().inner()), 0.0);
    for mlp in teacher.mlp_outputs(x.no_grad()) {
        sum = sum + over_patches(ops::pick_rows(mlp.flatten(0, 1), &without_cls).reshape(dims)).0;
        blocks += 1.0;
    }
    let y = ops::layer_norm(sum / blocks, None, PLAIN_EPSILON);

    let (_, moments) = over_patches(y.clone());
    Targets {
        patches: constant(y.flatten(0, 2), &device),
        utterances: constant(moments.clone().narrow(1, 0, 1).flatten(0, 1), &device),
        spread: constant(moments.narrow(1, 1, 1).sqrt().mean(), &device),
    }
}
