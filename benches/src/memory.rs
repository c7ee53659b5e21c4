//! Measures resident memory, with each side in a process of its own so that none reuses what another
//! has freed. It needs Linux's `/proc`.

use std::hash::{DefaultHasher, Hasher};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::{Figure, Gauge, Result, Row, rows, time_step};

const FLAG: &str = "--measure-memory";
const FULL: &str = "full";
const BASELINE: &str = "baseline";
const SAMPLES: usize = 3;
const STEPS: usize = 20;

/// A figure for each of a row's contenders. It fails if any of them ends in another state.
pub(crate) fn figures(row: &Row) -> Result<Vec<Figure>> {
    let (mut figures, mut ours) = (Vec::new(), None);
    for contender in row.contenders() {
        let mut samples = [0.0; SAMPLES];
        for sample in &mut samples {
            let (baseline, _) = ask([row.name, contender.name, BASELINE])?;
            let (full, digest) = ask([row.name, contender.name, FULL])?;
            if *ours.get_or_insert(digest) != digest {
                return Err(format!("`{}` ends in another state than Wardian", contender.name).into());
            }
            *sample = full.saturating_sub(baseline) as f64 / row.items as f64;
        }
        figures.push(Figure::of(&mut samples));
    }
    Ok(figures)
}

/// A side's peak of resident bytes, and a digest of its state.
fn ask(words: [&str; 3]) -> Result<(u64, u64)> {
    let output = Command::new(env::current_exe()?).arg(FLAG).args(words).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("the process for `{}` failed ({})", words.join(" "), output.status).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Does a child process's work, if these are the arguments of one.
pub fn serve(arguments: &[String]) -> Option<Result> {
    let [flag, row, side, size] = arguments else { return None };
    (flag == FLAG).then(|| answer(row, side, size))
}

fn answer(row: &str, side: &str, size: &str) -> Result {
    let mut row = rows::all().into_iter().find(|other| other.name == row).ok_or("there is no such row")?;
    if let (Gauge::Memory { baseline }, BASELINE) = (row.gauge, size) {
        row = baseline();
    }
    let mut side =
        row.contenders().find(|other| other.name == side).ok_or("there is no such side")?.set_up()?;

    // This restarts the peak, so that it covers the steps. What setting up left resident still counts.
    fs::write("/proc/self/clear_refs", "5")?;
    for _ in 0..STEPS {
        time_step(side.as_mut())?;
    }
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let kibibytes: u64 = peak.ok_or("the kernel reports no peak of resident memory")?.trim().parse()?;

    let mut digest = DefaultHasher::new();
    side.state()?.iter().for_each(|value| digest.write_u64(value.to_bits()));
    println!("{}", serde_json::json!([kibibytes * 1024, digest.finish()]));
    Ok(())
}
