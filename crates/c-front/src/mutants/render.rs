//! Writes probes into the source. Each operand is evaluated once, in its order, and on its line.

use std::collections::BTreeMap;
use std::ops::Range;

use vouchsafe_ir::SWITCH;

use super::Numbered;
use super::operators::Operand;
use super::sites::{Form, Purpose, Site, Variant};
use super::tokens::Tokens;

#[derive(Default)]
struct Edit {
    before: Vec<u8>,
    instead: Option<Vec<u8>>,
    after: Vec<u8>,
}

struct Page<'a> {
    tokens: &'a Tokens,
    edits: BTreeMap<usize, Edit>,
}

/// A text that may call the switch, on the lines that it had.
pub fn with_switch(declarations: &str, text: &[u8]) -> Vec<u8> {
    let head = format!("int {SWITCH}(unsigned, int);{declarations}\n#line 1\n");
    [head.as_bytes(), text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)].concat()
}

/// `number` gives the number at run time of each probe that is to have code.
pub fn render(source: &[u8], tokens: &Tokens, sites: &[Numbered], number: &dyn Fn(usize) -> Option<usize>) -> Vec<u8> {
    let mut page = Page { tokens, edits: BTreeMap::new() };
    for (index, (site, probes)) in sites.iter().enumerate() {
        let chosen =
            site.variants.iter().zip(probes).filter_map(|(variant, probe)| Some((variant, number((*probe)?)?)));
        let chosen: Vec<_> = chosen.collect();
        if !chosen.is_empty() {
            page.add(site, index, &chosen);
        }
    }
    let (mut text, mut copied) = (Vec::new(), 0);
    let mut items: Vec<usize> = page.edits.keys().filter_map(|&token| tokens.all[token].item).collect();
    items.dedup();
    for item in items.into_iter().map(|item| &tokens.items[item]) {
        text.extend(&source[std::mem::replace(&mut copied, item.bytes.end)..item.bytes.start]);
        let (written, Range { start, end }) = (&source[item.bytes.clone()], item.tokens.clone());
        let is_outside = |(&at, edit): (&usize, &Edit)| {
            edit.instead.is_none()
                && (at == start || edit.before.is_empty())
                && (at + 1 == end || edit.after.is_empty())
        };
        if page.edits.range(start..end).all(is_outside) {
            text.extend([b" ", &page.edit(start).before[..], written].concat());
            text.extend(&page.edit(end - 1).after);
        } else {
            text.extend(page.flat(start..end, None));
            text.extend(written.iter().filter(|byte| b"\r\n".contains(byte)));
        }
        text.push(b' ');
    }
    text.extend(&source[copied..]);
    with_switch("", &text)
}

