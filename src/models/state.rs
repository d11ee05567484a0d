//! A network's weights and running statistics, by dotted paths such as `low.blocks.0.first.kernel`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use burn::{
    module::{Module, ModuleMapper, Param, ParamId},
    tensor::{Tensor, TensorData},
};

/// The number of weights that training changes by gradient.
pub fn trainable(module: &impl Module) -> usize {
    learned(module, |_, tensor| tensor.dims.iter().product::<usize>()).into_iter().sum()
}

/// The path, id and rank of each tensor that training changes by gradient.
pub fn parameters(module: &impl Module) -> Vec<(String, ParamId, usize)> {
    learned(module, |path, tensor| (path, tensor.id, tensor.dims.len()))
}

/// Describes every tensor but the moving averages: running statistics and a teacher's weights.
fn learned<T>(module: &impl Module, describe: impl Fn(String, Entry) -> T) -> Vec<T> {
    let mut found = Vec::new();
    walk(module.clone(), |path, tensor| {
        if !path.split('.').any(|field| matches!(field, "running" | "teacher")) {
            found.push(describe(path, tensor));
        }
        None
    });
    found
}

/// Every weight and running statistic.
pub fn export(module: &impl Module) -> BTreeMap<String, TensorData> {
    let mut state = BTreeMap::new();
    walk(module.clone(), |path, tensor| {
        state.insert(path, (tensor.read)());
        None
    });
    state
}

/// Restores what [`export`] gave. Entries that `module` has no place for are ignored.
pub fn import<M: Module>(module: M, state: &BTreeMap<String, TensorData>) -> Result<M> {
    let mut problems = Vec::new();
    let module = walk(module, |path, tensor| {
        problems.push(match state.get(&path) {
            Some(data) if data.shape.as_slice() == tensor.dims => return Some(data.clone()),
            Some(data) => format!("{path} has the shape {:?}, not {:?}", data.shape.as_slice(), tensor.dims),
            None => format!("{path} is missing"),
        });
        None
    });
    const SHOWN: usize = 3;
    if problems.len() > SHOWN {
        let others = problems.split_off(SHOWN).len();
        problems.push(format!("and {others} more"));
    }
    ensure!(problems.is_empty(), "the saved weights do not fit the network: {}", problems.join("; "));
    Ok(module)
}

/// A tensor of any rank.
struct Entry<'a> {
    id: ParamId,
    dims: &'a [usize],
    read: &'a dyn Fn() -> TensorData,
}

/// Shows `visit` each tensor with its path, and replaces those for which it returns new values.
fn walk<M: Module>(module: M, visit: impl FnMut(String, Entry) -> Option<TensorData>) -> M {
    module.map(&mut Walker { path: Vec::new(), visit })
}

struct Walker<F> {
    path: Vec<String>,
    visit: F,
}

impl<F: FnMut(String, Entry) -> Option<TensorData>> ModuleMapper for Walker<F> {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let entry = Entry { id: param.id, dims: &param.dims(), read: &|| param.to_data() };
        match (self.visit)(self.path.join("."), entry) {
            Some(data) => {
                param.map(|old| Tensor::from_data(data, &old.device()).set_require_grad(old.is_require_grad()))
            }
            None => param,
        }
    }
}
