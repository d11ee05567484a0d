//! The loss terms that the objectives are made of.

use burn::{module::Module, tensor::Tensor};

use super::{Pass, Translator, Weights, together};
use crate::models::{
    Discriminator,
    loss::{l1, least_squares},
};

struct Term {
    name: &'static str,
    weight: f32,
    value: Tensor<1>,
}

/// One generator's work on a batch, and the terms that it has earned so far.
pub struct Translation {
    pub fake: Tensor<3>,
    real: Tensor<3>,
    terms: Vec<Term>,
    judged: bool,
}

impl Translation {
    /// Makes `input` look like `real`, with the identity and pair terms.
    pub fn new(generator: &impl Translator, weights: &Weights, input: Tensor<3>, real: Tensor<3>) -> Self {
        let mut terms = Vec::new();
        let fake = if weights.identity == 0.0 {
            generator.forward(input)
        } else {
            let (fake, kept) = together(input, real.clone(), |x| generator.forward(x));
            terms.push(Term { name: "identity", weight: weights.identity, value: l1(kept, real.clone()) });
            fake
        };
        Self { fake, real, terms, judged: false }.with("pair", weights.pair, |it| l1(it.fake.clone(), it.real.clone()))
    }

    /// Adds a term, unless its weight is 0.
    pub fn with(mut self, name: &'static str, weight: f32, value: impl FnOnce(&Self) -> Tensor<1>) -> Self {
        if weight != 0.0 {
            self.terms.push(Term { name, weight, value: value(&self) });
        }
        self
    }

    /// Puts the adversarial term first.
    pub fn judged_by(mut self, discriminator: &Discriminator) -> Self {
        let scores = discriminator.clone().no_grad().forward(self.fake.clone());
        self.terms.insert(0, Term { name: "adversarial", weight: 1.0, value: least_squares(scores, 1.0) });
        Self { judged: true, ..self }
    }
}

impl Pass {
    /// Averages each term over `directions`, which all have the same terms.
    pub fn mean_of(directions: &[Translation]) -> Self {
        let first = &directions[0];
        let mut weighted = Vec::new();
        let mut terms = Vec::new();
        for (index, term) in first.terms.iter().enumerate() {
            let mean = Tensor::cat(directions.iter().map(|it| it.terms[index].value.clone()).collect(), 0).mean();
            weighted.push(mean.clone() * term.weight);
            terms.push((term.name, mean.detach()));
        }
        // Even with every weight at 0, the loss must be something that `backward` accepts.
        let loss =
            weighted.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| first.fake.clone().mean() * 0.0);
        let judged = directions.iter().filter(|it| it.judged).map(|it| (it.real.clone(), it.fake.clone().detach()));
        Self { loss, terms, judged: judged.collect() }
    }
}
