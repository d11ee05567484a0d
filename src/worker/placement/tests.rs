use super::*;
use crate::compute::nvidia::Memory;

const ANY: Compute = Compute::Cuda(None);

/// So many of 80 GiB.
fn using(gibibytes: u64) -> Option<Memory> {
    Some(Memory { used: gibibytes << 30, total: 80 << 30 })
}

fn place(queue: &[Demand], tenants: &[Tenant], cores: usize, gpus: &[Gpu]) -> Vec<Placement> {
    super::place(queue, tenants, Machine { cores, gpus, most_gpus: None })
}

fn gpus<const N: usize>(processes: [usize; N]) -> Vec<Gpu> {
    let gpu = |(number, processes)| {
        let (uuid, name) = (format!("GPU-{number}f"), "H100".into());
        Gpu { number, uuid, name, processes, is_shareable: true, memory: using(0), ..Gpu::default() }
    };
    (0..).zip(processes).map(gpu).collect()
}

/// `s` is a small run and `L` a large one.
fn queue(compute: Compute, sizes: &str) -> Vec<Demand<'static>> {
    sizes.chars().map(|size| Demand { compute, visible: None, small: size == 's' }).collect()
}

fn training(compute: Compute, sizes: &str) -> Vec<Tenant> {
    sizes.chars().map(|size| Tenant { compute, gpu: None, small: size == 's', training: true }).collect()
}

/// Each run's threads or GPU; `-` if it waits, and `!` if it would wait for ever.
fn seats(placements: Vec<Placement>) -> String {
    let seat = |placement| match placement {
        Placement::Start(Seat { threads: Some(threads), .. }) => threads.to_string(),
        Placement::Start(Seat { compute, .. }) => compute.to_string().replace("cuda:", ""),
        Placement::Wait(_) => "-".into(),
        Placement::Impossible(_) => "!".into(),
    };
    placements.into_iter().map(seat).join(" ")
}

#[test]
fn small_runs_divide_the_cores_and_a_large_one_has_them_all() {
    for (cores, running, queued, expected) in [
        (2, "", "sss", "1 1 -"),
        (4, "", "s", "4"),
        (64, "", "s", "8"),
        (16, "s", "sss", "4 4 4"),
        (16, "ssssss", "sss", "2 2 -"),
        (64, "", "LsL", "64 - -"),
        (64, "L", "s", "-"),
        (16, "s", "sLs", "8 - -"),
    ] {
        let placed = place(&queue(Compute::Cpu, queued), &training(Compute::Cpu, running), cores, &[]);
        assert_eq!(seats(placed), expected, "{running} then {queued} on {cores} cores");
    }
    assert_eq!(seats(place(&queue(Compute::Wgpu, "ss"), &[], 8, &[])), "wgpu -");
}

#[test]
fn a_free_gpu_comes_first_and_then_small_runs_share() {
    for (processes, on_first, queued, expected) in [
        ([1, 0], "", "LL", "1 -"),
        ([1, 0], "s", "ssssssss", "1 0 1 0 1 0 1 -"),
        ([1, 0], "L", "ss", "1 1"),
        ([1, 1], "s", "sLs", "0 - -"),
        ([2, 1], "s", "s", "-"),
    ] {
        let placed = place(&queue(ANY, queued), &training(Compute::Cuda(Some(0)), on_first), 8, &gpus(processes));
        assert_eq!(seats(placed), expected, "{on_first} then {queued} with {processes:?}");
    }
}

#[test]
fn a_run_that_is_starting_hides_neither_a_stranger_nor_its_own_memory() {
    let starting = [Tenant { compute: Compute::Cuda(Some(0)), gpu: None, small: true, training: false }];
    assert_eq!(seats(place(&queue(ANY, "s"), &starting, 8, &gpus([1]))), "-");
    let cramped = [Gpu { memory: using(67), ..gpus([0]).remove(0) }];
    assert_eq!(seats(place(&queue(ANY, "sss"), &starting, 8, &cramped)), "0 0 -");
}

#[test]
fn stays_within_the_visible_devices() {
    for (compute, visible, expected) in [
        (ANY, "2, 1", "2"),
        (ANY, "GPU-1", "1"),
        (ANY, "", "!"),
        (ANY, "-1,0", "!"),
        (Compute::Cuda(Some(0)), "1", "!"),
    ] {
        let demand = Demand { compute, visible: Some(visible), small: false };
        assert_eq!(seats(place(&[demand], &[], 8, &gpus([0; 3]))), expected, "{visible}");
    }
}

