//! `wardian dev`.

use crate::languages::{can_build, sharing};
use crate::project::{Project, assert_says};
use crate::running::Running;

#[test]
fn a_save_reloads_the_module_and_a_compile_error_leaves_the_old_one_running() {
    if !can_build("c") {
        return;
    }
    let (project, main) = (Project::lamps("c"), "lamps/src/main.c");
    project.edit("lamps/prefabs/lamp.prefab", "10", "9999");
    // Only the old version leaves this mark on the world.
    let report = r#"if (wd_tick() % 30 == 0) wd_log(WD_INFO, "old: %zu lamps, %d", batch.len, (int)*seconds);
        *seconds = 500; for ("#;
    project.edit(main, "for (", report);
    let run = Running::start(sharing(project.command("dev lamps --spawn lamp=3")));
    run.until("old: 3 lamps");

    project.edit(main, "\"old:", "new:");
    assert_says(&run.until("the old version runs on"), &["src/main.c:", "error"]);
    run.until("old: 3 lamps");

    project.edit("lamps/module.toml", "# read = [\"health:Health\"]", "shutdown = true");
    project.edit(main, "*seconds = 500;", "");
    project.edit(main, "new:", "\"new:");
    assert!(!run.until("new: 3 lamps, 4").contains("approval"));
}
