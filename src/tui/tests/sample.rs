//! A fixed workspace in memory. Its numbers are made up.

use std::sync::LazyLock;

use rand::{RngExt, SeedableRng};

use crate::compute::Compute;
use crate::corpus::Split;
use crate::experiment::Index;
use crate::report::sample::{Clip, Study};
use crate::report::{Chain, Row};
use crate::runs::{Entry, Progress, Record, Spec, Stage, Status, UnreadableRun, Validation};
use crate::tui::data::{Job, JobKey, Launched, Listed};
use crate::tui::place::Place;
use crate::tui::state::{Notice, State, Update};
use crate::tui::theme::{Depth, Theme};
use crate::worker::Queue;

const SCENES: [&str; 10] = [
    "airport",
    "bus",
    "metro",
    "metro_station",
    "park",
    "public_square",
    "shopping_mall",
    "street_pedestrian",
    "street_traffic",
    "tram",
];
const DEVICES: [&str; 9] = ["a", "b", "c", "s1", "s2", "s3", "s4", "s5", "s6"];
const LOG: &str = "adapt, seed 1, on cuda:2\nepoch 1\t\u{1b}[31mred\nepoch 2\n";

pub fn empty() -> State {
    State::new("tau2020".into(), Theme::new("dark".into(), Depth::Indexed, false), Place::default())
}

/// With `cyclegan` in training, `steps` steps in.
pub fn busy(steps: usize) -> State {
    let mut state = empty();
    state.update(Update::Experiments { experiments: experiments(), problems: Vec::new() });
    state.update(Update::Results(ADAPTATION.rows.iter().filter(|row| row.experiment != "weights").cloned().collect()));
    state.update(Update::Chains(EAT.chains.clone()));
    state.update(Update::Records("cyclegan-adapt".into(), (1..=steps).flat_map(|step| records(step, 1.0)).collect()));
    state.update(Update::Log("cyclegan-adapt".into(), LOG.into()));
    state
}

/// With `na`, `cyclegan` and a sweep of two `weights`, all finished with three seeds.
pub fn adaptation() -> State {
    let mut state = ADAPTATION.state();
    for job in ADAPTATION.experiments.iter().flat_map(|listed| &listed.jobs) {
        let scale = 1.0 + job.key.seed as f32 / 4.0 + job.key.variant.len() as f32 / 40.0;
        let (id, history) = (&job.run.as_ref().unwrap().id, (1..=190).flat_map(|step| records(step, scale)).collect());
        state.histories.insert(id.clone(), history);
    }
    state
}

/// With only EAT's experiments, all finished.
pub fn eat() -> State {
    EAT.state()
}

/// With escape codes, line breaks and a change of direction in every name.
pub fn hostile() -> State {
    const NAME: &str = "x\u{1b}]0;\u{7}\u{9b}2J\n\u{202e}";
    let study = Study::new(&[NAME; 10], &[NAME; 9]);
    study.run(NAME, "description = \"\\u001b[2J\\u202e\"\nfinetune.from = 'scratch'", clips);
    let mut state = Finished::of(&study).state();
    state.workspace = NAME.into();
    state.problems.push(UnreadableRun { id: NAME.into(), message: NAME.into() });
    state.notice = Some(Notice::News(NAME.into()));
    let validation = Validation { accuracy: 1.0, devices: vec![(NAME.into(), None, None)] };
    let (run, entry) = (state.run().unwrap().id.clone(), Entry::Validation { validation });
    let loss = Entry::Step { learning_rate: 0.1, losses: [(NAME.into(), Some(1.0))].into() };
    let records = [entry, loss].map(|entry| Record { step: 1, epoch: 1, seconds: 0.0, entry });
    state.update(Update::Records(run.clone(), records.into_iter().collect()));
    state.update(Update::Log(run, NAME.into()));
    state
}

struct Finished {
    experiments: Vec<Listed>,
    rows: Vec<Row>,
    chains: Vec<Chain>,
}

static EAT: LazyLock<Finished> = LazyLock::new(|| {
    let study = Study::new(&SCENES, &DEVICES);
    study.run("eat-finetune", "finetune.from = 'pretrain'\nknn.neighbours = 10\nsweep.seed = [1, 2]", clips);
    study.run("eat-self-training", "extends = 'eat-finetune'\nself_train.rounds = 2", clips);
    let sweep = "extends = 'eat-self-training'\nsweep.self_train.threshold = [0.5, 0.7, 0.85, 0.95]";
    study.run("eat-thresholds", sweep, clips);
    Finished::of(&study)
});

static ADAPTATION: LazyLock<Finished> = LazyLock::new(|| {
    let study = Study::new(&SCENES, &DEVICES);
    study.run("na", "sweep.seed = [1, 2, 3]", adapted);
    study.run("cyclegan", "extends = 'na'\nadapt.model = 'cyclegan'", adapted);
    study.run("weights", "extends = 'cyclegan'\nsweep.adapt = { identity = [1, 2, 10], cycle = [2, 20] }", adapted);
    Finished::of(&study)
});

