//! Vectors laid out in the plane, with alike ones near each other.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};

use crate::report::figure::Point;

const PERPLEXITY: f32 = 30.0;
const EPOCHS: usize = 600;

/// From a fixed start, so that the same vectors give the same picture.
pub fn embed(vectors: &[Vec<f32>]) -> Vec<Point> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let mut places = (0..2 * vectors.len()).map(|_| rng.random_range(-1e-4..1e-4_f32)).collect_vec();
    // The library panics unless there are three times as many neighbours.
    let perplexity = PERPLEXITY.min((vectors.len().saturating_sub(1) / 3) as f32);
    if perplexity >= 1.0 {
        let distance = |a: &Vec<f32>, b: &Vec<f32>| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum();
        let mut tsne = bhtsne::tSNE::<f32, _, 2>::new(vectors);
        places = tsne.perplexity(perplexity).epochs(EPOCHS).initial_embedding(places).exact(distance).embedding();
    }
    places.into_iter().map(f64::from).tuples().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_stay_together_and_any_number_of_vectors_will_do() {
        let vectors = (0..90).map(|at| vec![(at % 3) as f32 + at as f32 / 900.0, (at % 7) as f32 / 70.0]).collect_vec();
        let places = embed(&vectors);
        for (at, (x, y)) in places.iter().enumerate() {
            let distance = |other: &usize| (places[*other].0 - x).hypot(places[*other].1 - y);
            let nearest = (0..90).filter(|&other| other != at).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            assert_eq!(nearest.unwrap() % 3, at % 3);
        }
        assert!((0..9).all(|count| embed(&vec![vec![0.0]; count]).len() == count));
    }
}
