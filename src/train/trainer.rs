//! The training loop: step, log, validate, checkpoint, and score the best epoch.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use burn::tensor::{Bytes, Tensor};
use itertools::Itertools;

use super::checkpoint::{Checkpoint, Position};
use super::feed::{Batch, feed};
use super::job::Job;
use super::learner::Learner;
use super::lesson::{Lesson, Outcome, Terms};
use super::monitor::Stopped;
use super::parity;
use crate::compute::read_values;
use crate::compute::{Compute, memory};
use crate::corpus::Split;
use crate::models::{self, state};
use crate::runs::arrays::Arrays;
use crate::runs::{Devices, Entry, Progress, Record, RecordWriter, Validation};

/// Reading losses back makes a GPU wait, so they are read in bunches.
const LOG_EVERY: Duration = Duration::from_millis(250);
/// A GPU validates far more often than anyone looks.
const SNAPSHOT_EVERY: Duration = Duration::from_secs(10);

/// A step whose losses are still on the compute.
struct Unlogged {
    step: usize,
    seconds: f32,
    terms: Terms,
}

pub fn teach(lesson: &impl Lesson, job: Job) -> Result<()> {
    if job.compute != Compute::Cpu {
        job.monitor.progress().activity = Some("checking against the CPU".into());
        let parity = parity::check_step(lesson, job.device, job.compute)?;
        log::info!("a training step {parity}");
    }
    memory::apart(|| Trainer::new(lesson, job))?.run()
}

struct Trainer<'a, L: Lesson> {
    lesson: &'a L,
    job: Job<'a>,
    learner: Learner<L>,
    position: Position,
    best: Arrays,
    records: RecordWriter,
    unlogged: Vec<Unlogged>,
    /// The last good checkpoint, which outlives the next in case that one is damaged.
    saved: Option<PathBuf>,
    last_snapshot: Option<Instant>,
    /// What [`Lesson::diagnose_model`] last reported.
    diagnosis: Option<String>,
}

impl<'a, L: Lesson> Trainer<'a, L> {
    /// Takes up the run's newest checkpoint, if it has one.
    fn new(lesson: &'a L, job: Job<'a>) -> Result<Self> {
        let Learner { mut model, mut optimizer } = Learner::new(lesson, job.device)?;
        let (mut position, mut best, mut saved) = (Position::default(), Arrays::new(), None);
        let mut records = RecordWriter::create(job.attempt.metrics())?;
        log::info!("{} weights, {} steps", models::trainable(&model), lesson.schedule().steps);

        if let Some((earlier, checkpoint)) = Checkpoint::newest(&job.run.attempts, job.monitor)? {
            log::info!("going on from step {} of attempt {}", checkpoint.position.step, earlier.number);
            model = state::import(model, &checkpoint.model)?;
            optimizer = optimizer.from_bytes(Bytes::from_bytes_vec(checkpoint.optimizer))?;
            (position, best) = (checkpoint.position, checkpoint.best);
            saved = Some(earlier.checkpoint(position.step));
            if !records.inherit(&earlier.metrics(), position.metrics_bytes)? {
                job.monitor.note(format!("the curves have a gap, as {} is cut off", earlier.metrics().display()));
            }
        }
        let learner = Learner { model, optimizer };
        Ok(Self {
            lesson,
            job,
            learner,
            position,
            best,
            records,
            unlogged: Vec::new(),
            saved,
            last_snapshot: None,
            diagnosis: None,
        })
    }

    /// Fails with [`Stopped`], after a checkpoint, when asked to stop.
    fn run(mut self) -> Result<()> {
        let (steps, device) = (self.position.step..self.lesson.schedule().steps, self.job.device.clone().autodiff());
        let trained =
            feed(self.lesson, steps, (&device, self.job.compute.room_for_features()), |batches| self.train(batches));
        let outcome = trained.and_then(|()| self.finish());
        if outcome.as_ref().is_err_and(|error| error.is::<Stopped>()) {
            self.checkpoint()?;
        }
        outcome
    }

    fn train(&mut self, batches: &mut dyn Iterator<Item = Batch>) -> Result<()> {
        let (schedule, start, from) = (self.lesson.schedule(), Instant::now(), self.position.clone());
        let (mut logged, mut saved) = (start, start);
        loop {
            let (step, elapsed) = (self.position.step, start.elapsed().as_secs_f64());
            self.position.seconds = from.seconds + elapsed as f32;
            *self.job.monitor.progress() = Progress {
                step,
                steps: schedule.steps,
                epoch: schedule.epoch(step),
                epochs: schedule.epoch(schedule.steps),
                steps_per_second: (step > from.step).then(|| (step - from.step) as f64 / elapsed),
                activity: None,
            };
            if step > self.position.validated && schedule.validates_after(step) {
                self.validate()?;
            }
            let Some(batch) = batches.next() else { return Ok(()) };
            let terms = self.job.compute.attend(|| self.learner.step(self.lesson, batch, self.job.monitor))?;
            self.position.step += 1;
            self.unlogged.push(Unlogged { step: self.position.step, seconds: self.position.seconds, terms });
            if logged.elapsed() > LOG_EVERY {
                self.log()?;
                logged = Instant::now();
            }
            if saved.elapsed() > self.job.checkpoint_every {
                self.checkpoint()?;
                saved = Instant::now();
            }
        }
    }

