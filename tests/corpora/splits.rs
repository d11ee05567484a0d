//! Cutting splits, and hiding labels.

use super::*;

#[test]
fn splits_are_cut_by_pair_within_each_class() {
    let rows = iproduct!(0..60, ["a", "b"]).map(|(n, device)| format!("{n}{device}.wav,c{},{device},{n}\n", n % 3));
    let folder = listed(format!("file,label,device,pair\n{}", rows.collect::<String>()));
    let corpus = open(&folder);
    for (split, clips) in [(Train, 28), (Validation, 6), (Test, 6)] {
        let counts = corpus.indices(split).counts_by(|index| corpus.clips[index].label);
        assert_eq!(counts.into_values().collect_vec(), [clips; 3]);
    }
    assert!(corpus.clips.iter().all(|clip| clip.split == corpus.clips[clip.partner.unwrap()].split));
    assert_eq!(corpus.clips, open(&folder).clips);
    assert_ne!(corpus.clips, Corpus::open(&Settings { split_seed: 1, ..at(&folder) }).unwrap().clips);
}

#[test]
fn a_missing_validation_split_comes_from_training_and_takes_its_unlabelled_clips_along() {
    let rows = (0..20).map(|n| format!("{n}.wav,bus,{n},train\n{n}u.wav,,{n},train\n")).collect::<String>();
    let corpus = open(listed(format!("file,label,group,split\nt.wav,bus,t,test\n{rows}")));
    assert_eq!(sizes(&corpus), [34, 3, 1]);
    assert_no_group_leaks(&corpus);
}

/// Twenty training groups, each of two labelled clips and an unlabelled one, and three groups of other kinds.
fn grouped(label: fn(usize) -> usize) -> Corpus {
    let rows =
        (0..20).map(|n| format!("{n}a.wav,c{0},{n},train\n{n}b.wav,c{0},{n},train\n{n}u.wav,,{n},train\n", label(n)));
    let others = "u.wav,,u,train\nv.wav,c0,v,validation\nt.wav,c0,t,test\n";
    open(listed(format!("file,label,group,split\n{others}{}", rows.collect::<String>())))
}

#[test]
fn labels_are_shown_by_whole_groups_and_a_larger_share_includes_a_smaller() {
    let corpus = grouped(|n| n % 2);
    let shown =
        [0.001, 0.24, 0.5, 1.0].map(|share| corpus.shown(share, 0).into_iter().positions(|is| is).collect_vec());
    assert_eq!(shown.each_ref().map(Vec::len), [2, 10, 20, 40]);
    assert!(shown.array_windows().all(|[less, more]| less.iter().all(|clip| more.contains(clip))));
    assert_eq!(shown[1].iter().map(|&clip| corpus.clips[clip].group).unique().count(), 5);
    assert_eq!(shown[3], corpus.indices(Train).filter(|&clip| corpus.clips[clip].label.is_some()).collect_vec());
}

#[test]
fn which_labels_are_shown_follows_the_seed_and_not_the_classes() {
    let shown = grouped(|n| n % 2).shown(0.25, 0);
    assert_eq!(shown, grouped(|n| n / 3).shown(0.25, 0));
    assert_ne!(shown, grouped(|n| n % 2).shown(0.25, 1));
}
