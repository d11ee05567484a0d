//! Getting each step's batch to the compute without making it wait.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::mpsc;
use std::{ptr, thread};

use burn::tensor::{Device, Tensor, TensorData};
use itertools::Itertools;

use super::batch::Length;
use super::lesson::Lesson;
use crate::compute::ops;
use crate::features::Store;

/// A clip of any corpus.
#[derive(Clone, Copy)]
pub struct Clip<'a>(pub &'a Store, pub usize);

/// Which frames a step trains on.
pub struct Draw<'a> {
    /// Each clip, from the cut's first frame to where the clip counts as ended.
    pub cuts: Vec<(Clip<'a>, Range<usize>)>,
    pub length: Length,
    /// Empty for a stage that reads none.
    pub labels: Vec<usize>,
}

/// A draw's frames, on the compute.
#[derive(Clone)]
pub struct Batch {
    pub step: usize,
    /// `[clips, frames, bands]`.
    pub input: Tensor<3>,
    pub labels: Vec<usize>,
}

/// Gives `train` the batches of `steps`. If the lesson's clips fit in `room` bytes they move to `device` once, and are
/// cut there. Otherwise another thread cuts each batch while the one before it trains.
pub fn feed<T>(
    lesson: &impl Lesson,
    steps: Range<usize>,
    (device, room): (&Device, usize),
    train: impl FnOnce(&mut dyn Iterator<Item = Batch>) -> T,
) -> T {
    let draws = steps.map(|step| (step, lesson.draw(step)));
    if let Some(resident) = Resident::new(lesson.clips(), room, device) {
        return train(&mut draws.map(|(step, draw)| Batch { step, input: resident.cut(&draw), labels: draw.labels }));
    }
    thread::scope(|scope| {
        let (ready, batches) = mpsc::sync_channel(0);
        scope.spawn(move || {
            draws.map(|(step, draw)| (step, draw.cut(), draw.labels)).all(|batch| ready.send(batch).is_ok())
        });
        train(&mut batches.into_iter().map(|(step, data, labels)| Batch {
            step,
            input: Tensor::from_data(data, device),
            labels,
        }))
    })
}

impl Draw<'_> {
    pub fn cut(&self) -> TensorData {
        let bands = self.cuts.first().map_or(0, |(Clip(store, _), _)| store.bands());
        let cuts =
            self.cuts.iter().map(|(Clip(store, index), span)| (store.read_first_frames(*index, span.end), span.start));
        self.length.cut(cuts, bands)
    }
}

/// The frames of many clips as the rows of one tensor, after a row of zeros.
struct Resident<'a> {
    frames: Tensor<2>,
    first_rows: HashMap<Clip<'a>, usize>,
}

impl<'a> Resident<'a> {
    fn new(clips: impl Iterator<Item = Clip<'a>>, room: usize, device: &Device) -> Option<Self> {
        let clips = clips.unique().collect_vec();
        let bands = clips.first()?.0.bands();
        let rows = 1 + clips.iter().map(|&Clip(store, index)| store.frames(index)).sum::<usize>();
        if rows * bands * size_of::<f32>() > room {
            return None;
        }
        let (mut values, mut first_rows) = (vec![0.0; bands], HashMap::new());
        for clip @ Clip(store, index) in clips {
            first_rows.insert(clip, values.len() / bands);
            values.extend_from_slice(&store.clip(index));
        }
        // Given rows, CUDA would leave gaps between them, which every cut would have to close in a copy.
        let flat = Tensor::<1>::from_data(TensorData::new(values, [rows * bands]), device);
        Some(Self { frames: flat.reshape([rows, bands]), first_rows })
    }

    fn cut(&self, Draw { cuts, length, .. }: &Draw<'a>) -> Tensor<3> {
        let rows = cuts.iter().flat_map(|(clip, span)| {
            let (first, frames) = (self.first_rows[clip], length.stretches(span.end, span.start).flatten());
            frames.map(move |frame| first + frame).pad_using(length.frames(), |_| 0)
        });
        let shape = [cuts.len(), length.frames(), self.frames.dims()[1]];
        ops::pick_rows(self.frames.clone(), &rows.collect_vec()).reshape(shape)
    }
}

impl PartialEq for Clip<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0) && self.1 == other.1
    }
}

impl Eq for Clip<'_> {}

impl Hash for Clip<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (ptr::from_ref(self.0), self.1).hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::corpus;
    use crate::features::Kind;
    use crate::train::Inputs;
    use crate::train::data::{Data, Dice};

    /// Of clips of 8 frames.
    fn noise(folder: &Path) -> Data {
        corpus::noise(&folder.join("noise"), 0.1).unwrap();
        open(folder)
    }

    fn open(folder: &Path) -> Data {
        let settings = corpus::Settings { path: folder.join("noise"), ..Default::default() };
        let corpus = Inputs::new(folder, folder, &|_, _| {}).corpus(&settings, &Kind::Fbank).unwrap();
        Data::open(&corpus, &Kind::Fbank, folder, &Default::default()).unwrap()
    }

    #[test]
    fn a_pair_of_unequal_lengths_repeats_in_step() {
        let scratch = tempfile::tempdir().unwrap();
        let (corpus, longer) = (noise(scratch.path()).corpus, scratch.path().join("longer"));
        let (target, source) = corpus.train_pairs()[0];
        corpus::noise(&longer, 0.11).unwrap();
        fs::copy(longer.join(&corpus.clips[target].file), corpus.path(target)).unwrap();
        let data = open(scratch.path());
        assert_eq!([source, target].map(|clip| data.store.frames(clip)), [8, 9]);

        let span = data.random_span(&[source, target], 16, &mut Dice(1).rng("", 0));
        let draw = Draw { cuts: vec![(data.clip(target), span)], length: Length::Repeated(16), labels: Vec::new() };
        assert!(draw.cut().into_vec::<f32>().unwrap() == data.store.clip(target)[..8 * 128].repeat(2));
    }

    #[test]
    fn resident_clips_give_the_same_batch_if_they_fit() {
        let scratch = tempfile::tempdir().unwrap();
        let data = noise(scratch.path());

        // Three clips of 8 frames and a row of zeros, of 128 floats each.
        let resident =
            |room| Resident::new([5, 2, 9, 2].into_iter().map(|clip| data.clip(clip)), room, &Device::flex());
        assert!(resident(25 * 512 - 1).is_none());
        for length in [Length::Padded(3), Length::Padded(20), Length::Repeated(20)] {
            let cuts = [(9, 0..8), (5, 4..6), (9, 7..8)].map(|(clip, span)| (data.clip(clip), span)).into();
            let draw = Draw { cuts, length, labels: Vec::new() };
            assert!(resident(25 * 512).unwrap().cut(&draw).into_data() == draw.cut());
        }
    }
}
