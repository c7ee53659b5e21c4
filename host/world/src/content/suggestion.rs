//! "Did you mean …?"

/// Comparing costs the product of two lengths, and nobody mistypes a name this long.
const MAX_LEN: usize = 48;

/// The candidate that `word` most likely stands for, if any is close: a few slips of the finger
/// away, or the same word cut short or spelt out. Letter case and the candidates' order do not matter.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > MAX_LEN {
        return None;
    }
    let word = word.to_lowercase();
    let slips = (word.chars().count() / 3).clamp(1, 3);
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let gap = word.len().abs_diff(candidate.len());
        let typo = (gap <= slips).then(|| strsim::osa_distance(&word, &candidate));
        let extends = word.starts_with(&candidate) || candidate.starts_with(&word);
        typo.filter(|typo| *typo <= slips && *typo < word.len().max(candidate.len()))
            .or((extends && word.len().min(candidate.len()) >= 3).then_some(slips + gap))
    };
    let candidates = candidates.into_iter().filter(|candidate| candidate.len() <= MAX_LEN);
    candidates.filter_map(|candidate| Some((distance(candidate)?, candidate))).min().map(|(_, best)| best)
}

pub(crate) fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}
