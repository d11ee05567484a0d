//! Simulated devices and synthetic scenes.

use sceneshift::corpus::{simulate, synthesize};

use super::*;

/// Response `n` delays by `n` samples.
fn delays(count: usize) -> TempDir {
    let folder = tempdir().unwrap();
    (1..=count).for_each(|n| record(folder.path().join(format!("mic{n}.wav")), &[vec![0.0; n], vec![0.1]].concat()));
    folder
}

#[test]
fn simulated_devices_convolve_restore_the_peak_and_compress() {
    let (source, out) = (recorded(MANIFEST), tempdir().unwrap());
    record(source.path().join("x/1-a.wav"), &[0.5; 8000]);
    simulate(&open(&source), out.path(), delays(10).path(), QUIET).unwrap();
    let heard = |device: usize| audio::read(&out.path().join(format!("s{device}/000000-1-a.wav"))).unwrap().samples;

    for (device, threshold, ratio) in [(1, -22.0, 3.0), (2, -24.0, 4.0), (3, -26.0, 2.0)] {
        let samples = heard(device);
        assert_eq!(samples.len(), 8000);
        assert!(samples[device - 1].abs() < 1e-5);
        for n in [1, 100, 7000] {
            // A step's measured power after n samples, in decibels.
            let level = 10.0 * (0.25 * (1.0 - 0.998f32.powi(n))).log10();
            let expected = 0.5 * 10f32.powf(-(level - threshold).max(0.0) * (1.0 - 1.0 / ratio) / 20.0);
            assert!((samples[device + n as usize - 1] - expected).abs() < 1e-4, "s{device} at {n}");
        }
    }
}

#[test]
fn simulation_keeps_the_last_devices_out_and_never_overwrites() {
    let (source, out, responses) =
        (recorded(&MANIFEST.replace("5,g4,\n", "5,g4,test\n")), tempdir().unwrap(), delays(5));
    let run = |out: &Path| simulate(&open(&source), out, responses.path(), QUIET).map_err(|error| error.to_string());
    assert!(run(&source.path().join("new/out")).unwrap_err().contains("inside the corpus"));
    assert!(run(responses.path()).unwrap_err().contains("not empty"));

    fs::rename(source.path().join("x/4-a.wav"), source.path().join("away")).unwrap();
    assert!(run(out.path()).unwrap_err().contains("4-a.wav"));
    assert!(refusal(&at(&out)).contains("unfinished"));
    fs::rename(source.path().join("away"), source.path().join("x/4-a.wav")).unwrap();
    run(out.path()).unwrap();
    assert!(run(out.path()).unwrap_err().contains("not empty"));

    let found = check(&open(&out), QUIET);
    assert_eq!(found.problems, []);
    let counts = found.devices.iter().map(|counts| [counts.train, counts.validation, counts.test]).collect_vec();
    assert_eq!(counts, [[2, 1, 1], [2, 1, 1], [2, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 1]]);
    assert_eq!(found.train_pairs, 4);
}

#[test]
fn the_synthetic_corpus_has_paired_unpaired_and_new_devices_and_never_varies() {
    let made = || {
        let out = tempdir().unwrap();
        synthesize(out.path(), QUIET).unwrap();
        (open(&out), identity(&out, &tempdir().unwrap()).unwrap())
    };
    let (corpus, identity) = made();
    assert_eq!(identity, made().1);
    assert_eq!(corpus.classes.len(), 8);
    assert_eq!(roles(&corpus), "a:source s1:target s2:target s3:target s4:new s5:new");
    let paired = corpus.train_pairs().into_iter().map(|(target, _)| corpus.clips[target].device);
    assert_eq!(paired.dedup().collect_vec(), [1, 2]);
    assert!(corpus.indices(Train).any(|index| corpus.clips[index].device == 3));
    assert_test_clips_have_partners(&corpus);
}
