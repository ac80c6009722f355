//! Cheats with the shipped files.

use serde_json::json;
use vouchsafe_cert::Shipment;
use vouchsafe_cert::vendor::{Survey, Way};

use crate::deal::*;

const USER: &str = "int weigh();\nint main(int count, char **words) { return count > 5 ? weigh() : 0; }";

fn word(bytes: &[u8], at: usize) -> usize {
    usize::from_le_bytes(bytes[at..at + 8].try_into().unwrap())
}

fn with_library(flags: &str) -> Deal {
    Deal::empty().shipping("libcount.so", LIBRARY, "gcc -O1 -shared -fPIC").shipping(
        "user",
        USER,
        &format!("gcc -L. -lcount {flags}"),
    )
}

#[test]
fn the_files_that_are_hashed_are_those_that_run() {
    let deal = with_library("");
    deal.measure(&[json!({ "subject": "user" })], Survey::default());
    let (certificate, hashed) = (deal.certify(&nonce()), Shipment::read(&deal.files).unwrap());
    for file in &deal.files {
        change_file(file, |it| it[0x1010] ^= 1);
        assert_eq!(deal.judge(&certificate), "file-other");
        assert_eq!(code_of(deal.verify_against(&certificate, &hashed)), ACCEPTED);
        change_file(file, |it| it[0x1010] ^= 1);
    }
}

#[test]
fn no_library_goes_uncounted_or_can_be_planted() {
    let mut deal = with_library("");
    deal.measure(&[json!({ "subject": "user" })], Survey::default());
    let certificate = deal.certify(&offer(Way::Full));
    let library = deal.files.remove(0);
    let without = deal.recommitted(&certificate, |_, _| ());
    assert_eq!(deal.judge(&without), "library-undeclared");
    deal.files.insert(0, library);
    assert_eq!([deal.judge(&without), deal.judge(&certificate)], ["library-undeclared", ACCEPTED]);
    deal.build("user", USER, "gcc -L. -lcount -Wl,-rpath,lib");
    assert_eq!(deal.judge(&deal.recommitted(&certificate, |_, _| ())), "search-path");
    with_library("-Wl,-rpath,$ORIGIN").measure(&[json!({ "subject": "user" })], Survey::default());
}

#[test]
fn code_cannot_be_hidden_from_the_sweep() {
    let deal = Deal::tally();
    let (certificate, honest) = (deal.certify(&offer(Way::Full)), std::fs::read(&deal.files[0]).unwrap());
    let sections = Vec::from_iter((word(&honest, 40)..honest.len()).step_by(64));
    let text =
        *sections.iter().filter(|&&it| honest[it + 8] & 4 != 0).max_by_key(|&&it| word(&honest, it + 32)).unwrap();
    let segment = (64..).step_by(56).find(|&it| honest[it] == 1 && honest[it + 4] & 1 == 1).unwrap();
    let judge = |change: &dyn Fn(&mut Vec<u8>)| {
        change_file(&deal.files[0], |it| (it.clone_from(&honest), change(it)).1);
        deal.judge(&deal.recommitted(&certificate, |_, _| ()))
    };
    assert_eq!(judge(&|it| it.push(0)), ACCEPTED);
    assert_eq!(judge(&|it| it[text + 8] &= !4), "code-hidden");
    assert_eq!(judge(&|it| it[text + 33] -= 2), "code-hidden");
    assert_eq!(judge(&|it| it[text + 24] += 16), "code-hidden");
    assert_eq!(judge(&|it| it[segment + 4] |= 2), "code-writable");
    assert_eq!(judge(&|it| it[word(&honest, text + 24) + 600..][..200].fill(0x06)), "code-undecoded");
    assert_eq!(judge(&|it| it.truncate(3000)), "elf-malformed");

    let bare = Deal::empty().shipping("tally", TALLY, "gcc -O1 -s -fno-asynchronous-unwind-tables");
    let [with, without] = [Deal::tally(), bare].map(|it| it.measure(&sums(), Survey::default()).points);
    assert_eq!(with, without);
}

#[test]
fn padding_lowers_the_figure_unless_it_is_covered_which_is_warned_of() {
    let mut deal = Deal::tally();
    let plain = deal.verify(&deal.certify(&offer(Way::Full))).unwrap();
    assert!(plain.warnings.is_empty());
    for (attribute, is_covered) in [("used", false), ("constructor", true)] {
        let copies: String = (0..60)
            .map(|it| {
                format!(
                    "__attribute__(({attribute})) static void f{it}(void) {{ volatile long a = 1, b = 2, c = 3; }}\n"
                )
            })
            .collect();
        deal.files[0] = deal.build("tally", &format!("{TALLY}{copies}"), "gcc -O1 -s");
        deal.measure(&sums(), Survey::default());
        let padded = deal.verify(&deal.certify(&offer(Way::Full))).unwrap();
        assert_eq!(
            (padded.certified > plain.certified, padded.commitment.terms.points),
            (is_covered, plain.commitment.terms.points + 60)
        );
        assert!(
            padded.warnings[0].contains("copies of others")
                && (is_covered || padded.warnings[1].contains("raises the figure"))
        );
    }
}
