//! A verdict for a buyer: one sentence, and one page.

use askama::Template;
use vouchsafe_attest::Subject;

use crate::percent;
use crate::statements::{Mode, Verdict};

#[derive(Template)]
#[template(path = "verdict.html")]
struct Page<'a> {
    verdict: &'a Verdict,
    subjects: &'a [Subject],
    auditor: Option<&'a str>,
}

impl Verdict {
    pub const PAGE_MARK: &str = "<meta name=\"generator\" content=\"vouchsafe\">";

    /// Whether the replayed tests alone bear it out.
    fn is_certain(&self) -> bool {
        self.certified == self.reached
    }

    pub fn sentence(&self) -> String {
        let (terms, noun) = (&self.commitment.terms, self.commitment.profile.noun());
        let how = if self.is_certain() {
            "As the replay shows".to_owned()
        } else {
            format!("With {} confidence", terms.alpha.confidence())
        };
        let tests = if terms.depth == 1 {
            "passing tests for".to_owned()
        } else {
            format!("{} passing tests for each of", terms.depth)
        };
        let own = if self.excluded.is_empty() && self.supplied.is_empty() {
            ""
        } else {
            ", not counting third parties' code"
        };
        format!(
            "{how}, the vendor of {:?} held {tests} at least {} of its {} {noun} ({}){own}.",
            self.commitment.title(),
            self.certified,
            terms.points,
            percent(self.certified, terms.points)
        )
    }

    /// The figure if the excluded points counted as untested.
    pub fn with_exclusions(&self) -> Option<String> {
        let all = self.commitment.terms.points + self.excluded.iter().map(|it| it.1).sum::<u64>();
        (!self.excluded.is_empty()).then(|| {
            format!(
                "With that code counted as untested, it is {} of {all} ({}).",
                self.certified,
                percent(self.certified, all)
            )
        })
    }

    fn share(&self, points: u64) -> String {
        percent(points, self.commitment.terms.points)
    }

    fn claimed(&self) -> Option<u64> {
        self.commitment.terms.untested.map(|it| self.commitment.terms.points - it)
    }

    fn method(&self) -> String {
        let draws = self.commitment.terms.draws;
        match (&self.commitment.mode, self.attempt) {
            (Mode::Full, _) => {
                "The vendor disclosed every test that it relies on, and all were run. Nothing was left to chance."
                    .to_owned()
            }
            (Mode::Nonce { .. }, Some(attempt)) => format!(
                "The vendor first sealed its tests. Then {draws} points were drawn with a random number that it could not know. This was its attempt number {attempt} with whoever chose that number, and the figure allows for every attempt."
            ),
            (_, Some(attempt)) => format!(
                "The vendor first sealed its tests in a public log, before witnesses. Then {draws} points were drawn with a public random number that did not exist yet. The log shows this to be its attempt number {attempt}, and the figure allows for every attempt."
            ),
            _ => format!(
                "The vendor sealed its tests, and {draws} points were drawn in a way that it could have repeated in private. The figure allows for 2^{} such tries.",
                self.grinding_bits
            ),
        }
    }

    /// `auditor` is the fingerprint of whoever has signed it, if this is not one's own.
    pub fn page(&self, subjects: &[Subject], auditor: Option<&str>) -> String {
        Page { verdict: self, subjects, auditor }.render().expect("writing to memory succeeds")
    }
}
