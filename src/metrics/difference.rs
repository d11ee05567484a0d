//! How far one model is ahead of another, and how much of that may be noise.

use itertools::{Itertools, izip};
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Spread;

/// The clips of one class in one group. A score is the mean over classes of the mean over clips.
#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    /// Numbered from 0, without gaps.
    pub group: usize,
    pub class: usize,
    pub clips: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub mean: f64,
    /// Half the width of the 95% interval. `None` with too few groups to tell.
    pub margin: Option<f64>,
    /// The smaller of the two models' seed counts.
    pub seeds: usize,
}

impl Difference {
    /// With fewer, the interval covers only the noise of the clips.
    pub const FEWEST_SEEDS: usize = 3;

    /// `leads` has, for each seed and each cluster, the sum over its clips of one model's score less the other's.
    ///
    /// The variance is that of resampling seeds and groups together, which has a closed form (Owen 2007). A bootstrap
    /// underrates the spread of a few seeds or groups, so both are made unbiased, and the quantile is Student's.
    pub fn of(clusters: &[Cluster], leads: &[Vec<f64>]) -> Option<Self> {
        let design = Design::new(clusters)?;
        let estimate = design.estimate(leads)?;
        let margin = design.compute_margin(&estimate.group_effects, &[&estimate]);
        Some(Self { mean: estimate.mean, margin, seeds: leads.len() })
    }

    /// The mean of `scores` less that of `baseline_scores`, for models with different seeds. Clips stay paired, and
    /// each model adds the variance of its own seeds. Both arguments are laid out as `leads` in [`Self::of`].
    pub fn from_unpaired_seeds(
        clusters: &[Cluster],
        scores: &[Vec<f64>],
        baseline_scores: &[Vec<f64>],
    ) -> Option<Self> {
        let design = Design::new(clusters)?;
        let model = design.estimate(scores)?;
        let baseline = design.estimate(baseline_scores)?;
        let group_effects = izip!(&model.group_effects, &baseline.group_effects).map(|(left, right)| left - right);
        let margin = design.compute_margin(&group_effects.collect_vec(), &[&model, &baseline]);
        Some(Self { mean: model.mean - baseline.mean, margin, seeds: model.seed_count.min(baseline.seed_count) })
    }

    pub fn is_beyond_noise(self) -> bool {
        self.margin.is_some_and(|margin| self.mean.abs() > margin)
    }

    pub fn covers_seeds(self) -> bool {
        self.seeds >= Self::FEWEST_SEEDS
    }
}

/// A mean over seeds, and the components of its variance.
struct Estimate {
    mean: f64,
    seed_count: usize,
    /// How far each group moves the mean.
    group_effects: Vec<f64>,
    seed_variance: f64,
    /// Of the interaction between seeds and groups.
    interaction_variance: f64,
}

struct Design<'a> {
    clusters: &'a [Cluster],
    /// The clips of each class.
    sizes: Vec<f64>,
    /// Those that have clips.
    classes: usize,
    groups: usize,
}

impl<'a> Design<'a> {
    fn new(clusters: &'a [Cluster]) -> Option<Self> {
        let mut sizes = vec![0.0; clusters.iter().map(|cluster| cluster.class).max()? + 1];
        clusters.iter().for_each(|cluster| sizes[cluster.class] += cluster.clips);
        let groups = clusters.iter().map(|cluster| cluster.group).max()? + 1;
        Some(Self { clusters, classes: sizes.iter().filter(|&&size| size > 0.0).count(), sizes, groups })
    }

    /// `sums` has a sum for each seed and each cluster.
    fn estimate(&self, sums: &[Vec<f64>]) -> Option<Estimate> {
        let (means, pulls): (Vec<_>, Vec<_>) = sums.iter().map(|sums| self.weigh(sums)).unzip();
        let Spread { mean, sd } = Spread::of(means)?;
        let seed_count = sums.len() as f64;
        let mut group_effects = Vec::with_capacity(self.groups);
        let mut interaction_variance = 0.0;
        for group in 0..self.groups {
            let effect = pulls.iter().map(|pulls| pulls[group]).sum::<f64>() / seed_count;
            interaction_variance +=
                pulls.iter().map(|pulls| ((pulls[group] - effect) / seed_count).powi(2)).sum::<f64>();
            group_effects.push(effect);
        }
        let seed_variance = sd.map_or(0.0, |sd| sd * sd / seed_count);
        Some(Estimate { mean, seed_count: sums.len(), group_effects, seed_variance, interaction_variance })
    }