    fn record(&self, step: usize, seconds: f32, entry: Entry) -> Record {
        Record { step, epoch: self.lesson.schedule().epoch(step), seconds, entry }
    }

    fn log(&mut self) -> Result<()> {
        let tensors = self.unlogged.iter().flat_map(|step| &step.terms).map(|(_, term)| term.clone()).collect_vec();
        if tensors.is_empty() {
            return Ok(());
        }
        let mut numbers =
            read_values(Tensor::cat(tensors, 0))?.into_iter().map(|loss| loss.is_finite().then_some(loss));
        for Unlogged { step, seconds, terms } in std::mem::take(&mut self.unlogged) {
            let losses: BTreeMap<_, _> = terms.iter().map(|(name, _)| name.to_string()).zip(&mut numbers).collect();
            let warnings = losses.iter().filter_map(|(name, &loss)| self.lesson.warning(name, loss?));
            warnings.for_each(|warning| self.job.monitor.note(warning.into()));
            let broken = losses.iter().find(|(_, loss)| loss.is_none()).map(|(name, _)| name.clone());
            let entry = Entry::Step { learning_rate: self.lesson.learning_rate(step - 1) as f32, losses };
            self.records.append(&[self.record(step, seconds, entry)])?;
            if let Some(name) = broken {
                bail!("the {name} loss became NaN or infinite at step {step}; lower the learning rate");
            }
        }
        Ok(())
    }

    fn validate(&mut self) -> Result<()> {
        self.log()?;
        let Outcome::Exam(exam) = self.lesson.outcome(&self.learner.model) else { return Ok(()) };
        let is_first_validation = self.position.best.is_none();
        let outputs = exam.validate(self.job, is_first_validation)?;
        let tallies = outputs.tallies(Split::Validation);
        let accuracy = tallies.scores(Devices::All).confusion.accuracy().context("no validation clip has a label")?;
        let devices = outputs.listing.devices.iter().enumerate().filter_map(|(index, device)| {
            let scores = tallies.scores(Devices::One(index));
            (scores.confusion.clips() > 0).then(|| (device.name.clone(), scores.confusion.accuracy(), scores.lsd))
        });
        let validation = Validation { accuracy, devices: devices.collect() };
        let record = self.record(self.position.step, self.position.seconds, Entry::Validation { validation });

        // Of equals, the later has had more training.
        let is_best = self.position.best.is_none_or(|(_, best)| accuracy >= f64::from_bits(best));
        let kept = if is_best { ", kept" } else { "" };
        log::info!("epoch {}, step {}: validation accuracy {accuracy:.1}%{kept}", record.epoch, record.step);
        if is_best {
            self.position.best = Some((record.epoch, accuracy.to_bits()));
            self.best = state::export(&self.learner.model);
        }
        self.position.validated = self.position.step;
        // Early on, a model has yet to move away from its initial weights.
        if self.position.step >= self.lesson.schedule().steps / 4 {
            self.update_diagnosis(&self.learner.model.clone())?;
        }
        let is_due = self.last_snapshot.is_none_or(|last| last.elapsed() > SNAPSHOT_EVERY);
        if let Some(adapter) = exam.pipeline.adapter().filter(|_| is_due) {
            // It is only there to be looked at, so training goes on without it.
            drop(self.job.save_weights(&self.job.attempt.snapshot(), &adapter.weights(), Some(record.epoch)));
            self.last_snapshot = Some(Instant::now());
        }
        self.records.append(&[record])
    }

    fn update_diagnosis(&mut self, model: &L::Model) -> Result<()> {
        let diagnosis = self.lesson.diagnose_model(model, self.job.device)?;
        match (std::mem::replace(&mut self.diagnosis, diagnosis.clone()), diagnosis) {
            (_, Some(current)) => self.job.monitor.note(current),
            (Some(previous), None) => self.job.monitor.withdraw_note(&previous),
            (None, None) => {}
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.log()?;
        self.position.metrics_bytes = self.records.sync()?;
        let path = self.job.attempt.checkpoint(self.position.step);
        memory::apart(|| {
            let optimizer = self.learner.optimizer.into_bytes()?.to_vec();
            let (position, model, best) =
                (self.position.clone(), state::export(&self.learner.model), self.best.clone());
            Checkpoint { position, model, best, optimizer }.save(&path)
        })?;
        log::info!("checkpoint at step {}", self.position.step);
        if let Some(before) = self.saved.replace(path.clone()).filter(|before| *before != path) {
            self.job.attempt.prune(&[&path, &before, &self.job.attempt.snapshot()]);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let (epoch, mut model) = (self.position.best.map(|(epoch, _)| epoch), self.learner.model.clone());
        if let Some(epoch) = epoch {
            log::info!("scoring the weights of epoch {epoch}");
            model = state::import(self.lesson.model(&self.job.device.clone().autodiff())?, &self.best)?;
        }
        self.update_diagnosis(&model)?;
        match self.lesson.outcome(&model) {
            Outcome::Exam(exam) => exam.hand_in(self.job, epoch),
            Outcome::Weights(weights) => self.job.save_weights(&self.job.attempt.weights(), &weights, epoch),
        }
    }
}
