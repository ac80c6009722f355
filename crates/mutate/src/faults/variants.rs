//! Gives a function one copy of its body for each set of faults that is to run in it, and lets the switch choose.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use vouchsafe_c_front::with_switch;
use vouchsafe_ir::SWITCH;

use super::locate::{Source, Splice};

/// Weak, so that all the files of a program share them.
const ARMING: &str =
    " __attribute__((weak)) int __vs_armed; __attribute__((weak)) void __vs_arm(char *unused) { __vs_armed = 1; }";

pub(super) struct Variants<'a> {
    sources: &'a [Source<'a>],
    /// For each fault.
    splices: &'a [Vec<Splice>],
    /// The probe of each function with some of its faults.
    probes: BTreeMap<((usize, usize), Vec<usize>), u32>,
}

impl<'a> Variants<'a> {
    pub fn new(sources: &'a [Source<'a>], splices: &'a [Vec<Splice>]) -> Self {
        Self { sources, splices, probes: BTreeMap::new() }
    }

    pub fn count(&self) -> usize {
        self.probes.len()
    }

    /// The probes that switch these faults on.
    pub fn add(&mut self, faults: &[usize]) -> Vec<u32> {
        let mut by_home: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for &fault in faults {
            self.splices[fault].iter().for_each(|splice| by_home.entry(splice.home).or_default().push(fault));
        }
        let probe = |(home, mut faults): (_, Vec<usize>)| {
            faults.dedup();
            let next = self.probes.len() as u32;
            *self.probes.entry((home, faults)).or_insert(next)
        };
        by_home.into_iter().map(probe).collect()
    }

    /// Some bytes of a source with these faults. What follows each change keeps its line, which stubs go by.
    pub fn applied(&self, index: usize, bytes: Range<usize>, faults: &[usize]) -> Vec<u8> {
        let (source, mut text, mut copied) = (&self.sources[index], Vec::new(), bytes.start);
        let all = faults.iter().flat_map(|&fault| &self.splices[fault]);
        let mut splices: Vec<&Splice> =
            all.filter(|it| it.home.0 == index && bytes.contains(&it.bytes.start)).collect();
        splices.sort_by_key(|splice| splice.bytes.start);
        for splice in splices {
            text.extend(&source.text[std::mem::replace(&mut copied, splice.bytes.end)..splice.bytes.start]);
            text.extend(splice.text.bytes());
            if splice.text.contains(['\n', '/']) || source.text[splice.bytes.clone()].contains(&b'\n') {
                text.extend(format!("\n#line {}\n", source.line_of(splice.bytes.end)).bytes());
            }
        }
        [&text, &source.text[copied..bytes.end]].concat()
    }

    /// A body as a block whose labels are its own.
    fn block(&self, (index, function): (usize, usize), faults: &[usize]) -> Vec<u8> {
        let (source, function) = (&self.sources[index], &self.sources[index].functions[function]);
        let body = self.applied(index, function.bytes.clone(), faults);
        let defines = |text: &[u8], label: &String| text.contains_str(format!("{label}:"));
        let mut labels = function.labels.clone();
        labels.retain(|label| defines(&body, label) || !defines(&source.text[function.bytes.clone()], label));
        let jumps = body
            .split_str("goto ")
            .skip(1)
            .filter_map(|rest| Some(rest.split_str(";").next()?.trim().to_str_lossy().into_owned()));
        labels.extend(jumps.filter(|label| defines(&body, label)));
        labels.sort();
        labels.dedup();
        let labels = if labels.is_empty() { String::new() } else { format!("__label__ {};", labels.join(", ")) };
        [format!("{{ {labels}\n#line {}\n", source.line_of(function.bytes.start)).as_bytes(), &body, b" }"].concat()
    }

    /// The faults count from when `armed_after` first returns.
    pub fn text(&self, index: usize, armed_after: Option<&str>) -> Vec<u8> {
        let (source, mut text, mut copied) = (&self.sources[index], Vec::new(), 0);
        for (number, function) in source.functions.iter().enumerate() {
            let (home, arms) = ((index, number), armed_after == Some(&function.function));
            let mut own = self.probes.range((home, Vec::new())..).take_while(|(key, _)| key.0 == home).peekable();
            if own.peek().is_none() && !arms {
                continue;
            }
            text.extend(&source.text[std::mem::replace(&mut copied, function.bytes.end)..function.bytes.start]);
            text.extend(if arms { "{ char __vs_start __attribute__((cleanup(__vs_arm))); " } else { "{ " }.bytes());
            for ((_, faults), probe) in own {
                text.extend(
                    format!("if ({SWITCH}({probe}, {})) ", if armed_after.is_some() { "__vs_armed" } else { "1" })
                        .bytes(),
                );
                text.extend([&self.block(home, faults)[..], b" else "].concat());
            }
            text.extend([&self.block(home, &[])[..], b" }"].concat());
        }
        // Each turn of a loop passes the switch, which ends a hang far sooner than a clock could.
        let loops = format!(
            "\n#define while(...) while ({SWITCH}(0, 0) || (__VA_ARGS__))\n#define for(...) for (__VA_ARGS__) if ({SWITCH}(0, 0)) {{}} else"
        );
        with_switch(&(ARMING.to_owned() + &loops), &[&text, &source.text[copied..]].concat())
    }
}
