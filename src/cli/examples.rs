//! The examples at the end of `--help`.

use clap::Command;
use itertools::Itertools;

/// Each is shown under its command. The first of each command in `FOR_THE_PROGRAM` is also shown for the program.
const EXAMPLES: &[(&str, &str)] = &[
    ("demo", "both papers on synthetic scenes"),
    ("init paper --corpus /data/tau2020", "a workspace at the papers' size"),
    ("init quick --corpus clips/manifest.csv --size small", "one for a CPU"),
    ("run na cyclegan --seeds 1,2,3 --detach", "queue, and return"),
    ("run cyclegan --set 'sweep.adapt.identity=[1,5,10]' --dry-run", "what a sweep would need"),
    ("run cyclegan --set adapt.cycle=5 --save-as weak-cycle", "keep a change as a new experiment"),
    ("run eat-self-training --slurm --seeds 1,2,3", "a chain of jobs for each seed"),
    ("list --format json", "for scripts"),
    ("stop cyclegan", "its runs checkpoint first"),
    ("resume cyclegan --compute cuda:1", "go on, on another GPU"),
    ("first cyclegan", "before all else that waits"),
    ("worker --detach", "on a second host that sees the workspace"),
    ("remove cyclegan --yes", "runs that others share stay"),
    ("report accuracy --baseline na --sort target", "is each gain beyond noise?"),
    ("report accuracy --format latex", "the paper's table"),
    ("report sweep cyclegan", "one or two settings against accuracy"),
    ("report confusion cyclegan --baseline na --device s5", "what adaptation changed"),
    ("report clips cyclegan --device s5 --true park", "the clips of a row of that matrix"),
    ("report thresholds eat-finetune --threshold 0.85", "what it accepts of each class"),
    ("export cyclegan --figures figures", "curves, matrices and spectra, as SVG and PDF"),
    ("export cyclegan --tensorboard logs", "every seed and stage"),
    ("export 3f9a --weights model.safetensors --embeddings clips.npy", "one run, for PyTorch and numpy"),
    ("import my-cnn predictions.csv --seed 1", "a file column, and a label or a column for each class"),
    ("predict cyclegan recordings/", "label every file in a folder"),
    ("data check /data/tau2020", "counts, and every bad file"),
    ("data simulate clips/manifest.csv heard --responses microphones", "new devices for a corpus"),
    ("features clip.wav --kind mel40 -o clip.npy", "what the models hear"),
    ("doctor", "which compute works"),
    ("bench cyclegan-small --compute cuda", "time one training step"),
    ("completions bash > ~/.local/share/bash-completion/completions/sceneshift", "or zsh, or fish"),
];
const FOR_THE_PROGRAM: [&str; 5] = ["demo", "init", "run", "report", "export"];

pub fn add(program: Command) -> Command {
    let of = |name: &str| EXAMPLES.iter().filter(|(line, _)| line.split(' ').next() == Some(name)).collect_vec();
    let section = |examples: Vec<&(&str, &str)>| {
        format!(
            "Examples:\n{}",
            examples.iter().map(|(line, why)| format!("  # {why}\n  sceneshift {line}")).join("\n")
        )
    };
    let firsts = FOR_THE_PROGRAM.into_iter().filter_map(|name| of(name).into_iter().next()).collect();
    program.after_help(section(firsts)).mut_subcommands(|command| {
        let examples = section(of(command.get_name()));
        command.after_help(examples)
    })
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_example_parses_and_every_command_has_one() {
        for (line, _) in EXAMPLES {
            let words = shlex::split(&format!("sceneshift {}", line.split(" >").next().unwrap())).unwrap();
            assert!(Cli::try_parse_from(words).is_ok(), "{line}");
        }
        for command in add(Cli::command()).get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(command.get_after_help().unwrap().to_string().contains("sceneshift"), "{command}");
        }
    }
}