impl Page<'_> {
    fn edit(&mut self, token: usize) -> &mut Edit {
        self.edits.entry(token).or_default()
    }

    fn surround(&mut self, whole: &Range<usize>, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) {
        self.edit(whole.start).before.splice(..0, before.as_ref().iter().copied());
        self.edit(whole.end - 1).after.extend(after.as_ref());
    }

    fn replace(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        self.edit(token).instead = Some(text.into());
    }

    /// Some tokens on one line, with what they have become; or with one variant's text in its place.
    fn flat(&self, tokens: Range<usize>, variant: Option<&Variant>) -> Vec<u8> {
        let (mut text, unedited) = (vec![b' '], Edit::default());
        for token in tokens {
            let edit = self.edits.get(&token).unwrap_or(&unedited);
            let own = edit.instead.as_ref().unwrap_or(&self.tokens.all[token].text);
            match variant.filter(|variant| variant.at.contains(&token)) {
                Some(variant) if token == variant.at.start => text.extend(variant.replacement.bytes()),
                Some(_) => {}
                None => text.extend([&edit.before[..], b" ", own, b" ", &edit.after].concat()),
            }
        }
        text
    }

    /// Removes some tokens from their place.
    fn clear(&mut self, tokens: Range<usize>) {
        tokens.for_each(|token| *self.edit(token) = Edit { instead: Some(Vec::new()), ..Edit::default() });
    }

    /// `index` makes the names of its variables its own.
    fn add(&mut self, site: &Site, index: usize, chosen: &[(&Variant, usize)]) {
        let (whole, left, right) = (&site.whole, format!("__vs_l{index}"), format!("__vs_r{index}"));
        let is_on = |&(variant, number): &(&Variant, usize)| {
            let widened = variant.infects.replace('W', "(unsigned long long)(__typeof__(L + R))");
            format!("{SWITCH}({number}, {})", widened.replace('L', &left).replace('R', &right))
        };
        let (mutants, others): (Vec<_>, Vec<_>) =
            chosen.iter().partition(|it| matches!(it.0.purpose, Purpose::Mutant(_)));
        let notes: String = others.into_iter().map(|it| format!("{}; ", is_on(it))).collect();
        let choice = |original: Vec<u8>, mutated: &dyn Fn(&Variant) -> Vec<u8>| {
            let arms = mutants.iter().map(|it| [is_on(it).as_bytes(), b" ? (", &mutated(it.0), b") : "].concat());
            [b"(".to_vec(), arms.flatten().collect(), b"(".to_vec(), original, b"))".to_vec()].concat()
        };
        match site.form {
            Form::Binary(at, kinds) => {
                // The plus gives a bit-field the type that it would be promoted to.
                let [first, second] = kinds.map(|kind| if kind == Operand::Pointer { "(" } else { "+(" });
                let applied = |operator: &str| format!("{left} {operator} {right}").into_bytes();
                let result = choice(applied(self.tokens.text(at)), &|variant| applied(&variant.replacement));
                self.replace(at, format!("); __auto_type {right} = {second}"));
                let end = [b"); ", notes.as_bytes(), &result, b"; })"].concat();
                self.surround(whole, format!("({{ __auto_type {left} = {first}"), end);
            }
            Form::Assignment(at) => {
                let place = self.flat(whole.start..at, None);
                let applied = |operator: &str| [&place, format!(" {operator} {right}").as_bytes()].concat();
                let result = choice(applied(self.tokens.text(at)), &|variant| applied(&variant.replacement));
                self.clear(whole.start..at);
                self.replace(at, format!("({{ __auto_type {right} = +("));
                self.surround(whole, "", [b"); ", &result[..], b"; })"].concat());
            }
            Form::Complement => {
                let result = choice(format!("~{right}").into(), &|_| right.clone().into());
                self.replace(whole.start, format!("({{ __auto_type {right} = +("));
                self.surround(whole, "", [b"); ", &result[..], b"; })"].concat());
            }
            Form::Copied => {
                let result = choice(self.flat(whole.clone(), None), &|variant| self.flat(whole.clone(), Some(variant)));
                self.clear(whole.clone());
                self.replace(whole.start, result);
            }
            Form::Test => self.surround(whole, "((", format!(") ^ {})", is_on(mutants[0]))),
            Form::Chain(ref links) => {
                // A sum of products: `left` says that an earlier product held, and `right` that this one does so far.
                for &link in links {
                    let switch =
                        chosen.iter().find(|it| it.0.at.start == link).map(|it| format!("{SWITCH}({}, !{left})", it.1));
                    let (switch, is_or) = (switch.unwrap_or("0".to_owned()), u8::from(self.tokens.text(link) == "||"));
                    let glue = format!(
                        "if ({switch} ^ {is_or}) {{ {left} |= {right}; {right} = 1; }} if ({right} > {left}) {{ if ("
                    );
                    self.replace(link, format!(") {{}} else {right} = 0; }} {glue}"));
                }
                let end = format!(") {{}} else {right} = 0; }} {left} | {right}; }})");
                self.surround(whole, format!("({{ int {left} = 0, {right} = 1; {{ if ("), end);
            }
            Form::Statement => {
                let tests = chosen.iter().map(is_on).collect::<Vec<_>>().join(" || ");
                self.surround(whole, format!("if ({tests}) {{}} else "), "");
            }
            Form::Declaration => self.surround(whole, notes, ""),
        }
    }
}