impl Finished {
    fn of(study: &Study) -> Self {
        let (workspace, (rows, chains)) = (&study.workspace, study.read());
        let scan = workspace.runs.scan();
        let (index, queue) = (Index::new(&scan), Queue::read(workspace, &scan));
        let experiments = workspace.catalog().iter().map(|entry| Listed::new(entry, &index, &queue)).collect();
        Self { experiments, rows, chains }
    }

    fn state(&self) -> State {
        let mut state = empty();
        state.update(Update::Experiments { experiments: self.experiments.clone(), problems: Vec::new() });
        state.update(Update::Results(self.rows.clone()));
        state.update(Update::Chains(self.chains.clone()));
        state
    }
}

/// A model that is right as often as it is sure, is seldom sure of `public_square`, and gains most at 0.7.
fn clips(spec: &Spec) -> Vec<Clip> {
    let gain = spec.settings["self_train"]["threshold"].as_f64().map_or(0.0, |at| 0.9 - 3.0 * (at - 0.7).abs()) as f32;
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(spec.seed);
    let clip = |at: usize| {
        let (split, class, device) =
            ([Split::Train, Split::Train, Split::Validation, Split::Test][at / 900], at % 10, at % 9);
        let doubt = rng.random::<f32>().powf(2.0 + gain - device as f32 / 8.0);
        let confidence = if class == 5 { 0.88 - 0.7 * doubt.sqrt() } else { 0.999 - 0.8 * doubt };
        let truth = if rng.random::<f32>() < confidence { class } else { (class + 1) % 10 };
        (split, device, Some(truth), class, confidence)
    };
    (0..3600).map(clip).collect()
}

/// Later devices and classes are harder, `public_square` fails on s5, and adaptation helps most at an identity of 2.
fn adapted(spec: &Spec) -> Vec<Clip> {
    let help = spec.settings["adapt"]["identity"].as_f64().map_or(0.0, |weight| 0.7 - (weight - 2.0).abs() / 16.0);
    let mut rng =
        rand_chacha::ChaCha8Rng::seed_from_u64(spec.seed + spec.settings["adapt"]["cycle"].to_string().len() as u64);
    let clip = |at: usize| {
        let (split, class, device) = ([Split::Validation, Split::Test][at / 900], at % 10, at % 9);
        let error =
            if (class, device) == (5, 7) { 0.95 } else { class as f64 / 60.0 + (1.0 - help) * device as f64 / 12.0 };
        let guess = if rng.random_bool(error) { (class + 1 + at % 7 / 5) % 10 } else { class };
        (split, device, Some(class), guess, 0.9)
    };
    (0..1800).map(clip).collect()
}

pub fn experiments() -> Vec<Listed> {
    let broken = Err("experiments/my-idea.toml:7: unknown key \"cylce\"; did you mean \"cycle\"?".into());
    vec![
        listed("na", Some(Status::Finished), None),
        listed("generator", Some(Status::Failed), Some("the loss became NaN at step 412")),
        listed("cyclegan", Some(Status::Running), None),
        listed("cyclegan-all", Some(Status::Queued), Some("every GPU is busy")),
        listed("gan-id", None, None),
        Listed { description: broken, jobs: Vec::new(), ..listed("my-idea", None, None) },
    ]
}

pub fn listed(name: &str, status: Option<Status>, reason: Option<&str>) -> Listed {
    let progress =
        Progress { step: 570, steps: 2000, epoch: 57, epochs: 200, steps_per_second: Some(8.1), activity: None };
    let job = |stage, status: Option<Status>| Job {
        key: JobKey { stage, seed: 1, variant: String::new(), unplanned: None },
        run: status.map(|status| Launched {
            id: format!("{name}-{stage}"),
            origin: String::new(),
            job: None,
            is_first: false,
            status,
            compute: Compute::Cuda(Some(2)),
            progress: progress.clone(),
            reason: reason.filter(|_| status != Status::Finished).map(String::from),
            note: None,
        }),
    };
    Listed {
        name: name.into(),
        path: Some(format!("experiments/{name}.toml").into()),
        description: Ok(format!("What {name} is for")),
        jobs: vec![job(Stage::Classifier, Some(Status::Finished)), job(Stage::Adapt, status)],
    }
}

fn records(step: usize, scale: f32) -> Vec<Record> {
    let fall = 100.0 * scale / (step + 50) as f32;
    let spike = if step == 300 { 1.5 } else { fall / 4.0 };
    let losses = [("cycle", Some(spike)), ("discriminator", (step != 200).then_some(0.25)), ("generator", Some(fall))];
    let mut entries = vec![Entry::Step { learning_rate: 0.002, losses: losses.map(|(k, v)| (k.into(), v)).into() }];
    if step % 10 == 1 {
        let accuracy = f64::from(70.0 - 30.0 * fall);
        let device = |at: usize| (DEVICES[at].into(), Some(accuracy - 5.0 * at as f64), Some(0.08 + at as f64 / 7.0));
        entries.push(Entry::Validation { validation: Validation { accuracy, devices: (0..6).map(device).collect() } });
    }
    entries.into_iter().map(|entry| Record { step, epoch: step / 10 + 1, seconds: step as f32 / 8.0, entry }).collect()
}
