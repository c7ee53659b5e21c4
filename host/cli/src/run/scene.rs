//! `--scene NAME`.

use wardian::{Host, Problem, Progress, Sector};

use crate::console::Failure;

pub fn load(host: &mut Host, name: &str, sector: Sector) -> Result<(), Failure> {
    let refused = |why: wardian::Error| Problem::error(format!("--scene {name}"), why.to_string());
    let load = host.load_scene(name, sector, None).map_err(refused)?;
    host.finish_sector_changes();
    match load.progress() {
        Progress::Failed(why) => Err(refused(why).into()),
        _ => Ok(()),
    }
}
