//! The user's own `sbatch` options, given in `slurm.flags` or as environment variables.

use std::env;

use anyhow::{Result, bail};

/// An option of `sbatch` that is incompatible with one tracked job per run.
struct ForbiddenOption {
    long_name: &'static str,
    short_name: char,
    /// The environment variables with the same effect.
    variables: &'static [&'static str],
    effect: &'static str,
}

const CLUSTER_VARIABLES: [&str; 2] = ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"];

const FORBIDDEN_OPTIONS: [ForbiddenOption; 3] = [
    ForbiddenOption {
        long_name: "clusters",
        short_name: 'M',
        variables: &CLUSTER_VARIABLES,
        effect: "hide the job from sceneshift",
    },
    ForbiddenOption {
        long_name: "array",
        short_name: 'a',
        variables: &["SBATCH_ARRAY_INX"],
        effect: "hide the job from sceneshift",
    },
    ForbiddenOption {
        long_name: "wait",
        short_name: 'W',
        variables: &["SBATCH_WAIT"],
        effect: "block until the job ends, while the job waits for its submission to return",
    },
];

/// The short options without a value, which may precede another in one argument, as in `-vW`.
const SHORT_SWITCHES: [char; 5] = ['H', 'O', 'Q', 's', 'v'];

impl ForbiddenOption {
    /// `sbatch` accepts any unambiguous prefix of a long name.
    fn matches_flag(&self, flag: &str) -> bool {
        if let Some(name) = parse_long_name(flag) {
            return self.long_name.starts_with(name);
        }
        flag.strip_prefix('-')
            .is_some_and(|names| names.trim_start_matches(SHORT_SWITCHES).starts_with(self.short_name))
    }
}

fn parse_long_name(flag: &str) -> Option<&str> {
    flag.strip_prefix("--")?.split(['=', ' ']).next()
}

/// Fails if one of `flags` sets a forbidden option.
pub fn validate_flags(flags: &[String]) -> Result<()> {
    for flag in flags {
        if let Some(option) = FORBIDDEN_OPTIONS.iter().find(|option| option.matches_flag(flag)) {
            bail!("slurm.flags: {flag} would {}", option.effect);
        }
    }
    Ok(())
}

/// Fails if the environment selects another cluster. Ignoring that would submit to one that the user did not choose.
pub fn validate_cluster_variables(is_local_cluster: impl Fn(&str) -> bool) -> Result<()> {
    for variable in CLUSTER_VARIABLES {
        if let Some(name) = env::var(variable).ok().filter(|name| !name.is_empty() && !is_local_cluster(name)) {
            bail!("{variable}={name} would hide the job from sceneshift; unset it, or submit from that cluster");
        }
    }
    Ok(())
}

/// Whether Slurm's commands must run without the variable `name`: it sets a forbidden option, or filters the jobs
/// that `squeue` shows or `scancel` cancels.
pub fn is_ignored_variable(name: &str) -> bool {
    name.starts_with("SQUEUE_")
        || name.starts_with("SCANCEL_")
        || FORBIDDEN_OPTIONS.iter().any(|option| option.variables.contains(&name))
}

/// Whether `flags` or the environment request memory. Slurm's three memory options are mutually exclusive.
pub fn is_memory_requested(flags: &[String]) -> bool {
    const VARIABLES: [&str; 3] = ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"];
    let mut names = flags.iter().filter_map(|flag| parse_long_name(flag));
    names.any(|name| name == "mem" || name.starts_with("mem-per-"))
        || VARIABLES.iter().any(|name| env::var_os(name).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_forbidden_option_is_refused() {
        for flag in ["--array=1-3", "--arr=1", "-a1-3", "-Ha", "--clusters", "--cluster=b", "-Mb", "--wait", "-vW"] {
            assert!(validate_flags(&[flag.into()]).is_err(), "{flag}");
        }
        for flag in ["--account=a", "-Aalpha", "-Jarray", "--cluster-constraint=x", "--wait-all-nodes=1", "-wnode"] {
            assert!(validate_flags(&[flag.into()]).is_ok(), "{flag}");
        }
    }
}
