//! SARIF 2.1.0.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use vouchsafe_evidence::Goal;

use crate::wording::POSSIBLY_DEAD;
use crate::{Project, Status, Unit, reason, wanted};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const OPEN: &str = "open_goal";
const UNDEFINED: &str = "undefined_goal";
const DEAD: &str = "possibly_dead_goal";

struct Alert<'a> {
    rule: &'a str,
    level: &'static str,
    message: String,
    line: u32,
    function: &'a str,
    goal: Option<&'a str>,
}

fn alerts(unit: &Unit) -> impl Iterator<Item = Alert<'_>> {
    fn about<'a>(goal: &'a Goal, rule: &'a str, level: &'static str, why: &str) -> Alert<'a> {
        let message = format!("{}: {why}", wanted(goal));
        Alert { rule, level, message, line: goal.line, function: &goal.function, goal: Some(&goal.id) }
    }
    let findings = unit.results.findings.iter().map(|finding| Alert {
        rule: &finding.kind,
        level: if finding.folded { "note" } else { "error" },
        message: match &finding.reproducer {
            Some(test) => format!("{} (reproducer: {test})", finding.message),
            None => finding.message.clone(),
        },
        line: finding.line,
        function: &finding.function,
        goal: finding.goal.as_deref(),
    });
    let dead = unit.results.goals.iter().filter(|goal| goal.possibly_dead);
    findings
        .chain(unit.undefined_without_finding().map(|goal| about(goal, UNDEFINED, "error", reason(goal))))
        .chain(unit.goals_with(Status::Open).map(|goal| about(goal, OPEN, "warning", reason(goal))))
        .chain(dead.map(|goal| about(goal, DEAD, "note", POSSIBLY_DEAD)))
}

fn uri(unit: &Unit) -> String {
    let scheme = if unit.path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&unit.path, ESCAPED_IN_URI))
}

/// In a message, brackets would make a link and braces a placeholder.
fn plain(message: &str) -> String {
    let text = message.replace('{', "{{").replace('}', "}}");
    if text.contains("](") { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text }
}

fn result(unit: &Unit, alert: &Alert) -> Value {
    let mut location = json!({ "artifactLocation": { "uri": uri(unit) } });
    if let Some(text) = unit.line(alert.line) {
        location["region"] = json!({ "startLine": alert.line, "snippet": { "text": text } });
    }
    let mut result = json!({
        "ruleId": alert.rule,
        "level": alert.level,
        "message": { "text": plain(&alert.message) },
        "locations": [{
            "physicalLocation": location,
            "logicalLocations": [{ "name": alert.function, "kind": "function" }],
        }],
    });
    if let Some(goal) = alert.goal {
        result["partialFingerprints"] = json!({ "goalId/v1": goal });
    }
    result
}

fn rule(id: &str) -> Value {
    let text = match id {
        OPEN => "A goal that is neither tested, proved nor justified".to_owned(),
        UNDEFINED => "A goal that only undefined behaviour can meet".to_owned(),
        DEAD => "A goal in a static function that no call in the file can meet".to_owned(),
        kind => format!("A fault: {}", kind.replace('_', " ")),
    };
    json!({ "id": id, "shortDescription": { "text": text } })
}

pub fn render(project: &Project) -> String {
    let all: Vec<_> = project.units.iter().flat_map(|unit| alerts(unit).map(move |alert| (unit, alert))).collect();
    let rules: BTreeSet<&str> = all.iter().map(|(_, alert)| alert.rule).collect();
    let artifact =
        |unit| json!({ "location": { "uri": uri(unit) }, "hashes": { "sha-256": unit.results.source.sha256 } });
    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "vouchsafe",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules.into_iter().map(rule)),
            } },
            "artifacts": Vec::from_iter(project.units.iter().map(artifact)),
            "results": Vec::from_iter(all.iter().map(|(unit, alert)| result(unit, alert))),
        }],
    });
    format!("{log:#}\n")
}