#[test]
fn names_its_gpu_or_says_why_it_waits() {
    let seat = Seat { compute: Compute::Cuda(Some(1)), gpu: Some("GPU-1f".into()), threads: None };
    let why = "a free GPU: cuda:0 has 2 processes, cuda:1 has another run";
    let placed = place(&queue(ANY, "LL"), &[], 8, &gpus([2, 0]));
    assert_eq!(placed, [Placement::Start(seat), Placement::Wait(why.into())]);
}

#[test]
fn a_gpu_whose_memory_is_taken_is_not_free_whoever_is_listed() {
    let mut gpus = gpus([0; 4]);
    (gpus[0].memory, gpus[1].memory, gpus[2].memory) = (using(79), using(30), using(1));
    assert_eq!(seats(place(&queue(ANY, "LLL"), &[], 8, &gpus)), "2 3 -");
    assert_eq!(seats(place(&queue(ANY, "s"), &training(Compute::Cuda(Some(0)), "s"), 8, &gpus[..1])), "-");
    let exclusive = [Gpu { is_shareable: false, ..gpus.remove(3) }];
    assert_eq!(seats(place(&queue(ANY, "ss"), &[], 8, &exclusive)), "3 -");
}

#[test]
fn a_sweep_fills_the_free_gpus_up_to_the_limit() {
    let gpus = gpus([0, 1, 0, 0]);
    let placed =
        |queued, most_gpus| super::place(&queue(ANY, queued), &[], Machine { cores: 8, gpus: &gpus, most_gpus });
    assert_eq!(seats(placed("LLLL", None)), "0 2 3 -");
    assert_eq!(seats(placed("sssssssss", Some(2))), "0 2 0 2 0 2 0 2 -");
    assert_eq!(placed("LL", Some(1))[1], Placement::Wait("its turn: sceneshift.toml allows 1 GPU at once".into()));
}

#[test]
fn a_shared_run_prefers_a_free_gpu_and_then_the_most_free_memory() {
    let mut gpus = gpus([1, 1, 0, 1]);
    gpus[0].memory = using(40);
    gpus[1].memory = using(10);
    gpus[3].memory = using(78);
    let placed = place(&queue(Compute::SharedCuda(None), "LLLL"), &[], 8, &gpus);
    assert!(matches!(&placed[3], Placement::Wait(reason) if reason.ends_with("cuda:3 has less than 4 GiB free")));
    assert_eq!(seats(placed), "2 1 0 -");
    assert_eq!(seats(place(&queue(Compute::SharedCuda(Some(0)), "ss"), &[], 8, &gpus)), "0 0");
    gpus[0].is_shareable = false;
    assert_eq!(seats(place(&queue(Compute::SharedCuda(Some(0)), "s"), &[], 8, &gpus)), "-");
}

#[test]
fn a_skipped_gpu_takes_no_run_and_gives_its_reason() {
    let mut gpus = gpus([0, 0]);
    gpus[0].skip_reason = Some("too old".into());
    let placed = place(&queue(Compute::SharedCuda(None), "LL"), &[], 8, &gpus);
    assert_eq!(placed[1], Placement::Wait("a free GPU: cuda:0 is skipped (too old), cuda:1 has another run".into()));
    assert_eq!(seats(placed), "1 -");
    assert_eq!(place(&queue(Compute::Cuda(Some(0)), "L"), &[], 8, &gpus), [Placement::Impossible("too old".into())]);
}

#[test]
fn each_visible_mig_instance_is_one_gpu() {
    let create_instance = |uuid: &str| Gpu { uuid: uuid.into(), ..gpus([0]).remove(0) };
    let parent = Gpu { skip_reason: Some("MIG".into()), ..gpus([0]).remove(0) };
    let gpus = [parent, create_instance("MIG-a"), create_instance("MIG-b")];
    let list_uuids = |visible| {
        let placed = place(&[Demand { compute: ANY, visible, small: false }; 3], &[], 8, &gpus).into_iter();
        placed
            .filter_map(|placement| if let Placement::Start(seat) = placement { seat.gpu } else { None })
            .collect_vec()
    };
    assert_eq!(list_uuids(Some("MIG-b, MIG-a")), ["MIG-b", "MIG-a"]);
    assert_eq!(list_uuids(Some("MIG-a")), ["MIG-a"]);
    assert!(list_uuids(None).is_empty());
}
