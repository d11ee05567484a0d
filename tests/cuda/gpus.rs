//! MIG, MPS, and GPUs that other users occupy.

use crate::common::Bench;
use crate::{assert_contains, create_workspace, mock};

fn create_workspace_with_nvml(definition: &str) -> Bench {
    let mut bench = create_workspace();
    mock::install_library(&mut bench, "libnvidia-ml.so.1", &[definition]);
    bench
}

#[test]
fn a_mig_instance_is_one_gpu_and_its_parent_is_skipped() {
    let mut bench = create_workspace_with_nvml("MIG_ENABLED");
    assert_contains(&bench.ok(&["doctor"]), "skipped: MIG partitions it");
    assert_contains(&bench.refused(&["run", "na", "--compute", "cuda"]), "MIG- UUID");

    bench.set_variable("CUDA_VISIBLE_DEVICES", "MIG-2");
    assert_contains(&bench.refused(&["run", "na", "--compute", "cuda"]), "does not list MIG-2");

    bench.set_variable("CUDA_VISIBLE_DEVICES", "MIG-1");
    let too_large = ["run", "na", "--compute", "cuda", "--set=classifier.width=256", "--set=classifier.batch=4096"];
    assert_contains(&bench.refused(&too_large), "cuda has 10.74 GB");
    bench.ok(&["run", "na", "--compute", "cuda"]);
    let rows = bench.json(&["predict", "na", bench.corpus().to_str().unwrap(), "--compute", "cuda"]);
    assert_eq!(rows.len(), 54);
}

#[test]
fn an_idle_mps_server_leaves_a_gpu_free() {
    let bench = create_workspace_with_nvml("PROCESS_COUNT=1");
    bench.ok(&["run", "na", "--compute", "cuda", "--detach"]);
    assert_eq!(bench.wait_for(|run| run["status"] == "finished")["compute"], "cuda:0");
}

#[test]
fn a_busy_gpu_is_used_only_on_request() {
    let mut bench = create_workspace_with_nvml("PROCESS_COUNT=2");
    bench.set_variable("CUDA_EMULATOR_GPUS", "2");
    bench.set_variable("CUDA_VISIBLE_DEVICES", "0");
    let output = bench.ok(&["doctor"]);
    assert_contains(&output, "skipped: it has 1 process; --compute cuda:0:shared uses it anyway");
    assert_contains(&output, "cuda:1: Emulated GPU, compute capability 9.0, skipped: not in CUDA_VISIBLE_DEVICES");

    assert_contains(&bench.refused(&["doctor", "--compute", "cuda"]), "was not checked");

    bench.ok(&["run", "na", "--compute", "cuda", "--detach"]);
    bench.wait_for(|run| run["detail"] == "waits for a free GPU: cuda:0 has 1 process");
    bench.ok(&["run", "na", "--compute", "cuda:0:shared"]);

    let corpus = bench.corpus();
    let predict = |compute| ["predict", "na", corpus.to_str().unwrap(), "--compute", compute];
    assert_contains(&bench.refused(&predict("cuda")), "cuda:0 has 1 process");
    assert_eq!(bench.json(&predict("cuda:shared")).len(), 54);
}
