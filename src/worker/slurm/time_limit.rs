//! How close a running job is to its time limit.

use itertools::Itertools;

use super::call;

/// Slurm may send its warning up to a minute early.
const EARLY_WARNING_SECONDS: u64 = 60;

/// Whether the job `job_id` is within `warning_seconds` of its limit. False if Slurm does not say.
///
/// This compares the limit with the elapsed time, because pre-emption moves the job's end time forward.
pub fn is_time_limit_near(job_id: u64, warning_seconds: u16) -> bool {
    let arguments = ["--noheader".into(), "--format=%l|%M".into(), format!("--jobs={job_id}")];
    let output = call("squeue", &arguments, "").unwrap_or_default();
    let Some([Some(limit), Some(elapsed)]) = output.trim().split('|').map(parse_seconds).collect_array() else {
        return false;
    };
    limit.saturating_sub(elapsed) <= u64::from(warning_seconds) + EARLY_WARNING_SECONDS
}

/// Parses `[[days-]hours:]minutes:seconds`. `None` for `UNLIMITED` and `NOT_SET`.
fn parse_seconds(text: &str) -> Option<u64> {
    let fields = text.rsplit([':', '-']).zip([1, 60, 3600, 86_400]);
    fields.map(|(field, unit)| Some(field.parse::<u64>().ok()? * unit)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_parse_as_squeue_prints_them() {
        let seconds = ["0:07", "12:00:00", "2-01:00:05", "UNLIMITED", ""].map(parse_seconds);
        assert_eq!(seconds, [Some(7), Some(43_200), Some(176_405), None, None]);
    }
}
