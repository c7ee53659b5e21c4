//! Which of the files that were found stands for each module.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::policy::{Rules, Stated, section};
use super::problem::quoted;
use super::reporter::Reporter;
use super::suggestion::did_you_mean;
use super::{Package, Policy, Problem, Severity, suggest};

pub(super) type Found = BTreeMap<String, Package>;

/// Takes out the files that have a native module's name. Each error names no module, or the native one
/// would be left out for it.
pub(super) fn refuse_impostors(packages: &mut Vec<Package>, problems: &mut Vec<Problem>) {
    let native: BTreeSet<_> =
        packages.iter().filter(|package| package.is_trusted).map(|p| p.manifest.name.clone()).collect();
    let impostors = packages.extract_if(.., |p| !p.is_trusted && native.contains(&p.manifest.name));
    // A modder keeps the game's published file among the modules.
    for impostor in impostors.filter(|package| !package.is_stand_in()) {
        let message =
            format!("this module is called `{}`, which is one of the game's own", impostor.manifest.name);
        let problem =
            Problem::error(&impostor.origin, message).with_help("remove it, or give it another name");
        // A load that goes on after errors comes here once for each round.
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }
}

/// One module for each name, without its disabled files. Where none will do, the name joins `failed`.
pub(super) fn choose(
    mut packages: Vec<Package>,
    policy: &Policy,
    failed: &mut BTreeSet<String>,
    reporter: &Reporter,
) -> Found {
    packages.sort_by(|a, b| (&a.manifest.name, &a.origin).cmp(&(&b.manifest.name, &b.origin)));
    let (mut found, no_rules) = (Found::new(), Rules::default());
    for files in packages.chunk_by(|a, b| a.manifest.name == b.manifest.name) {
        let name = &files[0].manifest.name;
        let rules = policy.rules(name).unwrap_or(&no_rules);
        let package = match pick(files, rules, policy) {
            Ok(picked) => without_disabled(picked.clone(), rules, reporter),
            Err(problem) => {
                reporter.add(problem.in_module(name));
                failed.insert(name.clone());
                files[0].clone()
            }
        };
        found.insert(name.clone(), package);
    }
    let entries = policy.modules.iter().map(|(name, rules)| (name, rules.problem(Severity::Warning, "")));
    let in_order = policy.order.iter().map(|name| (&name.value, name.problem(Severity::Warning, "")));
    for (name, place) in in_order.chain(entries) {
        if !found.contains_key(name) && !failed.contains(name) {
            let message = format!("the policy names {}, but there is no such module", quoted(name));
            let close = suggest(name, found.keys().map(String::as_str));
            reporter.add(place.reworded(Severity::Warning, message).with_hint(close.map(did_you_mean)));
        }
    }
    found
}

fn pick<'a>(files: &'a [Package], rules: &Rules, policy: &Policy) -> Result<&'a Package, Box<Problem>> {
    let (name, mut fitting) = (&files[0].manifest.name, Vec::from_iter(files));
    let version = |package: &Package| format!("version {}", package.manifest.version);
    if let Some(pin) = &rules.sha256 {
        let wanted = format!("`{name}` to have the SHA-256 {}", pin.value);
        narrow(&mut fitting, pin, |p| p.sha256 == pin.value, &wanted, |p| p.sha256.to_string())?;
        // They are copies of one file.
        fitting.truncate(1);
    }
    if let Some(range) = &rules.version {
        let wanted = format!("`{name}` {}", range.value);
        narrow(&mut fitting, range, |p| range.value.matches(&p.manifest.version), &wanted, version)?;
    }
    let newest = fitting.iter().copied().max_by_key(|package| &package.manifest.version).unwrap_or(&files[0]);
    if fitting.len() == 1 {
        return Ok(newest);
    }
    let line = match fitting.iter().filter(|p| p.manifest.version == newest.manifest.version).count() {
        1 => format!("version = \"={}\"", newest.manifest.version),
        _ => format!("sha256 = \"{}\"", newest.sha256),
    };
    let count = if fitting.len() == 2 { "two".into() } else { fitting.len().to_string() };
    let message = format!("{count} modules are called `{name}`: {}", listed(&fitting, version));
    let help =
        format!("load only one of them, or pick one with `{line}` {}", section(name, policy.file.as_deref()));
    Err(Problem::error(&fitting[1].origin, message).with_help(help).into())
}

/// Keeps the files that fit a line of the policy, unless none does.
fn narrow<T>(
    files: &mut Vec<&Package>,
    line: &Stated<T>,
    fits: impl Fn(&Package) -> bool,
    wanted: &str,
    describe: impl Fn(&Package) -> String,
) -> Result<(), Box<Problem>> {
    if !files.iter().any(|package| fits(package)) {
        let message = format!("the policy expects {wanted}, found {}", listed(files, describe));
        return Err(line
            .problem(Severity::Error, message)
            .with_help("load a file that fits, or change this line")
            .into());
    }
    files.retain(|package| fits(package));
    Ok(())
}

fn listed(files: &[&Package], describe: impl Fn(&Package) -> String) -> String {
    let each: Vec<_> =
        files.iter().map(|package| format!("`{}` ({})", package.origin, describe(package))).collect();
    each.join(" and ")
}

fn without_disabled(mut package: Package, rules: &Rules, reporter: &Reporter) -> Package {
    if rules.files.is_empty() {
        return package;
    }
    let paths: BTreeMap<_, _> =
        package.files.keys().map(|path| (path.to_lowercase(), path.as_str())).collect();
    for (path, entry) in rules.files.iter().filter(|(path, _)| !paths.contains_key(*path)) {
        let message =
            format!("nothing is disabled: `{}` has no file {}", package.manifest.name, quoted(&entry.value));
        let hint = reporter.choices(path, paths.values().copied());
        reporter.add(entry.problem(Severity::Warning, message).with_hint(hint));
    }
    Arc::make_mut(&mut package.files).retain(|path, _| !rules.files.contains_key(&path.to_lowercase()));
    package
}
