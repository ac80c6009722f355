//! Which goals a justification selects, and what becomes of them.

use vouchsafe_evidence::{Basis, Goal, GoalKind, Verdict};

use crate::{assert_problems, load};

/// `@` marks where a comment can go.
const SOURCE: &str = "int f(int a, int b) {
    if (a > 0) b++; @
    @
#define BETWEEN
    if (a > 0 && b) b++;
    return b;
}
int left_out(int a) { return a ? a : 1; }
int straight(void) { return 0; }";

/// A letter for each condition's true, false and pair goal: covered, open, undefined, infeasible or justified.
fn goals(letters: &str) -> Vec<Goal> {
    let conditions = [(2, "a > 0", 1), (5, "a > 0", 2), (5, "b", 1)].into_iter().zip(letters.split(' '));
    let mut goals = Vec::new();
    for ((line, text, occurrence), letters) in conditions {
        for (outcome, letter) in [Some(true), Some(false), None].into_iter().zip(letters.chars()) {
            let (reason, proof) = ("why".to_owned(), String::new());
            goals.push(Goal {
                side: None,
                id: format!("f:{}:{}:{occurrence}", &text[..1], outcome.map_or("pair".to_owned(), |it| it.to_string())),
                file: "unit.c".to_owned(),
                line,
                column: 1,
                function: "f".to_owned(),
                kind: if outcome.is_some() { GoalKind::Branch } else { GoalKind::Condition },
                text: text.to_owned(),
                outcome,
                in_macro: None,
                possibly_dead: false,
                credit: Default::default(),
                verdict: match letter {
                    'c' => Verdict::Covered { tests: vec!["f_test".to_owned()], basis: Basis::PublicCalls },
                    'u' => Verdict::Undefined { reason, proof },
                    'i' => Verdict::Infeasible { reason, proof },
                    _ => Verdict::Open { reason },
                },
            });
        }
    }
    goals
}

/// `J` is a justified goal that was undefined.
fn justify(comments: [Option<&str>; 2], entries: &[&str], letters: &str) -> Result<String, String> {
    let signed = |keys: &str| format!("reason = 'r', author = 'A', reviewer = 'B', {keys}");
    let comment =
        |keys: Option<&str>| keys.map_or(String::new(), |keys| format!("// vouchsafe: justify {}", signed(keys)));
    let source = comments.into_iter().fold(SOURCE.to_owned(), |source, keys| source.replacen('@', &comment(keys), 1));
    let tables: Vec<_> = entries.iter().map(|keys| format!("{{ file = 'src/unit.c', {} }}", signed(keys))).collect();
    let mut goals = goals(letters);
    load(source, format!("justify = [{}]", tables.join(",\n")))?
        .1
        .justify(&mut goals)
        .map_err(|error| error.to_string())?;
    let letter = |goal: &Goal| match &goal.verdict {
        Verdict::Covered { .. } => 'c',
        Verdict::Undefined { .. } => 'u',
        Verdict::Infeasible { .. } => 'i',
        Verdict::Justified { undefined: None, .. } => 'j',
        Verdict::Justified { .. } => 'J',
        _ => 'o',
    };
    Ok(goals.chunks(3).map(|goals| String::from_iter(goals.iter().map(letter))).collect::<Vec<_>>().join(" "))
}

#[test]
fn only_the_selected_goals_and_their_pairs_are_justified() {
    let entry = |keys, letters| justify([None; 2], &[keys], letters).unwrap();
    assert_eq!(entry("goal = 'f:a:false:2'", "ooo ooo ooo"), "ooo ojj ooo");
    assert_eq!(entry("function = 'f', condition = ' b'", "ooo ooo cuu"), "ooo ooo cJJ");
    assert_eq!(
        entry("function = 'f', condition = 'a>0', occurrence = 1, outcome = 'pair'", "ooo ooo ooo"),
        "ooj ooo ooo"
    );
    assert_eq!(entry("function = 'f', condition = 'b', outcome = true", "ooo ooo ioo"), "ooo ooo ioo");
    assert_eq!(entry("function = 'f', condition = 'b', outcome = true", "ooo ooo oii"), "ooo ooo jii");
    assert_eq!(entry("function = 'left_out', condition = 'a'", "ooo ooo ooo"), "ooo ooo ooo");
    assert_eq!(justify([Some(""), None], &[], "coo ooo ooo").unwrap(), "cjj ooo ooo");
    assert_eq!(justify([None, Some("condition = 'a > 0'")], &[], "ooo coo ooo").unwrap(), "ooo cjj ooo");
    assert_eq!(
        justify([Some("outcome = true"), None], &["goal = 'f:a:false:1'"], "ooo ooo ooo").unwrap(),
        "jjj ooo ooo"
    );
}

#[test]
fn all_that_is_wrong_is_reported_at_once() {
    let entries = [
        "goal = 'f:gone:true:1'",
        "function = 'gone', condition = 'a'",
        "function = 'straight', condition = 'a'",
        "function = 'f', condition = 'a >= 0'",
        "function = 'f', condition = 'a > 0', occurrence = 3",
        "function = 'f', condition = 'a > 0'",
        "goal = 'f:a:true:1'",
        "function = 'f', condition = 'b'",
        "goal = 'f:a:false:1'",
    ];
    let expected = [
        ("vouchsafe.toml:1", "stale: no goal has the id"),
        ("vouchsafe.toml:2", "stale: `gone` has no goals"),
        ("vouchsafe.toml:3", "stale: `straight` has no goals"),
        ("vouchsafe.toml:4", "stale: `f` has no `a >= 0`, only `a > 0` on line 2"),
        ("vouchsafe.toml:5", "stale: there is no occurrence 3"),
        ("vouchsafe.toml:6", "ambiguous: choose with `occurrence`"),
        ("vouchsafe.toml:7", "disproved: `a > 0` being true on line 2 is met by f_test"),
        ("vouchsafe.toml:8", "disproved"),
        ("unit.c:2", "duplicate: the one at vouchsafe.toml:9"),
        ("unit.c:3", "ambiguous: choose with `condition`"),
    ];
    assert_problems(justify([Some(""); 2], &entries, "coo ooo ccc"), &expected);
}