    /// The variance over seeds is included only if each of `estimates` has [`Difference::FEWEST_SEEDS`].
    fn compute_margin(&self, group_effects: &[f64], estimates: &[&Estimate]) -> Option<f64> {
        let group_freedom = (self.groups - 1).min(self.clusters.len() - self.classes) as f64;
        let mut sources = vec![(group_effects.iter().map(|effect| effect.powi(2)).sum(), group_freedom)];
        if estimates.iter().all(|estimate| estimate.seed_count >= Difference::FEWEST_SEEDS) {
            for estimate in estimates {
                let seed_freedom = (estimate.seed_count - 1) as f64;
                sources.push((estimate.seed_variance, seed_freedom));
                sources.push((estimate.interaction_variance, group_freedom * seed_freedom));
            }
        }
        margin(&sources)
    }

    /// One seed's lead, and how far each group pulls it.
    fn weigh(&self, leads: &[f64]) -> (f64, Vec<f64>) {
        let mut sums = vec![0.0; self.sizes.len()];
        izip!(self.clusters, leads).for_each(|(cluster, lead)| sums[cluster.class] += lead);
        let means = izip!(sums, &self.sizes).map(|(sum, size)| sum / size.max(1.0)).collect_vec();

        let mut pulls = vec![0.0; self.groups];
        for (&Cluster { group, class, clips }, lead) in izip!(self.clusters, leads) {
            let size = self.sizes[class];
            if clips < size {
                pulls[group] += (lead - means[class] * clips) / (size * (size - clips)).sqrt() / self.classes as f64;
            }
        }
        (means.iter().sum::<f64>() / self.classes as f64, pulls)
    }
}

