//! Where CTRL functions went, and how far their tests can be trusted.

use std::collections::BTreeMap;

use askama::Template;
use vouchsafe_evidence::{Confidence, FunctionConfidence, Reach, Share};

/// The diagram's measures: the height of all functions, the distance of two stages, and the gap above what is lost.
const HEIGHT: f64 = 150.0;
const STRIDE: f64 = 290.0;
const GAP: f64 = 34.0;
/// Each stage, and what it means to come no further than the one before.
const STAGES: [(Reach, &str, &str); 4] = [
    (Reach::Parsed, "parsed", ""),
    (Reach::Explored, "explored", "no run ended"),
    (Reach::Tested, "with tests", "no run was clean"),
    (Reach::Passing, "passing", "a test fails"),
];

#[derive(Template)]
#[template(path = "confidence.html")]
pub(super) struct Overview<'a> {
    files: Vec<&'a Confidence>,
}

impl askama::filters::HtmlSafe for Overview<'_> {}

/// A bar of the Sankey diagram, with the ribbon that leads to it.
struct Node {
    label: String,
    x: f64,
    y: f64,
    height: f64,
    ribbon: String,
    is_lost: bool,
}

impl<'a> Overview<'a> {
    /// `None` without a CTRL file.
    pub fn of(files: impl IntoIterator<Item = &'a Confidence>) -> Option<Self> {
        Some(Self { files: files.into_iter().collect() }).filter(|it| !it.files.is_empty())
    }

    fn functions(&self) -> impl Iterator<Item = &FunctionConfidence> {
        self.files.iter().flat_map(|it| &it.functions)
    }

    fn nodes(&self) -> Vec<Node> {
        let counts = STAGES.map(|stage| self.functions().filter(|it| it.reach >= stage.0).count());
        let (height, mut nodes) = (
            |count: usize| if count == 0 { 0.0 } else { (HEIGHT * count as f64 / counts[0] as f64).max(1.5) },
            Vec::new(),
        );
        for (index, (_, reached, lost)) in STAGES.into_iter().enumerate() {
            let (x, before) = (STRIDE * index as f64, counts[index.saturating_sub(1)]);
            let mut add = |label: &str, count: usize, (from, y): (f64, f64), is_lost| {
                let (height, start, middle) = (height(count), x - STRIDE, x - STRIDE / 2.0);
                let ribbon = format!(
                    "M{start} {from:.1}C{middle} {from:.1} {middle} {y:.1} {x} {y:.1}v{height:.1}C{middle} {:.1} {middle} {:.1} {start} {1:.1}z",
                    y + height,
                    from + height
                );
                nodes.push(Node {
                    label: format!("{count} {label}"),
                    x,
                    y,
                    height,
                    ribbon: if index == 0 { String::new() } else { ribbon },
                    is_lost,
                });
            };
            add(reached, counts[index], (0.0, 0.0), false);
            if before > counts[index] {
                add(
                    &format!("where {lost}"),
                    before - counts[index],
                    (height(counts[index]), height(counts[index]) + GAP),
                    true,
                );
            }
        }
        nodes
    }

    /// Each band of line coverage, with its functions under all tests, those of confidence 1, and the confirmed ones.
    fn bands(&self) -> Vec<(&'static str, [Share; 3])> {
        let columns: [fn(&FunctionConfidence) -> Share; 3] =
            [|it| it.lines, |it| it.confident_lines, |it| it.confirmed_lines];
        let row =
            |(band, name)| (name, columns.map(|lines| self.functions().map(|it| lines(it).band() == band).collect()));
        Share::BANDS.into_iter().enumerate().map(row).collect()
    }

    fn measures(&self) -> [(&'static str, Share); 5] {
        let (forms, tests) = (BTreeMap::from_iter(self.files.iter().flat_map(|it| &it.forms)), || {
            self.files.iter().flat_map(|it| &it.tests)
        });
        [
            ("Statement forms that are validated", forms.into_values().copied().collect()),
            ("Functions of confidence 1", self.functions().map(|it| it.forms.covered == it.forms.total).collect()),
            ("Tests of confidence 1", tests().map(|it| it.confidence == 1).collect()),
            ("Tests that rest on no unsure rule", tests().map(|it| it.unsure_rules.is_empty()).collect()),
            ("Tests that passed on WinCC OA", tests().map(|it| it.confirmed).collect()),
        ]
    }

    /// Each unsure rule with its guess, and how many tests rest on it.
    fn rules(&self) -> Vec<(&String, &String, usize)> {
        let resting =
            |name| self.files.iter().flat_map(|it| &it.tests).filter(|it| it.unsure_rules.contains(name)).count();
        let rules = BTreeMap::from_iter(self.files.iter().flat_map(|it| &it.rules));
        let mut rules = Vec::from_iter(rules.into_iter().map(|(name, guess)| (name, guess, resting(name))));
        rules.sort_by_key(|it| std::cmp::Reverse(it.2));
        rules
    }

    fn versions(&self) -> String {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            self.files.iter().filter_map(|it| it.installation.as_deref()),
        ))
        .join(", ")
    }
}
