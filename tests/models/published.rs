//! Loading EAT's published checkpoints, from files written under their names.

use std::{fs, path::Path};

use burn::tensor::{DType, Tensor, TensorData};
use sceneshift::models::eat::{Shape, published};
use sceneshift::models::state::export;
use sceneshift::runs::arrays;
use tempfile::{TempDir, tempdir};

use crate::eat::{POSITIONS, SHAPE, Tensors, checkpoint, download, encoder, tagger};
use crate::{common, device, noise};

fn fault(path: &Path, shape: Shape) -> String {
    format!("{:#}", published::load(path, shape).err().unwrap())
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
}

#[test]
fn a_checkpoint_loads_as_a_folder_or_a_file_with_or_without_its_prefix() {
    let tensors = checkpoint("student");
    for prefix in ["model.", ""] {
        let folder = download(&tensors, prefix);
        let file = folder.path().join("model.safetensors");
        for path in [folder.path(), &file] {
            assert_eq!(published::file(path).unwrap(), file);
            let loaded = published::load(path, SHAPE).unwrap();
            let head = ["fc_norm.bias", "fc_norm.weight", "head.bias", "head.weight"];
            assert_eq!(loaded.unused, head.map(|name| format!("{prefix}{name}")));
            assert_eq!(export(&loaded.encoder(&device()).unwrap()), export(&tagger().encoder));
        }
    }
}

#[test]
fn half_precision_loads_as_the_same_values_in_f32() {
    let convert = |tensors: &Tensors, dtype| -> Tensors {
        tensors.iter().map(|(name, data)| (name.clone(), data.clone().convert_dtype(dtype))).collect()
    };
    for dtype in [DType::F16, DType::BF16] {
        let half = convert(&checkpoint("student"), dtype);
        assert_eq!(export(&encoder(&half)), export(&encoder(&convert(&half, DType::F32))));
    }
}

#[test]
fn loading_lists_every_tensor_that_does_not_fit() {
    let mut tensors = checkpoint("student");
    tensors.retain(|name, _| !name.starts_with("blocks.1.attn"));
    tensors.insert("blocks.0.mlp.fc1.weight".into(), noise("", &[16, 64]));
    tensors.insert("pre_norm.bias".into(), TensorData::new(vec![0_i32; 16], [16]));
    let message = fault(download(&tensors, "model.").path(), SHAPE);
    assert_says(&message, &["model.safetensors", "blocks.0.mlp.fc1.weight has the shape [16, 64], not [64, 16]"]);
    assert_says(&message, &["pre_norm.bias holds I32", "blocks.1.attn.qkv.bias is missing"]);
    assert_eq!((message.matches("is missing").count(), message.lines().count()), (4, 6), "{message}");

    tensors.insert("model.extra_tokens".into(), noise("", &[1, 1, 16]));
    assert_says(&fault(download(&tensors, "").path(), SHAPE), &["extra_tokens twice"]);
}

#[test]
fn loading_says_which_settings_would_fit() {
    let folder = download(&checkpoint("student"), "model.");
    for shape in [Shape { width: 32, ..SHAPE }, Shape { blocks: 2, ..SHAPE }, Shape { blocks: 4, ..SHAPE }] {
        assert_says(
            &fault(folder.path(), shape),
            &["it has width 16 and 3 blocks", "eat.width = 16 and eat.blocks = 3"],
        );
    }
    let config = folder.path().join("config.json");
    for (text, expected) in [
        (r#"{"num_heads": 4}"#, "eat.heads = 4"),
        (r#"{"stride": 10}"#, "stride of 10"),
        (r#"{"layer_norm_first": true}"#, "pre-norm"),
        ("{", "config.json is damaged"),
    ] {
        fs::write(&config, text).unwrap();
        assert_says(&fault(folder.path(), SHAPE), &[expected]);
    }
    for text in [r#"{"num_heads": 2, "stride": 16, "layer_norm_first": false}"#, r#"{"model_type": "eat"}"#] {
        fs::write(&config, text).unwrap();
        published::load(folder.path(), SHAPE).unwrap();
    }
}

#[test]
fn a_stored_position_table_must_be_ours() {
    let mut tensors = checkpoint("student");
    let table = Tensor::<3>::from_data(tensors.remove(POSITIONS).unwrap(), &device());
    encoder(&tensors);
    let halves_swapped = Tensor::cat(vec![table.clone().narrow(2, 8, 8), table.clone().narrow(2, 0, 8)], 2);
    for (table, expected) in [(halves_swapped, "differs"), (table.narrow(2, 0, 8), "has the shape [1, 96, 8]")] {
        tensors.insert(POSITIONS.into(), table.into_data());
        assert_says(&fault(download(&tensors, "").path(), SHAPE), &[&format!("{POSITIONS} {expected}")]);
    }
}

#[test]
fn a_file_of_another_kind_is_explained() {
    let whole = fs::read(download(&checkpoint("student"), "").path().join("model.safetensors")).unwrap();
    for (name, bytes, expected) in [
        ("EAT-base_epoch30_pt.pt", b"PK".as_slice(), "EAT-base_epoch30_pt.pt is a PyTorch pickle"),
        ("pytorch_model.bin", b"PK", "pytorch_model.bin is a PyTorch pickle"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.safetensors", &whole[..whole.len() / 2], "not a whole safetensors file"),
        ("model.safetensors", b"", "not a whole safetensors file"),
    ] {
        let folder = tempdir().unwrap();
        let file = folder.path().join(name);
        for path in [folder.path(), &file] {
            assert_says(&fault(path, SHAPE), &["there is no file"]);
        }
        fs::write(&file, bytes).unwrap();
        for path in [folder.path(), &file] {
            assert_says(&fault(path, SHAPE), &[expected]);
        }
    }
}

#[test]
fn fine_tuning_starts_from_a_checkpoint_and_knows_it_by_its_contents() {
    let bench = common::Bench::new();
    let run = |folder: &TempDir, blocks: usize| {
        let finetune =
            format!("from = 'published', checkpoint = {:?}, learning_rate = 0, final_learning_rate = 0", folder.path());
        bench.write(
            "experiments/mine.toml",
            &format!("extends = 'base'\neat.blocks = {blocks}\nfinetune = {{ {finetune} }}"),
        );
        let output = bench.output(&["run", "mine"]);
        (bench.json(&["list"]), String::from_utf8(output.stderr).unwrap())
    };
    let tensors = checkpoint("student");
    let (runs, said) = run(&download(&tensors, "model."), 4);
    assert!(runs.is_empty() && said.contains("blocks"), "{said}");

    let attempt = Path::new(run(&download(&tensors, "model."), 3).0[0]["path"].as_str().unwrap()).join("attempt-1");
    assert_says(&fs::read_to_string(attempt.join("log")).unwrap(), &["unused tensors", "head.weight", "fc_norm.bias"]);
    let (weights, serde::de::IgnoredAny) = arrays::load(&attempt.join("weights.safetensors")).unwrap();
    assert!(arrays::nested("encoder", &weights) == export(&encoder(&tensors)));
    assert_eq!(weights["features.mean_std"].to_vec::<f32>().unwrap(), [-4.268, 4.569]);

    assert_eq!(run(&download(&tensors, "model."), 3).0.len(), 1);
    assert_eq!(run(&download(&checkpoint("other"), "model."), 3).0.len(), 2);
}