/// From variances with their degrees of freedom. Each has its own quantile (Banerjee 1961): pooling their degrees, as
/// Satterthwaite does, claims a win in 7% of trials with three seeds.
fn margin(sources: &[(f64, f64)]) -> Option<f64> {
    let square = |&(variance, freedom): &(f64, f64)| {
        Some(StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975).powi(2) * variance)
    };
    sources.iter().map(square).sum::<Option<f64>>().map(f64::sqrt)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StandardNormal;

    use super::*;

    /// Two models' hits on `groups` groups of six clips, in five classes. In logits, `noise` is the spread of a
    /// seed's skill, of a model's luck with a group, and of a seed's; `lead` is the first model's true one.
    fn simulate(
        (seeds, groups): (usize, usize),
        noise: [f64; 3],
        lead: f64,
        rng: &mut ChaCha8Rng,
    ) -> (Vec<Cluster>, Vec<Vec<f64>>) {
        let normal = |rng: &mut ChaCha8Rng, count, sd: f64| {
            (0..count).map(|_| sd * rng.sample::<f64, _>(StandardNormal)).collect_vec()
        };
        let ease = normal(rng, groups, 1.0);
        let [first, second] = [1.0 + lead, 1.0].map(|level| {
            let luck = normal(rng, groups, noise[1]);
            let skills = normal(rng, seeds, noise[0]);
            let seed = |skill: f64| {
                let hits = izip!(&ease, &luck, normal(rng, groups, noise[2])).map(|(ease, luck, own)| {
                    let chance = 1.0 / (1.0 + (-(level + skill + ease + luck + own)).exp());
                    (0..6).filter(|_| rng.random_bool(chance)).count() as f64
                });
                hits.collect_vec()
            };
            skills.into_iter().map(seed).collect_vec()
        });
        let leads = izip!(first, second).map(|(a, b)| izip!(a, b).map(|(a, b)| 100.0 * (a - b)).collect());
        ((0..groups).map(|group| Cluster { group, class: group % 5, clips: 6.0 }).collect(), leads.collect())
    }

    /// The percentage of trials in which either model is said to win.
    fn wins(size: (usize, usize), noise: [f64; 3], lead: f64) -> f64 {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let claims = (0..2000).map(|_| simulate(size, noise, lead, rng));
        claims.filter(|(clusters, leads)| Difference::of(clusters, leads).unwrap().is_beyond_noise()).count() as f64
            / 20.0
    }

    #[test]
    fn equal_models_seldom_win_and_a_better_one_does() {
        let noises = [[0.3, 0.0, 0.0], [1.0, 0.0, 0.0], [0.3, 0.7, 0.0], [0.1, 0.0, 1.0], [0.0, 1.0, 0.0]];
        for (size, noise) in itertools::iproduct!([(3, 15), (3, 80), (5, 80), (3, 400)], noises) {
            let wins = wins(size, noise, 0.0);
            println!("{size:?} {noise:?}: {wins}%");
            assert!(wins < 5.5, "{size:?} {noise:?}: {wins}%");
        }
        assert!(wins((3, 80), [0.1, 0.3, 0.3], 0.8) > 80.0);
    }

    #[test]
    fn the_margin_is_that_of_really_resampling_seeds_and_groups() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        let (clusters, leads) = simulate((40, 200), [0.4, 0.6, 0.6], 0.3, rng);
        let mut draw = || {
            let seeds = (0..40).map(|_| &leads[rng.random_range(0..40)]).collect_vec();
            let groups = (0..200).map(|_| rng.random_range(0..200)).into_group_map_by(|group| group % 5);
            let recall = |groups: &Vec<usize>| {
                Spread::of(seeds.iter().flat_map(|seed| groups.iter().map(|&group| seed[group] / 6.0))).unwrap().mean
            };
            groups.values().map(recall).sum::<f64>() / 5.0
        };
        let Spread { mean, sd } = Spread::of((0..4000).map(|_| draw())).unwrap();
        let difference = Difference::of(&clusters, &leads).unwrap();
        assert!((difference.mean - mean).abs() < 0.1, "{difference:?} against {mean}");
        assert!((difference.margin.unwrap() / (1.96 * sd.unwrap()) - 1.0).abs() < 0.06, "{difference:?} {sd:?}");
    }

    #[test]
    fn unpaired_seeds_add_the_variance_of_each_model() {
        let clusters = (0..5).map(|group| Cluster { group, class: 0, clips: 1.0 }).collect_vec();
        let create_scores = |means: &[f64]| means.iter().map(|&mean| vec![mean; 5]).collect_vec();
        let scores = create_scores(&[4.0, 5.0, 6.0]);
        let baseline_scores = create_scores(&[0.0, 0.0, 2.0, 4.0, 4.0]);
        let difference = Difference::from_unpaired_seeds(&clusters, &scores, &baseline_scores).unwrap();
        // The sample variances are 1 and 4. From tables, t(2) is 4.302653 and t(4) is 2.776445.
        let expected_margin = (4.302_653_f64.powi(2) / 3.0 + 2.776_445_f64.powi(2) * 4.0 / 5.0).sqrt();
        assert_eq!(difference.mean, 3.0);
        assert!((difference.margin.unwrap() - expected_margin).abs() < 1e-4, "{difference:?}");
    }

    #[test]
    fn one_seed_gives_a_paired_t_interval_and_one_group_gives_none() {
        let clusters = (0..5).map(|group| Cluster { group, class: 0, clips: 1.0 }).collect_vec();
        let difference = Difference::of(&clusters, &[vec![1.0, 2.0, 3.0, 4.0, 5.0]]).unwrap();
        // From tables, t(4) is 2.776445.
        assert!((difference.margin.unwrap() - 2.776_445 * 0.5_f64.sqrt()).abs() < 1e-5 && !difference.covers_seeds());
        assert_eq!(Difference::of(&clusters[..1], &[vec![1.0]]).unwrap().margin, None);
    }
}
