//! The HTML report, on screen and on paper.

use std::collections::HashSet;
use std::time::Instant;

use super::browser::{self, Browser};
use super::fixture::{self, MARKUP};
use super::{assert_says, tool, vouchsafe};
use crate::project::Project;

const PAGE: &str = "vouchsafe-report/index.html";

fn reported() -> Project {
    let project = fixture::project();
    fixture::add_suite(&project, "valve", 2);
    vouchsafe(&project, &["report", "tests/unit", "tests/valve", "--format", "html"], 0);
    project
}

#[test]
fn links_lead_from_the_project_to_the_test_of_a_pair() {
    follow_links(true, 1);
}

#[test]
fn links_work_without_scripts_too() {
    follow_links(false, 6);
}

fn follow_links(has_scripts: bool, pages_parsed_at_first: usize) {
    let (project, browser) = (reported(), Browser::start(has_scripts));
    browser.open(&project.path(PAGE));
    assert_eq!(browser.count(".page"), pages_parsed_at_first);
    assert_eq!(browser.text("h1"), "Structural coverage report 2 files");
    let figures =
        ["27/42 64.2%", "6/21 28.5%", "6/6 100.0%", "tested 27 6", "infeasible 3 3", "justified 3 3", "open 3 3"];
    assert_says(&browser.text("#project .figures").replace('\n', " "), &figures);

    browser.click("#project a[href='#f1']");
    assert_eq!(browser.text("h1"), "File valve.c");
    assert_says(
        &browser.text("#f1"),
        &["R. Reviewer", "proofs/infeasible.smt2", "assumed.smt2 (missing", "-DBOARD=3", "seed 7", "␛[2J"],
    );
    browser.click("#f1 a[href='#f1-1']");
    assert_eq!(browser.text("h1"), "Function drive_1 valve.c:23");
    assert_says(&browser.text("#f1-1-L36"), &["2 open", MARKUP]);
    assert_eq!(browser.count("#x, .page script"), 0);

    browser.click("#f1-1-L30 a.infeasible");
    assert_says(&browser.text(":target"), &["limits duty to 100"]);
    browser.back();
    browser.click("#f1-1 .pairs tr:nth-child(2) a");
    assert_says(&browser.text(":target"), &["TEST(drive_1_off)"]);
    browser.click("#f1-1 nav a");
    assert_eq!(browser.text("h1"), "Structural coverage report 2 files");
}

#[test]
fn an_address_leads_into_a_page_that_is_not_yet_parsed() {
    let (project, browser) = (reported(), Browser::start(true));
    for (anchor, heading) in [("f1-1-L36", "Function drive_1 valve.c:23"), ("f0-open", "File unit.c")] {
        browser.open(&project.path(&format!("{PAGE}#{anchor}")));
        assert_eq!(browser.text("h1"), heading);
        assert_says(&browser.text(":target").to_lowercase(), &["open"]);
    }
}

#[test]
fn every_link_has_one_target_in_the_file_and_every_line_is_shown() {
    let project = reported();
    let page = project.read(PAGE);
    let values = |attribute| page.split(attribute).skip(1).map(|rest: &str| rest.split('"').next().unwrap());
    let ids: HashSet<&str> = values(" id=\"").collect();
    assert_eq!(ids.len(), values(" id=\"").count());
    assert!(values(" href=\"").count() > 100);
    values(" href=\"").for_each(|link| assert!(link.strip_prefix('#').is_some_and(|id| ids.contains(id)), "{link}"));
    assert!(!page.contains("src=") && !page.contains("url("));
    let occurrences =
        ["#include", "/* Sets the duty", "return duty * mode;", "<td>}</tr>"].map(|it| page.matches(it).count());
    assert_eq!(occurrences, [2, 3, 3, 3]);
}

#[test]
fn print_holds_every_page() {
    let project = reported();
    let profile = format!("--user-data-dir={}", project.path("profile").display());
    let page = format!("file://{}#f0", project.path(PAGE).display());
    tool(&project, "chromium", &[browser::flags(), vec![&profile, "--print-to-pdf=report.pdf", &page]].concat());
    let printed = tool(&project, "pdftotext", &["-layout", "report.pdf", "-"]);
    let phrases = [
        "How to read",
        "Folded findings",
        "Possibly dead goals",
        "inline assembly",
        "TEST(dropped)",
        "TEST(drive_1_on)",
        MARKUP,
    ];
    assert_says(&printed, &phrases);
}

#[test]
#[ignore = "a measurement, to run with --nocapture"]
fn measure_large_projects() {
    fn timed(what: &str, action: impl FnOnce()) {
        let start = Instant::now();
        action();
        println!("  {what}: {:.2} s", start.elapsed().as_secs_f64());
    }
    for (files, functions) in [(10, 53), (100, 53), (1, 5300)] {
        let project = Project::new("");
        (0..files).for_each(|file| fixture::add_suite(&project, &format!("unit{file}"), functions));
        println!("{files} files of {} lines", project.read("unit0.c").lines().count());
        let suites: Vec<_> = (0..files).map(|file| format!("tests/unit{file}")).collect();
        let arguments = ["report", "--out", "vouchsafe-report"].into_iter().chain(suites.iter().map(String::as_str));
        timed("all formats", || drop(vouchsafe(&project, &Vec::from_iter(arguments), 0)));
        println!("  HTML: {} MB", project.read(PAGE).len() / 1_000_000);
        let browser = Browser::start(true);
        timed("load", || {
            browser.open(&project.path(PAGE));
            browser.paint();
        });
        timed("nothing but the screenshot", || browser.paint());
        for (what, link) in [
            ("to a file", "#project a[href='#f0']"),
            ("to a function", "#f0 a[href='#f0-9']"),
            ("to a test", "#f0-9 .truth a"),
        ] {
            timed(what, || {
                browser.click(link);
                browser.paint();
            });
        }
    }
}
