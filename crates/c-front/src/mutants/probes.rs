//! Joins the sites that one edit of the source would change, as the uses of a macro are.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::Numbered;
use super::operators::last_side;
use super::sites::{Purpose, Site, Variant};
use super::tokens::{Spot, Tokens};
use super::{Aim, Change, Probe};

struct Describer<'a> {
    tokens: &'a Tokens,
    /// The bytes of the source that are not the user's.
    insertions: &'a [Range<usize>],
}

impl Describer<'_> {
    /// The file and the bytes that a variant is about. One that is about a single token goes by its spelling.
    fn bytes(&self, variant: &Variant) -> Option<(usize, Range<usize>)> {
        let (tokens, first) = (self.tokens, variant.at.start);
        if variant.purpose == Purpose::Line {
            return Some((0, tokens.item_of(first)?.bytes.clone()));
        }
        let is_whole = variant.replacement.starts_with('(') || variant.at.len() > 1;
        let spelled = || tokens.all[first].spelled.map(|(file, at)| (file, at..at + tokens.all[first].text.len()));
        if is_whole { Some((0, tokens.bytes_of(&variant.at)?)) } else { spelled() }
    }

    fn place(&self, (file, at): Spot) -> (u32, u32) {
        let (line, column) = self.tokens.files[file].place(at);
        let line_start = at + 1 - column as usize;
        let added = self
            .insertions
            .iter()
            .filter(|it| file == 0 && it.start >= line_start)
            .map(|it| it.end.min(at).saturating_sub(it.start));
        (line, column - added.sum::<usize>() as u32)
    }

    fn probe(&self, site: &Site, variant: &Variant, (file, bytes): (usize, Range<usize>)) -> Option<Probe> {
        let (tokens, first) = (self.tokens, variant.at.start);
        let item = tokens.item_of(first)?;
        let is_stated = self.insertions.iter().any(|it| it.contains(&item.bytes.start));
        let is_here = file == 0 && item.bytes.contains(&bytes.start);
        let aim = match variant.purpose {
            Purpose::Boundary(side) if !is_stated || (is_here && side == last_side(tokens.text(first))) => {
                Aim::Boundary { side, is_stated }
            }
            _ if is_stated => return None,
            Purpose::Mutant(kind) => {
                let (line, column) = self.place((file, bytes.start));
                // Beside another sign, an operator could turn into a longer one or start a comment.
                let gap = |at: usize| {
                    let is_sign = |byte: &u8| b"+-*/&|<>=".contains(byte);
                    if variant.replacement.bytes().all(|it| is_sign(&it))
                        && !variant.replacement.is_empty()
                        && tokens.files[file].text.get(at).is_some_and(is_sign)
                    {
                        " "
                    } else {
                        ""
                    }
                };
                Aim::Mutant(Change {
                    kind,
                    header: (file != 0).then(|| tokens.files[file].path.clone()),
                    line,
                    column,
                    original: tokens.files[file].text[bytes.clone()].to_str_lossy().replace('\r', ""),
                    replacement: [gap(bytes.start.wrapping_sub(1)), &variant.replacement, gap(bytes.end)].concat(),
                    is_harmless: true,
                })
            }
            _ => Aim::Line,
        };
        let (line, column) = self.place((0, if is_here { bytes.start } else { item.bytes.start }));
        let used = tokens.files[0].text[item.bytes.clone()].to_str_lossy();
        let in_macro =
            used.split(|it: char| !it.is_alphanumeric() && it != '_').next().filter(|_| !is_here).map(str::to_owned);
        let text = tokens.quoted(if variant.at.len() > site.shown.len() { &variant.at } else { &site.shown });
        Some(Probe { aim, functions: Vec::new(), line, column, text, in_macro })
    }
}

/// The probes in source order, and each site with the probes of its variants.
pub fn number(
    sites: Vec<Site>,
    unevaluated: &[Range<usize>],
    tokens: &Tokens,
    insertions: &[Range<usize>],
) -> (Vec<Probe>, Vec<Numbered>) {
    let describer = Describer { tokens, insertions };
    let mut groups: BTreeMap<_, Vec<(usize, usize)>> = BTreeMap::new();
    for (site_index, site) in sites.iter().enumerate() {
        for (index, variant) in site.variants.iter().enumerate() {
            let Some((file, bytes)) = describer.bytes(variant) else { continue };
            let key = (file, bytes.start, bytes.end, variant.purpose, &variant.replacement);
            groups.entry(key).or_default().push((site_index, index));
        }
    }
    let mut is_evaluated = vec![true; tokens.all.len()];
    unevaluated.iter().for_each(|range| is_evaluated[range.clone()].fill(false));
    let mut uses: BTreeMap<Spot, usize> = BTreeMap::new();
    for (token, _) in tokens.all.iter().zip(is_evaluated).filter(|(_, is_evaluated)| *is_evaluated) {
        token.spelled.into_iter().for_each(|spot| *uses.entry(spot).or_default() += 1);
    }

    let mut found = Vec::new();
    for ((file, start, end, ..), members) in groups {
        let variants = || members.iter().map(|&(site, index)| (&sites[site], &sites[site].variants[index]));
        let Some(mut probe) = variants().find_map(|(site, it)| describer.probe(site, it, (file, start..end))) else {
            continue;
        };
        if let Aim::Mutant(change) = &mut probe.aim {
            change.is_harmless = variants().all(|(_, variant)| variant.is_harmless);
            // The edit would also change a place that no switch can.
            if uses.get(&(file, start)).is_some_and(|&count| count > members.len()) {
                continue;
            }
        }
        probe.functions = variants().map(|(site, _)| site.function.clone()).collect();
        probe.functions.dedup();
        found.push((probe, members));
    }
    found.sort_by_key(|(probe, _)| (probe.line, probe.column));
    let mut sites: Vec<_> = sites
        .into_iter()
        .map(|site| (vec![None; site.variants.len()], site))
        .map(|(probes, site)| (site, probes))
        .collect();
    for (number, (_, members)) in found.iter().enumerate() {
        members.iter().for_each(|&(site, index)| sites[site].1[index] = Some(number));
    }
    (found.into_iter().map(|(probe, _)| probe).collect(), sites)
}
