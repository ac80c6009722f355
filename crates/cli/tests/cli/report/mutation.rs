//! What `mutate` has measured, on pages and for other viewers.

use serde_json::Value;

use super::assert_says;
use super::browser::Browser;
use crate::project::Project;

const LINE: &str = "int is_low(int x) { /* ä <b id=x> */ return x < 5 && x != 2; }";
const FAULTS: &str = "file = 'unit.c'
fault = [{ name = '<i id=x>', replace = 'x < 5', with = 'x > 5' }, { name = 'wide', replace = '5', with = '9' }]
";

fn reported() -> Project {
    let project = Project::new(format!("\u{feff}/* Limits. */\r\n{LINE}\r\n"));
    project.write("own.c", "int is_low(int);\nint main(void) { return !is_low(0) || is_low(9); }\n");
    project.write("faults.toml", FAULTS);
    for kind in [&["--hygiene"][..], &["--faults", "faults.toml"]] {
        project.expect(
            0,
            &[&["mutate", "unit.c", "--out", "out", "--build", "cc *.c"], kind, &["--", "./a.out"]].concat(),
        );
    }
    project.expect(0, &["report", "out"]);
    project
}

#[test]
fn survivors_are_diffs_and_pairs_are_a_matrix() {
    let (project, browser) = (reported(), Browser::start(true));
    browser.open(&project.path("out/report/index.html"));
    browser.click("a[href='#m0']");
    assert_says(&browser.text(".added"), &[&LINE.replace("x < 5", "x <= 5")]);
    assert_says(&browser.text(".removed"), &[LINE]);
    browser.back();
    browser.click("a[href='#n0']");
    browser.click(".matrix td a");
    assert_says(&browser.text(":target"), &["<i id=x> + wide", "cannot both apply"]);
    browser.click("#n0 nav a");
    browser.click("a[href='#h0']");
    browser.click("#h0 summary");
    browser.click("#h0 details a");
    assert_says(&browser.text(":target"), &["killed", LINE]);
    assert_eq!(browser.count("#x"), 0);
}

#[test]
fn other_viewers_find_each_mutant_in_the_source() {
    let project = reported();
    let report: Value = serde_json::from_str(&project.read("out/report/mutants.json")).unwrap();
    let file = &report["files"]["unit.c"];
    let line: Vec<u16> = file["source"].as_str().unwrap().lines().nth(1).unwrap().encode_utf16().collect();
    let shown = |mutant: &Value| {
        let [start, end] = ["start", "end"].map(|it| mutant["location"][it]["column"].as_u64().unwrap() as usize - 1);
        format!("{} {} {}", String::from_utf16_lossy(&line[start..end]), mutant["replacement"], mutant["status"])
    };
    let all = Vec::from_iter(file["mutants"].as_array().unwrap().iter().map(shown)).join("\n");
    assert_says(&all, &[r#"< "<=" "Survived""#, r#"&& "||" "Killed""#]);

    project.write("unit.c", LINE);
    assert!(project.expect(1, &["report", "out"]).contains("unit.c has changed since"));
}
