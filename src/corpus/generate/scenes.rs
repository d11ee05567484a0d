//! Synthetic scenes: a bed of coloured noise, a hum, and short events.

use std::f64::consts::{PI, TAU};

use rand::prelude::*;

use super::filter::{Peak, colour};
use crate::audio::Sound;

pub const RATE: u32 = 44_100;
const SECONDS: usize = 2;

/// The most that a recording takes from another scene. Above a half, some recordings sound more like that other
/// scene, and no classifier is perfect.
const BLEND: f64 = 0.64;
/// How far every pitch of a recording strays from its scene's.
const STRAY_OCTAVES: f64 = 0.15;
/// The height of a random peak or dip in each recording, its room.
const ROOM_DB: f64 = 4.0;
/// The height of the two peaks in a scene's bed.
const BED_DB: f64 = 12.0;

/// Every bed starts from this slope, as most real ambience falls with frequency.
const SLOPE: Peak = Peak(80.0, 24.0, 0.05);
const EVENTS_PER_CLIP: usize = 4;

pub struct Scene {
    pub name: &'static str,
    bed_hz: [f64; 2],
    hum_hz: Option<f64>,
    event: Event,
}

/// Scenes come in twos that share a hum and an event, so a classifier must also heed the bed, which devices colour.
pub const SCENES: [Scene; 8] = [
    Scene { name: "bus", bed_hz: [250.0, 1200.0], hum_hz: Some(90.0), event: KNOCK },
    Scene { name: "tram", bed_hz: [600.0, 3000.0], hum_hz: Some(90.0), event: KNOCK },
    Scene { name: "park", bed_hz: [400.0, 5000.0], hum_hz: None, event: CHIRP },
    Scene { name: "river", bed_hz: [1500.0, 7000.0], hum_hz: None, event: CHIRP },
    Scene { name: "cafe", bed_hz: [700.0, 2000.0], hum_hz: None, event: CALL },
    Scene { name: "market", bed_hz: [300.0, 3500.0], hum_hz: None, event: CALL },
    Scene { name: "factory", bed_hz: [1000.0, 4500.0], hum_hz: Some(200.0), event: BEEP },
    Scene { name: "station", bed_hz: [450.0, 1800.0], hum_hz: Some(200.0), event: BEEP },
];

/// A tone that glides from one pitch to another.
#[derive(Clone, Copy)]
struct Event {
    hz: [f64; 2],
    seconds: f64,
}

const KNOCK: Event = Event { hz: [900.0, 200.0], seconds: 0.04 };
const CHIRP: Event = Event { hz: [2800.0, 4500.0], seconds: 0.1 };
const CALL: Event = Event { hz: [700.0, 450.0], seconds: 0.25 };
const BEEP: Event = Event { hz: [1600.0, 1600.0], seconds: 0.15 };

/// One recording of `SCENES[class]`, blended with another scene.
pub fn record(class: usize, rng: &mut impl Rng) -> Sound {
    let other = (class + rng.random_range(1..SCENES.len())) % SCENES.len();
    let blend = BLEND * rng.random::<f64>().powi(2);
    let parts = [(&SCENES[class], 1.0 - blend), (&SCENES[other], blend)];

    let mut sound = bed(parts, rng);
    sound.set_peak(1.0);
    for (scene, weight) in parts {
        if let Some(hz) = scene.hum_hz {
            add_hum(&mut sound, stray(hz, rng), weight * rng.random_range(0.0..0.2));
        }
    }
    for _ in 0..rng.random_range(0..=EVENTS_PER_CLIP) {
        let (scene, _) = parts[usize::from(rng.random_bool(blend))];
        add_event(&mut sound, scene.event, rng);
    }
    sound.set_peak(rng.random_range(0.2..0.8));
    sound
}

fn bed(parts: [(&Scene, f64); 2], rng: &mut impl Rng) -> Sound {
    let [[a, b], [c, d]] =
        parts.map(|(scene, weight)| scene.bed_hz.map(|hz| Peak(stray(hz, rng), weight * BED_DB, 1.0)));
    let room = Peak(200.0 * rng.random_range(0.0..5.5f64).exp2(), rng.random_range(-ROOM_DB..=ROOM_DB), 0.7);
    let samples = (0..SECONDS * RATE as usize).map(|_| rng.random::<f32>() - 0.5).collect();
    let mut sound = Sound { rate: RATE, samples };
    colour(&mut sound, [SLOPE, a, b, c, d, room]);
    sound
}

fn add_hum(sound: &mut Sound, hz: f64, level: f64) {
    let period = (f64::from(RATE) / hz).round();
    let harmonics = |phase: f64| [1.0, 2.0, 3.0].iter().map(|k| (k * phase).sin() / k).sum::<f64>();
    let cycle: Vec<_> = (0..period as u32).map(|n| (level * harmonics(TAU * f64::from(n) / period)) as f32).collect();
    sound.samples.iter_mut().zip(cycle.iter().cycle()).for_each(|(sample, hum)| *sample += hum);
}

fn add_event(sound: &mut Sound, Event { hz: [from, to], seconds }: Event, rng: &mut impl Rng) {
    let length = (seconds * f64::from(RATE)) as usize;
    let start = rng.random_range(0..sound.samples.len() - length);
    let (pitch, level) = (stray(1.0, rng), rng.random_range(0.05..0.3));
    for (n, sample) in sound.samples[start..][..length].iter_mut().enumerate() {
        let along = n as f64 / length as f64;
        let cycles = pitch * seconds * along * (from + (to - from) * along / 2.0);
        *sample += (level * (PI * along).sin() * (TAU * cycles).sin()) as f32;
    }
}

fn stray(hz: f64, rng: &mut impl Rng) -> f64 {
    hz * rng.random_range(-STRAY_OCTAVES..=STRAY_OCTAVES).exp2()
}
