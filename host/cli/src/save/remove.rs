//! `wardian save remove`.

use std::path::Path;

use serde_json::json;
use wardian::Problem;
use wardian_save::Writer;
use wardian_world::content::suggest;
use wardian_world::image::Image;

use super::Opened;
use crate::amounts::{counted, entities};
use crate::console::{Console, Failure};

pub fn run(save: Opened, module: &str, output: &Path, console: &mut Console) -> Result<(), Failure> {
    let module = module.to_ascii_lowercase();
    let members = || save.image.state.modules.iter().filter(|it| !it.release.version.is_empty());
    match members().find(|member| member.name == module) {
        Some(member) if !member.is_loaded => {}
        Some(_) => {
            let problem = Problem::error(
                &save.name,
                format!("`{module}` was loaded when this was saved, so it has not left the world"),
            );
            return Err(problem
                .with_help("run the world without it and save, which shows that nothing needs it")
                .into());
        }
        // A shared world keeps no versions of the modules that are gone.
        None if module != wardian_abi::BUILT_IN_MODULE
            && save.image.store.types.iter().any(|it| it.module() == module) => {}
        None => {
            let guess = suggest(&module, members().map(|it| it.name.as_str()))
                .map(|close| format!("did you mean `{close}`?"));
            let problem = Problem::error(&save.name, format!("it has no data of a module `{module}`"));
            return Err(problem
                .with_help(guess.unwrap_or("`wardian save info` lists its modules".into()))
                .into());
        }
    }
    let failed = |why: wardian_save::Error| Problem::error(output.display().to_string(), why.to_string());
    let (mut values, mut gone) = (0, 0);
    let mut remove = |image: &mut Image| {
        let is_its =
            |(schema, _): &(&std::sync::Arc<wardian_store::Schema>, usize)| schema.module() == module;
        values += image
            .store
            .types
            .iter()
            .zip(image.store.counts())
            .filter(is_its)
            .map(|(_, count)| count)
            .sum::<usize>();
        gone += image.store.entity_count();
        image.remove_module(&module);
        gone -= image.store.entity_count();
    };
    let (mut image, mut unloaded) = (save.image.clone(), Vec::new());
    for (part, listed) in save.unloaded().zip(&save.image.unloaded) {
        let mut part = part?;
        remove(&mut part);
        unloaded.extend(
            (part.store.entity_count() > 0)
                .then(|| save.vault.put(listed.sector, &part))
                .transpose()
                .map_err(failed)?,
        );
    }
    remove(&mut image);
    image.unloaded = unloaded;
    Writer::default().write(output, &image, save.form).map_err(failed)?;
    match console.json {
        true => console.print_json(json!({ "module": module, "values": values, "entities": gone })),
        false => console.print(&format!(
            "removed {} of `{module}`, and {} that had nothing else",
            counted(values as u64, "value"),
            entities(gone)
        )),
    }
    Ok(())
}
